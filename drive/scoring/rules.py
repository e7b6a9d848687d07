"""How models are to be judged."""

from dataclasses import dataclass, replace

from drive.closed_loop.conditions import CONDITIONS, Condition, condition_named
from drive.scoring.results import Against


@dataclass(frozen=True)
class Rules:
    conditions: tuple[str, ...] = tuple(CONDITIONS)  # the details are taken under the first
    against: Against = "road"
    delay_s: float = 0.0  # this and the next are added to every condition
    pitch_rows: float = 0.0
    speed_mps: float | None = None  # the ceiling; None is as recorded, or on a track the car's top
    coach: bool = False  # it rescues each model, and the rescues are counted
    details: bool = True  # near misses, pushes, the open loop, time per frame, and warnings
    track_laps: bool = True  # of the generated tracks that the recordings came from
    sweep: tuple[str, ...] = ()  # conditions to find the breaking strength of
    most_rows: int | None = None  # of the recordings, in blocks spread over them all
    hasty: bool = False  # the road is looked for through one camera, in every second row
    pictured: int = 0  # how many of each run's first departures get shots

    def condition(self, name: str) -> Condition:
        one = condition_named(name)
        return replace(
            one, delay_s=one.delay_s + self.delay_s, pitch_rows=one.pitch_rows + self.pitch_rows
        )


QUICK = Rules(conditions=("plain",), details=False, track_laps=False)
