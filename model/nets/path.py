"""The path network: from a frame to where the driver would go on to, and its own error.

It is small, as it must learn from nothing in seconds. It knows nothing of the road's edges.
"""

import numpy as np

from model.nets import keras
from model.nets.preprocessing import Tensor, fixed_dense, layers, ops
from model.nets.road import ERROR_FLOOR_M, SPREAD_M, misses_m
from model.nets.steering import INNER, in_logarithms
from model.prediction import PATH, STATIONS_M, as_numbers
from model.rig import FULL_SIZE_M
from model.view import View

HEAD = "head"  # in the names of the layers that give the outputs
CONVOLUTIONS = ((16, 6, 3), (32, 3, 2), (32, 3, (1, 2)))  # filters, size and stride
DENSE = (96, 96)
CONTRAST, SURROUND = 8.0, 5  # the gain on a pixel's difference from a square of this size
CLOSE = 0.08  # of a station's spread: smaller misses count by their squares
CARE = 0.6  # at 0, hard frames are given up on; at 1, all count alike (Seitzer et al., 2022)
COUNT = len(STATIONS_M)


def build(view: View, dropout: float) -> keras.Model:
    """From an image of `view` to the numbers of `model.prediction.PATH`."""
    image = keras.Input((view.height, view.width, 3))
    x, hidden = _sharpened(image), {"activation": "relu", "kernel_initializer": "lecun_normal"}
    for filters, size, stride in CONVOLUTIONS:
        x = layers.Conv2D(filters, size, stride, **hidden)(x)
    x = layers.Flatten()(x)
    if dropout:
        x = layers.Dropout(dropout)(x)
    for width in DENSE:
        x = layers.Dense(width, **hidden)(x)
    points = layers.Dense(2 * COUNT, kernel_initializer="zeros", name=f"{HEAD}_points")(x)
    errors = layers.Dense(COUNT, "softplus", kernel_initializer="zeros", name=f"{HEAD}_errors")(x)
    return keras.Model(image, _in_metres(layers.Concatenate()([points, errors])), name=INNER)


def _sharpened(image: Tensor) -> Tensor:
    """Faint paint then stands out nearly as much as a skyline."""
    x = in_logarithms(image)
    return x + ops.tanh(CONTRAST * (x - layers.AveragePooling2D(SURROUND, 1, "same")(x)))


def _in_metres(x: Tensor) -> Tensor:
    """Outputs of about ±1 become a path on level ground. Zeros are a straight one."""
    scales, usual = np.zeros((3, COUNT), PATH), np.zeros(1, PATH)
    rightwards, forwards, errors = scales
    rightwards["centre_m"][..., 0] = np.diag(SPREAD_M)
    forwards["centre_m"][..., 2] = np.diag(SPREAD_M / 2)
    errors["error_m"] = np.diag(SPREAD_M / 4)
    usual["centre_m"][..., 1], usual["centre_m"][..., 2] = FULL_SIZE_M, STATIONS_M
    usual["error_m"] = ERROR_FLOOR_M
    return fixed_dense(x, as_numbers(scales.ravel()), as_numbers(usual)[0])


def loss(true: Tensor, given: Tensor) -> Tensor:
    """Each station's sideways miss, under a Laplace spread that the network chooses.

    What it cannot see then counts for less, and it says so. So does a label that is itself unsure.
    """
    spread_m, (sideways_m, along_m, _) = SPREAD_M.astype("f4"), misses_m(true, given)
    miss_m = ops.sqrt(ops.square(sideways_m) + (CLOSE * spread_m) ** 2)
    error_m, doubt_m = given[:, -COUNT:], true[:, -COUNT:]
    care = ops.stop_gradient((error_m / spread_m) ** CARE)
    sideways = care * (miss_m / error_m + ops.log(error_m / ERROR_FLOOR_M))
    return ops.mean((sideways + along_m / spread_m / 2) / (1 + ops.square(doubt_m)), axis=1)
