"""How models are to be judged."""

from dataclasses import dataclass, replace

from drive.car.units import MPS_PER_MPH
from drive.closed_loop.conditions import CONDITIONS, Condition, condition_named
from drive.scoring.results import Against

SERVER_MPS = 15 * MPS_PER_MPH  # `copycar drive` goes no faster unless it is asked to


@dataclass(frozen=True)
class Rules:
    conditions: tuple[str, ...] = tuple(CONDITIONS)  # the details are taken under the first
    against: Against = "road"
    delay_s: float = 0.0  # this and the next are added to every condition
    pitch_rows: float = 0.0
    speed_mps: float | None = None  # the ceiling; None is the usual one for each kind of world
    coach: bool = False  # it rescues each model, and the rescues are counted
    details: bool = True  # near misses, pushes, the open loop, time per frame, and warnings
    sweep: tuple[str, ...] = ()  # conditions to find the breaking strength of
    most_rows: int | None = None  # shared in proportion among the recordings, from their starts
    pictured: int = 0  # how many of each run's first departures get shots

    def condition(self, name: str) -> Condition:
        one = condition_named(name)
        return replace(
            one, delay_s=one.delay_s + self.delay_s, pitch_rows=one.pitch_rows + self.pitch_rows
        )


QUICK = Rules(conditions=("plain",), details=False)
