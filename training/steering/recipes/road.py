"""Fine-tuning a road network, such as the shipped one. This module loads TensorFlow."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from drive.labelling import road_fusion
from drive.log.recording import Recording
from model.nets import keras, road
from model.nets.preprocessing import Tensor, ops
from model.prediction import ROAD_OUTPUTS, STATIONS_M, as_numbers, as_roads
from model.rig import Rig
from training.loop.batches import Batch, MakeBatch
from training.road import samples
from training.steering.data.road_targets import Driven
from training.steering.recipes.recipe import Draw, Recipe

EDGE_M = 1.5  # the line keeps this far from the edge: half a car, and half a metre to spare
MISREAD_SHARE = 0.3  # more samples, from where the road was misread: that is what there is to learn
ALIKE_ROWS = 40  # about as long as a car stays in one place across the road
SIDE, MISREAD = -2, -1  # the columns of a label that follow its road


@dataclass(frozen=True)
class RoadTuning(Recipe):
    """The road as the shipped network and the driven path show it, with the driver's line."""

    outputs: ClassVar[dict[str, int]] = ROAD_OUTPUTS
    inner: ClassVar[str] = road.INNER

    smoothing_s: float = 0.5

    def label(self, recording: Recording, rig: Rig) -> np.ndarray:
        driven = Driven.of(recording, self.smoothing_s)
        roads = samples.levelled(driven.roads, recording.rig)
        roads["line_m"] = _within_road(roads["line_m"], roads)
        side_m = roads["line_m"][driven.usable].mean() if driven.usable.any() else 0.0
        labels = np.column_stack([as_numbers(roads), np.full(len(roads), side_m), driven.misread])
        labels[~driven.usable] = np.nan
        return labels

    def repeats(self, labels: np.ndarray) -> np.ndarray:
        misread = labels[:, MISREAD].astype(int)
        return 1 + misread * round(MISREAD_SHARE * len(labels) / max(misread.sum(), 1))

    def draw(
        self, labels: np.ndarray, right_m: np.ndarray, rig: Rig, rng: np.random.Generator
    ) -> Draw:
        *pose, roads = samples.moved(as_roads(labels[:, :SIDE]), right_m, rng, self.pitch_rows)
        mirrored = rng.random(len(labels)) < self.mirror
        roads[mirrored] = road_fusion.mirrored(roads[mirrored])
        # In a mirror, a driver who keeps right takes bends the other way and still keeps right.
        roads["line_m"] += (2 * mirrored * labels[:, SIDE])[:, None]
        return Draw(pose[0], pose[1], pose[2], mirrored, as_numbers(roads))

    def build(self) -> keras.Model:
        return road.build()

    def with_raw_input(self, trained: keras.Model, rig: Rig) -> keras.Model:
        return road.with_raw_input(trained, self.view, rig)

    @property
    def loss(self) -> Any:
        return _loss


ROAD_TUNING = RoadTuning(
    labels="road",
    network="road",
    view=road.VIEW,
    epochs=4,
    epoch_samples=6000,
    learning_rate=1e-3,
    dropout=None,
    validation_share=0.0,
    old_share=0.5,
    pitch_rows=samples.PITCH_ROWS,
    brightness=(0.3, 1.5),
    shadows=0.3,
)


def usual_side_m(labels: np.ndarray) -> float:
    """How far right the driver surely keeps. One corner that was cut shows no habit."""
    line_m = as_roads(labels[:, :SIDE])["line_m"][:, 0]
    doubt_m = 2 * line_m.std() / np.sqrt(len(line_m) / ALIKE_ROWS)
    return float(line_m.mean() - np.clip(line_m.mean(), -doubt_m, doubt_m))


def random_roads(teacher: keras.Model, side_m: float) -> MakeBatch:
    """With their true shapes, and a line `side_m` right of the one that the model takes now."""

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        images, numbers = samples.batch(len(slots), [], 0, rng)
        roads, answers = as_roads(numbers), as_roads(teacher.predict_on_batch(images))
        roads["line_m"] = _within_road(answers["line_m"] + side_m, roads)
        return images, as_numbers(roads)

    return make


def _within_road(line_m: np.ndarray, roads: np.ndarray) -> np.ndarray:
    room_m = (roads["half_width_m"][:, None] - EDGE_M).clip(0)
    return line_m.clip(-room_m, room_m)


def _loss(true: Tensor, given: Tensor) -> Tensor:
    line_m = ops.abs(given - true)[:, -len(STATIONS_M) :]
    return road.loss(true, given) + ops.mean(line_m, axis=1)
