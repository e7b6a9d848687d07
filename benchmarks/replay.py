"""How true `score --replay` is, on recordings of the built-in simulator, where all is known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import tyro

from benchmarks.running import scratch
from copycar.host.console import table
from drive.car.state import Control
from drive.car.units import SERVER_MPS
from drive.closed_loop.loop import Loop, Run
from drive.control.drivers import Driver, Observation
from drive.labelling.road_labels import Labels, road_under
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity import schema
from drive.log.udacity.writer import LogWriter
from drive.replay.replayable import Replayable
from drive.scoring import courses, significance
from drive.scoring.courses import Course
from drive.scoring.entrants import Entrant
from drive.scoring.judging import judge_on
from drive.scoring.results import ModelScore
from drive.scoring.rules import QUICK, Rules
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from drive.sim.world import Lap
from model import frames, runtime
from model.prediction import Prediction


def recorded(
    lap: Lap, folder: Path, weave_m: float = 0.0, model: Driver | None = None
) -> tuple[Recording, Labels, int]:
    """The lap as the expert drives it, or as the server records a model. With the true labels,
    and the number of times that the car left the road."""
    writer, car, track, truth = LogWriter(folder, lap.scene.rig), lap.car, lap.scene.track, []
    start = writer.resume_after(0)

    def write(views: Iterable[np.ndarray], control: Control, driver: str | None = None) -> None:
        taken = start + timedelta(seconds=car.time_s)
        writer.write(list(map(frames.encode, views)), taken, control, abs(car.speed_mps), driver)
        turn_rad = track.pose_at(car.along_m).yaw_rad - car.pose.yaw_rad
        half_width_m = track.ground_at(car.along_m, 0.0).half_width_m
        truth.append((car.offset_m, half_width_m, np.angle(np.exp(1j * turn_rad))))

    loop: Loop
    if model:
        loop = Run(
            lap, model, watch=lambda seen, said, _: write([seen], said.control, schema.MODEL)
        )
        list(loop.steps())
    else:
        loop = Loop(lap)
        for control in expert.Expert(track, lap.target_mps, weave_m, rig=lap.rig).drive(lap, loop):
            write((lap.scene.view(car.body, one) for one in lap.scene.rig.cameras), control)
    (recording,) = open_recordings([writer.folder])
    return recording, Labels(*np.array(truth).T.copy()), len(loop.interventions)


def entrants(models: Iterable[Path], gains: Iterable[float]) -> Iterator[Entrant]:
    """Each model, and weaker ones made of it, which steer only a share of what it would."""
    for path in models:
        whole = Entrant.of_network(str(path), runtime.load(path, "steering"))
        yield whole
        for gain in gains:
            yield Entrant(f"{path} x {gain}", partial(weakened, whole.driver, gain))


def weakened(driver: Driver, gain: float, seen: Observation) -> Prediction:
    return Prediction(gain * driver(seen).steering)


def in_order(truly: list[ModelScore], judged: list[ModelScore], clear: bool) -> str:
    """Of the pairs whose true counts differ, or with `clear` differ beyond noise."""
    products = [
        (a.interventions - b.interventions) * (c.interventions - d.interventions)
        for (a, c), (b, d) in combinations(zip(truly, judged, strict=True), 2)
        if (
            significance.differ(a.by_block, b.by_block)
            if clear
            else a.interventions != b.interventions
        )
    ]
    return f"{sum(product > 0 for product in products)} of {len(products)}"


def replays(scene: Scene, folder: Path, weave_m: float) -> tuple[list[str], dict[str, Course]]:
    """How far out the labels of the expert's lap are, and three ways to judge on that lap."""
    recording, truth, _ = recorded(Lap(scene, step_s=expert.STEP_S), folder, weave_m)
    found = road_under(recording)
    errors_m = np.abs(found.offset_m - truth.offset_m)
    width_m = np.nanmedian(found.half_width_m - truth.half_width_m)
    figures = *np.nanpercentile(errors_m, [50, 90]), np.isnan(errors_m).mean(), width_m
    ways = {"replay": lambda _: found, "true labels": lambda _: truth, "line": None}
    return [folder.name, *map("{:.3f}".format, figures)], {
        f"{way}, {weave_m} m": courses.of_replayable(
            folder.name, Replayable(recording, find_road), SERVER_MPS
        )
        for way, find_road in ways.items()
    }


def main(
    models: tuple[Path, ...] = (Path("shipped"),),
    /,
    gains: tuple[float, ...] = (0.6, 0.3),
    themes: tuple[ThemeName, ...] = ("lake", "jungle", "mountain"),
    seed: int = 300,
    weaves_m: tuple[float, ...] = (0.0, 2.5),
) -> None:
    """The expert records at up to 30 mph, weaving as far as people do. Models drive at 15."""
    places, rows = defaultdict(list), []
    with scratch() as folder:
        for track_options in map(TrackOptions, themes):
            places["track"].append(
                courses.of_track(seed, track_options, Rules(speed_mps=SERVER_MPS))
            )
            for weave_m in weaves_m:
                name = f"{track_options.theme}, weaving {weave_m} m"
                row, ways = replays(Scene(seed, track_options), folder / name, weave_m)
                rows.append(row)
                for way, course in ways.items():
                    places[way].append(course)
        header = ["Offset error, m", "median", "90%", "share unread", "half width's bias"]
        print(table(header, rows), end="\n\n", flush=True)
        drivers = list(entrants(models, gains))
        scores = [judge_on(drivers, some, QUICK).models for some in places.values()]
    rows = [
        [same[0].name, *(f"{one.interventions} ({one.offset_m:.2f})" for one in same)]
        for same in zip(*scores, strict=True)
    ]
    for title, clear in ("Pairs in the true order", False), ("Of those beyond noise", True):
        rows.append([title, *(in_order(scores[0], some, clear) for some in scores)])
    print(table(["Departures (mean offset, m)", *places], rows))


if __name__ == "__main__":
    tyro.cli(main)
