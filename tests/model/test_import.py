import json
import shutil
import subprocess
import zipfile

import cv2
import h5py
import numpy as np
import pytest

from copycar import import_model
from copycar.host.errors import InputError
from copycar.host.files import Output
from model import frames, runtime, store, weights
from model.conversion import Converter
from model.importing.archive import read_archive
from model.importing.convert import convert
from model.importing.ends import Script
from model.nets import keras, tf
from model.nets.preprocessing import apply_steps
from model.steps import parse_steps
from tests.commands import ask, copycar, limited
from tests.model.test_lambdas import OLD, known_python

layers = keras.layers


def imported(old, preprocess="", explained=None):
    out = old.with_name("new.keras")
    convert(
        read_archive(old), old, Output(out, True), Script(preprocess, explained=explained or {})
    )
    return runtime.load(out, "steering")


@pytest.fixture
def frame(jpeg):
    return frames.decode(jpeg)


def after(steps, frame):
    image = keras.Input(frame.shape)
    model = keras.Model(image, apply_steps(image, parse_steps(steps), eight_bit=True))
    return model(frame[None].astype("f4"))[0].numpy()


OPENCV = {
    "crop=60:-25,20:300": lambda f: f[60:-25, 20:300],
    "linear=200x66": lambda f: cv2.resize(f, (200, 66)),
    "area=64x66": lambda f: cv2.resize(f, (64, 66), interpolation=cv2.INTER_AREA),
    "crop=60:110 area=200x66": lambda f: cv2.resize(
        f[60:110], (200, 66), interpolation=cv2.INTER_AREA
    ),
    "blur=3": lambda f: cv2.GaussianBlur(f, (3, 3), 0),
    "yuv": lambda f: cv2.cvtColor(f, cv2.COLOR_RGB2YUV),
    "saturation": lambda f: cv2.cvtColor(f, cv2.COLOR_RGB2HSV)[..., 1:2],
    "grey": lambda f: cv2.cvtColor(f, cv2.COLOR_RGB2GRAY)[..., None],
    "hsv channel=2": lambda f: cv2.cvtColor(f, cv2.COLOR_RGB2HSV)[..., 2:],
    "channel=1": lambda f: f[..., 1:2],
    "nearest=70x33": lambda f: cv2.resize(f, (70, 33), interpolation=cv2.INTER_NEAREST),
    "cubic=70x33": lambda f: cv2.resize(f, (70, 33), interpolation=cv2.INTER_CUBIC).astype("f4"),
    "subtract=1,20,40 divide=1,2,3": lambda f: (f - np.array([1, 20, 40])) / (1, 2, 3),
    "bgr divide=2 subtract=3": lambda f: f[..., ::-1] / 2 - 3,
}


@pytest.mark.parametrize("steps", OPENCV)
def test_steps_mean_what_opencv_means(frame, steps):
    assert np.abs(after(steps, frame) - OPENCV[steps](frame)).max() < 1.2


def test_hsv_has_opencvs_ranges_for_every_colour():
    colours = np.random.default_rng(0).integers(0, 256, (160, 320, 3), np.uint8)
    colours[:40] //= 64  # greys and ties
    gaps = np.abs(after("hsv", colours) - cv2.cvtColor(colours, cv2.COLOR_RGB2HSV))
    assert np.minimum(gaps, 180 - gaps).max() <= 1
    assert np.mean(gaps > 0) < 0.02


def test_tensorflow_1_resizes_from_the_corners():
    ramp = np.broadcast_to(np.arange(320.0)[:, None], (160, 320, 3))
    assert after("tf1=5x2", ramp)[0, :, 0] == pytest.approx([0, 64, 128, 192, 256])
    assert after("corners=5x2", ramp)[0, :, 0] == pytest.approx([0, 79.75, 159.5, 239.25, 319])


def sequential(function):
    return keras.Sequential(
        [
            keras.Input((160, 320, 3)),
            layers.Lambda(function, name="scale"),
            layers.Conv2D(3, 5, 8, activation="elu"),
            layers.BatchNormalization(moving_mean_initializer="random_normal"),
            layers.Conv2D(2, 3, 4),
            layers.LeakyReLU(0.1),
            layers.Flatten(),
            layers.Dense(1),
        ]
    )


def branched(function):
    image = keras.Input((160, 320, 3))
    x = layers.AveragePooling2D(16)(layers.Lambda(function, name="scale")(image))
    nested = keras.Sequential(
        [layers.Conv2D(2, 1), layers.BatchNormalization(), layers.Conv2D(2, 1)]
    )
    x = layers.Concatenate()([layers.Conv2D(2, 1)(x), nested(x)])
    return keras.Model(image, layers.Dense(1)(layers.Flatten()(x)))


@known_python
@pytest.mark.parametrize("name", ["old.keras", "old.h5"])
@pytest.mark.parametrize("build", [sequential, branched])
def test_a_model_with_a_lambda_steers_as_it_did(frame, tmp_path, build, name):
    model = build(lambda x: x[:, 32:128] / 255 - 0.5)
    model.save(tmp_path / name)
    expected = float(model(frame[None].astype("f4"))[0, 0])
    assert imported(tmp_path / name)(frame)[0] == pytest.approx(expected, abs=1e-4)


def test_stored_code_is_never_run_and_the_user_can_say_what_it_does(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = sequential(lambda x: (open("ran", "w").close(), x / 255)[1])
    expected = float(model(frame[None].astype("f4"))[0, 0])
    model.save("old.keras")
    (tmp_path / "ran").unlink()
    with pytest.raises(InputError, match="layer 'scale' holds code"):
        imported(tmp_path / "old.keras")
    network = imported(tmp_path / "old.keras", explained={"scale": parse_steps("divide=255")})
    assert network(frame)[0] == pytest.approx(expected, abs=1e-4)
    assert not (tmp_path / "ran").exists()


class Shrink(layers.Layer):
    def call(self, images):
        return tf.compat.v1.image.resize(images, (6, 7)) / 255


@pytest.mark.parametrize("name", ["old.keras", "old.h5"])
def test_a_custom_layer_is_named_and_can_be_explained(frame, tmp_path, name):
    model = keras.Sequential(
        [keras.Input(frame.shape), Shrink(name="small"), layers.Flatten(), layers.Dense(1)]
    )
    model.save(tmp_path / name)
    with pytest.raises(InputError, match=f'{name}.*layer .small. is a Shrink.*--layer "small: '):
        imported(tmp_path / name)
    steers = import_model(
        tmp_path / name, tmp_path / "m.keras", layers={"small": "tf1=7x6 divide=255"}
    )
    assert steers(frame) == pytest.approx(float(model(frame[None].astype("f4"))[0, 0]), abs=1e-4)
    assert steers.parameters == model.count_params()


@pytest.mark.parametrize("name", ["old.keras", "old.h5"])
def test_one_of_several_outputs_steers_with_a_gain(frame, tmp_path, name):
    image = keras.Input(frame.shape)
    x = layers.GlobalAveragePooling2D()(layers.Rescaling(1 / 255)(image))
    model = keras.Model(
        image, [layers.Dense(2, name="pedals")(x), layers.Dense(1, name="wheel")(x)]
    )
    model.save(tmp_path / name)
    numbers = np.hstack(model(frame[None].astype("f4")))[0]
    with pytest.raises(InputError, match=r"2 from 'pedals', 1 from 'wheel'.*--steering-output"):
        imported(tmp_path / name)
    for chosen, place in (("wheel", 2), (1, 1)):
        out = tmp_path / f"{place}.keras"
        steers = import_model(tmp_path / name, out, steering_output=chosen, gain=-1.5)
        assert steers(frame) == pytest.approx(-1.5 * numbers[place], abs=1e-4)


def test_one_process_converts_a_class_and_sees_new_weights(frame, tmp_path, monkeypatch, request):
    model = keras.Sequential([keras.Input(frame.shape), layers.MaxPooling2D(80), layers.Flatten()])
    model.add(layers.Dense(1))
    for name in ("a.h5", "c.keras"):
        model.save(tmp_path / name)
    (tmp_path / "b.h5").write_text("<html>")
    (tmp_path / "scores.json").write_text("[]")
    (tmp_path / "d.json").write_text(model.to_json())
    model.save_weights(tmp_path / "d.weights.h5")
    found = store.models_in(tmp_path)
    assert [path.name for path in found] == ["a.h5", "b.h5", "c.keras", "d.weights.h5"]

    children, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(a) or start(*a, **k))
    convert = Converter()
    request.addfinalizer(convert.close)

    def loaded(name):
        return runtime.load_converted(tmp_path / name, convert(tmp_path / name))

    with pytest.raises(InputError, match=r"b\.h5 is a web page"):
        runtime.needs_converting(found[1])
    a, c, d = map(loaded, ("a.h5", "c.keras", "d.json"))
    assert weights.measure(a) == weights.measure(c) == weights.measure(d)
    assert weights.measure(a).parameters == 25

    model.set_weights([-one for one in model.get_weights()])
    model.save_weights(tmp_path / "d.weights.h5")
    retrained = loaded("d.json")
    assert retrained(frame)[0] == pytest.approx(-d(frame)[0])
    assert weights.measure(retrained) != weights.measure(d)
    assert len(children) == 1

    shutil.copy(tmp_path / "a.h5", tmp_path / "d.hdf5")
    with pytest.raises(InputError, match="two sets of weights"):
        read_archive(tmp_path / "d.json")


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("name", "content", "typed", "cause"),
    [
        ("m.pth", {"archive/data.pkl": ""}, "m.pth", "PyTorch.*torch.onnx.export"),
        ("m.h5", {"archive/data.pkl": ""}, "m.h5", "PyTorch"),
        ("m.pt", b"\x80\x02", "m.pt", "PyTorch"),
        ("m.pkl", b"\x80\x04", "m.pkl", "pickle"),
        ("saved_model.pb", b"\x08", ".", "SavedModel"),
        ("m.ckpt.index", b"x", "m.ckpt", "checkpoint"),
        ("m.ckpt.data-00000-of-00001", b"x", "m.ckpt.data-00000-of-00001", "checkpoint"),
        ("m.zip", {"m.h5": ""}, "m.zip", "Unpack it"),
        ("m.onnx", b"version https://git-lfs.github.com", "m.onnx", "git lfs pull"),
        ("m.onnx", b"junk", "m.onnx", "not an ONNX file"),
        ("m.tflite", b"\0\0\0\0TFL3junk", "m.tflite", "LiteRT cannot run"),
        ("model.py", b"import keras", "model.py", "fit --network"),
        (
            "m.keras",
            {store.CARD: '{"format": 1, "data": [], "kind": 5, "recipe": ""}'},
            "m.keras",
            "card",
        ),
    ],
)
def test_what_is_no_model_is_named(tmp_path, name, content, typed, cause):
    if isinstance(content, dict):
        zipped(tmp_path / name, content)
    else:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        runtime.load(tmp_path / typed, "steering")


@pytest.mark.parametrize("member", [store.CARD, store.EXPORT])
def test_a_small_file_that_unpacks_to_far_more_is_refused(tmp_path, member):
    card = store.read(store.shipped("steering")).card.to_json()
    zipped(tmp_path / "m.keras", {store.CARD: card, store.EXPORT: ""} | {member: b" " * 10**8})
    done = copycar("export", tmp_path / "m.keras", code=2, preexec_fn=limited("RLIMIT_AS", 10**8))
    assert "unpacks to 100 MB" in done.stderr


@pytest.fixture
def keras_1(tmp_path):
    """model.json, encoded twice, and its weights: the mean of a 64x64 image scaled to ±1."""
    function = [OLD["3.5"].decode("latin-1"), None, None]
    convolution = {"nb_filter": 1, "nb_row": 64, "nb_col": 64, "subsample": [1, 1], "bias": True}
    config = [
        ("Lambda", {"function": function, "batch_input_shape": [None, 64, 64, 3]}),
        ("Convolution2D", convolution | {"border_mode": "valid", "dim_ordering": "tf"}),
        ("Flatten", {}),
        ("Dropout", {"p": 0.5}),
    ]
    config = [{"class_name": kind, "config": c | {"name": kind.lower()}} for kind, c in config]
    described = json.dumps({"class_name": "Sequential", "config": config})
    (tmp_path / "model.json").write_text(json.dumps(described))
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.attrs["layer_names"] = [b"c"]
        file.create_group("c").attrs["weight_names"] = [b"c_W:0", b"c_b:0"]
        file["c/c_W:0"], file["c/c_b:0"] = np.full((64, 64, 3, 1), 1 / 12288, "f4"), np.zeros(1)
    return tmp_path / "model.json"


@pytest.mark.slow
def test_keras_1_needs_its_preprocessing_said(keras_1, frame):
    with pytest.raises(InputError, match="crop=60:136,20:300 linear=64x64"):
        imported(keras_1)
    copycar("import", keras_1, "--preprocess", "crop=0:64 area=64x64", cwd=keras_1.parent)
    steering = runtime.load(keras_1.with_suffix(".keras"), "steering")(frame)[0]
    assert steering == pytest.approx(frame[:64].mean() / 127.5 - 1, abs=1e-3)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda f: f.update(x=h5py.ExternalLink("other.h5", "/")), "links to data elsewhere"),
        (lambda f: f.create_dataset("x", (4,), "u1", external=[("other", 0, 4)]), "other files"),
        (lambda f: f.create_dataset("x", (10**6, 10**6), "f4", chunks=(9, 9)), "over 1 GiB"),
    ],
)
def test_files_that_reach_outside_or_claim_too_much_are_refused(keras_1, tamper, cause):
    with h5py.File(keras_1.with_suffix(".h5"), "a") as file:
        tamper(file)
    with pytest.raises(InputError, match=cause):
        read_archive(keras_1)


def test_explaining_a_layer_that_is_not_there_lists_those_that_are(keras_1):
    with pytest.raises(InputError, match=r"no layer named 'lamda'\. It has lambda, convolution2d"):
        imported(keras_1, "area=64x64", {"lamda": []})


def test_an_absurd_layer_is_refused_before_it_is_made(keras_1):
    keras_1.write_text(keras_1.read_text().replace('nb_filter\\": 1', 'nb_filter\\": 999999999'))
    with pytest.raises(InputError, match="absurdly large"):
        imported(keras_1, "area=64x64")


def test_a_plain_keras_model_drives_and_is_converted_once(serve, jpeg, frame, tmp_path):
    model = keras.Sequential(
        [
            keras.Input((160, 320, 3)),
            layers.Resizing(8, 8, interpolation="bicubic"),
            layers.Rescaling(1 / 2550),
            layers.Flatten(),
            layers.Dense(1),
        ]
    )
    model.save(tmp_path / "plain.keras")
    first, second = serve("plain.keras"), serve("plain.keras")
    expected = float(model(frame[None].astype("f4"))[0, 0])
    assert ask(second.client(), jpeg).steering == pytest.approx(expected, abs=1e-3)
    assert "Converting" in first.log
    assert "Converting" not in second.log


PUBLISHED = {
    "ksakmann/model.json": ("crop=60:136,20:300 linear=64x64", [-0.0552, -0.0366, 0.2216]),
    "jwasham12/cnn_model.h5": ("", [-0.0679, -0.0197, 0.1876]),
    "drugescu/model.h5": ("crop=60:140 area=200x66", [0.0761, -0.1842, 0.1780]),
    "entbappy/model.h5": (
        "crop=60:135 yuv blur=3 linear=200x66 divide=255",
        [-0.107, 0.0692, 0.4069],
    ),
    "xslittlegrass/model.json": ("saturation linear=32x16", [-0.1006, 0.0013, 0.4259]),
    "xslittlegrass/model.h5": ("hsv channel=1 linear=32x16", [-0.1006, 0.0013, 0.4259]),
    "tmaandi/model.h5": ("", [-0.0229, 0.0078, 0.2172]),
    "naokishibuya/model.h5": ("crop=60:135 linear=200x66 yuv", [0.3615, 0.0223, -0.5797]),
    "spadin/model.json": ("", None),
    "mvirgo/model.json": ("area=80x40", None),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_models(real_data, tmp_path, name):
    (preprocess, expected), old = PUBLISHED[name], real_data(f"old/{name}")
    convert(read_archive(old), old, Output(tmp_path / "new.keras", True), Script(preprocess))
    network = runtime.load(tmp_path / "new.keras", "steering")
    stamps = ("44_41_527", "45_12_008", "45_42_380")
    paths = [real_data(f"lake-test/IMG/center_2016_12_01_13_{stamp}.jpg") for stamp in stamps]
    steering = [network(frames.read(path))[0] for path in paths]
    assert np.ptp(steering) > 0.02
    assert expected is None or steering == pytest.approx(expected, abs=0.01)
