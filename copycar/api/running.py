"""copycar.run, its Scenario, and the judging of monitors."""

import csv
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from copycar.api.public import PathLike, Printable, one_path, path_or_none, public
from copycar.api.tracks import ScenarioLike, one_scenario
from copycar.host import files
from copycar.host.console import counted, listed, table
from copycar.host.errors import InputError
from copycar.host.parallel import one_opencv_thread
from drive.closed_loop import monitors as monitoring
from drive.closed_loop.monitors import AHEAD_S, RUN_UP_S, Monitor, Watched
from drive.control import drivers
from drive.control.drivers import RunLabel
from drive.control.lane_departure import NEAR_M
from drive.scoring.entrants import Entrant
from drive.scoring.results import unused
from drive.sim.running import COLUMNS, Driven, drive_through
from drive.sim.scenario import Scenario
from model import runtime, store

Function = Callable[..., Any]
COACH = "coach"


@dataclass(frozen=True, eq=False, repr=False)
class Ran(Printable, Driven):
    """`truth` has an array for each column, with a value for each frame."""

    @property
    def clean(self) -> bool:
        return not (self.departures or self.stalled)

    @property
    def monitors(self) -> list[str]:
        return list(self.truth)[len(COLUMNS) :]

    def __str__(self) -> str:
        text = f"Drove {1000 * self.km:,.0f} m in {self.seconds:.1f} s"
        if places := [f"{one.along_m:,.0f}" for one in self.departures]:
            text += f", with {counted(len(places), 'departure')}, at {listed(places, 8)} m"
        else:
            text += " without leaving the road"
        return f"{text}.{' Then the car stopped making progress.' * self.stalled}"


@dataclass(frozen=True, repr=False)
class Monitored(Printable):
    """Each dict is by the monitor's name, and then by the seconds ahead."""

    f3: dict[str, dict[int, float]]
    caught: dict[str, dict[int, int]]
    false_seconds: dict[str, int]
    thresholds: dict[str, float]
    failures: int
    clean_km: float

    def __str__(self) -> str:
        header = [f"{what} at {s} s" for what in ("F3", "Caught") for s in AHEAD_S]
        rows = [
            [name, f"{self.thresholds[name]:g}", *(f"{one:.3f}" for one in scores.values())]
            + [str(count) for count in (*self.caught[name].values(), self.false_seconds[name])]
            for name, scores in self.f3.items()
        ]
        against = f"{counted(self.failures, 'failure')}, and {self.clean_km:.2f} km of clean runs."
        return f"{table(['Monitor', 'Over', *header, 'False seconds'], rows)}\n{against}"


@public
@one_opencv_thread()
def run(
    driver: PathLike | Function | None = None,
    scenario: ScenarioLike | None = None,
    *,
    frames: bool = False,
    stop: bool = False,
    monitors: Function | str | Iterable[Function | str] | Mapping[str, Function | str] = (),
    trace: PathLike | None = None,
    overwrite: bool = False,
) -> Ran:
    """Drive one scenario, and return the truth about each frame. It repeats exactly.

    Args:
        driver: A model file, or a function as `score` takes. Without one, the shipped model.
        scenario: A `Scenario`, its JSON file, or a dict of its values. Without one, track 0.
        frames: Keep each frame as the driver saw it, at 2.3 MB for each second.
        stop: End at the first departure, instead of putting the car back.
        monitors: Functions of a frame that give a score. They may also take `speed_mph` and
            `steering`. "coach" is the coach's warning. A dict names them.
        trace: Save the truth and the scores as this CSV file.
    """
    chosen = Scenario() if scenario is None else one_scenario(scenario)
    sheet = files.output(one_path(trace), "trace.csv", overwrite) if trace else None
    entrant, label = entrant_of(driver), RunLabel(chosen.title, chosen.condition_name)
    watching = _monitors(monitors, label)
    entrant.restart(label)
    ran = Ran(**vars(drive_through(chosen, entrant.driver, watching, bool(frames), bool(stop))))
    if sheet:
        with sheet.saving() as draft, draft.open("w", encoding="utf-8", newline="") as file:
            columns = ((1 * column).tolist() for column in ran.truth.values())
            csv.writer(file).writerows([ran.truth, *zip(*columns, strict=True)])
    return ran


@public
def judge_monitors(runs: Iterable[Ran], threshold: float | Mapping[str, float] = 0.5) -> Monitored:
    """Measure how well each monitor foretold the departures, by the F3 that the coach is judged by.

    Args:
        runs: From `run`, with the same monitors. Some must have departures, and some be clean.
        threshold: A score over this is a warning. A dict has one for each monitor. The coach
            needs none.
    """
    runs = list(runs) if isinstance(runs, Iterable) else [runs]
    names = runs[0].monitors if runs and isinstance(runs[0], Ran) else []
    if not (names and all(isinstance(one, Ran) and set(one.monitors) == {*names} for one in runs)):
        raise InputError("give the results of copycar.run, all with the same monitors.")
    limits = dict(threshold) if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    limits[COACH] = 0.5
    if lacking := [name for name in names if not isinstance(limits.get(name), Real)]:
        raise InputError(f"give a number as the threshold of {lacking[0]!r}.")
    drives = {name: [_watched(one, name, limits[name]) for one in runs] for name in names}
    first = drives[names[0]]
    clean = [at for at, one in enumerate(first) if one.clean and not runs[at].stalled]
    if not (failures := sum(len(one.caught(1)) for one in first)):
        raise InputError(
            f"no run has a departure after {RUN_UP_S:g} s of driving. Add harder ones."
        )
    if not clean:  # or a monitor that always warns would be perfect
        raise InputError(
            f"no run keeps {NEAR_M:g} m from the edge throughout, so false alarms cannot be "
            "counted. Add easier ones."
        )
    used = {name: float(limits[name]) for name in names}
    result = Monitored({}, {}, {}, used, failures, sum(runs[at].km for at in clean))
    for name, watched in drives.items():
        nominal = [watched[at] for at in clean]
        result.f3[name] = {s: monitoring.f3(watched, nominal, s) for s in AHEAD_S}
        result.caught[name] = {s: sum(sum(one.caught(s)) for one in watched) for s in AHEAD_S}
        result.false_seconds[name] = sum(one.seconds_warned for one in nominal)
    return result


def entrant_of(driver: Any) -> Entrant:
    if driver is None or isinstance(driver, str | os.PathLike):
        path = store.resolve(path_or_none(driver), "steering")
        if path.suffix.lower() == ".json" and _is_a_scenario(path):
            raise InputError(
                f"{path} is a scenario, not a model. `copycar score` takes --scenario."
            )
        name = os.fspath(driver or store.SHIPPED)
        return Entrant.of_network(name, runtime.load(path, "steering"), str(path))
    if hasattr(driver, "predict_on_batch"):
        raise InputError("save a Keras model first, with copycar.save, and give its file's name.")
    if not callable(driver):
        raise InputError(f"{driver!r:.60} is neither a model file nor a function that steers.")
    return Entrant.of_function(_name(driver), driver)


def _is_a_scenario(path: Path) -> bool:
    try:
        return bool(Scenario.load(path))
    except InputError:
        return False


def _name(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def _monitors(given: Any, label: RunLabel) -> dict[str, Monitor]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    given = given if several else [given]
    pairs = given.items() if isinstance(given, Mapping) else [("", one) for one in given]
    found: dict[str, Monitor] = {}
    for name, one in pairs:
        if callable(one):
            name = unused(str(name or _name(one)), {*COLUMNS, COACH, *found})
            drivers.reset_of(one)(label)
            found[name] = monitoring.of_function(name, one)
        elif isinstance(one, str) and one == COACH:
            found[COACH] = monitoring.of_coach(drivers.shipped())
        else:
            raise InputError(f'a monitor is a function or "{COACH}", not {one!r:.60}.')
    return found


def _watched(ran: Ran, monitor: str, threshold: float) -> Watched:
    truth, failures_s = ran.truth, [one.time_s for one in ran.departures]
    warned = (truth[monitor] > threshold).tolist()
    return Watched(truth["time_s"].tolist(), warned, failures_s, truth["room_m"].min() / ran.scale)
