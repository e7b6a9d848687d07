"""Laps of a generated track, for the closed loop."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from drive.car.state import Control
from drive.car.units import MPS_PER_MPH, TOP_SPEED_MPS
from drive.closed_loop.world import Moment
from drive.sim.car import Car
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from model.rig import Camera

STEP_S = 1 / 15
PATIENCE_S, PROGRESS_M = 20.0, 5.0  # a car that gains less in that time has stalled


@dataclass(frozen=True)
class LapStart:
    along_m: float = 0.0
    across_m: float = 0.0  # right of the centre line
    yaw_rad: float = 0.0  # clockwise from the road's direction
    speed_mps: float = 0.0

    @staticmethod
    def of(track_options: TrackOptions) -> "LapStart":
        along_m, across_m, degrees = track_options.start
        speed_mps = track_options.start_speed * MPS_PER_MPH
        return LapStart(along_m, across_m, math.radians(degrees), speed_mps)


class Lap:
    """A drive of some `laps`, or as far as `to_m` along the track. An open road is one lap.

    So are a scenario's `metres`.

    The car strays when a wheel is over the edge, or else at `limit_m` from the centre.
    """

    has_engine = True

    def __init__(
        self,
        scene: Scene,
        target_mps: float = TOP_SPEED_MPS,
        laps: float = 1.0,
        start: LapStart | None = None,
        step_s: float = STEP_S,
        limit_m: float | None = None,
        to_m: float | None = None,
    ) -> None:
        self.scene, self.target_mps, self.step_s = scene, target_mps, step_s
        self._start, self._limit_m = start or LapStart.of(scene.track_options), limit_m
        track, from_m = scene.track, self._start.along_m
        whole_m = track.length_m if track.closed else track.length_m - from_m
        self.lap_m = min(whole_m, scene.track_options.metres if to_m is None else math.inf)
        self.loops = track.closed and self.lap_m == whole_m
        laps = laps if to_m is None else (to_m - from_m) / self.lap_m
        self.laps = laps if self.loops else min(laps, 1)
        self.rig = scene.rig.driving
        self.car = Car(track, self.rig)
        self.car.place(self._start.along_m, self._start.across_m, self._start.yaw_rad)
        self.car.speed_mps = self._start.speed_mps
        self.lap_times_s: tuple[float, ...] = ()
        self.excuse()

    def __copy__(self) -> "Lap":
        twin = object.__new__(Lap)
        vars(twin).update(vars(self), car=copy.copy(self.car))
        return twin

    @property
    def now(self) -> Moment:
        car = self.car
        room_m = car.room_m if self._limit_m is None else self._limit_m - abs(car.offset_m)
        length_m = car.track.length_m
        place = int(car.along_m % length_m if car.track.closed else min(car.along_m, length_m))
        return Moment(
            car.time_s, car.travelled_m, car.offset_m, abs(car.speed_mps), place, room_m, car.pose
        )

    @property
    def progress(self) -> float:
        """In laps, since the start."""
        return (self.car.along_m - self._start.along_m) / self.lap_m

    @property
    def stalled(self) -> bool:
        return self.car.time_s - self._marked_s > PATIENCE_S

    @property
    def finished(self) -> bool:
        return self.progress >= self.laps or self.stalled

    def excuse(self) -> None:
        """Count the wait for progress from now, as when the car has been stopped on purpose."""
        self._marked_m, self._marked_s = self.car.along_m, self.car.time_s

    def frame(self, camera: Camera) -> np.ndarray:
        return self.scene.view(self.car.body, camera)

    def step(self, control: Control) -> None:
        self.car.drive(control, self.step_s)
        if self.car.along_m > self._marked_m + PROGRESS_M:
            self.excuse()
        if self.progress >= len(self.lap_times_s) + 1:
            self.lap_times_s += (self.car.time_s - sum(self.lap_times_s),)

    def push(self, right_m: float) -> None:
        self.car.pose = self.car.pose.moved(right_m)
        self.car.locate()

    def recentre(self) -> None:
        self.car.place(self.car.along_m)
