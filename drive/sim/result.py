"""How a drive in the built-in simulator went."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # commands import this module, and `--help` loads no numpy
    from drive.closed_loop.loop import Loop
    from drive.sim.world import Lap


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

    def update(self, loop: "Loop", lap: "Lap") -> None:
        self.frames, self.lap_times_s = loop.frames, list(lap.lap_times_s)
        self.mean_offset_m, self.max_offset_m = loop.mean_offset_m, loop.max_offset_m
        self.departures_m += [one.place for one in loop.interventions[len(self.departures_m) :]]
        if lap.stalled:
            self.gave_up = "the car has stopped making progress"
