"""Progress goes to stderr and results to stdout. Users' text is never read as markup."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

_HIDING = threading.RLock()


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def suggest(*words: object) -> None:
    """Name the natural next command. Double quotes suit every shell that our users have."""
    quoted = (w if re.fullmatch(r"[\w@:.\\/=+-]+", w) else f'"{w}"' for w in map(str, words))
    note(f"Next: copycar {' '.join(quoted)}")


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar in a terminal and nothing in a pipe. Yields a function that takes the count done."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Plain aligned columns, never cut to the terminal's width: the first left, the rest right."""
    lines = [header, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )


@contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Drop what C++ libraries print. Their failures still arrive as exceptions."""
    with _HIDING:  # two threads at once could leave it hidden for good
        sys.stderr.flush()
        kept = os.dup(2)
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
