"""copycar score"""

from itertools import count, islice
from pathlib import Path

from copycar.api.public import check_range
from copycar.api.scoring import score
from copycar.commands.options import USUAL_TRACK, Json, OptionalPath, Overwrite, TrackFlags
from copycar.terminal import show, show_json, suggest
from copycar.wording.scores import look_closer
from drive.scoring.results import Against
from drive.sim.track_options import TrackOptions


def main(
    models: tuple[Path, ...] = (),
    /,
    replay: tuple[Path, ...] = (),
    track: tuple[int, ...] = (),
    against: Against = "road",
    conditions: tuple[str, ...] | None = None,
    sweep: tuple[str, ...] | None = None,
    delay: float = 0.0,
    pitch: float = 0.0,
    speed: float | None = None,
    coach: bool = False,
    max_interventions: int | None = None,
    video: OptionalPath = None,
    csv: OptionalPath = None,
    trace: OptionalPath = None,
    overwrite: Overwrite = False,
    json: Json = False,
    track_options: TrackFlags = USUAL_TRACK,
) -> int:
    """Let models steer through recordings or generated tracks, and count how often they stray.

    Args:
        models: Model files, or folders of them. Without any, the shipped model.
        replay: Recordings to steer through. RECORDING@FIRST:END takes those rows.
        track: Seeds of generated tracks to drive a lap of.
        against: Count departures from the road, or strays of 2 m from the recorded line.
        conditions: To drive under, such as plain fog:4. Without this, the usual five.
        sweep: Find the strength of these conditions that breaks each model. Alone, of them all.
        delay: Seconds of control delay, added to every condition.
        pitch: Rows by which the scene moves up, added to every condition.
        speed: The most mph. Without this, 15 through a recording and 30 on a track.
        coach: Let the coach rescue each model, and count its rescues.
        max_interventions: Exit 1 if any model has more than this in all, or cannot be judged.
        video: Save the first run of every model in this MP4 file.
        csv: Save the ranking as this CSV file.
        trace: Save every run, frame by frame, in this folder.
    """
    check_range("--max-interventions", max_interventions, 0, 10**9)
    board = score(
        models or None,
        replay,
        track,
        against=against,
        conditions=conditions,
        sweep=True if sweep == () else sweep or False,
        delay=delay,
        pitch=pitch,
        speed=speed,
        coach=coach,
        video=video,
        csv=csv,
        trace=trace,
        overwrite=overwrite,
        **vars(track_options),
    )
    if json:
        show_json(board.to_json())
    else:
        show(board)
    failed = [] if max_interventions is None else board.failing(max_interventions)
    if board.worth_driving and board.best not in failed:
        suggest("drive", *[board.best.file] * bool(models), *["--coach"] * coach)
    else:
        suggest(*look_closer(board) or _more_laps(track, track_options))
    return 1 if failed else 0


def _more_laps(tested: tuple[int, ...], track_options: TrackOptions) -> list[object]:
    """Other tracks of this kind to learn from, so that these stay a fair test."""
    others = islice((seed for seed in count(1) if seed not in tested), 3)
    kind = ["--theme", track_options.theme, *(["--hard"] if track_options.hard else [])]
    return ["collect", f"{track_options.theme}-laps", "--track", *others, *kind]
