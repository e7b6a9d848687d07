"""How well signs were named and found, in sentences and tables."""

from typing import Any

from copycar.host.console import counted
from training.signs.layouts import left_out

Table = tuple[list[str], list[list[str]]]  # a header and rows


def naming(summary: dict[str, Any]) -> str:
    kind = "image" if summary["part"] == "train" else f"{summary['part']} image"
    lost = summary["missing"], summary["unlabelled"]
    images = counted(summary["images"] + sum(map(len, lost)), kind)
    text = f"Accuracy: {summary['accuracy']:.2%} on {images}."
    if any(lost):
        text = f"Accuracy: {summary['accuracy']:.2%} on only {summary['images']:,} of {images}. "
        text += left_out(*lost)
    if summary["leaked_images"] and summary["accuracy_without_leaked"] is not None:
        text += (
            f" Without the {summary['leaked_images']} that are copies of training images: "
            f"{summary['accuracy_without_leaked']:.2%}."
        )
    if summary["no_sign"]:
        text += f" The mistakes include {summary['no_sign']:,} taken for no sign."
    text += f" It is sure of {summary['sure']:.1%}"
    if summary["accuracy_when_sure"] is not None:
        text += f", and right on {summary['accuracy_when_sure']:.2%} of those"
    return f"{text}."


def naming_tables(summary: dict[str, Any]) -> list[Table]:
    """One of the classes, and one of the most confused pairs."""
    classes = [
        [c["name"], f"{c['images']:,}", *(percent(c[key]) for key in ("precision", "recall"))]
        for c in summary["classes"]
        if c["images"] or c["precision"] is not None
    ]
    pairs = [[f"{p['true']} -> {p['predicted']}", str(p["count"])] for p in summary["confused"]]
    both = (
        (["Class", "Images", "Precision", "Recall"], classes),
        (["Most confused", "Times"], pairs),
    )
    return [(header, rows) for header, rows in both if rows]


def finding(scores: dict[str, Any]) -> str:
    kind = "photo" if scores["part"] == "train" else f"{scores['part']} photo"
    text = (
        f"In {counted(scores['photos'], kind)}, {scores['right']:,} of "
        f"{counted(scores['signs'], 'sign')} were found and rightly named, with "
        f"{counted(scores['told'] - scores['right'], 'wrong answer')}. F1: {scores['f1']:.3f}. "
        f"Mean average precision: {percent(scores['map'])}."
    )
    if scores["right"] < 0.5 * scores["signs"]:
        text += " Most are missed. Train for more --epochs, add photos, or lower --threshold."
    return f"{text} {left_out(scores['missing'], [])}".strip()


def finding_table(scores: dict[str, Any]) -> Table:
    rows = [
        [
            row["name"],
            *(f"{count:,}" for count in (row["signs"], row["right"], row["told"] - row["right"])),
            percent(row["average_precision"]),
        ]
        for row in scores["groups"]
        if row["signs"] or row["told"]
    ]
    return ["Kind", "Signs", "Found", "False", "Average precision"], rows


def trained_namer(scores: dict[str, Any], held_out: int, training_accuracy: float) -> str:
    text = f"The model has {scores['parameters']:,} parameters."
    if "val_accuracy" in scores:
        held = counted(held_out, "held-out image")
        text += f" Its accuracy on {held} is {scores['val_accuracy']:.2%}."
    else:
        text += " No image was held out, so its accuracy is unknown."
    if scores.get("val_accuracy", training_accuracy) < 0.5:
        text += " It misreads most signs. Raise --epochs or add photos."
    return text


def trained_finder(scores: dict[str, Any], from_nothing: bool) -> str:
    signs, found, false = (scores[f"val_{key}"] for key in ("signs", "found", "false"))
    if not signs:
        return "No photo with a sign was held out, so it is unknown how well it finds them."
    verdict = (
        f"In the held-out photos it finds {found:,} of {counted(signs, 'sign')}, and points at "
        f"{counted(false, 'other place')}, which the sign model may yet refuse."
    )
    if found < 0.8 * signs:
        remedy = ", or leave out --from-nothing" if from_nothing else ""
        verdict += f" That is too few. Raise --epochs or add photos{remedy}."
    return verdict


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
