"""How the work says what it is doing. It never prints: whoever started it listens."""

import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
Advanced = Callable[[float], object]  # takes the count done so far


class Listener:
    """This one ignores everything."""

    def note(self, text: str) -> None:
        pass

    def progress(self, title: str, total: float) -> AbstractContextManager[Advanced]:
        return nullcontext(lambda done: None)


_listeners = [Listener()]  # shared by all threads, as the work is
_HIDING = threading.RLock()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def someone_listens() -> bool:
    return len(_listeners) > 1


def note(text: str) -> None:
    _listeners[-1].note(text)


def progress(title: str, total: float) -> AbstractContextManager[Advanced]:
    return _listeners[-1].progress(title, total)


def with_progress(title: str, items: Collection[Item]) -> Iterator[Item]:
    with progress(title, len(items)) as show:
        for at, item in enumerate(items, 1):
            yield item
            show(at)


def plain(text: str) -> str:
    """A user's text with its control characters spelt out, so that no terminal obeys them."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", _spelt, text
    )


def on_one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n")


def _spelt(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


def counted(count: int, thing: str, things: str = "") -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def listed(names: list[str], most: int) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    *others, last = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(others)} and {last}" if others else last


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Plain aligned columns, never cut to the terminal's width: the first left, the rest right."""
    from rich.cells import cell_len  # a Chinese letter is two wide, and an accent may be none

    lines = [list(map(on_one_line, line)) for line in (header, *rows)]
    first, *widths = (max(map(cell_len, column)) for column in zip(*lines, strict=True))

    def right(cell: str, width: int) -> str:
        return " " * (width - cell_len(cell)) + cell

    return "\n".join(
        "  ".join([name + " " * (first - cell_len(name)), *map(right, cells, widths)]).rstrip()
        for name, *cells in lines
    )


@contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Drop what C++ libraries print. Their failures still arrive as exceptions."""
    with _HIDING:  # two threads at once could leave it hidden for good
        sys.stderr.flush()
        kept = os.dup(2)
        try:
            with open(_nowhere(), "wb", buffering=0) as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def _nowhere() -> str | int:
    """Python writes to a Windows console by a call that fails on NUL: use an unseen screen."""
    if sys.platform == "win32" and os.isatty(2):
        import ctypes
        import msvcrt

        read_and_write, shared, text = ctypes.c_ulong(0xC000_0000), 3, 1
        create = ctypes.windll.kernel32.CreateConsoleScreenBuffer
        if (screen := create(read_and_write, shared, None, text, None)) > 0:
            return msvcrt.open_osfhandle(screen, 0)
    return os.devnull
