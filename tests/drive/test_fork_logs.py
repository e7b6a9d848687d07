"""The logs of the simulator's forks."""

import re
from dataclasses import replace

import numpy as np
import pytest

from copycar.host.errors import InputError
from drive.audit.crashes import crashes
from drive.labelling import logged_offsets
from drive.labelling.road_labels import road_under
from drive.log import faults
from drive.log.reader import as_logged, open_recordings
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING

GYM = (
    "time,pos_x,pos_y,pos_z,steering_angle,speed,cte,lap,sector,next_cte,image_filename,"
    "segmentation_filename,predicted_steering_angle,predicted_throttle\n"
)
THIRD_EYE = (
    "frameId,model,anomaly_detector,threshold,sim_name,lap,waypoint,loss,uncertainty,cte,"
    "steering_angle,throttle,speed,brake,crashed,distance,time,ang_diff,center,tot_OBEs,"
    "tot_crashes\n"
)


def gym_log(folder, jpeg):
    (folder / "image").mkdir(parents=True)
    text = GYM
    for at in range(3):
        ms = 1_700_000_000_000 + 40 * at
        (folder / "image" / f"image_{ms:020d}.jpg").write_bytes(jpeg)
        names = f"image_{ms:020d}.jpg,segmentation_{ms:020d}.png"
        text += f"{ms},1.5,2.5,3.5,{0.75 * at},32.18688,-0.5,1,7,-0.4,{names},0.3,{0.5 - at}\n"
    (folder / "log.csv").write_text(text)
    return folder / "log.csv"


def recorded(folder, ending, speed, header=""):
    names = [
        f"IMG/{side}_2024_01_01_00_00_00_{{0}}00.{ending}" for side in ("center", "left", "right")
    ]
    row = ",".join([*names, f"0,1,0,{speed},1,12,-0.25\n"])
    (folder / "driving_log.csv").write_text(header + "".join(map(row.format, range(3))))
    return as_logged([folder])[0]


def test_udacity_gyms_log_has_kmh_a_clock_and_one_camera(tmp_path, jpeg):
    gym_log(tmp_path / "runs" / "lake", jpeg)
    (read,) = as_logged([tmp_path])
    assert read.speed_mph == pytest.approx(20)
    assert read.timed and np.diff(read.time_s) == pytest.approx(0.04, abs=1e-5)
    assert read.steering.tolist() == [0, 0.75, 1]
    assert (read.throttle.tolist(), read.brake.tolist()) == ([0.5, 0, 0], [0, 0.5, 1])
    assert read.images[0, 1] == "" and faults.look_at(read, 0)[0].all()
    assert (read.rig, read.cte_m.tolist(), read.by_model.any()) == (UNITY_AUTONOMOUS, [-0.5] * 3, 0)


def test_a_forks_table_is_cut_or_refused_as_any_log_is(tmp_path, jpeg, capsys):
    whole = (log := gym_log(tmp_path, jpeg)).read_text()
    log.write_text(whole[:-12])
    assert len(as_logged([log])[0]) == 2 and "half written" in capsys.readouterr().err
    log.write_text(re.sub(r"(?m)^\d+,", "1.7E+12,", whole))
    assert np.diff(as_logged([log])[0].time_s) == pytest.approx(0.04, abs=1e-5)
    log.write_text(whole.replace("0.75", "x"))
    with pytest.raises(InputError, match="line 3: the steering_angle 'x' is not a number"):
        as_logged([log])
    log.write_text(whole.replace("0.75", "0,75"))
    with pytest.raises(InputError, match="line 3: it has 15 cells"):
        as_logged([log])


def test_third_eyes_log_is_a_models_and_may_ask_for_more_than_full_brake(tmp_path):
    row = "{0},dave2.h5,VAE,500,a,1,3,9.5,-1,0.8,0.1,-1.4,25.5,0.0,0,0.0,2,3.5,{1},0,0\n"
    names = [f"simulations/a/IMG/2022_01_01_00_00_00_{at}00.jpg" for at in range(3)]
    (tmp_path / "driving_log.csv").write_text(THIRD_EYE + "".join(map(row.format, range(3), names)))
    (read,) = as_logged([tmp_path])
    assert (read.speed_mph[0], read.throttle[0], read.brake[0], read.cte_m[0]) == (25.5, 0, 1, 0.8)
    assert read.by_model.all() and np.diff(read.time_s) == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize(
    "header", ["", "center,left,right,steering,throttle,brake,speed,lap,sector,cte\n"]
)
def test_a_forks_recorder_gives_a_speed_only_where_its_unit_is_settled(tmp_path, capsys, header):
    assert recorded(tmp_path, "png", 8.9408, header).speed_mph == pytest.approx(20)
    fast = recorded(tmp_path, "jpg", 30.1, header)
    assert (fast.speed_mph[0], fast.cte_m[0], capsys.readouterr().err) == (30.1, -0.25, "")
    unsure = recorded(tmp_path, "jpg", 8.9408, header)
    assert (unsure.speed_logged, unsure.rig) == (False, UNITY_TRAINING)
    assert "differ in its unit" in capsys.readouterr().err


def test_a_recorders_row_that_is_cut_does_not_change_the_unit(tmp_path):
    log = recorded(tmp_path, "png", 8.9408).path
    log.write_text(log.read_text().removesuffix(",-0.25\n"))
    assert as_logged([log])[0].speed_mph.tolist() == pytest.approx([20, 20])
    log.write_text(log.read_text().replace(",1,12,-0.25", "", 1) + ",-0.25\n")
    assert as_logged([log])[0].speed_mph.tolist() == pytest.approx([20, 20, 20])
    log.write_text(log.read_text().replace("-0.25", ""))
    assert as_logged([log])[0].speed_mph.tolist() == pytest.approx([20, 20, 20])


def test_cte_is_the_truth_about_the_road_and_the_frames_tell_its_side(recording):
    (read,) = open_recordings([recording])
    read = read.take(slice(150))
    seen = road_under(read).offset_m
    true_m = np.nan_to_num(seen) * 1.5
    for sign in (1, -1):
        assert road_under(replace(read, cte_m=sign * true_m)).offset_m == pytest.approx(true_m)
    off_road = 6 * np.exp(-(((np.arange(150) - 90) / 12) ** 2))
    assert not crashes(read)[0]
    assert [one.kind for one in crashes(replace(read, cte_m=off_road))[0]] == ["left the road"]


def test_with_cte_a_road_that_is_not_made_out_is_still_known(recording):
    (read,) = open_recordings([recording])
    along_m = np.append(0, np.cumsum(np.diff(read.time_s) * read.speed_mps[:-1]))
    drifting = replace(read, cte_m=0.01 * along_m)
    blind = np.full((3, len(read)), np.nan)
    offset_m, half_width_m, heading_rad = logged_offsets.corrected(drifting, blind)
    assert offset_m == pytest.approx(drifting.cte_m) and (half_width_m == 4).all()
    assert np.median(heading_rad) == pytest.approx(-0.01, rel=0.05)
