"""What every connection shares, and what the dashboard may change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from drive.server.recorder import Recorder
from drive.server.timing import Timing
from model.runtime import Network

TAKEOVER_S = 0.5  # a page that says nothing for this long has lost control


@dataclass
class Cockpit:
    network: Network
    model: Path  # the file as the user named it
    target_mph: float
    timing: Timing
    say: Callable[[str], None]
    folder: Path | None = None  # where to record
    stopped: bool = False
    recorders: list[Recorder] = field(default_factory=list)
    _takeover: tuple[int, float, float] = (-1, 0.0, 0.0)  # the car, its steering, and until when

    @property
    def recorder(self) -> Recorder | None:
        return self.recorders[-1] if self.recorders and self.recorders[-1].running else None

    def record(self, wanted: bool) -> None:
        if wanted and not self.recorder:
            folder = self.folder or Path("recordings", f"run-{datetime.now():%Y%m%d-%H%M%S}")
            self.recorders.append(Recorder(folder, self.say))
        elif not wanted and self.recorder:
            self.recorder.stop()

    def take_over(self, car: int, steering: float, now_s: float) -> None:
        self._takeover = car, steering, now_s + TAKEOVER_S

    def hand_back(self) -> None:
        self._takeover = -1, 0.0, 0.0

    def human_steering(self, car: int, now_s: float) -> float | None:
        taken, steering, until_s = self._takeover
        return steering if taken == car and now_s < until_s else None

    def close(self) -> None:
        self.record(False)
        for recorder in self.recorders:
            recorder.join()
