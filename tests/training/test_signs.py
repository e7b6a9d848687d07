"""Naming signs: training, answers, the study, and their pages."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import copycar as api
from copycar.host.errors import InputError
from copycar.reports.page import Page
from copycar.reports.signs import report_page
from model import runtime
from model.nets import signs as networks
from tests.commands import copycar
from tests.drawn_signs import NO_ENTRY, YIELD, drawn, generators_untouched, lay_out, save, street
from tests.pages import BROWSER, check_readable, plot_texts
from training.signs import drawings, loading
from training.signs.augment import augment
from training.signs.data import Signs, SignSet, SignSplit
from training.signs.evaluate import Evaluation
from training.signs.finder.grid import overlaps
from training.signs.layouts import find_layout
from training.signs.recipes import RECIPES, STUDY, TUNE
from training.signs.train import temperature

OLD_MODEL = Path(__file__).parents[1] / "released" / "format-1" / "signs.keras"


@pytest.fixture(scope="module")
def kaggle(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("kaggle"), "kaggle")


def test_mirroring_swaps_left_and_right_signs_and_spares_digits():
    labels, images = np.repeat([33, 2], 100), np.zeros((200, 48, 48, 3), np.uint8)
    signs = Signs(images, labels, labels, np.full(200, 48))
    _, after = augment(signs, images, 40, True, np.random.default_rng(0))
    assert (set(after[:100]), set(after[100:])) == ({33, 34}, {2})


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RECIPES if name != TUNE])
def test_each_recipe_learns_and_exports(kaggle, tmp_path, name):
    quick = {"epochs": 9, "batch_size": 12, "learning_rate": 1e-3, "validation_share": 0}
    if name == "zoom-long":
        quick |= {"width": 0.25, "learning_rate": 5e-3}
    with generators_untouched():
        fitted = api.signs.fit(kaggle, recipe=name, out=tmp_path / "s.keras", **quick)
    scores = api.signs.score(kaggle, model=fitted).scores
    assert (scores["accuracy"], scores["leaked_images"]) == (1, 1)
    assert fitted.scores["parameters"] < 1e6
    with zipfile.ZipFile(fitted) as archive:
        assert str(kaggle.parent).encode() not in archive.read("copycar/card.json")
    if name == "stn-inception":
        page = api.signs.report(kaggle, model=fitted, out=tmp_path / "signs.html")
        assert "What the spatial transformer did" in page.path.read_text("utf-8")


@pytest.mark.slow
def test_a_users_own_classes_start_from_the_shipped_model(tmp_path):
    for name, label in (("give way", YIELD), ("closed", NO_ENTRY)):
        for seed in range(12):
            save(tmp_path / "mine" / name / f"{seed}.png", label, seed)
    quick = {"epochs": 2, "batch_size": 4, "validation_share": 0}
    fitted = api.signs.fit(tmp_path / "mine", out=tmp_path / "s.keras", **quick)
    assert fitted.verdict.startswith("Started from the shipped network")
    answers = api.signs.classify([drawn(YIELD, 50), drawn(NO_ENTRY, 50)], model=fitted)
    assert [answer.top[0].name for answer in answers] == ["give way", "closed"]
    refused = {"a baseline": {"init": OLD_MODEL}, "--width": {"width": 2, "recipe": TUNE}}
    for cause, flags in (refused | {"--init needs": {"init": fitted, "recipe": "zoom"}}).items():
        with pytest.raises(InputError, match=cause):
            api.signs.fit(tmp_path / "mine", out=tmp_path / "t.keras", **flags)


def test_the_shipped_model_has_learnt_the_drawings():
    rng, behind = np.random.default_rng(7), np.full((48, 48, 3), 110, np.uint8)
    for draw, least in ((drawings.known, 0.85), (drawings.unknown, 0.98)):
        some = [draw(rng) for _ in range(200)]
        answers = api.signs.classify([one.photographed(behind, rng) for one in some])
        said = [answer.top[0].class_id if answer.sure else -1 for answer in answers]
        assert np.mean(np.equal(said, [one.label for one in some])) >= least


@pytest.mark.parametrize(
    ("name", "labels"),
    {
        "no-entry": [17],
        "roundabout": [40],
        "weight": [],
        "height": [13],
        "light": [12],
        "yield": [13],
        "yellow30": [1, 25],
    }.items(),
)
def test_real_streets_abroad(real_data, name, labels):
    (found,) = api.signs.find(real_data("signs/wild") / f"{name}.jpg")
    assert sorted(sign.class_id for sign in found.signs) == labels
    if name == "roundabout":  # a car's wheel in this photo can pass for one
        assert overlaps(np.array(found.signs[0].box), np.array([206, 206, 359, 378])) > 0.5


def test_the_temperature_makes_an_overconfident_model_truthful():
    """The labels are drawn from known probabilities, and the model triples their logits."""
    rng, count = np.random.default_rng(0), 4000
    true_logits = rng.normal(0, 2, (count, 5)).astype(np.float32)
    labels = (true_logits + rng.gumbel(size=true_logits.shape)).argmax(axis=1)
    signs, classes = Signs(3 * true_logits, labels, labels, labels), list("abcde")
    image = networks.keras.Input((5,))
    logits = networks.keras.Model(image, networks.layers.Identity()(image))
    heat = temperature(logits, SignSplit(signs, signs, classes), RECIPES["lenet-luma"])
    assert heat == pytest.approx(3, rel=0.07)

    def calibration_error(heat):
        said = np.asarray(networks.finished(logits, heat, 5)(signs.images))
        result = Evaluation(classes, "test", signs, said, np.zeros(count, bool), [], [])
        return result.summary()["calibration_error"]

    assert calibration_error(heat) < 0.03
    assert calibration_error(1) > 0.15


def test_in_a_tie_with_no_sign_the_sign_gets_the_benefit_of_the_doubt():
    image = networks.keras.Input((3,))
    logits = networks.keras.Model(image, networks.layers.Identity()(image))
    (said,) = np.asarray(networks.finished(logits, 0.5, 2)(np.array([[4.0, -9.0, 4.0]])))
    assert said == pytest.approx([0.88, 0], abs=0.005)


def test_with_too_few_signs_to_calibrate_a_smoothed_model_gets_the_shipped_temperature():
    few = Signs(*np.zeros((4, 10), int))
    split, shipped = SignSplit(few, few, ["a", "b"]), runtime.load(None, "signs").card.scores
    assert temperature(None, split, RECIPES[TUNE]) == pytest.approx(shipped["temperature"], abs=0.1)
    assert temperature(None, split, RECIPES["lenet-luma"]) == 1


@pytest.mark.parametrize(
    ("third", "features"),
    list(zip(STUDY["third"], (400, 400, 450, 2000, 2050, 800, 850), strict=True)),
)
def test_the_studys_third_convolutions(third, features):
    network = networks.lenet(43, 1, 0.5, "he", third)
    assert (features, 120) in [weight.shape for weight in network.get_weights()]


@pytest.mark.slow
def test_a_sweep_gives_curves_and_a_page_and_knows_how_few_its_signs_are(kaggle, tmp_path):
    words = ["--axis", "optimizer", "--epochs", 1, "--json"]
    done = copycar("signs", "sweep", kaggle, *words, cwd=tmp_path)
    curves = json.loads(done.stdout)["optimizer"]
    assert list(curves) == ["sgd", "adam", "adagrad"]
    assert all(len(one["val_accuracy"]) == 1 for one in curves.values())
    page = (tmp_path / "sweep.html").read_text("utf-8")
    assert f"on {kaggle.name}, for 1 epoch, with seed 0" in page
    assert "only 3 physical signs, so any gap may be luck" in page
    assert str(kaggle.parent) not in page
    again = copycar("signs", "sweep", kaggle, *words, cwd=tmp_path)
    assert (again.stdout, "Run 1" in again.stderr) == (done.stdout, False)
    check_readable(tmp_path / "sweep.html")


def test_the_shipped_model_names_signs_and_refuses_the_rest(tmp_path):
    save(tmp_path / "a.png", NO_ENTRY, 0)
    Image.fromarray(street([(YIELD, 500, 100, 30)])[0]).save(tmp_path / "b.jpg")
    (tmp_path / "c.jpg").write_text("not a photo")
    done = copycar("signs", "classify", "*.png", "b.jpg", "c.jpg", "--json", cwd=tmp_path, code=2)
    sign, scene = json.loads(done.stdout)
    assert (sign["top"][0]["name"], len(sign["top"]), sign["sure"]) == ("No entry", 5, True)
    assert (scene["sure"], scene["answer"]) == (False, "no sign")
    assert "cannot read c.jpg" in done.stderr
    assert "Next: copycar signs find b.jpg" in done.stderr
    (cropped,) = api.signs.classify(tmp_path / "b.jpg", crop=(495, 95, 535, 135))
    assert (cropped.sure, cropped.top[0].name) == (True, "Yield")


def test_it_is_sure_of_hardly_any_real_frame(real_data):
    frames = sorted(real_data("lake-train").glob("IMG/center*"))[::8]
    assert np.mean([answer.sure for answer in api.signs.classify(frames)]) <= 0.005


def test_on_integers_the_shipped_model_answers_alike():
    exact, quick = runtime.load(None, "signs"), loading.load(None, "signs")
    images = [np.asarray(drawn(label, 1, 48)) for label in (YIELD, NO_ENTRY)]
    images += [*runtime.made_up_images(exact.input_shape), np.zeros((48, 48, 3), np.uint8)]
    assert 0 < max(np.abs(exact(image) - quick(image)).max() for image in images) < 0.03
    assert quick.export == exact.export


def test_a_model_of_release_0_2_still_answers():
    (answer,) = api.signs.classify(np.asarray(drawn(YIELD)), model=OLD_MODEL)
    assert answer.no_sign == 0
    assert answer.top[0].name in runtime.load(OLD_MODEL, "signs").card.settings["classes"]


def test_the_report_shows_mistakes_and_every_photo(tmp_path):
    home = tmp_path / "Users" / "Alex Doe"
    data = lay_out(home / "signs", "kaggle")
    save(data / "Test" / "00000.png", NO_ENTRY, 5)  # listed as a yield sign
    save(home / "new" / "near.png", YIELD, 7)
    pillow_heif.from_pillow(drawn(NO_ENTRY, size=128)).save(home / "new" / "phone.HEIC")
    Image.fromarray(street([])[0]).save(home / "new" / "road.jpg")
    (home / "new" / "._near.png").write_bytes(b"\0\5\26\7")
    (home / "new" / "cut.jpg").write_bytes(b"\xff\xd8")
    written = api.signs.report(data, photos=home / "new", out=tmp_path / "signs.html")
    page = written.path.read_text("utf-8")
    for shown in (
        "It misreads 1 of 6",
        "Read as No entry",
        "phone.HEIC",
        "No sign",
        "17: No entry",
    ):
        assert shown in page
    assert "1 file could not be read" in page
    assert "Yield (13)" in plot_texts(page)
    assert "Alex" not in page
    check_readable(written.path)


def test_no_sign_is_a_mistake_of_its_own_and_only_classes_with_mistakes_are_listed(tmp_path):
    data, network = SignSet(find_layout(lay_out(tmp_path, "kaggle"))), runtime.load(None, "signs")
    signs = data.part("test", network.input_shape[0])
    said = 0.99 * np.eye(43)[signs.labels]
    said[0] /= 99  # a yield sign is the likeliest class, at 1%
    said[1] = 0.01 * np.eye(43)[14]
    said[2] = 0.9 * np.eye(43)[NO_ENTRY]
    result = Evaluation(data.classes, "test", signs, said, np.zeros(6, bool), [], [])
    scores = result.summary()
    assert (scores["accuracy"], scores["no_sign"]) == (0.5, 2)
    assert [tuple(pair.values()) for pair in scores["confused"]] == [
        ("Yield", "No sign", 2),
        ("No vehicles", "No entry", 1),
    ]
    page = report_page(data, network, result, []).html()
    assert page.count("Read as No sign, 99%") == 2
    assert "The 3 classes with mistakes" in page
    assert "Right guesses" not in page
    assert "Stop (14)" not in plot_texts(page)


@pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")
def test_a_long_table_is_printed_without_a_blank_sheet():
    from playwright.sync_api import sync_playwright

    page = Page("Signs")
    page.section("Each class", "One row for each.")
    page.table([[str(at)] for at in range(50)], ["Class"])
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=BROWSER).new_page()
        tab.set_content(page.html())
        assert tab.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 2


@pytest.mark.parametrize("layout", ["official", "kaggle"])
def test_real_layouts(real_data, layout):
    root = real_data(f"signs/{layout}")
    scores = api.signs.score(root).scores
    assert (scores["images"], scores["accuracy"]) == (6, 1)
    assert set(SignSet(find_layout(root)).labels("train")) == {0, 14, 33}
