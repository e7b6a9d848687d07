"""From what a user typed to the logs that it means."""

import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.folders import expanded, walk
from drive.log import tub_files
from drive.log.udacity import schema

_LOG_LIKE = re.compile(r".*driving[_ -]?log.*\.csv", re.IGNORECASE)
_WORKBOOK = re.compile(r"driving_log.*\.(xlsx?|ods|numbers)", re.IGNORECASE)


@dataclass(frozen=True)
class LogPart:
    log: Path
    rows: slice
    origin: str  # what to give `find_logs` to come here again


def find_logs(typed: Path) -> list[LogPart]:
    """A log, a zip, or a folder with logs at any depth. `@FIRST:END` after any takes those rows."""
    path, rows, suffix = typed, slice(None), ""
    if not os.path.exists(path) and (cut := re.fullmatch(r"(.+)(@(\d*):(\d*))", str(path))):
        path, suffix = Path(cut[1]), cut[2]
        rows = slice(int(cut[3] or 0), int(cut[4]) if cut[4] else None)
    return [place for one in expanded([path]) for place in _places(one, rows, suffix)]


def _places(path: Path, rows: slice, suffix: str) -> list[LogPart]:
    if not os.path.exists(path):
        raise InputError(f"there is no recording at {path}.")
    zipped = path.suffix.lower() == ".zip" and path.is_file()
    top = _unzipped(path) if zipped else path
    logs = (logs_under(top) or _other_table(top)) if top.is_dir() else [path]
    if tub_files.owns(path) and path.name != tub_files.log_among(os.listdir(path.parent)):
        raise InputError(f"{path} is only a part of a Donkeycar tub. Name the tub's folder.")
    if not logs:
        raise InputError(_what_is(path, top))
    return [LogPart(log, rows, f"{(path if zipped else log).resolve()}{suffix}") for log in logs]


def _unzipped(archive: Path) -> Path:
    from drive.log.zips import unzipped  # the cache is slow to import

    if archive.with_name(schema.SKIP_NAME).exists():
        note(f"warning: {schema.SKIP_NAME} beside {archive} is not used. Put it beside the log.")
    return unzipped(archive)


def _what_is(path: Path, top: Path) -> str:
    """For a place that holds no log."""
    remedy = "Record laps in the simulator's training mode, or make some with `copycar collect`."
    pictures = False
    for folder, names in walk(top, depth=2) if top.is_dir() else [(top.parent, [top.name])]:
        for name in filter(_WORKBOOK.fullmatch, names):
            return f"{folder / name} is a workbook. Open it, and save it as {schema.LOG_NAME}."
        pictures |= any(name.lower().endswith((".jpg", ".png")) for name in names)
    if pictures:
        return (
            f"{path} holds images, but no {schema.LOG_NAME} with their steering. Name the folder "
            "that holds the log, or the log itself if it has another name."
        )
    return f"there is no {schema.LOG_NAME} in {path}. {remedy}"


def logs_under(top: Path) -> list[Path]:
    """One log from each folder that has any: driving_log.csv, its one renamed copy, or its like."""
    logs = []
    for folder, names in walk(top, skip=[schema.IMAGE_FOLDER]):
        alike = [name for name in names if _LOG_LIKE.fullmatch(name)]
        chosen = [name for name in alike if name.lower() == schema.LOG_NAME] or alike
        if len(chosen) > 1:
            raise InputError(
                f"{folder} holds several logs, such as {chosen[0]}. Name the one to use."
            )
        for name in sorted({*alike} - {*chosen}):
            note(f"warning: {folder / name} is not used, as {chosen[0]} lies beside it.")
        if schema.GYM_LOG in names and (folder / schema.GYM_IMAGES).is_dir():
            chosen = chosen or [schema.GYM_LOG]
        logs += [folder / name for name in chosen or filter(None, [tub_files.log_among(names)])]
    return logs


def _other_table(top: Path) -> list[Path]:
    """A folder's only CSV that names images, under whatever name."""
    ours = (schema.DRIVERS_NAME, schema.TRACKS_NAME)
    names = (name for _, names in walk(top, depth=0) for name in names if name.lower() not in ours)
    tables = [top / name for name in names if name.lower().endswith(".csv")]
    logs = list(filter(_names_images, tables))
    return logs if len(logs) == 1 else []


def _names_images(table: Path) -> bool:
    from drive.log.udacity import cells  # slow to import

    top = islice(cells.lines(table), schema.TITLE_LINES)
    return any(cells.names_image(line.text) for line in top)
