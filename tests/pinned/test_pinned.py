"""Outputs that a change of design must not move. They use the public API alone.

After a change that is meant to move one, run this file as a script to record them again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import copycar

PINNED = Path(__file__).with_name("outputs.json")
# Driving and training amplify rounding. The same code gives offsets 1% apart from a fresh
# and from a cached renderer, and steering 0.005 apart under other libraries or processors, which
# grows sevenfold if the training is twice as long. So its first batch is pinned too, more closely.
CLOSE = {"rel": 0.025, "abs": 1e-3}
CLOSE_AFTER_TRAINING = {"abs": 0.015}


def record(folder):
    return copycar.collect(folder / "laps", tracks=1, laps=0.25, weave=0.4).folder


def steering(model, laps):
    paths = sorted(laps.glob("IMG/center*"))[::50]
    frames = [np.asarray(Image.open(path)) for path in paths]
    return [model(frame, speed_mph) for frame in frames for speed_mph in (10, 30)]


def figures(board):
    runs = board.best.worlds[0].conditions.values()
    return [x for run in runs for x in (run.interventions, run.offset_m, run.jitter, run.seconds)]


def shipped_steering(laps):
    return steering(copycar.load(), laps)


def scored_lap(laps):
    return figures(copycar.score(tracks=2, theme="jungle", conditions=["plain", "pitch", "fog"]))


def scored_replay(laps):
    return figures(copycar.score(replay=laps, speed=15))


def first_batch(laps):
    images, labels = copycar.batches(laps, seed=3, batch_size=16).train[0]
    return [*np.ravel(labels).tolist(), *np.mean(images, axis=(1, 2, 3)).tolist()]


def short_training(laps):
    settings = {"recipe": "pursuit", "epochs": 1, "epoch_samples": 5_000, "seed": 3}
    fitted = copycar.fit(laps, out=laps.parent / "pinned.keras", **settings)
    loss = np.log10(fitted.history["loss"][0]) / 4  # so that the same tolerance allows it 15%
    return [loss, *steering(copycar.load(fitted), laps)]


OUTPUTS = (shipped_steering, scored_lap, scored_replay, first_batch, short_training)
SLOW = (scored_lap, scored_replay, short_training)


@pytest.fixture(scope="module")
def laps(tmp_path_factory):
    return record(tmp_path_factory.mktemp("pinned"))


@pytest.mark.parametrize(
    "output", [pytest.param(one, marks=pytest.mark.slow) if one in SLOW else one for one in OUTPUTS]
)
def test_it_is_as_recorded(output, laps):
    close = CLOSE_AFTER_TRAINING if output is short_training else CLOSE
    assert output(laps) == pytest.approx(json.loads(PINNED.read_bytes())[output.__name__], **close)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        made = record(Path(scratch))
        found = {one.__name__: [round(x, 6) for x in one(made)] for one in OUTPUTS}
    lines = [f" {json.dumps(name)}: {json.dumps(values)}" for name, values in found.items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
