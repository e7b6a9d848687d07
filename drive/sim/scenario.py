"""All that decides one drive in the built-in simulator, as a value and as a small JSON file."""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from copycar.host.files import check_ordinary, output
from drive.car.units import TOP_SPEED_MPH
from drive.closed_loop.conditions import Condition, condition_of
from drive.control.drivers import check_takes
from drive.sim.layouts import make_track
from drive.sim.track_options import TrackOptions
from model.rig import UNITY_TRAINING, Rig, each_once, read_rig

FORMAT = 1
MOST_BYTES, MOST_POINTS = 2_000_000, 20_000
RANGES = {
    "track": (0, 2**31 - 1),
    "seed": (0, 2**31 - 1),
    "start_speed": (0, TOP_SPEED_MPH),
    "speed": (5, TOP_SPEED_MPH),
    "metres": (5, 100_000),
}
POINTS = "centre_line is a list of points, each [x, y] in metres, with z, width and bank optional"


@dataclass(frozen=True, kw_only=True)
class Scenario(TrackOptions):
    """A road, its look, the conditions, the car and where it starts.

    It has a generated track's options, and these. `dataclasses.replace` gives a variation.
    """

    track: int = 0
    """The number of the road and its scenery. With a `centre_line`, of the scenery alone."""
    centre_line: Any = None
    """Your own road: a CSV file, or points of (x, y), each perhaps with z, width and bank."""
    rig: Any = None
    """Another car and camera than Unity's: a rig's file, or a dict of what that would hold."""
    conditions: Any = ()
    """Such as "fog:2.5+night", a function from a frame to a frame, or a list of those."""
    start_speed: float = 0.0
    """In mph."""
    speed: float = TOP_SPEED_MPH
    """The most mph that the pilot asks for."""
    metres: float = math.inf
    """How far along the road to drive, if less than a lap or than the rest of an open road."""
    seed: int = 0
    """Of the weather."""
    file: Path | None = field(default=None, compare=False, repr=False, init=False)

    def __post_init__(self) -> None:
        plain: dict[str, Any] = {name: _number(name, getattr(self, name)) for name in RANGES}
        plain |= {"centre_line": _road(self.centre_line), "rig": _rig(self.rig)}
        plain |= {"conditions": _conditions(self.conditions), "start": _start(self.start)}
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        for name in ("hard", "no_dirt"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} is true or false, not {getattr(self, name)!r:.40}.")
        super().__post_init__()
        condition_of(self.conditions)

    @property
    def car(self) -> Rig:
        return self.rig or UNITY_TRAINING

    @property
    def condition(self) -> Condition:
        return condition_of(self.conditions, self.seed)

    @property
    def condition_name(self) -> str:
        names = (getattr(one, "__name__", one) for one in self.conditions)
        return "+".join(n if isinstance(n, str) else type(n).__name__ for n in names) or "plain"

    @property
    def title(self) -> str:
        if self.file:
            return self.file.stem
        return f"own road, {self.theme}" if self.centre_line else self.name(self.track)

    @staticmethod
    def from_json(given: Any, folder: Path = Path()) -> "Scenario":
        """The files that it names are looked for from `folder`."""
        if not isinstance(given, Mapping):
            raise InputError('a scenario holds names and values, as in {"theme": "jungle"}.')
        values, known = dict(given), [one.name for one in fields(Scenario) if one.init]
        if values.pop("format", FORMAT) != FORMAT:
            raise InputError("this scenario's format is not known here. Update copycar.")
        if unknown := [name for name in values if name not in known]:
            raise InputError(f"a scenario has no {unknown[0]!r:.40}. It takes {', '.join(known)}.")
        for name in ("centre_line", "rig"):
            if isinstance(values.get(name), str):
                values[name] = folder / values[name].replace("\\", "/")
        return Scenario(**{name: value for name, value in values.items() if value is not None})

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Scenario":
        path = Path(path).expanduser()
        check_ordinary(path)
        if path.suffix.lower() in (".keras", ".h5", ".tflite", ".onnx"):
            raise InputError(f"{path} is a model, not a scenario. Put it before --scenario.")
        try:
            if path.stat().st_size > MOST_BYTES:
                raise InputError(f"it is over {MOST_BYTES // 10**6} MB, and so no scenario.")
            values = json.loads(path.read_bytes(), object_pairs_hook=each_once)
            scenario = Scenario.from_json(values, path.parent)
            make_track(scenario.track, scenario)  # so that a bad road is told with its file
        except OSError as error:
            raise InputError(f"cannot read the scenario {path} ({error.strerror}).") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a scenario's JSON: {error}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        object.__setattr__(scenario, "file", path)
        return scenario

    def to_json(self) -> dict[str, Any]:
        """Whatever differs from the defaults."""
        if self.condition.filters:
            raise InputError("a scenario with a function among its conditions cannot be saved.")
        names = [
            one.name for one in fields(self) if one.init and vars(self)[one.name] != one.default
        ]
        values = {name: getattr(self, name) for name in names}
        if self.conditions:
            values["conditions"] = self.condition_name
        if self.rig:
            values["rig"] = self.rig.to_json()
        if road := values.pop("centre_line", None):  # last, as it is long
            values["centre_line"] = str(road.absolute()) if isinstance(road, Path) else road
        return {"format": FORMAT} | values

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        out, values = output(Path(path), "scenario.json", overwrite), self.to_json()
        if isinstance(road := self.centre_line, Path):
            with contextlib.suppress(ValueError):  # on Windows, it may be on another drive
                way = os.path.relpath(road.parent.resolve(), out.path.parent.resolve())
                values["centre_line"] = Path(way, road.name).as_posix()
        # A line for each point, and not for each number.
        text = re.sub(r"\[[^][{]*]", _on_one_line, json.dumps(values, indent=2))
        with out.saving() as draft:
            draft.write_text(text + "\n", encoding="utf-8")
        return out.path


def _on_one_line(found: re.Match[str]) -> str:
    return re.sub(r"\n *", "", found[0].replace(",\n", ", \n"))


def _number(name: str, value: Any) -> float:
    lowest, highest = RANGES[name]
    whole = name in ("track", "seed")
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and (lowest <= value <= highest or (name, value) == ("metres", math.inf))):
        raise InputError(
            f"{name} must be a {'whole ' * whole}number from {lowest:,} to {highest:,}, "
            f"not {value!r:.40}."
        )
    return int(value) if whole else float(value)


def _numbers(given: Any) -> np.ndarray:
    """Empty, unless it is a list or a table of finite numbers."""
    try:
        numbers = np.asarray(given)
    except ValueError:
        return np.empty(0)
    usable = numbers.dtype.kind in "uif" and (np.abs(numbers) < 1e8).all()
    return numbers.astype(float) if usable else np.empty(0)


def _start(given: Any) -> tuple[float, ...]:
    numbers = _numbers(given)
    return tuple(numbers.tolist()) if numbers.ndim == 1 else ()


def _road(given: Any) -> Path | tuple[tuple[float, ...], ...] | None:
    if given is None or isinstance(given, str | os.PathLike):
        return None if given is None else Path(given).expanduser()
    points = _numbers(given)
    if not points.size and isinstance(given, Sequence | np.ndarray):
        for at, point in enumerate(given, 1):
            if not _numbers(point).size:
                raise InputError(f"{POINTS}, and point {at} is {point!r:.60}.")
    if points.ndim != 2 or len(points) < 2 or not 2 <= points.shape[1] <= 5:
        raise InputError(f"{POINTS}. Give two or more, with as many numbers in each.")
    if len(points) > MOST_POINTS:
        raise InputError(f"centre_line has over {MOST_POINTS:,} points. One a metre is plenty.")
    return tuple(map(tuple, points.tolist()))


def _rig(given: Any) -> Rig | None:
    if given is None or isinstance(given, Rig):
        return given
    if isinstance(given, str | os.PathLike):
        return read_rig(Path(given).expanduser())
    try:
        return Rig.from_json(given)
    except ValueError as error:
        raise InputError(f"rig does not describe a rig: {error}.") from error


def _conditions(given: Any) -> tuple[Any, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    parts = list(given) if several else [given]
    if not all(isinstance(part, str) or callable(part) for part in parts):
        raise InputError(f'conditions are such as "fog:2.5+night", not {given!r:.40}.')
    for function in filter(callable, parts):
        check_takes(function, "a condition", "frame")
    names = [name.strip() for part in parts if isinstance(part, str) for name in part.split("+")]
    return *(name for name in names if name != "plain"), *filter(callable, parts)
