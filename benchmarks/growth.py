"""How the time and memory of `audit`, `fit` and `score` grow with the rows."""

import contextlib
import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import psutil
import tyro

from benchmarks.running import COPYCAR, scratch
from copycar.host.console import table
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity import schema


def repeated(recording: Recording, size: int, folder: Path) -> Path:
    """Lap after lap of it, with links for images."""
    (folder / schema.IMAGE_FOLDER).mkdir(parents=True)
    with (folder / schema.LOG_NAME).open("w") as log:
        for number in range(size):
            lap, at = divmod(number, len(recording))
            since_s = recording.time_s[at] - recording.time_s[0]
            taken = datetime(2020, 1, 1) + timedelta(days=lap, seconds=since_s)
            paths = [f"{schema.IMAGE_FOLDER}/{schema.image_name(c, taken)}" for c in schema.CAMERAS]
            for path, image in zip(paths, recording.images[at], strict=True):
                os.symlink(os.path.abspath(image), folder / path)
            print(*paths, recording.steering[at], 1, 0, recording.speed_mph[at], sep=",", file=log)
    return folder


def watched(words: list) -> tuple[float, float]:
    """Seconds, and the most memory that it and its children held, not counting mapped files."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*COPYCAR, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            memories = [one.memory_info() for one in (process, *process.children(recursive=True))]
            peak = max(peak, sum(one.rss - getattr(one, "shared", 0) for one in memories))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{words[0]} failed")
    return time.perf_counter() - began, peak / 1e6


def main(
    recording: Path,
    /,
    sizes: tuple[int, ...] = (25_000, 250_000),
    commands: tuple[Literal["audit", "score", "fit"], ...] = ("audit", "score", "fit"),
) -> None:
    """Each command starts from a cold cache, so `score` labels the road too.

    Args:
        recording: It needs three cameras.
        sizes: How many rows to repeat it to.
        commands: Which to run.
    """
    rows, first_s = [], {}
    for size in sizes:
        with scratch() as folder:
            big = repeated(open_recordings([recording])[0], size, folder / "big")
            jobs = {
                "audit": [big],
                "score": ["--replay", big, "--conditions", "plain"],
                "fit": [big, "--out", folder / "m.keras"],
            }
            for words in ([name, *jobs[name]] for name in commands):
                seconds, memory_mb = watched(words)
                ratio = seconds / first_s.setdefault(words[0], seconds)
                cache_gb = sum(p.stat().st_size for p in folder.glob("copycar-cache/*/*/*")) / 1e9
                figures = f"{seconds:.1f}", f"{ratio:.1f}x", f"{memory_mb:.0f}", f"{cache_gb:.1f}"
                rows.append([f"{words[0]}, {size:,} rows", *figures])
                print(*rows[-1], file=sys.stderr)  # a later command may fail
    print(table(["Command", "Seconds", "Against the first", "Peak MB", "Cache GB"], rows))


if __name__ == "__main__":
    tyro.cli(main)
