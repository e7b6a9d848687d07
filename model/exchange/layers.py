"""A network of the layers that Keras 2 and Keras 3 share, as plain data, and its .h5 file.

The two share no logarithm, division or rounding, and a Lambda opens in neither without trust. So
those are built here from dense layers and activations, to within about 1e-5.
"""

import json
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from copycar.host.errors import InputError

Shape = tuple[int, ...]
KERAS_VERSION = "2.15.0"  # whose layout the file has
MAX_MATRIX_VALUES = 20_000_000
LOG_STEP = 1.25
LOG_KNEES = np.exp(np.arange(-28, 29) * LOG_STEP)  # good for numbers from 1e-10 to 1e10
NO_FRACTIONS = 1.5 * 2**23  # float32 holds only whole numbers at this size
WEIGHT_NAMES = {  # for a reader's sake: Keras loads them by place
    "BatchNormalization": ("gamma", "beta", "moving_mean", "moving_variance"),
    "LayerNormalization": ("gamma", "beta"),
    "SeparableConv2D": ("depthwise_kernel", "pointwise_kernel", "bias"),
    "PReLU": ("alpha",),
}


@dataclass(frozen=True)
class Value:
    """A layer's output. Its shape leaves out the batch."""

    layer: str
    shape: Shape


class Layers:
    """Each method adds layers, and returns the last one's output."""

    def __init__(self, image_shape: Shape, reserved: Collection[str] = ()) -> None:
        """No layer gets a `reserved` name, except through `named`."""
        self._reserved = reserved
        self.weights: dict[str, list[np.ndarray]] = {}  # by layer, in order
        self._layers: dict[str, dict[str, Any]] = {}
        self._sources: dict[str, list[str]] = {}
        self._counts: Counter[str] = Counter()
        self._before_reshape: dict[Value, Value] = {}
        self._inputs: list[Value] = []
        self.image = self.add_input(image_shape)

    def add_input(self, shape: Shape) -> Value:
        self._inputs.append(self.add("InputLayer", [], shape, batch_input_shape=[None, *shape]))
        return self._inputs[-1]

    def add(
        self,
        kind: str,
        inputs: Sequence[Value],
        shape: Shape | None = None,
        weights: Sequence[np.ndarray] = (),
        **config: Any,
    ) -> Value:
        """Without a `shape`, the output has that of the inputs."""
        name = self._free_name(kind.lower())
        nodes = [[[one.layer, 0, 0, {}] for one in inputs]] if inputs else []
        layer = {"class_name": kind, "name": name, "config": {"name": name, **config}}
        self._layers[name] = layer | {"inbound_nodes": nodes}
        self._sources[name] = [one.layer for one in inputs]
        if weights:
            self.weights[name] = [np.asarray(one, np.float32) for one in weights]
        return Value(name, shape or np.broadcast_shapes(*(one.shape for one in inputs)))

    def is_last(self, x: Value) -> bool:
        return x.layer == next(reversed(self._layers))

    def named(self, x: Value, name: str) -> Value:
        """Rename the layer that was added last."""
        assert self.is_last(x)
        name = self._free_name(name) if name in self._layers else name
        for by_name in (self._layers, self._sources, self.weights):
            if x.layer in by_name:
                by_name[name] = by_name.pop(x.layer)  # type: ignore[assignment]
        self._layers[name]["name"] = self._layers[name]["config"]["name"] = name
        return Value(name, x.shape)

    def _free_name(self, stem: str) -> str:
        while True:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
            if name not in self._reserved and name not in self._layers:
                return name

    def reshape(self, x: Value, shape: Shape) -> Value:
        x = self._before_reshape.get(x, x) if x.shape != shape else x
        if x.shape == shape:
            return x
        result = self.add("Reshape", [x], shape, target_shape=list(shape))
        self._before_reshape[result] = x
        return result

    def scale(self, x: Value, scale: float = 1.0, offset: float = 0.0) -> Value:
        return self.add("Rescaling", [x], scale=float(scale), offset=float(offset))

    def activation(self, x: Value, name: str) -> Value:
        return self.add("Activation", [x], activation=name)

    def multiply(self, *factors: Value) -> Value:
        return self.add("Multiply", factors)

    def dense(
        self, x: Value, kernel: np.ndarray, bias: np.ndarray | None = None, **config: Any
    ) -> Value:
        units, weights = kernel.shape[1], [kernel] if bias is None else [kernel, bias]
        shape = (*x.shape[:-1], units)
        return self.add(
            "Dense", [x], shape, weights, units=units, use_bias=bias is not None, **config
        )

    def constant(self, values: np.ndarray, shape: Shape) -> Value:
        """The bias of a layer that ignores one pixel of the image."""
        height, width, channels = self.image.shape
        cropping = [[0, height - 1], [0, width - 1]]
        pixel = self.add("Cropping2D", [self.image], (1, 1, channels), cropping=cropping)
        kernel = np.zeros((channels, values.size))
        return self.reshape(self.dense(pixel, kernel, values.ravel(), trainable=False), shape)

    def around(self, x: Value, shape: Shape, axis: int) -> Value:
        """`x`, read as an array of `shape`, as an image whose width is that axis."""
        sizes = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        return self.reshape(x, sizes)

    def mix(self, x: Value, shape: Shape, axis: int, matrix: np.ndarray) -> Value:
        """Multiply one axis by a matrix."""
        x = self.permute(self.around(x, shape, axis), (0, 2, 1))
        return self.permute(self.dense(x, matrix, trainable=False), (0, 2, 1))

    def take(self, x: Value, shape: Shape, axis: int, places: Sequence[int]) -> Value:
        """As `numpy.take`. The place -1 gives zeros."""
        size, first, count = shape[axis], int(places[0]), len(places)
        if first < 0 or not np.array_equal(places, np.arange(first, first + count)):
            if size * count > MAX_MATRIX_VALUES:
                raise InputError("the model shuffles more numbers at once than an .h5 file can.")
            return self.mix(x, shape, axis, np.equal.outer(np.arange(size), places))
        if count == size:
            return x
        cuts = [first, size - first - count]
        if len(shape) == 4 and shape[0] == 1 and axis == 1:  # rows of an image
            x = self.reshape(x, shape[1:])
            return self.add("Cropping2D", [x], (count, *shape[2:]), cropping=[cuts, [0, 0]])
        x = self.around(x, shape, axis)
        return self.add("Cropping2D", [x], (x.shape[0], count, x.shape[2]), cropping=[[0, 0], cuts])

    def permute(self, x: Value, order: Sequence[int]) -> Value:
        shape = tuple(x.shape[axis] for axis in order)
        return self.add("Permute", [x], shape, dims=[int(axis) + 1 for axis in order])

    def absolute(self, x: Value) -> Value:
        return self.add("Maximum", [x, self.scale(x, -1)])

    def positive(self, x: Value) -> Value:
        """1 where `x` is above 0, and 0 elsewhere."""
        return self.add("ReLU", [self.scale(x, 1e25)], max_value=1.0)

    def log(self, x: Value) -> Value:
        """softsign(x / k) is a smooth step at log x = log k. Evenly spaced ones sum to a line."""
        column = self.reshape(x, (math.prod(x.shape), 1))
        steps = self.dense(column, 1 / LOG_KNEES[None], activation="softsign", trainable=False)
        kernel = np.full((len(LOG_KNEES), 1), LOG_STEP)
        at_one = LOG_STEP * np.sum(1 / (1 + LOG_KNEES), keepdims=True)
        return self.reshape(self.dense(steps, kernel, -at_one, trainable=False), x.shape)

    def power(self, x: Value, exponent: float) -> Value:
        """Only a whole exponent suits a negative number."""
        if exponent in (2, 3, 4):
            return self.multiply(*[x] * int(exponent))
        if exponent % 2 == 1:
            return self.multiply(x, self.power(x, exponent - 1))
        return self.activation(self.scale(self.log(self.absolute(x)), exponent), "exponential")

    def round(self, x: Value) -> Value:
        # The ReLU changes nothing. It keeps TensorFlow from cancelling the two offsets.
        large = self.add("ReLU", [self.scale(x, offset=NO_FRACTIONS)])
        return self.scale(large, offset=-NO_FRACTIONS)

    def floor(self, x: Value) -> Value:
        nearest = self.round(x)
        return self.add("Subtract", [nearest, self.positive(self.add("Subtract", [nearest, x]))])

    def description(self, outputs: Sequence[Value]) -> dict[str, Any]:
        """As Keras 2 gives it. `weights` then holds those of its layers alone, in its order."""
        names = self._as_keras_orders([one.layer for one in outputs])
        self.weights = {name: self.weights[name] for name in names if name in self.weights}
        starts = [[one.layer, 0, 0] for one in self._inputs if one.layer in names]
        ends = [[one.layer, 0, 0] for one in outputs]
        config = {
            "name": "model",
            "layers": [self._layers[name] for name in names],
            "input_layers": starts if starts[1:] else starts[0],
            "output_layers": ends if ends[1:] else ends[0],
        }
        return {"class_name": "Functional", "config": config}

    def _as_keras_orders(self, outputs: list[str]) -> list[str]:
        """It loads weights by place: furthest from an output first, then as a search meets them."""
        depths: dict[str, int] = {}
        waiting = outputs[::-1]
        while waiting:
            if (name := waiting.pop()) not in depths:
                depths[name] = 0
                waiting += reversed(self._sources[name])
        for name in filter(depths.__contains__, reversed(self._layers)):
            for source in self._sources[name]:
                depths[source] = max(depths[source], depths[name] + 1)
        return sorted(depths, key=lambda name: -depths[name])

    def save(self, output: Value, path: Path, notes: dict[str, str]) -> None:
        """Text is written as bytes, as tf.keras up to 2.4 decodes whatever it reads."""
        about = {"keras_version": KERAS_VERSION.encode(), "backend": b"tensorflow"}
        texts = notes | {"model_config": json.dumps(self.description([output]))}
        with h5py.File(path, "w", locking=False) as file:
            file.attrs.update(about | {name: text.encode() for name, text in texts.items()})
            layers = file.create_group("model_weights")
            layers.attrs.update(about, layer_names=_encoded(list(self.weights)))
            for name, arrays in self.weights.items():
                group = layers.create_group(name)
                parts = WEIGHT_NAMES.get(self._layers[name]["class_name"], ("kernel", "bias"))
                names = [f"{name}/{part}:0" for part in parts[: len(arrays)]]
                group.attrs["weight_names"] = _encoded(names)
                group.update(zip(names, arrays, strict=True))


def _encoded(names: list[str]) -> np.ndarray:
    return np.array([name.encode() for name in names], "S")
