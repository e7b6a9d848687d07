"""The model file: a Keras archive with two more members, a LiteRT export and a card."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from copycar.host.errors import InputError
from copycar.host.files import download_mistake
from copycar.host.folders import walk
from model import wrong_files
from model.card import MAX_CARD_BYTES, Card, Kind

CARD, EXPORT = "copycar/card.json", "copycar/model.tflite"
SHIPPED = "shipped"
WEIGHTS_ENDINGS = (".h5", ".weights.h5", ".hdf5", ".weights.hdf5")  # beside a model.json
ENDINGS = (".keras", ".h5", ".hdf5", ".json", ".tflite", ".onnx")
MAX_NETWORK_BYTES = 2**30
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError)

Format = Literal["copycar", "keras", "hdf5", "json", "litert", "onnx"]


@dataclass(frozen=True)
class Stored:
    card: Card
    export: bytes


def shipped(kind: Kind) -> Path:
    return Path(__file__).with_name("shipped") / f"{kind}.keras"


def resolve(path: Path | None, kind: Kind) -> Path:
    """No name, or the word `shipped`, means the shipped model."""
    return shipped(kind) if path is None or path == Path(SHIPPED) else path.expanduser()


def format_of(path: Path) -> Format:
    """By its content where that tells. Anything that we cannot run is refused by name."""
    if not path.is_file():
        raise InputError(wrong_files.absent(path, path.is_dir() and bool(models_in(path))))
    with path.open("rb") as file:
        start = file.read(200)
    if not start:
        raise _damaged(path)
    if start.startswith(b"\x89HDF"):
        return "hdf5"
    if start[4:8] == b"TFL3":
        return "litert"
    if start.startswith(b"PK"):
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        except ZIP_ERRORS as error:
            raise _damaged(path) from error
        if CARD in names or "config.json" in names:
            return "copycar" if CARD in names else "keras"
    elif path.suffix.lower() in (".json", ".onnx") and not download_mistake(start):
        return "json" if path.suffix.lower() == ".json" else "onnx"
    raise InputError(wrong_files.what_is(path, start))


def read(path: Path) -> Stored | None:
    """Our two members, or None for somebody else's model file."""
    found = format_of(path)
    if found == "hdf5":
        import h5py

        try:
            h5py.File(path, locking=False).close()  # its header gives its length
        except OSError as error:
            raise _damaged(path) from error
    if found != "copycar":
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            card = Card.from_json(member(archive, CARD, MAX_CARD_BYTES), str(path))
            return Stored(card, member(archive, EXPORT, MAX_NETWORK_BYTES))
    except ZIP_ERRORS as error:
        raise _damaged(path) from error


def member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    """Read no more than a real model could hold there."""
    about = archive.getinfo(name)
    if about.file_size > min(most_bytes, believable_bytes(about.compress_size)):
        raise InputError(
            f"{archive.filename} is refused: its {name} unpacks to {about.file_size // 10**6:,} "
            "MB, far more than a real model's would."
        )
    if about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError("a compression that Keras never uses")  # and that has no bound
    with archive.open(about) as file:
        return file.read(about.file_size)


def believable_bytes(packed_bytes: int) -> int:
    """Trained weights hardly compress, so a file that grows more than this holds something else."""
    return 10 * packed_bytes + 50_000_000


def attach(keras_file: Path, stored: Stored) -> None:
    with zipfile.ZipFile(keras_file, "a") as archive:
        archive.writestr(CARD, stored.card.to_json())
        archive.writestr(EXPORT, stored.export)


def parts(path: Path) -> list[Path]:
    """The files that a model may be read from: old ones come as model.json and its weights."""
    if path.suffix.lower() == ".json":
        others = [path.with_suffix(ending) for ending in WEIGHTS_ENDINGS]
    elif path.suffix.lower() in WEIGHTS_ENDINGS:
        others = [path.with_name(f"{path.stem.removesuffix('.weights')}.json")]
    else:
        others = [Path(f"{path}.data")]  # where PyTorch puts an ONNX file's weights
    return [path, *filter(Path.is_file, others)]


def models_in(folder: Path) -> list[Path]:
    """Each model at any depth, once. Also what was meant for one, which then fails to load."""
    found = []
    for place, names in walk(folder, skip=("IMG", "site-packages", "node_modules", "variables")):
        for name in names:
            ending = Path(name).suffix.lower()
            if ending == ".json":
                if _describes_layers(place / name) and not parts(place / name)[1:]:
                    found.append(place / name)
            elif ending in (*ENDINGS, *wrong_files.BY_ENDING) and name not in _SAVED_MODEL_EXTRAS:
                found.append(place / name)
    return found


def passed_over(folder: Path, models: list[Path]) -> list[str]:
    """What may be somebody's hand-in, and holds none of the `models` that were found in it."""
    places = [one.relative_to(folder).parts for one in models]
    owners, names = {first for first, *below in places if below}, []
    for place, files in walk(folder, depth=1):
        if place == folder:
            archives = (one for one in files if one.lower().endswith(wrong_files.ARCHIVES))
            names += [one for one in archives if Path(one).stem.removesuffix(".tar") not in owners]
        elif owners and place.name not in owners:
            names.append(place.name)
    return names


_SAVED_MODEL_EXTRAS = ("keras_metadata.pb", "fingerprint.pb")


def _describes_layers(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"class_name" in file.read(1000)
    except OSError:
        return False


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is cut short or damaged. Copy or train it again.")
