"""What a calibration is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model import frames


class CannotCalibrate(Exception):
    """Why not, and what to record."""


@dataclass(frozen=True)
class Footage:
    """One camera's frames in the order of their times, and the log's columns for each."""

    width: int
    height: int
    image: Callable[[int, int], str]  # of a row and a camera
    time_s: np.ndarray
    first: np.ndarray  # the row at which each one's unbroken stretch begins
    steering: np.ndarray
    throttle: np.ndarray  # less any brake
    speed_mps: np.ndarray | None
    usable: np.ndarray  # the rows that may be looked at

    def __len__(self) -> int:
        return len(self.time_s)

    @cached_property
    def step_s(self) -> float:
        waits_s = np.diff(self.time_s)[self.first[1:] == self.first[:-1]]
        return float(np.median(waits_s)) if len(waits_s) else 1.0

    def joined(self, pairs: np.ndarray) -> np.ndarray:
        """Which of those pairs of rows can be compared."""
        inside = pairs.clip(0, len(self) - 1)
        whole = ((inside == pairs) & self.usable[inside]).all(axis=1)
        return whole & (self.first[inside[:, 0]] == self.first[inside[:, 1]])

    def pairs(self, gap: int, most: int) -> np.ndarray:
        """Of rows that far apart, spread evenly over those in which the car may be moving."""
        pairs = np.arange(len(self))[:, None] + [0, gap]
        pairs = pairs[self.joined(pairs)]
        if self.speed_mps is not None:
            pairs = pairs[self.speed_mps[pairs[:, 0]] > 0.2 * np.percentile(self.speed_mps, 90)]
        return spread(pairs, most)

    def expected(self, pairs: np.ndarray) -> np.ndarray:
        """A number in proportion to the way between each pair, as far as the log tells."""
        waits_s = np.diff(self.time_s[pairs])[:, 0]
        return waits_s if self.speed_mps is None else waits_s * self.speed_mps[pairs].mean(axis=1)

    def grey(self, row: int, least: tuple[int, int], camera: int = 0) -> np.ndarray | None:
        return grey(self.image(row, camera), (self.width, self.height), least)

    def stills(self, most: int) -> list[np.ndarray]:
        """Whole frames from all along it."""
        rows = spread(np.flatnonzero(self.usable), most).tolist()
        greys = (self.grey(row, (self.width, self.height)) for row in rows)
        return [one for one in greys if one is not None]


def grey(path: str, size: tuple[int, int], least: tuple[int, int]) -> np.ndarray | None:
    """Reduced to no less than `least`. None where the image is not a whole frame of that size."""
    try:
        if frames.size(picture := frames.load(path)) == size:
            return frames.grey(picture, least)[..., 0]
    except ValueError:
        pass
    return None


def spread(items: np.ndarray, most: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
