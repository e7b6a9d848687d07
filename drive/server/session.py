"""One connection's logic, with no sockets in it.

The simulator has no timer: each reply brings exactly one more frame. A lost reply would stall it
for good, and a spare one would leave a frame queueing for good. So we keep one in flight.
Some of its forks stream their frames instead, and then the newest is answered.
"""

import math
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from copycar.host.errors import InputError
from drive.car.state import BadTelemetry, Control, Telemetry, clamp
from drive.car.units import MPS_PER_MPH, mph
from drive.car.vehicle import from_wheel
from drive.control.coach import Advice, Coach
from drive.control.drivers import Driver, Observation
from drive.control.pilot import Decision, Pilot
from drive.server.recorder import ServedFrame
from drive.server.state import ServerState
from drive.wire.dialects import Dialect, Truth, fork_of
from model import frames
from model.prediction import Prediction, Road
from model.rig import UNITY_AUTONOMOUS, Rig

FIRST_NUDGE_S, LAST_NUDGE_S = 0.3, 2.0
MOST_SKIPPED = 200  # in a row: a client that floods us still gets answers
SAY_AGAIN_S = 5.0
SILENT_S = 1.0
LONGEST_FAULT = 300  # characters


class Sample(NamedTuple):
    time_s: float
    steering: float
    predicted: float | None
    throttle: float
    speed_mph: float | None
    latency_ms: float
    by_human: bool
    coach_weight: float


class Session:
    def __init__(self, number: int, state: ServerState, send: Callable[[str, dict], None]) -> None:
        self.number, self._state, self._send = number, state, send
        self.heard_s = self._spoke_s = time.perf_counter()
        self._active = False  # it has sent telemetry
        self._parted = False  # it has had its last command
        self.manual = False
        self.fault: str | None = None
        self.jpeg = b""
        self.road: Road | None = None  # what was seen in that frame
        self.advice: Advice | None = None  # the coach's, on that frame
        self.trace: deque[Sample] = deque(maxlen=120)
        self.dialect = Dialect()
        self._episode = state.episode  # until it has been asked for
        self._pilot = Pilot()
        self._own = Prediction(math.nan)  # the driver's, before the coach has had its say
        self._patience_s = FIRST_NUDGE_S
        self._skipped = 0
        self._withheld = False
        self._said_s = -SAY_AGAIN_S
        self._said: set[str] = set()
        self._raised: BaseException | None = None  # by the driver, on this frame

    def receive(
        self,
        fields: Any,
        began_s: float,
        superseded: Callable[[], bool],
        event: str = Dialect.frames,
    ) -> None:
        """Answer a telemetry message, unless a newer one is already here."""
        if self._parted:
            return
        dialect = self.dialect if self.dialect.name else self._recognised(event, fields)
        if dialect.name and isinstance(fields, dict):
            dialect.witness(event, fields, self._state.truths[dialect.name])
        if event != dialect.frames:
            return
        self.heard_s = self._spoke_s = time.perf_counter()
        self._active, self.manual, self._patience_s = True, fields in (None, {}), FIRST_NUDGE_S
        if self._skipped < MOST_SKIPPED and superseded():
            self._skipped += 1
            return
        self._skipped, self._raised, self.advice = 0, None, None
        if self.manual:
            if not dialect.streams:
                self._send("manual", {})
            return
        try:
            telemetry: Telemetry | BadTelemetry = dialect.read(fields)
        except BadTelemetry as fault:
            telemetry = fault
        target_mps = self._state.wanted_mph * MPS_PER_MPH
        takeover = self._state.takeover_of(self.number, self.heard_s)
        driver = self._driver(telemetry)
        human = from_wheel(takeover.steering, self.rig.vehicle) if takeover else None
        decision = self._pilot.decide(telemetry, self.heard_s, driver, target_mps, human)
        self.advice = driver.advice if isinstance(driver, Coach) and not decision.fault else None
        if isinstance(driver, Coach) and driver.lost:
            self._say_once("The coach does not make out this road, so it cannot help here.")
        self.heard_s = time.perf_counter()  # waiting for a slow driver is not silence
        # A frame that came while we worked is a second one in flight. Only it gets an answer.
        self._withheld = not (self._withheld or dialect.streams) and superseded()
        if not self._withheld and not self._parted:
            self._send(*dialect.command(decision.control, stopped=not target_mps))
            self._note(telemetry, decision, human is not None, began_s)

    @property
    def rig(self) -> Rig:
        return self._pilot.rig

    def live(self, now_s: float) -> bool:
        """Whether it is sending. The simulator leaves its old sockets open."""
        return self._active and now_s - self.heard_s < SILENT_S

    def moving(self, now_s: float) -> bool:
        """Whether we could still slow it down: now, or once W or S is let go."""
        known = bool(self.trace) and self.trace[-1].speed_mph is not None
        return self.live(now_s) and (self.manual or (known and not self._pilot.at_rest))

    def nudge(self, now_s: float) -> None:
        """If nothing has come for a while, ask for a frame without touching the controls."""
        if now_s - self._spoke_s > self._patience_s and not self._parted:
            self._spoke_s, self._patience_s = now_s, min(2 * self._patience_s, LAST_NUDGE_S)
            if not self._active:
                self._start_episode()
            if self.dialect.request:
                self._send(*self.dialect.request)

    def part(self) -> None:
        """Send the last command, which the simulator will keep to for ever."""
        if self.trace and not self._parted:
            control = self._pilot.parting()
            if self.manual:  # it has been driven away from the slope that the pilot knows
                control = Control(control.steering, 0.0)
            self._send(*self.dialect.command(control, stopped=True))
        self._parted = True

    def _recognised(self, event: str, fields: Any) -> Dialect:
        if fork := fork_of(event, fields):
            self.dialect, self._pilot = fork, Pilot(reverse_below_mps=fork.reverse_below_mps)
            if fork.name not in self._state.truths:
                self._state.truths[fork.name] = Truth(
                    departures=0 if fork.tells_departures else None
                )
                self._state.say(f"This is {fork.name}'s simulator.")
            for greeting in fork.greeting:
                self._send(*greeting)
        if event != Dialect.frames:
            self._start_episode()
        elif self._state.episode and not self._state.episode_ignored:
            self._state.episode_ignored = True
            self._state.say("Only udacity-gym takes --track, --weather and --daytime.")
        return self.dialect

    def _start_episode(self) -> None:
        events, self._episode = self._episode, ()
        for event in events:
            self._send(*event)

    def _driver(self, telemetry: Telemetry | BadTelemetry) -> Driver:
        """The model's, inside the coach while that is on."""
        state = self._state
        model = state.models.current
        if isinstance(telemetry, Telemetry):
            self._pilot.rig = telemetry.rig or state.rig or self._likely_rig(telemetry, model.rig)
        return state.coaching.of_car(self.number, model, self._predict) or self._predict

    def _likely_rig(self, telemetry: Telemetry, learnt: Rig | None) -> Rig:
        """The model's own, unless the frames are of Unity's size instead."""
        if learnt is None:
            return UNITY_AUTONOMOUS
        own, unity = (one.camera.shape[1::-1] for one in (learnt, UNITY_AUTONOMOUS))
        with suppress(frames.BadFrame):
            if frames.size(telemetry.jpeg) == unity != own:
                self._say_once(
                    f"warning: the model learnt from frames of {own[0]}x{own[1]}. These are taken "
                    "for Unity's and redrawn, so it may drive badly. If they are not, add --rig."
                )
                return UNITY_AUTONOMOUS
        return learnt

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._state.say(message)

    def _predict(self, seen: Observation) -> Prediction:
        """A driver may be a user's function. Whatever goes wrong in it, the pilot stops the car."""
        try:
            prediction = self._state.models.current.driver(seen)
            math.isfinite(prediction.steering + (prediction.throttle or 0.0))  # numbers, at least
        except (Exception, SystemExit) as error:
            self._raised, prediction = error, Prediction(math.nan)
        self._own = prediction
        return prediction

    def _note(
        self,
        telemetry: Telemetry | BadTelemetry,
        decision: Decision,
        by_human: bool,
        began_s: float,
    ) -> None:
        state, control = self._state, decision.control
        now_s = self._spoke_s = time.perf_counter()
        latency_ms = (now_s - began_s) * 1000
        state.timing.add(now_s, latency_ms)
        own = None if decision.fault else self._own
        predicted = clamp(own.steering) if own and math.isfinite(own.steering) else None
        weight = self.advice.weight if self.advice else 0.0
        speeds = control.throttle, None if telemetry.speed_mps is None else mph(telemetry.speed_mps)
        self.trace.append(
            Sample(now_s, control.steering, predicted, *speeds, latency_ms, by_human, weight)
        )
        self._note_fault(decision.fault, now_s)
        if isinstance(telemetry, Telemetry) and (self._raised or not decision.fault):
            self.jpeg = telemetry.jpeg
            self.road = own.road if own else None
            if self.advice and self.advice.road and not (self.road and self.road.has_edges):
                self.road = self.advice.road
            if not decision.fault and (recorder := state.recorder):
                marks = self.advice is not None, weight > 0
                recorder.add(
                    ServedFrame(
                        self.number, self.rig, telemetry, control, by_human, datetime.now(), *marks
                    )
                )

    def _note_fault(self, fault: str | None, now_s: float) -> None:
        if fault and self._raised:
            fault = _in_words(self._raised)
        if fault and not self.fault and now_s - self._said_s > SAY_AGAIN_S:
            self._said_s, state = now_s, self._state
            state.say(f"Cannot steer: {fault}. Holding the wheel; braking if it lasts.")
            unexplained = self._raised and not isinstance(self._raised, InputError)
            if state.note_fault(fault) and unexplained:
                state.say("".join(traceback.format_exception(self._raised)).rstrip())
        self.fault = fault


def _in_words(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)[:LONGEST_FAULT].rstrip(".")
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    what = traceback.format_exception_only(error)[0].strip()[:LONGEST_FAULT].rstrip(".")
    return f"the driver raised {what} ({Path(frame.f_code.co_filename).name}, line {line})"
