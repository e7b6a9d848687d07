"""Flags that several commands share, and checks on their values."""

from pathlib import Path
from typing import Annotated, Optional

import tyro

from drive.log.places import find_logs
from drive.sim.setting import Setting
from model import store
from model.errors import InputError

DEFAULT_PORT = 4567
DEFAULT_SPEED_MPH = 15.0
DEFAULT_BUDGET_MS = 10.0

Json = Annotated[bool, tyro.conf.arg(help="Print the result as JSON.")]
Overwrite = Annotated[bool, tyro.conf.arg(help="Replace the output file if it exists.")]
Seed = Annotated[int, tyro.conf.arg(help="The same seed repeats a run.")]
Resume = Annotated[bool, tyro.conf.arg(help="Go on from where this command was interrupted.")]
Scenery = Annotated[Setting, tyro.conf.arg(name="")]
SETTING = Setting()
# For `Path | None`, tyro imports a type checker, which is a sixth of the server's start.
OptionalPath = Optional[Path]  # noqa: UP045


def check_range(flag: str, value: float | None, lowest: float, highest: float) -> None:
    if value is not None and not lowest <= value <= highest:
        raise InputError(f"{flag} must be from {lowest:,} to {highest:,}, not {value}.")


def check_seed(seed: int, flag: str = "--seed") -> None:
    check_range(flag, seed, 0, 2**31 - 1)


def check_models(*paths: Path | None) -> None:
    """This and the next refuse what they can before the libraries that do the work are loaded."""
    for path in filter(None, paths):
        store.read(store.resolve(path, "steering"))


def check_recordings(*paths: Path) -> None:
    for path in paths:
        find_logs(path)
