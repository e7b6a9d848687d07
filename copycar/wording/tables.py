"""A scoreboard as tables of text, for a terminal, a page or a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Iterator

from copycar.host.console import listed, on_one_line, plain, table
from copycar.host.files import Output
from copycar.wording.scores import (
    MOST_IN_DETAIL,
    STRAYED,
    advice,
    by_text,
    findings,
    located,
    verdict,
)
from drive.scoring.results import NOT_REACHED, ModelScore, WorldScore
from drive.scoring.scoreboard import Scoreboard
from model.store import SHIPPED

Table = tuple[list[str], list[list[str]]]  # the header and the rows
MOST_PLACES = 10

MEANINGS = {
    "interventions": "Times that the car left the road, or its line, and was put back.",
    "95% interval": "The range to expect for that count on as much other road of the same kind.",
    "rescues": "Times that the coach took the wheel.",
    "coached": "The share of the time in which the coach had any part in the steering.",
    "near": "Interventions when the car has 1 m less room on each side.",
    "km driven": "Over all the conditions: the road is driven once under each.",
    "per km": "Interventions for each kilometre driven.",
    "mph": "The mean speed. A model that is much slower than the road allows loses rank.",
    "time s": "The time to drive the road once. Where there is a simulated lap, that lap's alone.",
    "autonomy": "The share of the time left when each intervention is charged 6 seconds.",
    "offset m": "The mean distance from the road's centre, or from the line.",
    "sway m": "How far it weaves about its own mean line, apart from cutting corners.",
    "jitter": "The mean change of steering from one frame to the next. Lower is smoother.",
    "settle s": "How long the car takes to regain its own line after a push of 0.75 m sideways.",
    "overshoot": "How far it then swings to the other side, as a share of the push.",
    "MAE": "The mean absolute difference from the logged steering, on the recorded frames.",
    "MSE": "The mean squared difference from the logged steering, on the recorded frames.",
    "corrects": "The share of side-camera frames on which it steers back. Chance is 50%.",
    "parameters": "The number of weights that run, with batch normalisation folded in.",
    "weights": "The model whose weights these resemble. It does not say which came first, or why.",
    "ms a frame": "The time that it takes to answer one frame, on one core of this computer.",
}
FROM_SHIPPED = {
    "copy": "{} has the same weights as {}.",
    "near copy": "{} has nearly the same weights as {} ({}).",
    "fine-tune": "{} has the weights of {}, trained further or changed ({}).",
}
BETWEEN = FROM_SHIPPED | {
    "fine-tune": "{} and {} share learnt weights ({}), as when one is a fine-tune of the other."
}


def ranking(board: Scoreboard) -> Table:
    header = ["Model", "rank", "interventions", "95% interval", "km driven", "per km"]
    header += ["mph", "time s", "offset m", "parameters", "ms a frame"]
    flagged = any(map(_flags, board.ranked))
    header += [*["weights"] * flagged, "verdict"]
    rows = [
        [
            *(model.name, str(board.rank_of(model)), str(model.interventions)),
            "{:.0f} to {:.0f}".format(*model.interval),
            *(_cell(model.driven_km, ".2f"), _cell(model.per_km, ".1f")),
            *(_cell(model.speed_mph, ".1f"), _time(model), _cell(model.offset_m, ".2f")),
            *(_cell(model.parameters, ","), _cell(model.frame_ms, ".2f")),
            *[_flags(model) or "-"] * flagged,
            model.grade,
        ]
        for model in board.ranked
    ]
    blanks = ["-"] * (len(header) - 2)
    return header, rows + [
        [one.name, *blanks, "not reached" if one.problem == NOT_REACHED else "failed"]
        for one in board.models
        if one.problem
    ]


def counts(board: Scoreboard) -> Table:
    some = board.best.worlds[0]
    title = "Interventions at 2 m" if some.against == "line" else "Times off the road"
    return [title, "total", *(_added(board, one) for one in some.conditions)], [
        [
            label,
            str(world.interventions),
            *(str(r.interventions) for r in world.conditions.values()),
            *["-"] * (len(some.conditions) - len(world.conditions)),
        ]
        for label, world in _labelled(board)
    ]


def _added(board: Scoreboard, condition: str) -> str:
    """A scenario has conditions of its own, so `plain` only means that none is added."""
    weathered = any(world.scenario not in ("", "plain") for world in board.best.worlds)
    return "as given" if weathered and condition == "plain" else condition


def details(board: Scoreboard) -> Table:
    first = _added(board, next(iter(board.best.worlds[0].conditions)))
    cells = [(label, _details(world)) for label, world in _labelled(board)]
    known = [name for name in cells[0][1] if any(row[name] != "-" for _, row in cells)]
    return [f"Under {first!r}", *known], [[label, *(row[n] for n in known)] for label, row in cells]


def strengths(board: Scoreboard) -> Table:
    return ["Strength at which it breaks", *board.best.worlds[0].breaks_at], [
        [label, *(str(strength or "never") for strength in world.breaks_at.values())]
        for label, world in _labelled(board)
        if world.breaks_at
    ]


def origins(board: Scoreboard) -> list[str]:
    return [f"{model.name}: {model.origin}" for model in board.ranked if model.origin]


def lineage(board: Scoreboard) -> list[str]:
    """What the weights themselves show, whatever the cards say."""
    said, pairs = [], set()
    for model in board.ranked:
        for other, likeness in model.likenesses.items():
            if (other, model.name) not in pairs:
                pairs.add((model.name, other))
                named = "the shipped network" if other == SHIPPED else other
                found = (FROM_SHIPPED if other == SHIPPED else BETWEEN)[likeness.relation]
                similarity = f"similarity {math.floor(likeness.similarity * 1000) / 1000:.3f}"
                said.append(found.format(model.name, named, similarity))
    if any(other != SHIPPED for _, other in pairs):
        said.append(
            "Weights do not show who had them first, or why. The same laps, settings and seed "
            "give the same weights, and a model that a class was given relates all who use it."
        )
    return said + [
        f"The halves of {model.name} disagree: its Keras layers are not the LiteRT network that "
        "drove and was counted. Ask for it to be saved again."
        for model in board.ranked
        if model.halves_disagree
    ]


def in_words(board: Scoreboard) -> str:
    parts = [table(*counts(board)), table(*details(board))]
    if board.best.worlds[0].breaks_at:
        parts.append(table(*strengths(board)))
    if len(board.ranked) <= MOST_IN_DETAIL:
        parts.append(_lines(_failures(board)))
    parts.append(_lines(origins(board) if len(board.ranked) <= MOST_IN_DETAIL else _claims(board)))
    parts.append(table(*ranking(board)))
    failed = (one for one in board.models if one.problem not in ("", NOT_REACHED))
    parts.append("\n".join(_problem(one).replace("\n", "\n  ") for one in failed))
    parts += [_lines(lineage(board)), _lines([*findings(board), *advice(board)])]
    return "\n\n".join(filter(None, parts))


def _lines(said: Iterable[str]) -> str:
    """A file's name may hold a line break, and must not add a verdict of its own."""
    return "\n".join(map(on_one_line, said))


def _claims(board: Scoreboard) -> list[str]:
    alike = by_text((model.name, model.origin) for model in board.ranked if model.origin)
    said = [f"  {listed(names, len(names))}: {origin}" for origin, names in alike.items()]
    return ["What the files say of themselves, which anyone can edit:", *said] if said else []


def write_csv(board: Scoreboard, out: Output) -> None:
    """A row for each model, the best first."""
    rows = [_csv_row(board, model) for model in board.ranked]
    rows += [{"model": one.name, "error": one.problem} for one in board.models if one.problem]
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with out.saving() as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, rows[0]))
        writer.writerows([_as_text(row.get(name)) for name in rows[0]] for row in rows)


def _csv_row(board: Scoreboard, model: ModelScore) -> dict[str, object]:
    low, high = model.interval
    row: dict[str, object] = {"model": model.name, "rank": board.rank_of(model)}
    row |= {"interventions": model.interventions, "interval_low": low, "interval_high": high}
    for name in ("per_km", "km", "offset_m", "jitter", "parameters", "frame_ms", "grade"):
        row[name] = getattr(model, name)
    if model.worlds[0].first.coach:
        row["rescues"] = model.rescues
    for world in model.everywhere:
        row |= {f"{world.world} {n}": run.interventions for n, run in world.conditions.items()}
        row |= {f"{world.world} {n} breaks at": s or "never" for n, s in world.breaks_at.items()}
        row[f"{world.world} seen_share"] = world.seen_share if model.data_known else None
    level = sorted({board.rank_of(other) for other in board.level_with(model)})
    row["within_noise_of"] = f"ranks {listed(list(map(str, level)), len(level))}" if level else ""
    row |= {"same_weights_as": model.same_as, "origin": model.origin, "error": ""}
    figures = {name: getattr(model, name) for name in ("speed_mph", "seconds", "pace", "driven_km")}
    return row | figures | {"verdict": verdict(model)} | board.lineage_of(model)


def _as_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, and reads `007` or `3-4` as numbers."""
    if isinstance(value, float):
        return round(value, 4)
    if not isinstance(value, str) or not value:
        return value
    # Where the list separator is a semicolon, what follows one starts a cell of its own.
    text = re.sub(r"([;\t\n][\s\"]*)([=+@-])", r"\1'\2", plain(value))
    risky = re.match(r"\s*[=+@-]|[\d\s.,:/%eE+-]+$", text)
    return f"'{text}" if risky else text


def _labelled(board: Scoreboard) -> Iterator[tuple[str, WorldScore]]:
    ranked = board.ranked
    for worlds in zip(*(model.everywhere for model in ranked), strict=True):
        for model, world in zip(ranked, worlds, strict=True):
            yield f"{model.name} on {world.world}", world


def _details(world: WorldScore) -> dict[str, str]:
    run, open_loop = world.first, world.open_loop
    return {
        "rescues": _cell(run.coach.rescues if run.coach else None, "d"),
        "coached": _cell(run.coach.share if run.coach else None, ".1%"),
        "near": _cell(world.interventions_1m, "d"),
        "per km": _cell(run.per_km, ".1f"),
        "autonomy": _cell(run.autonomy, ".0%"),
        "mph": _cell(run.speed_mph, ".1f"),
        "time s": _cell(math.inf if run.stalled else run.seconds, ".1f"),
        "offset m": _cell(run.offset_m, ".2f"),
        "sway m": _cell(run.sway_m or None, ".2f"),  # 0 if no stretch lasted long enough
        "jitter": _cell(run.jitter, ".4f"),
        "settle s": _cell(world.settle_s, ".1f"),
        "overshoot": _cell(world.overshoot, ".0%"),
        "MAE": _cell(open_loop.mae if open_loop else None, ".3f"),
        "MSE": _cell(open_loop.mse if open_loop else None, ".4f"),
        "corrects": _cell(open_loop.corrects if open_loop else None, ".0%"),
    }


def _flags(model: ModelScore) -> str:
    flags = ["halves disagree"] * model.halves_disagree
    for other, likeness in model.likenesses.items():
        tuned = "fine-tune of" if other == SHIPPED else "related to"
        link = {"copy": "same as", "near copy": "nearly"}.get(likeness.relation, tuned)
        flags.append(f"{link} {other}")
    return ", ".join(flags)


def _time(model: ModelScore) -> str:
    stalled = any(world.first.stalled for world in model.everywhere)
    return _cell(math.inf if stalled else model.seconds, ".1f")


def _cell(value: float | None, style: str) -> str:
    if value is None:
        return "-"
    return "never" if value == math.inf else format(value, style)


def _problem(model: ModelScore) -> str:
    return model.problem if model.name in model.problem else f"{model.name}: {model.problem}"


def _failures(board: Scoreboard) -> Iterator[str]:
    for label, world in _labelled(board):
        for condition, run in world.conditions.items():
            name = _added(board, condition)
            if strays := run.failed_at[:-1] if run.stalled else run.failed_at:
                places = located(world, strays, MOST_PLACES)
                yield f"{label}, {name}: {STRAYED[world.against]} at {places}"
            if run.stalled:
                yield f"{label}, {name}: came to a stand at {located(world, run.failed_at[-1:], 1)}"
