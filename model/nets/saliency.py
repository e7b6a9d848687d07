"""Look inside a network: its feature maps, and VisualBackProp (Bojarski et al., 2016)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from model.nets import keras, tf


@dataclass(frozen=True)
class Seen:
    """One layer's work on a batch."""

    layer: keras.Layer
    taken: tuple[int, ...]  # its input's height and width
    output: np.ndarray


class Probe:
    """Records the convolutions, the crops and the layers in `names`, however deeply nested."""

    def __init__(self, model: keras.Model, names: tuple[str, ...] = ()) -> None:
        self._calls: list[tuple[keras.Layer, tuple[int, ...]]] = []
        self._outputs: list[tf.Tensor] = []
        for layer in _all_layers(model):
            if (
                isinstance(layer, keras.layers.Conv2D | keras.layers.Cropping2D)
                or layer.name in names
            ):
                layer.call = partial(self._record, layer, layer.call)

        def run(images: tf.Tensor) -> list[tf.Tensor]:
            self._calls, self._outputs = [], []
            model(images, training=False)
            return self._outputs

        signature = tf.TensorSpec((None, *model.inputs[0].shape[1:]), tf.float32)
        self._run = tf.function(run, autograph=False).get_concrete_function(signature)

    def __call__(self, images: np.ndarray) -> list[Seen]:
        outputs = self._run(tf.constant(images.astype(np.float32)))
        return [Seen(*call, out.numpy()) for call, out in zip(self._calls, outputs, strict=True)]

    def _record(self, layer: keras.Layer, call: Callable, inputs: tf.Tensor) -> tf.Tensor:
        self._calls.append((layer, tuple(inputs.shape[1:3])))
        self._outputs.append(call(inputs))
        return self._outputs[-1]


def _all_layers(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        yield from _all_layers(layer) if isinstance(layer, keras.Model) else [layer]


def convolutions(seen: list[Seen]) -> list[Seen]:
    """Each once, for a network that looks several times."""
    first = {id(one.layer): one for one in reversed(seen)}
    return [o for o in seen if isinstance(o.layer, keras.layers.Conv2D) and first[id(o.layer)] is o]


def highlighted(frames: np.ndarray, seen: list[Seen]) -> np.ndarray:
    """The frames, glowing where every convolution was active."""
    stack, lit = convolutions(seen), frames.copy()
    if not stack:
        return lit
    rows, columns = _seen_part(frames.shape[1:3], seen[: [o is stack[0] for o in seen].index(True)])
    means = [np.maximum(one.output, 0).mean(axis=-1) for one in stack]
    for at, part in enumerate(lit[:, rows, columns]):
        mask = np.ones((1, 1), np.float32)
        for one, mean in zip(stack[::-1], means[::-1], strict=True):
            mask = _spread(cv2.resize(mask, mean.shape[:0:-1]) * mean[at], one)
        mask = cv2.resize(mask - mask.min(), part.shape[1::-1])
        mask = np.minimum(mask * (0.9 / (mask.max() * 0.7 + 1e-20)), 0.9)
        part[:] = cv2.blendLinear(np.full_like(part, (255, 60, 200)), part.copy(), mask, 1 - mask)
    return lit


def _spread(mask: np.ndarray, seen: Seen) -> np.ndarray:
    """Each output back over the inputs that it was made from."""
    (down, across), (height, width) = seen.layer.strides, seen.layer.kernel_size
    top, left = (0, 0) if seen.layer.padding == "same" else (height // 2, width // 2)
    spread = np.zeros(seen.taken, np.float32)
    spread[top::down, left::across][: len(mask), : mask.shape[1]] = mask
    return cv2.blur(spread, (max(width, across), max(height, down)))


def _seen_part(size: tuple[int, ...], before: list[Seen]) -> list[slice]:
    """The rows and columns of the frame that the crops leave."""
    start, extent = np.zeros(2), np.array(size, float)
    for crop in before:
        if isinstance(crop.layer, keras.layers.Cropping2D):
            cuts = np.array(crop.layer.cropping) * (extent / crop.taken)[:, None]
            start, extent = start + cuts[:, 0], extent - cuts.sum(axis=1)
    return [slice(round(a), round(a + b)) for a, b in zip(start, extent, strict=True)]
