"""How many crashes `audit` finds, and how many it makes up.

python -m benchmarks.crashes                                     # generated ones
python -m benchmarks.crashes --clean A B --mountain MOUNTAIN     # and real recordings

Tracks below 100 are for choosing thresholds, and no figure is reported from them.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import tyro

import copycar
from benchmarks.running import scratch
from copycar.host.console import table
from drive.car.state import Control
from drive.closed_loop.conditions import Condition, condition_named
from drive.closed_loop.loop import PLAIN, Loop
from drive.log.udacity import schema
from drive.log.udacity.writer import LogWriter
from drive.sim.expert import Expert
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from drive.sim.world import Lap, LapStart
from model import frames

KINDS = "wall", "excursion", "put back"
THEMES: tuple[ThemeName, ...] = "lake", "desert", "forest", "jungle", "mountain"
WEATHERS = "plain", "shadows", "rain", "fog", "night"
# In the real mountain recording of 3,442 rows. Model-labelled, from its frames and its speed.
MOUNTAIN_CRASHES = 596, 643, 1148, 1168, 3075, 3133
NEAR_ROWS = 20


@dataclass(frozen=True)
class Lapse:
    began: int  # the row from which the driver steered wrongly
    left: int  # at which a wheel crossed the edge
    back: int  # from which the car was on the road again


class CarelessDriver:
    """The expert, but for lapses in which it steers off the road. It records as it goes."""

    def __init__(
        self,
        scene: Scene,
        folder: Path,
        kind: str = "wall",
        speed_mps: float = 12.0,
        condition: Condition = PLAIN,
        step_s: float = 0.08,
    ) -> None:
        self._scene, self._kind, self._condition = scene, kind, condition
        self._expert = Expert(scene.track, speed_mps, weave_m=0.8, rig=scene.rig)
        self._lap = Lap(
            scene, laps=math.inf, start=LapStart(speed_mps=speed_mps / 2), step_s=step_s
        )
        self._served = kind == "put back"
        self._loop = Loop(self._lap, condition, margin_m=0.0 if self._served else -math.inf)
        self.writer, self.car = LogWriter(folder, scene.rig), self._lap.car

    def drive(self, seconds: float) -> None:
        for _ in range(round(seconds / self._lap.step_s)):
            self.step(self._expert.control(self.car))

    def lapse(self, steering: float, depth_m: float, speed_kept: float = 0.0) -> Lapse:
        """It adds that steering until its wheels are so far over the edge, or hit a wall on it."""
        car, began, left = self.car, self.writer.rows, 0
        ahead = self._expert.control(car).steering
        while car.room_m > (-depth_m if self._kind == "excursion" else 0):
            held = float(np.clip(ahead + steering, -1, 1))
            room_m = self.step(Control(held, self._expert.control(car).throttle))
            left = left or (self.writer.rows if room_m < 0 else 0)
            if self._served and left:
                break
        if self._kind == "wall":
            car.speed_mps *= speed_kept
            while not speed_kept and car.room_m < 0.5 and self.writer.rows < left + 40:
                self.step(Control(0.0, -1.0))
        while car.room_m < 0 and self.writer.rows < left + 200:
            self.step(self._expert.control(car))
        return Lapse(began, left, self.writer.rows)

    def step(self, control: Control) -> float:
        """The room that the step left, before any put-back."""
        car, camera = self.car, (self._lap.rig if self._served else self._scene.rig).camera
        frame = self._condition.light(self._scene.view(car.body, camera), camera, car.travelled_m)
        taken = datetime(2020, 1, 1) + timedelta(seconds=car.time_s)
        driver = schema.HUMAN if self._served else None
        self.writer.write([frames.encode(frame)], taken, control, abs(car.speed_mps), driver)
        self._loop.send(control)
        return self._loop.advance().room_m


def generated(track: int, theme: ThemeName, kind: str, weather: str) -> Counter[str]:
    rng = np.random.default_rng([track, KINDS.index(kind)])
    with scratch() as folder:
        scene, condition = Scene(track, TrackOptions(theme)), condition_named(weather, track)
        step_s = 1 / 20 if kind == "put back" else 0.08
        driver = CarelessDriver(
            scene, folder / "run", kind, rng.uniform(6, 13.4), condition, step_s
        )
        lapses = []
        for _ in range(3):
            driver.drive(rng.uniform(6, 9))
            steering = rng.choice([-1, 1]) * rng.uniform(0.08, 0.6)
            lapses.append(driver.lapse(steering, rng.uniform(1.5, 4), rng.choice([0, 0, 0.4])))
        driver.drive(5)
        (found,) = copycar.audit(driver.writer.folder).recordings
    cut, second = np.zeros(found.rows, bool), round(1 / step_s)
    for crash in found.crash_details:
        cut[crash.first : crash.end] = True
    counts = Counter(crashes=len(lapses), refused=int(bool(found.agreement.mismatches)))
    true: set[int] = set()
    for one in lapses:
        near = {row for row in found.crashes if one.began <= row <= one.back + second}
        true |= near
        after = cut[one.back : one.back + 3 * second]
        counts.update(found=int(bool(near)), into=one.left - one.began, after=len(after))
        counts.update(into_cut=int(cut[one.began : one.left].sum()), kept=int((~after).sum()))
    counts["false"] = len(set(found.crashes) - true)
    return counts


def main(
    first_track: int = 100, clean: tuple[Path, ...] = (), mountain: Path | None = None
) -> None:
    """Walls, excursions and put-backs on every theme, in five kinds of light.

    Args:
        first_track: The seed from which the tracks count up.
        clean: Real recordings without a crash.
        mountain: The real recording that MOUNTAIN_CRASHES is for.
    """
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for track, (theme, weather) in enumerate(product(THEMES, WEATHERS), first_track):
        for kind in KINDS:
            counts = generated(track, theme, kind, weather)
            for group in kind, f"in {weather}", "all":
                totals[group].update(counts)
    rows = [
        [
            name,
            f"{one['found']} of {one['crashes']}",
            str(one["false"]),
            f"{one['into_cut'] / one['into']:.0%}",
            f"{one['kept'] / one['after']:.0%}",
            str(one["refused"]),
        ]
        for name, one in sorted(totals.items())
    ]
    print(table(["Crashes", "Found", "False", "Lead-in cut", "Next 3 s kept", "Refused"], rows))
    for path in clean:
        for one in copycar.audit(path).recordings:
            print(f"{path}: {len(one.crashes)} false in {one.usable_m / 1000:.1f} km")
    if mountain:
        near = np.abs(np.subtract.outer(copycar.audit(mountain).crashes, MOUNTAIN_CRASHES))
        found, false = np.sum(near.min(0) < NEAR_ROWS), np.sum(near.min(1) >= NEAR_ROWS)
        print(f"{mountain}: {found} of {len(MOUNTAIN_CRASHES)} found, {false} false")


if __name__ == "__main__":
    tyro.cli(main)
