"""Train a steering model from nothing."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from copycar.host.files import Output
from model.card import Card
from model.nets import keras, steering
from model.nets.stock import stock
from model.runtime import Network
from training.loop.batches import Batch, Batches, Ready
from training.loop.job import Describe, History, Job
from training.loop.task import Judge, Saved, Task, check_save, train_check_save
from training.loop.trainer import Validate, predict
from training.steering import sources, verdict
from training.steering.data.dataset import Dataset, raw_frames
from training.steering.data.samples import Samples
from training.steering.data.split import Split
from training.steering.recipes import Recipe

REFERENCE_ROWS = 1500  # for which a recipe gives its `epoch_samples`
GROWTH = (0.25, 7)
VALIDATION_SAMPLES = 1024


def ours(recipe: Recipe) -> keras.Model:
    view = recipe.view
    try:
        return steering.build(recipe.network, view, recipe.dropout)
    except ValueError as error:
        raise InputError(
            f"an image of {view.height} by {view.width} is too small for this recipe's network. "
            "Choose a larger --size."
        ) from error


def train_new(
    dataset: Dataset, name: str, build: Callable[[], keras.Model], job: Job, checksum: int = 0
) -> Saved:
    """`checksum` tells one user's network from another."""
    recipe, batches = dataset.training.recipe, training_batches(dataset.training, job.seed)
    announce(name, dataset.split, recipe.epochs, batches)
    lesson = Task(build, batches, validating(dataset.validation), recipe.plan(job.seed), "mse")
    frames = raw_frames(dataset.split.recordings, dataset.training.rig.camera)
    card = _card(dataset, name, job.out, job.seed)
    if checksum:
        card.settings["network_checksum"] = checksum
    return train_check_save(
        lesson,
        card,
        job,
        lambda inner: steering.with_raw_input(stock(inner), recipe.view),
        _judge(dataset, frames, job.describe),
        frames,
    )


def save_trained(inner: keras.Model, dataset: Dataset, job: Job, history: History) -> Saved:
    """A network that its author trained on our batches."""
    card, frames = (
        _card(dataset, "own", job.out, job.seed),
        raw_frames(dataset.split.recordings, dataset.training.rig.camera),
    )
    for name in ("epochs", "learning_rate", "cosine", "dropout"):  # those were the author's choice
        del card.settings[name]
    card.history.update(history)
    model = steering.with_raw_input(stock(inner), dataset.training.recipe.view)
    return check_save(inner, model, card, job.out, _judge(dataset, frames, job.describe), frames)


def training_batches(samples: Samples, seed: int) -> Batches:
    recipe, growth = samples.recipe, float(np.clip(len(samples) / REFERENCE_ROWS, *GROWTH))
    steps = recipe.steps(len(samples), growth)
    return Batches(samples.batch, len(samples), recipe.batch_size, seed, steps)


def for_keras(dataset: Dataset, seed: int, workers: int) -> tuple[Batches, Ready | None]:
    """For a user's own `fit`, as floats: a Lambda that comes first would be handed bytes."""
    plain = training_batches(dataset.training, seed)

    def make(chosen: np.ndarray, rng: np.random.Generator) -> Batch:
        images, labels = plain.make(chosen, rng)
        return images.astype(np.float32), labels

    training = Batches(make, plain.count, plain.batch_size, seed, plain.steps)
    training.workers = workers
    held = fixed_batch(dataset.validation)
    return training, Ready(held[0].astype(np.float32), held[1], plain.batch_size) if held else None


def announce(name: str, split: Split, epochs: int, batches: Batches) -> None:
    note(
        f"Training {name} on {batches.count:,} rows, with {split.validation.sum():,} held out: "
        f"{counted(epochs, 'epoch')} of {batches.steps * batches.batch_size:,} samples."
    )


def fixed_batch(samples: Samples) -> Batch | None:
    """Augmented as in training, and the same after every epoch."""
    if not len(samples):
        return None
    view = samples.recipe.view
    count = VALIDATION_SAMPLES // (1 if view.height * view.width < 20_000 else 8)
    return samples.batch(np.resize(samples.spread(count), count), np.random.default_rng(0))


def validating(samples: Samples, name: str = "val_loss") -> Validate:
    batch = fixed_batch(samples)

    def validate(network: keras.Model) -> dict[str, float]:
        if not batch:
            return {}
        steered = predict(network, batch[0].astype(np.float32)).reshape(-1, 1)
        return {name: float(np.mean((steered - batch[1]) ** 2))}

    return validate


def _card(dataset: Dataset, name: str, out: Output, seed: int) -> Card:
    split = dataset.split
    more = {"seed": seed, "tracks": sources.tracks(split.recordings)}
    data = sources.described(split, out.path.parent)
    return Card("steering", name, data, asdict(dataset.training.recipe) | more)


def _judge(dataset: Dataset, frames: np.ndarray, describe: Describe) -> Judge:
    def judge(inner: keras.Model, network: Network) -> dict[str, Any]:
        verdict.check_steers(network, frames)
        split = dataset.split
        rows = verdict.Rows(split.taken(split.training), split.taken(split.validation))
        scores = verdict.scores(network, rows, describe)
        scores |= validating(dataset.validation)(inner)
        return scores | validating(dataset.test, "test_loss")(inner)

    return judge
