"""Recipes' settings as command-line flags, each defined once, beside its help and its range."""

import dataclasses
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args, get_origin

from copycar.host.errors import InputError

Tuned = TypeVar("Tuned")


def tunable(
    default: Any, help: str, within: tuple[float, float] | None = None, only: str = ""
) -> Any:
    """A recipe field that users may set, `within` a range. `only` says when it has any effect."""
    about = {"help": f"{help} Only {only}." if only else help, "within": within, "only": only}
    return dataclasses.field(default=default, metadata=about)


def given(flags: Any) -> dict[str, Any]:
    """The settings that a user chose, from keywords or from an object with an attribute each."""
    named = flags if isinstance(flags, Mapping) else vars(flags)
    return {name: value for name, value in named.items() if value is not None}


def adjusted(recipe: Tuned, flags: Any) -> Tuned:
    """The recipe with the flags that were given."""
    fields = {f.name: f for f in dataclasses.fields(recipe) if f.metadata}  # type: ignore[arg-type]
    changes = {}
    for name, value in given(flags).items():
        if name not in fields:
            raise InputError(f"there is no setting {name!r}. There are: {', '.join(fields)}.")
        changes[name] = _checked(fields[name], value)
    return dataclasses.replace(recipe, **changes)  # type: ignore[type-var]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """As a plain Python value, which a card can hold."""
    name = flag(field.name)
    if field.type is bool or get_origin(field.type) is Literal:
        choices = get_args(field.type) or (True, False)
        if value not in choices:
            raise InputError(f"{name} must be one of {', '.join(map(str, choices))}.")
        return choices[choices.index(value)]
    if not field.metadata["within"]:
        return value
    if get_origin(field.type) is not tuple:
        return _number(field, value)
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(f"{name} takes two numbers, the lowest and the highest.")
    lowest, highest = (_number(field, one) for one in value)
    if lowest > highest:
        raise InputError(f"{name} takes the lowest first, as in {name} {highest:g} {lowest:g}.")
    return lowest, highest


def _number(field: dataclasses.Field, value: Any) -> float:
    (lowest, highest), whole = field.metadata["within"], field.type is int
    if whole and not isinstance(value, Integral):
        raise InputError(f"{flag(field.name)} must be a whole number, not {value!r}.")
    if not (isinstance(value, Real) and lowest <= value <= highest):
        raise InputError(f"{flag(field.name)} must be from {lowest:g} to {highest:g}.")
    return int(value) if whole else float(value)  # type: ignore[call-overload]
