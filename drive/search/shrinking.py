"""The shortest road and the mildest conditions in which a failure still happens."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from drive.closed_loop.conditions import STRENGTHS, name_of, strengths_in
from drive.search.kinds import Drive, Kind, is_fair, kind_of, with_fewer
from drive.search.space import POINT_M
from drive.sim.centre_line import LENGTHS_M
from drive.sim.running import Driven
from drive.sim.scenario import Scenario

RUN_UPS_M = (15, 27, 42)
BEYOND_M = 20  # of road after the failure, for the model to look at and the expert to show
FEWEST_POINTS = int(LENGTHS_M[0] / POINT_M) + 2


def shrunk(scenario: Scenario, kind: Kind, drive: Drive) -> Driven | None:
    """Each step keeps it fair, and of its kind. None if the driver does not fail so again."""

    def first_failing(candidates: Iterable[Scenario]) -> Driven | None:
        driven = map(drive, filter(is_fair, candidates))
        return next((one for one in driven if kind_of(one) == kind), None)

    if kind_of(found := drive(scenario)) != kind:
        return None
    best = first_failing(_shorter(found)) or found
    plainer = replace(best.scenario, start=(best.scenario.start[0], 0, 0), no_dirt=True)
    best = first_failing({plainer} - {best.scenario}) or best
    # On the changed road it might fail without its condition, and would then be misnamed.
    if best is not found and any(kind_of(drive(one)) for one in with_fewer(best.scenario)):
        best = found
    for name in strengths_in(scenario.condition_name):
        strengths = strengths_in(best.scenario.condition_name)
        passes, fails = 2 * STRENGTHS[0] - 1, round(2 * strengths[name])  # in half strengths
        while fails - passes > 1:
            middle = (passes + fails) // 2
            milder = replace(best.scenario, conditions=name_of(strengths | {name: middle / 2}))
            if failing := first_failing([milder]):
                best, fails = failing, middle
            else:
                passes = middle
    metres = math.ceil(best.truth["along_m"][-1] - best.scenario.start[0]) + BEYOND_M
    return replace(best, scenario=replace(best.scenario, metres=metres))


def _shorter(driven: Driven) -> Iterator[Scenario]:
    """Shortest first. A cut road gets other scenery, so a later start on the whole is tried too."""
    scenario, along_m = driven.scenario, driven.truth["along_m"]
    points, pose = scenario.centre_line, scenario.start[1:]
    firsts = [max(int((along_m[-1] - run_up_m) / POINT_M), 0) for run_up_m in RUN_UPS_M]
    for first in dict.fromkeys([*firsts, 0]):
        from_m = first * POINT_M
        speed_mph = driven.truth["speed_mph"][np.argmax(along_m >= from_m)]
        later = replace(scenario, start=(from_m, *pose), start_speed=round(speed_mph, 1))
        end = max(int((along_m[-1] + BEYOND_M) / POINT_M) + 2, first + FEWEST_POINTS)
        begin = min(first, len(points) - FEWEST_POINTS)
        if len(cut := points[begin:end]) < len(points):
            yield replace(later, centre_line=cut, start=((first - begin) * POINT_M, *pose))
        if first:
            yield later
