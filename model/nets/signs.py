"""The sign networks. Each inner network gives logits; `finished` adds what goes around it."""

import numpy as np

from model.nets import keras
from model.nets.preprocessing import Tensor, fixed_dense, grey, layers, ops

INNER, TRANSFORMED = "inner", "transformed"
ZOOM_SIZE = 40
ZOOM_MARGINS = (0, 3, 6)  # pixels cut from each side of the 48-pixel input
# Off the logit of "no sign", which fills far more of a training than of what users bring. Chosen on
# held-out signs of GTSRB, and on Romanian photos.
BENEFIT_OF_DOUBT = 2


def whole(front: keras.Model | None, inner: keras.Model, size: int) -> keras.Model:
    """From an RGB square to logits."""
    image = keras.Input((size, size, 3), name="image")
    if front:
        return keras.Model(image, inner(front(image)))
    # Three looks, ever closer. Their mean is surer than any one, and finds a distant sign.
    crops = [layers.Cropping2D(margin)(image) for margin in ZOOM_MARGINS]
    looks = [inner(layers.Resizing(ZOOM_SIZE, ZOOM_SIZE)(crop)) for crop in crops]
    return keras.Model(image, layers.Average()(looks))


def finished(logits: keras.Model, heat: float, classes: int) -> keras.Model:
    """To each class's probability, calibrated by the temperature `heat`.

    A logit after the classes' means "no sign". Its probability is what theirs lack of 1.
    """
    offsets = [0] * classes + [-BENEFIT_OF_DOUBT] * (logits.output.shape[1] - classes)
    probabilities = layers.Softmax()(layers.Rescaling(1 / heat, offsets)(logits.output))
    return keras.Model(logits.input, probabilities[:, :classes], name="signs")


def front(kind: str | None, size: int) -> keras.Model:
    """A baseline's preprocessing. None leaves the RGB image as it is."""
    image = keras.Input((size, size, 3))
    x = grey(image) if kind else layers.Identity()(image)
    if kind and "clahe" in kind:
        x = layers.ContrastLimitedAdaptiveHistogramEqualization(tile_grid_size=(4, 4))(x)
    if kind and "standardised" in kind:
        x = _standardised(x)
    elif kind in ("unit", "clahe"):
        x = layers.Rescaling(1 / 255)(x)
    elif kind == "luma":
        x = layers.Rescaling(1 / 127.5, -1)(x)
    return keras.Model(image, x, name="front")


def zoom(classes: int, width: float, keep: float) -> keras.Model:
    image, x = _zoom_input()
    for filters, size, stride in ((32, 5, 2), (64, 3, 2), (64, 3, 1), (128, 3, 2), (128, 3, 1)):
        x = convolved(x, round(filters * width), size, stride)
    x = layers.Flatten()(convolved(x, round(192 * width), stride=2, padding="valid"))
    return keras.Model(image, layers.Dense(classes)(layers.Dropout(1 - keep)(x)), name=INNER)


def residual(classes: int, width: float, keep: float) -> keras.Model:
    image, x = _zoom_input()
    x = convolved(x, round(24 * width))
    for filters in (40, 88, 152):
        x = convolved(x, round(filters * width), stride=2)
        x = layers.Add()([x, convolved(convolved(x, x.shape[-1]), x.shape[-1])])
    x = layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, layers.Dense(classes)(layers.Dropout(1 - keep)(x)), name=INNER)


def convolved(
    x: Tensor, filters: int, size: int = 3, stride: int = 1, padding: str = "same"
) -> Tensor:
    x = layers.Conv2D(filters, size, stride, padding, use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))


def lenet(classes: int, width: float, keep: float, initializer: str, third: str) -> keras.Model:
    def relu() -> dict:
        return {"activation": "relu", "kernel_initializer": _initializer(initializer)}

    image = keras.Input((32, 32, 1))
    x = layers.MaxPooling2D()(layers.Conv2D(round(6 * width), 5, **relu())(image))
    second = {"conv": layers.Conv2D(round(16 * width), 5, **relu())(x)}
    x = second["pool"] = layers.MaxPooling2D()(second["conv"])
    shape, _, joined = third.partition("+")
    if shape != "none":
        x = layers.Conv2D(*{"5x5": (400, 5), "3x3": (50, 3)}[shape], **relu())(x)
    x = layers.Flatten()(x)
    if joined:
        x = layers.Concatenate()([x, layers.Flatten()(second[joined])])
    for units in (120, 84):
        x = layers.Dropout(1 - keep)(layers.Dense(units, **relu())(x))
    logits = layers.Dense(classes, kernel_initializer=_initializer(initializer))(x)
    return keras.Model(image, logits, name=INNER)


def stn_inception(classes: int, keep: float) -> keras.Model:
    image = keras.Input((32, 32, 3))
    x = layers.Identity(name=TRANSFORMED)(sample(image, _locate(image)))
    x = _inception(layers.Dropout(1 - keep)(_inception(x)))
    x = layers.Dense(100, **_small())(layers.Dense(512, **_small())(layers.Flatten()(x)))
    return keras.Model(
        image, layers.Dense(classes, **_small(None))(layers.Dropout(1 - keep)(x)), name=INNER
    )


def sample(images: Tensor, affine: Tensor) -> Tensor:
    """Bilinear sampling under six affine parameters, over coordinates of ±1.

    Keras's own `affine_transform` neither exports nor gives the parameters a gradient.
    """
    size = images.shape[1]
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j].reshape(2, -1)
    places = fixed_dense(layers.Reshape((2, 3))(affine), np.stack([x, y, np.ones_like(x)]))
    places = ops.clip((places + 1) * ((size - 1) / 2), 0.0, size - 1.001)
    corners = ops.stop_gradient(ops.floor(places))
    right, down = (ops.expand_dims((places - corners)[:, axis], -1) for axis in (0, 1))
    # The batch's pixels are one long list, so each image's indices start after the last one's.
    first = (ops.cumsum(ops.ones_like(corners[:, 0, :1]), axis=0) - 1) * size**2
    index = ops.cast(first + corners[:, 1] * size + corners[:, 0], "int32")
    pixels = ops.reshape(images, (-1, 3))
    a, b, c, d = (ops.take(pixels, index + step, axis=0) for step in (0, 1, size, size + 1))
    top, bottom = a + (b - a) * right, c + (d - c) * right
    return layers.Reshape((size, size, 3))(top + (bottom - top) * down)


def _locate(image: Tensor) -> Tensor:
    x = layers.Rescaling(1 / 255)(image)  # the parameters must change slowly
    for filters in (6, 16):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 5, activation="relu")(x))
    x = layers.Dense(84, "relu")(
        layers.Dropout(0.6)(layers.Dense(120, "relu")(layers.Flatten()(x)))
    )
    # It starts zoomed in, because the strided 1x1 convolution looks at one pixel in nine.
    start = keras.initializers.Constant([0.55, 0, 0, 0, 0.55, 0])
    return layers.Dense(6, kernel_initializer="zeros", bias_initializer=start)(x)


def _inception(x: Tensor) -> Tensor:
    one = layers.Conv2D(24, 1, 3, **_small())(x)
    three = layers.Conv2D(16, 3, padding="same", **_small())(one)
    five = layers.Conv2D(8, 5, padding="same", **_small())(one)
    return layers.Concatenate()([one, three, five, layers.MaxPooling2D(3, 1, "same")(three)])


def _small(activation: str | None = "relu") -> dict:
    """Pixels of 0..255 need small starting weights, or the first steps kill every unit."""
    start = keras.initializers.TruncatedNormal(stddev=0.05)
    return {"activation": activation, "kernel_initializer": start}


def _zoom_input() -> tuple[Tensor, Tensor]:
    """The image, and the same made ready for a convolution. The root lifts backlit signs."""
    image = keras.Input((ZOOM_SIZE, ZOOM_SIZE, 3))
    return image, _standardised(ops.sqrt(layers.Rescaling(1, 2)(image)))


def _standardised(x: Tensor) -> Tensor:
    x = x - ops.mean(x, axis=(1, 2, 3), keepdims=True)
    return x * ops.rsqrt(ops.mean(x * x, axis=(1, 2, 3), keepdims=True) + 0.01)


def _initializer(name: str) -> keras.Initializer:
    return {
        "normal": lambda: keras.initializers.RandomNormal(stddev=0.1),
        "truncated-normal": lambda: keras.initializers.TruncatedNormal(stddev=0.1),
        "he": keras.initializers.HeNormal,
        "xavier": keras.initializers.GlorotUniform,
    }[name]()
