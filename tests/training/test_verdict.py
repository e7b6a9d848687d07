"""What `fit` says of a model, and what it suggests next."""

import base64
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from copycar.api.fitting import Fitted
from copycar.commands.fit import _next
from copycar.wording.verdicts import describe
from drive.log.reader import open_recordings
from drive.scoring import grading
from drive.scoring.courses import Replays
from drive.scoring.results import ModelScore
from model import frames, runtime
from tests.drive.test_scoring import world
from training.steering import verdict
from training.steering.verdict import Outcome, Part, Rows

UNTRAINED = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"


@pytest.fixture(scope="module")
def good():
    return runtime.load(None, "steering")


@pytest.fixture(scope="module")
def bad():
    return runtime.load(UNTRAINED, "steering")


@pytest.fixture(scope="module")
def corner(recording):
    return open_recordings([recording])[0].take(slice(60, 300))


def said(network, rows, parent=None):
    return verdict.scores(network, rows, describe, parent)["verdict"]


def test_a_clean_drive_is_good_only_on_enough_road(good, bad, corner, monkeypatch):
    assert said(bad, Rows((), [corner.take(slice(6))]))["grade"] == "unjudged"
    assert said(good, Rows((), ()))["grade"] == "unjudged"
    rows = Rows([corner.take(slice(200))], [corner.take(slice(200, None))])
    short = said(good, rows)
    assert short["grade"] == "unjudged" and "only 0.26 km is too little" in short["text"]
    monkeypatch.setattr(grading, "ENOUGH_KM", 0.24)
    assert said(good, rows)["grade"] == "good"
    crashed = said(good, replace(rows, trained=[replace(rows.trained[0], cut_m=60.0)]))
    assert crashed["grade"] == "unjudged" and "0.06 km around the crashes" in crashed["text"]


def test_no_worse_than_a_bad_model_is_still_bad_and_the_places_are_pictured(bad, corner):
    scores = verdict.scores(bad, Rows([corner], ()), describe, bad)
    words, (picture, *_) = scores["verdict"], scores["pictures"]
    assert (words["grade"], words["worse"]) == ("bad", [])
    assert "within noise" in words["text"] and words["text"].endswith(words["next"])
    assert f"at rows {picture['place'].split()[1]}, " in words["text"]
    assert frames.decode(base64.b64decode(picture["jpeg"])).shape == (160, 320, 3)


@pytest.mark.parametrize(
    ("before", "after", "grade", "words"),
    [
        (10, 11, "bad", "is within noise"),
        (0, 11, "worse", "is WORSE on the old data"),
        (16, 4, "bad", "is less bad on the old data"),
        (11, 0, "good", "is better on the old data"),
    ],
)
def test_a_change_must_be_beyond_noise_and_only_a_good_model_is_better(before, after, grade, words):
    pair = [ModelScore("", [world(*range(0, 60 * count, 60))]) for count in (after, before)]
    outcome = Outcome([Part("old data", Replays([], [], 0, 1), scores=pair)], [], 9)
    assert outcome.grade == grade and words in describe(outcome)["text"]


@pytest.mark.parametrize(("against", "speed"), [("road", "up to 20"), ("line", "the recorded")])
def test_a_ceiling_is_named_only_where_it_held(against, speed):
    scores = [ModelScore("", [replace(world(), against=against)])]
    outcome = Outcome([Part("training rows", Replays([], [], 0, 1), scores=scores)], [], 9)
    assert f"It drove at {speed}" in describe(outcome)["text"]


@pytest.mark.slow
def test_a_spoilt_model_is_judged_by_a_lap_and_the_rows_to_cut_are_named(good, bad, corner):
    clip = replace(corner.take(slice(60)), track_starts=((0.0, "lake 1 noon"),))
    clip = replace(clip, steering=clip.steering + (clip.rows // 20 == 4))  # a key is held
    words = said(bad, Rows([clip], ()), good)
    (trial,) = words["trials"]
    assert (words["grade"], words["worse"]) == ("worse", ["track 1 (lake)"])
    assert trial["km"] > 1 and trial["before"]["interventions"] == 0
    first, end = map(int, words["next"].split("rows ")[1].split()[0].split(":"))
    assert 70 < first <= 80 and 100 <= end < 110


def test_nothing_is_cut_short_or_lost_without_saying_so(good, corner, own_recording, monkeypatch):
    monkeypatch.setattr(grading, "ENOUGH_KM", 0.1)
    monkeypatch.setattr(verdict, "RULES", replace(verdict.RULES, most_rows=180))
    gone = open_recordings([own_recording])[0].take(slice(100))
    shutil.rmtree(own_recording)
    words = said(good, Rows([gone], (), [corner]), good)
    assert (words["grade"], words["reason"]) == ("unjudged", "lost")
    assert "moved or deleted copy during training" in words["text"]
    assert words["next"].startswith("Put copy back") and "IMG" not in words["text"]
    assert "Only 75% of the old data was driven" in words["text"]
    assert str(own_recording.parent) not in words["text"]


@pytest.mark.slow
def test_a_deleted_recording_is_named_even_where_a_lap_judges(good, own_recording):
    gone = open_recordings([own_recording])[0].take(slice(100))
    shutil.rmtree(own_recording)
    words = said(good, Rows([replace(gone, track_starts=((0.0, "lake 1 noon"),))], ()))
    assert words["grade"] == "good" and "moved or deleted copy" in words["text"]
    assert "with commands 0.1 s late" in words["text"]


def compared(after, before, new=()):
    pair = [ModelScore("", [one]) for one in (after, before)]
    parts = [Part("new section", Replays([], [], 0, 1), scores=pair)]
    return describe(Outcome(parts, [], 9, new=new))


def test_a_mended_corner_is_named():
    assert "gets past 412 m along lap, where the old" in compared(world(), world(412))["text"]
    assert "gets past" not in compared(world(420), world(412))["text"]


@pytest.mark.parametrize(
    ("after", "command", "words"),
    [
        (world(), "demo", "worth trying"),
        (world(km=0.5), "demo", "Try it with care"),
        (world(9, 300, run={"steering_span": 0.001}), "audit", "Check the recording"),
        (world(9, track="lake 1 noon"), "report", "`copycar report`"),
        (world(9, track="lake 2 noon"), None, "Record each such place"),  # only its parent's
        (world(9, km=0.05), None, "record at least 1 km"),
        (world(run={"sway_m": 0.5}), None, "Record smoother laps"),
    ],
)
def test_the_next_command_is_that_of_the_verdicts_action(corner, after, command, words):
    lap = replace(corner, path=Path("lap", "log.csv"), track_starts=((0.0, "lake 1 noon"),))
    said = compared(after, after, [corner, lap])
    fitted = Fitted(Path("new.keras"), "path", "old.keras", "", {}, "", "", {"verdict": said})
    typed = _next(fitted, Path("old.keras"), (Path("other"), Path("lap@0:300")))
    assert words in said["next"] and next(iter(typed), None) == command
    assert command != "report" or typed[1] == Path("lap@0:300")
