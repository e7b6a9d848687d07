import itertools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from copycar.host.errors import InputError
from copycar.host.files import Output
from model.card import Card
from model.nets import keras
from training.loop.batches import Batches, mixed
from training.loop.checkpoint import Checkpoint, Progress
from training.loop.job import Job
from training.loop.plan import Plan
from training.loop.trainer import train

X = np.random.default_rng(0).normal(size=(100, 3)).astype("f4")
PLAN = Plan(epochs=4, learning_rate=0.05, cosine=True)


def build():
    layers = keras.layers
    return keras.Sequential([keras.Input((3,)), layers.Dropout(0.1), layers.Dense(1)])


def run(validate=lambda _: {}, plan=PLAN, checkpoint=None):
    def make(chosen, rng):
        return X[chosen], X[chosen, :1] + rng.normal(0, 0.01, (len(chosen), 1)).astype("f4")

    batches = Batches(make, len(X), 8, plan.seed, steps=20)
    network, history = train(build, batches, validate, plan, "mse", checkpoint=checkpoint)
    return network.get_weights()[0].ravel().tolist(), history


def test_every_sample_comes_once_in_each_pass():
    batches = Batches(lambda chosen, _: (chosen, chosen), 10, 4, seed=0, steps=5)
    walk = np.concatenate([batches[step][0] for step in range(5)]).tolist()
    assert sorted(walk[:10]) == sorted(walk[10:]) == list(range(10))
    assert walk[:10] != walk[10:]


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    checkpoint, epochs = Checkpoint(tmp_path / "m.keras", "run", resume=True), []

    def interrupt(_):
        epochs.append(None)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return {}

    with pytest.raises(KeyboardInterrupt):
        run(interrupt, checkpoint=checkpoint)
    with pytest.raises(InputError, match="other data or settings"):
        run(checkpoint=replace(checkpoint, run="another"))
    assert run(interrupt, checkpoint=checkpoint) == run() != run(plan=replace(PLAN, seed=1))
    assert len(epochs) == 5


def stopped(out, name, epochs):
    checkpoint = Checkpoint(out, name, resume=False)
    assert checkpoint.load().epochs == 0
    for done in range(1, epochs + 1):
        checkpoint.save(Progress({"loss": [1.0] * done}))
    return checkpoint


@pytest.mark.parametrize("second", ["first", "second"])
def test_a_fresh_run_leaves_an_unfinished_one_alone(tmp_path, second):
    stopped(tmp_path / "m.keras", "first", 3)
    before = (tmp_path / "m.keras.resume").read_bytes()
    stopped(tmp_path / "m.keras", second, 2).remove()
    stopped(tmp_path / "m.keras", second, 0).remove()
    assert os.listdir(tmp_path) == ["m.keras.resume"]
    assert (tmp_path / "m.keras.resume").read_bytes() == before


def test_each_run_resumes_from_its_own_furthest_state(tmp_path):
    for name, epochs in ("first", 1), ("second", 2), ("first", 3), ("first", 2):
        stopped(tmp_path / "m.keras", name, epochs)
    stopped(tmp_path / "m-wide-1.keras", "first", 5)

    def resumed(out, name):
        return Checkpoint(tmp_path / out, name, resume=True).load().epochs

    assert (resumed("m.keras", "first"), resumed("m.keras", "second")) == (3, 2)
    # Without --out, the model's name moves on once another run has saved under it.
    assert (resumed("m-2.keras", "first"), resumed("m-2-wide-1.keras", "first")) == (3, 5)
    assert resumed("m-2.keras", "third") == resumed("m-wide-2.keras", "first") == 0
    assert resumed("other.keras", "first") == 0


def test_a_script_may_be_edited_to_resume_but_its_settings_may_not(tmp_path):
    def run(**settings):
        card = Card("steering", "own", settings=settings)
        return Checkpoint.of(card, Job(Output(tmp_path / "m.keras"))).run

    assert run(seed=0, script_checksum=1) == run(seed=0, script_checksum=2) != run(seed=1)


def test_a_run_that_diverges_leaves_nothing_to_resume(tmp_path):
    def ruin(network):
        network.set_weights([one * np.nan for one in network.get_weights()])
        return {}

    with pytest.raises(InputError, match="no longer a number"):
        run(ruin, checkpoint=Checkpoint(tmp_path / "m.keras", "run", resume=False))
    assert not os.listdir(tmp_path)


def test_the_best_epoch_is_kept():
    losses, weights = iter([3, 1, 2, 2]), []

    def validate(network):
        weights.append(network.get_weights()[0].ravel().tolist())
        return {"val_loss": next(losses)}

    assert run(validate, replace(PLAN, cosine=False))[0] == weights[1] != weights[3]


@pytest.mark.slow
def test_training_spreads_over_several_devices():
    script = """
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.training.test_trainer import run
weights, history = run(lambda network: {"copies": network.distribute_strategy.num_replicas_in_sync})
print(history["copies"][0], round(weights[0]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["2.0", "1"], done.stderr


@pytest.mark.slow
def test_a_batch_split_over_the_cores_trains_as_a_whole_one_does():
    script = """
from dataclasses import replace
from tests.training import test_trainer as t
from training.loop import devices
devices.CORES, devices.SMALLEST_PART = 3, 2
devices.share_out_samples()
t.build = lambda: t.keras.Sequential([t.keras.Input((3,)), t.keras.layers.Dense(1)])
print(len(devices.side_by_side(t.build(), 8).operations[-1].input))
for devices.CORES in (3, 1):
    print(*t.run(plan=replace(t.PLAN, epochs=1))[0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    parts, *weights = map(float, done.stdout.split() or [done.stderr])
    assert parts == 3
    assert weights[:3] == pytest.approx(weights[3:], abs=1e-5)


def test_bad_input_in_the_middle_of_an_epoch_keeps_its_message():
    calls = itertools.count()

    def make(chosen, _):
        if next(calls) == 9:
            raise InputError("an image has gone")
        return X[chosen], X[chosen, :1]

    with pytest.raises(InputError, match=r"^an image has gone$"):
        train(build, Batches(make, len(X), 8, 0), lambda _: {}, PLAN, "mse")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_mixed_batch_holds_its_share_of_every_memory(share):
    def source(number):
        return lambda chosen, _: (np.full(len(chosen), number), chosen)

    make, rng = mixed(source(0), [source(1), source(2)], share), np.random.default_rng(0)
    drawn = np.stack([make(np.arange(32), rng)[0] for _ in range(1000)])
    shares = np.bincount(drawn.ravel(), minlength=3) / drawn.size
    assert shares == pytest.approx([1 - share, share / 2, share / 2], rel=0.2)
