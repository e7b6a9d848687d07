"""Add arithmetic before and after a LiteRT network, without TensorFlow.

Only long-standing operations are used, as the LiteRT on a small car may be years old.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from model.card import Card
from model.litert import Graph

SIGNATURE = "serving_default"
REDUCTIONS = "STRIDED_SLICE", "AVERAGE_POOL_2D", "RESIZE_BILINEAR"


class Splice(Graph):
    def value(self, given: Any) -> "Value":
        """A number or an array as a constant of the network. Numbers are held in rows."""
        if isinstance(given, Value):
            return given
        return Value(self, self._constant(np.atleast_2d(np.asarray(given, "<f4"))))

    def takes_floats(self) -> bool:
        ends = (self._main.tensors[tensor] for tensor in (*self.inputs, *self.outputs))
        return all(one.type == schema.TensorType.FLOAT32 for one in ends)

    def scale_image(self, name: str, factor: float) -> None:
        """A new input of that name, which reaches the network multiplied by the factor."""
        old = self.inputs[0]
        self._main.tensors[old].name = "scaled_image"
        self.inputs[0] = self._tensor(name, list(self.shape(old)))
        self._add("MUL", [self.inputs[0], self.value(factor).tensor], old, first=True)

    def image_of_size(self, height: int, width: int) -> int | None:
        """The image once the network has only cropped and shrunk it to that size, if it does."""
        tensor, found = self.inputs[0], None
        for name, inputs, outputs, _ in self.operations():
            if name not in REDUCTIONS or inputs[0] != tensor:
                break
            if self.shape(tensor := outputs[0])[1:3] == (height, width):
                found = tensor
        return found

    def resample_image(
        self,
        name: str,
        shape: tuple[int, int, int],
        target: int,
        shrink: int,
        places: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """A new input of that name and shape, from which `target` is made instead.

        It is averaged `shrink` pixels to one. `target` is then the sum of `weights` times the
        pixels at `places`, over their first axis.
        """
        ends = (at for at, one in enumerate(self._main.operators, 1) if target in one.outputs)
        rest, self._main.operators = self._main.operators[next(ends, 0) :], []
        self._main.tensors[self.inputs[0]].name = "redrawn_image"
        image = self.inputs[0] = self._tensor(name, [1, *shape])
        height, width, size = shape[0] // shrink, shape[1] // shrink, self.shape(target)
        if shrink > 1:
            pool = schema.Pool2DOptionsT()
            pool.padding = schema.Padding.VALID
            pool.strideH = pool.strideW = pool.filterHeight = pool.filterWidth = shrink
            small = self._tensor("", [1, height, width, 3])
            image = self._add("AVERAGE_POOL_2D", [image], small, pool)
        listed = [height * width, 3]
        pixels = self._add("RESHAPE", [image, self._integers(listed)], self._tensor("", listed))
        parts = []
        for place, weight in zip(places, weights, strict=True):
            given, taken = [pixels, self._integers(place[None])], self._tensor("", list(size))
            self._add("GATHER", given, taken, schema.GatherOptionsT())
            parts.append(Value(self, taken) * np.broadcast_to(weight[..., None], size))
        self._add("ADD", [reduce(Value.__add__, parts[1:]).tensor, parts[0].tensor], target)
        self._main.operators += rest

    def fix_speed(self, speed_mph: float) -> None:
        for tensor in self.inputs[1:]:
            self._main.tensors[tensor].buffer = self._buffer(np.float32(speed_mph).tobytes())
        del self.inputs[1:]

    def apply(self, name: str, *given: Any) -> "Value":
        """An operation on each number."""
        tensors = [self.value(one).tensor for one in given]
        shape = np.broadcast_shapes(*map(self.shape, tensors))
        return Value(self, self._add(name, tensors, self._tensor("", list(shape))))

    def product(self, row: "Value", matrix: np.ndarray) -> "Value":
        count = matrix.shape[1]
        given = row.tensor, self.value(matrix.T).tensor, self._constant(np.zeros(count, "<f4"))
        result, options = self._tensor("", [1, count]), schema.FullyConnectedOptionsT()
        return Value(self, self._add("FULLY_CONNECTED", list(given), result, options))

    def argmax(self, row: "Value") -> "Value":
        axis, place = self._integers(1), self._tensor("", [1])
        options = schema.ArgMaxOptionsT()
        options.outputType = self._main.tensors[place].type = schema.TensorType.INT32
        self._add("ARG_MAX", [row.tensor, axis], place, options)
        return Value(self, self._add("CAST", [place], self._tensor("", [1])))

    def finished(self, card: Card, outputs: Mapping[str, "Value"]) -> bytes:
        """Its outputs come in this order by place and by tensor, as well as by name."""
        signature = schema.SignatureDefT()
        signature.signatureKey, signature.inputs, signature.outputs = SIGNATURE, [], []
        self._main.inputs = self.inputs
        self._main.outputs = [(value * 1).tensor for value in outputs.values()]
        for tensor, name in zip(self._main.outputs, outputs, strict=True):
            self._main.tensors[tensor].name = name
        for tensor in (*self.inputs, *self._main.outputs):
            entry = schema.TensorMapT()
            entry.name, entry.tensorIndex = self._main.tensors[tensor].name, tensor
            (signature.inputs if tensor in self.inputs else signature.outputs).append(entry)
        self._model.signatureDefs = [signature]
        return self._packed(card)

    def _constant(self, values: np.ndarray) -> int:
        tensor = self._tensor("", list(values.shape))
        self._main.tensors[tensor].buffer = self._buffer(values.tobytes())
        return tensor

    def _integers(self, values: Any) -> int:
        return self._tensor("", list(np.shape(values)), np.asarray(values, "<i4").tobytes())

    def _add(
        self, name: str, inputs: list[int], output: int, options: Any = None, first: bool = False
    ) -> int:
        code, one = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        one.opcodeIndex, one.inputs, one.outputs = len(self._model.operatorCodes), inputs, [output]
        if options:
            kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            one.builtinOptionsType, one.builtinOptions = kind, options
        self._model.operatorCodes.append(code)
        self._main.operators.insert(0 if first else len(self._main.operators), one)
        return output


@dataclass(frozen=True)
class Value:
    """A row of numbers in the network. Arithmetic on it adds operations."""

    graph: Splice
    tensor: int

    def __len__(self) -> int:
        return self.graph.shape(self.tensor)[-1]

    def __add__(self, other: Any) -> "Value":
        return self.graph.apply("ADD", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.apply("SUB", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.apply("MUL", self, other)

    def __truediv__(self, other: Any) -> "Value":
        return self.graph.apply("DIV", self, other)

    def __abs__(self) -> "Value":
        return self.graph.apply("ABS", self)

    def __getitem__(self, which: Any) -> "Value":
        return self.graph.product(self, np.eye(len(self))[:, which].reshape(len(self), -1))

    def at_least(self, lowest: Any) -> "Value":
        return self.graph.apply("MAXIMUM", self, lowest)

    def at_most(self, highest: Any) -> "Value":
        return self.graph.apply("MINIMUM", self, highest)

    def clip(self, lowest: Any, highest: Any) -> "Value":
        return self.at_least(lowest).at_most(highest)

    def sum(self) -> "Value":
        return self.graph.product(self, np.ones((len(self), 1)))

    def cumsum(self) -> "Value":
        return self.graph.product(self, np.tri(len(self)).T)

    def diff(self) -> "Value":
        return self.graph.product(self, np.diff(np.eye(len(self))))

    def max(self) -> "Value":
        return reduce(Value.at_least, (self[at] for at in range(len(self))))

    def hypot(self, other: Any) -> "Value":
        return self.graph.apply("SQRT", self * self + other * other)

    def tan(self) -> "Value":
        return self.graph.apply("SIN", self) / self.graph.apply("COS", self)

    def atan2(self, along: Any) -> "Value":
        """Each step halves the angle, until a short series is exact enough."""
        for _ in range(3):
            along = self.hypot(along) + along
        tangent = self / along.at_least(1e-12)
        squared = tangent * tangent
        return tangent * (((squared * (-8 / 7) + 8 / 5) * squared - 8 / 3) * squared + 8)
