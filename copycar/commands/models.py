"""copycar import and export"""

from pathlib import Path
from typing import Annotated, Any

import tyro

from copycar.api import models
from copycar.commands.options import command
from copycar.host.errors import InputError
from copycar.terminal import show, suggest
from model import store


@command(models.import_model, layers='"NAME: STEPS" says what a Lambda or a custom layer computes.')
def import_model(
    old: Path,
    /,
    preprocess: tuple[str, ...] = (),
    preprocess_speed: tuple[str, ...] = (),
    layers: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = (),
    **options: Any,
) -> None:
    if not all(":" in text for text in layers):
        raise InputError('write --layer as "NAME: STEPS", as in "lambda_1: divide=255".')
    imported = models.import_model(
        old,
        preprocess=" ".join(preprocess),
        preprocess_speed=" ".join(preprocess_speed),
        layers={name.strip(): steps for name, steps in (text.split(":", 1) for text in layers)},
        **options,
    )
    show(f"Saved {imported.path}.\n{imported.card.origin}")
    road = ("--replay", "recordings") if Path("recordings").is_dir() else ("--track", 1)
    suggest("score", imported.path, *road)


@command(models.export)
def export(model: Path, /, **options: Any) -> None:
    exported = models.export(model, **options)
    show(exported)
    stored = store.read(store.resolve(model, "steering"))
    if not exported.usage and (not stored or stored.card.kind == "steering"):
        suggest("drive", exported.path)
