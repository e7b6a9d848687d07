"""What the search varies. A road is short, so that a kilometre holds a dozen tests."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from optuna.distributions import CategoricalDistribution as OneOf
from optuna.distributions import FloatDistribution as Between

from drive.closed_loop.conditions import GRADED, name_of
from drive.sim.scenario import Scenario
from drive.sim.track_options import LightName, ThemeName

Params = Mapping[str, Any]
Road = tuple[tuple[str, Any], ...]
Space = Mapping[str, OneOf | Between]

POINT_M, LEAD_IN_M, RUN_OUT_M = 3.0, 15.0, 12.0
TIGHTEST_PER_M = 0.09  # a radius of 11 m
BEND, LENGTH = Between(-TIGHTEST_PER_M, TIGHTEST_PER_M), Between(12, 36, step=POINT_M)
SHAPES: Space = {"bend_1": BEND, "length_1": LENGTH, "bend_2": BEND, "length_2": LENGTH}
EVERYTHING: Space = {
    **SHAPES,
    "width": Between(6, 10, step=0.5),
    "grade_1": Between(-0.12, 0.12),
    "grade_2": Between(-0.12, 0.12),
    "theme": OneOf(get_args(ThemeName)),
    "light": OneOf(get_args(LightName)),
    "scenery": Between(0, 999, step=1),
    "dirt": OneOf((False, True)),
    "offset": Between(-0.6, 0.6),  # as a share of the room
    "heading": Between(-8, 8),
    "pace": Between(0.5, 1),  # at the start, as a share of the most
    "condition_1": OneOf(("plain", *GRADED)),
    "strength_1": Between(1, 5, step=0.5),
    "paired": OneOf((False, True)),
    "condition_2": OneOf(GRADED),
    "strength_2": Between(1, 5, step=0.5),
}
CONDITIONS = ("condition_1", "strength_1", "paired", "condition_2", "strength_2")
THEMES: tuple[str, ...] = get_args(ThemeName)
UNVARIED: Params = {
    **dict.fromkeys(("grade_1", "grade_2", "scenery", "offset", "heading"), 0),
    **{"width": 8, "theme": "lake", "light": "noon", "dirt": False, "pace": 1},
    **{"condition_1": "plain", "paired": False},
}


def road_of(params: Params) -> Road:
    """All but the conditions."""
    return tuple(sorted(one for one in params.items() if one[0] not in CONDITIONS))


def bends_of(params: Params) -> list[tuple[float, float]]:
    """The curvature and the length of each."""
    return [(params[f"bend_{n}"], params[f"length_{n}"]) for n in (1, 2)]


def strengths_of(params: Params) -> dict[str, float]:
    params = {**UNVARIED, **params}
    numbers = (2, 1) if params["paired"] else (1,)
    kinds = {params[f"condition_{n}"]: n for n in numbers}
    return {kind: params[f"strength_{kinds[kind]}"] for kind in GRADED if kind in kinds}


def scenario_of(params: Params, speed_mph: float) -> Scenario:
    """A straight, two bends and a straight."""
    p = {**UNVARIED, **params}
    bends, lengths_m = zip((0, LEAD_IN_M), *bends_of(p), (0, RUN_OUT_M), strict=True)
    steps = [round(one / POINT_M) for one in lengths_m]
    turns_rad = POINT_M * np.repeat(bends, steps)
    rises_m = POINT_M * np.repeat([p["grade_1"]] * 2 + [p["grade_2"]] * 2, steps)
    ways_rad = turns_rad.cumsum() - turns_rad / 2
    moves = np.stack([POINT_M * np.sin(ways_rad), POINT_M * np.cos(ways_rad), rises_m], axis=1)
    points = np.vstack([np.zeros(3), moves.cumsum(axis=0)])
    return Scenario(
        centre_line=np.column_stack([points, np.full(len(points), p["width"])]).round(2),
        track=int(p["scenery"]),
        seed=int(p["scenery"]),
        theme=p["theme"],
        light=p["light"],
        no_dirt=not p["dirt"],
        start=(0, round(p["offset"] * (p["width"] / 2 - 1), 1), round(p["heading"])),
        start_speed=round(p["pace"] * speed_mph, 1),
        speed=speed_mph,
        conditions=name_of(strengths_of(p)),
    )
