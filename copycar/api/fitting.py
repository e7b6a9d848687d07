"""Training: `fit` does all of it, and `batches` and `save` stand around a user's own `fit`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copycar.api import network_file
from copycar.api.public import (
    PathLike,
    Printable,
    check_range,
    check_seed,
    one_path,
    paths,
    public,
    random_states_kept,
)
from copycar.host.errors import InputError
from copycar.host.files import Output, output
from copycar.wording.verdicts import before_and_after, describe
from drive.log.finding import find_logs
from model import store
from model.steps import parse_steps
from training.loop.job import History, Job, OnEpoch
from training.loop.tunables import given
from training.steering.framing import Framing

if TYPE_CHECKING:
    from training.loop.task import Saved
    from training.steering.data.dataset import Dataset

OPTIMISER_SETTINGS = ("epochs", "learning_rate", "cosine")
Recordings = PathLike | Iterable[PathLike]


@dataclass(frozen=True, repr=False)
class Fitted(Printable):
    """A model that has been saved. It stands for its file wherever a path is wanted."""

    path: Path
    recipe: str
    parent: str  # the name of the model that it started from, if any
    origin: str  # in one line, what its weights began as and what it was trained on
    history: History
    grade: str  # "good", "fair", "bad", "unjudged", or "worse" than its parent
    verdict: str
    scores: dict[str, Any]  # as its card has them

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        lines = [f"Saved {self.path}.", self.origin]
        if "test_loss" in self.scores:
            lines.append(f"Loss on the test rows: {self.scores['test_loss']:.4f}.")
        lines += before_and_after(self.scores["verdict"]["trials"])
        return "\n".join([*lines, f"Grade: {self.grade}.", self.verdict])

    def to_json(self) -> dict[str, Any]:
        about = {"model": str(self.path), "recipe": self.recipe, "parent": self.parent}
        return about | {
            "origin": self.origin,
            "history": self.history,
            "verdict": self.scores["verdict"],
        }


@dataclass(frozen=True, repr=False)
class Data(Printable):
    """Images of `shape`, from 0 to 255, each with its steering. Both parts are Keras PyDatasets."""

    train: Any  # fresh samples in every epoch
    validation: Any  # the same ones in every epoch; None if no rows are held out
    shape: tuple[int, int, int]
    _dataset: "Dataset" = field(kw_only=True)

    def __str__(self) -> str:
        return (
            f"{self.train.count:,} rows to train on, and {len(self._dataset.validation):,} held "
            f"out. An epoch is {len(self.train):,} batches of {self.train.batch_size} images, "
            f"each of shape {self.shape}."
        )


@public
def fit(
    recordings: Recordings = "recordings",
    *,
    out: PathLike | None = None,
    recipe: str | None = None,
    network: Callable[..., Any] | PathLike | None = None,
    crop: Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    raw: bool = False,
    preprocess: str = "",
    init: PathLike | None = None,
    model_rows: bool = False,
    experiment: bool = False,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    on_epoch: OnEpoch | None = None,
    own_process: bool = False,
    **settings: Any,
) -> Fitted:
    """Train a steering model, judge it by letting it drive, and save it.

    Args:
        recordings: Folders, logs or zips. NAME@FIRST:END takes those rows.
        out: The model file to write. Without one, a free name such as model.keras.
        recipe: How to train from nothing: path (the default), pursuit, compact, pilotnet or dave2.
        network: Your own: a function from an image to steering, a Keras model, or "FILE[:NAME]".
        crop: The top and bottom row of what the network sees, at half size without --size.
        size: The height and width to which that is resized.
        raw: Give your own network the whole frame instead.
        preprocess: What your own network expects to be done to a frame, in the steps of `copycar
            import`, as in crop=60:135 linear=200x66 yuv divide=255.
        init: A model to fine-tune, which is left as it is. `shipped` names the road network.
        model_rows: Learn from rows that a model drove, too.
        experiment: Use the labels as they are, even where the frames contradict them or the car
            crashed.
        on_epoch: Called after each epoch with the curves so far and the number of epochs in all.
        own_process: Nothing else in this process uses TensorFlow, so its threads may be set to
            suit our small networks.
    """
    network_file.stop_if_loading()
    start = None if init is None else one_path(init)
    job = Job(_output(out, overwrite, start), seed, resume, on_epoch, describe)
    check_seed(seed)
    if not isinstance(preprocess, str):
        raise InputError(f'preprocess takes text such as "yuv divide=255", not {preprocess!r}.')
    framing = Framing(crop, size, raw, parse_steps(preprocess))

    from copycar.wording.vetting import for_training
    from training.steering import fitting
    from training.steering.starts import FitOptions

    options = FitOptions(recipe, network is not None, start, framing, given(settings), own_process)
    parent = store.read(store.resolve(start, "steering")) if start else None
    spare = parent.card.driven_rig if parent else None
    typed = checked_recordings(recordings)
    with random_states_kept():
        own = None if network is None else network_file.resolved(network, seed)
        found, mend_first = for_training(typed, model_rows, experiment, bool(start), spare)
        options = replace(options, script=network_file.checksum(network_file.file_of(network)))
        job = replace(job, describe=partial(describe, mend_first=mend_first))
        return _fitted(fitting.fit(found, options, own, job))


@public
def batches(
    recordings: Recordings = "recordings",
    *,
    crop: Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    raw: bool = False,
    model_rows: bool = False,
    experiment: bool = False,
    workers: int = 1,
    seed: int = 0,
    **settings: Any,
) -> Data:
    """The labelled, augmented samples that `fit` trains on, for a `model.fit` of your own.

    Args:
        recordings: As for `fit`.
        crop: The top and bottom row of each image.
        size: The height and width to which that is resized.
        raw: Give whole frames instead.
        model_rows: Include rows that a model drove.
        experiment: As for `fit`.
        workers: The number of threads that make batches.
        settings: Any setting of `fit` that shapes the samples, such as batch_size=32.
    """
    check_seed(seed)
    check_range("workers", workers, 1, 64)
    settings = given(settings)
    if theirs := [name for name in OPTIMISER_SETTINGS if name in settings]:
        raise InputError(f"{theirs[0]} belongs to your own compile and fit, so leave it out here.")

    from copycar.wording.vetting import for_training
    from training.steering import fitting
    from training.steering.data.dataset import prepare
    from training.steering.starts import FitOptions, for_own_network

    options = FitOptions(own_network=True, framing=Framing(crop, size, raw), settings=settings)
    found, _ = for_training(checked_recordings(recordings), model_rows, experiment)
    rig = fitting.rig_of(found)
    recipe, _ = for_own_network(options, rig)
    dataset = prepare(found, recipe, rig)

    from training.steering import runner

    shape = recipe.view.height, recipe.view.width, 3
    return Data(*runner.for_keras(dataset, seed, int(workers)), shape, _dataset=dataset)


@public
def save(model: Any, out: PathLike | None, data: Data, *, overwrite: bool = False) -> Fitted:
    """Save a Keras model that you trained, with its preprocessing and a verdict.

    Args:
        model: The Keras model.
        out: The model file to write. With None, a free name such as model.keras.
        data: What `batches` returned, which the model was trained on.
    """
    if not isinstance(data, Data):
        raise InputError("save needs what `copycar.batches` returned, to know what the model sees.")
    job = Job(_output(out, overwrite), data.train.seed, describe=describe)

    from training.steering import own_network, runner
    from training.steering.recipes.recipe import OWN
    from training.steering.starts import Start

    samples, model = data._dataset.training, own_network.trained(model, data.shape[:2])
    build = partial(own_network.inner, model, samples.recipe.view)
    start = Start(OWN, samples.recipe, samples.rig, build)
    return _fitted(runner.save_trained(start, data._dataset, job, own_network.curves(model)))


def _output(out: PathLike | None, overwrite: bool, source: Path | None = None) -> Output:
    return output(None if out is None else Path(out).expanduser(), "model.keras", overwrite, source)


def checked_recordings(recordings: Recordings) -> list[Path]:
    """Refused, if they must be, before the libraries that do the work are loaded."""
    if not (typed := paths(recordings)):
        raise InputError("name at least one recording.")
    for path in typed:
        find_logs(path)
    return typed


def _fitted(saved: "Saved") -> Fitted:
    card, verdict = saved.card, saved.card.scores["verdict"]
    about = card.recipe, card.parent, card.origin, card.history
    return Fitted(saved.path, *about, verdict["grade"], verdict["text"], card.scores)
