"""Look inside a network, without TensorFlow: its layers, its feature maps, and its saliency.

Saliency is VisualBackProp (Bojarski et al., 2016).
"""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from model.litert import Graph
from model.rig import USUAL_SPEED_MPH
from model.runtime import Network

GLOW = (255, 60, 200)
CONVOLUTIONS = {"CONV_2D": "Convolution", "DEPTHWISE_CONV_2D": "Depthwise convolution"}
POOLS = {"MAX_POOL_2D": "Max pooling", "AVERAGE_POOL_2D": "Average pooling"}
DENSE = "FULLY_CONNECTED"
ACTIVATIONS = {"RELU": "ReLU", "RELU6": "ReLU6", "ELU": "ELU", "LEAKY_RELU": "leaky ReLU"}
ACTIVATIONS |= {"TANH": "tanh", "LOGISTIC": "sigmoid", "GELU": "GELU", "SOFTMAX": "softmax"}
_FUSED = {getattr(schema.ActivationFunctionType, name): name for name in ("RELU", "RELU6", "TANH")}


@dataclass(frozen=True)
class Layer:
    """As it runs: batch normalisation is folded into the layer before it, and dropout is gone."""

    name: str
    shape: tuple[int, ...]  # of its output
    parameters: int = 0
    multiplications: int = 0
    activation: str = ""


@dataclass(frozen=True)
class _Operation:
    name: str
    inputs: list[int]
    outputs: list[int]
    options: Any


class Introspection:
    """Each call runs the network on one image. Threads may not share it."""

    def __init__(self, network: Network) -> None:
        self._graph = Graph(network.export)
        self._further_outputs = sum(network.card.outputs.values())
        self._operations = [_Operation(*one) for one in self._graph.operations()]
        self._convolutions = _reading_convolutions(self._operations)
        self.seen_part = self._seen_part()  # the rows and columns that its crops leave
        with warnings.catch_warnings(action="ignore"):  # that keeping every tensor takes memory
            self._interpreter = Interpreter(
                model_content=network.export, num_threads=1, experimental_preserve_all_tensors=True
            )
        self._interpreter.allocate_tensors()
        for speed in self._graph.inputs[1:]:
            self._interpreter.tensor(speed)().fill(USUAL_SPEED_MPH)

    @staticmethod
    def of(network: Network) -> "Introspection | None":
        """None for a file that cannot be looked into: ONNX, quantised, or channels first."""
        if not network.export:
            return None
        inside = Introspection(network)
        inputs = inside._interpreter.get_input_details()
        image = next(one for one in inputs if one["index"] == inside._graph.inputs[0])
        usual = image["dtype"] == np.float32 and tuple(image["shape"][1:]) == network.input_shape
        return inside if usual else None

    def layers(self) -> list[Layer]:
        """From the first that reads the image. All that comes before it is one line."""
        operations, shape = self._operations, self._graph.shape
        flat = (one for one in operations if one.name == DENSE and len(shape(one.inputs[0])) == 2)
        first = next(iter(self._convolutions), None) or next(flat, None)
        if first is None:
            return []
        found = {first.inputs[0]: Layer("Preprocessing", shape(first.inputs[0])[1:])}
        weights = set()
        for one in operations[operations.index(first) :]:
            if one.name in ACTIVATIONS and (before := found.get(one.inputs[0])):
                found[one.inputs[0]] = replace(before, activation=ACTIVATIONS[one.name])
            elif layer := self._layer(one):
                if layer.parameters and one.inputs[1] in weights:
                    break  # it takes another look, through the same layers
                weights.update(one.inputs[1:2])
                found[one.outputs[0]] = layer
        return list(found.values())

    def prepared(self, image: np.ndarray) -> np.ndarray:
        """What its first convolution is given: after crops, scaling or a spatial transformer."""
        return self._tensors(image, [self._convolutions[0].inputs[0]])[0]

    def feature_maps(self, image: np.ndarray) -> list[np.ndarray]:
        """Each convolution's output, as (height, width, filters)."""
        return self._tensors(image, [one.outputs[0] for one in self._convolutions])

    def highlighted(self, image: np.ndarray) -> np.ndarray:
        """The image, glowing where every convolution was active."""
        lit, mask = image.copy(), np.ones((1, 1), np.float32)
        for one, maps in zip(self._convolutions[::-1], self.feature_maps(image)[::-1], strict=True):
            mean = np.einsum("ijk->ij", np.maximum(maps, 0), dtype=np.float32)
            mask = self._spread(cv2.resize(mask, mean.shape[::-1]) * mean / (mean.max() or 1), one)
        part = lit[self.seen_part]
        mask = cv2.resize(np.nan_to_num(mask - np.median(mask)).clip(0), part.shape[1::-1])
        mask = np.minimum(mask / (mask.max() or 1) * 1.1, 0.7)  # the road must still show through
        glow = np.tile(np.array(GLOW * part.shape[1], np.uint8), len(part)).reshape(part.shape)
        part[:] = cv2.blendLinear(glow, part.copy(), mask, 1 - mask)
        return lit

    def _tensors(self, image: np.ndarray, wanted: list[int]) -> list[np.ndarray]:
        self._interpreter.tensor(self._graph.inputs[0])()[0] = image
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(tensor)[0] for tensor in wanted]

    def _layer(self, one: _Operation) -> Layer | None:
        shape, options = self._graph.shape(one.outputs[0])[1:], one.options
        if one.name in POOLS:
            size = options.filterHeight, options.filterWidth
            return Layer(_with_window(POOLS[one.name], size, options), shape)
        if one.name not in (DENSE, *CONVOLUTIONS):
            return None
        kernel, *bias = (self._graph.shape(tensor) for tensor in one.inputs[1:] if tensor >= 0)
        if one.name == DENSE and kernel[1] <= self._further_outputs:
            return None  # a road network ends in fixed sums, which turn its road into steering
        name = "Dense"
        if one.name in CONVOLUTIONS:
            name = _with_window(CONVOLUTIONS[one.name], kernel[1:3], options)
        return Layer(
            name,
            shape,
            math.prod(kernel) + sum(map(math.prod, bias)),
            math.prod(kernel) * math.prod(shape[:-1]),
            ACTIVATIONS.get(_FUSED.get(options.fusedActivationFunction, ""), ""),
        )

    def _spread(self, mask: np.ndarray, convolution: _Operation) -> np.ndarray:
        """Each output back over the inputs that it was made from."""
        taken, (height, width) = (self._graph.shape(one)[1:3] for one in convolution.inputs[:2])
        down, across = convolution.options.strideH, convolution.options.strideW
        top, left = height // 2, width // 2
        if convolution.options.padding == schema.Padding.SAME:
            top, left = 0, 0
        spread = np.zeros(taken, np.float32)
        spread[top::down, left::across][: len(mask), : mask.shape[1]] = mask
        return cv2.blur(spread, (max(width, across), max(height, down)))

    def _seen_part(self) -> tuple[slice, ...]:
        """Follow the first convolution's input back to the image, through each crop."""
        graph, makers = self._graph, {one.outputs[0]: one for one in self._operations}
        start, extent = np.zeros(2), np.ones(2)  # as shares of the tensor reached so far
        one = next(iter(self._convolutions), None)
        while one and one.inputs:
            taken = max(
                one.inputs, key=lambda t: (t in makers or t in graph.inputs, _size(graph, t))
            )
            whole, left = graph.shape(taken)[1:3], graph.shape(one.outputs[0])[1:3]
            corner = graph.constant(one.inputs[1]) if one.name.endswith("SLICE") else None
            if corner is not None and corner.size == 4 and len(whole) == len(left) == 2:
                start, extent = (corner[1:3] % whole + start * left) / whole, extent * left / whole
            one = makers.get(taken)
        size = graph.shape(graph.inputs[0])[1:3]
        edges = zip(start * size, (start + extent) * size, strict=True)
        return tuple(slice(round(first), round(end)) for first, end in edges)


def _reading_convolutions(operations: list[_Operation]) -> list[_Operation]:
    """Each once, for a network that looks several times."""
    by_weights: dict[int, _Operation] = {}
    locating: list[_Operation] = []
    for one in operations:
        if one.name in CONVOLUTIONS:
            by_weights.setdefault(one.inputs[1], one)
        elif one.name == "GATHER":  # a spatial transformer: those before it only locate
            locating = list(by_weights.values())
    return [one for one in by_weights.values() if one not in locating] or locating


def _size(graph: Graph, tensor: int) -> int:
    return math.prod(graph.shape(tensor))


def _with_window(name: str, size: tuple[int, ...], options: Any) -> str:
    down, across = options.strideH, options.strideW
    stride = str(down) if down == across else f"{down} x {across}"
    return f"{name} {size[0]} x {size[1]}, stride {stride}"
