"""Files that people take for a model: what each one is, and the way forward."""

import re
import zipfile
from pathlib import Path

from copycar.host.files import download_mistake

_PYTORCH = (
    "is a PyTorch file. Write the model as ONNX with torch.onnx.export, or give copycar.drive "
    "and copycar.score a Python function that calls it."
)
_SAVED_MODEL = (
    "is a TensorFlow SavedModel or graph. Save the model with model.save('model.h5') where it was "
    "trained, or convert it to .tflite with tf.lite.TFLiteConverter."
)
_CHECKPOINT = (
    "is a TensorFlow checkpoint, which holds weights but no network. Load it with the code that "
    "trained it, and then call model.save('model.h5')."
)
_PICKLE = (
    "is a Python pickle, which copycar never opens, as that would run its code. Save a Keras "
    "model with model.save('model.keras'), or a PyTorch one with torch.onnx.export."
)
BY_ENDING = {
    **dict.fromkeys((".pth", ".pt", ".safetensors"), _PYTORCH),
    **dict.fromkeys((".ckpt", ".index", ".meta"), _CHECKPOINT),
    ".pb": _SAVED_MODEL,
}
ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz")
UNPACK = "If a model is in a zip or the like, unpack it first."
_OTHERS = {
    ".py": "is a script. Train its network with `copycar fit --network`, or run it to get a model.",
    ".resume": "is an unfinished run. Repeat its `copycar fit` command with --resume.",
}


def absent(path: Path, holds_models: bool) -> str:
    """Why a path that is not a file is no model."""
    if (path / "saved_model.pb").exists():
        return f"{path} {_SAVED_MODEL}"
    if (path / "checkpoint").is_file() or Path(f"{path}.index").exists():
        return f"{path} {_CHECKPOINT}"
    if (path / "config.json").exists() and (path / "model.weights.h5").exists():
        return f"{path} is an unpacked .keras file. Use that file as it was, without unzipping it."
    if holds_models:
        return f"{path} is a folder. Name a model file in it."
    if path.is_dir():
        return f"{path} is a folder with no .keras, .h5, .tflite or .onnx file. {UNPACK}"
    if path.is_symlink():
        return f"{path} is a link to a file that is not there. Copy the file itself."
    return f"there is no model file {path}. Train one with `copycar fit`."


def what_is(path: Path, start: bytes) -> str:
    """For a file that begins so, and is in none of the formats that we run."""
    ending = path.suffix.lower()
    if mistake := download_mistake(start):
        return f"{path} {mistake}"
    if start.startswith(b"PK"):
        return f"{path} {_in_zip(path)}"
    if known := BY_ENDING.get(ending) or _OTHERS.get(ending):
        return f"{path} {known}"
    if path.name == "checkpoint" or re.fullmatch(r"\.data-\d+-of-\d+", ending):
        return f"{path} {_CHECKPOINT}"
    if start.startswith(b"\x80"):
        return f"{path} {_PICKLE}"
    return (
        f"{path} is not a whole Keras model file, nor LiteRT or ONNX. copycar runs .keras, .h5, "
        ".tflite and .onnx files."
    )


def _in_zip(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        if any(name.endswith("data.pkl") for name in archive.namelist()):
            return _PYTORCH
    return "is a zip, not a model. Unpack it, and name the model file that it holds."
