"""Sign data sets and photos, as people really have them."""

import os
import pickle
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import copycar as api
from copycar.host.errors import InputError
from tests.commands import copycar, limited
from tests.drawn_signs import CLASSES, NO_ENTRY, NO_VEHICLES, YIELD, drawn, lay_out, save
from training.signs import data as sign_data
from training.signs.data import SignSet
from training.signs.layouts import find_layout
from training.signs.photos import load_reduced, load_whole, squared
from training.signs.pickles import read_pickle


def load_photo(path, size):
    return squared(load_reduced(path, size)[0], size)


def opened(path):
    return SignSet(find_layout(path))


@pytest.fixture(scope="module")
def kaggle(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("kaggle"), "kaggle")


def test_both_layouts_give_the_same_and_split_by_physical_sign(kaggle, tmp_path):
    official, other = opened(lay_out(tmp_path, "official") / "GTSRB"), opened(kaggle)
    for part in ("train", "test"):
        assert (official.part(part, 32).images == other.part(part, 32).images).all()
        assert (official.part(part, 32).labels == other.part(part, 32).labels).all()
    split = official.split(32, 0.2, seed=0)
    training, validation = split.training, split.validation
    assert (len(training), len(validation)) == (96, 24)
    assert not set(training.signs) & set(validation.signs)
    (tmp_path / "GT-final_test.csv").unlink()
    with pytest.raises(InputError, match="not their labels"):
        opened(tmp_path).for_scoring()


def test_a_folder_per_class_names_its_own_classes(tmp_path):
    for name, label in (("give way", YIELD), ("train crossing", NO_ENTRY)):
        save(tmp_path / name / "a.jpg", label, 0)
    assert opened(tmp_path).classes == ["give way", "train crossing"]


def test_photos_of_one_name_get_the_labels_of_their_own_tables(tmp_path):
    for part, label in (("valid", YIELD), ("test", NO_ENTRY)):
        save(tmp_path / part / "1.png", label, 0)
        save(tmp_path / part / "1.jpg", NO_VEHICLES, 0)
        rows = f"file,class_id,x1,y1,x2,y2\n1.png,{label},,,,\n1.jpg,{NO_VEHICLES},0,0,3.0E+01,30\n"
        (tmp_path / part / "labels.csv").write_text(rows)
    data = opened(tmp_path)
    assert data.part("validation", 32).labels.tolist() == [NO_VEHICLES, YIELD]
    assert data.part("test", 32).labels.tolist() == [NO_VEHICLES, NO_ENTRY]
    (tmp_path / "test" / "copy.csv").write_text("file,class_id\n1.png,3\n")
    with pytest.raises(InputError, match="labelled in two ways"):
        opened(tmp_path)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickles_give_plain_arrays(tmp_path, protocol):
    images, labels = np.stack([drawn(label) for label in CLASSES]), np.array(CLASSES, np.uint8)
    content = {"features": images, "labels": labels, "coords": np.zeros((3, 4))}
    (tmp_path / "train.p").write_bytes(pickle.dumps(content, protocol))
    part = opened(tmp_path).part("train", 40)
    assert (part.images == images).all()
    assert part.labels.tolist() == list(CLASSES)


def test_pickles_run_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for features in (MakesFolder(), np.array([[1], "x"], object)):
        (tmp_path / "train.p").write_bytes(pickle.dumps({"features": features, "labels": []}))
        with pytest.raises(InputError, match="does not hold plain"):
            read_pickle(tmp_path / "train.p")
    assert not (tmp_path / "ran").exists()


def test_photos_are_read_upright_in_any_mode(tmp_path):
    photo, exif = drawn(YIELD).resize((600, 600)), Image.Exif()
    exif[0x0112] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    photo.convert("RGBA").save(tmp_path / "alpha.png")
    photo.convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    photo.save(tmp_path / "plain.ppm")
    photo.convert("L").save(tmp_path / "grey.png")
    Image.fromarray(np.asarray(photo.convert("L"), np.uint16) * 257).save(tmp_path / "deep.png")
    Image.new("RGBA", (9, 9)).save(tmp_path / "clear.png")
    read = {path.name: load_photo(path, 48).astype(int) for path in tmp_path.iterdir()}
    for name in ("turned.jpg", "alpha.png", "print.jpg"):
        assert np.abs(read[name] - read["plain.ppm"]).mean() < 2
    assert (read["deep.png"] == read["grey.png"]).all()
    assert read["clear.png"].min() == 255


def test_a_zip_is_read_and_nothing_beside_it(kaggle, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "signs"), "zip", kaggle.parent, kaggle.name)
    for name in ("holiday", "family"):
        save(tmp_path / name / "a.jpg", YIELD, 0)
    zipped = opened(tmp_path / archive)
    assert (zipped.part("train", 32).images == opened(kaggle).part("train", 32).images).all()
    assert len(zipped.part("test", 32)) == 6
    for name in ("signs.tar.gz", "holiday/a.jpg"):
        (tmp_path / name).touch()
        with pytest.raises(InputError, match="not a folder, a zip"):
            opened(tmp_path / name)


def test_every_photo_is_scored_or_named_as_left_out(tmp_path):
    for name in ("a.png", "B.PNG", "c.png", "unlisted.png", "blank.png"):
        save(tmp_path / name, YIELD, 0)
    rows = "a.png,13\nb.png,13\nc,13\ngone.png,13\nblank.png,\n"
    (tmp_path / "labels.csv").write_text(f"file,class_id\n{rows}")
    result = api.signs.score(tmp_path)
    assert "100.00% on only 3 of 6 images" in result.verdict
    assert all(name in result.verdict for name in ("gone.png", "unlisted.png", "blank.png"))
    assert (result.scores["missing"], len(result.scores["unlabelled"])) == (["gone.png"], 2)


def test_naming_one_table_reads_only_that(tmp_path):
    for name, label in (("day", YIELD), ("night", NO_ENTRY)):
        save(tmp_path / f"{name}.png", label, 0)
        (tmp_path / f"{name}.csv").write_text(f"file,class_id\n{name}.png,{label}\n")
    assert opened(tmp_path / "night.csv").labels("train").tolist() == [NO_ENTRY]
    assert opened(tmp_path).labels("train").tolist() == [YIELD, NO_ENTRY]


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("labels.csv", "file,class_id\nphotos/a.png,13\nphotos/b.png,17"),
        ("train.csv", "Path;ClassId\nC:\\old\\photos\\a.png;13\nC:\\old\\photos\\b.png;17"),
        ("labels.csv", "image,label\na.png,13\nb.png,17"),
        ("photos/x.csv", "label,filename\nyield,a.png\nNo entry,b.png"),
    ],
)
def test_tables_as_people_write_them(tmp_path, table, text):
    save(tmp_path / "photos" / "a.png", YIELD, 0)
    save(tmp_path / "photos" / "b.png", NO_ENTRY, 0)
    (tmp_path / table).write_text(text)
    for named in (tmp_path, tmp_path / table):
        scores = api.signs.score(named).scores
        assert (scores["images"], scores["accuracy"]) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "previous,file,class_id,x1,y1,x2,y2\nb.png,a.png,13,4,6,30,36",
        "mask,image,label,x0,y0,x1,y1\nb.png,a,13,4,6,30,36",
        "file,class_id,x,y,width,height\na.png,13,4,6,26,30\nTotal,1 sign,,,,",
        "File name;Class;Left (px);Top (px);W;H\na;13;4;6;26;30\nTOTAL:;13;4;6;26;30",
        "file,label,x_center,y_center,width,height\na.png,13,17,21,26,30",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,40,40,13,4,6,30,36",
        "file,width,height,label,bbox_x,bbox_y,bbox_width,bbox_height\na.png,40,40,13,4,6,26,30",
        "Total;4;6;30;36;13\na.png;4;6;30;36;13\nSumme;;;;;1",
    ],
)
def test_the_header_says_what_each_column_is_and_totals_are_no_photos(tmp_path, text):
    table = tmp_path / ("gt.txt" if text.startswith("Total") else "labels.csv")
    table.write_text(text)
    for name in ("a.png", "b.png"):
        save(tmp_path / name, YIELD, 0)
    layout = find_layout(table)
    (photo,) = layout.labelled("train")
    assert (photo.path[-5:], photo.label, photo.box) == ("a.png", "13", (4, 6, 30, 36))
    assert not layout.missing


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("before,after,class_id\nb.png,a.png,13", "names several photos"),
        ("file,label,label\na.png,13,17", "two columns called label"),
        ("file,label,x,y,width\na.png,13,4,6,26", "lacks the column height"),
        ("file,label,x,y,w,h\na.png,13,0.5,0.5,0.2,0.2", "no box in pixels. They look like shares"),
        ('file,label,bbox\na.png,13,"[4, 6, 26, 30]"', "unknown form"),
    ],
)
def test_a_table_that_is_open_to_doubt_is_refused(tmp_path, text, cause):
    save(tmp_path / "a.png", YIELD, 0)
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        opened(tmp_path)


def test_a_label_keeps_its_commas_and_a_number_may_have_one(tmp_path):
    save(tmp_path / "a.png", YIELD, 0)
    text = "file;label;x;y;w;h\na.png;Über\xa03,5 t;4,2;6;26;30"
    (tmp_path / "labels.csv").write_text(text, "utf-8")
    (photo,) = find_layout(tmp_path).labelled("train")
    assert (photo.label, photo.box) == ("Über 3,5 t", (4, 6, 30, 36))


def test_a_table_without_a_class_column_says_so(tmp_path):
    save(tmp_path / "photos" / "a.png", YIELD, 0)
    (tmp_path / "labels.csv").write_text("file,what\nphotos/a.png,13\n")
    with pytest.raises(InputError, match="no column for their classes"):
        opened(tmp_path)


def test_a_missing_photo_does_not_lend_its_label_to_a_namesake(tmp_path):
    save(tmp_path / "day" / "1.png", YIELD, 0)
    save(tmp_path / "night" / "2.png", YIELD, 0)
    (tmp_path / "labels.csv").write_text("file,class_id\nnight/1.png,17\nnight/2.png,13\n")
    layout = find_layout(tmp_path / "labels.csv")
    assert (len(layout.photos["train"]), layout.missing) == (1, {"train": ["night/1.png"]})


def test_scoring_finds_copies_without_decoding_the_training_images(tmp_path, monkeypatch):
    decoded, load = [], sign_data.load_reduced
    monkeypatch.setattr(sign_data, "load_reduced", lambda *a: decoded.append(a) or load(*a))
    assert api.signs.score(lay_out(tmp_path, "kaggle")).scores["leaked_images"] == 1
    assert len(decoded) == 6


def test_folders_far_too_deep_are_named(tmp_path):
    for name in ("13", "17"):
        save(tmp_path / name / "a.png", int(name), 0)
    tmp_path.joinpath(*"d" * 60).mkdir(parents=True)
    done = copycar("signs", "score", tmp_path)
    assert "too many folders down" in done.stderr
    assert "100.00% on 2 images" in done.stdout


def test_a_huge_png_is_read_within_two_gigabytes(tmp_path):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    side, packer = 13_000, zlib.compressobj(1)
    rows = b"".join(packer.compress(bytes(4 * side + 1)) for _ in range(side)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    (tmp_path / "huge.png").write_bytes(png)
    cap = limited("RLIMIT_AS", 2 * 10**9)
    done = copycar("signs", "classify", tmp_path / "huge.png", preexec_fn=cap)
    assert "huge.png: no sign" in done.stdout


def test_a_large_photo_read_in_strips_is_the_same_photo(tmp_path):
    photo = drawn(YIELD, size=2300)
    photo.save(tmp_path / "large.ppm")
    assert (load_whole(tmp_path / "large.ppm") == np.asarray(photo)).all()
    small = np.asarray(photo.resize((48, 48), Image.Resampling.BILINEAR), int)
    assert np.abs(load_photo(tmp_path / "large.ppm", 48) - small).mean() < 1
