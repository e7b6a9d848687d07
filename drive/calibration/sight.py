"""The camera, and how the car moved, from the frames alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from drive.calibration import geometry
from drive.calibration.footage import CannotCalibrate, Footage, spread
from drive.calibration.geometry import AHEAD, BEND, FORWARD, HORIZON, PACE, TURN, ZOOM, Fit, refined
from drive.calibration.tracking import Tracker

FEWEST_PAIRS, FIRST_PAIRS, PAIRS, LONG_PAIRS = 24, 16, 80, 70
SHORTEST_STEP_S, LONGEST_STEP_S = 0.04, 0.4
GOOD_MOVE, GOOD_SWING = 0.25, 0.15  # forwards and in a bend, as they shift the picture
HORIZONS, PACES = (-0.8, -0.4, 0.0), (0.12, 0.3, 0.6, 1.2)  # from which the search starts
PROBES, WORSE = (0.16, 0.08, -0.04, 0.04), 0.85  # a fit with this share of their support has slid
SWINGS = (-0.4, 0.4)  # of the picture, to try where a turn may have been too quick to follow
BETTER = 1.3  # times the support that another account of a step must have
FISHEYE = -0.2  # a bend from which the search starts too
LONG_TURN_RAD, LONGEST_S = 0.2, 1.0
ALIKE = 0.4  # of the difference between frames at speed. With less, the car may be standing.
FEWEST_PATCHES = 12
BELOW_HORIZON, LEAST_VIEW = 0.05, 0.25  # of the frame's height
STRAIGHT = 0.05  # a lens that seems to bend less than this is taken not to bend at all


@dataclass(frozen=True)
class Sight:
    camera: np.ndarray  # as `geometry` has it
    errors: np.ndarray
    # Steps from all along the footage. Each measure comes with its standard error.
    pairs: np.ndarray
    turn_rad: np.ndarray
    turn_error_rad: np.ndarray
    forward: np.ndarray  # in camera heights
    forward_error: np.ndarray
    views: np.ndarray  # small, of what lies beyond the road as each step begins
    lapped: bool = False  # a whole lap has set the focal length

    def after_lap(self, circles: float) -> "Sight":
        """If a lap seems to turn through more than a circle, the lens is longer by as much."""
        camera = self.camera.copy()
        camera[ZOOM] += np.log(circles)
        camera[[AHEAD, PACE]] *= circles
        turns = self.turn_rad / circles, self.turn_error_rad / circles
        ways = self.forward * circles, self.forward_error * circles
        return Sight(camera, self.errors, self.pairs, *turns, *ways, self.views, lapped=True)


class Viewer:
    """`known` holds the parts of the camera that are not to be found."""

    def __init__(self, footage: Footage, bonnet_row: int, known: Mapping[int, float]) -> None:
        self._footage, self._known = footage, known
        self._tracker = Tracker(footage.width, footage.height, bonnet_row)
        self._detail = cache(self._read)
        self._leeway = 0.3 if footage.speed_mps is None else 0.05
        self._free = set(range(len(geometry.USUAL))) - known.keys()

    def sight(self, steps: int) -> Sight:
        gap = int(np.ceil(SHORTEST_STEP_S / self._footage.step_s))
        fit, pairs, start = self._rough(gap)
        move = np.percentile(np.abs(fit.moves[:, FORWARD]), 70) / np.exp(fit.camera[ZOOM])
        swing = np.percentile(np.abs(fit.moves[:, TURN]), 90) * np.exp(fit.camera[ZOOM])
        times = 1 / max(move / GOOD_MOVE, swing / GOOD_SWING, 1e-3)
        if (longer := int(min(gap * times, LONGEST_STEP_S / self._footage.step_s + 0.5))) > 2 * gap:
            fit, pairs, start = self._rough(gap := longer)
        unit = float(np.median(self._footage.expected(pairs)))
        fit = self._fine(fit, pairs, unit)
        if HORIZON in self._free:
            support, anchored = self._anchored(start, pairs)
            if self._checked(fit.camera, pairs, set())[0] < WORSE * support:
                self._free.remove(HORIZON)
                fit = replace(start, camera=anchored)
                fit = self._fine(self._followed(fit, pairs, 3, {PACE}, 3), pairs, unit)
                fit.errors[HORIZON] = PROBES[-1] / 2

        pairs = self._whole(self._footage.pairs(gap, steps))
        seen = self._moves(fit.camera, pairs, unit)
        shown = seen.explained >= FEWEST_PATCHES
        if shown.sum() < max(FEWEST_PAIRS, len(pairs) / 4):
            raise CannotCalibrate(
                "too little in its frames can be followed from one to the next. Record in better "
                "light, more slowly, or at more frames a second"
            )
        errors = seen.move_errors[shown].T
        turn, forward = seen.moves[shown, TURN], seen.seen_forward[shown]
        measures = turn, errors[TURN], forward, errors[FORWARD]
        return Sight(
            fit.camera, fit.errors, pairs[shown], *measures, self._views(fit, pairs[shown])
        )

    def _views(self, fit: Fit, pairs: np.ndarray) -> np.ndarray:
        horizon = (1 + fit.camera[HORIZON] * self._footage.width / self._footage.height) / 2
        rows = int(max(horizon + BELOW_HORIZON, LEAST_VIEW) * self._tracker.size[1])
        return np.array([cv2.pyrDown(one[:rows]) for one, _ in self._details(pairs)])

    def _moves(self, camera: np.ndarray, pairs: np.ndarray, unit: float) -> Fit:
        """A car on a plain road can seem to stand, so that must explain its frames far better."""
        fit = Fit.guessed(camera, self._footage.expected(pairs) / unit, 2 * self._leeway)
        fit = self._followed(fit, pairs, 3, set(), 3)
        lost = np.flatnonzero(fit.explained < 0.7 * np.percentile(fit.explained, 60))
        for swing in SWINGS if len(lost) else ():
            other = Fit.guessed(camera, fit.expected[lost], fit.leeway)
            other.moves[:, TURN] = swing / np.exp(camera[ZOOM])
            other = self._followed(other, pairs[lost], 3, set(), 3)
            better = other.explained > BETTER * fit.explained[lost]
            fit.moves[lost[better]] = other.moves[better]
            fit.explained[lost[better]] = other.explained[better]
        if self._footage.speed_mps is None and len(alike := np.flatnonzero(~self._differ(pairs))):
            going = replace(fit, moves=fit.moves[alike])
            standing = replace(fit, moves=0 * going.moves)
            supports = [self._supports(one, pairs[alike]) for one in (standing, going)]
            fit.moves[alike[supports[0] > BETTER * supports[1]]] = 0
        return self._followed(fit, pairs, 1, set(), 2)

    def _rough(self, gap: int) -> tuple[Fit, np.ndarray, Fit]:
        """A first fit, its pairs, in all of which the car moves, and where it started from."""
        footage = self._footage
        pairs = self._whole(footage.pairs(gap, 3 * PAIRS // 2))
        if len(pairs := spread(pairs[self._differ(pairs)], PAIRS)) < FEWEST_PAIRS:
            raise CannotCalibrate(
                "it has too few frames in a row in which the car moves. Record a minute or more of "
                "unbroken driving, at 5 frames a second or more"
            )
        expected = footage.expected(pairs)
        start = Fit.guessed(self._start(pairs), expected / np.median(expected), self._leeway)
        fit = self._followed(start, pairs, 3, self._free & {HORIZON, PACE}, 3)
        return self._followed(fit, pairs, 2, self._free - {BEND}, 3), pairs, start

    def _start(self, pairs: np.ndarray) -> np.ndarray:
        """A plain road looks the same at any speed, or at none. Only its bends tell those apart."""
        footage = self._footage
        steering = footage.steering[pairs[:, 0]]
        turning = np.argsort(np.abs(steering - np.median(steering)))[len(pairs) // 3 :]
        some = pairs[spread(np.sort(turning), FIRST_PAIRS)]
        expected = footage.expected(some) / np.median(footage.expected(pairs))
        tall = footage.height / footage.width
        horizons = {self._known.get(HORIZON, one * tall) for one in HORIZONS}
        fits = []
        for horizon, pace in product(sorted(horizons), PACES):
            camera = geometry.USUAL.copy()
            camera[[HORIZON, PACE, *self._known]] = horizon, pace, *self._known.values()
            fits.append(Fit.guessed(camera, expected, min(self._leeway, 0.15)))
        fits = self._best(fits, some, 3, {HORIZON})[:3]
        if BEND in self._free:
            bent = FISHEYE * np.eye(len(geometry.USUAL))[BEND]
            fits += [replace(fit, camera=fit.camera + bent) for fit in fits]
        fits = self._best(fits, some, 2, {HORIZON, PACE})[:3]
        return self._best(fits, some, 1, {HORIZON, PACE, AHEAD})[0].camera

    def _best(self, fits: list[Fit], pairs: np.ndarray, levels: int, free: set[int]) -> list[Fit]:
        """Each is refined, and the best comes first."""
        tried = []
        for fit in fits:
            tracks = self._tracker.tracks(self._details(pairs), fit, levels)
            fit = refined(refined(fit, tracks, (), 1), tracks, free & self._free, 4)
            tried.append((geometry.support(fit, tracks).sum(), fit))
        return [fit for _, fit in sorted(tried, key=lambda one: -one[0])]

    def _anchored(self, start: Fit, pairs: np.ndarray) -> tuple[float, np.ndarray]:
        """The horizon with most support. Through an odd lens, a fit can slide off it."""
        best, down = self._checked(start.camera, pairs, {PACE}), np.eye(len(start.camera))[HORIZON]
        for probe in PROBES:
            other = self._checked(best[1] + probe * down, pairs, {PACE})
            best = max(best, other, key=lambda one: one[0])
        return best

    def _checked(
        self, camera: np.ndarray, pairs: np.ndarray, free: set[int]
    ) -> tuple[float, np.ndarray]:
        """Its support in a few of the pairs, once its `free` parts have been refined."""
        expected, some = self._footage.expected(pairs), spread(np.arange(len(pairs)), FIRST_PAIRS)
        fit = Fit.guessed(camera, expected[some] / np.median(expected), self._leeway)
        (fit,) = self._best([fit], pairs[some], 3, free)
        return float(self._supports(fit, pairs[some]).sum()), fit.camera

    def _supports(self, fit: Fit, pairs: np.ndarray) -> np.ndarray:
        return geometry.support(fit, self._tracker.tracks(self._details(pairs), fit, 1))

    def _fine(self, fit: Fit, pairs: np.ndarray, unit: float) -> Fit:
        fit, pairs = self._with_long_pairs(fit, pairs, unit)
        fit = self._followed(fit, pairs, 3, set(), 2)
        fit = self._followed(fit, pairs, 2, self._free, 5)
        if BEND in self._free and fit.camera[BEND] * np.exp(2 * fit.camera[ZOOM]) > -STRAIGHT:
            fit.camera[BEND] = 0
            return self._followed(fit, pairs, 1, self._free - {BEND}, 5)
        return self._followed(fit, pairs, 1, self._free, 5)

    def _with_long_pairs(self, fit: Fit, pairs: np.ndarray, unit: float) -> tuple[Fit, np.ndarray]:
        """The lens shows in how far things move at the frame's edges, over a large turn."""
        order, gap = np.argsort(fit.moves[:, TURN]), int(np.ptp(pairs[0]))
        chosen = np.unique([*order[: LONG_PAIRS // 2], *order[-LONG_PAIRS // 2 :]])
        most = max(LONGEST_S / self._footage.step_s / gap, 2)
        times = (LONG_TURN_RAD / (np.abs(fit.moves[chosen, TURN]) + 1e-6)).clip(2, most).astype(int)
        longer = pairs[chosen, :1] + gap * np.column_stack([-(times // 2), times - times // 2])
        kept = self._footage.joined(longer)
        kept[kept] = self._readable(longer[kept])
        moves = (fit.moves[chosen] * times[:, None] * [1, 1, 0, 0])[kept]
        pairs = np.vstack([pairs, longer[kept]])
        order = np.argsort(pairs[:, 0], kind="stable")
        expected = self._footage.expected(pairs[order]) / unit
        fit = replace(fit, moves=np.vstack([fit.moves, moves])[order], expected=expected)
        return fit, pairs[order]

    def _followed(
        self, fit: Fit, pairs: np.ndarray, levels: int, free: set[int], steps: int
    ) -> Fit:
        return refined(fit, self._tracker.tracks(self._details(pairs), fit, levels), free, steps)

    def _read(self, row: int) -> np.ndarray | None:
        grey = self._footage.grey(row, self._tracker.size)
        return None if grey is None else self._tracker.detail(grey)

    def _details(self, pairs: np.ndarray) -> np.ndarray:
        return np.array([[self._detail(row) for row in pair] for pair in pairs.tolist()])

    def _readable(self, pairs: np.ndarray) -> np.ndarray:
        found = [self._detail(row) is not None for row in pairs.ravel().tolist()]
        return np.array(found[::2], bool) & np.array(found[1::2], bool)

    def _whole(self, pairs: np.ndarray) -> np.ndarray:
        return pairs[self._readable(pairs)]

    def _differ(self, pairs: np.ndarray) -> np.ndarray:
        changes = [np.abs(one.astype("i2") - other).mean() for one, other in self._details(pairs)]
        return np.array(changes) > ALIKE * np.percentile([0, *changes], 90)
