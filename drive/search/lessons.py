"""What the trials so far say of a scenario: the new kinds of failure to expect for each metre.

A road that the model only just gets round is worth most. It is known to be clean, so when a
condition tips it over, no further drive is needed to find the cause.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial

from drive.closed_loop.conditions import GRADED, name_of
from drive.search.examining import SPOTS, runs_in
from drive.search.guessing import (
    ROAD_FEATURES,
    Guess,
    condition_features,
    road_features,
    strong_conditions,
    theme_of,
)
from drive.search.kinds import CAUSES, PLAIN, bend_of, cause_among
from drive.search.space import (
    CONDITIONS,
    LEAD_IN_M,
    RUN_OUT_M,
    THEMES,
    TIGHTEST_PER_M,
    Params,
    Road,
    bends_of,
    road_of,
    strengths_of,
)

NEAR_M, AMPLE_M, FAILED_M = 0.4, 2.0, -0.4  # of room: a scale, the most that counts, a failure's
INHERITED = 0.5  # of what was unexpected about a road, by a changed one
REVISITS = 0.8  # that a clean road is expected to repay
OVERHEAD_M = 15.0  # the time that a trial takes even if it is unfair, as a distance
MIRRORED = np.arange(len(SPOTS)).reshape(-1, 3)[::-1, [1, 0, 2]].ravel()
WORTHLESS = np.full((len(CAUSES), len(SPOTS)), -1.0), 1.0


class Lessons:
    def __init__(self) -> None:
        self._learnt: set[int] = set()
        self._fair: list[tuple[Params, int, list[float]]] = []  # with the theme and the rooms
        self._rooms, self._fairness = Guess(FAILED_M, AMPLE_M), Guess(-1, 0)
        self._tried = defaultdict[Road, dict[str, bool]](dict)  # whether it was clean
        self._seen = defaultdict[Road, np.ndarray](lambda: np.zeros(len(SPOTS)))
        self._clean: dict[Road, list[float]] = {}  # the rooms, with no condition
        self._unfound = np.ones((len(THEMES), len(CAUSES), len(SPOTS)))
        self._hits, self._hopes = np.ones((2, len(THEMES), len(SPOTS)))
        self._unfair = defaultdict[Road, list[dict[str, float]]](list)

    @property
    def fair_trials(self) -> int:
        return len(self._fair)

    def learn(self, trials: Sequence[FrozenTrial]) -> bool:
        """Whether any was new."""
        new = [one for one in trials if one.number not in self._learnt]
        for trial in new:
            self._learnt.add(trial.number)
            self._add(trial.params, trial.user_attrs["outcome"])
        if new and self._fair:
            self._rooms.fit()
            self._fairness.fit()
        return bool(new)

    def promising(self, count: int, rng: np.random.Generator) -> list[Params]:
        """Trials that came near to failing at a spot where there is more to find."""
        params, themes, rooms_m = zip(*self._fair, strict=True)
        causes = slice(None if CONDITIONS[0] in params[0] else 1)
        return [params[at] for at in self._drawn(themes, rooms_m, causes, count, rng)]

    def clean_roads(self, count: int, rng: np.random.Generator) -> list[Params]:
        """Likewise, of those that were driven cleanly with no condition."""
        if not (roads := list(self._clean)):
            return []
        themes, rooms_m = [*map(theme_of, roads)], np.array([*self._clean.values()]) / 2
        return [dict(roads[at]) for at in self._drawn(themes, rooms_m, slice(1, None), count, rng)]

    def _drawn(
        self, themes: Any, rooms_m: Any, causes: slice, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A theme's spot counts for no more than its nearest miss, or one weakness takes over."""
        themes, nearness = np.array(themes), np.exp(-np.array(rooms_m) / NEAR_M)
        keenest, shares = np.zeros((2, len(THEMES), len(SPOTS)))
        np.maximum.at(keenest, themes, nearness)
        np.add.at(shares, themes, nearness**2)
        wanted = np.sqrt(keenest) * (self._unfound[:, causes].mean(axis=1) + 1e-3)
        chances = (nearness**2 / shares[themes] * wanted[themes]).sum(axis=1)
        return rng.choice(len(themes), count, p=chances / chances.sum())

    def best_first(
        self, candidates: Sequence[tuple[Params, Params]], rng: np.random.Generator
    ) -> Iterator[Params]:
        """Each comes with what it was made from. One that is taken may find what others would."""
        weights, unfound = self._rooms.drawn(rng), self._unfound.copy()
        prospects = [self._prospect(*one, weights) for one in candidates]
        finds, costs_m = (np.array(one) for one in zip(*prospects, strict=True))
        keys = [(road_of(one), strengths_of(one).keys()) for one, _ in candidates]
        themes = [theme_of(road) for road, _ in keys]
        for _ in candidates:
            best = int((np.einsum("ijk,ijk->i", finds, unfound[themes]) / costs_m).argmax())
            unfound[themes[best]] *= 1 - finds[best].clip(0)
            finds[[one == keys[best] for one in keys]] = -1
            yield candidates[best][0]

    def _add(self, params: Params, outcome: Mapping[str, Any]) -> None:
        road, conditions = road_of(params), name_of(strengths_of(params))
        self._fairness.add(road, conditions, outcome["fair"] - 1.0)
        if not outcome["fair"]:
            self._unfair[road].append(strengths_of(params))
        theme, runs = theme_of(road), runs_in(outcome)
        for run in runs:
            nearness = np.exp((min(run.rooms_m) - np.array(run.rooms_m)) / NEAR_M)
            self._seen[road] += nearness / nearness.sum() * math.exp(-min(run.rooms_m) / 2)
            self._rooms.add(road, run.conditions, FAILED_M if run.failed else min(run.rooms_m))
            self._tried[road][run.conditions] = not run.failed
            if run.conditions == PLAIN and not run.failed:
                self._clean[road] = run.rooms_m
        if runs:
            self._fair.append((params, theme, runs[0].rooms_m))
            self._hits[theme, np.argmin(runs[0].rooms_m)] += runs[0].failed
            self._hopes[theme] += runs[0].failed * _spots_by_shape(road)
        if outcome["kind"]:
            cause, _, bend, ending = outcome["kind"]
            self._unfound[theme, CAUSES.index(cause), SPOTS.index((bend, ending))] = 0

    def _prospect(
        self, params: Params, parent: Params, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The chance of a failure of each cause at each spot, and the metres that it costs."""
        road, strengths = road_of(params), strengths_of(params)
        theme, tried, name = theme_of(road), self._tried.get(road, {}), name_of(strengths)
        # As `examine` goes: the first of these that fails is the cause.
        singles = [{one: strengths[one]} for one in sorted(strengths, key=lambda k: -strengths[k])]
        stages = {name_of(some): cause_among(some) for some in ({}, *singles, strengths)}
        if name in tried or not all(tried.get(one, True) for one in stages):
            return WORTHLESS
        for unfair in self._unfair.get(road, ()):
            if all(strengths.get(kind, 0) >= least for kind, least in unfair.items()):
                return WORTHLESS

        kin, share = (road, 1.0) if tried else (road_of(parent), INHERITED)
        spots = _spots_by_shape(road) * self._hits[theme] / self._hopes[theme]
        if (seen := self._seen.get(kin)) is not None:
            mirrored = sum(params[one] * parent[one] for one in ("bend_1", "bend_2")) < 0
            seen = seen[MIRRORED] if mirrored else seen
            spots = spots / spots.sum() + 2 * share * (spots > 0) * seen
        plain_m = road_features(road) @ weights[:ROAD_FEATURES] + share * self._rooms.odd(kin)
        plain_m, harms = (
            (plain_m + min(self._clean.get(road, [plain_m]))) / 2,
            weights[ROAD_FEATURES:],
        )
        chances, failing, reruns = np.zeros(len(CAUSES)), 0.0, 0.0
        for stage in (one for one in stages if one not in tried):
            chance = self._rooms.under_zero(plain_m + condition_features(theme, stage) @ harms)
            chances[CAUSES.index(stages[stage])] = max(chance - failing, 0)
            reruns, failing = reruns + (1 - failing) * (stage != name), max(failing, chance)
        if not strengths and CONDITIONS[0] in params:
            tipped = self._rooms.under_zero(plain_m + strong_conditions(theme) @ harms) - failing
            chances[1:-1] = REVISITS * tipped.clip(0) / len(GRADED)
        finds = np.outer(chances, spots / spots.sum())
        if strengths and road not in self._clean:
            finds[1:] *= self._unfound[theme, 0]
        length_m = LEAD_IN_M + sum(one for _, one in bends_of(params)) + RUN_OUT_M
        fair = min(max(1 + self._fairness.of(road, name), 0.02), 1)
        return fair * finds, fair * length_m * (1 - 0.4 * failing + failing * reruns) + OVERHEAD_M


@functools.lru_cache(maxsize=4096)
def _spots_by_shape(road: Road) -> np.ndarray:
    """A car mostly leaves on the outside of the tighter bend."""
    shares = np.zeros(len(SPOTS))
    for bend, length_m in (0.0, 0.0), *bends_of(dict(road)):
        weight = bool(length_m) * (0.3 + abs(bend) / TIGHTEST_PER_M)
        for ending, outside in ("left edge", bend > 0), ("right edge", bend < 0):
            shares[SPOTS.index((bend_of(bend), ending))] += 0.08 + weight * (1 if outside else 0.2)
    return shares / shares.sum()
