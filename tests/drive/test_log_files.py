"""Finding recordings, the files beside their logs, and what is no recording at all."""

import os
import shutil
import tracemalloc
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import copycar
from copycar.host.errors import InputError
from copycar.host.video import decoding
from drive.car.state import Control
from drive.log import faults, sidecars
from drive.log.reader import as_logged, open_recordings
from drive.log.udacity import cells, schema
from drive.log.udacity.writer import LogWriter
from drive.sim import centre_line
from model import frames
from training.steering.data.split import to_learn_from

START = datetime(2020, 1, 1)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 13000\n"


def written(folder, drivers=(None,) * 20, jpeg=b"x", tracks=("",) * 20):
    writer = LogWriter(folder)
    for at, (driver, writer.track) in enumerate(zip(drivers, tracks, strict=False)):
        writer.write([jpeg], START + timedelta(seconds=at / 10), Control(0.1), 4.25, driver)
    return writer.folder / schema.LOG_NAME


def test_the_coach_the_camera_and_the_tracks_are_remembered(tmp_path):
    tracks = ["lake 1", "lake 1", "jungle 2"]
    log = written(tmp_path / "served", ["model", "coach", "human"], tracks=tracks)
    (run,) = as_logged([log])
    assert (run.by_model.tolist(), run.by_coach.tolist()) == ([1, 0, 0], [0, 1, 0])
    assert (run.served, run.tracks) == (True, ["jungle 2", "lake 1"])
    assert as_logged([Path(f"{log}@0:2")])[0].tracks == ["lake 1"]
    (by_hand,) = as_logged([written(tmp_path / "laps")])
    assert (by_hand.served, by_hand.tracks) == (False, [])


@pytest.mark.parametrize(
    "row", ["IMG/{},model", "C:\\a, b\\IMG\\{};Model", "0,{},model", "model,{}"]
)
def test_drivers_may_spell_images_as_the_log_does(tmp_path, row):
    log = written(tmp_path / "run")
    name = schema.image_name("center", START).upper()
    log.with_name("Drivers.csv").write_text(row.format(name) + "\n")
    assert np.flatnonzero(as_logged([log])[0].by_model).tolist() == [0]


def test_drivers_a_folder_up_mark_only_the_rows_that_they_name(tmp_path):
    log = written(tmp_path / "a", ["model"])
    log.with_name("drivers.csv").rename(tmp_path / "drivers.csv")
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / schema.LOG_NAME).write_text("other.jpg,0,1,0,9.5\n")
    assert [(one.by_model[0], one.served) for one in as_logged([tmp_path])] == [(1, 1), (0, 0)]


@pytest.mark.parametrize("place", ["laps/data/Skip.txt", "laps/skip.txt", "laps/data/SKIP.TXT.txt"])
def test_a_skip_file_is_found_in_any_case_and_a_folder_up(tmp_path, place):
    log = written(tmp_path / "laps" / "data")
    (tmp_path / place).write_text("2:99\n")
    assert open_recordings([log.parent])[0].rows.tolist() == [0, 1]


def test_a_skip_file_that_cannot_apply_is_an_error_and_a_parent_keeps_its_own(tmp_path):
    first, second = written(tmp_path / "a"), written(tmp_path / "b")
    (tmp_path / "skip.txt").write_text("2:4\n")
    with pytest.raises(InputError, match="lies above several recordings"):
        open_recordings([second])
    (tmp_path / "skip.txt").rename(first.with_name("skip.txt"))
    written(first.parent)
    assert [one.skipped.sum() for one in as_logged([first.parent])] == [2, 0]
    first.with_name("skip.txt").write_text("# a crash\n20:30\n")
    with pytest.raises(InputError, match=r"line 2: there is no row 20.*rows 0 to 19"):
        open_recordings([first])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 19), st.integers(1, 8)), max_size=6))
def test_stretches_are_skipped_and_put_back(tmp_path_factory, edits):
    log = tmp_path_factory.mktemp("skips") / "run" / schema.LOG_NAME
    log.parent.mkdir()
    log.write_text("".join(f"{row}.jpg,0,1,0,9.5\n" for row in range(40)))
    log.with_name("skip.txt").write_text("# mine\n15:", encoding="utf-16")
    expected = set(range(15, 40))
    for adding, first, count in edits:
        rows = range(first, first + count)
        if adding:
            sidecars.add_skip(log, rows, "a\ncrash")
        else:
            sidecars.remove_skip(log, rows)
        expected = expected | set(rows) if adding else expected - set(rows)
    stretches = sidecars.skipped(log, 40)
    assert {row for row in range(40) if any(row in one for one in stretches)} == expected
    assert next(cells.lines(log.with_name("skip.txt"))).text == "# mine"


def test_a_skipped_row_is_skipped_wherever_the_log_repeats_it(tmp_path):
    log = written(tmp_path / "run")
    log.write_text(log.read_text() * 2)
    log.with_name("skip.txt").write_text("2:5\n38:\n")
    assert open_recordings([log])[0].rows.tolist() == [0, 1, *range(5, 18)]
    assert open_recordings([Path(f"{log}@20:27")])[0].rows.tolist() == [20, 21, 25, 26]
    sidecars.remove_skip(log, range(22, 24))
    assert np.flatnonzero(as_logged([log])[0].skipped).tolist() == [4, 18, 19, 24, 38, 39]


def test_a_copy_brings_back_no_row_that_is_skipped_or_a_models(tmp_path):
    log = written(tmp_path / "run", ["model"] * 3 + ["human"] * 5)
    copy = shutil.copytree(log.parent, tmp_path / "copy")
    (copy / schema.DRIVERS_NAME).unlink()
    log.with_name("skip.txt").write_text("6:\n")
    learnt = to_learn_from(open_recordings([copy, log]), model_rows=False)
    assert [one.rows.tolist() for one in learnt] == [[3, 4, 5]]


@pytest.mark.skipif(os.name != "posix", reason="needs mkfifo")
@pytest.mark.parametrize("make", ["pipe", "device"])
def test_a_pipe_or_a_device_is_refused_unread(tmp_path, make):
    log = written(tmp_path / "run")
    odd = log.with_name("skip.txt")
    os.mkfifo(odd) if make == "pipe" else odd.symlink_to("/dev/zero")
    for read in (
        lambda: as_logged([log]),
        lambda: as_logged([odd]),
        lambda: centre_line.read(odd, 4),
        lambda: decoding(odd).__enter__(),
    ):
        with pytest.raises(InputError, match="not an ordinary file"):
            read()
    with pytest.raises(frames.BadFrame, match="not an ordinary file"):
        frames.load(odd)


def test_putting_back_the_last_rows_leaves_a_log_that_opens(tmp_path):
    log = written(tmp_path / "run")
    log.with_name("skip.txt").write_text("15:\n")
    sidecars.remove_skip(log, range(17, 20))
    assert open_recordings([log])[0].rows[-4:].tolist() == [14, 17, 18, 19]


def test_every_log_is_found_once(tmp_path):
    top = tmp_path / "rec[1]"
    logs = [written(top / name) for name in ("a", "b", "c/1/2/3/4/5/6/7")]
    logs[1] = logs[1].rename(logs[1].with_name("driving_log (1).csv"))
    (top / "c" / "loop").symlink_to(top)
    (top / "c" / "up").symlink_to(tmp_path)
    written(tmp_path / "outside")
    assert [one.path for one in as_logged([top])] == logs
    assert [(one.path, len(one)) for one in as_logged([top / "?@0:5"])][:2] == [
        (logs[0], 5),
        (logs[1], 5),
    ]
    assert copycar.audit(top / "b*").rows == 20


def test_logs_that_are_passed_over_are_named(tmp_path, capsys):
    shutil.copy(written(tmp_path / "laps"), tmp_path / "laps" / "driving_log (1).csv")
    written(tmp_path.joinpath(*"d" * 60))
    assert len(as_logged([tmp_path])) == 1
    printed = capsys.readouterr().err
    assert "too many folders down" in printed
    assert "driving_log (1).csv is not used" in printed


def zipped(path, name, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("driving_log.csv", lambda p: zipped(p, "xl/workbook.xml", ""), "workbook.*Save As"),
        ("driving_log.xlsx", lambda p: p.touch(), "is a workbook"),
        ("driving_log.csv", lambda p: p.write_bytes(LFS), "git lfs pull"),
        ("driving_log.csv", lambda p: p.write_text("\n<!DOCTYPE html>"), "is a web page"),
        ("catalog_0.catalog", lambda p: p.touch(), "Donkeycar tub"),
        ("2020_01_01.jpg", lambda p: p.touch(), "holds images, but no driving_log.csv"),
        ("a.zip", lambda p: zipped(p, "driving_log.csv", ",,\n" * 3_000_001), "3,000,000 lines"),
        ("a.zip", lambda p: zipped(p, "d/" * 1100 + "driving_log.csv", ""), "over 40 deep"),
    ],
)
def test_what_is_no_recording_is_named(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        as_logged([tmp_path / name if name.endswith(".zip") else tmp_path])


@pytest.mark.parametrize(
    ("jpeg", "remedy"),
    [
        (LFS, "Each is a Git LFS pointer"),
        (frames.encode(np.zeros((320, 640, 3), np.uint8)), "640x320 instead of 320x160.*rig.json"),
        (None, "Put the IMG folder beside the log"),
    ],
    ids=["pointers", "large", "absent"],
)
def test_images_that_are_all_wrong_get_their_own_remedy(tmp_path, jpeg, remedy):
    log = written(tmp_path / "run", jpeg=jpeg or b"")
    log.with_name("rig.json").write_text('{"width": 320, "height": 160}')
    if not jpeg:
        shutil.rmtree(log.with_name("IMG"))
    with pytest.raises(InputError, match=remedy) as refused:
        faults.shown(open_recordings([log])[0])
    (audited,) = copycar.audit(log).recordings
    assert audited.advice[-1] in str(refused.value)
    assert not audited.trainable


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_lines_come_whole_across_blocks(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(cells, "BLOCK", 1000)
    texts = [f"IMG/center_{at}.jpg,0,1,0,30.1,Müller été {'é' * (at % 7)}" for at in range(200)]
    (tmp_path / "log.csv").write_bytes("\r\n".join(texts).encode(encoding))
    assert [line.text for line in cells.lines(tmp_path / "log.csv")] == texts


def test_a_row_takes_a_few_hundred_bytes_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "BLOCK", 2**14)
    with (tmp_path / schema.LOG_NAME).open("w") as log:
        for at in range(5000):
            names = [schema.image_name(c, START + timedelta(seconds=at)) for c in schema.CAMERAS]
            print(*(f"C:\\Users\\x\\IMG\\{n}" for n in names), 0.1, 1, 0, 30.1, sep=",", file=log)
    as_logged([written(tmp_path / "warm" / "up")])
    tracemalloc.start()
    (recording,) = open_recordings([tmp_path / schema.LOG_NAME])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes / len(recording) < 450
