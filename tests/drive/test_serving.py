"""`copycar.drive` and `copycar.demo`, users' own drivers, and how a server starts and ends."""

import contextlib
import errno
import gc
import math
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

import copycar
from copycar.status_line import StatusLine
from drive.car.outline import path_in_image
from drive.car.state import Control, Telemetry
from drive.car.units import mph
from drive.control.drivers import Observation
from drive.server import app, deadline, latch, process
from drive.sim.player import Player
from drive.wire import tuning
from drive.wire.client import Client, fragments
from drive.wire.fragments import PONG
from model.prediction import Prediction
from model.rig import UNITY_TRAINING
from tests.commands import ask, steer_reply, until
from tests.processes import WINDOWS, kill, press_ctrl_c
from tests.stand_ins import InThread, StillCar, api, fixed_model, free_port


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("jpeg")  # drawing it compiles the simulator, which the car must not await
def test_ctrl_c_brings_the_car_to_rest_and_it_stays_there(serve, scene):
    server = serve("--speed", 25)
    player = Player(scene, lambda: Client(server.port), fast=False)
    threading.Thread(target=player.play, args=(1,), daemon=True).start()
    until(lambda: mph(player.car.speed_mps) > 8, 60)
    press_ctrl_c(server.process)
    assert server.process.wait(30) == 0
    player.stopping = True
    assert mph(player.car.speed_mps) < 1
    assert "Stopping the car" in server.log


def test_a_second_ctrl_c_quits_at_once_with_the_throttle_lifted(serve, jpeg):
    server = serve("--speed", 25)
    with contextlib.closing(StillCar(server.port, jpeg, speed_mph=20)) as car:
        until(lambda: car.controls and car.controls[-1].throttle > 0)
        press_ctrl_c(server.process)
        until(lambda: car.controls[-1].throttle < 0)
        press_ctrl_c(server.process)
        assert server.process.wait(app.PARKING_S / 2) == 0
        until(lambda: car.controls[-1].throttle == 0)


def test_a_car_that_never_slows_cannot_keep_the_server_from_ending(jpeg, monkeypatch):
    monkeypatch.setattr(app, "PARKING_S", 0.5)
    with InThread() as server:
        car = StillCar(server.port, jpeg, speed_mph=20)
        car.next_controls(2)
    until(lambda: car.controls[-1].throttle == 0)
    car.close()


def test_ctrl_c_ends_a_server_whose_driver_hangs(jpeg, monkeypatch):
    monkeypatch.setattr(app, "PARKING_S", 0.0)
    monkeypatch.setattr(app, "ENDING_S", 0.0)
    frames, freed = iter(range(3)), threading.Event()

    def driver(frame, speed_mph):
        if next(frames, None) is None:
            signal.raise_signal(signal.SIGINT)
            freed.wait(60)
        return 0.1, 0.9

    with contextlib.closing(StillCar(port := free_port(), jpeg)) as car:
        copycar.drive(driver, port=port)
        until(lambda: car.controls[-1].throttle == 0)
    freed.set()


def test_a_driver_that_hangs_stops_the_car_until_it_answers_again(jpeg):
    free = threading.Event()

    def driver(frame, speed_mph):
        free.wait(60)
        return 0.125, 0.875

    free.set()
    with InThread(driver) as server, contextlib.closing(StillCar(server.port, jpeg)) as car:
        car.steers(0.125)
        free.clear()
        try:
            until(lambda: car.controls[-1].throttle < 0)
            assert car.controls[-1].steering == 0.125
            assert "too long" in api(server, "tick")["fault"]
        finally:
            free.set()
        until(lambda: car.controls[-1].throttle == 0.875)
    assert server.result.faults == ["the driver is taking too long over a frame"]


def test_one_slow_call_earns_a_driver_no_longer_hang(monkeypatch):
    monkeypatch.setattr(deadline, "USUAL_S", 0.05)
    monkeypatch.setattr(deadline, "SLOWEST_S", 0.2)
    waits = iter([0.6, 0.5])
    driver = deadline.WithDeadline(lambda seen: time.sleep(next(waits)))
    with contextlib.closing(driver):
        driver(Observation(None, 0.0))
        with pytest.raises(copycar.Error, match="too long"):
            driver(Observation(None, 5.0))


def test_quitting_as_a_driver_hangs_still_brakes(jpeg):
    stop, freed = threading.Event(), threading.Event()

    def driver(frame, speed_mph):
        if car.controls:
            stop.set()
            freed.wait(60)
        return 0.125, 0.875

    with contextlib.closing(StillCar(port := free_port(), jpeg)) as car:
        options = {"port": port, "stop": stop}
        serving = threading.Thread(target=copycar.drive, args=[driver], kwargs=options)
        serving.start()
        try:
            until(lambda: car.controls and car.controls[-1].throttle < 0)
        finally:
            freed.set()
    serving.join()


@pytest.mark.parametrize(("speed_mph", "missed"), [(0, 0), (10, 1)])
def test_a_driver_that_is_always_slow_still_drives(jpeg, speed_mph, missed):
    def driver(frame, speed_mph):
        time.sleep(1.2)
        return 0.125

    with InThread(driver) as server, contextlib.closing(Client(server.port)) as client:
        until(lambda: ask(client, jpeg, speed_mph).steering == 0.125)
        assert ask(client, jpeg, 10).steering == 0.125
    assert len(server.result.faults) == missed  # a car that has yet to move can wait


def test_ctrl_c_while_w_is_held_says_so_and_brakes_once_it_is_let_go(serve, jpeg):
    server = serve()
    with contextlib.closing(StillCar(server.port, jpeg)) as car:
        car.next_controls(2)
        car.manual = True
        until(lambda: "W or S is held" in server.log)
        press_ctrl_c(server.process)
        until(lambda: "Let go of W or S" in server.log, 5)
        car.manual = False
        until(lambda: car.controls[-1].throttle < 0)
        car.speed_mph = 0
        assert server.process.wait(20) == 0
    assert "rolling" not in server.log


def test_a_car_that_is_left_rolling_is_named(jpeg, monkeypatch, capsys):
    monkeypatch.setattr(app, "PARKING_S", 0.5)
    with InThread() as server:
        car = StillCar(server.port, jpeg)
        car.manual = True
        until(lambda: api(server, "tick")["state"] == "manual")
    car.close()
    assert "may still be rolling" in capsys.readouterr().err


@pytest.mark.parametrize("change", [{"stopped": True}, {"target_mph": 0}])
def test_a_stopped_car_gets_no_throttle_from_the_next_server_until_go(serve, jpeg, change):
    server = serve(port=free_port())
    api(server, "control", **change)
    kill(server.process)
    with contextlib.closing(StillCar(server.port, jpeg, speed_mph=0)) as car:
        server = serve(port=server.port)
        car.next_controls(10)
        assert {control.throttle for control in car.controls} == {0}
        until(lambda: "Click Go" in server.log)
        api(server, "control", stopped=False)
        until(lambda: car.controls[-1].throttle > 0)
    server.stop()
    assert not api(serve(port=server.port), "tick")["stopped"]


def test_a_stop_lapses_unless_its_car_is_still_there(jpeg, monkeypatch):
    monkeypatch.setattr(app, "RECONNECTING_S", 0.2)
    monkeypatch.setattr(latch.Latch, "is_set", lambda _: True)
    with InThread() as server:
        until(lambda: not api(server, "tick")["stopped"])
        with contextlib.closing(StillCar(server.port, jpeg, speed_mph=0)) as car:
            until(lambda: car.controls and car.controls[-1].throttle > 0)


def test_yesterdays_stop_is_forgotten(monkeypatch):
    kept, tomorrow_s = latch.Latch(free_port()), time.time() + 12 * 3600
    kept.set(True)
    assert kept.is_set()
    monkeypatch.setattr(time, "time", lambda: tomorrow_s)
    assert not kept.is_set()


def test_a_function_steers_and_may_press_the_pedals(jpeg):
    seen = []

    def driver(frame, speed_mph):
        seen.append((frame.shape, speed_mph))
        return -0.25, 0.625

    with InThread(driver, "run") as server, contextlib.closing(Client(server.port)) as client:
        control = ask(client, jpeg, 20)
        api(server, "control", stopped=True)
        assert ask(client, jpeg, 20).throttle < 0
    assert (control.steering, control.throttle) == (-0.25, 0.625)
    assert seen[0] == ((160, 320, 3), 20)
    result = server.result
    assert (result.model, result.frames, result.recordings) == ("driver()", 2, [Path("run")])
    assert repr(result).startswith("Answered 2 frames")


@pytest.mark.slow
def test_the_example_driver_drives_a_lap():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "own_driver.py")
    demo = copycar.demo(example["follow_the_grey"], fast=True)
    assert demo.clean
    assert demo.laps.mean_offset_m < 0.5


def raising(frame, speed_mph):
    return 1 / 0


@pytest.mark.parametrize(
    ("driver", "why"),
    [
        (raising, "raised ZeroDivisionError: division by zero (test_serving.py, line"),
        (lambda frame, speed_mph: sys.exit(3), "raised SystemExit: 3"),
        (lambda frame: 0.0, "takes 1 positional argument but 2 were given"),
        (lambda frame, speed_mph: None, "this one gave None"),
        (lambda frame, speed_mph: frame, "a driver returns steering"),
        (lambda frame, speed_mph: Prediction("left"), "raised TypeError"),
        (lambda frame, speed_mph: (0.0, math.inf), "throttle is not finite"),
    ],
)
def test_a_driver_that_fails_stops_the_car_and_says_why(driver, why, jpeg, capsys):
    with InThread(driver) as server, contextlib.closing(Client(server.port)) as client:
        controls = [ask(client, jpeg, 14, step / 10) for step in range(10)]
        assert why in api(server, "tick")["fault"]
    assert max(control.throttle for control in controls) <= 0
    assert controls[-1].throttle < 0
    assert why in str(server.result)
    said = capsys.readouterr().err
    assert why in said
    assert said.count("return 1 / 0") == (driver is raising)


def process_settings():
    handlers = [signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM)]
    return sys.getswitchinterval(), gc.get_freeze_count(), handlers, dict(os.environ)


def test_serving_again_and_again_leaves_the_process_as_it_was(jpeg):
    def twice_at_once():
        with InThread() as first, InThread() as second:
            for server in (first, second):
                with contextlib.closing(Client(server.port)) as client:
                    assert ask(client, jpeg)
                api(server, "models")
        copycar.drive(port=first.port, seconds=0)  # on the main thread, and the port is free
        gc.collect()

    before = process_settings()
    twice_at_once()
    me, threads = psutil.Process(), threading.active_count()
    open_files = me.num_handles if os.name == "nt" else me.num_fds
    files = open_files()
    twice_at_once()
    assert process_settings() == before
    until(lambda: threading.active_count() <= threads and open_files() <= files)


def test_a_thread_that_is_the_first_to_serve_can_be_joined():
    script = (
        "import copycar, threading\n"
        "thread = threading.Thread(target=lambda: print(copycar.drive(port=0, seconds=0)))\n"
        "thread.start()\n"
        "thread.join()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.stdout.strip() == b"No frames arrived."


def test_it_runs_in_a_notebook_beside_a_users_own_drive_py(tmp_path):
    (tmp_path / "drive.py").write_text("raise SystemExit('this is the stock server')")
    cell = "import copycar\ncopycar.demo(lambda frame, speed_mph: 1.0, fast=True, seconds=2)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, timeout=120).execute()
    *notes, result = notebook.cells[0].outputs
    assert "Dashboard: http://" in "".join(note.text for note in notes)
    assert "Departures from the road" in result.data["text/html"]


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: copycar.drive(7), "path"),
        (lambda: copycar.drive("absent.keras"), "no model file"),
        (lambda: copycar.drive(port=70_000), "--port must be"),
        (lambda: copycar.demo(colour="red"), "no option 'colour'"),
        (lambda: copycar.demo(theme="moon"), "no theme 'moon'"),
    ],
)
def test_bad_arguments_raise_the_one_error(call, why):
    with pytest.raises(copycar.Error, match=why):
        call()


def test_drive_loads_no_numba(serve, jpeg):
    server = serve()
    assert ask(server.client(), jpeg)
    for route in ("tick", "models", "recordings"):
        api(server, route)
    if sys.platform == "linux":
        assert not any("numba" in m.path for m in psutil.Process(server.process.pid).memory_maps())


def test_a_model_that_gives_nan_never_replaces_a_good_one(jpeg, tmp_path):
    fixed_model(tmp_path / "nan.onnx", math.nan)
    with (
        InThread(fixed_model(tmp_path / "good.onnx", 0.25)) as server,
        contextlib.closing(Client(server.port)) as client,
    ):
        api(server, "control", model="nan.onnx")
        until(lambda: "not a finite number" in api(server, "tick")["model"]["problem"])
        assert ask(client, jpeg).steering == 0.25
        fixed_model(tmp_path / "good.onnx", math.nan)
        until(lambda: "the earlier good.onnx" in api(server, "tick")["model"]["problem"])
        assert ask(client, jpeg).steering == 0.25


def test_the_path_is_drawn_for_the_camera_of_autonomous_mode(jpeg):
    with InThread(lambda *_: 0.0) as server, contextlib.closing(Client(server.port)) as client:
        ask(client, jpeg)
        (left, _) = api(server, "tick")["frame"]["model"]
    assert left[-1][1] == pytest.approx(path_in_image(0.0, UNITY_TRAINING)[0, -1, 1] - 4.5, abs=0.2)


@pytest.mark.parametrize("platform", ["win32", "darwin"])
@pytest.mark.parametrize(("theirs", "ours"), [("0.0.0.0", "127.0.0.1"), ("127.0.0.1", "0.0.0.0")])
def test_a_port_held_on_another_address_is_in_use(platform, theirs, ours, monkeypatch):
    def bind(_, address):
        """As those systems do: only the very same address is taken."""
        if address == (theirs, 4567):
            raise OSError(errno.EADDRINUSE, "Address already in use")

    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(socket.socket, "bind", bind)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: "a listener")
    assert process.listen(ours, 4568) == "a listener"
    with pytest.raises(copycar.Error, match="4567 is in use"):
        process.listen(ours, 4567)


@pytest.mark.skipif(not WINDOWS, reason="other systems can wait for less")
def test_windows_gets_a_switch_interval_that_it_can_wait_for():
    with process.without_pauses():
        assert int(sys.getswitchinterval() * 1000) == 1


def test_without_quick_acks_a_stalled_frame_is_sent_something_to_carry_one(jpeg, monkeypatch):
    monkeypatch.setattr(tuning, "ACKS_AT_ONCE", False)
    with InThread() as server, contextlib.closing(Client(server.port)) as client:
        ask(client, jpeg)
        first, *rest = fragments(client.message(Telemetry(jpeg, 10)))
        client.send_fragments([first])
        until(lambda: client._websocket.recv_frame().opcode == PONG)
        client.send_fragments(rest)
        assert steer_reply(client)


def test_escape_codes_in_a_name_do_not_reach_the_terminal(capsys):
    line = StatusLine()
    line.open()
    line.say("Now driving with \x1b[2Jm.keras.")
    line.close()
    assert capsys.readouterr().err == "Now driving with \\x1b[2Jm.keras.\n"


def test_driving_by_hand_in_the_simulator_gives_no_rows_and_the_model_then_resumes(scene):
    with InThread(None, "run") as server:
        player = Player(scene, lambda: Client(server.port), fast=False)
        player.manual = Control(0.0, 1.0)
        threading.Thread(target=player.play, args=(1,), daemon=True).start()
        until(lambda: mph(player.car.speed_mps) > 5)
        news = api(server, "tick")
        assert (news["state"], news["recording"]["frames"]) == ("manual", 0)
        player.manual = None
        until(lambda: api(server, "tick")["recording"]["frames"])
        assert api(server, "tick")["state"] == "driving"
        player.stopping = True


def test_stop_outlasts_the_patience_of_simulate(scene):
    with InThread(lambda *_: 0.0) as server:
        api(server, "control", stopped=True)
        player = Player(scene, lambda: Client(server.port), fast=True)
        threading.Thread(target=player.play, args=(1,), daemon=True).start()
        until(lambda: player.car.time_s > 25 or player.result.gave_up, 180)
        api(server, "control", stopped=False)
        until(lambda: mph(player.car.speed_mps) > 5 or player.result.gave_up)
        player.stopping = True
    assert not player.result.gave_up
