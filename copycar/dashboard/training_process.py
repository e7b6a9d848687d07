"""`copycar fit` in a child process, which the page starts, follows and cancels."""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from copycar.host.files import check_folder, discard
from drive.server.eventlet_support import started
from model import store

NICENESS = 10  # the car, and the simulator, come first
Stage = Literal["running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Assignment:
    recordings: Sequence[Path]
    init: Path | None  # the model to start from, or none
    out: Path

    @property
    def folders(self) -> list[Path]:
        """Those of the recordings, any of which may be given by its log."""
        return [one.parent if one.suffix.lower() == ".csv" else one for one in self.recordings]

    @property
    def words(self) -> list[str]:
        """Those of the command, as a user would type them."""
        words = ["fit", *map(as_argument, self.recordings)]
        if self.init:
            words += ["--init", as_argument(self.init)]
        return [*words, "--out", as_argument(self.out)]


def free_name(init: Path | None) -> Path:
    """lake.keras leads to lake-2.keras, and that to lake-3.keras. A checkpoint holds its name."""
    stem = "model"
    if init and init != Path(store.SHIPPED):
        stem = re.sub(r"(?<=.)-\d{1,3}$", "", init.stem)
    check_folder(Path())
    names = (Path(f"{stem}-{n}.keras" if n > 1 else f"{stem}.keras") for n in itertools.count(1))
    return next(one for one in names if not any(map(os.path.lexists, (one, _checkpoint_of(one)))))


def _checkpoint_of(out: Path) -> Path:
    return Path(f"{out}.resume")


class TrainingProcess:
    def __init__(self, assignment: Assignment, say: Callable[[str], None]) -> None:
        self.assignment, self._say = assignment, say
        self.out = assignment.out
        self.stage: Stage = "running"
        self.doing = "Getting ready"
        self.share: float | None = None  # of what it is doing, where that is known
        self.epoch = self.epochs = 0
        self.history: dict[str, list[float]] = {}
        self.note = ""  # the last thing that it said
        self.problem = ""
        self._cancelled = False
        result = tempfile.TemporaryFile()  # noqa: SIM115 - `_follow` closes it
        self.child = start_command([*assignment.words, "--json"], result)
        self._following = started(self._follow, result)

    def cancel(self) -> None:
        """Returns once the child has gone."""
        if self.child.poll() is None:
            self._cancelled = True
            self._kill()
        futures.wait([self._following], 5)

    def _kill(self) -> None:
        with contextlib.suppress(OSError):  # it may just have ended
            if sys.platform == "win32":
                self.child.kill()
            else:
                os.killpg(self.child.pid, signal.SIGKILL)  # with its own workers

    def _follow(self, result: IO[bytes]) -> None:
        with result, self.child:
            for line in self.child.stderr or ():
                self._take(line.strip())
            code = self.child.wait()
            result.seek(0)
            saved = object_in(result.read()).get("model")
        if saved:
            self.out, self.stage = Path(saved), "done"
            self._say(f"Training has ended, and saved {self.out}.")
        elif self._cancelled:
            if self.history:  # before its first epoch, a checkpoint there is another run's
                discard(_checkpoint_of(self.out))
            self.stage = "cancelled"
            self._say("Training was cancelled.")
        else:
            self.problem = self.problem or self._why_it_ended(code)
            self.stage = "failed"
            self._say(f"Training failed: {self.problem}")

    def _why_it_ended(self, code: int) -> str:
        if code < 0:
            return "it was killed, perhaps for lack of memory. Add --resume to go on."
        return f"it ended with code {code}. {self.note}"

    def _take(self, line: str) -> None:
        event = object_in(line)
        if "progress" in event:
            self.share = event["done"] / max(event["total"], 1)
            if event["progress"] == "Training":
                self.doing = "Training"
            elif self.doing == "Training":  # the other titles name things that are not on the page
                self.doing, self.note = "Judging the new model", ""
        elif "history" in event:
            self.epoch, self.epochs = event["epoch"], event["epochs"]
            self.history = event["history"]
        elif "error" in event or line.startswith("error: "):
            self.problem = event.get("error") or line.removeprefix("error: ")
        elif line:
            self.note = event.get("note", line)


def start_command(words: list[str], result: IO[bytes] | int) -> "subprocess.Popen[str]":
    """At a low priority, and in a group of its own, so that Ctrl-C reaches the server alone."""
    python = sys.executable
    apart: dict[str, Any] = {"process_group": 0}
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NEW_PROCESS_GROUP
        # A virtual environment's python.exe only starts the real one, which outlives it if it is
        # killed early. So start the real one, and tell it the environment as that launcher would.
        python = sys._base_executable
        launcher = {"__PYVENV_LAUNCHER__": sys.executable} if python != sys.executable else {}
        apart = {"creationflags": flags, "env": os.environ | launcher}
    child = subprocess.Popen(
        [python, "-P", "-X", "utf8", "-m", "copycar", *words],
        stdin=subprocess.DEVNULL,
        stdout=result,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        **apart,
    )
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # refused where we are nicer than that ourselves
            os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    return child


def object_in(text: str | bytes) -> dict[str, Any]:
    try:
        found = json.loads(text, parse_constant=lambda _: None)  # a page cannot read NaN
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def as_argument(path: Path) -> str:
    """A name that starts with a dash must not pass for a flag."""
    return os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)
