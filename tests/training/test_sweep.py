"""The runner that both sweeps share, what it calls luck, and the steering sweep."""

import json
from dataclasses import replace

import numpy as np
import pytest

import copycar
from copycar.api.sweeping import doubt_of
from copycar.reports import figures
from copycar.reports import sweep as sweep_page
from copycar.wording.sweep import Measure, Study
from drive.control import drivers
from drive.control.pursuit import steer_along
from drive.log.reader import open_recordings
from drive.log.recording import row_keys
from model.nets import keras
from model.prediction import Prediction
from tests.commands import copycar as command
from tests.pages import check_readable
from training.loop.sweep import Outcome, Tried, Variant, _t_quantile, margin, sweep
from training.loop.trainer import Diverged
from training.steering import axes
from training.steering.recipes import DEFAULT, RECIPES
from training.steering.starts import FitOptions
from training.steering.sweep import Road, SteeringSweep, stretch

ACCURACY = Measure("Accuracy", "%", "points", 1, "sign", "signs")
BRIEF = {"epochs": 1, "epoch_samples": 512}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sweep_resumes_shares_its_default_and_keeps_other_data_apart():
    ran = []

    def variant(value):
        def train(seed):
            ran.append((value, seed))
            if len(ran) == 3:
                raise KeyboardInterrupt
            if value == "wild":
                raise Diverged
            return Outcome([len(value), seed])

        return Variant(value, value, train, is_default=value == "usual")

    tried = {"a": [variant("usual"), variant("up")], "b": [variant("usual"), variant("wild")]}
    with pytest.raises(KeyboardInterrupt):
        sweep(tried, [0, 1], "sqlite:///s.db", b"laps")
    results = sweep(tried, [0, 1], "sqlite:///s.db", b"laps")
    assert (len(ran), len(set(ran))) == (7, 6)
    assert [one.pieces.tolist() for one in results["a"]] == [[[5, 0], [5, 1]], [[2, 0], [2, 1]]]
    assert results["b"][1].runs == [None, None]
    sweep(tried, [0, 1, 2], "sqlite:///s.db", b"laps")
    assert len(ran) == 10
    sweep(tried, [0], "sqlite:///s.db", b"other laps")
    assert len(ran) == 13


def study_of(default, **others):
    tried = [
        Tried(
            Variant(name, name, None, name == "usual", {"width": name}),
            [None if one is None else Outcome(list(one)) for one in runs],
        )
        for name, runs in {"usual": default, **others}.items()
    ]
    return Study({"width": tried}, np.ones(len(default[0])), range(len(default)), ACCURACY, {})


def test_the_same_lead_is_luck_in_a_small_sample_and_not_in_a_large_one():
    fewer, more = [1, 1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 0, 0, 0]
    small, large = study_of([fewer], wide=[more]), study_of([fewer * 10], wide=[more * 10])
    assert small.finding("width").endswith("`wide` differs by 33.3 points, which may be luck.")
    assert "(usual), `wide` is better by 33.3 ± 10." in large.finding("width")
    assert (small.flags_to_try, large.flags_to_try) == ({}, {"width": "wide"})
    assert "leaves out the luck of training" in large.luck


def test_one_lucky_seed_is_no_lead_and_a_run_that_diverged_is_not_averaged_away():
    usual, lucky = [[0.5] * 50] * 3, [[0.9] * 50, [0.5] * 50, [0.5] * 50]
    rows = study_of(usual, lucky=lucky, wild=[[1] * 50, None, [1] * 50]).rows("width")
    assert [(row.verdict, len(row.means)) for row in rows] == [("", 3), ("may be luck", 3), ("", 0)]


def test_a_gap_of_a_hair_does_not_fill_its_plot(monkeypatch):
    made, new_axes = [], figures.new_axes
    monkeypatch.setattr(figures, "new_axes", lambda: made.append(new_axes()) or made[-1])
    sweep_page.study_page(study_of([[0.4, 0.6] * 5], wide=[[0.601, 0.4] * 5]), "", "", {})
    low, high = made[0].get_xlim()
    assert low < 40 and high > 60


def test_a_default_that_fails_is_not_recommended():
    assert "The default diverged" in study_of([[1] * 9, None], wide=[[1] * 9] * 2).advice

    def advice(per_km, control_m):
        tried = [
            Tried(Variant(name, name, None, name == "real"), [Outcome(metres, {"per_km": per_km})])
            for name, metres in {"real": [2, 1] * 20, "shuffled": control_m * 20}.items()
        ]
        off_centre = replace(ACCURACY, sign=-1)
        study = Study({"shuffled-labels": tried}, np.ones(40), [0], off_centre, {})
        return replace(study, doubt=doubt_of(study)).advice

    assert advice(0.5, [3, 3]).endswith("Keep it.")
    assert "often strays, 18.0 times a km. Train for longer" in advice(18, [3, 3])
    assert "not clearly better than the control" in advice(18, [1, 2])


def test_a_recording_that_comes_after_the_axes_is_asked_for_first(recording, tmp_path):
    done = command("sweep", "--axis", "mirror", recording, cwd=tmp_path, code=2)
    assert "name the recordings before --axis" in done.stderr


@pytest.mark.parametrize(("by_piece", "by_seed", "by_both"), [(1, 0, 0), (0, 1, 0.1), (1, 1, 1)])
def test_equals_seldom_seem_to_differ_and_a_large_gap_shows(by_piece, by_seed, by_both):
    rng, gaps, margins = np.random.default_rng(0), [], []
    for _ in range(300):
        one, other = (
            rng.normal(0, by_piece, 16) + rng.normal(0, by_seed, (3, 1)) + noise
            for noise in rng.normal(0, by_both, (2, 3, 16))
        )
        gaps.append(one.mean() - other.mean())
        margins.append(margin(one, other, np.ones(16)))
    assert np.mean(np.abs(gaps) > margins) < 0.08
    assert np.mean(np.abs(gaps + 5 * np.std(gaps)) > margins) > 0.8


def test_students_t_is_that_of_the_tables():
    found = [_t_quantile(0.95, freedom) for freedom in (1, 2, 8, 1000)]
    assert found == pytest.approx([12.706, 4.303, 2.306, 1.962], abs=2e-3)


def test_a_share_of_the_data_is_one_stretch_that_moves_with_the_seed():
    masks = [stretch(200, 0.25, seed) for seed in range(3)]
    assert [(one.sum(), np.sum(one != np.roll(one, 1))) for one in masks] == [(50, 2)] * 3
    assert len({one.tobytes() for one in masks}) == 3


@pytest.fixture(scope="module")
def laps(recording):
    return open_recordings([recording])


def test_every_axis_changes_the_default_and_an_absent_ingredient_is_added(laps):
    runs = SteeringSweep(laps, [], "line", FitOptions(), None)
    found = {axis: runs.variants(axis) for axis in axes.AXES}
    assert [one.value for one in found["data"]] == ["100%", "50%", "25%", "10%"]
    assert [one.value for one in found["warps"]] == ["on", "no shifts", "no turns", "off"]
    assert {one.value for one in found["recipe"]} == {*RECIPES}
    assert len({variants[0].key for variants in found.values()}) == 1
    others = [one.key for variants in found.values() for one in variants[1:]]
    assert len(set(others)) == len(others)
    usual = str(RECIPES[DEFAULT].batch_size)
    assert [one.value for one in runs.variants("batch-size=7")] == [usual, "7"]
    plain = SteeringSweep(laps, [], "line", FitOptions("pilotnet"), None)
    assert [(one.value, one.is_default) for one in plain.variants("mirror")] == [
        ("off", True),
        ("on", False),
    ]
    assert not plain.suits("warps")


def test_no_row_that_judges_is_trained_on(laps):
    first, last = laps[0].take(slice(250)), laps[0].take(slice(150, None))
    for runs in (
        SteeringSweep(laps, [], "line", FitOptions(), None),
        SteeringSweep([first], [last], "line", FitOptions(), None),
    ):
        (trained,) = runs.split.taken(runs.split.training)
        (course,) = runs.road.courses
        assert not np.isin(row_keys(course.replayable.recording), row_keys(trained)).any()


def test_a_car_that_strays_scores_worse_than_one_that_keeps_to_one_side(laps):
    def keeping_right(seen):
        road = shipped(seen).road
        return Prediction(steer_along(replace(road, line_m=road.line_m + 1.2), seen.speed_mps))

    road, shipped = Road([laps[0].take(slice(100, 230))], "line"), drivers.shipped()
    aside, blind = road.outcome(keeping_right), road.outcome(lambda _: Prediction(0.0))
    assert aside.figures["per_km"] < blind.figures["per_km"] / 3
    assert 0.8 < np.mean(aside.pieces) < np.mean(blind.pieces)


@pytest.mark.slow
def test_the_control_learns_nothing_and_the_page_says_so(recording, tmp_path):
    words = ["--axis", "shuffled-labels", "--seeds", 1, "--epochs", 1, "--json"]
    done = command("sweep", recording, *words, "--validation-share", 0.5, cwd=tmp_path)
    found = json.loads(done.stdout)["shuffled-labels"]
    assert found["shuffled"]["offset_m"][0] > 1.5 * found["real"]["offset_m"][0]
    assert found["shuffled"]["runs"][0]["per_km"] > found["real"]["runs"][0]["per_km"]
    page = (tmp_path / "sweep.html").read_text("utf-8")
    # Whether one epoch is enough to drive differs by processor. Only then is `fit` suggested.
    assert ("--epochs 1" in done.stderr.splitlines()[-1]) == ("sweep again" not in page)
    assert str(recording.parent) not in page
    check_readable(tmp_path / "sweep.html")


@pytest.mark.slow
def test_a_ready_made_network_starts_each_run_afresh_and_is_left_as_it_was(recording):
    body = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dropout(0.2)]
    mine = keras.Sequential([keras.Input((8, 16, 3)), *body, keras.layers.Dense(1)])
    before, options = mine.get_weights(), {"network": mine, "seeds": 1, "against": "line"} | BRIEF
    first = copycar.sweep(recording, "mirror", **options)
    again = copycar.sweep(recording, "mirror", storage="sqlite:///again.db", **options)
    assert first.scores == again.scores
    assert first.scores["mirror"]["off"]["gap_m"]
    assert all(map(np.array_equal, before, mine.get_weights()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "colour"}, "no axis 'colour'"),
        ({"axes": "learning-rate"}, "lacks its values, as in learning-rate="),
        ({"axes": "data,mirror"}, "as in --axis data mirror"),
        ({"axes": "data=0"}, "from 1 to 100"),
        ({"axes": "data=100"}, "no value but the default"),
        ({"axes": "mirror=2"}, "--mirror must be from 0 to 1"),
        ({"axes": "mirror="}, "lacks its values"),
        ({"axes": ["mirror", "mirror=0.1"]}, "given twice"),
        ({"axes": "recipe=lenet"}, "no recipe 'lenet'"),
        ({"axes": "old-share=0.1"}, "would have no effect"),
        ({"axes": "warps", "recipe": "compact"}, "needs --shift-m"),
        ({"validation_share": 0.05}, "too few to judge by"),
        ({"seeds": 0}, "--seeds must be from 1"),
        ({"storage": "sweep.db"}, "cannot open --storage"),
    ],
)
def test_what_cannot_be_swept_is_refused_before_any_training(recording, options, message):
    with pytest.raises(copycar.Error, match=message):
        copycar.sweep(recording, against="line", **options)
