"""The pictures and numbers on signs, as we draw them: never twice the same.

A picture is strokes, with `;` between them. Each is a pen and its points, with y downwards.
The pen `9` draws a line that wide, or a dot. `~9` rounds the corners, `>9` also ends in an
arrowhead, and `o9` draws a ring from its middle to its second point. `0` fills an outline, and a
pen that starts with `-` rubs out.
"""

from functools import cache
from itertools import permutations

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.signs.names import NO_SIGN

PAGE = 160  # points run from 0 to about 100, in its middle


def _moved(picture: str, x: float, y: float, scale: float = 1) -> str:
    strokes = []
    for pen, points in _parsed(picture):
        kind = pen.rstrip("0123456789")
        placed = points * scale + (x, y)
        width = round(int(pen[len(kind) :]) * abs(scale))
        strokes.append(f"{kind}{width} " + " ".join(f"{a},{b}" for a, b in placed))
    return ";".join(strokes) + ";"


@cache
def _parsed(picture: str) -> list[tuple[str, np.ndarray]]:
    strokes = [stroke.split() for stroke in picture.split(";") if stroke]
    return [(pen, np.array([p.split(",") for p in rest], float)) for pen, *rest in strokes]


_WALKER = "15 46,7; 16 49,25 52,52; 9 50,54 38,74 30,97; 9 54,54 60,76 74,94; 6 46,24 38,42 26,50;"
_WALKER += "6 54,22 66,36 68,52;"
_RUNNER = "17 40,8; 20 45,28 52,54; 9 50,56 32,70 34,97; 9 55,56 62,78 84,84; 7 42,26 28,42 12,38;"
_RUNNER += "7 52,24 70,30 78,46;"
_GIRL = _RUNNER + "0 46,30 28,66 72,62;"
_PUPIL = "16 42,8; 18 47,27 52,54; 7 50,56 36,74 22,92; 7 55,56 62,76 62,98; 5 44,24 22,42 14,52;"
_PUPIL += "5 52,26 70,44 84,44; 0 4,52 20,56 16,72 0,68;"
_ZEBRA = "0 14,80 24,80 12,104 -4,104; 0 44,80 56,80 58,104 42,104; 0 76,80 86,80 104,104 88,104;"
_BICYCLE = "o4 20,78 39,78; o4 80,78 99,78; 3 20,78 32,42 42,42; 3 28,54 52,78 80,78 64,52 28,54;"
_RIDER = "13 46,4; 14 53,19 64,42; 8 62,44 46,56 52,78; 5 50,20 42,36 30,42;"
_UPRIGHT = "o2 20,82 38,82; o2 78,82 96,82; 2 20,82 32,48; 2 30,56 54,82 78,82 66,56 30,56;"
_UPRIGHT += "12 54,-6; 15 59,10 67,40; 9 65,44 44,52 48,80; 5 56,12 46,32 32,40;"
_CAR = "0 0,66 0,46 6,42 11,24 35,24 40,42 46,46 46,66; -0 14,29 32,29 36,42 10,42; 8 7,64 7,73;"
_CAR += "8 39,64 39,73;"
_LAMPS = _CAR + "-8 9,53; -8 37,53;"
_OUTLINED = "3 2,46 9,42 13,27 33,27 37,42 44,46 44,64 2,64 2,46; 3 9,42 37,42; 7 7,64 7,72;"
_OUTLINED += "7 39,64 39,72; 9 16,53 30,53; 3 2,58 44,58;"
_TRUCK = "0 32,22 100,22 100,66 32,66; 0 0,68 0,50 8,34 27,34 27,68; 5 2,67 98,67; 17 18,74;"
_TRUCK += "17 78,74; -0 10,39 22,39 22,50 5,50"
_SKID = "~5 42,56 10,66 62,80 20,98; ~5 78,52 50,64 98,78 62,98;"
_TRACKS = "~5 36,52 14,66 56,82 14,98; ~5 72,56 58,68 102,84 62,98;"
_TILTED = "0 24,52 21,32 27,27 30,8 62,2 71,19 79,22 82,42; -0 35,13 59,9 64,20 34,25;"
_TILTED += "9 31,50 32,57; 9 75,42 76,49;"
_DEER = "~17 32,46 50,52 72,58; 9 32,44 24,26; 7 24,25 10,29; 3 25,22 30,2; 3 28,12 42,4;"
_DEER += "5 30,50 12,50 14,64; 6 72,60 82,74 100,84; 3 74,52 82,48;"
_STAG = "19 32,52 72,54; 10 30,48 22,26; 7 22,25 8,30; 3 23,22 20,2; 3 23,20 40,4; 3 30,13 30,2;"
_STAG += "5 30,56 12,62 4,76; 6 74,58 86,72 98,86; 5 68,60 76,80 88,90"
_LEAPING = "~17 36,44 50,56 68,66; 9 36,42 32,20; 7 32,18 20,22; 3 34,16 40,0; 3 32,16 26,2;"
_LEAPING += "4 32,48 14,46 12,58; 6 68,68 78,82 98,94; 3 70,60 78,58"
_DIGGER = "14 42,10; 15 50,24 66,46; 9 64,50 54,70 54,96; 9 68,50 74,74 84,96; 6 48,26 44,54;"
_DIGGER += "6 58,22 74,26 72,40; 3 80,36 26,76; ~0 -8,98 -8,98 14,58 42,98 42,98"
_CIRCLING = ">11 26,18 52,2 80,20 90,44; >11 90,58 78,88 50,96 26,86; >11 14,76 2,52 8,36 18,22"
_LEFT = ">14 70,100 70,64 70,32 42,32 4,32"
_AHEAD_LEFT = ">13 66,100 66,50 66,0; >12 66,92 66,62 40,62 4,62"
_U_TURN = ">12 74,96 74,40 74,4 26,4 26,40 26,96"
_BEND = "~14 66,100 66,56 66,34 36,18; 0 22,6 48,6 32,34"

# By class of GTSRB. A class in MIRRORED also gets its partner's, and EITHER_WAY its own mirrored.
RINGED = {
    9: [car + _moved(car, 54, 0) for car in (_CAR, _LAMPS, _OUTLINED)],
    16: [_TRUCK],
    NO_SIGN: [_BICYCLE, _WALKER, _moved(_LAMPS, 0, -30, 2), ">12 30,0 30,100; >12 70,100 70,0"],
}
STRUCK = [_LEFT, _U_TURN, ">14 50,100 50,0", _WALKER, _BICYCLE]
WARNINGS = {
    18: ["0 41,0 59,0 54,70 46,70; 17 50,92", "13 50,4 50,66; 16 50,92"],
    19: [_BEND],
    22: ["~0 0,80 0,80 0,68 12,68 27,40 42,68 58,68 73,40 88,68 100,68 100,80 100,80"],
    23: [
        car + skid
        for car in (_TILTED, _moved(_LAMPS, 26, -28, 1.1), _moved(_OUTLINED, 26, -28, 1.1))
        for skid in (_SKID, _TRACKS)
    ],
    25: [_DIGGER],
    26: ["28 50,16; 28 50,50; 28 50,84"],
    27: [_WALKER, _WALKER + _ZEBRA, _WALKER + "4 0,100 100,100; 3 8,80 92,80"],
    28: [
        _moved(small, -14, 22, 0.78) + _moved(large, 26, 0) + ground
        for small, large in permutations((_GIRL, _RUNNER, _WALKER, _PUPIL), 2)
        for ground in ("", "3 -10,102 110,102")
    ]
    + [_moved(_PUPIL, -12, 0) + _moved(_GIRL, 44, 22, 0.78) + "3 -10,102 110,102"] * 8,
    29: [_BICYCLE, _BICYCLE + _RIDER, _UPRIGHT, _UPRIGHT],
    31: [_DEER, _STAG, _LEAPING],
    NO_SIGN: [
        *["~0 0,80 0,80 0,70 18,70 36,48 64,48 82,70 100,70 100,80 100,80"] * 2,  # one hump
        "0 0,48 100,48 100,76 0,76; -9 12,57 88,57; 4 30,48 30,66; 4 50,48 50,66; 4 70,48 70,66;"
        "9 24,79; 9 76,79; 3 50,48 40,36 52,26",  # trams
        "3 0,52 100,52 100,78 0,78 0,52; 7 2,72 98,72; 3 20,52 20,70; 3 40,52 40,70; 3 60,52 60,70;"
        "3 80,52 80,70; 7 24,81; 7 76,81; 2 30,52 22,42 32,32",
        "28 36,48 80,48; 13 22,40 6,44; 6 30,56 30,84; 6 86,56 86,84; 3 16,36 14,26",  # a cow
        ">10 32,10 32,100; >10 68,100 68,10",
        ">8 34,20 34,100; >8 66,100 66,20",
        _CIRCLING,
        ">13 36,10 62,6 82,26 88,42; >13 88,68 72,90 48,94 30,88; >13 10,68 4,46 12,30 20,20",
        "14 10,10 90,90; 14 90,10 10,90",
        "~11 22,100 22,60 40,46 40,0; ~11 78,100 78,60 60,46 60,0",
        "6 0,56 100,56; 6 0,78 100,78; 7 14,40 14,92; 7 38,40 38,92; 7 62,40 62,92; 7 86,40 86,92",
        "0 0,90 100,90 100,40",
    ],
}
ORDERS = {
    34: [_LEFT],
    35: [">15 50,100 50,0"],
    37: [_AHEAD_LEFT],
    39: [">15 86,14 14,86"],
    40: [_CIRCLING, _CIRCLING.replace(">11", ">15")],
    NO_SIGN: [
        ">15 100,50 0,50",
        ">12 50,96 50,40 30,40 -4,40; >12 50,96 50,40 70,40 104,40",
        ">12 46,30 0,80; >12 54,30 100,80",
        *(_BICYCLE, _WALKER, _U_TURN),
    ],
}
BOARDS = [*[">17 50,100 50,0"] * 3, ">17 100,50 0,50", _LEFT, _TRUCK, _BICYCLE]
CROSSING = "0 50,-10 118,108 -18,108;" + "".join(
    f"-{stroke.strip()};" for stroke in _moved(_WALKER + _ZEBRA, 16, 28, 0.7).split(";") if stroke
)
EITHER_WAY = (16, 23, 25, 27, 28, 29, 31, 40, NO_SIGN)

_SIXES = [
    "~15 36,0 12,35 0,62 0,100 50,100 50,42 15,42 4,56",
    "~15 46,10 35,0 0,0 0,50 0,100 50,100 50,40 10,40 0,58",
    "~15 48,22 46,0 0,0 0,35 0,70 0,100 50,100 50,70 50,42 8,42 0,60",
]
_DIGITS = {
    "0": ["~15 25,0 50,0 50,40 50,60 50,100 0,100 0,60 0,40 0,0 25,0"],
    "1": ["15 8,20 30,0 30,100"],
    "2": ["~15 0,22 3,0 50,0 50,38 25,66 0,100; 15 0,100 50,100"],
    "3": [
        "~15 0,16 8,0 48,0 48,46 20,47; ~15 20,47 52,48 52,100 6,100 0,82",
        "15 2,0 48,0 20,40; ~15 20,40 52,40 52,100 6,100 0,82",
    ],
    "4": ["15 32,0 0,76 54,76; 15 40,45 40,100"],
    "5": ["15 46,0 6,0 3,46; ~15 3,46 18,34 50,36 50,100 8,100 0,84"],
    "6": _SIXES,
    "7": ["15 0,0 50,0 16,100"],
    "8": ["~15 25,46 3,46 3,0 47,0 47,46 25,46; ~15 25,46 0,46 0,100 50,100 50,46 25,46"],
    "9": [_moved(six, 50, 100, -1) for six in _SIXES],
}


def drawn(picture: str, rng: np.random.Generator, unsteady: float = 1.3) -> np.ndarray:
    """255 where there is ink, without a margin."""
    page, (bold, head) = np.zeros((PAGE, PAGE), np.uint8), rng.uniform((0.62, 0.8), 1.25)
    for pen, true in _parsed(picture):
        kind, ink = pen.rstrip("0123456789"), 0 if pen[0] == "-" else 255
        width = round(bold * int(pen[len(kind) :]))
        points = true + PAGE / 2 - 50 + rng.normal(0, unsteady, true.shape)
        if kind == ">":
            along = (points[-1] - points[-2]) / np.hypot(*(points[-1] - points[-2]))
            back, side = head * 2.2 * width * along, 1.5 * width * along[::-1] * (1, -1)
            barbs = points[-1] - np.array([0 * back, back + side, 0.85 * back, back - side])
            cv2.fillPoly(page, [barbs.astype(np.int32)], ink)
            points[-1] -= 0.8 * back
        for _ in range(3 * (kind in ("~", ">"))):  # Chaikin's corner cutting
            cuts = [share * points[:-1] + (1 - share) * points[1:] for share in (0.75, 0.25)]
            points = np.vstack([points[0], np.hstack(cuts).reshape(-1, 2), points[-1]])
        line = np.vstack([points, points[-1]]).round().astype(np.int32)
        if kind == "o":
            cv2.circle(page, line[0].tolist(), int(np.hypot(*(true[1] - true[0]))), ink, width)
        elif width:
            cv2.polylines(page, [line], False, ink, width)
        else:
            cv2.fillPoly(page, [line], ink)
    return trimmed(page)


def trimmed(ink: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(ink)
    return ink[top : top + height, left : left + width] if width else ink


def text(words: str, rng: np.random.Generator) -> np.ndarray:
    """Numbers are mostly in the plain strokes that road signs have, and else in Pillow's font."""
    if not words.isdecimal() or rng.random() < 0.3:
        ink = _lettering(words, int(rng.integers(4)))
    else:
        seed, gap = rng.integers(2**31), ((0, 0), (0, int(rng.integers(6, 20))))  # one pen for all
        shapes = [_DIGITS[digit][rng.integers(len(_DIGITS[digit]))] for digit in words]
        digits = [drawn(shape, np.random.default_rng(seed), 0.8) for shape in shapes]
        ink = np.hstack([np.pad(cv2.resize(one, (one.shape[1], 100)), gap) for one in digits])
    narrow = rng.uniform(0.8, 1.1) * min(1, (1.3 * len(ink) / ink.shape[1]) ** 0.6)
    return trimmed(cv2.resize(ink, (round(narrow * 100 * ink.shape[1] / len(ink)), 100)))


def measure(rng: np.random.Generator) -> np.ndarray:
    """A limit on weight, height or width, such as 7,5 t. From afar it is much like a speed."""
    page, small = np.zeros((200, 420), np.uint8), 0.42 + 0.58 * rng.random() ** 2
    whole = text(str(rng.choice((2, 3, 3, 4, 5, 5, 6, 7, 7, 8, 10, 10, 12, 20, 30, 50))), rng)
    page[50:150, 50 : 50 + whole.shape[1]], right = whole, 56 + whole.shape[1]
    weight, raised = rng.random() < 0.55, small < 0.7 and rng.random() < 0.8
    unit = cv2.resize(_lettering("t" if weight else "m", 2), (22 if weight else 44, 42))
    if rng.random() < 0.8:
        part = text(str(rng.choice((5, 5, 0, 0, 8, 2, *[50] * 4 * (small < 0.6)))), rng)
        part = cv2.resize(part, None, fx=small, fy=small)
        cv2.line(page, (right + 5, 143), (right + 2, 156), 255, 8)
        page[150 - len(part) : 150, right + 16 :][:, : part.shape[1]] = part
        right += 16 if raised else 22 + part.shape[1]
    page[50 if raised else 108 :, right:][: len(unit), : unit.shape[1]] = unit
    if not weight:  # arrowheads above and below, or at the sides
        left, _, width, _ = cv2.boundingRect(page)
        middle, head = np.array([left + width // 2, 100]), np.array([[0, 0], [-26, 32], [26, 32]])
        head = (
            np.add(head, (0, 62))
            if rng.random() < 0.7
            else np.add(head[:, ::-1], (width // 2 + 6, 0))
        )
        cv2.fillPoly(page, np.array([middle + head, middle - head], np.int32), 255)
    return trimmed(page)


def scribble(rng: np.random.Generator) -> np.ndarray:
    """Strokes and blobs that mean nothing."""
    ink = np.zeros((96, 96), np.uint8)
    for _ in range(rng.integers(2, 7)):
        points = rng.integers(10, 86, (4, 2)).astype(np.int32)
        if rng.random() < 0.5:  # pictograms are often upright and centred
            points = (points + 10) // 24 * 18 + 12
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


@cache
def _lettering(words: str, boldness: int) -> np.ndarray:
    page = Image.new("L", (320, 110))
    ImageDraw.Draw(page).text((8, 8), words, 255, ImageFont.load_default(72), stroke_width=boldness)
    return trimmed(np.asarray(page))
