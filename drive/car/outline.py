"""Where the wheels' tracks, and the road that a network sees, lie in a frame."""

import numpy as np

from drive.car.camera import image_from_ground, image_from_ray
from drive.car.state import world_from_car
from drive.car.vehicle import curvature_from_steering
from model.prediction import STATIONS_M, Road
from model.rig import Rig

ALONG_M = np.geomspace(1.5, STATIONS_M[-1], 18)  # even steps in the image
NEAREST_M = 0.5  # ahead of the camera: a hairpin's edges run off the frame, not behind it
UNSURE_M = 2.0  # the outline ends where the network expects to be further out than this
FEWEST_POINTS = 6


def path_in_image(steering: float, rig: Rig) -> np.ndarray:
    """Where the left and right wheels would run if `steering` were held: (2, points, 2) pixels."""
    camera, vehicle = rig.full_size.camera, rig.full_size.vehicle
    curvature = curvature_from_steering(steering, vehicle)
    along_m = np.geomspace(camera.ahead_m + 2, min(24.0, 1.4 / max(abs(curvature), 1e-6)), 14)
    yaw = curvature * along_m
    chord_m = along_m * np.sinc(yaw / 2 / np.pi)
    sides_m = np.array([[-1], [1]]) * vehicle.half_width_m
    middle_m = np.array(world_from_car(0.0, chord_m, yaw / 2))
    right_m, ahead_m = middle_m[:, None] + np.array(world_from_car(sides_m, 0.0, yaw))
    ahead_m = np.maximum(ahead_m, camera.ahead_m + NEAREST_M)
    pixels = np.stack([right_m, ahead_m, np.ones_like(right_m)], -1) @ image_from_ground(camera).T
    return pixels[..., :2] / pixels[..., 2:]


def road_in_image(road: Road) -> np.ndarray:
    """(3, points, 2) pixels: the left edge, the line that it means to drive, the right edge.

    Without edges, all three are that line.
    """
    unsure = np.flatnonzero(np.interp(ALONG_M, STATIONS_M, road.error_m) > UNSURE_M)
    along_m = ALONG_M[: max(unsure[0], FEWEST_POINTS)] if len(unsure) else ALONG_M
    right_m, _, ahead_m = np.gradient(road.centre_m, STATIONS_M, axis=0).T
    rightwards = np.stack([ahead_m, np.zeros_like(ahead_m), -right_m], axis=-1)
    rightwards /= np.maximum(np.hypot(right_m, ahead_m), 1e-6)[:, None]
    half_width_m = road.half_width_m if road.has_edges else 0.0
    across_m = np.broadcast_arrays(-half_width_m, road.line_m, half_width_m)
    stations = road.centre_m + np.array(across_m)[..., None] * rightwards
    rays = np.apply_along_axis(lambda values: np.interp(along_m, STATIONS_M, values), 1, stations)
    rays[..., 2] = np.maximum(rays[..., 2], NEAREST_M)
    pixels = rays @ image_from_ray(road.rig.camera).T
    return pixels[..., :2] / np.maximum(pixels[..., 2:], NEAREST_M / 2)
