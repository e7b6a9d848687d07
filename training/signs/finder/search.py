"""Find the signs in a photo: the finder says where, and the sign model says which, if any."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, product

import numpy as np

from copycar.host.parallel import THREADS
from model.runtime import Network
from training.signs import shapes
from training.signs.finder import grid
from training.signs.names import SURE
from training.signs.photos import Box, cut

WORTH_A_LOOK = 0.05  # the finder's probability at which the sign model is asked
BEYOND_DOUBT = 0.95  # below this, the sign model looks again, with more of the surroundings
GAP_PX = 16  # between the levels that share a tile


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
    photo: np.ndarray, finder: Network, namer: Network, least: float = SURE
) -> list[Sighting]:
    """The surest first. No probability is above the one that the sign model gives its crop."""

    def named(box: Box, there: float) -> Sighting:
        # A model is shown the crops that it knows: boxes as they are, or with GTSRB's margin.
        crop = box if namer.card.settings.get("boxed") else shapes.with_margin(box)
        said = namer(cut(photo, crop, namer.input_shape[0]))
        if namer.card.settings.get("no_sign"):  # any other model is sure of much that is no sign
            again = said
            if said.max() >= SURE and there * said.max() < BEYOND_DOUBT:
                again = namer(cut(photo, shapes.with_margin(crop), namer.input_shape[0]))
            there = _joined(there, float(said.max()), float(again[said.argmax()]))
        return Sighting(box, there * said)

    boxes, probabilities = places(photo, finder)
    with ThreadPoolExecutor(THREADS) as pool:
        found = list(pool.map(named, boxes, probabilities))
    return _distinct([one for one in found if one.probability >= least])


def places(
    photo: np.ndarray, finder: Network, least: float = WORTH_A_LOOK
) -> tuple[list[Box], list[float]]:
    """Where a sign may be, and how likely that is. The likeliest come first."""
    tiles = _tiles(grid.levels(photo), *finder.input_shape[:2])
    with ThreadPoolExecutor(THREADS) as pool:
        found = chain.from_iterable(pool.map(partial(_in_tile, finder, least), tiles))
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


def _joined(there: float, close: float, wide: float) -> float:
    """That a sign is there, from the finder and the sign model's two looks.

    A part of something else seldom stays a sign in the wider look. The numbers were chosen on
    held-out frames of GTSDB, and on Romanian photos.
    """
    clipped = np.clip([there, close, wide], 1e-4, 1 - 1e-4)
    return 1 / (1 + math.exp(3 - np.log(clipped / (1 - clipped)) @ (0.7, 0.4, 0.5)))


def _starts(length: int, tile: int) -> range:
    step = tile - grid.OVERLAP_PX
    return range(0, step * max(1, math.ceil((length - grid.OVERLAP_PX) / step)), step)


@dataclass(frozen=True)
class _Part:
    """Of one level of the photo, on a tile. Each pair is a row and a column."""

    level: np.ndarray
    scale: int
    start: tuple[int, int] = 0, 0  # in the level
    place: tuple[int, int] = 0, 0  # on the tile


def _tiles(levels: dict[int, np.ndarray], rows: int, columns: int) -> list[list[_Part]]:
    """A large level takes several, and the small ones share one."""
    tiles: list[list[_Part]] = []
    free: list[tuple[int, int, int, int]] = []  # on the last tile, as top, left, bottom and right
    for scale, level in levels.items():
        height, width, _ = level.shape
        if height > rows or width > columns:
            starts = product(_starts(height, rows), _starts(width, columns))
            tiles += [[_Part(level, scale, start)] for start in starts]
            continue
        room = [one for one in free if one[0] + height <= one[2] and one[1] + width <= one[3]]
        if not room:
            tiles.append([])
            free = room = [(0, 0, rows, columns)]
        top, left, bottom, right = room[0]
        free.remove(room[0])
        tiles[-1].append(_Part(level, scale, place=(top, left)))
        below, beside = (
            -(-(end + GAP_PX) // grid.CELL_PX) * grid.CELL_PX
            for end in (top + height, left + width)
        )
        free += [(top, beside, min(below, bottom), right), (below, left, bottom, right)]
    return tiles


def _in_tile(
    finder: Network, least: float, parts: list[_Part]
) -> list[tuple[np.ndarray, np.ndarray]]:
    tile, size = np.zeros(finder.input_shape, np.uint8), np.array(finder.input_shape[:2])
    for part in parts:
        pixels = part.level[part.start[0] :, part.start[1] :][: size[0], : size[1]]
        tile[part.place[0] :, part.place[1] :][: pixels.shape[0], : pixels.shape[1]] = pixels
    answers, found = finder(tile).reshape(*size // grid.CELL_PX, -1), []
    for part in parts:
        # Where two tiles overlap, each answers for its own half, in which it sees signs whole.
        start, half = np.array(part.start), grid.OVERLAP_PX // 2
        rest = part.level.shape[:2] - start
        first = (part.place + half * (start > 0)) // grid.CELL_PX
        end = -(-(part.place + np.where(rest > size, size - half, rest)) // grid.CELL_PX)
        boxes, probabilities = grid.boxes_in(answers[first[0] : end[0], first[1] : end[1]], least)
        corner = (start - part.place + grid.CELL_PX * first)[::-1]
        found.append(((boxes + np.tile(corner, 2)) * part.scale, probabilities))
    return found


def _distinct(found: list[Sighting]) -> list[Sighting]:
    """One for each sign, from a list in the finder's order. The finder judges boxes best."""
    kept: list[Sighting] = []
    for one in sorted(found, key=lambda one: -one.probability):
        least = min(one.probability, SURE)  # so that a lower threshold moves no sure sign's box
        alike = (o.box for o in found if o.class_id == one.class_id and o.probability >= least)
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
