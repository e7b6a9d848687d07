"""copycar.search"""

import contextlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copycar.api.public import (
    PathLike,
    Printable,
    check_range,
    check_seed,
    output_folder,
    path_or_none,
    public,
)
from copycar.api.tracks import CLAIM, FAILURES, claim_of
from copycar.host.console import counted, note, progress, table
from copycar.host.errors import InputError
from copycar.host.files import Output
from drive.car.units import TOP_SPEED_MPH
from model import store

if TYPE_CHECKING:
    from drive.scoring.entrants import Entrant
    from drive.search.searching import Found, Search

PAGE, JOURNAL = "search.html", "search.log"
CLIP_FRAMES, CLIP_STRIDE = 16, 2  # about two seconds


@dataclass(frozen=True)
class Failure:
    cause: str
    theme: str
    bend: str
    ending: str
    conditions: str  # the mildest that still fail
    metres: float  # from the car's start to the failure
    along_m: float  # where that is, from the road's start
    speed_mph: float
    scenario: Path
    clip: Path


@dataclass(frozen=True, repr=False)
class Searched(Printable):
    model: str
    page: Path
    km: float  # by all processes, without the shrinking
    seconds: float  # of simulated time
    runs: int
    failed_runs: int
    unfair: int  # scenarios that the model was spared
    failures: list[Failure]  # one of each kind

    @property
    def summary(self) -> str:
        tried = f"{counted(self.runs, 'fair scenario')}, {self.km:,.1f} km in all"
        if not self.failed_runs:
            return f"No failure in {tried}. A longer search may still find some."
        kinds = counted(len(self.failures), "distinct kind")
        return f"It failed in {self.failed_runs:,} of {tried}: {kinds} of failure."

    def __str__(self) -> str:
        rows = []
        for cause, count in Counter(one.cause for one in self.failures).most_common():
            some = [one for one in self.failures if one.cause == cause]
            themes = sorted({one.theme for one in some})
            rows.append([cause, str(count), str(len(themes)), min(some, key=_strength).conditions])
        causes = [table(["Cause", "Kinds", "Themes", "Mildest"], rows)] if rows else []
        return "\n".join([f"{self.model}: {self.summary}", *causes, f"The map is {self.page}."])

    def to_json(self) -> dict[str, Any]:
        failures = [
            vars(one) | {"scenario": str(one.scenario), "clip": str(one.clip)}
            for one in self.failures
        ]
        return vars(self) | {"page": str(self.page), "failures": failures}


def _strength(failure: Failure) -> float:
    return sum(float(one.partition(":")[2] or 0) for one in failure.conditions.split("+"))


@public
def search(
    model: PathLike | Callable[..., Any] | None = None,
    *,
    km: float = 20.0,
    out: PathLike = Path("search"),
    speed: float = TOP_SPEED_MPH,
    only_shapes: bool = False,
    random: bool = False,
    storage: str | None = None,
    seed: int = 0,
    resume: bool = False,
) -> Searched:
    """Vary roads, looks, weather and starts, to find the different ways in which a model fails.

    Args:
        model: A model file, or in Python a function. Without one, the shipped model.
        km: How far the model drives, in all. Shrinking the failures comes on top.
        out: The folder for the page, and for a scenario and a clip of each kind of failure.
        speed: The most mph.
        only_shapes: Vary only the bends, on the lake's flat road at noon.
        random: Draw the scenarios at random, as a baseline.
        storage: An Optuna database URL, to share between machines. Without one, a file in --out.
        resume: Go on with this search, after a stop, for more --km, or beside another process.
    """
    check_range("--km", km or 0, 0.1, 10_000)
    check_range("--speed", speed or 0, 5, TOP_SPEED_MPH)
    check_seed(seed)
    if not (folder := output_folder("--out", out)):
        raise InputError("give a folder as --out.")
    if isinstance(model, str | Path):
        store.read(store.resolve(path_or_none(model), "steering"))  # refused before slow imports

    from copycar.api.running import entrant_of
    from copycar.host.parallel import one_opencv_thread
    from copycar.host.studies import open_study
    from copycar.reports.search import search_page
    from drive.search.sampler import KindSampler
    from drive.search.searching import Search
    from drive.search.space import EVERYTHING, SHAPES

    entrant, space = entrant_of(model), SHAPES if only_shapes else EVERYTHING
    flags = {"--speed": float(speed), "--seed": int(seed), "--random": bool(random)}
    flags |= {"--only-shapes": bool(only_shapes), "--storage": bool(storage)}
    name = _claim(folder, entrant, flags)
    sampler = KindSampler(space, seed, blind=random)
    study = open_study(storage or folder / JOURNAL, name, sampler=sampler)
    searching = Search(study, entrant, space, speed)
    place, other = ("--storage", "--storage") if storage else (folder, "--out")
    if searching.trials and not resume:
        raise InputError(
            f"{place} already has {searching.km:,.1f} km of this search. Add --resume to go on "
            f"with it, or choose another {other}."
        )
    with one_opencv_thread(), _saying_how_far(searching):
        if not (entrant.network or searching.repeats()):
            raise InputError(
                f"{entrant.name} no longer drives as it did in this search. Choose another "
                f"{other}. A driver with state, or with random numbers, needs a reset method."
            )
        if resume:
            note(
                f"Going on from {searching.km:,.1f} km." if searching.km else "This search is new."
            )
        searching.explore(km)
        found = searching.shrink()
        (folder / FAILURES).mkdir(exist_ok=True)
        with progress("Filming", len(found)) as show, searching.mapping() as each:
            failures = []
            for failure in each(partial(_saved, searching, folder / FAILURES), found):
                failures.append(failure)
                show(len(failures))
    outcomes = searching.outcomes
    seconds, runs, failed = (sum(one[n] for one in outcomes) for n in ("seconds", "fair", "failed"))
    counts = runs, failed, len(outcomes) - runs
    result = Searched(entrant.name, folder / PAGE, searching.km, seconds, *counts, failures)
    clips = {one: failure.clip.read_bytes() for one, failure in zip(found, failures, strict=True)}
    title = f"{Path(entrant.name).name}, at up to {speed:g} mph, seed {seed}"
    page = search_page(title, result.summary, searching.trials, clips)
    page.save(Output(result.page, overwrite=True))
    return result


@contextlib.contextmanager
def _saying_how_far(searching: "Search") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if (km := math.floor(10 * searching.km) / 10) > 0:
            kinds = counted(len(searching.kinds), "kind")
            note(f"\n{kinds} of failure so far. For their page alone, use --resume --km {km:g}.")
        raise


def _claim(folder: Path, entrant: "Entrant", flags: Mapping[str, object]) -> str:
    """A folder holds one search, and nothing of anybody else's is replaced. Returns its name.

    A model is known by its contents, so that a copy elsewhere can join in.
    """
    from copycar.host.studies import digest

    files = store.parts(Path(entrant.file)) if entrant.network else []
    model = [digest(file.read_bytes()) for file in files] or entrant.name
    own = {"copycar": version("copycar"), "model": model, **flags}
    name, claim = f"search-{digest(json.dumps(own).encode())}", folder / CLAIM
    taken = [one for one in (PAGE, JOURNAL, FAILURES) if (folder / one).exists()]
    if taken and not claim.exists():
        raise InputError(f"{folder} holds {taken[0]}. Choose another --out.")
    if not taken and claim_of(folder).get("study") != name:
        file = entrant.name if entrant.network else "MODEL"
        with Output(claim, overwrite=True).saving() as draft:
            draft.write_text(json.dumps(own | {"study": name, "file": file}), encoding="utf-8")
    held = claim_of(folder)
    if what := next((one for one in own if held.get(one) != own[one]), None):
        if isinstance(was := held.get(what), bool):
            how = f"{'with' if was else 'without'} {what}"
        else:
            how = "of another model" if what == "model" else f"with {what} {was}"
        raise InputError(f"{folder} holds a search {how}. Give the same, or choose another --out.")
    return name


def _saved(searching: "Search", folder: Path, found: "Found") -> Failure:
    from PIL import Image

    from drive.sim.world import STEP_S

    file, clip = (folder / f"{found.kind.name}.{suffix}" for suffix in ("json", "webp"))
    if not file.exists():
        found.scenario.save(file, overwrite=True)
    if not clip.exists():
        frames = searching.drive(found.scenario, keep_frames=True).frames
        first, *others = map(Image.fromarray, frames[::-CLIP_STRIDE][:CLIP_FRAMES][::-1])
        lasts_ms = [round(1000 * CLIP_STRIDE * STEP_S)] * len(others) + [900]
        with Output(clip, overwrite=True).saving() as draft:
            first.save(draft, save_all=True, append_images=others, duration=lasts_ms, quality=45)
    figures = (
        round(found.metres, 1),
        round(found.scenario.start[0] + found.metres, 1),
        round(found.speed_mph, 1),
    )
    return Failure(*found.kind, found.scenario.condition_name, *figures, file, clip)
