"""Flags that several commands share."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Optional, cast

import tyro

from drive.sim.track_options import TrackOptions

Json = Annotated[bool, tyro.conf.arg(help="Print the result as JSON.")]
Overwrite = Annotated[bool, tyro.conf.arg(help="Replace the output file if it exists.")]
Seed = Annotated[int, tyro.conf.arg(help="The same seed repeats a run.")]
Resume = Annotated[bool, tyro.conf.arg(help="Go on from where this command was interrupted.")]
TrackFlags = Annotated[TrackOptions, tyro.conf.arg(name="")]
AS_VALUE = tyro.conf.FlagConversionOff  # --cosine False: a recipe may default to either
USUAL_TRACK = TrackOptions()
# For `Path | None`, tyro imports a type checker, which is a sixth of the server's start.
OptionalPath = Optional[Path]  # noqa: UP045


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
