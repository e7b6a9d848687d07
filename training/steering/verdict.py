"""Judge a freshly trained model by letting it drive. Its card keeps the verdict."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drive.car.state import clamp
from drive.control import drivers
from drive.log.recording import Recording
from drive.replay.replayable import NothingToDrive
from drive.scoring.entrants import Entrant
from drive.scoring.judging import QUICK, judge
from drive.scoring.results import ModelScore
from model.runtime import Network
from training.loop.job import Describe, Failed

CONSTANT = 1e-3  # a range of steering below this moves no car
MOST_ROWS, MOST_ROWS_COMPARED = 2400, 800
MOST_UNREAD = 0.25
GRADES = ("bad", "fair", "good", "unjudged")  # a model gets the first that any trial gives it


@dataclass(frozen=True)
class Rows:
    """What a training run learnt from and held out, and the same of its parent's data."""

    trained: Sequence[Recording]
    held_out: Sequence[Recording]
    old_trained: Sequence[Recording] = ()
    old_held_out: Sequence[Recording] = ()
    generated: Sequence[Recording] = ()  # held-out roads of the rehearsal


@dataclass(frozen=True)
class Driven:
    name: str
    before: ModelScore | None
    after: ModelScore
    trained_on: bool = False
    own_road: bool = True  # false where the model was never meant to drive

    @property
    def grade(self) -> str:
        """A clean drive through what it was trained on proves nothing."""
        flattered = self.trained_on and self.after.grade == "good"
        return "unjudged" if flattered else self.after.grade

    def for_card(self) -> dict[str, Any]:
        about = {"name": self.name, "trained_on": self.trained_on, "km": self.after.km}
        before = self.before.for_card() if self.before else None
        return about | {"before": before, "after": self.after.for_card()}


@dataclass(frozen=True)
class Outcome:
    driven: list[Driven]
    tuned: bool

    @property
    def worse(self) -> list[str]:
        return [one.name for one in self.driven if one.before and one.after.worse_than(one.before)]

    @property
    def grade(self) -> str:
        grades = {one.grade for one in self.driven if one.own_road}
        return "worse" if self.worse else min(grades, key=GRADES.index, default="unjudged")


def check_steers(network: Network, frames: np.ndarray) -> None:
    driver, views = drivers.as_function(network), (*frames, *frames[:, :, ::-1])
    steering = [clamp(driver(frame, 15.0).steering) for frame in views]
    if not all(np.isfinite(network(frame)).all() for frame in views):
        how = "gives no finite number for some frames"
    elif min(map(abs, steering)) == 1:  # it may still swing from one lock to the other
        how = "steers at full lock whatever it sees"
    elif np.ptp(steering) < CONSTANT:
        how = f"steers {steering[0]:+.3f} whatever it sees"
    else:
        return
    raise Failed(
        f"the model {how}, so it was not saved. Look at the recording with `copycar audit`, or try "
        "a lower --learning-rate. A network of your own must scale its input, which runs from 0 "
        "to 255."
    )


def scores(
    network: Network, rows: Rows, describe: Describe, parent: Network | None = None
) -> dict[str, Any]:
    """The scores for its card."""
    outcome = Outcome(
        _compared(parent, network, rows) if parent else _alone(network, rows), bool(parent)
    )
    trials = [one.for_card() for one in outcome.driven]
    verdict = {"grade": outcome.grade, "worse": outcome.worse, "trials": trials} | describe(outcome)
    if not parent:
        return (trials[0]["after"] if trials else {}) | {"verdict": verdict}
    pairs = {one["name"]: {"before": one["before"], "after": one["after"]} for one in trials}
    return pairs | {"worse": outcome.worse, "verdict": verdict}


def _alone(network: Network, rows: Rows) -> list[Driven]:
    return [
        Driven("held-out rows", None, one) for one in _scores([network], rows.held_out, MOST_ROWS)
    ]


def _compared(parent: Network, network: Network, rows: Rows) -> list[Driven]:
    driven = []
    for name, recordings, trained_on in (
        ("new section", rows.trained, True),
        ("held-out rows", rows.held_out, False),
        ("old data", rows.old_held_out or rows.old_trained, not rows.old_held_out),
        ("generated roads", rows.generated, False),
    ):
        if pair := _scores([parent, network], recordings, MOST_ROWS_COMPARED):
            driven.append(Driven(name, pair[0], pair[1], trained_on, name != "generated roads"))
    return driven


def _scores(
    networks: list[Network], recordings: Sequence[Recording], most_rows: int
) -> list[ModelScore]:
    """Against the road, or against the driver's line where the road is largely not made out."""
    entrants = [Entrant.of_network(str(number), one) for number, one in enumerate(networks)]
    rules, on_road = replace(QUICK, most_rows=most_rows), []
    with contextlib.suppress(NothingToDrive):
        on_road = judge(entrants, recordings, rules).models
        worlds = on_road[0].worlds
        rows = sum(len(world.recording or ()) for world in worlds)
        if sum(world.unread_rows for world in worlds) <= MOST_UNREAD * rows:
            return on_road
    if any(one.by_coach.any() for one in recordings):  # that line holds a model's mistakes
        return on_road
    try:
        return judge(entrants, recordings, replace(rules, against="line")).models
    except NothingToDrive:
        return on_road
