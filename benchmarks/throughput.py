"""Training samples a second: our generator, ready batches, and decoding JPEGs for every batch."""

import statistics
import time
from pathlib import Path

import numpy as np
import tyro

from drive.log.reader import open_recordings
from model import frames
from model.console import table
from model.nets import keras, steering
from training.data.dataset import prepare
from training.loop.batches import Batch, Batches, MakeBatch
from training.loop.trainer import STEPS_PER_CALL
from training.steering.recipes import RECIPES


def rate(network: keras.Model, make: MakeBatch, count: int, batch_size: int, steps: int) -> float:
    batches, began = Batches(make, count, batch_size, 0, steps), time.perf_counter()
    batches.feed(network, 0)
    return steps * batch_size / (time.perf_counter() - began)


def compare(recording: Path, name: str, rounds: int) -> list[str]:
    recipe, (log, *_) = RECIPES[name], open_recordings([recording])
    samples, size = prepare([log], recipe).training, recipe.batch_size
    rng = np.random.default_rng(0)
    ready = [samples.batch(rng.integers(len(samples), size=size), rng) for _ in range(20)]

    def decoding(chosen: np.ndarray, _: np.random.Generator) -> Batch:
        images = np.stack([frames.read(path) for path in log.images[chosen, 0]])
        return images, log.steering[chosen, None].astype(np.float32)

    inner, other = (steering.build(recipe.network, recipe.view, recipe.dropout) for _ in range(2))
    whole = steering.with_raw_input(other, recipe.view)
    feeds = [
        (inner, lambda chosen, _: ready[chosen[0] % 20]),
        (inner, samples.batch),
        (whole, decoding),
    ]
    steps = []
    for network in (inner, whole):
        network.compile("adam", "mse", steps_per_execution=STEPS_PER_CALL)
    for network, make in feeds:
        rate(network, make, len(samples), size, 3)
        steps.append(max(5, int(3 * rate(network, make, len(samples), size, 16) / size)))
    steps[1] = steps[0]
    runs = [
        [rate(*feed, len(samples), size, count) for feed, count in zip(feeds, steps, strict=True)]
        for _ in range(rounds)
    ]
    share = statistics.median(ours / best for best, ours, _ in runs)
    return [name, *(f"{value:,.0f}" for value in np.median(runs, axis=0)), f"{share:.0%}"]


def main(
    recording: Path, /, recipes: tuple[str, ...] = ("pursuit", "compact"), rounds: int = 5
) -> None:
    rows = [compare(recording, name, rounds) for name in recipes]
    print(table(["Recipe", "Ready batches", "copycar", "Decoding JPEGs", "copycar / ready"], rows))


if __name__ == "__main__":
    tyro.cli(main)
