"""What a calibration found, and how surely."""

from dataclasses import dataclass, field
from typing import Any

from model.rig import Rig

SURE_CORRELATION = 0.85


@dataclass(frozen=True)
class Calibration:
    values: dict[str, Any]  # as a rig's file has them
    stated: list[str]  # the names of those that the user gave
    # How far out `horizon_row` and `field_of_view_deg` may be, and the `turn`, as a share.
    errors: dict[str, float] = field(default_factory=dict)
    correlation: float | None = None  # of the turns that the steering foretells, and those seen
    size_known: bool = True  # if not, lengths and speeds are true only in camera heights
    doubts: list[str] = field(default_factory=list)  # each with what to do
    fault: str = ""  # why there is none, and what to record. `values` are then a stand-in's.
    belied: str = ""  # how the frames contradict what is stated
    file: str = ""  # in which values can be stated

    @property
    def rig(self) -> Rig:
        return Rig.from_json(self.values)

    @property
    def sure(self) -> bool:
        return not (self.fault or self.doubts or self.belied)
