import os
from dataclasses import replace

import numpy as np
import pytest

from copycar.host import cache
from copycar.host.errors import InputError
from drive.log.path import runs
from drive.log.reader import open_recordings
from model import frames
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING
from model.view import View
from training.steering.data.dataset import prepare
from training.steering.data.decoded import cached
from training.steering.data.labels import aims, steering_towards
from training.steering.data.preview import preview
from training.steering.data.split import held_out
from training.steering.recipes import RECIPES, with_settings
from training.steering.recipes.direct import Pursuit


def test_the_cache_is_reused_and_notices_a_changed_image(own_recording):
    def files():
        return {path: path.stat().st_ino for path in cache.shared().root.glob("frames/*/pixels")}

    recordings = open_recordings([own_recording])
    before, made = cached(recordings, 2)[0].frame(5, 1).copy(), files()
    cached(recordings, 2)
    assert made and files() == made
    with open(recordings[0].images[5, 1], "wb") as file:
        file.write(frames.encode(np.zeros((160, 320, 3), np.uint8)))
    assert before.mean() > 50
    assert cached(recordings, 2)[0].frame(5, 1).max() == 0


def test_frames_beyond_the_caches_limit_give_the_same_batches(
    own_recording, monkeypatch, tmp_path, capsys
):
    (whole,) = open_recordings([own_recording])
    with open(whole.images[250, 0], "r+b") as file:  # damage that only decoding shows
        file.seek(2000)
        file.write(b"\xff\xd0" * 50)
    halves = [whole.take(slice(200)), whole.take(slice(200, None))]

    def batch():
        samples = prepare(halves, Pursuit()).training
        return samples, samples.batch(np.arange(len(samples)), np.random.default_rng(0))[0]

    expected = batch()[1]
    monkeypatch.setenv("COPYCAR_CACHE", str(tmp_path))
    monkeypatch.setenv("COPYCAR_CACHE_GB", "0.03")
    samples, images = batch()
    assert (images == expected).all()
    assert not samples.sources[1].usable[50, 0]
    assert "has no room for 0.02" in capsys.readouterr().err
    assert 20e6 < sum(path.stat().st_size for path in cache.shared().root.rglob("*")) < 30e6
    os.remove(whole.images[300, 0])
    with pytest.raises(InputError, match="was whole when training began"):
        samples.sources[1].frame(100, 0)


def test_a_few_bad_images_are_named_and_skipped_and_many_are_an_error(own_recording, capsys):
    recordings = open_recordings([own_recording])
    images = recordings[0].images
    os.remove(images[3, 0])
    os.truncate(images[4, 0], 900)
    os.remove(images[5, 1])
    samples = prepare(recordings, RECIPES["compact"]).training
    assert samples.row[:5].tolist() == [0, 1, 2, 5, 6]
    assert (
        samples.batch(np.full(40, 3), np.random.default_rng(0))[0].mean(axis=(1, 2, 3)).min() > 20
    )
    warning = capsys.readouterr().err
    assert "skipping 3 " in warning
    assert f"{os.path.basename(images[4, 0])} is cut short" in warning
    for path in images[10:300, 0]:
        os.remove(path)
    with pytest.raises(InputError, match="292 of the"):
        prepare(recordings, Pursuit())


def test_validation_is_whole_blocks():
    assert [rows.stop - rows.start for rows in runs(held_out(4800, 0.1))] == [120] * 4
    assert not held_out(500, 0).any()


def test_pilotnet_splits_three_ways(recording):
    dataset = prepare(open_recordings([recording]), RECIPES["pilotnet"])
    parts = [set(part.row) for part in (dataset.training, dataset.validation, dataset.test)]
    total = len(set.union(*parts))
    assert [len(part) / total for part in parts] == pytest.approx([0.9, 0.075, 0.025], abs=0.004)


@pytest.fixture
def straight(recording):
    one = open_recordings([recording])[0].take(slice(200))
    return replace(one, steering=np.zeros(200), speed_mph=np.full(200, 25.0))


def labels(recording, right_m=0.0, yaw_rad=0.0):
    ones = np.ones(len(recording))
    return steering_towards(
        aims(recording, 1.0, 0.6), right_m * ones, yaw_rad * ones, 0.35, recording.rig
    )[40:150]


def test_labels_steer_back_to_the_path(straight):
    assert labels(straight) == pytest.approx(0, abs=1e-6)
    assert (labels(straight, right_m=1) < -0.05).all()
    assert (labels(straight, yaw_rad=-0.05) > 0.03).all()


def test_labels_hold_a_steady_curve_and_iron_out_key_presses(straight):
    assert labels(replace(straight, steering=np.full(200, 0.2))) == pytest.approx(0.2, abs=0.01)
    tapped = labels(replace(straight, steering=np.resize([0.6, 0, 0, 0, 0, 0], 200)))
    assert tapped == pytest.approx(0.1, abs=0.03)


def test_no_label_looks_across_a_pause_or_a_stop(straight):
    later = np.arange(200) >= 100
    turning = replace(straight, steering=later * 0.8)
    paused = replace(turning, time_s=straight.time_s + later * 5)
    stopped = replace(turning, speed_mph=np.where(np.arange(200) == 100, 0, 25.0))
    for recording in (paused, stopped):
        before = labels(recording)[:60]
        assert np.nanmax(np.abs(before)) < 1e-6
        assert np.isnan(before[-3:]).all()


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_centre_only_log_without_times_still_gives_true_labels(own_recording, shuffled):
    (original,) = open_recordings([own_recording])
    order = np.random.default_rng(0).permutation(len(original)) if shuffled else original.rows
    with (own_recording / "driving_log.csv").open("w") as log:
        for at in order:
            os.rename(original.images[at, 0], own_recording / f"{at}.jpg")
            log.write(f"{at}.jpg,{original.steering[at]:.4f},1,0,{original.speed_mph[at]:.2f}\n")
    still = Pursuit(shift_m=0, yaw_deg=0, mirror=0)
    samples = prepare(open_recordings([own_recording]), still).training
    taught = samples.batch(np.arange(len(samples)), np.random.default_rng(0))[1][:, 0]
    assert len(samples) > 0.8 * len(original)
    assert np.corrcoef(taught, original.steering[order][samples.row])[0, 1] > 0.9


def test_compact_adds_its_correction_and_negates_mirrored_steering(straight):
    samples = prepare([replace(straight, steering=np.full(200, 0.1))], RECIPES["compact"]).training
    taught = samples.batch(np.arange(150), np.random.default_rng(0))[1]
    assert sorted({round(float(x), 2) for x in taught.flat}) == [
        -0.33,
        -0.13,
        -0.1,
        0.1,
        0.13,
        0.33,
    ]


@pytest.mark.parametrize("served", [False, True])
def test_views_are_the_autonomous_cameras_whichever_camera_recorded(own_recording, served):
    (recording,) = open_recordings([own_recording])
    rig = UNITY_AUTONOMOUS if served else UNITY_TRAINING
    horizon = rig.camera.horizon_row
    sky = (horizon - np.arange(160)).clip(0, 1)[:, None, None] * np.full((160, 320, 3), 200)
    with open(recording.images[5, 0], "wb") as file:
        file.write(frames.encode(sky.astype(np.uint8)))
    still = replace(RECIPES["pilotnet"], view=View(0, 120, 120, 320))
    samples = prepare([replace(recording.take(slice(40)), rig=rig)], still).training
    image = samples.batch(np.array([5]), np.random.default_rng(0))[0][0]
    assert image[:, 160, 0].sum() / 200 == pytest.approx(56.5, abs=0.3)


def test_a_preview_shows_what_would_be_taught_and_fills_no_cache(own_recording):
    (recording,), before = open_recordings([own_recording]), cache.shared().bytes_by_kind()
    for path in recording.images[:60, 1]:
        os.remove(path)
    shown = preview([recording], Pursuit())
    assert cache.shared().bytes_by_kind() == before
    assert shown.images.shape == (8, 35, 83, 3)
    assert abs(shown.taught.mean()) < 0.02 < recording.steering.std() < shown.taught.std()


@pytest.mark.parametrize("labels", ["pursuit", "logged"])
def test_the_coachs_rows_are_labelled_by_the_road_whatever_was_steered(recording, labels):
    lap = open_recordings([recording])[0].take(slice(90, 190))
    rescue = replace(lap, steering=-lap.steering, by_coach=~lap.by_coach)
    still = {"labels": labels, "mirror": 0, "side_cameras": False, "validation_share": 0}
    samples = prepare([rescue], with_settings(Pursuit(shift_m=0, yaw_deg=0), still)).training
    taught = samples.draw(np.arange(len(samples)), np.random.default_rng(0))[1].targets[:, 0]
    assert len(samples) > 80
    assert np.corrcoef(taught, lap.steering[samples.row])[0, 1] > 0.8
