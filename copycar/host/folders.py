"""From what a user typed to the files that it means: wildcards, and the folders below a folder."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from copycar.host.console import note
from copycar.host.errors import InputError

MAX_DEPTH = 40
MAX_FOLDERS = 50_000


def expanded(typed: Iterable[Path]) -> list[Path]:
    """Do what a Windows shell does not: expand `~`, `*` and `?`.

    A name that exists means itself, and so does a pattern that matches nothing. Brackets are
    never special, as people have files called lake[v2].keras.
    """
    found: list[Path] = []
    for path in map(os.path.expanduser, typed):
        matches = []
        if re.search(r"[*?]", path) and not os.path.exists(path):
            matches = sorted(glob.glob(path.replace("[", "[[]")))
        found += map(Path, matches or [path])
    return found


def walk(
    top: Path, skip: Collection[str] = (), depth: int | None = None
) -> Iterator[tuple[Path, list[str]]]:
    """`top` and each folder below it, once and in order, with the sorted names of its files.

    Links are followed. Hidden files and folders, macOS's litter and folders named in `skip` are
    left out, and so is whatever lies more than `depth` folders down. Any other folder that
    cannot be looked into is named in a warning.
    """
    seen = set(map(str, top.resolve().parents))  # a link upwards would lead to everything
    waiting = [(top, 0)]
    while waiting:
        folder, level = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            raise InputError(f"{top} holds over {MAX_FOLDERS:,} folders. Name one further in.")
        try:
            subfolders, files = _listing(folder)
        except OSError as error:
            if not level:
                raise
            note(f"warning: {folder} is left out, as it cannot be opened ({error.strerror}).")
            continue
        yield folder, files
        below = [name for name in subfolders if name not in skip and level != depth]
        if below and level == MAX_DEPTH:
            note(f"warning: what lies below {folder} is left out, as it is too many folders down.")
        else:
            waiting += [(folder / name, level + 1) for name in reversed(below)]


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    subfolders: list[str] = []
    files: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(".") and entry.name != "__MACOSX":
                # Unlike `entry.is_dir`, this does not raise for a link that leads to itself.
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                (subfolders if is_folder else files).append(entry.name)
    return sorted(subfolders), sorted(files)
