import csv
import os
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copycar.host.errors import InputError
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH
from drive.log.reader import as_logged, open_recordings
from drive.log.udacity.writer import LogWriter

HEADER = ["center", "left", "right", "steering", "throttle", "brake", "speed"]
NUMBERS = [
    ["0", "0", "0", "1.946413E-06"],
    ["-0.05", "1", "0", "3.190441"],
    ["0.1", "0.2466015", "0", "5.183345"],
    ["1", "0", "0.5", "4.509871"],
    ["7.45E-09", "1", "0", "6.20112"],
]


def rows(folder="IMG/"):
    stamps = [f"2020_01_02_03_04_05_{100 * at:03d}.jpg" for at in range(len(NUMBERS))]
    return [
        [*(f"{folder}{camera}_{stamp}" for camera in HEADER[:3]), *numbers]
        for stamp, numbers in zip(stamps, NUMBERS, strict=True)
    ]


def text(table, separator=",", ending="\n"):
    return "".join(separator.join(row) + ending for row in table)


def commas(table):
    return [[*row[:3], *(cell.replace(".", ",") for cell in row[3:])] for row in table]


def read(tmp_path, content):
    path = tmp_path / "driving_log.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_recordings([path])[0]


def numbers(recording):
    return np.c_[recording.steering, recording.throttle, recording.brake, recording.speed_mph]


WINDOWS = rows("C:\\Users\\José\\Masaüstü\\IMG\\")
SAVED = {
    "clean": text(rows()),
    "spaces": text(rows(), ", "),
    "crlf": text(WINDOWS, ending="\r\n"),
    "cr": text(rows(), ending="\r"),
    "no final newline": text(rows()).rstrip(),
    "header": text([HEADER, *rows()]),
    "upper header": text([[name.upper() for name in HEADER], *rows()]),
    "reversed columns": text([row[::-1] for row in [HEADER, *rows()]]),
    "title and blanks": "My laps,,,\n\n" + text([HEADER, *rows()], ending="\n,,,,,,\n"),
    "bom": text(rows()).encode("utf-8-sig"),
    "utf-16": text(WINDOWS, "\t").encode("utf-16"),
    "cp1252": text(WINDOWS).encode("cp1252"),
    "shift-jis": text(rows("C:\\表示\\IMG\\")).encode("cp932"),
    "quotes": text([[f'"{cell}"' for cell in row] for row in commas(rows("a,b/"))]),
    "semicolons": text(commas(rows()), ";"),
    "decimal commas with spaces": text(commas(rows()), ", "),
    "decimal commas": text(commas(rows())),
    "decimal commas under a header": text([HEADER, *commas(rows())]),
    "two locales": text(rows()[:2] + commas(rows()[2:])),
    "pandas": text([["", *HEADER], *([str(at), *row] for at, row in enumerate(rows()))]),
    "pandas, unnamed": text([["", *"0123456"], *([str(at), *r] for at, r in enumerate(rows()))]),
    "extra column": text([[*row, "1"] for row in rows()]),
    "commas in folders": text(commas(rows("/home/a, b,1/IMG/"))),
    "semicolons in folders": text(rows("/home/a;b/IMG/")),
    "half a last row": text(rows()) + "IMG/center_2020_01_02_03_04_05_500.jpg,IMG/le",
    "cut in the last speed": text(
        [*rows(), [*(p.replace("400", "500") for p in rows()[-1][:6]), "0."]]
    ).rstrip(),
    "nul tail": text(rows()) + "\0" * 300,
    "shuffled": text([rows()[at] for at in (3, 0, 4, 2, 1)]),
    "appended twice": text([HEADER, *rows(), HEADER, *rows()]),
    "header of two": text([["image", "steering"], *([row[0], *row[3:]] for row in rows())]),
    "centre only": text([[row[0], *row[3:]] for row in rows()]),
    "empty side cameras": text([[row[0], "", "", *row[3:]] for row in rows()]),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, content):
    recording = read(tmp_path, content)
    assert numbers(recording).tolist() == np.array(NUMBERS, float).tolist()
    assert recording.images[:, 0].tolist() == [str(tmp_path / row[0]) for row in rows()]
    assert np.diff(recording.time_s) == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize(
    ("tails", "cause"),
    [
        (["0,1,0,30,1", "0,1,0,30,2"], "line 1: cannot tell"),
        (["0,1,0,30.1", "12.5,1,0,30.1"], "line 2: the steering 12.5 is outside.*degrees"),
        (["0,1,0,30.1", "nan,1,0,30.1"], "line 2: the steering 'nan' is not a number"),
        (["0,1,0,30.1", ",1,0,30.1"], "line 2: the steering '' is not a number"),
        (["0,1", "0,1,0,30.1"], "line 1: it has only 2 of"),
        ([], "no row"),
    ],
)
def test_what_is_not_certain_is_refused_with_its_line(tmp_path, tails, cause):
    lines = [[*row[:3], tail] for row, tail in zip(rows(), tails, strict=False)]
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text(lines))


def test_eight_fields_with_a_long_last_one_are_a_decimal_comma(tmp_path):
    lines = [[*row[:3], f"0,1,0,30,{n}"] for row, n in zip(rows(), (19044, 18234), strict=False)]
    assert read(tmp_path, text(lines)).speed_mph.tolist() == [30.19044, 30.18234]


MOMENTS = st.lists(
    st.tuples(st.floats(-1, 1, width=32), st.floats(-1, 1, width=32), st.floats(0.5, 30.5)),
    min_size=1,
    max_size=8,
)


@given(MOMENTS, st.sampled_from([1, 3]), st.booleans())
def test_what_is_written_is_read_back(tmp_path_factory, moments, cameras, european):
    writer = LogWriter(tmp_path_factory.mktemp("run"))
    for at, (steering, throttle, speed) in enumerate(moments):
        taken = datetime(2020, 1, 1) + timedelta(seconds=at)
        speed = round(speed, 3) + 0.00011  # as measured speeds do, it has a long fraction
        writer.write([b"x"] * cameras, taken, Control(steering, throttle), speed * MPS_PER_MPH)
    log = writer.folder / "driving_log.csv"
    content = log.read_text()
    recording = read(
        writer.folder, content.replace(".", ",").replace(",jpg", ".jpg") if european else content
    )
    expected = [(s, max(t, 0), max(-t, 0), round(v, 3) + 0.00011) for s, t, v in moments]
    assert numbers(recording) == pytest.approx(np.array(expected), rel=1e-6)


@given(st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=3)), min_size=1, max_size=6))
def test_damage_gives_an_error_or_numbers_in_range(tmp_path_factory, edits):
    content = bytearray(text([HEADER, *rows()]).encode())
    for at, replacement in edits:
        content[at : at + 1] = replacement
    try:
        recording = read(tmp_path_factory.mktemp("fuzz"), bytes(content))
    except InputError as error:
        assert "driving_log.csv" in str(error)
    else:
        assert np.abs(numbers(recording)[:, :3]).max() <= 1


def test_real_logs_read_as_expected(real_data):
    with (real_data("logs") / "expected.txt").open() as file:
        for row in csv.DictReader(file):
            (recording,) = as_logged([real_data("logs") / row["file"]])
            assert len(recording) == int(row["rows"])
            assert recording.steering.mean() == pytest.approx(float(row["steering_mean"]), abs=1e-6)
            assert recording.speed_mph.mean() == pytest.approx(
                float(row["speed_mean_mph"]), abs=1e-4
            )


def test_images_are_found_in_a_renamed_folder_and_in_a_zip(own_recording, tmp_path):
    (own_recording / "IMG").rename(own_recording / "my pictures")
    archive = shutil.make_archive(tmp_path / "download", "zip", tmp_path, "copy")
    for place in (own_recording, tmp_path / archive):
        (recording,) = open_recordings([place])
        assert all("my pictures" in path for path in recording.images.flat)


def test_a_copy_uses_its_own_images_and_not_the_originals(recording, own_recording):
    log = own_recording / "driving_log.csv"
    log.write_text(log.read_text().replace("IMG/", f"{recording}/IMG/"))
    assert open_recordings([log])[0].images[0, 0].startswith(str(own_recording))


@pytest.mark.parametrize("row", ["{},{}", "{}, {}", "{};{};", '"{}"\t"{}"'])
def test_who_drove_is_read_however_a_spreadsheet_saved_it(own_recording, row):
    names = [os.path.basename(path) for path in open_recordings([own_recording])[0].images[:4, 0]]
    drivers = own_recording / "drivers.csv"
    cells = [("copycar drivers", 1), *zip(names, ["Human", "model", "human", "mo"], strict=True)]
    drivers.write_text("\r\n".join(row.format(*pair) for pair in cells), encoding="utf-8-sig")
    assert open_recordings([own_recording])[0].by_model[:5].tolist() == [0, 1, 0, 1, 0]
    drivers.write_text(f"{row.format(names[0], 'me')}\n")
    with pytest.raises(InputError, match="line 1 must end in model, human or coach"):
        open_recordings([own_recording])
    drivers.write_text(f"{row.format('', 'model')}\n")
    with pytest.raises(InputError, match="line 1 names no image"):
        open_recordings([own_recording])
    drivers.write_text(row.format("copycar drivers", 3))
    with pytest.raises(InputError, match="newer copycar"):
        open_recordings([own_recording])


@pytest.mark.parametrize("name", ["skip.txt", "skip.txt.txt"])
def test_rows_can_be_chosen_and_skipped(own_recording, name):
    (own_recording / name).write_text("# a crash\n20:30\n")
    (recording,) = open_recordings([own_recording.with_name("copy@10:40")])
    assert recording.rows.tolist() == [*range(10, 20), *range(30, 40)]
    assert recording.stretches() == [slice(0, 10), slice(10, 20)]


def test_a_second_recording_goes_beside_the_first_and_both_are_found(own_recording):
    before = (own_recording / "driving_log.csv").read_bytes()
    writer = LogWriter(own_recording)
    for driver in ("model", "human"):
        writer.write([b"x"], datetime(2020, 1, 1), Control(), 1.5, driver)
    assert (own_recording / "driving_log.csv").read_bytes() == before
    first, second = open_recordings([own_recording.parent])
    assert not first.by_model.any()
    assert second.by_model.tolist() == [True, False]


def test_a_recording_is_recognised_after_cutting_and_moving(recording, own_recording):
    (whole,), (copy,) = open_recordings([recording]), open_recordings([own_recording])
    marks = whole.take(slice(200)).marks()
    assert copy.take(slice(50, 150)).share_among(marks) == 1
    assert copy.take(slice(200, None)).share_among(marks) == 0
