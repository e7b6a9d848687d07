"""Fine-tuning a network that was trained from nothing."""

from datetime import timedelta

import numpy as np
import pytest

import copycar
from drive.car.state import Control
from drive.log.reader import open_recordings
from drive.log.udacity import schema
from drive.log.udacity.writer import LogWriter
from model import frames, runtime

BRIEF = {"epochs": 1, "epoch_samples": 4000, "mirror": 0}  # in a mirror, right would be left


@pytest.fixture(scope="module")
def parent(recording, tmp_path_factory):
    out = tmp_path_factory.mktemp("parent") / "start.keras"
    return copycar.fit(recording, out=out, recipe="pursuit", epochs=1, epoch_samples=40_000)


@pytest.fixture(scope="module")
def takeovers(recording, tmp_path_factory):
    """A served run of one camera, on red roads: a model steers left, and a person right."""
    (lap,), writer = open_recordings([recording]), LogWriter(tmp_path_factory.mktemp("run") / "run")
    start = writer.resume_after(86_400)
    for row in range(120):
        driver, steering = (schema.HUMAN, 0.3) if row % 60 >= 30 else (schema.MODEL, -0.3)
        jpeg = frames.encode(frames.read(lap.images[row, 0]) // np.uint8([1, 4, 4]))
        taken = start + timedelta(seconds=0.08 * row)
        writer.write([jpeg], taken, Control(steering, 0.5), 6.7, driver=driver)
    return writer.folder


def steering(model, recording):
    network, (lap,) = runtime.load(model.path, "steering"), open_recordings([recording])
    return np.array([network(frames.read(path))[0] for path in lap.images[::4, 0]])


@pytest.mark.slow
def test_the_persons_rows_are_learnt_and_rehearsal_keeps_the_old(
    parent, takeovers, recording, tmp_path
):
    guarded, naive = (
        copycar.fit(
            takeovers, init=parent, out=tmp_path / f"{share}.keras", old_share=share, **BRIEF
        )
        for share in (0.5, 0)
    )
    assert steering(guarded, takeovers).mean() == pytest.approx(0.3, abs=0.1)
    before = steering(parent, recording)
    drifts = [np.abs(steering(one, recording) - before).mean() for one in (guarded, naive)]
    assert drifts[0] < drifts[1] / 3
    rows = sum(source.rows for source in copycar.load(guarded).card.data)
    assert guarded.origin == (
        f"Started from random weights, and trained on 2 recordings of {rows} rows in all; "
        "fine-tuned from start.keras."
    )


def test_model_rows_are_learnt_when_asked_for(parent, takeovers, tmp_path):
    out, first = tmp_path / "copied.keras", f"{takeovers}@0:30"
    copied = copycar.fit(first, init=parent, out=out, model_rows=True, old_share=0, **BRIEF)
    assert steering(copied, takeovers)[:7].mean() == pytest.approx(-0.3, abs=0.1)
