"""Where a camera is, and where the road truly lies as seen from it.

The world is (x, y, height). `mounted` and `in_rays` also take arrays, with one camera each.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drive.car.state import Pose
from drive.sim.track import Track
from model.rig import Camera, Rig


@dataclass(frozen=True)
class Body:
    """A car's body on a track. Its pitch and roll are its own, on top of the ground's."""

    pose: Pose
    along_m: float  # roughly where the camera is
    pitch_rad: float = 0.0  # nose up
    roll_rad: float = 0.0  # right side down


@dataclass(frozen=True)
class Eye:
    place_m: np.ndarray  # (..., 3)
    ray_from_world: np.ndarray  # (..., 3, 3), a rotation to (right, down, ahead)


def mounted(
    yaw_rad: ArrayLike,
    pitch_rad: ArrayLike,
    roll_rad: ArrayLike,
    camera: Camera,
    dip_rad: ArrayLike,
) -> Eye:
    """The camera on a body whose rear axle is at the origin, tilted down by a further `dip_rad`."""
    level_from_world = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    body_from_world = (
        _turn(roll_rad, 0, 1) @ _turn(pitch_rad, 1, 2) @ _turn(yaw_rad, 2, 0) @ level_from_world
    )
    mount_m = np.array([camera.right_m, -camera.height_m, camera.ahead_m])
    return Eye(mount_m @ body_from_world, _turn(np.negative(dip_rad), 1, 2) @ body_from_world)


def eye_on(track: Track, body: Body, rig: Rig, camera: Camera) -> Eye:
    """Where `camera` has another pitch than the rig's, the rays tilt with it."""
    car, stance = body.pose, track.stance(body.pose, body.along_m, rig)
    angles_rad = car.yaw_rad, stance.pitch_rad + body.pitch_rad, stance.roll_rad + body.roll_rad
    eye = mounted(*angles_rad, camera, camera.pitch_rad - rig.camera.pitch_rad)
    return Eye(eye.place_m + np.array([car.x_m, car.y_m, stance.height_m]), eye.ray_from_world)


def in_rays(eye: Eye, centre_m: np.ndarray, way: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A `Road`'s centre and heading, from the stations and the road's direction in the world."""
    world_from_ray = np.swapaxes(eye.ray_from_world, -1, -2)
    way = (way[..., None, :] @ world_from_ray)[..., 0, :]
    centre_m = (centre_m - eye.place_m[..., None, :]) @ world_from_ray
    return centre_m, np.arctan2(way[..., 0], way[..., 2])


def _turn(angle_rad: ArrayLike, first: int, second: int) -> np.ndarray:
    """New coordinates from old, when the `first` axis turns towards the `second`."""
    turn = np.zeros((*np.shape(angle_rad), 3, 3))
    turn[..., 3 - first - second, 3 - first - second] = 1
    turn[..., first, first] = turn[..., second, second] = np.cos(angle_rad)
    turn[..., first, second] = np.sin(angle_rad)
    turn[..., second, first] = -turn[..., first, second]
    return turn
