"""The recordings that the page lists, shows and trims. All of it reads the disk, so in a thread."""

import base64
import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from copycar.dashboard import overlay
from copycar.host.errors import InputError
from drive.log import sidecars
from drive.log.finding import logs_under
from drive.log.reader import as_logged
from drive.log.recording import Recording
from drive.log.udacity import schema
from drive.server.models import Stamp, short_name, stamp_of
from drive.server.state import RECORDINGS, ServerState
from model import frames

MOST_POINTS = 1500  # of a recording's steering: about one for each pixel


class Recordings:
    def __init__(self, state: ServerState) -> None:
        self._state = state
        self._summaries: dict[Path, tuple[Stamp, dict[str, Any]]] = {}
        self._open: tuple[Stamp, Recording] | None = None

    def logs(self) -> dict[str, Path]:
        """By name: those in recordings/, in the server's FOLDER, and one folder down from here."""
        nearby = [log.parent for log in Path().glob(f"*/{schema.LOG_NAME}")]
        found = list(Path().glob(schema.LOG_NAME))
        for top in filter(None, (RECORDINGS, self._state.folder, *nearby)):
            with contextlib.suppress(OSError, InputError):
                found += logs_under(top)
        return {short_name(log.parent): log for log in found}

    def listed(self) -> list[dict[str, Any]]:
        """The newest first. One that is still growing is not read again and again."""
        growing = {short_name(folder) for folder in self._state.growing()}
        logs = sorted(self.logs().items(), key=lambda one: stamp_of([one[1]]), reverse=True)
        return [
            {"name": name, **({"growing": True} if name in growing else self._summary(log))}
            for name, log in logs
        ]

    def overview(self, log: Path) -> dict[str, Any]:
        recording = self._opened(log)
        step = -(-len(recording) // MOST_POINTS)
        return {
            "rows": len(recording),
            "step": step,
            "teacher": _teacher(recording),
            "steering": np.nan_to_num(recording.steering[::step]).round(3).tolist(),
            "human": _stretches(~recording.by_model & ~recording.by_coach),
            "coach": _stretches(recording.by_coach),
            "skipped": _stretches(recording.skipped),
        }

    def frame(self, log: Path, row: int) -> dict[str, Any]:
        recording = self._opened(log)
        if row >= len(recording):
            raise InputError(f"there is no row {row}.")
        steering = float(recording.steering[row])
        shown = {
            "steering": steering,
            "speed_mph": float(recording.speed_mph[row]),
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
        self._open = None
        return self.overview(log)

    def _opened(self, log: Path) -> Recording:
        stamp, opened = _stamp(log), self._open
        if opened is None or opened[0] != stamp:
            opened = self._open = stamp, as_logged([log])[0]
        return opened[1]

    def _summary(self, log: Path) -> dict[str, Any]:
        stamp = _stamp(log)
        if log not in self._summaries or self._summaries[log][0] != stamp:
            try:
                summary: dict[str, Any] = _counts(as_logged([log])[0])
            except (InputError, OSError) as error:
                summary = {"problem": str(error)}
            self._summaries[log] = stamp, summary
        return self._summaries[log][1]


def as_arguments(logs: list[Path]) -> list[Path]:
    """Each one's folder, or the log itself where its folder would bring other recordings too."""
    return [
        log.parent if log.parent != Path() and logs_under(log.parent) == [log] else log
        for log in dict.fromkeys(logs)
    ]


def _teacher(recording: Recording) -> str:
    """Who steered the rows that are neither a model's nor the coach's."""
    return "the expert" if recording.tracks and not recording.served else "a person"


def _counts(recording: Recording) -> dict[str, Any]:
    kept = ~recording.skipped
    return {
        "rows": len(recording),
        "teacher": _teacher(recording),
        "human": int((kept & ~recording.by_model & ~recording.by_coach).sum()),
        "coach": int((kept & recording.by_coach).sum()),
        "skipped": int(recording.skipped.sum()),
    }


def _stretches(mask: np.ndarray) -> list[list[int]]:
    """[first, end] of each run of true rows."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _stamp(log: Path) -> Stamp:
    """The folder's changes when a file is added to it, under whatever spelling."""
    beside = (log.with_name(name) for name in (schema.SKIP_NAME, schema.DRIVERS_NAME))
    return stamp_of([log, log.parent, *beside])
