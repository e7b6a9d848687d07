"""copycar collect"""

from pathlib import Path

from copycar.api.simulating import collect
from copycar.commands.options import USUAL_TRACK, Seed, TrackFlags
from copycar.host.errors import InputError
from copycar.terminal import show, suggest


def main(
    folder: Path | None = None,
    /,
    out: Path | None = None,
    track: tuple[int, ...] = (1, 2, 3),
    laps: float = 1.0,
    speed: float = 30.0,
    weave: float = 0.0,
    recoveries: int = 0,
    conditions: tuple[str, ...] = ("plain",),
    seed: Seed = 0,
    track_options: TrackFlags = USUAL_TRACK,
) -> None:
    """Record the built-in simulator's expert as an ordinary three-camera recording.

    Args:
        folder: Where to record. Without one, a new folder in recordings/.
        out: Another way to give the folder.
        track: The generated tracks' seeds.
        laps: On each track.
        speed: In mph. The expert slows for corners that need it.
        weave: Disturb the expert's line by up to this many metres, as a person's wanders.
        recoveries: Add this many clips of driving back from the edge, on each track.
        conditions: Record each track in each of these weathers, such as plain fog night:2.
    """
    if folder and out:
        raise InputError("give one folder, either by itself or after --out.")
    collected = collect(
        folder or out,
        tracks=track,
        laps=laps,
        speed=speed,
        weave=weave,
        recoveries=recoveries,
        conditions=conditions,
        seed=seed,
        **vars(track_options),
    )
    show(collected)
    suggest("fit", collected.folder)
