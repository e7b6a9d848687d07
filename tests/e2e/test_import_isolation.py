"""Students call their files model.py and drive.py, as two of our packages are called."""

import json
import subprocess
import sys

import pytest

from model import store
from tests.commands import copycar

MODEL = """
import copycar, keras
from drive import FILTERS

print("model.py ran")

def network(image):
    import drive
    x = keras.layers.Lambda(lambda x: x / 255 - 0.5)(image)
    x = keras.layers.Conv2D(drive.FILTERS, 5, 4, activation="relu")(x)
    return keras.layers.Dense(1)(keras.layers.Flatten()(x))

print(copycar.fit({laps!r}, network=network, out="script.keras", epochs=1, epoch_samples=1000))
"""
DRIVE = """
import copycar

def steer(frame, speed_mph):
    import model
    return model.STEERING

print(copycar.score(steer, replay={laps!r}, against="line", conditions="plain").best.km > 0)
import model
print(model.STEERING)
"""
DEMO = """
import copycar, importlib, pickle, threading

seen = set()

def steer(frame, speed_mph):
    import model
    seen.add(pickle.loads(pickle.dumps(model.Net())).steering)
    stop.set()
    return 0.0

stop = threading.Event()
options = dict(fast=True, browser=False, stop=stop, seconds=60)
server = threading.Thread(target=lambda: copycar.demo(steer, **options))
server.start()
while not stop.wait(0.005) and server.is_alive():  # from its first import to its first frame
    import training
    seen |= {training.WHOSE, importlib.import_module("drive").WHOSE}
server.join()
print(sorted(seen, key=str))
"""
SETTINGS = """
import builtins, copycar, cv2, os, random, sys, numpy as np

def settings():
    numpys = np.random.get_state()[1].tolist()
    return cv2.getNumThreads(), builtins.__import__, sys.path[:], random.getstate(), numpys

cv2.setNumThreads(3)
import keras
before = settings()
copycar.score(lambda frame, speed_mph: 0, replay={laps!r}, against="line", conditions="plain")
assert settings() == before
copycar.video({laps!r}, "shipped", out="run.mp4")
assert settings() == before
copycar.fit({laps!r}, network="model.py", epochs=1, epoch_samples=1000)
assert settings() == before
"""
PACKAGE = """
import copycar
{first}
copycar.fit
import training.loop
print(training.loop.WHOSE)
try:
    copycar.fit("nowhere")
except copycar.Error as error:
    print(error)
from training.loop import WHOSE
print(WHOSE)
"""


def python(*words, cwd):
    done = subprocess.run([sys.executable, *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def student(tmp_path, recording):
    (tmp_path / "model.py").write_text(MODEL.format(laps=f"{recording}@0:100"), "utf-8")
    (tmp_path / "drive.py").write_text("FILTERS = 3")
    return tmp_path


@pytest.mark.slow
def test_python_model_py_trains(student):
    assert python("model.py", cwd=student).stdout.startswith("model.py ran\nSaved script.keras.")


@pytest.mark.slow
def test_the_same_file_serves_as_a_network_and_does_not_train_twice(student, recording):
    words = ["--network", "model.py", "--epochs", "2", "--epoch-samples", "1000", "--json"]
    done = python("-m", "training.fit", f"{recording}@0:100", *words, cwd=student)
    result = json.loads(done.stdout)
    assert [path.name for path in student.glob("*.keras")] == [result["model"]] == ["model.keras"]
    assert result["verdict"] == store.read(student / "model.keras").card.scores["verdict"]
    theirs, *ours = done.stderr.splitlines()
    assert theirs == "model.py ran"
    epochs = [said for said in map(json.loads, ours) if "epoch" in said]
    assert [(said["epoch"], said["epochs"]) for said in epochs] == [(1, 2), (2, 2)]
    assert epochs[-1]["history"] == result["history"]


@pytest.mark.slow
def test_a_network_file_that_lacks_the_name_offers_what_it_has(student, recording):
    words = ["fit", recording, "--network", f"{student / 'model.py'}:net"]
    said = copycar(*words, cwd=recording.parent, code=2).stderr
    assert "defines no `net`" in said
    assert "model.py:network" in said


def test_python_drive_py_scores_a_driver_that_imports_the_students_model(tmp_path, recording):
    (tmp_path / "model.py").write_text("STEERING = 0.25")
    (tmp_path / "drive.py").write_text(DRIVE.format(laps=f"{recording}@0:30"), "utf-8")
    assert python("drive.py", cwd=tmp_path).stdout.split() == ["True", "0.25"]


def test_a_served_driver_and_another_thread_import_the_students_files(tmp_path):
    (tmp_path / "model.py").write_text("class Net:\n    steering = 0.25")
    for name in ("drive", "training"):
        (tmp_path / f"{name}.py").write_text("WHOSE = 'mine'")
    assert python("-c", DEMO, cwd=tmp_path).stdout == "[0.25, 'mine']\n"


@pytest.mark.slow
def test_calls_leave_the_process_as_they_found_it(student, recording):
    python("-c", SETTINGS.format(laps=f"{recording}@0:100"), cwd=student)


@pytest.mark.parametrize("first", ["", "import training.loop"])
def test_a_package_of_one_of_our_names_keeps_its_own_modules(tmp_path, first):
    (tmp_path / "training").mkdir()
    (tmp_path / "training" / "__init__.py").touch()
    (tmp_path / "training" / "loop.py").write_text("WHOSE = 'mine'")
    printed = python("-c", PACKAGE.format(first=first), cwd=tmp_path).stdout
    assert printed.splitlines() == ["mine", "there is no recording at nowhere.", "mine"]
