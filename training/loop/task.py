"""Train, check and save: the way by which every model reaches its file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.files import Output
from model.card import Card
from model.exchange.keras_layers import without_own_code
from model.nets import export, keras
from model.runtime import Network
from training.loop.batches import Batches
from training.loop.checkpoint import Checkpoint
from training.loop.job import Failed, Job
from training.loop.plan import Plan
from training.loop.trainer import Validate, train

Judge = Callable[[keras.Model, Network], dict[str, Any]]


@dataclass(frozen=True)
class Task:
    """What is trained, on what, and how."""

    build: Callable[[], keras.Model]
    batches: Batches
    validate: Validate
    plan: Plan
    loss: Any
    metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Saved:
    path: Path
    card: Card  # with the scores and the learning curves


def train_check_save(
    task: Task,
    card: Card,
    job: Job,
    finish: Callable[[keras.Model], keras.Model],
    judge: Judge,
    samples: np.ndarray,
) -> Saved:
    """A run that stops anywhere before the file is whole can be resumed.

    Args:
        finish: Makes the model that is saved from the network that was trained.
        judge: Gives the card's scores, from the trained network and the model as users will run
            it. It raises `Failed` for a model that is not worth saving.
        samples: Inputs on which the export must agree with Keras.
    """
    checkpoint = Checkpoint.of(card, job)
    trained, history = train(**vars(task), checkpoint=checkpoint, on_epoch=job.on_epoch)
    card = replace(card, history=history)
    try:
        saved = check_save(trained, finish(trained), card, job.out, judge, samples)
    except Failed:  # resuming would only fail again
        checkpoint.remove()
        raise
    checkpoint.remove()
    return saved


def check_save(
    trained: keras.Model,
    model: keras.Model,
    card: Card,
    out: Output,
    judge: Judge,
    samples: np.ndarray,
) -> Saved:
    """The end of `train_check_save`, for a network that was trained elsewhere."""
    network = export.runnable(model, card)
    card = replace(card, scores=judge(trained, network))
    if card.start == "own":
        card = replace(card, parameters=export.count_parameters(model))
        model = without_own_code(model)
    export.save(model, card, out, samples, network=network)
    return Saved(out.path, card)
