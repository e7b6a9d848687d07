"""Where output goes, and how it gets there whole."""

import contextlib
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from model.errors import CannotSave, InputError

DRAFT = ".copycar-draft-"
STALE_DRAFT_S = 3600  # one that is being written changes every few seconds


def output(given: Path | None, usual: str, overwrite: bool, source: Path | None = None) -> Path:
    """The file to write: `given`, or a free name like `usual`. Call it before doing any work."""
    path = given or free_name(Path(usual))
    if source and path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"--out must differ from {source}, which is never changed.")
    if path.suffix != Path(usual).suffix:
        raise InputError(f"{path} must end in {Path(usual).suffix}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
    check_folder(path.parent)
    return path


def check_folder(folder: Path) -> None:
    """Refuse a folder that we could neither make nor write into. On Windows only trying tells."""
    existing = next(one for one in (folder, *folder.resolve().parents) if one.exists())
    try:
        probe = _draft_in(existing)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(
            f"cannot write into {existing.resolve()} ({error.strerror}). Choose another folder."
        ) from error


def free_name(path: Path) -> Path:
    """`path`, or the first of NAME-2, NAME-3... that does not exist."""
    free, number = path, 1
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path. `path` changes only once the draft is whole and on the disk."""
    draft = _draft_in(path.parent, path.suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_drafts(path.parent)
        yield draft
        flush(draft)
        draft.replace(path)
    except OSError as error:
        raise CannotSave(
            f"cannot save {path} ({error.strerror or error}). "
            "Is the disk full, or the file open in another program?"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _draft_in(folder: Path, suffix: str = "") -> Path:
    return folder / f"{DRAFT}{secrets.token_hex(4)}{suffix}"


def _remove_stale_drafts(folder: Path) -> None:
    """Those that killed commands left."""
    for draft in folder.glob(f"{DRAFT}*"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > STALE_DRAFT_S:
                draft.unlink()
