"""Real signs, altered so that they are none of GTSRB's 43, for a network to learn to refuse."""

import cv2
import numpy as np

from training.signs import drawings, shapes
from training.signs.data import Signs
from training.signs.drawings import BLACK, CANVAS, LIMITS, RED
from training.signs.names import DANGER, MANDATORY, PROHIBITORY

CLEAR_PX = 44  # in a smaller crop, nobody could tell an altered sign from a true one
# For each family of real signs: its outline, and the size and height of the picture on it.
FACES = {
    tuple(label for label in PROHIBITORY if label != 15): ("circle", 0.7, 0.0),
    DANGER: ("triangle", 0.58, 0.12),
    MANDATORY: ("circle", 0.84, 0.0),
}


def _turned(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.rot90(image, int(rng.integers(1, 4)))


def _mirrored(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All of it, or one half onto the other."""
    half, kept = len(image) // 2, rng.integers(3)
    left = image[:, :half] if kept == 1 else image[:, ::-1][:, :half]
    return np.hstack([left, left[:, ::-1]]) if kept else image[:, ::-1]


def _recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    swapped = image[..., ((2, 1, 0), (1, 2, 0), (2, 0, 1))[rng.integers(3)]]
    return swapped if cv2.absdiff(image, swapped)[12:-12, 12:-12].mean() > 12 else None


def _struck_through(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As the signs that end a rule are."""
    size, bar = len(image), np.zeros(image.shape[:2], np.uint8)
    near = round(size * rng.uniform(0.24, 0.33))
    cv2.line(
        bar, (near, size - near), (size - near, near), 255, round(size * rng.uniform(0.1, 0.17))
    )
    light = np.percentile(image[12:-12, 12:-12], 95) / 255
    ink = np.full(image.shape, light * np.array((RED, BLACK)[rng.integers(2)])).astype(np.uint8)
    return shapes.blended(ink, image, bar if rng.random() < 0.75 else bar[::-1])


# Each with the classes that it turns neither into themselves nor into another of the 43.
ALTERATIONS = (
    (_turned, (*LIMITS, 9, 10, 14, 16, 33, 34, 35, 35, 35, 36, 37)),
    (_mirrored, (0, 1, 2, 4, 8, 14, *[24] * 6)),
    (_recoloured, (*PROHIBITORY, *MANDATORY, 11, 13, 14, 17, 18, 25)),
    (_struck_through, (*MANDATORY, *[12] * 8)),
)


class Negatives:
    def __init__(self, signs: Signs) -> None:
        self._signs, self._size = signs, signs.images.shape[1]
        clear = (signs.sides_px >= min(CLEAR_PX, signs.sides_px.max())) & (signs.contrast() > 12)
        by_class = {label: np.flatnonzero(clear & (signs.labels == label)) for label in range(43)}
        self._clear = {label: some for label, some in by_class.items() if len(some)}

    def make(self, rng: np.random.Generator) -> np.ndarray | None:
        """None if the data set lacks the signs that it needs."""
        return self._altered(rng) if rng.random() < 0.35 else self._repainted(rng)

    def _pick(self, labels: tuple[int, ...], rng: np.random.Generator) -> int | None:
        present = [label for label in labels if label in self._clear]
        return int(rng.choice(self._clear[rng.choice(present)])) if present else None

    def _altered(self, rng: np.random.Generator) -> np.ndarray | None:
        alter, labels = ALTERATIONS[rng.integers(len(ALTERATIONS))]
        at = self._pick(labels, rng)
        return None if at is None else alter(self._signs.images[at], rng)

    def _repainted(self, rng: np.random.Generator) -> np.ndarray | None:
        """A real sign whose picture is wiped off, for a scribble or for another sign's picture."""
        families = list(FACES)
        family, other = (families[at] for at in rng.choice(3, 2, p=(0.35, 0.45, 0.2)))
        at, donor = self._pick(family, rng), self._pick(other, rng)
        if at is None or donor is None:
            return None
        image, where = self._signs.images[at], self._face(at, family)
        pixels = image[where > 0]
        order = pixels[:, 1].argsort()
        dark, light = (pixels[order[int(share * len(order))]] for share in (0.06, 0.85))
        face, ink = (dark, light) if family == MANDATORY else (light, dark)
        _, width, drop = FACES[family]
        if rng.random() < 0.5:
            numbered = family != DANGER and rng.random() < 0.6
            picture = _squared((drawings.number if numbered else drawings.meaningless)(rng))
        elif other != family:
            picture = self._lifted(donor, other)
        else:
            picture = self._reshaped(donor, family, rng)
        reach = width * shapes.filled_share(self._signs.sides_px[at])
        cover = _placed(picture, reach * (0.8 if family == DANGER else 1), drop, self._size)
        cover = cv2.GaussianBlur(cover, (3, 3), rng.uniform(0.3, 0.9))[..., None] / 255
        painted = face + cover * (ink.astype(float) - face) + rng.normal(0, 1.5, image.shape)
        return shapes.blended(painted.clip(0, 255).astype(np.uint8), image, where)

    def _face(self, at: int, family: tuple[int, ...]) -> np.ndarray:
        shape, width, drop = FACES[family]
        share = shapes.filled_share(self._signs.sides_px[at])
        inside = shapes.mask(shape, round(width * share, 2), self._size)
        return np.roll(inside, round(drop * share * self._size / 2), axis=0)

    def _reshaped(self, at: int, family: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """A picture of the sign's own family: turned, or half of it drawn out to the full width."""
        if family == MANDATORY or self._signs.labels[at] in (18, 26, 30):
            return _squared(drawings.meaningless(rng))  # these would look much as they did
        if family == DANGER and rng.random() < 0.4:
            at = self._pick((22, 22, 22, 23, 29), rng) or at
            return self._lifted(at, family)[:, 8 : CANVAS // 2 + 2]
        return np.ascontiguousarray(np.rot90(self._lifted(at, family), int(rng.integers(1, 4))))

    def _lifted(self, at: int, family: tuple[int, ...]) -> np.ndarray:
        """A real sign's picture, as 255 where there is ink."""
        where, grey = self._face(at, family), self._signs.images[at][..., 1].astype(np.float32)
        low, high = np.percentile(grey[where > 0], (8, 85))
        light = ((grey - low) / (high - low + 1)).clip(0, 1)
        ink = (light if family == MANDATORY else 1 - light) * cv2.erode(where, None)
        left, top, width, height = cv2.boundingRect(where)
        ink = ink[top : top + height, left : left + width].astype(np.uint8)
        return cv2.resize(ink, (CANVAS, CANVAS))


def _squared(picture: np.ndarray) -> np.ndarray:
    side = round(0.95 * np.hypot(*picture.shape)) + max(picture.shape) // 10
    return np.pad(picture, [((side - length) // 2,) * 2 for length in picture.shape])


def _placed(picture: np.ndarray, share: float, drop: float, size: int) -> np.ndarray:
    """Shrunk to a share of a new square's width, and moved down by a share of half of it."""
    side = 2 * round(share * size / 2)
    left = (size - side) // 2
    top = left + round(drop * size / 2)
    out = np.zeros((size, size, *picture.shape[2:]), np.uint8)
    out[top : top + side, left : left + side] = cv2.resize(
        picture, (side, side), interpolation=cv2.INTER_AREA
    )
    return out
