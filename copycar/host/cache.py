"""Things that can be made again, kept on disk up to a limit and shared by all running commands.

An entry is a folder named after what it was made from. It is built elsewhere and renamed into
place, and renamed away before it is deleted, so a kill never leaves half of one. Each command
lists the entries it uses in a folder of its own under `runs`, and holds a lock on that while it
lives. Nobody drops an entry that a living command has listed.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from copycar.host.errors import InputError, is_disk_full
from copycar.host.files import flush, renamed

RUNS, USES, SIZE = "runs", "uses", ".bytes"
DEFAULT_LIMIT_GB = 10
SPARE_BYTES = 500_000_000  # left free on the disk, for the model and everything else


class Cache:
    def __init__(self, root: Path, limit_bytes: int) -> None:
        self.root, self.limit_bytes = root, limit_bytes
        self._run = root / RUNS / secrets.token_hex(6)
        self._alive = FileLock(self._run / "lock", thread_local=False)
        self._unnamed: dict[Path, Path] = {}  # drafts that antivirus holds: they serve this run
        with self._explained():
            (root / RUNS).mkdir(parents=True, exist_ok=True)
            with self._locked():
                self._run.mkdir()
                (self._run / USES).touch()
                self._alive.acquire()

    def find(self, kind: str, made_from: object) -> Path | None:
        """The entry, if it is there and whole. It then stays until this command ends."""
        entry = self._entry(kind, made_from)
        with self._explained(), self._locked():
            with (self._run / USES).open("a", encoding="utf-8") as uses:
                print(entry.name, file=uses)
            if not entry.exists():
                return self._unnamed.get(entry)
            if not 0 < _noted_bytes(entry) <= _bytes_under(entry):  # a disk cleaner has been here
                self._drop(entry)
                return None
            os.utime(entry / SIZE)
        return entry

    def get(self, kind: str, made_from: object, make: Callable[[Path], object]) -> Path:
        """The entry. If it is not there yet, `make` first fills an empty folder with it."""
        if found := self.find(kind, made_from):
            return found
        entry, draft = self._entry(kind, made_from), self._run / secrets.token_hex(4)
        with self._explained():
            try:
                draft.mkdir()
                make(draft)
                (draft / SIZE).write_text(str(_bytes_under(draft)), encoding="ascii")
                for path in filter(Path.is_file, draft.iterdir()):
                    flush(path)
                entry.parent.mkdir(exist_ok=True)
                with self._locked():
                    # If it exists, another command was quicker.
                    if not entry.exists() and not renamed(draft, entry):
                        self._unnamed[entry] = draft
                        entry = draft
            finally:
                if entry != draft:
                    shutil.rmtree(draft, ignore_errors=True)
        return entry

    def make_room(self, wanted_bytes: int = 0) -> int:
        """Drop what has gone longest unused until that much more fits. Returns what does fit."""
        with self._explained(), self._locked():
            in_use = self._in_use()
            sizes = {entry: _noted_bytes(entry) for entry in self._entries()}
            free = shutil.disk_usage(self.root).free - SPARE_BYTES
            room = min(self.limit_bytes - sum(sizes.values()), max(free, 0))
            for entry in sorted(sizes, key=_last_used):
                if entry.name not in in_use and (room < wanted_bytes or not sizes[entry]):
                    room += sizes[entry] if self._drop(entry) else 0
        return room

    def clear(self) -> None:
        self.make_room(2**62)

    def bytes_by_kind(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for entry in self._entries():
            sizes[entry.parent.name] += _noted_bytes(entry)
        return sizes

    def close(self) -> None:
        """Give up this command's entries, and come back within the limit."""
        self._alive.release()
        if self.root.exists():
            with contextlib.suppress(InputError):
                self.make_room()

    def _entry(self, kind: str, made_from: object) -> Path:
        return self.root / kind / hashlib.sha256(ascii(made_from).encode()).hexdigest()[:24]

    def _entries(self) -> list[Path]:
        return [entry for entry in self.root.glob("*/*") if entry.parent.name != RUNS]

    def _in_use(self) -> set[str]:
        """Also removes the folders of commands that have ended, with any drafts in them."""
        names: set[str] = set()
        for run in filter(Path.is_dir, (self.root / RUNS).iterdir()):
            try:
                with FileLock(run / "lock", timeout=0):
                    pass
                shutil.rmtree(run, ignore_errors=True)
            except Timeout:
                names.update((run / USES).read_text(encoding="utf-8").split())
        return names

    def _drop(self, entry: Path) -> bool:
        bin_ = self.root / RUNS / secrets.token_hex(6)  # if we are killed, it looks like a dead run
        bin_.mkdir()
        with contextlib.suppress(PermissionError):  # Windows, while a file in it is open
            entry.rename(bin_ / entry.name)
        shutil.rmtree(bin_, ignore_errors=True)
        return not entry.exists()

    def _locked(self) -> FileLock:
        return FileLock(self.root / RUNS / "lock")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            named = Path(error.filename or self.root)
            if not (named.is_relative_to(self.root) or self.root.is_relative_to(named)):
                raise  # one of the user's own files
            remedy = "Free some space there, or set" if is_disk_full(error) else "Set"
            raise InputError(
                f"cannot write to the cache in {self.root} ({error.strerror or error}). {remedy} "
                "COPYCAR_CACHE to a folder that you can write to."
            ) from error


def shared() -> Cache:
    """This command's use of the user's cache."""
    try:
        limit_bytes = int(float(os.environ.get("COPYCAR_CACHE_GB", DEFAULT_LIMIT_GB)) * 1e9)
    except (ValueError, OverflowError) as error:
        raise InputError("COPYCAR_CACHE_GB must be a number, such as 10.") from error
    # Always in a folder of our name, so that clearing it cannot touch a user's own `models`.
    home = os.environ.get("COPYCAR_CACHE") or platformdirs.user_cache_dir()
    return _opened(Path(home, "copycar-cache").expanduser().absolute(), limit_bytes)


@functools.cache
def _opened(root: Path, limit_bytes: int) -> Cache:
    cache = Cache(root, limit_bytes)
    atexit.register(cache.close)
    return cache


def stamp(path: str | Path) -> tuple[str, int, int]:
    """What to name an entry after, for a file: it changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.abspath(path), -1, 0
    return os.path.abspath(path), status.st_size, status.st_mtime_ns


def _bytes_under(top: Path) -> int:
    total, waiting = 0, [str(top)]
    while waiting:
        with os.scandir(waiting.pop()) as listing:
            for member in listing:
                if member.is_dir():
                    waiting.append(member.path)
                elif member.name != SIZE:
                    total += member.stat().st_size
    return total


def _noted_bytes(entry: Path) -> int:
    """0 for anything that is not a finished entry."""
    try:
        return int((entry / SIZE).read_bytes())
    except (OSError, ValueError):
        return 0


def _last_used(entry: Path) -> int:
    return stamp(entry / SIZE)[2]
