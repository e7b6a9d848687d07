"""The study's results, as a table and as a page."""

from copycar.host.console import counted
from copycar.reports import plots
from copycar.reports.page import Page
from training.signs.data import SignSplit
from training.signs.names import CREDIT
from training.signs.recipes import RECIPES, STUDIED
from training.signs.sweep import Curves

HEADER = ["Setting", "Held-out, best epoch", "Held-out, last epoch", "Training, last epoch"]
CLOSE = 0.01  # a lead in accuracy that one run cannot tell from luck


def as_rows(axis: str, curves: Curves) -> list[list[str]]:
    return [
        [f"{axis} = {value} ({marks})" if marks else f"{axis} = {value}", *_cells(curves[value])]
        for value, marks in _marks(axis, curves).items()
    ]


def study_page(
    results: dict[str, Curves], split: SignSplit, data: str, epochs: int, seed: int
) -> Page:
    about = f"{STUDIED} on {data}, for {counted(epochs, 'epoch')}, with seed {seed}"
    page = Page("Which settings matter?", about)
    page.text(
        f"Each run changes one setting. It trains on {counted(len(split.training), 'image')}, and "
        f"is judged on {len(split.validation):,} held-out ones, which show other physical signs. "
        "Each value ran once, so a lead of under one point may be luck."
    )
    overview = [
        [axis, _with_score(curves, _winner(curves)), _with_score(curves, _default(axis, curves))]
        for axis, curves in results.items()
    ]
    header = ["Setting", "Best value", "Default value"]
    page.table(overview, header, "Accuracy on held-out signs, at each run's best epoch.")
    page.contents()
    for axis, curves in results.items():
        page.section(axis, _finding(axis, curves))
        page.table(
            [[value, *_cells(history)] for value, history in curves.items()],
            ["Value", *HEADER[1:]],
            "Training accuracy is measured with dropout on, so it can be the lower one.",
            {at: marks for at, marks in enumerate(_marks(axis, curves).values()) if marks},
        )
        plots.add_learning_curves(page, curves, name=axis)
    if split.gtsrb:
        page.text(f"{CREDIT}.")
    return page


def _best(history: dict[str, list[float]]) -> float:
    return max(history.get("val_accuracy", [0.0]))


def _winner(curves: Curves) -> str:
    return max(curves, key=lambda value: _best(curves[value]))


def _default(axis: str, curves: Curves) -> str:
    usual = getattr(RECIPES[STUDIED], axis.replace("-", "_"))
    return str(usual) if str(usual) in curves else f"{usual:g}"


def _marks(axis: str, curves: Curves) -> dict[str, str]:
    special = {"best": _winner(curves) if any(curves.values()) else ""}
    special["default"] = _default(axis, curves)
    return {value: ", ".join(k for k in special if special[k] == value) for value in curves}


def _cells(history: dict[str, list[float]]) -> list[str]:
    if not history:
        return ["diverged", "-", "-"]
    shares = _best(history), history["val_accuracy"][-1], history["accuracy"][-1]
    return [f"{share:.1%}" for share in shares]


def _with_score(curves: Curves, value: str) -> str:
    return f"{value} ({_cells(curves[value])[0]})"


def _finding(axis: str, curves: Curves) -> str:
    if not any(curves.values()):
        return "Every run diverged."
    winner, default = _winner(curves), _default(axis, curves)
    lead = _best(curves[winner]) - _best(curves[default])
    if not lead:
        return f"No value beats the default, {default}."
    doubt = ", which may be luck" if lead < CLOSE else ""
    return f"`--{axis} {winner}` beats the default, {default}, by {100 * lead:.1f} points{doubt}."
