"""copycar.signs: name and find traffic signs, and train and measure the models that do."""

import functools
import os
from collections.abc import Callable, Iterable
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from copycar.api.public import (
    PathLike,
    check_range,
    one_path,
    output_folder,
    path_or_none,
    paths,
    public,
)
from copycar.api.sign_results import (
    Answer,
    Answers,
    Box,
    Found,
    FoundInVideo,
    Frame,
    Guess,
    Measured,
    Named,
    Sign,
    Written,
)
from copycar.api.sign_training import fit, fit_finder, sweep
from copycar.host import files
from copycar.host.console import note, with_progress
from copycar.host.errors import InputError
from model import store
from model.card import Kind
from training.signs.names import SURE

if TYPE_CHECKING:
    import numpy as np

    from model.runtime import Network
    from training.signs.finder.search import Sighting

    Photo = Path | np.ndarray

Photos = Union[PathLike, "np.ndarray", Iterable[Union[PathLike, "np.ndarray"]]]
__all__ = ["classify", "find", "fit", "fit_finder", "report", "score", "sweep"]
SCENE_PX = 100  # in a smaller photo, a sign is never far from filling it


@public
def classify(
    photos: Photos, *, model: PathLike | None = None, crop: Box | None = None
) -> Answers[Named]:
    """Name the traffic sign that fills each photo, or say that there is none.

    A photo may also be an RGB array.

    Args:
        photos: Photos, or folders of them. For whole scenes, use `copycar signs find`.
        model: Without one, the shipped model.
        crop: The left, top, right and bottom of the sign, in pixels. Leave a tenth's margin.
    """
    from training.signs import answers
    from training.signs.photos import load_reduced, squared

    if crop is not None and not (len(crop) == 4 and all(isinstance(n, Integral) for n in crop)):
        raise InputError("--crop takes four whole numbers: left, top, right and bottom.")
    given, network = _photos(photos), _network(model, "signs")
    size, classes = network.input_shape[0], network.card.settings["classes"]

    def named(name: str, photo: "Photo") -> Named:
        reduced, side_px = load_reduced(photo, size, crop)
        said = network(squared(reduced, size))
        top = [Guess(at, classes[at], float(said[at])) for at in answers.top_five(said)]
        answer = answers.verdict(said)
        maybe_scene = answer != "sign" and crop is None and side_px >= SCENE_PX
        return Named(name, answer, top, answers.no_sign(said), maybe_scene)

    return _each(given, named)


@public
def find(
    photos: Photos,
    *,
    model: PathLike | None = None,
    finder: PathLike | None = None,
    threshold: float = SURE,
    out: PathLike | None = None,
) -> Answers[Found | FoundInVideo]:
    """Find and name the traffic signs in photos and videos, and draw them on copies.

    A photo may also be an RGB array. Without `out`, no copies are made.

    Args:
        photos: Photos, videos, or folders of them.
        model: The model that names the signs. Without one, the shipped one.
        finder: The model that finds them. Without one, the shipped one.
        threshold: The least probability of a sign that is told. By default, `classify` is sure
            of each, given a tenth's margin. A lower one finds more, with more wrong names.
        out: The folder for the copies. Nothing in it is replaced.
    """
    from training.signs.finder import marks
    from training.signs.finder.search import sightings
    from training.signs.photos import is_video, load_whole

    check_range("--threshold", threshold, 0.01, 1)
    folder = output_folder("--out", out)
    given = _photos(photos, videos=True)
    pair = _network(finder, "finder"), _network(model, "signs")
    classes = pair[1].card.settings["classes"]

    def sign(one: "Sighting", track: int | None = None) -> Sign:
        return Sign(one.box, one.class_id, classes[one.class_id], one.probability, track)

    def in_video(name: str, video: Path) -> FoundInVideo:
        frames, copy = marks.in_video(video, *pair, threshold), _copy(folder, name, ".mp4")
        if copy:
            marks.save_video(video, frames, classes, copy)
        told = [Frame(t, [sign(one.sighting, one.track) for one in seen]) for t, seen in frames]
        return FoundInVideo(name, told, copy.path if copy else None)

    def found(name: str, photo: "Photo") -> Found | FoundInVideo:
        if isinstance(photo, Path) and is_video(photo):
            return in_video(name, photo)
        pixels = load_whole(photo)
        seen, copy = sightings(pixels, *pair, threshold), _copy(folder, name, ".jpg")
        if copy:
            marks.draw(pixels, seen, classes)
            marks.save_photo(pixels, copy)
        return Found(name, [sign(one) for one in seen], copy.path if copy else None)

    return _each(given, found)


@public
def score(
    data: PathLike,
    *,
    model: PathLike | None = None,
    finder: PathLike | None = None,
    find: bool = False,
    threshold: float | None = None,
) -> Measured:
    """Measure how well signs are named, or found, on a data set's test images.

    Args:
        data: Any layout that `signs fit` or `signs fit-finder` takes.
        model: Without one, the shipped model.
        finder: Implies `find`, with this finder instead of the shipped one.
        find: Look for the signs in the whole photos, instead of naming each box. GTSDB implies it.
        threshold: Implies `find`, with this threshold. For a mAP as papers give it, use 0.01.
    """
    from copycar.wording import signs as words
    from training.signs import evaluate
    from training.signs.data import SignSet
    from training.signs.layouts import find_layout

    check_range("--threshold", threshold, 0.01, 1)
    network, layout = _network(model, "signs"), find_layout(one_path(data))
    if find or finder or threshold or layout.gtsdb:
        from training.signs.finder import measure

        scores = measure.measure(layout, _network(finder, "finder"), network, threshold or SURE)
        result = Measured(words.finding(scores), scores, [words.finding_table(scores)])
    else:
        dataset = SignSet(layout, network.card.settings["classes"])
        scores = evaluate.evaluate(network, dataset).summary()
        result = Measured(words.naming(scores), scores, words.naming_tables(scores))
    if scores["part"] == "train":
        note("There is no test part, so this is every image. A model trained on them is flattered.")
    return result


@public
def report(
    data: PathLike,
    *,
    model: PathLike | None = None,
    photos: PathLike | Iterable[PathLike] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Written:
    """Write one HTML file on a sign data set and a model.

    Args:
        data: Any layout that `signs fit` takes.
        model: Without one, the shipped model.
        photos: New photos, or folders of them, to show the model's answers for.
        out: The file to write. Without one, a free name such as signs.html.
    """
    saved = files.output(path_or_none(out), "signs.html", overwrite)

    from copycar.wording.signs import naming
    from training.signs.data import SignSet
    from training.signs.evaluate import evaluate
    from training.signs.layouts import find_layout
    from training.signs.photos import photos_in

    new = photos_in(typed) if (typed := paths(photos)) else []
    if absent := [path for path in new if not path.exists()]:
        raise InputError(f"there is no photo {absent[0]}.")
    network = _network(model, "signs")
    dataset = SignSet(find_layout(one_path(data)), network.card.settings["classes"])
    result = evaluate(network, dataset)

    from copycar.reports.signs import report_page

    report_page(dataset, network, result, new).save(saved)
    return Written(saved.path, naming(summary := result.summary()), summary)


def _photos(given: Any, videos: bool = False) -> list[tuple[str, "Photo"]]:
    """Each with the name that its answer gets."""
    import numpy as np

    from training.signs.photos import photos_in

    is_one = isinstance(given, str | os.PathLike) or getattr(given, "ndim", 4) < 4
    several = [given] if is_one or not isinstance(given, Iterable) else list(given)
    if not any(hasattr(one, "__array_interface__") for one in several):
        return [(str(path), path) for path in photos_in(paths(several), videos)]
    arrays = [np.asarray(one) for one in several]
    if not all(one.dtype == np.uint8 and one.size and one.shape[2:] == (3,) for one in arrays):
        raise InputError("give either files, or RGB arrays of (height, width, 3) and type uint8.")
    return [(f"image {at}", one) for at, one in enumerate(arrays, 1)]


def _each(
    given: list[tuple[str, "Photo"]], answer: Callable[[str, "Photo"], Answer]
) -> Answers[Answer]:
    """One bad file does not stop the rest. It is an error only if there is no good one."""
    answers: list[Answer] = []
    errors: list[str] = []
    for name, photo in with_progress("Looking", given):
        try:
            answers.append(answer(name, photo))
        except InputError as error:
            if len(errors) + 1 == len(given):
                raise
            errors.append(str(error))
            note(f"error: {error}")
    return Answers(answers, errors)


def _copy(folder: Path | None, name: str, ending: str) -> files.Output | None:
    return files.Output(folder / f"{Path(name).stem}-signs{ending}") if folder else None


def _network(path: PathLike | None, kind: Kind) -> "Network":
    """A loop over photos loads it once."""
    from copycar.host.cache import stamp

    file = store.resolve(path_or_none(path), kind)
    return _loaded(file, kind, stamp(file))


@functools.lru_cache(4)
def _loaded(file: Path, kind: Kind, _stamp: object) -> "Network":
    from training.signs.loading import load

    return load(file, kind)
