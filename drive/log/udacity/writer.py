"""Write a recording so that a kill at any moment leaves it readable."""

import csv
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from copycar.host.files import patiently
from drive.car.state import Control
from drive.car.units import mph
from drive.log.udacity import schema
from model import frames
from model.rig import UNITY_TRAINING, Rig


class LogWriter:
    """A new recording in `folder`, or in `folder/run-2`... where that already holds one."""

    def __init__(self, folder: Path, rig: Rig = UNITY_TRAINING) -> None:
        self.folder = _claim(folder)
        self.rows = 0
        self.track = ""  # set it to `TrackOptions.name` before that track's rows
        self._noted_track = ""
        self._last = datetime.min
        (self.folder / schema.IMAGE_FOLDER).mkdir(exist_ok=True)
        if not rig.is_unity:
            (self.folder / schema.RIG_NAME).write_text(json.dumps(rig.to_json(), indent=2) + "\n")

    def resume_after(self, pause_s: float) -> datetime:
        """A time that lies after every row so far, for rows that come faster than the clock."""
        return max(datetime.now(), self._last + timedelta(seconds=pause_s))

    def write(
        self,
        jpegs: Sequence[bytes],
        taken: datetime,
        control: Control,
        speed_mps: float,
        driver: str | None = None,
    ) -> None:
        """One row, with the centre image or all three. The row goes last: it never lacks a part."""
        taken = taken.replace(microsecond=taken.microsecond // 1000 * 1000)
        self._last = max(taken, self._last + timedelta(milliseconds=1))  # names must differ
        names = [schema.image_name(camera, self._last) for camera in schema.CAMERAS[: len(jpegs)]]
        if jpegs[0].startswith(frames.PNG_START):
            names = [f"{name.removesuffix('.jpg')}.png" for name in names]
        paths = [f"{schema.IMAGE_FOLDER}/{name}" for name in names]
        for path, jpeg in zip(paths, jpegs, strict=True):
            with (self.folder / path).open("xb") as image:
                image.write(jpeg)
        if driver:
            self._append(schema.DRIVERS_NAME, (names[0], driver), schema.DRIVERS_HEADER)
        if self.track != self._noted_track:
            self._append(schema.TRACKS_NAME, (names[0], self.track), schema.TRACKS_HEADER)
            self._noted_track = self.track
        pedals = max(0.0, control.throttle), max(0.0, -control.throttle)
        numbers = [f"{number:.7g}" for number in (control.steering, *pedals, mph(speed_mps))]
        self._append(schema.LOG_NAME, [*paths, *[""] * (3 - len(paths)), *numbers])
        self.rows += 1

    def _append(self, name: str, row: Sequence[object], header: Sequence[object] = ()) -> None:
        path = self.folder / name
        with patiently(lambda: path.open("a", encoding="utf-8", newline="")) as file:
            rows = [header, row] if header and not file.tell() else [row]
            csv.writer(file, lineterminator="\n").writerows(rows)


def _claim(folder: Path) -> Path:
    """Creating the log exclusively is the claim, so two writers never share a folder."""
    place, number = folder, 1 + len(list(folder.glob("run-*")))
    while True:
        place.mkdir(parents=True, exist_ok=True)
        try:
            (place / schema.LOG_NAME).touch(exist_ok=False)
            return place
        except FileExistsError:
            number += 1
            place = folder / f"run-{number}"
