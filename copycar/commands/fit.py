"""copycar fit, also python -m training.fit"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from json import dumps
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from copycar.api.fitting import Fitted, fit
from copycar.commands.options import Overwrite, Resume, Seed, flags_for
from copycar.host.console import Advanced, Listener, listening, note
from copycar.terminal import show, show_json, suggest
from training.loop.job import Failed, History
from training.steering.recipes import Recipe

NO_FLAGS = flags_for(Recipe)
REPORT_EVERY_S = 0.2


def main(
    recordings: tuple[Path, ...] = (),
    /,
    out: Path | None = None,
    recipe: Literal["line", "retrain", "pursuit", "compact", "pilotnet", "dave2"] | None = None,
    network: Annotated[str | None, tyro.conf.arg(metavar="FILE[:NAME]")] = None,
    crop: Annotated[tuple[int, int] | None, tyro.conf.arg(metavar="TOP BOTTOM")] = None,
    size: Annotated[tuple[int, int] | None, tyro.conf.arg(metavar="HEIGHT WIDTH")] = None,
    raw: bool = False,
    preprocess: tuple[str, ...] = (),
    init: Path | None = None,
    model_rows: bool = False,
    seed: Seed = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    json: bool = False,
    settings: Any = NO_FLAGS,
) -> int:
    """Train a steering model, or fine-tune one with --init.

    Args:
        recordings: Folders, logs or zips; recordings/ without any. NAME@FIRST:END takes those rows.
        out: The model file to write. Without one, a free name such as model.keras.
        recipe: Without one, line or retrain, which start from the shipped road network. The others
            train from nothing.
        network: Train your own: the function `network`, or NAME, in this Python file.
        crop: The rows of the frame that the network sees.
        size: What that crop is resized to.
        raw: Give your own network the whole frame.
        preprocess: What your own network expects to be done to a frame, in the steps of `copycar
            import`, as in crop=60:135 linear=200x66 yuv divide=255.
        init: Start from this model, which is left as it is. `shipped` names the shipped one.
        model_rows: Learn from rows that a model drove, too.
        json: Print the result as JSON, and the progress as one JSON object a line.
    """
    recordings = recordings or (Path("recordings"),)
    with listening(_JsonLines()) if json else nullcontext():
        try:
            fitted = fit(
                recordings,
                out=out,
                recipe=recipe,
                network=network,
                crop=crop,
                size=size,
                raw=raw,
                preprocess=" ".join(preprocess),
                init=init,
                model_rows=model_rows,
                seed=seed,
                resume=resume,
                overwrite=overwrite,
                on_epoch=_epoch_as_json if json else None,
                own_process=True,
                **vars(settings),
            )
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
        suggest(*_next(fitted, init, recordings))
    return 0


def _next(fitted: Fitted, init: Path | None, recordings: tuple[Path, ...]) -> list[object]:
    """Never to drive a model that has just failed."""
    if fitted.grade == "worse":
        return ["score", init, fitted.path, "--replay", *recordings]
    if fitted.grade == "bad":
        return ["audit", *recordings]
    return ["drive", fitted.path]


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
