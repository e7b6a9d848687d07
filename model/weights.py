"""The weights that run, in one layout whatever the file's format, and how many they are."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from model import store
from model.engines import Onnx, onnx_library
from model.likeness import Sample, sampled
from model.litert import Graph
from model.runtime import Network

FEWEST_UNITS, FEWEST_INPUTS = 4, 16  # smaller layers are alike by chance
LARGE = 1000  # values: a constant of any other operation then counts as weights too
MOST_FEW = 1_000_000
SAME_SIGNS = 0.999

# Of each ONNX operation with a kernel, the places of its inputs: kernel, bias, scale and zero.
_ONNX_KERNELS: dict[str, tuple[int | None, ...]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "MatMul"), (1, 2, None, None)),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), (1, None, None, 3)),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), (3, 8, 4, 5)),
    "QGemm": (3, 6, 4, 5),
}
_LITERT_KERNELS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "CONV_3D")


@dataclass(frozen=True, eq=False)
class Layer:
    kernel: np.ndarray  # a row for each unit. A convolution's is by row, column and then channel.
    bias: np.ndarray | None = None

    @property
    def biases(self) -> np.ndarray:
        """One for each unit. A converter leaves out those that are all zero."""
        if self.bias is None or self.bias.size != len(self.kernel):
            return np.zeros(len(self.kernel), "f4")
        return self.bias.ravel()


@dataclass(frozen=True)
class Weights:
    parameters: int
    fingerprint: str  # of what it has learnt: the same in every format, unless that is quantised
    samples: list[Sample] = field(default_factory=list, compare=False, repr=False)
    # All that it has learnt, if no layer is large enough for a sample.
    few: np.ndarray | None = field(default=None, compare=False, repr=False)


def measure(network: Network) -> Weights:
    layers, others = _read(network)
    learnt = [one for one in layers if not _is_fixed(one.kernel)]
    parts = [(one.kernel, one.biases) for one in learnt or layers]
    parts += [(one, one) for one in others if _is_large(one) or not learnt]
    # Sorted, as converters put side branches in an order of their own.
    digests = sorted(hashlib.sha256(a.tobytes() + b.tobytes()).digest() for a, b in parts)
    fingerprint = hashlib.sha256(b"".join(digests)).hexdigest()[:16] if parts else ""
    samples = [Sample.of(one.kernel, one.biases) for one in learnt if _telling(one.kernel)]
    count, few = _count(layers, others), None
    if learnt and not samples and count <= MOST_FEW:
        few = np.concatenate([np.append(one.kernel, one.biases) for one in learnt])
    return Weights(count, fingerprint, samples, few)


def count_in_onnx(path: Path) -> int:
    return _count(*_in_onnx(path))


def halves_disagree(network: Network) -> bool:
    """Whether the LiteRT half of our own model file is not the network that Keras would open.

    Signs are compared, as they survive the scales that the converter folds into a kernel.
    """
    if store.format_of(network.path) != "copycar":
        return False
    running = [one.kernel for one in _read(network)[0] if _telling(one.kernel)]
    stored = list(filter(_telling, _in_keras_half(network.path)))
    if not running:
        return any(one.size > LARGE for one in stored)
    found = 0
    for kernel in running:
        if alike := [one for one in stored if one.shape == kernel.shape]:
            if not any(_same_signs(kernel, one) for one in alike):
                return True
            found += kernel.size
    return 2 * found < sum(one.size for one in running)  # the converter reshapes some rare layers


def _count(layers: list[Layer], others: list[np.ndarray]) -> int:
    """Each unit has one bias, into which any batch normalisation is folded."""
    kernels = [one.kernel for one in layers if not _is_fixed(one.kernel)]
    large = filter(_is_large, others)
    return sum(one.size + len(one) for one in kernels) + sum(one.size for one in large)


def _is_large(constant: np.ndarray) -> bool:
    return constant.size > LARGE and not _is_fixed(constant)


def _is_fixed(kernel: np.ndarray) -> bool:
    """Resizing, colour spaces and units are matrices too, but sparse or of one sign."""
    net, gross = abs(kernel.sum(dtype="f8")), np.abs(kernel).sum(dtype="f8")
    if 2 * np.count_nonzero(kernel) < kernel.size:
        return kernel.size <= 16 or net >= gross / 2
    return 1 in kernel.shape and kernel.size <= 64 and net >= gross * (1 - 1e-9)


def _telling(kernel: np.ndarray) -> bool:
    units, inputs = kernel.shape
    return units >= FEWEST_UNITS and inputs >= FEWEST_INPUTS and not _is_fixed(kernel)


def _same_signs(one: np.ndarray, other: np.ndarray) -> bool:
    part = np.ix_(*sampled(one.shape))
    agree = np.sign(one[part], dtype="f4") * np.sign(other[part], dtype="f4")
    for axis in (1, 0, 1):  # a negative scale turns a whole row or column
        agree *= np.where(agree.sum(axis, keepdims=True) < 0, -1, 1)
    return bool(agree.sum() >= SAME_SIGNS * np.count_nonzero(agree) > 0)


def _read(network: Network) -> tuple[list[Layer], list[np.ndarray]]:
    """Its layers with a kernel, each once, and all its other fractional constants."""
    return _in_onnx(network.path) if isinstance(network.engine, Onnx) else _in_litert(network)


def _in_litert(network: Network) -> tuple[list[Layer], list[np.ndarray]]:
    graph, unpacked = Graph(network.export), dict[int, int]()
    layers, others = dict[int, Layer](), dict[int, np.ndarray]()
    for operation, inputs, outputs, options in graph.operations():
        if operation == "DEQUANTIZE":
            unpacked[outputs[0]] = inputs[0]
            continue
        tensors = [unpacked.get(one, one) for one in inputs]
        values = [*map(graph.constant, tensors), None, None]
        kernel = values[1]
        if kernel is not None and operation == "BATCH_MATMUL":
            layers[tensors[1]] = Layer(_by_rows(kernel, -2 if options.adjY else -1))
        elif kernel is not None and operation in _LITERT_KERNELS:
            units_last = operation in ("DEPTHWISE_CONV_2D", "CONV_3D")
            layers[tensors[1]] = Layer(_by_rows(kernel, -1 if units_last else 0), values[2])
        else:
            others |= {t: one for t, one in zip(tensors, values, strict=False) if _fractional(one)}  # type: ignore[misc]
    return list(layers.values()), list(others.values())


def _in_onnx(path: Path) -> tuple[list[Layer], list[np.ndarray]]:
    constants: dict[str, Any] = {}
    layers, others = dict[str, Layer](), dict[str, np.ndarray]()
    products: dict[str, str] = {}  # from an output that may yet get a bias to its kernel
    for node, settings in _onnx_nodes(onnx_library("onnx").load(path).graph, constants):
        kind, values = node.op_type, dict(enumerate(map(constants.get, node.input)))
        if (made := _folded(kind, values, settings)) is not None:
            constants[node.output[0]] = made
        elif kind in _ONNX_KERNELS and values.get(at := _ONNX_KERNELS[kind][0] or 0) is not None:
            name = products[node.output[0]] = node.input[at]
            scale = constants.get(f"{name.removesuffix('_quantized')}_scale")  # as its tool has it
            layers[name] = _onnx_layer(kind, values, settings, scale)
        else:
            found = {
                name: constants[name] for name in node.input if _fractional(constants.get(name))
            }
            name = next(filter(None, map(products.get, node.input)), "")
            if name and kind in ("Cast", "Mul") and not found:  # from whole numbers to fractions
                products[node.output[0]] = name
            elif name and kind == "Add" and found and layers[name].bias is None:
                layers[name] = Layer(layers[name].kernel, found.popitem()[1])
            others |= found
    return list(layers.values()), list(others.values())


def _onnx_layer(kind: str, values: dict[Any, Any], settings: dict[str, Any], step: Any) -> Layer:
    """`step` is the scale of a kernel of whole numbers whose node is not given one."""
    kernel, bias, scale, zero = map(values.get, _ONNX_KERNELS[kind])
    assert kernel is not None
    if "Conv" in kind:
        kernel = np.moveaxis(kernel.swapaxes(0, int(kind == "ConvTranspose")), 1, -1)
    kernel = _by_rows(kernel, 0 if "Conv" in kind or settings.get("transB") else -1)
    if kernel.dtype.kind in "iu":
        if bias is not None and scale is not None:
            bias = bias * scale * values[1]
        scale = next(one for one in (scale, step, 1.0) if one is not None)
        zero = np.reshape(0 if zero is None else zero, (-1, 1))
        kernel = (kernel.astype("f4") - zero) * np.reshape(scale, (-1, 1))
    return Layer(kernel, bias)


def _onnx_nodes(graph: Any, constants: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each node and its attributes, those within loops too. `constants` gains the graph's."""
    onnx = onnx_library("onnx")
    constants |= {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    for node in graph.node:
        settings = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
        for name, value in settings.items():
            if isinstance(value, onnx.GraphProto):
                yield from _onnx_nodes(value, constants)
            elif isinstance(value, onnx.TensorProto):
                settings[name] = onnx.numpy_helper.to_array(value)
        yield node, settings


def _folded(kind: str, values: dict[int, Any], settings: dict[str, Any]) -> np.ndarray | None:
    """What an ONNX node gives, if it only hands a constant on."""
    first, second, zero = map(values.get, range(3))
    if kind == "Constant" or first is None:
        return settings.get("value") if kind == "Constant" else None
    if kind == "DequantizeLinear" and second is not None and second.ndim < 2:
        along = [
            -1 if at == settings.get("axis", 1) % first.ndim else 1 for at in range(first.ndim)
        ]
        zero = np.zeros(1) if zero is None else zero
        return (first.astype("f4") - zero.astype("f4").reshape(along)) * second.reshape(along)
    if kind == "Reshape" and second is not None and 0 not in second:
        return first.reshape(second)
    if kind == "Transpose":
        return first.transpose(settings.get("perm"))
    return first if kind in ("Identity", "Cast") else None


def _in_keras_half(path: Path) -> list[np.ndarray]:
    """Its kernels, which are none if it cannot be read."""
    import h5py

    kernels = []

    def keep(name: str, found: Any) -> None:
        if isinstance(found, h5py.Dataset) and found.ndim > 1 and "optimizer/" not in name:
            kernels.append(_by_rows(kernel := found[()], -1))
            if kernel.ndim == 4:  # it may be a depthwise one
                kernels.append(_by_rows(kernel.reshape(*kernel.shape[:2], -1), -1))

    try:
        with zipfile.ZipFile(path) as archive:
            content = store.member(archive, "model.weights.h5", 2 * store.MAX_NETWORK_BYTES)
        with h5py.File(io.BytesIO(content)) as file:
            file.visititems(keep)
    except (OSError, ValueError, TypeError, *store.ZIP_ERRORS):
        return []
    return kernels


def _by_rows(kernel: np.ndarray, units_axis: int) -> np.ndarray:
    kernel = np.moveaxis(kernel[:, None] if kernel.ndim == 1 else kernel, units_axis, 0)
    return kernel.reshape(len(kernel), -1)


def _fractional(values: np.ndarray | None) -> bool:
    """Whole numbers are shapes."""
    return values is not None and values.dtype.kind == "f"
