"""The training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from copycar.host.console import note, progress
from copycar.host.errors import InputError
from model.nets import GPUS, keras, tf
from training.loop import devices
from training.loop.batches import Batches
from training.loop.checkpoint import Checkpoint, Progress
from training.loop.job import History, OnEpoch
from training.loop.muon import Muon
from training.loop.plan import Plan

Validate = Callable[[keras.Model], dict[str, float]]
STEPS_PER_CALL = 8  # a step takes 10 ms, so Python's share between steps would show
OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "sgd": keras.optimizers.SGD,
    "adagrad": keras.optimizers.Adagrad,
    "muon": Muon,
}


class Diverged(InputError):
    pass


def train(
    build: Callable[[], keras.Model],
    batches: Batches,
    validate: Validate,
    plan: Plan,
    loss: Any,
    metrics: tuple[str, ...] = (),
    checkpoint: Checkpoint | None = None,
    on_epoch: OnEpoch | None = None,
) -> tuple[keras.Model, History]:
    """The trained network, without optimiser state, and its scores after each epoch."""
    done = checkpoint.load() if checkpoint else Progress()
    keras.utils.set_random_seed(plan.seed)
    network, trained = compiled(build, plan, batches, loss, metrics)
    if done.epochs:
        note(f"Resuming after epoch {done.epochs} of {plan.epochs}.")
        for variable, value in zip(_state(network, trained.optimizer), done.state, strict=True):
            variable.assign(value)
    with progress("Training", plan.epochs * batches.steps) as show, ExitStack() as afterwards:
        for epoch in range(done.epochs, plan.epochs):
            if epoch >= plan.dropout_share * plan.epochs:
                _rest_dropout(trained, afterwards)
            scores = batches.feed(trained, epoch, show)
            if not math.isfinite(scores["loss"]):
                if checkpoint:
                    checkpoint.remove()
                raise Diverged("the loss is no longer a number. Lower --learning-rate.")
            scores |= validate(network)
            for name, score in scores.items():
                done.history.setdefault(name, []).append(float(score))
            if plan.last_is_best(done.history):
                done.best = network.get_weights()
            if checkpoint:
                done.state = [variable.numpy() for variable in _state(network, trained.optimizer)]
                checkpoint.save(done)
            said = "  ".join(f"{name} {value:.4g}" for name, value in scores.items())
            note(f"Epoch {epoch + 1}/{plan.epochs}  {said}")
            if on_epoch:
                on_epoch(done.history, plan.epochs)
    finished = build()
    finished.set_weights(done.best)
    return finished, done.history


def predict(network: keras.Model, images: np.ndarray, batch_size: int = 128) -> np.ndarray:
    """Keras's own `predict` spends longer setting up than on a validation set."""
    starts = range(0, len(images), batch_size)
    return np.concatenate([network.predict_on_batch(images[at : at + batch_size]) for at in starts])


def compiled(
    build: Callable[[], keras.Model],
    plan: Plan,
    batches: Batches,
    loss: Any,
    metrics: tuple[str, ...] = (),
) -> tuple[keras.Model, keras.Model]:
    """The network, and the model to feed in order to train it."""
    if GPUS:
        note(f"Training on {len(GPUS)} GPU{'s' * (len(GPUS) > 1)}.")
        tf.config.experimental.enable_op_determinism()
    with devices.strategy().scope():
        network, optimizer = build(), _optimizer(plan, plan.epochs * batches.steps)
        trained = devices.side_by_side(network, batches.batch_size)
        speed = {"jit_compile": False, "steps_per_execution": STEPS_PER_CALL}
        trained.compile(optimizer, loss, metrics=[*metrics], **speed)
        optimizer.build(trained.trainable_variables)
    return network, trained


def layers_within(layer: keras.Layer) -> Iterator[keras.Layer]:
    yield layer
    for inner in getattr(layer, "layers", ()):
        yield from layers_within(inner)


def _rest_dropout(trained: keras.Model, afterwards: ExitStack) -> None:
    for layer in layers_within(trained):
        if isinstance(layer, keras.layers.Dropout) and layer.rate:
            afterwards.callback(setattr, layer, "rate", layer.rate)
            layer.rate, trained.train_function = 0.0, None  # Keras then traces it again


def _optimizer(plan: Plan, steps: int) -> keras.Optimizer:
    rate = plan.learning_rate
    if plan.cosine:
        warmup = steps // 25
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 10, steps - warmup, warmup_target=rate, warmup_steps=warmup
        )
    optimizer = OPTIMIZERS[plan.optimizer](rate, weight_decay=plan.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer


def _state(network: keras.Model, optimizer: keras.Optimizer) -> list[keras.Variable]:
    """Everything that the next step depends on, dropout's seeds included."""
    layers = [variable for layer in network.layers for variable in layer.variables]
    return [*layers, *optimizer.variables]
