"""Find and read recordings."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drive.log import schema
from drive.log.recording import Recording


def open_recordings(places: Sequence[Path]) -> list[Recording]:
    """Each place is a log, a folder that holds logs at any depth, or either with `@FIRST:END`."""
    found = []
    for place in places:
        name, _, rows = str(place).partition("@")
        first, end = (int(n) if n else None for n in (rows or ":").split(":"))
        logs = [Path(name)] if Path(name).is_file() else sorted(Path(name).rglob(schema.LOG_NAME))
        found += [_read(log).take(slice(first, end)) for log in logs]
    return found


def _read(log: Path) -> Recording:
    with log.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.reader(file) if row[0].endswith(".jpg")]
    names = [[re.split(r"[\\/]", path.strip())[-1] for path in row[:3]] for row in rows]
    images = [[name and str(log.parent / schema.IMAGE_FOLDER / name) for name in r] for r in names]
    numbers = np.array([row[3:7] for row in rows], float).T
    times = np.array([schema.time_from_name(row[0]) for row in names])
    count = len(rows)
    return Recording(
        log, np.arange(count), np.array(images, object), times, *numbers, np.zeros(count, bool)
    )
