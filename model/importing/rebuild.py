"""An old model's graph, built again from stock layers."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from copycar.host.console import listed
from model.importing.archive import Archive, Arrays
from model.importing.lambdas import read_lambda, with_constant
from model.importing.layers import CannotRebuild, make_layer
from model.nets import keras
from model.nets.preprocessing import Tensor, apply_steps, exportable
from model.steps import Step

MODELS = ("Sequential", "Model", "Functional")
MAX_VALUES = 300_000_000  # in one layer's weights or output
_OPERATORS = {"truediv": "/", "divide": "/", "subtract": "-", "multiply": "*", "add": "+"}


def inputs(model: dict[str, Any]) -> list[tuple[int | None, ...]]:
    """Their shapes, with the batch, in the order that the model takes them."""
    layers = _layers(model)
    if model["class_name"] == "Sequential":
        return [_input_shape(model, layers[0])]
    by_name = {one["config"]["name"]: one for one in layers if one["class_name"] == "InputLayer"}
    return [_input_shape(model, by_name[name]) for name in _input_names(model)]


def _input_names(model: dict[str, Any]) -> list[str]:
    return list(_references(model["config"]["input_layers"]))


def _input_shape(model: dict[str, Any], first: dict[str, Any]) -> tuple[int | None, ...]:
    """Each version of Keras wrote it somewhere else."""
    config = model["config"]
    places = [first["config"].get(key) for key in ("batch_input_shape", "batch_shape")]
    places.append(config.get("build_input_shape") if isinstance(config, dict) else None)
    places.append(model.get("build_config", {}).get("input_shape"))
    if shape := next(filter(None, places), None):
        return tuple(shape)
    if first["class_name"] in MODELS:
        return inputs(first)[0]
    raise CannotRebuild("the model file does not say what size of image it takes.")


class Rebuilder:
    """`explained` gives the steps of Lambdas and custom layers, by their names."""

    def __init__(self, archive: Archive, explained: Mapping[str, list[Step]]) -> None:
        self._archive, self._explained = archive, dict(explained)
        self._groups = list(archive.in_order or [])
        self._names: list[str] = []

    def __call__(self, given: Tensor | list[Tensor]) -> dict[str, Tensor]:
        """Its outputs, by name."""
        result = self._model(self._archive.config, given, "", None)
        if self._groups:
            raise CannotRebuild("the weights file holds more layers than the model describes.")
        if self._explained:
            raise CannotRebuild(
                f"the model has no layer named {next(iter(self._explained))!r}. "
                f"It has {listed(self._names, 8)}."
            )
        return result

    def _model(self, model: dict, x: Tensor, path: str, named: Arrays | None) -> dict[str, Tensor]:
        """`path` locates its weights in Keras 3's layout, and `named` holds them in the old."""
        outputs: dict[str | None, Tensor] = {}
        seen: Counter[str] = Counter()
        chain = model["class_name"] == "Sequential"
        if not chain:
            outputs.update(zip(_input_names(model), keras.tree.flatten(x), strict=True))
        for layer in _layers(model):
            kind, config = layer["class_name"], layer["config"]
            name = config.get("name") if isinstance(config, dict) else layer.get("name")
            if kind == "InputLayer":
                continue
            snake = re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z]+)", r"\1_\2", kind))
            place = f"{path}layers/{snake.lower()}{f'_{seen[kind]}' if seen[kind] else ''}/"
            seen[kind] += 1
            if chain:
                x = self._layer(layer, x, place, named)
            elif len(layer["inbound_nodes"]) > 1:
                raise CannotRebuild(f"the layer {name!r} is used twice, which is unsupported.")
            else:
                inputs = [outputs[one] for one in _references(layer["inbound_nodes"])]
                outputs[name] = self._layer(
                    layer, inputs if inputs[1:] else inputs[0], place, named
                )
        if chain:
            return {str(name): x}
        return {one: outputs[one] for one in _references(model["config"]["output_layers"])}

    def _layer(self, layer: dict, x: Tensor, place: str, named: Arrays | None) -> Tensor:
        kind, config = layer["class_name"], layer["config"]
        if kind in MODELS:
            if named is None and self._groups and _has_weights(layer):
                named = self._groups.pop(0)
            only, *others = self._model(layer, x, place, named).values()
            if others:
                raise CannotRebuild("a model within the model has several outputs: unsupported.")
            return only
        self._names.append(str(config.get("name")))
        if config.get("name") in self._explained:
            return apply_steps(x, self._explained.pop(config["name"]))
        if kind in ("Lambda", "TFOpLambda"):
            return apply_steps(x, self._steps(layer))
        made = make_layer(kind, config)
        _check_size(made, x)
        x = exportable(made, x)
        if math.prod(x.shape[1:]) > MAX_VALUES:
            raise CannotRebuild(f"the layer {config.get('name')!r} is absurdly large.")
        if made.weights:
            made.set_weights(self._weights(config["name"], len(made.weights), place, named))
        return x

    def _weights(self, name: str, count: int, place: str, named: Arrays | None) -> list[np.ndarray]:
        if self._archive.in_order is None:
            return [self._archive.arrays[f"{place}vars/{number}"] for number in range(count)]
        if named is None:
            return [array for _, array in self._groups.pop(0)]
        own = re.compile(rf"(.*/)?{re.escape(name)}(/[^/]*|_[a-zA-Z_]+(_\d+)?:0)")
        return [array for weight, array in named if own.fullmatch(weight)]

    def _steps(self, layer: dict) -> list[Step]:
        name, function = layer["config"]["name"], layer["config"]["function"]
        if layer["class_name"] == "TFOpLambda":  # Keras 2 wraps `x / 255` in one of these
            arguments = layer["inbound_nodes"][0][-1]
            symbol = _OPERATORS.get(function.rpartition(".")[2])
            if symbol and isinstance(arguments, dict) and type(arguments.get("y")) in (int, float):
                return [with_constant(symbol, arguments["y"])]
        while isinstance(function, dict | list) and function:
            keys = [key for key in ("config", "code", "items", "value") if key in function]
            function = (
                function[0] if isinstance(function, list) else function.get("".join(keys[:1]))
            )
        steps = read_lambda(function) if isinstance(function, str) else None
        if steps is None:
            raise CannotRebuild(
                f"the layer {name!r} holds code that is not plain scaling or slicing, and stored "
                "code is never run. Say what it computes, as in: copycar import OLD --layer "
                f'"{name}: linear=64x64 divide=255"'
            )
        return steps


def _layers(model: dict[str, Any]) -> list[dict[str, Any]]:
    if model["class_name"] not in MODELS:
        raise CannotRebuild(
            f"it is a {model['class_name']}, a class whose code is not in the file. Save it as a "
            "Sequential or Functional model, or give it to copycar.save."
        )
    config = model["config"]
    return config if isinstance(config, list) else config["layers"]


def _has_weights(layer: dict[str, Any]) -> bool:
    if layer["class_name"] in MODELS:
        return any(map(_has_weights, _layers(layer)))
    return bool(re.search("Conv|Dense|Normalization|PReLU", layer["class_name"]))


def _references(value: Any) -> Iterator[str]:
    """The layers named by any version's [name, node, tensor] entries, in order."""
    if isinstance(value, dict):
        yield from _references(list(value.values()))
    elif isinstance(value, list):
        if len(value) >= 3 and [type(part) for part in value[:3]] == [str, int, int]:
            yield value[0]
            value = value[3:]
        for part in value:
            yield from _references(part)


def _check_size(layer: keras.Layer, x: Tensor) -> None:
    """Before its weights are allocated."""
    sizes = [getattr(layer, key, None) or 1 for key in ("units", "filters", "depth_multiplier")]
    sizes += [*getattr(layer, "kernel_size", ()), keras.tree.flatten(x)[0].shape[-1]]
    if math.prod(sizes) > MAX_VALUES:
        raise CannotRebuild(f"a {type(layer).__name__} layer in the model is absurdly large.")
