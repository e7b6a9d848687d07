"""The routes behind the page's recordings and training, given what a page would never send."""

import math
import os
import re
import shutil
from types import SimpleNamespace

import psutil
import pytest

import copycar
from copycar.dashboard.laps import LapWatch
from copycar.wording.advice import EXPERIMENT, REMEDIES
from copycar.wording.server import lap_so_far
from drive.log.udacity import schema
from drive.sim.result import Result
from tests.commands import ask, until
from tests.processes import WINDOWS, WINE, children_of, python_of
from tests.stand_ins import InThread, api


@pytest.fixture
def here(recording, tmp_path, monkeypatch):
    """The working folder. It holds the recording `laps`, and `private` lies outside it."""
    for folder in ("work/laps", "private"):
        shutil.copytree(recording, tmp_path / folder, copy_function=os.link)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def trainer_of(server):
    (child,) = until(lambda: children_of(python_of(server.process)))
    return child


def test_only_listed_names_are_taken(here):
    strangers = ["../private", str(here / "laps"), "laps/", "laps@0:9", "--help", "*", 7, None]
    with InThread() as server:
        assert [one["name"] for one in api(server, "recordings")["recordings"]] == ["laps"]
        for name in strangers:
            for route in ("recording", "frame", "skip"):
                api(server, route, 404, name=name, row=0, first=0, end=5)
            for route in ("command", "train"):
                api(server, route, 404, recordings=["laps", name])
                api(server, route, 404, recordings=["laps"], init=name or "")
        api(server, "train", 400, recordings="laps")
        api(server, "frame", 400, name="laps", row=-1)
        api(server, "frame", 422, name="laps", row=10**6)
        for first, end in ((5, 5), (9, 2), (0, 10**6)):
            api(server, "skip", 422, name="laps", first=first, end=end)
        assert api(server, "tick")["training"] is None
    assert not list(here.parent.rglob("skip.txt"))


def test_a_name_like_a_flag_stays_a_name(here):
    (here / "laps").rename(here / "--overwrite")
    with InThread() as server:
        command = api(server, "command", recordings=["--overwrite"])["command"]
    assert command == f"copycar fit .{os.sep}--overwrite --out model.keras"


def test_a_damaged_recording_is_listed_with_its_fault_and_only_frames_are_shown(here):
    (here / "cut").mkdir()
    (here / "cut" / "driving_log.csv").write_text("nothing of the kind\n")
    first = min((here / "laps" / "IMG").glob("center_*"))
    first.unlink()
    first.write_text("a secret")
    with InThread() as server:
        listed = {one["name"]: one for one in api(server, "recordings")["recordings"]}
        frame = api(server, "frame", name="laps", row=0)
    assert "driving_log.csv" in listed["cut"]["text"]
    assert re.fullmatch(r"(\d{3}) rows: \1 by a person.", listed["laps"]["text"])
    assert "image" not in frame
    assert frame["problem"] == "This row's image is not a JPEG or PNG."


def test_the_experts_laps_are_not_called_a_persons(here):
    copycar.collect(here / "collected", tracks=[1], laps=0.02)
    with InThread() as server:
        listed = {
            one["name"]: one["text"].partition(" by ")[2]
            for one in api(server, "recordings")["recordings"]
        }
        assert api(server, "recording", name="collected")["teacher"] == "the expert"
    assert listed == {"collected": "the expert.", "laps": "a person."}


def test_what_fit_refuses_reaches_the_page(here):
    shutil.rmtree(here / "laps" / "IMG")
    with InThread() as server:
        api(server, "train", recordings=["laps"])
        until(lambda: api(server, "tick")["training"]["stage"] == "failed", 120)
        assert "image" in api(server, "tick")["training"]["problem"]


def test_advice_that_needs_a_terminal_is_set_apart(here):
    drivers = "".join(f"{one.name},model\n" for one in (here / "laps" / "IMG").glob("center_*"))
    (here / "laps" / schema.DRIVERS_NAME).write_text(drivers)
    with InThread() as server:
        api(server, "train", recordings=["laps"])
        until(lambda: api(server, "tick")["training"]["stage"] == "failed", 120)
        training = api(server, "tick")["training"]
    assert "Take over in the dashboard" in training["problem"]
    assert "--" not in training["problem"]
    assert "--model-rows" in training["in_terminal"]


@pytest.mark.slow
def test_a_refusal_names_the_users_file_and_not_its_converted_copy(here):
    from model.nets import keras

    model = keras.Sequential([keras.Input((160, 320, 3)), keras.layers.GlobalMaxPooling2D()])
    model.add(keras.layers.Dense(1, bias_initializer=keras.initializers.Constant(math.nan)))
    model.save(here / "diverged.h5")
    with InThread() as server:
        api(server, "control", model="diverged.h5")
        problem = until(lambda: api(server, "tick")["model"]["problem"], 400)
    assert "the output of diverged.h5 is not a finite number" in problem


def test_a_new_lap_starts_with_no_departures():
    result = Result()
    state = SimpleNamespace(steered_s=-math.inf, models=SimpleNamespace(current=1), say=str)
    laps = LapWatch(state, SimpleNamespace(result=result))
    laps.note_departure(40)
    result.lap_times_s.append(61.0)
    assert lap_so_far(result.lap_times_s, laps.blame(laps.laps_done)) == (
        "Lap 2 (the last took 61.0 s): no departures by this model"
    )
    assert laps.blame().model == 1


def test_no_audit_outlives_its_server(here):
    def audits():
        return [one for one in children_of() if "audit" in one.cmdline()]

    with InThread() as server:
        (child,) = until(lambda: api(server, "recordings") and audits())
    assert not child.is_running()


def test_train_and_cancel_leave_other_runs_checkpoints_alone(here):
    (here / "model.keras.resume").write_text("an earlier run's")
    with InThread() as server:
        api(server, "train", recordings=["laps"])
        (here / "model-2.keras.resume").write_text("a later run's")
        api(server, "cancel")
        training = api(server, "tick")["training"]
    assert (training["stage"], training["model"]) == ("cancelled", "model-2.keras")
    assert (here / "model.keras.resume").read_text() == "an earlier run's"
    assert (here / "model-2.keras.resume").read_text() == "a later run's"


def test_a_killed_training_is_reported_and_none_outlives_its_server(here, serve, jpeg, tmp_path):
    server = serve()
    api(server, "train", recordings=["private"])
    api(server, "train", 409, recordings=["private"])
    if not WINE:  # it starts every process at the usual priority
        niceness = trainer_of(server).nice()
        assert niceness == psutil.BELOW_NORMAL_PRIORITY_CLASS if WINDOWS else niceness >= 10
    trainer_of(server).kill()
    until(lambda: api(server, "tick")["training"]["stage"] == "failed")
    assert ("code 15" if WINDOWS else "killed") in api(server, "tick")["training"]["problem"]
    assert ask(server.client(), jpeg)

    api(server, "train", recordings=["private"])
    second = trainer_of(server)
    server.stop()
    assert not second.is_running()
    assert not list(tmp_path.glob("*.keras*"))


@pytest.mark.parametrize("advice", [*REMEDIES.values(), EXPERIMENT])
def test_each_next_action_of_a_verdict_can_be_done_on_the_page(advice):
    assert not re.search(r"--|`|[Ss]core|Unity", advice.on_page)
