"""What a model's score means, how models compare, and what makes a score less than it seems."""

from itertools import combinations, pairwise

from copycar.host.console import counted, listed
from drive.scoring.results import LEAST_KM, ModelScore, WorldScore
from drive.scoring.scoreboard import Scoreboard

MOST_NAMED, MOST_PLACES = 6, 3
STRAYED = {"road": "left the road", "line": "strayed 2 m from the line"}
MOST_FLIPS = 3


def located(world: WorldScore, failed_at: list[int], most: int) -> str:
    """As in "row 7", "rows 7 and 90", or "113 m, 169 m and 23 more"."""
    if world.recording is None:
        return listed([f"{place} m" for place in failed_at], most)
    unit = "row" if len(failed_at) == 1 else "rows"
    return f"{unit} {listed([str(place) for place in failed_at], most)}"


def failed_at(model: ModelScore) -> list[str]:
    """In words, for each world in which it failed under the first condition."""
    return [
        f"{located(world, world.first.failed_at, MOST_PLACES)} "
        f"{'of' if world.recording else 'along'} {world.world}"
        for world in model.worlds
        if world.first.departures
    ]


def summary(model: ModelScore) -> str:
    conditions = len(model.worlds[0].conditions)
    under = f" under {conditions} conditions" if conditions > 1 else ""
    coached = f" and {counted(model.rescues, 'rescue')}" if model.worlds[0].first.coach else ""
    return (
        f"{counted(model.interventions, 'intervention')}{coached} in {model.km:.2f} km{under}, "
        f"mean offset {model.offset_m:.2f} m, jitter {model.jitter:.3f}"
    )


def verdict(model: ModelScore) -> str:
    """What the figures mean, and what to do about it."""
    if model.problem:
        return f"It could not be judged: {model.problem}"
    if model.stalls:
        return (
            f"It came to a stand before the end of {counted(model.stalls, 'run')}. Check that "
            "its steering is a finite number, and that any throttle it gives moves the car."
        )
    strayed = STRAYED[model.worlds[0].against]
    if model.grade == "unjudged":
        why = f"only {model.km:.2f} km" if model.km < LEAST_KM else "a road that needs no steering"
        return f"That is too little to judge it by: {why}. Score it on a whole lap."
    if model.grade == "good":
        return f"It never {strayed}, so it is worth trying in Unity."
    if not model.interventions:
        rescues = counted(model.rescues, "rescue")
        return f"It never {strayed}, but needed {rescues} by the coach. Drive it with --coach."
    if not model.first_interventions:
        runs = (pair for world in model.worlds for pair in world.conditions.items())
        hard = list(dict.fromkeys(name for name, run in runs if run.departures))
        return (
            f"It {strayed} only under {listed(hard, MOST_NAMED)}, so it is worth trying in Unity."
        )
    first = next(iter(model.worlds[0].conditions))
    where = "; ".join(failed_at(model)[:MOST_PLACES])
    if len(failed_at(model)) > MOST_PLACES:
        where += "; and elsewhere"
    it = "It" if first == "plain" else f"Under {first}, it"
    if model.grade == "fair":
        return f"{it} drives, but {strayed} at {where}. Record more of such places."
    return f"{it} often {strayed}, at {where}. Train it on more laps of roads like this."


def findings(board: Scoreboard) -> list[str]:
    """Sentences on how the models compare."""
    twins = [f"{m.name} has the same weights as {m.same_as}." for m in board.models if m.same_as]
    return [*_lead(board), *_flips(board), *twins] if len(board.ranked) > 1 else []


def advice(board: Scoreboard) -> str:
    """The verdict on the best model."""
    best = board.best
    said = f"{best.name}: {summary(best)}. {verdict(best)}"
    if best.grade != "bad" and any(world.seen_share for world in best.worlds):
        return f"{said} But it was trained on this road, so the score flatters it."
    return said


def look_closer(board: Scoreboard) -> list[str]:
    """The command that pictures the best model's failures, where they were on a recording."""
    worst = max(board.best.worlds, key=lambda world: world.interventions)
    if worst.recording is None:
        return []
    return ["report", worst.recording.origin, board.best.file]


def _lead(board: Scoreboard) -> list[str]:
    best, second, *_ = board.ranked
    figures = f"{best.interventions} against {second.interventions} interventions"
    if second.stalls > best.stalls:
        said = [f"{best.name} drives better than {second.name}, which came to a stand."]
    elif level := [model.name for model in board.level_with(best)]:
        said = [
            f"{best.name} comes first, with {figures}, but its difference from "
            f"{listed(level, MOST_NAMED)} is within noise. More road may tell them apart."
        ]
    else:
        said = [f"{best.name} drives better than {second.name}, beyond noise: {figures}."]
    neighbours = list(pairwise(board.ranked))
    close = sum(lower in board.level_with(upper) for upper, lower in neighbours)
    if close and len(neighbours) > 1:
        said.append(
            f"Of the {len(neighbours)} steps from one rank to the next, noise explains {close}."
        )
    return said


def _flips(board: Scoreboard) -> list[str]:
    """Pairs of which each is the better in some world, those nearest the top first."""
    said = []
    for upper, lower in combinations(board.ranked, 2):
        pairs = list(zip(upper.worlds, lower.worlds, strict=True))
        won, lost = min(pairs, key=_excess), max(pairs, key=_excess)
        if _excess(won) < 0 < _excess(lost):
            said.append(
                f"The ranking flips: {upper.name} beats {lower.name} on {_result(*won)}, "
                f"and loses on {_result(*lost)}."
            )
    if len(said) > MOST_FLIPS:
        said[MOST_FLIPS:] = [f"In all, {len(said)} pairs change places between worlds."]
    return said


def _excess(pair: tuple[WorldScore, WorldScore]) -> int:
    return pair[0].interventions - pair[1].interventions


def _result(own: WorldScore, other: WorldScore) -> str:
    return f"{own.world} ({own.interventions} interventions to {other.interventions})"


def warnings(board: Scoreboard) -> list[str]:
    said = []
    for world in (world for world in board.best.worlds if world.unread_rows):
        why = "a model drove: its line is no reference"
        if world.against == "road":
            why = "the car is off the road or the road cannot be made out"
        rows = f"{world.unread_rows:,} of the {len(world.recording or ()):,} rows"
        said.append(f"left out {rows} of {world.world}, where {why}.")
    if board.refusals:
        said.append(f"left out {counted(len(board.refusals), 'recording')}: {board.refusals[0]}")
    return said + _doubts(board.models)


def _doubts(models: list[ModelScore]) -> list[str]:
    """Whose score may be flattered by having seen the road."""
    doubts = []
    for model in models:
        for world in (world for world in model.worlds if world.seen_share):
            part, remedy = "", "Choose another --track."
            if world.recording:
                part, remedy = (
                    f"about {world.seen_share:.0%} of ",
                    "Record a lap that it has not seen.",
                )
            doubts.append(
                f"{model.name} was trained on {part}{world.world}, so this score flatters it. "
                + remedy
            )
    if unknown := [m.name for m in models if m.file and not m.data_known]:
        doubts.append(
            f"the training data of {listed(unknown, MOST_NAMED)} is unknown. If it includes what "
            "is driven here, the score flatters."
        )
    return doubts
