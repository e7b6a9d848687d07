"""A recording's audit in words: its facts, its verdict, and what to do next."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from copycar.host.console import counted, listed
from copycar.host.names import short_names
from copycar.wording import calibration
from copycar.wording.advice import Advice
from drive.audit.agreement import Mismatch
from drive.audit.crashes import Crash
from drive.audit.grading import ENOUGH_M, Grade, Quality, mostly_without_images, quality
from drive.audit.summary import Audit
from drive.log.rigs import what_to_state
from drive.log.udacity.schema import RIG_NAME, SKIP_NAME

BAR_WIDTH, MOST_NAMED = 40, 6
TRAIN = Advice("Train a model on it.", "fit")
TWO_LAPS = Advice("Record two laps, one in each direction.")
CORRECT_AGAIN = Advice("Record the correction again, more slowly, and keep the car on the road.")
MISMATCHES = {
    "negated": "is negated: it says left where the frames turn right",
    "constant": "is constant while the frames show the car turning",
    "shuffled": "is shuffled: it belongs to other frames",
    "out of step": "is out of step with the images",
    "unrelated": "does not match the turns that the frames show",
}


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    fault: str  # the gravest
    size: str  # of what is usable
    others: list[str]  # the lesser faults
    advice: Advice

    @property
    def headline(self) -> str:
        return f"{self.fault} {self.size}"

    def __str__(self) -> str:
        return " ".join([f"{self.grade.upper()}: {self.headline}", *self.others, str(self.advice)])


@dataclass(frozen=True)
class Graded(Audit):
    """An audit that prints."""

    grade: Grade
    faults: list[str]
    trainable: bool  # `fit` would find rows to learn from, and not refuse them
    verdict: str
    advice: list[str]  # the faults, any lesser points, and last the next action
    tips: list[str]  # those lesser points
    on_page: dict[str, str]  # the headline and the verdict, as the dashboard puts them

    def __str__(self) -> str:
        lines = [self.log, *(f"  {name:<16}{value}" for name, value in facts(self))]
        lines += [*(f"    {example}" for example in self.faulty_examples), ""]
        sign = self.calibration.values.get("steering_sign", 1) if self.calibration else 1
        first, last = ("left", "right")[::sign]
        lines.append(f"  Rows for each steering, from full {first} to full {last}")
        for place, count in enumerate(self.histogram, -10):
            bar = "#" * math.ceil(BAR_WIDTH * count / max(self.histogram))
            lines.append(f"  {place / 10:+.1f} {count:>7,} {bar}".rstrip())
        tips = [*(f"- {line}" for line in self.tips), ""] if self.tips else []
        return "\n".join([*lines, "", *tips, self.verdict])


def graded(found: Audit) -> Graded:
    judged, said, tips = quality([found]), verdict([found]), _tips(found)
    refused = (
        "calibration" in judged.faults or found.agreement.mismatches or mostly_without_images(found)
    )
    return Graded(
        **vars(found),
        grade=said.grade,
        faults=judged.faults,
        trainable=bool(found.steered_rows and not refused),
        verdict=str(said),
        advice=[said.headline, *said.others, *tips, str(said.advice)],
        tips=tips,
        on_page={
            "headline": said.fault,
            "verdict": " ".join([said.headline, *said.others, said.advice.on_page]),
        },
    )


def verdict(audits: Sequence[Audit], tuning: bool = False) -> Verdict:
    """Of one recording, or of several together."""
    judged = quality(audits, tuning)
    share = f"{judged.usable_rows:,} of {counted(judged.rows, 'row')}"
    size = f"Usable: {share} ({judged.usable_m / 1000:.2f} km)."
    if not judged.faults:
        told = any(one.agreement.correlation is not None for one in audits)
        others = [] if told else ["The frames show too few turns to tell if the steering is true."]
        return Verdict("good", "A model can learn from this.", size, others, TRAIN)
    names = short_names([Path(one.log).resolve().parent for one in audits])
    places = [f" in {name}" for name in names] if audits[1:] else [""]
    named = dict(zip(places, audits, strict=True))
    said = {fault: _fault(fault, judged, named) for fault in judged.faults}
    first, *others = (fault for fault, _ in said.values())
    advice = next(filter(None, (advice for _, advice in said.values())), TRAIN)
    return Verdict(judged.grade, first, size, others, advice)


def _fault(fault: str, judged: Quality, audits: dict[str, Audit]) -> tuple[str, Advice | None]:
    """What is wrong, and what to do unless training copes. Each audit's key says which it is."""
    count, bad, by_model = judged.lost_rows[fault], judged.grade == "bad", judged.lost_rows["model"]
    lost = f"{counted(count, 'row')} ({count / max(judged.rows, 1):.0%})"
    if by_model and fault not in ("images", "model"):
        lost = f"{count:,} of the {counted(judged.rows - by_model, 'row')} of corrections"
    match fault:
        case "mismatch":
            return _mismatch(audits)
        case "calibration":
            return _uncalibrated(audits)
        case "stated":
            return _belied(audits)
        case "images":
            return _images(audits, lost)
        case "crashes":
            if not count:  # a model or the coach was driving
                return f"{_crashes(audits)}.", None
            return f"{_crashes(audits)}, which costs {lost}.", _after_crashes(judged, audits)
        case "still" | "reversing":
            does = "stands still" if fault == "still" else "reverses"
            again = Advice("Record it again, on the move.") if judged.corrections else TWO_LAPS
            return f"The car {does} in {lost}, which training leaves out.", again if bad else None
        case "model":
            take_over = "Take over in the dashboard while recording, or record in Training Mode."
            advice = Advice(take_over) if bad else _tuning("that model on the rest")
            return f"A model drove {lost}, which training leaves out.", advice
        case "frozen":
            said = "Many frames are copies, though the log says that the car was moving."
            return said, Advice("Copy the recording again, or record again.")
        case "straight":
            steered = counted(sum(one.steered_rows for one in audits.values()), "row")
            said = f"The wheel moves in only {steered}, so there is little to learn."
            return said, Advice("Record laps with corners in both directions.")
        case "scale":
            at = max(audits, key=lambda at: audits[at].agreement.factor)
            said = f"The frames{at} turn {audits[at].agreement.factor:.1f} times as far as logged."
            return said, Advice(f"Check the units of steering and speed, and any {RIG_NAME}.")
        case "lag":
            lags = {at: one.agreement.lag_rows for at, one in audits.items()}
            said = "; ".join(f"{lag_in_words(lag)}{at}" for at, lag in lags.items() if lag)
            return f"The steering is out of step, {said}, which training corrects.", None
    return _too_short(judged)


def _tuning(what: str) -> Advice:
    return Advice(f"Fine-tune {what}.", in_terminal="Name the model with `fit --init`.")


def _too_short(judged: Quality) -> tuple[str, Advice]:
    if not judged.rows:
        lines, rows = f"Take some lines out of {SKIP_NAME}.", "Put some rows back under Review."
        return "Every row is skipped.", Advice(lines, in_dashboard=rows)
    if judged.grade == "bad":
        longer = Advice("Record the place again, from 50 m before it until the road is straight.")
        return "It is too short to train on.", longer if judged.corrections else TWO_LAPS
    said = f"It is under the {ENOUGH_M / 1000:g} km that a model is judged by."
    start = Advice("Train on it for a start, and record more for a whole track.", "fit")
    return said, _tuning("a model on it") if judged.corrections else start


def _after_crashes(judged: Quality, audits: dict[str, Audit]) -> Advice:
    if judged.grade == "bad" and judged.corrections:
        return CORRECT_AGAIN
    rows = (f"{ranges(one.crash_details)}{at}" for at, one in audits.items() if one.crashes)
    cuts = f"Training cuts rows {'; '.join(rows)}, and keeps each recovery."
    if judged.grade == "bad":
        return Advice(f"{cuts} {TWO_LAPS}")
    if judged.corrections:
        return Advice(f"{cuts} Record those places again, before you fine-tune.")
    return Advice(f"{cuts} Train on it, and record those places again so that none is lost.", "fit")


def _uncalibrated(audits: dict[str, Audit]) -> tuple[str, Advice]:
    each = ((at, one.calibration) for at, one in audits.items())
    at, found = next((at, found) for at, found in each if found and found.fault)
    cause, _, remedy = found.fault.partition(". ")
    return f"The camera{at} cannot be calibrated, as {cause}.", Advice(
        f"{remedy}. {what_to_state(found)}"
    )


def _belied(audits: dict[str, Audit]) -> tuple[str, Advice]:
    each = ((at, one.calibration) for at, one in audits.items())
    at, found = next((at, found) for at, found in each if found and found.belied)
    return f"The camera{at} may be stated wrongly, as {found.belied}.", Advice(
        f"Correct that in {found.file}, unless the report's yellow line lies on the horizon."
    )


def _mismatch(audits: dict[str, Audit]) -> tuple[str, Advice]:
    belied = {at: found for at, one in audits.items() if (found := one.agreement.mismatches)}
    said = "; ".join(described(found, at) for at, found in belied.items())
    restore = "Restore the log as it was recorded, or"
    if all(audits[at].usable_rows for at in belied):
        rows = "; ".join(f"{ranges(found)}{at}" for at, found in belied.items())
        advice = Advice(
            f"{restore} leave out rows {rows}, in {SKIP_NAME} or the dashboard's Review."
        )
    else:
        advice = Advice(f"{restore} {'leave it out' if len(audits) > 1 else 'record again'}.")
    return f"{said[0].upper()}{said[1:]}.", advice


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


def _images(audits: dict[str, Audit], lost: str) -> tuple[str, Advice]:
    at = max(audits, key=lambda at: (mostly_without_images(one := audits[at]), _faulty(one)))
    worst = audits[at]
    how = "are absent" if worst.missing_images >= worst.broken_images else "cannot be used"
    if mostly_without_images(worst):
        return f"Most images{at} {how}.", Advice(worst.image_remedy or TWO_LAPS.action)
    again = Advice("Copy the recording again, with all its images.")
    return f"The images of {lost} {how}.", again


def _faulty(one: Audit) -> int:
    return one.missing_images + one.broken_images


def _crashes(audits: dict[str, Audit]) -> str:
    kinds = Counter(crash.kind for one in audits.values() for crash in one.crash_details)
    did = (f"{kind} {'once' if n == 1 else f'{n:,} times'}" for kind, n in kinds.most_common())
    return f"The car {' and '.join(did)}"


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
        (found.duration_s is None, "It holds no times, so 12.5 Hz is assumed, or 20 Hz in a tub."),
        (found.skipped_rows, "The table counts the skipped rows too, and the grade does not."),
        (found.repeated_rows, "Rows that repeat an image are used once."),
    ]
    return [text for applies, text in points if applies] + calibration.tips(found.calibration)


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
        ("Speed", calibration.speed(found.calibration, found.speed_mean_mph)),
        ("Standing still", f"{found.still_rows:,} rows{places}"),
        ("Steering", f"mean {found.steering_mean:+.3f}; {lean}"),
        ("Frames", _agreement(found)),
        ("Crashes", listed(crashes, MOST_NAMED)),
        ("Cameras", str(found.cameras)),
        ("Images", f"{images}, {found.duplicate_images:,} duplicate"),
        *(calibration.facts(found.calibration) if found.calibration else ()),
    ]


def _agreement(found: Audit) -> str:
    if (correlation := found.agreement.correlation) is None:
        return "cannot tell if the steering is true: they show too few plain turns"
    said = "contradict" if found.agreement.mismatches else "bear out"
    shifted = ", once it is in step" if found.agreement.lag_rows else ""
    return f"{said} the steering{shifted} (correlation {correlation:+.2f})"
