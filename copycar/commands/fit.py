"""copycar fit, also python -m training.fit"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from json import dumps
from pathlib import Path
from typing import Any

from copycar.api.fitting import Fitted, fit
from copycar.commands.options import Crop, NetworkFile, Size, command
from copycar.host.console import Advanced, Listener, listening, note
from copycar.terminal import show, show_json, suggest
from training.loop.job import Failed, History
from training.steering.settings import Settings

REPORT_EVERY_S = 0.2


@command(
    fit,
    without=("on_epoch", "own_process"),
    settings=Settings,
    network="Train your own: the function `network`, or NAME, in this Python file.",
    json="Print the result as JSON, and the progress as one JSON object a line.",
)
def main(
    recordings: tuple[Path, ...] = (),
    /,
    network: NetworkFile = None,
    crop: Crop = None,
    size: Size = None,
    preprocess: tuple[str, ...] = (),
    json: bool = False,
    **options: Any,
) -> int:
    recordings = recordings or (Path("recordings"),)
    options |= {"network": network, "crop": crop, "size": size, "preprocess": " ".join(preprocess)}
    with listening(_JsonLines()) if json else nullcontext():
        try:
            on_epoch = _epoch_as_json if json else None
            fitted = fit(recordings, on_epoch=on_epoch, own_process=True, **options)
        except Failed as failure:
            if json:
                _say(error=str(failure))
            else:
                note(f"Training failed: {failure}")
            return 1
    if json:
        show_json(fitted.to_json())
    else:
        show(fitted)
        if words := _next(fitted, options["init"], recordings):
            suggest(*words)
    return 0


def _next(fitted: Fitted, init: Path | None, recordings: tuple[Path, ...]) -> list[object]:
    """The command of the verdict's action, if it has one."""
    verdict, old = fitted.scores["verdict"], [init] if init else []
    ends = {one: [part.split("@")[0] for part in one.resolve().parts[-2:]] for one in recordings}
    failed_in = (one for one in recordings if verdict["failed_in"] in ends[one])
    way, *flags = verdict["try_with"]
    steps: dict[str, list[object]] = {
        "drive": [way, fitted.path, *flags],
        "audit": ["audit", *recordings],
        "report": ["report", next(failed_in, recordings[0]), *old, fitted.path],
    }
    return steps.get(verdict["step"], [])


class _JsonLines(Listener):
    def note(self, text: str) -> None:
        _say(note=text)

    @contextmanager
    def progress(self, title: str, total: float) -> Iterator[Advanced]:
        due_s = 0.0

        def advanced(done: float) -> None:
            nonlocal due_s
            if time.monotonic() >= due_s:
                due_s = time.monotonic() + REPORT_EVERY_S
                _say(progress=title, done=float(done), total=float(total))

        advanced(0)
        yield advanced
        _say(progress=title, done=float(total), total=float(total))


def _epoch_as_json(history: History, epochs: int) -> None:
    _say(epoch=len(history["loss"]), epochs=epochs, history=history)


def _say(**fields: object) -> None:
    sys.stderr.write(f"{dumps(fields)}\n")  # in one piece, as several threads report
    sys.stderr.flush()
