"""Whether a car that stands needs its throttle.

A car that pushes at a wall reports the same speed as one that is balanced on a climb, and would
race off once free. So the pedal is eased until the car rolls. If it never does, it needs none.
"""

import math
from collections import deque

import numpy as np

from drive.car.pedals import ENGINE_MPS2, REVERSE_MPS2
from drive.car.state import clamp
from drive.control.motion import JITTER_MPS, LATEST_S, Motion

STEEPEST_RAMP_MPS2 = 3.0  # a grade of 32%
LEVEL_MPS2 = 0.05  # a pull below this is noise
SLACK_MPS2 = 0.3  # the pull's estimate wanders by less than this
WATCH_S = 0.8  # for this long the speed must show no trend
PATIENCE_S = 2.5  # a slow car that has not settled by now is rocking against something
GRINDING_MPS = 1.5  # a car that is held may report up to this, on average
CREEP_MPS = 0.02  # the least that counts as rolling
CLEAR_MPS = 0.15  # jitter that hides a slower roll than this is a car grinding on something
EASE_PER_S, EASE_PER_S2 = 0.12, 0.36  # of the pedal: gently at first, as most cars are free
LIFTED_S = 0.7  # a car that gains no speed in this long with no pedal is held, or on the level


class Standstill:
    """One for each stop. Call `push_mps2` on every frame of it."""

    def __init__(self, motion: Motion) -> None:
        self.held = False  # it stands with no pedal
        self._motion = motion
        self._rolled_before = False
        self._speeds: deque[tuple[float, float]] = deque()  # (when, m/s)
        self._clock_s = self._lifted_s = self._slow_s = 0.0
        self._eased_s: float | None = None  # for how long, so far
        self._from_mps2 = self._rolling_mps = 0.0
        self._shown_mps2 = 0.0  # the most that the car may need, with its sign

    @property
    def balanced(self) -> bool:
        """Whether it has rolled for want of the pull that we now believe in."""
        pull_mps2, shown_mps2 = self._motion.pull_mps2, self._shown_mps2
        return bool(shown_mps2) and 0 < pull_mps2 / shown_mps2 <= 1

    def push_mps2(self, dt_s: float) -> float | None:
        """The push while the pedal is eased or lifted, and otherwise None."""
        self._clock_s += dt_s
        self._speeds.append((self._clock_s, abs(self._motion.speed_mps)))
        while len(self._speeds) > 3 and self._clock_s - self._speeds[1][0] >= WATCH_S:
            self._speeds.popleft()
        speeds = [speed_mps for _, speed_mps in self._speeds]
        if self._eased_s is None:
            self._watch(speeds, dt_s)
            return None
        self._eased_s += dt_s
        pedal_mps2 = ENGINE_MPS2 if self._from_mps2 > 0 else REVERSE_MPS2
        rate_mps3 = pedal_mps2 * (EASE_PER_S + EASE_PER_S2 * self._eased_s)
        eased_mps2 = self._eased_s * (pedal_mps2 * EASE_PER_S + rate_mps3) / 2
        left_mps2 = max(abs(self._from_mps2) - eased_mps2, 0.0)
        # One jolt is no roll, and least of all for a car that has been found to be held.
        least_mps = min(speeds[-3:]) / 1.4 if self.held else min(speeds[-2:])
        if least_mps > self._rolling_mps or (self._lifted_s > WATCH_S and _gathering(speeds)):
            self._rolled(speeds[-1], left_mps2, rate_mps3)
            return None
        self._lifted_s = 0.0 if left_mps2 else self._lifted_s + dt_s
        gaining = speeds[-1] > speeds[len(speeds) // 2] + CREEP_MPS
        self.held |= self._lifted_s > LIFTED_S and not gaining
        if self.held:
            self._motion.forget()
            self._rolled_before = False
        return math.copysign(left_mps2, self._from_mps2)

    def _watch(self, speeds: list[float], dt_s: float) -> None:
        """Begin to ease once the speed is only jitter."""
        if speeds[-1] > GRINDING_MPS:
            self._shown_mps2 = 0.0  # the ground may be different where it stops
        most_mps2 = abs(self._motion.pull_mps2) + 2 * SLACK_MPS2
        self._shown_mps2 = clamp(self._shown_mps2, most_mps2)
        slowing = speeds[-1] > 5 * CREEP_MPS and speeds == sorted(speeds, reverse=True)
        slowing &= speeds[-1] < speeds[0]
        slow = not (self.balanced or slowing) and sum(speeds) < GRINDING_MPS * len(speeds)
        self._slow_s = self._slow_s + dt_s if slow else 0.0
        if not slow or self._clock_s < WATCH_S or len(speeds) < 3:
            return
        jitter_mps = np.abs(np.diff(speeds, 2)).mean() / 2
        if np.std(speeds) < CREEP_MPS + 1.5 * jitter_mps or self._slow_s > PATIENCE_S:
            pull_mps2 = min(max(self._motion.pull_mps2, -REVERSE_MPS2), STEEPEST_RAMP_MPS2)
            self._from_mps2 = pull_mps2 if abs(pull_mps2) > LEVEL_MPS2 else 0.0
            self._rolling_mps = float(max(speeds) + max(3 * jitter_mps, np.std(speeds)) + CREEP_MPS)
            self._eased_s = self._lifted_s = self._shown_mps2 = 0.0

    def _rolled(self, speed_mps: float, left_mps2: float, rate_mps3: float) -> None:
        if self._from_mps2 and not self.held:
            # The shortfall has grown steadily, so the speed tells how far.
            short_mps2 = math.sqrt(2 * rate_mps3 * speed_mps) + rate_mps3 * LATEST_S
            if self._lifted_s > LATEST_S:
                short_mps2 = min(short_mps2, 2 * speed_mps / (self._lifted_s - LATEST_S))
            most_mps2 = min(left_mps2 + short_mps2, abs(self._from_mps2)) + SLACK_MPS2
            signed_mps2 = math.copysign(most_mps2, self._from_mps2)
            if abs(self._from_mps2) > SLACK_MPS2 / 2:  # the sign of a weaker one may be wrong
                self._motion.rolled(signed_mps2)
            # After a late roll, or one that a jolt could have faked, it must show it again.
            prompt = abs(self._from_mps2) < min(most_mps2, STEEPEST_RAMP_MPS2 - SLACK_MPS2)
            if prompt and (self._rolled_before or self._rolling_mps < CLEAR_MPS):
                self._shown_mps2 = signed_mps2
            self._rolled_before = prompt
        self.held, self._eased_s = False, None
        self._clock_s = self._slow_s = 0.0
        self._speeds.clear()


def _gathering(speeds: list[float]) -> bool:
    """Whether the speed grows smoothly, as it does once a car has left what shook it."""
    steps = np.diff(speeds)
    return len(steps) > 4 and steps.min() > -JITTER_MPS and steps.sum() > 2 * CREEP_MPS
