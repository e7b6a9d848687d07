"""Kills, full disks, read-only folders and shared caches lose nothing, and the next run works."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest

from copycar.host.files import DRAFT, Output
from drive.log.reader import open_recordings
from model import store
from tests.commands import COPYCAR, copycar, limited, until
from tests.processes import kill, press_ctrl_c, start
from training.steering.data.decoded import cached

FIT = ["--epochs", "5", "--epoch-samples", "4000", "--dropout", "0.1", "--out", "m.keras"]
FIT += ["--recipe", "pursuit"]
CACHING = """
import sys, zlib
from pathlib import Path
from drive.log.reader import open_recordings
from training.steering.data.decoded import cached
print("ready", flush=True)
print(zlib.crc32(cached(open_recordings([Path(sys.argv[1])]), 2)[0].chunks[0]))
"""
posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")


@pytest.fixture(scope="module")
def zipped(recording, tmp_path_factory):
    return shutil.make_archive(tmp_path_factory.mktemp("zip") / "laps", "zip", recording)


@pytest.fixture(scope="module")
def unbroken(recording, tmp_path_factory):
    """The network that an undisturbed `fit` gives."""
    folder = tmp_path_factory.mktemp("unbroken")
    copycar("fit", recording, *FIT, cwd=folder)
    return network_in(folder)


@pytest.fixture
def cold_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("COPYCAR_CACHE", str(tmp_path))
    return tmp_path / "copycar-cache"


def network_in(folder):
    return zlib.crc32(store.read(folder / "m.keras").export)


def test_unpacking_and_decoding_survive_kills(recording, zipped, request):
    expected = zlib.crc32(cached(open_recordings([recording]), 2)[0].chunks[0])
    root = request.getfixturevalue("cold_cache")
    for wait_s in sorted(np.random.default_rng(0).uniform(0.02, 0.7, 6)):
        with start(sys.executable, "-c", CACHING, zipped) as process:
            process.stdout.readline()
            time.sleep(wait_s)
            kill(process)
    printed = start(sys.executable, "-c", CACHING, zipped).communicate()[0]
    assert printed.split() == ["ready", str(expected)]
    assert not list(root.glob("runs/*/*"))


@pytest.mark.slow
def test_two_fits_share_a_cold_cache_while_it_is_cleared(zipped, unbroken, cold_cache, tmp_path):
    folders = [tmp_path / "a", tmp_path / "b"]
    for folder in folders:
        folder.mkdir()
    runs = [start(*COPYCAR, "fit", zipped, *FIT, cwd=folder) for folder in folders]
    until(lambda: list(cold_cache.glob("frames/*")))
    copycar("cache", "--clear")
    for run, folder in zip(runs, folders, strict=True):
        assert "warning" not in run.communicate()[1]
        assert network_in(folder) == unbroken


@pytest.mark.slow
def test_training_stopped_at_random_moments_ends_as_if_unbroken(recording, unbroken, tmp_path):
    (tmp_path / "m.keras").write_text("an earlier model")
    words, rng = ["fit", recording, *FIT, "--resume", "--overwrite"], random.Random(0)
    for how in (kill, press_ctrl_c, kill):
        with start(*COPYCAR, *words, cwd=tmp_path) as process:
            next(line for line in process.stderr if line.startswith("Epoch"))
            time.sleep(rng.uniform(0, 0.15))
            how(process)
            said = process.communicate(timeout=60)[1]
        if how is press_ctrl_c:
            assert process.returncode == 130
            assert said.endswith("--resume to go on.\n")
        assert (tmp_path / "m.keras").read_text() == "an earlier model"
    assert "Resuming after epoch" in copycar(*words, cwd=tmp_path).stderr
    assert network_in(tmp_path) == unbroken
    assert not (tmp_path / "m.keras.resume").exists()


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command():
    script = """
import signal, time, weakref
from copycar.commands.cli import run
def main():
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    for _ in range(500):
        time.sleep(0.01)
run(main, "audit", [])
"""
    with start(sys.executable, "-c", script) as process:
        assert process.communicate()[1] == "\nStopped.\n"
    assert process.returncode == 130


@pytest.mark.usefixtures("no_bytecode")
@pytest.mark.slow
def test_a_disk_that_fills_at_the_end_costs_no_training(recording, unbroken, tmp_path):
    if not hasattr(resource := pytest.importorskip("resource"), "prlimit"):
        pytest.skip("the limit of a running process cannot be set here")
    (tmp_path / "m.keras").write_text("an earlier model")
    words = ["fit", recording, *FIT, "--overwrite"]
    with start(*COPYCAR, *words, cwd=tmp_path) as process:
        next(line for line in process.stderr if line.startswith("Epoch 4"))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
        said = process.communicate()[1]
    assert process.returncode == 2
    assert "Training goes on" in said
    assert "Is the disk full" in said.splitlines()[-2]
    assert "--resume" in said.splitlines()[-1]
    assert sorted(os.listdir(tmp_path)) == ["m.keras", "m.keras.resume"]
    assert (tmp_path / "m.keras").read_text() == "an earlier model"
    assert "Resuming after epoch 4" in copycar(*words, "--resume", cwd=tmp_path).stderr
    assert network_in(tmp_path) == unbroken


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("fit {} --recipe pursuit", "COPYCAR_CACHE"),
        ("video {} --out v.mp4", "Is the disk full"),
        ("collect new --laps 0.1", "Is the disk full"),
    ],
)
@pytest.mark.usefixtures("no_bytecode")
def test_a_full_disk_says_what_to_do(recording, cold_cache, tmp_path, words, remedy):
    words, full = [one.format(recording) for one in words.split()], limited("RLIMIT_FSIZE", 5000)
    assert remedy in copycar(*words, cwd=tmp_path, code=2, preexec_fn=full).stderr
    assert not [*tmp_path.glob("*.*"), *cold_cache.glob("frames/*")]


@pytest.fixture
def as_a_user():
    """Words to put before a command so that permissions bind it, which they do not for root."""
    words = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    if words and (not shutil.which("setpriv") or subprocess.run([*words, "true"]).returncode):
        pytest.skip("root cannot give up its privilege here")
    return words


@posix
@pytest.mark.slow
def test_read_only_folders_are_read_or_refused_before_any_work(
    own_recording, as_a_user, monkeypatch, tmp_path
):
    def run(*words, code=2):
        return copycar(*words, cwd=own_recording, through=as_a_user, code=code)

    for folder in (own_recording, own_recording / "IMG"):
        folder.chmod(0o555)
    assert json.loads(run("audit", ".", "--json", code=0).stdout)["missing_images"] == 0
    run("score", "--replay", ".@0:60", code=0)
    for words in ("fit .", "report .", "collect", "drive shipped run", "video . --out v.mp4"):
        said = run(*words.split()).stderr
        assert said.startswith(f"error: cannot write into {own_recording} (Permission denied)")
    monkeypatch.setenv("COPYCAR_CACHE", str(own_recording))
    assert "Set COPYCAR_CACHE" in run("fit", ".", "--out", tmp_path / "m.keras").stderr


def test_drafts_that_killed_commands_left_are_removed_once_they_are_stale(tmp_path):
    stale, fresh = tmp_path / f"{DRAFT}1.mp4", tmp_path / f"{DRAFT}2.mp4"
    for path in (stale, fresh):
        path.touch()
    os.utime(stale, (0, 0))
    with Output(tmp_path / "new.txt").saving() as draft:
        draft.write_text("whole")
    assert set(tmp_path.iterdir()) == {fresh, tmp_path / "new.txt"}


@pytest.mark.slow
def test_more_recordings_than_macos_allows_open_files(recording, tmp_path):
    clips = "[Path(f'{sys.argv[1]}@{n}:{n + 2}') for n in range(300)]"
    script = CACHING.replace("[Path(sys.argv[1])]", clips)
    resource = pytest.importorskip("resource")
    limits = 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    low = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)}
    assert start(sys.executable, "-c", script, recording, **low).communicate()[1] == ""
