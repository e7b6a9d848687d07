"""The grade of one recording, or of several that would be trained on together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # `score --help` loads this file
    from drive.audit.summary import Audit

Grade = Literal["good", "fair", "bad"]

LEAST_M = 100.0
ENOUGH_M = 1000.0  # to judge a model by, so a shorter recording cannot give a good one
LEAST_CORRECTION_M = 25.0  # one rescue is a few seconds, and that can mend a corner
NOTABLE_SHARE, RUINOUS_SHARE = 0.1, 1 / 3  # of the rows, lost to one cause
LOST_IMAGES_SHARE = 0.02
STEERED_SHARE = 0.03  # real keyboard laps have a fifth or more
FROZEN_SHARE = 0.3


@dataclass(frozen=True)
class Quality:
    grade: Grade
    # The gravest first: a cause in `lost_rows`, calibration, stated, frozen, straight, short, lag
    # or scale.
    faults: list[str]
    rows: int  # that are neither skipped nor repeated
    usable_rows: int
    usable_m: float
    lost_rows: Counter[str]
    corrections: bool  # they are to mend a model, and so need not be long


def quality(audits: "Sequence[Audit]", tuning: bool = False) -> Quality:
    """Bad if `fit` would refuse them, or be left with too little. Fair if they could be better."""
    lost: Counter[str] = sum((Counter(one.lost_rows) for one in audits), Counter())
    usable, usable_m = (sum(one.usable_rows for one in audits), sum(one.usable_m for one in audits))
    rows = usable + lost.total()
    corrections = tuning or any(one.model_rows or one.coach_rows for one in audits)
    least_m = LEAST_CORRECTION_M if corrections else LEAST_M
    faults: dict[str, Grade] = {}
    if any(one.agreement.mismatches for one in audits):
        faults["mismatch"] = "bad"
    # A model's rows are only the way to a correction, and must not hide what spoilt that.
    for cause, count in sorted(lost.most_common(), key=lambda one: one[0] == "model"):
        among = rows if cause in ("images", "model") else rows - lost["model"]
        if count and count >= among * (LOST_IMAGES_SHARE if cause == "images" else NOTABLE_SHARE):
            enough_m = least_m if corrections and cause != "images" else ENOUGH_M
            ruinous = count >= RUINOUS_SHARE * among and usable_m < enough_m
            faults.setdefault(cause, "bad" if ruinous else "fair")
    if any(map(mostly_without_images, audits)):
        faults["images"] = "bad"
    if any(map(_frozen, audits)):
        faults["frozen"] = "bad"
    steered = sum(one.steered_rows for one in audits)
    if not tuning and usable_m >= least_m and steered < STEERED_SHARE * usable:
        faults["straight"] = "bad"
    if any(one.crashes for one in audits):
        faults.setdefault("crashes", "fair")
    if any(one.agreement.lag_rows for one in audits):
        faults["lag"] = "fair"
    if any(one.agreement.factor > 1 for one in audits):  # fog and darkness can make it less
        faults["scale"] = "fair"
    if usable_m < ENOUGH_M and "bad" not in faults.values():
        faults["short"] = "bad" if usable_m < least_m else "fair"
    if any(one.calibration and one.calibration.belied for one in audits):
        # It leads, as the other faults may come only of the wrong rig.
        faults = {"stated": "bad" if "bad" in faults.values() else "fair", **faults}
    if any(one.calibration and one.calibration.fault for one in audits):
        # Without a rig and a speed, only the images can be judged.
        faults = {"images": "bad"} if faults.get("images") == "bad" else {"calibration": "bad"}
    ordered = sorted(faults, key=lambda fault: faults[fault] != "bad")
    grade = faults[ordered[0]] if faults else "good"
    return Quality(grade, ordered, rows, usable, usable_m, lost, corrections)


def mostly_without_images(one: "Audit") -> bool:
    return 2 * one.lost_rows["images"] > one.usable_rows + sum(one.lost_rows.values())


def _frozen(one: "Audit") -> bool:
    """A parked car's frames may be copies, but not a moving one's."""
    return one.duplicate_images > (one.still_rows + FROZEN_SHARE * one.rows) * one.cameras
