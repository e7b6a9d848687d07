"""What `model.conversion` runs in its child process."""

from pathlib import Path

from copycar.host.errors import InputError, explained
from copycar.host.files import Output
from model import store
from model.importing.archive import read_archive
from model.importing.ends import Script


def convert_to(path: Path, copy: Path) -> None:
    try:
        with explained():
            store.read(path)  # a damaged file is refused before TensorFlow loads
            archive = read_archive(path)

            from model.importing.convert import convert
            from model.nets import keras

            keras.backend.clear_session(free_memory=False)
            convert(archive, path, Output(copy), Script())
    except InputError as error:
        raise InputError(str(error).replace(str(copy), str(path))) from error  # no file of theirs
    except Exception as error:  # whatever one file does to Keras, the next gets its turn
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        raise InputError(f"cannot convert {path} ({cause}).") from error
