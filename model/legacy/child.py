"""The process that `model.foreign` starts, given a model and where to put its converted copy."""

import sys
from pathlib import Path

from model.errors import InputError
from model.legacy.archive import read_archive


def main(path: Path, copy: Path) -> None:
    archive = read_archive(path)  # a damaged file is refused before TensorFlow loads

    from model.nets.convert import convert

    convert(archive, path, copy, "", {})


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except (InputError, OSError) as error:
        print(error)
        sys.exit(2)
