"""Labels for views that nobody drove.

The label for any pose near the recorded one is the recorded path, or the steering that pursues a
point some way along it. That also averages out a keyboard's spikes.
Labels are at full size. So are the recordings given, unless the road is to be looked for in them.
"""

from dataclasses import dataclass

import numpy as np

from drive.car.state import Numbers, car_from_world, world_from_car
from drive.car.units import MOVING_MPS, REVERSE_BELOW_MPS
from drive.car.vehicle import curvature_from_steering, steering_from_curvature
from drive.labelling import road_labels
from drive.log.path import dead_reckon, drives
from drive.log.recording import Recording
from model.prediction import PATH, STATIONS_M
from model.rig import FULL_SIZE_M, Rig

GRID_M = 0.5
LAST_BEND_M = 5.0
NEAREST_M, FURTHEST_M = 5.0, 30.0
ENOUGH = 0.7  # of the look-ahead must be left in the drive
PATH_NEEDED_M = 6.0  # beyond the camera, for a row to have a path
GUESS_ERROR = 0.3  # metres, for each metre of a path that is only its last bend carried on


@dataclass(frozen=True)
class DrivenPath:
    """The rear axle's way through one drive. Points are complex: x + iy, or right + i ahead."""

    # For each row:
    points: np.ndarray
    yaw_rad: np.ndarray
    along_m: np.ndarray
    # At even steps, with the weaving ironed out:
    grid_m: np.ndarray
    line: np.ndarray
    sigma: float  # of that ironing, in steps
    axle_m: float  # from the camera back to the rear axle

    @staticmethod
    def of(drive: Recording, smoothing_s: float) -> "DrivenPath":
        x_m, y_m, yaw_rad = dead_reckon(drive).T
        points = x_m + 1j * y_m
        along_m = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
        grid_m = np.linspace(0, along_m[-1], int(along_m[-1] / GRID_M) + 2)
        line = np.interp(grid_m, along_m, points)
        sigma = smoothing_s * float(np.median(drive.speed_mps)) / GRID_M
        line = blur(2 * line - blur(line, sigma), sigma)  # one blur alone would cut the corners
        return DrivenPath(points, yaw_rad, along_m, grid_m, line, sigma, drive.rig.camera.ahead_m)

    def ahead(self, further_m: np.ndarray, go_on: bool = False) -> np.ndarray:
        """Where the path is that much further on, as each row's car sees it: (rows, points).

        Beyond the drive's end it stays there, or with `go_on` keeps to its last bend.
        """
        wanted_m = self.along_m[:, None] + further_m
        found = np.interp(wanted_m, self.grid_m, self.line)
        if go_on:
            beyond_m, end_m = (wanted_m - self.along_m[-1]).clip(0), self.along_m[-1]
            before_rad = np.interp(end_m - LAST_BEND_M, self.along_m, self.yaw_rad)
            curvature = (self.yaw_rad[-1] - before_rad) / LAST_BEND_M
            x_m, y_m = _arc(beyond_m, curvature, self.yaw_rad[-1])
            found = found + x_m + 1j * y_m
        return self._seen(found - self.points[:, None])

    def at_stations(self) -> np.ndarray:
        """(rows, stations): from the camera."""
        return self.ahead(self.axle_m + STATIONS_M[None], go_on=True) - 1j * self.axle_m

    @property
    def left_m(self) -> np.ndarray:
        """Of the drive, beyond each row's camera."""
        return self.along_m[-1] - self.along_m - self.axle_m

    def heading_rad(self) -> np.ndarray:
        """The path's direction at each row, clockwise from the car's."""
        tangent = self._seen(np.interp(self.along_m, self.grid_m, np.gradient(self.line))[:, None])
        return np.arctan2(tangent.real, tangent.imag)[:, 0]

    def _seen(self, vectors: np.ndarray) -> np.ndarray:
        right_m, ahead_m = car_from_world(vectors.real, vectors.imag, self.yaw_rad[:, None])
        return right_m + 1j * ahead_m


def paths(recording: Recording, smoothing_s: float) -> np.ndarray:
    """A `PATH` for each row. It is NaN where `aims` would be."""
    points = np.full((len(recording), len(STATIONS_M)), np.nan, complex)
    left_m = np.zeros(len(recording))
    for rows in drives(recording):
        path = DrivenPath.of(recording.take(rows), smoothing_s)
        points[rows], left_m[rows] = path.at_stations(), path.left_m
    points[left_m < PATH_NEEDED_M] = np.nan
    if (alone := _without_path(recording, left_m >= PATH_NEEDED_M)).any():
        axle_m = recording.rig.camera.ahead_m
        curvature = curvature_from_steering(recording.steering[alone, None], recording.rig.vehicle)
        right_m, ahead_m = _arc(axle_m + STATIONS_M, curvature, 0.0)
        points[alone], left_m[alone] = right_m + 1j * (ahead_m - axle_m), 2 * PATH_NEEDED_M
    return _level(points, GUESS_ERROR * (STATIONS_M - left_m[:, None]).clip(0))


def paths_of_road(recording: Recording) -> np.ndarray:
    """As `paths`, but along the road's centre, for the reason that `aims_at_road` gives."""
    roads, recording = road_labels.roads_ahead(recording), recording.full_size
    points = roads["centre_m"][..., 0] + 1j * roads["centre_m"][..., 2]
    points[~road_labels.made_out(roads) | (recording.speed_mps < MOVING_MPS)] = np.nan
    return _level(points, roads["error_m"])


def _level(points: np.ndarray, errors_m: np.ndarray) -> np.ndarray:
    """A log holds no slope. Under the car the ground is level with it, and so it is near by."""
    found = np.zeros(len(points), PATH)
    found["centre_m"] = np.stack([points.real, np.full(points.shape, FULL_SIZE_M), points.imag], -1)
    found["error_m"] = errors_m
    return found


def _without_path(recording: Recording, labelled: np.ndarray) -> np.ndarray:
    """The rows of a log that was thinned, shuffled without times, or is all short clips.

    With no path to follow, the best guess is the arc of each row's own steering.
    """
    forwards = (recording.speed_mps > REVERSE_BELOW_MPS) & ~labelled
    return forwards & (forwards.sum() > 1.5 * labelled.sum())


def _arc(length_m: np.ndarray, curvature: np.ndarray, yaw_rad: float) -> tuple[Numbers, Numbers]:
    """Where it ends, from a start in that direction."""
    turn_rad = curvature * length_m
    return world_from_car(0.0, length_m * np.sinc(turn_rad / 2 / np.pi), yaw_rad + turn_rad / 2)


def aims(recording: Recording, lookahead_s: float, smoothing_s: float) -> np.ndarray:
    """For each row: the point to aim at (right_m, ahead_m) and the path's direction (yaw_rad).

    All are in the recorded car's frame. They are NaN where the car was not driving forwards, or
    where the drive ends too soon to say.
    """
    found = np.full((len(recording), 3), np.nan)
    for rows in drives(recording):
        found[rows] = _aims(recording.take(rows), lookahead_s, smoothing_s)
    if (forwards := _without_path(recording, np.isfinite(found[:, 0]))).any():
        reach_m = _reach_m(recording.speed_mps[forwards], lookahead_s)
        curvature = curvature_from_steering(recording.steering[forwards], recording.rig.vehicle)
        sin = (curvature * reach_m / 2).clip(-1, 1)
        found[forwards] = np.stack([reach_m * sin, reach_m * np.sqrt(1 - sin**2), 0 * sin], axis=1)
    return found


def aims_at_road(recording: Recording, lookahead_s: float) -> np.ndarray:
    """As `aims`, but at the road's centre. They are NaN where the road is not made out.

    The coach's clips begin with the steering that it had to put right, so their path is no guide.
    """
    roads, recording = road_labels.roads_ahead(recording), recording.full_size
    axle_m, speed_mps = recording.rig.camera.ahead_m, recording.speed_mps
    station_m = _reach_m(speed_mps, lookahead_s) - axle_m
    shares = np.stack([np.interp(station_m, STATIONS_M, one) for one in np.eye(len(STATIONS_M))])
    right_m, _, ahead_m = np.einsum("sr,rsc->cr", shares, roads["centre_m"])
    found = np.stack([right_m, ahead_m + axle_m, roads["heading_rad"]], axis=1)
    found[~road_labels.made_out(roads) | (speed_mps < MOVING_MPS)] = np.nan
    return found


def steering_towards(
    aim: np.ndarray, right_m: np.ndarray, yaw_rad: np.ndarray, damping: float, rig: Rig
) -> np.ndarray:
    """The label when the camera is `right_m` from where it was, and turned by `yaw_rad`.

    Pure pursuit weaves when commands arrive late. `damping` adds that share again of its
    response to the heading.
    """
    axle_m = rig.camera.ahead_m
    back_x_m, back_y_m = world_from_car(0.0, -axle_m, yaw_rad)
    axle_x_m, axle_y_m = right_m + back_x_m, axle_m + back_y_m  # it moves with the camera
    goal_right_m, goal_ahead_m = car_from_world(aim[:, 0] - axle_x_m, aim[:, 1] - axle_y_m, yaw_rad)
    distance_m = np.hypot(goal_right_m, goal_ahead_m)
    bearing = goal_right_m / distance_m + damping * (aim[:, 2] - yaw_rad)
    return steering_from_curvature(2 * bearing / distance_m, rig.vehicle)


def _aims(drive: Recording, lookahead_s: float, smoothing_s: float) -> np.ndarray:
    path = DrivenPath.of(drive, smoothing_s)
    reach_m = _reach_m(drive.speed_mps, lookahead_s)
    target = path.ahead(reach_m[:, None])[:, 0]
    found = np.stack([target.real, target.imag, path.heading_rad()], axis=1)
    found[path.along_m + ENOUGH * reach_m > path.along_m[-1]] = np.nan
    return found


def _reach_m(speed_mps: np.ndarray, lookahead_s: float) -> np.ndarray:
    return (lookahead_s * speed_mps).clip(NEAREST_M, FURTHEST_M)


def blur(line: np.ndarray, sigma: float) -> np.ndarray:
    reach = int(3 * sigma)
    if not reach:
        return line
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.pad(line, reach, "reflect", reflect_type="odd")
    return np.convolve(padded, kernel / kernel.sum(), "valid")
