"""What a recording holds, and how much of it can be learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drive.audit.agreement import Agreement
from drive.audit.crashes import Crash
from drive.audit.vetting import Findings, examine
from drive.calibration.result import Calibration
from drive.car.vehicle import wheel_rad
from drive.log.faults import MISSING, look_at
from drive.log.path import moving, reversing, runs
from drive.log.reader import assumed_step_s, in_order
from drive.log.recording import GAP_S, Recording

HISTOGRAM_EDGES = np.linspace(-1.05, 1.05, 22)
TRIM_ERROR_RAD = 0.015
STEERED = 0.005  # further than this from the usual steering
AROUND_ROWS = 100  # long enough for a crash to follow, and not to pass for a recovery clip


@dataclass(frozen=True)
class Audit:
    """Counts and means are over all the rows as logged, and rows are numbered as in the log."""

    log: str
    rows: int
    steering_mean: float
    speed_mean_mph: float
    duration_s: float | None  # None where the image names hold no times
    stretches: int | None
    frame_rate_hz: float | None
    cameras: int
    histogram: list[int]  # of steering, in bins 0.1 wide centred on -1, -0.9... 1
    left_share: float
    right_share: float
    keyboard: bool
    still_rows: int
    still_at: list[str]
    model_rows: int
    coach_rows: int
    skipped_rows: int
    repeated_rows: int
    missing_images: int
    broken_images: int
    duplicate_images: int  # other files with the same bytes
    faulty_examples: list[str]
    image_remedy: str  # for the commonest fault of the images, if they have any
    usable_rows: int
    usable_m: float  # driven in those rows, at full size
    steered_rows: int  # of those, in which the wheel is not where it usually is
    # Why the others are not, each under its first cause, besides the skipped and the repeated:
    # images, mismatch, model, crashes, still or reversing.
    lost_rows: dict[str, int]
    agreement: Agreement
    crashes: list[int]
    crash_details: list[Crash]
    calibration: Calibration | None  # unless its rig is Unity's, or was saved with it


def audit(logged: Sequence[Recording]) -> list[Audit]:
    """Of recordings from `as_logged`: one that is ready for use has lost the rows to count."""
    kept = [in_order(one.take(~one.left_out)) for one in logged]
    return list(map(_audit, logged, kept, examine(kept)))


def of_examined(recording: Recording, findings: Findings) -> Audit:
    """Of one that is ready for use. To be quick, only its centre images are checked."""
    return _audit(recording, recording, findings, cameras=slice(1))


def of_corrections(logged: Recording) -> Audit:
    """Of the seconds around those that a model did not drive, as the rest may be long."""
    near = np.convolve(~logged.by_model, np.ones(2 * AROUND_ROWS + 1))[AROUND_ROWS:-AROUND_ROWS]
    return audit([logged.take(near > 0)])[0]


def _audit(
    recording: Recording, kept: Recording, findings: Findings, cameras: slice = slice(None)
) -> Audit:
    steering, ordered = recording.steering, in_order(recording)
    waits = [np.diff(ordered.time_s[rows]) for rows in ordered.stretches()]
    steps_s = np.concatenate(waits) if recording.timed else np.empty(0)
    still = ~moving(recording)
    whole, faults, duplicates = look_at(recording, cameras)
    shown = np.isin(kept.rows, recording.rows[whole.reshape(len(recording), -1)[:, 0]])
    usable, lost_rows = _usable(kept, findings, shown)
    lost_rows["model"] += int(np.sum(recording.left_out & ~recording.skipped))
    taught = kept.steering[usable]
    usual = np.median(taught) if len(taught) else 0.0
    step_s = min(float(np.median(steps_s)), GAP_S) if len(steps_s) else assumed_step_s(recording)
    wheels_rad = wheel_rad(steering, recording.rig.vehicle)
    least_rad = TRIM_ERROR_RAD if recording.rig.calibrated else 0.0
    return Audit(
        log=str(recording.path),
        rows=len(recording),
        steering_mean=float(steering.mean()),
        speed_mean_mph=float(recording.speed_mph.mean()),
        duration_s=float(steps_s.sum()) if recording.timed else None,
        stretches=len(waits) if recording.timed else None,
        frame_rate_hz=float(1 / np.median(steps_s)) if len(steps_s) else None,
        cameras=int(recording.has_image[:, cameras].any(axis=0).sum()),
        histogram=np.histogram(steering, HISTOGRAM_EDGES)[0].tolist(),
        left_share=float(np.mean(wheels_rad < -least_rad)),
        right_share=float(np.mean(wheels_rad > least_rad)),
        keyboard=_by_keyboard(steering),
        still_rows=int(still.sum()),
        still_at=[
            f"{recording.rows[run.start]}:{recording.rows[run.stop - 1] + 1}"
            for run in runs(still)
            if run.stop - run.start >= 10
        ],
        model_rows=int(recording.by_model.sum()),
        coach_rows=int(recording.by_coach.sum()),
        skipped_rows=int(recording.skipped.sum()),
        repeated_rows=len(recording) - len(ordered),
        missing_images=faults.counts[MISSING],
        broken_images=faults.counts.total() - faults.counts[MISSING],
        duplicate_images=duplicates,
        faulty_examples=[f"{path} is {cause}" for path, cause in faults.examples.items()],
        image_remedy=faults.remedy() if faults.counts else "",
        usable_rows=len(taught),
        usable_m=float(kept.speed_mps[usable].sum() * step_s / recording.rig.scale),
        steered_rows=int(np.sum(np.abs(taught - usual) > STEERED)),
        lost_rows=lost_rows,
        agreement=findings.agreement,
        crashes=[crash.row for crash in findings.crashes],
        crash_details=findings.crashes,
        calibration=recording.calibration,
    )


def _usable(
    recording: Recording, findings: Findings, shown: np.ndarray
) -> tuple[np.ndarray, dict[str, int]]:
    causes = {
        "images": ~shown,
        "mismatch": findings.agreement.contradicted(recording.rows),
        "model": recording.by_model,
        "crashes": findings.cut,
        "still": ~moving(recording),
        "reversing": reversing(recording),
    }
    usable, counts = np.ones(len(recording), bool), {}
    for cause, lost in causes.items():
        counts[cause] = int(np.sum(usable & lost))
        usable &= ~lost
    return usable, counts


def _by_keyboard(steering: np.ndarray) -> bool:
    """A key ramps the wheel up and drops it to zero. A mouse or a stick can hold it partway."""
    partway = (steering[1:] != 0) & (np.abs(steering[1:]) < 1)
    if partway.sum() < 5:
        return False
    return bool(np.mean(np.diff(steering)[partway] == 0) < 0.05 and np.mean(steering == 0) > 0.25)
