"""Pilots for Donkeycar, and pilots from it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import copycar
from copycar.host.errors import InputError
from copycar.host.files import Output
from drive.car.units import MPS_PER_MPH
from drive.control import drivers
from drive.log.pace import after_tuning, how_driven
from drive.log.reader import as_logged, open_recordings
from model import runtime
from model.card import VIEW, Card, Driving
from model.nets import export, keras, tf
from model.nets.preprocessing import reduce
from model.prediction import PATH, PATH_OUTPUTS, ROAD, ROAD_OUTPUTS, STATIONS_M, as_numbers
from model.rig import Rig
from model.view import View
from tests.drive.test_tubs import record, tub

TOY = Rig.from_json({"width": 64, "height": 48, "camera_height_m": 0.15, "pitch_deg": 20})
CAR = replace(TOY, vehicle=replace(TOY.vehicle, lock_rad=-0.4, trim=0.1))
DRIVING = Driving(CAR, speed_mph=2.5, throttle=-0.4, corner_throttle=-0.3, corner_per_m=0.04)
FRAMES = runtime.made_up_images(TOY.camera.shape, 40)


def saved(path, usual, spread, outputs, driving=DRIVING, view=None):
    """A network whose numbers scatter about `usual`, by what it sees."""
    frame = keras.Input(TOY.camera.shape)
    x = reduce(frame, replace(view, camera=TOY.camera)) if view else frame
    x = keras.layers.Flatten()(keras.layers.AveragePooling2D(8 if view else 16)(x / 50 - 2.5))
    dense = keras.layers.Dense(len(usual))
    model = keras.Model(frame, dense(x))
    scatter = np.random.default_rng(0).normal(size=(x.shape[1], len(usual))) * spread / 2
    dense.set_weights([scatter, np.array(usual)])
    settings = {"view": {name: getattr(view, name) for name in VIEW}} if view else {}
    card = Card("steering", "path", [], settings, outputs=outputs, rig=TOY, driving=driving)
    export.save(model, card, Output(path), FRAMES[:2])
    return path


def straight_then(kind, curvature):
    """The steering, and a line that begins to bend 13 m ahead."""
    line, bent_m = np.zeros(1, kind), (STATIONS_M - 13).clip(min=0)
    line["centre_m"][..., 0], line["centre_m"][..., 2] = curvature * bent_m**2 / 2, STATIONS_M
    line["error_m"] = 1.5
    return [0, *as_numbers(line)[0]]


def on_the_car(pilot, frames=FRAMES):
    """Steering and throttle for each frame. Donkeycar's versions order outputs in three ways."""
    interpreter = Interpreter(model_content=pilot.read_bytes())
    signed = {"inputs": ["img_in"], "outputs": ["n_outputs0", "n_outputs1"]}
    assert interpreter.get_signature_list() == {"serving_default": signed}
    ends = interpreter.get_output_details()
    assert [one["name"] for one in ends] == signed["outputs"] and ends[0]["index"] < ends[1][
        "index"
    ]
    run = interpreter.get_signature_runner()
    said = [run(img_in=(frame[None] / 255).astype("f4")) for frame in frames]
    return np.array([[one[name][0][0] for name in signed["outputs"]] for one in said]).T


@pytest.mark.parametrize(
    ("usual", "outputs"),
    [
        (straight_then(PATH, 0.03), PATH_OUTPUTS),
        (straight_then(ROAD, 0.03), ROAD_OUTPUTS),
        ([0], {}),
    ],
    ids=["path", "road", "direct"],
)
def test_a_pilot_steers_as_its_model_does_in_the_cars_own_units(tmp_path, usual, outputs):
    model = saved(tmp_path / "model.keras", usual, 0.4, outputs)
    pilot = copycar.export(model, tmp_path / "pilot.tflite", for_="donkeycar")
    drive = drivers.of_network(runtime.load(model, "steering"))
    seen = [drivers.Observation(frame, 2.5 * MPS_PER_MPH, rig=CAR) for frame in FRAMES]
    expected = np.clip([drive(one).steering for one in seen], -1, 1)
    steering, throttle = on_the_car(pilot.path)
    assert expected.std() > 0.02 and steering == pytest.approx(expected, abs=1e-4)
    assert (np.abs(throttle + 0.35) <= 0.05001).all()
    again = drivers.of_network(runtime.load(pilot.path, "steering"))
    assert [again(one).steering for one in seen] == pytest.approx(expected, abs=1e-4)
    assert "IMAGE_W = 64" in str(pilot)


@pytest.mark.parametrize(("curvature", "throttle"), [(0, -0.4), (-0.1, -0.3)])
def test_the_throttle_eases_before_the_wheel_turns(tmp_path, curvature, throttle):
    model = saved(tmp_path / "model.keras", straight_then(PATH, curvature), 0, PATH_OUTPUTS)
    pilot = copycar.export(model, tmp_path / "pilot.tflite", for_="donkeycar")
    assert on_the_car(pilot.path)[:, 0] == pytest.approx([CAR.vehicle.trim, throttle], abs=1e-5)


def test_no_throttle_is_made_up(tmp_path):
    model = saved(tmp_path / "a.keras", [0], 0.4, {}, None)
    pilot = copycar.export(model, tmp_path / "a.tflite", for_="donkeycar")
    assert not on_the_car(pilot.path)[1].any() and "always 0" in str(pilot)


@pytest.mark.parametrize(
    ("camera", "view"),
    [
        ({"width": 48, "height": 40, "pitch_deg": 30, "bonnet_row": 30}, View(16, 48, 16, 32, 2)),
        ({"width": 252, "height": 132, "camera_height_m": 2}, View(16, 48, 16, 48, 2)),
        ({"width": 64, "height": 48, "pitch_deg": 10}, None),
    ],
    ids=["coarser", "finer and higher", "pitched, with no view on its card"],
)
def test_a_pilot_redraws_frames_for_a_model_of_another_camera(tmp_path, camera, view):
    rig, usual = Rig.from_json(camera), straight_then(ROAD, 0.03)
    driving = replace(DRIVING, rig=rig, speed_mph=20)
    model = saved(tmp_path / "model.keras", usual, 0.6, ROAD_OUTPUTS, driving, view)
    pilot = copycar.export(model, tmp_path / "pilot.tflite", for_="donkeycar")
    size = rig.camera.shape[1::-1]
    smooth = [cv2.resize(one[::16, ::16], size, interpolation=cv2.INTER_CUBIC) for one in FRAMES]
    drive = drivers.of_network(runtime.load(model, "steering"))
    seen = [drivers.Observation(frame, 20 * MPS_PER_MPH, rig=rig) for frame in smooth]
    expected = np.clip([drive(one).steering for one in seen], -1, 1)
    assert on_the_car(pilot.path, smooth)[0] == pytest.approx(expected, abs=expected.std() / 10)
    assert f"IMAGE_W = {size[0]}, IMAGE_H = {size[1]}" in str(pilot)
    assert runtime.load(pilot.path, "steering").rig == rig


def test_a_short_correction_does_not_replace_the_cars_trim_and_throttle():
    crawling = replace(DRIVING, rig=TOY, speed_mph=1, throttle=-0.2)
    moved = replace(crawling, rig=Rig((TOY.camera.with_horizon_at(0),), TOY.vehicle))
    assert after_tuning(DRIVING, crawling, rows=200) == DRIVING
    assert after_tuning(DRIVING, crawling, rows=2000) == crawling
    assert after_tuning(DRIVING, moved, rows=200) == moved
    assert after_tuning(None, crawling, rows=200) == crawling


def test_the_owners_throttle_is_found_in_its_own_sign_though_it_came_in_pulses(tmp_path):
    records = [record(at, user__throttle=-0.8 * (at % 2), user__angle=0.2) for at in range(80)]
    (read,) = as_logged([tub(tmp_path, records)])
    driving = how_driven([replace(read, rig=TOY, speed_mph=np.full(80, 3.0))])
    assert (driving.throttle, driving.corner_throttle) == pytest.approx((-0.4, -0.34), abs=0.02)
    assert (driving.speed_mph, driving.rig) == (3, TOY)


def test_unitys_throttle_is_not_kept(recording):
    assert how_driven(open_recordings([recording])) is None


@pytest.mark.parametrize("ending", [".h5", ".tflite"])
@pytest.mark.parametrize(
    "heads", [{"n_outputs0": 1, "n_outputs1": 1}, {"angle_out": 15, "throttle_out": 20}]
)
@pytest.mark.slow
def test_donkeycars_own_pilots_steer_as_they_are(tmp_path, heads, ending):
    keras.utils.set_random_seed(0)
    image = keras.Input(TOY.camera.shape, name="img_in")
    x = keras.layers.Flatten()(keras.layers.AveragePooling2D(8)(image))
    x = keras.layers.Rescaling(8, -4)(x)
    ends = [
        keras.layers.Dense(size, "softmax" if size > 1 else None, name=name)(x)
        for name, size in heads.items()
    ]
    model, path = keras.Model(image, ends), tmp_path / f"pilot{ending}"
    if ending == ".h5":
        model.save(path)
    else:
        spec = tf.TensorSpec((1, *TOY.camera.shape), name="img_in")
        function = tf.function(model, input_signature=[spec])
        concrete = [function.get_concrete_function()]
        path.write_bytes(
            tf.lite.TFLiteConverter.from_concrete_functions(concrete, function).convert()
        )
    said = np.asarray(model(FRAMES / 255)[0])
    expected = said[:, 0] if "n_outputs0" in heads else said.argmax(axis=1) / 7 - 1
    drive = drivers.of_network(runtime.load(path, "steering"))
    steering = [drive(drivers.Observation(frame, 1.0, rig=CAR)).steering for frame in FRAMES]
    assert expected.std() > 0.1 and steering == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="a Donkeycar pilot already"):
        copycar.export(path, tmp_path / "again.tflite", for_="donkeycar")
