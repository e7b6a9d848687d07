"""What twins of a run show: how it recovers from a push, and how often it nearly strays.

A twin is forked from the run, so it costs only the steps in which the two differ. `notice` follows
each step of the run. `catch_up` drives the twins as far as the run has come: after each step, or,
for a driver with a memory, only once the run is over.
"""

import math
import statistics
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from copycar.host.parallel import Steps
from drive.closed_loop.loop import Run
from drive.closed_loop.world import Moment
from drive.replay.world import NEAR_M

PUSH_M = 0.75
SETTLED = 0.2  # of the push
WATCH_S, EVERY_S, FIRST_S = 6.0, 12.0, 1.0


@dataclass
class _Push:
    twin: Run
    right_m: float
    start: Moment
    strays: int  # of the run, before it
    unpushed: deque[tuple[float, float]] = field(default_factory=deque)  # (seconds, offset_m)
    begun: bool = False
    away_s: float = 0.0
    swing: float = 0.0


class Pushes:
    """The gap between a pushed twin and the run is the model's own response, whatever the
    recorded driver did meanwhile."""

    def __init__(self, run: Run, restart: Callable[[], object]) -> None:
        self._run, self._restart = run, restart
        self._watched: _Push | None = None
        self._undriven: deque[_Push] = deque()
        self._due_s, self._right_m = FIRST_S, PUSH_M * run.rig.scale
        self._settles_s: list[float] = []
        self._overshoots: list[float] = []

    @property
    def settle_s(self) -> float | None:
        """The median time until it stays near its own line. Infinite if it mostly does not."""
        return statistics.median(self._settles_s) if self._settles_s else None

    @property
    def overshoot(self) -> float | None:
        """The median swing to the other side, as a share of the push."""
        return statistics.median(self._overshoots) if self._overshoots else None

    def notice(self) -> None:
        run, now, push = self._run, self._run.now, self._watched
        if push is None:
            if now.time_s >= self._due_s and not run.world.finished:
                self._start()
        elif now.stretch != push.start.stretch or len(run.interventions) > push.strays:
            self._undriven.pop()  # nothing is left to compare it with
            self._watched, self._due_s = None, now.time_s + FIRST_S
        else:
            push.unpushed.append((now.time_s - push.start.time_s, now.offset_m))
            if push.unpushed[-1][0] >= WATCH_S:
                self._watched = None

    def catch_up(self) -> Steps:
        while self._undriven and (push := self._undriven[0]).unpushed:
            if not push.begun:
                push.begun = True
                self._restart()
            elapsed_s, offset_m = push.unpushed.popleft()
            if not push.twin.world.finished:
                push.twin.step()
            gap = (push.twin.now.offset_m - offset_m) / push.right_m
            push.swing = max(push.swing, -gap)
            if abs(gap) > SETTLED:
                push.away_s = elapsed_s
            if elapsed_s >= WATCH_S:
                self._settles_s.append(math.inf if abs(gap) > SETTLED else push.away_s)
                self._overshoots.append(push.swing)
                self._undriven.popleft()
            yield

    def _start(self) -> None:
        run, twin = self._run, self._run.fork()
        self._right_m, self._due_s = -self._right_m, run.now.time_s + EVERY_S
        twin.margin_m = -math.inf
        twin.push(self._right_m)
        self._watched = _Push(twin, self._right_m, run.now, len(run.interventions))
        self._undriven.append(self._watched)


class NearMisses:
    """The run again with less room, which is the same run until it first comes near the edge."""

    def __init__(self, run: Run, restart: Callable[[], object]) -> None:
        self._run, self._restart = run, restart
        self._twin: Run | None = None
        self._near_m = NEAR_M * run.rig.scale
        self._begun = False

    @property
    def count(self) -> int:
        return 1 + len(self._twin.interventions) if self._twin else 0

    def notice(self) -> None:
        run = self._run
        if self._twin is None and (run.now.room_m < self._near_m or run.interventions):
            twin = self._twin = run.fork()
            twin.margin_m = self._near_m
            twin.world.recentre()
            twin.now = twin.world.now

    def catch_up(self) -> Steps:
        twin, run = self._twin, self._run
        while twin and not twin.world.finished and (twin.frames < run.frames or run.world.finished):
            if not self._begun:
                self._begun = True
                self._restart()
            twin.step()
            yield
