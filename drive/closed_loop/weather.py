"""Bad weather and bad cameras, laid over a frame or over a network's reduced view of one.

A strength is from 1 to 5: a person could still drive in 3, and 5 is severe. A recorded frame
has no depth, so fog and headlights take the ground to be level. Nothing here keeps state.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
import simplejpeg

from drive.car.camera import image_from_ground
from model.rig import FULL_SIZE_M, UNITY_TRAINING, Camera
from model.view import View

STRENGTHS = range(1, 6)
# Effects are cut from sheets of twice the frame's size, with the horizon this far down the frame.
# They are drawn in Unity's pixels, so that a strength means the same to any camera.
SHEET_HORIZON = 0.88
FARTHEST_M = 32.0  # for all that is above the ground, which in hills may be the road itself
PATCH_M, CANOPY_PX = 0.25, 256  # the ground for each pixel of the canopy, and its size

Sheet = tuple[np.ndarray, np.ndarray]  # a gain up to 1, and light to add


@dataclass(frozen=True)
class Exposure:
    """Which picture this is. The same shot always gets the same weather."""

    view: View
    travelled_m: float = 0.0  # at full size
    seed: int = 0

    @property
    def scale(self) -> tuple[float, float]:
        """The picture's pixels to one of the frame's: across and down."""
        rows, columns = self.view.crop_size
        return self.view.width / columns, self.view.height / rows

    @property
    def level(self) -> float:
        """The place down a sheet, within ±1, at which its horizon is the camera's."""
        camera = self.view.camera
        return (_horizon_row(camera) - camera.horizon_row) / (camera.height / 2) - 1

    @property
    def drifting(self) -> tuple[float, float]:
        """A place on a sheet, within ±1, that keeps to the horizon and moves slowly sideways."""
        return math.sin(self.travelled_m / 45 + 2.4 * self.seed), self.level

    @property
    def scattered(self) -> tuple[float, float]:
        """A place that is new for each frame."""
        mixed = hash((self.seed, round(self.travelled_m * 1000)))
        return mixed % 997 / 498 - 1, mixed % 991 / 495 - 1


def graded(values: tuple[float, ...], strength: float) -> float:
    """One of five values, or what lies between two."""
    low = min(int(strength), len(values)) - 1
    share = strength - 1 - low
    return values[low] + share * (values[low + 1] - values[low]) if share else values[low]


def fog(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    return _overlaid(image, _mist, graded((170, 90, 52, 32, 18), strength), shot, shot.drifting)


def rain(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    image = cv2.convertScaleAbs(image, alpha=1 - 0.09 * strength)
    image = _overlaid(image, _mist, 900 // strength, shot, shot.drifting)
    image = _overlaid(image, _streaks, strength, shot, shot.scattered)
    return _blurred(image, 0.35 + 0.17 * strength, shot)


def snow(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    lying = cv2.transform(image, np.tile([0.36, 0.7, 0.14, 110], (3, 1)))
    image = cv2.addWeighted(image, 1 - 0.11 * strength, lying, 0.11 * strength, 0)
    image = _overlaid(image, _mist, 900 // strength, shot, shot.drifting)
    return _overlaid(image, _flakes, strength, shot, shot.scattered)


def night(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    image = _overlaid(image, _headlights, strength, shot, (0, shot.level))
    return _grainy(image, 0.6 * strength, shot)


def glare(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    return _overlaid(image, _low_sun, strength, shot, shot.drifting)


def noise(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    return _grainy(image, graded((10, 18, 28, 42, 64), strength), shot)


def blur(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    return _blurred(image, graded((1.0, 1.7, 2.5, 3.5, 5.0), strength), shot)


def compression(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    """JPEG's blocks are the frame's, so a reduced picture is enlarged first."""
    whole = cv2.resize(image, shot.view.crop_size[::-1])
    jpeg = simplejpeg.encode_jpeg(
        whole, round(graded((25, 15, 10, 6, 3), strength)), colorsubsampling="420"
    )
    return cv2.resize(
        simplejpeg.decode_jpeg(jpeg), image.shape[1::-1], interpolation=cv2.INTER_AREA
    )


def colour(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    """The hues turn round the axis of the greys, and the greys take on a cast."""
    turn_rad = math.radians(graded((15, 30, 55, 90, 150), strength)) * (-1) ** shot.seed
    hues, _ = cv2.Rodrigues(np.full(3, turn_rad / math.sqrt(3)))
    cast = 1 + 0.08 * strength * np.cos(2.4 * shot.seed + np.arange(3) * math.tau / 3)
    return cv2.transform(image, cast[:, None] * hues)


def shadows(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    """Patches of shade, as under trees, that lie on the ground and pass under the car."""
    view, (across, down) = shot.view, shot.scale
    horizon = (view.camera.horizon_row + 3 * view.camera.zoom - view.top) * down
    top = int(np.clip(horizon, 0, view.height - 1))
    along_px = (shot.travelled_m / PATCH_M + 97 * shot.seed) % CANOPY_PX
    canopy_from_ground = np.array(
        [
            [1 / PATCH_M, 0, CANOPY_PX / 2 + 61 * shot.seed % CANOPY_PX],
            [0, 1 / PATCH_M, along_px],
            [0, 0, 1],
        ]
    )
    image_from_part = [
        [1 / across, 0, 0],
        [0, 1 / down, view.top + top / down],
        [0, 0, 1],
    ]
    by = view.camera.scale
    ground_from_image = np.linalg.inv(image_from_ground(view.camera) @ np.diag([by, by, 1]))
    sun = cv2.warpPerspective(
        _canopy(round(graded((190, 150, 115, 70, 35), strength))),
        canopy_from_ground @ ground_from_image @ image_from_part,
        (view.width, view.height - top),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,
    )
    return np.concatenate([image[:top], cv2.multiply(image[top:], sun, scale=1 / 255)])


def dark(image: np.ndarray, strength: float, shot: Exposure) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=graded((0.6, 0.45, 0.3, 0.18, 0.1), strength))


KINDS = {
    kind.__name__: kind
    for kind in (dark, shadows, fog, rain, snow, night, glare, noise, blur, compression, colour)
}


def at_random(
    images: np.ndarray, view: View, rng: np.random.Generator, share: float, strongest: int = 4
) -> None:
    """Give that share of a training batch a random kind and strength each, in place."""
    kinds = list(KINDS.values())
    chosen = np.flatnonzero(rng.random(len(images)) < share)
    draws = rng.integers((len(kinds), strongest, 10**6), size=(len(chosen), 3)).tolist()
    for at, (kind, strength, seed) in zip(chosen, draws, strict=True):
        camera = view.camera.with_horizon_at(view.camera.horizon_row + 3 - seed % 13)
        shot = Exposure(replace(view, camera=camera), seed=seed)
        images[at] = kinds[kind](images[at], strength + 1, shot)


def _overlaid(
    image: np.ndarray,
    make: Callable[[float, Camera], Sheet],
    amount: float,
    shot: Exposure,
    place: tuple[float, float],
) -> np.ndarray:
    camera, (across, down) = shot.view.camera, shot.scale
    lens = _lens(camera)
    scale = across * (camera.width / lens.width), down * (camera.height / lens.height)
    gain, added = (_cut(one, shot, place) for one in _reduced(make, amount, lens, scale))
    return cv2.add(cv2.multiply(image, gain, scale=1 / 255), added)


def _cut(sheet: np.ndarray, shot: Exposure, place: tuple[float, float]) -> np.ndarray:
    view, (across, down) = shot.view, shot.scale
    left = int(view.camera.width / 2 * (1 + place[0]) * across)
    top = max(int((view.camera.height / 2 * (1 + place[1]) + view.top) * down + 1e-6), 0)
    left, top = min(left, sheet.shape[1] - view.width), min(top, len(sheet) - view.height)
    return sheet[top : top + view.height, left : left + view.width]


@functools.lru_cache(maxsize=64)
def _reduced(
    make: Callable[[float, Camera], Sheet], amount: float, lens: Camera, scale: tuple[float, float]
) -> Sheet:
    gain, added = make(amount, lens)
    return _as_bytes(255 * gain, _size(lens), scale), _as_bytes(added, _size(lens), scale)


@functools.lru_cache(maxsize=64)
def _lens(camera: Camera) -> Camera:
    """All that a sheet depends on."""
    width, height = (round(side / camera.zoom) for side in (camera.width, camera.height))
    return Camera(width, height, UNITY_TRAINING.camera.focal_px, 0.0, (0, FULL_SIZE_M, 0), height)


def _drops(count: float, lens: Camera, seed: int) -> list[list[float]]:
    """(x, y, nearness, lean) of each, as dense as `count` are on Unity's sheet."""
    rows, columns = _size(lens)
    count = int(count * rows * columns // math.prod(_size(UNITY_TRAINING.camera)))
    return (np.random.default_rng(seed).random((count, 4)) * (columns, rows, 1, 1)).tolist()


def _size(lens: Camera) -> tuple[int, int]:
    return 2 * lens.height, 2 * lens.width


def _horizon_row(lens: Camera) -> int:
    return round(SHEET_HORIZON * lens.height)


def _as_bytes(values: np.ndarray, size: tuple[int, int], scale: tuple[float, float]) -> np.ndarray:
    whole = np.broadcast_to(values, (*size, 3)).clip(0, 255).round().astype(np.uint8, order="C")
    return cv2.resize(
        whole, None, None, *scale, cv2.INTER_LINEAR if min(scale) > 1 else cv2.INTER_AREA
    )


def _blurred(image: np.ndarray, sigma_px: float, shot: Exposure) -> np.ndarray:
    sigma_px *= shot.view.camera.zoom
    return cv2.GaussianBlur(
        image, (0, 0), sigma_px * shot.scale[0], sigmaY=sigma_px * shot.scale[1]
    )


def _grainy(image: np.ndarray, deviation: float, shot: Exposure) -> np.ndarray:
    gain, static = deviation / 36, _static(_size(shot.view.camera), shot.scale)
    return cv2.addWeighted(image, 1, _cut(static, shot, shot.scattered), gain, -128 * gain)


@functools.lru_cache(maxsize=8)
def _static(size: tuple[int, int], scale: tuple[float, float]) -> np.ndarray:
    return _as_bytes(np.random.default_rng(0).normal(128, 36, (*size, 3)), size, scale)


@functools.cache
def _canopy(shade: int) -> np.ndarray:
    patches = np.random.default_rng(0).random((14, 14), np.float32)
    smooth = cv2.resize(patches, (CANOPY_PX, CANOPY_PX), interpolation=cv2.INTER_CUBIC)
    return cv2.cvtColor(np.where(smooth < 0.42, shade, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def _from_vanishing_point(lens: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Each sheet pixel's rows below the horizon, and columns right of straight ahead."""
    down, right = np.indices(_size(lens), np.float32)[..., None]
    return down - _horizon_row(lens), right - lens.width


def _distances_m(lens: Camera) -> np.ndarray:
    down, _ = _from_vanishing_point(lens)
    level_m = lens.height_m * lens.focal_px / np.maximum(down, 0.1)
    return 1 / np.hypot(1 / level_m, 1 / FARTHEST_M)


def _mist(visibility_m: float, lens: Camera) -> Sheet:
    """Visibility is the distance at which 5% of the contrast is left."""
    banks = np.random.default_rng(1).uniform(0.75, 1.25, (10, 9)).astype(np.float32)
    density = cv2.resize(banks, _size(lens)[::-1], interpolation=cv2.INTER_CUBIC)[..., None]
    clear = np.exp(-3 * density * _distances_m(lens) / visibility_m)
    return clear, (1 - clear) * (190, 194, 200)


def _streaks(strength: float, lens: Camera) -> Sheet:
    cover = np.zeros(_size(lens), np.uint8)
    for x, y, near, lean in _drops(900 * strength, lens, seed=2):
        start, length = (int(x), int(y)), 5 + (8 + 3 * strength) * near**2
        end = int(start[0] + (0.15 + 0.15 * lean) * length), int(start[1] + length)
        cv2.line(cover, start, end, 35 + 95 * near, 1, cv2.LINE_AA)
    return _veil(cover, (205, 210, 220))


def _flakes(strength: float, lens: Camera) -> Sheet:
    cover = np.zeros(_size(lens), np.uint8)
    for x, y, near, lean in _drops(1100 * strength, lens, seed=3):
        size = 1 + (2 + 0.7 * strength) * near**8
        flake = (x, y), (size, 1.5 * size), 60 * lean - 10
        cv2.ellipse(cover, flake, 110 + 140 * near, -1)
    return _veil(cv2.GaussianBlur(cover, (0, 0), 0.7), (248, 250, 255))


def _veil(cover: np.ndarray, tint: tuple[int, int, int]) -> Sheet:
    share = cover[..., None] / np.float32(255)
    return 1 - share, share * tint


def _headlights(strength: float, lens: Camera) -> Sheet:
    down, right = _from_vanishing_point(lens)
    moon = graded((0.4, 0.24, 0.13, 0.07, 0.03), strength) * np.array([0.8, 0.95, 1.35])
    beam = np.exp(-((right / (70 + 1.2 * np.abs(down))) ** 2) - (np.minimum(down, 0) / 30) ** 2)
    beam = beam / (1 + (_distances_m(lens) / (26 - 3.6 * strength)) ** 2)
    return moon + beam * (0.68 - 0.05 * strength) * np.array([1, 0.95, 0.78]), np.zeros(3)


def _low_sun(strength: float, lens: Camera) -> Sheet:
    """A bright core, a veil over the lens, and a streak of reflection down the road."""
    down, right = _from_vanishing_point(lens)
    away = np.hypot(down + 22, right)
    core = np.exp(-((away / (5 + 7 * strength)) ** 2))
    veil = 0.17 * strength * np.exp(-away / (50 + 26 * strength))
    streak = (
        0.13
        * strength
        * np.exp(-((right / (10 + 0.7 * np.abs(down))) ** 2))
        * (down / 6).clip(0, 1)
    )
    clear = (1 - core) * (1 - veil) * (1 - streak)
    return clear, (1 - clear) * (262, 252, 226)
