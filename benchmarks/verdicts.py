"""How true verdicts are: each is compared with what the model then does on its track.

    python -m benchmarks.verdicts FOLDER --first 100 --tracks 3

Each track gives the same cases: models trained on good, thin, slipping and crashing recordings,
sound and ruinous fine-tunes, and drivers that are slow, weave or hardly steer. Each case gets two
verdicts from `fit`'s judge: one by a lap, and one by replay alone, as a recording from Unity would.
FOLDER keeps the recordings, the models and the truth. The grading was tuned on `--first 0`.

The truth is two laps that no verdict drives: from other starts, with other delays, through JPEG.
- Truly bad: it stalls, leaves the road once a lap, takes twice the expert's time, or sways 0.5 m.
- Truly good: it never leaves the road, takes under 1.25 of that time, and sways by under 0.3 m.
Sway is the RMS distance from its own mean line over 3 s, less what the road's bends explain. A
model that is worse than its parent beyond noise has six departures more, or crawls or swerves, and
so it is truly bad too.
"""

import json
import math
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tyro

import copycar
from copycar.host.console import Listener, listening, table
from drive.car.state import Control, clamp
from drive.car.units import MPS_PER_MPH
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.control.drivers import Driver, Observation
from drive.log.udacity.writer import LogWriter
from drive.scoring.entrants import Entrant
from drive.sim import expert
from drive.sim.car import Car
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import STEP_S, Lap, LapStart
from model import frames, runtime
from model.prediction import Prediction
from training.steering import recipes, verdict

TRACKS = (
    TrackOptions(hard=True, light="overcast"),
    TrackOptions("jungle"),
    TrackOptions(),
    TrackOptions("mountain"),
    TrackOptions("forest", "evening", hard=True),
)
TRUE_LAPS = ((1 / 3, 0.05), (2 / 3, 0.15))  # where each starts, and its delay in seconds
SHORTER = 3  # than the default training, to be cheap
Habit = Callable[[Control, Car], Control]  # what a person does, where the expert would do that


@dataclass(frozen=True)
class Case:
    name: str
    driver: Callable[[], Driver]
    rows: verdict.Rows
    parent: Path | None = None


def truth(driver: Callable[[], Driver], scene: Scene) -> dict[str, Any]:
    """It stops as soon as the driver has proved bad."""
    departures, slowness, sway_m = 0, 0.0, 0.0
    usual_s = expert.reference_lap_s(scene)
    for share, delay_s in TRUE_LAPS:
        lap, steer = Lap(scene, start=LapStart(share * scene.track.length_m)), driver()

        def as_sent(seen: Observation, steer: Driver = steer) -> Prediction:
            return steer(replace(seen, frame=frames.decode(frames.encode(seen.frame))))

        run, trace = Run(lap, as_sent, Condition(delay_s=delay_s)), []
        for _ in run.steps():
            trace.append((run.now.offset_m, lap.car.along_m))
            if departures + len(run.interventions) >= 2 or run.now.time_s > 2 * usual_s:
                break
        departures += len(run.interventions)
        slowness = max(slowness, math.inf if lap.stalled else run.now.time_s / usual_s)
        if not run.interventions:  # being put back is no sway
            offsets_m, along_m = np.array(trace).T
            bends = scene.track.sample(scene.track.curvatures, along_m).real
            sway_m = max(sway_m, _sway_m(offsets_m, bends))
        if is_bad := departures >= 2 or slowness > 2 or sway_m >= 0.5:
            break
    is_good = not departures and slowness < 1.25 and sway_m < 0.3
    figures = {"departures": departures, "slowness": min(slowness, 99), "sway_m": sway_m}
    return {"truly": "bad" if is_bad else "good" if is_good else "middling"} | figures


def _sway_m(offsets_m: np.ndarray, bends: np.ndarray) -> float:
    mean = np.ones(round(3 / STEP_S)) * STEP_S / 3
    gaps_m, bends = (one - np.convolve(one, mean, "same") for one in (offsets_m, bends))
    causes = np.stack([np.roll(bends, steps) for steps in (-16, -8, 0, 8, 16)], axis=1)
    return float(np.std(gaps_m - causes @ np.linalg.lstsq(causes, gaps_m, rcond=None)[0]))


def recorded(folder: Path, scene: Scene, laps: tuple[float, float], habit: Habit | None) -> Path:
    """The expert through three cameras, or a person with that habit through one."""
    if folder.exists():
        return folder
    writer = LogWriter(folder, scene.rig)
    writer.track = scene.track_options.name(scene.seed)
    from_m, to_m = (share * scene.track.length_m for share in laps)
    driver, began = expert.Expert(scene.track, weave_m=0.4), writer.resume_after(0)
    start = LapStart(from_m, speed_mps=driver.speed_mps(from_m))
    lap = Lap(scene, start=start, step_s=expert.STEP_S, to_m=to_m)
    while not lap.finished:
        car, control = lap.car, driver.control(lap.car)
        control = habit(control, car) if habit else control
        cameras = scene.rig.cameras[: 1 if habit else None]
        jpegs = [frames.encode(scene.view(car.body, one)) for one in cameras]
        writer.write(jpegs, began + timedelta(seconds=car.time_s), control, abs(car.speed_mps))
        lap.step(control)
    return folder


def slipping(control: Control, car: Car) -> Control:
    """Flat out, and with more lock than the tyres can follow."""
    return Control(clamp(control.steering * (1.0 if abs(control.steering) < 0.1 else 2.5)), 1.0)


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
        usual = recipes.RECIPES[recipes.DEFAULT]
        usual = usual.for_tuning() if init else usual
        settings = {"epoch_samples": usual.epoch_samples // SHORTER} | settings
        with mock.patch.object(verdict, "scores", keep):
            copycar.fit(recording, out=out, init=init, **settings)
    return Case(out.stem, lambda: _driver(out), pickle.loads(kept.read_bytes()), init)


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


def cases(folder: Path, scene: Scene) -> Iterator[Case]:
    rng = np.random.default_rng(scene.seed)
    lap = recorded(folder / "lap", scene, (0, 1), None)
    rows = len((lap / "driving_log.csv").read_text(encoding="utf-8").splitlines())
    good, thin = folder / "good.keras", folder / "thin.keras"
    yield (whole := trained(good, lap))
    yield trained(thin, f"{lap}@0:{round(rows * rng.uniform(0.1, 0.4))}")
    slips = recorded(folder / "slips", scene, (0, 1), slipping)
    yield trained(folder / "slipping.keras", slips, experiment=True)
    crashes = recorded(folder / "crashes", scene, (0, 1), crashing(15, 1.5))
    yield trained(folder / "crashing.keras", crashes)
    yield trained(folder / "sound-rest.keras", f"{lap}@{rows * 2 // 5}:{rows}", thin)
    clip = (start := rng.uniform(0, 0.8)), start + 0.12
    correction = recorded(folder / "correction", scene, clip, lambda control, car: control)
    yield trained(folder / "sound-correction.keras", correction, good)
    held_key = recorded(folder / "held-key", scene, clip, crashing(100, 2))
    yield trained(folder / "ruinous-key.keras", held_key, good, experiment=True)  # keeps the crash
    rash = {"old_share": 0.0, "learning_rate": float(rng.choice([0.003, 0.01, 0.03]))}
    yield trained(folder / "ruinous-rate.keras", correction, good, **rash)
    more = ("slipping", "crashing", "sound-rest", "sound-correction")
    slow_laps = scene.track_options.theme == "jungle"  # which cost twice as much
    bases = {name: folder / f"{name}.keras" for name in more if not slow_laps}
    for whose, model in ({"shipped": None, "trained": good} | bases).items():
        for name, driver in {
            "slow": altered(model, mph=rng.uniform(10, 28)),
            "wobbling": altered(model, weave=rng.uniform(0.01, 0.06)),
            "weaving": altered(model, weave=rng.uniform(0.06, 0.2)),
            "sharp": altered(model, gain=rng.uniform(1.1, 2)),
            "weak": altered(model, gain=rng.uniform(0.4, 0.9)),
        }.items():
            yield Case(f"{whose}-{name}", driver, whole.rows)
    yield Case("braking", altered(good, mph=-30), whole.rows)
    yield Case("constant", altered(good, gain=0.002), whole.rows)
    yield Case("shipped", altered(None), whole.rows)


def called(case: Case, by_lap: bool) -> dict[str, Any]:
    rows = case.rows
    if not by_lap:
        kinds = vars(rows).items()
        rows = verdict.Rows(**{k: [replace(r, track_starts=()) for r in v] for k, v in kinds})
    parent = Entrant("", _driver(case.parent)) if case.parent else None
    outcome = verdict.judged(Entrant("", case.driver()), rows, parent)
    model = outcome.overall()
    names = "reason", "interventions", "km", "pace", "sway_m", "jitter", "lost_km"
    return {"grade": outcome.grade} | {name: getattr(model, name, None) for name in names}


def _kept(path: Path, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        path.write_text(json.dumps(make()), encoding="utf-8")
    return json.loads(path.read_bytes())


def main(folder: Path, /, first: int = 100, tracks: int = 3) -> None:
    """Delete the files *.lap and *.replay in FOLDER to judge its cases again."""
    tallies = {"lap": Counter[tuple[str, str]](), "replay": Counter[tuple[str, str]]()}
    for number in range(tracks):
        scene, home = (
            Scene(first + number, TRACKS[number % len(TRACKS)]),
            folder / str(first + number),
        )
        for case in cases(home, scene):
            true = _kept(home / f"{case.name}.truth", partial(truth, case.driver, scene))
            line = f"{scene.seed} {case.name}: truly {true['truly']}"
            for way, tally in tallies.items():
                said = _kept(home / f"{case.name}.{way}", partial(called, case, way == "lap"))
                tally[true["truly"], said["grade"]] += 1
                line += f"; by {way} {said['grade']} ({said['reason']})"
            print(line, flush=True)
    grades = ["good", "fair", "unjudged", "bad", "worse"]
    for way, tally in tallies.items():
        rows = [
            [f"truly {truly}", *(str(tally[truly, grade]) for grade in grades)]
            for truly in ("good", "middling", "bad")
        ]
        print(f"\n{table([f'By {way}', *grades], rows)}")


if __name__ == "__main__":
    with listening(Listener()):
        tyro.cli(main)
