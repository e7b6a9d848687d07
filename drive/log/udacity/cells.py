"""From a log's bytes to lines of cells, with each image path in one piece."""

import csv
import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from copycar.host.errors import InputError
from copycar.host.files import check_ordinary, download_mistake

MAX_LOG_BYTES = 500_000_000  # over a million rows
MAX_LINES = 3_000_000
MAX_LINE = 10_000
BLOCK = 2**20
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
IMAGE_ENDINGS = (".jpg", ".jpeg", ".png")
# Only folder names go beyond ASCII, and images are found without those, so Latin-1 can stand for
# every code page. A multi-byte guess could swallow a separator.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_AFTER_IMAGE = re.compile(r'\.(?:jpe?g|png|ppm)[" ]{0,9}([\t;|,])', re.IGNORECASE)
_NAMES_IMAGE = re.compile(r"\.(jpe?g|png)\b", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    text: str
    ended: bool  # a last line without an ending may be half written


def lines(path: Path) -> Iterator[Line]:
    """Read a little at a time. A line that is too long to mean anything is cut."""
    with path.open(encoding=_encoding(path), errors="replace") as file:
        number, begun = 0, ""
        while block := file.read(BLOCK):
            *whole, begun = (begun + block.replace("\0", "").replace("\ufeff", "")).split("\n")
            begun = begun[: MAX_LINE + 1]
            for text in whole:
                number += 1
                yield Line(number, text[: MAX_LINE + 1], True)
        if begun:
            yield Line(number + 1, begun, False)


def _encoding(path: Path) -> str:
    """Also refuses, quickly, what is no table or is past our limits."""
    check_ordinary(path)
    if path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path} is over {MAX_LOG_BYTES // 10**6} MB, the limit for one table.")
    with path.open("rb") as file:
        start = file.read(BLOCK)
        if mistake := download_mistake(start):
            raise InputError(f"{path} {mistake}")
        if start.startswith(WORKBOOKS):
            raise InputError(
                f"{path} is a spreadsheet's workbook, not text. Open it in the spreadsheet, and "
                "choose Save As with the type CSV. Renaming it does not convert it."
            )
        blocks = chain([start], iter(partial(file.read, BLOCK), b""))
        if sum(max(block.count(b"\n"), block.count(b"\r")) for block in blocks) > MAX_LINES:
            raise InputError(f"{path} has over {MAX_LINES:,} lines, the limit for one table.")
    if len(start) == BLOCK:  # end the sample between two characters, in any of the encodings
        start = start[: start.rfind(b"\n") // 4 * 4]
        start = start[:-4] if start[-1:] > b"\x7f" else start
    found = charset_normalizer.from_bytes(start, cp_isolation=ENCODINGS, threshold=100).best()
    return found.encoding if found else "utf_8"


def file_name(logged: str) -> str:
    return logged.replace("\\", "/").rpartition("/")[2]


def names_image(line: str) -> bool:
    return len(line) <= MAX_LINE and _NAMES_IMAGE.search(line) is not None


def is_image(cell: str) -> bool:
    return cell.rstrip()[-5:].lower().endswith(IMAGE_ENDINGS)


def split(line: str, decimal_mark: str = ".") -> list[str]:
    """Cells keep their leading spaces, which tell `0, 5` from `0,5`."""
    after_image = _AFTER_IMAGE.search(line)
    commoner = (one for one in "\t;|" if line.count(one) >= min(3, line.count(",") + 1))
    separator = after_image[1] if after_image else next(commoner, ",")
    if separator in line.strip().strip('"') and line.strip()[:1] + line.strip()[-1:] == '""':
        inner = line.strip()[1:-1]
        if '"' not in inner:  # a spreadsheet that took the whole line for one cell
            line = inner
    if separator == "," and '"' not in line:
        return line.split(",")
    cells = next(csv.reader([line[:MAX_LINE]], delimiter=separator, skipinitialspace=True), [])
    return [cell if is_image(cell) else cell.replace(",", decimal_mark) for cell in cells]


def headings(line: str) -> list[str]:
    """A header's cells, as words like `steering_angle`, without the empty ones at its end."""
    words = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in split(line)]
    while words and not words[-1]:
        words.pop()
    return words


def number(cell: str) -> float:
    """NaN unless it is a finite one."""
    try:
        value = float(cell.replace("\u2212", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def join_paths(cells: list[str]) -> list[str]:
    """Undo the splits at commas in folder names."""
    last = max((at for at, cell in enumerate(cells) if is_image(cell)), default=0)
    joined: list[str] = []
    begun: list[str] = []
    for cell in cells[: last + 1]:
        if is_image(cell):
            joined.append(",".join([*begun, cell]))
            begun = []
        elif begun or "/" in cell or "\\" in cell:
            begun.append(cell)
        else:
            joined.append(cell)
    return joined + cells[last + 1 :]
