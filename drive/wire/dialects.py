"""How the Term 1 simulator talks, and how its forks differ. Each connection has one of these."""

import math
from dataclasses import dataclass, replace
from typing import Any

from drive.car.state import BadTelemetry, Control, Telemetry
from drive.car.units import MPS_PER_MPH, REVERSE_BELOW_MPS
from drive.wire.messages import number, read_telemetry, write_control

Event = tuple[str, dict[str, str]]
# The forks that count in m/s kept the stock car's rule that it brakes only at a speed above 5.
FORKS_REVERSE_BELOW_MPS = 5.0
MOST_MPS, MOST_OFFSET_M = 60.0, 50.0
GARBLED = "udacity-gym garbles its numbers on a PC that writes decimal commas; set a decimal point"


@dataclass
class Truth:
    """What a fork has said of its cars, since they connected."""

    laps: int = 0
    departures: int | None = 0  # None where it does not say
    crashes: int = 0
    max_offset_m: float = 0.0  # from the road's centre
    summed_offset_m: float = 0.0
    offsets: int = 0

    @property
    def mean_offset_m(self) -> float | None:
        return self.summed_offset_m / self.offsets if self.offsets else None


class Dialect:
    name = ""
    frames = "telemetry"  # the event that brings them
    streams = False  # they come unasked, rather than one for each reply
    request: Event | None = ("manual", {})  # brings a frame, and leaves the controls alone
    greeting: tuple[Event, ...] = ()
    mps_per_unit = MPS_PER_MPH
    reverse_below_mps = REVERSE_BELOW_MPS
    counters: tuple[tuple[str, str], ...] = ()  # fields that count up, and their names in `Truth`
    tells_departures = True

    def __init__(self) -> None:
        self._counted: dict[str, float] = {}

    def read(self, fields: Any) -> Telemetry:
        return read_telemetry(fields, self.mps_per_unit, fork=bool(self.name))

    def command(self, control: Control, stopped: bool) -> Event:
        return "steer", write_control(control, stopped)

    def witness(self, event: str, fields: dict, truth: Truth) -> None:
        """For every message, even a frame that is too late to be answered."""
        if offset_m := abs(number(fields.get("cte"), MOST_OFFSET_M) or 0):  # 0 without waypoints
            truth.max_offset_m = max(truth.max_offset_m, offset_m)
            truth.summed_offset_m += offset_m
            truth.offsets += 1
        for field, name in self.counters:
            if (now := number(fields.get(field))) is not None:
                more = max(int(now - self._counted.get(field, now)), 0)  # a restart counts anew
                setattr(truth, name, getattr(truth, name) + more)
                self._counted[field] = now


class UdacityGym(Dialect):
    name, frames, streams, request = "udacity-gym", "car_telemetry", True, None
    greeting = (("resume_sim", {}),)  # its own server may have left it paused
    mps_per_unit, reverse_below_mps = 1.0, FORKS_REVERSE_BELOW_MPS
    counters = (("lap", "laps"),)
    incidents = "episode_event"

    def read(self, fields: Any) -> Telemetry:
        if not isinstance(fields, dict) or (number(fields.get("speed"), math.inf) or 0) > MOST_MPS:
            raise BadTelemetry(GARBLED)
        telemetry = super().read(fields)
        clock_ms = number(fields.get("timestamp"), most=1e13)
        return replace(telemetry, time_s=None if clock_ms is None else clock_ms / 1000)

    def command(self, control: Control, stopped: bool) -> Event:
        return "action", write_control(control)

    def witness(self, event: str, fields: dict, truth: Truth) -> None:
        if event == self.incidents:
            truth.departures = (truth.departures or 0) + (fields.get("key") == "out_of_track")
            truth.crashes += fields.get("key") == "collision"
        elif fields.get("lap") != 0:  # as while a track loads
            super().witness(event, fields, truth)

    @staticmethod
    def episode(track: str, weather: str, daytime: str) -> tuple[Event, ...]:
        """It sends nothing from its menu, so these must go out before it is known."""
        wanted = {"track_name": track, "weather_name": weather, "daytime_name": daytime}
        return ("end_episode", {}), ("start_episode", wanted)


class SelfOracle(Dialect):
    name = "SelfOracle"
    counters = (("lapNumber", "laps"), ("tot_obes", "departures"), ("tot_crashes", "crashes"))

    def command(self, control: Control, stopped: bool) -> Event:
        """Without any one of these no frame follows, and after `max_laps` it leaves the track."""
        monitor = {"confidence": "1", "loss": "0", "uncertainty": "0", "max_laps": "1000000"}
        return "steer", write_control(control) | monitor


class PerturbationDrive(Dialect):
    name, streams, tells_departures = "PerturbationDrive", True, False
    mps_per_unit, reverse_below_mps = 1.0, FORKS_REVERSE_BELOW_MPS

    def witness(self, event: str, fields: dict, truth: Truth) -> None:
        super().witness(event, fields, truth)
        hit = fields.get("hit") or "none"
        truth.laps += hit == "end_line_collider"
        truth.crashes += hit not in ("none", "end_line_collider")


EVENTS = Dialect.frames, UdacityGym.frames, UdacityGym.incidents


def fork_of(event: str, fields: Any) -> Dialect | None:
    """By one message."""
    if event != Dialect.frames:
        return UdacityGym()
    if isinstance(fields, dict) and "cte" in fields and "image" in fields:
        if "tot_obes" in fields or "lapNumber" in fields:
            return SelfOracle()
        if "hit" in fields and "pos_x" in fields:
            return PerturbationDrive()
    return None
