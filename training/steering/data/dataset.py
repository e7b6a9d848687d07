"""Recordings made ready for training: checked, decoded, labelled and split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from copycar.host.console import counted
from copycar.host.errors import InputError
from drive.car.warp import as_seen_by
from drive.log.faults import check_images
from drive.log.recording import Recording
from model import frames
from model.rig import UNITY_TRAINING, Rig
from model.view import View
from training.steering.data.decoded import Cached, cached, shrink_for
from training.steering.data.samples import Samples
from training.steering.data.split import Split, refuse_if_cut
from training.steering.recipes.recipe import Recipe

FEWEST_ROWS = 8


@dataclass(frozen=True)
class Dataset:
    split: Split
    training: Samples
    validation: Samples
    test: Samples

    @staticmethod
    def of(split: Split, recipe: Recipe, rig: Rig) -> "Dataset":
        alike = [replace(one, rig=one.rig.like(rig)) for one in split.recordings]
        split = replace(split, recordings=alike)
        where = Samples.of(decoded(split.recordings, recipe.view), recipe, rig).where
        dataset = Dataset(split, where(split.training), where(split.validation), where(split.test))
        check_enough(len(dataset.training), split)
        return dataset


def prepare(recordings: Sequence[Recording], recipe: Recipe, rig: Rig = UNITY_TRAINING) -> Dataset:
    split = Split.afresh(recordings, recipe.validation_share, recipe.test_share)
    return Dataset.of(split, recipe, rig)


def decoded(recordings: Sequence[Recording], view: View) -> list[Cached]:
    sources = cached(recordings, [shrink_for(view, one) for one in recordings])
    for source in sources:
        check_images(source.recording, source.faults)
    return sources


def check_enough(usable_rows: int, split: Split) -> None:
    if usable_rows < FEWEST_ROWS:
        rows = counted(len(split.training), "row")
        refuse_if_cut(split.recordings, f"there is too little to learn from in the {rows}")
        raise InputError(
            f"in these {rows}, the car does not drive forwards for long enough to learn from. "
            "Record a longer stretch."
        )


def raw_frames(recordings: Sequence[Recording], rig: Rig, count: int = 16) -> np.ndarray:
    """Whole centre frames from all along the recordings, to check a model of that rig on."""
    camera = rig.camera
    places = [
        (path, one.rig.camera)
        for one in recordings
        for path in one.images[:: len(one) // (4 * count) + 1, 0]
    ]
    whole = [
        frame if taken_by.shape == camera.shape else as_seen_by(camera, frame, taken_by)
        for path, taken_by in places[:: len(places) // (4 * count) + 1]
        if (frame := frames.read_if_whole(path, taken_by)) is not None
    ]
    return np.stack(whole[:: len(whole) // count + 1])
