"""Near relations of failures, for a model to learn from.

A failure is shrunk to a few seconds in its mildest weather, and a model would learn only those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from drive.closed_loop.conditions import name_of
from drive.sim.scenario import Scenario
from drive.sim.track_options import LightName

STRENGTHS = (2.5, 3, 3.5, 4, 4.5, 5)
CLEAR_SHARE = 0.2


def variations_of(
    scenarios: Sequence[Scenario], count: int, rng: np.random.Generator
) -> Iterator[Scenario]:
    """Each road `count` times, with other scenery and light, in a weather that any of them has."""
    weathers = [[kind for kind, _ in one.condition.weather] for one in scenarios]
    kinds, times = np.unique([kind for some in weathers for kind in some], return_counts=True)
    for scenario in (one for one in scenarios for _ in range(count)):
        number, strengths = int(rng.integers(10**6)), {}
        if len(kinds) and rng.random() > CLEAR_SHARE:
            kind = rng.choice(kinds, p=np.sqrt(times) / np.sqrt(times).sum())
            strengths[str(kind)] = float(rng.choice(STRENGTHS))
        light = rng.choice(get_args(LightName)).item()
        varied = replace(scenario, seed=number, light=light, conditions=name_of(strengths))
        if scenario.centre_line:  # a generated track's number is its shape too
            varied = replace(varied, track=number, no_dirt=rng.random() < 0.5)
        yield varied
