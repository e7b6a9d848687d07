"""A LiteRT network, operation by operation, as the layers that Keras 2 and Keras 3 share.

That network has had its Lambdas traced and its constants folded, so this one translation serves
our recipes, imported models and users' own code alike.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from model.exchange.layers import Layers, Shape, Value
from model.exchange.pointwise import POINTWISE
from model.litert import Graph

PADDING = ("same", "valid")
MIRRORS: tuple[Any, Any] = ("reflect", "symmetric")
FUSED = ("", "RELU", "RELU_N1_TO_1", "RELU6", "TANH")  # by LiteRT's number for an activation


class _Untranslatable(Exception):
    pass


@dataclass(frozen=True)
class Operand:
    """LiteRT's shape counts the batch. The value holds those numbers in order, in any shape."""

    shape: Shape
    value: Any  # a `Value`, or a constant array, or None for a constant that we cannot read


@dataclass(frozen=True)
class Call:
    """One operation, and the network that it is to join."""

    net: Layers
    inputs: list[Operand]
    shape: Shape  # of its output
    options: Any
    which: int  # of its outputs, where it has several

    def known(self, place: int) -> np.ndarray:
        if not isinstance(value := self.inputs[place].value, np.ndarray):
            raise _Untranslatable
        return value

    def value(self, place: int, shape: Shape | None = None) -> Value:
        """That input in `shape`. Without one, as Keras would have it."""
        tensor = self.inputs[place]
        shape = shape or unbatched(tensor.shape)
        if isinstance(tensor.value, np.ndarray):
            return self.net.constant(tensor.value, shape)
        return self.net.reshape(tensor.value, shape)

    def operands(self) -> list[Value]:
        """All the inputs with as many axes as the output, so that Keras broadcasts them."""
        rank = len(unbatched(self.shape))
        shapes = [((1,) * rank + one.shape)[-rank:] for one in self.inputs]
        return [self.value(place, shape) for place, shape in enumerate(shapes)]

    def scalar(self, place: int) -> float | None:
        value = self.inputs[place].value
        return value.item() if isinstance(value, np.ndarray) and value.size == 1 else None


def translate(graph: Graph, image_shape: Shape) -> tuple[Layers, list[Value]]:
    """The layers, which take the image with its channels last, and each output as a row."""
    net, (image, *speed) = Layers(image_shape), graph.inputs
    as_wanted = graph.shape(image)[1:] == image_shape
    given = [net.image if as_wanted else net.permute(net.image, (2, 0, 1))]
    outputs = extend(net, graph, given + [net.add_input((1,)) for _ in speed])
    return net, [net.reshape(one, (math.prod(one.shape),)) for one in outputs]


def extend(net: Layers, graph: Graph, starts: list[Value]) -> list[Value]:
    """Add the graph to those layers, from a value for each of its inputs. Returns its outputs."""
    values: dict[int, Any] = dict(zip(graph.inputs, starts, strict=True))
    for name, inputs, outputs, options in graph.operations():
        given = [
            Operand(graph.shape(one), values[one] if one in values else graph.constant(one))
            for one in inputs
            if one >= 0
        ]
        for which, output in enumerate(outputs):
            try:
                if name not in _OPERATIONS or any(one.value is None for one in given):
                    raise _Untranslatable
                result = _OPERATIONS[name](Call(net, given, graph.shape(output), options, which))
            except _Untranslatable:
                raise InputError(
                    f"the model uses the operation {name} in a way that no stock Keras layer does. "
                    "It can still be exported as .tflite or .onnx."
                ) from None
            fused = FUSED[getattr(options, "fusedActivationFunction", 0)]
            values[output] = POINTWISE[fused](net, result) if fused else result
    return [values[one] for one in graph.outputs]


def unbatched(shape: Shape) -> Shape:
    return (shape[1:] if shape[:1] == (1,) else shape) or (1,)


def _convolution(call: Call) -> Value:
    kernel, options = call.known(1), call.options
    x, bias = _image(call), [call.known(2)] if call.inputs[2:] else []
    config = {
        "kernel_size": list(kernel.shape[1:3]),
        "strides": [options.strideH, options.strideW],
        "padding": PADDING[options.padding],
        "dilation_rate": [options.dilationHFactor, options.dilationWFactor],
        "use_bias": bool(bias),
    }
    if hasattr(options, "depthMultiplier"):
        kind, kernel = "DepthwiseConv2D", kernel.reshape(*kernel.shape[1:3], x.shape[2], -1)
        config["depth_multiplier"] = kernel.shape[3]
    else:
        kind, kernel = "Conv2D", kernel.transpose(1, 2, 3, 0)
        config |= {"filters": kernel.shape[3], "groups": x.shape[2] // kernel.shape[2]}
    return call.net.add(kind, [x], call.shape[1:], [kernel, *bias], **config)


def _pooling(call: Call, kind: str) -> Value:
    options = call.options
    size, strides = [options.filterHeight, options.filterWidth], [options.strideH, options.strideW]
    config = {"pool_size": size, "strides": strides, "padding": PADDING[options.padding]}
    return call.net.add(kind, [_image(call)], call.shape[1:], **config)


def _image(call: Call) -> Value:
    if call.inputs[0].shape[0] != 1:
        raise _Untranslatable
    return call.value(0)


def _dense(call: Call, kernel: np.ndarray) -> Value:
    if kernel.ndim != 2 or getattr(call.options, "adjX", False):
        raise _Untranslatable
    rows = math.prod(call.inputs[0].shape) // len(kernel)
    x = call.value(0, (rows, len(kernel)) if rows > 1 else (len(kernel),))
    return call.net.dense(x, kernel, call.known(2) if call.inputs[2:] else None)


def _resize(call: Call, nearest: bool) -> Value:
    x, shape, options = _image(call), call.inputs[0].shape, call.options
    if options.halfPixelCenters and not nearest:
        return call.net.add(
            "Resizing", [x], call.shape[1:], height=call.shape[1], width=call.shape[2]
        )
    for axis in (1, 2):
        old, new = shape[axis], call.shape[axis]
        step = (old - 1) / max(new - 1, 1) if options.alignCorners else old / new
        # In float32, to break ties as LiteRT does.
        at = (np.arange(new, dtype="f4") + (0.5 if options.halfPixelCenters else 0)) * step
        if nearest:
            at = np.floor(at + (0.5 if options.alignCorners else 0))
        shares = 1 - np.abs(np.arange(old)[:, None] - np.minimum(at, old - 1))
        x = call.net.mix(x, shape, axis, shares.clip(min=0))
        shape = (*shape[:axis], new, *shape[axis + 1 :])
    return x


def _reduce(call: Call, pooling: str, before: float = 1.0, summed: bool = False) -> Value:
    """`before` is -1 to find the least with a layer that finds the most."""
    net, x, shape = call.net, call.value(0), list(call.inputs[0].shape)
    x = x if before == 1 else net.scale(x, before)
    for axis in call.known(1).ravel() % len(shape):
        x = net.around(x, tuple(shape), axis)
        x = net.add(pooling, [x], (x.shape[0], 1, x.shape[2]), pool_size=[1, shape[axis]])
        shape[axis] = 1
    after = math.prod(call.inputs[0].shape) // math.prod(shape) if summed else before
    return x if after == 1 else net.scale(x, after)


def _rearranged(places: Callable[[Call, int, np.ndarray], Any], source: int = 0) -> Callable:
    """An operation that picks along each axis: `places` picks from that axis's own numbers."""

    def operation(call: Call) -> Value:
        x, shape = call.value(source), call.inputs[source].shape
        for axis in range(len(shape)):
            picked = np.ravel(places(call, axis, np.arange(shape[axis])))
            x = call.net.take(x, shape, axis, picked.tolist())
            shape = (*shape[:axis], len(picked), *shape[axis + 1 :])
        return x

    return operation


def _strided(call: Call, axis: int, places: np.ndarray) -> np.ndarray:
    options, bit = call.options, 1 << axis
    if options.ellipsisMask or options.newAxisMask:
        raise _Untranslatable
    if axis >= len(call.known(1)):
        return places
    start, stop, step = (call.known(place)[axis] for place in (1, 2, 3))
    if options.shrinkAxisMask & bit:
        return places[start]
    return places[
        None if options.beginMask & bit else start : None if options.endMask & bit else stop : step
    ]


def _on(chosen: Any, call: Call, axis: int, source: int = 0) -> bool:
    return axis in np.ravel(chosen) % len(call.inputs[source].shape)


def _joined(call: Call) -> Value:
    axis = call.options.axis % len(call.shape)
    before = call.shape[:axis] if call.shape[:1] != (1,) else call.shape[1:axis]
    sizes = [math.prod(one.shape) // math.prod(before) for one in call.inputs]
    parts = [call.value(place, (*before, size)) for place, size in enumerate(sizes)]
    return call.net.add("Concatenate", parts, (*before, sum(sizes))) if parts[1:] else parts[0]


def _arithmetic(call: Call, name: str) -> Value:
    net, left, right = call.net, call.scalar(0), call.scalar(1)
    if right is not None and name != "DIV":
        scale, offset = {"ADD": (1, right), "SUB": (1, -right), "MUL": (right, 0)}[name]
        return net.scale(call.value(0), scale, offset)
    if right:
        return net.scale(call.value(0), 1 / right)
    if left is not None and name == "SUB":
        return net.scale(call.value(1), -1, left)
    a, b = call.operands()
    if name == "DIV":
        return net.multiply(a, net.power(b, -1))
    return net.add({"ADD": "Add", "SUB": "Subtract", "MUL": "Multiply"}[name], [a, b])


def _same(call: Call) -> Any:
    value = call.inputs[0].value
    return value.reshape(call.shape) if isinstance(value, np.ndarray) else value


def _power(call: Call) -> Value:
    if (exponent := call.scalar(1)) is None:
        raise _Untranslatable
    return call.net.power(call.value(0), exponent)


def _broadcast(call: Call) -> Value:
    zeros = call.net.constant(np.zeros(call.shape), unbatched(call.shape))
    return call.net.add("Add", [replace(call, inputs=call.inputs[:1]).operands()[0], zeros])


def _transposed(call: Call) -> Value:
    return call.net.permute(call.value(0, call.inputs[0].shape), call.known(1).tolist())


def _each(function: Callable[..., Value]) -> Callable[[Call], Value]:
    return lambda call: function(call.net, *call.operands())


_OPERATIONS: dict[str, Callable[[Call], Any]] = {
    **{name: _each(function) for name, function in POINTWISE.items()},
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "DEQUANTIZE", "CAST"), _same),
    "ADD": lambda call: _arithmetic(call, "ADD"),
    "SUB": lambda call: _arithmetic(call, "SUB"),
    "MUL": lambda call: _arithmetic(call, "MUL"),
    "DIV": lambda call: _arithmetic(call, "DIV"),
    "POW": _power,
    "LEAKY_RELU": lambda call: call.net.add(
        "ReLU", [call.value(0)], negative_slope=call.options.alpha
    ),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _convolution,
    "AVERAGE_POOL_2D": lambda call: _pooling(call, "AveragePooling2D"),
    "MAX_POOL_2D": lambda call: _pooling(call, "MaxPooling2D"),
    "FULLY_CONNECTED": lambda call: _dense(call, call.known(1).T),
    "BATCH_MATMUL": lambda call: _dense(
        call, call.known(1).T if call.options.adjY else call.known(1)
    ),
    "RESIZE_BILINEAR": lambda call: _resize(call, nearest=False),
    "RESIZE_NEAREST_NEIGHBOR": lambda call: _resize(call, nearest=True),
    "MEAN": lambda call: _reduce(call, "AveragePooling2D"),
    "SUM": lambda call: _reduce(call, "AveragePooling2D", summed=True),
    "REDUCE_MAX": lambda call: _reduce(call, "MaxPooling2D"),
    "REDUCE_MIN": lambda call: _reduce(call, "MaxPooling2D", before=-1),
    "TRANSPOSE": _transposed,
    "CONCATENATION": _joined,
    "PACK": _joined,
    "STRIDED_SLICE": _rearranged(_strided),
    "SLICE": _rearranged(lambda call, axis, at: at[call.known(1)[axis] :][: call.shape[axis]]),
    "PAD": _rearranged(lambda call, axis, at: np.pad(at, call.known(1)[axis], constant_values=-1)),
    "MIRROR_PAD": _rearranged(
        lambda call, axis, at: np.pad(at, call.known(1)[axis], MIRRORS[call.options.mode])
    ),
    "TILE": _rearranged(lambda call, axis, at: np.resize(at, call.shape[axis])),
    "BROADCAST_TO": _broadcast,
    "REVERSE_V2": _rearranged(
        lambda call, axis, at: at[::-1] if _on(call.known(1), call, axis) else at
    ),
    "GATHER": _rearranged(
        lambda call, axis, at: call.known(1) if _on(call.options.axis, call, axis) else at
    ),
    "UNPACK": _rearranged(
        lambda call, axis, at: call.which if _on(call.options.axis, call, axis) else at
    ),
    "SPLIT": _rearranged(
        lambda call, axis, at: at.reshape(-1, call.shape[axis])[
            call.which if _on(call.known(0), call, axis, 1) else 0
        ],
        source=1,
    ),
}
