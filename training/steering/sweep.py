"""The runs of `copycar sweep`: each trains as `fit` does, and then drives rows that it never saw.

Nothing is saved, and no run is validated: rows that chose its weights could not also judge it.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from copycar.host.parallel import Steps, one_opencv_thread, together
from drive.car.units import mph
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.log.recording import Recording, row_keys
from drive.scoring import courses
from drive.scoring.results import Against
from drive.scoring.rules import Rules
from model.card import Card
from training.loop.sweep import Outcome, Variant
from training.steering import axes, starts, verdict
from training.steering.axes import Change
from training.steering.data.dataset import check_enough, decoded
from training.steering.data.samples import Samples
from training.steering.data.split import Split, distinct
from training.steering.fitting import rig_of
from training.steering.starts import FitOptions, Start

HELD_OUT = 0.3  # `fit` holds out too few rows to tell two good models apart
MOST_ROWS = 1200  # that each run drives, under each condition
PIECE_ROWS = 32  # two or three seconds, within which a car comes back to its line
STRAYED_M = 25.0  # at full size
PER_KM, SPEED = "per_km", "speed_mph"


class Road:
    """What every run is judged on."""

    def __init__(self, recordings: Sequence[Recording], against: Against) -> None:
        rules = replace(verdict.RULES, conditions=Rules.conditions, most_rows=MOST_ROWS)
        self.rules = replace(rules, against=against, speed_mps=courses.recorded_mps(recordings))
        find = verdict.replays_of if against == "road" else courses.of_recordings
        replays = find(recordings, self.rules)
        self.courses = replays.courses
        on_road = any(one.replayable and one.replayable.road for one in self.courses)
        self.against: Against = "road" if on_road else "line"
        steps = sum(len(one.replayable.rows) for one in self.courses if one.replayable)
        if steps < 2 * PIECE_ROWS:
            few = f"only {steps} rows that no run trains on can be driven, too few to judge by."
            remedy = "Name another recording with --replay, or record more."
            raise InputError(" ".join([few, *replays.refusals[:1], remedy]))
        self.sizes = np.array(
            [len(one) for one in np.array_split(range(steps), steps // PIECE_ROWS)]
        )
        self.km = sum(one.length_m for one in self.courses) / 1000

    @one_opencv_thread()
    def outcome(self, driver: drivers.Driver) -> Outcome:
        """For each piece, the mean distance from the centre or the line, in all conditions."""
        names = self.rules.conditions
        runs = [
            Run(course.new_world(), driver, self.rules.condition(name))
            for name in names
            for course in self.courses
        ]
        offsets_m: list[list[float]] = [[] for _ in runs]
        together(map(_measured, runs, offsets_m))
        table = np.concatenate(offsets_m).reshape(len(names), -1)
        pieces = np.split(table.mean(axis=0), self.sizes.cumsum()[:-1])
        figures = dict(zip(names, table.mean(axis=1).tolist(), strict=True))
        figures[PER_KM] = sum(len(run.interventions) for run in runs) / (self.km * len(names))
        seconds = sum(run.now.time_s for run in runs)  # a model that is unsure slows down
        figures[SPEED] = float(mph(1000 * self.km * len(names) / seconds))
        return Outcome([float(one.mean()) for one in pieces], figures)


class SteeringSweep:
    def __init__(
        self,
        recordings: Sequence[Recording],
        replayed: Sequence[Recording],
        against: Against,
        options: FitOptions,
        network: Callable[[int], Any] | None,
    ) -> None:
        """`network` gives the user's for a seed, as a file may build it while it is imported."""
        self._network, self._rig = network, rig_of(recordings)
        self._options, self.base = options, self._start(options, 0)
        if not network:  # or a setting that it lacks would choose another recipe
            self._options = replace(options, recipe=self.base.name)
        share = options.settings.get("validation_share", 0 if replayed else HELD_OUT)
        self.split = split = Split.afresh(recordings, share)
        trained = split.taken(split.training)
        judged = distinct(replayed, beside=trained) if replayed else split.taken(split.validation)
        self.road, self.rows = Road(judged, against), int(split.training.sum())
        self._has_sides = any(one.has_image[:, 1:].any() for one in recordings)
        self._decoded = cache(partial(decoded, recordings))
        about = self.road.rules, self.road.against, self.road.sizes.tolist(), self.rows
        self.data = repr(about).encode() + b"".join(map(_identity, [*trained, *judged]))

    def suits(self, axis: str) -> bool:
        try:
            self.variants(axis)
        except InputError:
            return False
        return True

    def variants(self, axis: str) -> list[Variant]:
        """The default comes first."""
        default = self._variant(self._default_value(axis.partition("=")[0]), Change())
        changes = axes.changes(axis, self.base.recipe, self._has_sides)
        found = {one.key: one for one in map(self._variant, changes, changes.values())}
        default = replace(found.pop(default.key, default), is_default=True)
        if not found:
            raise InputError(f"--axis {axis} has no value but the default. Add another.")
        return [default, *found.values()]

    def _default_value(self, name: str) -> str:
        if name == "recipe":
            return self._options.recipe or self.base.name
        return str(getattr(self.base.recipe, name.replace("-", "_"), ""))

    def _variant(self, value: str, change: Change) -> Variant:
        settings = self._options.settings | change.flags
        recipe = settings.pop("recipe", self._options.recipe)
        options = replace(self._options, recipe=recipe, settings=settings)
        start = self._start(options, 0) if change.flags else self.base
        key = repr((start.recipe, start.rig, start.checksum, change.share, change.shuffled))
        flags = change.flags if change.share == 1 and not change.shuffled else None
        return Variant(value, key, partial(self._train, options, change), flags=flags)

    def _start(self, options: FitOptions, seed: int) -> Start:
        if self._network:
            return starts.from_network(options, self._rig, self._network(seed))
        return starts.from_nothing(options, self._rig)

    def _train(self, options: FitOptions, change: Change, seed: int) -> Outcome:
        from model.nets import export
        from training.loop.trainer import train
        from training.steering import runner

        start = self._start(options, seed)
        recipe, split = start.recipe, self.split
        starts.set_threads(options, recipe)
        if options.own_process:
            gc.collect()  # the last run
            gc.freeze()  # or TensorFlow's objects are searched again and again
        every = Samples.of(self._decoded(recipe.view), recipe, start.rig).where(split.training)
        some = every.where(stretch(len(every), change.share, seed))
        check_enough(len(some), split)
        batches = runner.batches_of(some, seed)
        batches.steps = recipe.steps(len(every.repeated()))  # so that only the data differs
        if change.shuffled:
            batches.make = partial(_shuffled, batches.make)
        with _left_as_it_was(start):
            trained, _ = train(**vars(runner.task_of(start, batches, lambda _: {}, seed)))
            card = Card("steering", start.name, outputs=recipe.outputs, rig=start.rig)
            network = export.runnable(runner.finished(start, trained, batches), card)
        return self.road.outcome(drivers.of_network(network))


def _measured(run: Run, offsets_m: list[float]) -> Steps:
    """A car that was put back counts as still out there, or straying would be a way to score."""
    for _ in run.steps():
        now, left = run.now, run.interventions[-1] if run.interventions else None
        recent = left and now.travelled_m - left.travelled_m < STRAYED_M * run.rig.scale
        offsets_m.append(max(abs(now.offset_m), abs(left.offset_m) if left and recent else 0))
        yield


def stretch(count: int, share: float, seed: int) -> np.ndarray:
    """A mask of rows in one run, as a shorter recording is. Where it begins is the seed's luck."""
    first = np.random.default_rng(seed).integers(count) if count else 0
    return np.roll(np.arange(count) < round(share * count), first)


def _shuffled(make: Callable, chosen: np.ndarray, rng: np.random.Generator) -> tuple:
    """After the views are moved, since the way back from a moved view is a true label too."""
    images, labels = make(chosen, rng)
    return images, rng.permutation(labels)


@contextmanager
def _left_as_it_was(start: Start) -> Iterator[None]:
    """A user's ready-made model is trained in place, and the next run must not go on from there."""
    variables = [] if start.recipe.is_ours else start.build().variables
    values = [one.numpy() for one in variables]
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)


def _identity(recording: Recording) -> bytes:
    columns = row_keys(recording), recording.steering, recording.speed_mph, recording.has_image
    return repr(recording.rig).encode() + b"".join(one.tobytes() for one in columns)
