"""Image operations as stock Keras layers, with OpenCV's meanings. All of them export to LiteRT."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from copycar.host.errors import InputError
from model.nets import keras, tf
from model.steps import Step
from model.view import View

Tensor = Any  # a symbolic batch of images, channels last
layers, ops = keras.layers, keras.ops

FIXED = "fixed_matrix_"  # how the layers are named whose weights are no parameters
LUMA = np.array([0.299, 0.587, 0.114])


def reduce(frames: Tensor, view: View) -> Tensor:
    """What the frame cache and the warp do in training, for a raw frame."""
    if view.crop_size != view.camera.shape[:2]:
        frames = layers.Cropping2D(((view.top, view.camera.height - view.bottom), 0))(frames)
    if view.shrink > 1:
        frames = layers.AveragePooling2D(view.shrink)(frames)
    if (view.height, view.width) != tuple(frames.shape[1:3]):
        frames = layers.Resizing(view.height, view.width)(frames)
    return frames


def grey(images: Tensor) -> Tensor:
    return fixed_dense(images, LUMA[:, None])


def yuv(images: Tensor, eight_bit: bool = False) -> Tensor:
    """OpenCV takes U and V from the rounded Y, and some published models notice."""
    luma = _rounded(grey(images)) if eight_bit else grey(images)
    matrix = np.array([[0, 0, 0.877], [0, 0, 0], [0, 0.492, 0], [1, -0.492, -0.877]])
    mixed = fixed_dense(layers.Concatenate()([images, luma]), matrix, np.array([0, 128, 128]))
    return ops.clip(mixed, 0.0, 255.0)


def hsv(images: Tensor, eight_bit: bool = False) -> Tensor:
    """In OpenCV's ranges: the hue is 0-179, and the others are 0-255."""
    red, green, blue = (_channel(images, number) for number in range(3))
    most, least = (extreme(images, axis=-1, keepdims=True) for extreme in (ops.max, ops.min))
    spread = ops.maximum(most - least, 1e-6)
    past_red = ops.where(green >= blue, blue - red + 2 * spread, red - green + 4 * spread)
    hue = ops.where(red >= ops.maximum(green, blue), green - blue, past_red) * 30 / spread
    hue = _rounded(hue) if eight_bit else hue
    return layers.Concatenate()([ops.where(hue < 0, hue + 180, hue), _saturation(images), most])


def _channel(images: Tensor, number: float) -> Tensor:
    return fixed_dense(images, np.eye(3, 1, -int(number)))


def _rounded(images: Tensor) -> Tensor:
    return ops.floor(images + 0.501)  # just off the tie, which runtimes break differently


def fixed_dense(images: Tensor, matrix: np.ndarray, bias: np.ndarray | None = None) -> Tensor:
    """Multiply the last axis by a matrix that training leaves alone."""
    name = f"{FIXED}{keras.backend.get_uid(FIXED)}"
    layer = layers.Dense(matrix.shape[1], use_bias=bias is not None, trainable=False, name=name)
    result = layer(images)
    layer.set_weights([matrix] if bias is None else [matrix, bias])
    return result


def apply_steps(images: Tensor, steps: Sequence[Step], eight_bit: bool = False) -> Tensor:
    """With `eight_bit`, results are rounded until the first arithmetic, as OpenCV's would be."""
    for step in steps:
        arithmetic = step.name in ("divide", "subtract")
        if not arithmetic and len(images.shape) != 4:
            raise InputError(f"the step {step.name} needs an image.")
        if images.shape[-1] != 3 and (step.name in _ON_COLOURS or (arithmetic and step.values[1:])):
            raise InputError(f"the step {step.name} needs three channels, and comes too late.")
        # TensorFlow's resizes give fractions too.
        eight_bit &= not arithmetic and step.name not in ("tf1", "corners")
        values = (eight_bit,) if step.name in ("yuv", "hsv") else step.values
        images = _STEPS[step.name](images, *values)
        if eight_bit and step.name not in ("crop", "bgr", "channel", "nearest"):
            images = _rounded(ops.clip(images, 0.0, 255.0) if step.name == "cubic" else images)
    return images


def exportable(layer: keras.Layer, *arguments: Any, **options: Any) -> Tensor:
    """Call a layer, or its equal where it is a kind of resize that LiteRT lacks."""
    if isinstance(layer, layers.Resizing) and (
        layer.antialias or layer.interpolation not in ("bilinear", "nearest")
    ):
        return _separable(arguments[0], lambda image: np.asarray(layer(image[..., None]))[..., 0])
    return layer(*arguments, **options)


def _crop(images: Tensor, *edges: float | None) -> Tensor:
    top, bottom, left, right = (None if edge is None else int(edge) for edge in edges)
    cuts = []
    for part, size in zip((slice(top, bottom), slice(left, right)), images.shape[1:3], strict=True):
        start, stop, _ = part.indices(size)
        if start >= stop:
            raise InputError(f"a crop leaves nothing of an image of {images.shape[1:3]}.")
        cuts.append((start, size - stop))
    return layers.Cropping2D(tuple(cuts))(images)


def _resize(images: Tensor, width: float, height: float, how: int) -> Tensor:
    size = int(width), int(height)
    return _separable(images, lambda image: cv2.resize(image, size, interpolation=how))


def _resize_as_tf1(images: Tensor, width: float, height: float, align_corners: bool) -> Tensor:
    """TensorFlow 1 lined up the top left pixels, or all four corners, and not the image's edges."""
    resize = partial(tf.compat.v1.image.resize, size=(int(height), int(width)))
    return _separable(
        images, lambda image: resize(image[..., None], align_corners=align_corners).numpy()[..., 0]
    )


def _rescale(images: Tensor, scales: Sequence[float], offsets: Sequence[float]) -> Tensor:
    if len(scales) == 1:
        return layers.Rescaling(scales[0], offsets[0])(images)
    return fixed_dense(images, np.diag(scales), np.array(offsets))


def _blur(images: Tensor, size: float) -> Tensor:
    return _separable(images, lambda image: cv2.GaussianBlur(image, (int(size), int(size)), 0))


def _saturation(images: Tensor) -> Tensor:
    most, least = (extreme(images, axis=-1, keepdims=True) for extreme in (ops.max, ops.min))
    return (most - least) * 255 / ops.maximum(most, 1e-6)


def _separable(images: Tensor, operation: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """A resize or blur as two fixed matrix products, found by trying it on single lines."""
    shape = images.shape[1:3]
    lines = [np.eye(size, dtype=np.float32) for size in shape]
    rows = np.array([operation(np.outer(one, np.ones(shape[1], "f4")))[:, 0] for one in lines[0]])
    columns = np.array([operation(np.outer(np.ones(shape[0], "f4"), one))[0] for one in lines[1]])
    images = fixed_dense(layers.Permute((3, 1, 2))(images), columns)
    images = fixed_dense(layers.Permute((1, 3, 2))(images), rows)
    return layers.Permute((3, 2, 1))(images)


_STEPS: dict[str, Callable[..., Tensor]] = {
    "crop": _crop,
    "linear": lambda images, width, height: layers.Resizing(int(height), int(width))(images),
    "area": partial(_resize, how=cv2.INTER_AREA),
    "nearest": partial(_resize, how=cv2.INTER_NEAREST),
    "cubic": partial(_resize, how=cv2.INTER_CUBIC),
    "tf1": partial(_resize_as_tf1, align_corners=False),
    "corners": partial(_resize_as_tf1, align_corners=True),
    "hsv": hsv,
    "channel": _channel,
    "blur": _blur,
    "yuv": yuv,
    "saturation": _saturation,
    "grey": grey,
    "bgr": lambda images: fixed_dense(images, np.eye(3)[::-1]),
    "divide": lambda images, *by: _rescale(images, [1 / n for n in by], [0.0] * len(by)),
    "subtract": lambda images, *less: _rescale(images, [1.0] * len(less), [-n for n in less]),
}
_ON_COLOURS = ("yuv", "hsv", "saturation", "grey", "bgr", "channel")
