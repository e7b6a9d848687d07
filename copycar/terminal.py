"""Results go to stdout, and progress to stderr. Users' text stays text in both."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from copycar.host.console import Advanced, Listener, on_one_line, plain


class Terminal(Listener):
    def __init__(self) -> None:
        self._warned: set[str] = set()

    def note(self, text: str) -> None:
        """A warning is given once, as input is often checked first and read later."""
        if text in self._warned:
            return
        if text.startswith("warning:"):
            self._warned.add(text)
        print(plain(text), file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, title: str, total: float) -> Iterator[Advanced]:
        """A bar in a terminal, and nothing in a pipe."""
        if not sys.stderr.isatty():
            yield lambda done: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        console = Console(stderr=True, markup=False, highlight=False)
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(plain(title), total=total)
            yield lambda done: bar.update(task, completed=done)


def show(result: Any, as_json: bool = False) -> None:
    if as_json:
        show_json(result.to_json())
    else:
        print(plain(str(result)))


def show_json(result: object) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def suggest(*words: object) -> None:
    """Name the natural next command, in a form that is safe to paste."""
    Terminal().note(f"Next: {command_line(*words)}")


def command_line(*words: object) -> str:
    return " ".join(["copycar", *(_quoted(_spelt(word)) for word in words)])


def _spelt(word: object) -> str:
    is_flag_like = isinstance(word, os.PathLike) and str(word).startswith("-")
    text = os.path.join(".", str(word)) if is_flag_like else str(word)
    return on_one_line(text)  # a pasted line break would run what comes before it


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w:./=+-][\w@:./=+-]*", word):
        return word
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.search(r"[$`%\"\u201c-\u201e]", word):  # live within double quotes: write for PowerShell
        return "'" + re.sub(r"(['\u2018-\u201b])", r"\1\1", word) + "'"
    return word if re.fullmatch(r"[\w:.\\-]+", word) else f'"{word}"'
