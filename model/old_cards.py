"""A card of format 1 or 2 in today's form. Nothing else knows that there were other formats."""

import contextlib
from typing import Any

SHIPPED_FIRST_SOURCE = "Udacity's behavioural cloning sample data"


def upgraded(card: dict[str, Any]) -> dict[str, Any]:
    settings, scores = dict(card.get("settings", {})), dict(card.get("scores", {}))
    if card["format"] == 1 and card["kind"] == "steering":
        if card["recipe"] == "imported" and "network" in settings:  # it named the default's
            settings["network"] = "imported"
        with contextlib.suppress(LookupError, TypeError):  # odd scores must not cost the model
            scores |= _verdict(scores)
    return card | {"settings": settings, "scores": scores, "start": _start(card, settings)}


def _start(card: dict[str, Any], settings: dict[str, Any]) -> str:
    credited = bool(card["data"]) and card["data"][0]["path"] == SHIPPED_FIRST_SOURCE
    if credited and card.get("outputs"):
        return "shipped"
    if card["recipe"] in ("imported", "foreign") or settings.get("earlier_data_unknown"):
        return "unknown"
    if card["kind"] == "finder" and card.get("parent"):
        return "unknown"
    return "own" if card["recipe"] == "own" else "nothing"


def _verdict(scores: dict[str, Any]) -> dict[str, Any]:
    """Format 1 holds the scores alone."""
    drives = {"held-out rows": {"after": scores.copy()}} if "km" in scores else scores
    trials = [
        {"name": name, "km": one["after"]["km"], "trained_on": name == "new section"}
        | {"before": one.get("before"), "after": one["after"]}
        for name, one in drives.items()
        if isinstance(one, dict) and "after" in one
    ]
    grade, text, worse = "unjudged", "", scores.get("worse", [])
    if worse:
        grade = "worse"
        text = f"It is WORSE than the model that it came from on the {' and the '.join(worse)}."
    verdict = {"grade": grade, "text": text, "worse": worse, "trials": trials}
    return {"verdict": verdict} if trials or worse else {}
