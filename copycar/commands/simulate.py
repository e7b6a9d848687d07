"""copycar simulate"""

from typing import Literal

from copycar.api.simulating import UNITY_PORT, simulate
from copycar.commands.options import USUAL_TRACK, Json, Seed, TrackFlags
from copycar.terminal import show, show_json, suggest
from drive.sim.track_options import TrackOptions


def main(
    track: int = 0,
    laps: int = 1,
    port: int = UNITY_PORT,
    host: str = "127.0.0.1",
    fast: bool = False,
    delay: float = 0.0,
    condition: str = "plain",
    seed: Seed = 0,
    locale: Literal["en", "de", "fr"] = "en",
    json: Json = False,
    track_options: TrackFlags = USUAL_TRACK,
) -> int:
    """Connect the built-in simulator to any drive server, as Unity would.

    Exits 0 if the car finished without leaving the road, and 1 if not.

    Args:
        track: The generated track's seed.
        laps: How many to drive.
        port: The server's.
        host: The server's.
        fast: Go as fast as the server answers, instead of in real time.
        delay: Seconds before each command takes hold.
        condition: Weather, with a strength from 1 to 5 if you like, such as rain or fog:5.
        locale: Write and read numbers as a PC in that language does.
    """
    result = simulate(
        track,
        laps=laps,
        port=port,
        host=host,
        fast=fast,
        delay=delay,
        condition=condition,
        seed=seed,
        locale=locale,
        **vars(track_options),
    )
    if json:
        counts = {"laps": len(result.lap_times_s), "departures": len(result.departures_m)}
        show_json(counts | vars(result))
    else:
        show(result)
    if not result.frames:
        suggest("drive", "--port", port)
    elif result.departures_m:
        weather = ["--conditions", condition]
        if condition.lower().startswith(("plain", "delay", "pitch")):
            weather = []
        suggest("collect", "recordings/more", "--track", track, *_flags(track_options), *weather)
    return int(not result.clean)


def _flags(track_options: TrackOptions) -> list[object]:
    """Those that choose the same road again."""
    words: list[object] = []
    for name, value in vars(track_options).items():
        if name != "start" and value != getattr(USUAL_TRACK, name):
            flag = "--" + name.replace("_", "-")
            words += [flag] if value is True else [flag, value]
    return words
