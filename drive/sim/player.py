"""The built-in simulator as a drive server's client."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from drive.car.state import Control, Telemetry
from drive.sim.car import OFF_ROAD_M, Car
from drive.sim.scene import Scene
from drive.wire.client import Client
from model import frames

REAL_TIME_STEP_S, FAST_STEP_S = 1 / 30, 1 / 15
PATIENCE_S = 20.0  # with no server, no usable reply or no progress


@dataclass
class Result:
    lap_times_s: list[float] = field(default_factory=list)
    departures_m: list[int] = field(default_factory=list)  # where along the track
    frames: int = 0
    mean_offset_m: float = 0.0
    max_offset_m: float = 0.0
    gave_up: str = ""

    @property
    def clean(self) -> bool:
        return bool(self.lap_times_s) and not self.departures_m and not self.gave_up

    def __str__(self) -> str:
        laps = len(self.lap_times_s)
        best = f", the best in {min(self.lap_times_s):.1f} s" if laps else ""
        places = ", ".join(f"{place} m" for place in self.departures_m[:12])
        count = len(self.departures_m)
        lines = [
            f"Laps: {laps}{best}.",
            f"Departures from the road: {count}{places and f', at {places}'}.",
            f"Offset from the centre: mean {self.mean_offset_m:.2f} m, "
            f"at most {self.max_offset_m:.2f} m.",
        ]
        return "\n".join(lines + [f"Gave up: {self.gave_up}."] * bool(self.gave_up))


class Player:
    """Each reply that it can read earns one frame. Without one, the car keeps its last command."""

    def __init__(
        self, scene: Scene, connect: Callable[[], Client], fast: bool, delay_s: float = 0.0
    ) -> None:
        self._scene, self._connect, self._fast, self._delay_s = scene, connect, fast, delay_s
        self.car, self.result = Car(scene.track), Result()
        self.stopping = False
        self.patient = False  # someone may stop the car on purpose
        self._control = Control()
        self._on_the_way: deque[tuple[float, Control]] = deque()
        self._furthest_m = self._progress_s = 0.0
        self._answered_s = time.perf_counter()

    def play(self, laps: float) -> Result:
        """Connects again whenever the server goes away, as Unity does."""
        while self._going(laps):
            try:
                client = self._connect()
                try:
                    self._exchange(client, laps)
                finally:
                    client.close()
            except OSError as error:
                if time.perf_counter() - self._answered_s > PATIENCE_S:
                    self.result.gave_up = f"no drive server answers ({error})"
                time.sleep(0.05)
        return self.result

    def _going(self, laps: float) -> bool:
        return not (self.stopping or self.result.gave_up) and len(self.result.lap_times_s) < laps

    def _exchange(self, client: Client, laps: float) -> None:
        owed, due_s = 2, time.perf_counter()  # Unity opens with two
        while self._going(laps):
            if owed:
                message = client.message(self._telemetry())
                for _ in range(owed):
                    client.send(message)
            due_s = max(due_s + REAL_TIME_STEP_S, time.perf_counter())
            owed = self._listen(client, time.perf_counter() + 0.5 if self._fast else due_s)
            if owed:
                self._answered_s = time.perf_counter()
            elif time.perf_counter() - self._answered_s > PATIENCE_S:
                self.result.gave_up = "the server sends nothing that the simulator can read"
            if owed or not self._fast:
                self._advance(FAST_STEP_S if self._fast else REAL_TIME_STEP_S)

    def _listen(self, client: Client, until_s: float) -> int:
        owed = 0
        while event := client.event(0 if owed and self._fast else until_s - time.perf_counter()):
            name, fields = event
            if name == "steer" and (control := client.control(fields)):
                self._on_the_way.append((self.car.time_s + self._delay_s, control))
                owed += 1
            owed += name == "manual"
        return owed

    def _telemetry(self) -> Telemetry:
        car, control = self.car, self._control
        jpeg = frames.encode(self._scene.view(car.pose, car.along_m))
        return Telemetry(
            jpeg, car.speed_mph, control.steering, max(control.throttle, 0), car.time_s
        )

    def _advance(self, dt_s: float) -> None:
        car, end_s = self.car, self.car.time_s + dt_s
        while self._on_the_way and self._on_the_way[0][0] < end_s:
            due_s, control = self._on_the_way.popleft()
            if due_s > car.time_s:
                car.drive(self._control, due_s - car.time_s)
            self._control = control
        car.drive(self._control, end_s - car.time_s)
        self._keep_score()

    def _keep_score(self) -> None:
        car, result, length_m = self.car, self.result, self._scene.track.length_m
        result.frames += 1
        result.mean_offset_m += (abs(car.offset_m) - result.mean_offset_m) / result.frames
        result.max_offset_m = max(result.max_offset_m, abs(car.offset_m))
        if abs(car.offset_m) > OFF_ROAD_M:
            result.departures_m.append(int(car.along_m % length_m))
            car.place(car.along_m)
        if car.along_m >= length_m * (len(result.lap_times_s) + 1):
            result.lap_times_s.append(car.time_s - sum(result.lap_times_s))
        if car.along_m > self._furthest_m + 1:
            self._furthest_m, self._progress_s = car.along_m, car.time_s
        elif car.time_s - self._progress_s > PATIENCE_S and not self.patient:
            result.gave_up = "the car has stopped making progress"
