"""How a run was steered, apart from where it strayed."""

import math
from array import array

import numpy as np

from drive.car.state import Control
from drive.closed_loop.world import Moment

WINDOW_S, SAMPLES = 3.0, 30  # a slower move across the road is a choice of line
SETTLING_S = 2.0  # a replay may start it at the road's edge, and the way back is no weave


class Manner:
    """Call `notice` at each frame."""

    def __init__(self) -> None:
        self.own_throttle = False
        self._least, self._most = math.inf, -math.inf
        self._stretch = 0
        self._pieces = [array("d")]  # times and offsets by turns, between jumps of the car

    @property
    def steering_span(self) -> float:
        return max(self._most - self._least, 0.0)

    @property
    def sway_m(self) -> float:
        """The car's RMS distance from its own mean line."""
        gaps_m = [np.zeros(1)]
        for times_s, offsets_m in (np.reshape(one, (-1, 2)).T for one in self._pieces if one):
            even_s = np.arange(times_s[0] + SETTLING_S, times_s[-1], WINDOW_S / SAMPLES)
            if len(even_s) > SAMPLES:
                even_m = np.interp(even_s, times_s, offsets_m)
                line_m = np.convolve(even_m, np.ones(SAMPLES + 1) / (SAMPLES + 1), "valid")
                gaps_m.append(even_m[SAMPLES // 2 : -SAMPLES // 2] - line_m)
        return math.sqrt(np.mean(np.concatenate(gaps_m) ** 2))

    def notice(self, control: Control, now: Moment) -> None:
        self._least = min(self._least, control.steering)
        self._most = max(self._most, control.steering)
        self.own_throttle |= control.wanted_mps is None
        if now.stretch != self._stretch:
            self._stretch = now.stretch
            self.put_back()
        self._pieces[-1].extend((now.time_s, now.offset_m))

    def put_back(self) -> None:
        self._pieces.append(array("d"))
