"""A class's files: none can end the run, and each is known by the weights that it runs."""

import csv
import json
import os
import shutil
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic
from rich.cells import cell_len

import copycar as api
from copycar.host import worker
from copycar.host.errors import InputError
from copycar.host.worker import Limits, Lost, Worker
from drive.scoring.lineage import with_likenesses
from drive.scoring.results import ModelScore
from model import runtime, store, weights
from model.card import Card
from model.conversion import Converter
from model.likeness import Comparison
from model.litert import Graph
from tests.commands import COPYCAR, copycar, until
from tests.processes import children_of, press_ctrl_c, python_of, start
from tests.stand_ins import fixed_model, with_scores

WEAK = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"
# `count` is 1 on a frame whose brightest pixel is above BRIGHT, and COUNT on any other.
TOUCHY = """<ir_version: 8, opset_import: ["": 13]>
g (float[1, 160, 320, 3] frame) => (float steering) {
    zero = Constant <value_float = 0.0> ()
    one = Constant <value = int64[1] {1}> ()
    many = Constant <value = int64[1] {COUNT}> ()
    bright = Constant <value_float = BRIGHT> ()
    most = ReduceMax <keepdims = 0> (frame)
    dark = Less (most, bright)
    count = Where (dark, many, one)
    BODY
}"""
FAILS = "row = Reshape (zero, count) steering = ReduceSum <keepdims = 0> (row)"
EATS = "row = Expand (zero, count) steering = ReduceSum <keepdims = 0> (row)"
LOOPS = """steering = Loop (count, , zero) <body = b (int64 i, bool go, float x)
    => (bool on, float y) { on = Identity (go) y = Sin (x) }>"""


def touchy(path, body, count, bright=100.0):
    text = TOUCHY.replace("BODY", body).replace("COUNT", str(count)).replace("BRIGHT", str(bright))
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return {Path(row["model"]).stem: row for row in csv.DictReader(file)}


def short(recording):
    return ["--replay", f"{recording}@60:100", "--against", "line", "--conditions", "plain", "dark"]


@pytest.mark.slow
def test_each_file_that_fails_hangs_or_eats_memory_gets_its_row(recording, tmp_path):
    (folder := tmp_path / "class").mkdir()
    touchy(folder / "a-fails.onnx", FAILS, 7)
    touchy(folder / "b-never-loads.onnx", LOOPS, 10**15, bright=999.0)
    touchy(folder / "c-hangs.onnx", LOOPS, 10**15)
    touchy(folder / "d-eats.onnx", EATS, 150_000_000)
    with_scores(folder / "e-card.keras", {}, settings={"tracks": 5})
    fixed_model(folder / "f-sound.onnx", 0.0)
    limits = ["--time-limit", 4, "--memory-limit", 0.2]
    words = [*short(recording), *limits, "--csv", "marks.csv", "--trace", "traces"]
    done = copycar("score", "class", *words, cwd=tmp_path)
    errors = {name: row["error"] for name, row in rows_of(tmp_path / "marks.csv").items()}
    assert "fails on some images" in errors["a-fails"]
    assert "no answer for 4 s while loading" in errors["b-never-loads"]
    assert "no answer for 4 s while driving" in errors["c-hangs"]
    assert "over 0.2 GB of memory while driving" in errors["d-eats"]
    assert "damaged card (its tracks" in errors["e-card"]
    assert not errors["f-sound"] and all(error in done.stdout for error in errors.values())
    assert {one.name.split(".onnx")[0] for one in (tmp_path / "traces").iterdir()} == {
        "class-f-sound"
    }


def test_a_report_outlasts_such_files_and_names_no_folder(recording, tmp_path):
    touchy(tmp_path / "fails.onnx", FAILS, 7)
    touchy(tmp_path / "hangs.onnx", LOOPS, 10**15)
    shutil.copy(WEAK, tmp_path / "sound.keras")
    before, options = children_of(), {"against": "line", "time_limit": 4}
    done = api.report(f"{recording}@60:100", tmp_path, out=tmp_path / "r.html", **options)
    page = done.path.read_text("utf-8")
    assert "fails.onnx fails on some images" in page and "hangs.onnx gave no answer for 4 s" in page
    assert "Inside sound.keras" in page and tmp_path.name not in page
    assert children_of() == before


def test_the_child_runs_no_file_of_a_students_that_is_on_the_path(recording, tmp_path, monkeypatch):
    """PyCharm and Spyder put the project's folder there."""
    for name in ("model", "drive"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert api.score(WEAK, f"{recording}@60:80", against="line", conditions="plain").best.km


def test_no_student_is_passed_over_in_silence_and_a_class_reads_well(recording, tmp_path):
    folder, names = tmp_path / "class", ["Zoé", "Zoe\u0301s", "李雷", "bo", "cy"]
    names += ["x\nbo is good"] * (sys.platform != "win32")
    for name in (*names, "no model"):
        (folder / name).mkdir(parents=True)
    for name in names:
        shutil.copy(WEAK, folder / name / "m.keras")
    for name in ("Hana.ZIP", "ivo.tar.gz", "bo.zip", "list.txt", "no model/model.py"):
        (folder / name).touch()
    words = [*short(recording), "--csv", "marks.csv"]
    unicode = {"env": os.environ | {"PYTHONIOENCODING": "utf-8"}, "encoding": "utf-8"}
    done = copycar("score", "class", *words, cwd=tmp_path, **unicode)  # as any terminal is
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig") as marks:
        unjudged = [Path(row["model"]).name for row in csv.DictReader(marks) if row["error"]]
    assert sorted(unjudged) == ["Hana.ZIP", "ivo.tar.gz", "no model"]
    ranking = next(part for part in done.stdout.split("\n\n") if part.startswith("Model"))
    assert len(set(map(cell_len, ranking.splitlines()))) == 1
    assert "\nbo is good" not in done.stdout
    assert done.stdout.count("Each of ") == done.stdout.count("which anyone can edit") == 1
    with pytest.raises(api.Error, match="Choose another name, or add --overwrite"):
        api.score(folder, recording, csv=tmp_path / "marks.csv")
    with pytest.raises(api.Error, match=r"is a folder with no \.keras"):
        api.score(folder / "no model", recording)
    if sys.platform != "win32":
        (folder / "link.h5").symlink_to("nowhere")
        with pytest.raises(api.Error, match="is a link to a file that is not there"):
            api.score(folder / "link.h5", recording)


def test_a_crash_costs_one_row(recording, tmp_path):
    """No known file crashes ONNX Runtime, so the child is killed while one keeps it busy."""
    before, busy = children_of(), touchy(tmp_path / "a.onnx", LOOPS, 10**15)

    def crash():
        until(lambda: list((tmp_path / "traces").glob(".*")), 100)
        for child in set(children_of()) - set(before):
            child.kill()

    threading.Thread(target=crash).start()
    options = {"against": "line", "conditions": "dark", "trace": tmp_path / "traces"}
    crashed, sound = api.score([busy, WEAK], f"{recording}@60:100", **options).models
    assert "a.onnx crashed the library that runs it, while driving" in crashed.problem
    assert sound.worlds and children_of() == before


def test_a_conversion_has_limits_too(tmp_path):
    with zipfile.ZipFile(WEAK) as old, zipfile.ZipFile(plain := tmp_path / "a.keras", "w") as new:
        for name in set(old.namelist()) - {store.CARD, store.EXPORT}:
            new.writestr(name, old.read(name))
    for limits, words in (Limits(0.01), "within 0.01 s"), (Limits(gigabytes=0.02), "over 0.02 GB"):
        with closing(Converter(limits)) as convert, pytest.raises(InputError, match=words):
            convert(plain)


def dawdle(seconds, earned_s):
    for _ in range(round(seconds / 0.02)):
        threading.Event().wait(0.02)
        worker.earn(earned_s)
    return os.getpid()


def test_a_worker_outlives_a_native_crash_and_may_earn_its_time(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    child, slow = Worker(module := "tests.drive.test_classroom"), f"{module}:dawdle"
    try:
        with pytest.raises(Lost, match="crash"):
            child.call("os:abort")
        assert child.call(slow, 3, 1.0, limits=Limits(2)) != os.getpid()
        with pytest.raises(Lost, match="slowness"):
            child.call(slow, 60, 0.001, limits=Limits(2))
    finally:
        child.close()


def test_ctrl_c_keeps_the_rows_that_are_done(recording, tmp_path):
    files = [
        fixed_model(tmp_path / "done.onnx", 0.0),
        touchy(tmp_path / "hangs.onnx", LOOPS, 10**15),
    ]
    words = ["score", *files, WEAK, *short(recording), "--csv", "marks.csv", "--trace", "traces"]
    with start(*COPYCAR, *words, cwd=tmp_path) as command:
        until(lambda: len(list((tmp_path / "traces").glob("*"))) == 4, 100)  # two are drafts
        children = children_of(python_of(command))
        press_ctrl_c(command)
        table, said = command.communicate(timeout=60)
    assert command.returncode == 130 and "Saved marks.csv" in said and "Traceback" not in said
    assert "done.onnx is " in table and table.count("not reached") == 2
    rows = rows_of(tmp_path / "marks.csv")
    assert rows["done"]["rank"] == "1" and "Ctrl-C" in rows["hangs"]["error"]
    assert children and not any(child.is_running() for child in children)


def test_any_field_of_a_card_may_hold_anything():
    sound = json.loads(runtime.load(WEAK, "steering").card.to_json())
    sound["data"][0] |= {"marks": [8], "held_out": [1]}
    places = [(name,) for name in sound] + [("data", 0, name) for name in sound["data"][0]]
    places += [("settings", "tracks"), ("history", "loss"), ("scores", "verdict"), ("data", 0)]
    values = [None, True, 5, -1.5, float("nan"), 10**400, "", "x\ud800", [], [[]], {}, {"a": []}]
    for number in (1, 2, 3):
        for *within, last in places:
            for value in values:
                part = fields = json.loads(json.dumps(sound | {"format": number}))
                for key in within:
                    part = part[key]
                part[last] = value
                try:
                    card = Card.from_json(json.dumps(fields), "theirs")
                except InputError as error:
                    assert "theirs has" in str(error)
                else:
                    assert repr(card).encode() and card.to_json()


def repacked(path, source, members):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name) or old.read(name))


def first_convolution(export):
    graph = Graph(export)
    inputs = next(inputs for name, inputs, *_ in graph.operations() if name == "CONV_2D")
    return [graph.constant(one) for one in inputs[1:]]


def nudged(source, by):
    """Its LiteRT half, with one bias moved."""
    old = first_convolution(export := store.read(source).export)[1]
    return export.replace(old.tobytes(), (old + by * np.eye(1, len(old), dtype="f4")).tobytes())


def test_the_weights_say_where_a_model_came_from_whatever_its_card_says(recording, tmp_path):
    shipped = store.shipped("steering")
    with_scores(tmp_path / "renamed.keras", {}, start="nothing", data=[], parameters=99)
    api.export("shipped", out=tmp_path / "exported.onnx")
    shutil.copy(WEAK, tmp_path / "ada.keras")
    (tmp_path / "bo.tflite").write_bytes(nudged(WEAK, 1e-4))
    stored = store.read(shipped)
    halves = {store.CARD: stored.card.to_json(), store.EXPORT: stored.export}
    repacked(tmp_path / "swapped.keras", WEAK, halves)
    fixed_model(tmp_path / "own.onnx", 0.0)
    options = {"against": "line", "conditions": "plain", "csv": tmp_path / "marks.csv"}
    board = api.score([tmp_path, "shipped"], f"{recording}@60:80", **options)
    entries = {Path(one["model"]).stem: one for one in board.to_json()}
    for found in (entries, rows_of(tmp_path / "marks.csv")):
        assert {
            name: (Path(one["derived_from"]).stem, one["relation"])
            for name, one in found.items()
            if one["derived_from"]
        } == {
            "ada": ("bo", "near copy"),
            "bo": ("ada", "near copy"),
        } | dict.fromkeys(["renamed", "exported", "swapped"], ("shipped", "copy"))
    assert [name for name, one in entries.items() if one["halves_disagree"]] == ["swapped"]
    counts = {entries[name]["parameters"] for name in ("renamed", "exported", "swapped", "shipped")}
    assert len(counts) == 1 and counts.pop() == pytest.approx(api.load().card.parameters, rel=0.02)
    for words in ("same as shipped", "halves disagree", "do not show who had them first"):
        assert words in str(board)


def test_a_quantised_file_is_a_near_copy_and_a_changed_half_is_noticed(tmp_path):
    if sys.platform == "win32" and not str(tmp_path).isascii():
        pytest.skip("ONNX's own quantiser cannot write to such a path")
    whole, small, shipped = tmp_path / "whole.onnx", tmp_path / "8.onnx", store.shipped("steering")
    quantize_dynamic(api.export("shipped", out=whole).path, small, weight_type=QuantType.QUInt8)
    assert relations(small=small) == {"small": {"shipped": "near copy"}}

    export = store.read(shipped).export
    kernel = first_convolution(export)[0]
    noise = np.random.default_rng(0).normal(0, 0.1 * kernel.std(), kernel.shape).astype("f4")
    changed = export.replace(kernel.tobytes(), (kernel + noise).tobytes())
    repacked(half := tmp_path / "half.keras", shipped, {store.EXPORT: changed})
    assert weights.halves_disagree(runtime.load(half, "steering"))
    assert relations(half=half) == {"half": {"shipped": "fine-tune"}}


@pytest.mark.parametrize("normalised", [True, False])
def test_a_quantised_tflite_file_is_a_near_copy_though_it_was_hardly_trained(tmp_path, normalised):
    """Normalisation folded into the biases hides what was learnt."""
    from model.nets import export, keras, tf

    def saved(name, seed, quantised=False):
        keras.utils.set_random_seed(0)
        body = [keras.layers.AveragePooling2D(16), keras.layers.Flatten(), keras.layers.Dense(32)]
        body += [keras.layers.BatchNormalization(momentum=0.0)] * normalised
        ends = keras.layers.ReLU(), keras.layers.Dense(1)
        model = keras.Sequential([keras.Input((160, 320, 3)), *body, *ends])
        model.compile(keras.optimizers.Adam(3e-4), "mse")
        images = np.random.default_rng(seed).uniform(size=(8, 1, 1, 3)) * np.ones((160, 320, 1))
        model.train_on_batch(images, images[:, 0, 0, seed] - 0.5)
        converter = tf.lite.TFLiteConverter.from_keras_model(model)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        (path := tmp_path / f"{name}.tflite").write_bytes(
            converter.convert() if quantised else export.to_litert(model)
        )
        return path

    found = relations(ada=saved("ada", 0), bo=saved("bo", 1), cy=saved("cy", 0, quantised=True))
    assert found == {"ada": {"cy": "near copy"}, "cy": {"ada": "near copy"}}


def test_a_copy_of_a_slight_fine_tune_of_the_shipped_network_is_not_hidden_by_that(tmp_path):
    def changed(export, seed):
        for name, inputs, *_ in (graph := Graph(export)).operations():
            if name == "CONV_2D":
                kernel = graph.constant(inputs[1])
                factors = np.random.default_rng(seed).normal(1, 0.03, kernel.shape).astype("f4")
                export = export.replace(kernel.tobytes(), (kernel * factors).tobytes())
        return export

    shipped = store.shipped("steering")
    files = {name: tmp_path / f"{name}.keras" for name in ("ada", "bo", "cy")}
    for seed, name in enumerate(("ada", "bo")):
        repacked(files[name], shipped, {store.EXPORT: changed(store.read(shipped).export, seed)})
    repacked(files["cy"], shipped, {store.EXPORT: nudged(files["ada"], 1e-4)})
    found = {name: [*others] for name, others in relations(**files).items()}
    assert found == {"ada": ["cy", "shipped"], "bo": ["shipped"], "cy": ["ada", "shipped"]}


def relations(**files):
    measured = {name: weights.measure(runtime.load(one, "steering")) for name, one in files.items()}
    models = with_likenesses([ModelScore(name, weights=one) for name, one in measured.items()])
    found = {m.name: {n: one.relation for n, one in m.likenesses.items()} for m in models}
    return {name: others for name, others in found.items() if others}


@pytest.mark.parametrize(
    ("gap", "bias_gap", "growth", "relation"),
    [
        (0.44, 0.28, 0.80, "fine-tune"),  # the default, and its default fine-tune
        (0.44, 0.57, 1.27, "fine-tune"),  # pursuit
        (0.26, 0.41, 0.11, None),  # one seed, other laps
        (0.48, 0.57, 0.73, None),  # one seed, and four times the samples
        (0.79, 0.45, 0.41, None),
    ],
)
def test_the_limits_part_trainings_too_long_to_repeat_here(gap, bias_gap, growth, relation):
    assert Comparison(gap, gap, bias_gap, growth, True, True).relation == relation


@pytest.mark.slow
def test_a_fine_tune_is_found_and_one_seed_on_other_laps_is_not(recording, tmp_path):
    first, second = f"{recording}@0:200", f"{recording}@200:400"

    def fit(name, rows, **options):
        return api.fit(rows, out=tmp_path / f"{name}.keras", epochs=1, **options).path

    files = {
        "ada": fit("ada", first, epoch_samples=6000),
        "bo": fit("bo", second, epoch_samples=6000),
    }
    files["cy"] = fit("cy", second, init=files["ada"], epoch_samples=500)
    assert relations(**files) == {"ada": {"cy": "fine-tune"}, "cy": {"ada": "fine-tune"}}
