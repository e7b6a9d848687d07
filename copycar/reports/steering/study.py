"""Everything that a report measures."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from copycar.host.errors import InputError
from copycar.host.names import short_names, without_folders
from copycar.wording.recordings import Graded, graded
from copycar.wording.scores import MOST_IN_DETAIL
from copycar.wording.vetting import for_replay
from drive.audit.summary import audit
from drive.closed_loop.weather import KINDS
from drive.log import reader
from drive.log.recording import Recording
from drive.replay.replayable import NothingToDrive
from drive.scoring.isolation import Examiner
from drive.scoring.judging import QUICK, Rules, judge, judge_on
from drive.scoring.results import Against, ModelScore, WorldScore
from drive.scoring.scoreboard import Scoreboard
from model.runtime import Network

MOST_ROWS = 10_000  # that are driven, in all: about eleven laps of the lake
MOST_STRIPS = 40  # filmstrips in a page, each of about 80 KB
CORNER_M, MOST_CORNER_ROWS = 45.0, 96  # long enough for a blinded model to leave the road
WEATHERS = tuple(kind for kind in KINDS if kind not in ("dark", "shadows"))


@dataclass(frozen=True)
class Study:
    audits: dict[str, Graded]  # of each recording as logged, by name
    recordings: list[Recording]  # their usable rows
    networks: dict[str, Network] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # the other files
    board: Scoreboard | None = None  # None if there is no model, or nothing to drive
    obstacle: str = ""  # why there is nothing to drive
    corner: Scoreboard | None = None  # the weather sweep, unless `board` has one of every row

    @property
    def featured(self) -> list[str]:
        """The models that get plots and pictures of their own. Of a class, the best few."""
        names = [model.name for model in self.board.ranked] if self.board else list(self.networks)
        return names[:MOST_IN_DETAIL]

    @property
    def featured_scores(self) -> list[ModelScore]:
        return self.board.ranked[:MOST_IN_DETAIL] if self.board else []


def study(
    typed: Sequence[Path],
    models: Mapping[str, Path],
    examiner: Examiner,
    against: Against,
    sweep: bool,
    speed_mps: float | None = None,
) -> Study:
    """With `sweep` the weather is tried on every row, and otherwise on one corner."""
    logged = reader.as_logged(typed)
    names = short_names([one.path.resolve().parent for one in logged])
    found = Study(dict(zip(names, map(graded, audit(logged)), strict=True)), [])
    private = [*models.values(), *typed, *(one.path for one in logged)]
    try:
        found = replace(found, recordings=for_replay(reader.usable(logged)))
    except InputError as refusal:
        found = replace(found, obstacle=without_folders(str(refusal), private))
    if not models:
        return found
    entrants, board = [examiner.entrant(*pair) for pair in models.items()], None
    if found.recordings:
        rules = Rules(against=against, most_rows=MOST_ROWS, sweep=WEATHERS if sweep else ())
        pictured = MOST_STRIPS if len(models) <= MOST_IN_DETAIL else MOST_STRIPS // 4
        rules = replace(rules, pictured=pictured, speed_mps=speed_mps)
        try:
            board = _impersonal(judge(entrants, found.recordings, rules), private)
        except NothingToDrive as refusal:
            found = replace(found, obstacle=without_folders(str(refusal), private))
    tried = board or judge_on(entrants, [], QUICK)  # one that cannot drive here is still described
    sound = {one.name: models[one.name] for one in tried.models if not one.problem}
    found = replace(found, board=board, unreadable=[name for name in models if name not in sound])
    if board and not sweep and (corner := _sharp_corner(found.featured_scores)):
        speed_mps = board.best.worlds[0].ceiling_mps
        quick = replace(QUICK, against=against, speed_mps=speed_mps, sweep=WEATHERS)
        again = [examiner.entrant(*pair) for pair in sound.items()]
        with contextlib.suppress(InputError):  # alone, those rows may not show the road
            found = replace(found, corner=judge(again, [corner], quick))
    return replace(found, networks={name: examiner.network(one) for name, one in sound.items()})


def _impersonal(board: Scoreboard, private: list[Path]) -> Scoreboard:
    models = [replace(one, problem=without_folders(one.problem, private)) for one in board.models]
    refusals = [without_folders(one, private) for one in board.refusals]
    return replace(board, models=models, refusals=refusals)


def _sharp_corner(models: list[ModelScore]) -> Recording | None:
    """The unbroken run of rows that turns furthest, preferring one that the models get through."""
    corners = []
    for worlds in zip(*(model.worlds for model in models), strict=True):
        log, rows = driven(worlds[0])
        count = min(round(CORNER_M / 1000 * len(rows) / worlds[0].first.km) + 2, MOST_CORNER_ROWS)
        if len(rows) > count:
            turns = np.abs(_sums(log.steering[rows] * log.speed_mps[rows], count))
            turns[rows[count:] - rows[:-count] != count] = 0
            for world in worlds:
                turns[_sums(np.isin(log.rows[rows], world.first.failed_at), count) > 0] /= 3
            first = rows[turns.argmax()]
            corners.append((turns.max(), log.take(slice(first, first + count))))
    turn, corner = max(corners, key=lambda one: one[0], default=(0, None))
    return corner if turn else None


def _sums(values: np.ndarray, count: int) -> np.ndarray:
    """Of the `count` values that follow each."""
    sums = np.cumsum(values)
    return sums[count:] - sums[:-count]


def driven(world: WorldScore) -> tuple[Recording, np.ndarray]:
    """Its recording, and the places in that from which a step was driven."""
    assert world.recording and world.open_loop  # a report has no other kind of world
    return world.recording, world.open_loop.rows
