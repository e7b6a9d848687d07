"""A recording that says nothing of its camera or its car."""

import contextlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import copycar
from benchmarks import calibration as benchmark
from copycar.commands import score
from copycar.reports import video
from copycar.reports.steering.calibration import pictures
from copycar.wording.advice import remedy
from copycar.wording.calibration import in_brief
from drive.calibration import calibrating, handling, laps
from drive.calibration.footage import Footage
from drive.calibration.sight import Sight
from drive.car.annotation import TEAL, YELLOW
from drive.car.camera import image_from_ground
from drive.car.vehicle import curvature_from_steering
from drive.control import drivers
from drive.control.coach import Coach
from drive.control.drivers import Observation
from drive.log.path import dead_reckon
from drive.log.reader import open_recordings
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.wire.client import Client
from model import frames
from model.prediction import Prediction
from model.rig import UNITY_TRAINING, Rig
from tests.commands import ask, until
from tests.drive.test_tubs import contents, record, tub
from tests.stand_ins import InThread

CAR = {
    "width": 160,
    "height": 120,
    "field_of_view_deg": 85,
    "pitch_deg": 9,
    "bonnet_row": 104,
    "camera_height_m": 1.6,
    "camera_ahead_m": 1.8,
    "lock_deg": 33,
    "steering_sign": -1,
    "steering_trim": 0.12,
    "yaw_lag_s": 0.2,
}
TRUE = Rig.from_json(CAR)


def recorded(folder, said, to_m):
    """The recording without its rig.json, and as it was with it."""
    (folder / "car.json").write_text(json.dumps(said))
    scene = Scene(3, TrackOptions("forest", hard=True, rig=folder / "car.json"))
    writer = LogWriter(folder / "run", scene.rig)
    expert.record(scene, [expert.Clip(0, to_m)], writer, 10, weave_m=0.6)
    (truth,) = open_recordings([writer.folder])
    (writer.folder / "rig.json").unlink()
    return writer.folder, truth


@pytest.fixture(scope="module")
def lap(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("lap"), CAR, 500)


@pytest.fixture
def copy(lap, tmp_path):
    return shutil.copytree(lap[0], tmp_path / "copy")


def as_tub(folder, truth, steering=None, picture=Path.read_bytes):
    steering = truth.steering if steering is None else steering
    records = [
        record(at, user__angle=float(angle), _timestamp_ms=80 * at)
        for at, angle in enumerate(steering)
    ]
    tub(folder, records)
    for one, path in zip(records, truth.images[:, 0], strict=False):
        (folder / "images" / one["cam/image_array"]).write_bytes(picture(Path(path)))
    return folder


@pytest.fixture(scope="module")
def data(lap, tmp_path_factory):
    return as_tub(tmp_path_factory.mktemp("car") / "data", lap[1])


def turn_miss(found, truth):
    foretold, true = (np.diff(dead_reckon(one)[::12, 2]) for one in (found, truth))
    return np.abs(foretold - true).sum() / np.abs(true).sum()


def forbid_calibrating(monkeypatch):
    monkeypatch.setattr(calibrating, "calibrate", lambda *_: pytest.fail("it calibrated"))


def test_a_log_gives_its_whole_rig(lap):
    (found,) = open_recordings([lap[0]])
    camera, car = found.rig.camera, found.rig.vehicle
    assert found.calibration.sure and found.calibration.size_known
    assert (
        abs(camera.horizon_row - TRUE.camera.horizon_row) < found.calibration.errors["horizon_row"]
    )
    assert camera.horizon_row == pytest.approx(TRUE.camera.horizon_row, abs=0.02 * 120)
    assert (camera.focal_px, camera.height_m) == pytest.approx((TRUE.camera.focal_px, 1.6), rel=0.1)
    assert camera.bonnet_row == pytest.approx(104, abs=2)
    assert car.lock_rad < 0 and car.trim == pytest.approx(0.12, abs=0.01)
    assert car.yaw_lag_s == pytest.approx(0.2, abs=0.06)
    assert turn_miss(found, lap[1]) < 0.1


def test_a_tub_gives_its_speed_too_once_and_is_not_changed(lap, data, monkeypatch):
    before = contents(data.parent)
    (found,) = open_recordings([data])
    assert not found.calibration.size_known and turn_miss(found, lap[1]) < 0.1
    assert found.full_size.speed_mps == pytest.approx(lap[1].full_size.speed_mps, rel=0.2)
    forbid_calibrating(monkeypatch)
    monkeypatch.chdir(data)
    (part,) = open_recordings([Path(f"{data}@100:150")])
    assert part.rig == found.rig and part.speed_mph.tolist() == found.speed_mph[100:150].tolist()
    said = str(copycar.audit(data))
    assert "camera heights a second" in said and "from full right to full left" in said
    assert "data.rig.json" in said and "bear out the steering" in said
    assert contents(data.parent) == before


def test_a_whole_lap_sets_the_lens_and_a_part_of_one_does_not(tmp_path, monkeypatch):
    """Nothing far shows in this rig, and frames alone make its lens a seventh too long."""
    folder, rig, yaw_rad = benchmark.lap_in(57, tmp_path)
    circles_a_lap, asked = laps.circles_a_lap, []
    monkeypatch.setattr(
        laps, "circles_a_lap", lambda *all: asked.extend(all) or circles_a_lap(*all)
    )
    (found,) = open_recordings([folder])
    assert found.rig.camera.focal_px == pytest.approx(rig.camera.focal_px, rel=0.05)
    assert found.rig.camera.height_m == pytest.approx(rig.camera.height_m, rel=0.1)
    assert benchmark.misses(found, rig, yaw_rad)[1] < 0.05
    footage, rows, views, heading_rad = asked
    assert circles_a_lap(footage, rows[:-50], views[:-50], heading_rad) is None
    cut = replace(footage, usable=np.arange(len(footage)) != 500)  # the car may have been lifted
    assert circles_a_lap(cut, rows, views, heading_rad) is None


def test_a_car_that_runs_wide_shows_its_grip(lap, tmp_path):
    folder, rig, yaw_rad = benchmark.lap_in(47, tmp_path)
    (found,) = open_recordings([folder])
    assert found.rig.vehicle.grip_mps2 == pytest.approx(9.8, rel=0.15)
    assert benchmark.misses(found, rig, yaw_rad)[1] < 0.1
    assert benchmark.misses(replace(found, rig=rig), rig, yaw_rad)[1] > 0.3
    assert dead_reckon(found.full_size)[:, 2] == pytest.approx(dead_reckon(found)[:, 2])
    assert Rig.from_json(found.rig.to_json()) == found.rig
    assert "grip_mps2" not in open_recordings([lap[0]])[0].rig.to_json()


def seen_exactly(time_s, steering, throttle, speed, seeming_speed):
    """The speed found from steps whose turns are true."""
    rows = np.arange(len(time_s))
    footage = Footage(160, 120, None, time_s, 0 * rows, steering, throttle, None, rows >= 0)
    pairs = rows[:-1:3, None] + [0, 1]
    at, waits_s, errors = pairs[:, 0], np.diff(time_s[pairs])[:, 0], np.full(len(pairs), 1e-3)
    turns = speed[at] * waits_s * np.tan(steering[at] * handling.LOCK_RAD) / 2
    sight = Sight(None, None, pairs, turns, errors, seeming_speed[at] * waits_s, errors, None)
    return handling.pace(footage, sight)


def test_the_turns_tell_a_change_of_speed_from_a_hill():
    time_s, steady = np.arange(900) * 0.05, np.full(900, 4.0)
    log, swelling = (time_s, np.sin(time_s) / 3, steady / 10), 4 + np.sin(time_s / 1.7)
    assert seen_exactly(*log, steady, swelling) == pytest.approx(steady, rel=0.05)
    assert seen_exactly(*log, swelling, swelling) == pytest.approx(swelling, rel=0.1)


def test_the_car_drives_on_while_its_log_stalls():
    time_s = np.arange(900) * 0.05
    throttle = 1.0 * (time_s % 15 < 10)
    speed = 4 * np.convolve(throttle, np.exp(-time_s) * 0.05)[:900]
    kept = (time_s < 21) | (time_s > 21.8)
    found = seen_exactly(
        *(one[kept] for one in (time_s, np.sin(time_s) / 3, throttle, speed, speed))
    )
    assert found == pytest.approx(speed[kept], abs=0.2)


def test_a_camera_that_faces_backwards_is_refused(lap, tmp_path):
    folder = as_tub(tmp_path / "data", lap[1].take(np.arange(len(lap[1]))[::-1]))
    with pytest.raises(copycar.Error, match="does not seem to move towards the camera"):
        copycar.fit(folder, out=tmp_path / "model.keras")


@pytest.mark.slow
def test_a_car_that_stands_with_its_throttle_open_has_no_speed(lap, tmp_path):
    rows = np.concatenate([np.arange(300), np.full(60, 300), np.arange(300, 600)])
    rng = np.random.default_rng(0)

    def noisy(path):
        frame = frames.read(path, TRUE.camera) + rng.normal(0, 2, TRUE.camera.shape)
        return frames.encode(frame.clip(0, 255).astype(np.uint8))

    (found,) = open_recordings([as_tub(tmp_path / "data", lap[1].take(rows), picture=noisy)])
    assert found.speed_mps[315:345].max() < 0.1 * found.speed_mps[50:280].min()


def test_a_fisheye_and_a_slow_servo(lap, tmp_path):
    x, y = np.mgrid[:120, :160][::-1].astype("f4") - np.array([79.5, 59.5], "f4")[:, None, None]
    spread = 0.8 / (1 - 0.16 * (x**2 + y**2) / 80**2)

    def bent(path):
        where = x * spread + 79.5, y * spread + 59.5
        frame = cv2.remap(frames.read(path, TRUE.camera), *where, 1, None, cv2.BORDER_REPLICATE)
        return frames.encode(frame)

    early = np.append(lap[1].steering[2:], [0.12, 0.12])
    (found,) = open_recordings([as_tub(tmp_path / "data", lap[1], early, bent)])
    horizon_row = np.interp(TRUE.camera.horizon_row, (y * spread)[:, 80] + 59.5, np.arange(120))
    assert found.rig.camera.horizon_row == pytest.approx(horizon_row, abs=0.02 * 120)
    assert found.rig.vehicle.yaw_lag_s == pytest.approx(0.36, abs=0.08)
    assert "bends straight lines" in " ".join(found.calibration.doubts)
    assert turn_miss(found, lap[1]) < 0.2


def test_with_nothing_far_in_view_the_lens_is_called_unsure(lap, tmp_path):
    def cropped(path):
        return frames.encode(frames.read(path, TRUE.camera)[48:])

    (found,) = open_recordings([as_tub(tmp_path / "data", lap[1], picture=cropped)])
    assert "nothing far away shows" in " ".join(found.calibration.doubts)
    assert turn_miss(found, lap[1]) < found.calibration.errors["turn"]


@pytest.mark.slow
def test_what_is_stated_is_kept_and_the_rest_follows(lap, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    said = {"horizon_row": 46, "field_of_view_deg": 85, "lock_deg": 33, "camera_height_m": 1.6}
    (tmp_path / "data.rig.json").write_text(json.dumps(said))
    (found,) = open_recordings([folder])
    assert {name: found.rig.to_json()[name] for name in said} == pytest.approx(said)
    assert found.rig.vehicle.wheelbase_m == pytest.approx(2.87, rel=0.1)
    assert np.median(found.speed_mps) == pytest.approx(10, rel=0.1)
    assert "horizon_row 46 (stated)" in str(copycar.audit(folder))
    (tmp_path / "data.rig.json").write_text('{"horizon": 46}')
    with pytest.raises(copycar.Error, match=r"data\.rig\.json .* no 'horizon'"):
        copycar.audit(folder)


@pytest.mark.slow
def test_a_stated_horizon_is_checked_against_the_frames(data):
    file = data.with_name("data.rig.json")
    try:
        file.write_text('{"horizon_row": 46}')
        assert "stated" not in copycar.audit(data).verdict
        file.write_text('{"horizon_row": 25}')
        audited = copycar.audit(data)
        assert audited.verdict.startswith("BAD: The camera may be stated wrongly")  # not "parked"
        assert "far from the 25 that is stated" in audited.verdict and file.name in audited.verdict
        assert "far from the 25" in in_brief("data", open_recordings([data])[0].calibration)
        file.write_text('{"horizon_row": 420}')
        with pytest.raises(copycar.Error, match="horizon_row 420, counted from the top"):
            copycar.audit(data)
    finally:
        file.unlink()


@pytest.mark.slow
def test_a_sign_that_the_frames_contradict_is_never_trained_on(data, tmp_path):
    file = data.with_name("data.rig.json")
    try:
        file.write_text('{"steering_sign": 1}')
        with pytest.raises(copycar.Error, match=r"which show steering_sign -1\. Correct that in"):
            copycar.fit(data, out=tmp_path / "model.keras")
        file.write_text(json.dumps(TRUE.to_json() | {"steering_sign": 1}))
        audited = copycar.audit(data)
        assert audited.grade == "bad" and "is negated" in audited.verdict
    finally:
        file.unlink()


def test_unity_is_known_by_its_bonnet(recording, real_data, monkeypatch):
    forbid_calibrating(monkeypatch)
    assert open_recordings([recording])[0].rig is UNITY_TRAINING
    assert open_recordings([real_data("lake-test")])[0].rig is UNITY_TRAINING


@pytest.mark.slow
def test_other_cameras_of_unitys_size_are_not_taken_for_it(tmp_path):
    said = {"pitch_deg": 16, "side_cameras_m": [-0.5, 0.9]}
    folder, truth = recorded(tmp_path, said, 300)
    (found,) = open_recordings([folder])
    assert found.rig.camera.horizon_row == pytest.approx(truth.rig.camera.horizon_row, abs=3)
    assert [one.right_m for one in found.rig.cameras] == pytest.approx([0, -0.5, 0.9], abs=0.12)


def test_a_bonnet_like_unitys_does_not_make_another_lens_unitys(tmp_path):
    folder, truth = recorded(tmp_path, {"pitch_deg": 16, "bonnet_row": 135}, 300)
    (found,) = open_recordings([folder])
    assert found.rig.camera.horizon_row == pytest.approx(truth.rig.camera.horizon_row, abs=3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.random.default_rng(0).permutation, "does not foretell the turns"),
        (np.zeros_like, "steering hardly changes"),
        (lambda steering: steering[:12], "too few frames"),
    ],
    ids=["shuffled", "straight", "short"],
)
@pytest.mark.slow
def test_what_cannot_be_calibrated_is_refused_with_what_to_do(lap, tmp_path, spoil, cause):
    folder = as_tub(tmp_path / "data", lap[1], spoil(lap[1].steering))
    audited = copycar.audit(folder)
    assert audited.grade == "bad" and cause in audited.verdict
    json.dumps(audited.to_json(), allow_nan=False)
    with pytest.raises(copycar.Error, match=rf"{cause}.*Or state horizon_row, .*data\.rig\.json"):
        copycar.fit(folder, out=tmp_path / "model.keras")


def test_a_clip_borrows_a_rig_or_is_told_one(lap, copy):
    log = copy / "driving_log.csv"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:15]))
    assert open_recordings([copy])[0].uncalibrated
    clip, whole = open_recordings([copy, lap[0]])
    assert clip.rig == whole.rig and not clip.uncalibrated
    assert open_recordings([copy], spare=TRUE)[0].rig == TRUE
    (copy / "rig.json").write_text(json.dumps(CAR | {"wheelbase_m": 2.87}))
    (told,) = open_recordings([copy])
    assert told.rig == TRUE and "could not be checked" in told.calibration.doubts[0]


def test_a_run_served_by_a_tubs_model_finds_the_cars_true_size(lap, data, copy):
    (copy / "rig.json").write_text(json.dumps(open_recordings([data])[0].rig.to_json()))
    (found,) = open_recordings([copy])
    assert found.rig.camera.height_m == pytest.approx(1.6, rel=0.1)
    assert turn_miss(found, lap[1]) < 0.1


def test_two_calibrations_of_one_camera_see_and_steer_alike():
    level = CAR | {"pitch_deg": 0}
    own, other = (Rig.from_json(level | {"field_of_view_deg": one}) for one in (85, 75))
    assert own.like(other) is own
    alike = own.like(replace(other, calibrated=True))
    assert alike.camera.focal_px == other.camera.focal_px

    def seen(rig):
        ahead_m = rig.camera.ahead_m + 8
        right_m = curvature_from_steering(0.2, rig.vehicle) * ahead_m**2 / 2
        point = image_from_ground(rig.camera) @ [right_m, ahead_m, 1]
        return point[:2] / point[2]

    assert seen(alike) == pytest.approx(seen(own))


def test_the_report_draws_the_horizon(data):
    (found,) = open_recordings([data])
    shown = pictures(found)
    assert len(shown) == 6
    rows = np.flatnonzero((shown[0][0] == YELLOW).all(axis=(1, 2)))
    assert rows.mean() / 4 == pytest.approx(TRUE.camera.horizon_row, abs=3)


def test_every_picture_shows_its_band_though_tight_turns_pass_out_of_view(lap):
    tight = Rig.from_json(CAR | {"field_of_view_deg": 25, "pitch_deg": 1, "lock_deg": 60})
    shown = pictures(replace(lap[1], rig=tight))
    assert len(shown) == 6 and all((image == TEAL).all(axis=2).any() for image, _ in shown)


def test_an_assumed_speed_is_not_captioned_and_a_tub_is_named_by_its_folder(lap, data, monkeypatch):
    monkeypatch.chdir(data.parent)
    (part,) = open_recordings([Path("data@100:150")])
    assert next(video._logged([part])).caption == "row 100"
    assert next(video._logged([lap[1]])).caption.endswith(" mph")
    assert score._as_typed(part) == "data@100:150"


def test_a_failure_on_a_tub_is_not_put_down_to_too_few_laps(data):
    scored = copycar.score(
        lambda frame, _: frame.mean() / 255, data, conditions="plain", against="line"
    )
    assert remedy(scored.best).action.startswith("Check the calibration")


def test_a_strange_scene_is_judged_by_the_line_and_the_coach_stands_back(lap, tmp_path, capsys):
    speckle = cv2.blur(np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8), (3, 3))
    folder = as_tub(
        tmp_path / "data", lap[1], lap[1].steering[:150], lambda _: frames.encode(speckle)
    )
    stated = CAR | {"wheelbase_m": 2.87, "usual_speed_mph": 22}
    (tmp_path / "data.rig.json").write_text(json.dumps(stated))
    scored = copycar.score(lambda *_: 0.5, folder, conditions="plain", coach=True)
    assert scored.models[0].worlds[0].against == "line"
    assert "The coach cannot help" in capsys.readouterr().err
    coach = Coach(lambda _: Prediction(0.1), drivers.shipped())
    answers = [coach(Observation(speckle, 8.0, 0.1, TRUE)) for _ in range(30)]
    assert answers[0].road and coach.lost and answers[-1] == Prediction(0.1)


def test_a_tubs_model_is_served_its_own_frames_and_warns_of_others(data, tmp_path, jpeg, capsys):
    model = tmp_path / "model.keras"
    copycar.fit(data, out=model, epochs=1, epoch_samples=2000)
    own = next((data / "images").iterdir()).read_bytes()
    small = frames.encode(np.zeros((64, 64, 3), np.uint8))
    with InThread(model) as server, contextlib.closing(Client(server.port)) as client:
        until(lambda: ask(client, own, 5).steering)
        ask(client, jpeg, 5)
        ask(client, small, 5)
    (fault,) = server.result.faults
    assert "64x64 instead of 160x120" in fault
    assert "learnt from frames of 160x120" in "".join(capsys.readouterr())
