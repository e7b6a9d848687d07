"""From what a user asked for to the kind of training that gives it.

TensorFlow takes seconds to load, so it is imported only once the recordings have been found good.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copycar.host.console import note
from drive.log.faults import shown
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from model import runtime, store
from training.loop.job import Job
from training.loop.tunables import flag
from training.steering import choices
from training.steering.choices import FitOptions
from training.steering.data.dataset import Dataset, prepare
from training.steering.data.road_targets import Driven, misread_places
from training.steering.data.split import Split, to_learn_from
from training.steering.recipes import Recipe
from training.steering.sources import Parent

if TYPE_CHECKING:
    from training.loop.task import Saved


def opened(typed: Sequence[Path], model_rows: bool) -> list[Recording]:
    return to_learn_from(open_recordings(typed), model_rows)


def fit(
    typed: Sequence[Path],
    wishes: FitOptions,
    network: Callable[..., Any] | None,
    model_rows: bool,
    job: Job,
    own_process: bool,
) -> "Saved":
    recordings = opened(typed, model_rows)
    if wishes.init:
        start = Parent.of(runtime.load(wishes.init, "steering"), wishes.init)
        return _fine_tuned(recordings, wishes, start, job, own_process)
    if network is not None:
        return _own(recordings, wishes, network, job)
    if wishes.starts_from_road:
        return _from_road(recordings, wishes, job, own_process)
    return _from_nothing(recordings, wishes, job, own_process)


def _from_road(
    recordings: list[Recording], wishes: FitOptions, job: Job, own_process: bool
) -> "Saved":
    start = Parent.of(runtime.load(None, "steering"), Path(store.SHIPPED))
    _, recipe = wishes.from_road(misread=False)
    for recording in recordings:
        shown(recording)  # it warns of missing images, or refuses
    driven = [Driven.of(one, recipe.smoothing_s) for one in recordings]
    misread = misread_places(recordings, driven)
    name, recipe = wishes.from_road(bool(misread))
    split = Split.afresh(recordings, recipe.validation_share)
    if misread:
        remedy = "so it is trained on your frames, which takes longer"
        if name == "line":
            remedy = "and --recipe line cannot mend that"
        note(f"The road network does not make out your road at {misread}, {remedy}.")
    if name == "retrain":
        return _retrained(split, recipe, start, job, own_process)

    from training.steering.line import learn_line

    return learn_line(split, driven, recipe, start, job)


def _retrained(split: Split, recipe: Recipe, start: Parent, job: Job, own_process: bool) -> "Saved":
    from training.loop.devices import share_out_samples
    from training.steering.retrain import retrain

    if own_process:
        share_out_samples()
    return retrain(split, recipe, start, job)


def _from_nothing(
    recordings: list[Recording], wishes: FitOptions, job: Job, own_process: bool
) -> "Saved":
    name, recipe = wishes.from_nothing()
    if not wishes.recipe:
        asked = flag(wishes.for_pursuit[0])
        note(f"{asked} is for training from nothing, so this is --recipe {name}.")
    dataset = prepare(recordings, recipe)

    from training.loop.devices import share_out_samples
    from training.steering import train

    if own_process:
        share_out_samples()
    return train.train_new(dataset, name, lambda: train.ours(recipe), job)


def _own(
    recordings: list[Recording], wishes: FitOptions, network: Callable[..., Any], job: Job
) -> "Saved":
    from training.steering import own, train

    framing = wishes.framing.for_model(own.size_taken(own.made(network)))
    recipe = choices.for_own(framing, wishes.settings, wishes.recipe)

    def build() -> Any:
        return own.inner(own.made(network), recipe.view, framing.steps)

    checksum = own.checksum(build(), framing.steps)  # it fails before decoding
    return train.train_new(prepare(recordings, recipe), "own", build, job, checksum)


def _fine_tuned(
    recordings: list[Recording], wishes: FitOptions, start: Parent, job: Job, own_process: bool
) -> "Saved":
    recipe = wishes.for_fine_tuning(start.network.card)
    split = Split.afresh(recordings, recipe.validation_share)
    if start.network.sees_road:
        return _retrained(split, recipe, start, job, own_process)
    section = Dataset.of(split, recipe)

    from training.loop.devices import share_out_samples
    from training.steering.finetune import fine_tune

    if own_process and recipe.network not in ("imported", "own"):  # those may be large
        share_out_samples()
    return fine_tune(section, start, job)
