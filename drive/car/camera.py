"""A camera's geometry.

A ray is (right, down, ahead) in a level frame. `a_from_b` is a 3x3 matrix that takes homogeneous
coordinates in b to a, so products read right to left: `image_from_ray @ ray_from_ground`.
"""

import math
from functools import lru_cache

import numpy as np

from model.rig import Camera
from model.view import View


@lru_cache(maxsize=256)
def image_from_ray(camera: Camera) -> np.ndarray:
    (middle_x, middle_y), focal_px = camera.centre_px, camera.focal_px
    cos, sin = math.cos(camera.pitch_rad), math.sin(camera.pitch_rad)
    lens = np.array([[focal_px, 0, middle_x], [0, focal_px, middle_y], [0, 0, 1]])
    return lens @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


def image_from_ground(camera: Camera) -> np.ndarray:
    """From (metres right, metres ahead, 1) of the rear axle."""
    right_m, height_m, ahead_m = camera.mount_m
    return image_from_ray(camera) @ np.array([[1, 0, -right_m], [0, 0, height_m], [0, 1, -ahead_m]])


def image_from_view(view: View) -> np.ndarray:
    rows, columns = view.crop_size
    matrix = stretch(columns / view.width, rows / view.height)
    matrix[1, 2] += view.top
    return matrix


def stretch(x: float, y: float) -> np.ndarray:
    """Scale pixel coordinates about the image's corner, as a resize does."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
