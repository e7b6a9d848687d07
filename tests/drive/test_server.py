"""A real server process, over real sockets, with a client that behaves as Unity's does."""

import io
import os
import sys
import threading
import time

import psutil
import pytest
import requests
import socketio

from copycar.dashboard.routes import ROUTES
from copycar.status_line import StatusLine
from drive.car.state import Telemetry
from drive.car.units import MPS_PER_MPH
from drive.wire.client import fragments
from drive.wire.messages import write_telemetry
from tests.commands import (
    answers,
    ask,
    copycar,
    of_a_lone_pilot,
    quiet_events,
    serving,
    steer_reply,
    until,
)
from tests.processes import WINE

API = [f"api/{route}" for route in ROUTES]


@pytest.fixture(scope="module")
def server():
    with serving() as served:
        yield served


@pytest.mark.parametrize("locale", ["en", "de", "fr"])
def test_it_steers_a_client_that_never_joins_in_any_locale(server, views, locale):
    client = server.client(locale)
    sent = [
        Telemetry(jpeg, 12.3456 * MPS_PER_MPH, time_s=0.1 * step)
        for step, (jpeg, _) in enumerate(views)
    ]
    assert answers(client, sent) == of_a_lone_pilot(sent)


def test_its_pings_are_answered(server):
    client = server.client()
    client.send("2")
    assert "3" in (client._websocket.recv() for _ in range(6))  # past its greeting and requests


def test_a_silent_client_is_asked_for_a_frame_without_a_command(server):
    assert server.client().event(5) == ("manual", {})


def test_manual_mode_is_answered_with_manual(server, jpeg):
    client = server.client()
    for _ in range(50):  # the watchdog alone would take over a minute
        client.send(client.message(None))
        assert client.event(5) == ("manual", {})
    assert ask(client, jpeg)


def test_only_the_newest_of_a_queue_of_frames_is_answered(server, views):
    client = server.client()
    stale, fresh = (
        fragments(client.message(Telemetry(jpeg, 10 * MPS_PER_MPH))) for jpeg, _ in views
    )
    client.socket.sendall(b"".join(stale * 2 + fresh))
    assert steer_reply(client).steering == views[1][1]
    assert "steer" not in dict(quiet_events(client))


def test_cars_are_independent_and_replies_go_to_the_sender_only(server, jpeg):
    stale, slow, fast = server.client(), server.client(), server.client()
    ask(stale, jpeg)
    sent = [
        [Telemetry(jpeg, mph * MPS_PER_MPH, time_s=step / 10) for step in range(30)]
        for mph in (3, 20)
    ]
    pairs = [
        answers(slow, [one]) + answers(fast, [other]) for one, other in zip(*sent, strict=True)
    ]
    assert [pressing for pressing, _ in pairs] == of_a_lone_pilot(sent[0])
    assert [braking for _, braking in pairs] == of_a_lone_pilot(sent[1])
    assert "steer" not in dict(quiet_events(stale))


@pytest.mark.parametrize("transports", [["websocket"], ["polling"], None])
def test_current_socketio_clients_work(server, views, transports):
    if WINE and transports == ["websocket"]:
        pytest.skip("Wine lacks the keep-alive options that this client sets")
    jpeg, steering = views[0]
    with socketio.SimpleClient() as client:
        client.connect(f"http://127.0.0.1:{server.port}", transports=transports)
        client.emit("telemetry", write_telemetry(Telemetry(jpeg, 10 * MPS_PER_MPH)))
        fields = until(lambda: dict([client.receive(5)]).get("steer"))
    assert float(fields["steering_angle"]) == steering


def test_a_busy_port_is_an_error_and_a_freed_one_works_at_once(serve, jpeg):
    server = serve()
    ask(server.client(), jpeg)
    assert "is in use" in copycar("drive", "--port", server.port, code=2).stderr
    assert "Answered 1 frame:" in server.stop()
    assert ask(serve(port=server.port).client(), jpeg)


def test_it_loads_no_tensorflow_and_prints_no_noise(server):
    if sys.platform == "linux":
        assert not any(
            "libtensorflow" in m.path for m in psutil.Process(server.process.pid).memory_maps()
        )
    assert server.lines[0].startswith("Serving")


def test_a_blocked_console_blocks_no_caller(monkeypatch):
    class Blocked(io.StringIO):
        entered, free = threading.Event(), threading.Event()

        def write(self, text):
            self.entered.set()
            self.free.wait()
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", console := Blocked())
    terminal = StatusLine()
    terminal.open()
    terminal.say("first")
    assert console.entered.wait(5)
    for number in range(10_000):
        terminal.say(f"line {number}")
    console.free.set()
    terminal.close()
    assert console.getvalue().endswith("line 9999\n")
    assert len(console.getvalue().splitlines()) < 300


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},  # another port of this machine
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
    ],
)
def test_other_sites_are_kept_out(server, headers):
    for path in (*API, "socket.io/?EIO=4&transport=polling"):
        assert requests.post(server.url + path, json={}, headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_another_site_can_link_to_the_page_and_load_nothing(serve, host):
    server, handshake = serve("--host", host), "socket.io/?EIO=4&transport=polling"

    def status(path, headers):
        return requests.get(f"http://127.0.0.1:{server.port}/{path}", headers=headers).status_code

    for kind in ("image", "script", "iframe", "empty", "document"):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": kind}
        assert {status(path, headers) for path in (*API, "page/main.js", handshake)} == {403}
        assert status("", headers) == (200 if kind == "document" else 403)
    # Beyond loopback, a browser sends no Sec-Fetch headers over plain HTTP.
    assert status(handshake, {"User-Agent": "Mozilla/5.0"}) == 403
    assert status("", {"User-Agent": "Mozilla/5.0"}) == 200


def test_no_route_obeys_a_link_or_a_form(server):
    for path in API:
        assert requests.get(server.url + path, json={}).status_code == 405
        assert requests.post(server.url + path, data="{}").status_code == 415


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"model": "../secret.keras"}, 404),
        ({"model": ["x"]}, 404),
        ({"target_mph": 1e9}, 400),
        ({"stopped": "yes"}, 400),
        ([], 400),
    ],
)
def test_the_page_cannot_ask_for_nonsense(server, body, status):
    assert requests.post(server.url + "api/control", json=body).status_code == status


def test_beyond_loopback_the_dashboard_needs_its_token_and_the_car_does_not(serve, jpeg):
    server = serve("--host", "0.0.0.0")
    address, token = server.url.split("#token=")
    for given, status in (("", 401), ("wrong", 401), (token, 200)):
        reply = requests.post(address + "api/tick", json={}, headers={"X-Token": given})
        assert reply.status_code == status
    assert {requests.post(address + path, json={}).status_code for path in API} == {401}
    assert ask(server.client(), jpeg)


def test_control_returns_to_the_model_when_the_page_goes_silent(serve, views):
    server, (jpeg, steering) = serve(), views[0]
    client = server.client()

    def taken_over():
        requests.post(server.url + "api/tick", json={"steering": -0.7})
        return ask(client, jpeg).steering == -0.7

    until(taken_over)
    time.sleep(0.55)
    assert ask(client, jpeg).steering == steering


def test_a_second_run_is_named_by_its_own_folder(serve, jpeg):
    for folder in ("run", os.path.join("run", "run-2")):
        server = serve("shipped", "run")
        client = server.client()
        until(lambda s=server, c=client: ask(c, jpeg) and "Recording into" in s.log)
        server.stop()
        assert f"frames in {folder}," in server.log
        assert server.log.endswith(f"Next: copycar video {folder}\n")
