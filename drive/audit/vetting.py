"""What the frames say of recordings, and what training does about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from copycar.host.parallel import one_opencv_thread
from drive.audit.agreement import Agreement, agreement, in_step, true_steering
from drive.audit.crashes import Crash, crashes
from drive.log.path import driven_m
from drive.log.recording import Recording

MOST_STEPS = 4000  # pairs of frames that are compared, in all the recordings together
LEAST_STEPS = 320  # but in each


@dataclass(frozen=True)
class Findings:
    agreement: Agreement
    crashes: list[Crash]
    cut: np.ndarray  # the rows that lead into a crash, or lie between it and the recovery


@one_opencv_thread()
def examine(recordings: Sequence[Recording]) -> list[Findings]:
    """They must be in order, and still have the rows that a model drove."""
    found, total = [], sum(map(len, recordings))
    for recording in recordings:
        if not len(recording) or recording.uncalibrated:
            found.append(Findings(Agreement(), [], np.zeros(len(recording), bool)))
            continue
        crashed, cut = crashes(recording)
        # Crashes everywhere may be a muddled speed column, which the frames must be free to expose.
        excused = cut & (cut.mean() < 0.5)
        steps = max(MOST_STEPS * len(recording) // total, LEAST_STEPS)
        found.append(Findings(agreement(recording, steps, excused), crashed, cut))
    return found


def vetted(
    recordings: Sequence[Recording], findings: Sequence[Findings], experiment: bool = False
) -> list[Recording]:
    """With a steady lag corrected, and without the crashes or a log that its frames belie.

    For an `experiment`, every row and label stays as it is, with the true steering beside it.
    """
    examined = list(zip(recordings, findings, strict=True))
    if experiment:
        return [
            replace(one, true_steering=true_steering(one, found.agreement))
            for one, found in examined
        ]
    mended = (_mended(one, found) for one, found in examined if not found.agreement.mismatches)
    return [one for one in mended if len(one)]


@one_opencv_thread()
def true_to_frames(recording: Recording) -> tuple[Recording, Agreement]:
    """With the steering that the frames show, where the log's is false."""
    said = agreement(recording, LEAST_STEPS, np.zeros(len(recording), bool))  # a quick look first
    if said.mismatches or said.lag_rows:
        said = examine([recording])[0].agreement
    if said.mismatches or said.lag_rows:
        recording = replace(recording, steering=true_steering(recording, said))
    return recording, said


def _mended(recording: Recording, found: Findings) -> Recording:
    mended = in_step(recording, found.agreement.lag_rows)
    kept = mended.take(~np.isin(mended.rows, recording.rows[found.cut]))
    return replace(kept, cut_m=driven_m(mended) - driven_m(kept)) if found.cut.any() else kept
