"""What another camera would have seen, or one moved or turned a little (Bojarski et al., 2016).

Everything below the horizon is taken to be flat ground, and everything above it to be far away.
Each part is then one homography.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from drive.car.camera import image_from_ray, image_from_view, stretch
from model.rig import Camera
from model.view import View


def warp(
    sources: Sequence[np.ndarray],
    taken_by: Sequence[Camera],
    view: View,
    right_m: np.ndarray,
    yaw_rad: np.ndarray,
    horizon_row: np.ndarray,
) -> np.ndarray:
    """`view` from where each source was taken, after moving right, turning and pitching.

    Sources are frames, perhaps reduced. Their bonnets are left out, because a warped bonnet would
    show how far the camera moved. The pitch only slides the picture until the frame's horizon is
    at `horizon_row`, which for a few degrees is right to a pixel or two.
    """
    count, rows_per_pixel = len(sources), view.crop_size[0] / view.height
    horizons = np.ceil((horizon_row - view.top + 0.5) / rows_per_pixel - 0.5)
    ray_from_level_view, ray_from_slide = _rays(view)
    slides = view.camera.horizon_row - horizon_row
    ray_from_view = ray_from_level_view + slides[:, None, None] * ray_from_slide
    known = [_source(camera, len(source)) for camera, source in zip(taken_by, sources, strict=True)]
    source_from_ray = np.array([matrix for matrix, _ in known])

    old_ray_from_ray = np.zeros((count, 3, 3))
    old_ray_from_ray[:, 0, 0] = old_ray_from_ray[:, 2, 2] = np.cos(yaw_rad)
    old_ray_from_ray[:, 0, 2], old_ray_from_ray[:, 2, 0] = np.sin(yaw_rad), -np.sin(yaw_rad)
    old_ray_from_ray[:, 1, 1] = 1
    skies = source_from_ray @ old_ray_from_ray @ ray_from_view
    old_ray_from_ray[:, 0, 1] = right_m / [camera.height_m for camera in taken_by]
    grounds = source_from_ray @ old_ray_from_ray @ ray_from_view
    splits = np.minimum(np.maximum(horizons, 0), view.height).astype(int)
    grounds[:, :, 2] += grounds[:, :, 1] * splits[:, None]  # count the ground's rows from the split

    out = np.empty((count, view.height, view.width, 3), np.uint8)
    for at, split in enumerate(splits.tolist()):
        road = sources[at][: known[at][1]]
        _sample(road, skies[at], out[at, :split])
        _sample(road, grounds[at], out[at, split:])
    return out


def as_seen_by(
    camera: Camera, frame: np.ndarray, taken_by: Camera, lower: float = 1.0
) -> np.ndarray:
    """The frame through another lens at another pitch, from a place that many times `lower`."""
    out = np.empty(camera.shape, np.uint8)
    if (shrink := _shrink(camera, taken_by)) > 1:
        size = taken_by.width // shrink, taken_by.height // shrink
        frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
    source_from_ray, rows = _source(taken_by, len(frame))
    _sample(frame[:rows], source_from_ray * (1, lower, 1) @ _rays(View.whole(camera))[0], out)
    return out


def taps(view: View, taken_by: Camera, lower: float) -> tuple[int, np.ndarray, np.ndarray]:
    """That view of `as_seen_by`, as a sum of the frame's pixels, for a program without OpenCV.

    It gives how many pixels each way to average first. Then, for each of four neighbours and each
    pixel of the view, which of those averages to take, counted along the rows, and its weight.
    """
    shrink = _shrink(view.camera, taken_by)
    source_from_ray = stretch(1 / shrink, 1 / shrink) @ image_from_ray(taken_by) * (1, lower, 1)
    rows, columns = np.indices((view.height, view.width))
    rays = np.tensordot(source_from_ray @ _rays(view)[0], [columns, rows, np.ones_like(rows)], 1)
    width, height = taken_by.width // shrink, taken_by.bonnet_row // shrink
    x, y = (rays[0] / rays[2]).clip(0, width - 1), (rays[1] / rays[2]).clip(0, height - 1)
    across, down = (((np.floor(at), 1 - at % 1), (np.ceil(at), at % 1)) for at in (x, y))
    corners = np.array([(j * width + i, v * u) for j, v in down for i, u in across])
    return shrink, corners[:, 0].astype(int), corners[:, 1]


def with_bonnet(frame: np.ndarray, centre: np.ndarray, camera: Camera) -> np.ndarray:
    """`frame` over the centre camera's bonnet, as any other bonnet gives the offset away."""
    return np.concatenate([frame[: camera.bonnet_row], centre[camera.bonnet_row :]])


def _shrink(camera: Camera, taken_by: Camera) -> int:
    """How many pixels each way are averaged first, or fine detail would alias."""
    return max(int(taken_by.focal_px / camera.focal_px), 1)


@lru_cache(maxsize=64)
def _rays(view: View) -> tuple[np.ndarray, np.ndarray]:
    """From the view's pixels, and what each row of a slide adds to that."""
    ray_from_image = np.linalg.inv(image_from_ray(view.camera))
    return ray_from_image @ image_from_view(view), np.outer(ray_from_image[:, 1], [0, 0, 1])


@lru_cache(maxsize=256)
def _source(camera: Camera, rows: int) -> tuple[np.ndarray, int]:
    """For its frame reduced to that many rows: from rays, and the rows above the bonnet."""
    share = rows / camera.height
    return stretch(share, share) @ image_from_ray(camera), int(camera.bonnet_row * share)


def _sample(source: np.ndarray, source_from_target: np.ndarray, target: np.ndarray) -> None:
    if len(target):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = (target.shape[1], target.shape[0])
        cv2.warpPerspective(source, source_from_target, size, target, flags, cv2.BORDER_REPLICATE)
