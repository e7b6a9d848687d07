"""A closed track, as a two-way map between the world and (along, across)."""

import numpy as np

from drive.car.state import Pose

STEP_M = 0.5
HALF_WIDTH_M = 4.0
CLEARANCE_M = 34.0  # between parts of the track that are far apart along it
BRIDGE_M, DIRT_M = 60.0, 90.0


class Track:
    """Points are complex numbers, x + iy. `across` is metres right of the centre line."""

    def __init__(self, seed: int, hard: bool = False) -> None:
        rng = np.random.default_rng([seed, hard])
        self.points = _centre_line(rng, rng.uniform(12, 16) if hard else rng.uniform(20, 28))
        self.step_m = float(np.abs(np.diff(self.points)).mean())
        self.length_m = self.step_m * len(self.points)
        self.tangents = _tangents(self.points)
        self.curvatures = _curvatures(self.points)  # right positive
        # As on the lake, the dirt lies outside a sharp corner, and the bridge on a straight.
        along_m = np.arange(len(self.points)) * self.step_m
        clear = (along_m > 100) & (along_m < self.length_m - 100)
        corner = int(np.argmax(np.abs(self.curvatures) * clear))
        self.dirt_m = float(along_m[corner]) - DIRT_M / 2, float(along_m[corner]) + DIRT_M / 2
        self.dirt_side = -int(np.sign(self.curvatures[corner]))
        clear &= np.abs(along_m - along_m[corner]) > DIRT_M + BRIDGE_M / 2
        bends = _blur(np.abs(self.curvatures), BRIDGE_M / 2).real
        middle_m = float(along_m[np.argmin(np.where(clear, bends, np.inf))])
        self.bridge_m = middle_m - BRIDGE_M / 2, middle_m + BRIDGE_M / 2

    def world_from_track(self, along_m: np.ndarray, across_m: np.ndarray | float) -> np.ndarray:
        near, beyond_m = self._split(along_m)
        return self.points[near] + self.tangents[near] * (beyond_m - 1j * across_m)

    def track_from_world(
        self, points: np.ndarray, guess_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(along, across), with `along` continuing from a nearby guess, past the lap's end too."""
        along_m = guess_m
        for _ in range(3):
            near, beyond_m = self._split(along_m)
            local = (points - self.points[near]) * self.tangents[near].conj()
            stretch = np.maximum(1 + self.curvatures[near] * local.imag, 0.4)
            along_m = along_m - beyond_m + local.real / stretch
        return along_m, -local.imag

    def locate(self, pose: Pose, guess_m: float) -> tuple[float, float]:
        along_m, across_m = self.track_from_world(
            np.array(pose.x_m + 1j * pose.y_m), np.array(guess_m)
        )
        return float(along_m), float(across_m)

    def pose_at(self, along_m: float, across_m: float = 0.0) -> Pose:
        point = complex(self.world_from_track(np.array(along_m), across_m))
        tangent = self.tangents[self._split(np.array(along_m))[0]]
        return Pose(point.real, point.imag, float(np.arctan2(tangent.real, tangent.imag)))

    def _split(self, along_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = np.rint(along_m / self.step_m)
        return steps.astype(int) % len(self.points), along_m - steps * self.step_m


def _centre_line(rng: np.random.Generator, tightest_m: float) -> np.ndarray:
    """A random polygon, its corners rounded until the sharpest has the radius asked for."""
    while True:
        corners = rng.integers(9, 14)
        angles = (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) * 2 * np.pi / corners
        polygon = rng.uniform(0.5, 1, corners) * np.exp(1j * angles * rng.choice([-1, 1]))
        polygon *= rng.uniform(1050, 1250) / np.abs(polygon - np.roll(polygon, 1)).sum()
        outline, low_m, high_m = _evenly(polygon), 1.0, 60.0
        for _ in range(14):
            sigma_m = (low_m + high_m) / 2
            line = _blur(outline, sigma_m)
            too_sharp = np.abs(_curvatures(line)).max() > 1 / tightest_m
            low_m, high_m = (sigma_m, high_m) if too_sharp else (low_m, sigma_m)
        line = _evenly(line)
        if high_m < 59 and _keeps_clear(line):
            return np.roll(line, -int(np.argmin(_blur(np.abs(_curvatures(line)), 20).real)))


def _evenly(loop: np.ndarray) -> np.ndarray:
    closed = np.append(loop, loop[0])
    along_m = np.concatenate([[0], np.abs(np.diff(closed)).cumsum()])
    even_m = np.linspace(0, along_m[-1], int(along_m[-1] / STEP_M), endpoint=False)
    return np.interp(even_m, along_m, closed)


def _blur(loop: np.ndarray, sigma_m: float) -> np.ndarray:
    waves = 2 * np.pi * np.fft.fftfreq(len(loop), STEP_M)
    return np.fft.ifft(np.fft.fft(loop) * np.exp(-((waves * sigma_m) ** 2) / 2))


def _tangents(loop: np.ndarray) -> np.ndarray:
    chords = np.roll(loop, -1) - np.roll(loop, 1)
    return chords / np.abs(chords)


def _curvatures(loop: np.ndarray) -> np.ndarray:
    tangents = _tangents(loop)
    turns = np.angle(np.roll(tangents, 1) / np.roll(tangents, -1))
    return turns / np.abs(np.roll(loop, -1) - np.roll(loop, 1))


def _keeps_clear(loop: np.ndarray) -> bool:
    some = loop[::10]
    apart = np.abs(np.arange(len(some))[:, None] - np.arange(len(some)))
    far_along = np.minimum(apart, len(some) - apart) * 10 * STEP_M > 2.5 * CLEARANCE_M
    return bool(np.abs(some[:, None] - some)[far_along].min() > CLEARANCE_M)
