"""The track for a seed and a theme. Nothing here draws."""

import math

import numpy as np

from copycar.host.errors import InputError
from drive.sim import centre_line
from drive.sim.track import HALF_WIDTH_M, STEP_M, Track, blur, curvatures_of, evenly, nearest_legs
from drive.sim.track_options import TrackOptions

CLEARANCE_M = 34.0  # between parts of a smooth track that are far apart along it
HALF_WIDTHS_M = {"jungle": 4.75, "mountain": 4.5}
# Unity's jungle is laid on a 10 m grid, from these pieces.
GRID_M, CELL_M = 10, 40
CORNERS, TIGHT_CORNERS, S_BENDS = 30, 10, 18
S_BEND_RADIUS_M = 12.5  # which moves the road one grid line sideways in two


def make_track(seed: int, track_options: TrackOptions) -> Track:
    if seed < 0:
        raise InputError(f"a track's number is 0 or more, not {seed}.")
    rng = np.random.default_rng([seed, track_options.hard])
    half_width_m = HALF_WIDTHS_M.get(track_options.theme, HALF_WIDTH_M)
    if isinstance(track_options.centre_line, tuple):
        track = centre_line.of_points(track_options.centre_line, half_width_m)
    elif track_options.centre_line is not None:
        track = centre_line.read(track_options.centre_line, half_width_m)
    elif track_options.theme == "jungle":
        line = _grid_loop(rng, 2 * TIGHT_CORNERS if track_options.hard else TIGHT_CORNERS)
        track = Track(line, _ramps(rng, len(line), 0.47, (0.16, 0.22), 30), half_width_m)
    elif track_options.theme == "mountain":
        line = _winding_loop(rng, 9.5 if track_options.hard else 13)
        track = Track(line, _hills(rng, len(line), 0.16), half_width_m, _banks(line, 0.06))
    elif track_options.theme == "random":
        track = _random_track(rng, track_options.hard)
    else:
        track = Track(
            _smooth_loop(rng, rng.uniform(12, 16) if track_options.hard else rng.uniform(20, 28))
        )
    _check_start(track, *track_options.start)
    return track


def _check_start(track: Track, along_m: float, right_m: float, degrees: float) -> None:
    if not track.closed and abs(math.remainder(degrees, 360)) >= 90:
        raise InputError(
            f"turned by {degrees:g} degrees, the car would drive off the road's near end. To drive "
            "it the other way, reverse its points."
        )
    if not 0 <= along_m < track.length_m:
        raise InputError(
            f"the start is {along_m:g} m along a road of {track.length_m:,.0f} m. "
            "Choose a place on it."
        )
    half_width_m = track.ground_at(along_m).half_width_m
    if abs(right_m) > half_width_m:
        raise InputError(
            f"the start is {abs(right_m):g} m from the centre, and the road's edge is "
            f"{half_width_m:.1f} m from it. Choose a place on the road."
        )


def _random_track(rng: np.random.Generator, hard: bool) -> Track:
    if rng.random() < 0.4:
        line = _grid_loop(rng, int(rng.integers(6, 21)), 1.0 if hard else rng.uniform(1, 1.3))
    else:
        tightest_m = rng.uniform(10, 14) if hard else rng.uniform(11, 35)
        line = _smooth_loop(rng, tightest_m)
    if rng.random() < 0.4:
        heights_m = _ramps(rng, len(line), rng.uniform(0.3, 0.5), (0.1, 0.22), rng.uniform(18, 30))
    else:
        heights_m = _hills(rng, len(line), rng.uniform(0, 0.2))
    half_widths_m = rng.uniform(3.6, 5.2) + rng.uniform(0, 0.6) * _waves(rng, len(line), 25)
    return Track(line, heights_m, half_widths_m, _banks(line, rng.uniform(0, 0.08)))


def _smooth_loop(rng: np.random.Generator, tightest_m: float) -> np.ndarray:
    """A random polygon, its corners rounded until the sharpest has the radius asked for."""
    while True:
        corners = rng.integers(9, 14)
        angles = (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) * 2 * np.pi / corners
        polygon = rng.uniform(0.5, 1, corners) * np.exp(1j * angles * rng.choice([-1, 1]))
        polygon *= rng.uniform(1050, 1250) / np.abs(polygon - np.roll(polygon, 1)).sum()
        outline, low_m, high_m = evenly(polygon), 1.0, 60.0
        for _ in range(14):
            sigma_m = (low_m + high_m) / 2
            line = blur(outline, sigma_m)
            too_sharp = np.abs(curvatures_of(line)).max() > 1 / tightest_m
            low_m, high_m = (sigma_m, high_m) if too_sharp else (low_m, sigma_m)
        line = evenly(line)
        if high_m < 59 and nearest_legs(line, 2.5 * CLEARANCE_M)[0] > CLEARANCE_M:
            return _from_a_straight(line)


def _winding_loop(rng: np.random.Generator, tightest_m: float) -> np.ndarray:
    """A grid loop, enlarged and rounded until no corner is like another."""
    line = evenly(blur(_grid_loop(rng, TIGHT_CORNERS, 1.5), 13))
    radius_m = 1 / np.abs(curvatures_of(line)).max()
    return _from_a_straight(evenly(line * tightest_m / radius_m))


def _from_a_straight(line: np.ndarray) -> np.ndarray:
    return np.roll(line, -int(np.argmin(blur(np.abs(curvatures_of(line)), 20).real)))


def _grid_loop(rng: np.random.Generator, tight_corners: int, scale: float = 1.0) -> np.ndarray:
    """Straights, right-angled corners and S-bends, round the outline of a clump of cells."""
    while True:
        corners = _outline(rng)
        fitted = _fit_pieces(rng, corners, tight_corners)
        if fitted is None:
            continue
        line = _lay_pieces(corners, *fitted) * scale
        line = evenly(blur(evenly(line.conj() if rng.random() < 0.5 else line), 1.0))
        if nearest_legs(line, 45)[0] > 15:
            return _from_a_straight(line)


def _outline(rng: np.random.Generator) -> list[complex]:
    """The corners of a random clump of cells, anticlockwise, in metres."""
    while True:
        loop = [0j, 1 + 0j, 1 + 1j, 1j]
        while len(loop) < 40:  # push one side out by a cell, which makes the loop two longer
            at = int(rng.integers(len(loop)))
            first, second = loop[at - 1], loop[at]
            out = (second - first) * -1j
            if first + out not in loop and second + out not in loop:
                loop[at:at] = [first + out, second + out]
        corners = [
            CELL_M * point
            for at, point in enumerate(loop)
            if loop[at - 1] + loop[(at + 1) % len(loop)] != 2 * point
        ]
        if len(corners) == CORNERS:
            return corners


def _sides(corners: list[complex]) -> tuple[np.ndarray, np.ndarray]:
    """The length and direction of the side that leaves each corner."""
    sides = np.roll(corners, -1) - np.array(corners)
    return np.abs(sides), sides / np.abs(sides)


def _spare_m(corners: list[complex], shifts: np.ndarray, radii_m: np.ndarray) -> np.ndarray:
    """How much of each side is left straight. `shifts` moves its two ends left, in grid lines."""
    lengths_m, ways = _sides(corners)
    turns = (ways / np.roll(ways, 1)).imag  # 1 to the left, at the side's start
    start_m = GRID_M * np.roll(shifts[..., 1], 1, -1) * turns + radii_m
    end_m = np.roll(GRID_M * shifts[..., 0] * turns + radii_m, -1, -1)
    return lengths_m - start_m - end_m - 2 * GRID_M * np.abs(shifts[..., 1] - shifts[..., 0])


def _fit_pieces(
    rng: np.random.Generator, corners: list[complex], tight_corners: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Shifts and radii that give Unity's counts of pieces, by trying small changes."""
    shifts = np.zeros((CORNERS, 2), int)
    radii_m = np.where(rng.permutation(CORNERS) < tight_corners, 10, 20)
    tries = np.arange(64)
    for _ in range(150):
        tried = np.tile(shifts, (len(tries), 1, 1))
        tried[tries, rng.integers(CORNERS, size=len(tries))] = rng.integers(-1, 2, (len(tries), 2))
        bends = np.abs(tried[..., 1] - tried[..., 0]).sum(axis=1)
        fits = (_spare_m(corners, tried, radii_m) >= 0).all(axis=1) & (bends <= S_BENDS)
        best = np.argmax(np.where(fits, bends + 1.5 * rng.random(len(tries)), -1))
        if fits[best]:
            shifts = tried[best]
            if bends[best] == S_BENDS:
                return shifts, radii_m
    return None


def _lay_pieces(corners: list[complex], shifts: np.ndarray, radii_m: np.ndarray) -> np.ndarray:
    _, ways = _sides(corners)
    turns = (ways / np.roll(ways, 1)).imag
    swing_rad = math.asin(GRID_M / S_BEND_RADIUS_M)
    pieces = []  # each a length and a turn to the left
    for turn, radius_m, (start, end), spare_m in zip(
        turns, radii_m, shifts, _spare_m(corners, shifts, radii_m), strict=True
    ):
        before_m = spare_m // (2 * GRID_M) * GRID_M
        bend = [
            (S_BEND_RADIUS_M * swing_rad, way * np.sign(end - start) * swing_rad) for way in (1, -1)
        ]
        pieces += [(radius_m * math.pi / 2, turn * math.pi / 2), (before_m, 0.0)]
        pieces += [*bend * abs(end - start), (spare_m - before_m, 0.0)]
    along_m, heading_rad = np.cumsum([(0.0, 0.0), *pieces], axis=0).T
    count = int(along_m[-1] / STEP_M)
    middles_m = (np.arange(count) + 0.5) * along_m[-1] / count
    steps = np.exp(1j * np.interp(middles_m, along_m, heading_rad)) * along_m[-1] / count
    return np.cumsum(steps - steps.mean())  # the mean is rounding error, which would leave a gap


def _ramps(
    rng: np.random.Generator, count: int, share: float, grades: tuple[float, float], range_m: float
) -> np.ndarray:
    """Level stretches and ramps, with sharp crests between. The start is level."""
    length_m, start_m = count * STEP_M, 25.0
    pairs = round(share * length_m / 70)  # each climb has a like descent, so that the lap closes
    runs_m = rng.uniform(20, 50, pairs)
    runs_m = np.tile(runs_m * share * length_m / 2 / runs_m.sum(), 2)
    rises_m = runs_m * np.outer([1, -1], rng.uniform(*grades, pairs)).ravel()
    orders = rng.permuted(np.tile(np.arange(2 * pairs), (200, 1)), axis=1)
    order = orders[np.abs(np.ptp(rises_m[orders].cumsum(axis=1), axis=1) - range_m).argmin()]
    levels_m = rng.uniform(0.25, 1, 2 * pairs)
    levels_m *= ((1 - share) * length_m - 2 * start_m) / levels_m.sum()
    along_m = start_m + np.stack([levels_m, runs_m[order]], axis=1).cumsum()
    heights_m = np.stack([0 * levels_m, rises_m[order]], axis=1).cumsum()
    return blur(np.interp(np.arange(count) * STEP_M, along_m, heights_m), 3.0).real


def _hills(rng: np.random.Generator, count: int, steepest: float) -> np.ndarray:
    heights_m = _waves(rng, count, 35)
    return heights_m * steepest * STEP_M / np.abs(np.diff(heights_m)).max()


def _waves(rng: np.random.Generator, count: int, sigma_m: float) -> np.ndarray:
    """Smooth, closed and within ±1."""
    waves = blur(rng.standard_normal(count), sigma_m).real
    return waves / np.abs(waves).max()


def _banks(line: np.ndarray, steepest: float) -> np.ndarray:
    """The outside of each corner is raised."""
    return -steepest * np.tanh(30 * blur(curvatures_of(line), 8).real)
