"""How closely the built-in car follows real Unity logs: its turning, and its speed.

    python -m benchmarks.car LAKE_RECORDING JUNGLE_RECORDING

A log holds no heading, so the true turn is how far the scene above the horizon moved.
"""

from pathlib import Path

import cv2
import numpy as np
import tyro

from copycar.host.console import table
from drive.car.camera import image_from_ray
from drive.car.pedals import GRAVITY_MPS2, RAMP_S
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH, TOP_SPEED_MPH
from drive.log.path import drives
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.sim.car import Car
from drive.sim.track import Track
from model import frames
from model.rig import CENTRE

TURN_ROWS, SPEED_ROWS = 5, 20  # about half a second, and two seconds
BEARINGS_RAD, RISES = np.linspace(-0.6, 0.6, 192), np.linspace(-0.33, -0.02, 48)
CLEAR_PEAK = 0.15  # of the phase correlation; below it the two frames do not match


def level_car() -> Car:
    car = Car(Track(1j * np.arange(0.0, 1000, 100), closed=False))
    car.time_s = RAMP_S
    return car


def seen_turns_rad(drive: Recording) -> np.ndarray:
    """From each row to the next, or NaN. On a cylinder, a turn is a plain shift."""
    bearings, rises = np.meshgrid(BEARINGS_RAD, RISES)
    camera = drive.rig.camera
    pixels = np.stack([np.sin(bearings), rises, np.cos(bearings)], -1) @ image_from_ray(camera).T
    places = (pixels[..., :2] / pixels[..., 2:]).astype(np.float32)
    window = cv2.createHanningWindow(bearings.shape[::-1], cv2.CV_32F)
    turns, before = np.full(len(drive), np.nan), None
    for row in range(len(drive)):
        frame, sky = frames.read_if_whole(drive.images[row, CENTRE], camera), None
        if frame is not None:
            sky = cv2.remap(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), places, None, cv2.INTER_LINEAR)
        if sky is not None and before is not None:
            (columns, _), peak = cv2.phaseCorrelate(np.float32(before), np.float32(sky), window)
            if peak > CLEAR_PEAK:
                turns[row] = -columns * (BEARINGS_RAD[1] - BEARINGS_RAD[0])
        before = sky
    return turns[1:]


def turning(drive: Recording) -> np.ndarray:
    """For each few rows: the yaw rate seen, the built-in car's, and the speed."""
    car, yaws_rad, waits_s = level_car(), [0.0], np.diff(drive.time_s)
    speeds_mps = drive.speed_mps[:-1]
    for steering, speed_mps, dt_s in zip(drive.steering, speeds_mps, waits_s, strict=False):
        car.speed_mps = speed_mps
        car.drive(Control(steering), dt_s)
        yaws_rad.append(car.pose.yaw_rad)
    steps = np.stack([seen_turns_rad(drive), np.diff(yaws_rad), speeds_mps * waits_s, waits_s], 1)
    sums = steps[: len(steps) // TURN_ROWS * TURN_ROWS].reshape(-1, TURN_ROWS, 4).sum(axis=1)
    return (sums[:, :3] / sums[:, 3:])[np.isfinite(sums[:, 0])]


def speeding(part: Recording) -> tuple[float, float, float, float]:
    """Errors in mph at its end: with no model, on the level, and on the best grade, also given."""
    car, speeds_mps = level_car(), part.speed_mps
    car.speed_mps, errors_mps = speeds_mps[0], []
    for row, dt_s in enumerate(np.diff(part.time_s)):
        car.drive(Control(0.0, part.throttle[row] - part.brake[row]), dt_s)
        errors_mps.append(car.speed_mps - speeds_mps[row + 1])
    lost_mps = GRAVITY_MPS2 * (part.time_s[1:] - part.time_s[0])  # to each unit of grade
    grade = lost_mps @ errors_mps / (lost_mps @ lost_mps)
    ends_mps = speeds_mps[0] - speeds_mps[-1], errors_mps[-1], errors_mps[-1] - grade * lost_mps[-1]
    return (*np.abs(ends_mps) / MPS_PER_MPH, abs(grade))


def main(recordings: tuple[Path, ...], /) -> None:
    turn_rows, speed_rows = [], []
    for recording in open_recordings(recordings):
        parts = [recording.take(rows) for rows in drives(recording)]
        seen, ours, speeds_mps = np.concatenate([turning(part) for part in parts]).T
        sideways_mps2 = np.abs(seen * speeds_mps)
        turn_rows.append(
            [
                str(recording.path),
                f"{np.corrcoef(seen, ours)[0, 1]:.3f}",
                f"{seen @ ours / (ours @ ours):.2f}",
                *(f"{np.degrees(np.sqrt(np.mean(one**2))):.1f}" for one in (seen, ours - seen)),
                f"{np.percentile(sideways_mps2, 99):.1f}",
            ]
        )
        windows = [
            part.take(slice(row, row + SPEED_ROWS))
            for part in parts
            for row in range(0, len(part) - SPEED_ROWS, SPEED_ROWS)
        ]
        # At the top speed, any model is right.
        *errors_mph, grades = np.array(
            [speeding(one) for one in windows if one.speed_mph.max() < TOP_SPEED_MPH - 0.5]
        ).T
        cells = [f"{np.median(one):.2f}" for one in errors_mph]
        speed_rows.append(
            [str(recording.path), str(len(grades)), *cells, f"{np.percentile(grades, 90):.0%}"]
        )
    header = "Correlation", "Real / ours", "RMS °/s", "RMS error °/s", "Sideways m/s², p99"
    print(table(["Yaw rate", *header], turn_rows), end="\n\n")
    header = "Stretches", "No model", "On the level", "Grade fitted", "Fitted grade, p90"
    print(table([f"Median mph error after {SPEED_ROWS} rows", *header], speed_rows))


if __name__ == "__main__":
    tyro.cli(main)
