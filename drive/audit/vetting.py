"""What the frames say of recordings, and what training does about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from copycar.host.console import counted, listed, note
from copycar.host.errors import InputError
from copycar.host.parallel import one_opencv_thread
from drive.audit.agreement import Agreement, Mismatch, agreement, in_step, true_steering
from drive.audit.crashes import Crash, crashes
from drive.log.path import driven_m
from drive.log.recording import Recording
from drive.log.udacity.schema import SKIP_NAME

MOST_STEPS = 4000  # pairs of frames that are compared, in all the recordings together
LEAST_STEPS = 320  # but in each
MOST_NAMED = 6
MISMATCHES = {
    "negated": "is negated: it says left where the frames turn right",
    "constant": "is constant while the frames show the car turning",
    "shuffled": "is shuffled: it belongs to other frames",
    "out of step": "is out of step with the images",
    "unrelated": "does not match the turns that the frames show",
}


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
        if not len(recording):
            found.append(Findings(Agreement(), [], np.zeros(0, bool)))
            continue
        crashed, cut = crashes(recording)
        # Crashes everywhere may be a muddled speed column, which the frames must be free to expose.
        excused = cut & (cut.mean() < 0.5)
        steps = max(MOST_STEPS * len(recording) // total, LEAST_STEPS)
        found.append(Findings(agreement(recording, steps, excused), crashed, cut))
    return found


def vetted(recordings: Sequence[Recording], experiment: bool = False) -> list[Recording]:
    """With a steady lag corrected and the crashes left out. A log that its frames belie is refused.

    For an `experiment`, every row and label stays as it is, with the true steering beside it.
    """
    examined = list(zip(recordings, examine(recordings), strict=True))
    belied = [
        described(found.agreement.mismatches, f" in {one.origin}") + "."
        for one, found in examined
        if found.agreement.mismatches
    ]
    if experiment:
        for sentence in belied:
            note(f"warning: {sentence}")
        note("This is an experiment, so the labels are used as they are, crashes and all.")
        return [
            replace(one, true_steering=true_steering(one, found.agreement))
            for one, found in examined
        ]
    if belied:
        raise InputError(
            "\nAnd ".join(belied)
            + " A model would learn to drive off the road. Restore the log as "
            f"it was recorded, or write those rows in {SKIP_NAME} beside it. To train on these "
            "labels on purpose, add --experiment."
        )
    if not (kept := [one for one in (_mended(*pair) for pair in examined) if len(one)]):
        raise InputError(
            f"every row of {recordings[0].origin} belongs to a crash. Record again, or add "
            "--experiment to learn from them anyway."
        )
    return kept


@one_opencv_thread()
def for_replay(recordings: Sequence[Recording]) -> list[Recording]:
    """With the steering that the frames show, where the log's is false."""
    found = []
    for one in recordings:
        said = agreement(one, LEAST_STEPS, np.zeros(len(one), bool))  # a quick look first
        if said.mismatches or said.lag_rows:
            said = examine([one])[0].agreement
        if said.mismatches or said.lag_rows:
            fault = described(said.mismatches, f" in {one.name}")
            fault = fault or f"the steering in {one.name} is {lag_in_words(said.lag_rows)}"
            note(f"warning: {fault}. The replay follows the frames instead.")
            one = replace(one, steering=true_steering(one, said))
        found.append(one)
    return found


def described(mismatches: Sequence[Mismatch], where: str) -> str:
    return "; ".join(
        f"the steering of rows {ranges(one for one in mismatches if one.kind == kind)}{where} "
        + MISMATCHES[kind]
        for kind in dict.fromkeys(one.kind for one in mismatches)
    )


def ranges(spans: Iterable[Mismatch | Crash]) -> str:
    """As skip.txt takes them, with those that overlap joined."""
    joined: list[list[int]] = []
    for first, end in sorted((one.first, one.end) for one in spans):
        if joined and first <= joined[-1][1]:
            joined[-1][1] = max(end, joined[-1][1])
        else:
            joined.append([first, end])
    return listed([f"{first}:{end}" for first, end in joined], MOST_NAMED)


def lag_in_words(lag_rows: int) -> str:
    return f"{counted(abs(lag_rows), 'row')} {'ahead of' if lag_rows > 0 else 'behind'} the images"


def _mended(recording: Recording, found: Findings) -> Recording:
    if lag_rows := found.agreement.lag_rows:
        note(
            f"The steering of {recording.name} is out of step, {lag_in_words(lag_rows)}. "
            "Correcting that."
        )
    if found.cut.any():
        note(
            f"Leaving out {counted(int(found.cut.sum()), 'row')} of {recording.name} that lead "
            f"into {counted(len(found.crashes), 'crash or excursion', 'crashes or excursions')} "
            f"(rows {ranges(found.crashes)}), and keeping the recovery."
        )
    mended = in_step(recording, lag_rows)
    kept = mended.take(~np.isin(mended.rows, recording.rows[found.cut]))
    return replace(kept, cut_m=driven_m(mended) - driven_m(kept)) if found.cut.any() else kept
