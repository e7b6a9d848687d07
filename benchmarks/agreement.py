"""Whether the frames convict the logs that have been spoilt, and no others.

python -m benchmarks.agreement             # generated recordings, in every weather
python -m benchmarks.agreement REAL...     # real ones

Tracks below 200 are for choosing thresholds, and no figure is reported from them.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

from benchmarks.crashes import THEMES, CarelessDriver
from benchmarks.running import scratch
from copycar.host.console import table
from copycar.host.parallel import one_opencv_thread
from drive.audit.agreement import Agreement, agreement
from drive.audit.vetting import MOST_STEPS, examine
from drive.closed_loop.conditions import GRADED, condition_named
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions

LAP_ROWS = 870
SPOILERS: dict[str, Callable[[np.ndarray, slice], np.ndarray]] = {
    "negated": lambda steering, rows: -steering[rows],
    "zero": lambda steering, rows: 0 * steering[rows],
    "constant": lambda steering, rows: 0 * steering[rows] + steering[rows].mean(),
    "shuffled": lambda steering, rows: np.random.default_rng(0).permutation(steering[rows]),
    "4 rows early": lambda steering, rows: np.roll(steering, -4)[rows],
    "15 rows late": lambda steering, rows: np.roll(steering, 15)[rows],
}


def spoilt(recording: Recording, how: str, rows: slice = slice(None)) -> Recording:
    steering = recording.steering.copy()
    steering[rows] = SPOILERS[how](steering, rows)
    return replace(recording, steering=steering)


def outcome(found: Agreement) -> str:
    if found.mismatches:
        return "refused"
    return (
        "corrected" if found.lag_rows else "cannot tell" if found.correlation is None else "passed"
    )


def generated(first_track: int) -> Iterator[tuple[str, Recording]]:
    """Half a minute of three themes in each weather. A delay is recorded as the server would."""
    kinds = [kind for kind in GRADED if kind != "pitch"]
    for track, theme in enumerate(THEMES[::2], first_track):
        scene = Scene(track, TrackOptions(theme))
        for name in ["plain", *(f"{kind}:{strength}" for kind in kinds for strength in (3, 5))]:
            kind = "put back" if name.startswith("delay") else "wall"
            with scratch() as folder:
                driver = CarelessDriver(
                    scene, folder / "run", kind, 12.0, condition_named(name, track)
                )
                driver.drive(32)
                group = (
                    "delayed" if kind == "put back" else "plain" if name == "plain" else "weather"
                )
                yield f"generated, {group}", open_recordings([driver.writer.folder])[0]


@one_opencv_thread()
def main(real: tuple[Path, ...] = (), /, first_track: int = 200) -> None:
    """Each real recording whole and in clips, and a lap's worth of it spoilt in each way."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def tried(name: str, recording: Recording) -> Agreement:
        (found,) = examine([recording])
        counts[name][outcome(found.agreement)] += 1
        if name.startswith("generated, weather"):  # in which the expert never leaves the road
            counts[name]["false crashes"] += len(found.crashes)
        return found.agreement

    for recording in open_recordings(real) if real else []:
        found, middle = tried("real, whole", recording), max(len(recording) - LAP_ROWS, 0) // 2
        lap, began = recording.take(slice(middle, middle + LAP_ROWS)), time.process_time()
        agreement(lap, MOST_STEPS, np.zeros(len(lap), bool))
        took_s = time.process_time() - began
        print(f"{recording.name}: correlation {found.correlation:.3f}, {took_s:.2f} CPU s a lap")
        for start in range(0, len(recording) - 150, 150):
            tried("real, 150 rows", recording.take(slice(start, start + 150)))
        for how in SPOILERS:
            tried(f"{how}, whole lap", spoilt(lap, how))
            tried(f"{how}, a third", spoilt(lap, how, slice(len(lap) // 3, 2 * len(lap) // 3)))
    for name, recording in () if real else generated(first_track):
        tried(name, recording)
        tried(f"{name}, negated", spoilt(recording, "negated"))
    header = "passed", "cannot tell", "corrected", "refused", "false crashes"
    rows = [[name, *(str(one[key]) for key in header)] for name, one in counts.items()]
    print(table(["Log", *header], rows))


if __name__ == "__main__":
    tyro.cli(main)
