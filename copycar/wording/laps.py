"""How a live drive went: its laps, and what the coach did."""

from copycar.host.console import counted
from drive.control.tally import Tally
from drive.sim.result import Result

MOST_PLACES = 12


class Laps(Result):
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


class Coached(Tally):
    def __str__(self) -> str:
        if not self.driven_s:
            return "The coach saw no driving."
        did = f"The coach did not have to steer in {self.km:.2f} km."
        if self.rescues:
            did = (
                f"The coach steered {_percent(self.share)} of the time over {self.km:.2f} km, "
                f"in {counted(self.rescues, 'rescue')}."
            )
        saw = (
            f"It gave {counted(self.warnings, 'warning')}, and saw "
            f"{counted(self.near_misses, 'near miss', 'near misses')} and "
            f"{counted(self.departures, 'departure')}."
        )
        sentences = [did, saw]
        if self.mean_offset_m is not None:
            sentences.append(f"The car averaged {self.mean_offset_m:.2f} m from the centre.")
        if self.unsure_s:
            sentences.append(
                f"It was unsure of the road for {_percent(self.unsure_s / self.driven_s)} of the "
                "time, and slowed the car there."
            )
        return " ".join(sentences)


def _percent(share: float) -> str:
    """Never 0% of something that happened."""
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"
