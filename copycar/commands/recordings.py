"""copycar audit"""

from pathlib import Path
from typing import Any

from copycar.api import recordings as api
from copycar.commands.options import command
from copycar.terminal import show, suggest


@command(api.audit)
def audit(recordings: tuple[Path, ...], /, json: bool = False, **options: Any) -> None:
    found = api.audit(recordings, **options)
    show(found, json)
    if not json and found.ready:
        suggest("fit", *recordings)
