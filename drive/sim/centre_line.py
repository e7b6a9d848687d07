"""A user's own road, from a CSV of points on its centre line."""

import csv
import functools
import math
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.files import check_ordinary
from drive.log.udacity.cells import lines
from drive.sim.track import STEP_M, Track, blur, curvatures_of, evenly, nearest_legs, tangents_of

MAX_BYTES = 5_000_000
LENGTHS_M = (50, 10_000)
WIDTHS_M = (4, 20)
TIGHTEST_M, STEEPEST, STEEPEST_BANK = 7.0, 0.3, 0.2
COLUMNS = ("x", "y", "z", "width", "bank")
_WIDTH = "((road|track|total|full) ?)?width|w tr"
NAMES = {  # as `_words` spells them
    "x": "x",
    "y": "y",
    "z": "z|((road|track) ?)?(height|elevation|altitude)|elev?|alt",
    "width": _WIDTH,
    "half": f"half ?({_WIDTH})",
    "left": f"left ?({_WIDTH})|({_WIDTH}) ?(left|l)",
    "right": f"right ?({_WIDTH})|({_WIDTH}) ?(right|r)",
    "bank": "bank(ing)?",
}
UNITS = "ft|feet|foot|in|inches|yd|yards|mi|miles|[kcm]m|px|pixels|deg(rees?)?|rad|percent|[%°]"
LONGEST_JOIN_M, SHARPEST_JOIN_RAD = 30.0, math.radians(45)  # from a loop's last point to its first
FORM = "Give columns x and y in metres, and optionally z, width and bank, with a point on each row."

Warn = Callable[[str], None]
Row = tuple[int, list[str]]  # a line's number and its cells


def of_points(points: Sequence[Sequence[float]], half_width_m: float) -> Track:
    """Each has the first two or more of COLUMNS."""
    columns = dict(zip(COLUMNS, np.array(points).T, strict=False))
    return _track(columns, half_width_m, functools.partial(_warn_once, "centre_line"))


def read(path: str | Path, half_width_m: float) -> Track:
    """A loop if it ends where it began, and otherwise an open road."""
    check_ordinary(Path(path))
    warn = functools.partial(_warn_once, path)
    try:
        return _track(_columns(_rows(Path(path)), warn), half_width_m, warn)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@functools.cache  # the file is read again for each track and each episode
def _warn_once(path: str | Path, text: str) -> None:
    note(f"warning: {path}: {text}")


def _rows(path: Path) -> list[Row]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES // 10**6} MB. A point every metre is plenty.")
        if zipfile.is_zipfile(path):
            raise InputError("it is a workbook or a zip. Save it from your spreadsheet as CSV.")
        texts = [line for line in lines(path) if line.text.strip(' \t,;|"')]
        middle = texts[len(texts) // 2].text.strip() if texts else ""
        separator = next((one for one in "\t;|," if one in middle), " ")
        return [
            (line.number, [cell.strip() for cell in cells])
            for line in texts
            for cells in csv.reader([line.text], delimiter=separator, skipinitialspace=True)
        ]
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}).") from None
    except csv.Error as error:
        raise InputError(f"it is not a table ({error}). {FORM}") from None


def _columns(rows: list[Row], warn: Warn) -> dict[str, np.ndarray]:
    """The header is the first row that names x and y. Without one, the columns are in order."""
    header = next((row for row in rows[:50] if {"x", "y"} <= set(map(_words, row[1]))), None)
    rows = [row for row in rows if not re.match(r"#( |$)|sep=", row[1][0])]
    if header:
        titles = header[1]
        rows = [row for row in rows if row[0] > header[0] and row[1] != header[1]]
    else:
        titles = list(COLUMNS[: len(rows[0][1])]) if rows else []
    plain = set(map(_words, titles)) & NAMES.keys()  # `z` outranks an `altitude` beside it
    names = [
        "" if (name := _name(title)) in plain and _words(title) != name else name
        for title in titles
    ]
    if len(rows) < 2 or "y" not in names:
        raise InputError(f"it has fewer than two points. {FORM}")
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise InputError(
                f"line {number} has {len(cells)} cells, not {len(names)}. If commas part the "
                "cells, write decimals with a point."
            )
    columns, titled, unused = {}, dict[str, str](), []
    for at, (name, title) in enumerate(zip(names, titles, strict=True)):
        texts = [(number, "".join(cells[at : at + 1])) for number, cells in rows]
        if name not in ("x", "y") and not any(text for _, text in texts):
            continue
        if not name:
            unused.append(repr(title[:30]) if title else f"column {at + 1}")
            continue
        if name in titled:
            raise InputError(
                f"the columns {titled[name]!r} and {title!r} both give {name}. Remove one."
            )
        # A comma is a decimal mark only in a column that has no point: "1,200" may be a thousand.
        mark = "." if any("." in text for _, text in texts) else ","
        columns[name] = np.array([_number(text, mark, name, number) for number, text in texts])
        titled[name] = title
    if unused:
        warn(f"not using {', '.join(unused[:20])}. Only {', '.join(COLUMNS)} shape the road.")
    return _with_width(columns)


def _words(title: str) -> str:
    """x may be written `X (m)`, `x_m` or `# x`."""
    words = " ".join(re.findall(r"[^\W_]+|[%°]", title.lower()))
    return re.sub(r"( in)? (m|met(re|er)s?)$", "", words)


def _name(title: str) -> str:
    """Our name for a column, or "" if it is none of ours."""
    words = _words(title)
    for name, pattern in NAMES.items():
        if re.fullmatch(pattern, words):
            return name
    if any(re.fullmatch(f"({pattern})( in)? ({UNITS})", words) for pattern in NAMES.values()):
        raise InputError(f"the column {title[:30]!r} may not be in metres. {FORM}")
    return ""


def _with_width(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """However the width is given. "shift" is how far right of the points the centre lies."""
    if ("left" in columns) != ("right" in columns):
        raise InputError("it gives the width of one side only. Give both, or the whole width.")
    widths_m = [
        times * columns[name] for name, times in (("width", 1), ("half", 2)) if name in columns
    ]
    if "left" in columns:
        left_m, right_m = columns["left"], columns["right"]
        if min(left_m.min(), right_m.min()) < 0:
            raise InputError("a side's width is negative. Give each as a distance from the line.")
        widths_m.append(left_m + right_m)
        columns["shift"] = (right_m - left_m) / 2
    if any(np.abs(other - widths_m[0]).max() > 0.1 for other in widths_m[1:]):
        raise InputError("its columns give two different widths. Remove one.")
    return columns | {"width": widths_m[0]} if widths_m else columns


def _number(cell: str, mark: str, name: str, line: int) -> float:
    try:
        value = float(cell.replace(mark, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e8:
        raise InputError(
            f"line {line} has {cell[:30]!r} for {name}, where a number belongs. {FORM}"
        )
    return value


def _track(columns: dict[str, np.ndarray], half_width_m: float, warn: Warn) -> Track:
    points = columns["x"] + 1j * columns["y"]
    gaps_m = np.abs(np.diff(points))
    if not LENGTHS_M[0] <= gaps_m.sum() <= LENGTHS_M[1]:
        raise InputError(
            f"the road is {gaps_m.sum():,.1f} m long, and must be {LENGTHS_M[0]} to "
            f"{LENGTHS_M[1]:,} m. Are x and y in metres?"
        )
    gap_m = float(np.median(gaps_m[gaps_m > 0]))
    width_m = columns["width"][0] if "width" in columns else 2 * half_width_m
    closed = _is_loop(points, gap_m, width_m, warn)
    # The drawing is in single precision, which map coordinates would overwhelm.
    origin = np.round(points[0], -3)
    outline = evenly(points - origin, closed)
    for sigma_m in np.geomspace(1, max(2.0, min(gap_m, 20)), 8):  # the least rounding that will do
        rounded = blur(outline, sigma_m, closed)
        if np.abs(curvatures_of(rounded, closed)).max() < 1 / (TIGHTEST_M + 3):
            break

    def spread(name: str, default: float) -> np.ndarray:
        values = evenly(points, closed, columns.get(name, np.full(len(points), default)))
        return blur(values, 3.0, closed).real

    if "shift" in columns:
        rounded = rounded - 1j * tangents_of(rounded, closed) * spread("shift", 0)
    heights_m, widths_m, banks = (
        evenly(rounded, closed, spread(name, default))
        for name, default in (("z", 0), ("width", 2 * half_width_m), ("bank", 0))
    )
    track = Track(evenly(rounded, closed), heights_m, widths_m / 2, banks, closed)
    _check(track, complex(origin))
    return track


def _is_loop(points: np.ndarray, gap_m: float, width_m: float, warn: Warn) -> bool:
    """Its ends touch, or one more short step, in line with both of them, would join them."""
    if len(points) < 4:
        return False
    join = points[0] - points[-1]
    if abs(join) <= width_m:
        return True
    if abs(join) > 1.5 * gap_m:
        return False
    legs = np.diff(points)
    turns_rad = np.abs(np.angle(legs[legs != 0][[0, -1]] / join))
    if abs(join) <= LONGEST_JOIN_M and turns_rad.max() <= SHARPEST_JOIN_RAD:
        return True
    warn(
        f"the road ends {abs(join):,.0f} m from its start, so it is driven from end to end. "
        "For a loop, repeat the first point as the last."
    )
    return False


def _check(track: Track, origin: complex) -> None:
    def near(at: int | np.intp) -> str:
        point = track.points[at] + origin
        return f"near x={point.real:.0f}, y={point.imag:.0f}"

    widths_m = np.round(2 * track.half_widths_m, 2)
    if (odd := (widths_m < WIDTHS_M[0]) | (widths_m > WIDTHS_M[1])).any():
        raise InputError(
            f"the road is {widths_m[odd.argmax()]:g} m wide {near(odd.argmax())}, and must be "
            f"{WIDTHS_M[0]} to {WIDTHS_M[1]} m."
        )
    bends = np.nan_to_num(np.abs(track.curvatures), nan=1 / STEP_M)
    if bends.max() > 1 / TIGHTEST_M:
        raise InputError(
            f"the corner {near(bends.argmax())} has a radius of {1 / bends.max():.1f} m, and the "
            f"car needs {TIGHTEST_M:g} m. Widen it, and check that the points are in order."
        )
    for what, slopes, most in (
        ("grade", track.grades, STEEPEST),
        ("bank", track.banks, STEEPEST_BANK),
    ):
        at = np.abs(slopes).argmax()
        if abs(slopes[at]) > most + 1e-6:
            raise InputError(
                f"the {what} {near(at)} is {abs(slopes[at]):.0%}, and may be {most:.0%} at most "
                f"(a rise of {most:g} m in each metre)."
            )
    gap_m, where = nearest_legs(track.points, 2 * widths_m.max() + 10, track.closed)
    if gap_m < widths_m[where]:
        raise InputError(f"the road runs into itself {near(where)}. Move the two parts apart.")
