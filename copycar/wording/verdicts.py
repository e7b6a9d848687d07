"""The verdict that `fit` gives, and that a model's card keeps."""

from typing import TYPE_CHECKING, Any

from copycar.host.console import listed
from copycar.wording.scores import summary, verdict

if TYPE_CHECKING:
    from training.steering.verdict import Driven, Outcome


def describe(outcome: "Outcome") -> dict[str, Any]:
    if outcome.tuned:
        return {"text": "\n".join(_comparison(outcome.driven, outcome.worse))}
    if not outcome.driven:
        return {"text": "No held-out stretch was long enough to steer through, so it has no score."}
    model = outcome.driven[0].after
    return {"text": f"Steering through the held-out rows: {summary(model)}.\n{verdict(model)}"}


def _comparison(driven: "list[Driven]", worse: list[str]) -> list[str]:
    if not driven:
        return ["No stretch was long enough to steer through, so the two were not compared."]
    sentences = ["The new model is no worse on any of these."]
    better = [
        one.name
        for one in driven
        if one.before and one.after.interventions < one.before.interventions
    ]
    if worse:
        sentences = [f"The new model is WORSE on {_the(worse)}. Keep the old one too."]
    elif better:
        sentences = [f"The new model is better on {_the(better)}, and no worse on any of these."]
    for one in driven:
        name, after = one.name, one.after
        if after.grade == "bad" and one.before and one.before.grade == "bad":
            sentences.append(f"Both models are bad on the {name}.")
        if one.trained_on and one.grade == "unjudged":
            continue  # the last sentence speaks of it
        if after.grade != "good" and one.own_road:
            sentences.append(f"The new model on the {name}: {verdict(after)}")
    if seen := [one.name for one in driven if one.trained_on]:
        sentences.append(
            f"It was trained on {_the(seen)}, which flatters it there. Only a drive can show "
            "whether it is mended."
        )
    return sentences


def _the(names: list[str]) -> str:
    return listed([f"the {name}" for name in names], len(names))
