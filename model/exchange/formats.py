"""Write a network in another format, and check that file against it."""

import logging
import warnings
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from copycar.host.console import native_stderr_hidden, note
from copycar.host.errors import InputError
from copycar.host.files import Output, discard
from model import runtime, store
from model.engines import CARD_KEY, Onnx, onnx_library
from model.exchange.layers import Layers, Value
from model.exchange.translation import translate
from model.litert import Graph
from model.runtime import Inference, Network

ONNX_OPSET = 17  # which runtimes have read since 2022
MAX_SIDE = 2000  # of an image
GELU = f"""<domain: "copycar", opset_import: ["": {ONNX_OPSET}]> Gelu (x) => (y) {{
    half = Constant <value_float = 0.5> ()
    root = Sqrt (half)
    scaled = Mul (x, root)
    erf = Erf (scaled)
    halved = Mul (x, half)
    bend = Mul (halved, erf)
    y = Add (halved, bend)
}}"""


def write(network: Network, out: Output, samples: np.ndarray) -> float:
    """In the format of the name's ending. Returns the most that it differs by on `samples`."""
    if isinstance(network.engine, Onnx):
        raise InputError(f"{network.path} is an export already. Name the model it was made from.")
    expected = runtime.answers(network, samples)
    with out.saving() as draft:
        run = _WRITERS[out.path.suffix](network, draft)
        if network.card.outputs and out.path.suffix == ".h5":
            expected = expected[:, :1]
        return runtime.check_same(run, expected, samples)


def _litert(network: Network, path: Path) -> Inference:
    path.write_bytes(Graph(network.export).for_others(network.card))
    return runtime.load(path, network.card.kind)


def _h5(network: Network, path: Path) -> Inference:
    """With the steering alone, as the stock drive.py expects."""
    from model.exchange.keras_layers import copied, from_h5
    from model.nets import export

    def written(net: Layers, row: Value) -> Inference:
        net.save(row, path, {CARD_KEY: network.card.to_json()})
        model = from_h5(path)
        return lambda sample, speed_mph: export.in_keras(model, sample[None], speed_mph)[0]

    if network.card.kind == "steering" and store.format_of(network.path) == "copycar":
        samples = runtime.made_up_images(network.input_shape, 2)
        try:
            run = written(*copied(export.opened(network.path)))
            runtime.check_same(run, runtime.answers(network, samples)[:, :1], samples)
            return run
        except (InputError, ValueError, TypeError) as error:
            cause = "holds its author's code" if isinstance(error, export.OwnCode) else "is unusual"
            note(
                f"warning: the Keras half of {network.path.name} {cause}, so the .h5 file gets "
                "other layers and names, and no Dropout. It steers the same."
            )
    net, (*_, row) = translate(Graph(network.export), network.input_shape)
    if network.card.outputs:
        row = net.reshape(net.take(row, row.shape, 0, [0]), (1,))
    return written(net, row)


def _onnx(network: Network, path: Path) -> Inference:
    converted = to_onnx(Graph(network.export).for_others(network.card), path)
    onnx_library("onnx").helper.set_model_props(converted, {CARD_KEY: network.card.to_json()})
    converted.doc_string = network.card.origin
    path.write_bytes(converted.SerializeToString())
    return runtime.load(path, network.card.kind)


def to_onnx(litert: bytes, path: Path) -> Any:
    """tf2onnx reads only files, so one lies beside `path` for a moment."""
    onnx = onnx_library("onnx")

    import model.nets  # noqa: F401  (tf2onnx would load TensorFlow noisily)

    convert, source = onnx_library("tf2onnx.convert"), path.with_suffix(".tflite")
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    try:
        source.write_bytes(litert)
        with native_stderr_hidden(), warnings.catch_warnings(action="ignore"):
            converted, _ = convert.from_tflite(str(source), opset=ONNX_OPSET)
        _mend_resizes(converted, onnx)
        _define_gelu(converted, onnx)
        onnx.checker.check_model(converted)
    except OSError:
        raise
    except Exception as error:  # it raises whatever its parts do
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(f"the model has no ONNX form ({cause}). Try .tflite.") from error
    finally:
        discard(source)
    converted.graph.name, converted.graph.doc_string = "copycar", ""  # they named the draft
    return converted


def _mend_resizes(converted: Any, onnx: ModuleType) -> None:
    """tf2onnx gives a resize as a ratio. One that is rounded down loses a row or a column."""
    ratios = {node.input[2] for node in converted.graph.node if node.op_type == "Resize"}
    for constant in converted.graph.initializer:
        if constant.name in ratios:
            old = onnx.numpy_helper.to_array(constant)
            short = [Fraction(one).limit_denominator(MAX_SIDE) > one for one in old.tolist()]
            new = np.where(short, np.nextafter(old, np.inf), old)
            constant.CopyFrom(onnx.numpy_helper.from_array(new, constant.name))


def _define_gelu(converted: Any, onnx: ModuleType) -> None:
    """tf2onnx leaves it under LiteRT's name, which no runtime knows."""
    if nodes := [node for node in converted.graph.node if node.op_type == "TFL_GELU"]:
        converted.functions.append(onnx.parser.parse_function(GELU))
        converted.opset_import.append(onnx.helper.make_opsetid("copycar", 1))
        for node in nodes:
            node.domain, node.op_type = "copycar", "Gelu"
            del node.attribute[:]


_WRITERS = {".h5": _h5, ".tflite": _litert, ".onnx": _onnx}
