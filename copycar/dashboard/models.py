"""The models that the page lists. A card is a user's file, so nothing in it is taken on trust."""

import contextlib
import functools
import math
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError
from copycar.host.folders import walk
from drive.server.models import Choice, Stamp, name_of, stamp_of_model
from model import store
from model.card import Card

GRADES = ("good", "fair", "bad", "worse", "unjudged")


def choices(first: Choice) -> dict[str, Choice]:
    """By name: those where `fit` saves, those beside the first model, and the shipped one."""
    found: list[Choice] = []
    for top in [Path(), first.parent] if isinstance(first, Path) else [Path()]:
        with contextlib.suppress(OSError):
            found += [
                folder / name
                for folder, names in walk(top, depth=0)
                for name in names
                if name.lower().endswith(store.ENDINGS) and not name.lower().endswith(".json")
            ]
    return {name_of(one): one for one in (*found, first, Path(store.SHIPPED))}


def listed(first: Choice) -> list[dict[str, Any]]:
    found = []
    for name, one in choices(first).items():
        card = _card(one, stamp_of_model(one)) if isinstance(one, Path) else None
        if card is None or card.kind == "steering":
            found.append({"name": name, "is_file": isinstance(one, Path), **_described(card)})
    return found


@functools.lru_cache(1024)
def _card(path: Path, _: Stamp) -> Card | None:
    """None for another program's file, and for a damaged one."""
    try:
        stored = store.read(store.resolve(path, "steering"))
    except (InputError, OSError):
        return None
    return stored.card if stored else None


def _described(card: Card | None) -> dict[str, Any]:
    unknown = {"grade": "unjudged", "text": "", "trials": [], "facts": ""}
    if card is None:
        return unknown
    try:
        verdict = card.scores.get("verdict") or unknown
        return {
            "grade": GRADES[GRADES.index(verdict["grade"])],
            "text": str(verdict["text"]),
            "trials": [_trial(one) for one in verdict["trials"]],
            "facts": f"{card.origin} Recipe {card.recipe}, made {card.created[:10]}.",
        }
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        return unknown


def _trial(trial: dict[str, Any]) -> dict[str, Any]:
    scores = {
        when: [int(score["interventions"]), _finite(score["offset_m"])] if score else None
        for when, score in (("before", trial.get("before")), ("after", trial["after"]))
    }
    name = str(trial["name"])
    trained_on = bool(trial["trained_on"])
    return {"name": name, "km": _finite(trial["km"]), "trained_on": trained_on, **scores}


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)
