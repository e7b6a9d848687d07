"""Scale the last layer of a user's network, before training and after it.

Steering is a small number. A new network's output is a larger one, and the quickest way down is for
its units to die. A trained network steers too little, as least squares hedges and dropout shrinks
it further, and the car then runs wide in corners.
"""

import numpy as np

from model.nets import keras
from training.loop.batches import Batches
from training.loop.trainer import layers_within

QUIET = 0.02
FOLLOWS = 0.5  # the least correlation with the labels of a network that has learnt something
MOST_FACTOR = 2.5


def quietened(network: keras.Model, batches: Batches) -> keras.Model:
    """One that steers already is left as it is."""
    if _gain(network, batches, 128) is None:
        _scale(network, QUIET)
    return network


def match_gain(network: keras.Model, batches: Batches) -> None:
    """So that on average it steers as much as the labels do."""
    if gain := _gain(network, batches, 512):
        _scale(network, min(1 / gain, MOST_FACTOR))


def _gain(network: keras.Model, batches: Batches, count: int) -> float | None:
    """How much of the labels it steers, on training samples. None if it hardly follows them."""
    rng, pairs = np.random.default_rng(0), []
    for chosen in rng.integers(batches.count, size=(count // 32, 32)):
        images, labels = batches.make(chosen, rng)
        pairs.append(np.hstack([labels, network(images.astype(np.float32))]))
    wanted, given = np.concatenate(pairs).T
    follows = wanted @ given > FOLLOWS * np.linalg.norm(wanted) * np.linalg.norm(given)
    return float(wanted @ given / (wanted @ wanted)) if follows else None


def _scale(network: keras.Model, factor: float) -> None:
    """A network that ends in anything but a trainable layer of one unit is left as it is."""
    *_, last = (one for one in layers_within(network) if one.weights)
    if isinstance(last, keras.layers.Dense | keras.layers.Conv2D) and last.kernel.shape[-1] == 1:
        for weight in last.trainable_weights:
            weight.assign(weight * factor)
