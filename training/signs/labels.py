"""Tables that give each photo's class, and perhaps where in it each sign is."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePosixPath

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.log.udacity import cells
from training.signs.photos import ENDINGS, Box

# Column names, in letters and digits alone. Of several, the first that is there counts.
FILES = ("file", "filename", "path", "filepath", "image", "imagepath", "photo", "imagename", "img")
LABELS = ("classid", "label", "class", "classname", "category", "labelname")
CORNERS = ("x1 y1 x2 y2", "left top right bottom", "xmin ymin xmax ymax", "x0 y0 x1 y1")
TOP_LEFTS = ("x y", "left top", "xmin ymin", "x1 y1", "x0 y0")
MIDDLES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_FORMS: dict[str, float | None] = dict.fromkeys(CORNERS)
_FORMS |= {
    f"{xy} {size}": 0.5 * (xy in MIDDLES)
    for xy in TOP_LEFTS + MIDDLES
    for size in ("width height", "w h")
}
# A box's four columns. If two are its size, also the share of that which lies before its x and y.
BOXES = {
    tuple(start + word for word in form.split()): share
    for start in ("bbox", "box", "")
    for form, share in _FORMS.items()
}
_OF_A_BOX = re.compile(r"b?box(es)?|boundingbox|.*(corner|left|right)[xy]")
_OF_TOTALS = re.compile(r"(grand|sub)?(totals?|sum|count|average|mean)")
GTSDB_TABLE, GTSDB_HEADER = "gt.txt", ("file", *CORNERS[0].split(), "classid")
COLUMNS = "Give it a first line such as file,class_id or file,label,x1,y1,x2,y2."
BOX_FORMS = "Give its corners as x1,y1,x2,y2, or its top left and size as x,y,width,height."
Header = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Listed:
    table: Path
    name: str  # as written there, perhaps with folders
    label: str  # empty where the table gives none
    box: Box | None


class Unlabelled(InputError):
    """A table names photos, but has no column that says what they show."""


def read_table(table: Path, index: "Index") -> list[Listed]:
    found, rows = list(_photo_rows(table)), []
    has_endings = any(_is_photo(name) for name, *_ in found)
    for name, line, header, row in found:
        place, bare = (
            f"{table} line {line.number}",
            Listed(table, name.replace("\\", "/"), "", None),
        )
        fields = dict(zip(header, row, strict=False))
        if not _is_photo(name):
            if not _first(fields, LABELS):
                continue
            if (has_endings or _OF_TOTALS.fullmatch(_word(name))) and not index.photo(bare):
                note(f"warning: {place} is left out, as {name[:40]!r} is no photo.")
                continue
        if line.text.count('"') % 2:
            raise InputError(f"{place} is cut short, or has a stray quotation mark.")
        for column, cell in zip(header, row, strict=False):
            if fields[column] != cell and column in (*FILES, *LABELS, *_box_columns(header)):
                raise InputError(f"{place}: two columns called {column} disagree. Rename one.")
        rows.append(replace(bare, label=_label(fields, place), box=_box(fields, header, place)))
    return rows


def _photo_rows(table: Path) -> Iterator[tuple[str, cells.Line, Header, list[str]]]:
    """Each with the cell that names its photo. The header says which that is, if it can."""
    header: Header = GTSDB_HEADER if table.name.lower() == GTSDB_TABLE else ()
    headless = False
    for line in cells.lines(table):
        row = [cell.strip() for cell in cells.split(line.text, decimal_mark=",")]
        photos = list(filter(_is_photo, row))
        words = () if photos else tuple(map(_word, row))
        if len(words) > 1 and ({*LABELS} & {*words} or _box_columns(words)):
            header = words
        elif not header:
            headless |= bool(photos)
        elif columns := [header.index(column) for column in FILES if column in header]:
            named = [row[at] for at in columns if at < len(row) and row[at]]
            if named:
                yield next(filter(_is_photo, named), named[0]), line, header, row
            elif photos and len(row) != len(header):
                raise InputError(f"{table} line {line.number} does not fit the header's columns.")
        elif len(set(photos)) > 1:
            raise InputError(
                f"{table} line {line.number} names several photos. Call the right column `file`."
            )
        elif photos:
            yield photos[0], line, header, row
    if headless and not header:
        raise Unlabelled(f"{table} names photos, but no column for their classes. {COLUMNS}")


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


def _is_photo(cell: str) -> bool:
    return cell.lower().endswith(ENDINGS)


def _word(heading: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.lower())  # also without a unit, as in x (px)


def _first(fields: dict[str, str], columns: tuple[str, ...]) -> str:
    return next((fields[column] for column in columns if column in fields), "")


def _label(fields: dict[str, str], place: str) -> str:
    text = " ".join(_first(fields, LABELS).split())
    number = _number(text)
    if number.is_integer():
        return str(int(number))
    if text and "classid" in fields:
        raise InputError(f"{place}: class_id must be a whole number, not {text!r}.")
    return text


@lru_cache(256)
def _box_columns(header: Header) -> Header:
    """Of the fullest form. One alone may be missing, and is then reported."""
    best = max(BOXES, key=lambda four: len({*four} & {*header}))
    return best if len({*best} & {*header}) > 2 else ()


def _box(fields: dict[str, str], header: Header, place: str) -> Box | None:
    columns = _box_columns(header)
    if not columns and (odd := next(filter(_OF_A_BOX.fullmatch, header), None)):
        raise InputError(f"{place}: the column {odd} gives a box in an unknown form. {BOX_FORMS}")
    if not any(map(fields.get, columns)):
        return None
    for column in columns:
        if column not in header:
            raise InputError(f"{place}: the header lacks the column {column}. {BOX_FORMS}")
        if not math.isfinite(_number(text := fields.get(column, ""))):
            raise InputError(f"{place}: {column} must be a number of pixels, not {text!r}.")
    x, y, *rest = edges = [_number(fields[column]) for column in columns]
    if (share := BOXES[columns]) is not None:
        edges = [
            at + part * size
            for part in (-share, 1 - share)
            for at, size in zip((x, y), rest, strict=True)
        ]
    left, top, right, bottom = map(round, edges)
    if min(right - left, bottom - top) < 2:
        remedy = "They look like shares of the photo." if max(x, y, *rest) <= 1 else BOX_FORMS
        raise InputError(f"{place}: {', '.join(columns)} give no box in pixels. {remedy}")
    return left, top, right, bottom


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _stem(name: str) -> str:
    name = name.casefold()
    return name.rpartition(".")[0] if name.endswith(ENDINGS) else name


def _shared_end(some: tuple[str, ...], others: tuple[str, ...]) -> int:
    alike = (a.lower() == b.lower() for a, b in zip(some[::-1], others[::-1], strict=False))
    return sum(takewhile(bool, alike))
