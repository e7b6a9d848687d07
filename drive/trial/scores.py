"""A driver's scores in one world."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from drive.trial.conditions import Condition
from drive.trial.loop import Run, Watch
from drive.trial.pushes import Pushes
from drive.trial.world import Driver, World

TIGHT_LIMIT_M = 1.0
TAKEOVER_S = 6.0  # what NVIDIA's autonomy charges for each intervention


@dataclass(frozen=True)
class RunScore:
    interventions: int
    per_km: float
    autonomy: float
    offset_m: float  # mean distance from the line
    jitter: float  # mean change of steering from frame to frame
    km: float
    seconds: float
    failed_at: list[int]

    @staticmethod
    def of(run: Run) -> "RunScore":
        end, count = run.world.now, len(run.interventions)
        return RunScore(
            count,
            count / (end.travelled_m / 1000),
            max(0.0, 1 - TAKEOVER_S * count / end.time_s),
            float(np.mean(np.abs(run.offsets_m))),
            float(np.mean(run.changes or [0.0])),
            end.travelled_m / 1000,
            end.time_s,
            [moment.place for moment in run.interventions],
        )


@dataclass(frozen=True)
class Score:
    conditions: dict[str, RunScore]
    # These three are taken under the first condition.
    interventions_1m: int
    settle_s: float | None
    overshoot: float | None

    @property
    def interventions(self) -> int:
        return sum(run.interventions for run in self.conditions.values())

    @property
    def first(self) -> RunScore:
        return next(iter(self.conditions.values()))


def drive_through(world: World, driver: Driver, condition: Condition) -> RunScore:
    run = Run(world, driver, condition)
    while not world.finished:
        run.step()
    return RunScore.of(run)


def score(
    new_world: Callable[[], World],
    driver: Driver,
    conditions: Mapping[str, Condition],
    watch: Watch | None = None,
) -> Score:
    """All the runs advance together, so that a replay decodes each frame once."""
    runs = {name: Run(new_world(), driver, condition) for name, condition in conditions.items()}
    first = next(iter(runs.values()))
    first.watch = watch
    tight, pushes = Run(new_world(), driver, first.condition, TIGHT_LIMIT_M), Pushes(first)
    while going := [run for run in (*runs.values(), tight) if not run.world.finished]:
        for run in going:
            run.step()
        if not first.world.finished:
            pushes.step()
    scores = {name: RunScore.of(run) for name, run in runs.items()}
    return Score(scores, len(tight.interventions), pushes.settle_s, pushes.overshoot)
