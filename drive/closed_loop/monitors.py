"""Monitors give each frame a score, and are judged by how well it foretells departures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from drive.car.units import mph
from drive.control.drivers import Driver, Observation, given_what_it_takes
from drive.control.lane_departure import NEAR_M, LaneDeparture

RUN_UP_S = 3.0  # of driving before a failure, or there was no time to warn in
AHEAD_S = (1, 2, 3)

Monitor = Callable[[Observation, float], float]  # from what was seen, and the steering for it


def of_function(name: str, function: Callable[..., Any]) -> Monitor:
    call = given_what_it_takes(function, "frame", "speed_mph", "steering")

    def monitor(seen: Observation, steering: float) -> float:
        answer = call(seen.frame.copy(), mph(seen.speed_mps), steering)
        try:
            score = float(np.asarray(answer, float).item())
        except (TypeError, ValueError):
            score = np.nan
        if np.isnan(score):
            raise InputError(f"a monitor returns one number, and {name} gave {answer!r:.60}.")
        return score

    return monitor


def of_coach(guide: Driver) -> Monitor:
    """For one run: 1 while the coach would warn, and otherwise 0."""
    lane = LaneDeparture()

    def monitor(seen: Observation, steering: float) -> float:
        road = guide(seen).road
        assert road, "the coach needs a road network"
        return float(lane.look(road, seen.speed_mps, seen.dt_s, steering).warning)

    return monitor


@dataclass
class Watched:
    """A drive, and when a monitor warned in it."""

    times_s: list[float] = field(default_factory=list)
    warned: list[bool] = field(default_factory=list)
    failures_s: list[float] = field(default_factory=list)
    least_room_m: float = np.inf

    @property
    def clean(self) -> bool:
        return not self.failures_s and self.least_room_m >= NEAR_M

    @property
    def warned_s(self) -> np.ndarray:
        return np.array(self.times_s)[self.warned]

    @property
    def seconds_warned(self) -> int:
        return len(np.unique(self.warned_s.astype(int)))

    def caught(self, ahead_s: int) -> list[bool]:
        """For each failure that counts: was a warning on in the second from that long before?"""
        run_ups_s = np.diff([0.0, *self.failures_s])
        early_s = np.array(self.failures_s)[run_ups_s >= RUN_UP_S, None] - self.warned_s
        return ((early_s > ahead_s - 1) & (early_s <= ahead_s)).any(axis=1).tolist()


def f3(drives: Sequence[Watched], nominal: Sequence[Watched], ahead_s: int) -> float:
    """Each second of nominal driving with a warning in it is a false positive."""
    caught = [hit for one in drives for hit in one.caught(ahead_s)]
    false = sum(one.seconds_warned for one in nominal)
    return sum(caught) / max(0.9 * len(caught) + 0.1 * (sum(caught) + false), 0.1)
