"""Tables that give each photo's class, and perhaps where in it each sign is."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from copycar.host.errors import InputError
from drive.log.udacity import cells
from training.signs.photos import ENDINGS, Box

# Column names, without case, spaces or underscores. Of several, the first that is there counts.
FILES = ("file", "filename", "path", "filepath", "image", "imagepath", "photo")
LABELS = ("classid", "label", "class", "classname", "category")
CORNERS = (
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
)
GTSDB_TABLE, GTSDB_HEADER = "gt.txt", ["file", *CORNERS[0], "classid"]
COLUMNS = "Give it a first line such as file,class_id or file,label,x1,y1,x2,y2."


@dataclass(frozen=True, slots=True)
class Listed:
    table: Path
    name: str  # as written there, perhaps with folders
    label: str  # empty where the table gives none
    box: Box | None


class Unlabelled(InputError):
    """A table names photos, but has no column that says what they show."""


def read_table(table: Path) -> list[Listed]:
    header = GTSDB_HEADER if table.name.lower() == GTSDB_TABLE else []
    rows, headless = [], False
    for line in cells.lines(table):
        row = [cell.strip() for cell in cells.split(line.text)]
        fields = dict(zip(header, row, strict=False))
        name = next((cell for cell in row if cell.lower().endswith(ENDINGS)), "")
        words = [] if name else [re.sub(r"[\s_]", "", cell.lower()) for cell in row]
        if len(words) > 1 and {*LABELS, *(four[0] for four in CORNERS)} & set(words):
            header = words
        elif header and (name := name or _bare_name(fields)):
            place = f"{table} line {line.number}"
            if line.text.count('"') % 2:
                raise InputError(f"{place} is cut short, or has a stray quotation mark.")
            label, box = _label(fields, place), _box(fields, header, place)
            rows.append(Listed(table, name.replace("\\", "/"), label, box))
        elif name:
            headless = True
    if headless and not rows:
        raise Unlabelled(f"{table} names photos, but no column for their classes. {COLUMNS}")
    return rows


class Index:
    """Which photo a row means. Tables travel between systems, so paths need not be exact."""

    def __init__(self, paths: Iterable[str]) -> None:
        # By stem, because GTSRB's table names PPM files that people often convert.
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_stem[_stem(os.path.basename(path))].append(path)

    def photo(self, row: Listed) -> str | None:
        written = PurePosixPath(row.name)
        found = self._by_stem.get(_stem(written.name), [])
        if len(found) == 1 and len(written.parts) == 1:
            return found[0]
        folder = row.table.parent / written.parent
        if not written.is_absolute() and len(written.parts) > 1 and folder.is_dir():
            # Its folder is there, so a photo of that name in another folder is another photo.
            found = [path for path in found if Path(path).parent.samefile(folder)]
            if not found and (exact := folder / written.name).is_file():
                return str(exact)
        closeness: tuple[Callable[[Path], int], ...] = (
            lambda path: path.parent == folder,
            lambda path: _shared_end(path.parent.parts, written.parent.parts),
            lambda path: path.name == written.name,
            lambda path: path.name.lower() == written.name.lower(),
            lambda path: not path.parent.name.isdecimal(),  # a class folder needs no table
        )
        for measure in closeness:
            if len(found) > 1:
                best = max(measure(Path(path)) for path in found)
                found = [path for path in found if measure(Path(path)) == best]
        if len({path.lower() for path in found}) > 1:
            raise InputError(
                f"{row.table} names {row.name}, which could be {found[0]} or {found[1]}. "
                "Write its folder too."
            )
        return found[0] if found else None


def _bare_name(fields: dict[str, str]) -> str:
    """A photo that is named without its ending."""
    return _first(fields, FILES) if _first(fields, LABELS) else ""


def _first(fields: dict[str, str], columns: tuple[str, ...]) -> str:
    return next((fields[column] for column in columns if column in fields), "")


def _label(fields: dict[str, str], place: str) -> str:
    text = _first(fields, LABELS)
    number = _number(text)
    if number.is_integer():
        return str(int(number))
    if text and "classid" in fields:
        raise InputError(f"{place}: class_id must be a whole number, not {text!r}.")
    return text


def _box(fields: dict[str, str], header: list[str], place: str) -> Box | None:
    columns = next((four for four in CORNERS if len(set(four) & set(header)) > 2), ())
    if not any(map(fields.get, columns)):
        return None
    for column in columns:
        if not math.isfinite(_number(text := fields.get(column, ""))):
            raise InputError(f"{place}: {column} must be a number of pixels, not {text!r}.")
    left, top, right, bottom = (round(_number(fields[column])) for column in columns)
    if min(right - left, bottom - top) < 2:
        raise InputError(
            f"{place}: {', '.join(columns)} must be a box's left, top, right and bottom, in pixels."
        )
    return left, top, right, bottom


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _stem(name: str) -> str:
    name = name.casefold()
    return name.rpartition(".")[0] if name.endswith(ENDINGS) else name


def _shared_end(some: tuple[str, ...], others: tuple[str, ...]) -> int:
    alike = (a.lower() == b.lower() for a, b in zip(some[::-1], others[::-1], strict=False))
    return sum(takewhile(bool, alike))
