"""What to do about missing and broken images: the same rule for training and for replay."""

import os
from collections.abc import Iterable, Mapping

from drive.log.recording import Recording
from model import frames
from model.console import note
from model.errors import InputError

MOST_NAMED = 5


def image_faults(paths: Iterable[str]) -> dict[str, str]:
    """The cause for each image that is missing, cut short or not a simulator's frame."""
    faults = {}
    for path in filter(None, paths):
        try:
            frames.check(frames.load(path))
        except frames.BadFrame as fault:
            faults[path] = str(fault)
    return faults


def check_images(recording: Recording, faults: Mapping[str, str]) -> None:
    """Warn of `faults`, a cause for each path. Refuse a recording that is mostly unusable."""
    lost = sum(not path or path in faults for path in recording.images[:, 0])
    named = [f"{os.path.basename(p)} is {why}" for p, why in list(faults.items())[:MOST_NAMED]]
    if len(faults) > MOST_NAMED:
        named.append(f"and {len(faults) - MOST_NAMED:,} more")
    listing = "".join(f"\n  {line}" for line in named)
    if lost > len(recording) / 2:
        raise InputError(
            f"{lost:,} of the {len(recording):,} rows of {recording.path} have no usable centre "
            f"image. Put the IMG folder beside the log.{listing}"
        )
    if faults:
        note(
            f"warning: skipping {len(faults):,} missing or broken images in {recording.name}, "
            f"which costs {lost:,} of its {len(recording):,} rows.{listing}"
        )
