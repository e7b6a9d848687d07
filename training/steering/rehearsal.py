"""What fine-tuning adds: samples against forgetting, and the drives that compare old and new."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from copycar.host import cache
from copycar.host.console import counted, note
from drive.car.units import TOP_SPEED_MPS
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from model.nets import keras
from training.loop.batches import Batch, MakeBatch, evening_out
from training.steering.data.dataset import Dataset, prepare
from training.steering.data.samples import Samples
from training.steering.data.split import Split
from training.steering.recipes.road import RoadTuning, random_roads, usual_side_m
from training.steering.sources import Parent, Past
from training.steering.verdict import Rows

SCENES = (
    TrackOptions(),
    TrackOptions(light="overcast"),
    TrackOptions("forest", hard=True),
    TrackOptions("desert"),
)
CLIP_M = 450


def for_tuning(parent: Parent, section: Dataset) -> tuple[list[MakeBatch], Rows]:
    """The batches to mix in, and the rows to judge on."""
    recipe, rig, past = section.training.recipe, section.training.rig, parent.past
    old = past.split(section.split.recordings)
    judged, memories, ways = _rows(past, section.split, old), [], []
    if old:
        memories.append(_from_any_row(Dataset.of(old, recipe, rig).training))
        ways.append(f"rows from {len(old.recordings)} of its original recordings")
    if isinstance(recipe, RoadTuning):
        # Its first laps give it a side on every road. Later ones are corrections, for one place.
        side_m = 0.0 if parent.network.card.parent else usual_side_m(section.training.labels)
        memories.append(random_roads(parent.teacher, side_m))
        ways.append("random roads")
        judged = replace(judged, generated=_generated_roads())
    elif why := _why_more_is_needed(parent, old):
        roads = prepare(_generated_roads(), replace(recipe, validation_share=0.25), rig)
        memories.append(_as_answered_by(parent.teacher, roads.training))
        ways.append(f"generated roads labelled with its own present steering ({why})")
        judged = replace(judged, generated=roads.split.taken(roads.split.validation))
    if recipe.old_share:
        note(f"Against forgetting, {recipe.old_share:.0%} of each batch is {' and '.join(ways)}.")
    else:
        note("Nothing guards against forgetting, as --old-share is 0.")
    return memories, judged


def _rows(past: Past, new: Split, old: Split | None) -> Rows:
    earlier = (old.taken(old.training), old.taken(old.validation)) if old else ((), ())
    return Rows(new.taken(new.training), past.unseen(new) if new.validation.any() else (), *earlier)


def _why_more_is_needed(parent: Parent, old: Split | None) -> str:
    if gone := parent.past.gone:
        return f"{counted(len(gone), 'recording')} of its data cannot be found here"
    if parent.network.card.start == "unknown":
        return "not all of its data is known"
    return "" if old else "it has no other data"


def _from_any_row(samples: Samples) -> MakeBatch:
    """Small recordings count for more than their size: they are earlier corrections."""
    draw = evening_out(samples.source)
    return lambda slots, rng: samples.batch(draw(rng.random(len(slots))), rng)


def _as_answered_by(teacher: keras.Model, samples: Samples) -> MakeBatch:
    """The labels are the old model's own answers, so the new one is held to its habits."""
    draw = _from_any_row(samples)

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        images, targets = draw(slots, rng)
        return images, teacher.predict_on_batch(images).reshape(targets.shape)

    return make


def _generated_roads() -> list[Recording]:
    """Frames to ask the old model about, made once and kept in the cache."""
    return open_recordings([cache.shared().get("roads", (SCENES, CLIP_M), _record_roads)])


def _record_roads(folder: Path) -> None:
    writer = LogWriter(folder)
    for seed, track_options in enumerate(SCENES, 900):
        scene = Scene(seed, track_options)
        corner_m = scene.track.dirt_m[0]
        clip = expert.Clip(corner_m - CLIP_M / 2, corner_m + CLIP_M / 2)
        expert.record(scene, [clip], writer, TOP_SPEED_MPS, cameras=1)
