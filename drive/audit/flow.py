"""How the picture moves from one frame to the next, and the turn of the car that this shows."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import cv2
import numpy as np

from copycar.host.parallel import THREADS
from drive.car.camera import image_from_ray, stretch
from drive.log.recording import Recording
from model import frames
from model.rig import Camera

WIDTH = 160  # at which points are tracked
COLUMNS, ROWS = 8, 5  # of those points
FEWEST_POINTS = 12
VEIL = (15, 15)  # broader shading than this is glare or mist, which does not turn with the scene
LUCAS_KANADE: dict = {
    "winSize": (8, 8),
    "maxLevel": 2,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05),
    "minEigThreshold": 1e-3,
}


def turns(recording: Recording, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clockwise turn between each pair of rows, and its likely error, in radians.

    A turn swings the bearing of every point alike. Driving on spreads them to both sides, which
    cancels in the median. Both are NaN where the frames are lost, or show too little.
    """
    camera = recording.rig.camera
    swings = _bearings(grid(camera), camera) - _bearings(tracked(recording, pairs), camera)
    counts = np.isfinite(swings).sum(axis=1)
    turn_rad, error_rad = np.full((2, len(pairs)), np.nan)
    enough = counts >= FEWEST_POINTS
    turn_rad[enough] = np.nanmedian(swings[enough], axis=1)
    spread_rad = np.nanmedian(np.abs(swings - turn_rad[:, None])[enough], axis=1)
    error_rad[enough] = 1.86 * spread_rad / np.sqrt(counts[enough])  # as of any median
    return turn_rad, error_rad


def tracked(recording: Recording, pairs: np.ndarray) -> np.ndarray:
    """Where `grid`'s points have gone in each pair's second frame: (pairs, points, 2), or NaN."""
    camera = recording.rig.camera
    points = grid(camera)

    def follow(some: np.ndarray) -> np.ndarray:
        detail = lru_cache(1)(lambda row: _detail(recording.images[row, 0], camera))
        gone = np.full((len(some), *points.shape), np.nan, np.float32)
        for at, (first, second) in enumerate(some.tolist()):
            before, after = detail(first), detail(second)
            if before is not None and after is not None:
                to, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, **LUCAS_KANADE)
                gone[at] = np.where(found, to, np.nan)
        return gone

    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(follow, np.array_split(pairs, THREADS))))


def grid(camera: Camera) -> np.ndarray:
    """Points around the horizon, where things are far away, in a frame reduced to `WIDTH`."""
    width, height = _size(camera)
    horizon, bonnet = np.array([camera.horizon_row, camera.bonnet_row]) * width / camera.width
    top = max(horizon - 0.25 * height, 0.08 * height)
    bottom = min(top + 0.5 * height, bonnet - 0.05 * height)
    across = (width - 1) / 2 + np.linspace(-0.3, 0.3, COLUMNS) * width
    mesh = np.meshgrid(across, np.linspace(top, bottom, ROWS))
    return np.stack(mesh, axis=-1, dtype=np.float32).reshape(-1, 2)


def _detail(path: str, camera: Camera) -> np.ndarray | None:
    size = _size(camera)
    try:
        frames.check(jpeg := frames.load(path), camera)
        grey = frames.grey(jpeg, size)
    except ValueError:
        return None
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return cv2.addWeighted(grey, 2, cv2.blur(grey, VEIL), -2, 128)


def _size(camera: Camera) -> tuple[int, int]:
    return WIDTH, round(WIDTH * camera.height / camera.width)


def _bearings(points: np.ndarray, camera: Camera) -> np.ndarray:
    width, height = _size(camera)
    image_from_reduced = stretch(camera.width / width, camera.height / height)
    ray_from_reduced = np.linalg.inv(image_from_ray(camera)) @ image_from_reduced
    rays = points @ ray_from_reduced[:, :2].T + ray_from_reduced[:, 2]
    return np.arctan2(rays[..., 0], rays[..., 2])
