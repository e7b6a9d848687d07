"""The arguments that choose generated tracks: numbers, options, scenarios and searches' folders."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from copycar.api.public import PathLike, check_seed, one_path, paths
from copycar.host.errors import InputError
from drive.sim.track_options import LightName, ThemeName, TrackOptions

if TYPE_CHECKING:
    from drive.sim.scenario import Scenario

FAILURES = "failures"  # the folder in which a search keeps its scenarios
CLAIM = ".search"  # the file that says which search a folder holds
ScenarioLike = PathLike | TrackOptions | Mapping[str, Any]  # a `Scenario` is the second


class TrackKeywords(TypedDict, total=False):
    """The keywords that choose a generated track's shape and look, as the flags do."""

    theme: ThemeName
    light: LightName
    hard: bool
    no_dirt: bool
    centre_line: PathLike | None
    start: tuple[float, float, float]
    rig: PathLike | None


def claim_of(folder: Path) -> dict[str, Any]:
    """Which search a folder holds. It is empty if there is none."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / CLAIM).read_bytes()))
    return {}


def scenarios_of(
    given: ScenarioLike | Iterable[ScenarioLike] | None,
    beside: TrackOptions | None = None,
    numbered: bool = False,
) -> "list[Scenario]":
    """Values, files, and folders of files. No track's option or number may be `beside` them."""
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    several: Any = [given] if is_one else given
    if given is None or not (several := list(several)):
        return []
    if numbered or beside not in (None, TrackOptions()):
        raise InputError("a scenario has its own road, so leave out --track, --theme and the like.")

    from drive.sim.scenario import Scenario

    found = []
    for one in several:
        if isinstance(one, str | os.PathLike):
            found += [Scenario.load(file) for path in paths(one) for file in _scenario_files(path)]
        else:
            found.append(one if isinstance(one, Scenario) else Scenario.from_json(one))
    return found


def one_scenario(given: ScenarioLike, *beside: Any) -> "Scenario":
    found = scenarios_of([given], *beside)
    if len(found) != 1:
        raise InputError(f"{given} means {len(found)} scenarios. Name one.")
    return found[0]


def _scenario_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    folder = path / FAILURES if (path / FAILURES).is_dir() else path
    if not (files := sorted(folder.glob("[!.]*.json"))):
        raise InputError(f"{folder} holds no scenario's .json file.")
    return files


def track_options_of(options: TrackKeywords) -> TrackOptions:
    given: dict[str, Any] = dict(options)
    known = [one.name for one in fields(TrackOptions)]
    if unknown := sorted(given.keys() - known):
        if unknown[0] in ("scenario", "track"):
            raise InputError(f"write {unknown[0]}s=, which takes one or several.")
        raise InputError(f"there is no option {unknown[0]!r}. A track takes {', '.join(known)}.")
    try:
        for name in ("centre_line", "rig"):
            if isinstance(given.get(name), dict):
                raise InputError(f"{name} takes the name of a file. Save those values in one.")
            if given.get(name) is not None:
                given[name] = one_path(given[name])
        if "start" in given:
            given["start"] = tuple(map(float, given["start"]))
    except (TypeError, ValueError) as error:
        raise InputError("centre_line must be a path, and start must be three numbers.") from error
    return TrackOptions(**given)


def check_tracks(tracks: int | Iterable[int]) -> list[int]:
    """One track's number or several, as a list."""
    numbers = list(tracks) if isinstance(tracks, Iterable) else [tracks]
    if not numbers or not all(isinstance(number, Integral) for number in numbers):
        raise InputError(f"--track takes the whole numbers of generated tracks, not {tracks!r}.")
    for number in numbers:
        check_seed(number, "--track")
    return list(map(int, numbers))
