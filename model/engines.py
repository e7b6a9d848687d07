"""LiteRT and ONNX Runtime behind one call: an image in, channels last, and a row of numbers out.

A network with a second input, of one number, is given the speed there. Each engine uses one thread,
as a second costs more to wake than it saves on networks this small. Threads may share an engine.
"""

import importlib
import math
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from copycar.host.console import native_stderr_hidden
from copycar.host.errors import InputError
from model.rig import UNITY_TRAINING, USUAL_SPEED_MPH

CARD_KEY = "copycar card"  # in the metadata of a file that `copycar export` wrote
MAX_IMAGE_VALUES = 50_000_000


class LiteRt:
    def __init__(self, content: bytes, path: Path) -> None:
        self._content = content
        try:
            with native_stderr_hidden():  # LiteRT greets from C++ once, and has no switch for it
                first = self._interpreter()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{path} holds a network that LiteRT cannot run: {error}") from error
        inputs, outputs = first.get_input_details(), first.get_output_details()
        shapes = [one["shape"].tolist() for one in inputs]
        image_at, speed_at = image_and_speed(shapes, path)
        image, self._speed = inputs[image_at], None if speed_at is None else inputs[speed_at]
        self.input_shape, _, self._channels_first = _image_shape(shapes[image_at], path)
        self.outputs, self.takes_speed = len(outputs), speed_at is not None
        self._input, self._output = image["index"], outputs[-1]["index"]
        # A quantised network counts in steps of `scale`, from `zero`. Any other has a scale of 0.
        self._input_steps = image["quantization"]
        self._output_steps = outputs[-1]["quantization"]
        self._idle = [first]
        scale, zero = self._input_steps
        if scale:
            self._levels = np.iinfo(image["dtype"])
            if scale * (self._levels.max - zero) < 128:
                raise InputError(f"{path} was quantised for a scaled image, not a frame of 0-255.")

    def __call__(self, image: np.ndarray, speed_mph: float = USUAL_SPEED_MPH) -> np.ndarray:
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = self._interpreter()
        scale, zero = self._input_steps
        if scale:
            image = np.rint(image / scale + zero).clip(self._levels.min, self._levels.max)
        interpreter.tensor(self._input)()[0] = _laid_out(image, self._channels_first)
        if self._speed:
            scale, zero = self._speed["quantization"]
            if scale:
                levels = np.iinfo(self._speed["dtype"])
                speed_mph = np.rint(speed_mph / scale + zero).clip(levels.min, levels.max)
            interpreter.tensor(self._speed["index"])().fill(speed_mph)
        interpreter.invoke()
        result = interpreter.get_tensor(self._output).ravel()
        self._idle.append(interpreter)
        scale, zero = self._output_steps
        return (result.astype(np.float32) - zero) * scale if scale else result

    def _interpreter(self) -> Interpreter:
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter


class Onnx:
    def __init__(self, path: Path) -> None:
        onnxruntime = onnx_library("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its failures still arrive as exceptions
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise InputError(f"{path} is not an ONNX file that can be run: {error}") from error
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        image_at, speed_at = image_and_speed([one.shape for one in inputs], path)
        self.image_input = inputs[image_at]
        self.speed_input = None if speed_at is None else inputs[speed_at]
        shapes = _image_shape(self.image_input.shape, path)
        self.input_shape, self.declared_shape, self.channels_first = shapes
        self.outputs, self.takes_speed = len(outputs), speed_at is not None
        self.output_names = [one.name for one in outputs]
        self.card_json = self._session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
        self._input, self._type = self.image_input.name, _onnx_type(self.image_input)

    def __call__(self, image: np.ndarray, speed_mph: float = USUAL_SPEED_MPH) -> np.ndarray:
        return self._run(self.output_names[-1:], image, speed_mph)[0]

    def every_output(self, image: np.ndarray, speed_mph: float) -> list[np.ndarray]:
        return self._run(self.output_names, image, speed_mph)

    def _run(self, names: list[str], image: np.ndarray, speed_mph: float) -> list[np.ndarray]:
        batch = np.ascontiguousarray(_laid_out(image, self.channels_first)[None], self._type)
        given = {self._input: batch}
        if speed := self.speed_input:
            given[speed.name] = np.full([1] * len(speed.shape), speed_mph, _onnx_type(speed))
        return [np.asarray(one, np.float32).ravel() for one in self._session.run(names, given)]


def _onnx_type(tensor: Any) -> np.dtype:
    types = {"tensor(uint8)": "u1", "tensor(float16)": "f2", "tensor(double)": "f8"}
    return np.dtype(types.get(tensor.type, "f4"))


def onnx_library(name: str) -> ModuleType:
    try:
        with native_stderr_hidden():
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            "ONNX files need three more packages: pip install onnx onnxruntime tf2onnx"
        ) from error


def image_and_speed(inputs: Sequence[Sequence[object]], path: Path) -> tuple[int, int | None]:
    """Their places among a network's inputs, whose shapes count the batch."""
    single = [at for at, shape in enumerate(inputs) if all(size == 1 for size in shape[1:])]
    if len(inputs) == 1:
        return 0, None
    if len(inputs) == 2 and len(single) == 1:
        return 1 - single[0], single[0]
    taken = " and ".join(str(tuple(shape[1:])) for shape in inputs) or "nothing"
    raise InputError(
        f"{path} takes {taken}, but a model is given one image, and at most one number beside "
        "it, the speed. Give copycar.drive and copycar.score a Python function that calls it."
    )


def _image_shape(
    batch: Sequence[object], path: Path
) -> tuple[tuple[int, ...], tuple[int | None, ...], bool]:
    """With its channels last: the image's shape, and the sizes of it that the file fixes.

    Also whether the network wants the channels first.
    """
    if len(batch) != 4:
        raise InputError(f"{path} takes {tuple(batch)}, which is not a batch of one image.")
    _, *sizes = batch
    first = sizes[0] in (1, 3) and sizes[2] not in (1, 3)
    sizes = [*sizes[1:], sizes[0]] if first else sizes
    # A size that the file leaves open is a name, or nothing.
    frame = UNITY_TRAINING.camera.shape
    shape = tuple(s if isinstance(s, int) else f for s, f in zip(sizes, frame, strict=True))
    if not 0 < math.prod(shape) <= MAX_IMAGE_VALUES:
        raise InputError(f"{path} takes an image of {shape}, which no camera gives.")
    return shape, tuple(s if isinstance(s, int) else None for s in sizes), first


def _laid_out(image: np.ndarray, channels_first: bool) -> np.ndarray:
    return image.transpose(2, 0, 1) if channels_first else image
