"""The speed and the throttle at which a car's owner drives it."""

from collections.abc import Sequence

import numpy as np

from drive.car.vehicle import curvature_from_steering
from drive.log.path import drives
from drive.log.recording import Recording
from model.card import Driving

SMOOTHED_S = 1.0  # many drive in pulses, of the throttle and of the wheel
# Of the usual throttle. A small motor stalls not far below the lowest that its owner uses.
CORNER_SHARES = 0.7, 0.85
WIDEST_CORNER_M = 200.0
TELLING_ROWS = 1000


def how_driven(recordings: Sequence[Recording]) -> Driving | None:
    """In the longest of them. Unity's throttle would mean nothing to another car."""
    recording = max(recordings, key=len)
    parts = [recording.take(rows) for rows in drives(recording)]
    if recording.rig.is_unity or not parts:
        return None
    vehicle = recording.rig.full_size.vehicle
    pedal = _smoothed(parts, [one.throttle - one.brake for one in parts])
    bends = _smoothed(parts, [curvature_from_steering(one.steering, vehicle) for one in parts])
    low, usual = np.percentile(pedal[pedal > 0], (10, 50)) if (pedal > 0).any() else (0.0, 0.0)
    corner = np.clip(low, *np.multiply(usual, CORNER_SHARES))
    return Driving(
        recording.rig,
        float(np.median(np.concatenate([one.speed_mph for one in parts]))),
        round(recording.forward_sign * float(usual), 4),
        round(recording.forward_sign * float(corner), 4),
        max(float(np.percentile(np.abs(bends), 90)), 1 / WIDEST_CORNER_M),
    )


def after_tuning(old: Driving | None, new: Driving | None, rows: int) -> Driving | None:
    """A short clip of one corner tells little of the car's trim, or of its usual throttle."""
    brief = old and new and rows < TELLING_ROWS and new.rig.camera.resembles(old.rig.camera)
    return old if brief else new


def _smoothed(parts: Sequence[Recording], columns: Sequence[np.ndarray]) -> np.ndarray:
    means = []
    for part, column in zip(parts, columns, strict=True):
        rows = int(np.searchsorted(part.time_s, part.time_s[0] + SMOOTHED_S))
        means.append(np.convolve(column, np.ones(rows) / rows, "valid"))
    return np.concatenate(means)
