"""The road network: from a frame to the centre line ahead, the road's width, and its own error."""

import numpy as np

from model.nets import keras
from model.nets.export import OUTPUTS
from model.nets.preprocessing import Tensor, fixed_dense, layers, ops, reduce
from model.nets.steering import in_logarithms
from model.prediction import ROAD, STATIONS_M, as_numbers
from model.rig import UNITY_TRAINING, Rig
from model.view import View

INNER, FEATURES, LINE = "road", "features", "line"
VIEW = View(top=20, bottom=132, height=56, width=160, shrink=2)  # high enough for a steep climb
# Filters, size and stride. The first layers cost the most time, and the last the most space.
CONVOLUTIONS = ((16, 4, 2), (32, 3, 2), (48, 3, 2), (48, 3, 1), (64, 3, 2), (64, 3, 1), (96, 3, 2))
DENSE = 208
SPREAD_M = 1 + STATIONS_M / 4  # roughly how far each station strays from straight ahead
ERROR_FLOOR_M = 0.02
_SLOPES = np.gradient(np.eye(len(STATIONS_M), dtype="f4"), axis=0)
# The file's own steering pursues this station, which suits 9 to 15 mph. It has no arctangent, whose
# mean slope in ordinary bends is this. A test holds both to `drive.control.pursuit`.
GOAL, ARCTANGENT = 2, 0.973


def build(width: float = 1.0) -> keras.Model:
    """From an image of `VIEW` to the numbers of `model.prediction.ROAD`."""
    image = keras.Input((VIEW.height, VIEW.width, 3))
    x = in_logarithms(image)
    for filters, size, stride in CONVOLUTIONS:
        x = _normalised(
            layers.Conv2D(round(filters * width), size, stride, "same", use_bias=False)(x)
        )
    x = layers.Flatten()(x)
    for _ in range(2):
        x = _normalised(layers.Dense(round(DENSE * width), use_bias=False)(x))
    x = layers.Identity(name=FEATURES)(x)
    count = len(STATIONS_M)
    parts = [
        _head(x, 3 * count, "centre"),
        _head(x, count, "error", "softplus"),
        _head(x, 2, "heading_and_width"),
        _head(x, count, LINE),
    ]
    return keras.Model(image, _in_metres(layers.Concatenate()(parts)), name=INNER)


def with_raw_input(inner: keras.Model, view: View = VIEW, rig: Rig = UNITY_TRAINING) -> keras.Model:
    """From a raw frame to steering, for programs that know nothing of roads or speed."""
    car, axle_m = rig.full_size.vehicle, rig.full_size.camera.ahead_m
    per_curvature = ARCTANGENT * car.wheelbase_m / car.lock_rad
    frame = keras.Input(view.camera.shape, name="frame")
    numbers = inner(reduce(frame, view))
    picks = np.zeros(2, ROAD)
    picks["centre_m"][0, GOAL, 0] = picks["line_m"][0, GOAL] = picks["centre_m"][1, GOAL, 2] = 1
    goal = fixed_dense(numbers, as_numbers(picks).T[: numbers.shape[1]], np.array([0, axle_m]))
    squared = fixed_dense(layers.Multiply()([goal, goal]), np.ones((2, 1)))
    steering = fixed_dense(goal, np.array([[2 * per_curvature], [0]])) / squared
    if car.trim:
        steering = fixed_dense(steering, np.ones((1, 1)), np.array([car.trim]))
    whole = layers.Concatenate(name=OUTPUTS)([steering, numbers])
    return keras.Model(frame, fixed_dense(whole, np.eye(whole.shape[1], 1)), name="steering")


def _normalised(x: Tensor) -> Tensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))


def _head(x: Tensor, count: int, name: str, activation: str | None = None) -> Tensor:
    return layers.Dense(count, activation, kernel_initializer="zeros", name=name)(x)


def _in_metres(x: Tensor) -> Tensor:
    """Outputs of about ±1 become a road. Zeros are a straight one, 8 m wide."""
    scale, usual = np.ones(1, ROAD), np.zeros(1, ROAD)
    scale["centre_m"] = SPREAD_M[:, None] * (1.0, 0.2, 0.5)
    scale["error_m"], scale["heading_rad"] = SPREAD_M / 4, 0.2
    usual["centre_m"][..., 1], usual["centre_m"][..., 2] = 1.3, STATIONS_M
    usual["error_m"], usual["half_width_m"] = ERROR_FLOOR_M, 4.0
    return fixed_dense(x, np.diag(as_numbers(scale)[0]), as_numbers(usual)[0])


def misses_m(true: Tensor, given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each station's: across the true line, along it, and in height."""
    count = len(STATIONS_M)
    points, wrong = (ops.reshape(x[:, : 3 * count], (-1, count, 3)) for x in (true, given - true))
    forwards = ops.einsum("st,btc->bsc", _SLOPES, points[..., ::2])
    forwards /= ops.sqrt(ops.sum(forwards**2, axis=-1, keepdims=True) + 1e-6)
    sideways_m = ops.abs(wrong[..., 0] * forwards[..., 1] - wrong[..., 2] * forwards[..., 0])
    along_m = ops.abs(ops.sum(wrong[..., ::2] * forwards, axis=-1))
    return sideways_m, along_m, ops.abs(wrong[..., 1])


def loss(true: Tensor, given: Tensor) -> Tensor:
    """Absolute errors, with the sideways one under a Laplace spread that the network chooses.

    What it cannot see, such as the road beyond a crest, then counts for less, and it says so.
    """
    count = len(STATIONS_M)
    sideways_m, along_m, height_m = misses_m(true, given)
    error_m, spread_m = given[:, 3 * count : 4 * count], SPREAD_M.astype("f4")
    # The likelihood alone would give up on hard frames (Seitzer et al., 2022).
    care = ops.stop_gradient(ops.sqrt(error_m / spread_m))
    sideways = care * (sideways_m / error_m + ops.log(error_m / ERROR_FLOOR_M))
    others = (0.5 * along_m + height_m) / spread_m
    heading_rad, half_width_m = (ops.abs(given - true)[:, 4 * count + at] for at in (0, 1))
    return ops.mean(sideways + others, axis=1) + 1.5 * heading_rad + 0.4 * half_width_m
