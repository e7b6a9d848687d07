"""Training samples a second: our generator, ready batches, and decoding JPEGs for every batch."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import tyro

from copycar.host.console import table
from drive.log.reader import open_recordings
from model import frames
from model.nets import keras
from training.loop.batches import Batch, Batches, MakeBatch
from training.loop.devices import share_out_samples
from training.loop.trainer import compiled
from training.steering.data.dataset import prepare
from training.steering.recipes import RECIPES

OTHERS = ["Decoding JPEGs", "Ready batches, stock threads", "Ready batches, our threads"]


def rate(network: keras.Model, make: MakeBatch, count: int, batch_size: int, steps: int) -> float:
    batches, began = Batches(make, count, batch_size, 0, steps), time.perf_counter()
    batches.feed(network, 0)
    return steps * batch_size / (time.perf_counter() - began)


def rates(recording: Path, name: str, rounds: int, ours: bool) -> np.ndarray:
    """For each round: from ready batches, and from our generator or from decoding JPEGs.

    TensorFlow's threads are set once in a process, so each call needs a process of its own.
    """
    if ours:
        share_out_samples()
    recipe, (log, *_) = RECIPES[name], open_recordings([recording])
    samples, size = prepare([log], recipe).training, recipe.batch_size
    rng = np.random.default_rng(0)
    ready = [samples.batch(rng.integers(len(samples), size=size), rng) for _ in range(20)]

    def decoding(chosen: np.ndarray, _: np.random.Generator) -> Batch:
        images = np.stack([frames.read(path) for path in log.images[chosen, 0]])
        return images, log.steering[chosen, None].astype(np.float32)

    def whole() -> keras.Model:
        return recipe.with_raw_input(recipe.build(), samples.rig)

    feeds = [(recipe.build, lambda chosen, _: ready[chosen[0] % 20])]
    feeds.append((recipe.build, samples.batch) if ours else (whole, decoding))
    timers = []
    for build, make in feeds:
        batches = Batches(make, len(samples), size, 0)
        _, network = compiled(build, recipe.plan(0), batches, "mse")
        timer = partial(rate, network, make, len(samples), size)
        timer(8)
        timers.append(partial(timer, max(8, int(4 * timer(32) / size))))
    return np.array([[timer() for timer in timers] for _ in range(rounds)])


def compare(recording: Path, name: str, rounds: int) -> list[str]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        stock, ours = pool.map(partial(rates, recording, name, rounds), (False, True))
    (stock_ready, decoding), (ready, generator) = np.median(stock, 0), np.median(ours, 0)
    others = [f"{one:,.0f} ({generator / one:.0%})" for one in (decoding, stock_ready, ready)]
    return [name, f"{generator:,.0f}", *others]


def main(
    recording: Path, /, recipes: tuple[str, ...] = ("pursuit", "compact"), rounds: int = 5
) -> None:
    rows = [compare(recording, name, rounds) for name in recipes]
    print(table(["Recipe", "copycar", *OTHERS], rows))


if __name__ == "__main__":
    tyro.cli(main)
