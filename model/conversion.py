"""Other people's Keras files: converted in a child process, and kept by content."""

import hashlib
from pathlib import Path

from copycar.host import cache
from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.worker import UNLIMITED, Limits, Lost, Worker
from model import store
from model.card import FORMAT

COPY = "converted.keras"


class Converter:
    """Gives a copy of a model in our format. One child serves them all, and only if it must."""

    def __init__(self, limits: Limits = UNLIMITED) -> None:
        self._worker, self._limits = Worker(), limits
        self.close = self._worker.close

    def __call__(self, path: Path) -> Path:
        made_from = FORMAT, [_digest(part) for part in store.parts(path)]
        entry = cache.shared().get("models", made_from, lambda new: self._convert(path, new / COPY))
        return entry / COPY

    def _convert(self, path: Path, copy: Path) -> None:
        note(f"Converting {path}. This takes some seconds, once.")
        try:
            self._worker.call("model.importing.child:convert_to", path, copy, limits=self._limits)
        except Lost as lost:
            seconds, gigabytes = self._limits.seconds, self._limits.gigabytes
            said = {
                "crash": f"TensorFlow stopped while converting {path}. Is it too large for this "
                "computer's memory? `copycar import` shows more.",
                "memory": f"{path} needs over {gigabytes:g} GB of memory to be converted. "
                "--memory-limit allows more.",
            }
            late = f"{path} was not converted within {seconds:g} s. --time-limit allows more."
            raise InputError(said.get(lost.cause, late)) from lost


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
