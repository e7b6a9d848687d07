"""The recordings that the page lists, shows and trims. All of it reads the disk, so in a thread."""

import base64
import contextlib
import functools
from pathlib import Path
from typing import Any

import numpy as np

from copycar.dashboard import overlay
from copycar.dashboard.audits import Audits
from copycar.host.errors import InputError, in_words
from copycar.wording.server import contents, teacher
from drive.log import sidecars, tub_files
from drive.log.finding import logs_under
from drive.log.path import runs
from drive.log.reader import as_logged
from drive.log.recording import Recording
from drive.log.udacity import schema
from drive.server.models import Stamp, short_name, stamp_of
from drive.server.state import RECORDINGS, ServerState
from model import frames

MOST_POINTS = 1500  # of a recording's steering: about one for each pixel
GROWING = {"text": "Still being recorded.", "opens": True, "teaches": True}


class Recordings:
    def __init__(self, state: ServerState, audits: Audits) -> None:
        self._state, self._audits = state, audits
        self._open: tuple[Stamp, Recording] | None = None

    def logs(self) -> dict[str, Path]:
        """By name: those in recordings/, in the server's FOLDER, and one folder down from here."""
        names = schema.LOG_NAME, tub_files.MANIFEST, tub_files.OLD_META
        nearby = [log.parent for name in names for log in Path().glob(f"*/{name}")]
        found = list(Path().glob(schema.LOG_NAME))
        for top in filter(None, (RECORDINGS, self._state.folder, *nearby)):
            with contextlib.suppress(OSError, InputError):
                found += logs_under(top)
        return {short_name(log.parent): log for log in found}

    def listed(self) -> list[dict[str, Any]]:
        """The newest first. One that is still growing is not read again and again."""
        growing = {short_name(folder) for folder in self._state.growing()}
        ours = {short_name(folder) for one in self._state.recorders for folder in one.folders}
        logs = sorted(self.logs().items(), key=lambda one: stamp_of([one[1]]), reverse=True)
        if (opened := self._open) and short_name(opened[1].path.parent) not in growing:
            self._described(opened[1].path)  # the one in Review is audited first
        return [
            {"name": name, "ours": name in ours}
            | (GROWING if name in growing else self._described(log))
            for name, log in logs
        ]

    def overview(self, log: Path) -> dict[str, Any]:
        recording = self._opened(log)
        step = -(-len(recording) // MOST_POINTS)
        deleted = np.zeros(len(recording), bool) if recording.deleted is None else recording.deleted
        return {
            "rows": len(recording),
            "step": step,
            "teacher": teacher(recording),
            "steering": np.nan_to_num(recording.steering[::step]).round(3).tolist(),
            "human": _stretches(~recording.by_model & ~recording.by_coach),
            "coach": _stretches(recording.by_coach),
            "skipped": _stretches(recording.skipped),
            "restorable": _stretches(recording.skipped & ~deleted),
            "deleted": int(deleted.sum()),
        }

    def frame(self, log: Path, row: int) -> dict[str, Any]:
        recording = self._opened(log)
        if row >= len(recording):
            raise InputError(f"there is no row {row}.")
        steering = float(recording.steering[row])
        shown = {
            "steering": steering,
            "speed_mph": float(recording.speed_mph[row]) if recording.size_known else None,
            "wheels": overlay.wheels(steering, recording.rig),
            "bonnet_row": recording.rig.camera.bonnet_row,
        }
        try:
            jpeg = frames.load(recording.images[row, 0])
            # A log can name any file, and only a frame may leave this machine.
            frames.check(jpeg, recording.rig.camera)
        except frames.BadFrame as fault:
            return shown | {"problem": f"This row's image is {fault}."}
        return shown | {"image": base64.b64encode(jpeg).decode()}

    def skip(self, log: Path, rows: range, wanted: bool) -> dict[str, Any]:
        if not rows or rows.stop > len(self._opened(log)):
            raise InputError(f"{rows.start}:{rows.stop} is not a stretch of this recording.")
        if wanted:
            sidecars.add_skip(log, rows, "left out in the dashboard")
        else:
            sidecars.remove_skip(log, rows)
        self._open = None  # its stamp may be too coarse to show the change
        return self.overview(log)

    def _described(self, log: Path) -> dict[str, Any]:
        summary = _summary(log, stamp := _stamp(log))
        return summary | self._audits.of(log, stamp) if summary["teaches"] else summary

    def _opened(self, log: Path) -> Recording:
        stamp, opened = _stamp(log), self._open
        if opened is None or opened[0] != stamp:
            opened = self._open = stamp, as_logged([log])[0]
        return opened[1]


def as_arguments(logs: list[Path]) -> list[Path]:
    """Each one's folder, or the log itself where its folder would bring other recordings too."""
    return [
        log.parent if log.parent != Path() and logs_under(log.parent) == [log] else log
        for log in dict.fromkeys(logs)
    ]


@functools.lru_cache(1024)
def _summary(log: Path, _: Stamp) -> dict[str, Any]:
    try:
        recording = as_logged([log])[0]
    except (InputError, OSError) as error:
        return {"text": in_words(error), "opens": False, "teaches": False}
    teaches = bool((~recording.skipped & ~recording.by_model).any())
    return {"text": contents(recording), "opens": True, "teaches": teaches}


def _stretches(mask: np.ndarray) -> list[list[int]]:
    """[first, end] of each run of true rows."""
    return [[run.start, run.stop] for run in runs(mask)]


def _stamp(log: Path) -> Stamp:
    """The folder's changes when a file is added to it, under whatever spelling."""
    beside = (log.with_name(name) for name in (schema.DRIVERS_NAME, "IMG"))
    placed = (sidecars.place(log, name) for name in (schema.SKIP_NAME, schema.RIG_NAME))
    return stamp_of([log, log.parent, *placed, *beside])
