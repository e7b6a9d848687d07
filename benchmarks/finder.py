"""The time to find and name the signs in a photo, beside OpenCV's MSER on the same photos.

MSER is the classic first step of a sign detector. It proposes regions, and names none.
"""

import time
from pathlib import Path

import cv2
import numpy as np
import tyro

from copycar.api.signs import find
from copycar.host.console import table
from training.signs.photos import load_whole, photos_in


def main(photos: Path, /, count: int = 50) -> None:
    """`photos` is a folder, such as GTSDB's test frames."""
    files, mser = photos_in([photos])[:count], cv2.MSER.create()
    ways = {
        "copycar.signs.find": find,
        "MSER": lambda file: mser.detectRegions(cv2.cvtColor(load_whole(file), cv2.COLOR_RGB2GRAY)),
    }
    find(files[0])
    times_ms = np.empty((len(files), len(ways), 2))
    for file, row in zip(files, times_ms, strict=True):
        for way, cell in zip(ways.values(), row, strict=True):
            began = np.array([time.perf_counter(), time.process_time()])
            way(file)
            cell[:] = 1000 * ([time.perf_counter(), time.process_time()] - began)
    median, slow = np.percentile(times_ms, (50, 95), axis=0)
    rows = [
        [name, *(f"{ms:.0f}" for ms in (median[at, 0], slow[at, 0], median[at, 1]))]
        for at, name in enumerate(ways)
    ]
    print(table(["From the file", "Median ms", "95th percentile", "Median CPU ms"], rows))
    print(f"Finding takes {median[0, 0] / median[1, 0]:.2f} of MSER's time.")


if __name__ == "__main__":
    tyro.cli(main)
