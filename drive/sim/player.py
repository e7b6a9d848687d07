"""The built-in simulator as a drive server's client."""

import math
import time
from collections.abc import Callable

from drive.car.state import Control, Telemetry
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import PLAIN, Loop
from drive.sim.result import Result
from drive.sim.scene import Scene
from drive.sim.world import STEP_S, Lap
from drive.wire.client import Client
from drive.wire.messages import STOPPED
from model import frames

REAL_TIME_STEP_S = 1 / 30
PATIENCE_S = 20.0  # with no server, or no usable reply
SILENCE_S = 4.0  # after which we ask a server whether it is waiting for a namespace join
NO_JOIN = (
    "the server ignores every frame until the client joins a Socket.IO namespace, which Unity "
    "never does, so Unity would stand still too. Current python-socketio behaves so. Serve with "
    "`copycar drive` or `copycar.drive(function)`, or install python-socketio 4.6.1 and "
    "python-engineio 3.13.2 for your own server"
)


class Player:
    """Each reply that it can read earns one frame. Without one, the car keeps its last command.

    Another thread may read `result`, and set `laps`, `stopping` and `manual`, while it plays.
    """

    def __init__(
        self,
        scene: Scene,
        connect: Callable[[], Client],
        fast: bool,
        condition: Condition = PLAIN,
        on_departure: Callable[[int], object] = lambda along_m: None,
    ) -> None:
        self._connect, self._fast, self._on_departure = connect, fast, on_departure
        self._lap = Lap(scene, laps=math.inf, step_s=STEP_S if fast else REAL_TIME_STEP_S)
        self._loop = Loop(self._lap, condition)
        self.car, self.result = self._lap.car, Result()
        self.laps = 1.0
        self.stopping = False
        self.manual: Control | None = None  # as while W or S is held in Unity: no frames are sent
        self._standing = False  # the server says that it has stopped the car on purpose
        self._answered_s = time.perf_counter()

    def play(self, laps: float) -> Result:
        """Connects again whenever the server goes away, as Unity does."""
        self.laps, self._answered_s = laps, time.perf_counter()
        while self._going():
            try:
                client = self._connect()
                try:
                    self._exchange(client)
                finally:
                    client.close()
            except OSError as error:
                if time.perf_counter() - self._answered_s > PATIENCE_S:
                    self.result.gave_up = f"no drive server answers ({error})"
                time.sleep(0.05)
        return self.result

    def _going(self) -> bool:
        laps_left = len(self.result.lap_times_s) < min(self.laps, self._lap.laps)
        return laps_left and not (self.stopping or self.result.gave_up)

    def _exchange(self, client: Client) -> None:
        owed, due_s = 2, time.perf_counter()  # Unity opens with two
        opened_s, heard = due_s, False
        while self._going():
            if owed:
                message = client.message(None if self.manual else self._telemetry())
                for _ in range(owed):
                    client.send(message)
            due_s = max(due_s + REAL_TIME_STEP_S, time.perf_counter())
            owed = self._listen(client, time.perf_counter() + 0.5 if self._fast else due_s)
            now_s = time.perf_counter()
            if not heard and now_s - opened_s > SILENCE_S and client.wants_a_join():
                self.result.gave_up = NO_JOIN
                return
            if owed:
                self._answered_s, heard = now_s, True
            elif now_s - self._answered_s > PATIENCE_S:
                self.result.gave_up = (
                    "the server sends nothing that the simulator can read. It must answer each "
                    "frame with a `steer` event whose steering_angle and throttle are strings"
                )
            if owed or (heard and not self._fast):
                self._advance()

    def _listen(self, client: Client, until_s: float) -> int:
        owed = 0
        while event := client.event(0 if owed and self._fast else until_s - time.perf_counter()):
            name, fields = event
            if name == "steer" and (control := client.control(fields)):
                self._loop.send(control)
                self._standing = STOPPED in fields
                owed += 1
            elif name == "manual":
                owed += 1
        return owed

    def _telemetry(self) -> Telemetry:
        car, control = self.car, self._loop.control
        jpeg = frames.encode(self._loop.frame())
        driving = abs(car.speed_mps), control.steering, max(control.throttle, 0)
        return Telemetry(jpeg, *driving, car.time_s, self._lap.rig)

    def _advance(self) -> None:
        if self._standing or self.manual:
            self._lap.excuse()
        reached = self._loop.advance(self.manual)
        self.result.update(self._loop, self._lap)
        if reached.room_m < 0:
            self._on_departure(reached.place)
