import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from copycar.host.errors import CannotSave, InputError, explained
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


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_claimed_name_never_shows_an_empty_file(tmp_path, monkeypatch, error):
    def fail(old, new):
        seen.append(new.exists())
        raise error

    seen = []
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises((CannotSave, KeyboardInterrupt)), Output(tmp_path / "m").saving() as draft:
        draft.write_text("new")
    assert (seen, list(tmp_path.iterdir())) == ([False], [])


@pytest.mark.skipif(os.name != "nt", reason="other systems say that a name is too long")
def test_a_long_path_that_is_not_found_is_called_long(tmp_path):
    with pytest.raises(InputError, match="too long for Windows"), explained():
        tmp_path.joinpath(*["a folder"] * 30, "m.keras").write_text("new")
