"""copycar signs"""

from pathlib import Path
from typing import Any

from copycar.api import signs
from copycar.commands.options import as_words, command
from copycar.terminal import show, suggest
from training.signs.recipes import FinderRecipe, SignRecipe


@command(signs.classify)
def classify(photos: tuple[Path, ...], /, json: bool = False, **options: Any) -> int:
    answers = signs.classify(photos, **options)
    show(answers, json)
    if scenes := [answer.photo for answer in answers if answer.maybe_scene]:
        suggest("signs", "find", scenes[0], *_models(options))
    return 2 if answers.errors else 0


@command(signs.find, no_copies="Only print what was found.")
def find(
    photos: tuple[Path, ...],
    /,
    out: Path = Path("signs-found"),
    no_copies: bool = False,
    json: bool = False,
    **options: Any,
) -> int:
    answers = signs.find(photos, out=None if no_copies else out, **options)
    show(answers, json)
    return 2 if answers.errors else 0


@command(signs.fit, settings=SignRecipe)
def fit(data: Path, /, **options: Any) -> None:
    """The shipped model is `signs fit GTSRB --scenes GTSDB --init OLD --epochs 20 --batch-size
    128`, where OLD is the `zoom-long` that copycar 0.3.0 shipped. For GTSRB's classes, our recipes
    add drawings of them as other countries have them, and of look-alikes that must be refused."""
    fitted = signs.fit(data, **options)
    show(fitted)
    suggest("signs", "score", data, "--model", fitted.path)


@command(signs.fit_finder, settings=FinderRecipe)
def fit_finder(scenes: Path, /, **options: Any) -> None:
    """The shipped finder is `signs fit-finder GTSDB --signs GTSRB --epochs 26 --patches 32
    --batch-size 32 --learning-rate 0.002`, after `--epochs 16 --patches 16 --batch-size 32` from
    that of copycar 0.3.0, which was trained with `--from-nothing`."""
    fitted = signs.fit_finder(scenes, **options)
    show(fitted)
    suggest("signs", "find", "PHOTO", "--finder", fitted.path)


@command(signs.score)
def score(data: Path, /, json: bool = False, **options: Any) -> None:
    result = signs.score(data, **options)
    show(result, json)
    step = ("find", "PHOTO") if "f1" in result.scores else ("report", data)
    suggest("signs", *step, *_models(options))


@command(signs.sweep)
def sweep(data: Path, /, json: bool = False, **options: Any) -> None:
    """Run it again to resume. Run it in several places with one --storage to share the work."""
    swept = signs.sweep(data, **options)
    show(swept, json)
    suggest("signs", "fit", data, *as_words(swept.settings))


@command(signs.report)
def report(data: Path, /, **options: Any) -> None:
    show(signs.report(data, **options))
    suggest("signs", "classify", "PHOTO", *_models(options))


def _models(options: dict[str, Any]) -> list[object]:
    """The flags that choose the same models again."""
    chosen = [name for name in ("model", "finder") if options.get(name)]
    return [word for name in chosen for word in (f"--{name}", options[name])]
