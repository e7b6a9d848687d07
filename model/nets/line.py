"""A driver's habits, as a few layers after the road network: which side, and how to take bends.

They see the road's shape and width, and nothing of its look or of where the car is. So what they
learn on one track holds on another, and it cannot weaken the pull back to the line.
"""

import numpy as np

from model.nets import keras
from model.nets.preprocessing import Tensor, fixed_dense, layers, ops
from model.prediction import ROAD, STATIONS_M, as_numbers
from model.rig import UNITY_TRAINING

EDGE_M = 1.5  # the line keeps this far from the edge: half a car, and half a metre to spare
BEND_STATIONS = np.flatnonzero(STATIONS_M >= 7)  # nearer ones show more noise than bend
SHARP_RADIUS_M = 20.0  # bends much sharper than this are all taken alike
# The nearer the aim, the more the steering moves with it, and with its noise. These are the squares
# of that, beside the aim at top speed.
_TWITCH = ((19 / (STATIONS_M + UNITY_TRAINING.camera.ahead_m).clip(6, 19)) ** 4).astype(np.float32)
HABITS = "habits"
_SIZE = as_numbers(np.zeros(1, ROAD)).size


def sharpest(numbers: np.ndarray) -> float:
    """How sharp the bends among these roads get, as `build` and `after` take it."""
    squares = np.mean((numbers @ _bends().T) ** 2, axis=1)
    return max(float(np.quantile(squares, 0.998)), 1e-4)


def build(limit: float, penalty: float) -> keras.Model:
    """From a road's numbers to the line at each station. Untrained, that is the centre.

    In bends sharper than `limit` it only keeps to the driver's side, as it has not seen how they
    take those. The `penalty` on its squared weights does the same in rare bends.
    """
    numbers = keras.Input((_SIZE,))
    habits = layers.Dense(
        len(STATIONS_M),
        "tanh",
        kernel_initializer="zeros",
        kernel_regularizer=lambda weights: penalty * ops.sum(weights**2 * _TWITCH),
        name=HABITS,
    )
    return keras.Model(numbers, _line_m(numbers, habits, limit))


def after(road: keras.Model, line: keras.Model, limit: float) -> keras.Model:
    """The road network, with that line added to its own."""
    places = np.zeros(len(STATIONS_M), ROAD)
    places["line_m"] = np.eye(len(STATIONS_M))
    numbers, habits = keras.Input((_SIZE,)), layers.Dense(len(STATIONS_M), "tanh", name=HABITS)
    added = fixed_dense(_line_m(numbers, habits, limit), as_numbers(places))
    habits.set_weights(line.get_layer(HABITS).get_weights())
    # A model of its own, as Keras may give these layers the names of the loaded network's.
    lined = keras.Model(numbers, layers.Add()([numbers, added]), name="with_habits")
    return keras.Model(road.input, lined(road.output), name=road.name)


def _line_m(numbers: Tensor, habits: keras.Layer, limit: float) -> Tensor:
    width = np.zeros(1, ROAD)
    width["half_width_m"] = 1
    room_m = ops.relu(fixed_dense(numbers, as_numbers(width).T, np.array([-EDGE_M])))
    bends = fixed_dense(numbers, _bends().T)
    mean = np.full((len(BEND_STATIONS), 1), 1 / len(BEND_STATIONS))
    known = ops.clip(fixed_dense(bends * bends, -mean / limit, np.array([2.0])), 0.0, 1.0)
    bends = ops.tanh(bends) * known
    # Near the limit of grip a driver steers more than in proportion, which the cubes can say.
    return habits(layers.Concatenate()([bends, bends * bends * bends])) * room_m


def _bends() -> np.ndarray:
    """How far each station lies from the road's tangent beside the car, as a curvature."""
    picks = np.zeros(len(BEND_STATIONS), ROAD)
    along_m = STATIONS_M[BEND_STATIONS]
    picks["centre_m"][np.arange(len(picks)), BEND_STATIONS, 0] = 1
    picks["centre_m"][:, 0, 0], picks["heading_rad"] = -1, -along_m
    return as_numbers(picks) * (2 * SHARP_RADIUS_M / along_m**2)[:, None]
