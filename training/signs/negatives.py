"""Signs that are not among GTSRB's 43, so that a network can learn to refuse them.

Some are real signs, altered. Others are drawn, and so are some of the 43, as a network would
otherwise learn to refuse whatever is drawn.
"""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.signs import shapes
from training.signs.data import Signs
from training.signs.names import DANGER, MANDATORY, NO_SIGN, PROHIBITORY

CLEAR_PX = 44  # in a smaller crop, nobody could tell an altered sign from a true one
CANVAS = 96
LIMITS = {"20": 0, "30": 1, "50": 2, "60": 3, "70": 4, "80": 5, "100": 7, "120": 8}
OTHER_LIMITS = ("5", "10", "15", "25", "35", "40", "45", "55", "65", "75", "90", "110", "130")
LETTERS = list("ABCDEFGHKLMNPRSTUVWXZaemt123456789,")
RED, BLUE, YELLOW, GREEN = (200, 30, 35), (20, 75, 175), (245, 195, 20), (20, 130, 70)
WHITE, BLACK = (240, 240, 240), (25, 25, 25)
Colour = tuple[int, int, int]

# Outline, rim, face and ink. The looks that the 43 share are the hard ones, so they come often.
RING, WARNING = ("circle", RED, WHITE, BLACK), ("triangle", RED, WHITE, BLACK)
ORDER, BOARD = ("circle", WHITE, BLUE, WHITE), ("square", WHITE, BLUE, WHITE)
LOOKS = (
    *(RING, WARNING, ORDER) * 4,
    *(BOARD, ("circle", RED, BLUE, RED)) * 2,
    ("circle", BLACK, WHITE, BLACK),
    ("circle", WHITE, RED, WHITE),
    ("circle", GREEN, YELLOW, GREEN),
    ("triangle", BLACK, YELLOW, BLACK),
    ("diamond", BLACK, YELLOW, BLACK),
    ("square", BLACK, WHITE, BLACK),
    ("square", BLACK, YELLOW, BLACK),
    ("square", WHITE, GREEN, WHITE),
    ("square", WHITE, RED, WHITE),
)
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
    (_turned, (*LIMITS.values(), 9, 10, 14, 16, 33, 34, 35, 35, 35, 36, 37)),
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

    def make(self, behind: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """A picture and its label, which is NO_SIGN but for a drawing of one of the 43."""
        draw, real = rng.random(), None
        if draw < 0.22:
            real = self._altered(rng)
        elif draw < 0.62:
            real = self._repainted(rng)
        if real is not None:
            return real, NO_SIGN
        front, shape, label = _known(rng) if draw > 0.88 else _unknown(rng)
        return _photographed(front, shape, behind, rng), label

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
            picture = _picture(rng, numbers=family != DANGER)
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
            return _picture(rng, numbers=False)  # these would look much as they did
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


def _known(rng: np.random.Generator) -> tuple[np.ndarray, str, int]:
    blank = np.zeros((CANVAS, CANVAS), np.uint8)
    bar = cv2.rectangle(blank.copy(), (0, 37), (CANVAS, 59), 255, cv2.FILLED)
    limit, heading = str(rng.choice(list(LIMITS))), rng.integers(3)
    choices = (
        *[(RING, _text(limit, rng), LIMITS[limit])] * 5,
        *[(ORDER, _arrow((0, 135, -135)[heading], rng), (35, 38, 39)[heading])] * 2,
        (RING, blank, 15),
        (WARNING, _text("!", rng), 18),
        (("yield", RED, WHITE, BLACK), blank, 13),
        (("diamond", WHITE, YELLOW, BLACK), blank, 12),
        (("circle", RED, RED, WHITE), bar, 17),
        (("octagon", WHITE, RED, WHITE), _text("STOP", rng), 14),
    )
    look, picture, label = choices[rng.integers(len(choices))]
    return _drawn(look, picture, rng), look[0], label


def _unknown(rng: np.random.Generator) -> tuple[np.ndarray, str, int]:
    look = LOOKS[rng.integers(len(LOOKS))]
    picture = _picture(rng, numbers=look != WARNING)
    if look[2] == BLUE and rng.random() < 0.25:
        picture = _arrow(rng.choice((90, -90, 180) if look == ORDER else (0, 90, -90, 135)), rng)
    if look[3] == RED and rng.random() < 0.8:  # no parking
        picture[:] = 0
    front = _drawn(look, picture, rng)
    if look[3] == RED or (look[0] == "circle" and rng.random() < 0.3):
        slashes = [((14, 14), (82, 82)), ((82, 14), (14, 82))]
        for at in rng.permutation(2)[: 2 if rng.random() < 0.25 else 1]:
            cv2.line(front, *slashes[at], RED, int(rng.integers(6, 12)))
    return front, look[0], NO_SIGN


def _drawn(
    look: tuple[str, Colour, Colour, Colour], picture: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    shape, rim, face, ink = look
    thin = rim != RED and (shape, rim) != ("diamond", WHITE)
    width = round(rng.uniform(0.88, 0.96) if thin else rng.uniform(0.7, 0.8), 2)
    drop = {"triangle": 0.1, "yield": -0.1}.get(shape, 0.0)
    width -= 0 if thin else abs(drop)
    inside = np.roll(shapes.mask(shape, width, CANVAS), round(drop * (1 - width) * 150), axis=0)
    reach = {"triangle": 0.48, "diamond": 0.55}.get(shape, 0.9 * width)
    cover = _placed(picture, reach, 2.5 * drop, CANVAS) & inside
    rim_, face_, ink_ = (np.array(one) + rng.normal(0, 12, 3) for one in (rim, face, ink))
    palette = np.vstack([np.linspace(face_, ink_, 256), rim_]).clip(0, 255).astype(np.uint8)
    return palette[np.where(inside, cover.astype(int), 256)]


def _photographed(
    front: np.ndarray, shape: str, behind: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    size, share = len(behind), rng.uniform(0.68, 0.86)
    where = _placed(shapes.mask(shape, 1.0, CANVAS), share, 0, size)
    light = rng.uniform(0.3, 1.05)
    front = cv2.convertScaleAbs(_placed(front, share, 0, size), None, light, rng.uniform(0, 25))
    return cv2.GaussianBlur(shapes.blended(front, behind, where), (3, 3), rng.uniform(0.2, 1))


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


def _picture(rng: np.random.Generator, numbers: bool) -> np.ndarray:
    """255 where there is ink: a speed that GTSRB lacks, letters, or strokes and blobs."""
    draw = rng.random()
    if numbers and draw < 0.25:
        return _text(str(rng.choice(OTHER_LIMITS)), rng)
    if numbers and draw < 0.35:
        digit, unit = rng.integers(1, 10), rng.choice(("t", "m", ",5t", ".5", ",8m", "5"))
        return _text(f"{digit}{unit}", rng)
    if rng.random() < 0.15:
        text = "".join(rng.choice(LETTERS, rng.integers(1, 5)))
        return _text(text, rng)
    ink = np.zeros((CANVAS, CANVAS), np.uint8)
    for _ in range(rng.integers(2, 7)):
        points = rng.integers(10, CANVAS - 10, (4, 2)).astype(np.int32)
        if rng.random() < 0.5:  # pictograms are often upright and centred
            points = (points + 10) // 24 * 24 // 4 * 3 + 12
        kind, thickness = rng.integers(5), int(rng.integers(4, 14))
        if kind == 0:
            cv2.circle(ink, points[0].tolist(), int(rng.integers(6, 20)), 255, rng.choice((-1, 4)))
        elif kind == 1:
            cv2.fillPoly(ink, [(points + points[0]) // 2], 255)
        elif kind == 2:
            cv2.rectangle(ink, points[0].tolist(), points[:2].mean(0).astype(int).tolist(), 255, -1)
        else:
            cv2.polylines(ink, [points[: kind - 1]], False, 255, thickness)
    return np.maximum(ink, ink[:, ::-1]) if rng.random() < 0.35 else ink


def _arrow(heading_deg: float, rng: np.random.Generator) -> np.ndarray:
    shaft, head = rng.integers(6, 10), rng.integers(20, 28)
    right = np.array([[0, -46], [head, -12], [shaft, -16], [shaft, 44]])
    corners = (np.vstack([right, right[::-1] * (-1, 1)]) + CANVAS // 2).astype(np.int32)
    ink = cv2.fillPoly(np.zeros((CANVAS, CANVAS), np.uint8), [corners], 255)
    turn = cv2.getRotationMatrix2D((CANVAS / 2, CANVAS / 2), -float(heading_deg), 1)
    return cv2.warpAffine(ink, turn, (CANVAS, CANVAS))


def _text(text: str, rng: np.random.Generator) -> np.ndarray:
    letters = _lettering(text, int(rng.integers(1, 4)))
    height = rng.uniform(0.52, 0.66) if len(text) > 1 else rng.uniform(0.7, 0.95)
    width = min(rng.uniform(0.85, 0.98), height * letters.shape[1] / letters.shape[0])
    across, down = (round(CANVAS * (1 - share) / 2) for share in (width, height))
    sized = cv2.resize(letters, (CANVAS - 2 * across, CANVAS - 2 * down))
    return np.pad(sized, ((down, down), (across, across)))


@cache
def _lettering(text: str, boldness: int) -> np.ndarray:
    page = Image.new("L", (320, 110))
    ImageDraw.Draw(page).text((8, 8), text, 255, ImageFont.load_default(72), stroke_width=boldness)
    return np.asarray(page.crop(page.getbbox()))
