"""`copycar.fit`, `batches` and `save`, several times in one process, as in a notebook."""

import base64
import json
import re
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import copycar
from drive.log.reader import open_recordings
from model import frames, runtime
from model.nets import export, keras, steering, tf
from model.nets.stock import stock
from model.view import View
from training.steering import recipes
from training.steering.framing import Framing

layers = keras.layers
BRIEF = {"epochs": 1, "epoch_samples": 1000}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Gated(layers.Layer):
    """With a weight of its own, a stock layer and a Lambda inside."""

    def build(self, shape):
        self.gain = self.add_weight((shape[-1],), "ones")
        self.mix, self.squash = layers.Dense(shape[-1]), layers.Lambda(lambda x: keras.ops.tanh(x))
        self.mix.build(shape)

    def call(self, x):
        return x * self.gain * self.squash(self.mix(x))


def with_own_code(image):
    x = layers.Lambda(lambda x: x / 127.5 - 1)(image)
    x = Gated()(layers.Conv2D(4, 5, 4, activation="relu")(x))
    return layers.Dense(1)(layers.Flatten()(x))


def tiny(shape):
    body = [layers.Lambda(lambda x: x / 255 - 0.5), layers.Conv2D(4, 8, 8), layers.Flatten()]
    return keras.Sequential([keras.Input(shape), *body, layers.Dense(1)])


@pytest.mark.slow
def test_a_network_with_lambdas_and_custom_layers_opens_without_them(recording):
    epochs = []
    result = copycar.fit(
        recording, network=with_own_code, out="mine.keras", crop=(50, 130), size=(20, 40),
        on_epoch=lambda history, total: epochs.append((len(history["val_loss"]), total)),
        epochs=2, epoch_samples=1000,
    )  # fmt: skip
    assert epochs == [(1, 2), (2, 2)]
    assert (result.path, result.recipe) == (Path("mine.keras"), "own")
    assert result.origin.startswith("Started from its author's own network, and trained on 1 rec")
    start = f"Saved mine.keras.\n{result.origin}\nGrade: {result.grade}.\nIt drove at up to "
    assert repr(result).startswith(start)
    assert result.grade != "good"  # 40 rows are too few to say so
    inner = keras.models.load_model(result.path).get_layer(steering.INNER)
    assert inner.input_shape == (None, 20, 40, 3)
    tuned = copycar.fit(f"{recording}@0:100", init=result, validation_share=0.2, **BRIEF)
    assert (tuned.parent, len(tuned.history["val_loss"])) == ("mine.keras", 1)


def test_a_network_of_raw_frames_with_tensorflow_code_drives_and_names_no_folder(recording):
    def build():
        # No stock layer computes a sine, so this code stays in the file.
        grey = layers.Lambda(lambda x: tf.sin(tf.image.rgb_to_grayscale(x[:, ::8, ::8]) / 255))
        body = [grey, layers.Flatten(), layers.Dense(1)]
        return keras.Sequential([keras.Input((160, 320, 3)), *body])

    result = copycar.fit(f"{recording}@0:60", network=build, epochs=1, epoch_samples=256)
    recipe = recipes.of_card(copycar.load(result).card)
    assert (recipe.view, recipe.network) == (View.whole(), "own")
    config = zipfile.ZipFile(result).read("config.json").decode()
    (code,) = re.findall(r'"code": ("[^"]*")', config)
    code = base64.decodebytes(json.loads(code).encode())
    assert b"test_fit.py" in code
    assert bytes(Path(__file__).parent) not in code


def pilotnets(frame):
    return cv2.cvtColor(cv2.resize(frame[60:-25], (200, 66)), cv2.COLOR_RGB2YUV) / 255


def saturations(frame):
    small = cv2.resize(frame[60:136, 20:300], (32, 16), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_RGB2HSV)[..., 1:2] / 255


@pytest.mark.parametrize(
    ("steps", "by_opencv"),
    [
        ("crop=60:-25 linear=200x66 yuv divide=255", pilotnets),
        ("crop=60:136,20:300 area=32x16 saturation divide=255", saturations),
    ],
)
@pytest.mark.slow
def test_the_saved_model_does_to_a_frame_what_preprocess_says(recording, steps, by_opencv):
    frame = frames.read(open_recordings([recording])[0].images[9, 0])
    seen = by_opencv(frame)
    keras.utils.set_random_seed(0)
    body = [layers.Conv2D(4, 8, 8, name="first"), layers.Flatten(), layers.Dense(1)]
    network = keras.Sequential([keras.Input(seen.shape), *body])
    # A single step, which at the usual rate can throw so shallow a network to full lock.
    briefly = {"epochs": 1, "epoch_samples": 256, "learning_rate": 1e-5}
    result = copycar.fit(f"{recording}@0:60", network=network, preprocess=steps, **briefly)
    saved = keras.models.load_model(result.path)
    inner = saved.get_layer(steering.INNER)
    given = keras.Model(inner.input, inner.get_layer("first").input)
    reduced = keras.Model(saved.input, saved.layers[-2].output)(frame[None])
    assert np.abs(given(reduced)[0] - seen).mean() < 0.01
    steered = runtime.load(result.path, "steering")(frame)[0]
    assert steered == pytest.approx(network.predict_on_batch(seen[None]).item(), abs=0.02)


def test_stock_layers_give_what_the_users_did():
    class Whole(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.rest = Gated(), tiny((16, 16, 3))

        def call(self, image, training=None):
            return self.rest(self.first(image))

    image, whole = keras.Input((16, 16, 3)), Whole()
    model = keras.Model(image, whole(image))
    whole.first.gain.assign([0.5, 2, 3])
    again = keras.models.model_from_json(stock(model).to_json())
    again.set_weights(stock(model).get_weights())
    images = np.random.default_rng(1).uniform(0, 255, (2, 16, 16, 3)).astype("f4")
    assert again(images).numpy() == pytest.approx(model(images).numpy(), abs=1e-4)


def test_a_plain_fit_gets_fresh_batches_in_each_epoch_and_its_model_saves(recording):
    data = copycar.batches(recording, workers=2, epoch_samples=1000, crop=(60, 150))
    assert data.shape == (45, 160, 3)
    own, firsts = tiny(data.shape), []
    watch = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: firsts.append(
            (data.train[0][1].sum(), data.validation[0][1].sum())
        )
    )
    own.compile("adam", "mse")
    own.fit(data.train, validation_data=data.validation, epochs=3, callbacks=[watch], verbose=0)
    assert [len(set(sums)) for sums in zip(*firsts, strict=True)] == [3, 1]

    result = copycar.save(own, "own.keras", data)
    assert result.history["val_loss"] == own.history.history["val_loss"]
    frame = frames.read(open_recordings([recording])[0].images[9, 0])
    seen = frame[60:150].reshape(45, 2, 160, 2, 3).mean(axis=(1, 3))
    expected = pytest.approx(own.predict_on_batch(seen[None]).item(), abs=1e-3)
    assert runtime.load(result.path, "steering")(frame)[0] == expected
    assert export.load(result.path).predict_on_batch(frame[None]).item() == expected
    with pytest.raises(copycar.Error, match="Give save the batches that it was trained on"):
        copycar.save(tiny((16, 16, 3)), "other.keras", data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "shipped", "dropout": 0.2}, "--dropout would have no effect"),
        ({"init": "shipped", "size": (20, 40)}, "leave --size out"),
        ({"init": "shipped", "network": with_own_code}, "leave --network out"),
        ({"recipe": "pursuit", "old_share": 0.2}, "--old-share would have no effect"),
        ({"recipe": "pursuit", "side_correction": 0.2}, "only with --labels logged"),
        ({"recipe": "pilotnet", "side_correction": 0.2}, "and --side-cameras True"),
        ({"recipe": "compact", "shift_m": 1}, "with --labels pursuit"),
        ({"recipe": "dave2", "size": (20, 40)}, "too small"),
        ({"network": with_own_code, "dropout": 0.2}, "Put a Dropout layer into your own"),
        ({"raw": True}, "Add --network"),
        ({"raw": True, "crop": (0, 100)}, "leave --crop and --size out"),
        ({"crop": (100, 60)}, "--crop takes"),
        ({"brightness": (1.5, 0.5)}, "lowest first"),
        ({"brightness": 2}, "two numbers"),
        ({"epochs": 2.5}, "whole number"),
        ({"labels": "mine"}, "one of pursuit, logged"),
        ({"epoch": 3}, "no setting 'epoch'"),
        ({"recipe": "line"}, "write --init shipped in place of --recipe line"),
        ({"recipe": "retrain"}, "write --init shipped in place of --recipe retrain"),
        ({"init": "shipped", "labels": "logged"}, "--labels would have no effect"),
        ({"init": "shipped", "damping": 0}, "--damping would have no effect"),
        ({"recipe": "lenet"}, "no recipe 'lenet'"),
        ({"preprocess": "yuv"}, "Add --network"),
        ({"network": with_own_code, "preprocess": "crop=60:", "raw": True}, "leave --raw out"),
        ({"network": lambda: tiny((16, 32, 1))}, "each leave one channel"),
        ({"network": lambda args: tiny((66, 200, 3))}, "Add --size 66 200"),
        ({"network": lambda x: keras.ops.mean(x, (1, 2)), "preprocess": "grey"}, "no weights"),
        ({"network": "m.h5"}, "use --init"),
        ({"network": lambda image: image}, "gives a shape of"),
        ({"network": lambda image: None}, "gives NoneType"),
        ({"network": lambda image: layers.Conv2D(4, 50)(image)}, r"(?s)test_fit.py line.*--size"),
        ({"network": lambda: tiny((66, 200, 3)), "size": (20, 40)}, r"takes images of \(66, 200\)"),
    ],
)
def test_what_cannot_work_or_would_do_nothing_is_refused(recording, options, message):
    with pytest.raises(copycar.Error, match=message):
        copycar.fit(recording, **options)


def test_a_model_that_gives_no_number_for_some_frames_is_not_saved(recording):
    data = copycar.batches(f"{recording}@0:60")
    image = keras.Input(data.shape)
    # The made-up frame on which any model is first tried has no sky, and so passes.
    sky = keras.ops.mean(image[:, :3] - image[:, -3:], axis=(1, 2))[:, 2:]
    model = keras.Model(image, tiny(data.shape)(image) + keras.ops.sqrt(20 - sky))
    with pytest.raises(copycar.Error, match="no finite number for some frames"):
        copycar.save(model, "nan.keras", data)
    assert not Path("nan.keras").exists()


def test_the_seed_governs_a_model_that_a_file_builds_as_it_runs(recording):
    Path("mine.py").write_text(
        "from keras import Input, Sequential, layers\n"
        "body = [layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(1)]\n"
        "model = Sequential([Input((8, 8, 3)), *body])\n"
    )
    brief = {"network": "mine.py:model", "epochs": 1, "epoch_samples": 256, "seed": 4}
    first = copycar.fit(f"{recording}@0:60", **brief)
    keras.utils.set_random_seed(99)
    assert copycar.fit(f"{recording}@0:60", **brief).history == first.history


def test_a_model_that_cannot_be_fine_tuned_is_refused_before_any_decoding(recording, monkeypatch):
    frame = keras.Input((160, 320, 3))
    bins = layers.Dense(15, "softmax")(layers.GlobalAveragePooling2D()(frame / 255))
    keras.Model(frame, bins).save("bins.keras")
    imported = copycar.import_model("bins.keras", "imported.keras", steering_output=0)
    monkeypatch.setattr("training.steering.data.dataset.cached", pytest.fail)
    with pytest.raises(copycar.Error, match="likeliest of its bins"):
        copycar.fit(recording, init=imported)


@pytest.mark.slow
def test_a_recording_of_another_rig_gives_a_model_of_that_rig(recording):
    Path("rig.json").write_text('{"width": 161, "height": 120, "pitch_deg": 15, "lock_deg": 35}')
    laps = copycar.collect("laps", tracks=1, laps=0.1, rig="rig.json").folder
    rig = open_recordings([laps])[0].rig
    with pytest.raises(copycar.Error, match="from 0 to 120"):
        copycar.fit(laps, recipe="pursuit", crop=(60, 135))
    model = copycar.load(copycar.fit(laps, recipe="pursuit", crop=(30, 110), **BRIEF))
    assert model.card.rig.to_json() == rig.to_json()
    assert recipes.of_card(model.card).view == View(30, 110, 40, 80, 1, model.card.rig.camera)
    assert keras.models.load_model(model.path).input_shape == (None, 120, 161, 3)
    assert copycar.batches(laps, raw=True).shape == (120, 161, 3)
    tuned = copycar.fit(f"{recording}@0:60", init=model, **BRIEF)  # on Unity's frames
    assert copycar.load(tuned).card.rig.to_json() == rig.to_json()


@pytest.mark.slow
def test_a_run_resumes_only_with_the_same_share_and_network(recording):
    def stop(history, epochs):
        raise KeyboardInterrupt

    def other(image):
        return layers.Activation("tanh")(with_own_code(image))

    start = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"
    for first, second in (
        ({"init": start, "old_share": 0}, {"init": start, "old_share": 0.1}),
        ({"network": with_own_code}, {"network": other}),
    ):
        with pytest.raises(KeyboardInterrupt):
            copycar.fit(recording, out="m.keras", on_epoch=stop, **first, **BRIEF)
        with pytest.raises(copycar.Error, match="other data or settings"):
            copycar.fit(recording, out="m.keras", resume=True, **second, **BRIEF)
    assert copycar.fit(recording, out="m.keras", resume=True, **first, **BRIEF).path.exists()


@pytest.mark.parametrize(
    ("framing", "view"),
    [
        (Framing(crop=(60, 140)), View(60, 140, 40, 160, 2)),
        (Framing(size=(66, 200)), View(40, 120, 66, 200, 1)),
        (Framing(crop=(60, 135), size=(20, 40)), View(60, 135, 20, 40, 1)),
    ],
)
def test_half_size_frames_serve_only_where_they_hold_the_view(framing, view):
    assert framing.of(recipes.RECIPES["pursuit"].view)[0] == view
