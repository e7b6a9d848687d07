"""copycar report and video"""

from pathlib import Path
from typing import Any

from copycar.api import reporting
from copycar.commands.options import command
from copycar.terminal import show, suggest


@command(reporting.report)
def report(recording: Path, models: tuple[Path, ...], /, **options: Any) -> None:
    result = reporting.report(recording, models, **options)
    show(result)
    if result.next_command:
        suggest(*result.next_command)


@command(reporting.video)
def video(recording: Path, /, **options: Any) -> None:
    result = reporting.video(recording, **options)
    show(result)
    if result.has_log:
        suggest("report", recording, *filter(None, [options["model"]]))
