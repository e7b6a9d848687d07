"""A search, kept in an Optuna study. Any process may join it or leave it at any moment."""

import contextlib
import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from copycar.host.console import counted, note, progress
from copycar.host.errors import InputError
from copycar.host.parallel import THREADS
from drive.control.drivers import RunLabel
from drive.scoring.entrants import Entrant
from drive.search.examining import Outcome, examine, run_of, runs_in
from drive.search.kinds import Kind
from drive.search.shrinking import shrunk
from drive.search.space import Params, Road, Space, road_of, scenario_of
from drive.sim.running import Driven, drive_through
from drive.sim.scenario import Scenario

BATCH = 8  # the same on every computer, so that a seed repeats a search
TRIAL_KM = 0.1  # about the most that one costs
SAME_M = 0.05
MOST_UNFAIR = 400  # in a row


@dataclass(frozen=True)
class Found:
    """A kind of failure, shrunk."""

    kind: Kind
    scenario: Scenario
    metres: float  # from the start to the failure
    speed_mph: float


class Search:
    def __init__(self, study: optuna.Study, entrant: Entrant, space: Space, mph: float) -> None:
        self._study, self._entrant, self._space, self._mph = study, entrant, space, mph

    @property
    def trials(self) -> list[FrozenTrial]:
        """The finished ones, of all processes. One that was killed is simply never finished."""
        return self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])

    @property
    def outcomes(self) -> list[dict[str, Any]]:
        return [one.user_attrs["outcome"] for one in self.trials]

    @property
    def km(self) -> float:
        return sum(one["km"] for one in self.outcomes)

    @property
    def kinds(self) -> dict[Kind, dict[str, Any]]:
        """Each with the first scenario that showed it."""
        return {Kind(*one["kind"]): one["scenario"] for one in self.outcomes[::-1] if one["kind"]}

    def drive(self, scenario: Scenario, keep_frames: bool = False) -> Driven:
        self._entrant.restart(RunLabel(scenario.title, scenario.condition_name, "search"))
        return drive_through(scenario, self._entrant.driver, keep_frames=keep_frames, stop=True)

    def repeats(self) -> bool:
        """Whether the driver still does what it did in the first and the last fair trial."""
        fair = [one for one in self.trials if one.user_attrs["outcome"]["fair"]]
        for trial in fair[:1] + fair[1:][-1:]:
            then = runs_in(trial.user_attrs["outcome"])[0]
            now = run_of(self.drive(scenario_of(trial.params, self._mph)))
            if not np.allclose(now.rooms_m, then.rooms_m, atol=SAME_M):
                return False
        return True

    def explore(self, km: float) -> None:
        """Until all processes together have driven that far."""
        with progress("Searching", 1000 * km) as show, self.mapping() as each:
            while (left_km := km - self.km) > 0:
                show(1000 * (km - left_km))
                last = self.outcomes[-MOST_UNFAIR:]
                if len(last) == MOST_UNFAIR and not any(one["fair"] for one in last):
                    raise InputError("the expert can drive none of these roads. Lower --speed.")
                count = min(BATCH, math.ceil(left_km / TRIAL_KM))
                trials = [self._study.ask(dict(self._space)) for _ in range(count)]
                examined = partial(self._examined, self.kinds, self._clean)
                outcomes = each(examined, [one.params for one in trials])
                for trial, outcome in zip(trials, outcomes, strict=True):
                    trial.set_user_attr("outcome", _as_json(outcome))
                    self._study.tell(trial, outcome.room_m if outcome.fair else math.inf)

    def shrink(self) -> list[Found]:
        """Every kind that fails again. Processes take them in different orders, to share them."""
        kinds = self.kinds
        with progress("Shrinking", len(kinds)) as show, self.mapping() as each:
            while True:
                done = self._study.user_attrs
                if not (left := [kind for kind in kinds if kind.name not in done]):
                    break
                show(len(kinds) - len(left))
                some = random.SystemRandom().sample(left, min(BATCH, len(left)))
                jobs = [(kind, Scenario.from_json(kinds[kind])) for kind in some]
                for kind, result in zip(some, each(self._shrunk, jobs), strict=True):
                    if kind.name not in self._study.user_attrs:
                        self._study.set_user_attr(kind.name, result)
        if lost := sum(not done[kind.name] for kind in kinds):
            note(
                f"warning: leaving out {counted(lost, 'failure')} that did not repeat. A driver "
                "that keeps state, or draws random numbers, needs a reset method."
            )
        results = [(kind, done[kind.name]) for kind in sorted(kinds) if done[kind.name]]
        return [Found(kind, Scenario.from_json(one[0]), *one[1:]) for kind, one in results]

    @contextlib.contextmanager
    def mapping(self) -> Iterator[Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]]:
        """A `map` on several cores. A user's function may keep state, so it gets this thread."""
        pool = ThreadPoolExecutor(THREADS)
        try:
            yield pool.map if self._entrant.network else map
        finally:
            pool.shutdown(cancel_futures=True)

    @property
    def _clean(self) -> dict[Road, set[str]]:
        """The conditions in which each road has been driven cleanly."""
        clean = defaultdict[Road, set[str]](set)
        for trial in self.trials:
            runs = runs_in(trial.user_attrs["outcome"])
            clean[road_of(trial.params)] |= {one.conditions for one in runs if not one.failed}
        return dict(clean)

    def _examined(
        self, known: Collection[Kind], clean: dict[Road, set[str]], params: Params
    ) -> Outcome:
        scenario = scenario_of(params, self._mph)
        return examine(scenario, self.drive, known, clean.get(road_of(params), ()))

    def _shrunk(self, job: tuple[Kind, Scenario]) -> tuple[dict[str, Any], float, float] | None:
        if not (driven := shrunk(job[1], job[0], self.drive)):
            return None
        along_m, speed_mph = driven.truth["along_m"], driven.truth["speed_mph"]
        return driven.scenario.to_json(), float(along_m[-1] - along_m[0]), float(speed_mph[-1])


def _as_json(outcome: Outcome) -> dict[str, Any]:
    return vars(outcome) | {"scenario": outcome.scenario and outcome.scenario.to_json()}
