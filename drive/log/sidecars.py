"""The files that may lie beside a log: its rig, who drove, its tracks, and which rows to skip."""

import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from copycar.host.files import Output
from drive.log import tub_files
from drive.log.adapters import read_log
from drive.log.finding import logs_under
from drive.log.udacity import cells, schema
from model.rig import read_values

NO_END = 10**9


def place(log: Path, name: str) -> Path:
    """Where to write such a file. A tub is never changed, so `data` has `data.skip.txt` by it."""
    if not tub_files.owns(log):
        return log.with_name(name)
    home = log.resolve().parent
    return home.parent / f"{home.name}.{name}"  # a tub at the top of a drive has no name


def found(log: Path, name: str) -> list[Path]:
    """Those files that exist: at their `place`, or put into a tub by its owner."""
    ours = place(log, name)
    return _named(ours.parent, ours.name) + (
        _named(log.parent, name) if tub_files.owns(log) else []
    )


def stated(log: Path) -> tuple[Path, dict[str, Any]]:
    """The file that may describe its rig, and what that says."""
    for path in found(log, schema.RIG_NAME):
        return path, read_values(path)
    return place(log, schema.RIG_NAME), {}


def drivers(log: Path) -> dict[str, str]:
    """Who drove, by the centre image's name in lower case."""
    paths, drove = _named(log.parent, schema.DRIVERS_NAME), {}
    # It names its images, so one that has strayed a folder up can mark no other recording's rows.
    if not paths and not _named(_above(log), schema.LOG_NAME):
        paths = _named(_above(log), schema.DRIVERS_NAME)
    for path in paths:
        for line, name, said in _by_image(path, schema.DRIVERS_HEADER, "|".join(schema.DRIVERS)):
            if said not in schema.DRIVERS and line.ended:
                raise InputError(
                    f"{path} line {line.number} must end in model, human or coach, not {said!r}."
                )
            # A half-written line's row is not to be learnt from.
            drove[name] = sys.intern(said) if said in schema.DRIVERS else schema.MODEL
    return drove


def track_starts(log: Path) -> tuple[tuple[float, str], ...]:
    """The time at which each generated track begins, and its name."""
    starts = (
        (schema.time_from_name(name), track)
        for path in _named(log.parent, schema.TRACKS_NAME)
        for _, name, track in _by_image(path, schema.TRACKS_HEADER, r"\w+ \d+( [a-z-]+)*")
    )
    return tuple(sorted((at_s, track) for at_s, track in starts if track and math.isfinite(at_s)))


def skipped(log: Path, rows: int) -> list[range]:
    """The stretches to leave out of a log of that many rows."""
    stretches = []
    for path in _skip_files(log):
        for line in cells.lines(path):
            if stretch := _stretch(path, line):
                if stretch.start >= rows:
                    raise InputError(
                        f"{path} line {line.number}: there is no row {stretch.start}, as {log} "
                        f"has rows 0 to {rows - 1}. Mend or delete the line."
                    )
                stretches.append(stretch)
    return stretches


def add_skip(log: Path, rows: range, why: str = "") -> None:
    """Leave these rows out from now on. They are numbered as in `Recording.rows`."""
    if not 0 <= rows.start < min(rows.stop, len(read_log(log).images)):
        raise InputError(f"{rows.start}:{rows.stop} holds no row of {log}.")
    ours = (path for path in _skip_files(log) if not _in_tub(path, log))
    path = next(ours, place(log, schema.SKIP_NAME))
    if _in_tub(path, log.resolve()):
        raise InputError(f"copycar changes nothing in a tub. Move {log.parent} into a folder.")
    lines = [line.text for line in cells.lines(path)] if path.exists() else []
    _write(path, [*lines, _spelt(rows, " ".join(why.split()))])


def remove_skip(log: Path, rows: range) -> None:
    """Use these rows again, and their repeats. A stretch that reaches beyond them is cut."""
    logged = read_log(log)
    images = logged.images
    if logged.deleted is not None and logged.deleted[rows.start : rows.stop].all():
        raise InputError("those records were deleted in Donkeycar. Restore them there.")
    wanted = np.zeros(len(images), bool)
    wanted[rows.start : rows.stop] = True
    changes = np.diff(images.with_repeats(wanted), prepend=False, append=False)
    for first, end in np.flatnonzero(changes).reshape(-1, 2).tolist():
        _cut_out(log, range(first, end), len(images))


def _cut_out(log: Path, rows: range, count: int) -> None:
    for path in _skip_files(log):
        kept, before = [], []
        for line in cells.lines(path):
            before.append(line.text)
            old = _stretch(path, line)
            if old and old.start < rows.stop and rows.start < old.stop:
                rest = range(old.start, rows.start), range(rows.stop, old.stop)
                why = line.text.partition("#")[2].strip()
                kept += [_spelt(part, why) for part in rest if part and part.start < count]
            else:
                kept.append(line.text)
        if kept != before:
            if _in_tub(path, log):
                outside = place(log, schema.SKIP_NAME)
                raise InputError(f"copycar changes nothing in a tub. Move {path} to {outside}.")
            _write(path, kept)


def _in_tub(path: Path, log: Path) -> bool:
    return tub_files.owns(log) and path.parent == log.parent


def _stretch(path: Path, line: cells.Line) -> range | None:
    if not (text := line.text.partition("#")[0].strip(' \t\xa0",;')):
        return None
    ends = re.fullmatch(r"(\d{0,9})\s*:\s*(\d{0,9})", text)
    if not ends or not (rows := range(int(ends[1] or 0), int(ends[2] or NO_END))):
        raise InputError(f"{path} line {line.number}: write rows as FIRST:END, as in 120:180.")
    return rows


def _spelt(rows: range, why: str) -> str:
    text = f"{rows.start}:" if rows.stop >= NO_END else f"{rows.start}:{rows.stop}"
    return f"{text}  # {why}" if why else text


def _write(path: Path, lines: list[str]) -> None:
    with Output(path, overwrite=True).saving() as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _by_image(
    path: Path, header: tuple[str, int], entry: str
) -> Iterator[tuple[cells.Line, str, str]]:
    """Each line that names an image, that image's name, and the cell after it, in lower case.

    Titles and notes are passed over, but not a line with a cell that matches `entry`.
    """
    title, newest = header
    for line in cells.lines(path):
        row = cells.join_paths(cells.split(line.text.lower()))
        row = [*filter(None, map(str.strip, row)), "", ""]
        if row[0] == title and row[1].isdecimal() and int(row[1]) > newest:
            raise InputError(f"{path} has format {row[1]}, from a newer copycar. Upgrade copycar.")
        if places := [at for at, cell in enumerate(row) if cells.is_image(cell)]:
            # The columns may have been swapped.
            said = row[places[-1] + 1] or (row[0] if places[0] else "")
            yield line, cells.file_name(row[places[0]]), said
        elif line.ended and any(re.fullmatch(entry, cell) for cell in row):
            raise InputError(f"{path} line {line.number} names no image. Mend or delete it.")


def _skip_files(log: Path) -> list[Path]:
    """One that lies a folder up counts too, if no other log could own it."""
    above = _above(log)
    strays = _named(above, schema.SKIP_NAME)
    homes = {one.parent for one in logs_under(above)} if strays else set()
    if above in homes:
        strays = []
    elif len(homes) > 1:
        raise InputError(
            f"{strays[0]} lies above several recordings. Move it beside the log that it is for."
        )
    return found(log, schema.SKIP_NAME) + strays


def _above(log: Path) -> Path:
    return Path(os.path.abspath(log)).parent.parent


def _named(folder: Path, name: str) -> list[Path]:
    # Windows hides endings, so Notepad users who type one get it twice.
    spellings = [name.lower() + ending for ending in ("", ".txt", ".csv")]
    try:
        return sorted(folder / one for one in os.listdir(folder) if one.lower() in spellings)
    except PermissionError:  # the folder above may be somebody else's
        return []
