"""The three cameras' geometry.

A ray is (right, down, ahead) in a level frame. `a_from_b` is a 3x3 matrix that takes homogeneous
coordinates in b to a, so products read right to left: `image_from_ray @ ray_from_ground`.
"""

import math

import numpy as np

from model.frames import HEIGHT, WIDTH

FOCAL_PX = HEIGHT / 2 / math.tan(math.radians(30))  # 60 degrees from top to bottom
HORIZON_ROW = 61.0
BONNET_ROW = 135  # the bonnet starts here, and differs in each camera
HEIGHT_M = 1.27
AHEAD_M = 2.6  # of the rear axle
RIGHT_M = np.array([0.0, -0.806, 0.825])  # centre, left, right: the log's order
CENTRE, LEFT, RIGHT = range(3)


def _image_from_ray() -> np.ndarray:
    middle_x, middle_y = (WIDTH - 1) / 2, (HEIGHT - 1) / 2
    pitch = math.atan((middle_y - HORIZON_ROW) / FOCAL_PX)
    cos, sin = math.cos(pitch), math.sin(pitch)
    lens = np.array([[FOCAL_PX, 0, middle_x], [0, FOCAL_PX, middle_y], [0, 0, 1]])
    return lens @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


IMAGE_FROM_RAY = _image_from_ray()
RAY_FROM_IMAGE = np.linalg.inv(IMAGE_FROM_RAY)


def image_from_ground(camera: int = CENTRE) -> np.ndarray:
    """From (metres right, metres ahead, 1) of the rear axle to a camera's pixels."""
    ray_from_ground = np.array([[1, 0, -RIGHT_M[camera]], [0, 0, HEIGHT_M], [0, 1, -AHEAD_M]])
    return IMAGE_FROM_RAY @ ray_from_ground


def nearest_camera(right_m: float) -> int:
    return int(np.abs(RIGHT_M - right_m).argmin())
