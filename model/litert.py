"""A LiteRT network as plain data: its operations, their tensors, and its metadata."""

import math
from collections.abc import Iterator
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from model.card import Card
from model.engines import CARD_KEY

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {
    code: name.lower()
    for name, code in vars(schema.TensorType).items()
    if name.lower() in np.sctypeDict
}


class Graph:
    """Tensors go by their numbers."""

    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content)
        self._main = self._model.subgraphs[0]
        # The image, and then the speed if it takes one.
        self.inputs = sorted(map(int, self._main.inputs), key=lambda t: -math.prod(self.shape(t)))
        self.outputs = [int(tensor) for tensor in self._main.outputs]

    def operations(self) -> Iterator[tuple[str, list[int], list[int], Any]]:
        """In the order that they run: the name, inputs (-1 for one left out), outputs, options."""
        for one in self._main.operators or ():
            code = self._model.operatorCodes[one.opcodeIndex]
            name = _NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "an unknown one")
            yield name, list(map(int, one.inputs)), list(map(int, one.outputs)), one.builtinOptions

    def shape(self, tensor: int) -> tuple[int, ...]:
        sizes = self._main.tensors[tensor].shape
        return () if sizes is None else tuple(map(int, sizes))

    def name(self, tensor: int) -> str:
        return (self._main.tensors[tensor].name or b"").decode(errors="replace")

    def constant(self, tensor: int) -> np.ndarray | None:
        """Its values, if the file holds them. Quantised ones come as what they stand for."""
        about = self._main.tensors[tensor]
        data = self._model.buffers[about.buffer].data
        if tensor < 0 or data is None or about.sparsity or about.type not in _TYPES:
            return None
        values = np.frombuffer(data, _TYPES[about.type]).reshape(self.shape(tensor))
        steps = about.quantization
        if steps is None or steps.scale is None:
            return values
        along = [-1 if axis == steps.quantizedDimension else 1 for axis in range(values.ndim)]
        return (values - steps.zeroPoint.reshape(along)).astype("f4") * steps.scale.reshape(along)

    def output_names(self) -> list[list[str]]:
        """For each output, its names in the file's signatures, and then its own."""
        signed = [
            (one.tensorIndex, one.name)
            for signature in self._model.signatureDefs or ()
            if signature.subgraphIndex == 0
            for one in signature.outputs or ()
        ]
        signed += [(tensor, self._main.tensors[tensor].name) for tensor in self.outputs]
        return [
            [name.decode(errors="replace") for tensor, name in signed if name and tensor == output]
            for output in self.outputs
        ]

    def card_json(self) -> bytes | None:
        for entry in self._model.metadata or ():
            if entry.name == CARD_KEY.encode():
                return bytes(self._model.buffers[entry.buffer].data)
        return None

    def for_others(self, card: Card, output_name: str = "") -> bytes:
        """A file of its own, with its card. The steering is the first output, and nothing else."""
        (frame, *speed), whole = self.inputs, self.outputs[-1]
        self._main.inputs = self.inputs
        for tensor in speed:
            self._main.tensors[tensor].name = "speed_mph"
        self._main.tensors[frame].name = "frame" if card.kind == "steering" else "image"
        self._main.tensors[whole].name = output_name or (
            "steering" if card.kind == "steering" else "scores"
        )
        if card.outputs:
            self._main.tensors[whole].name = "steering_and_road"
            self._main.outputs = [self._first_number_of(whole), whole]
        self._model.signatureDefs = None
        return self._packed(card)

    def in_eight_bits(self) -> bytes:
        """With the weights of its large convolutions rounded, so that they run on integers."""
        kernels = {ins[1] for name, ins, *_ in self.operations() if name == "CONV_2D"}
        for tensor in kernels:
            about, weights = self._main.tensors[tensor], self.constant(tensor)
            if about.type != schema.TensorType.FLOAT32 or weights is None or weights.size < 8192:
                continue
            scale = np.abs(weights).max(axis=(1, 2, 3), keepdims=True).clip(1e-9) / 127
            about.type, about.quantization = (
                schema.TensorType.INT8,
                schema.QuantizationParametersT(),
            )
            about.buffer = self._buffer(np.rint(weights / scale).astype(np.int8).tobytes())
            about.quantization.scale = scale.ravel()
            about.quantization.zeroPoint = np.zeros(len(scale), np.int64)
        return self._bytes()

    def _packed(self, card: Card) -> bytes:
        entry = schema.MetadataT()
        entry.name, entry.buffer = CARD_KEY, self._buffer(card.to_json().encode())
        others = (one for one in self._model.metadata or () if one.name != CARD_KEY.encode())
        self._model.metadata = [*others, entry]
        return self._bytes()

    def _bytes(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _first_number_of(self, row: int) -> int:
        code, cut = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.SLICE
        cut.opcodeIndex = len(self._model.operatorCodes)
        start = self._tensor("steering_start", [2], np.zeros(2, "<i4").tobytes())
        size = self._tensor("steering_size", [2], np.ones(2, "<i4").tobytes())
        cut.inputs = [row, start, size]
        cut.outputs = [self._tensor("steering", [1, 1])]
        self._model.operatorCodes.append(code)
        self._main.operators.append(cut)
        return int(cut.outputs[0])

    def _tensor(self, name: str, shape: list[int], integers: bytes = b"") -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = name, shape
        if integers:
            tensor.type, tensor.buffer = schema.TensorType.INT32, self._buffer(integers)
        self._main.tensors.append(tensor)
        return len(self._main.tensors) - 1

    def _buffer(self, data: bytes) -> int:
        buffer: Any = schema.BufferT()  # it packs an array too, though its types say a list
        buffer.data = np.frombuffer(data, np.uint8)
        self._model.buffers.append(buffer)
        return len(self._model.buffers) - 1
