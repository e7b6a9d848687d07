"""Which files make a Donkeycar tub. Commands ask this before they load anything heavy."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from copycar.host.errors import InputError

MANIFEST, OLD_META, OLD_EXCLUDED = "manifest.json", "meta.json", "exclude.json"
CATALOG = re.compile(r"catalog_(\d+)\.catalog")
OLD_RECORD = re.compile(r"record_(\d+)\.json")


def log_among(names: Iterable[str]) -> str | None:
    """The file that stands for the tub in a folder with these files, if it is one."""
    names = list(names)
    for pattern, head in ((CATALOG, MANIFEST), (OLD_RECORD, OLD_META)):
        if parts := numbered(names, pattern):
            return head if head in names else parts[min(parts)]
    return None


def owns(path: Path) -> bool:
    """Whether this is one of the files that make a tub."""
    return path.name in (MANIFEST, OLD_META) or any(
        pattern.fullmatch(path.name) for pattern in (CATALOG, OLD_RECORD)
    )


def refuse_to_record_in(folder: Path) -> None:
    """A log in a tub's folder would hide the tub."""
    if folder.is_dir() and log_among(os.listdir(folder)):
        raise InputError(f"{folder} is a Donkeycar tub, which is never changed. Name a new folder.")


def numbered(names: Iterable[str], pattern: re.Pattern) -> dict[int, str]:
    return {int(found[1]): found[0] for found in map(pattern.fullmatch, names) if found}
