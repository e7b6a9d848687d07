"""Where the sign is within a crop: its margin, and its outline."""

from functools import cache

import cv2
import numpy as np

from training.signs.photos import Box

# GTSRB's crops leave a tenth of the sign's size around it, and at least five pixels.
MARGIN, LEAST_MARGIN_PX = 0.1, 5


def _regular(corners: int, turn_rad: float = 0.0) -> np.ndarray:
    angles = turn_rad + np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([np.cos(angles), np.sin(angles)])


# Corners within a box of ±1, with y downwards.
OUTLINES = {
    "circle": _regular(32),
    "octagon": _regular(8, np.pi / 8) / np.cos(np.pi / 8),
    "diamond": _regular(4),
    "square": np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]),
    "triangle": np.array([[-0.08, -1], [0.08, -1], [1, 0.85], [0.93, 1], [-0.93, 1], [-1, 0.85]]),
}
OUTLINES["yield"] = -OUTLINES["triangle"]


def with_margin(box: Box) -> Box:
    """The crop that GTSRB would have made of a sign. It may reach beyond the photo."""
    left, top, right, bottom = box
    across, down = (max(LEAST_MARGIN_PX, round(MARGIN * s)) for s in (right - left, bottom - top))
    return left - across, top - down, right + across, bottom + down


def filled_share(side_px: float) -> float:
    """How much of the width of such a crop the sign takes up, in steps of a fiftieth."""
    share = min(1 / (1 + 2 * MARGIN), 1 - 2 * LEAST_MARGIN_PX / side_px)
    return round(50 * max(share, 0.5)) / 50


@cache
def mask(shape: str, share: float, size: int) -> np.ndarray:
    """255 within an outline that takes up that share of a square picture's width."""
    corners = (size - 1) / 2 + OUTLINES[shape] * share * size / 2
    inside = np.zeros((size, size), np.uint8)
    cv2.fillPoly(inside, [np.round(16 * corners).astype(np.int32)], 255, shift=4)
    return inside


def blended(front: np.ndarray, back: np.ndarray, where: np.ndarray) -> np.ndarray:
    """`front` where the mask is 255 and `back` where it is 0, with a soft edge."""
    weight = cv2.blur(where.astype(np.float32), (3, 3))
    return cv2.blendLinear(front, back, weight, 255 - weight)


def skew(shape: str, amount: float, rng: np.random.Generator) -> np.ndarray:
    """An affine map that turns and shears an outline, after which it fills its box of ±1 again."""
    turn, across, down = amount * rng.normal(0, (0.25, 0.4, 0.2)).clip(-0.6, 0.6)
    move = np.array([[1, across], [down, 1]]) @ [[1, -turn], [turn, 1]]
    corners = OUTLINES[shape] @ move.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    return np.column_stack([2 * move, -(low + high)]) / (high - low)[:, None]


def paste(image: np.ndarray, front: np.ndarray, where: np.ndarray, move: np.ndarray) -> None:
    """In place. `move` is an affine map from ±1 at the edges of `front` to the image's pixels."""
    reach, half = np.abs(move[:, :2]).sum(axis=1), len(front) / 2
    left, top = np.floor(move[:, 2] - reach).clip(0).astype(int)
    right, bottom = np.ceil(move[:, 2] + reach + 1).clip(0).astype(int)
    under = image[top:bottom, left:right]
    if not under.size:
        return
    front = cv2.blur(front, ((half / reach + 0.2) // 2 * 2 + 1).astype(int).tolist())
    move = move @ [[1 / half, 0, 0.5 / half - 1], [0, 1 / half, 0.5 / half - 1], [0, 0, 1]]
    move[:, 2] -= left, top
    front = cv2.warpAffine(front, move, under.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    under[:] = blended(front, under, cv2.warpAffine(where, move, under.shape[1::-1]))
