"""Signs that we draw: the 43 as other countries have them, and signs that are none of the 43.

Borders are narrow or broad, grounds white or yellow, and paint fresh or faded.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from training.signs import backgrounds, pictograms, shapes
from training.signs.names import MIRRORED, NO_SIGN

CANVAS = 96
LIMITS = {0: "20", 1: "30", 2: "50", 3: "60", 4: "70", 5: "80", 7: "100", 8: "120"}
OTHER_LIMITS = (5, 10, 10, 15, 25, 35, 40, 40, 45, 55, 65, 75, 90, 90, 90, 90, 90, 110, 130, 130)
LETTERS = list("ABCDEFGHKLMNPRSTUVWXZaemt123456789")
RED, BLUE, YELLOW, GREEN = (205, 35, 35), (20, 80, 185), (240, 180, 25), (20, 140, 75)
WHITE, GREY, BLACK = (235, 235, 235), (70, 70, 70), (25, 25, 25)
Colour = tuple[int, int, int]
Look = tuple[str, Colour, Colour, Colour]  # outline, rim, face and ink

RING, WARNING = ("circle", RED, WHITE, BLACK), ("triangle", RED, WHITE, BLACK)
ORDER, BOARD = ("circle", WHITE, BLUE, WHITE), ("square", WHITE, BLUE, WHITE)
ENDED = ("circle", BLACK, WHITE, GREY)
PICTURED = {RING: pictograms.RINGED, WARNING: pictograms.WARNINGS, ORDER: pictograms.ORDERS}
OTHER_LOOKS = (
    *(RING, WARNING, ORDER) * 3,
    BOARD,
    ("circle", BLACK, WHITE, BLACK),
    ("circle", WHITE, RED, WHITE),
    ("circle", GREEN, YELLOW, GREEN),
    ("diamond", BLACK, YELLOW, BLACK),
    ("square", BLACK, WHITE, BLACK),
    ("square", BLACK, YELLOW, BLACK),
    ("square", WHITE, GREEN, WHITE),
    ("square", WHITE, RED, WHITE),
)
# Those that differ most between countries come most often.
KNOWN = (*LIMITS, *LIMITS, 3, 5, 12, 14, 15, 16, 18, 19, 22, 26, 34, 35, 37, 39, 40)
KNOWN += (9, 13, 17, 23, 25, 27, 28, 29, 31) * 2 + (9, 13, 17, 28, 29, 34, 40, 40)


@dataclass(frozen=True)
class Drawing:
    front: np.ndarray  # the outline touches all four edges
    shape: str
    label: int

    def skew(self, rng: np.random.Generator) -> np.ndarray:
        """A quarter are seen from far aside, or painted on the road. A turned arrow misleads."""
        amount = 0.15 if rng.random() < 0.75 else 0.4 if self.label in range(33, 41) else 1
        return shapes.skew(self.shape, amount, rng)

    def photographed(self, behind: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Cut out as GTSRB's signs are, from a photo in which it may be small."""
        size, side_px = len(behind), np.exp(rng.uniform(np.log(16), np.log(110)))
        sides_px = side_px * rng.permutation([1, 1 - 0.5 * rng.random() ** 4])
        halves = np.array([shapes.filled_share(side + 10) for side in sides_px]) * size
        move = self.skew(rng) * halves[:, None] + [0, 0, size - 0.5]
        large = cv2.resize(behind, (2 * size, 2 * size))
        if rng.random() < 0.12:  # on a board or on asphalt
            large[:] = YELLOW if rng.random() < 0.3 else backgrounds.colour(rng)
        if self.front[0, 0].max() < 70 and rng.random() < 0.6:
            large[:] = 0.8 * self.front[0, 0] + 0.2 * large  # as in a lamp's dark housing
        shapes.paste(large, self.front, shapes.mask(self.shape, 1.0, CANVAS), move)
        seen = (sides_px + 10).clip(0, size).astype(int).tolist()
        small = cv2.resize(large, seen, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (3, 3), rng.uniform(0.2, 0.8)), (size, size))


def known(rng: np.random.Generator) -> Drawing:
    label, picture = int(rng.choice(KNOWN)), None
    if label in LIMITS:
        return _drawn(RING, pictograms.text(LIMITS[label], rng), label, rng)
    for look, pictures in PICTURED.items():
        if label in pictures:
            picture = pictograms.drawn(rng.choice(pictures[label]), rng)
            if rng.random() < 0.5 and (label in MIRRORED or label in pictograms.EITHER_WAY):
                picture, label = picture[:, ::-1], MIRRORED.get(label, label)
            return _drawn(look, picture, label, rng)
    if label == 14:
        return _drawn(("octagon", WHITE, RED, WHITE), pictograms.text("STOP", rng), label, rng)
    if label == 17:
        bar = np.full((rng.integers(16, 36), 100), 255, np.uint8)
        return _drawn(("circle", RED, RED, WHITE), bar, label, rng)
    looks = {12: ("diamond", WHITE, YELLOW, BLACK), 13: ("yield", RED, WHITE, BLACK), 15: RING}
    return _drawn(looks[label], None, label, rng)


def unknown(rng: np.random.Generator) -> Drawing:
    """Above all those that are nearly one of the 43."""
    draw, bars = rng.random(), 0
    picture: np.ndarray | None
    if draw < 0.11:
        return lamp(rng)
    if draw < 0.38:
        look, picture = RING, number(rng)
    elif draw < 0.43:  # the end of a speed limit, of which GTSRB has only 80
        look, bars = (ENDED, ENDED, ENDED, RING)[rng.integers(4)], 1
        picture = pictograms.text(str(rng.choice((20, 30, 30, 40, 50, 50, 60, 70, 90, 100))), rng)
    elif draw < 0.66:
        look = (RING, ORDER, ORDER, *[WARNING] * 4)[rng.integers(7)]
        picture = _either_way(PICTURED[look][NO_SIGN], rng)
    elif draw < 0.74:
        look, picture = BOARD, _either_way([*pictograms.BOARDS, *[pictograms.CROSSING] * 2], rng)
    elif draw < 0.78:
        look, picture, bars = RING, _either_way(pictograms.STRUCK, rng), 1
    elif draw < 0.82:  # no parking, and no stopping
        look, picture, bars = ("circle", RED, BLUE, RED), None, int(rng.integers(1, 3))
    else:
        look = OTHER_LOOKS[rng.integers(len(OTHER_LOOKS))]
        picture, bars = meaningless(rng), int(look[0] == "circle" and rng.random() < 0.2)
    return _drawn(look, picture, NO_SIGN, rng, bars)


def number(rng: np.random.Generator) -> np.ndarray:
    """A speed that GTSRB lacks, or a weight or a height."""
    if rng.random() < 0.5:
        return pictograms.measure(rng)
    return pictograms.text(str(rng.choice(OTHER_LIMITS)), rng)


def meaningless(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.2:
        return pictograms.text("".join(rng.choice(LETTERS, rng.integers(1, 4))) + "P", rng)
    return pictograms.scribble(rng)


def lamp(rng: np.random.Generator) -> Drawing:
    """A traffic light's, with a disc or an arrow that glows white in its middle."""
    front = np.full((CANVAS, CANVAS, 3), rng.uniform(10, 70), np.uint8)
    arrow = "11 96,50 24,50; 11 46,4 2,50 46,96"
    lit = _either_way([arrow, arrow, arrow, ">13 100,50 0,50", "99 50,50"], rng)
    lit = _fitted(np.rot90(lit, int(rng.random() < 0.25)), "circle", rng.uniform(0.7, 1.05))
    colour = np.array((RED, RED, RED, RED, YELLOW, GREEN)[rng.integers(6)])
    glow = cv2.GaussianBlur(lit, (0, 0), rng.uniform(3, 10))[..., None] / 255 * rng.uniform(1.5, 4)
    core = cv2.blur(lit, (9, 9))[..., None] * rng.uniform(0.2, 1) * (1, 0.9, rng.uniform(0.4, 0.9))
    front = (front + glow.clip(0, 1.1) * colour + core).clip(0, 255).astype(np.uint8)
    return Drawing(front, "circle", NO_SIGN)


def _either_way(pictures: list[str], rng: np.random.Generator) -> np.ndarray:
    return pictograms.drawn(rng.choice(pictures), rng)[:, :: rng.choice((1, -1))]


def _drawn(
    look: Look, picture: np.ndarray | None, label: int, rng: np.random.Generator, bars: int = 0
) -> Drawing:
    shape, rim, face, ink = look
    if rim == RED and face == WHITE and rng.random() < 0.3:
        face = YELLOW
    width = rng.uniform(0.9, 1)  # of the face, against the whole sign
    if rim == RED and face != RED:
        width = rng.uniform(
            *{"circle": (0.68, 0.86), "triangle": (0.6, 0.8)}.get(shape, (0.3, 0.8))
        )
    elif label == 12:
        width = rng.uniform(0.5, 0.75)
    rim_, face_, ink_ = (np.array(one) + rng.normal(0, 12, 3) for one in (rim, face, ink))
    if rim == RED and rng.random() < 0.12:  # red is the first paint to fade
        rim_ += rng.uniform(0.2, 0.8) * ((WHITE, BLACK)[label != 13 and rng.random() < 0.5] - rim_)
    front = np.full((CANVAS, CANVAS, 3), rim_.clip(0, 255), np.uint8)
    middle = np.array([0, {"triangle": 0.36, "yield": -0.36}.get(shape, 0)])
    corners = (1 + middle + width * (shapes.OUTLINES[shape] - middle)) * CANVAS / 2 - 0.5
    cv2.fillPoly(front, [(16 * corners).astype(np.int32)], face_.tolist(), cv2.LINE_AA, 4)
    if picture is not None:
        inks = np.full(front.shape, ink_.clip(0, 255), np.uint8)
        if label == 9:
            inks[:, : CANVAS // 2] = RED
        elif label == 26:
            inks[:50], inks[50:66], inks[66:] = RED, YELLOW, GREEN
        cover = _fitted(picture, shape, width * rng.uniform(0.78, 0.98), corners[:, 1].max() - 3)
        front = shapes.blended(inks, front, cover)
    for start, end in rng.permutation([((14, 14), (82, 82)), ((82, 14), (14, 82))])[:bars].tolist():
        bar = cv2.line(np.zeros(front.shape[:2], np.uint8), start, end, 255, rng.integers(5, 15))
        black = look == ENDED or (look == RING and rng.random() < 0.3)
        cover = bar * (rng.uniform(0.45, 1) if look == ENDED else 1)  # fine stripes look grey
        front = shapes.blended(np.full_like(front, BLACK if black else RED), front, cover)
    if rng.random() < (0.5 if label == 17 else 0.06):  # scrawls, for which a bar is a favourite
        scrawl = cv2.Canny(pictograms.scribble(rng), 50, 100)
        front = shapes.blended(np.full_like(front, backgrounds.colour(rng)), front, scrawl)
    if rng.random() < 0.4:  # the plate's own edge
        edge = shapes.mask(shape, round(rng.uniform(0.92, 0.98), 2), CANVAS) == 0
        front[edge] = WHITE if rng.random() < 0.7 else BLACK
    haze = rng.uniform(0, 0.6) ** 2 * (1.7 if rng.random() < 0.2 else 0.5)
    light = (1 - haze) * rng.uniform(0.4, 1.25)
    return Drawing(
        cv2.convertScaleAbs(front, None, light, haze * rng.uniform(120, 255)), shape, label
    )


def _fitted(picture: np.ndarray, shape: str, share: float, floor_px: float = 0) -> np.ndarray:
    """On a canvas, as large as fits that share of the outline. In a triangle, it stands low."""
    height, width = picture.shape
    rows, columns = np.nonzero(picture[::2, ::2])
    x, y = 2 * columns - width / 2, 2 * rows - height / 2
    if shape == "triangle":
        reach, anchor = np.abs(x) + (height / 2 - y) / 1.9, (height, floor_px)
    else:
        reach, anchor = np.hypot(x, y), (height / 2, CANVAS / 2)
    scale = share * CANVAS / 2 / reach.max(initial=10)
    move = [[scale, 0, (CANVAS - scale * width) / 2], [0, scale, anchor[1] - scale * anchor[0]]]
    return cv2.warpAffine(np.ascontiguousarray(picture), np.array(move), (CANVAS, CANVAS))
