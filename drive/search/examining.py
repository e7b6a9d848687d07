"""One trial: drive a scenario, and if it fails, again with fewer conditions to find the cause."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from drive.search.kinds import (
    APPROACH_M,
    BENDS,
    ENDINGS,
    PLAIN,
    Drive,
    Kind,
    bend_of,
    cause_of,
    is_fair,
    kind_of,
    with_fewer,
)
from drive.sim.running import Driven
from drive.sim.scenario import Scenario

SETTLING_S = 1.0  # until then, the room is the start's doing
SPOTS = list(itertools.product(BENDS, ENDINGS))  # the part of a kind that the road decides
UNREACHED_M = 9.0


class Run(NamedTuple):
    conditions: str
    failed: bool
    rooms_m: list[float]  # the least at each of the SPOTS


def runs_in(outcome: Mapping[str, Any]) -> list[Run]:
    """Of an outcome as a trial stores it."""
    return [Run(*one) for one in outcome["runs"]]


@dataclass(frozen=True)
class Outcome:
    fair: bool = False
    km: float = 0.0  # all that the model drove, with the runs that settled the cause
    seconds: float = 0.0
    room_m: float = 0.0  # the least, and none after a failure
    failed: bool = False
    runs: Sequence[Run] = ()
    kind: Kind | None = None  # None too for a failure that is most likely of a known kind
    scenario: Scenario | None = None  # without the conditions that the failure does not need


def examine(
    scenario: Scenario, drive: Drive, known: Collection[Kind], clean: Collection[str] = ()
) -> Outcome:
    """The same scenario has been driven before in the `clean` conditions, and did not fail."""
    if not is_fair(scenario):
        return Outcome()
    drives, failing = [drive(scenario)], None
    unsettled = [one for one in with_fewer(scenario) if one.condition_name not in clean]
    if (kind := kind_of(drives[0])) and _may_be_new(kind, unsettled, known):
        failing = drives[0]
        for simpler in filter(is_fair, unsettled):
            drives.append(drive(simpler))
            if kind_of(drives[-1]):
                failing = drives[-1]
                break
    runs = [run_of(one) for one in drives]
    spent = sum(map(_km, drives)), sum(one.seconds for one in drives)
    found = (kind_of(failing), failing.scenario) if failing else (None, None)
    return Outcome(True, *spent, min(runs[0].rooms_m), runs[0].failed, runs, *found)


def _may_be_new(kind: Kind, unsettled: Sequence[Scenario], known: Collection[Kind]) -> bool:
    """Where such a road is known to fail with no condition, that is taken to be the cause."""
    causes = [*map(cause_of, unsettled), kind.cause]
    if PLAIN in causes and kind._replace(cause=PLAIN) in known:
        return False
    return any(kind._replace(cause=one) not in known for one in {*causes} - {PLAIN} or causes)


def _km(driven: Driven) -> float:
    """A stall is charged in full, or a car that never moves would be searched for ever."""
    return max(driven.km, 0.1 * driven.stalled)


def run_of(driven: Driven) -> Run:
    truth, kind, rooms_m = driven.truth, kind_of(driven), dict.fromkeys(SPOTS, UNREACHED_M)
    along_m, bends = truth["along_m"], truth["curvature_per_m"]
    for at in np.flatnonzero(truth["time_s"] >= min(SETTLING_S, truth["time_s"][-1])):
        passed = bends[: at + 1][along_m[: at + 1] >= along_m[at] - APPROACH_M]
        bend = bend_of(float(passed[np.abs(passed).argmax()]))
        spot = bend, ENDINGS[int(truth["offset_m"][at] > 0)]
        rooms_m[spot] = min(rooms_m[spot], round(float(truth["room_m"][at]), 3))
    if kind:
        rooms_m[kind.bend, kind.ending] = 0.0
    return Run(driven.scenario.condition_name, bool(kind), list(rooms_m.values()))
