"""The steering networks. Each takes a reduced frame until `with_raw_input` wraps it."""

from collections.abc import Callable

from model.nets import keras
from model.nets.preprocessing import Tensor, layers, ops, reduce, yuv
from model.view import View

INNER = "inner"


def build(name: str, view: View, dropout: float) -> keras.Model:
    image = keras.Input((view.height, view.width, 3))
    return keras.Model(image, layers.Dense(1)(NETWORKS[name](image, dropout)), name=INNER)


def with_raw_input(inner: keras.Model, view: View) -> keras.Model:
    frame = keras.Input(view.camera.shape, name="frame")
    return keras.Model(frame, inner(reduce(frame, view)), name="steering")


def in_logarithms(image: Tensor) -> Tensor:
    """Dim light is then a constant, which is taken away, and a shadow is only its edge."""
    x = ops.log(layers.Rescaling(1 / 255, 0.03)(image))
    return x - ops.mean(x, axis=(1, 2, 3), keepdims=True)


def _strided(x: Tensor, dropout: float) -> Tensor:
    x = in_logarithms(x)
    for filters, size, stride in ((16, 5, 2), (24, 3, 2), (32, 3, 2), (48, 2, 1)):
        x = layers.Conv2D(filters, size, stride, activation="relu")(x)
    return _head(x, dropout, (64,))


def _compact(x: Tensor, dropout: float) -> Tensor:
    x = _plus_minus_one(x)
    for filters in (16, 32, 64, 64):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 3, activation="relu")(x))
    return _head(x, dropout, (128,))


def _pilotnet(x: Tensor, dropout: float) -> Tensor:
    x = _plus_minus_one(x)
    for filters, size, stride in ((24, 5, 2), (36, 5, 2), (48, 5, 2), (64, 2, 1), (64, 2, 1)):
        x = layers.Conv2D(filters, size, stride, activation="relu")(x)
        x = layers.MaxPooling2D(2, strides=1, padding="same")(x)
    return _head(x, dropout, (100, 50, 10))


def _dave2(x: Tensor, dropout: float) -> Tensor:
    x = _plus_minus_one(yuv(x))
    for filters, size, stride in ((24, 5, 2), (36, 5, 2), (48, 5, 2), (64, 3, 1), (64, 3, 1)):
        x = layers.Conv2D(filters, size, stride, activation="relu")(x)
    return _head(x, dropout, (100, 50, 10))


def _plus_minus_one(x: Tensor) -> Tensor:
    return layers.Rescaling(1 / 127.5, -1)(x)


def _head(x: Tensor, dropout: float, widths: tuple[int, ...]) -> Tensor:
    x = layers.Flatten()(x)
    if dropout:
        x = layers.Dropout(dropout)(x)
    for width in widths:
        x = layers.Dense(width, activation="relu")(x)
    return x


NETWORKS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "strided": _strided,
    "compact": _compact,
    "pilotnet": _pilotnet,
    "dave2": _dave2,
}
