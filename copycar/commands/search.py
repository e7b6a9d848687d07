"""copycar search"""

from pathlib import Path
from typing import Any

from copycar.api.searching import search
from copycar.commands.options import command
from copycar.terminal import show, suggest
from model.store import SHIPPED


@command(search)
def main(model: Path | None, /, json: bool = False, **options: Any) -> None:
    searched = search(model, **options)
    show(searched, json)
    if searched.failures and model not in (None, Path(SHIPPED)):  # it only gets worse by that
        suggest("collect", "--scenario", options["out"])
