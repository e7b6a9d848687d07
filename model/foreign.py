"""Other people's model files: converted in a child process, and kept by content."""

import hashlib
import subprocess
import sys
from pathlib import Path

from model.card import FORMAT
from model.console import note
from model.errors import InputError
from model.files import cache_folder


def converted(path: Path) -> Path:
    """A copy of the model in our format. TensorFlow loads in the child, and only the first time."""
    digest = hashlib.sha256()
    # Old models come in two parts, model.json and model.h5, and either may be named.
    parts = [path] if path.suffix == ".keras" else [path, *map(path.with_suffix, (".json", ".h5"))]
    for part in filter(Path.is_file, dict.fromkeys(parts)):
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    copy = cache_folder("models") / f"{digest.hexdigest()[:32]}-{FORMAT}.keras"
    if not copy.exists():
        note(f"Converting {path.name}. This takes some seconds, once.")
        child = subprocess.run(
            [sys.executable, "-P", "-X", "utf8", "-m", "model.nets.convert", str(path), str(copy)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if child.returncode:
            raise InputError(
                child.stdout.strip() or f"cannot convert {path}: {child.stderr[-500:]}"
            )
    return copy
