"""One car's driver: from telemetry to a command, whatever arrives.

A driver says what it would do, as a `Prediction`. The pilot turns that into a command. So whatever
should stand between the two, such as a coach, is a driver that wraps another.
"""

import math
from dataclasses import dataclass

import numpy as np

from drive.car.state import BadTelemetry, Control, Telemetry, clamp
from drive.car.units import REVERSE_BELOW_MPS
from drive.control.drivers import Driver, Observation
from drive.control.plan import planned_mps
from drive.control.speed import SpeedController, for_curve
from model import frames
from model.prediction import Prediction, Road
from model.rig import UNITY_AUTONOMOUS, Rig

LONGEST_STEP_S = 0.3
PAUSE_S = 1.0  # after a longer gap, someone may have driven the car by hand
COAST_S = 0.5  # how long a fault may last before we brake


@dataclass(frozen=True, slots=True)
class Decision:
    control: Control
    predicted: float | None = None  # the model's steering, even while a person overrides it
    fault: str | None = None
    prediction: Prediction | None = None  # all that the driver said, unless that was faulty


class Pilot:
    """A target of 0 means Stop. Stop and faults outrank a driver's own throttle.

    For a driver that sees the road, the target is a ceiling. Without an `engine`, as in a replay,
    only `Control.wanted_mps` counts, and the pilot spares itself the study of the car's motion.
    """

    def __init__(
        self,
        rig: Rig = UNITY_AUTONOMOUS,
        engine: bool = True,
        reverse_below_mps: float = REVERSE_BELOW_MPS,
    ) -> None:
        self.rig = rig
        self._speed, self._engine = SpeedController(reverse_below_mps), engine
        self._steering = 0.0
        self._clock_s: float | None = None
        self._ahead_s = 0.0  # of the built-in simulator's clock, over the wall clock
        self._faulty_s = 0.0
        self._blind = False  # the last message had no speed

    @property
    def at_rest(self) -> bool:
        """Whether the car stands and has shown what throttle that takes, as `parting` needs."""
        return self._speed.at_rest

    def parting(self) -> Control:
        """The command to leave Unity with, which keeps it for ever.

        It holds a car that is at rest on a slope. Otherwise it lifts the throttle.
        """
        return Control(self._steering, self._speed.standing_throttle if self.at_rest else 0.0)

    def decide(
        self,
        telemetry: Telemetry | BadTelemetry,
        now_s: float,
        driver: Driver,
        target_mps: float,
        human: float | None = None,
    ) -> Decision:
        if isinstance(telemetry, Telemetry) and telemetry.time_s is not None:
            self._ahead_s = telemetry.time_s - now_s
        clock_s = now_s + self._ahead_s
        if isinstance(telemetry, BadTelemetry):
            return self._safely(str(telemetry), telemetry.speed_mps, clock_s, target_mps)
        speed_mps = telemetry.speed_mps
        try:
            frame = frames.decode(telemetry.jpeg, self.rig.camera)
        except frames.BadFrame as fault:
            remedy = (
                ". Use a model of that camera, or describe it with --rig"
                if " instead of " in str(fault)
                else ""
            )
            return self._safely(f"the frame is {fault}{remedy}", speed_mps, clock_s, target_mps)
        return self.drive(driver, frame, speed_mps, clock_s, target_mps, human)

    def drive(
        self,
        driver: Driver,
        frame: np.ndarray,
        speed_mps: float,
        clock_s: float,
        target_mps: float,
        human: float | None = None,
    ) -> Decision:
        seen = Observation(frame, speed_mps, self._since_s(clock_s), self.rig, human)
        return self.follow(driver(seen), speed_mps, clock_s, target_mps, human)

    def follow(
        self,
        prediction: Prediction,
        speed_mps: float,
        clock_s: float,
        target_mps: float,
        human: float | None = None,
    ) -> Decision:
        if not math.isfinite(speed_mps):
            return self._safely("the speed is not finite", None, clock_s, 0.0)
        if human is not None:
            human = clamp(human) if math.isfinite(human) else self._steering
        if fault := _fault_in(prediction):
            if human is None:
                return self._safely(fault, speed_mps, clock_s, target_mps)
            prediction = Prediction(0.0)
        self._observe(speed_mps, clock_s)
        self._faulty_s, predicted = 0.0, clamp(prediction.steering)
        self._steering = predicted if human is None else human
        target_mps = target_mps if 0 < target_mps < math.inf else 0.0
        if target_mps and prediction.throttle is not None:
            control = Control(self._steering, self._speed.obey(clamp(prediction.throttle)))
        else:
            wanted_mps = self._wanted_mps(prediction.road, speed_mps, target_mps)
            control = Control(self._steering, self._speed.hold(wanted_mps), wanted_mps)
        return Decision(control, predicted, None, prediction)

    def _wanted_mps(self, road: Road | None, speed_mps: float, target_mps: float) -> float:
        if road is None:
            return for_curve(target_mps, self._steering - self.rig.vehicle.trim, self.rig.scale)
        pull_mps2 = self._speed.motion.pull_mps2
        return planned_mps(road, target_mps, speed_mps, self._steering, pull_mps2)

    def _safely(
        self, fault: str, speed_mps: float | None, clock_s: float, target_mps: float
    ) -> Decision:
        """Hold the wheel and coast, then stop. With no speed, braking could mean reversing."""
        self._faulty_s += self._observe(speed_mps, clock_s)
        if speed_mps is None:
            throttle = self._speed.give(self.parting().throttle)
        elif self._faulty_s > COAST_S or not target_mps:
            throttle = self._speed.hold(0.0)
        else:
            throttle = self._speed.coast()
        return Decision(Control(self._steering, throttle), fault=fault)

    def _since_s(self, clock_s: float) -> float:
        dt_s = 0.0 if self._clock_s is None else clock_s - self._clock_s
        return max(0.0, min(dt_s, LONGEST_STEP_S))

    def _observe(self, speed_mps: float | None, clock_s: float) -> float:
        """Returns the time since the last frame."""
        paused = self._clock_s is not None and abs(clock_s - self._clock_s) > PAUSE_S
        gap, dt_s, self._clock_s = self._blind or paused, self._since_s(clock_s), clock_s
        self._blind = speed_mps is None
        if speed_mps is not None and self._engine:
            if gap:
                self._speed.resume(speed_mps)
            self._speed.observe(speed_mps, dt_s)
        return dt_s


def _fault_in(prediction: Prediction) -> str | None:
    if not math.isfinite(prediction.steering):
        return "the model's steering is not finite"
    if not math.isfinite(prediction.throttle or 0.0):
        return "the model's throttle is not finite"
    if prediction.road and not all(map(math.isfinite, prediction.road.centre_m.ravel().tolist())):
        return "the model's road is not finite"
    return None
