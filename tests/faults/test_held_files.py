"""On Windows, a file that another program has open cannot be renamed, deleted or written."""

import contextlib
from datetime import datetime
from types import SimpleNamespace

import pytest

import copycar
from copycar.host import files
from copycar.host.cache import Cache
from copycar.host.errors import CannotSave
from copycar.host.files import Output
from drive.car.state import Control
from drive.log.reader import open_recordings
from drive.log.udacity.writer import LogWriter
from model import store
from training.loop.checkpoint import Checkpoint, Progress

_winapi = pytest.importorskip("_winapi", reason="only Windows locks a file that is open")
OTHERS_MAY_READ = 1


@pytest.fixture
def other(monkeypatch):
    """A program that can `hold` files. It lets go once we have paused `waits` times."""

    def hold(path, sharing=OTHERS_MAY_READ):
        opening = _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0
        handles.callback(_winapi.CloseHandle, _winapi.CreateFile(str(path), *opening))

    def wait(seconds):
        program.waits -= 1
        if not program.waits:
            handles.close()

    with contextlib.ExitStack() as handles:
        program = SimpleNamespace(hold=hold, let_go=handles.close, waits=99)
        monkeypatch.setattr(files, "time", SimpleNamespace(sleep=wait, time=files.time.time))
        yield program


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(("waits", "overwrite"), [(2, True), (2, False), (99, False)])
def test_work_outlasts_a_draft_that_is_held(other, tmp_path, waits, overwrite):
    other.waits = waits
    with Output(tmp_path / "m.keras", overwrite).saving() as draft:
        draft.write_text("new")
        other.hold(draft)
    assert contents(tmp_path) == {"m.keras": "new"}
    assert other.waits < waits


def test_a_file_that_stays_open_elsewhere_is_kept_and_so_is_the_work(other, tmp_path):
    (old := tmp_path / "a.mp4").write_text("old")
    other.hold(old)
    refused = pytest.raises(CannotSave, match=r"another program has it open.*a-2\.mp4")
    with refused, Output(old, overwrite=True).saving() as draft:
        draft.write_text("new")
    assert contents(tmp_path) == {"a.mp4": "old", "a-2.mp4": "new"}


def test_a_cache_entry_that_is_held_serves_this_run_and_outlasts_clearing(other, tmp_path):
    def make(folder):
        (folder / "data").write_text("made")
        other.hold(folder / "data")

    cache = Cache(tmp_path, 10**6)
    entry = cache.get("things", 1, make)
    cache.clear()
    assert (cache.get("things", 1, pytest.fail) / "data").read_text() == "made"
    other.let_go()
    cache.close()
    Cache(tmp_path, 0).close()
    assert not entry.exists()


def test_a_checkpoint_that_is_held_fails_no_training(other, tmp_path, capsys):
    checkpoint = Checkpoint(tmp_path / "m.keras", "a run", resume=False)
    checkpoint.save(Progress())
    other.hold(checkpoint.path)
    checkpoint.save(Progress())
    checkpoint.remove()
    assert "Training goes on" in capsys.readouterr().err
    assert checkpoint.path.exists()


def test_a_recording_loses_no_row_to_a_program_that_looks_at_its_log(other, tmp_path, jpeg):
    writer, other.waits = LogWriter(tmp_path), 2
    for _ in range(3):
        writer.write([jpeg], datetime.now(), Control(0.1, 0.5), 5.0)
        other.hold(tmp_path / "driving_log.csv")
        other.waits = 2
    assert len(open_recordings([tmp_path])[0]) == 3


@pytest.mark.parametrize("name", ["driving_log.csv", "m.keras"])
def test_input_that_is_held_is_read_or_else_named(other, own_recording, name):
    def score():
        return copycar.score(model, f"{own_recording}@60:70", against="line", conditions="plain")

    model = own_recording / "m.keras"
    model.write_bytes(store.shipped("steering").read_bytes())
    other.hold(own_recording / name)
    assert score().best.km
    other.let_go()
    other.hold(own_recording / name, sharing=0)
    with pytest.raises(copycar.Error, match=rf"{name}.*open in another program"):
        score()
