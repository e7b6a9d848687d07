"""A hand-in runs on a marker's computer, which has no copycar, and costs its author no file."""

import contextlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import copycar
from copycar.hand_in import source
from copycar.host.video import decoding
from drive.car.state import Telemetry
from drive.car.units import mph
from drive.sim.player import Player
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.wire.client import Client, fragments
from model import frames, runtime, store
from model.card import Card
from tests.commands import ask, quiet_events
from tests.commands import copycar as command

ROOT = Path(__file__).parents[2]
FILES = {"drive.py", "model.h5", "model.py", "report.html", "requirements.txt", "video.mp4"}
BRIEF = {"epochs": 1, "epoch_samples": 1000}
# None in sys.modules makes an import fail. The last two are what the stock script needs.
WITHOUT_COPYCAR = """
import runpy, sys
sys.modules.update(dict.fromkeys(["copycar", "drive", "model", "training", "socketio", "eventlet"]))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
STUDENT = """
from keras import layers
from parts.shapes import UNITS

def network(image):
    x = layers.Conv2D(4, 8, 8, name="look")(layers.Rescaling(1 / 255)(image))
    return layers.Dense(1)(layers.Dense(UNITS)(layers.Dropout(0.5)(layers.Flatten()(x))))
"""


@pytest.fixture(scope="module")
def folder(recording, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marker") / "hand in"
    done = command("export", "shipped", "--hand-in", folder, "--check-on", f"{recording}@0:80")
    assert "That is not Unity." in done.stdout
    return folder


@pytest.fixture(scope="module")
def port(folder):
    words = [sys.executable, "-I", "-c", WITHOUT_COPYCAR, "drive.py", "model.h5", "run1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    (folder / "run1").mkdir()
    (folder / "run1" / "earlier.jpg").touch()
    with subprocess.Popen([*words, "--port", "0"], cwd=folder, **pipes) as process:
        try:
            yield int(re.search(r"port (\d+)", process.stdout.readline())[1])
        finally:
            process.kill()


def test_it_holds_all_that_is_asked_for_and_names_no_folder(folder, recording):
    assert {one.name for one in folder.iterdir()} - {"run1"} == FILES
    with decoding(folder / "video.mp4") as video:
        assert sum(1 for _ in video) == 79
    for name in FILES:
        assert bytes(recording.parent) not in (folder / name).read_bytes()


def test_its_requirements_are_ours_and_cover_what_drive_py_imports(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (folder / "requirements.txt").read_text().splitlines()[1:]
    assert set(lines) <= {*project["dependencies"], *project["optional-dependencies"]["dev"]}
    imported = set(re.findall(r"^(?:from|import) (\w+)", (folder / "drive.py").read_text(), re.M))
    listed = {re.match(r"\w+", line)[0].replace("pillow", "PIL") for line in lines}
    assert imported - sys.stdlib_module_names <= listed


@pytest.mark.parametrize("locale", ["en", "de", "fr"])
def test_drive_py_steers_as_the_model_does_in_any_locale(port, views, locale):
    shipped = runtime.load(None, "steering")
    with contextlib.closing(Client(port, locale=locale)) as client:
        for (jpeg, _), speed_mph in zip(views, (2.5, 25.5), strict=True):
            control = ask(client, jpeg, speed_mph)
            assert control.steering == pytest.approx(shipped(frames.decode(jpeg))[0], abs=1e-3)
            assert (control.throttle > 0) == (speed_mph < 15)


def test_drive_py_keeps_one_frame_in_flight_whatever_the_simulator_does(port, jpeg):
    with contextlib.closing(Client(port)) as client:
        assert client.event(10) == ("manual", {})  # it may wait to be asked
        client.send(client.message(None))  # W is held
        assert client.event(10) == ("manual", {})
        client.socket.sendall(b"".join(fragments(client.message(Telemetry(jpeg, 3.0)))) * 20)
        names = [client.event(10)[0], *(name for name, _ in quiet_events(client, 0.5))]
        assert 1 <= names.count("steer") < 10


@pytest.mark.slow
def test_drive_py_takes_the_sharpest_bend_of_a_track_and_adds_its_frames(port, scene, folder):
    class Briefly(Client):
        sent = 0

        def message(self, telemetry):
            self.sent += 1
            player.stopping = self.sent > 300
            return super().message(telemetry)

    before_the_corner = Scene(1, TrackOptions(start=(scene.track.dirt_m[0] - 30, 0, 0)))
    player = Player(before_the_corner, lambda: Briefly(port, locale="de"), fast=True)
    result = player.play(1)
    assert (result.gave_up or "", result.departures_m) == ("", [])
    assert mph(player.car.speed_mps) == pytest.approx(15, abs=2)
    saved = {one.name for one in (folder / "run1").iterdir()}
    assert "earlier.jpg" in saved
    assert len(saved) > 250


@pytest.mark.slow
def test_drive_py_says_when_the_model_is_not_named_first(folder):
    words = [sys.executable, "drive.py", "run2", "--port", "0"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "there is no model file run2" in done.stderr


def test_a_video_of_a_run_that_never_began_says_so(tmp_path):
    with pytest.raises(copycar.Error, match="Frames are saved only while"):
        copycar.video(tmp_path)


@pytest.mark.slow
def test_a_students_files_are_handed_in_and_none_is_lost(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(STUDENT)
    Path("parts").mkdir()
    Path("parts/shapes.py").write_text("from .sizes import UNITS")
    Path("parts/sizes.py").write_text("UNITS = 5")
    mine = copycar.fit(f"{recording}@0:80", network="net.py", out="mine.keras", **BRIEF)
    with pytest.raises(copycar.Error, match=r"--network model\.py"):
        copycar.export(mine, hand_in="out")
    assert not Path("out").exists()

    Path("out").mkdir()
    before = {"drive.py": "stock", "drive.py.old": "older", "model.py": "first", "notes.md": "me"}
    for name, text in before.items():
        Path("out", name).write_text(text)
    with pytest.raises(copycar.Error, match=r"already holds drive\.py and model\.py"):
        copycar.export(mine, hand_in="out", network="net.py")
    assert {one.name: one.read_text() for one in Path("out").iterdir()} == before

    Path("net.py").write_text(f'"""For the marker."""  # and a comment\n{STUDENT}')
    done = copycar.export(mine, hand_in="out", network="net.py", overwrite=True)
    assert "NOT" not in str(done) and "add --check-on" in str(done)
    assert "kept as drive.py-2.old and model.py.old." in str(done)
    after = {one.name: one.read_bytes() for one in Path("out").rglob("*.*")}
    assert {text.encode() for text in before.values()} <= {*after.values()}
    assert after["model.py"] == Path("net.py").read_bytes()
    assert (Path("out/parts/sizes.py").read_text(), "shapes.py" in after) == ("UNITS = 5", True)
    assert after.keys() >= FILES
    assert b'"Dropout"' in after["model.h5"]
    with pytest.raises(copycar.Error, match="is the model itself"):
        copycar.export("out/model.h5", hand_in="out", check_on=recording, overwrite=True)

    Path("parts/sizes.py").write_text("UNITS = 6")
    tuned = copycar.fit(f"{recording}@0:80", init=mine, **BRIEF)
    edited = copycar.export(tuned, hand_in="later", network="net.py")
    assert "NOT the code as it was when this model was trained" in str(edited)


@pytest.mark.slow
def test_the_written_model_py_trains_the_same_model(own_recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = copycar.fit("copy@0:80", recipe="pursuit", size=(32, 64), mirror=0.25, seed=3, **BRIEF)
    copycar.export(first, hand_in="out")
    again = {"__name__": "__main__"}
    exec(Path("out/model.py").read_text("utf-8"), again)
    assert again["trained"].history == first.history

    tuned = copycar.fit("copy@100:180", init=first, out="tuned.keras", **BRIEF)
    copycar.export(tuned, hand_in="tuned")
    exec(Path("tuned/model.py").read_text("utf-8"), again)
    assert again["trained"].history == tuned.history


def test_a_cards_text_stays_text_in_model_py():
    card = Card(
        "steering", "a'\nb", parent='x"""\nimport os', start="nothing", history={"loss": []}
    )
    stored = store.Stored(card, store.read(store.shipped("steering")).export)
    text = source.written(runtime.Network(stored, Path("m.keras")), ["it's"]).decode()
    compile(text, "model.py", "exec")
    assert "\nimport os" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hand_in": "out"}, "Name one with --check-on"),
        ({"hand_in": "out", "out": "m.h5"}, "leave --out"),
        ({"network": "model.py"}, "Add --hand-in"),
        ({"hand_in": "out", "network": "model.py"}, "no file model.py"),
    ],
)
def test_what_cannot_be_handed_in_is_refused(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(copycar.Error, match=message):
        copycar.export("shipped", **options)
    assert not list(tmp_path.iterdir())
