from pathlib import Path

import pytest

from copycar.host.names import shareable, short_names, without_folders


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    (tmp_path / "ann").mkdir()
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "ann")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/mnt/c/Users/Bo/a.keras x/y/b.keras", "a.keras|b.keras"),
        ("class/x/m.h5 class/y/m.h5 class/z/n.h5", "x/m.h5|y/m.h5|n.h5"),
        ("ann/m.h5 /home/bo/m.h5 old/m.h5", "m.h5|m.h5 (2)|old/m.h5"),
        ("a/laps a/laps", "laps|laps (2)"),
        ("ann /Users/Bo", "home|home (2)"),
    ],
)
def test_names_are_as_short_as_tells_files_apart_and_name_nobody(paths, names):
    assert short_names([Path(one) for one in paths.split()]) == names.split("|")


def test_a_command_names_files_from_here_or_not_at_all(tmp_path):
    typed = [tmp_path / "runs/m.keras", "ann/runs/m.keras", "../m.keras", "ann@0:9", "."]
    assert [shareable(Path(one)) for one in typed] == [
        *("runs/m.keras", "m.keras", "m.keras", "FOLDER", ".")
    ]


def test_messages_lose_their_folders():
    text = r"../bo/m.h5 lacks C:\Users\Ann Lee\IMG\a.jpg. See '/home/bo/x y/log.csv', and/or 1/2."
    cleaned = without_folders(text, [Path("../bo/m.h5")])
    assert cleaned == "m.h5 lacks a.jpg. See 'log.csv', and/or 1/2."
