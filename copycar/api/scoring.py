"""copycar.score"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from copycar.api.public import (
    PathLike,
    Printable,
    check_range,
    one_path,
    output_folder,
    paths,
    public,
)
from copycar.api.tracks import (
    ScenarioLike,
    TrackKeywords,
    check_tracks,
    scenarios_of,
    track_options_of,
)
from copycar.host import files
from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.wording import scores, tables
from drive.car.units import MPS_PER_MPH
from drive.log.finding import find_logs
from drive.scoring.results import NOT_REACHED, Against, ModelScore, unused
from drive.scoring.scoreboard import Scoreboard, Stopped
from drive.sim.track_options import TrackOptions
from model import store

if TYPE_CHECKING:
    from drive.scoring.isolation import Examiner
    from drive.scoring.rules import Rules

Function = Callable[[Any, float], Any]  # from an RGB frame and the speed in mph
Model = PathLike | Function
Named = dict[str, Path | Function]
TIME_LIMIT_S, MEMORY_LIMIT_GB = 30.0, 2.0


class ScoredModel(ModelScore):
    summary = property(scores.summary)
    verdict = property(scores.verdict)


@dataclass(frozen=True, repr=False)
class Scored(Printable, Scoreboard):
    """A scoreboard that can put itself into words."""

    findings = property(scores.findings)
    warnings = property(scores.warnings)

    @staticmethod
    def of(board: Scoreboard) -> "Scored":
        names = [one.name for one in fields(ModelScore)]
        models = (ScoredModel(*(getattr(one, name) for name in names)) for one in board.models)
        return Scored(list(models), board.refusals, board.share_driven)

    def __str__(self) -> str:
        return tables.in_words(self)


@public
def score(
    models: Model | Iterable[Model] | Mapping[str, Model] | None = None,
    replay: PathLike | Iterable[PathLike] = (),
    tracks: int | Iterable[int] = (),
    *,
    scenarios: ScenarioLike | Iterable[ScenarioLike] = (),
    against: Against = "road",
    conditions: str | Iterable[str] | None = None,
    sweep: bool | str | Iterable[str] = False,
    delay: float = 0.0,
    pitch: float = 0.0,
    speed: float | None = None,
    coach: bool = False,
    video: PathLike | None = None,
    csv: PathLike | None = None,
    trace: PathLike | None = None,
    time_limit: float = TIME_LIMIT_S,
    memory_limit: float = MEMORY_LIMIT_GB,
    overwrite: bool = False,
    **track_options: Unpack[TrackKeywords],
) -> Scored:
    """Let models steer through recordings or generated tracks, and count how often they stray.

    A model may also be a function `(frame, speed_mph) -> steering`, and `models` a dict of them by
    name. A function may keep state: it is called from this thread, for one run at a time, and its
    `reset` method, if it has one, is called before each.

    Ctrl-C still saves the CSV, and its `KeyboardInterrupt` has the finished rows as `board`.

    Args:
        models: Model files, or folders of them. Without any, the shipped model.
        replay: Recordings to steer through. RECORDING@FIRST:END takes those rows.
        tracks: Seeds of generated tracks to drive a lap of.
        scenarios: Scenarios to drive, each in its own conditions: files, or folders of them.
        against: Count departures from the road, or strays of 2 m from the recorded line.
        conditions: To drive under, such as plain fog:4+night. Without this, the usual five.
        sweep: Find the strength of these conditions that breaks each model. True means them all.
        delay: Seconds of control delay, added to every condition.
        pitch: Rows by which the scene moves up, added to every condition.
        speed: The most mph. Without this, as fast as a recording was made, and 30 on a track.
        coach: Let the coach rescue each model, and count its rescues.
        video: Save the first run of every model in this MP4 file.
        csv: Save the ranking as this CSV file.
        trace: Save every run, frame by frame, in this folder.
    """
    look = track_options_of(track_options)
    given = scenarios_of(scenarios, look)
    replays, seeds = paths(replay), _seeds(tracks, look)
    if not (replays or seeds or given):
        raise InputError("give --replay RECORDING or --track SEED, or --scenario FILE.")
    if conditions is None and not (replays or seeds):
        conditions = "plain"
    if speed is not None and against == "line" and not (seeds or given):
        raise InputError("--against line replays at the recorded speed, so leave out --speed.")
    check_range("--delay", delay, 0, 2)
    check_range("--pitch", pitch, -25, 25)
    check_range("--speed", speed, 5, 30)
    check_limits(time_limit, memory_limit)
    named = _named(models)
    apart = any(isinstance(one, Path) and one != Path(store.SHIPPED) for one in named.values())
    if apart and any(one.condition.filters for one in given):
        raise InputError(
            "a file is scored in another process, where a condition's function cannot follow it. "
            "Use copycar.run."
        )
    for path in replays:
        find_logs(path)
    film = files.output(one_path(video), "run.mp4", overwrite) if video else None
    sheet = files.output(one_path(csv), "scores.csv", overwrite) if csv else None
    folder = output_folder("--trace", trace, overwrite, traces="*_*_*.csv")
    others = {"delay_s": delay, "pitch_rows": pitch, "speed_mps": speed and speed * MPS_PER_MPH}
    rules = _rules(against, conditions, sweep, coach=bool(coach), **others)

    try:
        with contextlib.ExitStack() as stack:
            limited = examining(named.values(), time_limit, memory_limit, bool(seeds or given))
            examiner = stack.enter_context(limited)

            from copycar.wording.vetting import for_replay
            from drive.log.reader import open_recordings
            from drive.scoring.entrants import Entrant
            from drive.scoring.judging import judge
            from drive.scoring.watchers import filming, tracing

            entrants = [
                Entrant.of_function(name, one) if callable(one) else examiner.entrant(name, one)
                for name, one in named.items()
            ]
            recordings = for_replay(open_recordings(replays))
            watchers = [tracing(folder, overwrite)] if folder else []
            watchers += [stack.enter_context(filming(film))] if film else []
            board = judge(entrants, recordings, rules, seeds, look, watchers, given)
    except Stopped as stopped:
        raise Stopped(_announced(_unfinished(stopped.board, named), sheet, folder)) from None
    return _announced(board, sheet, film.path if film else None, folder)


def _announced(board: Scoreboard, sheet: files.Output | None, *saved: Path | None) -> Scored:
    scored = Scored.of(board)
    for warning in scored.warnings:
        note(f"warning: {warning}")
    if sheet:
        tables.write_csv(scored, sheet)
    for path in filter(None, (sheet and sheet.path, *saved)):
        note(f"Saved {path}.")
    return scored


def _seeds(tracks: int | Iterable[int], track_options: TrackOptions) -> list[int]:
    given = list(tracks) if isinstance(tracks, Iterable) else [tracks]
    if given:
        return check_tracks(given)
    if track_options.centre_line:
        return [0]  # the seed only draws its look
    if track_options != TrackOptions():
        raise InputError(
            "--theme, --rig and the like are for --track SEED. A recording has its own."
        )
    return []


def _rules(
    against: Against,
    conditions: str | Iterable[str] | None,
    sweep: bool | str | Iterable[str],
    **others: Any,
) -> "Rules":
    from drive.closed_loop.conditions import CONDITIONS, GRADED, condition_named
    from drive.scoring.rules import Rules

    if against not in get_args(Against):
        raise InputError(f"--against is road or line, not {against!r}.")
    names = _names(CONDITIONS if conditions is None else conditions)
    if not names:
        raise InputError("give at least one condition.")
    for name in names:
        condition_named(name)
    swept = _names(GRADED if sweep is True else sweep or ())
    if wrong := [name for name in swept if name not in GRADED]:
        raise InputError(f"--sweep takes {', '.join(GRADED)}, and not {wrong[0]!r}.")
    return Rules(names, against, sweep=swept, **others)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) or callable(given) else list(given)
    if any(map(callable, names)):
        raise InputError("a condition that is a function goes in a scenario's `conditions`.")
    return tuple(dict.fromkeys(map(str, names)))


def _named(models: Model | Iterable[Model] | Mapping[str, Model] | None) -> Named:
    """Each model once, under the name that the tables give it."""
    if models is None:
        models = store.SHIPPED
    is_one = isinstance(models, str) or callable(models) or not isinstance(models, Iterable)
    given: Any = [models] if is_one else models
    labelled = given.items() if isinstance(given, Mapping) else [("", one) for one in given]
    named = Named()
    for label, model in labelled:
        for name, one in _meant_by(model):
            if label or one not in named.values():
                named[unused(str(label or name), named)] = one
    if not named:
        raise InputError("the list of models is empty.")
    # `class/*` names both halves of an old model, and that is no second model.
    wholes = [one for one in named.values() if isinstance(one, Path) and one.suffix != ".json"]
    halves = [part for file in wholes for part in store.parts(file)[1:]]
    return {name: one for name, one in named.items() if one not in halves}


def _meant_by(model: Any) -> list[tuple[str, Path | Function]]:
    if isinstance(model, str | os.PathLike):
        return [(str(file), file) for path in paths(model) for file in model_files(path)]
    if hasattr(model, "predict_on_batch"):
        raise InputError("save a Keras model with copycar.save, and score the file.")
    if not callable(model):
        raise InputError(f"{model!r} is neither a model file nor a function that steers.")
    return [(getattr(model, "__name__", type(model).__name__).strip("<>"), model)]


def model_files(path: Path) -> list[Path]:
    """A name that is mistyped stops everything. A bad file or an empty hand-in gets a row."""
    if not store.resolve(path, "steering").exists():
        store.read(path)
    found = store.models_in(path) if path.is_dir() else []
    return [*found, *(path / name for name in store.passed_over(path, found))] if found else [path]


def check_limits(time_limit: float, memory_limit: float) -> None:
    check_range("--time-limit", time_limit, 1, 100_000)
    check_range("--memory-limit", memory_limit, 0.1, 1000)


@contextlib.contextmanager
def examining(
    models: Iterable[Path | Function], time_limit: float, memory_limit: float, renders: bool = False
) -> "Iterator[Examiner]":
    from copycar.host.worker import Limits, Worker

    child = Worker("drive.scoring.isolation", *["drive.sim.scene"] * renders)
    with contextlib.closing(child):
        if any(isinstance(one, Path) and one != Path(store.SHIPPED) for one in models):
            child.start()  # its slow imports go on beside ours

        from drive.scoring.isolation import Examiner

        with contextlib.closing(Examiner(Limits(time_limit, memory_limit), child)) as examiner:
            yield examiner


def _unfinished(board: Scoreboard, named: Named) -> Scoreboard:
    """With a row for each model that Ctrl-C came before."""
    waiting = list(named)[len(board.models) :]
    rows = [ModelScore(name, problem=NOT_REACHED) for name in waiting]
    return replace(board, models=board.models + rows)
