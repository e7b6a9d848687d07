"""YOLO data sets, as they are published."""

import shutil

import pytest
from PIL import Image

import copycar as api
from copycar.host.errors import InputError
from tests.drawn_signs import NO_ENTRY, YIELD, street
from training.signs.data import SignSet
from training.signs.layouts import find_layout
from training.signs.photos import load_whole
from training.signs.scenes import scenes_in

ROW, BOX = "1 0.25 0.5 0.1 0.4\n", (40, 30, 60, 70)  # in a photo of 200x100
NAMES = "names: [stop, no]"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100)).save(root / name)
        else:
            (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def signs(root):
    return {
        part: [(photo.label, photo.box) for photo in photos]
        for part, photos in find_layout(root).photos.items()
    }


@pytest.mark.parametrize(
    ("photo", "label", "others"),
    [
        ("{}/images/a.jpg", "{}/labels/a.txt", {"data.yaml": NAMES, "README.txt": "Signs"}),
        ("images/{}/a.JPG", "labels/{}/A.txt", {"signs.yml": "names:\n  1: no\n  0: stop"}),
        ("{}/a.b.png", "{}/a.b.txt", {"classes.txt": "stop\r\nno\r\n".encode("utf-16")}),
        ("obj_{}_data/a.jpg", "obj_{}_data/a.txt", {"obj.names": "stop\nno"}),
        (
            "data/obj/x{}.jpg",
            "data/obj/x{}.txt",
            {
                "data/obj.names": "stop\nno",
                "data/train.txt": "data/obj/xtrain.jpg",
                "data/valid.txt": "C:\\darknet\\data\\obj\\xvalid.jpg",
            },
        ),
        (
            "x{}/images/a.jpg",
            "x{}/labels/a.txt",
            {"data.yaml": f"{NAMES}\ntrain: ../xtrain/images\nval: [/content/xvalid/images]"},
        ),
    ],
)
def test_each_layout_gives_the_same_parts(tmp_path, photo, label, others):
    root = write(tmp_path / "set", others)
    for part in ("train", "valid"):
        write(root, {photo.format(part): None, label.format(part): ROW})
    archive = tmp_path / shutil.make_archive(str(tmp_path / "set"), "zip", tmp_path, "set")
    for named in (root, archive, *root.glob("*.y*ml")):
        assert signs(named) == {"train": [("no", BOX)], "validation": [("no", BOX)]}


def test_one_part_takes_its_names_from_above(tmp_path, monkeypatch):
    write(tmp_path, {"data.yaml": NAMES, "train/images/a.jpg": None, "train/labels/a.txt": ROW})
    monkeypatch.chdir(tmp_path / "train")
    for named in (".", "images", "../train"):
        assert signs(type(tmp_path)(named)) == {"train": [("no", BOX)]}


@pytest.mark.parametrize(
    "text",
    [
        "1 0.2 0.3 0.3 0.5 0.25 0.7",
        "1 0.2 0.3 0.3 0.3 0.3 0.7 0.2 0.7",
        "1.0\t2.5e-1\t0.5\t0.1\t0.4\t0.93",
        "\ufeff\r\n1 0,25 0,5 0,1 0,4\r\n",
        "1,0.25,0.5,0.1,0.4",
        f"{ROW}{ROW}0 0.5 0.5 0 0",
    ],
)
def test_rows_as_tools_write_them(tmp_path, text):
    write(tmp_path, {"data.yaml": NAMES, "a.jpg": None, "a.txt": text})
    assert signs(tmp_path) == {"train": [("no", BOX)]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "1 50 50 20 40"}, "a.txt line 1 .* from 0 to 1"),
        ({"a.txt": "stop 0.5 0.5 0.2 0.2"}, "a class's number"),
        ({"a.txt": f"{ROW}1 0.5 0.5"}, "a.txt line 2"),
        ({"a.txt": "2 0.5 0.5 0.2 0.2"}, "class 2, but only 2"),
        ({"set.yaml": "nc: 2\nnames: [stop"}, "set.yaml at line 2"),
        ({"other.yaml": "names: [no, stop]"}, "name different classes"),
    ],
)
def test_mistakes_are_named(tmp_path, files, message):
    write(tmp_path, {"set.yaml": NAMES, "a.jpg": None, "a.txt": ROW} | files)
    with pytest.raises(InputError, match=message):
        find_layout(tmp_path)


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif"])
def test_boxes_are_in_the_upright_photo_and_cut_at_its_edge(tmp_path, ending):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / f"a.{ending}", exif=exif)
    write(tmp_path, {"data.yaml": NAMES, "a.txt": f"{ROW}0 0.98 0.5 0.1 0.2"})
    assert load_whole(tmp_path / f"a.{ending}").shape == (100, 200, 3)
    assert signs(tmp_path) == {"train": [("no", BOX), ("stop", (186, 40, 200, 60))]}


def test_photos_without_rows_show_no_sign_unless_their_whole_folder_has_none(tmp_path):
    photos = dict.fromkeys([*(f"train/images/{n}.jpg" for n in "abc"), "test/images/d.jpg"])
    texts = {f"train/labels/{n}.txt": text for n, text in (("a", ROW), ("b", ""), ("gone", ROW))}
    layout = find_layout(write(tmp_path, photos | texts | {"data.yaml": NAMES}))
    assert [scene.labels for scene in scenes_in(layout, "train")] == [["no"], [], []]
    assert (list(layout.photos), layout.unlabelled("train")) == (["train"], [])
    assert layout.missing == {"train": ["gone"]}


def test_unnamed_numbers_are_not_gtsrbs_and_altered_copies_are_one_sign(tmp_path):
    for name in ("a_png.rf.01", "a_png.rf.02", "b_png.rf.03"):
        write(tmp_path, {f"{name}.jpg": None, f"{name}.txt": f"{ROW}0 0.7 0.5 0.1 0.2"})
    data = SignSet(find_layout(tmp_path))
    assert data.classes == ["class 0", "class 1"]
    assert len(set(data.part("train", 32).signs)) == 4


def test_captions_are_no_labels(tmp_path):
    write(tmp_path, {"stop/a.jpg": None, "stop/a.txt": "1 red sign on a pole", "go/b.jpg": None})
    assert signs(tmp_path) == {"train": [("go", None), ("stop", None)]}


def test_a_set_is_scored_by_crops_and_by_finding(tmp_path):
    photo, boxes = street([(YIELD, 100, 80, 60), (NO_ENTRY, 400, 150, 50)])
    rows = [
        f"{at} {(x1 + x2) / 1280} {(y1 + y2) / 720} {(x2 - x1) / 640} {(y2 - y1) / 360}\n"
        for at, (x1, y1, x2, y2) in enumerate(boxes)
    ]
    write(tmp_path, {"data.yaml": "names: [yield, No entry]", "test/a.txt": "".join(rows)})
    Image.fromarray(photo).save(tmp_path / "test" / "a.png")
    assert "100.00% on 2 test images" in api.signs.score(tmp_path).verdict
    assert api.signs.score(tmp_path, find=True).scores["f1"] == 1
