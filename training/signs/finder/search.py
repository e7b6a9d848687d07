"""Find the signs in a photo: the finder says where, and the sign model says which, if any."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np

from copycar.host.parallel import THREADS
from model.runtime import Network
from training.signs import shapes
from training.signs.finder import grid
from training.signs.photos import Box, cut

WORTH_A_LOOK = 0.02  # the finder's probability at which the sign model is asked
WORTH_TELLING = 0.5  # the probability that a sign is there and has that name


@dataclass(frozen=True)
class Sighting:
    box: Box
    probabilities: np.ndarray  # that it is a sign of each class

    @property
    def class_id(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def probability(self) -> float:
        return float(self.probabilities.max())


def sightings(
    photo: np.ndarray, finder: Network, namer: Network, least: float = WORTH_TELLING
) -> list[Sighting]:
    """The surest first."""

    def named(box: Box, there: float) -> Sighting:
        # A model is shown the crops that it knows: boxes as they are, or with GTSRB's margin.
        crop = box if namer.card.settings.get("boxed") else shapes.with_margin(box)
        said = namer(cut(photo, crop, namer.input_shape[0]))
        if namer.card.settings.get("no_sign"):  # any other model is sure of much that is no sign
            there = max(there, _second_opinion(there, float(said.max())))
        return Sighting(box, there * said)

    boxes, probabilities = places(photo, finder)
    with ThreadPoolExecutor(THREADS) as pool:
        found = list(pool.map(named, boxes, probabilities))
    return _distinct([one for one in found if one.probability >= least])


def places(
    photo: np.ndarray, finder: Network, least: float = WORTH_A_LOOK
) -> tuple[list[Box], list[float]]:
    """Where a sign may be, and how likely that is. The likeliest come first."""
    tiles = [
        (level, grid.SHRINK**depth, top, left)
        for depth, level in enumerate(grid.levels(photo))
        for top, left in product(*map(_starts, level.shape[:2], finder.input_shape[:2]))
    ]
    with ThreadPoolExecutor(THREADS) as pool:
        found = list(pool.map(lambda tile: _in_tile(finder, least, *tile), tiles))
    boxes, probabilities = (np.concatenate(parts) for parts in zip(*found, strict=True))
    limits = np.tile(photo.shape[1::-1], 2)
    merged: dict[Box, float] = {}
    while len(boxes):  # several cells answer for each sign, and their mean is the best box
        best = probabilities.argmax()
        alike = grid.overlaps(boxes[best], boxes)[0]
        mean = np.average(boxes[alike > 0.6], axis=0, weights=probabilities[alike > 0.6] ** 2)
        left, top, right, bottom = mean.clip(0, limits).round().astype(int).tolist()
        if min(right - left, bottom - top) >= grid.SMALLEST_PX // 2:
            merged.setdefault((left, top, right, bottom), float(probabilities[best]))
        boxes, probabilities = boxes[alike < 0.4], probabilities[alike < 0.4]
    return list(merged), list(merged.values())


def _second_opinion(there: float, sureness: float) -> float:
    """A sign model that is very sure, from its closer look, outvotes a finder that doubts.

    The numbers were fitted on held-out frames of GTSDB, and on dark, bright and hazy copies.
    """
    clipped = np.clip([there, sureness], 1e-4, 1 - 1e-4)
    finder, namer = np.log(clipped / (1 - clipped))
    return 1 / (1 + math.exp(5 - 0.7 * finder - namer))


def _starts(length: int, tile: int) -> range:
    step = tile - grid.OVERLAP_PX
    return range(0, step * max(1, math.ceil((length - grid.OVERLAP_PX) / step)), step)


def _in_tile(
    finder: Network, least: float, level: np.ndarray, scale: int, top: int, left: int
) -> tuple[np.ndarray, np.ndarray]:
    rows, columns, _ = finder.input_shape
    tile, part = np.zeros(finder.input_shape, np.uint8), level[top:, left:][:rows, :columns]
    tile[: part.shape[0], : part.shape[1]] = part
    answers = finder(tile).reshape(rows // grid.CELL_PX, columns // grid.CELL_PX, -1)
    # Where two tiles overlap, each answers for its own half, in which it sees signs whole.
    half = grid.OVERLAP_PX // 2 // grid.CELL_PX
    own = tuple(
        slice(half if start else 0, -half if start + size < length else None)
        for start, size, length in zip((top, left), (rows, columns), level.shape, strict=False)
    )
    boxes, probabilities = grid.boxes_in(answers[own], least)
    corner = np.array([left, top]) + grid.CELL_PX * np.array([own[1].start, own[0].start])
    return (boxes + np.tile(corner, 2)) * scale, probabilities


def _distinct(found: list[Sighting]) -> list[Sighting]:
    """One for each sign, from a list in the finder's order. The finder judges boxes best."""
    kept: list[Sighting] = []
    for one in sorted(found, key=lambda one: -one.probability):
        alike = (other.box for other in found if other.class_id == one.class_id)
        box = next(box for box in alike if _nested(box, one.box))
        if not any(_nested(box, other.box) for other in kept):
            kept.append(Sighting(box, one.probabilities))
    return kept


def _nested(box: Box, other: Box) -> bool:
    """Whether most of either lies within the other."""
    across = min(box[2], other[2]) - max(box[0], other[0])
    down = min(box[3], other[3]) - max(box[1], other[1])
    smaller = min((right - left) * (bottom - top) for left, top, right, bottom in (box, other))
    return across > 0 and across * down > 0.6 * smaller
