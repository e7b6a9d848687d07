"""How fast the built-in simulator draws on one core, and how long it takes to start.

python -m benchmarks.render
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import get_args

import cv2
import numpy as np

from benchmarks.running import scratch
from copycar.host.console import table
from drive.closed_loop import weather
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from drive.sim.views import random_views
from model import frames
from model.rig import UNITY_TRAINING
from model.view import View

VIEW = View(top=20, bottom=132, height=56, width=160, shrink=2)
COUNT = 640
FIRST_FRAME = "from drive.sim.scene import Scene, TrackOptions; Scene(1, TrackOptions('jungle'))"


def per_second(work: Callable[[], object]) -> float:
    """The middle of three runs, by processor time."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return COUNT / float(np.median(seconds))


def frame_at(scene: Scene, along_m: float) -> np.ndarray:
    return scene.view(Body(scene.track.pose_at(along_m), along_m))


def lap_rate(scene: Scene) -> float:
    places_m = np.linspace(0, scene.track.length_m, COUNT)
    return per_second(lambda: sum(len(frame_at(scene, at_m)) for at_m in places_m))


def main() -> None:
    cv2.setNumThreads(1)
    scenes = {theme: Scene(1, TrackOptions(theme)) for theme in get_args(ThemeName)}
    jpeg = frames.encode(frame_at(scenes["jungle"], 0))
    images, rng = random_views(0, COUNT, VIEW, UNITY_TRAINING).images, np.random.default_rng(0)
    baseline = per_second(lambda: sum(len(frames.decode(jpeg)) for _ in range(COUNT)))
    rates = {
        "Decoding a frame's JPEG": baseline,
        **{f"320x160 frames, {theme}": lap_rate(scene) for theme, scene in scenes.items()},
        "160x56 views of fresh scenes": per_second(
            lambda: random_views(1, COUNT, VIEW, UNITY_TRAINING)
        ),
        "Weather on such a view": per_second(lambda: weather.at_random(images, VIEW, rng, 1)),
    }
    rows = [[name, f"{rate:,.0f}", f"{baseline / rate:.1f}"] for name, rate in rates.items()]
    print(table(["On one core", "Each second", "Cost in decodings"], rows))
    with scratch() as folder:
        for title in "with compiling", "once compiled":
            began = time.perf_counter()
            cold = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
            subprocess.run([sys.executable, "-c", FIRST_FRAME], env=cold, check=True)
            print(f"From launch to a first frame, {title}: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main()
