"""`drive` and `demo`: the server, with Unity or with the built-in simulator."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from copycar.api.public import PathLike, check_range, one_path, public
from copycar.api.served import Demo, Served, farewell, of_demo, of_drive
from copycar.api.simulating import UNITY_PORT
from copycar.api.tracks import (
    ScenarioLike,
    TrackKeywords,
    check_tracks,
    one_scenario,
    track_options_of,
)
from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.files import check_folder
from copycar.status_line import StatusLine
from copycar.wording import server as wording
from drive.car.units import TOP_SPEED_MPH
from drive.log.tub_files import refuse_to_record_in
from model import store
from model.rig import read_rig

if TYPE_CHECKING:
    from copycar.dashboard.app import Dashboard
    from drive.server.models import Choice
    from drive.server.state import ServerState
    from drive.sim.player import Player
    from drive.wire.dialects import Event

SPEED_MPH, BUDGET_MS = 15.0, 10.0
LOOPBACK = "127.0.0.1"

ModelOrDriver = PathLike | Callable[..., Any] | None
GymTrack = Literal["lake", "jungle", "mountain", "road_generator"]
GymWeather = Literal["sunny", "rainy", "foggy", "snowy"]
GymDaytime = Literal["day", "daynight"]


@public
def drive(
    model: ModelOrDriver = None,
    folder: PathLike | None = None,
    *,
    port: int = UNITY_PORT,
    host: str = LOOPBACK,
    speed: float = SPEED_MPH,
    coach: bool = False,
    rig: PathLike | None = None,
    track: GymTrack | None = None,
    weather: GymWeather | None = None,
    daytime: GymDaytime | None = None,
    budget_ms: float = BUDGET_MS,
    seconds: float | None = None,
    stop: threading.Event | None = None,
) -> Served:
    """Steer the Udacity simulator, and serve a dashboard on the same port.

    `model` may also be a function from `(frame, speed_mph)` to steering, or to steering and
    throttle. Ctrl-C or a notebook's interrupt ends it, and brings the car to rest first.

    Args:
        model: A Keras, LiteRT or ONNX model that steers. Without one, or as `shipped`, ours.
        folder: Record the run here. Nothing in it is changed or deleted.
        port: The simulator always calls 4567.
        host: 0.0.0.0 lets the simulator in from outside Docker or WSL.
        speed: In mph, up to 30. The car slows for corners.
        coach: Take over when the car is about to leave the road, and record each rescue.
        rig: A JSON file of the simulator's car and camera, if neither Unity's nor the model's.
        track: For udacity-gym: start this track. Without one, choose in its menu.
        weather: For udacity-gym: start with this weather.
        daytime: For udacity-gym: daynight lets the sun go down.
        budget_ms: Frames that take longer than this are counted.
        seconds: End after this long.
        stop: End when this is set.
    """
    check_range("--speed", speed, 0, 100)
    check_range("--budget-ms", budget_ms, 0, 60_000)
    episode = _episode(
        track=(track, GymTrack), weather=(weather, GymWeather), daytime=(daytime, GymDaytime)
    )
    if folder is not None:
        folder = one_path(folder)
        refuse_to_record_in(folder)
        check_folder(folder)
    if speed > TOP_SPEED_MPH:
        note(f"The car's top speed is {TOP_SPEED_MPH:g} mph, so that is the target.")
    finished, car = _ending(seconds, stop), read_rig(one_path(rig)).driving if rig else None
    line = StatusLine()
    state = _state(model, port, min(speed, TOP_SPEED_MPH), budget_ms, coach, line)

    from copycar.dashboard.app import Dashboard
    from drive.server.app import Server
    from drive.server.latch import Latch

    state.rig, state.folder, state.latch = car, folder, Latch(port) if port else None
    state.episode = episode
    state.stopped = state.inherited_stop = bool(state.latch and state.latch.is_set())
    dashboard = Dashboard(Server(state, host, port))
    _serve(dashboard, line, finished, partial(of_drive, dashboard))
    return of_drive(dashboard)


@public
def demo(
    model: ModelOrDriver = None,
    *,
    track: int = 0,
    scenario: ScenarioLike | None = None,
    speed: float = TOP_SPEED_MPH,
    coach: bool = False,
    keep_driving: bool = False,
    fast: bool = False,
    browser: bool = True,
    port: int = 0,
    seconds: float | None = None,
    stop: threading.Event | None = None,
    **track_options: Unpack[TrackKeywords],
) -> Demo:
    """Start the server and the built-in simulator, and drive a lap.

    Args:
        model: Any that `drive` takes. Without one, the shipped model.
        track: The generated track's seed.
        scenario: Drive this scenario's file instead.
        speed: The most to drive at, in mph.
        coach: Take over when the car is about to leave the road, and record each rescue.
        keep_driving: Go on until Ctrl-C, to try the dashboard.
        fast: Do not wait for real time. That is the default with no display and no terminal.
        browser: Open the dashboard.
        port: 0 takes any free one, which leaves 4567 to Unity.
        seconds: End after this long.
        stop: End when this is set.
    """
    check_tracks([track])
    check_range("--speed", speed, 1, TOP_SPEED_MPH)
    setting, finished = track_options_of(track_options), _ending(seconds, stop)
    chosen = None if scenario is None else one_scenario(scenario, setting, bool(track))
    if chosen:
        setting, track, speed = chosen, chosen.track, min(speed, chosen.speed)
    line = StatusLine()
    state = _state(model, port, speed, BUDGET_MS, coach, line)

    from copycar.dashboard.app import Dashboard
    from copycar.dashboard.laps import LapWatch
    from drive.closed_loop.loop import PLAIN
    from drive.server.app import Server
    from drive.sim.player import Player
    from drive.sim.scene import Scene
    from drive.wire.client import Client

    display = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    watched = not fast and (display or keep_driving or sys.stderr.isatty())
    scene = Scene(track, setting)
    state.built_in, state.track = True, setting.name(track)
    player = Player(
        scene,
        lambda: Client(dashboard.server.port),
        fast=not watched,
        condition=chosen.condition if chosen else PLAIN,
        on_departure=lambda along_m: laps.note_departure(along_m),
    )
    dashboard, laps = Dashboard(Server(state, LOOPBACK, port)), LapWatch(state, player)
    dashboard.keep_driving, dashboard.laps = keep_driving, laps
    if watched and display and browser:
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(dashboard.url,), daemon=True).start()

    result = partial(of_demo, dashboard, laps, 0 if chosen else track, setting)
    _play(dashboard, line, player, finished, result)
    return result()


def _play(
    dashboard: "Dashboard",
    line: StatusLine,
    player: "Player",
    finished: Callable[[], bool],
    result: Callable[[], Demo],
) -> None:
    from drive.server.eventlet_support import started

    def ended() -> bool:
        player.laps = math.inf if dashboard.keep_driving else 1
        return playing.done() or finished()

    def last_result() -> Demo:
        player.stopping = True
        playing.result()
        return result()

    playing = started(player.play, math.inf if dashboard.keep_driving else 1)
    try:
        _serve(dashboard, line, ended, last_result)
    finally:
        player.stopping = True


def _serve(
    dashboard: "Dashboard",
    line: StatusLine,
    finished: Callable[[], bool],
    result: Callable[[], Served | Demo],
) -> None:
    server, state = dashboard.server, dashboard.state

    def show_status() -> None:
        now_s = time.perf_counter()
        line.state, line.detail = wording.status(state, now_s)[1], wording.figures(state, now_s)

    def on_parted() -> None:
        dashboard.close()
        dashboard.end_with(farewell(result(), state))

    for sentence in wording.greeting(state, server.address, dashboard.url):
        line.say(sentence)
    line.open()
    try:
        server.run(dashboard, finished, show_status, on_parted)
    finally:
        dashboard.close()
        if state.left_rolling:
            line.say(wording.ROLLING)
        line.close()


def _state(
    model: ModelOrDriver,
    port: int,
    speed_mph: float,
    budget_ms: float,
    coach: bool,
    line: StatusLine,
) -> "ServerState":
    check_range("--port", port, 0, 65_535)
    choice: Choice = Path(store.SHIPPED)
    if type(model).__module__.partition(".")[0] in ("keras", "tf_keras"):
        raise InputError("save a Keras model first, with copycar.save, and give its file's name.")
    if callable(model) and not isinstance(model, os.PathLike):
        choice = model
    elif model is not None:
        choice = one_path(model)
        store.read(store.resolve(choice, "steering"))  # refuse it before the slow imports

    from drive.server.models import Models
    from drive.server.state import ServerState
    from drive.server.timing import Timing

    state = ServerState(Models(choice, line.say), speed_mph, Timing(budget_ms), line.say)
    state.coaching.switch(bool(coach))
    return state


def _episode(**chosen: tuple[str | None, Any]) -> tuple["Event", ...]:
    """Each choice comes with its type. Where only some are made, the others are the first."""
    from drive.wire.dialects import UdacityGym

    for flag, (choice, kind) in chosen.items():
        if choice not in (None, *get_args(kind)):
            raise InputError(f"--{flag} takes {', '.join(get_args(kind))}, and not {choice!r}.")
    if not any(choice for choice, _ in chosen.values()):
        return ()
    return UdacityGym.episode(*(choice or get_args(kind)[0] for choice, kind in chosen.values()))


def _ending(seconds: float | None, stop: threading.Event | None) -> Callable[[], bool]:
    check_range("seconds", seconds, 0, 10**9)
    began_s = cache(time.monotonic)  # when first asked, so that starting up does not count

    def finished() -> bool:
        late = seconds is not None and began_s() + seconds <= time.monotonic()
        return late or (stop is not None and stop.is_set())

    return finished
