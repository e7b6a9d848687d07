"""Steering labels for views that nobody drove.

The label for any pose near the recorded one is the steering that pursues a point some way along
the recorded path. That also averages out a keyboard's spikes. Recordings come at full size.
"""

from dataclasses import dataclass

import numpy as np

from drive.car.state import car_from_world, world_from_car
from drive.car.units import MOVING_MPS, REVERSE_BELOW_MPS
from drive.car.vehicle import curvature_from_steering, steering_from_curvature
from drive.labelling import road_labels
from drive.log.path import dead_reckon, drives
from drive.log.recording import Recording
from model.prediction import STATIONS_M
from model.rig import Rig

GRID_M = 0.5
LAST_BEND_M = 5.0
NEAREST_M, FURTHEST_M = 5.0, 30.0
ENOUGH = 0.7  # of the look-ahead must be left in the drive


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
            turn_rad = (self.yaw_rad[-1] - before_rad) / LAST_BEND_M * beyond_m
            chord_m = beyond_m * np.sinc(turn_rad / 2 / np.pi)
            x_m, y_m = world_from_car(0.0, chord_m, self.yaw_rad[-1] + turn_rad / 2)
            found = found + x_m + 1j * y_m
        return self._seen(found - self.points[:, None])

    def heading_rad(self) -> np.ndarray:
        """The path's direction at each row, clockwise from the car's."""
        tangent = self._seen(np.interp(self.along_m, self.grid_m, np.gradient(self.line))[:, None])
        return np.arctan2(tangent.real, tangent.imag)[:, 0]

    def _seen(self, vectors: np.ndarray) -> np.ndarray:
        right_m, ahead_m = car_from_world(vectors.real, vectors.imag, self.yaw_rad[:, None])
        return right_m + 1j * ahead_m


def aims(recording: Recording, lookahead_s: float, smoothing_s: float) -> np.ndarray:
    """For each row: the point to aim at (right_m, ahead_m) and the path's direction (yaw_rad).

    All are in the recorded car's frame. They are NaN where the car was not driving forwards, or
    where the drive ends too soon to say.
    """
    found = np.full((len(recording), 3), np.nan)
    for rows in drives(recording):
        found[rows] = _aims(recording.take(rows), lookahead_s, smoothing_s)
    forwards = (recording.speed_mps > REVERSE_BELOW_MPS) & np.isnan(found[:, 0])
    if forwards.sum() > 1.5 * np.isfinite(found[:, 0]).sum():
        # The log was thinned, shuffled without times, or is all short clips. With no path to
        # follow, the best guess is the arc of each row's own steering.
        reach_m = _reach_m(recording.speed_mps[forwards], lookahead_s)
        curvature = curvature_from_steering(recording.steering[forwards], recording.rig.vehicle)
        sin = (curvature * reach_m / 2).clip(-1, 1)
        found[forwards] = np.stack([reach_m * sin, reach_m * np.sqrt(1 - sin**2), 0 * sin], axis=1)
    return found


def aims_at_road(recording: Recording, lookahead_s: float) -> np.ndarray:
    """As `aims`, but at the road's centre. They are NaN where the road is not made out.

    The coach's clips begin with the steering that it had to put right, so their path is no guide.
    """
    roads, speed_mps = road_labels.roads_ahead(recording), recording.speed_mps
    axle_m = recording.rig.camera.ahead_m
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
