"""What a recipe would teach from some recordings, for a report: quickly, and with no cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from copycar.host.errors import InputError
from drive.log.recording import Recording
from model import frames
from model.rig import UNITY_TRAINING, Rig
from training.steering.data.dataset import check_enough
from training.steering.data.decoded import CHUNK_ROWS, Cached, shrink_for
from training.steering.data.samples import Samples
from training.steering.data.split import Split
from training.steering.recipes.recipe import Recipe

LABELS, PICTURES, TRIES = 4000, 8, 40


@dataclass(frozen=True)
class Preview:
    taught: np.ndarray  # steering labels, as training would draw them
    images: np.ndarray  # a few augmented views
    steering: np.ndarray  # their labels


def preview(recordings: Sequence[Recording], recipe: Recipe, rig: Rig = UNITY_TRAINING) -> Preview:
    sources = [
        Cached(
            one,
            shrink_for(recipe.view, one),
            [None] * (len(one) // CHUNK_ROWS + 1),
            one.has_image,
            {},
        )
        for one in recordings
    ]
    split, rng = Split.afresh(recordings, 0), np.random.default_rng(0)
    samples = Samples.of(sources, recipe, rig).where(split.training)
    check_enough(len(samples), split)
    whole = [at for at in rng.permutation(samples.spread(TRIES)) if _is_whole(samples, at)]
    if not whole:
        raise InputError(f"{recordings[0].path} has too few whole images to show.")
    images, targets = samples.batch(np.sort(whole[:PICTURES]), rng)
    taught = samples.draw(rng.integers(len(samples), size=LABELS), rng)[1].targets
    return Preview(recipe.steering_of(taught, rig), images, recipe.steering_of(targets, rig))


def _is_whole(samples: Samples, at: int) -> bool:
    recording = samples.sources[samples.source[at]].recording
    paths, camera = recording.images[samples.row[at]], recording.rig.camera
    return all(frames.read_if_whole(path, camera) is not None for path in paths if path)
