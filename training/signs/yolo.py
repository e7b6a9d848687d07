"""YOLO data sets: a text file of boxes for each photo, and the classes' names in another file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.log.udacity import cells
from training.signs.photos import Box, upright_size

YAML = (".yaml", ".yml")
NAME_LISTS = ("classes.txt", "labels.txt", ".names", ".labels")
ROW = (
    "A row is a class's number, then the box's middle x, middle y, width and height, or a "
    "polygon's corners, all as shares of the photo from 0 to 1."
)


def label_files(folder: Path, photos: list[str]) -> dict[str, Path]:
    """The text files, by `key`, of the first usual place that speaks of these photos."""
    parts = Path(os.path.abspath(folder)).parts
    mirrors = [
        Path(*parts[:at], name, *parts[at + 1 :])
        for at in reversed(range(len(parts)))
        if parts[at].lower() in ("images", "jpegimages", "img")
        for name in ("labels", "Labels")
    ]
    for place in (*mirrors, folder, folder / "labels"):
        names = os.listdir(place) if photos and place.is_dir() else []
        texts = {key(name): place / name for name in names if name.lower().endswith(".txt")}
        if texts and any(key(photo) in texts for photo in photos):
            return texts
    return {}


def key(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].casefold()


def has_boxes(file: Path) -> bool:
    """Unlike a caption, a read-me or a list of classes."""
    rows = (_numbers(text) for _, text in _lines(file))
    return any(len(row) > 3 and all(number == number for number in row[1:]) for row in rows)


def signs_in(photo: str, file: Path, names: dict[int, str]) -> list[tuple[str, Box]]:
    """Boxes are drawn on the upright photo, and may reach a little beyond it."""
    rows = list(_lines(file))
    size, signs = upright_size(photo) if rows else (0, 0), []
    for line, text in rows:
        place = f"{file} line {line}"
        number, *shares = _numbers(text) or [-1.0]
        polygon = len(shares) >= 6 and len(shares) % 2 == 0
        whole = number.is_integer() and number >= 0 and (polygon or len(shares) in (4, 5))
        if not (whole and all(-0.5 <= share <= 1.5 for share in shares)):
            raise InputError(f"{place} is {text[:60]!r}. {ROW}")
        if names and int(number) not in names:
            raise InputError(
                f"{place} has class {number:.0f}, but only {len(names)} classes are named, "
                "counting from 0. Add its name to the list."
            )
        if polygon:
            edges = [end(shares[axis::2]) for end in (min, max) for axis in (0, 1)]
        else:  # a fifth number is a detector's confidence
            edges = [
                shares[axis] + way * shares[axis + 2] / 2 for way in (-1, 1) for axis in (0, 1)
            ]
        left, top, right, bottom = (
            round(min(max(edge, 0), 1) * side) for edge, side in zip(edges, size * 2, strict=True)
        )
        if min(right - left, bottom - top) < 2:
            note(f"warning: {place} is left out, as its box is under 2 pixels across.")
        else:  # a bare number would mean one of GTSRB's classes
            signs.append(
                (names.get(int(number)) or f"class {number:.0f}", (left, top, right, bottom))
            )
    return list(dict.fromkeys(signs))


def description(file: Path) -> dict[str, Any]:
    """What a data.yaml or a list of names says. Its `names` are by number, and may be none."""
    if file.suffix.lower() not in YAML:
        return {"names": dict(enumerate(text for _, text in _lines(file)))}
    try:  # all as text, or a class called "no" would be False
        said = yaml.load("\n".join(line.text for line in cells.lines(file)), yaml.BaseLoader)
        said = said if isinstance(said, dict) else {}
        names = said.get("names") or {}
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        names = {int(number): name.strip() for number, name in pairs}
        return said | {"names": names, "folder": file.parent}
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"cannot read {file}{f' at line {mark.line + 1}' if mark else ''}. It must be YAML, "
            "with the classes as in `names: [stop, yield]`."
        ) from error


def nearest_description(folders: Iterable[Path]) -> dict[str, Any]:
    """From the first of those folders that names the classes."""
    for folder in folders:
        for endings in (("data.yaml",), YAML, NAME_LISTS):
            files = [folder / n for n in sorted(os.listdir(folder)) if n.lower().endswith(endings)]
            read = [(file, description(file)) for file in files if not file.name.startswith(".")]
            if named := [(file, said) for file, said in read if said["names"]]:
                (first, said), *others = named
                if other := next((f for f, one in others if one["names"] != said["names"]), None):
                    raise InputError(f"{first} and {other} name different classes. Keep one.")
                return said
    return {"names": {}}


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    return ((line.number, text) for line in cells.lines(file) if (text := line.text.strip()))


def _numbers(text: str) -> list[float]:
    """Tools on a German Windows write 0,5."""
    words = text.partition("#")[0].replace(";", " ").replace(", ", " ").split()
    return [cells.number(w.replace(",", ".")) for w in (words if words[1:] else text.split(","))]
