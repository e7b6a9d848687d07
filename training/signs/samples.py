"""What the `zoom` recipes train on: signs, drawings of more, and pictures that are none of them."""

from collections.abc import Sequence

import numpy as np

from copycar.host.console import with_progress
from training.signs import backgrounds, drawings
from training.signs.augment import UNCUT
from training.signs.data import Signs
from training.signs.names import NO_SIGN
from training.signs.negatives import CLEAR_PX, Negatives

FEWEST_OTHERS, MOST_OTHERS = 200, 75_000


class Others:
    """Makes the pictures that are not from the data set. Each depends only on its number."""

    def __init__(self, signs: Signs, pieces: Sequence[np.ndarray], gtsrb: bool, seed: int) -> None:
        self.count = int(np.clip(2 * len(signs), FEWEST_OTHERS, MOST_OTHERS))
        self.plain = self.count // 5 if gtsrb else self.count  # these show no sign at all
        self._signs, self._pieces, self._seed = signs, pieces, seed
        self._negatives = Negatives(signs) if gtsrb else None

    def __getitem__(self, number: int) -> tuple[np.ndarray, int, int]:
        """With its label and its size."""
        rng = np.random.default_rng([self._seed, 2, number])
        background = self._background(rng)
        if not self._negatives or number < self.plain:
            return background, NO_SIGN, 2 * CLEAR_PX
        draw = rng.random()
        if draw < 0.17 and (altered := self._negatives.make(rng)) is not None:
            return altered, NO_SIGN, 2 * CLEAR_PX
        drawing = (drawings.unknown if draw < 0.52 else drawings.known)(rng)
        return drawing.photographed(background, rng), drawing.label, UNCUT

    def all(self) -> Signs:
        numbers = with_progress("Drawing more pictures", range(self.count))
        made = [self[number] for number in numbers]
        images, labels, sides_px = map(np.array, zip(*made, strict=True))
        return Signs(images, labels, np.arange(self.count), sides_px)

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        if len(self._pieces) and rng.random() < 0.7:
            return self._pieces[int(rng.integers(len(self._pieces)))]
        return backgrounds.made_up(self._signs.images.shape[1], rng)


def mixed(signs: Signs, others: Signs, share: float, rng: np.random.Generator) -> Signs:
    """That share of `signs`, which must be a copy, gives way to `others`."""
    places = np.flatnonzero(rng.random(len(signs)) < share)
    taken = others.take(rng.integers(len(others), size=len(places)))
    signs.images[places], signs.labels[places] = taken.images, taken.labels
    signs.sides_px[places] = taken.sides_px
    return signs
