"""Throttle and brake.

Unity's pedals shape all of this. Negative throttle brakes only while the car goes forwards at over
5 mph. Otherwise it is a weak reverse, which holds a descent of 17% at most. So a climb is held on
the throttle. A steep descent is held by a quirk: if the pedal is lifted in the very physics step in
which the brakes take the car below 5 mph, they stay on until the pedal is tapped again.
"""

from drive.car.pedals import BRAKE_MPS2, DRAG_PER_S, ENGINE_MPS2, REVERSE_MPS2, SKID_MPS2
from drive.car.units import MPS_PER_MPH, REVERSE_BELOW_MPS
from drive.control.motion import Motion
from drive.control.standstill import GRINDING_MPS, STEEPEST_RAMP_MPS2, Standstill

GAIN_PER_S = 1.8  # more than this overshoots when commands are 0.3 s late
CRAWL_MPS = 7 * MPS_PER_MPH  # curves never slow the car below this
WALK_MPS = 4 * MPS_PER_MPH  # slower than this needs reverse, or locked brakes, on a descent
MOVING_OFF_MPS = 1.2
STILL_MPS, REST_S, MEAN_S = 0.5 * MPS_PER_MPH, 1.0, 2.0
DESCENT_MPS2 = 0.9  # beyond this, locking the brakes stops the car sooner than reverse does
LINGER_S = 1.5  # only a descent keeps a stopping car near 5 mph for this long
STUCK_S, TAP_S, TAP = 1.5, 0.1, -0.01


def for_curve(target_mps: float, steering: float, scale: float) -> float:
    """The full speed up to a gentle bend, falling to half of it at full lock."""
    sharpness = max(0.0, abs(steering) - 0.2) / 0.8
    return max(target_mps * (1 - sharpness / 2), min(target_mps, CRAWL_MPS * scale**0.5))


def pedal_for(push_mps2: float, reverse: bool = False) -> float:
    """The throttle that gives this acceleration on the level, drag aside."""
    if push_mps2 >= 0:
        return min(push_mps2 / ENGINE_MPS2, 1.0)
    if reverse:
        return max(push_mps2 / REVERSE_MPS2, -1.0)
    return max(push_mps2, -SKID_MPS2) / BRAKE_MPS2


class SpeedController:
    """For each frame, call `observe`, and then `hold`, `coast`, `obey` or `give`."""

    def __init__(self, reverse_below_mps: float = REVERSE_BELOW_MPS) -> None:
        self.motion = Motion(reverse_below_mps)
        self._walk_mps = WALK_MPS + (reverse_below_mps - REVERSE_BELOW_MPS)
        self._standstill: Standstill | None = None  # while we stop the car
        self._throttle = self._dt_s = 0.0
        self._still_s = self._stuck_s = self._tap_s = self._near_s = 0.0
        self._still_pull_mps2 = 0.0  # the mean over the last few seconds of standing
        self._tries = 0  # at locking the brakes
        self._braking_mps2 = 0.0  # in the present try
        self._lifted_s: float | None = None  # since the pedal was lifted in that try

    @property
    def at_rest(self) -> bool:
        """Whether it stands, and has shown what throttle that takes."""
        if self._standstill and self._standstill.held:
            return abs(self.motion.speed_mps) < GRINDING_MPS
        return self._still_s >= REST_S and (self._balanced or bool(self.motion.friction_mps2))

    @property
    def _balanced(self) -> bool:
        return self._standstill is not None and self._standstill.balanced

    @property
    def standing_throttle(self) -> float:
        """What keeps a car that is at rest where it is."""
        return pedal_for(self._still_pull_mps2, reverse=True) if self._balanced else 0.0

    def resume(self, speed_mps: float) -> None:
        """After a gap, in which someone may have driven the car away from where it stood."""
        self._standstill, self._still_s = None, 0.0
        self.motion.resume(speed_mps)

    def observe(self, speed_mps: float, dt_s: float) -> None:
        self.motion.observe(speed_mps, self._throttle, dt_s)
        self._dt_s = dt_s
        self._still_s = self._still_s + dt_s if speed_mps < STILL_MPS else 0.0
        share = dt_s / min(self._still_s, MEAN_S) if self._still_s > REST_S / 2 else 1.0
        self._still_pull_mps2 += share * (self.motion.pull_mps2 - self._still_pull_mps2)

    def give(self, throttle: float) -> float:
        """Note a command, whoever chose it."""
        if throttle < 0:
            self.motion.friction_mps2 = 0.0
        self._throttle = throttle
        return throttle

    def obey(self, throttle: float) -> float:
        """A driver's own throttle, once any brakes that we locked are free."""
        self._standstill = None
        if self.motion.friction_mps2:
            self._tap_s = TAP_S + self._dt_s
        self._tap_s -= self._dt_s
        return self.give(TAP if self._tap_s > 0 else throttle)

    def coast(self) -> float:
        """No throttle, unless a slow car would soon roll back."""
        slow = self.motion.speed_mps < CRAWL_MPS and self.motion.doubt_mps2 < 1
        pull_mps2 = min(max(self.motion.pull_mps2, 0.0), STEEPEST_RAMP_MPS2)
        return self.give(pedal_for(pull_mps2) if slow and not self.motion.friction_mps2 else 0.0)

    def hold(self, wanted_mps: float) -> float:
        """A speed of 0 stops the car."""
        if (throttle := self._standing(wanted_mps)) is not None:
            return self.give(throttle)
        if self._tapping(wanted_mps):
            return self.give(TAP)
        if (throttle := self._locking(wanted_mps)) is not None:
            return self.give(throttle)
        motion, speed_mps = self.motion, self.motion.speed_mps
        if not wanted_mps and motion.friction_mps2:
            return self.give(0.0)
        push_mps2 = GAIN_PER_S * (wanted_mps - speed_mps) + DRAG_PER_S * speed_mps
        pull_mps2 = motion.pull_mps2 if wanted_mps else min(motion.pull_mps2, STEEPEST_RAMP_MPS2)
        push_mps2 += pull_mps2 + motion.friction_mps2
        if wanted_mps and speed_mps < MOVING_OFF_MPS:  # as if on a climb, until we know better
            push_mps2 += 2 * ENGINE_MPS2 if motion.cold else 1.6 * motion.doubt_mps2
        elif not wanted_mps and speed_mps < self.motion.reverse_below_mps and motion.may_roll_back:
            # Reverse would hardly hold the descent, and would speed the car down the climb.
            push_mps2 = ENGINE_MPS2 if motion.cold else GAIN_PER_S * speed_mps - pull_mps2
        if motion.friction_mps2:
            push_mps2 = max(push_mps2, 0.0)
        # Reverse's pedal would lock the wheels if the car passed 5 mph meanwhile.
        reverse = wanted_mps < self._walk_mps and speed_mps < self.motion.reverse_below_mps
        return self.give(pedal_for(push_mps2, reverse))

    def _standing(self, wanted_mps: float) -> float | None:
        """The throttle while a stopped car shows what it needs, and otherwise None."""
        if wanted_mps or self.motion.friction_mps2:
            self._standstill = None
            return None
        self._standstill = self._standstill or Standstill(self.motion)
        push_mps2 = self._standstill.push_mps2(self._dt_s)
        if push_mps2 is None:
            return None
        self._still_s = 0.0
        return pedal_for(push_mps2, reverse=True)

    def _tapping(self, wanted_mps: float) -> bool:
        """Free the brakes when they are in the way, whether or not we locked them."""
        stuck = wanted_mps and abs(self.motion.speed_mps) < 0.02
        self._stuck_s = self._stuck_s + self._dt_s if stuck else 0.0
        in_the_way = wanted_mps >= self._walk_mps or self._throttle == 1
        if self._stuck_s > STUCK_S or (self.motion.friction_mps2 and in_the_way):
            self._stuck_s, self._tap_s = 0.0, TAP_S
            return True
        self._tap_s -= self._dt_s
        return self._tap_s > 0

    def _locking(self, wanted_mps: float) -> float | None:
        """The throttle while we try to lock the brakes on a descent, and otherwise None.

        Brakes twice as strong as the slope keep the car at 5 mph, and act in every other physics
        step. Lifting the pedal then locks them half of the time, and the speed shows if it did.
        """
        motion = self.motion
        speed_mps, slope_mps2 = motion.speed_mps, -motion.pull_mps2
        over_mps = speed_mps - self.motion.reverse_below_mps
        if motion.friction_mps2:
            if over_mps > 0.089 or speed_mps < -0.134 or slope_mps2 > motion.friction_mps2 - 0.4:
                motion.friction_mps2 = 0.0  # they do not hold after all
            return None
        runaway = slope_mps2 > REVERSE_MPS2 - 0.1 and speed_mps > wanted_mps + STILL_MPS
        near = -0.224 < over_mps < 0.671 and wanted_mps < self._walk_mps
        self._near_s = self._near_s + self._dt_s if near else 0.0
        descent = motion.sure and ((near and slope_mps2 > DESCENT_MPS2) or runaway)
        trying = self._lifted_s is not None or self._near_s > LINGER_S
        if wanted_mps >= self._walk_mps or over_mps > 0.671 or not (trying or descent):
            self._lifted_s = None
            return None
        # Commands are mostly late. One that is not would always lift too soon, so some tries wait.
        early_mps = 0.0 if self._tries % 3 == 2 else 0.027
        if self._lifted_s is not None:
            self._lifted_s += self._dt_s
            if over_mps < -0.134:
                motion.friction_mps2, self._lifted_s = self._braking_mps2, None
                return 0.0
            if over_mps < 0.089 and self._lifted_s < 1:
                return 0.0
            self._lifted_s, self._tries = None, self._tries + 1
        elif -0.067 < over_mps < early_mps and self._braking_mps2 and self._throttle < 0:
            self._lifted_s = 0.0
            return 0.0
        # Each try differs a little, or a steady frame rate could repeat one failure for ever.
        strength = 1.8 + 0.5 * (self._tries * 0.618 % 1)
        gaining_mps2 = slope_mps2 - DRAG_PER_S * self.motion.reverse_below_mps
        self._braking_mps2 = strength * min(max(gaining_mps2, 1.0), 2.3)
        return pedal_for(-self._braking_mps2)
