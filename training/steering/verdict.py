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
from drive.scoring.results import ModelScore, listed
from model.runtime import Network
from training.loop.job import Failed

CONSTANT = 1e-3  # a range of steering below this moves no car
MOST_ROWS, MOST_ROWS_COMPARED = 2400, 800
MOST_UNREAD = 0.25
GRADES = ("bad", "fair", "good", "unjudged")  # a model gets the first that any trial gives it


@dataclass(frozen=True)
class Trial:
    """Something to drive through."""

    name: str
    recordings: Sequence[Recording]
    trained_on: bool = False
    own_road: bool = True  # false where the model was never meant to drive


@dataclass(frozen=True)
class _Driven:
    trial: Trial
    before: ModelScore | None
    after: ModelScore

    @property
    def grade(self) -> str:
        """A clean drive through what it was trained on proves nothing."""
        flattered = self.trial.trained_on and self.after.grade == "good"
        return "unjudged" if flattered else self.after.grade

    def for_card(self) -> dict[str, Any]:
        about = {"name": self.trial.name, "trained_on": self.trial.trained_on, "km": self.after.km}
        before = self.before.for_card() if self.before else None
        return about | {"before": before, "after": self.after.for_card()}


def check_steers(network: Network, frames: np.ndarray) -> None:
    driver = drivers.as_function(network)
    steering = [clamp(driver(frame, 15.0).steering) for frame in (*frames, *frames[:, :, ::-1])]
    diverged = min(map(abs, steering)) == 1  # it may still swing from one lock to the other
    if diverged or np.ptp(steering) < CONSTANT:
        how = "at full lock" if diverged else f"{steering[0]:+.3f}"
        raise Failed(
            f"the model steers {how} whatever it sees, so it was not saved. Look at "
            "the recording with `copycar audit`, or try a lower --learning-rate. A network of "
            "your own must scale its input, which runs from 0 to 255."
        )


def of_new(network: Network, held_out: Sequence[Recording]) -> dict[str, Any]:
    """The scores for its card."""
    scores = _scores([network], held_out, MOST_ROWS)
    if not scores:
        text = "No held-out stretch was long enough to steer through, so it has no score."
        return {"verdict": _verdict("unjudged", [text], [])}
    driven = _Driven(Trial("held-out rows", held_out), None, scores[0])
    sentences = [
        f"Steering through the held-out rows: {driven.after.summary}.",
        driven.after.verdict,
    ]
    return driven.after.for_card() | {"verdict": _verdict(driven.after.grade, sentences, [driven])}


def of_tuned(old: Network, new: Network, trials: Sequence[Trial]) -> dict[str, Any]:
    """The scores for its card. The first trial is of what it was to learn."""
    runs = ((trial, _scores([old, new], trial.recordings, MOST_ROWS_COMPARED)) for trial in trials)
    driven = [_Driven(trial, *scores) for trial, scores in runs if scores]
    worse = [one.trial.name for one in driven if one.before and one.after.worse_than(one.before)]
    grades = {one.grade for one in driven if one.trial.own_road}
    grade = "worse" if worse else min(grades, key=GRADES.index, default="unjudged")
    verdict = _verdict(grade, _comparison(driven, worse), driven, worse)
    pairs = {t["name"]: {"before": t["before"], "after": t["after"]} for t in verdict["trials"]}
    return pairs | {"worse": worse, "verdict": verdict}


def _comparison(driven: list[_Driven], worse: list[str]) -> list[str]:
    if not driven:
        return ["No stretch was long enough to steer through, so the two were not compared."]
    sentences = ["The new model is no worse on any of these."]
    better = [
        one.trial.name
        for one in driven
        if one.before and one.after.interventions < one.before.interventions
    ]
    if worse:
        sentences = [f"The new model is WORSE on {_the(worse)}. Keep the old one too."]
    elif better:
        sentences = [f"The new model is better on {_the(better)}, and no worse on any of these."]
    for one in driven:
        name, after = one.trial.name, one.after
        if after.grade == "bad" and one.before and one.before.grade == "bad":
            sentences.append(f"Both models are bad on the {name}.")
        if one.trial.trained_on and one.grade == "unjudged":
            continue  # the last sentence speaks of it
        if after.grade != "good" and one.trial.own_road:
            sentences.append(f"The new model on the {name}: {after.verdict}")
    if seen := [one.trial.name for one in driven if one.trial.trained_on]:
        sentences.append(
            f"It was trained on {_the(seen)}, which flatters it there. Only a drive can show "
            "whether it is mended."
        )
    return sentences


def _the(names: list[str]) -> str:
    return listed([f"the {name}" for name in names], len(names))


def _verdict(
    grade: str, sentences: list[str], driven: list[_Driven], worse: Sequence[str] = ()
) -> dict[str, Any]:
    trials = [one.for_card() for one in driven]
    return {"grade": grade, "text": "\n".join(sentences), "worse": [*worse], "trials": trials}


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
