"""Record a run without making the car wait for the disk."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from copycar.host.errors import InputError, in_words
from copycar.host.files import check_folder
from drive.car.state import Control, Telemetry
from drive.control.coach import AFTER_S, BEFORE_S
from drive.log.udacity import schema
from drive.log.udacity.writer import LogWriter
from model.rig import Rig

MOST_WAITING = 2000  # frames: half a minute of a stalled disk, in 30 MB
MOST_HELD = 1000  # frames, in case a client's clock stands still
WRITE_EVERY_S = 0.05


@dataclass(frozen=True, slots=True)
class ServedFrame:
    car: int
    rig: Rig
    telemetry: Telemetry
    control: Control
    by_human: bool
    taken: datetime
    coached: bool = False  # the coach was watching
    rescued: bool = False  # and had a part in the steering

    @property
    def clock_s(self) -> float:
        simulated_s = self.telemetry.time_s
        return self.taken.timestamp() if simulated_s is None else simulated_s


class Hindsight:
    """Holds one car's frames back until it is known whether a rescue followed them."""

    def __init__(self) -> None:
        self._held: deque[ServedFrame] = deque()
        self._rescued_s = -math.inf
        self._heard = datetime.now()

    def add(self, frame: ServedFrame) -> Iterator[tuple[ServedFrame, bool]]:
        """The frames that are now settled, each with whether it lies near a rescue."""
        now_s, self._heard = frame.clock_s, frame.taken
        self._held.append(frame)
        while self._held and (
            now_s - self._held[0].clock_s > BEFORE_S or len(self._held) > MOST_HELD
        ):
            yield self._held.popleft(), False
        if frame.rescued:
            self._rescued_s = now_s
        near = frame.coached and 0 <= now_s - self._rescued_s <= AFTER_S
        while self._held and (near or not frame.coached):
            yield self._held.popleft(), near

    def rest(self) -> list[ServedFrame]:
        return list(self._held)

    @property
    def stale(self) -> bool:
        """Whether the car has fallen silent, so that no rescue can follow what is held."""
        return (datetime.now() - self._heard).total_seconds() > BEFORE_S


class Recorder:
    """Each car gets a recording of its own, begun with its first frame."""

    def __init__(
        self, folder: Path, say: Callable[[str], None], only_rescues: bool, track: str = ""
    ) -> None:
        self.folder, self.only_rescues, self._say, self._track = folder, only_rescues, say, track
        self.frames = self.by_human = self.by_coach = self.dropped = 0
        self._hindsight: defaultdict[int, Hindsight] = defaultdict(Hindsight)
        self.running = True
        self.problem = ""  # why it stopped by itself
        self._writers: dict[int, tuple[LogWriter, datetime]] = {}
        self.folders: list[Path] = []  # one for each car so far
        self._waiting: deque[ServedFrame] = deque()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def add(self, frame: ServedFrame) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(frame)
        else:
            self.dropped += 1

    def stop(self) -> None:
        """What is waiting is still written. `join` waits for that."""
        self.running = False
        self._stopping.set()

    def join(self) -> None:
        self._thread.join()

    @property
    def place(self) -> Path:
        """Where its frames went: a folder further in, if `folder` already held a recording."""
        return self.folders[0] if len(self.folders) == 1 else self.folder

    @property
    def corrections(self) -> int:
        """The rows that a model can learn from."""
        return self.by_human + self.by_coach

    def _run(self) -> None:
        try:
            self._write_until_stopped()
        except (OSError, InputError) as error:
            self.problem = f"Recording stopped, and driving goes on: {in_words(error)}"
            self.running = False
            self._waiting.clear()
            self._say(self.problem)
        self._hindsight.clear()
        if self.frames:
            lost = f" {self.dropped:,} more came too fast for the disk." if self.dropped else ""
            self._say(
                f"Recorded {self.frames:,} frames in {self.place}, "
                f"{self.corrections:,} of them corrections.{lost}"
            )

    def _write_until_stopped(self) -> None:
        check_folder(self.folder)
        last_round = False
        while not last_round:
            # Polling, because waking this thread for a frame would take the GIL from its reply.
            last_round = self._stopping.wait(WRITE_EVERY_S)
            while self._waiting:
                newest = self._waiting.popleft()
                for frame, near_rescue in self._hindsight[newest.car].add(newest):
                    self._write(frame, near_rescue)
            for car in [car for car, one in self._hindsight.items() if last_round or one.stale]:
                for frame in self._hindsight.pop(car).rest():
                    self._write(frame, near_rescue=False)

    def _write(self, frame: ServedFrame, near_rescue: bool) -> None:
        if self.only_rescues and not near_rescue:
            return
        driver = schema.COACH if near_rescue else schema.MODEL
        simulated = timedelta(seconds=frame.telemetry.time_s or 0.0)
        if frame.car not in self._writers:
            writer = LogWriter(self.folder, frame.rig)
            writer.track = self._track
            self._writers[frame.car] = writer, frame.taken - simulated
            self.folders.append(writer.folder)
            self._say(f"Recording into {self.folders[-1]}.")
        writer, start = self._writers[frame.car]
        writer.write(
            [frame.telemetry.jpeg],
            frame.taken if frame.telemetry.time_s is None else start + simulated,
            frame.control,
            frame.telemetry.speed_mps,
            schema.HUMAN if frame.by_human else driver,
        )
        self.frames += 1
        self.by_human += frame.by_human
        self.by_coach += near_rescue and not frame.by_human
