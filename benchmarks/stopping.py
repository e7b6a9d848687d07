"""How the pilot stops and holds the car: on slopes, and against walls and kerbs.

python -m benchmarks.stopping
"""

import math
import random
from collections import deque

import numpy as np
import tyro

from copycar.host.console import table
from drive.car.pedals import GRAVITY_MPS2
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH, PHYSICS_STEP_S
from drive.control.pilot import Pilot
from drive.control.speed import pedal_for
from drive.sim.car import Car
from drive.sim.track import Track
from model.prediction import Prediction

STOP, STRAIGHT = 0.0, Prediction(0.0)
JITTER_MPH = 0.00025  # Unity's, at rest
# For `Slope.block`: which way it bars, and the friction of a car that scrapes along it, in m/s².
OBSTACLES = {"wall": (1, 0.0), "wall behind": (-1, 0.0), "kerb": (0, 3.0), "wedge": (0, 30.0)}


class Slope:
    """Physics, frames and commands each keep their own time, as they do in Unity."""

    def __init__(
        self,
        grade: float = 0.0,
        hz: int = 30,
        delay_s: float = 0.05,
        jitter_mph: float = JITTER_MPH,
        seed: int = 0,
    ) -> None:
        along_m = np.arange(0, 4000, 100.0)
        self.car = Car(Track(1j * along_m, grade * along_m, closed=False))
        self.car.place(1000)
        self.pilot, self._hz, self._delay_s = Pilot(), hz, delay_s
        self._sent, self._frames = deque([(0.0, Control())]), 0
        self._jitter_mph, self._random = jitter_mph, random.Random(seed)
        self.free()

    @property
    def throttle(self) -> float:
        return self._sent[-1][1].throttle

    def block(self, obstacle: str, grinding_mph: float = 0.0) -> None:
        """Put it where the car is. The speed jitters by `grinding_mph` while the two touch."""
        self._barred, self._friction_mps2 = OBSTACLES[obstacle]
        self._grinding_mph, self._gap_m = grinding_mph, 0.0

    def free(self) -> None:
        self._barred, self._friction_mps2, self._grinding_mph, self._gap_m = 0, 0.0, 0.0, 0.0

    def drive(
        self, seconds: float, target_mph: float = 15.0, prediction: Prediction = STRAIGHT
    ) -> np.ndarray:
        """The true speed in mph at each physics step, negative backwards."""
        car, speeds = self.car, []
        for _ in range(round(seconds / PHYSICS_STEP_S)):
            if car.time_s >= self._frames / self._hz:
                self._frames += 1
                told_mps, target_mps = self._told_mph() * MPS_PER_MPH, target_mph * MPS_PER_MPH
                decision = self.pilot.follow(prediction, told_mps, car.time_s, target_mps)
                self._sent.append((car.time_s + self._delay_s, decision.control))
            while len(self._sent) > 1 and self._sent[1][0] <= car.time_s:
                self._sent.popleft()
            car.drive(Control(0.0, self._sent[0][1].throttle), PHYSICS_STEP_S)
            self._collide()
            speeds.append(car.speed_mps / MPS_PER_MPH)
        return np.array(speeds)

    def park(self, most_s: float = 15.0) -> float:
        """Stop as Ctrl-C does. Returns how long that took."""
        began_s = self.car.time_s
        while not self.pilot.at_rest and self.car.time_s - began_s < most_s:
            self.drive(0.1, STOP)
        return self.car.time_s - began_s

    def _told_mph(self) -> float:
        jitter_mph = max(self._jitter_mph, 0.0 if self._gap_m else self._grinding_mph)
        speed_mph = abs(self.car.speed_mps) / MPS_PER_MPH
        return round(abs(speed_mph + self._random.gauss(0, jitter_mph / 2)), 4)

    def _collide(self) -> None:
        car = self.car
        left_mps = max(abs(car.speed_mps) - self._friction_mps2 * PHYSICS_STEP_S, 0.0)
        car.speed_mps = math.copysign(left_mps, car.speed_mps)
        self._gap_m -= self._barred * car.speed_mps * PHYSICS_STEP_S
        if self._gap_m < 0:
            car.speed_mps = self._gap_m = 0.0


def spare_throttle(throttle: float, grade: float) -> float:
    """How far it lies outside the span from none to what holds a free car on this grade."""
    needed = pedal_for(GRAVITY_MPS2 * math.sin(math.atan(grade)), reverse=True)
    return max(throttle - max(needed, 0.0), min(needed, 0.0) - throttle, 0.0)


def _any_slope(draw: random.Random, grade: float) -> Slope:
    return Slope(grade, draw.randint(8, 60), draw.uniform(0, 0.2), seed=draw.getrandbits(32))


def on_a_slope(draw: random.Random) -> tuple[float, float, float]:
    """The fastest roll back from a cold start, the seconds to stop, and the fastest after that."""
    grade = draw.choice([draw.uniform(-0.25, 0.25), -0.25, -0.18, 0.25])
    slope = _any_slope(draw, grade)
    going = slope.drive(draw.uniform(2, 8), draw.uniform(1, 30))
    back_mph = -min(going.min(), _any_slope(draw, grade).drive(3, STOP).min())
    speeds = np.abs(slope.drive(20, STOP))
    moving = np.flatnonzero(speeds > 1.5)
    steps = moving[-1] + 1 if len(moving) else 0
    return max(back_mph, 0.0), steps * PHYSICS_STEP_S, speeds[-200:].max()


def blocked(draw: random.Random, obstacle: str, grinding_mph: float) -> tuple[float, float, float]:
    """The seconds that Ctrl-C takes, the spare throttle it leaves, and that after 10 s of Stop."""
    grade = draw.choice([0.0, draw.uniform(-0.25, 0.25)])
    slope, target_mph = _any_slope(draw, grade), draw.uniform(1, 30)
    slope.drive(draw.choice([0, 5]), target_mph)
    slope.block(obstacle, grinding_mph)
    slope.drive(draw.uniform(0.2, 6), target_mph)
    took_s, parting = slope.park(), slope.pilot.parting()
    slope.drive(10, STOP)
    return took_s, spare_throttle(parting.throttle, grade), spare_throttle(slope.throttle, grade)


def _cells(runs: list[tuple[float, float, float]]) -> list[str]:
    return [f"{np.median(one):.2f}, {one.max():.2f}" for one in np.array(runs).T]


def main(runs: int = 300, seed: int = 0) -> None:
    draw = random.Random(seed)
    header = "Median, worst", "Cold start, mph back", "Stop, s", "Then, mph"
    print(table(header, [["Slopes", *_cells([on_a_slope(draw) for _ in range(runs)])]]), end="\n\n")
    rows = [
        [f"{name}, {mph} mph", *_cells([blocked(draw, name, mph) for _ in range(runs // 15)])]
        for name in OBSTACLES
        for mph in (JITTER_MPH, 0.02, 0.3, 1.5)
    ]
    print(table(["Median, worst", "Ctrl-C, s", "Spare throttle left", "Under Stop"], rows))


if __name__ == "__main__":
    tyro.cli(main)
