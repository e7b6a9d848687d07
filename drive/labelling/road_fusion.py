"""Many sightings of a road, made into one that is better than any of them.

A recording sees each piece of road from each camera, and from a few dozen places on the way to
it. Everything here works on `ROAD` arrays, in which a road that was not seen has an infinite error.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from drive.car.state import PUT_BACK_M, car_from_world, world_from_car
from drive.log.path import FEWEST_ROWS, dead_reckon, drives
from drive.log.recording import Recording
from model.prediction import ROAD, STATIONS_M
from model.rig import Rig

ROWS_AROUND = (*range(-12, 0), *range(1, 8), *range(8, 33, 2))
# Dead reckoning's error, as shares of the distance driven and of the angle turned.
DRIFT, TURN_DRIFT = 0.02, 0.15
FINE_M = 0.1


def offsets_m(roads: np.ndarray) -> np.ndarray:
    """The camera's, right of the centre line."""
    right_m, _, ahead_m = np.moveaxis(roads["centre_m"][..., 0, :], -1, 0)
    return -car_from_world(right_m, ahead_m, roads["heading_rad"])[0]


def mirrored(roads: np.ndarray) -> np.ndarray:
    other = roads.copy()
    other["centre_m"][..., 0] *= -1
    other["heading_rad"] *= -1
    other["line_m"] *= -1
    return other


def moved(
    roads: np.ndarray, right_m: np.ndarray | float, yaw_rad: np.ndarray | float
) -> np.ndarray:
    """The roads as the camera sees them after moving right, and then turning."""
    other = roads.copy()
    right_m, yaw_rad = (np.broadcast_to(one, roads.shape) for one in (right_m, yaw_rad))
    points = other["centre_m"]
    # The stations count from beside the camera, and so slide along the road with it.
    slide_m = right_m * np.sin(roads["heading_rad"])
    points += np.gradient(points, STATIONS_M, axis=-2) * slide_m[..., None, None]
    points[..., 0], points[..., 2] = car_from_world(
        points[..., 0] - right_m[..., None], points[..., 2], yaw_rad[..., None]
    )
    other["heading_rad"] -= yaw_rad
    return other


def from_cameras(seen: np.ndarray, rig: Rig) -> np.ndarray:
    """The centre camera's road for each row, from (rows, cameras, as it is and in a mirror).

    Where the sightings disagree, its error is larger.
    """
    upright = np.stack([seen[..., 0], mirrored(seen[..., 1])], axis=-1)
    sightings = moved(
        upright, np.array([[-one.right_m] for one in rig.full_size.cameras]), 0.0
    ).reshape(len(seen), -1)
    roads = np.zeros(len(sightings), ROAD)
    points = sightings["centre_m"].swapaxes(0, 1)
    errors_m = sightings["error_m"].swapaxes(0, 1)
    roads["centre_m"], roads["error_m"] = _combined(points, errors_m)
    for name in ("heading_rad", "half_width_m"):
        roads[name] = _combined(sightings[name].T[..., None], errors_m[..., 0])[0][:, 0]
    return roads


def along_path(recording: Recording, roads: np.ndarray) -> np.ndarray:
    """Each row's road, corrected by what was seen from the rows before and after it.

    That steadies the offset, and it tells where the road really went beyond a crest.
    """
    roads, axle_m = roads.copy(), recording.rig.full_size.camera.ahead_m
    for rows in _unbroken(recording, roads):
        poses = _calibrated(dead_reckon(recording.take(rows).full_size), roads[rows], axle_m)
        roads[rows] = _along_drive(roads[rows], poses, axle_m)
    return roads


def _unbroken(recording: Recording, roads: np.ndarray) -> Iterator[slice]:
    """The drives, cut where the built-in simulator put a car that had strayed back on the road."""
    errors_m = roads["error_m"][:, 0]
    jumps = np.abs(np.diff(offsets_m(roads))) > PUT_BACK_M + errors_m[1:] + errors_m[:-1]
    for rows in drives(recording):
        cuts = np.flatnonzero(jumps[rows.start : rows.stop - 1]) + rows.start + 1
        for start, stop in pairwise([rows.start, *cuts.tolist(), rows.stop]):
            if stop - start >= FEWEST_ROWS:
                yield slice(start, stop)


def _along_drive(roads: np.ndarray, poses: np.ndarray, axle_m: float) -> np.ndarray:
    flat = roads["centre_m"][..., ::2]
    seen = [
        (flat, roads["error_m"]),
        *(_from_row(step, roads, poses, axle_m) for step in ROWS_AROUND),
    ]
    points, errors_m = map(np.stack, zip(*seen, strict=True))
    result = roads.copy()
    result["centre_m"][..., ::2], result["error_m"] = _combined(points, errors_m)
    near = (np.arange(len(roads)) + np.arange(-3, 4)[:, None]).clip(0, len(roads) - 1)
    widths_m = roads["half_width_m"][near, None]
    result["half_width_m"] = _combined(widths_m, roads["error_m"][near, 0])[0][:, 0]
    return result


def _from_row(
    step: int, roads: np.ndarray, poses: np.ndarray, axle_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stations as they were seen `step` rows later: (right, ahead), and the error."""
    rows = np.arange(len(roads))
    other = (rows + step).clip(0, len(roads) - 1)
    along_m = _along_m(roads, poses, axle_m)
    theirs_m = STATIONS_M - (along_m[other] - along_m)[:, None]
    mix = _BETWEEN[(theirs_m / FINE_M).round().astype(int).clip(0, len(_BETWEEN) - 1)]
    right_m, _, ahead_m = np.moveaxis(mix @ roads["centre_m"][other], -1, 0)
    x_m, y_m, yaw_rad = poses.T[..., None]
    dx_m, dy_m = world_from_car(right_m, ahead_m + axle_m, yaw_rad[other])
    right_m, ahead_m = car_from_world(x_m[other] + dx_m - x_m, y_m[other] + dy_m - y_m, yaw_rad)

    turned_rad = np.abs(np.diff(poses[:, 2], prepend=poses[0, 2])).cumsum()
    lever_m = np.abs(STATIONS_M + theirs_m) / 2 + axle_m
    drift_m = DRIFT * np.abs(STATIONS_M - theirs_m)
    drift_m += TURN_DRIFT * np.abs(turned_rad[other] - turned_rad)[:, None] * lever_m
    beyond = np.searchsorted(STATIONS_M, theirs_m).clip(max=len(STATIONS_M) - 1)
    errors_m = np.hypot(roads["error_m"][other[:, None], beyond], drift_m)
    unseen = (other != rows + step)[:, None] | (theirs_m < 0) | (theirs_m > STATIONS_M[-1])
    return np.stack([right_m, ahead_m - axle_m], axis=-1), np.where(unseen, np.inf, errors_m)


def _along_m(roads: np.ndarray, poses: np.ndarray, axle_m: float) -> np.ndarray:
    """How far along the centre line the camera is. On the inside of a bend it gains."""
    x_m, y_m, yaw_rad = poses.T
    right_m, _, ahead_m = roads["centre_m"][:, 0].T
    beside = np.array([x_m, y_m]) + world_from_car(right_m, ahead_m + axle_m, yaw_rad)
    direction_rad = yaw_rad + roads["heading_rad"]
    dx_m, dy_m = np.diff(beside)
    steps_m = car_from_world(dx_m, dy_m, (direction_rad[1:] + direction_rad[:-1]) / 2)[1]
    return np.concatenate([[0], steps_m.cumsum()])


def _calibrated(poses: np.ndarray, roads: np.ndarray, axle_m: float) -> np.ndarray:
    """The path that best joins the sightings up.

    A keyboard's log overstates the turn, and a camera may not face quite the way the car goes.
    """
    step = round(8 / max(float(np.median(np.hypot(*np.diff(poses[:, :2].T)))), 0.25))

    def gaps(gain: float, skew_rad: float) -> np.ndarray:
        points, errors_m = _from_row(step, roads, _bent(poses, gain, skew_rad), axle_m)
        return (points[..., 0] - roads["centre_m"][..., 0]) / np.hypot(errors_m, roads["error_m"])

    # One step of least squares, from the path as logged. These are its likely deviations, and
    # neighbouring rows share their errors, so it takes some hundreds of them to move it far.
    gain, skew_rad, doubt = 0.2, 0.02, 100.0
    now = gaps(1, 0).ravel()
    slopes = np.stack([gaps(1 + gain, 0).ravel() - now, gaps(1, skew_rad).ravel() - now])
    change = np.linalg.solve(slopes @ slopes.T + doubt * np.eye(2), -slopes @ now.clip(-3, 3))
    return _bent(poses, 1 + gain * change[0], skew_rad * change[1])


def _bent(poses: np.ndarray, gain: float, skew_rad: float) -> np.ndarray:
    yaw_rad = gain * poses[:, 2]
    steps_m = np.hypot(*np.diff(poses[:, :2].T))
    moves = world_from_car(0 * steps_m, steps_m, (yaw_rad[1:] + yaw_rad[:-1]) / 2 + skew_rad)
    return np.column_stack([*np.pad(np.cumsum(moves, axis=1), ((0, 0), (1, 0))), yaw_rad])


def _combined(values: np.ndarray, errors_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the first axis by sureness, and its error. The last axis holds coordinates.

    Sightings share their mistakes, so more of them do not make the error smaller.
    """
    weights = 1 / errors_m**2
    total = weights.sum(axis=0)
    shares = weights / np.maximum(total, 1e-12)
    mean = (shares[..., None] * values).sum(axis=0)
    spread = (shares * (values[..., 0] - mean[..., 0]) ** 2).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        own = np.where(total > 0, np.nansum(shares * errors_m, axis=0), np.inf)
    return mean, np.sqrt(own**2 + spread)


def _cubics() -> np.ndarray:
    """For each `FINE_M` along the road, what to take of each station. Chords would cut bends."""
    fine_m = np.arange(0, STATIONS_M[-1] + FINE_M / 2, FINE_M)
    firsts = (np.searchsorted(STATIONS_M, fine_m) - 2).clip(0, len(STATIONS_M) - 4)
    near = firsts[:, None] + np.arange(4)
    powers = (STATIONS_M[near] - fine_m[:, None])[..., None] ** np.arange(4)
    mix = np.zeros((len(fine_m), len(STATIONS_M)), np.float32)
    np.put_along_axis(mix, near, np.linalg.inv(powers)[:, 0], axis=1)
    return mix


_BETWEEN = _cubics()
