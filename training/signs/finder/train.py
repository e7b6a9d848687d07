"""Train the finder."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from copycar.host import cache
from copycar.host.console import counted, note, with_progress
from copycar.host.errors import InputError
from model.card import Card, Source
from model.nets import export, keras
from model.nets import finder as networks
from model.runtime import Network
from training.loop.batches import Batches
from training.loop.job import Job
from training.loop.task import Saved, Task, train_check_save
from training.loop.trainer import predict
from training.signs import shapes
from training.signs.data import Signs
from training.signs.finder import grid, measure, search
from training.signs.finder.patches import CUTOUT_PX, PATCH, Patches, Stage
from training.signs.photos import cut
from training.signs.recipes import FinderRecipe
from training.signs.scenes import StreetPhoto
from training.signs.train import lineage

HELD_PATCHES = 512
LONGEST_PX = 2048  # a larger photo is shrunk, as far as its smallest sign allows
CACHE_FORMAT = 1


def train_finder(
    training: list[StreetPhoto],
    validation: list[StreetPhoto],
    gtsrb_signs: Signs | None,
    init: Network | None,
    recipe: FinderRecipe,
    job: Job,
    sources: list[Source],
) -> Saved:
    """The signs that are set into the photos are GTSRB's, or else the photos' own."""
    stages = _staged([*training, *validation])
    taught, held = stages[: len(training)], stages[len(training) :]
    signs = counted(sum(len(stage.boxes) for stage in taught), "sign")
    note(f"Training on {signs} in {counted(len(taught), 'photo')}, with {len(held):,} held out.")
    cutouts = gtsrb_signs or _cutouts(taught)
    weights = export.load(init.path).get_weights() if init else None
    task = prepare(taught, held, cutouts, gtsrb_signs is not None, recipe, job.seed, weights)

    def judge(trained: keras.Model, network: Network) -> dict[str, Any]:
        return {"parameters": trained.count_params(), **_found(held, network)}

    settings = asdict(recipe) | {"seed": job.seed}
    card = Card("finder", "finder", sources, settings, **lineage(init))
    samples = np.array([cv2.resize(stage.photo, grid.TILE[::-1]) for stage in stages[:2]])
    return train_check_save(
        task, card, job, lambda small: _built(grid.TILE, small.get_weights()), judge, samples
    )


def prepare(
    training: list[Stage],
    validation: list[Stage],
    cutouts: Signs,
    gtsrb: bool,
    recipe: FinderRecipe,
    seed: int,
    weights: list[np.ndarray] | None = None,
) -> Task:
    patches = Patches(training, cutouts, gtsrb, seed)
    steps = max(1, round(len(training) * recipe.patches / recipe.batch_size))
    batches = Batches(patches.make, len(training), recipe.batch_size, seed, steps)
    held = None
    if validation:
        chosen = np.arange(min(HELD_PATCHES, 16 * len(validation))) % len(validation)
        held = Patches(validation, cutouts, gtsrb, seed).make(chosen, np.random.default_rng(0))

    def validate(network: keras.Model) -> dict[str, float]:
        if held is None:
            return {}
        return {"val_loss": float(np.mean(networks.loss(held[1], predict(network, held[0]))))}

    build = partial(_built, (PATCH, PATCH), weights)
    return Task(build, batches, validate, recipe.plan(seed), networks.loss)


def _built(size: tuple[int, int], weights: list[np.ndarray] | None) -> keras.Model:
    network = networks.finder(*size)
    if weights:
        network.set_weights(weights)
    return network


def _found(stages: list[Stage], finder: Network) -> dict[str, int]:
    """The finder alone, where it thinks a sign likelier than not."""
    good = []
    for stage in stages:
        boxes, probabilities = search.places(stage.photo, finder)
        good += measure.hits(stage.boxes, np.array(boxes)[np.array(probabilities) > 0.5])
    signs = sum(len(stage.boxes) for stage in stages)
    return {"val_signs": signs, "val_found": sum(good), "val_false": len(good) - sum(good)}


def _cutouts(stages: list[Stage]) -> Signs:
    crops = [
        (stage.photo, shapes.with_margin(tuple(box)))
        for stage in stages
        for box in stage.boxes.round().astype(int).tolist()
    ]
    if not crops:
        raise InputError("every photo with a sign is held out. Lower --validation-share.")
    images = np.array([cut(photo, box, CUTOUT_PX) for photo, box in crops])
    sides_px = np.array([(box[2] - box[0] + box[3] - box[1]) / 2 for _, box in crops])
    return Signs(images, np.zeros(len(crops), int), np.arange(len(crops)), sides_px)


def _staged(scenes: list[StreetPhoto]) -> list[Stage]:
    """The pixels stay on the disk, where GTSDB's take 2 GB."""

    def decode(folder: Path) -> None:
        note(f"Decoding {counted(len(scenes), 'photo')}, once.")
        sizes = []
        with (folder / "pixels").open("wb") as file:
            for scene in with_progress("Decoding", scenes):
                photo = scene.load()
                smallest_px = (scene.boxes[:, 2:] - scene.boxes[:, :2]).min(initial=10**6)
                scale = min(1, max(LONGEST_PX / max(photo.shape), 24 / smallest_px))
                photo = cv2.resize(photo, None, None, scale, scale, cv2.INTER_AREA)
                file.write(photo.data)
                sizes.append((*photo.shape[:2], scale))
        np.save(folder / "sizes.npy", sizes)

    made_from = CACHE_FORMAT, [(cache.stamp(one.path), one.boxes.tolist()) for one in scenes]
    entry = cache.shared().get("scenes", made_from, decode)
    pixels, stages = np.asarray(np.memmap(entry / "pixels", mode="r")), []
    for scene, (rows, columns, scale) in zip(scenes, np.load(entry / "sizes.npy"), strict=True):
        photo, pixels = np.split(pixels, [int(rows * columns * 3)])
        stages.append(Stage.of(photo.reshape(int(rows), -1, 3), scene.boxes * scale))
    return stages
