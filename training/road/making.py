"""Make the road network.

A wide network learns random roads, labels the recordings, learns from those too, and labels them
again, twice over. The small one that drives then learns from random roads and those labels.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from copycar.host.console import note
from drive.labelling import road_fusion
from model.card import Card, Source
from model.nets import keras, road
from model.prediction import ROAD_OUTPUTS, as_roads
from training.loop.batches import Batch, Batches
from training.loop.checkpoint import Checkpoint
from training.loop.job import Job
from training.loop.plan import Plan
from training.loop.task import Saved, Task, train_check_save
from training.loop.trainer import predict, train
from training.road import samples
from training.road.samples import Frames, Labelled

RECIPE = "road"
EPOCH_SAMPLES = 500_000  # some minutes' work on a CPU, which is what an interruption costs
VALIDATION_VIEWS = 256


@dataclass(frozen=True)
class Schedule:
    teacher_width: float = 2.5
    teacher_samples: tuple[int, ...] = (16_000_000, 7_000_000, 12_000_000)  # before each labelling
    samples: int = 120_000_000
    recorded_share: float = 0.2
    batch_size: int = 256
    learning_rate: float = 2e-3
    weight_decay: float = 0.05


def train_road(recordings: Sequence[Frames], job: Job, length: float = 1.0) -> Saved:
    """`length` multiplies the number of samples in every stage."""
    schedule = Schedule()
    data = [
        Source(one.recording.name, len(one.recording), one.recording.marks()) for one in recordings
    ]
    settings = asdict(schedule) | {"length": length, "seed": job.seed}
    card = Card("steering", RECIPE, data, settings, start="nothing", outputs=ROAD_OUTPUTS)
    held = samples.batch(VALIDATION_VIEWS, [], 0, np.random.default_rng([job.seed, 2]))
    task = partial(_task, schedule, held)

    labelled: list[Labelled] = []
    teacher, checkpoints = None, []
    for stage, count in enumerate(schedule.teacher_samples if recordings else (), 1):
        note(f"Training the wide network, round {stage} of {len(schedule.teacher_samples)}.")
        name = job.out.path.with_stem(f"{job.out.path.stem}-wide-{stage}")
        checkpoints.append(replace(Checkpoint.of(card, job), out=name))
        build = partial(_going_on_from, teacher, schedule.teacher_width)
        wide = task(build, labelled, count * length, job.seed + stage)
        teacher, _ = train(**vars(wide), checkpoint=checkpoints[-1])
        labelled = [samples.label(one, partial(predict, teacher)) for one in recordings]

    def judge(trained: keras.Model, _: object) -> dict[str, Any]:
        return errors(predict(trained, held[0]), held[1])

    note("Training the network that drives.")
    small = task(road.build, labelled, schedule.samples * length, job.seed)
    frames = np.stack([cv2.resize(image, road.VIEW.camera.shape[1::-1]) for image in held[0][:8]])
    saved = train_check_save(small, card, job, road.with_raw_input, judge, frames)
    for checkpoint in checkpoints:
        checkpoint.remove()
    return saved


def errors(given: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The medians, over views of random roads."""
    ours, truth = as_roads(given), as_roads(true)
    wrong = {
        "offset_error_m": road_fusion.offsets_m(ours) - road_fusion.offsets_m(truth),
        "half_width_error_m": ours["half_width_m"] - truth["half_width_m"],
    }
    return {name: float(np.median(np.abs(values))) for name, values in wrong.items()}


def _task(
    schedule: Schedule,
    held: Batch,
    build: Callable[[], keras.Model],
    labelled: Sequence[Labelled],
    count: float,
    seed: int,
) -> Task:
    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        return samples.batch(len(slots), labelled, schedule.recorded_share, rng)

    def validate(network: keras.Model) -> dict[str, float]:
        return {"val_loss": float(np.mean(road.loss(held[1], predict(network, held[0]))))}

    size = schedule.batch_size
    epochs = math.ceil(count / EPOCH_SAMPLES)
    steps = math.ceil(count / epochs / size)
    plan = Plan(epochs, schedule.learning_rate, "adam", True, schedule.weight_decay, None, seed)
    return Task(build, Batches(make, size, size, seed, steps), validate, plan, road.loss)


def _going_on_from(earlier: keras.Model | None, width: float) -> keras.Model:
    network = road.build(width)
    if earlier:
        network.set_weights(earlier.get_weights())
    return network
