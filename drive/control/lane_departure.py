"""Where the car is on the road that a network sees, and whether it is about to leave it.

It asks where the present steering would take the car, never whether the coach would steer alike,
so a driver may keep to any line. `benchmarks/coach.py` measures what the thresholds are worth.
"""

import math
from dataclasses import dataclass

import numpy as np

from drive.car.state import PUT_BACK_M
from drive.car.vehicle import curvature_from_steering
from model.prediction import STATIONS_M, Road

SURE_M, LOST_M = 0.75, 1.5  # of the error that the network expects in the car's offset
NEAR_M, CLEAR_M = 0.5, 0.9  # of room: a brush with the edge begins, and ends
JUST_S = 0.3  # a jump so soon after a danger was a put-back

AHEAD_S = np.array([0.5, 1.0, 1.5])  # the forecasts: soon, then and later
QUICK_S, WIDTH_S, SHAKE_S = 0.1, 3.0, 2.0  # over which noise, the width and the shake are averaged
EDGE_M = 0.3  # less room than this in half a second is a danger, whatever else is true
OUTER_SHARE, OUTER_M = 0.6, 0.25  # that share of the room, and this more, is the safe part
DRIFT_MPS = 0.5  # a good driver holds any line better than this
SHAKE_GAIN_S = 6.0  # a shaky wheel swings the forecast, which must then lead further out
WARY_S = 60.0  # after a clear danger, no allowance is made for drift or shake
WARNING_S = 1.0  # for which a warning outlasts its cause, so that a person can read it


@dataclass(frozen=True, slots=True)
class Risk:
    sure: bool
    warning: bool
    danger: bool  # the steering must be overruled now
    near_miss: bool = False  # true for one frame, as is a departure
    departure: bool = False


class Mean:
    """Of the last `over_s` or so, at any frame rate."""

    def __init__(self, over_s: float) -> None:
        self._over_s = over_s
        self._value: float | None = None

    def add(self, value: float, dt_s: float) -> float:
        before = value if self._value is None else self._value
        self._value = before - (value - before) * math.expm1(-dt_s / self._over_s)
        return self._value


class LaneDeparture:
    def __init__(self) -> None:
        self._soon, self._drift, self._steering = Mean(QUICK_S), Mean(QUICK_S), Mean(QUICK_S)
        self._limit, self._shake = Mean(WIDTH_S), Mean(SHAKE_S)
        self._offset_m = 0.0
        self._since_alarm_s = self._since_danger_s = self._since_warning_s = math.inf
        self._near = self._off = False

    def look(self, road: Road, speed_mps: float, dt_s: float, steering: float) -> Risk:
        error_m, offset_m = road.error_m.item(0), road.offset_m
        self._since_alarm_s += dt_s
        self._since_danger_s += dt_s
        self._since_warning_s += dt_s
        if not (error_m < LOST_M and math.isfinite(offset_m)):
            return Risk(False, self._since_warning_s < WARNING_S, False)
        limit_m = self._limit.add(road.half_width_m - road.rig.full_size.vehicle.half_width_m, dt_s)
        warning, danger = self._judge(road, limit_m, speed_mps / road.rig.scale, dt_s, steering)
        if warning:
            self._since_warning_s = 0.0
        if danger:
            self._since_danger_s = 0.0
        warning = self._since_warning_s < WARNING_S
        if error_m >= SURE_M:
            return Risk(False, warning, danger)
        return Risk(True, warning, danger, *self._brush(offset_m, limit_m - abs(offset_m)))

    def _judge(
        self, road: Road, limit_m: float, speed_mps: float, dt_s: float, steering: float
    ) -> tuple[bool, bool]:
        """Whether to warn, and whether to overrule."""
        path_m = np.interp(speed_mps * AHEAD_S, STATIONS_M, offsets_ahead_m(road, steering))
        soon_m, then_m, later_m = path_m.tolist()
        soon_m = self._soon.add(soon_m, dt_s)
        drift_mps = self._drift.add(-speed_mps * road.heading_rad, dt_s)
        wobble = abs(steering - self._steering.add(steering, dt_s))
        shake_mps = self._shake.add(wobble * speed_mps, dt_s)

        side, safe_m = math.copysign(1, then_m), OUTER_SHARE * limit_m + OUTER_M
        outwards = side * drift_mps > 0 and side * (later_m - then_m) > 0 and abs(then_m) > safe_m
        leaving = outwards and side * drift_mps > DRIFT_MPS
        leaving = leaving and abs(then_m) - SHAKE_GAIN_S * shake_mps > safe_m
        at_edge = abs(soon_m) > limit_m - EDGE_M
        # Only what would alarm us anyway makes us wary, or a weaving model would keep us so.
        if at_edge or (leaving and abs(then_m) > limit_m):
            self._since_alarm_s = 0.0
            return True, True
        danger = outwards and self._since_alarm_s < WARY_S
        return leaving or danger, danger

    def _brush(self, offset_m: float, room_m: float) -> tuple[bool, bool]:
        """Whether a near miss has just ended, and whether the car has just left the road."""
        at_risk = self._near or self._since_danger_s < JUST_S
        put_back = at_risk and abs(self._offset_m) - abs(offset_m) > PUT_BACK_M
        departure = (room_m < 0 or put_back) and not self._off
        self._offset_m, self._off = offset_m, self._off or departure
        self._near = self._near or room_m < NEAR_M
        if room_m < CLEAR_M:
            return False, departure
        near_miss = self._near and not self._off
        self._near = self._off = False
        return near_miss, departure


def offsets_ahead_m(road: Road, steering: float) -> list[float]:
    """How far right of the centre the camera will pass each station, if the steering is held."""
    rig = road.rig.full_size
    curvature, axle_m = float(curvature_from_steering(steering, rig.vehicle)), rig.camera.ahead_m

    def right_of_arc_m(right_m: float, ahead_m: float) -> float:
        """The distance from the rear axle's circle, in a form that holds for a straight line."""
        from_hub = math.hypot(1 - curvature * right_m, curvature * ahead_m)
        return (2 * right_m - curvature * (right_m**2 + ahead_m**2)) / (1 + from_hub)

    camera_m = right_of_arc_m(0.0, axle_m)
    points = road.centre_m.tolist()
    return [camera_m - right_of_arc_m(right_m, ahead_m + axle_m) for right_m, _, ahead_m in points]
