"""The scores as tables, with what each column means."""

from collections.abc import Sequence

import numpy as np

from copycar.reports.figures import GREY, short
from copycar.reports.page import Cell, Page, Rows, Tone
from copycar.reports.steering.shared import MOST_RECORDINGS, TONES, cuts, label_row, rows_of
from copycar.reports.steering.study import Study, driven
from copycar.wording import tables
from drive.closed_loop.conditions import STRENGTHS
from drive.scoring.grading import OFTEN_PER_KM
from drive.scoring.results import WorldScore
from drive.scoring.scoreboard import Scoreboard

CONDITIONS = {
    "plain": "The frames as the simulator's autonomous mode would send them.",
    "delay": "Each command takes hold 0.25 s late, as on a slow computer.",
    "pitch": "The camera is tilted by 6 rows, as on a slope.",
    "dark": "The frames have three tenths of their brightness.",
    "shadows": "Patches of shade lie on the road.",
}
MOST_OPEN_ROWS = 12


def add(page: Page, found: Study, board: Scoreboard) -> None:
    page.section("Ranking and scores" if len(board.models) > 1 else "Scores")
    if len(board.models) > 1:
        _ranking(page, found, board)
    worlds = [(model.name, world) for model in board.ranked for world in model.worlds]
    if len(worlds) > max(MOST_OPEN_ROWS, len(board.ranked)):
        page.subsection("On each recording")
        page.fold("Show the tables")
    (_, *header), rows = tables.counts(board)
    counts: Rows = [[name, *map(_count, cells)] for name, *cells in _relabelled(board, rows)]
    page.table(counts, ["Model", *header], "Interventions under each condition")
    page.facts((name, CONDITIONS[name]) for name in header if name in CONDITIONS)
    (_, *details), rows = tables.details(board)
    page.table(_relabelled(board, rows), ["Model", *details], f"How it drives under {header[1]}")
    page.facts(_meanings(details))
    _weather(page, found, board)
    _against_the_log(page, found, board)


def _ranking(page: Page, found: Study, board: Scoreboard) -> None:
    header, rows = tables.ranking(board)
    tones: dict = TONES
    cells: Rows = [[*row[:-1], Cell(row[-1], tones.get(row[-1], "bad"))] for row in rows]
    clear = len(board.ranked) > 1 and not board.level_with(board.best)
    page.table(cells, header, marked={0: "best"} if clear and board.worth_driving else {})
    page.facts(_meanings(header))
    page.points([f"{one.name}: {one.problem}" for one in board.models if one.problem])
    page.points(tables.lineage(board))
    page.points(tables.origins(board)[len(found.featured) :])  # the first screen has the others
    if len(board.ranked) <= 2:
        return
    caption = "Each dot is a model's count, and its line is the 95% interval."
    with page.plotting("Ranking", caption, True, 70 + 34 * len(board.ranked)) as axes:
        for number, model in enumerate(board.ranked):
            axes.plot(model.interval, [number] * 2, color=GREY, linewidth=3)
            axes.plot(model.interventions, number, "C0o", clip_on=False)
            label_row(axes, number, f"{board.rank_of(model)}. {model.name}")
        axes.set(xlabel="Interventions", yticks=[], ylim=(len(board.ranked) - 0.6, -0.8))
        axes.set_xlim(left=0)
        axes.spines["left"].set_visible(False)


def _weather(page: Page, found: Study, board: Scoreboard) -> None:
    swept = found.corner or board
    some = swept.best.worlds[0]
    if not some.breaks_at:
        return
    where = "It was tried on all the rows that were driven."
    if found.corner and some.recording:
        where = (
            f"To be quick, it was tried only on one sharp corner, {rows_of(some.recording)} of "
            f"{some.world}, so a whole lap may break a model sooner. `--sweep` tries every row."
        )
    page.section(
        "Weather",
        f"Each kind of weather comes in {len(STRENGTHS)} strengths. The table gives the strongest "
        f"that a model bears, with no more interventions than in clear weather. {where}",
    )
    order = [model.name for model in board.ranked]
    rows: Rows = [
        [f"{model.name} on {world.world}" if len(model.worlds) > 1 else model.name, *_borne(world)]
        for model in sorted(swept.ranked, key=lambda model: order.index(model.name))
        for world in model.worlds
    ]
    page.table(rows, ["Model", *some.breaks_at])
    if any(_fails_anyway(world) for model in swept.ranked for world in model.worlds):
        page.text("A dash means that the model fails there in clear weather already.")


def _borne(world: WorldScore) -> list[Cell]:
    if _fails_anyway(world):
        return [Cell("-", "quiet")] * len(world.breaks_at)
    borne = [(broken or len(STRENGTHS) + 1) - 1 for broken in world.breaks_at.values()]
    tones: list[Tone] = ["bad", "bad", "fair", "fair", "good", "good"]
    return [Cell(str(strength), tones[strength]) for strength in borne]


def _fails_anyway(world: WorldScore) -> bool:
    return world.first.per_km >= OFTEN_PER_KM


def _against_the_log(page: Page, found: Study, board: Scoreboard) -> None:
    page.section(
        "Steering against the log",
        "This is each model's steering on the recorded frames themselves. A person steers in "
        "jerks, so a faithful model follows the trend of the grey line, and not its spikes. One "
        "that prefers another part of the road keeps steering towards it, and may drive well.",
    )
    worlds = board.best.worlds
    if len(worlds) > MOST_RECORDINGS:
        page.text(f"These are the {MOST_RECORDINGS} longest of the {len(worlds):,} recordings.")
    for at in sorted(range(len(worlds)), key=lambda at: -worlds[at].first.km)[:MOST_RECORDINGS]:
        log, steps = driven(worlds[at])
        lines = [("logged", GREY, log.steering[steps])]
        for number, model in enumerate(found.featured_scores):
            if open_loop := model.worlds[at].open_loop:
                lines.append((short(model.name), f"C{number}", open_loop.steering))
        rows = np.insert(log.rows[steps].astype(float), cuts(steps), np.nan)
        name = f"Steering along {worlds[at].world}"
        with page.plotting(name, wide=True, height_px=240) as axes:
            for label, colour, steering in lines:
                axes.plot(rows, np.insert(steering, cuts(steps), np.nan), colour, lw=1, label=label)
            axes.set(title=short(name), xlabel="Row", ylabel="Steering, right positive")
            axes.margins(x=0.01)


def _relabelled(board: Scoreboard, rows: list[list[str]]) -> list[list[str]]:
    """With one recording, no row needs to name it."""
    if len(board.best.everywhere) > 1:
        return rows
    return [[model.name, *row[1:]] for model, row in zip(board.ranked, rows, strict=True)]


def _count(text: str) -> Cell:
    return Cell(text, "good" if text == "0" else "quiet" if text == "-" else "bad")


def _meanings(columns: Sequence[str]) -> list[tuple[str, str]]:
    return [(name, tables.MEANINGS[name]) for name in columns if name in tables.MEANINGS]
