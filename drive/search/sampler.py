"""Which scenario to try next. Thinking is cheap beside driving, so each is the best of many.

Optuna's own samplers close in on one worst case, and this one wants every kind of failure once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from drive.search.lessons import Lessons
from drive.search.space import CONDITIONS, Between, OneOf, Params, Space

FIRST_TRIALS, BLIND_SHARE = 10, 0.03  # that are drawn at random
# The candidates: new ones, changes to what failed or nearly did, and clean roads in other weather.
FRESH, CHANGED, REVISITED = 40, 140, 240
PLAINLY = 60  # of the changed ones are also offered with no condition
SIDED = ("bend_1", "bend_2", "offset", "heading")


class KindSampler(optuna.samplers.RandomSampler):
    """It learns from the finished trials, wherever they ran."""

    def __init__(self, space: Space, seed: int, blind: bool = False) -> None:
        super().__init__(seed)
        self._space, self._seed, self._blind = space, seed, blind
        self._lessons = Lessons()
        self._waiting: Iterator[Params] = iter(())

    def infer_relative_search_space(self, study: Any, trial: FrozenTrial) -> dict[str, Any]:
        return dict(self._space)

    def sample_relative(self, study: Any, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        rng, lessons = np.random.default_rng([self._seed, trial.number]), self._lessons
        if self._blind:
            return self._fresh(rng)
        if lessons.learn(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])):
            self._waiting = iter(())
            if lessons.fair_trials >= FIRST_TRIALS:
                self._waiting = lessons.best_first(self._candidates(rng), rng)
        chosen = rng.random() > BLIND_SHARE and next(self._waiting, None)
        return dict(chosen or self._fresh(rng))

    def _candidates(self, rng: np.random.Generator) -> list[tuple[Params, Params]]:
        parents = self._lessons.promising(CHANGED, rng)
        candidates: list[tuple[Params, Params]] = [(self._changed(p, rng), p) for p in parents]
        candidates += [(one := self._fresh(rng), one) for _ in range(FRESH)]
        if CONDITIONS[0] in self._space:
            plain = {"condition_1": "plain", "paired": False}
            candidates += [({**one, **plain}, parent) for one, parent in candidates[:PLAINLY]]
            roads = self._lessons.clean_roads(REVISITED, rng)
            candidates += [(self._revisited(one, rng), one) for one in roads]
        return candidates

    def _revisited(self, road: Params, rng: np.random.Generator) -> dict[str, Any]:
        """Mostly in one condition, and a strong one."""
        first, second, paired, *strengths = rng.random(5).tolist()
        shares = first, strengths[0] ** 0.5, paired**2, second, strengths[1] ** 0.5
        return {**road} | {
            n: _at(self._space[n], s) for n, s in zip(CONDITIONS, shares, strict=True)
        }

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
            child |= {name: -child[name] for name in SIDED if name in child}
        return child


def _at(values: OneOf | Between, share: float) -> Any:
    if isinstance(values, OneOf):
        return values.choices[int(share * len(values.choices))]
    if values.step is None:
        return min(values.low + share * (values.high - values.low), values.high)
    steps = round((values.high - values.low) / values.step)
    return values.low + values.step * min(int(share * (steps + 1)), steps)
