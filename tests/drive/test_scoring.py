"""Verdicts, ranking, and `score` as a function and as a command."""

import copy
import csv
import itertools
import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import copycar as api
from copycar.api.scoring import Scored, ScoredModel, _named
from copycar.commands import score as score_command
from copycar.host.files import Output
from copycar.host.video import decoding
from copycar.wording import scores, tables
from copycar.wording.advice import how_to_try, remedy
from drive.closed_loop.conditions import condition_named
from drive.control import drivers
from drive.control.tally import Tally
from drive.log.reader import open_recordings
from drive.replay.replayable import Replayable
from drive.scoring import courses, grading, significance
from drive.scoring.entrants import Entrant
from drive.scoring.judging import judge, judge_on
from drive.scoring.results import Departure, RunScore, WorldScore
from drive.scoring.rules import Rules
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap
from model import runtime, store
from model.card import Source
from tests.commands import copycar

WEAK = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"


def world(*places_m, km=1.0, name="lap", run=(), **others):
    run = RunScore([Departure(m, m, 3.0) for m in places_m], 0.3, 0.01, km, 150 * km, **dict(run))
    return WorldScore(name, "road", {"plain": run}, **others)


def model(name, *worlds):
    return ScoredModel(name, list(worlds), file=name)


@pytest.mark.parametrize(
    ("driven", "grade", "words"),
    [
        (world(), "good", "worth trying"),
        (world(km=0.01), "unjudged", "only 0.01 km"),
        (world(5, km=0.03), "unjudged", "at 5 m along lap, but only 0.03 km"),
        (world(km=0.9), "unjudged", "only 0.90 km"),
        (world(km=0.4, whole_lap=True), "good", "worth trying"),
        (world(km=0.12, scale=0.1), "good", "worth trying"),
        (world(run={"pace": 0.12}), "bad", "crawls, at 12%"),
        (world(run={"pace": 0.7}), "fair", "slow, at 70%"),
        (world(run={"sway_m": 0.45}), "fair", "weaves: it sways 0.45 m"),
        (world(run={"sway_m": 0.9}), "bad", "swerves"),
        (world(9, 300, run={"steering_span": 0.0015}), "bad", "spans 0.0015. More laps will not"),
        (world(needs_steering=False), "unjudged", "needs no steering"),
        (world(120, km=0.2), "fair", "left the road at 120 m along lap"),
        (world(*range(0, 980, 35)), "bad", "at 0 m, 35 m, 70 m and 25 more along lap."),
    ],
)
def test_a_verdict_says_no_more_than_the_drive_shows(driven, grade, words):
    judged = model("m", driven)
    assert judged.grade == grade and words in judged.verdict
    assert ("worth trying" in judged.verdict) == (grade == "good")


def test_the_next_step_is_the_best_model_unless_it_failed():
    poor, good = model("poor", world(1, 200, 400, 600)), model("good", world())
    assert Scored([poor, good]).best is good and Scored([poor, good]).worth_driving
    assert not Scored([poor]).worth_driving


def test_one_corner_under_five_conditions_is_noise_and_many_places_are_not():
    clean, many = model("clean", world()), model("many", world(*range(0, 1000, 100)))
    corner = model("corner", replace(world(), conditions=dict.fromkeys("abcde", world(70).first)))
    assert "from corner is within noise" in Scored([corner, clean]).findings[0]
    assert "clean drives better than many, beyond noise" in Scored([many, clean]).findings[0]
    assert many.interval == pytest.approx((4.8, 18.4), abs=0.1)  # Poisson's, for 10
    assert corner.interval[0] < 0.2 and corner.interval[1] > 25


def test_slow_is_not_good_and_a_tie_names_what_breaks_it():
    def ranked(**worlds):
        return Scored([model(name, one) for name, one in worlds.items()])

    assert ranked(crawls=world(run={"pace": 0.2}), strays=world(5, 90, 400)).best.name == "strays"
    near = {"interventions_1m": 2}
    assert ranked(slower=world(run={"pace": 0.85}), fast=world(**near)).best.name == "fast"
    tie = ranked(close=world(**near), clear=world()).findings[0]
    assert (
        "clear comes first: 0 interventions against 0, but fewer near misses (0 against 2)" in tie
    )


def test_every_model_is_told_what_to_do_and_none_that_fails_is_called_better():
    said = str(Scored([model("a", world(7, 200)), model("b", world(*range(300, 990, 50)))]))
    assert "better" not in said and "a ranks above b, beyond noise" in said
    assert said.splitlines()[-2].endswith("fine-tune on that. `copycar report` pictures where.")
    assert said.splitlines()[-1].endswith("train a new model on them all.")


def test_a_drivers_line_is_not_taken_for_the_road(recording):
    def by_line(name, offset_m):
        run = replace(world(7, 200, 400, 600).first, offset_m=offset_m)
        return model(name, WorldScore("lap", "line", {"plain": run}, recording=log))

    (log,) = open_recordings([recording])
    board = Scored([by_line("far", 0.9), by_line("near", 0.2)])
    assert "keeps nearer the line" in board.findings[0]
    assert board.best.grade == "bad" and "need not be off the road" in board.best.verdict
    assert "need not" not in model("m", world(7, 200, 400, 600)).verdict


def test_sway_that_could_not_be_measured_is_not_shown_as_none():
    assert tables._details(world())["sway m"] == "-"
    assert tables._details(world(run={"sway_m": 0.001}))["sway m"] == "0.00"


def test_one_intervention_is_no_plural():
    assert (
        "1 intervention against 2."
        in Scored([model("a", world(7)), model("b", world(7, 99))]).findings[0]
    )


@pytest.mark.parametrize("places", [(7,), (7, 200, 400, 600)])
def test_an_experiment_is_not_told_to_learn_its_laps_again(places):
    said = replace(model("m", world(*places)), experiment=True).verdict
    assert "experiment" in said and "Record" not in said


def test_the_advice_suits_the_road_and_the_file():
    assert remedy(model("m", world(7, track="lake 1 noon"))).step == "collect"
    assert "fine-tune" not in model("m.onnx", world(7)).verdict
    open_road = model("m", world(km=0.5, track="road"))
    assert "give it 1 km of road" in open_road.verdict and "ecord" not in open_road.verdict


def test_only_a_drive_through_unitys_own_frames_speaks_for_unity(recording):
    generated = replace(open_recordings([recording])[0], track_starts=((0.0, "lake 1 noon"),))
    assert "in Unity" in str(
        remedy(model("m", world(recording=replace(generated, track_starts=()))))
    )
    for one in (world(recording=generated), world(track="lake 1 noon"), world(scenario="fog:2")):
        assert "in the built-in simulator" in str(remedy(model("m", one)))
        assert how_to_try(model("m", one)) == ["demo"]
    assert how_to_try(model("m", world(track="jungle 1 noon"))) == ["demo", "--theme", "jungle"]
    rescued = model("m", world(track="lake 4 hard evening", run={"coach": Tally(rescues=2)}))
    assert how_to_try(rescued) == ["demo", "--track", "4", "--light", "evening", "--hard"]
    assert how_to_try(model("m", world(track="jungle 1 noon", unity_car=False))) == ["drive"]


def test_a_report_is_advised_only_of_a_recording_that_would_show_the_failure(recording):
    other = open_recordings([recording])[0]
    own = replace(other, path=Path("own"), track_starts=((0.0, "lake 1 noon"),))
    clean, track = [world(recording=one) for one in (other, own)], world(7, track="lake 1 noon")
    lapped = replace(model("m", *clean), laps=[track])
    assert remedy(lapped).step == "report" and scores.failed_in(lapped, [other, own]) is own
    strayed = model("m", clean[0], world(7, recording=own))
    assert scores.failed_in(strayed, [other, own]) is own and not scores.failed_in(strayed, [other])
    by_line = model("m", replace(strayed.worlds[1], against="line"))
    assert score_command._report(by_line, None)[-2:] == ["--against", "line"]
    assert remedy(model("m", clean[0], track)).step == "collect"
    in_fog = remedy(replace(strayed, plain_first=False))
    assert not in_fog.step and "report" not in str(in_fog)


def test_nobody_is_sent_to_a_road_that_cannot_be_made_out():
    for unity_car in True, False:
        advice = remedy(model("m", world(run={"throttle_ignored": True}, unity_car=unity_car)))
        assert ("--against" in str(advice)) == unity_car


def test_a_simulated_laps_time_and_speed_are_not_mixed_with_a_replays():
    lap = replace(world(), conditions={"plain": RunScore([], 0.3, 0.01, 1.0, 75.0)})
    both = replace(model("m", world(km=0.4)), laps=[lap])
    assert (both.seconds, both.speed_mph) == (75, lap.first.speed_mph)
    assert "(0.40 km of road, 1 condition, and 1 simulated lap) at 30 mph" in both.summary


def altered(throttle=None, wobble=0.0):
    shipped, frames = drivers.as_function(runtime.load(None, "steering")), itertools.count()

    def drive(frame, speed_mph):
        steering = shipped(frame, speed_mph).steering + wobble * np.sin(next(frames) / 3)
        return steering if throttle is None else (steering, throttle(speed_mph))

    return drive


def test_a_replay_shows_who_brakes_crawls_or_weaves(recording):
    models = {
        "brakes": altered(lambda mph: -1.0),
        "crawls": altered(lambda mph: (3 - mph) / 10),
        "keeps up": altered(lambda mph: (20 - mph) / 10),
        "weaves": altered(wobble=0.4),
    }
    board = api.score(models, f"{recording}@0:200", conditions="plain", speed=15)
    assert [one.reason for one in board.models] == ["stalls", "crawls", "short", "swerves"]
    assert [one.name for one in board.ranked] == ["keeps up", "weaves", "crawls", "brakes"]
    assert board.models[1].speed_mph == pytest.approx(2.7, abs=0.4)
    by_line = api.score(models["brakes"], f"{recording}@0:20", conditions="plain", against="line")
    assert by_line.best.worlds[0].first.throttle_ignored


def test_rows_that_are_lost_may_hide_a_corner(own_recording, monkeypatch):
    monkeypatch.setattr(grading, "ENOUGH_KM", 0.3)
    assert api.score(replay=own_recording, conditions="plain").best.grade == "good"
    for image in sorted(own_recording.glob("IMG/center*"))[130:170]:
        image.unlink()
    board = api.score(replay=own_recording, conditions="plain")
    assert (board.best.grade, board.worth_driving) == ("unjudged", False)
    assert "0.04 km could not be driven" in board.best.verdict


def test_a_generated_recording_is_judged_by_a_lap_of_its_own_track_too(tmp_path):
    options = {"hard": True, "light": "overcast", "no_dirt": True}
    folder = api.collect(tmp_path / "clip", tracks=4, laps=0.02, **options).folder
    (log,) = open_recordings([folder])
    assert list(courses.tracks_in(log).values()) == [(4, TrackOptions(**options))]
    assert not courses.tracks_in(replace(log, track_starts=((0.0, "lake 4 hard"),)))  # 0.3.0's
    board = api.score(replay=folder, conditions=["plain", "dark"])
    ((lap,),) = (entry["laps"] for entry in board.to_json())
    assert (lap["world"], board.best.grade) == ("track 4 (lake, hard, overcast, no-dirt)", "good")
    assert f"{lap['conditions']['plain']['seconds']:.1f}" in str(board)


def test_intervals_cover_and_equal_models_seldom_differ():
    rng, covered, differed = np.random.default_rng(0), 0, 0
    for _ in range(400):  # a failing place fails under three conditions at once
        one, other = (
            significance.Counts(
                {(0, at): 3 * int(n) for at, n in enumerate(rng.poisson(0.4, 24)) if n}
            )
            for _ in range(2)
        )
        low, high = significance.interval(one, 24)
        covered += low <= 3 * 0.4 * 24 <= high
        differed += significance.differ(one, other)
    assert covered >= 0.93 * 400 and differed <= 0.06 * 400


def test_a_flip_between_worlds_is_named():
    a = model("a", world(name="lake"), world(1, 100, name="jungle"))
    b = model("b", world(1, 100, 200, name="lake"), world(name="jungle"))
    flip = "a beats b on lake (0 interventions to 3), and loses on jungle (2 interventions to 0)"
    assert flip in Scored([b, a]).findings[1]
    assert len(Scored([a, replace(a, name="c")]).findings) == 1


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=cmd|' /C calc'!A0.h5", "@x", "007", "a;=1+1", "Zoë, 2.h5", "\x1b[2J"]
    tables.write_csv(Scored([model(n, world()) for n in names]), Output(tmp_path / "a.csv"))
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        written = [row["model"] for row in csv.DictReader(file)]
    assert written == [f"'{name}" for name in names[:3]] + ["a;'=1+1", "Zoë, 2.h5", "\\x1b[2J"]


def test_a_function_with_a_memory_gets_one_run_at_a_time(recording):
    class Remembering:
        def __init__(self):
            self.runs, self.threads = [], set()

        def reset(self):
            self.runs.append([])

        def __call__(self, frame, speed_mph):
            self.threads.add(threading.get_ident())
            self.runs[-1].append(frame.mean())
            frame[:] = 0
            return np.float32(0.0)

    driver = Remembering()
    board = api.score(driver, f"{recording}@0:100", against="line", conditions=["plain", "dark"])
    assert driver.threads == {threading.get_ident()}
    light, dark = ([run for run in driver.runs if (min(run) < 60) == dim] for dim in (False, True))
    assert len(dark) == 1 and len(dark[0]) == len(light[0]) == 99 and max(dark[0]) < 60
    assert "Remembering on corner" in repr(board) and "<pre>" in board._repr_html_()


def test_a_car_that_never_moves_comes_last_on_a_track(tmp_path):
    (road := tmp_path / "road.csv").write_text("x,y\n0,0\n0,30\n5,55\n20,75\n45,85\n")
    models = {"parked": lambda *_: (0.0, 0.0), "straight": lambda *_: 0.0, "shipped": "shipped"}
    board = api.score(models, centre_line=road, conditions="plain", speed=15)
    assert [one.name for one in board.ranked] == ["shipped", "straight", "parked"]
    assert [one.interventions > 0 for one in board.ranked] == [False, True, True]
    assert "came to a stand" in board.ranked[-1].verdict
    assert [one.name for one in board.failing(100)] == ["parked"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "give --replay"),
        ({"tracks": ["1"]}, "whole number"),
        ({"tracks": 1, "models": 3}, "neither a model file nor a function"),
        ({"tracks": 1, "models": []}, "empty"),
        ({"tracks": 1, "models": ["shipped", "mistyped.keras"]}, "mistyped.keras"),
        ({"tracks": 1, "conditions": "fgo"}, "fgo"),
        ({"tracks": 1, "sweep": "plain"}, "--sweep takes"),
        ({"tracks": 1, "against": "wall"}, "road or line"),
        ({"replay": ".", "theme": "jungle"}, "are for --track"),
        ({"tracks": 1, "models": lambda *_: "left"}, "a driver returns steering"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, words):
    with pytest.raises(api.Error, match=words):
        api.score(**arguments)


@pytest.mark.slow
def test_a_class(recording, tmp_path):
    for name, source in ("ada[v2]", WEAK), ("bo", store.shipped("steering")), ("cy", WEAK):
        (tmp_path / "class" / name).mkdir(parents=True)
        shutil.copy(source, tmp_path / "class" / name / "model.keras")
    (tmp_path / "class" / "broken.keras").write_text("version https://git-lfs")
    words = ["--replay", f"{recording}@60:220", "--conditions", "plain", "dark", "--json"]
    outputs = ["--csv", "class.csv", "--video", "class.mp4", "--trace", "traces"]
    done = copycar("score", "class", *words, *outputs, cwd=tmp_path)
    ada, bo, cy, broken = json.loads(done.stdout)
    released = "model world seen_share interventions conditions interventions_1m settle_s settles"
    assert bo.keys() >= {*released.split(), "overshoot", "mae", "mse", "corrects", "correction"}
    released = "interventions per_km autonomy offset_m jitter km seconds failed_at"
    assert bo["conditions"]["dark"].keys() >= set(released.split())
    assert (bo["rank"], bo["interventions"], ada["rank"], cy["rank"]) == (1, 0, 2, 2)
    assert (bo["same_weights_as"], cy["same_weights_as"]) == (None, ada["model"])
    assert bo["parameters"] > ada["parameters"] > 0 and bo["frame_ms"] > 0
    assert "broken.keras" in broken["error"]
    assert f"Next: copycar drive {Path('class/bo/model.keras')}" in done.stderr

    with (tmp_path / "class.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows] == [one["model"] for one in (bo, ada, cy, broken)]
    assert int(rows[1]["corner plain"]) == ada["conditions"]["plain"]["interventions"] > 0
    assert len(list((tmp_path / "traces").iterdir())) == 6
    trace = np.genfromtxt(
        tmp_path / "traces/bo-model.keras_corner_plain.csv", delimiter=",", names=True
    )
    run = bo["conditions"]["plain"]
    assert np.abs(trace["offset_m"]).mean() == pytest.approx(run["offset_m"], abs=0.01)
    path_m = np.hypot(np.diff(trace["x_m"]), np.diff(trace["y_m"])).sum()
    assert path_m == pytest.approx(1000 * run["km"], 0.03)
    with decoding(tmp_path / "class.mp4") as clip:
        assert clip.frame_count == 3 * len(trace)
    assert "holds traces" in copycar("score", *words, *outputs[4:], cwd=tmp_path, code=2).stderr


def test_a_failed_model_is_not_suggested_for_driving(recording):
    words = ["--replay", f"{recording}@60:220", "--against", "line", "--conditions", "plain"]
    done = copycar("score", *words, "--delay", 1.5, "--max-interventions", 0, code=1)
    assert "strayed 2 m from the line at rows" in done.stdout
    assert "--video films where" in done.stdout and "Next:" not in done.stderr  # no report would


def test_a_model_that_has_seen_the_road_or_may_have_is_named(recording, tmp_path):
    rows = open_recordings([recording])[0].take(slice(40))
    network = runtime.load(WEAK, "steering")

    def entrant(name, data, **settings):
        one = copy.copy(network)
        one.card = replace(network.card, data=data, settings=settings)
        return Entrant.of_network(name, one)

    entrants = [
        entrant("rows", [Source("laps", 40, rows.marks())], tracks=["lake 2 noon"]),
        entrant("track", [Source("laps", 9, [8])], tracks=["desert 1"]),
        entrant("resaved", []),
    ]
    rules = Rules(("plain",), "line")
    track = courses.of_track(1, TrackOptions(), rules)
    short = replace(track, new_world=lambda: Lap(track.new_world().scene, laps=0.01))
    board = judge_on(entrants, [courses.of_replayable("lap", Replayable(rows)), short], rules)
    assert [warning.split(",")[0].split(".")[0] for warning in scores.warnings(board)] == [
        "rows was trained on about 100% of lap",
        "track was trained on track 1",
        "the training data of resaved is unknown",
    ]


def test_a_sweep_gives_the_first_strength_that_breaks_a_driver(recording):
    """This one steers as the log does, but only while the frame is bright enough."""
    (log,) = open_recordings([Path(f"{recording}@100:180")])
    frame = Replayable(log).image(0, 0)
    third, fourth = (
        condition_named(f"dark:{n}").light(frame, log.rig.camera, 0).mean() for n in (3, 4)
    )

    class NeedsLight:
        def reset(self):
            self.logged, self.sees = iter(log.steering), None

        def __call__(self, frame, speed_mph):
            self.sees = frame.mean() > (third + fourth) / 2 if self.sees is None else self.sees
            return next(self.logged, 0.0) if self.sees else 1.0

    rules = Rules(("plain",), "line", details=False, sweep=("dark", "blur"))
    board = judge([Entrant.of_function("driver", NeedsLight())], [log], rules)
    assert board.best.worlds[0].breaks_at == {"dark": 4, "blur": None}
    assert tables.strengths(board)[1] == [["driver on corner", "4", "never"]]


def test_a_driver_may_import_the_users_own_model_py(recording, tmp_path):
    (tmp_path / "model.py").write_text("STEERING = 0.25")
    (tmp_path / "drive.py").write_text(
        "import copycar\n"
        "def driver(frame, speed_mph):\n"
        "    import model\n"
        "    return model.STEERING\n"
        f"board = copycar.score([driver, 'shipped'], {f'{recording}@0:20'!r}, against='line')\n"
        "print(board.models[0].worlds[0].open_loop.steering[0])\n",
        encoding="utf-8",
    )
    assert subprocess.check_output([sys.executable, "drive.py"], cwd=tmp_path).strip() == b"0.25"


def test_a_wildcard_takes_both_halves_of_an_old_model_as_one(tmp_path):
    for name in ("model.json", "model.h5", "other.json"):
        (tmp_path / name).touch()
    assert [Path(name).name for name in _named(tmp_path / "*")] == ["model.h5", "other.json"]


@pytest.mark.slow
def test_score_drives_a_whole_generated_track():
    words = ["score", "--track", 5, "--theme", "jungle", "--conditions", "plain", "--json"]
    (entry,) = json.loads(copycar(*words).stdout)
    lap = entry["conditions"]["plain"]
    assert (entry["interventions"], entry["grade"], lap["stalled"]) == (0, "good", False)
    assert 1.2 < lap["km"] < 1.8
    assert 15 < lap["km"] / lap["seconds"] * 2237 < 29  # in mph: it slows for the corners
