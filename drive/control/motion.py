"""Which way the car is moving, and how hard the slope pulls it. Telemetry reports neither.

Speed has no sign, so two accounts are kept: one in which the car now moves forwards, and one in
which it rolls back. Each has a Kalman filter for the pull, and pays for every change of speed that
it did not foresee. The pedals tell them apart, since throttle slows a car that is rolling back.
"""

import math
from collections import deque
from itertools import pairwise
from typing import NamedTuple

from drive.car.pedals import BRAKE_MPS2, DRAG_PER_S, ENGINE_MPS2, RAMP_S, REVERSE_MPS2, SKID_MPS2
from drive.car.state import clamp
from drive.car.units import PHYSICS_STEP_S, REVERSE_BELOW_MPS, TOP_SPEED_MPS

STEEPEST_MPS2 = 4.5  # twice the steepest ramp, as the pull also takes up errors in the pedals
UNKNOWN = 1.5**2  # the pull's variance before anything has been seen
WINDOW_S = 0.06  # shorter differences of speed mostly show Unity's physics steps
LATEST_S = 0.25  # a command is felt at some time up to this long after it is given
NOISE_MPS2 = 0.08
JITTER_MPS, LOCKED_MPS = 0.003, 0.25  # Unity's speed is never exactly still
FROZEN_MPS = 0.0005
PUMPED_MPS = 0.7  # this near to 5 mph, brakes that come and go would pass for a slope
SMOOTH_MPS = 0.07  # a free car's speed strays from a straight line by less than this
TOP_MPS = TOP_SPEED_MPS - 0.022
# Leads of one account over the other, as logarithms of the odds.
SWAYED, SURE = 1.0, 4.0
MOST = 20.0  # so that the other can always catch up
DEARER_BACKWARDS_PER_S = 0.5  # with nothing to choose between them, a car goes forwards


class _Account(NamedTuple):
    cost: float
    speed_mps: float  # negative backwards
    pull_mps2: float  # positive on a climb
    variance: float  # of the pull


class Motion:
    def __init__(self, reverse_below_mps: float = REVERSE_BELOW_MPS) -> None:
        self.reverse_below_mps = reverse_below_mps
        self.speed_mps = 0.0  # negative backwards
        self.friction_mps2 = 0.0  # of brakes that are known to be stuck on
        self._believed = self._other = _Account(0.0, 0.0, 0.0, UNKNOWN)
        self._commands: deque[tuple[float, float]] = deque(maxlen=400)  # (until when, throttle)
        self._speeds: deque[float] = deque(maxlen=12)  # as reported
        self._clock_s = 0.0
        self._weighed_s: float | None = None

    @property
    def pull_mps2(self) -> float:
        """What slows the car, beside drag and the pedals."""
        return self._believed.pull_mps2

    @property
    def doubt_mps2(self) -> float:
        return math.sqrt(self._believed.variance)

    @property
    def sure(self) -> bool:
        """Of the direction."""
        return self._other.cost > SURE

    @property
    def may_roll_back(self) -> bool:
        """Whether what seems a steep descent could as well be a climb, which it is rolling down."""
        steep = min(-self.pull_mps2, self._other.pull_mps2) > 0.93 * REVERSE_MPS2
        return steep and not self.sure and not self._shake_mps()

    @property
    def cold(self) -> bool:
        """Whether the simulator may have just started, so that the engine is still weak."""
        return self._clock_s < RAMP_S

    def resume(self, speed_mps: float) -> None:
        """After a gap. Unless the speed is as it was, someone else has driven meanwhile."""
        if abs(speed_mps - abs(self.speed_mps)) > 0.2:
            self.forget()

    def forget(self) -> None:
        """Start afresh from the next speed."""
        self._weighed_s = None

    def rolled(self, most_mps2: float) -> None:
        """The car is known to be giving way to a pull of this sign, and at most this strong."""
        self.speed_mps = math.copysign(self.speed_mps, -most_mps2)
        account = self._believed
        speed_mps = math.copysign(account.speed_mps, -most_mps2)
        if speed_mps != account.speed_mps or not 0 < account.pull_mps2 / most_mps2 < 1:
            account = _Account(0.0, speed_mps, most_mps2 / 2, UNKNOWN)
        self._believed = account._replace(variance=max(account.variance, NOISE_MPS2**2))
        self._other = account._replace(cost=MOST, speed_mps=-speed_mps)

    def observe(self, speed_mps: float, throttle: float, dt_s: float) -> None:
        """`throttle` is the last command, given `dt_s` ago."""
        self._clock_s += dt_s
        self._speeds.append(speed_mps)
        self._commands.append((self._clock_s, throttle))
        if self._weighed_s is None:
            self._believed = _Account(0.0, speed_mps, 0.0, UNKNOWN)
            self._other = _Account(min(speed_mps, SURE), -speed_mps, 0.0, UNKNOWN)
            self._weighed_s = self._clock_s
        elif self._clock_s - self._weighed_s >= WINDOW_S:
            while self._commands[0][0] < self._weighed_s - LATEST_S:
                self._commands.popleft()
            self._weigh(speed_mps, self._clock_s - self._weighed_s)
            self._weighed_s = self._clock_s
        self.speed_mps = math.copysign(speed_mps, self._believed.speed_mps)

    def _weigh(self, speed_mps: float, dt_s: float) -> None:
        accounts = self._believed, self._other
        slower_mps, faster_mps = sorted((speed_mps, abs(self._believed.speed_mps)))
        if faster_mps < (LOCKED_MPS if self.friction_mps2 else JITTER_MPS) or slower_mps > TOP_MPS:
            return  # a wall, the brakes or the top speed may hold it, which hides the slope
        throttles = [throttle for _, throttle in self._commands]
        if (
            slower_mps > self.reverse_below_mps
            and faster_mps - slower_mps < FROZEN_MPS
            and throttles[-1] < 0
        ):
            return  # no car ignores this pedal either way, so the simulator has frozen
        if self.cold:
            throttles.append(min(throttles[0], 0.0))
        span = min(throttles), max(throttles)
        shake_mps2 = self._shake_mps() / dt_s
        (best, heir), (second, other_heir) = sorted(
            min(
                (self._after(one, now_mps, span, dt_s, shake_mps2), one is accounts[0])
                for one in accounts
            )
            for now_mps in (speed_mps, -speed_mps)
        )
        # Wavering would shake the pedals, and then neither account could be checked.
        if other_heir and not heir and second.cost < best.cost + SWAYED:
            best, second = second, best
        self._believed = best._replace(cost=0.0)
        self._other = second._replace(cost=min(second.cost - best.cost, MOST))

    def _shake_mps(self) -> float:
        """The error in a change of speed, beyond what the physics steps explain."""
        steps = [after - before for before, after in pairwise(self._speeds)]
        kinks = sorted(abs(after - before) for before, after in pairwise(steps))
        return max(kinks[len(kinks) // 2] - SMOOTH_MPS, 0.0) if len(kinks) > 5 else 0.0

    def _after(
        self,
        old: _Account,
        speed_mps: float,
        throttles: tuple[float, float],
        dt_s: float,
        shake_mps2: float,
    ) -> _Account:
        """The account continued to this speed, with the throttle somewhere in the given span."""
        mean_mps = (old.speed_mps + speed_mps) / 2
        margin_mps = abs(speed_mps - old.speed_mps) / 2 + 0.15  # near 5 mph, either may have acted
        pushes = [
            self._push_mps2(throttle, mean_mps + side_mps)
            for throttle in throttles
            for side_mps in (-margin_mps, margin_mps)
        ]
        push_mps2, spread_mps2 = (max(pushes) + min(pushes)) / 2, (max(pushes) - min(pushes)) / 2
        expected_mps2 = push_mps2 - DRAG_PER_S * mean_mps - old.pull_mps2
        surprise_mps2 = (speed_mps - old.speed_mps) / dt_s - expected_mps2
        noise = NOISE_MPS2**2 + spread_mps2**2 + (PHYSICS_STEP_S / 2 / dt_s * expected_mps2) ** 2
        noise += shake_mps2**2
        variance = min(old.variance + (0.002 + 0.1 * abs(mean_mps)) * dt_s, UNKNOWN)
        on_the_edge = throttles[0] < 0 and abs(mean_mps - self.reverse_below_mps) < margin_mps
        struck = abs(old.pull_mps2 - surprise_mps2) > STEEPEST_MPS2 + 3 * math.sqrt(noise)
        pumped = (
            throttles[0] < 0 <= throttles[1] and abs(mean_mps - self.reverse_below_mps) < PUMPED_MPS
        )
        gain = 0.0 if on_the_edge or pumped or struck else variance / (variance + noise)
        unexplained_mps2 = (
            max(abs(surprise_mps2) - spread_mps2, 0) if on_the_edge else surprise_mps2
        )
        # The logarithm keeps one bump or collision from deciding the matter.
        cost = old.cost + 3 * math.log1p(unexplained_mps2**2 / (variance + noise) / 6)
        if speed_mps < 0:
            cost += DEARER_BACKWARDS_PER_S * dt_s
        pull_mps2 = clamp(old.pull_mps2 - gain * surprise_mps2, STEEPEST_MPS2)
        return _Account(cost, speed_mps, pull_mps2, (1 - gain) * variance)

    def _push_mps2(self, throttle: float, speed_mps: float) -> float:
        if speed_mps > self.reverse_below_mps:
            return max((ENGINE_MPS2 if throttle > 0 else BRAKE_MPS2) * throttle, -SKID_MPS2)
        return (ENGINE_MPS2 if throttle > 0 else REVERSE_MPS2) * throttle - self.friction_mps2
