"""Vary one thing at a time, over several seeds, and tell a difference from luck.

Runs are kept in an Optuna database, so that a sweep resumes and several processes can share it.
"""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from copycar.host.console import Listener, counted, listening, note, progress
from copycar.host.studies import digest, open_study
from training.loop.job import History

FEWEST_PIECES = 5  # on fewer, luck could explain any gap
CHANCE = 0.05  # that luck alone sets any value of an axis apart from its default


@dataclass(frozen=True)
class Outcome:
    """Of one run. All runs are judged on the same pieces: stretches of road, or physical signs."""

    pieces: list[float]  # the measure on each
    figures: dict[str, float] = field(default_factory=dict)  # any others, for the whole run
    history: History = field(default_factory=dict)


@dataclass(frozen=True)
class Variant:
    """One value of an axis."""

    value: str
    key: str  # equal for variants that train alike, which then share their runs
    train: Callable[[int], Outcome]  # with that seed
    is_default: bool = False
    flags: Mapping[str, Any] | None = None  # that make `fit` train so, if any do


@dataclass(frozen=True)
class Tried:
    variant: Variant
    runs: list[Outcome | None]  # for each seed; None where it diverged

    @property
    def outcomes(self) -> list[Outcome]:
        """None unless all ran to the end, as the mean of the luckier seeds would flatter it."""
        return list(filter(None, self.runs)) if all(self.runs) else []

    @property
    def pieces(self) -> np.ndarray:
        """(seeds, pieces)"""
        return np.array([one.pieces for one in self.outcomes])


def sweep(
    axes: Mapping[str, Sequence[Variant]], seeds: Sequence[int], url: str, data: bytes
) -> dict[str, list[Tried]]:
    """Results count only for the same `data`, on whichever machine they were trained."""
    study = open_study(url, digest(version("copycar").encode() + data), heartbeat=True)
    runs: dict[str, tuple[str, Callable[[], Outcome]]] = {}
    for axis, variants in axes.items():
        for one, seed in ((one, seed) for one in variants for seed in seeds):
            title = "The default" if one.is_default else f"{axis} = {one.value}"
            runs.setdefault(_key(one, seed), (f"{title}, seed {seed}", partial(one.train, seed)))
    done = _finish(study, runs)
    return {
        axis: [Tried(one, [done[_key(one, seed)] for seed in seeds]) for one in variants]
        for axis, variants in axes.items()
    }


def _key(variant: Variant, seed: int) -> str:
    return f"{digest(variant.key.encode())}-{seed}"


def _finish(
    study: optuna.Study, runs: Mapping[str, tuple[str, Callable[[], Outcome]]]
) -> dict[str, Outcome | None]:
    def done() -> dict[str, Outcome | None]:
        kept = (one.user_attrs for one in study.get_trials(states=[TrialState.COMPLETE]))
        return {
            one["run"]: Outcome(**one["outcome"]) if one["outcome"] else None
            for one in kept
            if one["run"] in runs
        }

    before, waiting = len(done()), False
    note(
        f"{counted(len(runs), 'run')}{f', {before} of them done already' if before else ''}. If "
        "this is stopped, the same command goes on from there."
    )
    with progress("Sweeping", len(runs)) as show:
        while len(found := done()) < len(runs):
            show(len(found))
            optuna.storages.fail_stale_trials(study)  # those of a worker that was killed
            busy = {t.user_attrs.get("run") for t in study.get_trials(states=[TrialState.RUNNING])}
            if free := [key for key in runs if key not in found and key not in busy]:
                # Chosen at random, so that workers that start together seldom take the same.
                title, train = runs[key := random.SystemRandom().choice(free)]
                note(f"Run {len(found) + 1} of {len(runs)}: {title}")
                study.optimize(partial(_run, key, train), n_trials=1)
            else:
                if not waiting:
                    note("Waiting for the runs that another process began.")
                waiting = True
                time.sleep(1)
    return found


def _run(key: str, train: Callable[[], Outcome], trial: optuna.Trial) -> float:
    trial.set_user_attr("run", key)

    from training.loop.trainer import Diverged

    try:
        with listening(Listener()):  # or every epoch of every run would have a line
            outcome = vars(train())
    except Diverged:
        outcome = {}
    trial.set_user_attr("outcome", outcome)
    return 0.0  # Optuna only keeps the books


def margin(one: np.ndarray, other: np.ndarray, sizes: np.ndarray, rivals: int = 1) -> float:
    """How far luck could move the gap between two means of (seeds, pieces), weighted by `sizes`.

    Other pieces and other seeds would each give another gap. Their variances are added, as in
    Welch's test. The more `rivals` a default has, the likelier that one is lucky (Bonferroni).
    """
    if (count := len(sizes)) < FEWEST_PIECES:
        return math.inf
    shares, gaps = sizes / sizes.sum(), one.mean(axis=0) - other.mean(axis=0)
    spread = np.sum((shares * (gaps - shares @ gaps)) ** 2)
    if gaps.any():  # a few pieces may agree by chance, so two that disagree are imagined (Agresti)
        spread += 2 * np.mean((shares * gaps)[gaps != 0] ** 2)
    parts = [(spread * count / (count - 1), count - 1)]  # each a variance, and its freedom
    for runs in (one, other):
        if len(runs) > 1:
            parts.append((_between_seeds(runs, shares) / len(runs), len(runs) - 1))
    if not (variance := sum(part for part, _ in parts)):
        return 0.0
    freedom = variance**2 / sum(part**2 / free for part, free in parts)
    return _t_quantile(1 - CHANCE / rivals, freedom) * math.sqrt(variance)


def _between_seeds(runs: np.ndarray, shares: np.ndarray) -> float:
    """The variance of a run's mean, less the scatter that its pieces have shown already."""
    means = runs @ shares
    scatter = np.var(runs - means[:, None], axis=0, ddof=1) @ shares**2
    return max(float(np.var(means, ddof=1) - scatter), 0.0)


def _t_quantile(share: float, freedom: float) -> float:
    """Of |t|. Over the angle atan(t / √freedom), Student's density is a power of the cosine."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    below = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(share * below[-1], below, edges[1:]))
