"""Signs as photos show them: loose, off centre, slanted, blurred, half hidden and oddly lit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from training.loop.lighting import relight
from training.signs import shapes
from training.signs.data import Signs
from training.signs.names import DANGER, MIRRORED, NO_SIGN, PROHIBITORY, SHAPES


@dataclass(frozen=True)
class Placement:
    scale: tuple[float, float]  # the sign's size, against a GTSRB crop's
    shift: float  # deviations: of half the image's width,
    turn_rad: float
    slant: float  # and of the width lost to a view from the side


USUAL = Placement(scale=(0.88, 1.36), shift=0.07, turn_rad=0.1, slant=0.09)
LOOSE = Placement(scale=(0.55, 1.05), shift=0.15, turn_rad=0.14, slant=0.22)
LOOSE_SHARE, CUT_OUT_SHARE, GREY_SHARE = 0.22, 0.3, 0.2
YELLOWED = {*PROHIBITORY, *DANGER, 13, NO_SIGN}  # as in the north of Europe, and at road works
UNCUT = 0  # in place of the size of a drawing, which has its own outline and surroundings
Draws = list[float]  # six numbers in 0..1. One call for a whole batch's is far quicker than many.


def augment(
    signs: Signs, backgrounds: np.ndarray, size: int, gtsrb: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """New images of that size, and their labels, which a mirror may have changed."""
    images, labels = signs.images.copy(), signs.labels.copy()
    behind = backgrounds[rng.integers(len(backgrounds), size=len(images))]
    if gtsrb:
        _cut_out_and_mirror(images, labels, signs.sides_px, behind, rng)
    framings = [LOOSE if draw < LOOSE_SHARE else USUAL for draw in rng.random(len(images))]
    behind = np.ascontiguousarray(behind[:, :size, :size])
    out = reframe(images, framings, size, rng, behind)
    for at in np.flatnonzero(rng.random(len(out)) < 0.15):  # reflections, dirt and dappled light
        share = rng.uniform(0.05, 0.4)
        gain = share * (cv2.mean(out[at])[1] + 5) / (cv2.mean(behind[at - 1])[1] + 5)
        cv2.addWeighted(out[at], 1 - share, behind[at - 1], gain, 0, out[at])
    spoil(out, SIGN_FLAWS, rng)
    relight(out, rng, brightness=(0.5, 2.0), shadows=0.35, tint=0.12)
    spoil(out, {grey: GREY_SHARE}, rng)
    return out, labels


def _cut_out_and_mirror(
    images: np.ndarray,
    labels: np.ndarray,
    sides_px: np.ndarray,
    behind: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """A rare class has seven physical signs, which it could learn by what stands behind them."""
    draws = rng.random((len(images), 4)).tolist()
    for at, (label, (cut, mirror, yellow, hue)) in enumerate(
        zip(labels.tolist(), draws, strict=True)
    ):
        image = images[at]
        if sides_px[at] == UNCUT:
            continue
        if yellow < 0.06 and label in YELLOWED:
            cv2.multiply(image, (1, 0.7 + 0.25 * hue, 0.1 + 5 * yellow, 0), image)
            cut = 0
        if cut < CUT_OUT_SHARE:
            share = shapes.filled_share(sides_px[at]) + 0.1
            shape = SHAPES.get(label, "circle")
            cv2.copyTo(behind[at], ~shapes.mask(shape, share, len(image)), image)
        if mirror < 0.5 and label in MIRRORED:
            labels[at] = MIRRORED[label]
            cv2.flip(image, 1, image)


def reframe(
    images: np.ndarray,
    framings: list[Placement],
    size: int,
    rng: np.random.Generator,
    behind: np.ndarray | None = None,
) -> np.ndarray:
    """A crop has no surroundings to show. Half get `behind`, and the others their edges' smear."""
    count, half = len(images), (images.shape[1] - 1) / 2
    low, high, shift, turn_rad, slant = np.array(
        [(*one.scale, one.shift, one.turn_rad, one.slant) for one in framings]
    ).T
    scale, angle = np.exp(rng.uniform(np.log(low), np.log(high))), rng.normal(0, turn_rad)
    narrow = np.exp(rng.normal(-slant / 3, slant))
    moves = np.tile(np.eye(3), (count, 1, 1))
    moves[:, 0, 0], moves[:, 0, 1] = scale * narrow * np.cos(angle), -scale * np.sin(angle)
    moves[:, 1, 0] = scale * (np.sin(angle) + rng.normal(0, slant / 2))
    moves[:, 1, 1] = scale * np.cos(angle)
    moves[:, :2, 2] = rng.normal(0, shift[:, None], (count, 2))
    moves[:, 2, :2] = rng.normal(0, slant[:, None] / 3, (count, 2)).clip(-0.25, 0.25)
    out_half = (size - 1) / 2
    out_from_unit = np.array([[out_half, 0, out_half], [0, out_half, out_half], [0, 0, 1]])
    unit_from_in = np.array([[1 / half, 0, -1], [0, 1 / half, -1], [0, 0, 1]])
    out = np.empty((count, size, size, 3), np.uint8) if behind is None else behind.copy()
    for at, move in enumerate(out_from_unit @ moves @ unit_from_in):
        border = cv2.BORDER_REPLICATE if behind is None or at % 2 else cv2.BORDER_TRANSPARENT
        cv2.warpPerspective(images[at], move, (size, size), out[at], cv2.INTER_LINEAR, border)
    return out


Flaw = Callable[[np.ndarray, Draws], object]  # changes an image in place


def spoil(images: np.ndarray, flaws: dict[Flaw, float], rng: np.random.Generator) -> None:
    """Give each flaw to its share of the images."""
    for flaw, share in flaws.items():
        chosen = np.flatnonzero(rng.random(len(images)) < share)
        for at, draws in zip(chosen.tolist(), rng.random((len(chosen), 6)).tolist(), strict=True):
            flaw(images[at], draws)


def blur(image: np.ndarray, draws: Draws) -> None:
    cv2.blur(image, (1 + int(4 * draws[0]), 1 + int(4 * draws[1])), image)


def grey(image: np.ndarray, draws: Draws) -> None:
    image[:] = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]


def noise(image: np.ndarray, draws: Draws) -> None:
    size, strength = len(image), 0.08 * draws[0] * (cv2.mean(image)[1] + 20) / 40
    top, left = int(draws[1] * size), int(draws[2] * size)
    grain = _grain(2 * size)[top : top + size, left : left + size]
    cv2.addWeighted(image, 1, grain, strength, -128 * strength, image)


@cache
def _grain(size: int) -> np.ndarray:
    return np.random.default_rng(0).normal(128, 40, (size, size, 3)).clip(0, 255).astype(np.uint8)


def _sticker(image: np.ndarray, draws: Draws) -> None:
    size = len(image)
    top, left, row, column = (int(draw * size) for draw in draws[:4])
    height, width = (2 + int(draw * (size // 3 - 2)) for draw in draws[4:])
    colour = image[row, column].tolist()
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, cv2.FILLED)


def _branch(image: np.ndarray, draws: Draws) -> None:
    """A pole, a twig or a stroke of graffiti."""
    x0, y0, x1, y1, column = (int(draw * len(image)) for draw in draws[:5])
    cv2.line(image, (x0, y0), (x1, y1), image[0, column].tolist(), 1 + int(3 * draws[5]))


def _shake(image: np.ndarray, draws: Draws) -> None:
    kernel = np.zeros((5, 5), np.float32)
    x, y = int(5 * draws[0]), int(5 * draws[1])
    cv2.line(kernel, (x, y), (4 - x, 4 - y), 1.0)
    cv2.filter2D(image, -1, kernel / kernel.sum(), image)


def _distance(image: np.ndarray, draws: Draws) -> None:
    side = int(len(image) * (0.45 + 0.35 * draws[0]))
    cv2.resize(cv2.resize(image, (side, side)), image.shape[:2], image)


def _poster(image: np.ndarray, draws: Draws) -> None:
    """The hard contrast of a drawing or a phone's photo, which GTSRB's camera never gives."""
    middle = image[len(image) // 5 : -len(image) // 5, len(image) // 5 : -len(image) // 5]
    mean, deviation = (float(one.mean()) for one in cv2.meanStdDev(middle))
    gain = (70 + 70 * draws[0]) / (deviation + 2)
    cv2.addWeighted(image, gain, image, 0, 120 + 60 * draws[1] - gain * mean, image)


SIGN_FLAWS: dict[Flaw, float] = {
    _poster: 0.08,
    _sticker: 0.3,
    _branch: 0.12,
    blur: 0.15,
    _shake: 0.08,
    _distance: 0.1,
    noise: 0.15,
}
