"""What every connection shares, and what the dashboard may change."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from drive.server.coaching import Coaching
from drive.server.latch import Latch
from drive.server.models import Models
from drive.server.recorder import Recorder
from drive.server.timing import Timing
from drive.wire.dialects import Event, Truth
from model.rig import Rig

if TYPE_CHECKING:
    from drive.server.session import Session

RECORDINGS = Path("recordings")
TAKEOVER_S = 0.5  # a page that says nothing for this long has lost control
MOST_FAULTS = 10  # that are kept for the summary


@dataclass(frozen=True)
class Takeover:
    car: int
    page: str
    steering: float
    until_s: float


@dataclass
class ServerState:
    models: Models
    target_mph: float
    timing: Timing
    say: Callable[[str], None]  # it must not block
    folder: Path | None = None  # where to record
    track: str = ""  # the demo's, so that `score` knows a model that has learnt from it
    rig: Rig | None = None  # of a simulator that names none, if the user has
    built_in: bool = False  # the simulator is the demo's, which ends with the server
    sessions: dict[str, "Session"] = field(default_factory=dict)  # by Engine.IO id, oldest first
    coaching: Coaching = field(default_factory=Coaching)
    stopped: bool = False
    latch: Latch | None = None  # where the car outlives the server
    inherited_stop: bool = False  # Stop is on only because the last server left it so
    parking: bool = False  # the server is about to end
    left_rolling: bool = False
    steered_s: float = -math.inf  # when a person last did
    takeover: Takeover | None = None
    recorders: list[Recorder] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    episode: tuple[Event, ...] = ()  # that udacity-gym is asked for
    episode_ignored: bool = False  # another simulator has come, and the user has been told
    truths: dict[str, Truth] = field(default_factory=dict)  # by the fork's name

    @property
    def wanted_mph(self) -> float:
        return 0.0 if self.stopped or self.parking else self.target_mph

    @property
    def helped(self) -> bool:
        return self.steered_s > -math.inf

    def cars(self, now_s: float) -> list["Session"]:
        """Those that are sending, oldest first."""
        return [one for one in self.sessions.values() if one.live(now_s)]

    def set_pace(self, target_mph: float | None, stopped: bool | None) -> None:
        """None leaves one as it is."""
        self.target_mph = self.target_mph if target_mph is None else target_mph
        self.stopped = self.stopped if stopped is None else stopped
        if self.latch and (target_mph, stopped) != (None, None):
            self.inherited_stop = False
            self.latch.set(self.stopped or not self.target_mph)

    def forget_stop_of_absent_car(self) -> None:
        """The last server's Stop was for its car, and not for one that is started later."""
        if self.inherited_stop and not self.sessions:
            self.say("No car was waiting, so Stop is off.")
            self.set_pace(None, False)

    def hand_stop_on(self) -> None:
        """To the next server, counting from now."""
        if self.latch and self.stopped:
            self.latch.set(True)

    @property
    def recorder(self) -> Recorder | None:
        """Where frames go now: one of everything, or else the coach's."""
        return self.recorders[-1] if self.recorders and self.recorders[-1].running else None

    @property
    def recording(self) -> bool:
        return self.recorder is not None and not self.recorder.only_rescues

    def record(self, everything: bool) -> None:
        """Begin or end a recording. Outside one, the coach's rescues alone are recorded."""
        wanted = everything or self.coaching.on
        if (running := self.recorder) and wanted and running.only_rescues != everything:
            return
        if running:
            running.stop()
        if wanted:
            name = f"{'run' if everything else 'rescues'}-{datetime.now():%Y%m%d-%H%M%S}"
            folder = self.folder if everything and self.folder else RECORDINGS / name
            self.recorders.append(Recorder(folder, self.say, not everything, self.track))

    def growing(self) -> list[Path]:
        """The folders that are being recorded into."""
        return [folder for one in self.recorders if one.running for folder in one.folders]

    def finish_recordings(self) -> None:
        """Returns once they are whole on the disk."""
        for recorder in list(self.recorders):
            recorder.stop()
            recorder.join()

    def take_over(self, car: int, page: str, steering: float, now_s: float) -> None:
        self.takeover, self.steered_s = Takeover(car, page, steering, now_s + TAKEOVER_S), now_s

    def hand_back(self, page: str) -> None:
        """Only the page that holds the wheel can: another may be open just to watch."""
        if self.takeover and self.takeover.page == page:
            self.takeover = None

    def takeover_of(self, car: int, now_s: float) -> Takeover | None:
        held = self.takeover
        return held if held and held.car == car and now_s < held.until_s else None

    def note_fault(self, fault: str) -> bool:
        """Whether it is one that has not been seen before."""
        new = fault not in self.faults and len(self.faults) < MOST_FAULTS
        if new:
            self.faults.append(fault)
        return new

    def open(self) -> None:
        self.record(self.folder is not None)
        self.models.watch()

    def close(self) -> None:
        self.models.close()
        self.finish_recordings()
