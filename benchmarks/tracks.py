"""Laps of generated tracks that no model has seen, with the server's pilot and JPEG frames.

python -m benchmarks.tracks                         # the shipped model, on three themes
python -m benchmarks.tracks --conditions weather    # in each weather, at strength 3
python -m benchmarks.tracks old.keras --themes jungle --speeds 15 30
"""

import functools
import itertools
import multiprocessing
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import cv2
import tyro

from copycar.host.console import table
from copycar.host.cores import CORES
from drive.car.units import MPS_PER_MPH
from drive.closed_loop import weather
from drive.closed_loop.conditions import Condition, condition_named
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.sim.expert import reference_lap_s
from drive.sim.result import Result
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from drive.sim.world import Lap
from model import frames, runtime
from model.prediction import Prediction

LATE = Condition(delay_s=0.1)
HEADER = "Model", "Condition", "mph", "Theme", "Clean laps", "Departures", "Offset m", "Worst m"


class Trial(NamedTuple):
    model: Path | None
    condition: str
    speed_mph: float
    theme: ThemeName
    track: int


class Driven(NamedTuple):
    trial: Trial
    result: Result
    slower: float  # than the expert with the same ceiling, as a share of its time


def laps(
    model: Path | None, scenes: Iterable[Scene], condition: Condition = LATE, speed_mph: float = 30
) -> list[Result]:
    driver, results = drivers.of_network(runtime.load(model, "steering")), []

    def through_jpeg(seen: drivers.Observation) -> Prediction:
        return driver(
            replace(seen, frame=frames.decode(frames.encode(seen.frame), seen.rig.camera))
        )

    for scene in scenes:
        lap = Lap(scene, speed_mph * MPS_PER_MPH)
        run = Run(lap, through_jpeg, condition)
        for _ in run.steps():
            pass
        results.append(Result())
        results[-1].update(run, lap)
    return results


def drive(trial: Trial, delay_s: float) -> Driven:
    cv2.setNumThreads(1)
    scene = Scene(trial.track, TrackOptions(trial.theme))
    condition = condition_named(trial.condition, seed=trial.track)
    condition = replace(condition, delay_s=condition.delay_s + delay_s)
    (result,) = laps(trial.model, [scene], condition, trial.speed_mph)
    lap_s = min(result.lap_times_s, default=float("inf"))
    return Driven(trial, result, lap_s / reference_lap_s(scene, trial.speed_mph * MPS_PER_MPH) - 1)


def drive_all(trials: list[Trial], delay_s: float, workers: int = CORES) -> list[Driven]:
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        return pool.map(functools.partial(drive, delay_s=delay_s), trials, chunksize=1)


def row(drives: list[Driven], theme: str) -> list[str]:
    trial, results = drives[0].trial, [one.result for one in drives]
    return [
        str(trial.model or "shipped"),
        trial.condition,
        f"{trial.speed_mph:g}",
        theme,
        f"{sum(result.clean for result in results)} of {len(results)}",
        str(sum(len(result.departures_m) for result in results)),
        f"{mean(result.mean_offset_m for result in results):.2f}",
        f"{max(result.max_offset_m for result in results):.2f}",
        f"{mean(one.slower for one in drives):+.1%}",
        f"{max(one.slower for one in drives):+.1%}",
    ]


def main(
    models: tuple[Path, ...] = (),
    /,
    themes: tuple[ThemeName, ...] = ("lake", "jungle", "mountain"),
    speeds: tuple[float, ...] = (30,),
    conditions: tuple[str, ...] = ("plain",),
    tracks: int = 20,
    first: int = 100,
    delay: float = 0.1,
    workers: int = CORES,
) -> None:
    """Drive one lap of each track from rest, and compare its time with the expert's.

    Args:
        models: Without any, the shipped model.
        themes: Each has its own row.
        speeds: As `--speed` of `copycar drive`.
        conditions: Names such as fog or fog:5. `weather` stands for every kind.
        tracks: How many, of each theme.
        first: The first track's seed. Tune on seeds below 100, and report on these.
        delay: Seconds before each command takes hold.
        workers: Processes.
    """
    names = [one for name in conditions for one in (weather.KINDS if name == "weather" else [name])]
    for model in models or [None]:
        runtime.load(model, "steering")  # converted once, here, rather than in every worker
    choices = models or [None], names, speeds, themes, range(first, first + tracks)
    trials = [Trial(*one) for one in itertools.product(*choices)]
    drives = drive_all(trials, delay, workers)

    rows = []
    for _, group in itertools.groupby(drives, key=lambda one: one.trial[:3]):
        alike = list(group)
        rows += [row([one for one in alike if one.trial.theme == name], name) for name in themes]
        if len(themes) > 1:
            rows.append(row(alike, "all"))
    print(table([*HEADER, "Over the expert", "At worst"], rows))
    for (model, condition, speed_mph, theme, track), result, _ in drives:
        if not result.clean:
            what = f"{model or 'shipped'}, {condition}, {speed_mph:g} mph, {theme} {track}"
            print(f"{what}: {result.gave_up or f'departures at {result.departures_m} m'}")


if __name__ == "__main__":
    tyro.cli(main)
