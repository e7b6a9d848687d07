"""Between a Keras model and our model file."""

import contextlib
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.console import native_stderr_hidden
from copycar.host.errors import InputError
from copycar.host.files import Output
from model import store
from model.card import Card
from model.keras_config import check_widths, description, with_own_code
from model.nets import keras, tf
from model.nets.preprocessing import FIXED
from model.runtime import Network, check_same, made_up_speeds

OUTPUTS = "named_outputs"  # a layer of this name holds the steering and the card's further outputs
BINS = "likeliest_bin"  # a layer of this name turns bins into the steering


class OwnCode(InputError):
    """A model with a Lambda or a custom layer, which only its author can load into Keras."""


def save(
    model: keras.Model, card: Card, out: Output, samples: np.ndarray, network: Network | None = None
) -> None:
    """Write the model file, whole or not at all, if its export agrees with Keras on `samples`.

    Args:
        network: What `runnable` gave for this model, which saves converting it again.
    """
    card = replace(card, parameters=card.parameters or count_parameters(model))
    stored = store.Stored(card, network.export if network else to_litert(model))
    with out.saving() as draft:
        model.save(draft)
        store.attach(draft, stored)
        with contextlib.suppress(OwnCode):  # then only its author can load the Keras half again
            model = opened(draft)
        check_same(Network(stored, out.path), in_keras(_whole(model), samples), samples)


def one_or_all(tensors: Sequence[Any]) -> Any:
    """As Keras wants a model's inputs."""
    return list(tensors) if tensors[1:] else tensors[0]


def in_keras(model: keras.Model, samples: np.ndarray, speed_mph: float | None = None) -> np.ndarray:
    """A row of numbers for each sample. Without a speed, each has its made-up one."""
    speeds = made_up_speeds(samples) if speed_mph is None else np.full(len(samples), speed_mph)
    given = [samples.astype(np.float32), speeds[:, None].astype(np.float32)]
    with tf.device("CPU"):  # GPUs round convolutions more coarsely than the tolerance
        outputs = model(one_or_all(given[: len(model.inputs)]), training=False)
    return np.asarray(keras.tree.flatten(outputs)[0]).reshape(len(samples), -1)


def count_parameters(model: keras.Model) -> int:
    learnt = (one for one in model.weights if not one.path.split("/")[-2].startswith(FIXED))
    return sum(math.prod(one.shape) for one in learnt)


def runnable(model: keras.Model, card: Card) -> Network:
    """The model as the server would run it, before it has a file."""
    return Network(store.Stored(card, to_litert(model)), Path("the new model"))


def load(path: Path) -> keras.Model:
    """As `opened`, to train it further."""
    model = opened(path)
    cause = "takes the speed as well as the frame" if model.inputs[1:] else ""
    if any(layer.name == BINS for layer in model.layers):
        cause = "steers by the likeliest of its bins"
    if cause:
        raise InputError(
            f"this model {cause}, so it can be driven, scored and exported, but not fine-tuned. "
            "Leave out --init to train a new one."
        )
    return model


def opened(path: Path) -> keras.Model:
    """The Keras half of a model file, such as `Network.path`. No code stored in it is run."""
    if store.format_of(path) not in ("copycar", "keras"):
        raise InputError(
            f"{path} holds no Keras layers, and this needs them. Use the model that it was made "
            "from. A .tflite file can also be given to `copycar import`."
        )
    config = description(path)
    if layer := next(with_own_code(config), None):
        raise OwnCode(
            f"{path} holds its author's own code, in {layer}. Stored code is never run, so this "
            "model can be driven, scored and exported, but not opened as Keras layers. Its .h5 "
            "export holds stock layers only, and can be."
        )
    check_widths(config)
    return keras.models.load_model(path, compile=False, safe_mode=True)


def to_litert(model: keras.Model) -> bytes:
    """A batch of one, in plain LiteRT operations."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = _whole(model)
    signature = [tf.TensorSpec((1, *one.shape[1:]), tf.float32) for one in model.inputs]
    function = tf.function(lambda *given: model(one_or_all(given), training=False), autograph=False)
    with native_stderr_hidden(), warnings.catch_warnings(action="ignore"):
        # Freezing first skips the converter's round trip through a SavedModel.
        frozen = convert_variables_to_constants_v2(function.get_concrete_function(*signature))
        try:
            converter = tf.lite.TFLiteConverter.from_concrete_functions([_without_atan(frozen)])
            return bytes(converter.convert())
        except Exception as error:  # the converter's own error class is private
            lacking = dict.fromkeys(re.findall(r"'(tf\.\w+)' op is neither", str(error)))
            cause = ", ".join(lacking) or str(error).strip().partition("\n")[0][:300]
            raise InputError(f"the model uses an operation that LiteRT lacks: {cause}") from error


def _without_atan(frozen: Any) -> Any:
    """Many copies of NVIDIA's network end in atan(x). LiteRT has only atan2(x, 1)."""
    graph = frozen.graph.as_graph_def()
    if not (nodes := [node for node in graph.node if node.op == "Atan"]):
        return frozen
    for node in nodes:
        ones = graph.node.add(name=f"{node.name}/ones", op="OnesLike", input=node.input[:1])
        ones.attr["T"].CopyFrom(node.attr["T"])
        node.op = "Atan2"
        node.input.insert(1, ones.name)
    wrapped = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
    return wrapped.prune([one.name for one in frozen.inputs], [one.name for one in frozen.outputs])


def _whole(model: keras.Model) -> keras.Model:
    """With the further outputs that the export has, and that a Keras user does not see."""
    found = [layer for layer in model.layers if layer.name == OUTPUTS]
    return keras.Model(model.inputs[0], found[0].output) if found else model
