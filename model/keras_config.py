"""What a Keras file says of its layers, read as plain data before Keras builds anything."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError
from model import store

MAX_CONFIG_BYTES = 20_000_000
MAX_WIDTH = 100_000

Config = dict[str, Any]


def description(keras_file: Path) -> Config:
    try:
        with zipfile.ZipFile(keras_file) as archive:
            return from_json(store.member(archive, "config.json", MAX_CONFIG_BYTES))
    except (*store.ZIP_ERRORS, ValueError) as error:
        raise InputError(f"{keras_file} is not a whole Keras model file ({error}).") from error


def from_json(text: str | bytes) -> Config:
    config = json.loads(text)
    config = json.loads(config) if isinstance(config, str) else config  # json.dump(to_json())
    if not isinstance(config, dict) or "config" not in config:
        raise ValueError("it describes no layers")
    return config


def with_own_code(model: Config) -> Iterator[str]:
    """Each Lambda, custom layer and custom function in a Keras 3 description, in words."""
    for part in _objects(model):
        kind, config = part.get("class_name"), part.get("config")
        custom = "module" in part and str(part["module"]).partition(".")[0] != "keras"
        if kind == "function" and custom:
            yield f"the function {config!r}"
        elif kind == "Lambda" or (custom and isinstance(config, dict)):
            yield f"the layer {config.get('name') if isinstance(config, dict) else ''!r} ({kind})"


def check_widths(model: Config) -> None:
    """For a description that Keras itself is to build, which would allocate whatever it says."""
    widths = [part.get(key) for part in _objects(model) for key in ("units", "filters")]
    if any(isinstance(width, int) and width > MAX_WIDTH for width in widths):
        raise InputError("a layer in the model is absurdly large.")


def _objects(value: Any) -> Iterator[dict]:
    if isinstance(value, dict):
        yield value
        # A loss or a metric is never loaded, so it may be anybody's.
        value = [part for key, part in value.items() if key != "compile_config"]
    for part in value if isinstance(value, list) else ():
        yield from _objects(part)
