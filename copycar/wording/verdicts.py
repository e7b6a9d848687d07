"""The verdict that `fit` gives, and that a model's card keeps."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from copycar.host.console import counted, listed, table
from copycar.host.names import short_names, without_folders
from copycar.wording import scores
from copycar.wording.advice import EXPERIMENT, REMEDIES, UNTRIED, Advice, Step, how_to_try, remedy
from drive.car.units import mph
from drive.scoring.results import ModelScore

if TYPE_CHECKING:
    from training.steering.verdict import Outcome, Part

MOST_PICTURES = 3
COMPARED: tuple[Step, str] = "report", "`copycar report` compares the two."


def describe(outcome: "Outcome", mend_first: Advice | None = None) -> dict[str, Any]:
    """`text` ends with `next`, the next action. `pictures` show the places to record.

    `mend_first` is what to do about the recordings, where their own grade is bad.
    """
    model = outcome.overall()
    advice = _advice(outcome, model, mend_first)
    failed_in = scores.failed_in(model, outcome.new) if model else None
    lines = [*_account(outcome), *_left_out(outcome), *_comparison(outcome)]
    lines.append(f"{scores.diagnosis(model)} {advice}" if model else str(advice))
    return {
        "text": "\n".join(lines),
        "next": str(advice),
        "next_on_page": advice.on_page,
        "step": advice.step,
        "try_with": how_to_try(model) if model else ["drive"],
        "failed_in": failed_in.name if failed_in else "",
        "reason": model.reason if model else "short",
        "pictures": _pictures(model) if model and advice not in (mend_first, EXPERIMENT) else [],
    }


def before_and_after(trials: list[dict[str, Any]]) -> list[str]:
    """The table of a fine-tuned model's card, if it has one."""
    rows = [
        [f"{trial['name']} ({trial['km']:.2f} km)", *map(_cell, (before, trial["after"]))]
        for trial in trials
        if (before := trial["before"])
    ]
    return [table(["Interventions, mean offset, speed", "before", "after"], rows)] if rows else []


def _cell(score: dict[str, Any]) -> str:
    return f"{score['interventions']}, {score['offset_m']:.2f} m, {score['speed_mph']:.0f} mph"


def _account(outcome: "Outcome") -> Iterator[str]:
    speed = f"at up to {mph(outcome.speed_mps):.0f} mph"
    if all(part.scores[0].worlds[0].against == "line" for part in outcome.driven):
        speed = "at the recorded speed"
    how = f"{speed}, with commands {outcome.delay_s:g} s late"
    if not outcome.driven:
        if not outcome.gone:
            yield "No stretch was long enough to steer through, so it has no score."
    elif len(outcome.driven[0].scores) > 1:
        yield f"Both models drove {how}."
    else:
        yield f"It drove {how}."
        for part in outcome.driven:
            (model,) = part.scores
            way = "A lap of" if model.worlds[0].track else "Steering through"
            time = (
                f" in {model.seconds:.0f} s" if model.worlds[0].track and not model.stalls else ""
            )
            yield f"{way} {_the([part])}{time}: {scores.summary(model)}."


def _left_out(outcome: "Outcome") -> Iterator[str]:
    if outcome.gone:
        yield (
            f"Something moved or deleted {_gone(outcome)} during training. Those rows can be "
            "neither replayed, nor rehearsed in a later fine-tuning."
        )
    for part in outcome.parts:
        replays = part.replays
        if replays.share_driven < 1:
            yield (
                f"Only {replays.share_driven:.0%} of {_the([part])} was driven, in blocks spread "
                "over it all. `copycar score` drives every row."
            )
        if replays.refusals:
            count, why = counted(len(replays.refusals), "recording"), replays.refusals[0]
            yield f"Of {_the([part])}, {count} could not be driven: {without_folders(why)}"
        elif replays.lost_km >= 0.005:
            yield (
                f"Of {_the([part])}, {replays.lost_km:.2f} km could not be driven: there images "
                "are missing, the car is off the road, or the road cannot be made out."
            )
        if part.scores and part.scores[0].worlds[0].against == "line":
            yield f"The road is unclear in {_the([part])}, so the recorded line was used."
    if outcome.cut_km >= 0.005:
        yield f"The {outcome.cut_km:.2f} km around the crashes was neither learnt nor tried."
    if outcome.more_tracks:
        others = listed([f"'{name}'" for name in outcome.more_tracks], scores.MOST_NAMED)
        yield f"No lap was driven of its other generated tracks: {others}."


def _comparison(outcome: "Outcome") -> Iterator[str]:
    """Only a good model is called better, as that sounds like praise."""
    pairs = [part for part in outcome.driven if len(part.scores) > 1]
    if worse := [part for part in pairs if part.name in outcome.worse]:
        yield f"The new model is WORSE on {_the(worse)}, beyond noise."
    elif better := [part for part in pairs if part.change == "better"]:
        how = "is better" if outcome.grade == "good" else "is less bad"
        yield f"The new model {how} on {_the(better)}, beyond noise."
    elif pairs:
        mended = [place for part in pairs for place in scores.mended(*part.scores)]
        if mended and not outcome.spoilt:
            yield (
                f"It gets past {listed(mended, scores.MOST_PLACES)}, where the old model failed. "
                "That is one drive, and the counts as a whole are within noise."
            )
        else:
            yield "The difference between the two models is within noise."
    if outcome.grade == "good" and any(
        _replayed(part) and part.trained_on for part in outcome.driven
    ):
        yield "It has learnt from most of these rows, so this says nothing of other roads."


def _advice(outcome: "Outcome", model: ModelScore | None, mend_first: Advice | None) -> Advice:
    unjudged = model is None or model.reason in UNTRIED
    if outcome.gone and unjudged and not outcome.spoilt:
        return Advice(
            f"Put {_gone(outcome)} back, or record another lap, to judge it by.",
            in_terminal="`copycar score --replay` does that.",
        )
    if outcome.experiment and outcome.grade in ("bad", "worse"):
        return EXPERIMENT
    if outcome.spoilt:
        return _keep_the_old(outcome)
    if mend_first and outcome.grade != "good":
        return mend_first
    advice = remedy(model, own_tracks=True) if model else REMEDIES["short"]
    if model is None or unjudged:
        return replace(advice, action=f"{advice.action} Then train again on it all.")
    if advice.step == "report" and not scores.failed_in(model, outcome.new):
        return replace(advice, step="")  # it fails on its parent's roads, which were not named
    return advice


def _keep_the_old(outcome: "Outcome") -> Advice:
    if (rows := outcome.suspect) is None:
        both = "Record a whole lap beside the corrections, and train on both."
        return Advice(f"Keep the old model. {both}", *COMPARED)
    (name,) = short_names([rows.path.resolve().parent])
    return Advice(
        f"Keep the old model. Look at rows {rows.rows.min()}:{rows.rows.max() + 1} of {name}, "
        "where it disagrees most with the driver. If that is bad driving, cut it and retrain.",
        *COMPARED,
    )


def _gone(outcome: "Outcome") -> str:
    names = short_names([one.path.resolve().parent for one in outcome.gone])
    return listed(names, scores.MOST_NAMED)


def _pictures(model: ModelScore) -> list[dict[str, str]]:
    """Of a simulator only: a card is handed round, and a real camera's frames are private."""
    return [
        {"place": str(one), "jpeg": base64.b64encode(one.first.approach).decode()}
        for one in scores.to_record(model)
        if not one.world.recording or one.world.recording.rig.is_unity
    ][:MOST_PICTURES]


def _replayed(part: "Part") -> bool:
    return not any(course.track for course in part.replays.courses)


def _the(parts: "list[Part]") -> str:
    return listed([f"the {one.name}" if _replayed(one) else one.name for one in parts], len(parts))
