"""A network of the user's own, as the trainer takes it."""

import inspect
import re
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from model.nets import keras, tf
from model.nets.preprocessing import FIXED, apply_steps
from model.nets.steering import INNER
from model.nets.stock import is_stock, stock
from model.steps import Step
from model.view import View
from training.loop.job import History
from training.loop.trainer import layers_within
from training.steering.advice import explained


def made(network: Callable[..., Any]) -> Any:
    """A function that needs no image is taken to make a whole Keras model."""
    if keras.backend.backend() != "tensorflow":
        raise InputError("copycar trains with TensorFlow. Leave KERAS_BACKEND unset.")
    if isinstance(network, keras.Layer) or _needs_arguments(network):
        return network
    try:
        model = network()
    except Exception as error:
        raise InputError(f"your network cannot be made: {explained(error)}") from error
    if not isinstance(model, keras.Model):
        raise InputError(
            "your network must take an image and return its steering, or take nothing and return "
            f"a Keras model. It took nothing, and returned {type(model).__name__}."
        )
    return model


def size_taken(network: Any) -> tuple[int, int] | None:
    """The height and width that a whole Keras model is built for."""
    shape = getattr(network, "input_shape", None) if isinstance(network, keras.Model) else None
    if shape is None or (len(shape) == 4 and None in shape[1:3]):
        return None
    if len(shape) != 4 or not isinstance(shape[3], int) or shape[3] > 3:
        raise InputError(
            f"your network takes {shape}, and must take one image: (height, width, channels)."
        )
    return shape[1], shape[2]


def inner(network: Any, view: View, steps: Sequence[Step] = ()) -> keras.Model:
    """From an image of `view`, through `steps`, to one number."""
    image = keras.Input((view.height, view.width, 3))
    seen = apply_steps(image, steps)
    steering = _called(network, seen)
    if isinstance(steering, keras.Model):
        steering = _called(steering, seen)
    shape = steering.shape[1:] if isinstance(steering, keras.KerasTensor) else None
    if shape is None or None in shape or np.prod(shape) != 1:
        gives = type(steering).__name__ if shape is None else f"a shape of {shape}"
        raise InputError(
            f"your network must give one number for an image, and gives {gives}. "
            "End it with `return keras.layers.Dense(1)(x)`, after Flatten."
        )
    if shape != (1,):
        steering = keras.layers.Reshape((1,))(steering)
    model = keras.Model(image, steering, name=INNER)
    if all(FIXED in weight.path for weight in model.weights):
        raise InputError("your network has no weights, so there is nothing to train.")
    return model


def _called(network: Any, image: keras.KerasTensor) -> Any:
    height, width, channels = image.shape[1:]
    if size := size_taken(network):
        taken = network.input_shape[1:]
        if taken != image.shape[1:]:
            remedy = (
                f"Add --size {size[0]} {size[1]}, or --preprocess with linear={size[1]}x{size[0]}"
            )
            if taken[2] != channels:
                remedy = "With --preprocess, grey, saturation and channel=N each leave one channel"
            raise InputError(f"your network takes {taken}, and gets {image.shape[1:]}. {remedy}.")
    try:
        return network(image)
    except Exception as error:
        raise InputError(
            f"your network fails on an image of {height} rows by {width} columns: "
            f"{explained(error, network)}"
        ) from error


def trained(model: Any, size: tuple[int, int]) -> keras.Model:
    """What a user asks to have saved."""
    if not isinstance(model, keras.Model) or not model.built:
        raise InputError(f"save takes a Keras model that has been trained, and not {model!r}.")
    if size_taken(model) not in (None, size):
        raise InputError(
            f"the model takes images of {size_taken(model)}, and these batches hold {size}. "
            "Give save the batches that it was trained on."
        )
    return model


def curves(model: keras.Model) -> History:
    """From its last `fit`."""
    history = getattr(getattr(model, "history", None), "history", {})
    return {
        name: [float(value) for value in values]
        for name, values in history.items()
        if np.ndim(values) == 1 and np.isfinite(values).all()
    }


def traced(model: keras.Model) -> list[tf.Operation]:
    """For one image. TensorFlow's graph shows what it does, whatever the layers are made of."""
    image = tf.TensorSpec((1, *model.input_shape[1:]))
    function = tf.function(lambda one: model(one), autograph=False)
    return function.get_concrete_function(image).graph.get_operations()


def multiplications(operations: Sequence[tf.Operation]) -> int:
    total = 0
    for operation in operations:
        if operation.type in ("Conv2D", "DepthwiseConv2dNative", "MatMul", "BatchMatMulV2"):
            places, kernel = operation.outputs[0].shape[:-1], operation.inputs[1].shape
            total += (places.num_elements() or 1) * (kernel.num_elements() or 1)
    return total


def depth(model: keras.Model) -> int:
    """A Dropout counts as two layers, for the noise that it adds to each step."""
    dropouts = sum(isinstance(one, keras.layers.Dropout) for one in layers_within(model))
    return max(1, sum(len(one.shape) > 1 for one in model.trainable_weights)) + 2 * dropouts


def checksum(model: keras.Model, operations: Sequence[tf.Operation], steps: Sequence[Step]) -> int:
    """Of its design, so that --resume notices an edit. Keras numbers each new layer's name."""
    layers = stock(model).layers
    design = [(type(one).__name__, one.get_config() if is_stock(one) else None) for one in layers]
    shapes = [weight.shape for weight in model.weights]
    design += [(one.type, _numbers(one)) for one in operations]  # as within a Lambda
    design += [(step.name, step.values) for step in steps]
    return zlib.crc32(
        re.sub(r"'name': '[^']*'|0x[0-9a-fA-F]+", "", ascii((design, shapes))).encode()
    )


def _numbers(operation: tf.Operation) -> int | None:
    if operation.type != "Const" or operation.outputs[0].dtype == tf.string:
        return None
    return zlib.crc32(operation.get_attr("value").SerializeToString())


def _needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    return False
