"""One contract for every network, through the model file and LiteRT."""

import json
import os
import zipfile

import cv2
import h5py
import numpy as np
import pytest

from copycar.host.errors import InputError
from copycar.host.files import Output
from drive.car.warp import warp
from model import frames, runtime, store
from model.card import Card
from model.nets import export, keras, signs, tf
from model.rig import UNITY_TRAINING
from training.steering.recipes import RECIPES


@pytest.mark.parametrize("name", [name for name, one in RECIPES.items() if not one.outputs])
def test_a_steering_model_gives_the_same_from_the_cache_and_from_a_raw_frame(name, jpeg, tmp_path):
    recipe, frame, path = RECIPES[name], frames.decode(jpeg), tmp_path / "m.keras"
    keras.utils.set_random_seed(0)
    inner = recipe.build()
    export.save(
        recipe.with_raw_input(inner, UNITY_TRAINING),
        Card("steering", name),
        Output(path),
        frame[None],
    )
    half = cv2.resize(frame, (160, 80), interpolation=cv2.INTER_AREA)
    camera, still = UNITY_TRAINING.camera, np.zeros(1)
    trained_on = warp([half], [camera], recipe.view, still, still, still + camera.horizon_row)

    model = keras.models.load_model(path)
    reduced = keras.Model(model.input, model.layers[-2].output)(frame[None].astype("f4"))
    assert np.abs(reduced - trained_on).mean() < 0.5
    expected = float(inner(trained_on.astype("f4"))[0, 0])
    assert runtime.load(path, "steering")(frame)[0] == pytest.approx(expected, abs=3e-3)
    assert "Lambda" not in zipfile.ZipFile(path).read("config.json").decode()


def test_the_spatial_transformer_samples_as_opencv_does_and_has_a_gradient():
    images = np.random.default_rng(0).random((2, 32, 32, 3), np.float32)
    inputs = [keras.Input((32, 32, 3)), keras.Input((6,))]
    sampler = keras.Model(inputs, signs.sample(*inputs))
    affine = tf.Variable(
        [[1, 0, 0, 0, 1, 0], [1, 0, 2.5 / 15.5, 0, 1, -1 / 15.5]], dtype=tf.float32
    )
    with tf.GradientTape() as tape:
        out = sampler([tf.constant(images), tf.convert_to_tensor(affine)])
    move = np.array([[1, 0, -2.5], [0, 1, 1]])
    shifted = cv2.warpAffine(images[1], move, (32, 32), borderMode=cv2.BORDER_REPLICATE)
    assert np.abs(out - np.stack([images[0], shifted])).max() < 0.005
    assert np.abs(tape.gradient(out, affine)).min() > 0


def test_a_failed_check_leaves_the_old_file(tmp_path, monkeypatch):
    def model():
        return keras.Sequential(
            [keras.Input((4, 4, 3)), keras.layers.Flatten(), keras.layers.Dense(1)]
        )

    path, other = tmp_path / "m.keras", export.to_litert(model())
    path.write_bytes(b"old")
    monkeypatch.setattr(export, "to_litert", lambda _: other)
    with pytest.raises(InputError, match="differs from the original"):
        export.save(model(), Card("steering", "x"), Output(path, True), np.full((1, 4, 4, 3), 99))
    assert [(one.name, one.read_bytes()) for one in tmp_path.iterdir()] == [("m.keras", b"old")]


def test_unusable_model_files_say_why(tmp_path):
    shipped = store.shipped("steering")
    (tmp_path / "cut.keras").write_bytes(shipped.read_bytes()[:5000])
    with h5py.File(tmp_path / "cut.h5", "w") as file:
        file["weights"] = np.ones(5000)
    os.truncate(tmp_path / "cut.h5", 5000)
    with zipfile.ZipFile(tmp_path / "new.keras", "w") as archive:
        archive.writestr(store.CARD, json.dumps({"format": 99}))
        archive.writestr(store.EXPORT, b"")
    for path, kind, cause in [
        (tmp_path / "cut.keras", "steering", "cut short"),
        (tmp_path / "cut.h5", "steering", "cut short"),
        (tmp_path / "new.keras", "steering", "Upgrade copycar"),
        (tmp_path / "none.keras", "steering", "there is no model file"),
        (shipped, "signs", "is a steering model"),
        (store.shipped("signs"), "steering", "is a sign model"),
    ]:
        with pytest.raises(InputError, match=cause):
            runtime.load(path, kind)


@pytest.mark.parametrize(("kind", "most_mb"), [("steering", 4), ("signs", 8)])
def test_shipped_models_are_small_and_credit_their_data(kind, most_mb):
    assert store.shipped(kind).stat().st_size < most_mb * 1e6
    sources = runtime.load(None, kind).card.data
    assert sources
    assert not any(source.path.startswith(("/", "~")) for source in sources)
