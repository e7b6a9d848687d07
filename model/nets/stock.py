"""A user's network in stock Keras layers, so that its file opens without their code.

A Lambda or a custom layer that is written with `keras.ops` can be called on symbolic tensors. That
leaves the operations that it is made of in its place, followed by an Identity that keeps its name.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from model.nets import keras

MOST_DEPTH = 8  # of custom layers within custom layers
AGREE = 1e-4


def stock(model: keras.Model) -> keras.Model:
    """The same function. What cannot be taken apart stays as it is."""
    plain = _taken_apart(model)
    for function in _lambdas(plain):
        function.__code__ = _without_folders(function.__code__)
    return plain


def _taken_apart(model: keras.Model) -> keras.Model:
    try:
        plain, opened = model, partial(_opened, set())
        for _ in range(MOST_DEPTH):
            if all(map(is_stock, plain.layers)):
                break
            plain = keras.models.clone_model(plain, clone_function=_same, call_function=opened)
        image = np.random.default_rng(0).uniform(0, 255, (1, *model.input_shape[1:])).astype("f4")
        agrees = plain is model or np.allclose(plain(image), model(image), AGREE, AGREE)
    except Exception:  # the user's code may do anything with a tensor that has no values
        return model
    return plain if agrees else model


def is_stock(operation: Any) -> bool:
    opaque = isinstance(operation, keras.layers.Lambda | keras.Model)
    return not opaque and type(operation).__module__.startswith("keras.")


def _lambdas(layer: keras.Layer) -> Iterator[FunctionType]:
    for part in vars(layer).values():
        if isinstance(part, FunctionType) and part.__name__ == "<lambda>":
            yield part
    for inner in getattr(layer, "layers", ()):
        yield from _lambdas(inner)


def _without_folders(code: CodeType) -> CodeType:
    """Keras stores a lambda's code, with the path of its file, which holds its author's name."""
    constants = (_without_folders(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=Path(code.co_filename).name, co_consts=tuple(constants))


def _same(layer: keras.Layer) -> keras.Layer:
    return layer


def _opened(named: set[str], operation: Any, *arguments: Any, **options: Any) -> Any:
    """Call it, or what it is made of."""
    if is_stock(operation):
        return operation(*arguments, **options)
    if isinstance(operation, keras.Sequential):
        tensor = arguments[0]
        for layer in operation.layers:
            tensor = layer(tensor)
        return tensor
    # Its own weights become constants, as a stock operation cannot hold a variable.
    attributes = vars(operation)
    weights = {name: one for name, one in attributes.items() if isinstance(one, keras.Variable)}
    attributes.update({name: one.numpy() for name, one in weights.items()})
    try:
        result = operation.call(*arguments, **options)
    finally:
        attributes.update(weights)
    is_one_layer = isinstance(result, keras.KerasTensor) and not isinstance(operation, keras.Model)
    if not is_one_layer or operation.name in named:  # a layer may be used twice
        return result
    named.add(operation.name)
    return keras.layers.Identity(name=operation.name)(result)
