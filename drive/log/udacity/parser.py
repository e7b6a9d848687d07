"""A log's rows as logged, however it was saved. What cannot be read for certain is an error."""

import math
import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.log.images import ImageFinder, Images
from drive.log.layout import Log
from drive.log.udacity import cells, commas
from drive.log.udacity.schema import CAMERAS, RANGES, time_from_name

LAYOUT = "udacity"
_HEADINGS = {
    "steering": r"steer(ing)?_?(angle|value)?s?|angles?",
    "throttle": r"throt+les?|gas|accel\w*",
    "brake": r"brakes?|break|braking|reverse",
    "speed": r"(speed|velocity)s?(_?mph)?",
    "speed in another unit": r"(speed|velocity)\w*",
    "lap": r"laps?(_?number)?",
    "sector": r"sector|waypoint",
    "cte": r"cte",
    "center": r"(\w*_)?(cent(er|re)|ct)\w*",
    "left": r"(\w*_)?(left|lt)\w*",
    "right": r"(\w*_)?(right|rt)\w*",
}
_EXTRAS = ("lap", "sector", "cte")  # which the forks' recorders add
_NOT_LOGGED = "\0"  # which no cell holds
_MAY_BE_HEADER = re.compile("steer|angle", re.IGNORECASE)
_NUMBER_CELL = re.compile(r"[,;\t] ?-?\d")


@dataclass(slots=True)
class _Row:
    images: list[str]  # centre, left and right as written; "" where there is none
    pieces: list[str]  # the four numbers, then anything else; or more, if split at decimal commas
    certain: bool  # the first four pieces are the four numbers


class _Unreadable(Exception):
    pass


def parse(path: Path, lines: Iterable[cells.Line]) -> Log:
    """Line by line, keeping only numbers."""
    rows, header = _Rows(path), list[str]()
    imageless = array("i")
    for line in lines:
        if cells.names_image(line.text):
            if not header and not rows.count:
                header = _implied_header(line.text)
            rows.add(line, header)
        elif _MAY_BE_HEADER.search(line.text) and "steering" in (names := _headings(line.text)):
            header = names
        elif rows.count and len(_NUMBER_CELL.findall(line.text)) >= 4:
            imageless.append(line.number)
    if imageless:
        others = f", as are {len(imageless) - 1:,} more such" if imageless[1:] else ""
        note(f"warning: {path} line {imageless[0]} names no image, and is left out{others}.")
    return rows.finished()


class _Rows:
    """Rows whose commas may be decimal commas wait until the whole log has shown what they are."""

    def __init__(self, path: Path) -> None:
        self._path, self._finder = path, ImageFinder(path.parent)
        self.count = 0
        self._images, self._numbers, self._extras = array("i"), array("d"), array("d")
        self._doubtful: list[str] = []  # each one's pieces, joined by commas
        self._doubtful_lines = array("i")
        self._certain_widths: set[int] = set()
        self._last_centres = ["", ""]
        self._unended = 0  # the number of a last line that has no ending

    def add(self, line: cells.Line, header: list[str]) -> None:
        self._unended = 0 if line.ended else line.number
        try:
            row = _row(cells.join_paths(cells.split(line.text)), header)
            self._numbers.extend(_numbers(row.pieces) if row.certain else [math.nan] * 4)
        except _Unreadable as fault:
            self._give_up(line.number, fault)
            return
        if row.certain:
            self._certain_widths.add(len(row.pieces))
        else:
            self._doubtful.append(",".join(row.pieces))
            self._doubtful_lines.append(line.number)
        if len(extras := row.pieces[4:]) == 3 or (len(extras) == 2 and line.ended):
            self._extras.extend(map(cells.number, [*extras, ""][:3]))
        self._images.extend(map(self._finder.find, row.images))
        self._last_centres = [self._last_centres[1], row.images[0]]
        self.count += 1

    def finished(self) -> Log:
        numbers = np.frombuffer(self._numbers).reshape(-1, 4)
        extra_columns = _has_extra_columns(self._doubtful, self._certain_widths - {4})
        places = np.flatnonzero(np.isnan(numbers[:, 0]))
        for at, line, text in zip(places, self._doubtful_lines, self._doubtful, strict=True):
            try:
                last_mph = float(numbers[at - 1, 3]) if at else None
                numbers[at] = _numbers(_settled(text.split(","), extra_columns, last_mph))
            except _Unreadable as fault:
                self.count -= 1
                self._give_up(line, fault)
        if self._unended and self.count > 1 and _cut_in_speed(self._last_centres, numbers[-2:, 3]):
            self.count -= 1
            self._give_up(self._unended, _Unreadable())
        images = np.frombuffer(self._images, np.intc).reshape(-1, 3)
        extras = np.frombuffer(self._extras).reshape(-1, 3)
        whole = extra_columns or not self._doubtful
        if whole and self._unended and 0 < len(extras) == self.count - 1:
            self.count -= 1
            self._give_up(self._unended, _Unreadable())
        return Log(
            LAYOUT,
            Images(self._finder.table, images[: self.count]),
            numbers[: self.count],
            extras=extras[: self.count] if whole and 2 * len(extras) > self.count else None,
        )

    def _give_up(self, line: int, fault: _Unreadable) -> None:
        """On the log, or only on its last row if a kill may have cut that."""
        if line != self._unended or not self.count:
            raise InputError(f"{self._path} line {line}: {fault}") from None
        self._unended = 0
        note(f"warning: the last row of {self._path} is half written, and is left out.")


def _headings(line: str) -> list[str]:
    """Our name for each cell of a header, or ""."""
    words = cells.headings(line)
    names = [next((n for n, p in _HEADINGS.items() if re.fullmatch(p, w)), "") for w in words]
    return names if len(names) > 1 else []


def _implied_header(first_row: str) -> list[str]:
    """An image with one number after it can only be an image and its steering."""
    row = cells.join_paths(cells.split(first_row.rstrip(" \t;,")))
    return ["center", "steering"] if len(row) == 2 and cells.is_image(row[0]) else []


def _row(row: list[str], header: list[str]) -> _Row:
    places = [at for at, cell in enumerate(row) if cells.is_image(cell)]
    while row and not row[-1].strip():
        row.pop()
    if not 1 <= len(places) <= 3:
        raise _Unreadable("it does not name one to three images. Mend or delete the line.")
    tail = row[places[-1] + 1 :]
    for _ in range(3 - len(places)):  # the empty cells of cameras that were not recorded
        tail = tail[1:] if tail and not tail[0].strip() else tail
    spaced = bool(tail) and tail[0].startswith(" ")
    start = len(row) - len(tail)
    tail = [cell.strip() for cell in (commas.join_spaced(tail) if spaced else tail)]
    images = _by_camera([row[at].strip() for at in places], [*header, *[""] * len(row)], places)
    certain = spaced or any("." in cell for cell in tail) or len(tail) <= 4
    named = [name for name in header if name in RANGES]
    usual = header[-4:] == list(RANGES)
    if header and start + len(tail) != len(header) and usual:
        return _Row(images, tail, certain)
    # A header may name the steering alone, counted from either end of the row.
    at_steering = header[start : start + 1] + header[-len(tail) : 1 - len(tail)]
    if not header or (len(named) < 2 and len(tail) >= 4 and "steering" in at_steering):
        return _Row(images, tail, certain)
    row = row[:start] + tail
    if len(set(named)) < len(named):
        raise _Unreadable("the header must name one steering column, and at most one of speed.")
    if "speed" not in header and "speed in another unit" in header:
        raise _Unreadable("the header's speed is not in mph. Convert it, or delete that column.")
    if header[start:] == ["steering"] and re.fullmatch(r"-?[01],\d[-\dE]*", ",".join(tail), re.I):
        row[start:] = [".".join(tail)]
    if len(row) > len(header):
        raise _Unreadable("it has more cells than the header. Are there decimal commas?")
    row += [""] * (len(header) - len(row))
    absent = {"throttle": "0", "brake": "0", "speed": _NOT_LOGGED}
    pieces = [
        row[header.index(name)].strip() if name in header else absent[name] for name in RANGES
    ]
    if {*_EXTRAS} <= {*header}:
        pieces += [row[header.index(name)].strip() for name in _EXTRAS]
    return _Row(images, pieces, True)


def _by_camera(paths: list[str], header: list[str], places: list[int]) -> list[str]:
    """File names say which camera took them; failing that the header does, or the order."""
    prefixes = [cells.file_name(path).partition("_")[0] for path in paths]
    for names in (prefixes, [header[at] for at in places], CAMERAS):
        by_name = dict(zip(names, paths, strict=False))
        if len(by_name) == len(paths) and by_name.keys() <= set(CAMERAS):
            break
    return [by_name.get(camera, "") for camera in CAMERAS]


def _has_extra_columns(doubtful: list[str], certain_widths: set[int]) -> bool | None:
    if not doubtful:
        return False
    if certain_widths:  # rows with decimal points show how many columns there are
        return all(text.count(",") + 1 in certain_widths for text in doubtful) or None
    return commas.are_extra_columns(doubtful)


def _settled(pieces: list[str], extra_columns: bool | None, last_mph: float | None) -> list[str]:
    if extra_columns:
        return pieces
    found = commas.likely(commas.readings(pieces), last_mph)
    if extra_columns is None or len(found) != 1:
        raise _Unreadable(
            f"cannot tell which commas in {','.join(pieces)!r} are decimal commas and which "
            "start another column. Write the numbers with decimal points, or add a header."
        )
    return list(found[0])


def _numbers(pieces: list[str]) -> list[float]:
    if len(pieces) < 4:
        raise _Unreadable(
            f"it has only {len(pieces)} of these four: {', '.join(RANGES)}. If every row is so, "
            "add a header that names the columns."
        )
    return [_number(name, text) for name, text in zip(RANGES, pieces, strict=False)]


def _number(name: str, text: str) -> float:
    if text == _NOT_LOGGED:
        return math.nan
    if math.isnan(value := cells.number(text)):
        raise _Unreadable(f"the {name} {text!r} is not a number. Mend or delete it.")
    lowest, highest = RANGES[name]
    if not lowest - 1e-6 <= value <= highest + 1e-6:
        degrees = " If it is in degrees, divide it by the full lock." if name == "steering" else ""
        raise _Unreadable(f"the {name} {text} is outside {lowest:g} to {highest:g}.{degrees}")
    return value


def _cut_in_speed(centres: list[str], speeds_mph: np.ndarray) -> bool:
    """A file cut within its last number still parses: 30.19 reads as 3, and 8.1E-05 as 8.1."""
    wait_s = time_from_name(centres[1]) - time_from_name(centres[0])
    return 0 < wait_s < 0.2 and abs(speeds_mph[1] - speeds_mph[0]) > commas.NEAR_MPH
