"""The frames as a witness to the log, crashes, and a recording's grade."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import copycar
from benchmarks.agreement import spoilt
from benchmarks.crashes import CarelessDriver
from copycar.api import served
from copycar.host.errors import InputError
from copycar.wording.vetting import for_training, vetted_aloud
from drive.audit import flow, vetting
from drive.audit.vetting import examine
from drive.car.state import Control
from drive.closed_loop.conditions import condition_named
from drive.log.path import dead_reckon, drives
from drive.log.reader import open_recordings
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from tests import commands


def opened(typed, experiment=False):
    return for_training(typed, experiment=experiment)[0]


def vetted(recordings, experiment=False):
    return vetted_aloud(recordings, experiment=experiment)[0]


@pytest.fixture(scope="module")
def jungle():
    return Scene(3, TrackOptions("jungle"))


@pytest.fixture(scope="module")
def kilometre(jungle, tmp_path_factory):
    """A little more than that, with one camera."""
    driver = CarelessDriver(jungle, tmp_path_factory.mktemp("bends") / "run", speed_mps=13.4)
    driver.drive(88)
    return open_recordings([driver.writer.folder])[0]


@pytest.fixture(scope="module")
def bends(kilometre):
    return kilometre.take(slice(950))


def saved(recording, folder):
    """With links to its images."""
    (folder / "IMG").mkdir(parents=True)
    columns = recording.steering, recording.throttle, recording.brake, recording.speed_mph
    with (folder / "driving_log.csv").open("w") as log:
        for path, *numbers in zip(recording.images.paths(0), *columns, strict=True):
            os.link(path, folder / "IMG" / os.path.basename(path))
            print(f"IMG/{os.path.basename(path)},,", *numbers, sep=",", file=log)
    return folder


def test_the_turn_is_measured_in_radians_through_any_camera(tmp_path):
    rig = tmp_path / "rig.json"
    rig.write_text('{"width": 240, "height": 180, "field_of_view_deg": 75, "pitch_deg": 12}')
    driver = CarelessDriver(Scene(3, TrackOptions("mountain", rig=rig)), tmp_path / "run")
    driver.drive(20)
    (drive,) = open_recordings([driver.writer.folder])
    seen, _ = flow.turns(drive, np.arange(len(drive) - 1)[:, None] + [0, 1])
    true = np.diff(dead_reckon(drive)[:, 2])
    assert np.nanmedian(np.abs(seen - true)) < 0.2 * np.abs(true).mean()
    assert examine([spoilt(drive, "negated")])[0].agreement.mismatches[0].kind == "negated"


def test_a_sound_recording_is_good_and_is_learnt_whole(kilometre):
    found = copycar.audit(kilometre.path)
    assert (found.grade, found.usable_rows, found.crashes) == ("good", len(kilometre), [])
    assert found.recordings[0].agreement.correlation > 0.95
    assert np.array_equal(vetted([kilometre])[0].steering, kilometre.steering)


@pytest.mark.parametrize("rows", [slice(0, 950), slice(300, 600)], ids=["whole", "part"])
@pytest.mark.parametrize("how", ["negated", "zero", "constant", "shuffled"])
def test_a_spoilt_log_is_named_with_its_rows(bends, how, rows):
    (found,) = examine([spoilt(bends, how, rows)])[0].agreement.mismatches
    assert found.kind == how.replace("zero", "constant")
    assert (found.first, found.end) == pytest.approx((rows.start, rows.stop), abs=30)


@pytest.mark.parametrize("steering", [0.4, -0.4])
def test_a_constant_against_the_one_bend_is_not_called_negated(recording, steering):
    (corner,) = open_recordings([recording])
    with pytest.raises(InputError, match="is constant") as refusal:
        vetted([replace(corner, steering=np.full(len(corner), steering))])
    assert "negated" not in str(refusal.value)


def test_a_spoilt_log_is_found_without_times_in_the_names(bends, tmp_path):
    for row, path in enumerate(bends.images.paths(0)):
        os.link(path, tmp_path / f"{row}.jpg")
    columns = zip(spoilt(bends, "shuffled").steering, bends.speed_mph, strict=True)
    lines = (f"{row}.jpg,{steering},1,0,{mph}\n" for row, (steering, mph) in enumerate(columns))
    (tmp_path / "driving_log.csv").write_text("".join(lines))
    assert "is shuffled" in copycar.audit(tmp_path).verdict


@pytest.mark.slow
def test_fit_refuses_one_spoilt_recording_among_several_unless_it_is_an_experiment(bends, tmp_path):
    sound = saved(bends.take(slice(600)), tmp_path / "sound")
    negated = spoilt(bends.take(slice(600, None)), "negated")
    both = [sound, saved(negated, tmp_path / "other")]
    refusal = commands.copycar("fit", *both, code=2, cwd=tmp_path).stderr
    assert all(word in refusal for word in ("other", "rows 0:350", "negated", "--experiment"))
    assert f"{sound}" not in refusal
    audited = commands.copycar("audit", *both)
    assert "All together: BAD: The steering of rows 0:350 in other is negated" in audited.stdout
    assert "Next:" not in audited.stderr
    assert np.array_equal(opened(both, experiment=True)[1].steering, negated.steering)


@pytest.mark.parametrize("how", ["negated", "shuffled", "15 rows late"])
def test_an_experiment_is_replayed_as_it_was_really_driven(bends, how):
    (tried,) = vetted([spoilt(bends, how)], experiment=True)
    assert np.abs(tried.as_driven.steering - bends.steering).mean() < 0.25 * bends.steering.std()


@pytest.mark.slow
def test_a_negated_experiment_is_graded_bad_by_replay_and_its_card_owns_up(recording, tmp_path):
    (corner,) = open_recordings([recording])
    log = saved(spoilt(corner, "negated"), tmp_path / "run")  # with no track to lap, as from Unity
    fitted = copycar.fit(log, out=tmp_path / "wrong.keras", experiment=True)
    assert (fitted.grade, fitted.scores["verdict"]["reason"]) == ("bad", "often")
    assert "as an experiment" in copycar.load(fitted).card.origin
    scored = copycar.score(fitted, log, conditions="plain").best
    reported = copycar.report(log, fitted, out=tmp_path / "r.html")
    assert scored.grade == reported.scores.best.grade == "bad"
    assert scored.worlds[0].ceiling_mps == pytest.approx(corner.speed_mps.max(), abs=0.5)
    assert "experiment" in scored.verdict and "experiment" in reported.advice
    assert not reported.next_command


def test_a_wholly_negated_log_is_not_told_to_skip_its_rows(bends):
    with pytest.raises(InputError, match="as it was recorded, or record again"):
        vetted([spoilt(bends, "negated")])
    with pytest.raises(InputError, match=r"leave out rows \d+:\d+, in skip.txt"):
        vetted([spoilt(bends, "negated", slice(300, 600))])


def test_fit_says_what_audit_says_of_a_bad_recording(bends, tmp_path, capsys):
    brief = saved(bends.take(slice(50)), tmp_path / "brief")
    said = copycar.audit(brief).recordings[0].advice
    fitted = copycar.fit(brief, out=tmp_path / "m.keras", epochs=1, epoch_samples=6000)
    assert f"graded bad. {said[0]} {said[-1]}" in capsys.readouterr().err
    assert fitted.verdict.endswith(said[-1]) and not fitted.scores["verdict"]["step"]
    assert for_training([brief], tuning=True)[1] is None  # that is enough for one corner


def test_a_correction_that_leaves_the_road_is_not_blamed_on_the_model(scene, tmp_path):
    driver = CarelessDriver(scene, folder := tmp_path / "run", "put back")
    driver.drive(10)
    lapse = driver.lapse(0.3, depth_m=0)
    driver.drive(8)
    drivers = (folder / "drivers.csv").read_text().splitlines()
    mine = range(len(drivers) - driver.writer.rows, len(drivers))[lapse.began : lapse.back]
    lines = (
        line if at in mine else line.replace("human", "model") for at, line in enumerate(drivers)
    )
    (folder / "drivers.csv").write_text("\n".join(lines) + "\n")
    (found,) = copycar.audit(folder).recordings
    assert found.on_page["headline"].startswith("The car left the road once, which costs")
    assert found.grade == "bad" and found.verdict.endswith("and keep the car on the road.")
    with pytest.raises(InputError, match=r"left the road once.*Record the correction again"):
        for_training([folder], tuning=True)
    assert served._crashed(folder, len(mine))


@pytest.mark.slow
def test_a_good_recording_is_long_enough_to_judge_a_model_by(kilometre, bends, tmp_path):
    part = copycar.audit(saved(bends, tmp_path / "part"))
    assert 800 < part.recordings[0].usable_m < 1000 and part.grade == "fair"
    assert (
        copycar.score(replay=saved(kilometre, tmp_path / "all"), conditions="plain").best.grade
        == "good"
    )


@pytest.mark.parametrize("against", ["road", "line"])
def test_score_does_not_blame_a_model_for_a_negated_log(recording, against, tmp_path, capsys):
    log = saved(spoilt(open_recordings([recording])[0], "negated"), tmp_path / "run")
    assert copycar.score(replay=log, against=against, conditions="plain").best.interventions == 0
    assert "in run is negated" in capsys.readouterr().err


def test_cutting_the_rows_that_are_named_mends_a_recording(bends, tmp_path):
    folder = saved(spoilt(bends, "15 rows late", slice(300, 600)), tmp_path / "run")
    (found,) = copycar.audit(folder).recordings[0].agreement.mismatches
    assert (found.kind, found.lag_rows) == ("out of step", -15)
    (folder / "skip.txt").write_text(f"{found.first}:{found.end}")
    assert len(opened([folder])[0]) == len(bends) - (found.end - found.first)


@pytest.mark.parametrize("how", ["4 rows early", "15 rows late"])
def test_a_steady_lag_is_corrected_but_not_in_an_experiment(bends, how, capsys):
    lagged = spoilt(bends, how)
    (mended,) = vetted([lagged])
    assert len(mended) == len(bends) - int(how.split()[0])
    assert np.array_equal(mended.steering, bends.steering[mended.rows])
    assert "out of step" in capsys.readouterr().err
    assert np.array_equal(vetted([lagged], experiment=True)[0].steering, lagged.steering)


def test_a_log_that_was_thinned_smoothed_or_scaled_a_little_is_not_refused(bends, tmp_path):
    smoothed = replace(bends, steering=np.convolve(bends.steering, np.ones(15) / 15, "same"))
    assert len(vetted([smoothed, bends.take(slice(None, None, 3))])) == 2
    weak = copycar.audit(saved(replace(bends, steering=bends.steering / 3), tmp_path / "weak"))
    assert weak.verdict.startswith("FAIR: The frames turn ")
    assert weak.recordings[0].agreement.factor == pytest.approx(3, rel=0.2)
    with pytest.raises(InputError, match="does not match"):
        vetted([replace(bends, steering=bends.steering / 20)])


def test_a_long_recording_is_sampled(bends, monkeypatch):
    sizes, turns = [], flow.turns
    monkeypatch.setattr(vetting, "MOST_STEPS", 400)
    monkeypatch.setattr(flow, "turns", lambda r, pairs: sizes.append(len(pairs)) or turns(r, pairs))
    (found,) = examine([spoilt(bends, "negated", slice(700, None))])[0].agreement.mismatches
    assert (found.kind, sizes) == ("negated", [400])


@pytest.mark.parametrize("weather", ["glare:5", "fog:5", "snow:5", "night:5"])
@pytest.mark.slow
def test_weather_is_neither_a_false_log_nor_a_crash(scene, weather, tmp_path):
    driver = CarelessDriver(scene, tmp_path / "run", condition=condition_named(weather))
    driver.drive(25)
    (found,) = copycar.audit(driver.writer.folder).recordings
    assert (found.agreement.mismatches, found.agreement.lag_rows, found.crashes) == ((), 0, [])


def test_a_straight_road_and_a_few_rows_cannot_tell(bends, tmp_path):
    (tmp_path / "road.csv").write_text("x,y\n" + "".join(f"0,{y}\n" for y in range(0, 400, 10)))
    straight = Scene(1, TrackOptions(centre_line=tmp_path / "road.csv"))
    driver = CarelessDriver(straight, tmp_path / "run")
    for _ in range(200):
        driver.step(Control(0.0, 0.5))
    found = copycar.audit(driver.writer.folder)
    assert "cannot tell" in str(found)
    assert (found.grade, found.recordings[0].faults) == ("bad", ["straight"])
    for count in 1, 2, 12:
        assert len(vetted([spoilt(bends.take(slice(count)), "negated")])[0]) == count


@pytest.mark.parametrize("kind", ["wall", "excursion", "put back"])
@pytest.mark.slow
def test_the_way_into_a_crash_is_cut_and_the_recovery_is_kept(scene, kind, tmp_path, capsys):
    driver = CarelessDriver(scene, tmp_path / "run", kind)
    driver.drive(10)
    lapse = driver.lapse(0.3, depth_m=2.5)
    driver.drive(8)
    found = json.loads(commands.copycar("audit", driver.writer.folder, "--json").stdout)
    (row,) = found["crashes"]
    assert lapse.left - 3 <= row <= lapse.left + 6
    assert (found["grade"], found["faults"][0]) == ("fair", "crashes")
    (kept,) = opened([driver.writer.folder])
    assert not np.isin(np.arange(lapse.began, lapse.left), kept.rows).any()
    assert np.isin(
        [*range(lapse.began - 35), *range(lapse.back + 15, found["rows"])], kept.rows
    ).all()
    assert "Leaving out" in capsys.readouterr().err
    assert len(opened([driver.writer.folder], experiment=True)[0]) == found["rows"]


def test_hard_braking_and_the_experts_recoveries_are_no_crashes(scene, tmp_path):
    driver = CarelessDriver(scene, tmp_path / "braking")
    driver.drive(4)
    for _ in range(30):
        driver.step(Control(0.0, -1.0))
    copycar.collect(tmp_path / "recoveries", tracks=1, laps=0.01, recoveries=5)
    assert copycar.audit(tmp_path).crashes == []


def test_gaining_speed_on_the_brake_down_a_hill_is_not_reversing(bends):
    speed_mph, brake = np.array([20, 12, 4, 2, 3, 4, 4.5, 9]), np.ones(8)
    descent = replace(bends.take(slice(8)), speed_mph=speed_mph, brake=brake, throttle=0 * brake)
    assert drives(descent) == [slice(0, 8)]


@pytest.mark.slow
def test_the_grade_leads_with_the_fault_and_ends_with_the_next_action(bends, tmp_path):
    def verdict(recording, name):
        return copycar.audit(saved(recording, tmp_path / name)).verdict

    parked = replace(bends, speed_mph=np.where(bends.rows < 45, bends.speed_mph[0], 0.0))
    said = verdict(replace(parked, brake=np.ones(950)).take(parked.rows // 10 != 4), "parked")
    assert said.startswith("BAD: The car stands still in 900 rows (96%)")
    assert said.endswith("Record two laps, one in each direction.")
    assert verdict(bends.take(slice(50)), "brief").startswith("BAD: It is too short")
    assert verdict(bends.take(slice(400)), "part").startswith("FAIR: It is under the 1 km")
    holed = saved(bends, tmp_path / "holed")
    for path in sorted((holed / "IMG").iterdir())[200:627]:
        path.unlink()
    found = copycar.audit(holed)
    assert found.verdict.startswith("BAD: The images of 427 rows (45%) are absent. Usable: 523 of")
    assert found.verdict.endswith("Copy the recording again, with all its images.")
    (holed / "skip.txt").write_text(":")
    skipped = copycar.audit(holed)
    assert skipped.verdict.startswith("BAD: Every row is skipped.")
    assert "counts the skipped rows too" in str(skipped) and "rows too" not in str(found)


def test_frames_that_never_change_are_bad(bends, tmp_path):
    folder = saved(bends, tmp_path / "run")
    for path in list((folder / "IMG").iterdir()):
        path.unlink()
        shutil.copy(bends.images[0, 0], path)
    assert copycar.audit(folder).verdict.startswith("BAD: Many frames are copies")


def test_real_laps_are_borne_out_and_their_negation_is_not(real_data):
    (laps,) = open_recordings([real_data("lake-train")])
    found, negated = examine([laps, spoilt(laps, "negated")])
    assert (found.agreement.mismatches, found.crashes) == ((), [])
    assert found.agreement.correlation > 0.98
    with pytest.raises(InputError, match="negated"):
        vetted([spoilt(laps, "negated")])
    assert negated.agreement.correlation < -0.98
