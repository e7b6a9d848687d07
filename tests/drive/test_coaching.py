"""The coach as the server uses it: its switch, its summary, and the recording of its rescues."""

from datetime import datetime, timedelta

import pytest

import copycar
from drive.car.state import Control, Telemetry
from drive.control.coach import AFTER_S, BEFORE_S
from drive.log.reader import as_logged
from drive.log.udacity import schema
from drive.log.udacity.writer import LogWriter
from drive.server.recorder import Recorder, ServedFrame
from model import frames
from model.rig import UNITY_AUTONOMOUS
from tests.commands import copycar as command
from tests.commands import until
from tests.stand_ins import fixed_model

STEP_S, ROWS = 0.25, 160
RESCUE, BY_HAND = range(80, 88), 90
NEAR = range(RESCUE[0] - int(BEFORE_S / STEP_S), RESCUE[-1] + int(AFTER_S / STEP_S) + 1)


def recorded(folder, jpeg, only_rescues):
    """A drive with one rescue. Each row's steering is its number, in thousandths."""
    recorder = Recorder(folder, lambda line: None, only_rescues)
    for row in range(ROWS):
        telemetry, control = Telemetry(jpeg, 4.5, time_s=row * STEP_S), Control(row / 1000)
        recorder.add(
            ServedFrame(
                1,
                UNITY_AUTONOMOUS,
                telemetry,
                control,
                row == BY_HAND,
                datetime.now(),
                True,
                row in RESCUE,
            )
        )
    recorder.stop()
    recorder.join()
    (recording,) = as_logged([folder])
    return recording, (recording.steering * 1000).round().astype(int)


@pytest.mark.parametrize("only_rescues", [True, False])
def test_the_seconds_around_a_rescue_are_the_coachs_but_for_a_persons(tmp_path, jpeg, only_rescues):
    recording, rows = recorded(tmp_path, jpeg, only_rescues)
    assert rows.tolist() == list(NEAR if only_rescues else range(ROWS))
    assert rows[recording.by_coach].tolist() == [row for row in NEAR if row != BY_HAND]
    assert rows[~recording.by_coach & ~recording.by_model].tolist() == [BY_HAND]


def test_the_last_frames_of_a_car_that_has_gone_are_not_held_for_ever(tmp_path, jpeg):
    recorder = Recorder(tmp_path, lambda line: None, only_rescues=False)
    taken = datetime.now() - timedelta(seconds=BEFORE_S)
    recorder.add(
        ServedFrame(
            1, UNITY_AUTONOMOUS, Telemetry(jpeg, 4.5), Control(), False, taken, coached=True
        )
    )
    try:
        until(lambda: recorder.frames == 1)
    finally:
        recorder.stop()


@pytest.mark.slow
def test_a_coached_lap_never_passes_for_the_models_own(tmp_path):
    fixed_model(tmp_path / "straight.onnx", 0.0)
    done = command(
        "demo", "straight.onnx", "--coach", "--fast", "--speed", 20, cwd=tmp_path, code=1
    )
    assert "Departures from the road: 0." in done.stdout
    assert "The coach steered" in done.stdout
    (folder,) = (tmp_path / "recordings").glob("rescues-*")
    assert folder.name in done.stderr.splitlines()[-1]
    assert done.stderr.endswith(" --init straight.onnx\n")
    (rescues,) = as_logged([folder])
    assert rescues.by_coach.all()
    assert rescues.tracks == ["lake 0 noon"]  # by which a model that learns from it is judged


@pytest.mark.slow
def test_with_nothing_to_rescue_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = copycar.demo(coach=True, fast=True)
    assert demo.clean
    assert demo.served.coach.km > 0.5
    assert not list(tmp_path.iterdir())


def test_one_rescue_is_enough_to_fine_tune_on(recording, tmp_path):
    (laps,) = as_logged([recording])
    writer = LogWriter(tmp_path / "rescue")
    for row in range(100, 160):  # five seconds, or 60 m
        taken, control = datetime.fromtimestamp(laps.time_s[row]), Control(laps.steering[row])
        jpegs = [frames.load(laps.images[row, 0])]
        writer.write(jpegs, taken, control, laps.speed_mps[row], schema.COACH)
    audited = copycar.audit(writer.folder)
    assert audited.grade == "fair"
    assert "Fine-tune a model on it" in audited.verdict
