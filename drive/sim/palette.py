"""The colours of each theme and light, and the noise that textures are made from."""

from dataclasses import dataclass

import cv2
import numpy as np

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Theme:
    asphalt: Colour
    line: Colour
    shoulder: Colour
    ground: tuple[Colour, Colour]
    leaves: Colour
    hills: Colour
    trees_per_km: int
    centre_line: bool = False
    dirt: Colour = (150, 128, 96)
    water: Colour = (92, 134, 176)


@dataclass(frozen=True)
class Light:
    zenith: Colour
    haze: Colour
    tint: Colour  # multiplies everything on the ground
    shade: float  # the light left in a shadow
    shadow_length: float  # in heights
    cloud: float


THEMES = {
    "lake": Theme(
        asphalt=(106, 105, 98),
        line=(206, 186, 92),
        shoulder=(188, 184, 166),
        ground=((104, 122, 58), (150, 140, 84)),
        leaves=(70, 104, 52),
        hills=(128, 142, 112),
        trees_per_km=190,
    ),
    "desert": Theme(
        asphalt=(84, 80, 80),
        line=(232, 230, 222),
        shoulder=(160, 134, 104),
        ground=((208, 172, 118), (184, 138, 92)),
        leaves=(112, 122, 70),
        hills=(182, 128, 96),
        trees_per_km=60,
        dirt=(176, 140, 100),
    ),
    "forest": Theme(
        asphalt=(72, 76, 80),
        line=(226, 228, 226),
        shoulder=(104, 98, 80),
        ground=((48, 86, 44), (82, 104, 50)),
        leaves=(36, 76, 48),
        hills=(62, 96, 82),
        trees_per_km=330,
        centre_line=True,
        dirt=(112, 92, 68),
        water=(62, 100, 116),
    ),
}
LIGHTS = {
    "noon": Light((92, 138, 208), (196, 214, 232), (1, 1, 1), 0.58, 0.7, 0.35),
    "evening": Light((62, 76, 138), (244, 178, 122), (0.82, 0.66, 0.56), 0.55, 1.8, 0.3),
    "overcast": Light((142, 150, 162), (190, 194, 200), (0.74, 0.76, 0.8), 0.9, 0.4, 0.8),
}


def noise(
    rng: np.random.Generator, shape: tuple[int, ...], cell: tuple[float, float]
) -> np.ndarray:
    """Smooth noise of deviation about 1, with features `cell` pixels (down, across) in size."""
    coarse = [max(2, round(size / step)) for size, step in zip(shape, cell, strict=False)]
    return cv2.resize(
        rng.standard_normal(coarse, np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC
    )


def paint(canvas: np.ndarray, colour: Colour | np.ndarray, cover: np.ndarray) -> None:
    """Lay a colour over a float canvas. `cover` is clipped to 0..1."""
    canvas += (np.asarray(colour, np.float32) - canvas) * cover.clip(0, 1)[..., None]


def to_bytes(canvas: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(canvas)
