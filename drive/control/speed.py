"""Throttle and brake.

Two facts about the simulator shape this. Negative throttle reverses below 5 mph, and speed has no
sign. And brakes that are on as the car slows through 5 mph stay on until they are tapped again.
"""

from drive.car.units import REVERSE_BELOW_MPH

GAIN, INTEGRAL_GAIN = 0.1, 0.04  # for each mph of error, and each mph-second
BRAKE_SCALE = 0.025  # the brakes are forty times as strong as the engine
BRAKE_ABOVE_MPH = REVERSE_BELOW_MPH + 1.5
CRAWL_MPH = 7.0  # curves never slow the car below this
STILL_MPH = 0.7
STUCK_S, TAP_S = 2.0, 0.2


def for_curve(target_mph: float, steering: float) -> float:
    """The full speed up to a gentle bend, falling to half of it at full lock."""
    sharpness = max(0.0, abs(steering) - 0.2) / 0.8
    return max(target_mph * (1 - sharpness / 2), min(target_mph, CRAWL_MPH))


class SpeedController:
    def __init__(self) -> None:
        self._integral = 0.0
        self._stuck_s = 0.0
        self._slowest_mph = 0.0  # since braking began; 0 once the car has stopped

    def hold(self, target_mph: float, speed_mph: float, dt_s: float) -> float:
        """PI control. The integral rests while the output is at a limit."""
        self._slowest_mph = speed_mph
        error = target_mph - speed_mph
        wanted = GAIN * error + self._integral
        if 0 < wanted < 1 or (wanted <= 0) == (error > 0):
            self._integral = max(0.0, self._integral + INTEGRAL_GAIN * error * dt_s)
        stuck = speed_mph < STILL_MPH < target_mph
        self._stuck_s = self._stuck_s + dt_s if stuck else 0.0
        if self._stuck_s > STUCK_S:
            if self._stuck_s > STUCK_S + TAP_S:
                self._stuck_s = 0.0
            return -0.05  # frees the brakes, and is too weak to move the car
        if wanted < 0:
            return max(wanted, -1.0) * BRAKE_SCALE if speed_mph > BRAKE_ABOVE_MPH else 0.0
        return min(wanted, 1.0)

    def halt(self, speed_mph: float) -> float:
        """Brake, then use reverse as a brake for just as long as the speed keeps falling."""
        self._integral = self._stuck_s = 0.0
        if speed_mph > BRAKE_ABOVE_MPH:
            self._slowest_mph = speed_mph
            return -BRAKE_SCALE
        if speed_mph < STILL_MPH or speed_mph > self._slowest_mph + 0.3:
            self._slowest_mph = 0.0
        self._slowest_mph = min(self._slowest_mph, speed_mph)
        if not self._slowest_mph:
            return 0.0
        return -BRAKE_SCALE if speed_mph > REVERSE_BELOW_MPH - 0.5 else -0.5
