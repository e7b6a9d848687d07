"""A search's page: where the model breaks, and a clip of each kind of failure."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from optuna.trial import FrozenTrial

from copycar.reports.figures import INK
from copycar.reports.page import Page, Picture
from drive.search.kinds import BENDS, CAUSES, COMBINED, PLAIN, bend_of, cause_among
from drive.search.searching import Found
from drive.search.space import THEMES, UNVARIED, bends_of, strengths_of

ABOUT = {
    PLAIN: "These need no condition at all.",
    COMBINED: "These need two conditions at once. Neither alone was enough.",
}
ENDINGS = {
    "stall": "Stalls",
    "left edge": "Leaves on the left",
    "right edge": "Leaves on the right",
}
ROW_PX = 24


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
        page.contents()
    page.section("The map", "Each cell counts kinds of failure. A blank one was not tried.")
    fair = ({**UNVARIED, **one.params} for one in trials if one.user_attrs["outcome"]["fair"])
    tried = [
        (cause_among(strengths_of(one)), one["theme"], bend_of(bend))
        for one in fair
        for bend, _ in [(0.0, 0.0), *bends_of(one)]
    ]
    for at, (what, names) in enumerate((("theme", THEMES), ("bend", BENDS)), 1):
        counts = Counter({(place[0], place[at]): 0 for place in tried})
        counts.update((one.kind.cause, one.kind[at]) for one in clips)
        _plot_map(page, what, list(map(str, names)), counts)
    for cause, _ in Counter(one.kind.cause for one in clips).most_common():
        page.section(cause, ABOUT.get(cause, f"Each of these is driven cleanly without {cause}."))
        page.gallery([_picture(one, clips[one]) for one in clips if one.kind.cause == cause])
    if clips:
        page.text(
            "A clip is what the model saw in its last two seconds. Its file is in the folder "
            "`failures`. `copycar score MODEL --scenario FILE --video run.mp4` repeats it."
        )
    return page


def _plot_map(
    page: Page, what: str, names: list[str], counts: Mapping[tuple[str, str], int]
) -> None:
    causes = [cause for cause in CAUSES if any(cause == one for one, _ in counts)]
    grid = np.array([[counts.get((cause, name), np.nan) for name in names] for cause in causes])
    most, height_px = max(3, *counts.values()), 70 + ROW_PX * len(causes)
    with page.plotting(f"causes by {what}", f"By cause and {what}.", height_px=height_px) as axes:
        axes.pcolormesh(grid, cmap="OrRd", vmin=-0.04 * most, vmax=most, edgecolor="white")
        for row, column in np.argwhere(np.isfinite(grid)):
            count = grid[row, column]
            ink = "white" if count > 0.6 * most else INK
            axes.text(column + 0.5, row + 0.5, f"{count:.0f}", ha="center", va="center", color=ink)
        axes.set_xticks(np.arange(len(names)) + 0.5, [one.replace(" ", "\n") for one in names])
        axes.set_yticks(np.arange(len(causes)) + 0.5, causes)
        axes.tick_params(length=0, labelsize=8.5)
        axes.invert_yaxis()


def _picture(found: Found, clip: bytes) -> Picture:
    kind = found.kind
    what = f"{ENDINGS[kind.ending]} after {found.metres:.0f} m, at {found.speed_mph:.0f}\xa0mph."
    title = f"{kind.theme}, {kind.bend}, {found.scenario.condition_name}"
    return Picture(clip, f"{what}\n{kind.name}.json", title)
