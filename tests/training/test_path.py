"""The default recipe: the driven path, learnt from nothing."""

from dataclasses import replace

import numpy as np
import pytest

import copycar
from drive.car.outline import road_in_image
from drive.car.vehicle import curvature_from_steering
from drive.control import drivers
from drive.control.plan import planned_mps
from drive.control.pursuit import steer_along
from drive.log.reader import open_recordings
from drive.sim.camera_pose import Body
from model import runtime
from model.nets import keras, path, tf
from model.prediction import PATH_OUTPUTS, STATIONS_M, Road, as_numbers, as_paths
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING, Rig
from training.loop.muon import evened
from training.steering.data.dataset import prepare
from training.steering.data.labels import paths
from training.steering.recipes.path import DRIVEN_PATHS

AXLE_M = UNITY_TRAINING.camera.ahead_m


@pytest.fixture(scope="module")
def log(recording):
    return open_recordings([recording])[0]


@pytest.fixture(scope="module")
def fitted(recording, tmp_path_factory):
    return copycar.fit(recording, out=tmp_path_factory.mktemp("path") / "model.keras")


def steady(log, steering):
    return replace(log, steering=np.full(len(log), steering), speed_mph=np.full(len(log), 22.0))


def frame_at(scene, along_m, right_m=0.0):
    body = Body(scene.track.pose_at(along_m, right_m), along_m + AXLE_M)
    return scene.view(body, UNITY_AUTONOMOUS.camera)


def off_circle_m(found, steering):
    radius_m = 1 / curvature_from_steering(steering, UNITY_TRAINING.vehicle)
    right_m, _, ahead_m = np.moveaxis(found["centre_m"], -1, 0)
    return np.hypot(right_m - radius_m, ahead_m + AXLE_M) - abs(radius_m)


@pytest.mark.parametrize("steering", [0.3, -0.1])
def test_a_steady_wheel_labels_its_circle(log, steering):
    found = paths(steady(log, steering), 0.25)[:-20]
    assert np.abs(off_circle_m(found, steering)).max() < 0.1


def test_where_the_drive_ends_the_path_is_a_guess_and_then_missing(log):
    found = paths(steady(log, 0.2), 0.25)
    assert not found["error_m"][:-40].any()
    assert found["error_m"][-15, 1] == 0 < found["error_m"][-15, -1]
    assert np.isnan(found["centre_m"][-8:, :, 0]).all()


def test_a_log_of_single_rows_has_each_row_s_own_arc(log):
    found = paths(steady(log, 0.2).take(np.arange(0, len(log), 20)), 0.25)
    assert np.abs(off_circle_m(found, 0.2)).max() < 0.01


def test_a_label_is_the_path_as_its_view_sees_it(log):
    labels = DRIVEN_PATHS.label(steady(log, 0.0), UNITY_TRAINING)[:200]
    draw = DRIVEN_PATHS.draw(labels, np.full(200, 0.8), UNITY_TRAINING, np.random.default_rng(0))
    right_m = as_paths(draw.targets)["centre_m"][..., 0] * np.where(draw.mirrored, -1, 1)[:, None]
    yaw_rad, moved_m = draw.yaw_rad[:, None], 0.8 + draw.shift_m[:, None]
    assert 50 < draw.mirrored.sum() < 150
    assert right_m == pytest.approx(
        -moved_m * np.cos(yaw_rad) - STATIONS_M * np.sin(yaw_rad), abs=1e-3
    )


def test_sharp_bends_count_more_and_short_recordings_get_a_full_training(log):
    for steering, times in (0.05, 1), (-0.3, 2), (0.6, 4):
        labels = DRIVEN_PATHS.label(steady(log, steering), UNITY_TRAINING)[:100]
        assert (DRIVEN_PATHS.repeats(labels) == times).all()
    assert DRIVEN_PATHS.steps(100) == DRIVEN_PATHS.steps(1500) < DRIVEN_PATHS.steps(3000)


@pytest.mark.parametrize(("steering", "swapped"), [(0.05, True), (0.3, False)])
def test_scenery_is_swapped_except_in_sharp_bends_and_never_on_the_road_ahead(
    log, steering, swapped
):
    def batch(scenery):
        recipe = replace(DRIVEN_PATHS, scenery=scenery, brightness=(1, 1), shadows=0, tint=0)
        samples = prepare([steady(log, steering)], recipe).training
        return samples.batch(np.arange(0, 200, 5), np.random.default_rng(0))

    (own, labels), (mixed, same_labels) = batch(0.0), batch(1.0)
    changed = (own != mixed).any(axis=3)
    assert (labels == same_labels).all() and not changed[:, 13:, 31:41].any()
    assert changed[:, 0, 31:41].any() == changed[:, -1, 0].any() == swapped


def test_the_pilot_aims_nearer_along_an_unsure_path(log):
    beside = paths(steady(log, 0.0), 0.25)[:1]
    beside["centre_m"][..., 0] = 1

    def steering(error_m):
        beside["error_m"] = error_m
        return steer_along(Road.of(as_numbers(beside)[0]), 13.0)

    assert steering(0.0) == steering(1.0) < steering(4.0) / 2
    assert steering(4.0) == steering(40.0)


def test_the_loss_is_least_where_the_claimed_error_is_the_miss(log):
    true = paths(steady(log, 0.0), 0.25)[:1]

    def slope(claimed_m):
        given = true.copy()
        given["centre_m"][..., 0] += 3
        given["error_m"] = claimed_m
        numbers = tf.Variable(as_numbers(given))
        with tf.GradientTape() as tape:
            loss = path.loss(as_numbers(true), numbers)
        return as_paths(tape.gradient(loss, numbers).numpy())["error_m"]

    assert (slope(2.5) < 0).all() and (slope(3.5) > 0).all()


@pytest.mark.parametrize("shape", [(300, 40), (12, 40)])
def test_muon_evens_out_a_step_and_keeps_its_directions(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    step = left * np.geomspace(1, 0.02, min(shape)) @ right
    lengths = left.T @ evened(tf.constant(1e-4 * step, tf.float32)).numpy() @ right.T
    assert lengths == pytest.approx(np.eye(min(shape)), abs=0.35)


def test_the_default_starts_from_nothing_and_claims_no_edges(fitted, scene):
    network = runtime.load(fitted.path, "steering")
    assert (fitted.recipe, fitted.parent, network.card.outputs) == ("path", "", PATH_OUTPUTS)
    road = drivers.as_function(network)(frame_at(scene, 50), 20.0).road
    assert not network.sees_road and not road.has_edges
    left, line, right = road_in_image(road)
    assert np.isfinite(line).all() and (left == line).all() and (right == line).all()


def test_it_steers_back_to_the_line_in_plain_keras_too(fitted, scene):
    along_m = scene.track.dirt_m[0] - 120
    sides = np.stack([frame_at(scene, along_m, right_m) for right_m in (-1.2, 1.2)])
    plain = keras.models.load_model(fitted.path)(sides).numpy()
    driver = drivers.as_function(runtime.load(fitted.path, "steering"))
    slow, fast = ([driver(frame, mph).steering for frame in sides] for mph in (15.0, 30.0))
    assert plain.shape == (2, 1)
    assert plain[:, 0] == pytest.approx(slow, abs=0.03)
    assert slow[0] - slow[1] > 2 * (fast[0] - fast[1]) > 0.1  # it looks further at speed


def test_it_sees_a_corner_coming_and_would_slow_for_it(fitted, scene):
    track, driver = scene.track, drivers.as_function(runtime.load(fitted.path, "steering"))
    places_m = track.dirt_m[0] + np.arange(-130.0, 200, 5)
    bends = np.abs(track.sample(track.curvatures, places_m + 15))
    sharp, straight = (
        planned_mps(driver(frame_at(scene, at), 30.0).road, 40.0, 25.0, 0.0)
        for at in places_m[[bends.argmax(), bends.argmin()]]
    )
    assert sharp < 0.8 * straight


@pytest.mark.slow
def test_a_negated_log_teaches_the_wrong_turn(fitted, own_recording, scene, tmp_path):
    rows = [row.split(",") for row in (own_recording / "driving_log.csv").read_text().splitlines()]
    negated = [",".join([*row[:3], str(-float(row[3])), *row[4:]]) for row in rows]
    (own_recording / "driving_log.csv").write_text("\n".join(negated))
    wrong = copycar.fit(own_recording, out=tmp_path / "wrong.keras", experiment=True, epochs=2)
    frames = [frame_at(scene, at) for at in scene.track.dirt_m[0] + np.arange(-130, 200, 10)]
    steering = [
        [drivers.as_function(runtime.load(one.path, "steering"))(f, 30.0).steering for f in frames]
        for one in (fitted, wrong)
    ]
    assert np.corrcoef(steering)[0, 1] < -0.5


def test_it_is_fine_tuned_by_its_own_recipe(fitted, recording, tmp_path):
    brief = {"epochs": 1, "epoch_samples": 2000}
    tuned = copycar.fit(f"{recording}@0:150", init=fitted, out=tmp_path / "tuned.keras", **brief)
    card = runtime.load(tuned.path, "steering").card
    assert (card.recipe, card.parent, card.outputs) == ("path", "model.keras", PATH_OUTPUTS)
    assert tuned.grade != "worse"


@pytest.mark.parametrize(
    ("across_deg", "shift_m", "epochs"), [(120, 1.2, 4), (80, 0.88, 5), (30, 0.66, 7)]
)
def test_a_narrow_lens_gets_smaller_moves_and_more_time(across_deg, shift_m, epochs):
    rig = Rig.from_json({"width": 200, "height": 120, "field_of_view_deg": across_deg})
    recipe = DRIVEN_PATHS.through(rig)
    assert (recipe.shift_m, recipe.epochs) == (pytest.approx(shift_m, abs=0.01), epochs)
    assert DRIVEN_PATHS.through(UNITY_TRAINING) == DRIVEN_PATHS
