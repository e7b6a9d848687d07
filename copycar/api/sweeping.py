"""copycar.sweep"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from copycar.api import network_file
from copycar.api.fitting import Recordings, checked_recordings
from copycar.api.public import (
    PathLike,
    path_or_none,
    public,
    random_states_kept,
    seeds_from,
)
from copycar.api.sign_results import Swept
from copycar.host import files
from copycar.host.console import counted, listed, note
from copycar.host.errors import InputError
from copycar.host.names import short_names
from model.steps import parse_steps
from training.loop.tunables import given
from training.steering.framing import Framing

if TYPE_CHECKING:
    from copycar.wording.sweep import Study
    from training.steering.sweep import SteeringSweep

CENTRE = "the road's centre, as the shipped road network makes it out"
MEANINGS = {
    "data": "The share of the training rows, as one stretch that each seed places elsewhere. Every "
    "run trains for equally many steps, so only the data differs.",
    "side-cameras": "Whether the left and the right camera's frames are used too.",
    "mirror": "Whether frames are mirrored, along with their labels.",
    "warps": "Frames redrawn as if the car were shifted sideways, turned or pitched. Off is none "
    "of the three.",
    "light": "Random brightness, shadows and colour casts. Off is none of the three.",
    "recipe": "Each with its own labels, views and length of training.",
    "shuffled-labels": "The control: each frame gets another's label, so there is nothing to "
    "learn.",
}


@public
def sweep(
    recordings: Recordings = "recordings",
    axes: str | Iterable[str] = (),
    *,
    seeds: int = 3,
    replay: Recordings = (),
    against: Literal["road", "line"] = "road",
    recipe: str | None = None,
    network: Callable[..., Any] | PathLike | None = None,
    crop: Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    raw: bool = False,
    preprocess: str = "",
    storage: str = "sqlite:///sweep.db",
    out: PathLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
    own_process: bool = False,
    **settings: Any,
) -> Swept:
    """Train with and without each ingredient, and compare by driving rows that were held out.

    Args:
        recordings: Folders, logs or zips. NAME@FIRST:END takes those rows.
        axes: What to vary: data, side-cameras, mirror, warps, light, recipe, shuffled-labels, or
            a setting with its values, as in learning-rate=0.001,0.004 or data=5,20 (percent).
            Without any, those seven.
        seeds: How many runs each value gets.
        replay: Judge on these recordings. Without any, three rows in ten are held out.
        against: Measure the distance from the road's centre, or from the recorded driver's line,
            whose own weaving hides small differences.
        recipe: As for `fit`. This and all of `fit`'s settings make the default that is varied.
        network: Your own, as for `fit`.
        crop: As for `fit`.
        size: As for `fit`.
        raw: As for `fit`.
        preprocess: As for `fit`.
        storage: An Optuna database URL, which keeps the finished runs.
        out: The HTML file of plots. Without one, a free name such as sweep.html.
        seed: The first seed.
        own_process: As for `fit`.
    """
    network_file.stop_if_loading()
    saved = files.output(path_or_none(out), "sweep.html", overwrite)
    numbers = seeds_from(seed, seeds)
    if against not in ("line", "road"):
        raise InputError(f"--against is road or line, not {against!r}.")
    typed, others = checked_recordings(recordings), checked_recordings(replay) if replay else []
    framing = Framing(crop, size, raw, parse_steps(preprocess))

    from copycar.reports.sweep import study_page
    from copycar.wording.vetting import for_replay, for_training
    from drive.log.reader import open_recordings
    from training.loop.sweep import sweep as run
    from training.steering.starts import FitOptions
    from training.steering.sweep import SteeringSweep

    options = FitOptions(recipe, network is not None, None, framing, given(settings), own_process)
    learnt, _ = for_training(typed, model_rows=False, experiment=False)
    replayed = for_replay(open_recordings(others)) if others else []
    with random_states_kept():
        own = None if network is None else network_file.for_each_seed(network)
        runs = SteeringSweep(learnt, replayed, against, options, own)
        variants = {axis.partition("=")[0]: runs.variants(axis) for axis in _axes(axes, runs)}
        code = network_file.checksum(network_file.file_of(network))  # layers hide a Lambda's
        results = run(variants, numbers, storage, runs.data + (b"%d" % code if code else b""))
    study = _study(results, runs, numbers)
    trained = "Your own network" if network is not None else f"The recipe {runs.base.name}"
    flags = {"recipe": recipe, "crop": crop, "size": size, "raw": raw or None} | settings
    flags = given(flags | {"preprocess": preprocess or None})
    about = f"{trained} on {listed(short_names(typed), 3)}, with {counted(seeds, 'seed')}"
    about += "".join(f", {name}={value}" for name, value in flags.items())
    study_page(study, about, _method(runs, others), MEANINGS).save(saved)
    drives = bool(study.flags_to_try or (study.default.means and not study.doubt))
    return Swept(saved.path, str(study), _scores(study), flags | dict(study.flags_to_try), drives)


def _axes(axes: str | Iterable[str], runs: "SteeringSweep") -> list[str]:
    from training.steering.axes import AXES

    if named := [axes] if isinstance(axes, str) else list(dict.fromkeys(axes)):
        if len({axis.partition("=")[0] for axis in named}) < len(named):
            raise InputError("an axis is given twice. Join its values, as in mirror=0,0.25.")
        return named
    suiting = list(filter(runs.suits, AXES))
    if others := [axis for axis in AXES if axis not in suiting]:
        note(f"Leaving out {listed(others, len(others))}. Name one with --axis to see why.")
    return suiting


def _study(results: Mapping, runs: "SteeringSweep", seeds: list[int]) -> "Study":
    from copycar.wording.sweep import Measure, Study
    from training.steering.sweep import PER_KM, SPEED

    title = "Off the line" if runs.road.against == "line" else "Off centre"
    measure = Measure(title, " cm", "cm", -1, "stretch of road", "stretches of road")
    columns = {PER_KM: ("Interventions a km", "{:.1f}".format), SPEED: ("mph", "{:.0f}".format)}
    details = {name: (name, measure.show) for name in runs.road.rules.conditions}
    study = Study(results, runs.road.sizes, seeds, measure, columns, details)
    return replace(study, doubt=doubt_of(study))


def doubt_of(study: "Study") -> str:
    """Among models that all fail, no ingredient seems to matter."""
    from drive.scoring.grading import OFTEN_PER_KM
    from training.steering.sweep import PER_KM

    if not study.default.means or (per_km := study.default.figure(PER_KM)) < OFTEN_PER_KM:
        return ""
    rows = (row for axis in study.results for row in study.rows(axis))
    said = f"The default itself often strays, {per_km:.1f} times a km"
    if any(row.value == "shuffled" and row.verdict != "worse" for row in rows):
        said += ", and is not clearly better than the control, which has learnt nothing"
    return f"{said}. Train for longer or on more laps, and sweep again."


def _method(runs: "SteeringSweep", others: list[Path]) -> str:
    from training.steering.sweep import STRAYED_M

    where = listed(short_names(others), 3) if others else "rows"
    line = "the recorded driver's line" if runs.road.against == "line" else CENTRE
    return (
        f"Each run changes one thing. It trains on {counted(runs.rows, 'row')}, and then steers "
        f"through {runs.road.km:.2f} km of {where} that no run trained on, under each of these "
        f"conditions: {listed(list(runs.road.rules.conditions), 9)}. It is judged by its mean "
        f"distance from {line}. An intervention is one time that it strayed and was put back, "
        f"and it counts as still out there for the next {STRAYED_M * runs.base.rig.scale:.2g} m. "
        "These are replays of recorded frames, and not drives in Unity."
    )


def _scores(study: "Study") -> dict[str, Any]:
    return {
        axis: {
            row.value: {
                "default": row.tried.variant.is_default,
                "offset_m": row.means,
                "gap_m": row.gap,
                "margin_m": row.margin if math.isfinite(row.margin) else None,
                "verdict": row.verdict if row.means else "diverged",
                "runs": [one and one.figures for one in row.tried.runs],
            }
            for row in study.rows(axis)
        }
        for axis in study.results
    }
