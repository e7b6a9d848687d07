"""The training loop."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from model.console import note, progress
from model.errors import InputError
from model.nets import GPUS, keras, tf
from training.loop.batches import Batches
from training.loop.checkpoint import Checkpoint, Progress
from training.loop.plan import Plan

Validate = Callable[[keras.Model], dict[str, float]]
STEPS_PER_CALL = 8  # a step takes 10 ms, so Python's share between steps would show
OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "sgd": keras.optimizers.SGD,
    "adagrad": keras.optimizers.Adagrad,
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
) -> tuple[keras.Model, dict[str, list[float]]]:
    """The trained network, without optimiser state, and its scores after each epoch."""
    done = checkpoint.load() if checkpoint else Progress()
    keras.utils.set_random_seed(plan.seed)
    if GPUS:
        note(f"Training on {len(GPUS)} GPU{'s' * (len(GPUS) > 1)}.")
        tf.config.experimental.enable_op_determinism()
    with _strategy().scope():
        network = build()
        optimizer = _optimizer(plan, plan.epochs * len(batches))
        network.compile(
            optimizer,
            loss,
            metrics=[*metrics],
            jit_compile=False,
            steps_per_execution=STEPS_PER_CALL,
        )
        optimizer.build(network.trainable_variables)
    if done.epochs:
        note(f"Resuming after epoch {done.epochs} of {plan.epochs}.")
        for variable, value in zip(_state(network), done.state, strict=True):
            variable.assign(value)
    with progress("Training", plan.epochs * len(batches)) as show:
        batches.epoch = done.epochs
        network.fit(
            batches,
            epochs=plan.epochs,
            initial_epoch=done.epochs,
            shuffle=False,
            verbose=0,
            callbacks=[_Epochs(batches, validate, plan, done, checkpoint, show)],
        )
    finished = build()
    finished.set_weights(done.best)
    return finished, done.history


def predict(network: keras.Model, images: np.ndarray, batch_size: int = 128) -> np.ndarray:
    """Keras's own `predict` spends longer setting up than on a validation set."""
    starts = range(0, len(images), batch_size)
    return np.concatenate([network.predict_on_batch(images[at : at + batch_size]) for at in starts])


def _strategy() -> tf.distribute.Strategy:
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    return tf.distribute.get_strategy()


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


def _state(network: keras.Model) -> list[keras.Variable]:
    """Everything that the next step depends on, dropout's seeds included."""
    layers = [variable for layer in network.layers for variable in layer.variables]
    return [*layers, *network.optimizer.variables]


class _Epochs(keras.callbacks.Callback):
    """After each epoch: validate, keep the best weights, report and save."""

    def __init__(
        self,
        batches: Batches,
        validate: Validate,
        plan: Plan,
        done: Progress,
        checkpoint: Checkpoint | None,
        show: Callable[[int], None],
    ) -> None:
        super().__init__()
        self.batches, self.validate, self.plan = batches, validate, plan
        self.done, self.checkpoint, self.show = done, checkpoint, show

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.show(self.batches.epoch * len(self.batches) + batch + 1)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise Diverged("the loss is no longer a number. Lower --learning-rate.")
        scores = {**logs, **self.validate(self.model)}
        for name, value in scores.items():
            self.done.history.setdefault(name, []).append(float(value))
        judged = self.done.history.get(self.plan.keep_lowest or "", [])[self.plan.first_candidate :]
        if not judged or judged[-1] <= min(judged):
            self.done.best = self.model.get_weights()
        if self.checkpoint:
            self.done.state = [variable.numpy() for variable in _state(self.model)]
            self.checkpoint.save(self.done)
        said = "  ".join(f"{name} {value:.4g}" for name, value in scores.items())
        note(f"Epoch {epoch + 1}/{self.plan.epochs}  {said}")
        self.batches.epoch = epoch + 1
