"""A search's page: where the model breaks, and a clip of each kind of failure."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from optuna.trial import FrozenTrial

from copycar.reports.figures import INK
from copycar.reports.page import Page, Picture
from drive.closed_loop.conditions import strengths_in
from drive.search.examining import SPOTS, UNREACHED_M, runs_in
from drive.search.kinds import BENDS, CAUSES, COMBINED, PLAIN, Kind, cause_among
from drive.search.searching import Found
from drive.search.space import THEMES, UNVARIED

ABOUT = {
    PLAIN: "These need no condition at all.",
    COMBINED: "These need two conditions at once. Neither alone was enough.",
}
ENDINGS = {
    "stall": "Stalls",
    "left edge": "Leaves on the left",
    "right edge": "Leaves on the right",
}
NEXT = [
    "A clip is what the model saw in its last two seconds. Its file is in the folder `failures`.",
    "To repeat one: `copycar score MODEL --scenario FILE --video run.mp4`",
    "To mend a model trained from nothing: `copycar collect mend --scenario FOLDER` with this "
    "page's folder, and then `copycar fit mend --init MODEL`",
    "Search the mended model with another `--seed`, as it can also get worse.",
]
ROW_PX, MASKED = 24, "\N{MULTIPLICATION SIGN}"


def search_page(
    model: str, summary: str, trials: Sequence[FrozenTrial], clips: Mapping[Found, bytes]
) -> Page:
    page = Page("Where does it break?", model)
    page.callout(summary, tone="bad" if clips else "good")
    page.text(
        "A scenario is fair if the expert drives it cleanly and the road can be seen. The search "
        "goes where it expects failures, so their share says nothing about ordinary driving."
    )
    if clips:
        page.points(NEXT)
        page.contents()
    page.section(
        "The map",
        f"A number counts kinds of failure, and 0 means that a drive there was clean. {MASKED} "
        "means that all of them failed, but were put down to another cause. A blank was not tried.",
    )
    for at, (what, names) in enumerate((("theme", THEMES), ("bend", BENDS)), 1):
        _plot_map(page, what, names, cells_of(trials, [one.kind for one in clips], at))
    for cause, _ in Counter(one.kind.cause for one in clips).most_common():
        page.section(cause, ABOUT.get(cause, f"Each of these is driven cleanly without {cause}."))
        page.gallery([_picture(one, clips[one]) for one in clips if one.kind.cause == cause])
    return page


def cells_of(
    trials: Sequence[FrozenTrial], kinds: Sequence[Kind], at: int
) -> dict[tuple[str, str], int]:
    """By cause, and by that other part of a kind. It is -1 where no drive was clean."""
    cells: dict[tuple[str, str], int] = {}
    for trial in trials:
        theme = {**UNVARIED, **trial.params}["theme"]
        for run in runs_in(trial.user_attrs["outcome"]):
            cause = cause_among(strengths_in(run.conditions))
            for spot, room_m in zip(SPOTS, run.rooms_m, strict=True):
                if room_m <= 0 if run.failed else room_m < UNREACHED_M:
                    cell = cause, Kind(cause, theme, *spot)[at]
                    cells[cell] = max(cells.get(cell, -1), -run.failed)
    return cells | Counter((one.cause, one[at]) for one in kinds)


def _plot_map(
    page: Page, what: str, names: Sequence[str], counts: Mapping[tuple[str, str], int]
) -> None:
    causes = [cause for cause in CAUSES if any(cause == one for one, _ in counts)]
    grid = np.array([[counts.get((cause, name), np.nan) for name in names] for cause in causes])
    most, height_px = max(3, *counts.values()), 70 + ROW_PX * len(causes)
    with page.plotting(f"causes by {what}", f"By cause and {what}.", height_px=height_px) as axes:
        colours = colormaps["OrRd"].with_extremes(under="lightgrey")
        axes.pcolormesh(
            grid, cmap=colours, vmin=-min(0.04 * most, 0.5), vmax=most, edgecolor="white"
        )
        for row, column in np.argwhere(np.isfinite(grid)):
            count = grid[row, column]
            text, ink = (
                MASKED if count < 0 else f"{count:.0f}",
                "white" if count > 0.6 * most else INK,
            )
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
        axes.set_xticks(np.arange(len(names)) + 0.5, [one.replace(" ", "\n") for one in names])
        axes.set_yticks(np.arange(len(causes)) + 0.5, causes)
        axes.tick_params(length=0, labelsize=8.5)
        axes.invert_yaxis()


def _picture(found: Found, clip: bytes) -> Picture:
    kind = found.kind
    what = f"{ENDINGS[kind.ending]} after {found.metres:.0f} m, at {found.speed_mph:.0f}\xa0mph."
    title = f"{kind.theme}, {found.scenario.light}, {kind.bend}, {found.scenario.condition_name}"
    return Picture(clip, f"{what}\n{kind.name}.json", title)
