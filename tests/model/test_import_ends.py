"""Imported models with bins, named outputs, a speed input, or ONNX of another shape."""

import sys
import tempfile

import cv2
import numpy as np
import onnx
import pytest

import copycar
from model import frames, runtime
from model.introspection import Introspection
from model.nets import export, keras, tf
from tests.commands import ask
from tests.model.test_export import onnx_file

layers = keras.layers
SHAPE = (160, 320, 3)


def grey(level):
    return np.full(SHAPE, level, np.uint8)


def dense(x, kernel, bias, **options):
    layer = layers.Dense(len(bias), **options)
    result = layer(x)
    layer.set_weights([np.array(kernel, "f4"), np.array(bias, "f4")])
    return result


def brightness(image):
    """From 0 to 1."""
    mean = layers.Flatten()(layers.AveragePooling2D(image.shape[1:3])(image))
    return dense(mean, np.full((3, 1), 1 / 765), [0])


def as_tflite(model, path):
    """With a signature, as TensorFlow's converter writes from a SavedModel."""
    module = tf.Module()
    module.variables_ = [one.value for one in model.variables]
    specs = [tf.TensorSpec((1, *one.shape[1:]), name=one.name) for one in model.inputs]
    call = tf.function(lambda *given: model(export.one_or_all(given)), autograph=False)
    traced = call.get_concrete_function(*specs)
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced], module).convert())


def saved(model, path):
    as_tflite(model, path) if path.suffix == ".tflite" else model.save(path)
    return path


def binned(activation):
    """The likeliest of its 15 steering bins is the one nearest to 14 times the brightness."""
    image, bins = keras.Input(SHAPE), np.arange(15)
    x = brightness(image)
    angle = dense(x, [28 * bins], -(bins**2), activation=activation, name="angle_out")
    throttle = layers.Dense(20, activation="softmax", name="throttle_out")(x)
    return keras.Model(image, {"angle": angle, "throttle": throttle})


LEVELS, STEERING = (0, 55, 128, 255), pytest.approx([-1, -4 / 7, 0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "chosen"),
    [("m.h5", 0), ("m.h5", "angle_out"), ("m.keras", "angle"), ("m.tflite", "angle")],
)
def test_bins_are_decoded_and_an_output_goes_by_any_of_its_names(tmp_path, name, chosen):
    if name == "m.tflite" and sys.platform == "win32" and not tempfile.gettempdir().isascii():
        pytest.skip("TensorFlow writes no signature where the temporary folder has accents")
    old = saved(binned("softmax"), tmp_path / name)
    with pytest.raises(copycar.Error, match=r"15 bins from 'angle'.*'wheel' is none.*0 to 1"):
        copycar.import_model(old, tmp_path / "new.keras", steering_output="wheel")
    model = copycar.import_model(old, tmp_path / "new.keras", steering_output=chosen)
    assert [model(grey(level)) for level in LEVELS] == STEERING


@pytest.mark.slow
def test_bins_without_a_softmax_are_declared_and_can_be_exported(tmp_path):
    old, new = saved(binned(None), tmp_path / "m.h5"), tmp_path / "new.keras"
    with pytest.raises(copycar.Error, match="add --bins"):
        copycar.import_model(old, new, steering_output="angle")
    copycar.import_model(old, new, steering_output="angle", bins=True)
    for ending in (".h5", ".onnx"):
        model = copycar.load(copycar.export(new, new.with_suffix(ending)))
        assert [model(grey(level)) for level in LEVELS] == STEERING
    with pytest.raises(copycar.Error, match=r"bins.*not fine-tuned"):
        export.load(new)


def with_speed(shape=(1,)):
    """It steers by the brightness, less a fiftieth of the speed, which it takes first."""
    image, speed = keras.Input(SHAPE, name="camera"), keras.Input(shape, name="input_2")
    both = layers.Concatenate()([brightness(image), layers.Flatten()(speed)])
    return keras.Model(
        [speed, image],
        dense(both, np.eye(both.shape[1], 1) - 0.02 * np.eye(both.shape[1], 1, -1), [0]),
    )


@pytest.mark.parametrize(("name", "shape"), [("m.h5", (1,)), ("m.keras", ()), ("m.tflite", (1,))])
def test_a_model_is_given_the_speed_as_its_author_scaled_it(tmp_path, name, shape):
    old = saved(with_speed(shape), tmp_path / name)
    model = copycar.import_model(old, tmp_path / "n.keras", preprocess_speed="subtract=10 divide=2")
    assert [model(grey(51), mph) for mph in (10, 30)] == pytest.approx([0.2, 0], abs=1e-4)


@pytest.mark.slow
def test_a_model_with_the_speed_is_driven_and_exported(serve, jpeg, tmp_path):
    old, frame = saved(with_speed(), tmp_path / "m.h5"), frames.decode(jpeg)
    server = serve("m.h5")
    expected = pytest.approx(frame.mean() / 255 - 0.02 * 22, abs=1e-3)
    assert ask(server.client(), jpeg, speed_mph=22).steering == expected
    assert "given the speed in mph" in server.log

    new = copycar.import_model(old, tmp_path / "new.keras").path
    for ending in (".h5", ".tflite", ".onnx"):
        assert copycar.load(copycar.export(new, new.with_suffix(ending)))(frame, 22) == expected
    again = copycar.import_model(
        new.with_suffix(".onnx"), tmp_path / "again.onnx", preprocess_speed="divide=2 subtract=1"
    )
    assert again(frame, 46) == expected
    assert Introspection.of(runtime.load(new, "steering")).layers()
    with pytest.raises(copycar.Error, match=r"speed.*not fine-tuned"):
        export.load(new)


def test_other_inputs_are_refused(tmp_path):
    with pytest.raises(copycar.Error, match=r"takes \(6,\) and \(160, 320, 3\).*Python function"):
        copycar.import_model(saved(with_speed((6,)), tmp_path / "m.h5"), tmp_path / "n.keras")


@pytest.mark.parametrize(
    ("shape", "opset"), [((3, 66, 200), 11), ((3, 66, 200), 20), ((3, "height", "width"), 17)]
)
def test_onnx_of_another_shape_is_imported_with_its_steps(
    jpeg, tmp_path, monkeypatch, shape, opset
):
    monkeypatch.chdir(tmp_path)
    old, frame = (
        onnx_file(tmp_path / "m.onnx", shape, numbers=2, scale=1, opset=opset),
        frames.decode(jpeg),
    )
    steps = "crop=60:135 yuv blur=3 linear=200x66 divide=255"
    model = copycar.import_model(old, preprocess=steps, steering_output=1, gain=-2)
    image = cv2.GaussianBlur(cv2.cvtColor(frame[60:135], cv2.COLOR_RGB2YUV), (3, 3), 0)
    assert model(frame) == pytest.approx(
        -2 * cv2.resize(image, (200, 66))[..., 2].mean() / 255, abs=2e-3
    )
    assert (model.path.name, model.parameters) == ("m-imported.onnx", 8)
    onnx.checker.check_model(model.path, full_check=True)


def test_the_advice_for_an_onnx_file_leads_to_a_model_that_steers(tmp_path):
    old, new = onnx_file(tmp_path / "m.onnx", (3, 66, 200), numbers=5), tmp_path / "new.onnx"
    network = onnx.load(old)
    scores = np.zeros((3, 5), "f4")
    scores[0, 1] = scores[2, 4] = 1  # red is half left, and blue is full right
    network.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(scores, "kernel"))
    onnx.save(network, old, save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    with pytest.raises(copycar.Error, match="copycar import"):
        copycar.load(old)
    with pytest.raises(copycar.Error, match=r'--out new\.onnx --preprocess "crop=60:135 linear'):
        copycar.import_model(old, new)
    copycar.import_model(old, new, preprocess="area=200x66", bins=True)
    (tmp_path / "m.onnx.data").unlink()
    model = copycar.load(new)
    assert [model(grey(colour)) for colour in ((200, 0, 9), (9, 0, 200))] == [-0.5, 1]
