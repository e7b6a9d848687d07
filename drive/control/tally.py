"""What the coach saw and did, added up."""

from dataclasses import astuple, dataclass

from copycar.host.console import counted


@dataclass(slots=True)
class Tally:
    warnings: int = 0
    near_misses: int = 0
    departures: int = 0
    rescues: int = 0
    km: float = 0.0
    driven_s: float = 0.0  # with the car moving, as are the times below
    steered_s: float = 0.0
    unsure_s: float = 0.0
    offset_m_s: float = 0.0  # the distance from the centre, summed over the time that it was sure

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def share(self) -> float:
        """Of the time, in which the coach had any part in the steering."""
        return self.steered_s / self.driven_s if self.driven_s else 0.0

    @property
    def mean_offset_m(self) -> float | None:
        sure_s = self.driven_s - self.unsure_s
        return self.offset_m_s / sure_s if sure_s > 0 else None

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
