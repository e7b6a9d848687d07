"""The steering recipes by name. `copycar sweep` shows what our own defaults are worth."""

from dataclasses import fields, replace
from typing import Any

from copycar.host.errors import InputError
from model.card import Card
from model.view import View
from training.loop.tunables import adjusted, flag, given
from training.steering.recipes.direct import Logged, Pursuit
from training.steering.recipes.path import DRIVEN_PATHS, DrivenPaths
from training.steering.recipes.recipe import IMPORTED, Recipe
from training.steering.settings import Settings

# By their `labels`.
CLASSES: dict[str, type[Recipe]] = {"pursuit": Pursuit, "logged": Logged, "path": DrivenPaths}

_PLAIN = Logged(
    labels="logged",
    epoch_samples=0,
    cosine=False,
    side_cameras=False,
    mirror=0.0,
    pitch_rows=0.0,
    brightness=(1.0, 1.0),
    shadows=0.0,
    tint=0.0,
)
_NVIDIA = replace(
    _PLAIN,
    view=View(top=60, bottom=134, height=66, width=200, shrink=2),
    batch_size=128,
    learning_rate=1e-4,
)
DEFAULT = "path"
RECIPES: dict[str, Recipe] = {
    "path": DRIVEN_PATHS,
    "pursuit": Pursuit(),
    "compact": replace(
        _PLAIN,
        network="compact",
        view=View(top=30, bottom=130, height=64, width=64, shrink=2),
        epochs=3,
        batch_size=32,
        learning_rate=1e-3,
        side_cameras=True,
        mirror=0.5,
        brightness=(0.4, 1.25),
    ),
    "pilotnet": replace(
        _NVIDIA, network="pilotnet", epochs=2, dropout=0.4, validation_share=0.075, test_share=0.025
    ),
    "dave2": replace(_NVIDIA, network="dave2", epochs=5, side_cameras=True),
}


def with_settings(recipe: Recipe, settings: dict[str, Any]) -> Recipe:
    """A setting that would have no effect is refused, not ignored."""
    settings = given(adjusted(Settings(), settings))
    if "labels" in settings and recipe.has("labels"):
        recipe = _of_class(vars(recipe) | {"labels": settings["labels"]})
    known = {name: value for name, value in settings.items() if Recipe.has(recipe, name)}
    changed = replace(recipe, **known)
    for one in fields(Settings):
        if one.name in settings and not changed.has(one.name):  # which may depend on the others
            only = one.metadata["only"] or "for other recipes"
            raise InputError(f"{flag(one.name)} would have no effect, as it is only {only}.")
    return changed


def of_card(card: Card) -> Recipe | None:
    """How a model was trained. None for an import, a road network, or a card that does not say."""
    settings = card.settings
    if settings.get("network") in (IMPORTED, "road") or not (view := card.view):
        return None
    try:
        return _of_class(settings | {"view": view, "brightness": tuple(settings["brightness"])})
    except (KeyError, TypeError):
        return None


def _of_class(settings: dict[str, Any]) -> Recipe:
    kind = CLASSES[settings["labels"]]
    return kind(**{one.name: settings[one.name] for one in fields(kind) if one.name in settings})
