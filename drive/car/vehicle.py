"""How a car turns: a bicycle model whose yaw rate lags the wheel. Curvature is right positive."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from drive.car.state import Pose, clamp
from model.rig import Rig, Vehicle

GRIP_MPS2 = 12.0  # sideways: what the frames of real Unity laps show where the log asks for more
Number = TypeVar("Number", float, np.ndarray)


def wheel_rad(steering: Number, vehicle: Vehicle) -> Number:
    return (steering - vehicle.trim) * vehicle.lock_rad


def curvature_from_steering(steering: Number, vehicle: Vehicle) -> Number:
    tan: Any = math.tan if isinstance(steering, float) else np.tan  # far quicker for one number
    return tan(wheel_rad(steering, vehicle)) / vehicle.wheelbase_m


def steering_from_curvature(curvature: Number, vehicle: Vehicle) -> Number:
    """Beyond ±1 where the car cannot turn so tightly."""
    atan: Any = math.atan if isinstance(curvature, float) else np.arctan
    return atan(curvature * vehicle.wheelbase_m) / vehicle.lock_rad + vehicle.trim


def from_wheel(right: float, vehicle: Vehicle) -> float:
    """The steering for a wheel that is turned that share of the way to the right."""
    return clamp(vehicle.trim + right * math.copysign(1, vehicle.lock_rad))


def within_grip(curvature: float, speed_mps: float, rig: Rig) -> float:
    """The tightest of that curve which the tyres can follow.

    A calibrated rig has the grip that its frames showed, and its metres may be only a guess.
    """
    grip_mps2 = min(rig.vehicle.grip_mps2, math.inf if rig.calibrated else GRIP_MPS2)
    return clamp(curvature, grip_mps2 / max(speed_mps**2, 1e-6))


def pursue(right_m: Number, ahead_m: Number) -> Number:
    """Pure pursuit: the curvature of the arc that meets a point given in the car's frame."""
    return 2 * right_m / (right_m**2 + ahead_m**2)


def undelayed(vehicle: Vehicle) -> Vehicle:
    """For steering that has been delayed already. Otherwise `turn` spreads the whole lag out."""
    return replace(vehicle, yaw_lag_s=max(vehicle.yaw_lag_s - vehicle.delay_s, 1e-3), delay_s=0.0)


def turn(
    pose: Pose, yaw_rate: float, curvature: float, speed_mps: float, dt_s: float, vehicle: Vehicle
) -> tuple[Pose, float]:
    """The pose and the yaw rate after holding a curvature for `dt_s`."""
    wanted, lag_s = speed_mps * curvature, vehicle.yaw_lag_s
    settled = -math.expm1(-dt_s / lag_s)
    yaw_rad = wanted * dt_s - (wanted - yaw_rate) * lag_s * settled
    step_m = speed_mps * dt_s
    moved = pose.moved(step_m * math.sin(yaw_rad / 2), step_m * math.cos(yaw_rad / 2), yaw_rad)
    return moved, yaw_rate + (wanted - yaw_rate) * settled
