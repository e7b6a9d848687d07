"""Teach a trained model a new section without losing what it knew."""

from dataclasses import replace
from typing import Any

import numpy as np

from copycar.host.console import counted, note
from model.nets import export, keras, steering
from model.runtime import Network
from training.loop.batches import Batch, Batches, MakeBatch, evening_out, mixed
from training.loop.job import Job
from training.loop.task import Saved, Task, train_check_save
from training.steering import rehearsal, verdict
from training.steering.data.dataset import Dataset, prepare, raw_frames
from training.steering.data.samples import Samples
from training.steering.data.split import Split
from training.steering.recipes import Recipe
from training.steering.sources import Parent, Past
from training.steering.train import validating
from training.steering.verdict import Rows


def fine_tune(section: Dataset, start: Parent, job: Job) -> Saved:
    """A network that steers and does no more."""
    split, recipe, parent = section.split, section.training.recipe, start.network
    old = start.past.split(split.recordings)
    judged, memories = rows_of(start.past, split, old), []
    if old:
        memories.append(_from_any_row(Dataset.of(old, recipe).training))
    generate = bool(start.past.gone or not old or parent.card.settings.get("earlier_data_unknown"))
    if generate:
        roads = prepare(rehearsal.generated_roads(), replace(recipe, validation_share=0.25))
        memories.append(_as_answered_by(_trainable(parent, recipe), roads.training))
        held_out = roads.split.taken(roads.split.validation)
        judged = replace(judged, generated=held_out)
    note(_guard_in_words(start.past, old, generate, recipe.old_share))

    rows, frames = len(section.training), raw_frames(split.recordings, parent.rig.camera)
    make = mixed(section.training.batch, memories, recipe.old_share)
    batches = Batches(make, rows, recipe.batch_size, job.seed, recipe.steps(rows))
    validate, plan = validating(section.validation), recipe.plan(job.seed)

    def finish(tuned: keras.Model) -> keras.Model:
        return tuned if recipe.imported else steering.with_raw_input(tuned, recipe.view)

    return train_check_save(
        Task(lambda: _trainable(parent, recipe), batches, validate, plan, "mse"),
        start.child_card(parent.card.recipe, recipe, split, job),
        job,
        finish,
        lambda _, network: compared(parent, network, judged, frames, job),
        frames,
    )


def rows_of(past: Past, new: Split, old: Split | None) -> Rows:
    earlier = (old.taken(old.training), old.taken(old.validation)) if old else ((), ())
    return Rows(new.taken(new.training), past.unseen(new) if new.validation.any() else (), *earlier)


def compared(
    old: Network, new: Network, rows: Rows, frames: np.ndarray, job: Job
) -> dict[str, Any]:
    verdict.check_steers(new, frames)
    return verdict.scores(new, rows, job.describe, old)


def _trainable(parent: Network, recipe: Recipe) -> keras.Model:
    model = export.load(parent.path)
    return model if recipe.imported else model.get_layer(steering.INNER)


def _from_any_row(samples: Samples) -> MakeBatch:
    """Small recordings count for more than their size: they are earlier corrections."""
    draw = evening_out(samples.source)
    return lambda slots, rng: samples.batch(draw(rng.random(len(slots))), rng)


def _as_answered_by(teacher: keras.Model, samples: Samples) -> MakeBatch:
    """The labels are the old model's own answers, so the new one is held to its habits."""
    draw = _from_any_row(samples)

    def make(slots: np.ndarray, rng: np.random.Generator) -> Batch:
        images, _ = draw(slots, rng)
        return images, teacher.predict_on_batch(images).reshape(len(images), -1)[:, :1]

    return make


def _guard_in_words(past: Past, old: Split | None, generated: bool, share: float) -> str:
    if not share:
        return "Nothing guards against forgetting, as --old-share is 0."
    ways = [f"rows from {len(old.recordings)} of its original recordings"] if old else []
    if generated:
        why = "not all of its data is known"
        if past.gone:
            why = f"{counted(len(past.gone), 'recording')} of its data cannot be found here"
        elif past.sources and not old:
            why = "it has no other data"
        ways.append(f"generated roads labelled with its own present steering ({why})")
    return f"Against forgetting, {share:.0%} of each batch is {' and '.join(ways)}."
