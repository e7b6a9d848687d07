"""Names for a user's files that can be handed in: they say neither who nor where the user is."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

HOMES = ("home", "users")  # as in /home/NAME, C:\Users\NAME and /mnt/c/Users/NAME
# The folders of an absolute path, on any system. Their names may hold spaces.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:|~|\\)?(?:[\\/](?:(?![:.,] )[^\\/\n])+)+[\\/]")


def short_names(paths: Sequence[Path], least: Sequence[int] | None = None) -> list[str]:
    """The end of each path, `least` parts of it, and more where that tells it from another."""
    tails = [_impersonal_tail(path) or ("home",) for path in paths]
    depths = list(least or [1] * len(paths))
    while True:
        names = ["/".join(tail[-depth:]) for tail, depth in zip(tails, depths, strict=True)]
        rivals = Counter(name for name, _ in set(zip(names, tails, strict=True)))
        longer = [at for at, n in enumerate(names) if rivals[n] > 1 and depths[at] < len(tails[at])]
        if not longer:
            break
        for at in longer:
            depths[at] += 1
    uses = Counter[str]()
    for at, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            names[at] = f"{name} ({uses[name]})"
    return names


def shareable(path: Path) -> str:
    """For a command: from the current folder if it lies below that, and otherwise only its name."""
    whole, tail = Path(os.path.abspath(path)), _impersonal_tail(path)
    if whole.is_relative_to(Path.cwd()):
        below = whole.relative_to(Path.cwd())
        if len(below.parts) <= len(tail):
            return below.as_posix()
    return tail[-1] if tail else "FOLDER"


def without_folders(text: str, known: Iterable[Path] = ()) -> str:
    """A message in which every absolute path, and every path in `known`, is only a name."""
    parents = [path.parent for path in known if path.parent.name]
    folders = {spelt for one in parents for spelt in (f"{one}{os.sep}", f"{one.as_posix()}/")}
    for folder in sorted(folders, key=len, reverse=True):
        text = re.sub(rf"(?<![^\s'\"(]){re.escape(folder)}", "", text)
    return _FOLDERS.sub("", text)


def _impersonal_tail(path: Path) -> tuple[str, ...]:
    """Its parts after the last one that is somebody's name."""
    whole, home = Path(os.path.abspath(path)), Path.home()
    own = {home.name.lower(), home.resolve().name.lower()}
    for one in (whole, *whole.parents):
        is_home = one.parent.name.lower() in HOMES and not one.is_file()
        name = one.name.lower()  # a recording's may end in @FIRST:END
        if is_home or name in own or name.rpartition("@")[0] in own - {""} or one == one.parent:
            return whole.relative_to(one).parts
    return whole.parts
