"""Recordings vetted aloud: what is mended or left out, and what is refused."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from copycar.wording.advice import Advice
from copycar.wording.calibration import in_brief
from copycar.wording.recordings import described, lag_in_words, ranges, verdict
from drive.audit import vetting
from drive.audit.grading import LEAST_CORRECTION_M, quality
from drive.audit.summary import of_examined
from drive.audit.vetting import Findings
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.rigs import refuse_uncalibrated
from model.rig import Rig
from training.steering.data.split import to_learn_from

ON_PURPOSE = "To train on these labels on purpose, add --experiment."
SAID_ANYWAY = ("mismatch", "images", "model")  # faults for which training has its own messages


def for_training(
    typed: Sequence[Path],
    model_rows: bool = False,
    experiment: bool = False,
    tuning: bool = False,
    spare: Rig | None = None,
) -> tuple[list[Recording], Advice | None]:
    """Every recording that a user names for learning is opened here."""
    kept, mend_first = vetted_aloud(open_recordings(typed, spare), model_rows, experiment, tuning)
    return to_learn_from(kept, model_rows), mend_first


def vetted_aloud(
    recordings: Sequence[Recording],
    model_rows: bool = False,
    experiment: bool = False,
    tuning: bool = False,
) -> tuple[list[Recording], Advice | None]:
    """What is left of them, and what to do about them if `audit` grades them bad for this use."""
    _say_calibrations(recordings)
    findings = vetting.examine(recordings)
    learnt = [replace(one, by_model=one.by_model & (not model_rows)) for one in recordings]
    audits = list(map(of_examined, learnt, findings))
    judged, said = quality(audits, tuning), verdict(audits, tuning)
    fault = judged.faults[0] if judged.grade == "bad" else ""
    if experiment:
        for sentence in _belied(recordings, findings):
            note(f"warning: {sentence}")
        note("This is an experiment, so the labels are used as they are, crashes and all.")
    elif belied := _belied(recordings, findings):
        harm = f" A model would learn to drive off the road. {said.advice} {ON_PURPOSE}"
        raise InputError("\nAnd ".join(belied) + harm)
    elif fault == "crashes" and judged.usable_m < LEAST_CORRECTION_M:
        raise InputError(f"too little is left. {said.headline} {said.advice} {ON_PURPOSE}")
    else:
        for recording, found in zip(recordings, findings, strict=True):
            _say_mending(recording, found)
    kept = vetting.vetted(recordings, findings, experiment)
    if not fault or fault in SAID_ANYWAY or (experiment and fault == "crashes"):
        return kept, None
    which = "these recordings are" if recordings[1:] else "this recording is"
    note(f"warning: {which} graded bad. {said.headline} {said.advice}")
    return kept, said.advice


def for_replay(recordings: Sequence[Recording]) -> list[Recording]:
    """With the steering that the frames show, where the log's is false."""
    _say_calibrations(recordings)
    found = []
    for one, said in map(vetting.true_to_frames, recordings):
        if said.mismatches or said.lag_rows:
            fault = described(said.mismatches, f" in {one.name}")
            fault = fault or f"the steering in {one.name} is {lag_in_words(said.lag_rows)}"
            note(f"warning: {fault}. The replay follows the frames instead.")
        found.append(one)
    return found


def _say_calibrations(recordings: Sequence[Recording]) -> None:
    refuse_uncalibrated(recordings)
    for one in recordings:
        if one.calibration:
            note(in_brief(one.name, one.calibration))


def _belied(recordings: Sequence[Recording], findings: Sequence[Findings]) -> list[str]:
    return [
        described(found.agreement.mismatches, f" in {one.origin}") + "."
        for one, found in zip(recordings, findings, strict=True)
        if found.agreement.mismatches
    ]


def _say_mending(recording: Recording, found: Findings) -> None:
    if lag_rows := found.agreement.lag_rows:
        note(
            f"The steering of {recording.name} is out of step, {lag_in_words(lag_rows)}. "
            "Correcting that."
        )
    if cut := int(found.cut.sum()):
        note(
            f"Leaving out {counted(cut, 'row')} of {recording.name} that lead "
            f"into {counted(len(found.crashes), 'crash or excursion', 'crashes or excursions')} "
            f"(rows {ranges(found.crashes)}), and keeping the recovery."
        )
