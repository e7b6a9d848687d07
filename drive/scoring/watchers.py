"""What is written of the runs while they go on: one video, and a trace of each."""

import contextlib
import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from copycar.host.files import Output
from copycar.host.names import short_names
from copycar.host.video import encoding
from drive.car.annotation import annotated
from drive.car.units import mph
from drive.closed_loop import trace
from drive.closed_loop.loop import Watch
from drive.closed_loop.world import Moment
from drive.control.pilot import Decision
from drive.scoring.results import unused
from drive.scoring.runs import Watcher
from model.rig import Rig

BETWEEN_S = 0.5  # one model's last frame stays this long before the next model's first
LONGEST_NAME = 50  # of each part of a trace's name, as Windows allows 260 for the whole path


@contextlib.contextmanager
def filming(out: Output) -> Iterator[Watcher]:
    """The first run of each model, one after another."""
    filmed, last_s = set(), -BETWEEN_S

    @contextlib.contextmanager
    def watcher(model: str, world: str, condition: str, rig: Rig) -> Iterator[Watch | None]:
        start_s, title = last_s + BETWEEN_S, f"{_short(model)} on {world}, {condition}"

        def watch(frame: np.ndarray, decision: Decision, now: Moment) -> None:
            nonlocal last_s
            last_s = start_s + now.time_s
            caption = f"{now.place}   offset {now.offset_m:+.1f} m   {mph(now.speed_mps):.0f} mph"
            road = decision.prediction.road if decision.prediction else None
            steering = decision.control.steering
            add(annotated(frame, rig, steering, caption, None, road, title), last_s)

        is_first = model not in filmed
        filmed.add(model)
        yield watch if is_first else None

    with encoding(out) as add:
        yield watcher


def tracing(folder: Path, overwrite: bool) -> Watcher:
    """A CSV file for each model, world and condition, with a row for each frame."""
    written: set[str] = set()

    @contextlib.contextmanager
    def watcher(model: str, world: str, condition: str, rig: Rig) -> Iterator[Watch]:
        parts = (
            re.sub(r"[^\w.]+", "-", part).strip("-.") for part in (_short(model), world, condition)
        )
        name = unused("_".join(part[-LONGEST_NAME:] for part in parts), written)
        written.add(name)
        out = Output(folder / f"{name}.csv", overwrite)
        with out.saving() as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(trace.COLUMNS)
            yield lambda frame, decision, now: writer.writerow(
                round(figure, 4) for figure in trace.row(decision, now)
            )

    return watcher


def _short(model: str) -> str:
    """Its file and folder: everybody calls the file model.h5, and the rest may name the user."""
    path = Path(model)
    return short_names([path], [min(len(path.parts), 2)])[0]
