"""Train, check, judge and save: every steering model of `fit` and `save` comes through here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from copycar.host.console import counted, note
from drive.log.pace import how_driven
from model.card import SCRIPT, Card
from model.nets import keras
from model.runtime import Network
from training.loop.batches import Batch, Batches, MakeBatch, Ready, mixed
from training.loop.job import History, Job
from training.loop.task import Judge, Saved, Task, check_save, train_check_save
from training.loop.trainer import Validate, predict
from training.steering import calibration, rehearsal, sources, verdict
from training.steering.data.dataset import Dataset, raw_frames
from training.steering.data.samples import Samples
from training.steering.starts import Start

VALIDATION_SAMPLES = 1024


def run(start: Start, dataset: Dataset, job: Job) -> Saved:
    recipe, split = start.recipe, dataset.split
    memories, rows = rehearsal.for_tuning(start.parent, dataset) if start.parent else ([], None)
    batches = batches_of(dataset.training, job.seed, memories)
    note(
        f"Training {start.parent.name if start.parent else start.name} on "
        f"{len(dataset.training):,} rows, with {split.validation.sum():,} held out: "
        f"{counted(recipe.epochs, 'epoch')} of {batches.steps * batches.batch_size:,} samples."
    )
    validate, frames = _validating(dataset.validation), raw_frames(split.recordings, start.rig)
    return train_check_save(
        task_of(start, batches, validate, job.seed),
        _card(start, dataset, job),
        job,
        lambda trained: finished(start, trained, batches),
        _judge(start, dataset, job, validate, frames, rows),
        frames,
    )


def task_of(start: Start, batches: Batches, validate: Validate, seed: int) -> Task:
    def build() -> keras.Model:
        afresh = start.recipe.calibrated and not start.parent
        return calibration.quietened(start.build(), batches) if afresh else start.build()

    return Task(build, batches, validate, start.recipe.plan(seed), start.recipe.loss)


def finished(start: Start, trained: keras.Model, batches: Batches) -> keras.Model:
    """The model that takes a raw frame."""
    if start.recipe.calibrated:
        calibration.match_gain(trained, batches)
    return start.recipe.with_raw_input(trained, start.rig)


def save_trained(start: Start, dataset: Dataset, job: Job, history: History) -> Saved:
    """The end of `run`, for a network that its author trained on `for_keras`."""
    trained, card = start.build(), replace(_card(start, dataset, job), history=history)
    for name in ("epochs", "learning_rate", "cosine"):  # those were the author's choice
        del card.settings[name]
    frames = raw_frames(dataset.split.recordings, start.rig)
    judge = _judge(start, dataset, job, _validating(dataset.validation), frames)
    model = start.recipe.with_raw_input(trained, start.rig)
    return check_save(trained, model, card, job.out, judge, frames)


def for_keras(dataset: Dataset, seed: int, workers: int) -> tuple[Batches, Ready | None]:
    """For a user's own `fit`, as floats: a Lambda that comes first would be handed bytes."""
    plain = batches_of(dataset.training, seed)

    def make(chosen: np.ndarray, rng: np.random.Generator) -> Batch:
        images, labels = plain.make(chosen, rng)
        return images.astype(np.float32), labels

    training = Batches(make, plain.count, plain.batch_size, seed, plain.steps)
    training.workers = workers
    held = _fixed_batch(dataset.validation)
    return training, Ready(*held, plain.batch_size) if held else None


def batches_of(samples: Samples, seed: int, memories: Sequence[MakeBatch] = ()) -> Batches:
    recipe, drawn = samples.recipe, samples.repeated()
    make = mixed(drawn.batch, memories, recipe.old_share or 0) if memories else drawn.batch
    return Batches(make, len(drawn), recipe.batch_size, seed, recipe.steps(len(drawn)))


def _fixed_batch(samples: Samples) -> Batch | None:
    """Augmented as in training, and the same after every epoch."""
    if not len(samples):
        return None
    view = samples.recipe.view
    count = VALIDATION_SAMPLES // (1 if view.height * view.width < 20_000 else 8)
    chosen = np.resize(samples.spread(count), count)
    images, targets = samples.batch(chosen, np.random.default_rng(0))
    return images.astype(np.float32), targets


def _validating(samples: Samples, name: str = "val_loss") -> Validate:
    batch, loss = _fixed_batch(samples), keras.losses.get(samples.recipe.loss)

    def validate(network: keras.Model) -> dict[str, float]:
        if not batch:
            return {}
        images, targets = batch
        return {name: float(np.mean(loss(targets, predict(network, images))))}

    return validate


def _card(start: Start, dataset: Dataset, job: Job) -> Card:
    split, recipe, folder = dataset.split, start.recipe, job.out.path.parent
    settings = recipe.for_card() | {"seed": job.seed, "tracks": sources.tracks(split.recordings)}
    if start.checksum:
        settings["network_checksum"] = start.checksum
    if start.script:
        settings[SCRIPT] = start.script
    data = sources.described(split, folder)
    card = Card("steering", start.name, data, settings, outputs=recipe.outputs, rig=start.rig)
    card = replace(card, driving=how_driven(split.recordings))
    card = replace(card, start="nothing" if recipe.is_ours else "own")
    return start.parent.passed_on(card, split, folder) if start.parent else card


def _judge(
    start: Start,
    dataset: Dataset,
    job: Job,
    validate: Validate,
    frames: np.ndarray,
    rows: verdict.Rows | None = None,
) -> Judge:
    split, parent = dataset.split, start.parent.network if start.parent else None
    judged = rows or verdict.Rows(split.taken(split.training), split.taken(split.validation))

    def judge(trained: keras.Model, network: Network) -> dict[str, Any]:
        verdict.check_steers(network, frames)
        scores = verdict.scores(network, judged, job.describe, parent)
        return scores | validate(trained) | _validating(dataset.test, "test_loss")(trained)

    return judge
