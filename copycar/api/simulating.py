"""The built-in simulator: drive it from a server, or record its expert."""

import contextlib
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from copycar.api.public import PathLike, Printable, check_range, check_seed, one_path, public
from copycar.api.tracks import (
    ScenarioLike,
    TrackKeywords,
    check_tracks,
    claim_of,
    scenarios_of,
    track_options_of,
)
from copycar.host.console import note, progress
from copycar.host.errors import InputError
from copycar.host.files import check_folder
from copycar.wording.laps import Laps
from drive.car.units import MPS_PER_MPH
from drive.log.tub_files import refuse_to_record_in

if TYPE_CHECKING:
    from drive.sim.scenario import Scenario

UNITY_PORT = 4567
USUAL_TRACKS = (1, 2, 3)
USUAL_VARIATIONS = 4


@dataclass(repr=False)
class Simulated(Printable, Laps):
    expert_lap_s: float | None = None  # one lap from rest, as fast as the grip allows

    def __str__(self) -> str:
        text = Laps.__str__(self)
        if self.lap_times_s:
            text += f"\nThe expert's first lap takes {self.expert_lap_s:.1f} s."
        return text

    def to_json(self) -> dict[str, Any]:
        return {"laps": len(self.lap_times_s), "departures": len(self.departures_m)} | vars(self)


@dataclass(frozen=True, repr=False)
class Collected(Printable):
    folder: Path
    rows: int
    to_mend: str = ""  # the model that was searched, if these are its failures

    def __fspath__(self) -> str:
        """So that it can be handed straight to `fit`."""
        return str(self.folder)

    def __str__(self) -> str:
        return f"Recorded {self.rows:,} rows in {self.folder}."


@public
def simulate(
    track: int = 0,
    *,
    laps: int = 1,
    port: int = UNITY_PORT,
    host: str = "127.0.0.1",
    fast: bool = False,
    delay: float = 0.0,
    condition: str = "plain",
    seed: int = 0,
    locale: Literal["en", "de", "fr"] = "en",
    on_departure: Callable[[int], object] | None = None,
    **track_options: Unpack[TrackKeywords],
) -> Simulated:
    """Connect the built-in simulator to any drive server, as Unity would.

    Ctrl-C ends the drive, and returns the result so far.

    Args:
        track: The generated track's seed.
        laps: How many to drive.
        port: The server's.
        host: The server's.
        fast: Go as fast as the server answers, instead of in real time.
        delay: Seconds before each command takes hold.
        condition: Weather, with a strength from 1 to 5 if you like, such as rain or fog:5+night.
        locale: Write and read numbers as a PC in that language does.
        on_departure: Is told the metres along the track each time that the car leaves the road.
    """
    check_tracks([track])
    check_seed(seed)
    check_range("--laps", laps, 1, 10_000)
    check_range("--port", port, 1, 65_535)
    check_range("--delay", delay, 0, 2)
    chosen = track_options_of(track_options)

    from drive.closed_loop.conditions import condition_named
    from drive.sim.expert import reference_lap_s
    from drive.sim.player import Player
    from drive.sim.scene import Scene
    from drive.wire.client import MARKS, Client

    if locale not in MARKS:
        raise InputError(f"there is no locale {locale!r}. Use {', '.join(MARKS)}.")
    try:
        socket.getaddrinfo(host, port)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"there is no host {host!r}. Give the server's name or address."
        ) from error
    weather = condition_named(condition, seed)
    scene = Scene(track, chosen)
    player = Player(
        scene,
        lambda: Client(port, host, locale),
        fast,
        replace(weather, delay_s=weather.delay_s + delay),
        on_departure or (lambda along_m: note(f"Left the road at {along_m:,} m.")),
    )
    note(f"Driving track {track} ({scene.track.length_m:,.0f} m) for {host}:{port}.")
    with contextlib.suppress(KeyboardInterrupt):
        player.play(laps)
    expert_lap_s = reference_lap_s(scene) if player.result.lap_times_s else None
    return Simulated(**vars(player.result), expert_lap_s=expert_lap_s)


@public
def collect(
    folder: PathLike | None = None,
    *,
    tracks: int | Iterable[int] = USUAL_TRACKS,
    scenarios: ScenarioLike | Iterable[ScenarioLike] = (),
    variations: int | None = None,
    laps: float = 1.0,
    speed: float = 30.0,
    weave: float = 0.0,
    recoveries: int = 0,
    conditions: str | Iterable[str] = "plain",
    seed: int = 0,
    **track_options: Unpack[TrackKeywords],
) -> Collected:
    """Record the built-in simulator's expert as an ordinary three-camera recording.

    Args:
        folder: Where to record. Without one, a new folder in recordings/.
        tracks: The generated tracks' seeds.
        scenarios: Record these instead, each in its weather: files, or folders such as a search's.
        variations: Record each scenario this many times more, with other scenery, light and
            weather, through the centre camera. Without it, 4 for a search's failures, or else 0.
        laps: On each track. A road with two ends is driven once.
        speed: In mph. The expert slows for corners that need it.
        weave: Disturb the expert's line by up to this many metres, as a person's wanders.
        recoveries: Add this many clips of driving back from the edge, on each track.
        conditions: Record each track in each of these weathers, such as plain fog night:2.
    """
    numbers = check_tracks(tracks)
    check_seed(seed)
    check_range("--laps", laps, 0.01, 1000)
    check_range("--speed", speed, 5, 30)
    check_range("--weave", weave, 0, 2.5)
    check_range("--recoveries", recoveries, 0, 1000)
    chosen = track_options_of(track_options)
    given = scenarios_of(scenarios, chosen, numbers != [*USUAL_TRACKS])
    searched = _searched(given)
    variations = USUAL_VARIATIONS * bool(searched) if variations is None else variations
    check_range("--variations", variations, 0, 100)
    if variations and not given:
        raise InputError("--variations are of scenarios. Add --scenario.")
    if len({one.car for one in given}) > 1:
        raise InputError("a recording has one rig, and these scenarios have several.")
    kind = "scenarios" if given else chosen.theme
    place = one_path(folder or f"recordings/{kind}-{datetime.now():%Y%m%d-%H%M%S}")
    refuse_to_record_in(place)
    check_folder(place)

    import numpy as np

    from drive.log.udacity.writer import LogWriter
    from drive.search.variations import variations_of
    from drive.sim import expert
    from drive.sim.running import lap_of
    from drive.sim.scenario import Scenario
    from drive.sim.world import LapStart

    weathers, writer = _weathers(conditions, seed), None
    if any(one.condition.delay_s or one.condition.pitch_rows for one in given):
        note("Delay and pitch are left out, as `fit` allows for them by itself.")
    roads = given or [Scenario(track=number, **vars(chosen)) for number in numbers]
    varied = list(variations_of(given, int(variations), np.random.default_rng(seed)))
    with progress("Recording", len(roads + varied) * len(weathers)) as show:
        for at, one in enumerate(roads + varied):
            lap = lap_of(one)  # first, so that a bad centre line leaves no empty recording
            scene, start, mps = lap.scene, LapStart.of(one), min(speed, one.speed) * MPS_PER_MPH
            writer = writer or LogWriter(place, scene.rig)
            writer.track = one.name(one.track)
            to_m = start.along_m + (laps if lap.loops else min(laps, 1)) * lap.lap_m
            clips = [expert.Clip(start.along_m, to_m, start.across_m, start.yaw_rad)]
            rng = np.random.default_rng([seed, one.track])
            clips += expert.recoveries(scene, int(recoveries), rng)
            whole_m, cameras = sum(c.to_m - c.from_m for c in clips), None if at < len(roads) else 1
            for done, added in enumerate(weathers.values(), at * len(weathers)):
                advanced, weather = partial(_show, show, done, whole_m), one.condition.plus(added)
                expert.record(scene, clips, writer, mps, weave, cameras, advanced, 0.0, weather)
    assert writer
    return Collected(writer.folder, writer.rows, searched)


def _show(show: Callable[[float], object], done: int, whole_m: float, driven_m: float) -> None:
    show(done + min(driven_m / whole_m, 1))


def _searched(scenarios: "list[Scenario]") -> str:
    """The model in which a search found them all, as that command named it."""
    folders = {one.file and one.file.absolute().parent.parent for one in scenarios}
    folder = folders.pop() if len(folders) == 1 else None
    return str(claim_of(folder).get("file", "")) if folder else ""


def _weathers(conditions: str | Iterable[str], seed: int) -> dict[str, Any]:
    from drive.closed_loop.conditions import condition_named

    names = [conditions] if isinstance(conditions, str) else list(conditions)
    weathers = {name: condition_named(name, seed) for name in names or ["plain"]}
    for name, condition in weathers.items():
        if condition.delay_s or condition.pitch_rows:
            raise InputError(
                f"{name} is not weather, and cannot be recorded. `fit` allows for delay and pitch "
                "by itself, and `score` and `simulate` test them."
            )
    return weathers
