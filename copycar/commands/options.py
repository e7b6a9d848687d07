"""A command's flags are its API function's arguments, with their types, defaults and help."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from inspect import Parameter, Signature, getdoc, signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Optional, Union, cast, get_args, get_origin

import docstring_parser
import tyro

from copycar.api.public import SHARED_HELP
from drive.sim.track_options import TrackOptions
from training.loop.tunables import flag, given

Command = Callable[..., int | None]
JSON_HELP = "Print the result as JSON."
# As flags.
SINGULAR = {
    "tracks": "track",
    "scenarios": "scenario",
    "axes": "axis",
    "layers": "layer",
    "for_": "for",
}
AS_VALUE = tyro.conf.FlagConversionOff  # --cosine False: a recipe may default to either

Overwrite = Annotated[bool, tyro.conf.arg(help=SHARED_HELP["overwrite"])]
Seed = Annotated[int, tyro.conf.arg(help=SHARED_HELP["seed"])]
Resume = Annotated[bool, tyro.conf.arg(help=SHARED_HELP["resume"])]
TrackFlags = Annotated[TrackOptions, tyro.conf.arg(name="")]
NetworkFile = Annotated[str | None, tyro.conf.arg(metavar="FILE[:NAME]")]
Crop = Annotated[tuple[int, int] | None, tyro.conf.arg(metavar="TOP BOTTOM")]
Size = Annotated[tuple[int, int] | None, tyro.conf.arg(metavar="HEIGHT WIDTH")]


def command(
    function: Callable[..., Any],
    *,
    without: Collection[str] = (),
    settings: Any = None,
    **helps: str,
) -> Callable[[Command], Command]:
    """Make each argument of `function` a flag, which the command receives in its `**options`.

    The command names only the arguments that are positional, that it adds, or whose type differs
    on a command line. Defaults that it lacks, and help that is not in `helps`, are the function's.
    `**track_options` and `**settings` (the fields of the class `settings`) are a flag each, and
    arrive one by one unless the command names the group.
    """

    def derive(main: Command) -> Command:
        theirs, ours = signature(function, eval_str=True).parameters, signature(main).parameters
        about = docstring_parser.google.parse(function.__doc__)
        told = {"json": JSON_HELP} | {one.arg_name: one.description for one in about.params} | helps
        groups = {"track_options": TrackOptions(), "settings": settings and flags_for(settings)}
        groups = {name: group for name, group in groups.items() if name in theirs}
        flags = [
            _flag(ours.get(name), theirs.get(name), told.get(name) or "")
            for name in dict.fromkeys([*theirs, *ours])
            if name not in (*without, *groups, "options")
        ]
        for name, group in groups.items():
            kind = TrackFlags if name == "track_options" else type(group)
            flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=group, annotation=kind))

        def run(*arguments: Any, **options: Any) -> int | None:
            for name in groups.keys() - ours.keys():
                options |= vars(options.pop(name))
            return main(*arguments, **options)

        run.__signature__ = Signature(sorted(flags, key=lambda one: one.kind))  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in flags}
        run.__doc__ = "\n\n".join(filter(None, [about.short_description, getdoc(main)]))
        return run

    return derive


def _flag(ours: Parameter | None, theirs: Parameter | None, help: str) -> Parameter:
    first, *rest = filter(None, (ours, theirs))
    default = next((p.default for p in (first, *rest) if p.default is not p.empty), first.empty)
    kind = _typed(first.annotation)
    if get_origin(kind) is tuple and isinstance(default, str):
        default = (default,)
    described = tyro.conf.arg(name=SINGULAR.get(first.name), help=help.replace("\n", " "))
    return first.replace(
        kind=first.kind if first.kind is first.POSITIONAL_ONLY else first.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, described],
    )


def _typed(kind: Any) -> Any:
    """What of a Python type can be typed: a `Path` for any path, and a tuple for one or several."""
    if get_origin(kind) not in (Union, UnionType):
        return kind
    members = get_args(kind)
    if several := [one for one in members if get_origin(one) is Iterable]:
        kind = tuple[_typed(get_args(several[0])[0]), ...]  # type: ignore[misc]
    else:
        kind = Path if os.PathLike[str] in members else members[0]
    # For `Path | None`, tyro imports a type checker, which is a sixth of the server's start.
    return Optional[kind] if NoneType in members else kind  # noqa: UP045


def as_words(options: Mapping[str, Any]) -> list[object]:
    """Keywords of `fit`, as the flags that give them again."""
    words: list[object] = []
    for name, value in given(options).items():
        values = () if name == "raw" else value if isinstance(value, tuple) else (value,)
        words += [flag(name), *values]
    return words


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
