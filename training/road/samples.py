"""Views with their true roads: random ones, and recorded ones that a network labelled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from drive.car.warp import warp
from drive.closed_loop import weather
from drive.labelling import road_fusion
from drive.log.recording import Recording
from drive.sim.views import random_views
from model.nets.road import VIEW
from model.prediction import ROAD, as_numbers, as_roads
from model.rig import CENTRE, FULL_SIZE_M, UNITY_TRAINING, Rig
from training.loop.lighting import relight

RIG = UNITY_TRAINING  # of the shipped network, whose camera `VIEW` has
WEATHER_SHARE, ROADLESS_SHARE = 0.4, 0.01
SHIFT_M, YAW_RAD, PITCH_ROWS = 0.9, np.radians(6), 5.0  # deviations of a recorded view's camera
Views = tuple[np.ndarray, np.ndarray]  # images of `VIEW`, and a `ROAD` for each


class Frames(Protocol):
    """A recording's frames, reduced by `VIEW.shrink`."""

    @property
    def recording(self) -> Recording: ...

    @property
    def usable(self) -> np.ndarray: ...

    def frame(self, row: int, camera: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Labelled:
    frames: Frames
    roads: np.ndarray  # for each row, as the centre camera sees it
    rows: np.ndarray  # those worth learning from


def label(frames: Frames, see: Callable[[np.ndarray], np.ndarray]) -> Labelled:
    """By what a network makes of every camera, in a mirror too, along the whole driven path."""
    seen = np.zeros((*frames.usable.shape, 2), ROAD)
    seen["error_m"] = np.inf
    places = np.argwhere(frames.usable)
    crop = slice(VIEW.top // VIEW.shrink, VIEW.bottom // VIEW.shrink)
    for some in np.array_split(places, len(places) // 1024 + 1):
        images = np.stack([frames.frame(row, which)[crop] for row, which in some.tolist()])
        both = np.stack([see(images), see(images[:, :, ::-1])], axis=1)
        seen[some[:, 0], some[:, 1]] = as_roads(both)
    roads = road_fusion.along_path(
        frames.recording, road_fusion.from_cameras(seen, frames.recording.rig)
    )
    on_road = np.abs(road_fusion.offsets_m(roads)) < roads["half_width_m"]
    sure = (roads["error_m"][:, 0] < 0.8) & on_road & frames.usable[:, CENTRE]
    return Labelled(frames, roads, np.flatnonzero(sure))


def batch(
    count: int, recordings: Sequence[Labelled], recorded_share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Images, and the numbers that a road network should give for them."""
    sizes = np.array([len(one.rows) for one in recordings])
    counts: list[int] = []
    if sizes.any():
        counts = rng.multinomial(int(count * recorded_share), sizes / sizes.sum()).tolist()
    parts = [recorded(one, n, rng) for one, n in zip(recordings, counts, strict=False) if n]
    parts.append(_generated(count - sum(counts), rng))
    images, roads = map(np.concatenate, zip(*parts, strict=True))
    for at in np.flatnonzero(rng.random(count) < ROADLESS_SHARE):
        images[at] = _roadless(images[at], rng)  # its label is then a guess, which teaches doubt
    flipped = rng.random(count) < 0.5
    images[flipped], roads[flipped] = images[flipped, :, ::-1], road_fusion.mirrored(roads[flipped])
    relight(images, rng, brightness=(0.4, 1.6), shadows=0.15, tint=0.08)
    weather.at_random(images, VIEW, rng, WEATHER_SHARE)
    return images, as_numbers(roads)


def _generated(count: int, rng: np.random.Generator) -> Views:
    views = random_views(int(rng.integers(2**62)), count, VIEW, RIG)
    return views.images, views.roads


def recorded(labelled: Labelled, count: int, rng: np.random.Generator) -> Views:
    """From any camera, moved, turned and pitched at random."""
    frames, rows = labelled.frames, rng.choice(labelled.rows, count)
    rig = frames.recording.rig.full_size
    cameras = rng.integers(len(rig.cameras), size=count)
    cameras *= frames.usable[rows, cameras]  # the centre stands in for a missing side
    right_m = np.array([one.right_m for one in rig.cameras])[cameras]
    shift_m, yaw_rad, horizon_row, roads = moved(levelled(labelled.roads[rows], rig), right_m, rng)
    sources = list(map(frames.frame, rows.tolist(), cameras.tolist()))
    return warp(sources, [rig.camera] * count, VIEW, shift_m, yaw_rad, horizon_row), roads


def levelled(roads: np.ndarray, rig: Rig) -> np.ndarray:
    """Unity's frames are labelled as they are, and any others as `RIG` would have seen them."""
    return _tilted(roads, rig.camera.horizon_row - VIEW.camera.horizon_row if rig.is_unity else 0)


def moved(
    roads: np.ndarray, right_m: np.ndarray, rng: np.random.Generator, pitch_rows: float = PITCH_ROWS
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A shift, a turn and a horizon for cameras that far right, and the roads as then seen."""
    roads = road_fusion.moved(roads, right_m, 0.0)
    count, level_row = len(roads), VIEW.camera.horizon_row
    # A third stay as they were taken, as a warp is a little blurred and leans what stands upright.
    warped = rng.random(count) < 2 / 3
    offset_m, reach_m = road_fusion.offsets_m(roads), roads["half_width_m"] + 0.5
    wanted_m = offset_m + rng.laplace(0, SHIFT_M, count).clip(-3, 3)
    shift_m = warped * (wanted_m.clip(-reach_m, reach_m) - offset_m)
    yaw_rad = warped * rng.normal(0, YAW_RAD, count)
    rows_up = rng.normal((level_row - RIG.driving.camera.horizon_row) / 2, pitch_rows, count)
    rows_up = np.where(warped, rows_up, VIEW.shrink * np.round(rows_up / VIEW.shrink))
    seen = _tilted(_as_warped(roads, shift_m, yaw_rad), rows_up)
    return shift_m, yaw_rad, level_row - rows_up, seen


def _as_warped(roads: np.ndarray, shift_m: np.ndarray, yaw_rad: np.ndarray) -> np.ndarray:
    """The warp takes the ground to be flat, so on a hill it moves the road by less or by more."""
    roads = roads.copy()
    points = roads["centre_m"]
    points[..., 0] += shift_m[:, None] * (1 - points[..., 1].clip(0) / FULL_SIZE_M)
    return road_fusion.moved(roads, shift_m, yaw_rad)


def _tilted(roads: np.ndarray, rows_up: np.ndarray | float) -> np.ndarray:
    roads = roads.copy()
    points = roads["centre_m"]
    points[..., 1] -= np.reshape(rows_up, (-1, 1)) / VIEW.camera.focal_px * points[..., 2]
    return roads


def _roadless(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a car sees with its nose against a cliff, under water, or in a menu."""
    height, width, _ = image.shape
    rows, columns = rng.integers(1, height // 3), rng.integers(1, width // 2)
    left = rng.integers(width - columns)
    patch = image[:rows, left : left + columns]
    if rng.random() < 0.4:
        shades = rng.normal(rng.uniform(0, 220, 3), rng.uniform(0, 50), (3 * rows, 2 * columns, 3))
        patch = shades.clip(0, 255).astype(np.uint8)
    return cv2.resize(patch, (width, height))
