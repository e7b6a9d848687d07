"""Collect, fit, drive and fine-tune, each as a process of its own."""

import json
import shutil
import subprocess
import sys

import pytest

from model import runtime, store
from tests.commands import copycar, keep_state_in, serving

BRIEF = ["--epochs", "2", "--epoch-samples", "2000"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, with their own scripts in it, after `collect` and `fit`."""
    home = tmp_path_factory.mktemp("e2e") / "mes données"
    home.mkdir()
    for script in ("model.py", "drive.py"):
        (home / script).write_text("raise SystemExit('the user script ran')")
    copycar("collect", "recordings/laps", "--track", 1, 2, "--recoveries", 2, cwd=home)
    words = [
        "-m",
        "training.fit",
        "--recipe",
        "pursuit",
        "--out",
        "mine.keras",
        "--epochs",
        "3",
        "--epoch-samples",
        "20000",
    ]
    done = subprocess.run([sys.executable, *words], cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(": 0 interventions") == done.stdout.count("A lap of track") == 2
    assert all(line.startswith(("Training", "Epoch", "Next")) for line in done.stderr.splitlines())
    return home


def test_a_trained_model_completes_a_lap_of_a_new_track(home):
    with serving("mine.keras", "--speed", 25, cwd=home) as server:
        words = ["--port", server.port, "--track", 7, "--fast", "--locale", "de", "--json"]
        result = json.loads(copycar("simulate", *words).stdout)
    assert (result["laps"], result["departures"]) == (1, 0)
    assert 80 < result["lap_times_s"][0] < 120


def test_scoring_warns_of_the_training_data(home):
    words = ["mine.keras", "--replay", "recordings/laps@0:200", "--conditions", "plain"]
    assert "was trained on about 100%" in copycar("score", *words, cwd=home).stderr


def test_fine_tuning_finds_the_old_data_after_a_move_and_leaves_the_start_alone(home, recording):
    moved = home.rename(home.with_name("moved"))
    try:
        before = (moved / "mine.keras").read_bytes()
        done = copycar(
            "fit", recording, "--init", "mine.keras", "--out", "b.keras", *BRIEF, cwd=moved
        )
        assert (moved / "mine.keras").read_bytes() == before
    finally:
        moved.rename(home)
    assert "1 of its original recordings" in done.stderr
    card = runtime.load(home / "b.keras", "steering").card
    assert (card.parent, len(card.data)) == ("mine.keras", 2)
    assert set(card.scores) >= {"new section", "track 1 (lake)", "worse", "verdict"}


def test_fine_tuning_without_the_old_data_says_how_it_guards_and_when_it_failed(
    home, own_recording, monkeypatch
):
    log = own_recording / "driving_log.csv"
    rows = [line.split(",") for line in log.read_text().splitlines()]
    log.write_text("".join(",".join([*row[:3], "0.4", *row[4:]]) + "\n" for row in rows))
    shutil.copy(home / "mine.keras", own_recording)
    keep_state_in(own_recording, monkeypatch)  # as on somebody else's computer
    words = ["--init", "mine.keras", "--old-share", 0.04, *BRIEF]
    done = copycar("fit", log, *words, "--experiment", cwd=own_recording)
    assert "generated roads labelled with its own" in done.stderr
    assert "the generated roads" in done.stdout.partition("WORSE on")[2].splitlines()[0]
    assert "from an experiment" in done.stdout and "Next:" not in done.stderr


def test_an_imported_model_fine_tunes(recording, tmp_path):
    from model.nets import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers
    body = [layers.AveragePooling2D(8), layers.Rescaling(1 / 255, -0.5), layers.Conv2D(4, 3, 2)]
    head = [layers.Flatten(), layers.Dense(1)]
    keras.Sequential([keras.Input((160, 320, 3)), *body, *head]).save(tmp_path / "theirs.keras")
    words = ["--init", "theirs.keras", "--old-share", 0, "--learning-rate", 0.003, "--epochs", 2]
    copycar("fit", recording, *words, cwd=tmp_path)
    card = store.read(tmp_path / "model.keras").card
    scores = card.scores["new section"]
    assert (card.recipe, card.parent) == ("imported", "theirs.keras")
    assert scores["after"]["interventions"] < scores["before"]["interventions"] / 2


def test_a_model_that_steers_a_constant_is_a_failure(own_recording, tmp_path):
    first, *others = sorted((own_recording / "IMG").iterdir())
    for path in others:
        shutil.copy(first, path)
    words = ["--recipe", "compact", "--epochs", 1, "--learning-rate", 0.5]
    assert "whatever it sees" in copycar("fit", own_recording, *words, cwd=tmp_path, code=1).stderr
    assert not list(tmp_path.glob("*.keras"))


def test_the_demo_drives_a_lap(tmp_path):
    printed = copycar("demo", "--fast", cwd=tmp_path).stdout
    assert "Laps: 1" in printed
    assert "Departures from the road: 0" in printed
