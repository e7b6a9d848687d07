"""The one grade that `fit`, `score`, `report` and the dashboard give a model.

A grade is a prediction of how the model will drive, and `benchmarks/verdicts.py` measures it. So a
model is good only when enough road has been seen to rule out that it is bad.
"""

from typing import TYPE_CHECKING, Literal

from drive.audit.grading import ENOUGH_M
from drive.scoring import significance

if TYPE_CHECKING:
    from drive.scoring.results import ModelScore, WorldScore

Grade = Literal["good", "fair", "bad", "unjudged"]
Change = Literal["better", "worse", "level"]

# Lengths are at full size.
OFTEN_PER_KM = 3.0
ENOUGH_KM = ENOUGH_M / 1000  # a model that fails that often gets so far one time in twenty
LEAST_KM = 0.15  # on less, only repeated failure proves anything
CORNER_KM = 0.02  # a longer piece that is lost could hide the place where it fails
LOST_SHARE = 0.1  # of the road beyond ENOUGH_KM, which mostly shows the same places again
CRAWLING, SLOW = 0.5, 0.8  # of the pace that the road allows
SWERVING_M, WEAVING_M = 0.6, 0.38  # of sway
SHAKY = 0.15  # the mean change of steering from one frame to the next
CONSTANT = 0.02  # a range of steering, of half a degree in Unity

GRADES: dict[str, Grade] = {
    "unreadable": "unjudged",
    "stalls": "bad",
    "constant": "bad",
    "often": "bad",
    "crawls": "bad",
    "swerves": "bad",
    "strays": "fair",
    "slow": "fair",
    "weaves": "fair",
    "lost": "unjudged",
    "short": "unjudged",
    "straight": "unjudged",
    "throttle": "unjudged",
    "conditions": "fair",
    "rescued": "fair",
    "clean": "good",
}


def reason(model: "ModelScore") -> str:
    """The first of `GRADES` that holds, which decides the grade and what to do about it."""
    if model.problem:
        return "unreadable"
    worlds, km = model.everywhere, model.full_size_km
    lapped = all(world.whole_lap for world in model.laps or worlds)
    lost_km = model.lost_km / worlds[0].scale
    holds = {
        "stalls": model.stalls,
        "constant": model.first_interventions and model.steering_span < CONSTANT,
        "often": _often(model.worlds) or _often(model.laps),
        "crawls": model.pace < CRAWLING,
        "swerves": km >= LEAST_KM and model.sway_m >= SWERVING_M,
        "strays": km >= LEAST_KM and model.first_interventions,
        "slow": km >= LEAST_KM and model.pace < SLOW,
        "weaves": km >= LEAST_KM and weaves(model),
        "lost": lost_km > max(CORNER_KM, LOST_SHARE * (km - ENOUGH_KM)),
        "short": km < (LEAST_KM if lapped else ENOUGH_KM),
        "straight": model.steering_span < CONSTANT or not any(w.needs_steering for w in worlds),
        "throttle": all(world.first.throttle_ignored for world in worlds),
        "conditions": model.interventions,
        "rescued": model.rescues,
    }
    return next((name for name in GRADES if holds.get(name)), "clean")


def weaves(model: "ModelScore") -> bool:
    return model.sway_m >= WEAVING_M or model.jitter >= SHAKY


def _often(worlds: "list[WorldScore]") -> bool:
    """A rescue counts, as the car would have left the road without it."""
    count = sum(world.first.interventions + world.first.rescues for world in worlds)
    return count > 1 and count >= OFTEN_PER_KM * sum(one.first.km / one.scale for one in worlds)


def merit(model: "ModelScore") -> dict[str, float]:
    """What models are ranked by, the weightiest first. Less is better."""
    return {
        "stalls": model.stalls,
        "crawls": model.pace < CRAWLING,
        "interventions": model.interventions,
        "rescues": model.rescues,
        "weaves": weaves(model),
        "pace": int(10 * (1 - model.pace)),  # in tenths, or it would decide every tie
        "near": sum(world.interventions_1m or 0 for world in model.worlds),
        "offset": round(model.offset_m, 3),
    }


def change(model: "ModelScore", other: "ModelScore") -> Change:
    """How it differs from another on the same road, beyond noise."""
    own, theirs = merit(model), merit(other)
    gaps = {name: own[name] - theirs[name] for name in ("stalls", "crawls", "interventions")}
    if not significance.differ(model.by_block, other.by_block):
        gaps["interventions"] = 0
    spared = model.rescues - other.rescues
    gaps["rescues"] = spared * significance.counts_differ(model.rescues, other.rescues)
    # Only a wide gap counts in these, so that a hair either side of a limit does not.
    slower, wilder = other.pace - model.pace, model.sway_m - other.sway_m
    gaps["pace"] = slower if abs(slower) > 1 - SLOW else 0
    gaps["sway"] = wilder if abs(wilder) > WEAVING_M else 0
    gap = next(filter(None, gaps.values()), 0)
    return "worse" if gap > 0 else "better" if gap < 0 else "level"
