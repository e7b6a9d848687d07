"""How many weights a network has, and whether they are another's."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model.engines import Onnx, onnx_library
from model.litert import Graph
from model.runtime import Network

_LEARNT = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "Conv", "Gemm", "MatMul")


@dataclass(frozen=True)
class Weights:
    parameters: int
    fingerprint: str  # the same after renaming, saving again from Keras, or export as .tflite


def measure(network: Network) -> Weights:
    """A file that does not give its count has its convolutions and dense layers counted."""
    digest = hashlib.sha256()
    is_onnx = isinstance(network.engine, Onnx)
    constants = list(in_onnx(network.path) if is_onnx else _in_litert(network))
    for operation, values in constants:
        if values.dtype.kind == "f" or operation in _LEARNT:  # the other integers are shapes
            digest.update(values.tobytes())
    return Weights(network.card.parameters or count(constants), digest.hexdigest()[:16])


def count(constants: Iterable[tuple[str, np.ndarray]]) -> int:
    return sum(values.size for operation, values in constants if operation in _LEARNT)


def _in_litert(network: Network) -> Iterator[tuple[str, np.ndarray]]:
    graph, unpacked = Graph(network.export), {}
    for operation, inputs, outputs, _ in graph.operations():
        if operation == "DEQUANTIZE":
            unpacked[outputs[0]] = inputs[0]
            continue
        for tensor in inputs:
            if (values := graph.constant(unpacked.get(tensor, tensor))) is not None:
                yield operation, values


def in_onnx(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    onnx = onnx_library("onnx")
    graph = onnx.load(path).graph
    constants = {one.name: one for one in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        for name in node.input:
            if name in constants:
                yield node.op_type, onnx.numpy_helper.to_array(constants[name])
