"""A Keras model's own layers, with their names, as those that Keras 2 and Keras 3 share.

What lies between such layers, as a Lambda's operations do, goes through LiteRT and `translation`.
This module loads TensorFlow.
"""

import math
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from model.exchange.layers import Layers, Value
from model.exchange.translation import extend
from model.keras_config import with_own_code
from model.litert import Graph
from model.nets import export, keras
from model.nets.preprocessing import Tensor
from model.runtime import check_same, made_up_images

SHARED = """Activation Add AlphaDropout Average AveragePooling2D BatchNormalization Concatenate
    Conv2D Cropping2D Dense DepthwiseConv2D Dropout ELU Flatten GaussianDropout GaussianNoise
    GlobalAveragePooling2D GlobalMaxPooling2D LayerNormalization LeakyReLU Maximum MaxPooling2D
    Minimum Multiply PReLU Permute ReLU Rescaling Reshape Resizing SeparableConv2D Softmax
    SpatialDropout2D Subtract UpSampling2D ZeroPadding2D""".split()  # noqa: SIM905
# What tf.keras 2.4 takes of their settings. Initialisers and constraints have done their work.
SETTINGS = """alpha axis center cropping depth_multiplier dilation_rate dims epsilon filters groups
    height interpolation kernel_size max_value momentum negative_slope noise_shape offset padding
    pool_size rate scale shared_axes size stddev strides target_shape threshold trainable units
    use_bias width""".split()  # noqa: SIM905
NEWER = ("antialias", "crop_to_aspect_ratio", "keepdims", "pad_to_aspect_ratio", "rms_scaling")
ACTIVATIONS = {  # each function's name there
    keras.activations.get(name): name
    for name in "linear relu elu selu tanh sigmoid softmax softplus softsign swish gelu".split()  # noqa: SIM905
}
PENALTIES = (keras.regularizers.L1, keras.regularizers.L2, keras.regularizers.L1L2)


def copied(model: keras.Model) -> tuple[Layers, Value]:
    """The layers, and the output of a model that takes an image, and perhaps the speed."""
    shapes = [tuple(one.shape[1:]) for one in model.inputs]
    net = Layers(shapes[0], reserved=set(_names(model)))
    copy, starts = _Copy(net), [net.image, *map(net.add_input, shapes[1:])]
    output = copy.call(model, export.one_or_all([copy.start(one) for one in starts]))
    return net, copy.value(keras.tree.flatten(output)[0])


def from_h5(path: Path) -> keras.Model:
    """A file that `Layers` wrote."""
    with warnings.catch_warnings(action="ignore"):  # that Keras 2's name for a setting is old
        return keras.models.load_model(path, compile=False)


def without_own_code(model: keras.Model) -> keras.Model:
    """For saving: it opens anywhere. What stock layers cannot compute leaves it as it is."""

    def replaced(layer: keras.Layer) -> keras.Layer:
        if not (isinstance(layer, keras.Model) and _has_own_code(layer)):
            return layer
        net, output = copied(layer)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            net.save(output, Path(folder, "copy.h5"), {})
            plain = from_h5(Path(folder, "copy.h5"))
        return keras.Model(plain.inputs[0], plain.outputs[0], name=layer.name)

    try:
        if not _has_own_code(model):
            return model
        plain = keras.models.clone_model(model, clone_function=replaced)
        samples = made_up_images(model.input_shape[1:], 2)
        expected = export.in_keras(model, samples)
        check_same(lambda one, _: export.in_keras(plain, one[None])[0], expected, samples)
    except Exception:  # the user's code may raise anything
        return model
    return plain


class _Copy:
    """Calls a model's layers again on new tensors, each of which stands for a value of `net`."""

    def __init__(self, net: Layers) -> None:
        self._net = net
        # By a tensor's id. Each entry holds on to its tensor, so that no other gets that id.
        self._values: dict[int, tuple[Tensor, Value]] = {}
        self._pending: dict[int, tuple[Tensor, list[Tensor]]] = {}  # and the starts it comes from

    def start(self, value: Value) -> Tensor:
        tensor = keras.Input(value.shape)
        self._values[id(tensor)] = tensor, value
        return tensor

    def call(self, operation: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(operation, keras.Sequential):
            tensor = arguments[0]
            for layer in operation.layers:
                tensor = self.call(layer, tensor)
            return tensor
        if isinstance(operation, keras.Function):
            return self._through(operation, arguments[0])
        given = [
            one
            for one in keras.tree.flatten([arguments, options])
            if isinstance(one, keras.KerasTensor)
        ]
        result = operation(*arguments, **options)
        if (config := _shared_config(operation)) is not None:
            return self._layer(operation, config, given, tuple(result.shape[1:]))
        starts = {id(start): start for one in given for start in self._starts_of(one)}
        for one in keras.tree.flatten(result):
            self._pending[id(one)] = one, list(starts.values())
        if isinstance(operation, keras.Layer) and getattr(result, "dtype", "") == "float32":
            return self.start(self.value(result, operation.name))
        return result

    def value(self, tensor: Tensor, name: str = "") -> Value:
        """If that takes new layers, the last of them gets the `name`."""
        if id(tensor) not in self._values:
            # The largest first, as a `Graph` has them.
            starts = sorted(self._starts_of(tensor), key=lambda one: -math.prod(one.shape[1:]))
            given = [self.value(one) for one in starts]
            value = self._translated(keras.Model(export.one_or_all(starts), tensor), given)
            if name and self._net.is_last(value) and value not in given:
                value = self._net.named(value, name)
            self._values[id(tensor)] = tensor, value
        return self._values[id(tensor)][1]

    def _starts_of(self, tensor: Tensor) -> list[Tensor]:
        return self._pending[id(tensor)][1] if id(tensor) in self._pending else [tensor]

    def _through(self, model: keras.Model, given: Any) -> Any:
        """Keras's way to walk a graph is to clone it. That clone is never run."""
        ours = dict(zip(map(id, model.inputs), keras.tree.flatten(given), strict=True))

        def call(operation: Any, *arguments: Any, **options: Any) -> Any:
            mine = keras.tree.map_structure(lambda x: ours.get(id(x), x), (arguments, options))
            theirs = operation(*arguments, **options)
            result = keras.tree.flatten(self.call(operation, *mine[0], **mine[1]))
            ours.update(zip(map(id, keras.tree.flatten(theirs)), result, strict=True))
            return theirs

        clone = keras.models.clone_model(model, model.input, lambda layer: layer, call)
        return export.one_or_all([ours[id(one)] for one in clone.outputs])

    def _layer(self, layer: keras.Layer, config: dict, given: list[Tensor], shape: tuple) -> Tensor:
        net, inputs = self._net, [self.value(one) for one in given]
        added = net.add(type(layer).__name__, inputs, shape, layer.get_weights(), **config)
        tensor = self.start(net.named(added, layer.name))
        activation = getattr(layer, "activation", keras.activations.linear)
        if activation in ACTIVATIONS:
            return tensor
        return self.call(keras.layers.Lambda(activation, shape, name=f"{layer.name}_own"), tensor)

    def _translated(self, part: keras.Model, given: list[Value]) -> Value:
        shape = tuple(part.output_shape[1:])
        if [one.shape for one in given] == [shape] and (line := _as_line(part)):
            return given[0] if line == (1, 0) else self._net.scale(given[0], *line)
        (value,) = extend(self._net, Graph(export.to_litert(part)), given)
        return self._net.reshape(value, shape)


def _shared_config(layer: Any) -> dict[str, Any] | None:
    """Its settings as Keras 2 has them, or None if it is no such layer."""
    kind = type(layer).__name__
    if kind not in SHARED or type(layer) is not getattr(keras.layers, kind):
        return None
    full = layer.get_config()
    config = {name: full[name] for name in SETTINGS if name in full}
    if (
        any(full.get(name) for name in NEWER)
        or full.get("data_format") == "channels_first"
        or full.get("interpolation", "nearest") not in ("nearest", "bilinear")
        or any(isinstance(value, dict | np.ndarray) for value in config.values())
    ):
        return None
    if kind == "LeakyReLU":
        config["alpha"] = config.pop("negative_slope")
    if "activation" in full:
        config["activation"] = ACTIVATIONS.get(layer.activation, "linear")
    for name in (one for one in full if one.endswith("_regularizer")):
        if type(penalty := getattr(layer, name)) in PENALTIES:
            config[name] = {"class_name": type(penalty).__name__, "config": penalty.get_config()}
    return config


def _as_line(part: keras.Model) -> tuple[float, float] | None:
    """The scale and the offset, if that is all that it does, as in `x / 127.5 - 1`."""
    rng, shape = np.random.default_rng(0), (1, *part.input_shape[1:])
    offset, high = (np.ravel(part(np.full(shape, x, "f4")))[0].item() for x in (0, 1024))
    if not math.isfinite(scale := (high - offset) / 1024):
        return None
    for reach in (1, 1000):
        probe = rng.uniform(-reach, reach, shape).astype("f4")
        slack = 1e-6 * (abs(scale) * reach + abs(offset))
        if not np.allclose(part(probe), scale * probe + offset, rtol=0, atol=slack):
            return None
    return scale, offset


def _has_own_code(model: keras.Model) -> bool:
    with warnings.catch_warnings(action="ignore"):  # that a lambda is unsafe to save
        return any(with_own_code(keras.saving.serialize_keras_object(model)))


def _names(layer: keras.Layer) -> Iterator[str]:
    yield layer.name
    for inner in getattr(layer, "layers", ()):
        yield from _names(inner)
