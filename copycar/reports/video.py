"""A recording or a folder of frames as a video."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from copycar.host.console import counted, note, progress
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.parallel import one_opencv_thread
from copycar.host.video import encoding
from drive.car.annotation import annotated
from drive.car.state import clamp
from drive.car.units import MPS_PER_MPH
from drive.control import drivers
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity.cells import is_image
from drive.log.udacity.schema import time_from_name
from model import frames, runtime
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING, Rig

STOCK_FPS, STOCK_MPS = 60, 9 * MPS_PER_MPH
LONGEST_WAIT_S = 0.3  # pauses are cut


@dataclass(frozen=True)
class Still:
    """The defaults are for a frame that the stock script saved in autonomous mode."""

    path: str
    time_s: float
    rig: Rig = UNITY_AUTONOMOUS
    speed_mps: float = STOCK_MPS
    steering: float | None = None
    caption: str = ""


@one_opencv_thread()  # the encoder needs a core
def write_video(
    source: Path, out: Output, fps: float | None, model: Path | None
) -> tuple[int, float, bool]:
    """How many frames it holds, how long it lasts, and whether they came with a log."""
    loose = _loose_frames(source)
    recordings = [] if loose else open_recordings([source])
    total = len(loose) + sum(map(len, recordings))
    draw = _drawing(model) if model else None
    count, time_s, last_s = 0, 0.0, 0.0
    with encoding(out) as add, progress("Encoding", total) as show:
        for number, shot in enumerate(loose or _logged(recordings)):
            if (frame := frames.read_if_whole(shot.path, shot.rig.camera)) is None:
                continue
            if count:
                time_s += _wait_s(shot.time_s - last_s, fps)
            add(draw(frame, shot) if draw else frame, time_s)
            count, last_s = count + 1, shot.time_s
            show(number)
        if not count:
            raise InputError(f"none of the {total:,} images of {source} is a whole frame.")
    if count < total:
        note(f"warning: left out {counted(total - count, 'missing or broken image')}.")
    return count, time_s, not loose


def _wait_s(recorded_s: float, fps: float | None) -> float:
    if fps or not np.isfinite(recorded_s):
        return 1 / (fps or STOCK_FPS)
    return min(abs(recorded_s), LONGEST_WAIT_S)


def _loose_frames(folder: Path) -> list[Still]:
    """The centre frames of a folder that holds frames and no log."""
    names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
    if any(name.lower().startswith("driving_log") for name in names):
        return []
    return [
        # Only training mode puts its camera's name into a frame's.
        Still(
            str(folder / name),
            time_from_name(name),
            UNITY_TRAINING if "center_" in name else Still.rig,
        )
        for name in names
        if is_image(name) and not name.startswith(("left_", "right_", "."))
    ]


def _logged(recordings: list[Recording]) -> Iterator[Still]:
    for one in recordings:
        for at, row in enumerate(one.rows.tolist()):
            caption = f"row {row}" + f"   {one.speed_mph[at]:.0f} mph" * one.size_known
            logged = one.speed_mps.item(at), one.steering.item(at), caption
            yield Still(one.images[at, 0], one.time_s.item(at), one.rig, *logged)


def _drawing(model: Path) -> Callable[[np.ndarray, Still], np.ndarray]:
    from model.introspection import Introspection

    network = runtime.load(model, "steering")
    driver, inside = drivers.of_network(network), Introspection.of(network)

    def draw(frame: np.ndarray, shot: Still) -> np.ndarray:
        said = driver(drivers.Observation(frame, shot.speed_mps, rig=shot.rig))
        steering = clamp(float(np.nan_to_num(said.steering)))
        lit = inside.highlighted(frame) if inside and network.suits(shot.rig) else frame
        return annotated(lit, shot.rig, steering, shot.caption, shot.steering, said.road)

    return draw
