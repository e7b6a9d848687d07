"""The server, with stand-ins for the simulator's forks."""

import base64
import contextlib
import json
import time

import numpy as np
import pytest

import copycar
from copycar.host.errors import InputError
from drive.car.state import Control
from drive.control.pilot import Pilot
from drive.log.reader import as_logged
from drive.sim import car as sim_car
from drive.wire.client import Client
from drive.wire.dialects import UdacityGym
from model import frames
from model.prediction import Prediction
from tests.drive.test_tubs import png
from tests.stand_ins import InThread, api

MPH, MPS = 20.0, 8.9408


def gym(image, lap=1, **changed):
    numbers = {"pos_x": 1.5, "steering_angle": 0, "speed": MPS, "cte": -0.5, "lap": lap}
    texts = {"timestamp": f"{time.time() * 1000:.0f}", "image": image, "semantic_segmentation": ""}
    return "car_telemetry", numbers | texts | changed


def self_oracle(image, lap=1, **changed):
    counts = {"lapNumber": str(lap), "tot_obes": "4", "tot_crashes": "2", "sim_time": "7"}
    return "telemetry", {"image": image, "speed": "20,0000", "cte": "-0,5000"} | counts | changed


def perturbation_drive(image, lap=1, **changed):
    fields = {"image": image, "speed": str(MPS), "cte": "-0.5000", "pos_x": "1,234.5", "track": ""}
    return "telemetry", fields | {"hit": "end_line_collider" if lap > 1 else "none"} | changed


def send(client, event, fields):
    client.send("42" + json.dumps([event, fields]))


def answer(client, *message):
    send(client, *message)
    while (event := client.event(10))[0] not in ("steer", "action"):
        pass
    return event


@contextlib.contextmanager
def connected(*arguments, **options):
    with InThread(*arguments, **options) as server, contextlib.closing(Client(server.port)) as car:
        yield server, car


@pytest.mark.parametrize(
    ("fork", "name", "reply", "crash"),
    [
        (gym, "udacity-gym", "action", None),
        (self_oracle, "SelfOracle", "steer", {"tot_crashes": "3"}),
        (perturbation_drive, "PerturbationDrive", "steer", {"hit": "wall"}),
    ],
)
def test_a_fork_is_steered_stopped_recorded_and_believed(tmp_path, jpeg, fork, name, reply, crash):
    picture = png(frames.decode(jpeg)) if fork is gym else jpeg
    image, speeds = base64.b64encode(picture).decode(), []

    def driver(frame, speed_mph):
        speeds.append(speed_mph)
        return 0.25

    with connected(driver, tmp_path / "run", speed=30) as (server, car):
        event, fields = answer(car, *fork(image))
        assert event == reply and car.control(fields).steering == 0.25
        assert car.control(fields).throttle > 0
        if fork is self_oracle:  # what its C# parses, before it sends another frame
            assert int(fields["max_laps"]) > 100 and int(fields["confidence"]) == 1
            assert float(fields["loss"]) == float(fields["uncertainty"]) == 0
        if not crash:
            send(car, "episode_event", {"key": "collision", "value": ""})
        answer(car, *fork(image, cte="1.25", **crash or {}))
        api(server, "control", stopped=True)
        assert car.control(answer(car, *fork(image, lap=2))[1]).throttle < 0
        time.sleep(1.1)  # so the server need not wait for this car to stand
        server.__exit__()
        assert [event for event, _ in car_events(car) if event != "manual"] == [reply]
    assert speeds == pytest.approx([MPH] * 3)
    departures = "" if fork is perturbation_drive else "0 departures, "  # which it never tells
    assert list(map(str, server.result.reported)) == [
        f"{name} reports 1 lap, {departures}1 crash, and offsets of 0.75 m on average and "
        "1.25 m at most."
    ]
    (run,) = as_logged([tmp_path / "run"])
    assert run.speed_mph == pytest.approx([MPH] * 3) and np.ptp(run.time_s) > 0.003
    assert run.images[0, 0].endswith(".png" if fork is gym else ".jpg")


def car_events(client):
    with contextlib.suppress(OSError):
        while event := client.event(0.2):
            yield event


def test_udacity_gym_is_started_from_its_menu_once(jpeg):
    with connected(lambda frame, mph: 0, track="jungle", weather="foggy") as (_, car):
        wanted = {"track_name": "jungle", "weather_name": "foggy", "daytime_name": "day"}
        assert [car.event(10), car.event(10)] == [("end_episode", {}), ("start_episode", wanted)]
        send(car, *gym(base64.b64encode(jpeg).decode()))
        while (event := car.event(10))[0] != "action":
            assert event[0] in ("manual", "resume_sim")
    with pytest.raises(InputError, match="--weather takes sunny"):
        copycar.drive(weather="fog")


def test_the_right_key_turns_right_in_a_car_whose_steering_is_reversed(tmp_path, jpeg):
    (rig := tmp_path / "rig.json").write_text('{"steering_sign": -1, "steering_trim": 0.1}')
    message = self_oracle(base64.b64encode(jpeg).decode())
    with connected(lambda frame, mph: 0.25, rig=rig) as (server, car):
        answer(car, *message)
        api(server, "tick", steering=0.5, page="a")
        assert car.control(answer(car, *message)[1]).steering == pytest.approx(-0.4)


def test_no_unit_is_guessed(jpeg):
    image = base64.b64encode(jpeg).decode()
    unknown = "telemetry", {"image": image, "speed": "9", "cte": "0.5"}
    for message, cause in ((unknown, "unknown fork"), (gym(image, speed=89408), "decimal commas")):
        with connected(lambda frame, mph: 0.25) as (server, car):
            assert car.control(answer(car, *message)[1]) == Control(0, 0)
        assert cause in server.result.faults[0]


@pytest.mark.parametrize("grade", [0, 0.2, -0.2])
def test_a_car_whose_brakes_end_at_5_mps_is_stopped(scene, monkeypatch, grade):
    monkeypatch.setattr(sim_car, "REVERSE_BELOW_MPS", 5.0)
    car, pilot = sim_car.Car(scene.track), Pilot(reverse_below_mps=UdacityGym.reverse_below_mps)
    car.locate, car.grade, speeds = lambda: None, grade, []
    for step in range(600):
        target_mps = 10.0 if step < 300 else 0.0
        decision = pilot.follow(Prediction(0), abs(car.speed_mps), step / 30, target_mps)
        car.drive(decision.control, 1 / 30)
        speeds.append(abs(car.speed_mps))
    assert speeds[299] == pytest.approx(10, abs=0.2) and max(speeds[-30:]) < 0.3
