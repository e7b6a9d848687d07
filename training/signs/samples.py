"""What the `zoom` recipes train on: signs, and pictures that are none of them."""

from collections.abc import Sequence

import numpy as np

from copycar.host.console import with_progress
from training.signs import backgrounds
from training.signs.augment import augment
from training.signs.data import Signs
from training.signs.names import NO_SIGN
from training.signs.negatives import CLEAR_PX, Negatives

OTHERS_SHARE = 0.25  # of each batch
FEWEST_OTHERS, MOST_OTHERS = 200, 80_000


class Others:
    """Makes the pictures that are not from the data set. Each depends only on its number."""

    def __init__(self, signs: Signs, pieces: Sequence[np.ndarray], gtsrb: bool, seed: int) -> None:
        self.count = int(np.clip(2 * len(signs), FEWEST_OTHERS, MOST_OTHERS))
        self.plain = 2 * self.count // 5 if gtsrb else self.count  # these show no sign at all
        self._signs, self._pieces, self._seed = signs, pieces, seed
        self._negatives = Negatives(signs) if gtsrb else None

    def __getitem__(self, number: int) -> tuple[np.ndarray, int]:
        rng = np.random.default_rng([self._seed, 2, number])
        background = self._background(rng)
        if self._negatives and number >= self.plain:
            return self._negatives.make(background, rng)
        return background, NO_SIGN

    def all(self) -> Signs:
        numbers = with_progress("Drawing pictures without a sign", range(self.count))
        made = [self[number] for number in numbers]
        images, labels = map(np.array, zip(*made, strict=True))
        return Signs(images, labels, np.arange(self.count), np.full(self.count, 2 * CLEAR_PX))

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        if len(self._pieces) and rng.random() < 0.7:
            return self._pieces[int(rng.integers(len(self._pieces)))]
        return backgrounds.made_up(self._signs.images.shape[1], rng)


def mixed_batch(
    signs: Signs, others: Signs, plain: int, size: int, gtsrb: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some of `signs`, which must be a copy, give way to `others`. Then all are augmented."""
    places = np.flatnonzero(rng.random(len(signs)) < OTHERS_SHARE)
    taken = others.take(rng.integers(len(others), size=len(places)))
    signs.images[places], signs.labels[places] = taken.images, taken.labels
    signs.sides_px[places] = taken.sides_px
    return augment(signs, others.images[:plain], size, gtsrb, rng)
