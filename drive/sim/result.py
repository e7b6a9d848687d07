"""How a drive in the built-in simulator went."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # commands import this module, and `--help` loads no numpy
    from drive.closed_loop.loop import Loop
    from drive.sim.world import Lap

MOST_PLACES = 12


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

    def __str__(self) -> str:
        laps = f"Laps: {len(self.lap_times_s)}"
        if self.lap_times_s:
            laps += f", the best in {min(self.lap_times_s):.1f} s"
        departures = f"Departures from the road: {len(self.departures_m)}"
        if self.departures_m:
            departures += ", at " + ", ".join(f"{at} m" for at in self.departures_m[:MOST_PLACES])
        if len(self.departures_m) > MOST_PLACES:
            departures += " and later"
        offsets = f"mean {self.mean_offset_m:.2f} m, at most {self.max_offset_m:.2f} m"
        lines = [laps, departures, f"Offset from the centre: {offsets}"] if self.frames else []
        if self.gave_up:
            lines.append(f"Gave up: {self.gave_up}")
        return "\n".join(f"{line}." for line in lines or ["The car did not drive"])
