"""Udacity's train.p, valid.p and test.p, read so that they can give only plain arrays.

Nothing that a file names is imported or called, not even numpy's own rebuilding functions.
"""

import math
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.errors import InputError


class _Stand:
    """Stands in for an array or a dtype, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments, self.state = arguments, None

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _latin_1(text: str, _encoding: str) -> bytes:
    return text.encode("latin-1")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 stores bytes
            return _latin_1
        parts = "_reconstruct", "_frombuffer", "ndarray", "dtype"
        if module.split(".")[0] == "numpy" and name in parts:
            return _Stand
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def read_pickle(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Images and labels."""
    try:
        with path.open("rb") as file:
            content = _Unpickler(file, encoding="latin-1").load()
        images, labels = _array(content["features"]), _array(content["labels"])
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} does not hold plain `features` and `labels`: {error}") from error
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] != 3:
        raise InputError(f"{path} must hold 8-bit RGB images, not {images.dtype} {images.shape}.")
    if labels.shape != images.shape[:1] or labels.dtype.kind not in "iu" or (labels < 0).any():
        raise InputError(f"{path} must hold one class number for each image.")
    return images, labels.astype(int)


def _array(stand: _Stand) -> np.ndarray:
    if stand.state is None:  # protocol 5
        data, dtype, shape, order = stand.arguments
    else:
        _, shape, dtype, fortran, data = stand.state
        order = "F" if fortran else "C"
    code = dtype.state[1] + dtype.arguments[0]
    if not re.fullmatch(r"[<>|=][uif][1248]", code):
        raise ValueError(f"an array of type {code!r}")
    data = data.encode("latin-1") if isinstance(data, str) else data
    return np.frombuffer(data, code, math.prod(shape)).reshape(shape, order=order)
