"""report and video."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import copycar as api
from copycar.host.files import Output
from copycar.host.video import decoding
from copycar.reports.steering import study
from drive.car.annotation import BAR_PX, TEAL, YELLOW
from drive.log.reader import open_recordings
from drive.log.udacity.schema import LOG_NAME
from model import store
from model.card import Card, Source
from model.nets import export, keras
from model.rig import UNITY_TRAINING
from tests.commands import copycar
from tests.pages import check_readable, plot_texts

WEAK = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"
AWKWARD = "a&b [v1] $x_$ " + "long" * 20


def words_of(path):
    """What a reader sees, the plots' text included."""
    page = Path(path).read_text(encoding="utf-8")
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page + plot_texts(page), flags=re.S)
    return " ".join(html.unescape(text).split())


@pytest.fixture(scope="module")
def swerving(recording, tmp_path_factory):
    """A model that always steers right, and whose card says that it learnt from `recording`."""
    steady = {"kernel_initializer": "zeros", "bias_initializer": keras.initializers.Constant(0.1)}
    layers = keras.layers.Conv2D(2, 8, 8), keras.layers.Flatten(), keras.layers.Dense(1, **steady)
    (log,) = open_recordings([recording])
    data = [Source("/home/cy/laps", len(log), log.marks())]
    card = Card("steering", "test", data, start="nothing", history={"loss": [2.0, 1.0]})
    out = Output(tmp_path_factory.mktemp("models") / "swerving.keras")
    export.save(
        keras.Sequential([keras.Input(UNITY_TRAINING.camera.shape), *layers]),
        card,
        out,
        np.ones((1, *UNITY_TRAINING.camera.shape)),
    )
    return out.path


@pytest.fixture(scope="module")
def class_report(recording, swerving, tmp_path_factory):
    """Of a good, a bad and a broken model, from a log that lies in somebody's home folder."""
    home = shutil.copytree(recording, tmp_path_factory.mktemp("pc") / "Users" / "Dana Doe")
    for student, model in (("ann", swerving), (AWKWARD, store.shipped("steering"))):
        (home / "class" / student).mkdir(parents=True)
        shutil.copy(model, home / "class" / student / "m.keras")
    (home / "class" / "broken.keras").write_text("<html>")
    out = home.parents[1]
    return api.report(f"{home}@60:300", home / "class", out=out / "r.html", figures=out / "figures")


def test_the_first_screen_says_who_is_better_where_each_fails_and_what_to_do(class_report):
    good, bad = class_report.scores.ranked
    first_screen = words_of(class_report.path).partition("Where they fail")[0]
    assert (good.name, good.interventions, bad.name) == (f"{AWKWARD}/m.keras", 0, "ann/m.keras")
    assert f"{good.name} drives better than ann/m.keras" in first_screen
    assert f"0 interventions against {bad.interventions}" in first_screen
    assert f"left the road at rows {bad.worlds[0].first.failed_at[0]}," in first_screen
    assert "rows 60 to 299" in first_screen
    assert "ann/m.keras was trained on about 100%" in first_screen
    assert "Could not use broken.keras" in first_screen
    assert "only 0.26 km is too little to judge it by" in first_screen
    assert first_screen.index("An intervention is") < first_screen.index("interventions")
    assert "ann/m.keras is bad. It has not learnt to steer" in words_of(class_report.path)


def test_departures_are_pictured_and_every_column_is_explained(class_report):
    words, bad = words_of(class_report.path), class_report.scores.ranked[1]
    for row in bad.worlds[0].first.failed_at:
        assert (
            f"At row {row} of {bad.worlds[0].world} it went off to the right under plain" in words
        )
    assert words.count("The last frame") >= bad.first_interventions > 1
    for shown in ("settle s How long", "overshoot How far", "corrects The share", "Weather"):
        assert shown in words
    assert "Convolution 8 x 8, stride 8 20 x 40 x 2 386" in words
    names = {path.name for path in class_report.figures}
    assert {"steering-as-logged.svg", "training-loss.png", "ann-m-keras-saliency.png"} <= names


def test_the_page_names_neither_the_user_nor_a_path(class_report):
    page = class_report.path.read_text(encoding="utf-8")
    everything = words_of(class_report.path) + re.sub(r"data:[^\"]*", "", page)
    everything += "".join(path.name for path in class_report.figures)
    assert not re.search("Dana|Users|/cy/|pytest-", everything, re.I)
    assert not re.search("<script|<link|<html>", page)


def test_the_page_is_readable_on_a_laptop_a_phone_and_paper(class_report):
    check_readable(class_report.path)


def test_the_report_judges_as_score_does(class_report):
    bad = class_report.scores.ranked[1]
    scored = api.score(bad.file, bad.worlds[0].recording.origin).best
    for name, run in scored.worlds[0].conditions.items():
        assert run.failed_at == bad.worlds[0].conditions[name].failed_at


@pytest.mark.slow
def test_models_that_fail_are_told_what_to_record_and_not_to_drive(recording, swerving, tmp_path):
    done = copycar("report", f"{recording}@100:260", swerving, WEAK, cwd=tmp_path)
    assert "None of them is ready" in done.stdout and "in Unity" not in done.stdout
    assert "copycar drive" not in done.stderr
    advice = words_of(tmp_path / "report.html").split("What to do about each model")[2]
    assert re.search(
        r"steering.keras is bad. It often left the road, at rows (\d+).*Record here: row \1", advice
    )
    assert "swerving.keras is bad. It has not learnt to steer" in advice


@pytest.mark.slow
def test_a_simulated_laps_departures_have_a_map_of_their_own(tmp_path):
    folder = api.collect(tmp_path / "clip", tracks=4, laps=0.02).folder
    done = api.report(folder, WEAK, out=tmp_path / "r.html", figures=tmp_path / "figures")
    (lap,) = done.scores.best.laps
    assert lap.interventions and "The simulated lap. Its numbers" in words_of(done.path)
    assert f"{lap.first.speed_mph:.0f} mph on the simulated lap" in words_of(done.path)
    (plot,) = (one for one in done.figures if re.fullmatch("the-simulated-lap.*svg", one.name))
    assert plot.read_text(encoding="utf-8").count("<use") >= lap.interventions


def test_a_report_says_so_when_it_drives_only_some_rows(recording, swerving, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_ROWS", 50)
    done = api.report(f"{recording}@0:200", swerving, out=tmp_path / "r.html", against="line")
    assert "Only 25% of the rows were driven" in words_of(done.path)
    assert "49 of 200 rows, from rows 0 to 49" in words_of(done.path)


def test_the_counts_are_of_the_rows_as_logged(own_recording, tmp_path):
    lines = (own_recording / LOG_NAME).read_text().splitlines(keepends=True)
    (own_recording / LOG_NAME).write_text("".join(lines + lines[100:140]))
    (own_recording / "skip.txt").write_text("0:60")
    for image in sorted(own_recording.glob("IMG/center*"))[:8]:
        image.write_bytes(b"broken")
    done = api.report(own_recording, out=tmp_path / "r.html")
    assert "60 skipped, 40 repeated" in words_of(done.path)
    assert "0 missing, 8 broken" in words_of(done.path)
    assert done.next_command == ["fit", str(own_recording)]


@pytest.mark.parametrize(
    ("fault", "said"),
    [("no images", "no usable centre image"), ("parked", "drives forwards"), ("skipped", "skips")],
)
def test_a_recording_that_cannot_be_driven_still_gets_its_page(own_recording, fault, said):
    log = own_recording / LOG_NAME
    if fault == "no images":
        shutil.rmtree(own_recording / "IMG")
    elif fault == "parked":
        log.write_text(re.sub(r",[^,\n]*\n", ",0\n", log.read_text()))
    else:
        (own_recording / "skip.txt").write_text(f"0:{len(log.read_text().splitlines())}")
    done = api.report(own_recording, "shipped", out=own_recording / "r.html")
    words = words_of(done.path)
    assert done.verdict.startswith("No model can be judged")
    assert said in done.verdict
    assert not done.next_command
    assert "Steering as logged" in words
    assert "Inside shipped" in words
    assert str(own_recording.parent) not in words


def test_bad_input_is_refused_and_leaves_no_file(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bad.keras").write_text("<html>")
    for models, options, said in (
        ("typo.keras", {}, "no model file"),
        ("bad.keras", {}, r"bad\.keras"),
        ((), {"sweep": True}, "name a model"),
        ((), {"figures": "bad.keras"}, "takes a folder"),
    ):
        with pytest.raises(api.Error, match=said):
            api.report(f"{recording}@0:20", models, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.keras"]


def shown_in(path):
    with decoding(path) as clip:
        return list(clip)


def where(frame, colour):
    """The rows and columns, above the caption, at which something is drawn in that colour."""
    return np.nonzero(np.abs(frame[:-BAR_PX].astype(int) - colour).max(axis=2) < 35)


def test_a_video_runs_as_fast_as_the_drive_and_draws_the_road(recording, swerving, tmp_path):
    copycar("video", f"{recording}@0:26", "--model", "shipped", "--out", "m.mp4", cwd=tmp_path)
    shown = shown_in(tmp_path / "m.mp4")
    assert (len(shown), shown[-1][1]) == (26, pytest.approx(2.0, abs=0.01))
    _, columns = where(shown[0][0], YELLOW)
    assert columns.min() < 120 and columns.max() > 520  # both edges
    blind = api.video(f"{recording}@0:2", swerving, out=tmp_path / "b.mp4")
    assert len(where(shown_in(blind.path)[0][0], YELLOW)[0]) < len(columns) / 10


def test_the_stock_scripts_frames_are_drawn_on_with_the_autonomous_camera(
    recording, swerving, tmp_path
):
    (log,) = open_recordings([recording])
    (tmp_path / "run1.old").mkdir()
    for path in map(Path, log.images[:31, 0]):
        shutil.copy(path, tmp_path / "run1.old" / path.name.removeprefix("center_"))
    stock = api.video(tmp_path / "run1.old", swerving, fps=60)
    assert (stock.path.name, stock.frames) == ("run1.old.mp4", 31)
    assert stock.seconds == pytest.approx(0.5)
    trained = api.video(f"{recording}@0:2", swerving, out=tmp_path / "t.mp4")
    tops = [where(shown_in(one.path)[0][0], TEAL)[0].min() for one in (trained, stock)]
    assert tops[0] - tops[1] == pytest.approx(2 * 4.5, abs=2)
