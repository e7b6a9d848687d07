import contextlib
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from copycar.host.console import listening
from copycar.terminal import Terminal
from drive.car.units import TOP_SPEED_MPS
from drive.control import drivers
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from model import frames, runtime
from tests.commands import keep_state_in, serving
from tests.processes import heed_ctrl_c

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
heed_ctrl_c()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests, and the commands they start, never touch the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COPYCAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        keep_state_in(tmp_path_factory.mktemp("state"), patch)
        yield


@pytest.fixture
def no_bytecode(monkeypatch):
    """Under a limit on file sizes, Python would write cut bytecode and break later imports."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture(scope="session")
def real_data():
    """real_data("lake-test") is that path under $COPYCAR_DATA, or skips the test."""
    root = os.environ.get("COPYCAR_DATA")

    def find(name):
        if not root or not Path(root, name).exists():
            pytest.skip(f"real data is absent: $COPYCAR_DATA/{name}")
        return Path(root, name)

    return find


@pytest.fixture(scope="session")
def scene():
    return Scene(1, TrackOptions())


@pytest.fixture(scope="session")
def jpeg(scene):
    return frames.encode(scene.view(Body(scene.track.pose_at(50), 50)))


@pytest.fixture(scope="session")
def recording(scene, tmp_path_factory):
    """The expert's drive up to, through and past the sharpest corner: about 400 rows."""
    writer = LogWriter(tmp_path_factory.mktemp("recording") / "corner")
    corner_m = scene.track.dirt_m[0]
    expert.record(
        scene, [expert.Clip(corner_m - 150, corner_m + 250)], writer, TOP_SPEED_MPS, weave_m=0.4
    )
    return writer.folder


@pytest.fixture
def own_recording(recording, tmp_path):
    """A copy that a test may damage."""
    return shutil.copytree(recording, tmp_path / "copy")


@pytest.fixture
def serve(tmp_path):
    """Start `copycar drive WORDS` in tmp_path, on a free port."""
    with contextlib.ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(
            serving(*words, cwd=tmp_path, **options)
        )


@pytest.fixture(scope="session")
def views(scene):
    """Frames from left and right of the line, and the shipped model's steering at 10 mph."""
    jpegs = [frames.encode(scene.view(Body(scene.track.pose_at(50, x), 50))) for x in (-1.5, 1.5)]
    driver = drivers.as_function(runtime.load(None, "steering"))
    return [
        (jpeg, pytest.approx(driver(frames.decode(jpeg), 10.0).steering, abs=1e-4))
        for jpeg in jpegs
    ]


@pytest.fixture(autouse=True)
def notes_on_stderr():
    with listening(Terminal()):
        yield
