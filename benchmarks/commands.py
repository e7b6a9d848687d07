"""Each command as a user calls it, and how time and memory grow with the rows."""

import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import psutil
import tyro

from benchmarks.running import COPYCAR, copycar, scratch
from drive.log import schema
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.sim.scene import Scene
from drive.sim.setting import Setting
from model import frames, store
from model.console import table


def everyday(recording: Path, /) -> None:
    """Ratios are to a bare Python start, or to the time that the recording took to drive."""
    driven_s = sum(
        one.time_s[s][-1] - one.time_s[s][0]
        for one in open_recordings([recording])
        for s in one.stretches()
    )
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    python_s, model, rows = time.perf_counter() - began, store.shipped("steering"), []
    for words in (
        "--help",
        "fit --help",
        "fit nowhere",
        "drive nothing.keras",
        "signs fit nowhere",
    ):
        seconds = min(copycar(*words.split(), check=False)[1] for _ in range(3))
        rows.append([words, f"{seconds:.2f}", f"{seconds / python_s:.0f}x Python's start"])
    with scratch() as folder:
        jobs = {
            "audit": ["audit", recording],
            "score, plain": ["score", "--replay", recording, "--conditions", "plain"],
            "score, five conditions": ["score", "--replay", recording],
            "video": ["video", recording, "--out", folder / "a.mp4"],
            "video --model": ["video", recording, "--model", model, "--out", folder / "b.mp4"],
            "report": ["report", recording, model, "--out", folder / "a.html"],
        }
        for name, words in jobs.items():
            seconds = copycar(*words)[1]
            rows.append([name, f"{seconds:.2f}", f"{driven_s / seconds:.0f}x real time"])
    rows.append(["demo, until it drives", f"{_demo_start_s():.2f}", ""])
    rows.append(["1,000 simulator frames, as JPEG", f"{_render_s(1000):.2f}", "one core"])
    print(table(["Command", "Seconds", ""], rows))


def _demo_start_s() -> float:
    began, pipes = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COPYCAR, "demo", "--fast"], text=True, **pipes) as demo:
        next(line for line in demo.stderr if "Connected: driving" in line)
        seconds = time.perf_counter() - began
        demo.terminate()
    return seconds


def _render_s(count: int) -> float:
    cv2.setNumThreads(1)
    scene, began = Scene(0, Setting()), time.perf_counter()
    for along_m in range(count):
        frames.encode(scene.view(scene.track.pose_at(along_m), along_m))
    return time.perf_counter() - began


def growth(recording: Path, /, sizes: tuple[int, ...] = (25_000, 250_000)) -> None:
    """On the recording repeated, with linked centre images. `fit` runs one short epoch."""
    rows = []
    for size in sizes:
        with scratch() as folder:
            big = _repeated(open_recordings([recording])[0], size, folder / "big")
            brief = ["--epochs", 1, "--epoch-samples", 5000]
            for words in (
                ["audit", big],
                ["fit", big, "--out", folder / "m.keras", *brief],
                ["score", "--replay", big, "--conditions", "plain"],
            ):
                seconds, memory_mb = _watched(words)
                rows.append([f"{words[0]}, {size:,} rows", f"{seconds:.1f}", f"{memory_mb:.0f}"])
    print(table(["Command", "Seconds", "Peak MB, without mapped files"], rows))


def _repeated(recording: Recording, size: int, folder: Path) -> Path:
    (folder / schema.IMAGE_FOLDER).mkdir(parents=True)
    with (folder / schema.LOG_NAME).open("w") as log:
        for number in range(size):
            lap, at = divmod(number, len(recording))
            name = schema.image_name(
                "center", datetime(2020, 1, 1) + timedelta(seconds=number / 10 + lap)
            )
            os.symlink(
                os.path.abspath(recording.images[at, 0]), folder / schema.IMAGE_FOLDER / name
            )
            log.write(f"IMG/{name},,,{recording.steering[at]},1,0,{recording.speed_mph[at]}\n")
    return folder


def _watched(words: list) -> tuple[float, float]:
    began, peak, silent = time.perf_counter(), 0, subprocess.DEVNULL
    process = psutil.Popen([*COPYCAR, *map(str, words)], stdout=silent, stderr=silent)
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{words[0]} failed")
    return time.perf_counter() - began, peak / 1e6


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"everyday": everyday, "growth": growth})
