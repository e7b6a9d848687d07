"""What to do about missing and broken images: the same rule for training and for replay."""

import os
from array import array
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.files import download_mistake
from drive.log.recording import Recording
from drive.log.udacity.schema import RIG_NAME
from model import frames

MOST_NAMED = 5
MISSING = "missing"


@dataclass
class Faults:
    """Images that are not whole frames: how many for each cause, and the first few."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # a cause for each path
    _first_with: dict[str, str] = field(default_factory=dict)  # a path for each cause

    def add(self, path: str, cause: str) -> None:
        self.counts[cause] += 1
        self._first_with.setdefault(cause, path)
        if len(self.examples) < MOST_NAMED:
            self.examples[path] = cause

    def remedy(self) -> str:
        """For the commonest cause."""
        cause = max(self.counts, key=self.counts.__getitem__, default=MISSING)
        if cause == MISSING:
            if os.path.basename(os.path.dirname(self._first_with.get(cause, ""))) == "images":
                return "Put the images folder back into the tub."
            return "Put the IMG folder beside the log."
        if " instead of " in cause:
            return f"They are {cause}. Give their size in {RIG_NAME}, beside the log."
        if cause == frames.NO_PICTURE:
            start = frames.load(self._first_with[cause])[:200]
            if mistake := download_mistake(start):
                return f"Each {mistake}"
        return f"They are {cause}. Copy the recording again."


def look_at(recording: Recording, cameras: int | slice) -> tuple[np.ndarray, Faults, int]:
    """Which of those cameras' images are whole, the others' faults, and how many are copies."""
    faults, whole, paths, contents = Faults(), bytearray(), array("q"), array("q")
    # On one thread: more spend longer passing the GIL around than reading.
    for path in recording.images.paths(cameras):
        whole.append(False)
        try:
            if path:
                frames.check(jpeg := frames.load(path), recording.rig.camera)
                whole[-1] = True
                paths.append(hash(path))
                contents.append(hash(jpeg))
        except frames.BadFrame as fault:
            faults.add(path, str(fault))
    return np.frombuffer(whole, bool), faults, _distinct(paths) - _distinct(contents)


def shown(recording: Recording) -> np.ndarray:
    """The rows with a whole centre image. Warns of the others, or refuses if they are most."""
    whole, faults, _ = look_at(recording, 0)
    _judge(recording, faults, lost=int((~whole).sum()))
    return whole


def check_images(recording: Recording, causes: Mapping[str, str]) -> None:
    """As `shown` does, for a caller that has read the images and has a cause for each bad path."""
    faults = Faults()
    for path, cause in causes.items():
        faults.add(path, cause)
    lost = sum(not path or path in causes for path in recording.images.paths(0))
    _judge(recording, faults, lost)


def _judge(recording: Recording, faults: Faults, lost: int) -> None:
    total = faults.counts.total()
    named = [f"{os.path.basename(path)} is {cause}" for path, cause in faults.examples.items()]
    if total > len(named):
        named.append(f"and {total - len(named):,} more")
    listing = "".join(f"\n  {line}" for line in named)
    if lost > len(recording) / 2:
        raise InputError(
            f"{lost:,} of the {len(recording):,} rows of {recording.path} have no usable centre "
            f"image. {faults.remedy()}{listing}"
        )
    if total:
        note(
            f"warning: skipping {total:,} missing or broken images in {recording.name}, "
            f"which costs {lost:,} of its {len(recording):,} rows.{listing}"
        )


def _distinct(hashes: array) -> int:
    ordered = np.sort(hashes)  # numpy.unique would build a far larger table
    return len(ordered) - int(np.sum(ordered[1:] == ordered[:-1]))
