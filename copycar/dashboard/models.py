"""The models that the page lists. A card is a user's file, so nothing in it is taken on trust."""

import contextlib
import functools
import math
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError
from copycar.host.folders import walk
from copycar.wording.server import apart_from_commands
from drive.server.models import Choice, Stamp, name_of, stamp_of_model
from model import store
from model.card import Card

GRADES = ("good", "fair", "bad", "worse", "unjudged")
UNKNOWN = "What it started from and was trained on is unknown."
MOST_PICTURES = 3
ODD = AttributeError, LookupError, TypeError, ValueError, OverflowError  # from a card's contents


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
            tunable = isinstance(one, Path) and one.suffix.lower() not in (".tflite", ".onnx")
            found.append({"name": name, "tunable": tunable, **_described(card)})
    return found


@functools.lru_cache(1024)
def _card(path: Path, _: Stamp) -> Card | None:
    """None for another program's file, and for a damaged one."""
    try:
        stored = store.read(store.resolve(path, "steering"))
    except (InputError, OSError):
        return None
    return stored.card if stored else None


def pictures(choice: Choice) -> list[dict[str, str]]:
    """Of the places to record. They are too large for a list that is asked for again and again."""
    card = _card(choice, stamp_of_model(choice)) if isinstance(choice, Path) else None
    try:
        found = card.scores["pictures"][:MOST_PICTURES] if card else []
        return [{"place": str(one["place"]), "jpeg": str(one["jpeg"])} for one in found]
    except ODD:
        return []


def _described(card: Card | None) -> dict[str, Any]:
    described: dict[str, Any] = {"grade": "unjudged", "text": "", "trials": [], "origin": UNKNOWN}
    if card is None:
        return described
    with contextlib.suppress(*ODD):
        described |= {"origin": card.origin, "created": card.created}
        verdict = card.scores["verdict"]
        text, action = str(verdict["text"]), str(verdict.get("next", ""))
        described |= {
            "grade": GRADES[GRADES.index(verdict["grade"])],
            "text": apart_from_commands(text.removesuffix(action).strip())[0],
            "keep_old": bool(verdict.get("keep_old")),
            "next": str(verdict.get("next_on_page", action)),
            "trials": [_trial(one, verdict) for one in verdict["trials"]],
        }
    return described


def _trial(trial: dict[str, Any], verdict: dict[str, Any]) -> dict[str, Any]:
    """It is coloured as the verdict has it, and never by its counts, which may differ by noise."""
    scores = {
        when: [int(score["interventions"]), _finite(score["offset_m"])] if score else None
        for when, score in (("before", trial.get("before")), ("after", trial["after"]))
    }
    better = trial.get("change") == "better" and verdict["grade"] == "good"
    return scores | {
        "name": str(trial["name"]),
        "km": _finite(trial["km"]),
        "trained_on": bool(trial["trained_on"]),
        "change": "worse" if trial["name"] in verdict["worse"] else "better" if better else "",
    }


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(value)
