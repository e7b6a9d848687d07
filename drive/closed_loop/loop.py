"""The closed loop: look, command, move, and put the car back when it strays."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from copycar.host.parallel import Steps
from drive.car.state import Control
from drive.closed_loop.conditions import Condition
from drive.closed_loop.world import Moment, World
from drive.control.drivers import Driver
from drive.control.pilot import Decision, Pilot
from drive.control.speed import STILL_MPS

Watch = Callable[[np.ndarray, Decision, Moment], None]  # the frame seen, what came of it, and when
PLAIN = Condition()


class Loop:
    """A world under a condition, for whoever commands it: a pilot, a server or an agent.

    The car has strayed when less than `margin_m` of its room is left.
    """

    def __init__(self, world: World, condition: Condition = PLAIN, margin_m: float = 0.0) -> None:
        self.world, self.condition, self.margin_m = world, condition, margin_m
        self.now = world.now
        # As the frames are taken. No driver is told of the condition's pitch.
        self.rig = replace(world.rig, cameras=(condition.pitched(world.rig.camera),))
        self.control = Control()  # in force during the last step
        self.interventions: list[Moment] = []
        self.frames = 0
        self.max_offset_m = 0.0
        self._total_offset_m = self._total_change = 0.0
        self._moves = self._changes = 0
        self._sent: tuple[tuple[float, Control], ...] = ()  # each with the time it takes hold
        self._frame: tuple[Moment, np.ndarray] | None = None

    @property
    def mean_offset_m(self) -> float:
        """While the car moves, so that a long Stop does not count."""
        return self._total_offset_m / max(self._moves, 1)

    @property
    def jitter(self) -> float:
        """The mean change of steering from one command to the next."""
        return self._total_change / max(self._changes, 1)

    def frame(self) -> np.ndarray:
        now, camera = self.now, self.rig.camera
        if not (self._frame and self._frame[0] is now):
            self._frame = (
                now,
                self.condition.light(self.world.frame(camera), camera, now.travelled_m),
            )
        return self._frame[1]

    def send(self, control: Control) -> None:
        """It takes hold after the condition's delay, and stays in force until the next does."""
        if self._sent:
            self._total_change += abs(control.steering - self._sent[-1][1].steering)
            self._changes += 1
        self._sent += ((self.now.time_s + self.condition.delay_s, control),)

    def advance(self, by_hand: Control | None = None) -> Moment:
        """One step. Returns where it took the car, even if the car was then put back."""
        world, before = self.world, self.now
        commanded = self._in_force(before.time_s, before.time_s + world.step_s)
        self.control = by_hand or commanded
        world.step(self.control)
        after = self.now = world.now
        self.frames += 1
        if after.speed_mps > STILL_MPS * self.rig.scale:
            self._total_offset_m += abs(after.offset_m)
            self._moves += 1
        self.max_offset_m = max(self.max_offset_m, abs(after.offset_m))
        if after.stretch != before.stretch:
            self._sent = ()
        if after.room_m < self.margin_m:
            self.interventions.append(after)
            world.recentre()
            self.now = world.now
        return after

    def push(self, right_m: float) -> None:
        self.world.push(right_m)
        self.now = self.world.now

    def _in_force(self, start_s: float, end_s: float) -> Control:
        """The mean steering over a step, so that a delay need not be a whole number of steps.

        Pedals do not average, so they are those of the middle of the step.
        """
        while len(self._sent) > 1 and self._sent[1][0] <= start_s:
            self._sent = self._sent[1:]
        if len(self._sent) < 2:
            return self._sent[0][1] if self._sent else Control()
        total, since_s, middle = 0.0, start_s, self._sent[0][1]
        untils = [due_s for due_s, _ in self._sent[1:]] + [end_s]
        for (_, control), until_s in zip(self._sent, untils, strict=True):
            if since_s - start_s < 0.499 * (end_s - start_s):
                middle = control
            until_s = min(until_s, end_s)
            total += control.steering * (until_s - since_s)
            since_s = until_s
        return Control(total / (end_s - start_s), middle.throttle, middle.wanted_mps)


class Run(Loop):
    """The loop, closed by a driver through the same pilot that the server uses."""

    def __init__(
        self,
        world: World,
        driver: Driver,
        condition: Condition = PLAIN,
        margin_m: float = 0.0,
        watch: Watch | None = None,
    ) -> None:
        super().__init__(world, condition, margin_m)
        self.driver, self.watch = driver, watch
        self._pilot = Pilot(world.rig, world.has_engine)

    def steps(self) -> Steps:
        while not self.world.finished:
            self.step()
            yield

    def step(self) -> None:
        now, frame = self.now, self.frame()
        target_mps = self.world.target_mps
        decision = self._pilot.drive(self.driver, frame, now.speed_mps, now.time_s, target_mps)
        if self.watch:
            self.watch(frame, decision, now)
        self.send(decision.control)
        self.advance()

    def fork(self) -> "Run":
        """A twin that goes on from here on its own, unwatched."""
        twin = copy.copy(self)
        twin.world, twin._pilot = copy.copy(self.world), copy.deepcopy(self._pilot)
        twin.driver, twin.interventions, twin.watch = copy.copy(self.driver), [], None
        return twin
