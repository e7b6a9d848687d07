"""Donkeycar's tubs: catalogs with a record on each line, or in old ones a file for each record."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from copycar.host.files import check_ordinary, download_mistake
from drive.log.images import NONE, Images, PathTable
from drive.log.layout import Log, pedals
from drive.log.tub_files import CATALOG, MANIFEST, OLD_EXCLUDED, OLD_RECORD, numbered
from drive.log.udacity.cells import MAX_LINES, MAX_LOG_BYTES, file_name

LAYOUT = "tub"
USUAL_STEP_S = 0.05
SHORTEST_STEP_S = 0.008  # a tub with shorter ones was converted, and holds the times of that
PAUSE_S = 2.0
MOST_STEERING = 2.0  # a radio control overshoots its ends, where the servo stops
_OBJECT = re.compile(r"\{[^{}]*\}")  # a power cut leaves half a record, or NULs, before a whole one


class _Record(NamedTuple):
    number: int
    time_s: float
    steering: float
    throttle: float
    by_model: bool
    unsteered: bool


def read(log: Path) -> Log:
    home, names = log.parent, os.listdir(log.parent)
    if catalogs := numbered(names, CATALOG):
        listed, deleted = _manifest(home, [catalogs[number] for number in sorted(catalogs)])
        folder, found = home / "images", _in_catalogs(home, listed)
    else:
        deleted = _excluded(home / OLD_EXCLUDED)
        folder, found = home, _in_files(home, numbered(names, OLD_RECORD))
    records, table = _whole(found), PathTable()
    images = np.full((len(records), 3), NONE, np.intc)
    images[:, 0] = [table.add(str(folder), name) for name in records]
    columns = np.array(list(records.values()), float).reshape(-1, len(_Record._fields)).T
    numbers, clock_s, steering, throttle, by_model, unsteered = columns
    gone = np.isin(numbers, deleted)
    # Many cars are wired so that negative is forwards, and nobody records laps in reverse.
    sign = -1 if throttle[~gone].sum() < 0 else 1
    commands = steering.clip(-1, 1), *pedals(sign * throttle)
    time_s, timed = _times(numbers, clock_s)
    return Log(
        LAYOUT,
        Images(table, images),
        np.column_stack([*commands, np.full(len(images), math.nan)]),
        time_s,
        timed,
        by_model=by_model > 0,
        unsteered=unsteered > 0,
        deleted=gone,
        forward_sign=sign,
    )


def _manifest(home: Path, present: list[str]) -> tuple[list[str], list[int]]:
    """The catalogs that Donkeycar would read, and the records that their owner has deleted."""
    path = home / MANIFEST
    # Not as JSON: a power cut leaves its last line short, and owners edit it by hand.
    text = _text(path) if path.exists() else ""
    listed, deleted = (
        re.search(rf'"{name}"\s*:\s*\[([^]]*)(]?)', text) for name in ("paths", "deleted_indexes")
    )
    numbers = re.findall(r"(\d{1,9})(?:\.0)?\b\W", deleted[0] if deleted else "")
    if not (deleted and deleted[2]):
        state = "damaged" if path.exists() else "missing"
        note(f"warning: {path} is {state}, so some records that were deleted may be read.")
    wanted = {one[0] for one in CATALOG.finditer(listed[1])} if listed and listed[2] else {*present}
    if others := [name for name in present if name not in wanted]:
        note(
            f"warning: leaving out {counted(len(others), 'catalog')} that {path} does not list, as "
            f'Donkeycar does. To use one, such as {others[0]}, add it to "paths" there.'
        )
    if lost := sorted(wanted - {*present}):
        note(f"warning: {home} lacks {counted(len(lost), 'listed catalog')}, such as {lost[0]}.")
    return [name for name in present if name in wanted], list(map(int, numbers))


def _excluded(path: Path) -> list[int]:
    try:
        return list(map(int, json.loads(_text(path)))) if path.exists() else []
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a list of record numbers. Mend or delete it.") from error


# Each gives a record's file, its line or else 0, its number if the name holds that, and its text.
def _in_catalogs(home: Path, names: list[str]) -> Iterator[tuple[Path, int, int | None, str]]:
    for path in (home / name for name in names):
        for line, text in enumerate(_text(path).split("\n"), 1):
            wholes = _OBJECT.findall(text)
            yield from ((path, line, None, whole) for whole in wholes)
            if len(text.strip()) > sum(map(len, wholes)):
                yield path, line, None, ""


def _in_files(home: Path, names: dict[int, str]) -> Iterator[tuple[Path, int, int | None, str]]:
    for number in sorted(names):
        yield (path := home / names[number]), 0, number, _text(path)


def _whole(found: Iterable[tuple[Path, int, int | None, str]]) -> dict[str, _Record]:
    """In order, by the image's name. Warns of the damaged."""
    records: dict[str, _Record] = {}
    damaged = []
    for count, (path, line, number, text) in enumerate(found):
        if count > MAX_LINES:
            raise InputError(f"{path.parent} has over {MAX_LINES:,} records, the limit for a tub.")
        try:
            image, record = _record(json.loads(text), number)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            damaged.append(_place(path, line))
            continue
        if abs(record.steering) > MOST_STEERING:
            raise InputError(
                f"{_place(path, line)}: the steering {record.steering:g} is outside -1 to 1. "
                "If it is in degrees, divide it by the full lock."
            )
        # After a power cut a number may be used again, and its image is then the later record's.
        records.pop(image, None)
        records[image] = record
    if damaged:
        others = f", as are {len(damaged) - 1:,} more such" if damaged[1:] else ""
        note(f"warning: the damaged record in {damaged[0]} is left out{others}.")
    return records


def _record(said: dict[str, Any], number: int | None) -> tuple[str, _Record]:
    by_model = (said.get("user/mode") or "user") != "user"
    unsteered = by_model and said.get("pilot/angle") is None
    if by_model:  # the user's columns then hold a joystick that nobody touches
        steering = float(np.clip(float(said.get("pilot/angle") or 0), -1, 1))
    else:
        steering = float(said["user/angle"])
    pedal = "pilot/throttle" if said.get("user/mode") == "local" else "user/throttle"
    throttle = float(said.get(pedal) or 0)
    if not math.isfinite(steering + throttle):
        raise ValueError
    number = int(said["_index"]) if number is None else number
    record = _Record(number, _clock_s(said), steering, throttle, by_model, unsteered)
    return file_name(said["cam/image_array"]), record


def _clock_s(said: dict[str, Any]) -> float:
    """As Donkeycar 4 and later, 3 or 2 writes it."""
    try:
        if (ms := said.get("_timestamp_ms", said.get("milliseconds"))) is not None:
            return float(ms) / 1000
        return datetime.fromisoformat(said["timestamp"]).timestamp()
    except (KeyError, ValueError, TypeError, OSError):
        return math.nan


def _times(numbers: np.ndarray, clock_s: np.ndarray) -> tuple[np.ndarray, bool]:
    """Rising times, and whether they are the tub's own. A Raspberry Pi's clock may step back."""
    steps_s = np.diff(clock_s)
    if len(steps_s) and np.isfinite(clock_s).all() and np.median(steps_s) >= SHORTEST_STEP_S:
        mends_s = np.where(steps_s < 0, PAUSE_S - steps_s, 0)
        return clock_s + np.concatenate([[0], mends_s.cumsum()]), True
    steps_s = np.where(np.diff(numbers, prepend=numbers[:1] - 1) == 1, USUAL_STEP_S, PAUSE_S)
    return steps_s.cumsum(), False


def _text(path: Path) -> str:
    check_ordinary(path)
    if path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path} is over {MAX_LOG_BYTES // 10**6} MB, the limit for one table.")
    content = path.read_bytes()
    if mistake := download_mistake(content[:200]):
        raise InputError(f"{path} {mistake}")
    return content.decode("utf-8-sig", errors="replace")


def _place(path: Path, line: int) -> str:
    return f"{path} line {line}" if line else str(path)
