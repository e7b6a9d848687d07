"""A sign model or a finder, as the commands run it."""

from pathlib import Path

from model import runtime
from model.card import Kind
from model.engines import LiteRt
from model.litert import Graph
from model.store import Stored


def load(path: Path | None, kind: Kind) -> runtime.Network:
    """A sign model runs on integers, which is quicker. Its file and its exports keep floats."""
    network = runtime.load(path, kind)
    if kind == "signs" and network.export:
        engine = LiteRt(Graph(network.export).in_eight_bits(), network.path)
        return runtime.Network(Stored(network.card, network.export), network.path, engine)
    return network
