"""Recipes' settings as command-line flags, each defined once, beside its help and its range."""

import dataclasses
from typing import Annotated, Any, TypeVar, cast

import tyro

from model.errors import InputError

Settings = TypeVar("Settings")
AS_VALUE = tyro.conf.FlagConversionOff  # --cosine False: a recipe may default to either


def setting(default: Any, help: str, within: tuple[float, float] | None = None) -> Any:
    """A recipe field that users may set."""
    return dataclasses.field(default=default, metadata={"help": help, "within": within})


def flags_for(recipe_type: Any) -> Any:
    """No flags given: an instance of a dataclass with an optional one for each setting."""
    fields: list[Any] = [
        (
            f.name,
            Annotated[cast(Any, f.type) | None, _described(f.metadata["help"]), AS_VALUE],
            None,
        )
        for f in dataclasses.fields(recipe_type)
        if f.metadata
    ]
    about = {"__doc__": "Each defaults to the recipe's own value."}
    return dataclasses.make_dataclass("Settings", fields, namespace=about, frozen=True)()


def _described(help: str) -> Any:
    return tyro.conf.arg(help=help, help_behavior_hint="", prefix_name=False)


def adjusted(recipe: Settings, flags: Any) -> Settings:
    """The recipe with the flags that were given."""
    given = {name: value for name, value in vars(flags).items() if value is not None}
    for field in dataclasses.fields(recipe):  # type: ignore[arg-type]
        if field.name in given and (within := field.metadata["within"]):
            value = given[field.name]
            if not all(within[0] <= v <= within[1] for v in _each(value)):
                flag = field.name.replace("_", "-")
                raise InputError(f"--{flag} must be from {within[0]:g} to {within[1]:g}.")
    return dataclasses.replace(recipe, **given)  # type: ignore[type-var]


def _each(value: Any) -> tuple:
    return value if isinstance(value, tuple) else (value,)
