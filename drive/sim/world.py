"""One lap of a generated track at a steady speed, for the closed loop."""

import copy

import numpy as np

from drive.car.units import MPS_PER_MPH
from drive.sim.car import Car
from drive.sim.scene import Scene
from drive.trial.world import Moment


class Lap:
    step_s = 1 / 15

    def __init__(self, scene: Scene, speed_mph: float) -> None:
        self._scene, self._car = scene, Car(scene.track)
        self._car.speed_mps = speed_mph * MPS_PER_MPH

    def __copy__(self) -> "Lap":
        twin = Lap(self._scene, 0.0)
        twin._car = copy.copy(self._car)
        return twin

    @property
    def now(self) -> Moment:
        car = self._car
        return Moment(car.time_s, car.travelled_m, car.offset_m, car.speed_mph, int(car.along_m))

    @property
    def finished(self) -> bool:
        return self._car.along_m >= self._scene.track.length_m

    def frame(self, rows_up: float = 0.0) -> np.ndarray:
        return self._scene.view(self._car.pose, self._car.along_m, rows_up=rows_up)

    def step(self, steering: float) -> None:
        self._car.cruise(steering, self.step_s)

    def push(self, right_m: float) -> None:
        self._car.pose = self._car.pose.moved(right_m)
        self._car.locate()

    def recentre(self) -> None:
        self._car.place(self._car.along_m)
