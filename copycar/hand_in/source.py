"""The hand-in's model.py: the student's own file, or else a script that repeats the training."""

import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

from copycar.host.console import note, table
from model import store
from model.card import Card
from model.introspection import Introspection
from model.runtime import Network
from training.steering import recipes
from training.steering.settings import Settings

NAME = "model.py"
SCRIPT = """\
# How model.h5 was made. `copycar export --hand-in` wrote this from the model's own record.
#
{origin}

import copycar

if __name__ == "__main__":
{body}
"""
TRAINING = """\
    trained = copycar.fit(
{arguments}
    )
    print(trained)
    print(copycar.export(trained))"""
SHIPPED = (
    """    print(copycar.export("shipped"))  # it comes with copycar, and was not trained here"""
)


def of_student(files: list[Path], taken: list[str]) -> dict[str, bytes]:
    """A script and then the files that it imports, by their places in the hand-in."""
    script, *others = files
    found = {NAME: script.read_bytes()}
    for file in others:
        if (name := file.relative_to(script.parent).as_posix()).lower() in (NAME, *taken):
            note(f"warning: {script} needs {file}, whose name the hand-in has a use for.")
        else:
            found[name] = file.read_bytes()
    return found


def can_be_written(card: Card) -> bool:
    """A card holds no code, so it cannot tell of a user's own network, or of an import."""
    return card.start in ("nothing", "shipped") and bool(card.history or card.start == "shipped")


def written(network: Network, recordings: list[str]) -> bytes:
    """A card is a user's file, so its text appears only in comments and as literals."""
    card = network.card
    about = f"{textwrap.fill(card.origin, 98)}{_layers(network)}"
    origin = "\n".join(f"# {line}".rstrip() for line in about.splitlines())
    if card.start == "shipped" and not card.parent:
        return SCRIPT.format(origin=origin, body=SHIPPED).encode()
    lines = [f"{recordings!r},  # change this to where the recordings lie"]
    lines += [f"{name}={value!r},{help}" for name, value, help in _arguments(card)]
    body = TRAINING.format(arguments=textwrap.indent("\n".join(lines), 8 * " "))
    return SCRIPT.format(origin=origin, body=body).encode()


def _layers(network: Network) -> str:
    inside = Introspection.of(network)
    rows = [
        [f"{one.name} {one.activation}", " x ".join(map(str, one.shape)), f"{one.parameters:,}"]
        for one in (inside.layers() if inside else ())
    ]
    return f"\n\n{table(['Layer', 'Output', 'Parameters'], rows)}" if rows else ""


def _arguments(card: Card) -> list[tuple[str, Any, str]]:
    """Each with its value, and a comment."""
    recipe = recipes.of_card(card)
    start = ("init", card.parent) if card.parent else ("recipe", card.recipe)
    lies = "  # and this to where that model lies" if card.parent not in ("", store.SHIPPED) else ""
    found: list[tuple[str, Any, str]] = [(*start, lies)]
    usual = recipes.RECIPES.get(card.recipe)
    if recipe and usual and not card.parent and (view := recipe.view) != usual.view:
        found += [("crop", (view.top, view.bottom), ""), ("size", (view.height, view.width), "")]
    if any(one.experiment for one in card.data):
        found.append(("experiment", True, ""))
    for one in fields(Settings):
        if recipe.has(one.name) if recipe else one.name in card.settings.keys() - {"labels"}:
            help = one.metadata["help"].partition(" Only ")[0]
            found.append((one.name, card.settings.get(one.name), f"  # {help}"))
    return [*found, ("seed", card.settings.get("seed", 0), "")]
