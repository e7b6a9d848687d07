"""What the finder trains on: small pieces of photos, with more signs set into them."""

from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from training.loop.batches import evening_out
from training.loop.lighting import relight
from training.signs import augment, backgrounds, drawings, shapes
from training.signs.data import Signs
from training.signs.finder import grid
from training.signs.names import SHAPES

PATCH, CUTOUT_PX = 128, 48
SPOTS, DRAWINGS = 500, 6000
FAINTEST_SHARE = 0.15
GREY_SHARE = 0.4  # with much less, it learns to go by colour alone


@dataclass(frozen=True)
class Stage:
    """One photo, ready to be cut from."""

    levels: dict[int, np.ndarray]
    boxes: np.ndarray
    spots: np.ndarray  # places that might be taken for a sign

    @staticmethod
    def of(photo: np.ndarray, boxes: np.ndarray) -> "Stage":
        spots = backgrounds.eye_catching(photo, SPOTS, np.random.default_rng(0))
        return Stage(grid.levels(photo), boxes, spots)

    @property
    def photo(self) -> np.ndarray:
        return self.levels[1]


class Patches:
    def __init__(self, stages: list[Stage], cutouts: Signs, gtsrb: bool, seed: int) -> None:
        # A sign that can only be made out where one is known to be teaches the finder to guess.
        contrast = cutouts.contrast()
        cutouts = cutouts.take(contrast >= np.quantile(contrast, FAINTEST_SHARE))
        self._stages, self._cutouts, self._gtsrb = stages, cutouts, gtsrb
        self._draw = evening_out(cutouts.labels)
        rng = np.random.default_rng([seed, 2])
        self._made_up = [backgrounds.made_up(PATCH, rng) for _ in range(min(3 * len(stages), 1500))]
        self._drawings = [drawings.known(rng) for _ in range(DRAWINGS * gtsrb)]

    def make(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A batch, with a patch from each chosen photo."""
        images, targets = np.empty((len(chosen), PATCH, PATCH, 3), np.uint8), []
        greys = rng.random(len(chosen)) < GREY_SHARE
        for image, at, grey in zip(images, chosen, greys, strict=True):
            if rng.random() < 0.1:
                image[:], boxes = self._made_up[rng.integers(len(self._made_up))], np.empty((0, 4))
            else:
                image[:], boxes = _piece(self._stages[at], rng)
                if rng.random() < 0.4 and not _shows(boxes, PATCH):  # on its side, it is new
                    image[:] = cv2.rotate(image, int(rng.integers(3)))
            boxes = self._set_signs(image, boxes, grey, rng)
            if len(boxes) and rng.random() < 0.08:
                boxes = _filling(image, boxes[-1], boxes, rng)
            targets.append(grid.targets(boxes, PATCH))
        augment.spoil(images, {augment.blur: 0.1, augment.noise: 0.15, _compress: 0.4}, rng)
        relight(images, rng, brightness=(0.55, 1.7), shadows=0.2, tint=0.1)
        for at in np.flatnonzero(greys):
            augment.grey(images[at], [])
        return images, np.array(targets)

    def _set_signs(
        self, image: np.ndarray, boxes: np.ndarray, grey: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """Returns the boxes of all the signs that the patch then has."""
        box = None
        for _ in range(rng.integers(4)):
            box = _place(box, rng)
            if grid.overlaps(box, boxes).sum() > 0.02:
                continue
            if self._set_one(image, box, grey, rng):
                boxes = np.vstack([boxes, box])
        return boxes

    def _set_one(
        self, image: np.ndarray, box: np.ndarray, grey: bool, rng: np.random.Generator
    ) -> bool:
        """Whether it is a sign. Some are decoys, so that a cutout's edge gives nothing away."""
        decoy = rng.random() < 0.25
        lamps = 0.0 if grey else 0.2  # in grey, a lit arrow is too like a blue sign's
        if self._drawings and rng.random() < (lamps if decoy else 0.55):
            one = drawings.lamp(rng) if decoy else self._drawings[rng.integers(DRAWINGS)]
            crop, where = one.front, shapes.mask(one.shape, 1.0, drawings.CANVAS)
            move = one.skew(rng)
        else:
            at = self._draw(rng.random(1))[0]
            crop, share = self._cutouts.images[at], shapes.filled_share(self._cutouts.sides_px[at])
            shape = "square"
            if self._gtsrb and rng.random() < 0.75:
                shape = SHAPES[self._cutouts.labels[at]]
            crop = self._decoy(len(crop), rng) if decoy else crop
            where = shapes.mask(shape, share + 0.1, len(crop))
            move = shapes.skew("circle", 0.2, rng) / share
        middle, halves = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
        x, y = middle.clip(8, PATCH - 8).astype(int)
        # A sign is lit much as its surroundings are, but not burnt out.
        gain = (cv2.mean(image[y - 8 : y + 8, x - 8 : x + 8])[1] + 20) / (cv2.mean(crop)[1] + 20)
        gain = min(
            gain ** rng.uniform(0, 0.7), max(1, 230 / (crop[12:-12:2, 12:-12:2].max() + 1.0))
        )
        move *= halves[:, None]
        move[:, 2] += middle - 0.5
        shapes.paste(image, cv2.convertScaleAbs(crop, None, gain), where, move)
        return not decoy

    def _decoy(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.35:  # as the back of a sign, a lamp or a gap among leaves
            return np.full((size, size, 3), backgrounds.colour(rng)).astype(np.uint8)
        piece, boxes = _piece(self._stages[rng.integers(len(self._stages))], rng)
        if _shows(boxes, size):
            piece = self._made_up[rng.integers(len(self._made_up))]
        return piece[:size, :size]


def _shows(boxes: np.ndarray, size: int) -> bool:
    return bool(grid.overlaps(np.array([0, 0, size, size]), boxes).any())


def _piece(stage: Stage, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A patch of the photo at some size, perhaps mirrored, and where its signs then are."""
    draw = rng.random()
    scale = np.exp(rng.uniform(-0.35, 0.35)) / grid.SHRINK ** int(3 * rng.random() ** 3)
    if draw < 0.2 and len(stage.boxes):
        box = stage.boxes[rng.integers(len(stage.boxes))]
        centre, side = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).max()
        wanted_px = np.exp(rng.uniform(np.log(grid.SMALLEST_PX), np.log(1.7 * grid.LARGEST_PX)))
        scale = min(wanted_px / side, 2.0)
    elif draw < 0.65:
        centre = stage.spots[rng.integers(len(stage.spots))]
    else:
        centre = rng.random(2) * stage.photo.shape[1::-1]
    level = min(stage.levels, key=lambda level: abs(np.log(level * scale)))
    stretch = scale * np.array([np.sign(rng.random() - 0.5) * np.exp(rng.normal(0, 0.07)), 1])
    shift = rng.uniform(0.2, 0.8, 2) * PATCH - stretch * centre
    zoom = stretch * level
    move = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])  # OpenCV counts from centres
    image = cv2.warpAffine(stage.levels[level], move, (PATCH, PATCH))
    corners = stage.boxes.reshape(-1, 2, 2) * stretch + shift
    return image, np.sort(corners, axis=1).reshape(-1, 4)


def _place(above: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A box for a sign. Signs often share a pole."""
    if above is not None and rng.random() < 0.3:
        return above + np.array([0, 1, 0, 1]) * (above[3] - above[1]) * rng.uniform(1, 1.15)
    largest_px = 2.2 * grid.LARGEST_PX if rng.random() < 0.1 else grid.LARGEST_PX
    side = np.exp(rng.uniform(np.log(grid.SMALLEST_PX), np.log(largest_px)))
    # The logarithm of width to height. Some are seen from far aside, or painted on the road.
    aspect = rng.normal(-0.03, 0.14) if rng.random() < 0.7 else rng.uniform(-1.4, 1.3)
    halves = np.maximum(side * np.exp(np.minimum([aspect, -aspect], 0)), 10) / 2
    middle = rng.uniform(6, PATCH - 6, 2)
    return np.concatenate([middle - halves, middle + halves])


def _filling(
    image: np.ndarray, box: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """As a photo that is little more than one sign lies in its tile. Returns the boxes left."""
    margins = (box[2] - box[0]) * 0.6 * rng.random() ** 2 * rng.random(4) * (-1, -1, 1, 1)
    left, top, right, bottom = kept = (box + margins).round().clip(0, PATCH).astype(int)
    image[:top] = image[bottom:] = image[:, :left] = image[:, right:] = 0
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    return boxes[((middles > kept[:2]) & (middles < kept[2:])).all(axis=1)]


def _compress(image: np.ndarray, draws: augment.Draws) -> None:
    jpeg = simplejpeg.encode_jpeg(image, int(45 + 50 * draws[0]), colorsubsampling="420")
    image[:] = simplejpeg.decode_jpeg(jpeg)
