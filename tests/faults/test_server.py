"""The server beside clients that misbehave, and on a disk that fails."""

import contextlib
import random
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from drive.car.state import Telemetry
from drive.car.units import MPS_PER_MPH
from drive.log.reader import open_recordings
from drive.wire.client import Client, fragments
from model import frames
from tests.bad_messages import bad_messages
from tests.commands import (
    answers,
    ask,
    capped,
    copycar,
    limited,
    of_a_lone_pilot,
    quiet_events,
    steer_reply,
    until,
)
from tests.processes import WINE, kill, python_of


def memory_mb(server):
    return python_of(server.process).memory_info().rss / 1e6


def test_every_bad_frame_gets_a_safe_reply_and_one_log_line(serve, views):
    server, (jpeg, steering) = serve(), views[0]
    client = server.client()
    ask(client, jpeg)
    for message in bad_messages(jpeg):
        client.send(message)
        control = steer_reply(client)
        assert control.steering == steering
        assert control.throttle <= 0
    assert ask(client, views[1][0]).steering == views[1][1]
    server.stop()
    assert server.log.count("Cannot steer") == 1
    assert "cut short" in server.log


def test_ten_thousand_malformed_messages_leave_a_healthy_client_driving(serve, views):
    server, (jpeg, steering) = serve(), views[0]
    healthy, noisy, rng = server.client(), server.client(), random.Random(0)
    junk = [*bad_messages(jpeg), "42", "4", "9", "42[]", "42{}", "45-", "x", "42[7]", "44"]
    junk = [fragments(text) for text in junk]
    ask(healthy, jpeg)
    before_mb = memory_mb(server)
    for _ in range(200):
        for parts in rng.choices(junk, k=50):
            noisy.send_fragments(parts)
        assert ask(healthy, jpeg).steering == steering
        quiet_events(noisy, 0)
    assert memory_mb(server) < before_mb + 15
    assert "Answered" in server.stop()
    assert "Traceback" not in server.log


def test_a_packet_that_promises_attachments_swallows_no_frame(serve, views):
    client, (jpeg, steering) = serve().client(), views[0]
    ask(client, jpeg)
    client.send('459-["telemetry",{"_placeholder":true,"num":0}]')
    assert ask(client, jpeg).steering == steering


@pytest.mark.parametrize("message", ["5", '421["telemetry",{}]'])
def test_a_client_that_sends_but_never_reads_is_let_go(serve, views, message):
    server, (jpeg, steering) = serve(), views[0]
    healthy, deaf = server.client(), server.client()
    deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    burst, before_mb = b"".join(fragments(message)) * 2000, memory_mb(server)
    with pytest.raises(ConnectionError):
        for _ in range(400):  # for well under the 45 s after which Engine.IO would give up anyway
            deaf.socket.sendall(burst)
            time.sleep(0.05)
            assert ask(healthy, jpeg).steering == steering
    assert ask(healthy, jpeg).steering == steering
    assert memory_mb(server) < before_mb + 30


def test_oversized_messages_are_refused_by_their_header_under_a_memory_cap(serve, jpeg):
    server = serve(preexec_fn=capped("RLIMIT_DATA", 700_000_000))
    before_mb = memory_mb(server)
    for size in (1_000_001, 2**40):
        client = server.client()
        client.socket.sendall(struct.pack("!BBQ4x", 0x81, 0xFF, size))  # and none of its bytes
        with pytest.raises(ConnectionError):
            quiet_events(client, 3)
    client = server.client()
    with pytest.raises(ConnectionError):  # nor can small fragments add up to more
        client.send("42" + "x" * 1_100_000)
        quiet_events(client, 3)
    assert ask(server.client(), jpeg)
    assert memory_mb(server) < before_mb + 15


@pytest.mark.skipif(WINE, reason="Wine opens 70 sockets so slowly that the car falls idle too")
def test_a_newcomer_takes_a_stale_sockets_place_and_never_a_driving_cars(serve, jpeg):
    server = serve()
    car, stalest = server.client(), server.client()
    ask(car, jpeg)
    for _ in range(70):
        server.client()
    assert ask(car, jpeg)
    assert ask(server.client(), jpeg)
    with pytest.raises(ConnectionError):
        quiet_events(stalest, 3)


def test_one_car_more_than_the_limit_is_refused_with_the_reason(serve, jpeg):
    server = serve()
    cars = [server.client() for _ in range(64)]
    for car in cars * 2:
        car.send(car.message(None))
    ask(cars[-1], jpeg)
    with pytest.raises(ConnectionError, match="64 cars are driving"):
        server.client()
    assert ask(cars[0], jpeg)


def test_sockets_that_never_speak_cannot_lock_a_car_out(serve, jpeg):
    server = serve(preexec_fn=capped("RLIMIT_NOFILE", 256))  # as on macOS
    with contextlib.ExitStack() as stack:
        for _ in range(270):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert ask(server.client(), jpeg)


def test_each_of_eight_cars_has_its_own_controller_and_recording(serve, views, tmp_path):
    server = serve("shipped", "run")

    sent = [
        [
            Telemetry(views[number % 2][0], (15 - number / 2) * MPS_PER_MPH, time_s=step / 10)
            for step in range(20)
        ]
        for number in range(8)
    ]
    with ThreadPoolExecutor(8) as pool:
        controls = list(pool.map(lambda own: answers(server.client(), own), sent))
    server.stop()
    assert controls == [of_a_lone_pilot(own) for own in sent]
    recorded = sorted(one.speed_mph.tolist() for one in open_recordings([tmp_path / "run"]))
    assert recorded == [[15 - number / 2] * 20 for number in reversed(range(8))]


def test_a_recording_killed_at_any_moment_is_whole_and_nothing_is_deleted(serve, jpeg, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "mine.txt").write_text("keep")
    rng = random.Random(0)
    for run in range(1, 5):
        server = serve("shipped", "run")
        client = Client(server.port)
        until(lambda s=server, c=client: ask(c, jpeg) and "Recording into" in s.log)
        burst, end_s = fragments(client.message(Telemetry(jpeg, 10))), rng.uniform(0.1, 0.3)
        end_s += time.monotonic()
        while time.monotonic() < end_s:
            client.send_fragments(burst)
            steer_reply(client)
        kill(server.process)
        client.socket.close()
        recordings = open_recordings([tmp_path / "run"])
        assert len(recordings) == run
        for recording in recordings:
            assert recording.by_model.all()
            assert {frames.load(path) for path in recording.images[:, 0]} == {jpeg}
    assert (tmp_path / "run" / "mine.txt").read_text() == "keep"
    assert "a model drove every row" in copycar("fit", "run", cwd=tmp_path, code=2).stderr


@pytest.mark.usefixtures("no_bytecode")
def test_a_full_disk_stops_the_recording_and_not_the_car(serve, jpeg):
    server = serve("shipped", "run", preexec_fn=limited("RLIMIT_FSIZE", 999))
    client = server.client()
    until(lambda: ask(client, jpeg) and "Recording stopped" in server.log)
    assert ask(client, jpeg)
