"""Donkeycar's pilots: how to know one, and how it takes a frame and gives its steering."""

import math
from collections.abc import Sequence
from dataclasses import replace

from model.card import DONKEYCAR, Card
from model.rig import Rig
from model.splicing import Splice, Value

IMAGE = "img_in"  # RGB, from 0 to 1
LINEAR = "n_outputs0", "n_outputs1"  # steering and throttle
CATEGORICAL = "angle_out", "throttle_out"
STEERING_BINS, THROTTLE_BINS = 15, 20


def card_for(shape: Sequence[int | None]) -> Card | None:
    """For a pilot that takes a batch of such images, if those are a colour camera's frames."""
    try:
        _, height, width, channels = shape
        rig = Rig.from_json({"width": width, "height": height})
    except ValueError:
        return None
    return Card("steering", DONKEYCAR, rig=rig) if channels == 3 else None


def as_ours(content: bytes, card: Card | None) -> tuple[Card, bytes] | None:
    """If this LiteRT file is a pilot, one that takes a raw frame and gives the steering alone.

    Args:
        card: What the file says of itself, if we exported it.
    """
    graph = Splice(content)
    sizes = [math.prod(graph.shape(tensor)) for tensor in graph.outputs]
    if not (
        sorted(sizes) in ([1, 1], [STEERING_BINS, THROTTLE_BINS])
        and len(graph.inputs) == 1
        and IMAGE in graph.name(graph.inputs[0])
        and graph.takes_floats()
        and (card := card or card_for(graph.shape(graph.inputs[0])))
    ):
        return None
    # The converter shuffles the outputs, but its names for them keep their order.
    _, _, tensor = min(zip(sizes, graph.output_names(), graph.outputs, strict=True))
    steering = Value(graph, tensor)
    if len(steering) == STEERING_BINS:
        steering = graph.argmax(steering) * (2 / (STEERING_BINS - 1)) - 1
    graph.scale_image("frame", 1 / 255)
    card = replace(card, outputs={})
    return card, graph.finished(card, {"steering": steering})
