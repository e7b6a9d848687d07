"""The part of a recording that can be driven through, and what the car is judged against."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

import numpy as np

from copycar.host.errors import InputError
from copycar.host.parallel import ROUND_STEPS
from drive.car.state import PUT_BACK_M
from drive.labelling.road_labels import Labels
from drive.log import faults
from drive.log.path import FEWEST_ROWS, drives, runs
from drive.log.recording import Recording
from model import frames


class NothingToDrive(InputError):
    """A recording holds no rows that a model could be judged on."""


class Replayable:
    """A recording's drivable steps and its frames, shared by all the runs over it.

    With `find_road`, the car is judged against the road that it gives. Without, it is judged
    against the recorded line, which a model must not have driven.
    """

    def __init__(
        self, recording: Recording, find_road: Callable[[Recording], Labels] | None = None
    ) -> None:
        if not (shown := faults.shown(recording)).all():
            recording = recording.take(shown)
        moving = drives(recording)
        if not moving:
            raise NothingToDrive(
                f"{recording.path} has no run of rows in which the car drives forwards."
            )
        self.recording, self.road = recording, find_road(recording) if find_road else None
        usable = _on_road(self.road, recording) if self.road else ~recording.by_model
        spans = [
            np.arange(drive.start + run.start, drive.start + run.stop - 1, dtype=np.int32)
            for drive in moving
            for run in runs(usable[drive])
            if run.stop - run.start >= FEWEST_ROWS
        ]
        if not spans:
            raise NothingToDrive(self._why_unusable())
        self.rows = np.concatenate(spans)  # each step leads from one of these to the row after it
        self.stretch = np.repeat(np.arange(len(spans), dtype=np.int32), list(map(len, spans)))
        self.left_out = sum(d.stop - d.start for d in moving) - len(self.rows) - len(spans)
        self._kept: dict[tuple[int, int], np.ndarray | None] = {}

    @property
    def length_m(self) -> float:
        waits_s = np.diff(self.recording.time_s)[self.rows]
        return float(waits_s @ self.recording.speed_mps[self.rows])

    @lru_cache(maxsize=3 * ROUND_STEPS)  # noqa: B019 - one bound for all the recordings
    def image(self, row: int, which: int) -> np.ndarray | None:
        """Runs advance together, so one round's frames serve them all."""
        if (row, which) in self._kept:
            return self._kept[row, which]
        return frames.read_if_whole(self.recording.images[row, which], self.recording.rig.camera)

    def keep_frames(self, most_bytes: int) -> int:
        """Decode them once, for many models: the centre's first. Returns the bytes that it took."""
        rig = self.recording.rig
        frame_bytes = math.prod(rig.camera.shape)
        wanted = ((row, which) for which in range(len(rig.cameras)) for row in self.rows.tolist())
        self._kept = {at: self.image(*at) for at in islice(wanted, most_bytes // frame_bytes)}
        return len(self._kept) * frame_bytes

    def _why_unusable(self) -> str:
        if self.road:
            return (
                f"the road cannot be made out anywhere in {self.recording.path}. Use "
                "--against line to judge against the recorded driver's line."
            )
        return (
            f"a model drove {self.recording.path}, and a model's own line is no reference. "
            "Leave out --against line to judge against the road."
        )


def _on_road(road: Labels, recording: Recording) -> np.ndarray:
    """The rows at which the recorded car is known to be on the road, and had not just been put."""
    jumped = np.abs(np.diff(road.offset_m, prepend=np.nan)) > PUT_BACK_M * recording.rig.scale
    return (np.abs(road.offset_m) <= road.half_width_m) & ~(jumped & recording.by_model)
