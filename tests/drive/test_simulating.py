"""`simulate` against servers that a user might write, and `collect`."""

import json
import threading
from contextlib import contextmanager

import flask
import numpy as np
import pytest
import socketio
from werkzeug.serving import make_server

import copycar
from drive.car.state import Control
from drive.log.reader import open_recordings
from drive.sim import player
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.wire.client import Client
from drive.wire.messages import write_control
from model import frames
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING
from tests import commands


class Joining(socketio.Server):
    def _handle_eio_connect(self, eio_sid, environ):
        super()._handle_eio_connect(eio_sid, environ)
        self._handle_connect(eio_sid, "/", None)


@contextmanager
def serving(answer, kind=Joining):
    """`answer` turns a telemetry message into the name and fields of an event."""
    server = kind(async_mode="threading", async_handlers=False)
    server.on("telemetry", lambda sid, fields=None: server.emit(*answer(fields), to=sid))
    http = make_server("127.0.0.1", 0, socketio.WSGIApp(server, flask.Flask("x")), threaded=True)
    threading.Thread(target=http.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield http.server_port
    finally:
        http.shutdown()


def steer(steering, throttle, **options):
    return "steer", write_control(Control(steering, throttle), **options)


@pytest.fixture
def short_road(tmp_path):
    """60 m straight on."""
    (tmp_path / "road.csv").write_text("x,y\n" + "".join(f"0,{y}\n" for y in range(0, 61, 10)))
    return tmp_path / "road.csv"


def test_a_server_that_waits_for_a_namespace_join_is_named(monkeypatch):
    monkeypatch.setattr(player, "SILENCE_S", 0.3)
    with serving(lambda _: steer(0, 1), socketio.Server) as port:
        result = copycar.simulate(port=port)
    assert "joins a Socket.IO namespace" in result.gave_up
    assert (result.frames, result.clean) == (0, False)


def test_a_server_that_answers_in_numbers_is_not_blamed_for_the_join(monkeypatch):
    monkeypatch.setattr(player, "SILENCE_S", 0.1)
    monkeypatch.setattr(player, "PATIENCE_S", 1.2)
    with serving(lambda _: ("steer", {"steering_angle": 0.0, "throttle": 1.0})) as port:
        assert "are strings" in copycar.simulate(port=port).gave_up


def test_departures_are_told_as_they_happen_from_the_start_given(short_road):
    told = []
    with serving(lambda _: steer(0, 1)) as port:
        result = copycar.simulate(
            port=port,
            laps=3,
            fast=True,
            centre_line=short_road,
            start=(20, 1, 10),
            on_departure=told.append,
        )
    assert told == result.departures_m == [31]  # 2 m further right, at 10 degrees
    assert (len(result.lap_times_s), result.gave_up) == (1, "")
    assert "Departures from the road: 1, at 31 m." in repr(result)


def test_after_a_departure_the_command_suggests_recording_that_road(short_road):
    with serving(lambda _: steer(0, 1)) as port:
        words = "--port", port, "--fast", "--centre-line", short_road, "--start", 20, 1, 10
        done = commands.copycar("simulate", *words, code=1)
    advice = (done.stdout + done.stderr).partition("Next: copycar collect")[2]
    assert short_road.name in advice
    assert "--start" not in advice


@pytest.mark.parametrize("on_purpose", [True, False])
def test_it_waits_for_a_car_that_is_stopped_on_purpose(short_road, monkeypatch, on_purpose):
    monkeypatch.setattr("drive.sim.world.PATIENCE_S", 3)

    def answer(fields):
        return steer(0, 0, stopped=on_purpose) if float(fields["sim_time"]) < 4 else steer(0, 1)

    with serving(answer) as port:
        result = copycar.simulate(port=port, fast=True, centre_line=short_road)
    assert result.clean == on_purpose
    assert on_purpose or "stopped making progress" in result.gave_up


def test_manual_mode_sends_no_frames_and_ignores_the_servers_last_command(short_road):
    scene, heard = Scene(0, TrackOptions(centre_line=short_road)), []

    def answer(fields):
        heard.append(fields)
        driven.manual = Control(0, 1) if len(heard) >= 4 and driven.car.along_m < 20 else None
        return steer(0, 0) if fields else ("manual", {})

    with serving(answer) as port:
        driven = player.Player(scene, lambda: Client(port), fast=True)
        assert driven.play(1).clean
    assert heard.count(None) > 20
    assert float(heard[-1]["speed"]) > 10


def test_the_command_sends_the_weather_asked_for(short_road):
    images = []
    with serving(lambda fields: images.append(fields["image"]) or steer(0, 1)) as port:
        words = "--port", port, "--fast", "--centre-line", short_road, "--start", 50, 0, 0
        result = json.loads(commands.copycar("simulate", *words, "--json").stdout)
        plain = images[0]
        images.clear()
        copycar.simulate(
            port=port, fast=True, centre_line=short_road, start=(50, 0, 0), condition="fog:5"
        )
    assert (result["laps"], result["departures"]) == (1, 0)
    assert result["expert_lap_s"] == pytest.approx(result["lap_times_s"][0], abs=0.2)
    assert len(images[0]) < 0.8 * len(plain)  # fog leaves little detail


def test_collect_records_the_training_camera_in_each_weather(tmp_path):
    done = copycar.collect(
        tmp_path / "laps", tracks=4, laps=0.01, theme="jungle", conditions=["plain", "dark"]
    )
    (recording,) = open_recordings([done.folder])
    plain, dark = (frames.read(recording.images[rows.start, 0]) for rows in recording.stretches())
    scene = Scene(4, TrackOptions("jungle"))
    training, autonomous = (
        np.abs(
            scene.view(Body(scene.track.pose_at(-2.6), 0), rig.camera) - plain.astype(int)
        ).mean()
        for rig in (UNITY_TRAINING, UNITY_AUTONOMOUS)
    )
    assert (len(recording), recording.tracks) == (done.rows, ["jungle 4 noon"])
    assert training < autonomous / 2
    assert dark.mean() < plain.mean() / 2


@pytest.mark.parametrize(
    "options",
    [{"conditions": "pitch"}, {"tracks": []}, {"centre_line": "absent.csv"}, {"start": (0, 9, 0)}],
)
def test_collect_refuses_before_it_writes(tmp_path, options):
    with pytest.raises(copycar.Error):
        copycar.collect(tmp_path / "laps", **options)
    assert not (tmp_path / "laps").exists()


def test_an_open_road_is_recorded_once_from_end_to_end(tmp_path):
    (road := tmp_path / "road.csv").write_text("0,0\n0,50\n25,75\n50,50\n50,0\n")
    made = copycar.collect(tmp_path / "run", tracks=1, laps=2, centre_line=road)
    (recording,) = open_recordings([made.folder])
    driven_m = recording.speed_mph[1:] @ np.diff(recording.time_s) * 0.44704
    length_m = Scene(1, TrackOptions(centre_line=road)).track.length_m
    assert length_m < 171  # its four legs, less the rounded corners
    assert driven_m == pytest.approx(length_m, rel=0.03)
