"""Train a sign model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from copycar.host.console import note
from model import store
from model.card import Card, Source
from model.nets import export, keras
from model.nets import signs as networks
from model.runtime import Network
from training.loop.batches import Batch, Batches, evening_out
from training.loop.devices import share_out_samples
from training.loop.job import Job
from training.loop.task import Saved, Task, train_check_save
from training.loop.trainer import predict
from training.signs.answers import no_sign
from training.signs.augment import LOOSE, augment, reframe
from training.signs.data import SignSplit
from training.signs.recipes import SignRecipe
from training.signs.samples import Others, mixed

SMOOTHING = 0.1
FEWEST_TO_CALIBRATE = 50
USUAL_HEAT = 0.6  # about what calibration gives after that smoothing, which leaves a model timid
Pieces = Sequence[np.ndarray]  # of photos, without a sign


def train_signs(
    split: SignSplit,
    name: str,
    recipe: SignRecipe,
    job: Job,
    sources: list[Source],
    pieces: Pieces = (),
    init: Network | None = None,
) -> Saved:
    training, validation = split.training, split.validation
    note(f"Training {name} on {len(training):,} images, with {len(validation):,} held out.")
    settings = asdict(recipe) | {"seed": job.seed, "classes": split.classes}
    settings |= {"boxed": split.boxed, "no_sign": recipe.augment}
    task, front = prepare(split, recipe, job.seed, pieces)
    if init:
        task = replace(task, build=partial(_continued, init, split.classes, recipe.keep))
    scores: dict[str, Any] = {}

    def finish(inner: keras.Model) -> keras.Model:
        logits = networks.whole(front, inner, recipe.size)
        heat = temperature(logits, split, recipe, pieces)
        scores.update(parameters=logits.count_params(), temperature=heat)
        return networks.finished(logits, heat, len(split.classes))

    def judge(_: keras.Model, network: Network) -> dict[str, Any]:
        if not len(validation):
            return scores
        answers = map(network, validation.images)
        said = [np.append(one, no_sign(one)).argmax() for one in answers]
        return scores | {"val_accuracy": float(np.mean(said == validation.labels))}

    samples = training.images[:: len(training) // 16 + 1]
    card = Card("signs", name, sources, settings, **lineage(init))
    return train_check_save(task, card, job, finish, judge, samples)


def prepare(
    split: SignSplit, recipe: SignRecipe, seed: int, pieces: Pieces = ()
) -> tuple[Task, keras.Model | None]:
    """What to train, and for a baseline, the preprocessing that goes before it."""
    training, validation, count = split.training, split.validation, len(split.classes)
    if recipe.augment:
        front, batches = None, _augmented(split, recipe, seed, pieces)
        resize = keras.layers.Resizing(networks.ZOOM_SIZE, networks.ZOOM_SIZE)
        held = np.asarray(resize(validation.images)) if len(validation) else None
    else:
        share_out_samples()
        # Preprocessing gives the same every epoch, so it runs once.
        front = networks.front(recipe.input if recipe.network == "lenet" else None, recipe.size)
        images, targets = predict(front, training.images), np.eye(count, dtype="f4")

        def plain(chosen: np.ndarray, _: np.random.Generator) -> Batch:
            return images[chosen], targets[training.labels[chosen]]

        batches = Batches(plain, len(training), recipe.batch_size, seed)
        held = predict(front, validation.images) if len(validation) else None

    def validate(network: keras.Model) -> dict[str, float]:
        if held is None:
            return {}
        logits = predict(network, held)[:, :count]
        accuracy = float(np.mean(logits.argmax(axis=1) == validation.labels))
        loss = _log_loss(logits, validation.labels)
        return {"val_loss": loss, "val_accuracy": accuracy, "val_error": 1 - accuracy}

    loss = keras.losses.CategoricalCrossentropy(True, SMOOTHING if recipe.augment else 0.0)
    build = partial(_build, recipe, count)
    return Task(build, batches, validate, recipe.plan(seed), loss, ("accuracy",)), front


def _build(recipe: SignRecipe, classes: int) -> keras.Model:
    if recipe.network == "lenet":
        return networks.lenet(classes, recipe.width, recipe.keep, recipe.initializer, recipe.third)
    if recipe.network == "stn-inception":
        return networks.stn_inception(classes, recipe.keep)
    build = networks.residual if recipe.network == "residual" else networks.zoom
    return build(classes + 1, recipe.width, recipe.keep)


def _continued(init: Network, classes: list[str], keep: float) -> keras.Model:
    """Its inner network. For other classes, the last layer starts anew."""
    inner = export.load(init.path).get_layer(networks.INNER)
    *_, dropout, last = inner.layers
    if classes != init.card.settings["classes"]:
        last = keras.layers.Dense(len(classes) + 1, kernel_initializer="zeros", name="classes")
    logits = last(keras.layers.Dropout(1 - keep, name="drop")(dropout.input))
    return keras.Model(inner.input, logits, name=networks.INNER)


def lineage(init: Network | None) -> dict[str, Any]:
    """For the card."""
    if not init:
        return {"start": "nothing"}
    if init.path == store.shipped(init.card.kind):
        return {"start": "shipped signs"}
    return {"start": init.card.start, "parent": init.path.name}


def _augmented(split: SignSplit, recipe: SignRecipe, seed: int, pieces: Pieces) -> Batches:
    training, draw = split.training, evening_out(split.training.labels)
    maker = Others(training, pieces, split.gtsrb, seed)
    others = maker.all()
    targets = np.eye(len(split.classes) + 1, dtype=np.float32)  # NO_SIGN picks the last

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        signs = training.take(draw((slots + rng.random(len(slots))) / len(training)))
        signs = mixed(signs, others, recipe.others_share, rng)
        plain = others.images[: maker.plain]
        images, labels = augment(signs, plain, networks.ZOOM_SIZE, split.gtsrb, rng)
        return images, targets[labels]

    return Batches(make, len(training), recipe.batch_size, seed)


def temperature(
    model: keras.Model, split: SignSplit, recipe: SignRecipe, pieces: Pieces = ()
) -> float:
    """The one that makes held-out probabilities truest.

    A model that gets nearly all of them right would come out certain of everything, so one that
    is meant for any photo is calibrated on loose ones too, and on pictures of no sign.
    """
    held = split.validation
    if len(held) < FEWEST_TO_CALIBRATE:
        return USUAL_HEAT if recipe.augment else 1.0
    images, labels = held.images, held.labels
    if recipe.augment:
        loose = reframe(images, [LOOSE] * len(images), recipe.size, np.random.default_rng(0))
        others = Others(held, pieces, split.gtsrb, seed=2**31).all()  # a seed that no run has
        images = np.concatenate([images, loose, others.images])
        labels = np.concatenate([labels, labels, others.labels])
    logits = predict(model, images)
    return float(min(np.geomspace(0.25, 8, 100), key=lambda heat: _log_loss(logits / heat, labels)))


def _log_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    logits = logits - logits.max(axis=1, keepdims=True)
    return float(
        np.mean(np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(labels)), labels])
    )
