"""What a recording holds, and what to do about it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from copycar.host.console import counted
from drive.log.faults import MISSING, look_at
from drive.log.path import moving, runs
from drive.log.reader import in_order
from drive.log.recording import Recording
from drive.log.udacity.schema import SKIP_NAME

HISTOGRAM_EDGES = np.linspace(-1.05, 1.05, 22)
BAR_WIDTH = 40


@dataclass(frozen=True)
class Audit:
    """Counts and means are over all the rows as logged."""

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
    trainable: bool  # it has images, and rows in which a person or the coach steered a moving car
    advice: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [self.log, *(f"  {name:<16}{value}" for name, value in facts(self))]
        lines += [*(f"    {example}" for example in self.faulty_examples), ""]
        lines.append("  Rows for each steering, from full left to full right")
        for place, count in enumerate(self.histogram, -10):
            bar = "#" * math.ceil(BAR_WIDTH * count / max(self.histogram))
            lines.append(f"  {place / 10:+.1f} {count:>7,} {bar}".rstrip())
        return "\n".join([*lines, "", *(f"- {line}" for line in self.advice)])


def audit(recording: Recording) -> Audit:
    """Of a recording from `as_logged`: one that is ready for use has lost the rows to count."""
    steering, ordered = recording.steering, in_order(recording)
    waits = [np.diff(ordered.time_s[rows]) for rows in ordered.stretches()]
    steps_s = np.concatenate(waits) if recording.timed else np.empty(0)
    still = ~moving(recording)
    whole, faults, duplicates = look_at(recording, slice(None))
    mostly_unusable = whole.reshape(-1, 3)[:, 0].mean() < 0.5
    taught = ~(still | recording.by_model | recording.skipped)
    found = Audit(
        log=str(recording.path),
        rows=len(recording),
        steering_mean=float(steering.mean()),
        speed_mean_mph=float(recording.speed_mph.mean()),
        duration_s=float(steps_s.sum()) if recording.timed else None,
        stretches=len(waits) if recording.timed else None,
        frame_rate_hz=float(1 / np.median(steps_s)) if len(steps_s) else None,
        cameras=int(recording.has_image.any(axis=0).sum()),
        histogram=np.histogram(steering, HISTOGRAM_EDGES)[0].tolist(),
        left_share=float(np.mean(steering < 0)),
        right_share=float(np.mean(steering > 0)),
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
        trainable=bool(not mostly_unusable and steering[taught].any()),
    )
    if mostly_unusable:
        fault = "are absent" if found.missing_images >= found.broken_images else "cannot be used"
        about_images = [f"Most images {fault}. {faults.remedy()}"]
    elif faults.counts:
        about_images = ["`fit` skips missing and broken images. Copy the recording again for them."]
    else:
        about_images = []
    return replace(found, advice=about_images + _advice(found) or ["Nothing needs doing."])


def _by_keyboard(steering: np.ndarray) -> bool:
    """A key ramps the wheel up and drops it to zero. A mouse or a stick can hold it partway."""
    partway = (steering[1:] != 0) & (np.abs(steering[1:]) < 1)
    if partway.sum() < 5:
        return False
    return bool(np.mean(np.diff(steering)[partway] == 0) < 0.05 and np.mean(steering == 0) > 0.25)


def _advice(found: Audit) -> list[str]:
    turns = found.left_share + found.right_share
    lean = "left" if found.left_share > found.right_share else "right"
    points = [
        (found.rows < 800, "This is less than a lap. It can fine-tune; to train, record two."),
        (
            turns and max(found.left_share, found.right_share) > 0.7 * turns,
            f"Most steering is to the {lean}. Mirroring evens that out, as would a lap back.",
        ),
        (not turns, "The wheel never moves, so there is nothing to learn. Record some corners."),
        (
            found.keyboard,
            "Keys give spiky steering. The default recipe smooths it; baselines do not.",
        ),
        (
            found.still_rows > 0.05 * found.rows or found.still_at,
            "The default recipe ignores standing still. If those rows follow a crash, leave the "
            f"crash out too: write FIRST:END in {SKIP_NAME} beside the log.",
        ),
        (found.cameras == 1, "There is one camera, so views far from the line are less true."),
        (found.duration_s is None, "The image names hold no times, so 12.5 Hz is assumed."),
        (found.model_rows, "Rows that a model drove are not learnt from."),
        (found.repeated_rows, "Rows that repeat an image are used once."),
        (
            found.duplicate_images > 0.05 * found.rows * found.cameras,
            "Many images are copies: the simulator was paused, or files were duplicated.",
        ),
    ]
    return [text for applies, text in points if applies]


def facts(found: Audit) -> list[tuple[str, str]]:
    timing = "unknown"
    if found.duration_s is not None:
        timing = f"{found.duration_s // 60:.0f} min {found.duration_s % 60 // 1:.0f} s"
        timing += f" in {counted(found.stretches or 0, 'stretch', 'stretches')}"
        timing += f", at {found.frame_rate_hz:.1f} Hz" if found.frame_rate_hz else ""
    unused = f"{found.model_rows:,} by a model, {found.skipped_rows:,} skipped"
    if found.coach_rows:
        unused = f"{found.coach_rows:,} by the coach, {unused}"
    lean = f"{found.left_share:.0%} left, {found.right_share:.0%} right"
    if found.keyboard:
        lean += "; by keyboard"
    places = f" (rows {', '.join(found.still_at[:8])})" if found.still_at else ""
    images = f"{found.missing_images:,} missing, {found.broken_images:,} broken"
    return [
        ("Rows", f"{found.rows:,} ({unused}, {found.repeated_rows:,} repeated)"),
        ("Driving", timing),
        ("Speed", f"{found.speed_mean_mph:.1f} mph on average"),
        ("Standing still", f"{found.still_rows:,} rows{places}"),
        ("Steering", f"mean {found.steering_mean:+.3f}; {lean}"),
        ("Cameras", str(found.cameras)),
        ("Images", f"{images}, {found.duplicate_images:,} duplicate"),
    ]
