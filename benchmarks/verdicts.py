"""How true verdicts are: each is compared with what the model then does on its track.

    python -m benchmarks.verdicts FOLDER --first 200 --tracks 4

Each track gives these cases: models trained on good, thin, slipping, crashing and negated
recordings, sound and ruinous fine-tunes, and drivers that are slow, weave or hardly steer. Each
gets two verdicts from `fit`'s judge: by a lap, and by replay alone, as one from Unity would.
FOLDER keeps the recordings, the models and the truth. Tracks below 200 were used for tuning. A
track with hills costs three times as much, and so gets only the first few cases.

The truth is two laps that no verdict drives: from other starts, with other delays, through JPEG.
- Truly bad: it stalls, leaves the road once a lap, takes twice the expert's time, or sways 0.5 m.
- Truly good: it never leaves the road, takes under 1.25 of that time, and sways by under 0.3 m.
- Truly worse than its parent, which drives the same laps: it has more departures than chance
  explains, takes 1.25 of the parent's time, or is truly bad where the parent is truly good.
Sway is the RMS distance from its own mean line over 3 s, less what the road's bends explain.
"""

import contextlib
import csv
import json
import math
import os
import pickle
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tyro

import copycar
from copycar.host.console import Listener, listening, table
from drive.car.state import Control, clamp
from drive.car.units import MPS_PER_MPH
from drive.car.vehicle import curvature_from_steering
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.control.drivers import Driver, Observation
from drive.log.reader import open_recordings
from drive.log.udacity.schema import LOG_NAME
from drive.log.udacity.writer import LogWriter
from drive.scoring.entrants import Entrant
from drive.sim import expert
from drive.sim.car import Car
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import STEP_S, Lap, LapStart
from model import frames, runtime
from model.prediction import Prediction
from training.loop.job import Failed
from training.steering import recipes, verdict
from training.steering.data.split import Split

TRACKS = (
    TrackOptions(hard=True, light="overcast"),
    TrackOptions("jungle"),
    TrackOptions(),
    TrackOptions("forest", "evening", hard=True),
    TrackOptions("mountain"),
)
TRUE_LAPS = ((1 / 3, 0.05), (2 / 3, 0.15))  # where each starts, and its delay in seconds
SHORTER = 3  # than the default training, to be cheap. The good model has all of it.
TAP = 0.6  # of full lock, which at 30 mph asks nearly twice what the tyres give
WAYS, GRADES = ("lap", "replay"), ("good", "fair", "unjudged", "bad", "worse")
Habit = Callable[[Control, Car], Control]  # what a person does, where the expert would do that


@dataclass(frozen=True)
class Case:
    name: str
    driver: Callable[[], Driver]
    rows: verdict.Rows
    parent: Path | None = None
    whole: bool = False  # its truth is compared with another's, and so is driven to the end


def truth(case: Case, scene: Scene) -> dict[str, Any]:
    """It stops as soon as the driver has proved bad, unless the case is to be driven whole."""
    enough = math.inf if case.whole else 2
    departures, slowness, sway_m = 0, 0.0, 0.0
    usual_s = expert.reference_lap_s(scene)
    for share, delay_s in TRUE_LAPS:
        lap, steer = Lap(scene, start=LapStart(share * scene.track.length_m)), case.driver()

        def as_sent(seen: Observation, steer: Driver = steer) -> Prediction:
            return steer(replace(seen, frame=frames.decode(frames.encode(seen.frame))))

        run, trace = Run(lap, as_sent, Condition(delay_s=delay_s)), []
        for _ in run.steps():
            trace.append((run.now.offset_m, lap.car.along_m))
            if departures + len(run.interventions) >= enough or run.now.time_s > 2 * usual_s:
                break
        departures += len(run.interventions)
        slowness = max(slowness, math.inf if lap.stalled else run.now.time_s / usual_s)
        if not run.interventions:  # being put back is no sway
            offsets_m, along_m = np.array(trace).T
            bends = scene.track.sample(scene.track.curvatures, along_m).real
            sway_m = max(sway_m, _sway_m(offsets_m, bends))
        is_bad = departures >= 2 or slowness > 2 or sway_m >= 0.5
        if is_bad and not case.whole:
            break
    is_good = not departures and slowness < 1.25 and sway_m < 0.3
    figures = {"departures": departures, "slowness": min(slowness, 99), "sway_m": sway_m}
    return {"truly": "bad" if is_bad else "good" if is_good else "middling"} | figures


def is_worse(true: dict[str, Any], parents: dict[str, Any]) -> bool:
    own, theirs = true["departures"], parents["departures"]
    fell = (true["truly"], parents["truly"]) == ("bad", "good")
    slower = true["slowness"] > 1.25 * parents["slowness"]
    return fell or slower or own - theirs - 1 > 1.96 * math.sqrt(own + theirs)


def _sway_m(offsets_m: np.ndarray, bends: np.ndarray) -> float:
    mean = np.ones(round(3 / STEP_S)) * STEP_S / 3
    gaps_m, bends = (one - np.convolve(one, mean, "same") for one in (offsets_m, bends))
    causes = np.stack([np.roll(bends, steps) for steps in (-16, -8, 0, 8, 16)], axis=1)
    return float(np.std(gaps_m - causes @ np.linalg.lstsq(causes, gaps_m, rcond=None)[0]))


def recorded(
    folder: Path, scene: Scene, laps: tuple[float, float], habit: Habit | None = None
) -> Path:
    """The expert through three cameras, or a person with that habit through one."""
    if folder.exists():
        return folder
    shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)  # of a stopped run
    writer = LogWriter(draft, scene.rig)
    writer.track = scene.track_options.name(scene.seed)
    from_m, to_m = (share * scene.track.length_m for share in laps)
    driver, began = expert.Expert(scene.track, weave_m=0.4), writer.resume_after(0)
    start = LapStart(from_m, speed_mps=driver.speed_mps(from_m))
    lap = Lap(scene, start=start, step_s=expert.STEP_S, to_m=to_m)
    asked_rad = turned_rad = 0.0
    while not lap.finished:
        car, control = lap.car, driver.control(lap.car)
        control = habit(control, car) if habit else control
        cameras = scene.rig.cameras[: 1 if habit else None]
        jpegs = [frames.encode(scene.view(car.body, one)) for one in cameras]
        writer.write(jpegs, began + timedelta(seconds=car.time_s), control, abs(car.speed_mps))
        yaw_rad, curvature = car.pose.yaw_rad, _bend(control.steering, car)
        lap.step(control)
        asked_rad += abs(curvature * car.speed_mps * lap.step_s)
        turned_rad += abs(math.remainder(car.pose.yaw_rad - yaw_rad, math.tau))
    print(f"{scene.seed} {folder.name}: it turned {turned_rad / asked_rad:.0%} as far as steered")
    return draft.rename(folder)


def negated(folder: Path, source: Path) -> Path:
    folder.mkdir(exist_ok=True)
    if not (folder / "IMG").exists():
        shutil.copytree(source, folder, copy_function=os.link, dirs_exist_ok=True)
        rows = list(csv.reader((log := folder / LOG_NAME).read_text("utf-8").splitlines()))
        log.unlink()  # it is a link to the source's
        with log.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([*row[:3], -float(row[3]), *row[4:]] for row in rows)
    return folder


def slipping() -> Habit:
    """Hard taps of a key, each with more lock than the tyres can follow."""
    owed = 0.0

    def tap(control: Control, car: Car) -> Control:
        nonlocal owed
        owed += control.steering
        most = max(TAP, abs(control.steering))
        steering = math.copysign(most, owed) if abs(owed) > TAP / 2 else 0.0
        owed -= steering * min(1.0, 11 / max(abs(_bend(steering, car)) * car.speed_mps**2, 1))
        return Control(steering, control.throttle)

    return tap


def _bend(steering: float, car: Car) -> float:
    return float(curvature_from_steering(steering, car.vehicle))


def crashing(every_s: float, held_s: float) -> Habit:
    """A key is held down, until the car is off the road."""
    return lambda control, car: (
        Control(0.4, 0.3) if (car.time_s - 3) % every_s < held_s else control
    )


def trained(out: Path, recording: Path | str, init: Path | None = None, **settings: Any) -> Case:
    """With the rows that `fit` would judge it by."""
    kept = out.with_suffix(".rows")

    def keep(network: object, rows: verdict.Rows, *_: object) -> dict[str, Any]:
        kept.write_bytes(pickle.dumps(rows))
        return {"verdict": {"grade": "unjudged", "text": "", "trials": []}}

    if not out.exists():
        usual = recipes.RECIPES[settings.get("recipe", recipes.DEFAULT)]
        usual = usual.for_tuning() if init else usual
        settings = {"epoch_samples": usual.epoch_samples // SHORTER} | settings
        with mock.patch.object(verdict, "scores", keep):
            copycar.fit(recording, out=out, init=init, **settings)
    whole = bool(init) or out.stem in ("good", "thin")
    return Case(out.stem, lambda: _driver(out), pickle.loads(kept.read_bytes()), init, whole)


def _driver(path: Path | None) -> Driver:
    return drivers.of_network(runtime.load(path, "steering"))


def altered(
    model: Path | None, gain: float = 1, weave: float = 0, mph: float | None = None
) -> Callable[[], Driver]:
    """A model, or the shipped one, with other steering, a wobble, or a throttle of its own."""

    def made() -> Driver:
        own, clock_s = _driver(model), 0.0

        def drive(seen: Observation) -> Prediction:
            nonlocal clock_s
            clock_s += seen.dt_s
            said = own(seen)
            steering = gain * said.steering + weave * math.sin(2 * math.pi * clock_s / 3)
            throttle = None if mph is None else clamp((mph * MPS_PER_MPH - seen.speed_mps) / 2)
            return Prediction(steering, throttle, said.road)

        return drive

    return made


def recordings(folder: Path, scene: Scene) -> None:
    clip = (start := np.random.default_rng(scene.seed).uniform(0, 0.8)), start + 0.12
    negated(folder / "negated", recorded(folder / "lap", scene, (0, 1)))
    recorded(folder / "slips", scene, (0, 1), slipping())
    recorded(folder / "crashes", scene, (0, 1), crashing(15, 1.5))
    recorded(folder / "correction", scene, clip, lambda control, car: control)
    recorded(folder / "held-key", scene, clip, crashing(100, 2))


def spoilt(
    whose: str, model: Path | None, folder: Path, rng: np.random.Generator
) -> Iterator[Case]:
    """Judged on the expert's lap."""
    split = Split.afresh(open_recordings([folder / "lap"]), 0.1)
    rows = verdict.Rows(split.taken(split.training), split.taken(split.validation))
    for name, driver in {
        "wobbling": altered(model, weave=rng.uniform(0.01, 0.06)),
        "weaving": altered(model, weave=rng.uniform(0.06, 0.2)),
        "sharp": altered(model, gain=rng.uniform(1.1, 2)),
        "weak": altered(model, gain=rng.uniform(0.4, 0.9)),
        "slow": altered(model, mph=rng.uniform(10, 28)),
        "idle": altered(model, gain=0.002) if rng.random() < 0.5 else altered(model, mph=-30),
        "off-tune": altered(model, gain=rng.uniform(0.8, 1.2), weave=rng.uniform(0, 0.03)),
    }.items():
        yield Case(f"{whose}-{name}", driver, rows)


def untrained_cases(folder: Path, scene: Scene) -> Iterator[Case]:
    recordings(folder, scene)
    rng = np.random.default_rng([scene.seed, 1])
    yield from spoilt("shipped", None, folder, rng)
    if not _hilly(scene):
        yield from spoilt("shipped-2", None, folder, rng)


def _hilly(scene: Scene) -> bool:
    return scene.track_options.theme in ("jungle", "mountain")


def trained_cases(folder: Path, scene: Scene) -> Iterator[Case]:
    """A parent comes before its children."""
    rng, lap = np.random.default_rng([scene.seed, 2]), folder / "lap"
    rows, good, thin = len(open_recordings([lap])[0]), folder / "good.keras", folder / "thin.keras"
    correction = folder / "correction"
    yield trained(good, lap, epoch_samples=None)
    yield trained(thin, f"{lap}@0:{round(rows * rng.uniform(0.1, 0.4))}")
    yield trained(folder / "slipping.keras", folder / "slips")
    yield trained(folder / "crashing.keras", folder / "crashes")
    if _hilly(scene):
        return
    yield trained(folder / "negated.keras", folder / "negated", experiment=True)
    yield trained(folder / "other-recipe.keras", lap, recipe="pursuit")
    yield trained(folder / "sound-rest.keras", f"{lap}@{rows * 2 // 5}:{rows}", thin)
    yield trained(folder / "sound-correction.keras", correction, good)
    yield trained(folder / "thin-correction.keras", correction, thin)
    yield trained(folder / "ruinous-key.keras", folder / "held-key", good, experiment=True)
    rash = {"old_share": 0.0, "learning_rate": float(rng.choice([0.003, 0.01, 0.03]))}
    with contextlib.suppress(Failed):  # `fit` saves no model that steers alike on every frame
        yield trained(folder / "ruinous-rate.keras", correction, good, **rash)
    part = f"{folder / 'negated'}@{rows // 4}:{rows * 3 // 4}"
    yield trained(folder / "ruinous-labels.keras", part, good, experiment=True)
    yield from islice(spoilt("trained", good, folder, rng), 4)


def called(case: Case, by_lap: bool) -> dict[str, Any]:
    rows = case.rows
    if not by_lap:
        kinds = vars(rows).items()
        rows = verdict.Rows(**{k: [replace(r, track_starts=()) for r in v] for k, v in kinds})
    parent = Entrant("", _driver(case.parent)) if case.parent else None
    outcome = verdict.judged(Entrant("", case.driver()), rows, parent)
    model = outcome.overall()
    names = "reason", "interventions", "km", "pace", "sway_m", "jitter", "lost_km"
    said = {"grade": outcome.grade, "better": any(p.change == "better" for p in outcome.driven)}
    return said | {name: getattr(model, name, None) for name in names}


def _kept(path: Path, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        path.write_text(json.dumps(make()), encoding="utf-8")
    return json.loads(path.read_bytes())


def _results(home: Path, scene: Scene, case: Case) -> dict[str, Any]:
    true = _kept(home / f"{case.name}.truth", partial(truth, case, scene))
    found = {"truly": true["truly"], "trained": (home / f"{case.name}.keras").exists()}
    if case.parent:
        found["worse"] = is_worse(true, json.loads(case.parent.with_suffix(".truth").read_bytes()))
    line = f"{scene.seed} {case.name}: truly {true['truly']}{', and worse' * found.get('worse', 0)}"
    for way in WAYS:
        said = found[way] = _kept(home / f"{case.name}.{way}", partial(called, case, way == "lap"))
        line += f"; by {way} {said['grade']} ({said['reason']})"
    print(line, flush=True)
    return found


def main(folder: Path, /, first: int = 200, tracks: int = 4, untrained: bool = False) -> None:
    """Delete the files *.lap and *.replay in FOLDER to judge its cases again.

    Args:
        untrained: Only the cases that need no training.
    """
    scenes = [Scene(first + at, TRACKS[(first + at) % 100 % len(TRACKS)]) for at in range(tracks)]
    results = [
        _results(folder / str(scene.seed), scene, case)
        for cases in (untrained_cases, trained_cases)[: 2 - untrained]
        for scene in scenes
        for case in cases(folder / str(scene.seed), scene)
    ]
    summarise(results)


def summarise(results: list[dict[str, Any]]) -> None:
    print(f"\n{len(results)} cases, {sum(one['trained'] for one in results)} of them trained.")
    worse, tuned = [one for one in results if one.get("worse")], sum("worse" in r for r in results)
    for way in WAYS:
        tally = Counter((one["truly"], one[way]["grade"]) for one in results)
        rows = [
            [f"truly {truly}", *(str(tally[truly, grade]) for grade in GRADES)]
            for truly in ("good", "middling", "bad")
        ]
        print(f"\n{table([f'By {way}', *GRADES], rows)}")
        failed = sum(tally["good", grade] for grade in GRADES[2:])
        print(
            f"Truly bad and called good: {tally['bad', 'good']}, and none may be. Truly good and "
            f"called bad or unjudged: {failed} of {sum(tally['good', one] for one in GRADES)}, and "
            "one in ten may be."
        )
        praised = sum(one[way]["grade"] == "good" or one[way]["better"] for one in worse)
        caught = sum(one[way]["grade"] == "worse" for one in worse)
        print(
            f"Of {tuned} fine-tunes, {len(worse)} are truly worse than their parents: {caught} are "
            f"called worse, and {praised} good, or better on any road."
        )


if __name__ == "__main__":
    with listening(Listener()):
        tyro.cli(main)
