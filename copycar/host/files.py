"""Where output goes, and how it gets there whole."""

import contextlib
import itertools
import os
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from copycar.host.errors import CannotSave, InputError, remedy

DRAFT = ".copycar-draft-"
STALE_DRAFT_S = 3600  # one that is being written changes every few seconds
WAITS_S = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2, 2, 3)

Result = TypeVar("Result")


@dataclass
class Output:
    """A file that is to be written. Without `overwrite`, it never takes another file's place."""

    path: Path  # if the name is taken by the time it is saved, this becomes NAME-2, NAME-3...
    overwrite: bool = False
    named: bool = True  # by the user, where we would have chosen a free name

    @contextlib.contextmanager
    def saving(self) -> Iterator[Path]:
        """Yield a draft's path. It gets its name only once it is whole and on the disk."""
        draft = _draft_in(self.path.parent, self.path.suffix)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _remove_stale_drafts(self.path.parent)
            yield draft
            flush(draft)
            self._name(draft)
        except OSError as error:
            cause, hint = error.strerror or error, remedy(error) or "Choose another name or folder."
            raise CannotSave(f"cannot save {self.path} ({cause}). {hint}") from error
        finally:
            discard(draft)

    def _name(self, draft: Path) -> None:
        if not self.overwrite:
            self.path = _to_free_name(draft, self.path)
        elif not renamed(draft, self.path):
            raise CannotSave(
                f"cannot replace {self.path}, as another program has it open. The new file is "
                f"saved as {_to_free_name(draft, self.path)} instead."
            )


def output(given: Path | None, usual: str, overwrite: bool, source: Path | None = None) -> Output:
    """The file to write: `given`, or a free name like `usual`. Call it before doing any work."""
    free = (one for one in _numbered(Path(usual)) if not os.path.lexists(one))
    path = given.expanduser() if given else next(free)
    if source and path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"--out must differ from {source}, which is never changed.")
    if path.suffix != Path(usual).suffix:
        raise InputError(f"{path} must end in {Path(usual).suffix}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
    check_folder(path.parent)
    # A name that we chose is never ours to overwrite.
    return Output(path, overwrite and given is not None, named=given is not None)


def check_folder(folder: Path) -> None:
    """Refuse a folder that we could neither make nor write into. On Windows only trying tells."""
    existing = next(one for one in (folder, *folder.resolve().parents) if one.exists())
    try:
        probe = _draft_in(existing)
        probe.touch(exist_ok=False)
        discard(probe)
    except OSError as error:
        raise InputError(
            f"cannot write into {existing.resolve()} ({error.strerror}). Choose another folder."
        ) from error


def check_ordinary(path: Path) -> None:
    """Refuse a pipe or a device before opening it: it has no size to limit, and may never end."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file, but a folder, a pipe or a device.")


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def _to_free_name(draft: Path, wanted: Path) -> Path:
    """Two commands never get the same name, and no name is ever given to an empty file."""
    names = _numbered(wanted)
    while True:
        name = next(names)
        claim = name.with_name(f"{DRAFT}{zlib.crc32(os.fsencode(name.name.lower())):08x}.claim")
        try:
            claim.touch(exist_ok=False)  # of those who try at once, only one succeeds
        except FileExistsError:
            continue
        try:
            if not os.path.lexists(name):
                if not renamed(draft, name):
                    _copy(draft, name)  # whatever holds on to it still lets it be read
                return name
        finally:
            discard(claim)


def _copy(draft: Path, name: Path) -> None:
    try:
        shutil.copyfile(draft, name)
    except BaseException:
        discard(name)
        raise


def patiently(action: Callable[[], Result]) -> Result:
    """On Windows, antivirus and backup programs hold a new file for a moment, and we must wait."""
    for wait_s in WAITS_S:
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(wait_s)
    return action()


def renamed(old: Path, new: Path) -> bool:
    """Whether it could be."""
    try:
        patiently(lambda: os.replace(old, new))
    except PermissionError:
        return False
    return True


def discard(path: Path) -> None:
    """Delete a file of ours. That another program holds it is no reason to fail."""
    with contextlib.suppress(OSError):
        path.unlink()


def flush(path: Path) -> None:
    # Antivirus can refuse this too. The file then reaches the disk a few seconds later.
    with contextlib.suppress(PermissionError), path.open("rb+") as file:
        os.fsync(file.fileno())


def download_mistake(start: bytes) -> str:
    """What a file that begins so is, and what to do, if it is not what GitHub's page showed."""
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository."
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "is a web page, not the file itself. On GitHub, choose Download raw file."
    return ""


def _draft_in(folder: Path, suffix: str = "") -> Path:
    return folder / f"{DRAFT}{secrets.token_hex(4)}{suffix}"


def _remove_stale_drafts(folder: Path) -> None:
    """Those that killed commands left."""
    for draft in folder.glob(f"{DRAFT}*"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > STALE_DRAFT_S:
                draft.unlink()
