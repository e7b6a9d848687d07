"""What an interrupted run needs to go on: one file, replaced after each epoch.

A run writes to no file but its own, which is NAME.keras.resume or, if that is taken,
NAME.keras-2.resume and so on.
"""

import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from copycar.host.console import note
from copycar.host.errors import CannotSave, InputError
from copycar.host.files import Output, discard
from model.card import SCRIPT, Card
from training.loop.job import Job


@dataclass
class Progress:
    history: dict[str, list[float]] = field(default_factory=dict)
    state: list[np.ndarray] = field(default_factory=list)  # the network's and the optimiser's
    best: list[np.ndarray] = field(default_factory=list)

    @property
    def epochs(self) -> int:
        return len(self.history.get("loss", []))


@dataclass
class Checkpoint:
    out: Path  # the model file that the run will write
    run: str  # its data and settings: only the same run may resume
    resume: bool
    named: bool = False  # the user gave --out
    _own: Path | None = field(default=None, init=False)  # once it has saved or resumed

    @staticmethod
    def of(card: Card, job: Job) -> "Checkpoint":
        # A script that trains its own network is edited to say `resume=True`.
        settings = {name: value for name, value in card.settings.items() if name != SCRIPT}
        run = [card.recipe, settings, card.parent, [(s.rows, s.marks) for s in card.data]]
        return Checkpoint(job.out.path, json.dumps(run), job.resume, job.out.named)

    @property
    def path(self) -> Path:
        return self.out.with_name(self.out.name + ".resume")

    def load(self) -> Progress:
        # A model without --out gets another number once its name is taken, so look under all.
        alike = sorted(
            one for one in self.out.parent.glob("*.resume") if _family(one) == _family(self.path)
        )
        namesakes = [one for one in alike if one.name.startswith(self.out.name)]
        if not self.resume:
            for path in namesakes:
                note(
                    f"warning: {path} is an unfinished run. Repeat its command with --resume to "
                    "go on with it, or delete it. This run starts afresh, and leaves it alone."
                )
            return Progress()
        saved = {
            path: found for path in (namesakes if self.named else alike) if (found := _read(path))
        }
        if ours := {path: done for path, (run, done) in saved.items() if run == self.run}:
            self._own = max(ours, key=lambda path: ours[path].epochs)
            return ours[self._own]
        if damaged := [path for path in namesakes if path not in saved]:
            raise InputError(f"{damaged[0]} is damaged. Leave out --resume.")
        if namesakes:
            raise InputError(
                f"{namesakes[0]} comes from a run with other data or settings. "
                "Repeat that command with --resume, or leave --resume out to start again."
            )
        note(f"There is no {self.path} to resume from, so training starts afresh.")
        return Progress()

    def save(self, progress: Progress) -> None:
        arrays: dict = {"about": json.dumps([self.run, progress.history])}
        for part, values in (("state", progress.state), ("best", progress.best)):
            arrays |= {f"{part}{number}": value for number, value in enumerate(values)}
        target = Output(self._own or self.path, overwrite=self._own is not None)
        try:
            with target.saving() as draft, draft.open("wb") as file:
                np.savez(file, **arrays)
            self._own = target.path
        except CannotSave as error:  # there may be room again by the end
            note(f"warning: {error} Training goes on.")

    def remove(self) -> None:
        if self._own:
            discard(self._own)


def _family(path: Path) -> str:
    """Its name without the numbers that made it free. That of a wide network's round stays."""
    return re.sub(r"(?<!-wide)-\d+", "", path.name)


def _read(path: Path) -> tuple[str, Progress] | None:
    """Its run and how far that got, unless it is damaged."""
    try:
        with np.load(path) as saved:
            run, history = json.loads(str(saved["about"]))
            state, best = (
                [saved[name] for name in saved.files if name.startswith(part)]
                for part in ("state", "best")
            )
    except (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile):
        return None
    return run, Progress(history, state, best)
