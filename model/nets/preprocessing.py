"""Image operations as stock Keras layers, with OpenCV's meanings. All of them export to LiteRT."""

from typing import Any

import numpy as np

from model.nets import keras
from model.view import HEIGHT, WIDTH, View

Tensor = Any  # a symbolic batch of images, channels last
layers, ops = keras.layers, keras.ops

LUMA = np.array([0.299, 0.587, 0.114])


def reduce(frames: Tensor, view: View) -> Tensor:
    """What the frame cache and the warp do in training, for a raw frame."""
    if view.crop_size != (HEIGHT, WIDTH):
        frames = layers.Cropping2D(((view.top, HEIGHT - view.bottom), view.margin))(frames)
    if view.shrink > 1:
        frames = layers.AveragePooling2D(view.shrink)(frames)
    if (view.height, view.width) != tuple(frames.shape[1:3]):
        frames = layers.Resizing(view.height, view.width)(frames)
    return frames


def grey(images: Tensor) -> Tensor:
    return fixed_dense(images, LUMA[:, None])


def yuv(images: Tensor) -> Tensor:
    blue, red = np.eye(3)[2], np.eye(3)[0]
    matrix = np.stack([LUMA, 0.492 * (blue - LUMA), 0.877 * (red - LUMA)], axis=1)
    return ops.clip(fixed_dense(images, matrix, np.array([0, 128, 128])), 0.0, 255.0)


def fixed_dense(images: Tensor, matrix: np.ndarray, bias: np.ndarray | None = None) -> Tensor:
    """Multiply the last axis by a matrix that training leaves alone."""
    layer = layers.Dense(matrix.shape[1], use_bias=bias is not None, trainable=False)
    result = layer(images)
    layer.set_weights([matrix] if bias is None else [matrix, bias])
    return result
