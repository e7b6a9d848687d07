"""A recording's audit in words: its facts, its verdict, and what to do next."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from copycar.host.console import counted, listed
from copycar.host.names import short_names
from drive.audit.grading import Grade, Quality, mostly_without_images, quality
from drive.audit.summary import Audit
from drive.audit.vetting import MOST_NAMED, described, lag_in_words, ranges
from drive.log.udacity.schema import RIG_NAME, SKIP_NAME

BAR_WIDTH = 40
TRAIN = "Train a model on it."
TWO_LAPS = "Record two laps, one in each direction."


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    headline: str  # the gravest fault, and its size
    others: list[str]  # the lesser faults
    action: str

    def __str__(self) -> str:
        return " ".join([f"{self.grade.upper()}: {self.headline}", *self.others, self.action])


@dataclass(frozen=True)
class Graded(Audit):
    """An audit that prints."""

    grade: Grade
    faults: list[str]
    trainable: bool  # `fit` would find rows to learn from, and not refuse them
    verdict: str
    advice: list[str]  # the faults, any lesser points, and last the next action
    tips: list[str]  # those lesser points

    def __str__(self) -> str:
        lines = [self.log, *(f"  {name:<16}{value}" for name, value in facts(self))]
        lines += [*(f"    {example}" for example in self.faulty_examples), ""]
        lines.append("  Rows for each steering, from full left to full right")
        for place, count in enumerate(self.histogram, -10):
            bar = "#" * math.ceil(BAR_WIDTH * count / max(self.histogram))
            lines.append(f"  {place / 10:+.1f} {count:>7,} {bar}".rstrip())
        tips = [*(f"- {line}" for line in self.tips), ""] if self.tips else []
        return "\n".join([*lines, "", *tips, self.verdict])


def graded(found: Audit) -> Graded:
    judged, said, tips = quality([found]), verdict([found]), _tips(found)
    refused = found.agreement.mismatches or mostly_without_images(found)
    return Graded(
        **vars(found),
        grade=said.grade,
        faults=judged.faults,
        trainable=bool(found.steered_rows and not refused),
        verdict=str(said),
        advice=[said.headline, *said.others, *tips, said.action],
        tips=tips,
    )


def verdict(audits: Sequence[Audit]) -> Verdict:
    """Of one recording, or of several together."""
    judged = quality(audits)
    share = f"{judged.usable_rows:,} of {counted(judged.rows, 'row')}"
    size = f"Usable: {share} ({judged.usable_m / 1000:.2f} km)."
    if not judged.faults:
        told = any(one.agreement.correlation is not None for one in audits)
        others = [] if told else ["The frames show too few turns to tell if the steering is true."]
        return Verdict("good", f"A model can learn from this. {size}", others, TRAIN)
    names = short_names([Path(one.log).resolve().parent for one in audits])
    places = [f" in {name}" for name in names] if audits[1:] else [""]
    named = dict(zip(places, audits, strict=True))
    said = {fault: _fault(fault, judged, named) for fault in judged.faults}
    (first, action), *rest = said.values()
    if not action:  # `fit` copes with it
        action = next((remedy for _, remedy in rest if remedy), TRAIN)
    return Verdict(judged.grade, f"{first} {size}", [fault for fault, _ in rest], action)


def _fault(fault: str, judged: Quality, audits: dict[str, Audit]) -> tuple[str, str]:
    """What is wrong, and what to do. Each audit's key says which it is, if there are several."""
    count, bad = judged.lost_rows[fault], judged.grade == "bad"
    lost = f"{counted(count, 'row')} ({count / max(judged.rows, 1):.0%})"
    match fault:
        case "mismatch":
            return _mismatch(audits, bool(judged.usable_rows))
        case "images":
            return _images(audits, lost)
        case "crashes":
            again = TWO_LAPS if bad else "Record those places again, so that none is missing."
            if not count:  # a model or the coach was driving
                return f"{_crashes(audits)}.", ""
            return f"{_crashes(audits)}, which costs {lost}.", f"{_cuts(audits)} {again}"
        case "still" | "reversing":
            does = "stands still" if fault == "still" else "reverses"
            return f"The car {does} in {lost}, which `fit` leaves out.", TWO_LAPS if bad else ""
        case "model":
            take_over = "Take over in the dashboard while recording, or record in Training Mode."
            tune = "Fine-tune that model on the rest, with `fit --init`."
            return f"A model drove {lost}, which `fit` leaves out.", take_over if bad else tune
        case "frozen":
            said = "Many frames are copies, though the log says that the car was moving."
            return said, "Copy the recording again, or record again."
        case "straight":
            steered = counted(sum(one.steered_rows for one in audits.values()), "row")
            said = f"The wheel moves in only {steered}, so there is little to learn."
            return said, "Record laps with corners in both directions."
        case "scale":
            at = max(audits, key=lambda at: audits[at].agreement.factor)
            said = f"The frames{at} turn {audits[at].agreement.factor:.1f} times as far as logged."
            return said, f"Check the units of steering and speed, and any {RIG_NAME}."
        case "lag":
            lags = {at: one.agreement.lag_rows for at, one in audits.items()}
            said = "; ".join(f"{lag_in_words(lag)}{at}" for at, lag in lags.items() if lag)
            return f"The steering is out of step, {said}, which `fit` corrects.", ""
    if not judged.rows:
        return "Every row is skipped.", f"Take some lines out of {SKIP_NAME}."
    if bad:
        return "It is too short to train on.", TWO_LAPS
    return "It is less than a lap.", "It can fine-tune a model. To train one, record two laps."


def _mismatch(audits: dict[str, Audit], some_left: bool) -> tuple[str, str]:
    belied = {at: found for at, one in audits.items() if (found := one.agreement.mismatches)}
    said = "; ".join(described(found, at) for at, found in belied.items())
    rows = "; ".join(f"{ranges(found)}{at}" for at, found in belied.items())
    otherwise = f"cut rows {rows} with {SKIP_NAME}" if some_left else "record again"
    return f"{said[0].upper()}{said[1:]}.", f"Restore the log as it was recorded, or {otherwise}."


def _images(audits: dict[str, Audit], lost: str) -> tuple[str, str]:
    at = max(audits, key=lambda at: (mostly_without_images(one := audits[at]), _faulty(one)))
    worst = audits[at]
    how = "are absent" if worst.missing_images >= worst.broken_images else "cannot be used"
    if mostly_without_images(worst):
        return f"Most images{at} {how}.", worst.image_remedy or TWO_LAPS
    return f"The images of {lost} {how}.", "Copy the recording again, with all its images."


def _faulty(one: Audit) -> int:
    return one.missing_images + one.broken_images


def _crashes(audits: dict[str, Audit]) -> str:
    kinds = Counter(crash.kind for one in audits.values() for crash in one.crash_details)
    did = (f"{kind} {'once' if n == 1 else f'{n:,} times'}" for kind, n in kinds.most_common())
    return f"The car {' and '.join(did)}"


def _cuts(audits: dict[str, Audit]) -> str:
    rows = (f"{ranges(one.crash_details)}{at}" for at, one in audits.items() if one.crashes)
    return f"`fit` cuts rows {'; '.join(rows)}, and keeps each recovery."


def _tips(found: Audit) -> list[str]:
    turns = found.left_share + found.right_share
    lean = "left" if found.left_share > found.right_share else "right"
    points = [
        (
            turns and max(found.left_share, found.right_share) > 0.7 * turns,
            f"Most steering is to the {lean}. Mirroring evens that out, as would a lap back.",
        ),
        (
            found.keyboard,
            "Keys give spiky steering. The default recipe smooths it; baselines do not.",
        ),
        (
            found.image_remedy and not mostly_without_images(found),
            "`fit` skips missing and broken images.",
        ),
        (found.cameras == 1, "There is one camera, so views far from the line are less true."),
        (found.duration_s is None, "The image names hold no times, so 12.5 Hz is assumed."),
        (found.repeated_rows, "Rows that repeat an image are used once."),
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
    places = f", among them {listed(found.still_at, MOST_NAMED)}" if found.still_at else ""
    crashes = [f"row {row}" for row in found.crashes] or ["none found"]
    images = f"{found.missing_images:,} missing, {found.broken_images:,} broken"
    return [
        ("Rows", f"{found.rows:,} ({unused}, {found.repeated_rows:,} repeated)"),
        ("Driving", timing),
        ("Speed", f"{found.speed_mean_mph:.1f} mph on average"),
        ("Standing still", f"{found.still_rows:,} rows{places}"),
        ("Steering", f"mean {found.steering_mean:+.3f}; {lean}"),
        ("Frames", _agreement(found)),
        ("Crashes", listed(crashes, MOST_NAMED)),
        ("Cameras", str(found.cameras)),
        ("Images", f"{images}, {found.duplicate_images:,} duplicate"),
    ]


def _agreement(found: Audit) -> str:
    if (correlation := found.agreement.correlation) is None:
        return "cannot tell if the steering is true: they show too few plain turns"
    said = "contradict" if found.agreement.mismatches else "bear out"
    shifted = ", once it is in step" if found.agreement.lag_rows else ""
    return f"{said} the steering{shifted} (correlation {correlation:+.2f})"
