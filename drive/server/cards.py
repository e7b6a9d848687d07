"""What the page says of a model. A card is a user's file, so nothing in it is taken on trust."""

import math
from typing import Any

from copycar.host.console import counted
from model.card import Card

GRADES = ("good", "fair", "bad", "worse", "unjudged")
TRAINED_ON = "new section"  # in a card that does not say so itself


def described(card: Card | None) -> dict[str, Any]:
    unknown = {"grade": "unjudged", "text": "", "trials": [], "facts": ""}
    if card is None:
        return unknown
    try:
        verdict = card.scores.get("verdict") or _verdict_of_old(card.scores)
        return {
            "grade": GRADES[GRADES.index(verdict["grade"])],
            "text": str(verdict["text"]),
            "trials": [_trial(one) for one in verdict["trials"]],
            "facts": _facts(card),
        }
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        return unknown


def _verdict_of_old(scores: dict[str, Any]) -> dict[str, Any]:
    """A card of model format 1 holds the scores, and not the verdict."""
    if "km" in scores:
        trials = [{"name": "held-out rows", "km": scores["km"], "after": scores}]
    else:
        compared = {n: one for n, one in scores.items() if isinstance(one, dict) and "after" in one}
        trials = [{"name": name, "km": one["after"]["km"], **one} for name, one in compared.items()]
    if worse := scores.get("worse"):
        text = f"It is WORSE than the model that it came from on the {' and the '.join(worse)}."
        return {"grade": "worse", "text": text, "trials": trials}
    return {"grade": "unjudged", "text": "", "trials": trials}


def _trial(trial: dict[str, Any]) -> dict[str, Any]:
    scores = {
        when: [int(score["interventions"]), _finite(score["offset_m"])] if score else None
        for when, score in (("before", trial.get("before")), ("after", trial["after"]))
    }
    name = str(trial["name"])
    trained_on = bool(trial.get("trained_on", name == TRAINED_ON))
    return {"name": name, "km": _finite(trial["km"]), "trained_on": trained_on, **scores}


def _facts(card: Card) -> str:
    facts = [f"Recipe {card.recipe}", f"made {card.created[:10]}"]
    if card.parent:
        facts.append(f"from {card.parent}")
    if card.data:
        rows = sum(source.rows for source in card.data)
        facts.append(f"{counted(rows, 'row')} in {counted(len(card.data), 'recording')}")
    return f"{', '.join(facts)}."


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)
