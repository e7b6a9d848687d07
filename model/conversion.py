"""Other people's Keras files: converted in a child process, and kept by content."""

import contextlib
import hashlib
import json
import subprocess
import sys
from pathlib import Path

from copycar.host import cache
from copycar.host.console import note
from copycar.host.errors import InputError
from model import store
from model.card import FORMAT

COPY = "converted.keras"


class Converter:
    """Gives a copy of a model in our format. One child serves them all, and only if it must."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[str] | None = None

    def __call__(self, path: Path) -> Path:
        made_from = FORMAT, [_digest(part) for part in store.parts(path)]
        entry = cache.shared().get("models", made_from, lambda new: self._convert(path, new / COPY))
        return entry / COPY

    def close(self) -> None:
        if self._child:
            with contextlib.suppress(OSError), self._child:  # closes its pipes, and waits
                self._child.kill()
            self._child = None

    def _convert(self, path: Path, copy: Path) -> None:
        note(f"Converting {path}. This takes some seconds, once.")
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", "-m", "model.importing.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert child.stdin and child.stdout
        with contextlib.suppress(OSError):  # if it has died, the reply shows that
            print(json.dumps([str(path), str(copy)]), file=child.stdin, flush=True)
        if not (reply := child.stdout.readline()):
            self.close()  # the next model gets a new one
            raise InputError(
                f"TensorFlow stopped while converting {path}. Is it too large for this computer's "
                "memory? `copycar import` shows more."
            )
        if fault := json.loads(reply):
            raise InputError(fault.replace(str(copy), str(path)))  # the copy is no file of theirs


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
