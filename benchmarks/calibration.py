"""How well a recording calibrates itself.

python -m benchmarks.calibration             # a lap in each of twenty made-up rigs
python -m benchmarks.calibration TUB...      # real ones, on frames that it was not shown

Rigs below 200 are for choosing thresholds, and no figure is reported from them.
"""

import json
import math
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import tyro

from benchmarks.running import scratch
from copycar.host.console import table
from drive.calibration.calibrating import STEPS_FOR_SPEED
from drive.calibration.sight import Viewer
from drive.car.units import MPS_PER_MPH
from drive.log.path import dead_reckon
from drive.log.reader import as_logged, in_order
from drive.log.recording import Recording
from drive.log.rigs import footage_of, with_rig
from drive.log.udacity.schema import RIG_NAME
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from drive.sim.world import Lap, LapStart
from model.rig import Rig

SIZES = (
    (160, 120),
    (224, 224),
    (320, 240),
    (320, 180),
    (256, 144),
    (640, 360),
    (200, 66),
    (128, 128),
)
THEMES: tuple[ThemeName, ...] = ("lake", "desert", "forest", "random", "mountain", "jungle")
WEAVE_M, BLOCK_S, SMOOTHED_S = 0.5, 10.0, 0.25


def any_rig(seed: int) -> dict:
    rng = np.random.default_rng(seed)
    width, height = SIZES[rng.integers(len(SIZES))]
    across_deg = rng.uniform(60, 125)
    up_deg = math.degrees(math.atan(math.tan(math.radians(across_deg / 2)) * height / width))
    return {
        "width": width,
        "height": height,
        "field_of_view_deg": across_deg,
        "pitch_deg": up_deg * rng.uniform(-0.1, 0.6),
        "bonnet_row": round(height * rng.choice([1, rng.uniform(0.8, 0.92)])),
        "camera_height_m": rng.uniform(0.9, 2.2),
        "camera_ahead_m": rng.uniform(1.2, 3),
        "wheelbase_m": rng.uniform(2.2, 3.4),
        "lock_deg": rng.uniform(20, 40),
        "steering_sign": int(rng.choice([1, 1, -1])),
        "steering_trim": rng.uniform(-0.15, 0.15),
        "yaw_lag_s": rng.uniform(0.05, 0.25),
    }


def lap_in(seed: int, folder: Path) -> tuple[Path, Rig, np.ndarray]:
    """A recording that does not say its rig, that rig, and the car's true heading in each row."""
    (file := folder / f"{seed}.json").write_text(json.dumps(any_rig(seed)))
    scene = Scene(seed, TrackOptions(THEMES[seed % len(THEMES)], rig=file))
    writer, speed_mps = LogWriter(folder / str(seed), scene.rig), (15, 22, 30)[seed % 5 % 3]
    speed_mps *= MPS_PER_MPH
    expert.record(scene, [expert.Clip(0, scene.track.length_m)], writer, speed_mps, WEAVE_M)
    (writer.folder / RIG_NAME).unlink()
    driver = expert.Expert(scene.track, speed_mps, WEAVE_M, rig=scene.rig)
    start = LapStart(speed_mps=driver.speed_mps(0))
    lap = Lap(scene, start=start, step_s=expert.STEP_S, to_m=scene.track.length_m)
    return writer.folder, scene.rig, np.array([lap.car.pose.yaw_rad for _ in driver.drive(lap)])


def misses(found: Recording, rig: Rig, yaw_rad: np.ndarray) -> tuple[float, float]:
    """Of the horizon, in frame heights, and of the turn over the next second, as a share."""
    if found.uncalibrated:
        return math.inf, math.inf
    rows = round(1 / expert.STEP_S)
    foretold, true = (one[rows:] - one[:-rows] for one in (dead_reckon(found)[:, 2], yaw_rad))
    horizon = abs(found.rig.camera.horizon_row - rig.camera.horizon_row) / rig.camera.height
    return horizon, float(np.abs(foretold - true).sum() / np.abs(true).sum())


def made_up(seeds: range, folder: Path) -> None:
    rows, results = [], []
    for seed in seeds:
        place, rig, yaw_rad = lap_in(seed, folder)
        began_s = time.process_time()
        (logged,) = as_logged([place])
        took_s, camera = time.process_time() - began_s, logged.rig.camera
        blind = with_rig(replace(logged, speed_logged=False), in_order)
        results.append([*misses(logged, rig, yaw_rad), *misses(blind, rig, yaw_rad)])
        claimed = logged.calibration.errors.get("turn", math.nan) if logged.calibration else 0
        rows.append(
            [
                f"{seed} {THEMES[seed % len(THEMES)]} {camera.width}x{camera.height}",
                *(f"{one:.1%}" for one in (*results[-1], claimed)),
                f"{camera.focal_px / rig.camera.focal_px:.2f}",
                f"{camera.bonnet_row - rig.camera.bonnet_row:+d}",
                f"{took_s:.1f}",
            ]
        )
    met = (np.array(results) <= [0.02, 0.1, 0.02, 0.1]).sum(axis=0)
    rows.append(["median", *(f"{one:.1%}" for one in np.median(results, axis=0)), *[""] * 4])
    rows.append(["within 2% and 10%", *map(str, met), *[""] * 4])
    header = ["Rig", "horizon", "turn", "no speed: horizon", "turn", "claimed", "focal", "bonnet"]
    print(table([*header, "CPU s"], rows))


def held_out(typed: Path) -> list[str]:
    """It calibrates from every other block of time. The rest has three witnesses.

    Dense flow is the yardstick, but it loses a turn of more than a tenth of the frame, and slides
    along stripes. A matched block has only the second fault. Tracked patches have neither, but they
    are the calibration's own kind of sight, though here of the other frames alone.
    """
    began_s = time.process_time()
    (whole,) = as_logged([typed])
    took_s, whole = time.process_time() - began_s, in_order(whole.take(~whole.left_out))
    unseen = np.arange(len(whole)) * np.median(np.diff(whole.time_s)) // BLOCK_S % 2 == 1
    log = with_rig(replace(whole, deleted=unseen), in_order)
    turns = np.full((3, len(log)), np.nan)
    for rows in log.stretches():
        turns[0, rows.start + 1 : rows.stop] = np.diff(dead_reckon(log.take(rows))[:, 2])
    for at in np.flatnonzero(unseen[1:] & unseen[:-1])[:4000] + 1:
        turns[1:, at] = _swings(*log.images[at - 1 : at + 1, 0], log.rig.camera.horizon_row)
    count = round(SMOOTHED_S / np.median(np.diff(log.time_s)))
    smooth = np.array([np.convolve(one, np.ones(count)) for one in turns])
    shown = np.isfinite(smooth).all(axis=0)
    others = footage_of(replace(whole, deleted=~unseen), log.rig.camera.shape[1::-1])
    sight = Viewer(others, log.rig.camera.bonnet_row, {}).sight(STEPS_FOR_SPEED)
    foretold = [turns[0, first + 1 : last + 1].sum() for first, last in sight.pairs]
    found = *np.corrcoef(smooth[:, shown])[0, 1:], np.corrcoef(foretold, sight.turn_rad)[0, 1]
    return [str(typed), *(f"{one:.3f}" for one in found), f"{shown.sum():,}", f"{took_s:.1f}"]


def _swings(before: str, after: str, horizon_row: float) -> tuple[float, float]:
    first, second = (cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in (before, after))
    if first is None or second is None:
        return math.nan, math.nan
    field = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(first, second, None)
    height, width = first.shape
    top = max(round(horizon_row) - height // 8, 0)
    band, third = slice(top, top + height // 3), width // 3
    flow = np.median(field[band, width // 4 : -width // 4, 0])
    alike = cv2.matchTemplate(second[band], first[band][3:-3, third:-third], cv2.TM_CCOEFF_NORMED)
    finer = cv2.resize(alike.max(axis=0)[None], None, fx=8, fy=1, interpolation=cv2.INTER_CUBIC)
    return -float(flow), third - float(finer.argmax()) / 8


def main(real: tuple[Path, ...] = (), /, first_rig: int = 200, rigs: int = 20) -> None:
    with scratch() as folder:
        if real:
            header = ["Recording", "dense flow", "matched block", "tracked patches", "steps"]
            print(table([*header, "CPU s"], list(map(held_out, real))))
        else:
            made_up(range(first_rig, first_rig + rigs), folder)


if __name__ == "__main__":
    tyro.cli(main)
