"""Guesses at how a drive will go, from its road and its conditions."""

import functools
import math
from typing import Any

import cv2
import numpy as np

from drive.closed_loop.conditions import GRADED, strengths_in
from drive.search.space import (
    SHAPES,
    THEMES,
    TIGHTEST_PER_M,
    UNVARIED,
    Road,
    bends_of,
    road_of,
)

DARING = 0.3  # how far a guess strays within its doubt


class Guess:
    """A linear guess, plus what is odd about each road. A value at a limit may lie beyond it."""

    def __init__(self, lowest: float, highest: float) -> None:
        self._limits, self._roads = (lowest, highest), dict[Road, int]()
        self._rows: list[tuple[np.ndarray, int, float]] = []

    def add(self, road: Road, conditions: str, value: float) -> None:
        number = self._roads.setdefault(road, len(self._roads))
        self._rows.append((_features(road, conditions), number, value))

    def fit(self) -> None:
        """Without NumPy's BLAS, whose idle threads would spin on the cores that drive."""
        rows, roads, values = map(np.array, zip(*self._rows, strict=True))
        square = cv2.mulTransposed(rows, True) + np.eye(rows.shape[1])
        self._covariance = cv2.invert(square, flags=cv2.DECOMP_CHOLESKY)[1]
        (lowest, highest), counts = self._limits, np.bincount(roads)
        values = wanted = values.clip(lowest, highest)
        odd = np.zeros(len(counts))
        for _ in range(4):
            self._weights = _times(self._covariance, _times(rows.T, wanted - odd[roads]))
            usual = _times(rows, self._weights)
            odd = np.bincount(roads, wanted - usual) / (counts + 1)
            guesses = usual + odd[roads]
            wanted = np.where(guesses.clip(lowest, highest) == values, guesses, values)
        self._odd, self._features = odd, rows
        self._spread = max(0.1, 0.8 * float(np.std(wanted - usual)))

    def odd(self, road: Road) -> float:
        return float(self._odd[self._roads[road]]) if road in self._roads else 0.0

    def of(self, road: Road, conditions: str) -> float:
        return float(_features(road, conditions) @ self._weights) + self.odd(road)

    def under_zero(self, guess: Any) -> Any:
        """The chance of that, given how far off the guesses have been."""
        return 0.5 - 0.5 * np.tanh(guess / (2 * self._spread))

    def drawn(self, rng: np.random.Generator) -> np.ndarray:
        """Weights that might be the true ones."""
        noise = _times(self._features.T, rng.normal(size=len(self._features)))
        noise += rng.normal(size=len(noise))
        return self._weights + DARING * _times(self._covariance, noise)


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("ij,j", matrix, vector)


@functools.lru_cache(maxsize=4096)
def theme_of(road: Road) -> int:
    return THEMES.index({**UNVARIED, **dict(road)}["theme"])


def _features(road: Road, conditions: str) -> np.ndarray:
    return np.concatenate([road_features(road), condition_features(theme_of(road), conditions)])


@functools.lru_cache(maxsize=4096)
def road_features(road: Road) -> np.ndarray:
    p = {**UNVARIED, **dict(road)}
    bends = [(bend / TIGHTEST_PER_M, length_m / 36) for bend, length_m in bends_of(p)]
    tightest, before = max(abs(bend) for bend, _ in bends), 0.0
    found = [3, tightest, tightest**2]
    for bend, length in bends:
        found += [bend / 2, abs(bend - before) / 2, abs(bend) * length]
        before = bend
    found += [(p["width"] - 8) / 2, 4 * (p["grade_1"] - p["grade_2"]), 8 * p["grade_2"]]
    found += [abs(p["offset"] / 1.2 + p["heading"] / 16), 2 * p["pace"] - 1.5, p["dirt"]]
    found += [p["light"] == "evening", p["light"] == "overcast"]
    themes = [p["theme"] == one for one in THEMES]
    return np.array([*found, *themes, *(one * (tightest - 0.6) for one in themes)], float)


@functools.lru_cache(maxsize=4096)
def condition_features(theme: int, conditions: str) -> np.ndarray:
    table = np.zeros((len(GRADED) + 1, len(THEMES) + 1))  # the last row and column are for all
    strengths = strengths_in(conditions)
    for kind, strength in strengths.items():
        harm, row = (strength / 5) ** 2, GRADED.index(kind)
        table[row, -1], table[row, theme] = 2 * harm, 0.7 * harm
        table[-1, [-1, theme]] += harm, 0.5 * harm
    return np.append(table, math.prod(strengths.values()) / 25 * (len(strengths) > 1))


@functools.cache
def strong_conditions(theme: int) -> np.ndarray:
    return np.array([condition_features(theme, f"{kind}:4") for kind in GRADED])


ROAD_FEATURES = len(road_features(road_of(dict.fromkeys(SHAPES, 0))))
