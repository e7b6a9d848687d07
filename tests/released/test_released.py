"""What earlier releases stored still opens whole. The files beside this one must never change."""

from pathlib import Path

import numpy as np
import pytest

import copycar
from drive.control import drivers
from drive.log.reader import as_logged, open_recordings
from model import frames, runtime
from model.card import Source
from model.nets import export
from model.view import View
from training.steering import recipes

FORMAT_1 = Path(__file__).with_name("format-1")
FORMAT_2 = Path(__file__).with_name("format-2")
FORMAT_3 = Path(__file__).with_name("format-3")
FRAME = FORMAT_1 / "run" / "IMG" / "center_2027_01_01_12_00_00_000.jpg"


def test_recording_format_1():
    (run,) = as_logged([FORMAT_1 / "run"])
    assert run.steering.tolist() == [-0.1, 0, 0.1]
    assert (run.throttle.tolist(), run.brake.tolist()) == ([0.5, 0.1, 0], [0, 0, 0.3])
    assert run.speed_mph.tolist() == [14.5, 15.5, 16.5]
    assert run.by_model.tolist() == [True, False, False]
    assert np.diff(run.time_s) == pytest.approx([0.1, 0.1], abs=1e-5)
    assert run.images[0].tolist() == [str(FRAME), "", ""]
    assert open_recordings([FORMAT_1 / "run"])[0].rows.tolist() == [0, 1]


def test_steering_model_format_1():
    network, frame = runtime.load(FORMAT_1 / "steering.keras", "steering"), frames.read(FRAME)
    assert network(frame)[0] == pytest.approx(0.2405, abs=1e-3)
    in_keras = export.load(network.path).predict_on_batch(frame[None])
    assert in_keras.item() == pytest.approx(0.2405, abs=1e-3)
    card = network.card
    assert (card.recipe, card.parent) == ("pursuit", "start.keras")
    assert (card.scores, card.history) == ({"interventions": 0}, {"loss": [0.5, 0.25]})
    assert card.data == [Source("~/laps/driving_log.csv", 1500, [8, 16])]
    assert recipes.of_card(card).view == View(40, 120, 35, 83, 2)


def test_sign_model_format_1():
    network = runtime.load(FORMAT_1 / "signs.keras", "signs")
    assert network(frames.read(FRAME)[40:72, 100:132]) == pytest.approx([0.4506, 0.5494], abs=1e-3)
    assert network.card.settings["classes"] == ["go", "stop"]


def test_recording_format_2():
    (run,) = as_logged([FORMAT_2 / "run"])
    assert run.steering.tolist() == [-0.1, 0, 0.1]
    assert run.by_model.tolist() == [True, False, False]
    assert run.by_coach.tolist() == [False, True, False]
    assert (run.served, run.tracks) == (True, ["jungle 2", "lake 1"])
    assert open_recordings([FORMAT_2 / "run"])[0].rows.tolist() == [0, 1]


def test_steering_model_format_2():
    network, frame = runtime.load(FORMAT_2 / "steering.keras", "steering"), frames.read(FRAME)
    seen = drivers.as_function(network)(frame, 15)
    in_keras = export.load(network.path).predict_on_batch(frame[None])
    assert [network(frame)[0], in_keras.item()] == pytest.approx([-0.089, -0.089], abs=1e-3)
    road = seen.road
    assert road.centre_m[-1] == pytest.approx([2.3356, 1.1461, 27.3291], abs=1e-3)
    numbers = [road.offset_m, road.half_width_m, road.error_m[1], road.line_m[1]]
    assert numbers == pytest.approx([0.0757, 4.1292, 0.3973, 0.3383], abs=1e-3)
    card = network.card
    assert card.data == [Source("./laps/driving_log.csv", 1500, [8, 16], [7, 9])]
    assert (card.settings, card.parameters) == ({"tracks": ["lake 1"]}, 2948)


def test_recording_and_steering_model_format_3():
    (run,), model = as_logged([FORMAT_3 / "run"]), copycar.load(FORMAT_3 / "steering.keras")
    assert (run.steering.tolist(), run.speed_mph.tolist()) == ([-0.1, 0, 0.1], [15] * 3)
    for rig in (run.rig, model.card.rig):
        assert rig.camera.shape == (48, 64, 3)
        assert np.degrees([rig.camera.pitch_rad, rig.vehicle.lock_rad]) == pytest.approx([15, 30])
    frame = frames.read(run.images[0, 0], run.rig.camera)
    in_keras = export.load(model.path).predict_on_batch(frame[None])
    assert [model(frame), in_keras.item()] == pytest.approx([-0.0037, -0.0037], abs=1e-4)
    assert recipes.of_card(model.card).view == View(16, 48, 8, 8, 2, model.card.rig.camera)
    assert (model.card.start, model.card.data[0].rows) == ("own", 102)


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2])
@pytest.mark.slow
def test_an_old_model_is_fine_tuned_and_its_child_names_nobody(folder, recording, tmp_path):
    brief = {"out": tmp_path / "child.keras", "epochs": 1, "epoch_samples": 128}
    child = copycar.load(copycar.fit(f"{recording}@0:60", init=folder / "steering.keras", **brief))
    assert child.card.origin.startswith("Started from random weights")
    assert child.card.origin.endswith("of 1,560 rows in all; fine-tuned from steering.keras.")
    assert "laps" not in child.card.to_json() or folder == FORMAT_2  # whose path is relative
