"""audit, and what all commands share."""

import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import pytest

import copycar as api
from copycar.api.public import PathLike, public
from copycar.commands import cli
from copycar.commands.cli import COMMANDS
from copycar.commands.options import command
from copycar.terminal import command_line
from drive.log.reader import open_recordings
from drive.sim.track_options import TrackOptions
from tests.commands import copycar


def test_help_for_every_command_loads_nothing_heavy():
    script = """
import contextlib, sys
from copycar.commands import cli
for name in cli.COMMANDS:
    sys.argv = ["copycar", *name.split(), "--help"]
    with contextlib.suppress(SystemExit):
        cli.main()
print({"tensorflow", "numpy", "cv2", "matplotlib"} & set(sys.modules))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert all(f"usage: copycar {name}" in printed for name in COMMANDS)
    assert printed.endswith("set()\n")


def test_help_describes_every_argument_of_every_function():
    for home in (api, api.signs):
        for function in filter(inspect.isfunction, (getattr(home, name) for name in home.__all__)):
            described = re.findall(r"^    (\w+): ", function.__doc__, re.MULTILINE)
            assert sorted(described) == sorted(inspect.signature(function).parameters), function


def test_a_functions_arguments_become_flags(monkeypatch, capsys):
    @public
    def work(
        folder: PathLike,
        tracks: int | Iterable[int] = (1, 2),
        *,
        names: str | Iterable[str] = "plain",
        out: PathLike | None = None,
        seed: int = 7,
        told: Callable | None = None,
        **track_options,
    ):
        """Work.

        Args:
            tracks: Which ones.
        """

    @command(work, without=["told"], loud="Shout.")
    def main(folder: Path, /, loud: bool = False, **options):
        given.update(options, folder=folder, loud=loud)

    given = {}
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    for words in ("--help", "here --track 3 --out there --theme desert"):
        with pytest.raises(SystemExit):
            cli.run(main, "work", words.split())
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Work.", "Which ones.", "Shout.", "same seed"))
    chosen = {"folder": Path("here"), "tracks": (3,), "out": Path("there")}
    usual = {"names": ("plain",), "seed": 7, "loud": False}
    assert given == chosen | usual | vars(TrackOptions("desert"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fly", "no command"),
        ("fit", "no recording at recordings"),
        ("fit . --out taken.keras", "--overwrite"),
        ("fit . --out m.h5", "must end in .keras"),
        ("fit . --epochs 0", "--epochs must be"),
        ("fit . --init taken.keras --out taken.keras --overwrite", "never changed"),
        ("drive nothing.keras", "no model file"),
        ("drive taken.keras", "not a whole Keras model"),
        ("drive --speed nan", "--speed must be"),
        ("score", "--replay"),
        ("signs fit gtsrb", "Download GTSRB"),
        ("import taken.keras", "not a whole Keras model"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, words, cause):
    (tmp_path / "taken.keras").write_text("mine")
    assert cause in copycar(*words.split(), cwd=tmp_path, code=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_audit_counts_what_is_wrong(own_recording):
    (recording,) = open_recordings([own_recording])
    os.remove(recording.images[0, 1])
    os.truncate(recording.images[1, 0], 500)
    shutil.copy(recording.images[2, 0], recording.images[3, 0])
    found = json.loads(copycar("audit", own_recording, "--json").stdout)
    assert [found[f"{kind}_images"] for kind in ("missing", "broken", "duplicate")] == [1, 1, 1]
    assert found["rows"] == sum(found["histogram"]) == len(recording)
    assert found["steering_mean"] == pytest.approx(recording.steering.mean())
    assert found["frame_rate_hz"] == pytest.approx(12.5, abs=0.1)
    assert (found["stretches"], found["keyboard"]) == (1, False)
    shutil.rmtree(own_recording / "IMG")
    assert "Most images are absent" in copycar("audit", own_recording).stdout


def test_audit_knows_a_keyboard(tmp_path):
    presses = [0, 0, 0.05, 0.2, 0.4, 0] * 5
    rows = "".join(f"{at}.jpg,{steering},1,0,20.5\n" for at, steering in enumerate(presses))
    (tmp_path / "driving_log.csv").write_text(rows)
    printed = copycar("audit", tmp_path).stdout
    assert "by keyboard" in printed
    assert "Most steering is to the right" in printed


AWKWARD = "old[/v1]/lake[v2] \x1b]0;x\x07\x1b[2J$(touch ran)"


@pytest.mark.parametrize(
    "words",
    [
        [AWKWARD],
        ["audit", AWKWARD],
        ["audit", ".", f"--{AWKWARD}"],
        ["import", "m.h5", "--gain", AWKWARD],
        ["export", f"{AWKWARD}.keras"],
    ],
)
def test_a_users_text_stays_text_in_errors(words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["copycar", *words])
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    printed = capsys.readouterr().err
    assert "old[/v1]/lake[v2]" in printed.replace(os.sep, "/")
    assert not {"\x1b", "\x07"} & set(printed)


@pytest.mark.skipif(os.name == "nt", reason="such a name cannot exist there")
def test_a_users_text_stays_text_in_results_and_in_the_next_command(own_recording, tmp_path):
    own_recording.rename(tmp_path / (name := AWKWARD.replace("/", "")))
    done = copycar("audit", name, cwd=tmp_path)
    assert "lake[v2] \\x1b]0;x" in done.stdout
    assert not {"\x1b", "\x07"} & set(done.stdout + done.stderr)
    words = [Path("-x"), "$(touch ran) `id` it's", "a;b", "*", "~"]
    echo = command_line(*words).replace("copycar", shlex.join(["printf", "%s\\n"]))
    printed = subprocess.run(["sh", "-c", echo], capture_output=True, text=True, cwd=tmp_path)
    assert printed.stdout.splitlines() == ["./-x", *words[1:]]


def test_the_next_command_is_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = command_line("fit", "C:\\laps", "my laps", "it's $(calc)")
    assert line == "copycar fit C:\\laps \"my laps\" 'it''s $(calc)'"


def test_a_library_that_windows_cannot_load_is_explained(tmp_path):
    (tmp_path / "ai_edge_litert.py").write_text(
        "raise ImportError('DLL load failed while importing _pywrap: The module was not found.')"
    )
    folders = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = copycar("demo", "--fast", code=2, env=os.environ | {"PYTHONPATH": folders})
    assert "Visual C++ runtime" in done.stderr
