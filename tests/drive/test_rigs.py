"""Other cars and cameras than Unity's: their file, and each world with them."""

import contextlib
import json
import os
import shutil
from base64 import b64encode
from dataclasses import replace

import cv2
import gymnasium
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import copycar
from copycar.commands.score import _more_laps
from copycar.host.errors import InputError
from copycar.host.video import decoding
from drive.car.state import BadTelemetry, Telemetry
from drive.car.units import MPS_PER_MPH
from drive.closed_loop import weather
from drive.closed_loop.conditions import condition_named
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.control.drivers import Observation
from drive.control.pilot import Pilot
from drive.labelling.road_labels import road_under
from drive.log.reader import open_recordings
from drive.scoring.entrants import Entrant
from drive.scoring.judging import judge
from drive.scoring.rules import Rules
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap, LapStart
from drive.wire.client import Client
from drive.wire.messages import read_telemetry
from model import frames, runtime
from model.rig import RANGES, UNITY_AUTONOMOUS, UNITY_TRAINING, WHOLE_NUMBERS, Rig, read_rig
from tests.commands import ask, until
from tests.stand_ins import InThread, fixed_model

TOY = {
    "width": 161,
    "height": 121,
    "camera_height_m": 0.15,
    "pitch_deg": 15,
    "field_of_view_deg": 110,
}
VAN = {
    "width": 224,
    "height": 224,
    "camera_height_m": 1.6,
    "bonnet_row": 201,
    "side_cameras_m": [-0.5, 0.5],
}
LORRY = {
    "width": 640,
    "height": 480,
    "camera_height_m": 2,
    "field_of_view_deg": 70,
    "wheelbase_m": 4,
}
EACH = pytest.mark.parametrize("said", [TOY, VAN, LORRY], ids=["toy", "van", "lorry"])


@pytest.fixture
def saved(tmp_path):
    def save(said):
        (tmp_path / "car.json").write_text(said if isinstance(said, str) else json.dumps(said))
        return tmp_path / "car.json"

    return save


def through_a_file(rig):
    return Rig.from_json(json.loads(json.dumps(rig.to_json())))


ANY = {
    name: (st.integers if name in WHOLE_NUMBERS else st.floats)(*limits)
    for name, limits in RANGES.items()
    if name not in ("horizon_row", "bonnet_row")
}


@given(st.fixed_dictionaries({}, optional=ANY | {"side_cameras_m": st.just([-0.1, 0.3])}))
def test_any_rig_comes_back_from_its_file_as_it_went(said):
    try:
        rig = Rig.from_json(said)
    except ValueError as error:
        assume("some ground" not in str(error))
        raise
    assert through_a_file(rig) == rig


@pytest.mark.parametrize("rig", [UNITY_TRAINING, UNITY_AUTONOMOUS])
def test_unitys_rigs_are_known_again(rig):
    assert through_a_file(rig) is rig


def test_what_is_left_out_shrinks_with_a_low_camera_and_does_not_grow_with_a_high_one():
    toy, tall = (Rig.from_json({"camera_height_m": height_m}) for height_m in (0.127, 3))
    assert (toy.vehicle.wheelbase_m, toy.camera.ahead_m) == pytest.approx((0.287, 0.26))
    assert tall.vehicle == UNITY_TRAINING.vehicle
    assert (len(toy.cameras), toy.camera.bonnet_row) == (1, 160)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[160, 120]", "names and values"),
        ('{"widht": 160}', "no 'widht'"),
        ('{"width": 160.5}', "width must be a whole number"),
        ('{"width": 160, "width": 320}', "'width' twice"),
        ('{"lock_deg": "25"}', "lock_deg must be a number"),
        ('{"camera_height_m": NaN}', "from 0.02 to 5"),
        ('{"side_cameras_m": [0.8, -0.8]}', "the left and the right"),
        ('{"pitch_deg": 5, "horizon_row": 60}', "only one"),
        ('{"horizon_row": -900}', "pitch from -30 to 60"),
        ('{"bonnet_row": 62}', "some ground"),
        ('{"format": 4}', "newer copycar"),
        ("{}" + " " * 10_000, "over 10,000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_rig_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=f"car.json does not describe a rig: .*{cause}"):
        read_rig(saved(text))


def test_collect_refuses_a_rig_before_it_writes(tmp_path, saved):
    causes = {
        tmp_path / "absent.json": "cannot read the rig",
        tmp_path: "not an ordinary file",
        os.devnull: "not an ordinary file",
        saved({"camera_height_m": 0.05, "half_width_m": 0.1}): "too low for its car",
    }
    for rig, cause in causes.items():
        with pytest.raises(copycar.Error, match=cause):
            copycar.collect(tmp_path / "laps", tracks=1, laps=0.01, rig=rig)
    assert not (tmp_path / "laps").exists()


@EACH
def test_the_shipped_model_takes_the_sharpest_corner(saved, said):
    scene = Scene(1, TrackOptions(rig=saved(said)))
    start = LapStart(scene.track.dirt_m[0] - 20, 1.0, speed_mps=9)
    run = Run(Lap(scene, 9, start=start, to_m=start.along_m + 90), drivers.shipped())
    list(run.steps())
    assert run.frame().shape == (said["height"], said["width"], 3)
    assert (run.interventions, run.world.stalled) == ([], False)
    assert run.mean_offset_m < 0.4
    road = run.driver(Observation(run.frame(), 9, rig=run.rig)).road
    assert road.half_width_m * run.rig.scale == pytest.approx(4, abs=0.4)


@EACH
@pytest.mark.slow
def test_a_recording_keeps_its_rig_and_replays(tmp_path, saved, said):
    options = TrackOptions(rig=saved(said), start=(50, 1.0, 0))
    made = copycar.collect(tmp_path / "run", tracks=1, laps=0.05, **vars(options))
    (recording,) = open_recordings([made.folder])
    assert recording.rig == Scene(1, options).rig
    assert recording.has_image.shape[1] == 1 + len(said.get("side_cameras_m", []))
    assert recording.has_image.all()
    road = road_under(recording)
    assert road.offset_m[[0, -1]] == pytest.approx([1, 0], abs=0.3)
    assert road.half_width_m == pytest.approx(4, abs=0.4)
    models = {"shipped": "shipped", "blind": lambda *_: 0.2}
    film = tmp_path / "run.mp4"
    good, blind = copycar.score(models, made.folder, conditions="plain", video=film).models
    assert good.interventions == 0 < blind.interventions
    with decoding(film) as clip:
        assert clip.width / clip.height == pytest.approx(said["width"] / said["height"], abs=0.01)


@pytest.fixture(scope="module")
def twins(recording, tmp_path_factory):
    """The same frames from a car, and from one a fiftieth of its size."""

    def shrunk(times):
        folder = shutil.copytree(recording, tmp_path_factory.mktemp("twin") / "run")
        said = UNITY_TRAINING.to_json() | {"half_width_m": 0.9}  # Unity's has a second camera
        said |= {
            name: (np.array(said[name]) / times).tolist() for name in said if name.endswith("_m")
        }
        (folder / "rig.json").write_text(json.dumps(said))
        log = open_recordings([folder])[0].take(slice(100, 230))
        # Slowly enough that the planner holds neither back.
        # No row falls just where a push is due, which would leave that to the clock's rounding.
        return replace(log, time_s=np.arange(len(log)) * 0.245, speed_mph=log.speed_mph / 3 / times)

    return shrunk(1), shrunk(50)


@pytest.mark.parametrize("against", ["road", "line"])
def test_a_toy_scores_as_its_full_size_twin_does(twins, against):
    entrants = [Entrant("shipped", drivers.shipped()), Entrant.of_function("blind", lambda *_: 0)]
    rules = Rules(("shadows",), against)
    full, toy = (judge(entrants, [twin], rules).models for twin in twins)
    assert full[0].interventions == 0 < full[1].interventions
    for big, small in ((a.worlds[0], b.worlds[0]) for a, b in zip(full, toy, strict=True)):
        assert small.first.failed_at == big.first.failed_at
        assert small.first.offset_m * 50 == pytest.approx(big.first.offset_m, rel=0.02)
        assert small.interventions_1m == big.interventions_1m
        assert small.settle_s == pytest.approx(big.settle_s, abs=0.3)


@pytest.mark.parametrize("kind", sorted(weather.KINDS.keys() - {"noise", "compression"}))
def test_weather_is_as_strong_at_any_resolution(scene, kind):
    frame, camera = scene.view(Body(scene.track.pose_at(200), 202.6)), UNITY_TRAINING.camera
    fine = Rig.from_json({"width": 960, "height": 480}).camera
    condition = condition_named(kind)
    plain, large = condition.light(frame, camera, 20), cv2.resize(frame, (960, 480))
    reduced = cv2.resize(condition.light(large, fine, 20), (320, 160), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(reduced, plain).mean() < 0.25 * cv2.absdiff(frame, plain).mean()


def test_a_pitch_is_the_same_angle_at_any_resolution():
    coarse, fine = (Rig.from_json({"width": 160 * n, "height": 120 * n}).camera for n in (1, 4))
    pitched = condition_named("pitch").pitched
    assert pitched(fine).pitch_rad == pytest.approx(pitched(coarse).pitch_rad)
    assert pitched(fine).pitch_rad - fine.pitch_rad == pytest.approx(6 / 138.6, rel=0.04)


@pytest.mark.parametrize(
    ("said", "times"),
    [
        ({"wheelbase_m": 5.74}, 2),
        ({"camera_height_m": 2.54}, 0.5),  # its bends are twice as wide as they look
        ({"camera_height_m": 0.127}, 1),
    ],
)
def test_a_model_that_only_steers_takes_the_same_bend_in_another_car(tmp_path, jpeg, said, times):
    driver = drivers.of_network(runtime.load(fixed_model(tmp_path / "m.onnx", 0.05), "steering"))
    seen = Observation(frames.decode(jpeg), 1.0, rig=Rig.from_json(said))
    assert driver(seen).steering == pytest.approx(0.05 * times, rel=0.01)


def test_more_laps_are_suggested_in_the_car_that_was_scored(saved):
    words = _more_laps((1,), TrackOptions("desert", "evening", hard=True, rig=(rig := saved(VAN))))
    assert words[2:] == ["--track", 2, 3, 4, "--theme", "desert", "--hard", "--rig", rig]


def test_the_environment_shows_the_rigs_frames(saved):
    env = gymnasium.make("copycar/Drive-v0", rig=saved(TOY), condition="rain")
    assert env.observation_space.shape == env.reset(seed=0)[0].shape == (121, 161, 3)
    assert env.step((0, 1))[0] in env.observation_space


def test_a_users_function_gets_the_wires_exact_mph(jpeg):
    heard, sent = [], [f"{speed:.4f}" for speed in np.random.default_rng(0).uniform(0, 30, 100)]
    driver, image = drivers.of_function(lambda _, mph: heard.append(mph) or 0), b64encode(jpeg)
    for speed in sent:
        telemetry = read_telemetry({"speed": speed, "image": image})
        Pilot().decide(telemetry, 0.0, driver, 15 * MPS_PER_MPH)
    assert heard == list(map(float, sent))


def test_a_server_steers_by_the_rig_that_the_simulator_names():
    rig, seen = Rig.from_json(VAN), []
    jpeg = frames.encode(np.zeros(rig.camera.shape, np.uint8))
    with (
        InThread(lambda frame, _: seen.append(frame.shape) or 0.25) as server,
        contextlib.closing(Client(server.port)) as client,
    ):
        client.send(client.message(Telemetry(jpeg, 0.0, rig=rig)))
        until(lambda: seen)
    assert seen == [(224, 224, 3)]
    with pytest.raises(BadTelemetry, match="rig"):
        read_telemetry({"speed": "1", "image": "", "rig": "[]"})


def test_a_simulator_that_names_no_rig_is_unity_unless_the_server_is_told(tmp_path, jpeg):
    (tmp_path / "van.json").write_text(json.dumps(VAN))
    van = frames.encode(np.zeros((224, 224, 3), np.uint8))
    for rig, suits, other in ((None, jpeg, van), (tmp_path / "van.json", van, jpeg)):
        with (
            InThread(lambda *_: 0.25, rig=rig) as server,
            contextlib.closing(Client(server.port)) as client,
        ):
            until(lambda: ask(client, suits, 0).steering == 0.25)  # noqa: B023
            ask(client, other, 0)
        assert "--rig" in server.result.faults[0]
