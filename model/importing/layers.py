"""One old layer's settings as today's. Only layers on our list are made, and only from numbers."""

import inspect
from typing import Any

from copycar.host.errors import InputError
from model.exchange.keras_layers import SHARED
from model.nets import keras

KNOWN = [*SHARED, "Identity"]
ACTIVATIONS = """linear relu relu6 elu selu tanh sigmoid softmax softplus softsign swish silu gelu
    exponential mish"""
_RENAMED = {
    "nb_filter": "filters",
    "subsample": "strides",
    "border_mode": "padding",
    "bias": "use_bias",
    "output_dim": "units",
    "p": "rate",
    "sigma": "stddev",
    "concat_axis": "axis",
    "dot_axes": "axes",
}
_MERGES = {"concat": "Concatenate", "sum": "Add", "mul": "Multiply", "ave": "Average"}
_IDLE_WHEN_DRIVING = ("Random", "ActivityRegularization")


class CannotRebuild(InputError):
    """The text says what is wrong with the model, and leaves naming its file to the caller."""


def make_layer(kind: str, config: dict[str, Any]) -> keras.Layer:
    name = config.get("name")
    settings = {_RENAMED.get(key, key): value for key, value in config.items()}
    kind = {"Convolution2D": "Conv2D", "Merge": _MERGES.get(config.get("mode", ""), kind)}.get(
        kind, kind
    )
    kind = "Identity" if kind.startswith(_IDLE_WHEN_DRIVING) else kind
    if kind not in KNOWN:
        raise CannotRebuild(
            f"the layer {name!r} is a {kind}, which is not among the layers that copycar knows, "
            "and stored code is never run. If it has no weights, say what it computes, as in: "
            f'copycar import OLD --layer "{name}: linear=64x64 divide=255"'
        )
    if config.get("dim_ordering") == "th" or config.get("data_format") == "channels_first":
        raise CannotRebuild(
            f"the layer {name!r} has its channels first, as Theano did: unsupported."
        )
    if (activation := settings.get("activation", "linear")) not in ACTIVATIONS.split():
        known_as = activation.get("config") if isinstance(activation, dict) else activation
        raise CannotRebuild(f"the layer {name!r} has the unsupported activation {known_as!r}.")
    if "nb_row" in config:
        settings["kernel_size"] = config["nb_row"], config["nb_col"]
    if kind == "LeakyReLU" and "alpha" in config:
        settings["negative_slope"] = config["alpha"]
    if kind == "BatchNormalization":
        if config.get("mode"):
            raise CannotRebuild(f"the layer {name!r} normalises by each batch's own statistics.")
        if isinstance(config.get("axis"), list):
            (settings["axis"],) = config["axis"]
    layer_type = getattr(keras.layers, kind)
    accepted = inspect.signature(layer_type.__init__).parameters.keys() - {"name", "dtype", "seed"}
    starts = ("initializer", "regularizer", "constraint")  # these only matter in training
    return layer_type(
        **{
            key: _tuples(value)
            for key, value in settings.items()
            if key in accepted and not key.endswith(starts) and not isinstance(value, dict)
        }
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
