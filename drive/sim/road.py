"""The road's texture: one long strip, with rows along the track and columns across it."""

import cv2
import numpy as np

from drive.sim.palette import Theme, noise, paint, to_bytes
from drive.sim.track import HALF_WIDTH_M, Track

REACH_M = 9.6  # to each side of the centre line
COLUMNS = 320
ROWS_PER_M = 6
KERB_RADIUS_M = 70.0
ACROSS_M = ((np.arange(COLUMNS, dtype=np.float32) + 0.5) / COLUMNS * 2 - 1) * REACH_M
BEYOND_M = np.abs(ACROSS_M) - HALF_WIDTH_M  # past the road's edge


def road_strip(track: Track, theme: Theme, dirt: bool, rng: np.random.Generator) -> np.ndarray:
    """RGBA. It is clear where the terrain should show."""
    rows = round(track.length_m * ROWS_PER_M / 8) * 8
    along_m = (np.arange(rows, dtype=np.float32) + 0.5) * np.float32(track.length_m / rows)
    strip = np.tile(_cross_section(theme), (rows, 1, 1))
    if theme.centre_line:
        strip[np.ix_(along_m % 9 < 4, np.abs(ACROSS_M) < 0.07)] = theme.line
    bends = np.abs(track.curvatures[(along_m / track.step_m).astype(int)]) > 1 / KERB_RADIUS_M
    for red, colour in ((True, (188, 62, 52)), (False, (226, 222, 214))):
        strip[np.ix_(bends & ((along_m % 3 < 1.5) == red), _band(0, 0.9))] = colour
    cover = (2.2 + 0.25 * noise(rng, (rows, 1), (12, 1))[:, :1] - BEYOND_M) / 0.5

    bridge = _rows(along_m, track.bridge_m)
    joints = (along_m[bridge, None] % 1 < 0.17) | (ACROSS_M % 0.8 < 0.07)
    strip[bridge] = np.where(joints[..., None], (96, 90, 82), (138, 130, 118))
    cover[bridge] = BEYOND_M < 0.6
    if dirt:
        stretch = _rows(along_m, track.dirt_m)
        spill = _dirt(along_m[stretch], track.dirt_side, rng)
        paint(strip[stretch], theme.dirt, spill)
        cover[stretch] = np.maximum(cover[stretch], spill * (REACH_M - np.abs(ACROSS_M)))
    strip[np.ix_(along_m < 0.7, BEYOND_M < 0)] = 225  # the start line

    shape = strip.shape
    grain = 1 + 0.05 * noise(rng, shape, (1, 1.5)) + 0.03 * noise(rng, shape, (40, 14))
    strip *= grain[..., None]
    return cv2.merge([*cv2.split(to_bytes(strip)), to_bytes(255 * cover.clip(0, 1))])


def _cross_section(theme: Theme) -> np.ndarray:
    section = np.full((COLUMNS, 3), theme.asphalt, np.float32)
    section *= 1 - 0.07 * np.exp(-(((np.abs(ACROSS_M) - 1) / 0.5) ** 2))[:, None]  # tyre marks
    section[_band(-0.45, -0.27)] = theme.line
    section[_band(0, 1.1)] = theme.shoulder
    section[BEYOND_M >= 1.1] = np.add(theme.shoulder, np.multiply(theme.ground[1], 2)) / 3.3
    return section


def _dirt(along_m: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """It hides the outer line and kerb, and at its worst the outer part of the road as well."""
    depth = (np.minimum(along_m - along_m[0], along_m[-1] - along_m) / 18).clip(0, 1)[:, None]
    ragged_m = 0.3 * noise(rng, (len(along_m), COLUMNS), (14, 9))
    return ((side * ACROSS_M - (REACH_M - 10.6 * depth) + ragged_m) / 0.9).clip(0, 1)


def _band(from_m: float, to_m: float) -> np.ndarray:
    return (from_m <= BEYOND_M) & (to_m > BEYOND_M)


def _rows(along_m: np.ndarray, span_m: tuple[float, float]) -> slice:
    return slice(*np.searchsorted(along_m, span_m))
