"""Which scenario to try next. Thinking is cheap beside driving, so each is the best of many.

Optuna's own samplers close in on one worst case, and this one wants every kind of failure once.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from drive.closed_loop.conditions import GRADED
from drive.search.kinds import CAUSES, PLAIN, Kind, bend_of, cause_among
from drive.search.space import (
    EVERYTHING,
    TIGHTEST_PER_M,
    UNVARIED,
    Between,
    OneOf,
    Params,
    Space,
    strengths_of,
)

FIRST_TRIALS, BLIND_SHARE = 16, 0.1  # that are drawn at random
CANDIDATES, FRESH_SHARE = 120, 0.25  # the others are changes to what failed, or nearly did
NEAR_M, AMPLE_M, FAILED_M = (
    0.4,
    2.0,
    -0.5,
)  # of room: a scale, the most that counts, and a failure's
FOUND, REPEATED = 0.35, 0.5  # the worth that is left in a place, after each of those there
THEMES = EVERYTHING["theme"].choices  # type: ignore[union-attr]

Place = tuple[str, str, str]  # a kind's cause, theme and bend


class KindSampler(optuna.samplers.RandomSampler):
    """A trial depends only on the seed, its number and the finished trials, wherever they ran."""

    def __init__(self, space: Space, seed: int, blind: bool = False) -> None:
        super().__init__(seed)
        self._space, self._seed, self._blind = space, seed, blind
        self._lessons: _Lessons | None = None
        self._features: dict[int, np.ndarray] = {}  # by the trial's number

    def infer_relative_search_space(self, study: Any, trial: FrozenTrial) -> dict[str, Any]:
        return dict(self._space)

    def sample_relative(self, study: Any, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        rng = np.random.default_rng([self._seed, trial.number])
        done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        fair = sum(one.user_attrs["outcome"]["fair"] for one in done)
        if self._blind or fair < FIRST_TRIALS or rng.random() < BLIND_SHARE:
            return self._fresh(rng)
        if not self._lessons or len(self._lessons.trials) != len(done):
            for one in done:
                if one.number not in self._features:
                    self._features[one.number] = _features(one.params)
            self._lessons = _Lessons(done, np.array([self._features[t.number] for t in done]))
        lessons, fresh = self._lessons, int(FRESH_SHARE * CANDIDATES)
        parents = rng.choice(len(done), CANDIDATES - fresh, p=lessons.promise)
        candidates = [self._changed(done[at].params, rng) for at in parents]
        candidates += [self._fresh(rng) for _ in range(fresh)]
        best = candidates[int(lessons.worth(candidates, parents, rng).argmax())]
        lessons.expect(best)
        return best

    def _fresh(self, rng: np.random.Generator) -> dict[str, Any]:
        shares = rng.random(len(self._space)).tolist()
        return {n: _at(one, s) for (n, one), s in zip(self._space.items(), shares, strict=True)}

    def _changed(self, parent: Params, rng: np.random.Generator) -> dict[str, Any]:
        """A few values anew, a few nudged, and perhaps in a mirror."""
        child, count = dict(parent), len(self._space)
        draws = zip(*rng.random((2, count)).tolist(), strict=True)
        for (name, one), (chance, share) in zip(self._space.items(), draws, strict=True):
            if chance < (0.4 if name in ("theme", "condition_1") else 0.12):
                child[name] = _at(one, share)
            elif chance > 0.7 and isinstance(one, Between):
                was = (parent[name] - one.low) / (one.high - one.low)
                child[name] = _at(one, min(max(was + 0.5 * (share - 0.5), 0), 1))
        if rng.random() < 0.4:
            child |= {n: -child[n] for n in ("bend_1", "bend_2", "offset", "heading") if n in child}
        return child


def _at(values: OneOf | Between, share: float) -> Any:
    if isinstance(values, OneOf):
        return values.choices[int(share * len(values.choices))]
    if values.step is None:
        return min(values.low + share * (values.high - values.low), values.high)
    steps = round((values.high - values.low) / values.step)
    return values.low + values.step * min(int(share * (steps + 1)), steps)


class _Lessons:
    """Linear guesses at a scenario's room and fairness, and where failures have been found."""

    def __init__(self, trials: Sequence[FrozenTrial], features: np.ndarray) -> None:
        self.trials, outcomes = trials, [one.user_attrs["outcome"] for one in trials]
        fair = np.array([one["fair"] for one in outcomes])
        rooms_m = np.array(
            [FAILED_M if o["failed"] else min(o["room_m"], AMPLE_M) for o in outcomes]
        )
        self._room, self._doubt = _ridge(features[fair], rooms_m[fair])
        self._fairness, _ = _ridge(features, fair - 1.0)
        self._surprises_m = rooms_m - features @ self._room
        self._found, self._repeats = Counter[Place](), Counter[Place]()
        kinds: set[Kind] = set()
        for trial, outcome in zip(trials, outcomes, strict=True):
            kind, aimed = outcome["kind"] and Kind(*outcome["kind"]), aims(trial.params)
            is_new = kind and kind not in kinds
            if is_new:
                kinds.add(kind)
                self._found[kind[:3]] += 1
            if outcome["failed"] and not (is_new and kind[:3] in aimed):
                self._repeats[aimed[0]] += 1
        promise = fair * np.exp(-np.maximum(rooms_m - rooms_m[fair].min(), 0) / NEAR_M)
        crowds = Counter[tuple[str, str]]()
        groups = [aims(one.params)[0][:2] for one in trials]
        for group, share in zip(groups, promise, strict=True):
            crowds[group] += share
        promise /= [max(crowds[group], 1) for group in groups]  # or one weakness takes over
        self.promise = promise / promise.sum()

    def worth(
        self, candidates: Sequence[Params], parents: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The chance of a fair failure of a new kind. The first candidates have `parents`."""
        features = np.array([_features(one) for one in candidates])
        rooms_m = features @ (self._room + 0.3 * self._doubt @ rng.normal(size=len(self._room)))
        rooms_m[: len(parents)] += 0.4 * self._surprises_m[parents]
        fair = (1 + features @ self._fairness).clip(0.02, 0.6)  # an unfair one costs only time
        novelty = np.array([self._novelty(aims(one)[0]) for one in candidates])
        return fair * novelty / (1 + np.exp((rooms_m - 0.2) / NEAR_M))

    def expect(self, params: Params) -> None:
        """So that the trials of one batch go to different places."""
        self._repeats[aims(params)[0]] += 1

    def _novelty(self, place: Place) -> float:
        plainly = self._found[PLAIN, *place[1:]] * (place[0] != PLAIN)
        return FOUND ** (self._found[place] + plainly) * REPEATED ** self._repeats[place]


def aims(params: Params) -> list[Place]:
    """Where it might fail, with the tighter bend first."""
    p = {**UNVARIED, **params}
    bends = sorted((p["bend_1"], p["bend_2"]), key=abs, reverse=True)
    return [(cause_among(strengths_of(p)), p["theme"], bend_of(bend)) for bend in bends]


def _features(params: Params) -> np.ndarray:
    p = {**UNVARIED, **params}
    first, second = p["bend_1"] / TIGHTEST_PER_M, p["bend_2"] / TIGHTEST_PER_M
    tightest, theme = max(abs(first), abs(second)), THEMES.index(p["theme"])
    road = [3, tightest, tightest**2, abs(first), abs(first - second) / 2, (first + second) / 2]
    road += [abs(first) * p["length_1"] / 36, abs(second) * p["length_2"] / 36]
    road += [(p["width"] - 8) / 2, 4 * (p["grade_1"] - p["grade_2"]), 8 * p["grade_2"]]
    road += [abs(p["offset"] / 1.2 + p["heading"] / 16), 2 * p["pace"] - 1.5, p["dirt"]]
    road += [p["light"] == "evening", p["light"] == "overcast"]
    table = np.zeros((len(CAUSES), len(THEMES) + 1))  # the last row and column are for all
    table[-1, theme] = 1
    strengths = strengths_of(p)
    for kind, strength in strengths.items():
        harm, row = (strength / 5) ** 2, GRADED.index(kind)
        table[row, -1], table[row, theme] = 2 * harm, 0.7 * harm
        table[-1, -1] += harm
    table[-2, -1] = math.prod(strengths.values()) / 25 * (len(strengths) > 1)
    return np.concatenate([road, table.ravel()])


def _ridge(features: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and a root of their covariance."""
    covariance = np.linalg.inv(features.T @ features + np.eye(features.shape[1]))
    return covariance @ (features.T @ values), np.linalg.cholesky(covariance)
