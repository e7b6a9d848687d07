"""Exports give the original's numbers in the programs that they are for, and drive here too."""

import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper

import copycar
from copycar.host.files import Output
from drive.sim.camera_pose import Body
from model import frames, runtime, store, weights
from model.card import Card
from model.nets import export, keras, road, steering, tf
from model.nets.preprocessing import apply_steps
from model.prediction import ROAD_OUTPUTS
from model.rig import UNITY_TRAINING, Rig
from model.steps import parse_steps
from tests.commands import copycar as command
from training.steering.recipes import RECIPES

layers = keras.layers


def recipe(name):
    view = RECIPES[name].view
    return steering.with_raw_input(steering.build(RECIPES[name].network, view, 0.1), view)


def road_network():
    inner = road.build(width=0.25)
    head = inner.get_layer("centre").kernel
    head.assign(keras.random.normal(head.shape, stddev=5.0))
    return road.with_raw_input(inner)


def head(x):
    return layers.Dense(1)(layers.Flatten()(x))


def imported():
    frame = keras.Input(UNITY_TRAINING.camera.shape)
    steps = "crop=60:135,10:300 blur=3 area=40x20 hsv yuv tf1=16x8 divide=90,128,255 subtract=1"
    return keras.Model(frame, head(apply_steps(frame, parse_steps(steps), eight_bit=True)))


class Gate(keras.layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight((shape[-1],), "random_normal")

    def call(self, x):
        left, right = tf.split(x * self.gain * 20, 2, axis=-1)
        rows = tf.unstack(tf.pad(left, [[0, 0], [1, 0], [0, 1], [0, 0]], "REFLECT"), axis=1)
        return tf.stack(rows[:-1], axis=1)[:, :, 1:] * tf.sigmoid(tf.reverse(right, [2]))


def own_code():
    frame = keras.Input(UNITY_TRAINING.camera.shape)
    x = layers.Lambda(lambda x: tf.image.resize(x[:, 60:-20:2, ::-1], (13, 23)))(frame)
    x = layers.Lambda(lambda x: tf.image.per_image_standardization(x))(x)
    x = layers.LeakyReLU(0.1)(layers.SeparableConv2D(4, 3, depth_multiplier=2)(x))
    x = layers.PReLU("ones")(layers.Conv2D(4, 3, 2, activation="selu")(layers.ZeroPadding2D()(x)))
    x = layers.LayerNormalization()(Gate()(layers.Conv2D(8, 1, activation="gelu")(x)))
    return keras.Model(frame, layers.Lambda(lambda x: 2 * tf.atan(x))(head(x)))


NETWORKS = {
    "pursuit": lambda: recipe("pursuit"),
    "dave2": lambda: recipe(next(name for name, one in RECIPES.items() if one.network == "dave2")),
    "road": road_network,
    "imported": imported,
    "own_code": own_code,
}


@pytest.fixture(scope="module")
def pictures(scene):
    return np.stack([scene.view(Body(scene.track.pose_at(at, at / 200), at)) for at in (50, 300)])


@pytest.fixture(scope="module")
def made(pictures, tmp_path_factory):
    """For each network: its model file, with its exports beside it, and what Keras steers."""
    folder, found = tmp_path_factory.mktemp("exports"), {}
    for name, build in NETWORKS.items():
        keras.utils.set_random_seed(0)
        model, path = build(), folder / f"{name}.keras"
        card = Card("steering", name, outputs=ROAD_OUTPUTS if name == "road" else {})
        export.save(model, card, Output(path), pictures)
        for ending in (".h5", ".tflite", ".onnx"):
            copycar.export(path, path.with_suffix(ending))
        expected = export.in_keras(model, pictures).ravel()
        assert np.ptp(expected) > 1e-3
        found[name] = path, pytest.approx(expected, abs=min(2e-3, float(np.ptp(expected)) / 20))
    return found


@pytest.mark.slow
def test_h5_files_steer_in_the_stock_script_under_tf_keras(made, pictures, tmp_path):
    script = """
import json, sys, h5py, numpy, tf_keras
# On Windows, tf_keras itself cannot open a path with accents.
models = [tf_keras.models.load_model(h5py.File(path)) for path in sys.argv[2:]]
steer = lambda model, frame: model.predict(frame[None], batch_size=1, verbose=0).item()
print(json.dumps([[steer(model, f) for f in numpy.load(sys.argv[1])] for model in models]))
"""
    np.save(tmp_path / "frames.npy", pictures)
    files = [tmp_path / "frames.npy", *(path.with_suffix(".h5") for path, _ in made.values())]
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [expected for _, expected in made.values()]


def test_an_h5_files_text_is_bytes_which_old_tf_keras_decodes(made):
    with h5py.File(made["pursuit"][0].with_suffix(".h5")) as file:
        weights = file["model_weights"]
        groups = [file, weights, *weights.values()]
        types = [group.attrs.get_id(name).dtype for group in groups for name in group.attrs]
    assert {h5py.check_string_dtype(one).encoding for one in types} == {"ascii"}


@pytest.mark.parametrize("name", NETWORKS)
def test_each_export_steers_in_its_own_runtime(made, pictures, name):
    path, expected = made[name]
    in_keras = keras.models.load_model(path.with_suffix(".h5"))
    assert in_keras.predict_on_batch(pictures).ravel() == expected

    batches = pictures[:, None].astype("f4")
    session = onnxruntime.InferenceSession(path.with_suffix(".onnx"))
    assert [session.run(None, {"frame": batch})[0].item() for batch in batches] == expected

    interpreter, found = Interpreter(model_content=path.with_suffix(".tflite").read_bytes()), []
    interpreter.allocate_tensors()
    for batch in batches:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], batch)
        interpreter.invoke()
        found.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).item())
    assert found == expected


@pytest.mark.slow
def test_exports_drive_here_and_keep_their_card_and_no_path(made, pictures):
    path, expected = made["road"]
    files = [path.with_suffix(ending) for ending in (".keras", ".tflite", ".onnx", ".h5")]
    networks = [runtime.load(one, "steering") for one in files]
    assert [[one(frame)[0] for frame in pictures] for one in networks] == [expected] * 4
    assert [one.sees_road for one in networks] == [True, True, True, False]
    assert len({weights.measure(one).parameters for one in networks}) == 1
    assert weights.measure(networks[0]) == weights.measure(networks[1])
    assert not any(os.fsencode(path.parent.name) in file.read_bytes() for file in files)
    assert not list(path.parent.glob(".*"))


def test_a_model_with_its_own_code_is_never_opened_in_keras(made):
    with pytest.raises(copycar.Error, match=r"own code, in the layer 'lambda.*' \(Lambda\)"):
        export.opened(made["own_code"][0])


def test_what_stock_layers_cannot_do_is_named_and_nothing_is_saved(pictures, tmp_path):
    frame = keras.Input(UNITY_TRAINING.camera.shape)
    model = keras.Model(frame, keras.ops.sin(head(layers.MaxPooling2D(80)(frame))))
    export.save(model, Card("steering", "own"), Output(tmp_path / "m.keras"), pictures)
    with pytest.raises(copycar.Error, match=r"operation SIN.*\.tflite or \.onnx"):
        copycar.export(tmp_path / "m.keras", tmp_path / "m.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["m.keras"]


def test_the_command_checks_on_a_recording_and_the_result_is_a_driver(recording, jpeg, tmp_path):
    done = command("export", "shipped", "--out", "m.tflite", "--check-on", recording, cwd=tmp_path)
    assert "On 24 frames, it differs from the original by at most 0." in done.stdout
    frame, model = frames.decode(jpeg), copycar.load(tmp_path / "m.tflite")
    assert model(frame, 20) == copycar.load()(frame, 20)
    assert model.card == store.read(store.shipped("steering")).card
    with pytest.raises(copycar.Error, match=r"this is \(80, 320, 3\)"):
        model(frame[:80])


@pytest.mark.parametrize("ending", [".h5", ".tflite", ".onnx"])
def test_an_export_for_another_rig_comes_back_with_that_rig(recording, tmp_path, ending):
    rig = Rig.from_json({"width": 64, "height": 48, "lock_deg": 40})
    frame, path = keras.Input(rig.camera.shape), tmp_path / "own.keras"
    model = keras.Model(frame, head(layers.Rescaling(1 / 2550)(frame)))
    samples = runtime.made_up_images(rig.camera.shape)
    export.save(model, Card("steering", "own", rig=rig), Output(path), samples)
    exported = copycar.export(path, path.with_suffix(ending), check_on=recording)
    assert exported.checked_frames > len(samples)
    name = "back.onnx" if ending == ".onnx" else "back.keras"
    back = copycar.import_model(exported, tmp_path / name)
    assert back.card.rig == rig
    assert back(samples[0]) == pytest.approx(copycar.load(path)(samples[0]), abs=1e-3)


def test_an_old_cards_full_path_is_not_exported(tmp_path):
    old = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"
    (source,) = copycar.load(copycar.export(old, tmp_path / "m.tflite")).card.data
    assert (source.path, source.rows, source.marks) == ("", 1500, [8, 16])


def onnx_file(path, shape, numbers=1, scale=1 / 255, opset=17):
    """As PyTorch writes one: channels first, any batch. It steers by the mean of the blue."""
    kernel = np.full((3, numbers), -1e-6 * scale, "f4")  # with zeros, it would be a colour space
    kernel[2] = scale
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["means"]),
        helper.make_node("Flatten", ["means"], ["row"]),
        helper.make_node("Gemm", ["row", "kernel"], ["y"]),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", *shape])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["batch", numbers])
    graph = helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(kernel, "kernel")])
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)]), path
    )
    return path


@pytest.mark.parametrize("shape", [(3, 160, 320), (3, "height", "width")])
def test_a_channels_first_onnx_file_drives(pictures, tmp_path, shape):
    model = copycar.load(onnx_file(tmp_path / "m.onnx", shape))
    assert model(pictures[0]) == pytest.approx(pictures[0, ..., 2].mean() / 255, abs=1e-4)
    assert model.parameters == 4  # each unit counts a bias, in every format


def test_an_onnx_file_that_is_not_for_raw_frames_says_so(tmp_path, capsys):
    with pytest.raises(copycar.Error, match=r"takes \(66, 200, 3\), but a frame is"):
        copycar.load(onnx_file(tmp_path / "small.onnx", (3, 66, 200)))
    with pytest.raises(copycar.Error, match="several numbers"):
        copycar.load(onnx_file(tmp_path / "two.onnx", (3, 160, 320), numbers=2))
    copycar.load(onnx_file(tmp_path / "unscaled.onnx", (3, 160, 320), scale=1))
    assert "Does it expect a scaled image?" in capsys.readouterr().err


def test_a_channels_first_tflite_file_drives_or_is_imported_with_its_steps(pictures, tmp_path):
    def written(name, height, width):
        image = keras.Input((3, height, width))
        model = keras.Model(image, keras.ops.mean(image[:, 2], axis=(1, 2))[:, None] / 255)
        (tmp_path / name).write_bytes(export.to_litert(model))
        return tmp_path / name

    blue = pictures[0, ..., 2] / 255
    assert copycar.load(written("raw.tflite", 160, 320))(pictures[0]) == pytest.approx(
        blue.mean(), abs=1e-4
    )
    with pytest.raises(copycar.Error, match="copycar import"):
        copycar.load(written("small.tflite", 20, 320))
    model = copycar.import_model(
        tmp_path / "small.tflite", tmp_path / "new.keras", preprocess="crop=70:90"
    )
    assert model(pictures[0]) == pytest.approx(blue[70:90].mean(), abs=1e-4)


def test_a_quantised_tflite_file_drives(pictures, tmp_path):
    blue = tf.function(lambda image: tf.reduce_mean(image[..., 2], (1, 2)) / 255)
    traced = blue.get_concrete_function(tf.TensorSpec((1, *UNITY_TRAINING.camera.shape)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: (
        [np.full((1, *UNITY_TRAINING.camera.shape), v, "f4")] for v in (0, 255)
    )
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (tmp_path / "m.tflite").write_bytes(converter.convert())
    steering = copycar.load(tmp_path / "m.tflite")(pictures[0])
    assert steering == pytest.approx(pictures[0, ..., 2].mean() / 255, abs=0.01)
