"""A marker who opens a student's .h5 file finds the student's layers."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import copycar
from copycar.host.files import Output
from drive.log.reader import open_recordings
from model import frames, runtime, store
from model.card import Card
from model.nets import export, keras

STUDENT = """
import keras, tensorflow as tf
from keras import layers

def network():
    image = keras.Input((20, 40, 3))
    x = layers.Lambda(lambda x: x / 127.5 - 1, name="normalise")(image)
    x = layers.Lambda(lambda x: tf.image.resize(x, (12, 24)), name="shrink")(x)
    x = layers.Conv2D(4, 3, kernel_regularizer=keras.regularizers.L2(0.25), name="edges")(x)
    x = layers.LeakyReLU(0.2)(layers.BatchNormalization()(x))
    side = layers.SeparableConv2D(4, 3, padding="same", activation=lambda x: x * tf.tanh(x))(x)
    x = layers.SpatialDropout2D(0.1, name="rescaling_1")(x * side + x)
    head = [layers.Flatten(), layers.Dropout(0.3, name="forget"), layers.Dense(8, "swish")]
    return keras.Model(image, layers.Dense(1, name="steer")(keras.Sequential(head)(x)))
"""
KEPT = {
    "normalise": "Rescaling",
    "shrink": "Resizing",
    "edges": "Conv2D",
    "batch_normalization": "BatchNormalization",
    "leaky_re_lu": "LeakyReLU",
    "separable_conv2d": "SeparableConv2D",
    "rescaling_1": "SpatialDropout2D",
    "flatten": "Flatten",
    "forget": "Dropout",
    "dense": "Dense",
    "steer": "Dense",
}


@pytest.fixture(scope="module")
def exported(recording, tmp_path_factory):
    """The .h5 file, some frames, and how the model that it was made from steers on them."""
    folder = tmp_path_factory.mktemp("student")
    (folder / "model.py").write_text(STUDENT)
    keras.backend.clear_session()  # so that Keras numbers the names as in a new process
    brief = {"epochs": 1, "epoch_samples": 1000, "out": folder / "mine.keras"}
    mine = copycar.fit(f"{recording}@0:60", network=folder / "model.py", **brief)
    seen = np.stack([frames.read(one) for one in open_recordings([recording])[0].images[::150, 0]])
    steering = [copycar.load(mine)(frame) for frame in seen]
    assert np.ptp(steering) > 1e-3
    return copycar.export(mine, folder / "model.h5").path, seen, pytest.approx(steering, abs=1e-4)


def test_layers_keep_their_names_kinds_and_settings_and_steer_the_same(exported):
    path, seen, steering = exported
    model = keras.models.load_model(path)
    kinds = {one.name: type(one).__name__ for one in model.layers}
    assert [pair for pair in kinds.items() if pair[0] in KEPT] == list(KEPT.items())
    assert model.get_layer("forget").rate == 0.3
    assert model.get_layer("edges").kernel_regularizer.l2 == 0.25
    assert model.predict_on_batch(seen).ravel() == steering
    assert [copycar.load(path)(frame) for frame in seen] == steering


def test_tf_keras_finds_them_too(exported, tmp_path):
    script = """
import json, sys, h5py, numpy, tf_keras
model = tf_keras.models.load_model(h5py.File(sys.argv[1]))
kinds = {one.name: type(one).__name__ for one in model.layers}
print(json.dumps([kinds, model.predict_on_batch(numpy.load(sys.argv[2])).ravel().tolist()]))
"""
    path, seen, steering = exported
    np.save(tmp_path / "frames.npy", seen)
    words = [sys.executable, "-c", script, path, tmp_path / "frames.npy"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kinds, steered = json.loads(done.stdout)
    assert kinds.items() >= KEPT.items()
    assert steered == steering


@pytest.mark.slow
def test_a_network_that_calls_tensorflow_can_be_fine_tuned(exported, recording, tmp_path):
    start, brief = exported[0].with_name("mine.keras"), {"epochs": 1, "epoch_samples": 256}
    tuned = copycar.fit(f"{recording}@0:60", init=start, out=tmp_path / "tuned.keras", **brief)
    assert tuned.parent == "mine.keras"


def test_where_a_files_halves_disagree_the_export_is_of_the_half_that_drives(tmp_path, capsys):
    def of_gain(gain):
        body = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1, use_bias=False)]
        model = keras.Sequential([keras.Input((160, 320, 3)), *body])
        model.set_weights([np.full((3, 1), gain / 765)])
        return model

    samples, path = runtime.made_up_images((160, 320, 3)), Path(tmp_path, "odd.keras")
    export.save(of_gain(1), Card("steering", "own"), Output(tmp_path / "drives.keras"), samples)
    of_gain(-1).save(path)
    store.attach(path, store.read(tmp_path / "drives.keras"))
    model = keras.models.load_model(copycar.export(path, tmp_path / "odd.h5").path)
    assert model.predict_on_batch(samples[:1]).item() == pytest.approx(
        samples[0].mean() / 255, 1e-3
    )
    assert "gets other layers and names" in capsys.readouterr().err
