"""Donkeycar's tubs, PNG frames, and tables that hold only an image and its steering."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import copycar
from copycar.dashboard.recordings import Recordings
from copycar.host.errors import InputError
from drive.audit.summary import audit
from drive.car.units import MPS_PER_MPH
from drive.log import faults, sidecars
from drive.log.reader import as_logged, open_recordings
from drive.log.recording import row_keys
from model import frames
from model.rig import UNITY_TRAINING

FRAME = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
JPEG = frames.encode(FRAME)


def record(index, **changed):
    return {
        "_index": index,
        "_timestamp_ms": 1_700_000_000_000 + 50 * index,
        "cam/image_array": f"{index}_cam_image_array_.jpg",
        "user/angle": index / 100,
        "user/mode": "user",
        "user/throttle": 0.3,
    } | {name.replace("__", "/"): value for name, value in changed.items()}


def tub(folder, records, deleted=(), unlisted=0):
    """Four records to a catalog, so that a dozen catalogs sort wrongly as text."""
    (folder / "images").mkdir(parents=True)
    names = []
    for at in range(0, len(records), 4):
        names.append(f"catalog_{len(names)}.catalog")
        lines = [one if isinstance(one, str) else json.dumps(one) for one in records[at : at + 4]]
        (folder / names[-1]).write_text("\n".join(lines) + "\n")
    for index in range(len(records)):
        (folder / "images" / record(index)["cam/image_array"]).write_bytes(JPEG)
    catalogs = {"paths": names[: len(names) - unlisted], "deleted_indexes": list(deleted)}
    head = [["cam/image_array"], ["image_array"], {}, {"sessions": {"last_id": 0}}, catalogs]
    (folder / "manifest.json").write_text("".join(f"{json.dumps(one)}\n" for one in head))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def png(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_tub_is_read_in_order_and_says_what_it_lacks(tmp_path):
    (read,) = as_logged([tub(tmp_path / "data", list(map(record, range(48)))).parent])
    assert read.steering.tolist() == [index / 100 for index in range(48)]
    assert (read.layout, read.name, read.timed, read.forward_sign) == ("tub", "data", True, 1)
    assert np.diff(read.time_s) == pytest.approx(0.05, abs=1e-4)
    assert not read.speed_logged and not read.speed_mph.any()
    assert read.uncalibrated and [one.shape for one in read.rig.cameras] == [FRAME.shape]
    assert faults.look_at(read, 0)[0].all()
    assert len(as_logged([Path(f"{read.origin}@40:")])[0]) == 8
    with pytest.raises(InputError, match="Name the tub's folder"):
        as_logged([tmp_path / "data" / "catalog_3.catalog"])


def test_an_old_tub_is_read_with_its_gaps_and_exclusions(tmp_path, capsys):
    for index in (1, 2, 3, 10, 11, 12):
        old = {name: value for name, value in record(index).items() if name[0] != "_"}
        (tmp_path / f"record_{index}.json").write_text(json.dumps(old, indent=1))
        (tmp_path / old["cam/image_array"]).write_bytes(JPEG)
    (tmp_path / "record_13.json").touch()
    (tmp_path / "exclude.json").write_text("[12]")
    (read,) = as_logged([tmp_path])
    assert read.steering.tolist() == [0.01, 0.02, 0.03, 0.1, 0.11, 0.12]
    assert (read.timed, np.flatnonzero(read.skipped).tolist()) == (False, [5])
    assert np.diff(read.time_s) == pytest.approx([0.05, 0.05, 2, 0.05, 0.05])
    assert "record_13.json is left out" in capsys.readouterr().err
    assert as_logged([Path(read.origin)])[0].marks() == read.marks()


def test_deleted_records_and_a_pilots_rows(tmp_path):
    records = list(map(record, range(8)))
    records[4] = record(4, user__mode="local_angle")
    records[5] = record(5, user__mode="local", pilot__angle=-1.2, pilot__throttle=0.5)
    (read,) = as_logged([tub(tmp_path, records, deleted=[1, 2])])
    assert np.flatnonzero(read.skipped).tolist() == [1, 2]
    assert np.flatnonzero(read.by_model).tolist() == [4, 5]
    assert np.flatnonzero(read.left_out).tolist() == [1, 2, 4]
    assert (read.steering[5], read.throttle[5]) == (-1, 0.5)


def test_what_a_power_cut_leaves(tmp_path, capsys):
    records = list(map(record, range(12)))
    records[1] = "\0" * 300
    records[2] = json.dumps(record(2))[:40] + json.dumps(record(3))
    records[3] = record(4, user__angle=None)
    records[5] = record(4, user__angle=0.5)  # the number was used again, and so was its image
    records[8:] = [record(index, _timestamp_ms=50 * index) for index in range(8, 12)]
    folder = tub(tmp_path, records, deleted=[6])
    (folder / "images" / "7_cam_image_array_.jpg").write_bytes(b"")
    (read,) = as_logged([folder])
    assert read.steering.tolist() == [0, 0.03, 0.5, 0.06, 0.07, 0.08, 0.09, 0.1, 0.11]
    assert np.flatnonzero(read.skipped).tolist() == [3]
    assert read.stretches() == [slice(0, 5), slice(5, 9)]
    assert faults.look_at(read, 0)[1].counts == {"empty": 1}
    assert "catalog_0.catalog line 2 is left out, as are 2 more" in capsys.readouterr().err
    whole = (folder / "manifest.json").read_text()
    for rest, skipped in ((whole.replace("[6]}\n", "[6, 10"), [3]), (whole[:-50], [])):
        (folder / "manifest.json").write_text(rest)
        (read,) = as_logged([folder])
        assert (len(read), np.flatnonzero(read.skipped).tolist()) == (9, skipped)
    assert "manifest.json is damaged" in capsys.readouterr().err


def test_catalogs_that_are_not_listed_are_named_and_left_out(tmp_path, capsys):
    assert len(as_logged([tub(tmp_path, list(map(record, range(12))), unlisted=1)])[0]) == 8
    assert "such as catalog_2.catalog" in capsys.readouterr().err


def test_negative_throttle_may_be_forwards(tmp_path):
    records = [record(at, user__throttle=0.2 if at == 3 else -0.8) for at in range(4)]
    (read,) = as_logged([tub(tmp_path, records)])
    assert read.forward_sign == -1
    assert (read.throttle.tolist(), read.brake.tolist()) == ([0.8, 0.8, 0.8, 0], [0, 0, 0, 0.2])


def test_steering_just_past_full_lock_is_full_lock(tmp_path):
    (read,) = as_logged([tub(tmp_path, [record(0, user__angle=-1.04), record(1)])])
    assert read.steering.tolist() == [-1, 0.01]


def test_a_tub_without_times_is_audited_at_20_hz(tmp_path):
    (read,) = as_logged([tub(tmp_path, [record(at, _timestamp_ms=None) for at in range(40)])])
    going = replace(read, calibration=None, speed_mph=np.full(40, 10 / MPS_PER_MPH))
    (found,) = audit([going])
    assert not read.timed and found.usable_m == pytest.approx(40 * 0.05 * 10, rel=0.1)


def test_nothing_is_recorded_or_filmed_into_a_tub(tmp_path):
    data = tub(tmp_path / "data", list(map(record, range(8))))
    before = contents(data)
    with pytest.raises(InputError, match="is a Donkeycar tub"):
        copycar.drive(None, data, port=0, seconds=0)
    with pytest.raises(InputError, match="is a Donkeycar tub"):
        copycar.collect(data, laps=0.01)
    copycar.video(data / "manifest.json")
    assert contents(data) == before and (tmp_path / "data.mp4").exists()


def test_a_tub_at_the_top_of_a_drive_has_no_files_beside_it(tmp_path):
    assert sidecars.found(Path(tmp_path.anchor) / "manifest.json", "rig.json") == []


def test_steering_in_degrees_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: the steering 12 is outside"):
        as_logged([tub(tmp_path, [record(0), record(1, user__angle=12)])])


def test_cuts_are_kept_beside_a_tub(tmp_path):
    folder = tub(tmp_path / "data", list(map(record, range(8))), deleted=[0])
    before, log = contents(folder), folder / "manifest.json"
    sidecars.add_skip(log, range(3, 7))
    sidecars.remove_skip(log, range(5, 6))
    assert np.flatnonzero(as_logged([folder])[0].skipped).tolist() == [0, 3, 4, 6]
    assert (tmp_path / "data.skip.txt").read_text() == "3:5\n6:7\n"
    with pytest.raises(InputError, match="deleted in Donkeycar"):
        sidecars.remove_skip(log, range(1))
    assert contents(folder) == before
    (folder / "skip.txt").write_text("1:2\n")
    assert as_logged([folder])[0].skipped[1]
    with pytest.raises(InputError, match="changes nothing in a tub"):
        sidecars.remove_skip(log, range(1, 2))


def test_two_tubs_share_their_images_names_but_no_row(tmp_path):
    first = tub(tmp_path / "a", list(map(record, range(40))))
    second = tub(tmp_path / "b", [record(at, _timestamp_ms=50 * at) for at in range(40)])
    one, other = as_logged([first, second])
    assert not np.isin(row_keys(one), row_keys(other)).any()
    assert (one.share_among(one.marks()), one.share_among(other.marks())) == (1, 0)


@pytest.mark.parametrize(
    "table",
    [
        "image,steering\n{},0\n{},-0.25\n",
        "{},0\n{},-0.25\n",
        "{};0\n{};-0,25\n",
        "file,angle\n{},0\n{},-0,25\n",
        "Steering Angle,throttle,frame\n0,1,{}\n-0.25,1,{}\n",
    ],
)
def test_an_image_and_its_steering_are_enough(tmp_path, table):
    for name in ("1.png", "2.png"):
        (tmp_path / name).write_bytes(png(FRAME))
    (tmp_path / "labels.csv").write_text(table.format("1.png", "2.png"))
    (read,) = as_logged([tmp_path])
    assert (read.steering.tolist(), read.speed_logged, read.uncalibrated) == (
        [0, -0.25],
        False,
        True,
    )
    assert np.array_equal(frames.read(read.images[1, 0], read.rig.camera), FRAME)


def test_a_speed_in_another_unit_is_not_taken_for_mph(tmp_path):
    (tmp_path / "log.csv").write_text("image,steering,speed (km/h)\n1.jpg,0,30\n")
    with pytest.raises(InputError, match="not in mph"):
        as_logged([tmp_path])


def test_png_frames_are_checked_as_jpegs_are(tmp_path):
    whole = png(np.zeros((160, 320, 4), np.uint8))
    pictures = [whole, whole, whole, whole[:-20], png(FRAME)]
    for at, picture in enumerate(pictures):
        (tmp_path / f"{at}.png").write_bytes(picture)
    (tmp_path / "driving_log.csv").write_text("".join(f"{at}.png,0,1,0,9.5\n" for at in range(5)))
    (read,) = open_recordings([tmp_path])
    assert read.rig == UNITY_TRAINING
    assert faults.look_at(read, 0)[1].counts == {"cut short": 1, "160x120 instead of 320x160": 1}
    assert frames.decode(whole).shape == (160, 320, 3)
    with pytest.raises(frames.BadFrame, match="damaged"):
        frames.decode(whole[:60] + whole[-12:])


def test_review_offers_to_put_back_only_what_it_can(tmp_path):
    folder = tub(tmp_path / "data", [record(at) for at in range(12)], deleted=[2, 3])
    review, log = Recordings(None, None), folder / "manifest.json"
    shown = review.skip(log, range(3, 7), True)
    assert (shown["skipped"], shown["restorable"], shown["deleted"]) == ([[2, 7]], [[4, 7]], 2)
    assert review.frame(log, 0)["speed_mph"] is None
