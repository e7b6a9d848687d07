"""How a run was steered, apart from where it strayed."""

import math
from array import array

import numpy as np

from drive.car.state import Control
from drive.closed_loop.world import Moment

WINDOW_S, SAMPLES = 3.0, 30  # a slower move across the road is a choice of line
SETTLING_S = 2.0  # a replay may start it at the road's edge, and the way back is no weave
LEADS_S = (-1.0, -0.5, 0.0, 0.5, 1.0)  # by which a bend may come after the move that it causes
Bends = tuple[np.ndarray, np.ndarray]  # rising places, and the road's curvature at each


class Manner:
    """Call `notice` at each frame."""

    def __init__(self) -> None:
        self.own_throttle = False
        self._least, self._most = math.inf, -math.inf
        self._stretch = 0
        self._pieces = [array("d")]  # times, offsets and places by turns, between jumps of the car

    @property
    def steering_span(self) -> float:
        return max(self._most - self._least, 0.0)

    def sway_m(self, bends: Bends) -> float:
        """The car's RMS distance from its own mean line, less what cutting corners explains."""
        gaps_m, causes = [], []
        for times_s, offsets_m, places in (np.reshape(p, (-1, 3)).T for p in self._pieces if p):
            even_s = np.arange(times_s[0] + SETTLING_S, times_s[-1], WINDOW_S / SAMPLES)
            if len(even_s) > SAMPLES:
                curvatures = np.interp(places, *bends)
                gaps_m.append(_quick(np.interp(even_s, times_s, offsets_m)))
                causes.append([_quick(np.interp(even_s + s, times_s, curvatures)) for s in LEADS_S])
        if not gaps_m:
            return 0.0
        gap_m, cause = np.concatenate(gaps_m), np.concatenate(causes, axis=1).T
        cut_m = cause @ np.linalg.lstsq(cause, gap_m, rcond=None)[0]
        return math.sqrt(np.mean((gap_m - cut_m) ** 2))

    def notice(self, control: Control, now: Moment) -> None:
        self._least = min(self._least, control.steering)
        self._most = max(self._most, control.steering)
        self.own_throttle |= control.wanted_mps is None
        if now.stretch != self._stretch:
            self._stretch = now.stretch
            self.put_back()
        self._pieces[-1].extend((now.time_s, now.offset_m, now.place))

    def put_back(self) -> None:
        self._pieces.append(array("d"))


def _quick(values: np.ndarray) -> np.ndarray:
    """Less their running mean."""
    means = np.convolve(values, np.ones(SAMPLES + 1) / (SAMPLES + 1), "valid")
    return values[SAMPLES // 2 : -SAMPLES // 2] - means
