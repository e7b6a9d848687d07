"""Train a road network itself on the user's frames, with random roads against forgetting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from copycar.host.console import note
from drive.labelling import road_fusion
from model.nets import export, keras, road
from model.nets.line import EDGE_M
from model.nets.preprocessing import Tensor, ops
from model.prediction import STATIONS_M, as_numbers, as_roads
from model.rig import CENTRE
from model.runtime import Network
from training.loop.batches import Batch, Batches, MakeBatch, mixed
from training.loop.job import Job
from training.loop.lighting import relight
from training.loop.task import Saved, Task, train_check_save
from training.loop.trainer import predict
from training.road import samples
from training.road.samples import Labelled
from training.steering import rehearsal, verdict
from training.steering.data.dataset import check_enough, decoded, raw_frames
from training.steering.data.road_targets import Driven
from training.steering.data.split import Split
from training.steering.finetune import rows_of
from training.steering.recipes import Recipe
from training.steering.sources import Parent
from training.steering.train import announce

VALIDATION_VIEWS = 256
MISREAD_SHARE = 0.3  # at least, of the user's samples: they are what there is to learn
LINE_WEIGHT = 1.0


def retrain(split: Split, recipe: Recipe, start: Parent, job: Job) -> Saved:
    recipe, parent = replace(recipe, view=road.VIEW), start.network
    taught, held = _labelled(split, recipe)
    rows = sum(len(np.unique(one.rows)) for one in taught)
    check_enough(rows, split)
    memories = [_random_roads(_inner(parent))]
    old = start.past.split(split.recordings)
    if earlier := old and _labelled(old, recipe)[0]:
        memories.append(_views(earlier, recipe))
    if recipe.old_share:
        ways = "random roads and rows of its earlier recordings" if earlier else "random roads"
        note(f"Against forgetting, {recipe.old_share:.0%} of each batch is {ways}.")
    judged = replace(rows_of(start.past, split, old), generated=rehearsal.generated_roads())
    fixed = held and _views(held, recipe)(np.arange(VALIDATION_VIEWS), np.random.default_rng(0))

    def validate(network: keras.Model) -> dict[str, float]:
        if not fixed:
            return {}
        return {"val_loss": float(np.mean(_loss(fixed[1], predict(network, fixed[0]))))}

    def judge(_: keras.Model, network: Network) -> dict[str, Any]:
        return verdict.scores(network, judged, job.describe, parent)

    make = mixed(_views(taught, recipe), memories, recipe.old_share)
    batches = Batches(make, rows, recipe.batch_size, job.seed, recipe.steps(rows))
    announce("the road network", split, recipe.epochs, batches)
    lesson = Task(lambda: _inner(parent), batches, validate, recipe.plan(job.seed), _loss)
    card, frames = (
        start.child_card("retrain", recipe, split, job),
        raw_frames(split.recordings, parent.rig.camera, 4),
    )
    return train_check_save(lesson, card, job, road.with_raw_input, judge, frames)


def _inner(parent: Network) -> keras.Model:
    inner = export.load(parent.path).get_layer(road.INNER)
    for layer in inner.layers:
        # Their statistics are of millions of roads, and a batch of one track would spoil them.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False
    return inner


def _loss(true: Tensor, given: Tensor) -> Tensor:
    line_m = ops.abs(given - true)[:, -len(STATIONS_M) :]
    return road.loss(true, given) + LINE_WEIGHT * ops.mean(line_m, axis=1)


def _labelled(split: Split, recipe: Recipe) -> tuple[list[Labelled], list[Labelled]]:
    """To train on, and to validate on."""
    taught, held = [], []
    masks = np.split(split.training, np.cumsum([len(one) for one in split.recordings])[:-1])
    for frames, training in zip(decoded(split.recordings, road.VIEW.shrink), masks, strict=True):
        driven = Driven.of(frames.recording, recipe.smoothing_s)
        roads, usable = driven.roads, driven.usable & frames.usable[:, CENTRE]
        room_m = (roads["half_width_m"][:, None] - EDGE_M).clip(0)
        roads["line_m"] = roads["line_m"].clip(-room_m, room_m)
        rows, hard = (np.flatnonzero(usable & training & m) for m in (True, driven.misread))
        if len(hard):
            rows = np.concatenate([rows, np.resize(hard, round(MISREAD_SHARE * len(rows)))])
        taught.append(Labelled(frames, roads, rows))
        held.append(Labelled(frames, roads, np.flatnonzero(usable & ~training)))
    return [one for one in taught if len(one.rows)], [one for one in held if len(one.rows)]


def _views(recordings: Sequence[Labelled], recipe: Recipe) -> MakeBatch:
    sizes = np.array([len(one.rows) for one in recordings])
    sides_m = np.array([one.roads["line_m"][one.rows].mean() for one in recordings])

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        counts = rng.multinomial(len(slots), sizes / sizes.sum())
        parts = [
            samples.recorded(one, n, rng) for one, n in zip(recordings, counts, strict=True) if n
        ]
        images, roads = map(np.concatenate, zip(*parts, strict=True))
        flipped = rng.random(len(slots)) < recipe.mirror
        images[flipped], roads[flipped] = (
            images[flipped, :, ::-1],
            road_fusion.mirrored(roads[flipped]),
        )
        # In a mirror, a driver who keeps right takes bends the other way and still keeps right.
        roads["line_m"] += (2 * flipped * np.repeat(sides_m, counts))[:, None]
        relight(images, rng, recipe.brightness, recipe.shadows, recipe.tint)
        return images, as_numbers(roads)

    return make


def _random_roads(teacher: keras.Model) -> MakeBatch:
    """With their true shapes, and with the line that the model takes on them now."""

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        images, numbers = samples.batch(len(slots), [], 0, rng)
        roads = as_roads(numbers)
        roads["line_m"] = as_roads(teacher.predict_on_batch(images))["line_m"]
        return images, as_numbers(roads)

    return make
