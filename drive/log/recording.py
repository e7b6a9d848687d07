"""A recording in memory: one array for each column."""

import hashlib
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from drive.calibration.result import Calibration
from drive.car.units import MPS_PER_MPH
from drive.log.images import NONE, Images
from model.rig import UNITY_TRAINING, Rig

GAP_S = 0.3  # the simulator logs at 8 to 15 Hz, so a longer wait means that recording was paused


@dataclass(frozen=True)
class Recording:
    path: Path  # the log
    origin: str  # what a user would type to open these rows again
    rows: np.ndarray  # each row's number in the log, from 0, not counting a header
    images: Images  # centre, left and right
    time_s: np.ndarray  # from the log or its images' names; estimated where `timed` is false
    steering: np.ndarray
    throttle: np.ndarray
    brake: np.ndarray
    speed_mph: np.ndarray  # as logged, since the rows' checksums hold it; see `speed_logged`
    by_model: np.ndarray  # true where a model steered
    by_coach: np.ndarray  # true where the coach did, which is learnt from as a person's driving is
    skipped: np.ndarray  # true where skip.txt leaves the row out, or it is deleted
    timed: bool = True
    served: bool = False  # the server recorded it
    rig: Rig = UNITY_TRAINING
    track_starts: tuple[tuple[float, str], ...] = ()  # (time_s, name) of each generated track
    cut_m: float = 0.0  # of the whole recording's road, what was left out as crashes
    true_steering: np.ndarray | None = None  # only in an experiment, whose labels may be false
    layout: str = "udacity"  # of its log
    speed_logged: bool = True  # if not, the speed is what the frames show
    calibration: Calibration | None = None  # unless the rig is Unity's, or was saved with the log
    forward_sign: int = 1  # of the throttle as logged. `throttle` itself is positive forwards.
    deleted: np.ndarray | None = None  # true where a tub's owner has deleted the record
    unsteered: np.ndarray | None = None  # true where a model steered, and the log does not say how
    cte_m: np.ndarray | None = None  # a fork's distance from the road's centre, in its own sign

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return self.path.resolve().parent.name

    @property
    def uncalibrated(self) -> bool:
        """If so, only the size of its frames is true, and a speed that is not logged is 0."""
        return bool(self.calibration and self.calibration.fault)

    @property
    def size_known(self) -> bool:
        """If not, its metres and mph rest on an assumed height of the camera."""
        return not self.calibration or self.calibration.size_known

    @property
    def left_out(self) -> np.ndarray:
        """The rows that nothing can be done with."""
        return self.skipped if self.unsteered is None else self.skipped | self.unsteered

    @cached_property
    def speed_mps(self) -> np.ndarray:
        return self.speed_mph * MPS_PER_MPH

    @property
    def full_size(self) -> "Recording":
        """The same drive in `rig.full_size`, which would have seen the same frames."""
        return replace(self, rig=self.rig.full_size, speed_mph=self.speed_mph / self.rig.scale)

    @property
    def as_driven(self) -> "Recording":
        """To replay. The road bends as the steering says, so false labels would seem to fit it."""
        return self if self.true_steering is None else replace(self, steering=self.true_steering)

    @property
    def has_image(self) -> np.ndarray:
        """(rows, the rig's cameras): where the log names an image."""
        return self.images.numbers[:, : len(self.rig.cameras)] != NONE

    @property
    def tracks(self) -> list[str]:
        """The generated tracks that these rows show, as `TrackOptions.name` names them."""
        begun = np.searchsorted([at_s for at_s, _ in self.track_starts], self.time_s, "right")
        return sorted({self.track_starts[count - 1][1] for count in np.unique(begun) if count})

    def take(self, which: slice | np.ndarray) -> "Recording":
        values = ((one.name, getattr(self, one.name)) for one in fields(self))
        columns: dict = {name: c[which] for name, c in values if isinstance(c, np.ndarray)}
        return replace(self, images=self.images.take(which), **columns)

    def marks(self) -> list[int]:
        """Checksums of about one row in eight, the same however the log is moved, cut or saved."""
        sums = (
            zlib.crc32(f"{name} {tag:.0f}".encode(errors="replace"))
            for name, tag in zip(self.images.names(0), _tags(self), strict=True)
        )
        return [one for one in sums if one % 8 == 0]

    def share_among(self, marks: Iterable[int]) -> float:
        """Roughly how much of this recording is in the ones that gave `marks`."""
        own, theirs = self.marks(), set(marks)
        return sum(mark in theirs for mark in own) / max(len(own), 1)

    def stretches(self) -> list[slice]:
        """The runs of rows that were driven without a pause."""
        waits = np.diff(self.time_s)
        # A slow PC logs less often, and its every step must not count as a pause.
        gap_s = max(GAP_S, min(2.5 * float(np.median(waits)), 1.0)) if len(waits) else GAP_S
        cuts = np.flatnonzero((waits <= 0) | (waits > gap_s)) + 1
        return [slice(a, b) for a, b in pairwise([0, *cuts.tolist(), len(self)]) if b > a]


def row_keys(recording: Recording) -> np.ndarray:
    """A number for each row, the same however the recording is copied, moved, cut or saved."""
    from copycar.host import cache  # slow to import

    keys, tags = np.zeros(len(recording), np.int64), _tags(recording)
    for at, path in enumerate(recording.images[:, 0]):
        # A name with the time in it is one frame's alone, but many recordings have a 1.jpg.
        size = 0 if recording.timed else cache.stamp(path)[1]
        about = f"{os.path.basename(path).lower()} {tags[at]:.0f} {size}"
        digest = hashlib.blake2b(about.encode(errors="replace"), digest_size=6).digest()
        keys[at] = int.from_bytes(digest)
    return keys


def _tags(recording: Recording) -> np.ndarray:
    """What tells a row from another recording's whose image has the same name."""
    from copycar.host import cache  # slow to import

    if recording.speed_logged:
        return recording.speed_mph
    if recording.timed:
        return recording.time_s * 1000
    sizes = np.fromiter((cache.stamp(path)[1] for path in recording.images.paths(0)), float)
    return sizes * 1000 + recording.throttle * 999
