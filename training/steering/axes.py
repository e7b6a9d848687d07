"""What `copycar sweep` can vary: each axis, and how each of its values differs from the default."""

from dataclasses import dataclass, field, fields
from typing import Any

from copycar.host.errors import InputError
from training.loop.tunables import flag
from training.steering.recipes import DEFAULT, RECIPES
from training.steering.recipes.direct import Direct
from training.steering.recipes.recipe import Recipe
from training.steering.settings import Settings

DATA_PERCENT = (100, 50, 25, 10)
# For each ingredient, the settings that take it away.
WITHOUT: dict[str, dict[str, Any]] = {
    "side-cameras": {"side_cameras": False},
    "mirror": {"mirror": 0.0},
    "warps": {"shift_m": 0.0, "yaw_deg": 0.0, "pitch_rows": 0.0},
    "light": {"brightness": (1.0, 1.0), "shadows": 0.0, "tint": 0.0},
}
IN_PART = {
    "warps": {"no shifts": "shift_m", "no turns": "yaw_deg"},
    "light": {"no brightness": "brightness", "no shadows": "shadows"},
}
AXES = ("data", *WITHOUT, "recipe", "shuffled-labels")
FIXED = ("validation_share", "brightness")  # the rows that judge every run; and a pair of numbers


@dataclass(frozen=True)
class Change:
    flags: dict[str, Any] = field(default_factory=dict)  # of `fit`: settings, or the recipe
    share: float = 1.0  # of the training rows
    shuffled: bool = False


def changes(axis: str, base: Recipe, has_sides: bool) -> dict[str, Change]:
    """By value. An axis is one of `AXES`, or NAME=VALUE,VALUE for data, recipe or a setting."""
    name, equals, typed = axis.partition("=")
    words = [word.strip() for word in typed.split(",") if word.strip()]
    if equals and not words:
        raise InputError(f"--axis {axis} lacks its values, as in mirror=0,0.5.")
    if name == "data":
        percents = [_percent(word) for word in words] or DATA_PERCENT
        return {f"{one:g}%": Change(share=one / 100) for one in (100, *percents)}
    if name == "recipe":
        suiting = [one for one in RECIPES if base.is_ours or isinstance(RECIPES[one], Direct)]
        return {one: Change({"recipe": one}) for one in words or suiting}
    if name == "side-cameras" and not has_sides:
        raise InputError("--axis side-cameras would have no effect, as these rows have none.")
    setting = name.replace("-", "_")
    if words and setting in {one.name for one in fields(Settings)} - {*FIXED}:
        return {word: Change({setting: _value(word)}) for word in words}
    if axis == "shuffled-labels":
        return {"real": Change(), "shuffled": Change(shuffled=True)}
    if axis in WITHOUT:
        return _with_and_without(axis, base)
    if setting in {one.name for one in fields(Settings)} - {*FIXED}:
        raise InputError(f"--axis {axis} lacks its values, as in {axis}=VALUE,VALUE.")
    if "," in name:
        raise InputError(f"put spaces between axes, as in --axis {name.replace(',', ' ')}.")
    raise InputError(
        f"there is no axis {axis!r}. There are: {', '.join(AXES)}. A setting of `fit` that is one "
        "number or word serves too, with its values, as in learning-rate=0.001,0.004."
    )


def _with_and_without(axis: str, base: Recipe) -> dict[str, Change]:
    off = WITHOUT[axis]
    if lacking := [name for name in off if not base.has(name)]:
        raise InputError(
            f"--axis {axis} needs {flag(lacking[0])}, which a recipe that copies the logged "
            "steering lacks. Leave --recipe and --labels out."
        )
    if all(getattr(base, name) == value for name, value in off.items()):
        added = {name: getattr(RECIPES[DEFAULT], name) for name in off}
        return {"off": Change(), "on": Change(added)}
    parts = {
        value: Change({name: off[name]})
        for value, name in IN_PART.get(axis, {}).items()
        if getattr(base, name) != off[name]
    }
    return {"on": Change(), **parts, "off": Change(off)}


def _percent(word: str) -> float:
    percent = _value(word.removesuffix("%"))
    if type(percent) not in (int, float) or not 1 <= percent <= 100:
        raise InputError(f"data takes percentages from 1 to 100, as in data=10,50, not {word!r}.")
    return percent


def _value(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(word.lower(), word)
