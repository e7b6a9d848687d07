"""What the coach saw and did, added up."""

from dataclasses import astuple, dataclass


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
