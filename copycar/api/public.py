"""What every function and result of the API has in common."""

import functools
import html
import inspect
import os
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from numbers import Integral, Real
from pathlib import Path
from typing import ParamSpec, TypeVar

from copycar.host.console import listening, plain, someone_listens
from copycar.host.errors import InputError, explained
from copycar.host.files import check_folder
from copycar.host.folders import expanded
from copycar.import_isolation import ours
from copycar.terminal import Terminal

Given = ParamSpec("Given")
Returned = TypeVar("Returned")
PathLike = str | os.PathLike[str]
SHARED_HELP = {
    "seed": "The same seed repeats a run.",
    "resume": "Go on from where this command was interrupted.",
    "overwrite": "Replace the output file if it exists.",
    "time_limit": "Give up on a file that is silent for these seconds, or falls that far behind "
    "ten frames a second.",
    "memory_limit": "Give up on a file that takes more than these GB.",
    "track_options": "theme, light, hard and the other flags that choose a generated track.",
    "settings": "Any other flag of the command, such as epochs=3 or learning_rate=0.001.",
}


def public(function: Callable[Given, Returned]) -> Callable[Given, Returned]:
    """It may import our packages, shows its progress, and raises only `copycar.Error`.

    Its docstring ends with `Args`, which is its command's help too. `SHARED_HELP` is added there.
    """

    @functools.wraps(function)
    def call(*arguments: Given.args, **options: Given.kwargs) -> Returned:
        listener = nullcontext() if someone_listens() else listening(Terminal())
        with ours(), listener, explained():
            return function(*arguments, **options)

    call.__doc__ = inspect.getdoc(function) or ""
    for name in inspect.signature(function).parameters:
        if name in SHARED_HELP and "Args:" in call.__doc__ and f"  {name}:" not in call.__doc__:
            call.__doc__ += f"\n    {name}: {SHARED_HELP[name]}"
    return call


@contextmanager
def random_states_kept() -> Iterator[None]:
    """Around training, which seeds Python's and NumPy's shared generators."""
    import numpy as np

    pythons, numpys = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)


class Printable:
    """For a dataclass with a `__str__` and `repr=False`: a prompt or a notebook shows that text."""

    def __repr__(self) -> str:
        return plain(str(self))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, with `~` and wildcards expanded."""
    try:
        return expanded(map(Path, [given] if isinstance(given, str | os.PathLike) else given))
    except TypeError as error:
        raise InputError(f"{given!r} is neither a path nor a list of paths.") from error


def one_path(given: PathLike) -> Path:
    found = paths(given)
    if len(found) != 1:
        raise InputError(f"{given} means {len(found)} files. Name one.")
    return found[0]


def path_or_none(given: PathLike | None) -> Path | None:
    return one_path(given) if given else None


def output_folder(
    flag: str, given: PathLike | None, overwrite: bool = False, **patterns: str
) -> Path | None:
    """A folder to write into. `patterns` match what would be replaced, each under its name."""
    if folder := path_or_none(given):
        if folder.is_file():
            raise InputError(f"{flag} takes a folder, and {folder} is a file.")
        for what, pattern in patterns.items():
            if not overwrite and any(folder.glob(pattern)):
                remedy = f"Choose another {flag}, or add --overwrite."
                raise InputError(f"{folder} holds {what}. {remedy}")
        check_folder(folder)
    return folder


def check_range(name: str, value: float | None, lowest: float, highest: float) -> None:
    if value is not None and not (isinstance(value, Real) and lowest <= value <= highest):
        raise InputError(f"{name} must be from {lowest:,} to {highest:,}, not {value!r}.")


def check_seed(seed: int, name: str = "--seed") -> None:
    if not isinstance(seed, Integral):
        raise InputError(f"{name} must be a whole number, not {seed!r}.")
    check_range(name, seed, 0, 2**31 - 1)


def seeds_from(first: int, count: int) -> list[int]:
    check_seed(count, "--seeds")
    check_range("--seeds", count, 1, 100)
    check_seed(first)
    return [(first + at) % 2**31 for at in range(count)]
