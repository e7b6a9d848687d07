"""Run a model file without TensorFlow."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from model import store
from model.card import Kind
from model.console import native_stderr_hidden
from model.errors import InputError
from model.foreign import converted

USE = {"steering": "`copycar drive` or `copycar score`", "signs": "`copycar signs`"}


class Network:
    """One image in, one row of numbers out. Use each instance from one thread at a time."""

    def __init__(self, stored: store.Stored, path: Path) -> None:
        self.card = stored.card
        self.path = path  # a file in our format: for a foreign model, its converted copy
        try:
            with native_stderr_hidden():  # LiteRT greets from C++ and has no switch for it
                # One thread: a second costs more to wake than it saves on a network this small.
                self._interpreter = Interpreter(model_content=stored.export, num_threads=1)
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{path} holds a network that LiteRT cannot run: {error}") from error
        taken = self._interpreter.get_input_details()[0]
        self.input_shape = tuple(int(size) for size in taken["shape"][1:])
        self._input = self._interpreter.tensor(taken["index"])
        self._output = self._interpreter.get_output_details()[0]["index"]
        self(np.zeros(self.input_shape, np.uint8))  # the first call is the slow one

    def __call__(self, image: np.ndarray) -> np.ndarray:
        self._input()[0] = image
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output).ravel()

    def steer(self, frame: np.ndarray) -> float:
        return float(self(frame)[0])


def load(path: Path | None, kind: Kind) -> Network:
    """A foreign steering model is converted once."""
    path = store.resolve(path, kind)
    stored = store.read(path)
    if stored is None:
        if kind != "steering":
            raise InputError(f"{path} is not a sign model. Make one with `copycar signs fit`.")
        return load(converted(path), kind)
    if stored.card.kind != kind:
        found = stored.card.kind
        raise InputError(f"{path} is a {found} model, not a {kind} model. Use {USE[found]}.")
    return Network(stored, path)
