"""Where the recorded car went, worked out from its steering and speed."""

from collections.abc import Iterator

import numpy as np

from drive.car.state import Pose
from drive.car.units import MOVING_MPS, REVERSE_BELOW_MPS
from drive.car.vehicle import curvature_from_steering, turn, undelayed
from drive.log.recording import Recording

FEWEST_ROWS = 3


def moving(recording: Recording) -> np.ndarray:
    return recording.speed_mps > MOVING_MPS * recording.rig.scale


def drives(recording: Recording) -> list[slice]:
    """The runs of rows in which the car moved forwards without a pause, a stop or a reversal."""
    return [rows for rows in _moves(recording) if not _reversing(recording.take(rows))]


def reversing(recording: Recording) -> np.ndarray:
    found = np.zeros(len(recording), bool)
    for rows in _moves(recording):
        found[rows] = _reversing(recording.take(rows))
    return found


def _moves(recording: Recording) -> Iterator[slice]:
    rolling = moving(recording)
    for stretch in recording.stretches():
        for run in runs(rolling[stretch]):
            if run.stop - run.start >= FEWEST_ROWS:
                yield slice(stretch.start + run.start, stretch.start + run.stop)


def driven_m(recording: Recording) -> float:
    """How far the car went in those."""
    steps_m = np.diff(recording.time_s) * recording.speed_mps[:-1]
    return float(sum(steps_m[rows.start : rows.stop - 1].sum() for rows in drives(recording)))


def runs(mask: np.ndarray) -> list[slice]:
    """The slices over which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _reversing(run: Recording) -> bool:
    """Speed has no sign, but a car that gathers speed from rest on the brake is going backwards."""
    setting_off = np.maximum.accumulate(run.speed_mps[:-1]) < REVERSE_BELOW_MPS
    gains = np.diff(run.speed_mps).clip(min=0) * setting_off  # later, a descent may do the same
    return bool(gains @ run.brake[:-1] > gains @ run.throttle[:-1])


def felt_steering(recording: Recording) -> np.ndarray:
    """In each row, the steering that has got past the car's delay."""
    if not (delay_s := recording.rig.vehicle.delay_s):
        return recording.steering
    return np.interp(recording.time_s - delay_s, recording.time_s, recording.steering)


def dead_reckon(drive: Recording) -> np.ndarray:
    """(x_m, y_m, yaw_rad) at each row of one drive, from the origin."""
    vehicle = undelayed(drive.rig.vehicle)
    most = vehicle.grip_mps2 / np.maximum(drive.speed_mps**2, 1e-6)
    curvatures = curvature_from_steering(felt_steering(drive), vehicle).clip(-most, most).tolist()
    speeds = drive.speed_mps.tolist()
    pose, yaw_rate = Pose(), curvatures[0] * speeds[0]
    poses = [(0.0, 0.0, 0.0)]
    for curvature, speed, dt_s in zip(curvatures, speeds, np.diff(drive.time_s), strict=False):
        pose, yaw_rate = turn(pose, yaw_rate, curvature, speed, float(dt_s), vehicle)
        poses.append((pose.x_m, pose.y_m, pose.yaw_rad))
    return np.array(poses)
