"""The default recipe: the road network stays as it is, and learns the user's line on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from model import frames
from model.nets import export, keras, line, road
from model.rig import CENTRE
from model.runtime import Network
from training.loop.batches import Batch, Batches
from training.loop.job import Job
from training.loop.task import Saved, Task, train_check_save
from training.loop.trainer import predict
from training.steering import verdict
from training.steering.data.dataset import check_enough, raw_frames
from training.steering.data.road_targets import Driven
from training.steering.data.split import Split
from training.steering.recipes import Recipe
from training.steering.sources import Parent
from training.steering.train import announce

MOST_ROWS = 20_000  # more would teach so small a layer nothing
DOUBT = 0.3  # the penalty on its weights, which counts for less with every row


def learn_line(
    split: Split, driven: Sequence[Driven], recipe: Recipe, start: Parent, job: Job
) -> Saved:
    line_m = np.concatenate([one.roads["line_m"] for one in driven])
    sure = np.concatenate([one.usable & ~one.misread for one in driven])
    check_enough(int((sure & split.training).sum()), split)
    numbers, lines_m = _glimpses(split, start.network, sure & split.training, line_m)
    held = _glimpses(split, start.network, sure & split.validation, line_m)

    limit = line.sharpest(numbers)

    def validate(network: keras.Model) -> dict[str, float]:
        if not len(held[0]):
            return {}
        return {"val_loss": float(np.mean((predict(network, held[0], MOST_ROWS) - held[1]) ** 2))}

    def finish(habits: keras.Model) -> keras.Model:
        base = export.load(start.network.path).get_layer(road.INNER)
        return road.with_raw_input(line.after(base, habits, limit))

    def judge(habits: keras.Model, network: Network) -> dict[str, Any]:
        return verdict.scores(
            network,
            verdict.Rows(split.taken(split.training), split.taken(split.validation)),
            job.describe,
        ) | validate(habits)

    def make(chosen: np.ndarray, _: np.random.Generator) -> Batch:
        return numbers[chosen], lines_m[chosen]

    rows = len(numbers)
    batches = Batches(make, rows, recipe.batch_size, job.seed, recipe.steps(rows))
    announce("line", split, recipe.epochs, batches)
    lesson = Task(
        lambda: line.build(limit, DOUBT / rows), batches, validate, recipe.plan(job.seed), "mse"
    )
    card = start.child_card("line", recipe, split, job)
    return train_check_save(
        lesson, card, job, finish, judge, raw_frames(split.recordings, start.network.rig.camera, 4)
    )


def _glimpses(split: Split, network: Network, wanted: np.ndarray, line_m: np.ndarray) -> Batch:
    """What the network makes of those rows' centre frames, each with the driver's line.

    The labelled road would not do as the input: it is many sightings, and driving has only one.
    """
    paths = np.concatenate([one.images[:, CENTRE] for one in split.recordings])
    rows = np.flatnonzero(wanted)
    numbers, whole = [], []
    for row in rows[:: len(rows) // MOST_ROWS + 1]:
        if (frame := frames.read_if_whole(paths[row], network.rig.camera)) is not None:
            numbers.append(network(frame)[1:])
            whole.append(row)
    return np.array(numbers), line_m[whole]
