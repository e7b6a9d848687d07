import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from copycar.host import files
from copycar.host.cache import Cache
from copycar.host.errors import CannotSave
from copycar.host.files import Output, output


def test_outputs_that_chose_one_name_at_once_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = [output(None, "report.html", overwrite=True) for _ in range(8)]

    def save(number):
        with outputs[number].saving() as draft:
            draft.write_text(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(8)))
    assert [one.path.read_text() for one in outputs] == list("01234567")


def test_a_name_taken_during_the_work_is_replaced_only_when_asked(tmp_path):
    careful, told = (output(tmp_path / "m.keras", "m.keras", flag) for flag in (False, True))
    (tmp_path / "m.keras").write_text("another run's")
    for one in (careful, told):
        with one.saving() as draft:
            draft.write_text("ours")
    assert (careful.path.name, told.path.name) == ("m-2.keras", "m.keras")


@pytest.fixture
def antivirus(monkeypatch):
    """antivirus(blocks) makes a rename fail as on Windows, whenever `blocks(new name)`."""
    monkeypatch.setattr(files, "RENAME_WAITS_S", (0, 0, 0))

    def start(blocks, error=PermissionError, replace=os.replace):
        def guarded(old, new):
            if blocks(new):
                raise error("The process cannot access the file")
            replace(old, new)

        monkeypatch.setattr(os, "replace", guarded)

    return start


def save(out):
    with out.saving() as draft:
        draft.write_text("new")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(("refusals", "overwrite"), [(2, True), (2, False), (99, False)])
def test_work_outlasts_a_blocked_rename(antivirus, tmp_path, refusals, overwrite):
    tries = iter(range(100))
    antivirus(lambda name: next(tries) < refusals)
    save(Output(tmp_path / "m.keras", overwrite))
    assert contents(tmp_path) == {"m.keras": "new"}


def test_a_file_that_stays_open_elsewhere_is_kept_and_so_is_the_work(antivirus, tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    antivirus(lambda name: name.name == "a.mp4")
    with pytest.raises(CannotSave, match=r"another program has it open.*a-2\.mp4"):
        save(Output(tmp_path / "a.mp4", overwrite=True))
    assert contents(tmp_path) == {"a.mp4": "old", "a-2.mp4": "new"}


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_claimed_name_never_shows_an_empty_file(antivirus, tmp_path, error):
    seen = []
    antivirus(lambda name: seen.append(name.exists()) or True, error)
    with pytest.raises((CannotSave, KeyboardInterrupt)):
        save(Output(tmp_path / "m.keras"))
    assert (seen, contents(tmp_path)) == ([False], {})


def test_a_cache_entry_that_cannot_be_renamed_still_serves_this_run(antivirus, tmp_path):
    antivirus(lambda name: True)
    cache = Cache(tmp_path, 10**6)
    entry = cache.get("things", 1, lambda folder: (folder / "data").write_text("made"))
    assert (cache.get("things", 1, pytest.fail) / "data").read_text() == "made"
    cache.close()
    assert not entry.exists()
