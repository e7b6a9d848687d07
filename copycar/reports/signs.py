"""The report on a sign data set and a model."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image, ImageOps

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from copycar.host.names import short_names, without_folders
from copycar.reports import plots
from copycar.reports.figures import short
from copycar.reports.page import Cell, Page, Picture, Tile, Tone
from copycar.wording.signs import naming, percent
from model.introspection import Introspection
from model.runtime import Network
from training.signs import answers
from training.signs.data import SignSet
from training.signs.evaluate import NO_SIGN_NAME, Evaluation
from training.signs.names import CREDIT, GTSRB
from training.signs.photos import load_reduced, squared

PHOTO_PX, THUMBNAIL_PX = 320, 96
MOST_MISREAD, MOST_NAMED, MOST_SAMPLED = 48, 8, 100
PARTS = {"train": "Training", "validation": "Validation", "test": "Test"}


def report_page(data: SignSet, network: Network, result: Evaluation, photos: list[Path]) -> Page:
    model, folder = short_names([network.path, data.root])
    page, summary = Page("Traffic sign report", f"{model} on {folder}"), result.summary()
    examples = _examples(data)
    _verdict(page, result, summary)
    page.text(network.card.origin)
    page.contents()
    if photos:
        _new_photos(page, network, photos)
    _mistakes(page, data, result, examples)
    _classes(page, data, summary, examples)
    if network.card.history:
        page.section("Learning curves", "Training is measured with dropout and augmentation on.")
        plots.add_learning_curves(page, {network.card.recipe: network.card.history})
    if inside := Introspection.of(network):
        clearest = result.signs.take(np.arange(min(200, len(result.signs))))
        _inside(page, inside, network, clearest.images[clearest.contrast().argsort()[::-1][:8]])
    return page


def _verdict(page: Page, result: Evaluation, summary: dict[str, Any]) -> None:
    wrong, accuracy = int((~result.right).sum()), summary["accuracy"]
    tone: Tone = "good" if accuracy >= 0.98 else "fair" if accuracy >= 0.9 else "bad"
    text = naming(summary)
    if result.part == "train":
        text += " There is no test part, so a model that trained on these images is flattered."
        tone = "bad" if tone == "bad" else "fair"
    page.callout(f"It misreads {wrong:,} of {counted(len(result.signs), 'image')}.", text, tone)
    sure = f"Images to which it gives one class {answers.SURE:.0%} or more"
    gap = "The mean gap between how sure it is and how often it is right"
    page.tiles(
        [
            Tile("Accuracy", f"{accuracy:.2%}", "Images whose likeliest answer is right"),
            Tile("Sure", f"{summary['sure']:.1%}", sure),
            Tile("Calibration error", f"{summary['calibration_error']:.2%}", gap),
        ]
    )


def _new_photos(page: Page, network: Network, photos: list[Path]) -> None:
    page.section(
        "Your photos",
        "The model names a sign that fills a photo. For a whole scene, use `copycar signs find`.",
    )
    pictures, unread = [], []
    for path, name in zip(photos, short_names(photos), strict=True):
        try:
            photo, _ = load_reduced(path, PHOTO_PX // 4)
        except InputError as error:
            note(f"warning: {error}")
            unread.append(without_folders(str(error), [path]))
            continue
        said = network(squared(photo, network.input_shape[0]))
        pictures.append(_answered(np.asarray(photo), said, network.card.settings["classes"], name))
    page.gallery(pictures)
    if unread:
        page.callout(f"{counted(len(unread), 'file')} could not be read", tone="fair")
        page.points(unread)


def _answered(image: np.ndarray, said: np.ndarray, classes: list[str], caption: str) -> Picture:
    bars = [(classes[at], float(said[at])) for at in answers.top_five(said)]
    looks: dict[str, tuple[str, Tone]] = {
        "sign": (bars[0][0], "good"),
        "unsure": ("Unsure", "fair"),
        "no sign": (NO_SIGN_NAME, "quiet"),
    }
    title, tone = looks[answers.verdict(said)]
    bars = sorted([*bars, (NO_SIGN_NAME, answers.no_sign(said))], key=lambda bar: -bar[1])[:5]
    return Picture(_fitted(image, PHOTO_PX), caption, title, tone, bars)


def _mistakes(
    page: Page, data: SignSet, result: Evaluation, examples: dict[int, np.ndarray]
) -> None:
    def picture(at: int) -> np.ndarray:
        return data.picture(result.part, at, THUMBNAIL_PX)

    labels, names = result.signs.labels, result.names
    said, sureness = result.chances.argmax(axis=1), result.chances.max(axis=1)
    wrong = [at for at in np.argsort(-sureness).tolist() if not result.right[at]]
    wrong.sort(key=lambda at: said[at] == len(data.classes))  # a wrong name does more harm
    order = "Wrong names come before “No sign”, and the surest first."
    page.section("Misread images", order if wrong else "There is none.")
    misread = [
        Picture(
            np.asarray(
                ImageOps.pad(Image.fromarray(picture(at)), (THUMBNAIL_PX,) * 2, color="white")
            ),
            f"{'Read as' if sureness[at] >= answers.SURE else 'Unsure, but guessed'} "
            f"{names[said[at]]}, {sureness[at]:.0%}",
            names[labels[at]],
            "bad" if sureness[at] >= answers.SURE else "fair",
        )
        for at in wrong[:MOST_MISREAD]
    ]
    page.gallery(misread, "small", f"{len(misread)} of {len(wrong):,}, each with its true class.")
    doubtful = [at for at in sureness.argsort().tolist() if result.right[at]][:4]
    if doubtful := [at for at in doubtful if sureness[at] < answers.SURE]:
        page.subsection("Right guesses that it doubts most")
        page.gallery(
            _answered(picture(at), result.probabilities[at], names, f"Truly {names[labels[at]]}")
            for at in doubtful
        )
    if not wrong:
        return
    page.section("Confusions")
    pairs: list[list[str | Cell]] = [
        [_class(data, true, examples), _class(data, read, examples), f"{count:,}"]
        for true, read, count in result.confused()
    ]
    page.table(
        pairs, ["True class", "Read as", "Times"], "The commonest, with each class's number."
    )
    _matrix(page, result)


def _matrix(page: Page, result: Evaluation) -> None:
    """The column of "no sign" is there only if that was ever the answer."""
    confusion, names = result.confusion, result.classes
    errors = (confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * confusion.diagonal())[:-1]
    worst = sorted(at for at in np.argsort(-errors, kind="stable")[:MOST_NAMED] if errors[at])
    none = [len(names)] if confusion[:, -1].any() else []
    which = "the most mistakes" if np.count_nonzero(errors) > len(worst) else "mistakes"
    caption = (
        f"The {counted(len(worst), 'class', 'classes')} with {which}. Each cell counts images, and "
        "the columns' numbers are the rows'."
    )
    counts = confusion[np.ix_(worst, worst + none)]
    others = confusion[worst].sum(axis=1) - counts.sum(axis=1)
    columns = [*map(str, worst), *["No\nsign"] * len(none)]
    if others.any():
        counts, columns = np.column_stack([counts, others]), [*columns, "Rest"]
    height_px = 100 + 35 * len(worst)
    with page.plotting("Confusion matrix of the worst classes", caption, True, height_px) as axes:
        wrong = counts * (1 - np.eye(*counts.shape))
        axes.imshow(wrong, cmap="Oranges", aspect="auto", alpha=0.6, vmin=0)
        for row, column in zip(*counts.nonzero(), strict=True):
            axes.text(column, row, counts[row, column], ha="center", va="center", fontsize=9)
        labels = [f"{short(_cut_short(names[at]))} ({at})" for at in worst]
        axes.set_yticks(range(len(worst)), labels)
        axes.set_xticks(range(len(columns)), columns)
        axes.set(xlabel="Read as")
    caption = "All the classes, by the numbers that the tables give. Rare mistakes are made darker."
    caption += " The last column is “No sign”." if none else ""
    with page.plotting("Confusion matrix", caption, height_px=360) as axes:
        confusion = confusion[:-1, : len(names) + len(none)]
        shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
        picture = axes.imshow(shares, cmap="GnBu", norm=PowerNorm(0.3, 0, 1))
        axes.set(xlabel="Read as", ylabel="True class")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(10, integer=True))
        axes.figure.colorbar(picture, ticks=[0, 0.01, 0.1, 0.5, 1], format=PercentFormatter(1, 0))


def _cut_short(name: str) -> str:
    """So that a phone has room for the matrix beside it."""
    return name if len(name) <= 22 else f"{name[:11]}…{name[-10:]}"


def _classes(
    page: Page, data: SignSet, summary: dict[str, Any], examples: dict[int, np.ndarray]
) -> None:
    page.section("The data", f"Its classes are from {CREDIT}." * (data.classes == list(GTSRB)))
    counts = {
        part: np.bincount(data.labels(part), minlength=len(data.classes)) for part in data.parts
    }
    rows = [[PARTS[part], f"{one.sum():,}", f"{(one > 0).sum():,}"] for part, one in counts.items()]
    page.table(rows, ["Part", "Images", "Classes"])
    with page.plotting("Images of each class", wide=True) as axes:
        for at, (part, one) in enumerate(counts.items()):
            width = 0.8 / len(counts)
            axes.bar(np.arange(len(one)) + at * width, one, width, label=PARTS[part])
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        axes.set(xlabel="Class number", ylabel="Images")
    page.section(
        "Each class",
        "Precision is the share of its answers for a class that are right. Recall is the share of "
        "a class's images that it reads rightly.",
    )
    table: list[list[str | Cell]] = [
        [
            _class(data, one["class_id"], examples),
            f"{one['images']:,}",
            *(Cell(percent(one[k]), _tone(one[k])) for k in ("precision", "recall")),
        ]
        for one in summary["classes"]
        if one["class_id"] in examples or one["precision"] is not None
    ]
    page.table(table, ["Class", "Scored", "Precision", "Recall"])
    page.fold("Samples of each class")
    part, samples = data.parts[0], []
    labels = data.labels(part)
    for label in np.unique(labels)[:MOST_SAMPLED]:
        members = np.flatnonzero(labels == label)
        four = members[np.linspace(0, len(members) - 1, 4).astype(int)]
        row = [cv2.resize(data.picture(part, at, 48), (64, 64)) for at in four]
        samples.append(Picture(np.hstack(row), f"{label}: {data.classes[label]}"))
    page.gallery(samples)


def _tone(share: float | None) -> Tone:
    return "bad" if share is not None and share < 0.95 else ""


def _examples(data: SignSet) -> dict[int, np.ndarray]:
    """A picture of each class: of a few, the one that is best exposed."""
    examples: dict[int, np.ndarray] = {}
    for part in data.parts:
        labels = data.labels(part)
        for label in set(labels.tolist()) - set(examples):
            members = np.flatnonzero(labels == label)
            few = [data.picture(part, at, 48) for at in members[:: -(len(members) // 6 + 1)]]
            examples[label] = _fitted(min(few, key=lambda one: abs(one.mean() - 120)), 48)
    return examples


def _class(data: SignSet, label: int, examples: dict[int, np.ndarray]) -> Cell:
    if label == len(data.classes):
        return Cell(NO_SIGN_NAME)
    return Cell(f"{label}: {data.classes[label]}", image=examples.get(label))


def _fitted(image: np.ndarray, longest_px: int) -> np.ndarray:
    """In its own shape."""
    scale = longest_px / max(image.shape[:2])
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _inside(page: Page, inside: Introspection, network: Network, images: np.ndarray) -> None:
    if network.card.settings.get("network") == "stn-inception":
        page.section("What the spatial transformer did", "Left: its input. Right: its output.")
        after = [inside.prepared(image).clip(0, 255).astype(np.uint8) for image in images]
        page.gallery(Picture(np.hstack(pair)) for pair in zip(images, after, strict=True))
    page.section("Feature maps", "Each map shows where one filter responds to this image.")
    page.gallery([Picture(_fitted(images[0], THUMBNAIL_PX))], "tiny")
    page.gallery(plots.feature_sheets(inside.feature_maps(images[0])), "large")
