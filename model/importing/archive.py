"""A model file's description and weights, as plain data."""

import io
import math
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from copycar.host.errors import InputError
from model import keras_config, store
from model.engines import CARD_KEY, LiteRt

MAX_ENTRIES = 100_000

Arrays = list[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Archive:
    config: keras_config.Config
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # by their path in the HDF5 file
    in_order: list[Arrays] | None = None  # each layer's weights; None for Keras 3's layout, by path
    zipped: bool = False
    card_json: str | bytes | None = None  # of a file that `copycar export` wrote
    original: LiteRt | None = None  # if it can be run as it is
    output_names: dict[str, list[str]] = field(default_factory=dict)  # by their layers in `config`

    def names_of(self, output_layer: str) -> list[str]:
        """All that its author may call an output. Keras lets a dictionary name them too."""
        config = self.config["config"]
        ends = config.get("output_layers") if isinstance(config, dict) else None
        keyed = ends.items() if isinstance(ends, dict) else ()
        keys = [key for key, end in keyed if isinstance(end, list) and end[:1] == [output_layer]]
        return self.output_names.get(output_layer) or [*keys, output_layer]


def read_archive(path: Path) -> Archive:
    """A .keras, .h5 or .tflite file, or either half of a model.json with its weights."""
    found = store.format_of(path)
    try:
        if found == "litert":
            return _from_litert(path)
        if found in ("keras", "copycar"):
            return _from_zip(path)
        if found == "json":
            return replace(_from_hdf5(_other_half(path), path), config=_description(path))
        archive = _from_hdf5(path, path)
        return (
            archive if archive.config else replace(archive, config=_description(_other_half(path)))
        )
    except (OSError, ValueError, TypeError, *store.ZIP_ERRORS) as error:
        raise InputError(f"{path} is not a whole Keras model file ({error}).") from error


def _from_zip(path: Path) -> Archive:
    config = keras_config.description(path)
    with zipfile.ZipFile(path) as archive:
        weights = store.member(archive, "model.weights.h5", 2 * store.MAX_NETWORK_BYTES)
    return Archive(config, _from_hdf5(io.BytesIO(weights), path).arrays, zipped=True)


def _from_litert(path: Path) -> Archive:
    from model.exchange.translation import translate
    from model.litert import Graph

    engine = LiteRt(content := path.read_bytes(), path)
    net, outputs = translate(graph := Graph(content), engine.input_shape)
    config = net.description(outputs)
    in_order = [[(name, array) for array in arrays] for name, arrays in net.weights.items()]
    names = dict(zip((one.layer for one in outputs), graph.output_names(), strict=True))
    card = graph.card_json()
    return Archive(config, in_order=in_order, card_json=card, original=engine, output_names=names)


def _other_half(path: Path) -> Path:
    _, *others = store.parts(path)
    if not others:
        ending = ".h5" if path.suffix.lower() == ".json" else ".json"
        stem = path.stem.removesuffix(".weights")
        raise InputError(f"{path} is half of a model. Put {stem}{ending} beside it.")
    if others[1:]:
        raise InputError(
            f"{path} has two sets of weights beside it, {others[0].name} and {others[1].name}. "
            "Name the one to use in its place."
        )
    return others[0]


def _description(path: Path) -> keras_config.Config:
    if path.stat().st_size > keras_config.MAX_CONFIG_BYTES:
        raise InputError(f"{path} is far too large to describe a model.")
    return keras_config.from_json(path.read_bytes())


def _from_hdf5(source: Path | IO[bytes], name: Path) -> Archive:
    """Its config is empty if the file holds weights alone."""
    with h5py.File(source, "r", locking=False) as file:
        arrays = {path: dataset[()] for path, dataset in _datasets(file, name).items()}
        config, card = file.attrs.get("model_config"), file.attrs.get(CARD_KEY)
        archive = Archive(keras_config.from_json(config) if config else {}, arrays)
        group = file.get("model_weights", file)
        if "layer_names" not in group.attrs:
            return archive
        in_order = []
        for layer in map(_text, group.attrs["layer_names"]):
            names = map(_text, group[layer].attrs["weight_names"])
            in_order.append([(n, arrays[f"{group[layer].name}/{n}".lstrip("/")]) for n in names])
        return replace(archive, in_order=[named for named in in_order if named], card_json=card)


def _datasets(file: h5py.File, name: Path) -> dict[str, h5py.Dataset]:
    """Refuse a file that would make us read another file, or more than any real model holds."""
    links: dict[str, Any] = {}
    file.visititems_links(
        lambda path, link: links.update({path: link}) or len(links) > MAX_ENTRIES or None
    )
    if not all(isinstance(link, h5py.HardLink) for link in links.values()):
        raise InputError(f"{name} links to data elsewhere, which Keras never writes. Refused.")
    datasets = {path: item for path in links if isinstance(item := file[path], h5py.Dataset)}
    if any(one.external or one.is_virtual for one in datasets.values()):
        raise InputError(f"{name} keeps its data in other files, which Keras never does. Refused.")
    wanted = {p: one for p, one in datasets.items() if not p.startswith("optimizer")}
    size = sum(math.prod(one.shape or ()) * one.dtype.itemsize for one in wanted.values())
    if size > store.MAX_NETWORK_BYTES or len(links) > MAX_ENTRIES:
        raise InputError(f"{name} claims over 1 GiB of weights, which is the limit.")
    if size > store.believable_bytes(file.id.get_filesize()):
        raise InputError(f"{name} claims far more weights than a file of its size can hold.")
    return {path: one for path, one in wanted.items() if one.dtype.kind in "fiub"}


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
