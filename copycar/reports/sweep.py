"""A sweep's page, for signs and for steering."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from copycar.reports import plots
from copycar.reports.figures import COLOURS, GREY, INK, short
from copycar.reports.page import Cell, Page, Tone
from copycar.wording.sweep import Row, Study

TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "may be luck": "quiet"}
INKS = {"better": COLOURS[0], "worse": COLOURS[3]}
ROW_PX = 30


def study_page(study: Study, about: str, method: str, meanings: dict[str, str]) -> Page:
    """`meanings` says what some of the axes vary."""
    page = Page("What is each ingredient worth?", about)
    page.callout("What to train with.", study.advice)
    page.facts((axis, study.finding(axis)) for axis in study.results)
    page.text(method)
    page.text(study.luck)
    if len(study.results) > 1:
        page.contents()
    for axis in study.results:
        rows = study.rows(axis)
        page.section(axis, meanings.get(axis, ""))
        cells = [
            [Cell(text, TONES.get(text, "") if at == 3 else "") for at, text in enumerate(line)]
            for line in map(study.cells, rows)
        ]
        page.table(cells, study.header)
        if ran := [row for row in rows if row.means]:
            _plot_runs(page, study, axis, ran)
            _plot_gaps(page, study, axis, ran)
            _details(page, study, axis, ran)
    return page


def _plot_runs(page: Page, study: Study, axis: str, rows: Sequence[Row]) -> None:
    measure = study.measure
    caption = "A dot for each seed, and a bar at their mean." if study.seeds[1:] else ""
    with page.plotting(f"{axis} runs", caption, height_px=_height_px(rows)) as axes:
        for at, row in enumerate(rows):
            means = [100 * mean for mean in row.means]
            axes.plot(means, [at] * len(means), "o", color=COLOURS[4], alpha=0.55, clip_on=False)
            axes.plot(100 * row.mean, at, "|", color=INK, markersize=16)
        axes.update_datalim([(100 * edge, 0) for edge in _reach_of_luck(rows)])
        better = "more" if measure.sign > 0 else "less"
        _label(axes, rows, f"{measure.title}, {measure.unit.strip()} ({better} is better)")


def _reach_of_luck(rows: Sequence[Row]) -> list[float]:
    """A plot spans it, or a gap of a hair would fill the whole width."""
    compared = (row for row in rows if row.gap is not None and math.isfinite(row.margin))
    return [row.mean + side * row.margin for row in compared for side in (-1, 1)]


def _plot_gaps(page: Page, study: Study, axis: str, rows: Sequence[Row]) -> None:
    if not any(math.isfinite(row.margin) for row in rows):
        return
    caption = "A gap whose line reaches zero may be luck."
    with page.plotting(f"{axis} gaps", caption, height_px=_height_px(rows)) as axes:
        axes.axvline(0, color=GREY, linewidth=1)
        for at, row in enumerate(rows):
            if row.gap is not None:
                colour = INKS.get(row.verdict, COLOURS[6])
                axes.errorbar(100 * row.gap, at, xerr=100 * row.margin, fmt="o", color=colour)
        _label(axes, rows, f"Gap from the default, {study.measure.gap_unit}")


def _details(page: Page, study: Study, axis: str, rows: Sequence[Row]) -> None:
    if study.details:
        lines = [
            [row.value, *(write(row.figure(name)) for name, (_, write) in study.details.items())]
            for row in rows
        ]
        header = ["Value", *(heading for heading, _ in study.details.values())]
        page.table(lines, header, f"{study.measure.title}, under each condition.")
    curves = {row.value: row.tried.outcomes[0].history for row in rows}
    if any(curves.values()) and study.seeds[1:]:
        page.text(f"The curves are those of seed {study.seeds[0]}.")
    plots.add_learning_curves(page, curves, name=axis)


def _height_px(rows: Sequence[Row]) -> int:
    return 70 + ROW_PX * len(rows)


def _label(axes: Axes, rows: Sequence[Row], title: str) -> None:
    axes.set_yticks(range(len(rows)), [short(row.value) for row in rows])
    axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
