"""The process that `model.conversion` starts.

Each line of its input names a model and where to put its converted copy. It answers each with a
line: what went wrong, or nothing. Both are JSON.
"""

import contextlib
import json
import sys
from pathlib import Path

from copycar.host.errors import InputError, explained
from copycar.host.files import Output
from model.importing.archive import read_archive
from model.importing.ends import Script


def answer(path: Path, copy: Path) -> str:
    try:
        with explained(), contextlib.redirect_stdout(sys.stderr):
            archive = read_archive(path)  # a damaged file is refused before TensorFlow loads

            from model.importing.convert import convert
            from model.nets import keras

            keras.backend.clear_session(free_memory=False)
            convert(archive, path, Output(copy), Script())
    except InputError as error:
        return str(error)
    except Exception as error:  # whatever one file does to Keras, the next gets its turn
        return f"cannot convert {path} ({type(error).__name__}: {str(error).strip()[:300]})."
    return ""


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(*map(Path, json.loads(line)))), flush=True)
