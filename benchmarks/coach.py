"""The coach: how early it warns, how many departures it saves, and what its rescues teach.

README.md here defines the terms. The coach was tuned on tracks 500 to 699, with other models.
"""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import tyro

from benchmarks.running import COPYCAR, copycar, scratch
from copycar.host.console import table
from drive.car.units import MPS_PER_MPH
from drive.closed_loop import weather
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import Run
from drive.closed_loop.monitors import AHEAD_S, Watched, f3
from drive.control import drivers
from drive.control.coach import Coach
from drive.control.drivers import Driver, Observation
from drive.control.pursuit import steer_along
from drive.control.tally import Tally
from drive.sim.scene import Scene
from drive.sim.track_options import LightName, ThemeName, TrackOptions
from drive.sim.world import Lap
from model import runtime
from model.prediction import STATIONS_M, Prediction

THEMES: tuple[ThemeName, ...] = ("lake", "desert", "jungle", "lake", "forest", "mountain")
LIGHTS: tuple[LightName, ...] = ("noon", "evening", "overcast")
SPEEDS_MPH, DELAY_S, PLAIN_SHARE, STRONGEST = (15.0, 20.0, 25.0, 30.0), 0.1, 1 / 3, 4
MOST_FAILURES = 5  # then a drive ends, so that the worst model does not decide the result
LAKE_TRACKS = (1, 2, 3)
RECIPES = {
    "pursuit": ["--recipe", "pursuit"],
    "under-trained": ["--recipe", "pursuit", "--epochs", 1, "--epoch-samples", 6000],
    "compact": ["--recipe", "compact"],
    "pilotnet": ["--recipe", "pilotnet"],
}


@dataclass
class Drive(Watched):
    """What happened, and what the coach made of it."""

    model: str = ""
    offset_errors_m: list[float] = field(default_factory=list)
    km: float = 0.0
    tally: Tally = field(default_factory=Tally)


def driven(name: str, driver: Driver, lap: Lap, condition: Condition, steers: bool) -> Drive:
    coach = Coach(driver, drivers.shipped())
    drive = Drive(model=name, tally=coach.tally)

    def coached(seen: Observation) -> Prediction:
        prediction, advice, now = coach(seen), coach.advice, run.now
        drive.times_s.append(now.time_s)
        drive.warned.append(advice.warning)
        drive.least_room_m = min(drive.least_room_m, now.room_m)
        if advice.offset_m is not None:
            drive.offset_errors_m.append(abs(advice.offset_m - now.offset_m))
        return prediction if steers else advice.own

    run = Run(lap, coached, condition)
    while not lap.finished and len(run.interventions) < MOST_FAILURES:
        run.step()
    drive.failures_s = [moment.time_s for moment in run.interventions]
    drive.km = run.now.travelled_m / 1000
    return drive


def drives_of(models: dict[str, Driver], tracks: range, steers: bool) -> Iterator[Drive]:
    """Each model drives each track, in a weather and at a speed that are drawn for that drive."""
    for seed in tracks:
        rng = np.random.default_rng(seed)
        scene = Scene(
            seed, TrackOptions(THEMES[seed % len(THEMES)], LIGHTS[rng.integers(len(LIGHTS))])
        )
        for name, driver in models.items():
            kind = None if rng.random() < PLAIN_SHARE else str(rng.choice(list(weather.KINDS)))
            strength = int(rng.integers(STRONGEST)) + 1
            condition = Condition(DELAY_S, 0.0, ((kind, strength),) if kind else (), seed)
            lap = Lap(scene, rng.choice(SPEEDS_MPH) * MPS_PER_MPH)
            yield driven(name, driver, lap, condition, steers)
        print(f"Track {seed} is driven.", file=sys.stderr)


def warnings(
    models: tuple[Path, ...] = (), tracks: int = 18, first: int = 1000, keep: Path | None = None
) -> None:
    """Models drive unseen tracks while the coach only watches.

    Args:
        models: Yours, to drive beside the shipped one and four that are trained here.
        tracks: How many. Each model drives each once.
        first: The seed of the first.
        keep: A folder for the models that are trained here, to use them again.
    """
    show_warnings(list(drives_of(_field(models, keep), range(first, first + tracks), steers=False)))


def show_warnings(drives: list[Drive]) -> None:
    rows = [_warning_row(name, some) for name, some in _by_model(drives).items()]
    caught = [f"Caught at {ahead_s} s" for ahead_s in AHEAD_S]
    print(table(["Model", "Failures", *caught, "Clean km", "False alarms", "Warning on"], rows))
    on_road = [one for one in drives if not one.failures_s]
    for what, nominal in ("clean", [one for one in drives if one.clean]), ("on-road", on_road):
        alarms, km = sum(one.tally.warnings for one in nominal), sum(one.km for one in nominal)
        scores = ", ".join(f"{f3(drives, nominal, s):.3f} at {s} s" for s in AHEAD_S)
        print(f"Against {km:.1f} km of {what} laps, with {alarms} alarms: F3 is {scores}.")
    errors_m = np.percentile([error for one in drives for error in one.offset_errors_m], [50, 95])
    print("The offset is out by {:.2f} m at the median, {:.2f} m at the 95th.".format(*errors_m))
    firsts = [h for one in drives for h in replace(one, failures_s=one.failures_s[:1]).caught(2)]
    print(f"Of {len(firsts)} failures that were a drive's first, {sum(firsts)} were caught at 2 s.")
    true = np.array([len(one.failures_s) for one in drives])
    seen = np.array([one.tally.departures for one in drives])
    print(
        f"Of {true.sum()} departures, the coach's count for each drive was short by "
        f"{(true - seen).clip(0).sum()} in all, and over by {(seen - true).clip(0).sum()}."
    )


def takeovers(
    models: tuple[Path, ...] = (), tracks: int = 6, first: int = 1000, keep: Path | None = None
) -> None:
    """The drives of `warnings`, alone and then coached, and a model that keeps right."""
    entrants = _field(models, keep) | {"keeps right": keeping_right(1.5)}
    alone, coached = (
        _by_model(list(drives_of(entrants, range(first, first + tracks), steers)))
        for steers in (False, True)
    )
    rows = []
    for name in alone:
        pairs = zip(alone[name], coached[name], strict=True)
        well = sum((helped.tally for own, helped in pairs if own.clean), Tally())
        whole = sum((one.tally for one in coached[name]), Tally())
        rates = [_failures_per_km(drives[name]) for drives in (alone, coached)]
        shares = [f"{tally.share:.1%}" if tally.km else "-" for tally in (whole, well)]
        rows.append([name, *rates, *shares, f"{well.km:.1f}"])
    header = ["Model", "Departures a km", "Coached", "Share", "Share of clean laps", "Their km"]
    print(table(header, rows))


def rounds(seeds: tuple[int, ...] = (0, 1, 2), speed: float = 15, keep: Path | None = None) -> None:
    """Teach a lake model a jungle track with `demo --coach` and `fit --init`, as a user would.

    Args:
        seeds: Each has a lake model and a jungle track of its own.
        speed: In mph.
        keep: A folder for the lake models, to use them again.
    """
    rows = []
    with _workshop(keep) as shop:
        for seed in seeds:
            with scratch() as folder:
                rows.append(_taught(_trained(shop, "pursuit", seed), seed, speed, folder))
    header = ["Seed", "Departures before", "Rescues in each lap", "Rounds", "Seconds", "CPU s"]
    print(table([*header, "Departures after", "On another jungle", "On the lake"], rows))


def keeping_right(right_m: float) -> Driver:
    shipped = drivers.shipped()

    def drive(seen: Observation) -> Prediction:
        road = replace(shipped(seen).road, line_m=np.full(len(STATIONS_M), right_m))
        return Prediction(steer_along(road, seen.speed_mps), road=road)

    return drive


def _taught(model: Path, seed: int, speed_mph: float, folder: Path) -> list[str]:
    """It stops at the first lap that needs no rescue, or after three rounds."""
    jungle = 2000 + seed
    before, rescues, fits = _departures(model, "jungle", jungle, speed_mph), [], 0
    began_s, began_cpu_s = time.perf_counter(), _cpu_s()
    while fits < 3:
        (here := folder / f"round-{fits + 1}").mkdir()
        flags = ["--coach", "--fast", "--theme", "jungle", "--track", jungle, "--speed", speed_mph]
        command = [*COPYCAR, "demo", *map(str, [model, *flags, "--no-browser"])]
        said = subprocess.run(command, cwd=here, capture_output=True, text=True)
        found = re.search(r"in (\d+) rescue|did not have to steer", said.stdout)
        if not found:
            sys.exit(said.stderr)
        rescues.append(found[1] or "0")
        if not found[1]:
            break
        tuned = here / "model.keras"
        copycar("fit", here / "recordings", "--init", model, "--out", tuned, "--seed", seed)
        model, fits = tuned, fits + 1
    took = [f"{time.perf_counter() - began_s:.0f}", f"{_cpu_s() - began_cpu_s:.0f}"]
    after = [
        _departures(model, "jungle", jungle, speed_mph, laps=2),
        _departures(model, "jungle", jungle + 100, speed_mph),
        _departures(model, "lake", LAKE_TRACKS[0], max(SPEEDS_MPH)),
    ]
    return [str(seed), before, ", ".join(rescues), str(fits), *took, *after]


def _cpu_s() -> float:
    """Of the commands that have ended. Windows reports none."""
    return os.times().children_user + os.times().children_system


def _departures(model: Path, theme: ThemeName, track: int, speed_mph: float, laps: int = 1) -> str:
    """With no coach."""
    lap = Lap(Scene(track, TrackOptions(theme)), speed_mph * MPS_PER_MPH, laps)
    run = Run(lap, drivers.of_network(runtime.load(model, "steering")), Condition(DELAY_S))
    list(run.steps())
    return "stalled" if lap.stalled else str(len(run.interventions))


@contextlib.contextmanager
def _workshop(keep: Path | None) -> Iterator[Path]:
    with scratch() as folder:
        yield keep.resolve() if keep else folder


def _trained(shop: Path, name: str, seed: int = 0) -> Path:
    """From nothing, on the lake."""
    laps, model = shop / "lake", shop / f"{name}-{seed}.keras"
    if not laps.exists():
        copycar("collect", laps, "--track", *LAKE_TRACKS)
    if not model.exists():
        copycar("fit", laps, *RECIPES[name], "--seed", seed, "--out", model)
    return model


def _field(models: Sequence[Path], keep: Path | None) -> dict[str, Driver]:
    with _workshop(keep) as shop:
        paths = {name: _trained(shop, name) for name in RECIPES} | {"shipped": None}
        paths |= {str(path): path for path in models}
        return {
            name: drivers.of_network(runtime.load(path, "steering")) for name, path in paths.items()
        }


def _by_model(drives: list[Drive]) -> dict[str, list[Drive]]:
    names = dict.fromkeys(one.model for one in drives)
    return {name: [one for one in drives if one.model == name] for name in names} | {"all": drives}


def _failures_per_km(drives: Sequence[Drive]) -> str:
    return f"{sum(len(one.failures_s) for one in drives) / sum(one.km for one in drives):.2f}"


def _warning_row(name: str, drives: Sequence[Drive]) -> list[str]:
    caught = [[hit for one in drives for hit in one.caught(ahead_s)] for ahead_s in AHEAD_S]
    clean = [one for one in drives if one.clean]
    return [
        name,
        str(len(caught[0])),
        *(str(sum(hits)) for hits in caught),
        f"{sum(one.km for one in clean):.1f}",
        str(sum(one.tally.warnings for one in clean)),
        f"{np.mean([on for one in drives for on in one.warned]):.0%}",
    ]


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {command.__name__: command for command in (warnings, takeovers, rounds)}
    )
