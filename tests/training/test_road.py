"""The road network: its labels, its loss, its file, and the one that ships."""

from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest

from drive.control import drivers
from drive.control.pursuit import steer_along
from drive.labelling import road_fusion, road_labels
from drive.log.reader import open_recordings
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from model import runtime, store
from model.nets import export, road
from model.prediction import ROAD, as_numbers, as_roads
from model.rig import UNITY_AUTONOMOUS as RIG
from tests.commands import copycar
from tests.truth import road_seen
from training.road import samples
from training.road.making import errors
from training.steering.data.decoded import cached


@pytest.fixture(scope="module")
def shipped():
    return drivers.as_function(runtime.load(None, "steering"))


def true_road(scene, body):
    return road_seen(scene.track, body, RIG, RIG.camera)


@pytest.fixture(scope="module")
def see():
    return export.load(store.shipped("steering")).get_layer(road.INNER).predict_on_batch


@pytest.mark.parametrize("theme", ["lake", "jungle", "mountain"])
def test_the_shipped_network_finds_the_car_on_the_road(shipped, theme):
    scene, rng, wrong = Scene(77, TrackOptions(theme)), np.random.default_rng(0), []
    for along_m in np.linspace(20, scene.track.length_m - 20, 30):
        pose = scene.track.pose_at(along_m - RIG.camera.ahead_m, rng.uniform(-2.5, 2.5))
        body = Body(pose, along_m)
        seen, true = shipped(scene.view(body), 15).road, true_road(scene, body)
        wrong.append([seen.offset_m - true.offset_m, seen.half_width_m - true.half_width_m])
    assert np.median(np.abs(wrong), axis=0).max() < 0.3


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_it_is_unsure_of_a_frame_with_no_road(shipped, grey):
    assert shipped(np.full((160, 320, 3), grey, np.uint8), 15).road.error_m[0] > road_labels.SURE_M


def test_in_plain_keras_the_file_gives_one_number_which_pursues_the_same_line(shipped, scene):
    frames = np.stack([scene.view(Body(scene.track.pose_at(50, x), 52.6)) for x in (-1.5, 1.5)])
    steering = export.load(store.shipped("steering")).predict_on_batch(frames)
    assert steering.shape == (2, 1)
    assert steering[0] > 0.2 and steering[1] < -0.2
    at_15_mph = [shipped(frame, 15.0).steering for frame in frames]
    assert steering[:, 0] == pytest.approx(at_15_mph, abs=0.02)


def test_it_looks_further_at_speed_and_keeps_to_its_line(scene):
    aside = true_road(scene, Body(scene.track.pose_at(0, 1.0), 2.6))
    assert steer_along(aside, 4.5) < 2 * steer_along(aside, 13.4) < 0
    keeping_right = replace(aside, line_m=np.full(9, 1.0))
    assert abs(steer_along(keeping_right, 4.5)) < 0.03


def test_warped_views_keep_labels_that_match_their_pictures(recording, see):
    (frames,) = cached([open_recordings([recording])[0].take(slice(80))], road.VIEW.shrink)
    images, roads = samples.recorded(samples.label(frames, see), 96, np.random.default_rng(0))
    seen = as_roads(see(images))
    assert road_fusion.offsets_m(roads).std() > 0.9
    assert errors(as_numbers(seen), as_numbers(roads))["offset_error_m"] < 0.2
    assert np.median(np.abs(seen["centre_m"] - roads["centre_m"])[:, 4], axis=0).max() < 0.2


def test_mirrored_and_weathered_batches_keep_their_labels(see):
    images, numbers = samples.batch(128, [], 0, np.random.default_rng(5))
    assert errors(see(images), numbers)["offset_error_m"] < 0.3
    flipped = np.stack([cv2.flip(image, 1) for image in images])
    assert errors(see(flipped), numbers)["offset_error_m"] > 1


def test_the_loss_is_least_where_the_stated_error_is_the_real_one(scene):
    true = np.array([astuple(true_road(scene, Body(scene.track.pose_at(0), 2.6)))[:-1]] * 3, ROAD)
    given = true.copy()
    given["centre_m"][..., 0] += 0.5
    given["error_m"] = [[0.25], [0.5], [1.0]]
    numbers = road.keras.Variable(as_numbers(given))
    with export.tf.GradientTape() as tape:
        loss = road.loss(as_numbers(true), numbers.value)
    slopes = as_roads(tape.gradient(loss, numbers.value).numpy())["error_m"][:, 0]
    assert slopes[0] < -0.05 and abs(slopes[1]) < 0.005 and slopes[2] > 0.02


def test_another_rigs_recording_is_refused_before_any_training(own_recording, tmp_path):
    (own_recording / "rig.json").write_text('{"field_of_view_deg": 70}')
    done = copycar("fit-road", own_recording, cwd=tmp_path, code=2)
    assert "has another rig" in done.stderr and "Training" not in done.stderr


@pytest.mark.slow
def test_the_command_makes_a_road_network(recording, tmp_path):
    done = copycar("fit-road", f"{recording}@0:20", "--length", 0.00001, cwd=tmp_path)
    assert "round 3 of 3" in done.stderr
    made = runtime.load(tmp_path / "road.keras", "steering")
    assert made.sees_road
    assert [source.rows for source in made.card.data] == [20]
    assert [path.name for path in tmp_path.iterdir()] == ["road.keras"]
