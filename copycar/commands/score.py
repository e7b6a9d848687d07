"""copycar score"""

from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copycar.api.public import check_range
from copycar.api.scoring import score
from copycar.commands.options import command
from copycar.terminal import show, suggest
from copycar.wording.advice import how_to_try, remedy
from copycar.wording.scores import failed_in
from drive.scoring.results import ModelScore
from drive.scoring.scoreboard import Stopped
from drive.sim.track_options import TrackOptions, track_flags

if TYPE_CHECKING:
    from drive.log.recording import Recording


@command(
    score,
    sweep="Find the strength of these conditions that breaks each model. Alone, of them all.",
    max_interventions="Exit 1 if any model has more than this in all, or cannot be judged.",
)
def main(
    models: tuple[Path, ...] = (),
    /,
    *,
    sweep: tuple[str, ...] | None = None,
    max_interventions: int | None = None,
    json: bool = False,
    track_options: TrackOptions,
    **options: Any,
) -> int:
    check_range("--max-interventions", max_interventions, 0, 10**9)
    swept = True if sweep == () else sweep or False
    try:
        board = score(models or None, sweep=swept, **options, **vars(track_options))
    except Stopped as stopped:
        show(stopped.board, json)
        raise
    show(board, json)
    failed = [] if max_interventions is None else board.failing(max_interventions)
    best, step = board.best, remedy(board.best).step
    if step in ("drive", "coach") and best not in failed:
        way, *flags = how_to_try(best)
        suggest(way, *[best.file] * bool(models), *flags, *["--coach"] * bool(best.rescues))
    elif step == "collect" and options["scenarios"]:
        suggest("collect", "--scenario", *options["scenarios"])
    elif step == "collect":
        suggest(*_more_laps(options["tracks"], track_options))
    elif step == "audit" and options["replay"]:
        suggest("audit", *options["replay"])
    elif step == "report" and (words := _report(best, options["speed"])):
        suggest(*words)
    return 1 if failed else 0


def _report(model: ModelScore, speed: float | None) -> list[object]:
    worst = failed_in(model, [world.recording for world in model.worlds if world.recording])
    alike = ["--speed", f"{speed:g}"] if speed else []
    alike = ["--against", "line"] if model.worlds[0].against == "line" else alike
    return ["report", _as_typed(worst), model.file, *alike] if worst else []


def _as_typed(recording: "Recording") -> str:
    """A tub is known by its folder."""
    from drive.log import tub

    log = recording.path
    place = log.parent if recording.layout == tub.LAYOUT else log
    return recording.origin.replace(str(log.resolve()), str(place))


def _more_laps(tested: tuple[int, ...], track_options: TrackOptions) -> list[object]:
    """Other tracks of this kind to learn from, so that these stay a fair test."""
    others = islice((seed for seed in count(1) if seed not in tested), 3)
    kind = TrackOptions(track_options.theme, hard=track_options.hard, rig=track_options.rig)
    return ["collect", f"{track_options.theme}-laps", "--track", *others, *track_flags(kind)]
