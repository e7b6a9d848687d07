"""Where files go, and how they get there whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from model.errors import InputError


def cache_folder(*parts: str) -> Path:
    """A folder for things that can be made again. COPYCAR_CACHE moves it."""
    import platformdirs

    # Always in a folder of our name, so that clearing it cannot touch a user's own `models`.
    root = os.environ.get("COPYCAR_CACHE") or platformdirs.user_cache_dir()
    folder = Path(root, "copycar-cache", *parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the cache folder {folder} ({error.strerror}). "
            "Set COPYCAR_CACHE to a folder that you can write to."
        ) from error
    return folder


def cache_limit_bytes() -> int:
    try:
        return int(float(os.environ.get("COPYCAR_CACHE_GB", 10)) * 1e9)
    except (ValueError, OverflowError) as error:
        raise InputError("COPYCAR_CACHE_GB must be a number, such as 10.") from error


def check_output(path: Path, overwrite: bool, suffix: str) -> None:
    """Refuse, before any work is done, a file that we could not or must not write."""
    if path.suffix != suffix:
        raise InputError(f"{path} must end in {suffix}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
    check_folder(path.parent)


def check_folder(folder: Path) -> None:
    """Refuse a folder that we could neither make nor write into."""
    existing = next(one for one in (folder, *folder.resolve().parents) if one.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing} is not a folder that you can write into. Choose another.")


def free_name(path: Path) -> Path:
    """`path`, or the first of NAME-2, NAME-3... that does not exist."""
    free, number = path, 1
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path. `path` changes only once the draft is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
