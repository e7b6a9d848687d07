"""Finding signs in photos and video, training the finder, and measuring it."""

import json

import numpy as np
import pytest
from PIL import Image

import copycar as api
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.video import decoding, encoding
from model import runtime
from tests.commands import copycar
from tests.drawn_signs import CLASSES, NO_ENTRY, NO_VEHICLES, YIELD, generators_untouched, street
from training.signs.finder import grid, measure
from training.signs.finder.marks import MARK, draw
from training.signs.finder.search import Sighting, _distinct, places
from training.signs.finder.tracks import follow
from training.signs.layouts import find_layout
from training.signs.names import GTSRB
from training.signs.scenes import split_scenes
from training.signs.shapes import with_margin


def seen(class_id, left, probability=0.95, top=100):
    return Sighting((left, top, left + 30, top + 30), probability * np.eye(43)[class_id])


def barrier_board(photo, box):
    left, top, right, bottom = box
    photo[top - 8 : bottom + 8, left - 8 : right + 8] = 110
    photo[top:bottom, left:right] = (20, 160, 60)
    photo[top:bottom, left : (left + right) // 2] = (250, 220, 30)


def with_boxes(folder, count, paint=lambda photo, box: None):
    """Photos with two signs each, their table, and one photo with none."""
    rng, rows = np.random.default_rng(0), ["filename,class,xmin,ymin,xmax,ymax"]
    folder.mkdir(parents=True)
    for at in range(count):
        signs = [(rng.choice(CLASSES), x, *rng.integers((20, 22), (120, 50))) for x in (40, 180)]
        photo, boxes = street(signs, (320, 200), at)
        for (label, *_), box in zip(signs, boxes, strict=True):
            rows.append(",".join(map(str, (f"{at}.png", GTSRB[label], *box))))
            paint(photo, box)
        Image.fromarray(photo).save(folder / f"{at}.png")
    Image.fromarray(street([])[0]).save(folder / "empty.png")
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


def test_signs_of_any_size_are_found_once_wherever_they_are():
    signs = [
        (NO_ENTRY, 20, 20, 16),
        (YIELD, 440, 380, 50),  # where four tiles meet
        (NO_VEHICLES, 700, 100, 300),
        (NO_ENTRY, 1300, 745, 44),
        (YIELD, 150, 550, 110),
    ]
    photo, boxes = street(signs, (1360, 800))
    (found,) = api.signs.find(photo)
    overlaps = grid.overlaps(np.array(boxes), np.array([sign.box for sign in found.signs]))
    assert len(found.signs) == len(signs)
    assert overlaps.max(axis=1).min() > 0.7
    assert [found.signs[at].class_id for at in overlaps.argmax(axis=1)] == [s[0] for s in signs]


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("label", [NO_ENTRY, YIELD])
@pytest.mark.parametrize("side", [16, 24, 53, 75, 130, 213, 244, None])
def test_a_sign_is_found_at_every_size_until_it_fills_the_photo(side, label, grey):
    photo, (box,) = street([(label, 40, 40, side or 280)], (400, 360))
    if not side:
        photo, box = photo[40:320, 40:320], (0, 0, 280, 280)
    if grey:
        photo = np.asarray(Image.fromarray(photo).convert("L").convert("RGB"))
    (sign,) = api.signs.find(photo)[0].signs
    assert sign.class_id == label
    assert grid.overlaps(np.array(box), np.array(sign.box)) > 0.65


def test_find_tells_only_what_classify_is_sure_of_unless_the_threshold_is_lowered():
    """One sign fades into another, so that some pictures are in doubt."""
    first, second = (street([(one, 40, 40, 50)], (130, 130))[0] for one in (NO_ENTRY, NO_VEHICLES))
    doubtful = 0
    for share in np.linspace(0, 1, 41):
        photo = (share * first + (1 - share) * second).astype(np.uint8)
        told, all_told = (api.signs.find(photo, **t)[0].signs for t in ({}, {"threshold": 0.05}))
        doubtful += len(all_told) - len(told)
        for sign in told:
            assert api.signs.classify(photo, crop=with_margin(sign.box))[0].sure
    assert doubtful
    with pytest.raises(InputError, match="--threshold must be from"):
        api.signs.find(first, threshold=80)


def test_a_doubtful_find_does_not_move_a_sure_signs_box():
    sure = seen(40, 50)
    doubtful = Sighting((0, 0, 400, 400), 0.15 * np.eye(43)[40])
    assert [one.box for one in _distinct([doubtful, sure])] == [sure.box]


def test_a_name_is_not_written_across_the_next_sign():
    photo, found = np.zeros((200, 600, 3), np.uint8), [seen(25, 250), seen(1, 300)]
    draw(photo, found, list(GTSRB))
    for left, top, right, bottom in (one.box for one in found):
        assert not photo[top:bottom, left:right].any()


def test_the_probability_is_drawn():
    photos = np.zeros((2, 200, 300, 3), np.uint8)
    for photo, probability in zip(photos, (0.83, 0.99), strict=True):
        draw(photo, [seen(14, 20, probability)], list(GTSRB))
    assert (photos[0] != photos[1]).any()


def test_a_followed_sign_has_the_probability_of_its_sure_frames():
    frames = [[seen(3, 50, 0.6)]] * 20 + [[seen(3, 50, 0.9)]] * 4
    assert [one.sighting.probability for (one,) in follow(frames, 0.04)] == pytest.approx(
        [0.9] * 24
    )
    assert follow(frames, 0.04, least=0.95) == [[]] * 24


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 3000, 3), (433, 497, 3)])
def test_an_empty_picture_of_any_shape_has_no_sign(shape):
    assert api.signs.find(np.full(shape, 90, np.uint8))[0].signs == []


def test_the_command_draws_on_copies_and_goes_on_after_a_bad_file(tmp_path):
    photo, (box,) = street([(NO_ENTRY, 300, 100, 40)])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(photo)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    (tmp_path / "b.png").write_text("no photo")
    before = (tmp_path / "a.jpg").read_bytes()
    done = copycar("signs", "find", ".", "--json", cwd=tmp_path, code=2)
    (entry,) = json.loads(done.stdout)
    (sign,) = entry["signs"]
    assert (list(entry), list(sign)) == (
        ["photo", "signs"],
        ["box", "class_id", "name", "probability"],
    )
    assert (sign["name"], sign["box"]) == ("No entry", pytest.approx(box, abs=4))
    assert "cannot read b.png" in done.stderr
    copy = np.asarray(Image.open(tmp_path / "signs-found" / "a-signs.jpg"), int)
    assert (np.abs(copy - MARK).sum(axis=2) < 60).sum() > 200
    assert (tmp_path / "a.jpg").read_bytes() == before


def test_a_sign_keeps_its_name_through_a_video(tmp_path):
    with encoding(Output(tmp_path / "drive.mp4")) as add:
        for at in range(20):
            signs = [] if at == 9 else [(YIELD, 200 + 6 * at, 100 - 2 * at, 24 + at)]
            add(street(signs, (400, 240))[0], at / 25)
    (video,) = api.signs.find(tmp_path / "drive.mp4", out=tmp_path)
    told = [[(sign.name, sign.track) for sign in frame.signs] for frame in video.frames]
    assert told == [[("Yield", 1)]] * 20
    assert "Yield, from 0.0 to 0.8 s" in str(video)
    assert video.to_json()[9]["frame"] == 9
    with decoding(video.copy) as clip:
        assert len(list(clip)) == 20


def test_following_mends_misreadings_and_drops_glints():
    frames = [
        [seen(5 if at in (0, 3, 4) else 3, 4 * at), seen(9, 4 * at, top=131)] for at in range(15)
    ]
    frames[7].append(seen(14, 500))
    told = follow(frames, 0.04)
    assert {tuple((one.sighting.class_id, one.track) for one in some) for some in told} == {
        ((3, 1), (9, 2))
    }


def test_a_cut_to_another_sign_in_the_same_place_gets_another_name():
    told = follow([[seen(3, 50)]] * 12 + [[seen(14, 50)]] * 12, 0.04)
    assert [(one.sighting.class_id, one.track) for (one,) in told] == [(3, 1)] * 12 + [(14, 2)] * 12


def test_average_precision_and_f1_of_a_worked_example():
    boxes = np.array([seen(0, left).box for left in (0, 100, 200, 300)])
    # Right, false, the wrong speed, a second box on the first sign, right. One sign is missed.
    told = [(1, 0), (1, 500), (2, 100), (1, 2), (1, 200)]
    found = [seen(*one, probability=0.9 - at / 10) for at, one in enumerate(told)]
    scores = measure.summary([(boxes, np.ones(4, int))], [found], list(GTSRB))
    assert scores["map"] == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert scores["f1"] == pytest.approx(2 * 2 / (4 + 5))


def test_targets_decode_to_the_boxes_that_made_them():
    boxes = np.array([[10.0, 20, 26, 37], [60, 50, 112, 98]])
    answers = grid.targets(boxes, 128)[..., :5]
    answers[..., 0] -= 0.5
    overlaps = grid.overlaps(grid.boxes_in(answers, 0.5)[0], boxes)
    assert min(overlaps.max(axis=0).min(), overlaps.max(axis=1).min()) > 0.999


def test_gtsdbs_test_frames_are_never_trained_on(tmp_path):
    (tmp_path / "17").mkdir()  # GTSDB also has a folder of crops for each class
    for name in ("00001", "00002", "00600", "17/00001"):
        Image.fromarray(street([(NO_ENTRY, 50, 50, 30)])[0]).save(tmp_path / f"{name}.ppm")
    (tmp_path / "gt.txt").write_text("00001.ppm;50;50;80;80;17\n00600.ppm;50;50;80;80;17\n")
    training, _ = split_scenes(find_layout(tmp_path), 0, 0)
    assert [(one.path[-9:], len(one.boxes)) for one in training] == [
        ("00001.ppm", 1),
        ("00002.ppm", 0),
    ]
    scores = api.signs.score(tmp_path).scores
    assert (scores["part"], scores["photos"], scores["f1"]) == ("test", 1, 1)


def test_a_table_of_boxes_is_scored(tmp_path):
    result = api.signs.score(with_boxes(tmp_path / "streets", 4), find=True)
    assert "In 5 photos, 8 of 8 signs were found and rightly named, with 0 wrong" in result.verdict


@pytest.mark.slow
def test_the_finder_learns_a_users_own_kind_of_sign(tmp_path):
    scenes = with_boxes(tmp_path / "Users" / "Alex" / "streets", 8, paint=barrier_board)
    quick = {"epochs": 4, "batch_size": 8, "validation_share": 0.25}
    with generators_untouched():
        fitted = api.signs.fit_finder(scenes, out=tmp_path / "mine.keras", **quick)
    photos = [np.asarray(Image.open(scenes / f"{at}.png")) for at in range(8)]
    before, after = (
        sum(len(places(photo, runtime.load(finder, "finder"), least=0.5)[0]) for photo in photos)
        for finder in (None, fitted.path)
    )
    assert before < 16 <= after  # there are two boards in each
    assert fitted.scores["val_found"] == fitted.scores["val_signs"] > 0
    assert fitted.scores["val_false"] < fitted.scores["val_signs"]
    assert b"Alex" not in fitted.path.read_bytes()


@pytest.mark.slow
def test_a_width_means_zoom_and_an_unlisted_photo_is_no_background_unasked(tmp_path, monkeypatch):
    scenes, used = with_boxes(tmp_path / "streets", 2), []
    monkeypatch.setattr(
        "training.signs.scenes.pieces_without_signs", lambda photos, *_: used.extend(photos) or []
    )
    fitted = api.signs.fit(scenes, out=tmp_path / "s.keras", width=0.1, epochs=1)
    card = runtime.load(fitted.path, "signs").card
    assert (card.recipe, [photo.path[-5:] for photo in used]) == ("zoom", ["0.png", "1.png"])
    assert "1 data set of 4 images" in fitted.verdict
    assert "Raise --epochs" in fitted.verdict


def test_boxes_that_cannot_be_right_are_refused(tmp_path):
    scenes = with_boxes(tmp_path / "streets", 1)
    causes = {"0.2,0.3,0.25,0.4": "in pixels", "900,10,950,60": "resized", "9,9,40": "y2 must"}
    for box, cause in causes.items():
        (scenes / "boxes.csv").write_text(f"file,label,x1,y1,x2,y2\n0.png,13,{box}\n")
        with pytest.raises(InputError, match=cause):
            api.signs.score(scenes, find=True)


def test_the_shipped_pair_is_small():
    counts = [runtime.load(None, kind).card.scores["parameters"] for kind in ("signs", "finder")]
    assert counts[0] < 1e6
    assert sum(counts) < 1.5e6
