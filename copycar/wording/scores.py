"""What a model's score means, how models compare, and what makes a score less than it seems."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, pairwise
from typing import TYPE_CHECKING

from copycar.host.console import counted, listed
from copycar.wording.advice import remedy
from drive.car.units import SERVER_MPS, mph
from drive.scoring import grading
from drive.scoring.results import Departure, ModelScore, WorldScore
from drive.scoring.scoreboard import Scoreboard

if TYPE_CHECKING:
    from drive.log.recording import Recording

MOST_NAMED, MOST_PLACES = 6, 3
STRAYED = {"road": "left the road", "line": "strayed 2 m from the line"}
MOST_FLIPS = 3
MOST_IN_DETAIL = 4  # models that each get their own lines; a class has its figures in the tables
SAME_PLACE_M, CORNER_M = 12.0, 50.0
BY_SPEED = ("often", "swerves", "strays", "weaves", "conditions")  # what going slower may mend


def located(world: WorldScore, failed_at: list[int], most: int) -> str:
    """As in "row 7", "rows 7 and 90", or "113 m, 169 m and 23 more"."""
    if world.recording is None:
        return listed([f"{place} m" for place in failed_at], most)
    unit = "row" if len(failed_at) == 1 else "rows"
    return f"{unit} {listed([str(place) for place in failed_at], most)}"


@dataclass(frozen=True)
class Failure:
    """Where a model failed, under one condition or several."""

    world: WorldScore
    departures: dict[str, Departure]  # by condition, in the order of the conditions

    @property
    def first(self) -> Departure:
        return next(iter(self.departures.values()))

    def __str__(self) -> str:
        return _in_world(self.world, [self.first.place])


def failures_of(model: ModelScore) -> list[Failure]:
    """Those under the first condition come first, as they matter most."""
    found: list[Failure] = []
    for condition in model.worlds[0].conditions:
        for world in (one for one in model.laps + model.worlds if condition in one.conditions):
            earlier = [one for one in found if one.world is world]
            for departure in world.conditions[condition].departures:
                gaps = [(abs(one.first.along_m - departure.along_m), one) for one in earlier]
                gap_m, near = min(gaps, key=lambda pair: pair[0], default=(0, None))
                if near and gap_m < SAME_PLACE_M and condition not in near.departures:
                    near.departures[condition] = departure
                else:
                    found.append(Failure(world, {condition: departure}))
    return found


def to_record(model: ModelScore) -> list[Failure]:
    """The pictured places at which it failed under the first condition, each corner once."""
    found: list[Failure] = []
    # A replay of a lap's own track would show the same corners again.
    for world in [lap for lap in model.laps if lap.interventions] or model.worlds:
        (condition, run), *_ = world.conditions.items()
        last_m = -math.inf
        for departure in run.departures:
            if departure.approach and abs(departure.along_m - last_m) > CORNER_M:
                found.append(Failure(world, {condition: departure}))
                last_m = departure.along_m
    return found


def failed_in(model: ModelScore, recordings: "Sequence[Recording]") -> "Recording | None":
    """Of those, the one that a report should be made of: it failed most there, or on its track."""

    def failures(one: "Recording") -> int:
        replays = [w for w in model.worlds if w.recording and w.recording.path == one.path]
        laps = [w for w in model.everywhere if w.track and w.track in one.tracks]
        return sum(world.first.interventions for world in replays + laps)

    return max(filter(failures, recordings), key=failures, default=None)


def mended(model: ModelScore, parent: ModelScore) -> list[str]:
    """The places at which its parent failed, and near which it does not."""
    found = []
    for own, theirs in zip(model.worlds, parent.worlds, strict=True):
        places = [
            one.place
            for one in theirs.first.departures
            if all(abs(one.along_m - other.along_m) > CORNER_M for other in own.first.departures)
        ]
        if places and not (own.first.stalled or theirs.first.stalled):
            found.append(_in_world(own, places))
    return found


def _in_world(world: WorldScore, places: list[int]) -> str:
    link = "of" if world.recording else "along"
    return f"{located(world, places, MOST_PLACES)} {link} {world.world}"


def _failed_at(model: ModelScore) -> str:
    """Under the first condition."""
    failed = [one for one in model.laps + model.worlds if one.first.departures]
    where = []
    for world in {one.world: one for one in failed}.values():  # `fit` drives a recording in parts
        parts = (one.first.failed_at for one in failed if one.world == world.world)
        where.append(_in_world(world, sorted(chain(*parts))))
    return "; ".join(
        where if len(where) <= MOST_PLACES else [*where[:MOST_PLACES], "and elsewhere"]
    )


def summary(model: ModelScore) -> str:
    """Where it drove a simulated lap, the speed is that lap's."""
    count, km = len(model.worlds[0].conditions), sum(world.first.km for world in model.worlds)
    laps = f", and {counted(len(model.laps), 'simulated lap')}" if model.laps else ""
    under = f" ({km:.2f} km of road, {counted(count, 'condition')}{laps})" * bool(count > 1 or laps)
    coached = f" and {counted(model.rescues, 'rescue')}" if model.worlds[0].first.coach else ""
    return (
        f"{counted(model.interventions, 'intervention')}{coached} in {model.driven_km:.2f} km"
        f"{under} at {model.speed_mph:.0f} mph, mean offset {model.offset_m:.2f} m"
    )


def verdict(model: ModelScore) -> str:
    """What the figures mean, and what to do about it."""
    if model.problem:  # which names its own remedy
        return diagnosis(model)
    return f"{diagnosis(model)} {remedy(model).action}"


def diagnosis(model: ModelScore) -> str:
    if model.problem:
        return f"It could not be judged: {model.problem}"
    strayed, first = STRAYED[model.worlds[0].against], next(iter(model.worlds[0].conditions))
    it = "It" if first == "plain" else f"Under {first}, it"
    runs = (pair for world in model.worlds for pair in world.conditions.items())
    hard = listed(list(dict.fromkeys(n for n, run in runs if run.departures)) or [""], MOST_NAMED)
    pace = f"{model.pace:.0%} of the speed that the road allows"
    swings = f"it sways {model.sway_m:.2f} m to either side of its own line"
    if model.sway_m < grading.WEAVING_M:
        swings = f"its steering jumps by {model.jitter:.2f} from frame to frame"
    so_far = f"It {strayed} only under {hard}" if model.interventions else f"It never {strayed}"
    if model.first_interventions:
        so_far = f"It {strayed} at {_failed_at(model)}"
    by_line = model.worlds[0].against == "line" and model.worlds[0].recording is not None
    harsh = " That need not be off the road, as a driver's line wanders." * by_line
    often = f"{it} often {strayed}, at {_failed_at(model)}.{harsh}"
    if model.rescues > model.interventions:
        often = f"It needed {counted(model.rescues, 'rescue')} by the coach."
    return {
        "stalls": f"It came to a stand before the end of {counted(model.stalls, 'run')}.",
        "constant": f"It has not learnt to steer: its steering spans {model.steering_span:.4f}.",
        "often": often,
        "crawls": f"It crawls, at {pace}.",
        "swerves": f"It swerves: {swings}.",
        "strays": f"{it} drives, but {strayed} at {_failed_at(model)}.{harsh}",
        "slow": f"It is slow, at {pace}.",
        "weaves": f"It weaves: {swings}.",
        "lost": f"{so_far}, but {model.lost_km:.2f} km could not be driven, and it may fail there.",
        "short": f"{so_far}, but only {model.km:.2f} km is too little to judge it by.",
        "straight": f"{so_far}, but this road needs no steering.",
        "throttle": f"{so_far}, but its own throttle was not tried.",
        "conditions": f"{so_far}.",
        "rescued": f"{so_far}, but needed {counted(model.rescues, 'rescue')} by the coach.",
        "clean": f"{so_far}.",
    }[model.reason]


def findings(board: Scoreboard) -> list[str]:
    """Sentences on how the models compare."""
    return [*_lead(board), *_flips(board)] if len(board.ranked) > 1 else []


def advice(board: Scoreboard) -> list[str]:
    """The verdict on each model, the best first. The best one's says how to go about it."""
    best, *others = (f"{m.name} is {m.grade}: {summary(m)}. {verdict(m)}" for m in board.ranked)
    if len(board.ranked) > MOST_IN_DETAIL:
        alike = by_text((m.name, f"{m.grade}. {verdict(m)}") for m in board.ranked[1:])
        others = [
            f"{'Each of ' * (len(names) > 1)}{listed(names, len(names))} is {said}"
            for said, names in alike.items()
        ]
    return [*at_speed(board), f"{best} {remedy(board.best).in_terminal}".strip(), *others]


def by_text(said: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """From names, each with what is said of it, to the names of which each thing is said."""
    names: dict[str, list[str]] = {}
    for name, text in said:
        names.setdefault(text, []).append(name)
    return names


def at_speed(board: Scoreboard) -> list[str]:
    """A model that fails at speed may yet drive slowly."""
    top_mps = max(world.ceiling_mps or 0 for world in board.best.everywhere)
    if top_mps <= SERVER_MPS or all(model.reason not in BY_SPEED for model in board.ranked):
        return []
    slow = f"{mph(SERVER_MPS):.0f}"
    return [
        f"This was at up to {mph(top_mps):.0f} mph. `copycar drive` keeps to {slow} mph unless it "
        f"is told otherwise, and --speed {slow} judges a model at that."
    ]


def _lead(board: Scoreboard) -> list[str]:
    best, second, *_ = board.ranked
    figures = f"{counted(best.interventions, 'intervention')} against {second.interventions:,}"
    own, theirs = grading.merit(best), grading.merit(second)
    decider = next((name for name in own if own[name] != theirs[name]), "")
    aim = "centre" if best.worlds[0].against == "road" else "line"
    why = {
        "stalls": f"{second.name} came to a stand",
        "interventions": figures,
        "rescues": f"{figures}, but fewer rescues by the coach",
        "weaves": f"{figures}, but less weaving",
        "near": f"{figures}, but fewer near misses ({own['near']} against {theirs['near']})",
        "offset": f"{figures}, but it keeps nearer the {aim}",
    }.get(decider, f"{figures}, at {best.speed_mph:.0f} against {second.speed_mph:.0f} mph")
    if not decider:
        said = [f"{best.name} and {second.name} share the first place, with {figures}."]
    elif level := [model.name for model in board.level_with(best)]:
        said = [
            f"{best.name} comes first: {why}. Its difference from {listed(level, MOST_NAMED)} is "
            "within noise: chance could explain it, and more road may tell them apart."
        ]
    else:  # of a model that fails, "better" would sound like praise
        beats = "drives better than" if board.worth_driving else "ranks above"
        said = [f"{best.name} {beats} {second.name}, beyond noise: {why}."]
    neighbours = list(pairwise(board.ranked))
    close = sum(grading.change(*pair) == "level" for pair in neighbours)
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
    return f"{own.world} ({counted(own.interventions, 'intervention')} to {other.interventions:,})"


def warnings(board: Scoreboard) -> list[str]:
    said = []
    if board.share_driven < 1:
        said.append(
            f"only {board.share_driven:.0%} of the rows were driven, in blocks spread over them "
            "all. `copycar score` drives every row."
        )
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
        for world in (world for world in model.everywhere if world.seen_share):
            part, cure = "", "Try it on another, with `copycar score --track`."
            if world.recording:
                part, cure = (
                    f"about {world.seen_share:.0%} of ",
                    "Record a lap that it has not seen.",
                )
            doubts.append(
                f"{model.name} was trained on {part}{world.world}, so this score flatters it. "
                + cure
            )
    if unknown := [m.name for m in models if m.file and not m.data_known]:
        doubts.append(
            f"the training data of {listed(unknown, MOST_NAMED)} is unknown. If it includes what "
            "is driven here, the score flatters."
        )
    return doubts
