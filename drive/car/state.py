"""The values that pass between a car and whoever drives it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from model.rig import Rig

PUT_BACK_M = 1.2  # between two frames, only a simulator's put-back moves a car so far sideways
Numbers = Any  # a float, or an array of them


def car_from_world(x_m: Numbers, y_m: Numbers, yaw_rad: Numbers) -> tuple[Numbers, Numbers]:
    """A vector in the world, as (right_m, ahead_m) of a car that faces `yaw_rad`."""
    maths: Any = np if isinstance(yaw_rad, np.ndarray) else math  # far quicker for one number
    cos, sin = maths.cos(yaw_rad), maths.sin(yaw_rad)
    return x_m * cos - y_m * sin, x_m * sin + y_m * cos


def world_from_car(right_m: Numbers, ahead_m: Numbers, yaw_rad: Numbers) -> tuple[Numbers, Numbers]:
    return car_from_world(right_m, ahead_m, -yaw_rad)


@dataclass(frozen=True, slots=True)
class Telemetry:
    jpeg: bytes
    speed_mps: float  # unsigned
    steering: float = 0.0  # ±1
    throttle: float = 0.0
    time_s: float | None = None  # simulated time; only the built-in simulator sends it
    rig: Rig | None = None  # where the simulator says which it has


class BadTelemetry(ValueError):
    def __init__(self, cause: str, speed_mps: float | None = None) -> None:
        super().__init__(cause)
        self.speed_mps = speed_mps  # where that much could be read


@dataclass(frozen=True, slots=True)
class Control:
    steering: float = 0.0  # ±1, right positive
    throttle: float = 0.0  # ±1, negative brakes or reverses
    wanted_mps: float | None = None  # what the throttle aims at, for a world with no engine


@dataclass(frozen=True, slots=True)
class Pose:
    """The middle of the rear axle. At zero yaw the car faces +y, with +x on its right."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0  # clockwise

    def moved(self, right_m: float = 0.0, ahead_m: float = 0.0, yaw_rad: float = 0.0) -> "Pose":
        """The pose reached by a move in this pose's own frame."""
        x_m, y_m = world_from_car(right_m, ahead_m, self.yaw_rad)
        return Pose(self.x_m + x_m, self.y_m + y_m, self.yaw_rad + yaw_rad)

    def sees(self, x_m: Numbers, y_m: Numbers) -> tuple[Numbers, Numbers]:
        """Points in the world, as (right_m, ahead_m) of this pose."""
        return car_from_world(x_m - self.x_m, y_m - self.y_m, self.yaw_rad)


def clamp(value: float, limit: float = 1.0) -> float:
    """NaN gives 0, where `min` and `max` alone would give the limit."""
    return 0.0 if math.isnan(value) else max(-limit, min(limit, value))


def as_command(value: float) -> float:
    """Within ±1. An infinity is a fault, and no wish for full lock or full throttle."""
    return clamp(value) if math.isfinite(value) else 0.0
