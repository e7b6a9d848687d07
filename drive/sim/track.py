"""A road in three dimensions, as a two-way map between the world and (along, across)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from drive.car.state import Pose
from model.rig import Rig

STEP_M = 0.5
HALF_WIDTH_M = 4.0  # of the flat themes
BRIDGE_M, DIRT_M = 60.0, 90.0
LEAST_STRETCH = 0.4  # of the ground inside a corner, where (along, across) would fold over


class Ground(NamedTuple):
    height_m: float
    grade: float  # rise for each metre along the road
    bank: float  # rise for each metre to the right
    half_width_m: float


class Stance(NamedTuple):
    """How the ground under the wheels holds the body."""

    height_m: float  # under the rear axle
    pitch_rad: float  # nose up
    roll_rad: float  # right side down


class Track:
    """Points are complex numbers, x + iy, evenly spaced on the map.

    `along` is metres on the map from the start, and `across` is metres right of the centre line.
    A closed track repeats past its end. An open one runs straight on, level with its ends.
    """

    def __init__(
        self,
        points: np.ndarray,
        heights_m: np.ndarray | float = 0.0,
        half_widths_m: np.ndarray | float = HALF_WIDTH_M,
        banks: np.ndarray | float = 0.0,
        closed: bool = True,
    ) -> None:
        self.points, self.closed = points, closed
        self.step_m = float(np.abs(np.diff(points)).mean())
        self.length_m = self.step_m * (len(points) if closed else len(points) - 1)
        self.tangents = tangents_of(points, closed)
        self.curvatures = curvatures_of(points, closed)  # right positive
        self.heights_m, self.half_widths_m, self.banks = (
            np.zeros(len(points)) + one for one in (heights_m, half_widths_m, banks)
        )
        self.grades = _change(self.heights_m, closed) / (2 * self.step_m)
        # The car asks for single places many times a frame, and lists are quicker at that.
        self._plan = list(
            zip(points.tolist(), self.tangents.tolist(), self.curvatures.tolist(), strict=True)
        )
        self._levels = np.stack([self.heights_m, self.grades, self.banks, self.half_widths_m], 1)
        self._levels = self._levels.tolist()

    def world_from_track(self, along_m: np.ndarray, across_m: np.ndarray | float) -> np.ndarray:
        steps = np.rint(along_m / self.step_m).astype(int)
        if not self.closed:
            steps = steps.clip(0, len(self.points) - 1)
        near, beyond_m = steps % len(self.points), along_m - steps * self.step_m
        return self.points[near] + self.tangents[near] * (beyond_m - 1j * across_m)

    def sample(self, values: np.ndarray, along_m: np.ndarray) -> np.ndarray:
        """One of the track's arrays, such as `curvatures`, at these places."""
        steps = along_m / self.step_m
        if not self.closed:
            steps = np.clip(steps, 0, len(values) - 1)
        before = np.floor(steps).astype(int)
        first, second = values.take(before, mode="wrap"), values.take(before + 1, mode="wrap")
        return first + (second - first) * (steps - before)

    def locate(self, pose: Pose, guess_m: float) -> tuple[float, float]:
        """(along, across), with `along` continuing from a nearby guess, past the lap's end too."""
        along_m, place = guess_m, complex(pose.x_m, pose.y_m)
        for _ in range(3):
            near, beyond_m = self._split(along_m)
            point, tangent, curvature = self._plan[near]
            local = (place - point) * tangent.conjugate()
            along_m += local.real / max(1 + curvature * local.imag, LEAST_STRETCH) - beyond_m
        return along_m, -local.imag

    def pose_at(self, along_m: float, across_m: float = 0.0) -> Pose:
        near, beyond_m = self._split(along_m)
        point, tangent, _ = self._plan[near]
        point += tangent * complex(beyond_m, -across_m)
        return Pose(point.real, point.imag, math.atan2(tangent.real, tangent.imag))

    def curvature_at(self, along_m: float) -> float:
        return self._plan[self._split(along_m)[0]][2]

    def ground_at(self, along_m: float, across_m: float = 0.0) -> Ground:
        """The road's surface, which continues beyond its edges."""
        near, beyond_m = self._split(along_m)
        height_m, grade, bank, half_width_m = self._levels[near]
        if abs(beyond_m) > self.step_m:  # off the end of an open track
            return Ground(height_m + bank * across_m, 0.0, bank, half_width_m)
        stretch = max(1 - self._plan[near][2] * across_m, LEAST_STRETCH)
        height_m += grade * beyond_m + bank * across_m
        return Ground(height_m, grade / stretch, bank, half_width_m)

    def stance(self, car: Pose, along_m: float, rig: Rig) -> Stance:
        """`along_m` is roughly where the camera is."""
        wheelbase_m, half_m = rig.vehicle.wheelbase_m, rig.vehicle.half_width_m
        left_m, right_m, front_left_m, front_right_m = (
            self.ground_at(
                *self.locate(car.moved(side_m, ahead_m), along_m - rig.camera.ahead_m + ahead_m)
            ).height_m
            for ahead_m in (0.0, wheelbase_m)
            for side_m in (-half_m, half_m)
        )
        rise_m = (front_left_m + front_right_m - left_m - right_m) / 2
        lean_m = (left_m + front_left_m - right_m - front_right_m) / 2
        return Stance(
            (left_m + right_m) / 2, math.atan2(rise_m, wheelbase_m), math.atan2(lean_m, 2 * half_m)
        )

    @functools.cached_property
    def dirt_m(self) -> tuple[float, float]:
        """As on the lake, the dirt lies outside a sharp corner."""
        middle_m = self._sharpest * self.step_m
        return middle_m - DIRT_M / 2, middle_m + DIRT_M / 2

    @property
    def dirt_side(self) -> int:
        return -1 if self.curvatures[self._sharpest] > 0 else 1

    @functools.cached_property
    def bridge_m(self) -> tuple[float, float]:
        """The straightest stretch, for a bridge or a tunnel. It is empty on a short track."""
        along_m = np.arange(len(self.points)) * self.step_m
        clear = self._inland & (np.abs(along_m - along_m[self._sharpest]) > DIRT_M + BRIDGE_M / 2)
        if not clear.any():
            return 0.0, 0.0
        bends = blur(np.abs(self.curvatures), BRIDGE_M / 2).real
        middle_m = float(along_m[np.argmin(np.where(clear, bends, np.inf))])
        return middle_m - BRIDGE_M / 2, middle_m + BRIDGE_M / 2

    @property
    def _inland(self) -> np.ndarray:
        along_m = np.arange(len(self.points)) * self.step_m
        return (along_m > 100) & (along_m < self.length_m - 100)

    @property
    def _sharpest(self) -> int:
        return int(np.argmax(np.abs(self.curvatures) * self._inland))

    def _split(self, along_m: float) -> tuple[int, float]:
        steps = round(along_m / self.step_m)
        if not self.closed:
            steps = min(max(steps, 0), len(self._plan) - 1)
        return steps % len(self._plan), along_m - steps * self.step_m


def evenly(line: np.ndarray, closed: bool = True, values: np.ndarray | None = None) -> np.ndarray:
    """The line's points, or the values that belong to them, every STEP_M along it."""
    values = line if values is None else values
    if closed:
        line, values = np.append(line, line[0]), np.append(values, values[0])
    along_m = np.concatenate([[0], np.abs(np.diff(line)).cumsum()])
    even_m = np.linspace(0, along_m[-1], int(along_m[-1] / STEP_M), endpoint=not closed)
    return np.interp(even_m, along_m, values)


def blur(values: np.ndarray, sigma_m: float, closed: bool = True) -> np.ndarray:
    """Complex, whatever the values are. The ends of an open line stay where they are."""
    if not closed:
        pad = int(5 * sigma_m / STEP_M) + 1
        return blur(np.pad(values, pad, "reflect", reflect_type="odd"), sigma_m)[pad:-pad]
    waves = 2 * np.pi * np.fft.fftfreq(len(values), STEP_M)
    return np.fft.ifft(np.fft.fft(values) * np.exp(-((waves * sigma_m) ** 2) / 2))


def tangents_of(line: np.ndarray, closed: bool = True) -> np.ndarray:
    chords = _change(line, closed)
    return chords / np.abs(chords)


def curvatures_of(line: np.ndarray, closed: bool = True) -> np.ndarray:
    tangents = np.pad(tangents_of(line, closed), 1, "wrap" if closed else "edge")
    return np.angle(tangents[:-2] / tangents[2:]) / np.abs(_change(line, closed))


def nearest_legs(line: np.ndarray, apart_m: float, closed: bool = True) -> tuple[float, int]:
    """The least distance between places over `apart_m` apart along the line, and one's index."""
    some = line[::10]
    least_m, where = math.inf, 0
    for start in range(0, len(some), 500):  # in blocks, as a user's road may be long
        block = np.arange(start, min(start + 500, len(some)))
        apart = np.abs(block[:, None] - np.arange(len(some)))
        if closed:
            apart = np.minimum(apart, len(some) - apart)
        gaps_m = np.where(apart * 10 * STEP_M > apart_m, np.abs(some[block, None] - some), np.inf)
        if gaps_m.min() < least_m:
            least_m, where = float(gaps_m.min()), 10 * int(block[gaps_m.min(axis=1).argmin()])
    return least_m, where


def _change(values: np.ndarray, closed: bool) -> np.ndarray:
    """From each value's neighbour behind to its neighbour ahead."""
    return np.roll(values, -1) - np.roll(values, 1) if closed else 2 * np.gradient(values)
