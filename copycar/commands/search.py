"""copycar search"""

from pathlib import Path
from typing import Any

from copycar.api.searching import search
from copycar.commands.options import command
from copycar.terminal import show, suggest


@command(search)
def main(model: Path | None, /, json: bool = False, **options: Any) -> None:
    searched = search(model, **options)
    show(searched, json)
    if searched.failures:
        suggest("collect", "--scenario", options["out"])
