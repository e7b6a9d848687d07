"""The search against random scenarios, and on shapes alone against freneticlib, in equal km.

drive/search/kinds.py says which failures count, and which are distinct. For freneticlib:
`pip install pandas scipy shapely`, and `pip install --no-deps freneticlib`.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import tyro

import copycar
from copycar.api.running import entrant_of
from copycar.host.console import table
from copycar.host.parallel import one_opencv_thread
from drive.scoring.entrants import Entrant
from drive.search.examining import examine
from drive.search.kinds import Kind
from drive.search.sampler import KindSampler
from drive.search.searching import Search
from drive.search.space import EVERYTHING, LEAD_IN_M, SHAPES, TIGHTEST_PER_M, Space
from drive.sim.scenario import Scenario

SPEED_MPH = 30.0
RANDOM_SHARE = 0.25  # of freneticlib's kilometres, before it begins to mutate


@dataclass
class Count:
    kinds: int
    km: float
    seconds: float


def _search(entrant: Entrant, space: Space, seed: int, blind: bool) -> Search:
    study = optuna.create_study(sampler=KindSampler(space, seed, blind))
    return Search(study, entrant, space, SPEED_MPH)


def ours(entrant: Entrant, km: float, seed: int, space: Space, blind: bool = False) -> Count:
    search = _search(entrant, space, seed, blind)
    search.explore(km)
    return Count(len(search.kinds), search.km, sum(one["seconds"] for one in search.outcomes))


def frenetic(entrant: Entrant, km: float, seed: int) -> Count:
    """On roads as long and as tight as ours, after the same straight."""
    from freneticlib.core.core import FreneticCore
    from freneticlib.core.mutation.crossovers import ChooseRandomCrossoverOperator
    from freneticlib.core.mutation.mutators import FreneticMutator
    from freneticlib.core.objective import MaxObjective
    from freneticlib.representations.kappa_representation import FixStepKappaRepresentation
    from freneticlib.utils.random import reset_rng

    reset_rng(seed)
    roads = FixStepKappaRepresentation(13, 3, step=5.0, global_bound=TIGHTEST_PER_M)
    objective = MaxObjective("nearness", "max")
    core = FreneticCore(roads, objective, FreneticMutator(), ChooseRandomCrossoverOperator(size=20))
    drive, count, kinds = _search(entrant, SHAPES, seed, True).drive, Count(0, 0, 0), set[Kind]()
    while count.km < km:
        test = core.ask_random() if count.km < RANDOM_SHARE * km else core.ask()
        points = [(0, -LEAD_IN_M), (0, -10), (0, -5), *roads.to_cartesian(test["test"])]
        scenario = Scenario(centre_line=np.array(points), no_dirt=True, start_speed=SPEED_MPH)
        outcome = examine(scenario, drive, kinds)
        verdict = ("FAIL" if outcome.failed else "PASS") if outcome.fair else "INVALID"
        test.update(outcome=verdict, nearness=3 - outcome.room_m if outcome.fair else None)
        core.tell(test)
        kinds |= {outcome.kind} if outcome.kind else set()
        count = Count(len(kinds), count.km + outcome.km, count.seconds + outcome.seconds)
    return count


def mended(model: Path | None, hunt: Path, folder: Path, test: Path | None) -> Entrant:
    """By the manual's two commands."""
    recording = copycar.collect(folder / "mend", scenarios=hunt)
    fitted = copycar.fit(recording, init=model or "shipped", out=folder / "mended.keras")
    if test:
        print(copycar.score({"before": model or "shipped", "mended": fitted}, test, against="line"))
    return entrant_of(fitted)


@one_opencv_thread()
def main(
    model: Path | None = None,
    km: float = 10,
    seeds: int = 5,
    first: int = 0,
    shapes: bool = False,
    mend: Path | None = None,
    test: Path | None = None,
) -> None:
    """Count the kinds of failure that each way finds. Nothing is shrunk.

    Args:
        model: Without one, the shipped model.
        km: For each way and seed.
        seeds: How many.
        first: The first seed.
        shapes: Vary only the road's shape, and let freneticlib take part.
        mend: The --out of a search of this model, with another seed. The model is fine-tuned on
            its failures, and searched again.
        test: A real recording, to score the model on before and after that.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    entrant, space = entrant_of(model), SHAPES if shapes else EVERYTHING
    ways: dict[str, Callable[[float, int], Count]] = {
        "search": partial(ours, entrant, space=space),
        "random": partial(ours, entrant, space=space, blind=True),
    }
    if shapes:
        ways["freneticlib"] = partial(frenetic, entrant)
    if mend:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            better = mended(model, mend, Path(scratch), test)
        ways["search, mended"] = partial(ours, better, space=space)
    rows = []
    for name, way in ways.items():
        began = np.array([time.perf_counter(), time.process_time()])
        counts = [way(km, seed) for seed in range(first, first + seeds)]
        took_s = np.array([time.perf_counter(), time.process_time()]) - began
        kinds, driven_s = [one.kinds for one in counts], sum(one.seconds for one in counts)
        figures = statistics.mean(kinds), statistics.mean(one.km for one in counts)
        figures += tuple(driven_s / took_s)
        rows.append([name, ", ".join(map(str, kinds)), *(f"{one:.1f}" for one in figures)])
    print(table(["Way", "Kinds", "Mean", "km", "x real time", "For each CPU second"], rows))


if __name__ == "__main__":
    tyro.cli(main)
