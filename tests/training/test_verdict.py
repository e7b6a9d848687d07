"""What `fit` says of a model, and what it suggests next."""

from pathlib import Path

import pytest

from copycar.api.fitting import Fitted
from copycar.commands.fit import _next
from copycar.wording.verdicts import describe
from drive.log.reader import open_recordings
from model import runtime
from training.steering import verdict
from training.steering.verdict import Rows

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


def test_a_few_metres_are_too_little_to_judge_by(good, bad, corner):
    said = verdict.scores(bad, Rows((), [corner.take(slice(6))]), describe)["verdict"]
    assert said["grade"] == "unjudged"
    assert "worth trying" not in said["text"]
    assert verdict.scores(good, Rows((), []), describe)["verdict"]["grade"] == "unjudged"
    assert verdict.scores(good, Rows((), [corner]), describe)["verdict"]["grade"] == "good"


def test_no_worse_than_a_bad_model_is_still_bad(bad, corner):
    said = verdict.scores(bad, Rows([corner], ()), describe, bad)["verdict"]
    assert (said["grade"], said["worse"]) == ("bad", [])
    assert "Both models are bad on the new section" in said["text"]


def test_a_worse_model_is_called_so(good, bad, corner):
    scores = verdict.scores(bad, Rows((), (), [corner]), describe, good)
    assert (scores["verdict"]["grade"], scores["worse"]) == ("worse", ["old data"])
    assert "trained on the old data" in scores["verdict"]["text"]


@pytest.mark.parametrize(
    ("grade", "command"), [("good", "drive"), ("bad", "audit"), ("worse", "score")]
)
def test_a_model_that_has_just_failed_is_not_the_one_to_drive(grade, command):
    fitted = Fitted(Path("new.keras"), "pursuit", "old.keras", {}, grade, "", {})
    assert _next(fitted, Path("old.keras"), (Path("laps"),))[0] == command


def test_a_clean_drive_through_what_it_was_trained_on_is_better_but_no_proof(good, bad, corner):
    said = verdict.scores(good, Rows([corner], ()), describe, bad)["verdict"]
    assert said["grade"] == "unjudged"
    assert "is better on the new section" in said["text"]
