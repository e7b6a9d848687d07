"""Spread training over the GPUs, or over the CPU's cores."""

import contextlib

import numpy as np

from copycar.host.cores import CORES
from model.nets import GPUS, keras, tf

MOST_PARTS, SMALLEST_PART = 8, 8


def strategy() -> tf.distribute.Strategy:
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    return tf.distribute.get_strategy()


def share_out_samples() -> None:
    """Give each core a part of every batch, where TensorFlow would give it part of every layer.

    Our steering networks' layers are too small to share out. This is not for networks that
    normalise over the batch. It has no effect once TensorFlow has run anything.
    """
    if not GPUS:
        with contextlib.suppress(RuntimeError):
            tf.config.threading.set_intra_op_parallelism_threads(1)


def side_by_side(network: keras.Model, batch_size: int) -> keras.Model:
    """What to train: after `share_out_samples`, the same weights on several parts of a batch."""
    parts = min(CORES, MOST_PARTS, batch_size // SMALLEST_PART)
    shared_out = tf.config.threading.get_intra_op_parallelism_threads() == 1
    if parts < 2 or not shared_out or tf.distribute.has_strategy() or _normalises(network):
        return network
    images = keras.Input(network.input_shape[1:])
    cuts = np.arange(1, parts) * batch_size // parts
    outputs = [network(part) for part in keras.ops.split(images, cuts.tolist())]
    return keras.Model(images, keras.ops.concatenate(outputs))


def _normalises(network: keras.Layer) -> bool:
    """Over the batch, which a frozen layer does not."""
    if isinstance(network, keras.layers.BatchNormalization):
        return network.trainable
    return any(map(_normalises, getattr(network, "layers", ())))
