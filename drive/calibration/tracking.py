"""Where each patch of a frame was a moment earlier, and how surely in each direction.

Near ground grows too fast for a plain tracker. So the earlier frame is first redrawn by the move as
far as it is known, and only what is left over is tracked.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from copycar.host.parallel import THREADS
from drive.calibration import geometry
from drive.calibration.geometry import Fit, Tracks

PIXELS = 160 * 120  # to which frames are reduced
PATCH = 10
BLUR, VEIL = 0.5, (13, 13)  # finer detail is JPEG's, and broader shading is glare
FAINT = 5.0  # grey levels. Stronger detail is all brought to one contrast.
BEST_PX, WORST_PX = 0.12, 2.0  # the error of a perfect patch, and of the worst that is used
CORRELATED = 8  # pixels that share their noise
BANDS = 6.0  # the strength of JPEG's bands in a plain sky, which stay put as the car turns
SLANT = 0.04  # of a stripe's strength: its steps and its bend are no detail along it
ASKEW = 0.06  # radians by which a stripe's direction may be out
DOUBT = 0.7  # how much the slopes that two frames do not share count against a patch
DRIFT = 0.05  # of the way that a patch had to be followed, by which it may be out
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)


class Tracker:
    """For frames of one size. Patches below `bonnet_row` are left out."""

    def __init__(self, width: int, height: int, bonnet_row: int) -> None:
        share = min(math.sqrt(PIXELS / (width * height)), 1.5)
        self._cells = max(round(width * share / PATCH), 3), max(round(height * share / PATCH), 3)
        self.size = self._cells[0] * PATCH, self._cells[1] * PATCH
        self.bonnet_row, self._height = bonnet_row, height
        self._middle = (np.array(self.size, "f4") - 1) / 2
        self._unit = np.array([self.size[0], self.size[1] * width / height], "f4") / 2
        self._pixels, self._centres = self._grid(1), self._grid(PATCH).reshape(-1, 2)

    def detail(self, grey: np.ndarray) -> np.ndarray:
        small = cv2.resize(grey, self.size, interpolation=cv2.INTER_AREA).astype("f4")
        shown = self.bonnet_row * self.size[1] // self._height
        small[shown:] = small[shown - 1]
        fine = cv2.GaussianBlur(small, (5, 5), BLUR) - cv2.blur(small, VEIL)
        fine[shown:] = 0
        contrast = cv2.blur(np.abs(fine), VEIL) + FAINT
        return cv2.convertScaleAbs((fine / contrast).clip(-2.5, 2.5), alpha=50, beta=128)

    def tracks(self, pairs: np.ndarray, fit: Fit, levels: int) -> Tracks:
        """`pairs` is (pairs, 2, rows, columns) of `detail`. Each level doubles the search."""
        coarse = self._grid(PATCH / 2)
        places = ((coarse.reshape(-1, 2) - self._middle) / self._unit).T
        maps = geometry.sources(fit.camera, fit.moves, places).swapaxes(1, 2)
        shifts = (maps * self._unit + self._middle).reshape(-1, *coarse.shape) - coarse

        def follow(some: np.ndarray) -> list[np.ndarray]:
            return [self._followed(pairs[at, 0], pairs[at, 1], shifts[at], levels) for at in some]

        with ThreadPoolExecutor(THREADS) as pool:
            parts = pool.map(follow, np.array_split(np.arange(len(pairs)), THREADS))
            found = np.array([one for part in parts for one in part])
        sources, places = found[:, :, :2], ((self._centres - self._middle) / self._unit).T
        sky = places[1] < fit.camera[geometry.HORIZON]
        ways = np.linalg.norm(sources - self._centres, axis=2)
        sharpness = _sharpness(found[:, :, 2:], np.where(sky, BANDS, 0).astype("f4"), ways)
        edge = self._middle - (PATCH / 2 - 1.5)
        shown = (np.abs(sources - self._middle) < edge).all(axis=2)
        lowest = (self._centres[:, 1] + PATCH / 2) * self._height / self.size[1]
        sharpness *= (shown & (lowest <= self.bonnet_row + 1))[..., None, None] * self._unit
        return Tracks(
            places,
            np.ascontiguousarray(((sources - self._middle) / self._unit).swapaxes(1, 2)),
            np.ascontiguousarray(sharpness.transpose(0, 2, 3, 1)),
        )

    def _followed(
        self, before: np.ndarray, after: np.ndarray, shifts: np.ndarray, levels: int
    ) -> np.ndarray:
        """For each patch: its source, its tensor, its mismatch, and the redrawing's Jacobian."""
        where = self._pixels + cv2.resize(shifts, self.size)
        redrawn = _sampled(before, where)
        window = PATCH + 1, PATCH + 1
        to, found, _ = cv2.calcOpticalFlowPyrLK(
            after, redrawn, self._centres, None, None, None, window, levels, STOP, 0, 1e-5
        )
        left = np.nan_to_num(to - self._centres).reshape(*self._cells[::-1], 2)
        moved = self._pixels + cv2.resize(left, self.size, interpolation=cv2.INTER_NEAREST)
        one, x, y = _with_slopes(after)
        other, u, v = (_sampled(part, moved) for part in _with_slopes(redrawn))
        # Slopes that the frames share, less those that they do not, so that noise is no detail.
        dx, dy = DOUBT * (x - u), DOUBT * (y - v)
        shared = x * u - dx * dx, (x * v + y * u) / 2 - dx * dy, y * v - dy * dy
        products = *shared, (one - other) ** 2
        means = [cv2.resize(p, self._cells, interpolation=cv2.INTER_AREA).ravel() for p in products]
        around = np.array([[0, 0], [2, 0], [-2, 0], [0, 2], [0, -2]], "f4")
        source, east, west, south, north = _sampled(where, to + around[:, None])
        tensors = np.column_stack(means) * found
        return np.hstack(
            [
                source,
                tensors,
                (east - west) / 4,
                (south - north) / 4,
                np.hypot(*left.reshape(-1, 2).T)[:, None],
            ]
        )

    def _grid(self, step: float) -> np.ndarray:
        across, down = (np.arange(0, side, step) + (step - 1) / 2 for side in self.size)
        return np.stack(np.meshgrid(across, down), axis=-1, dtype="f4")


def _sampled(image: np.ndarray, where: np.ndarray) -> np.ndarray:
    return cv2.remap(image, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _with_slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    across, down = (cv2.Sobel(image, cv2.CV_32F, *way, scale=1 / 8) for way in ((1, 0), (0, 1)))
    return image.astype("f4"), across, down


def _sharpness(found: np.ndarray, faintest: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """(pairs, patches, 2, 2): from a miss in the earlier frame's pixels to standard errors."""
    xx, xy, yy, mismatch, a, c, b, d, drift = np.moveaxis(found, -1, 0)
    mean, half = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    angle = np.arctan2(2 * xy, xx - yy) / 2
    strengths = np.stack([mean + half, mean - half - SLANT * (mean + half)], axis=-1)
    strengths = (strengths - faintest[:, None]).clip(1e-6)
    variances = (mismatch[..., None] + 4) * CORRELATED / PATCH**2 / strengths
    variances += (DRIFT * drift[..., None]) ** 2
    variances[..., 0] += (ASKEW * ways) ** 2 * (variances[..., 1] > WORST_PX**2)
    matched = mismatch < 6 * (xx + yy)
    weights = (matched[..., None] & (variances < WORST_PX**2)) / np.sqrt(variances + BEST_PX**2)
    cos, sin, area = np.cos(angle), np.sin(angle), np.maximum(a * d - b * c, 0.1)
    rows = [[cos * d - sin * c, sin * a - cos * b], [-sin * d - cos * c, cos * a + sin * b]]
    return np.moveaxis(np.array(rows) / area, (0, 1), (2, 3)) * weights[..., None]
