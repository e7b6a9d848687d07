"""Which rows are learnt from, and what a card remembers of them."""

import shutil
from pathlib import Path

import pytest

from copycar.host.errors import InputError
from drive.log.reader import open_recordings
from model.card import Card, Source
from tests.commands import keep_state_in
from training.steering.data.split import Split, row_keys, to_learn_from
from training.steering.sources import Past, described


def keys(recordings):
    return {key for one in recordings for key in row_keys(one).tolist()}


def card_of(data, **fields):
    return Card.from_json(Card("steering", "pursuit", data, **fields).to_json(), "a model")


def trained_on(path, folder, model_rows=False):
    split = Split.afresh(to_learn_from(open_recordings([path]), model_rows), 0.1)
    return split, card_of(described(split, folder))


@pytest.fixture(autouse=True)
def memory(monkeypatch, tmp_path_factory):
    """Calling it gives another computer, which remembers nothing."""

    def forget():
        keep_state_in(tmp_path_factory.mktemp("state"), monkeypatch)

    forget()
    return forget


@pytest.fixture
def half_by_model(own_recording):
    (whole,) = open_recordings([own_recording])
    lines = [
        f"{Path(path).name},{'model' if at < 200 else 'human'}\n"
        for at, path in enumerate(whole.images[:, 0])
    ]
    (own_recording / "drivers.csv").write_text("copycar drivers,1\n" + "".join(lines))
    return own_recording


def test_a_copy_of_a_recording_is_learnt_from_once(own_recording, capsys):
    shutil.copytree(own_recording, own_recording.with_name("copy - Copy"))
    both = open_recordings([own_recording.parent])
    (kept,) = to_learn_from(both, False)
    assert len(kept) == len(both[0]) == len(both[1])
    assert f"Leaving out {len(kept)} rows that another" in capsys.readouterr().err


def test_overlapping_ranges_share_no_row(recording):
    ranges = open_recordings([Path(f"{recording}@0:200"), Path(f"{recording}@150:300")])
    assert [one.rows[[0, -1]].tolist() for one in to_learn_from(ranges, False)] == [
        [0, 199],
        [200, 299],
    ]


def test_recordings_that_only_share_their_images_names_are_both_kept(recording, tmp_path):
    (whole,) = open_recordings([recording])
    for name, first in (("a", 0), ("b", 100)):
        (tmp_path / name).mkdir()
        for at in range(20):
            shutil.copy(whole.images[first + at, 0], tmp_path / name / f"{at}.jpg")
        rows = "".join(f"{at}.jpg,0,1,0,30\n" for at in range(20))
        (tmp_path / name / "driving_log.csv").write_text(rows)
    assert [len(one) for one in to_learn_from(open_recordings([tmp_path]), False)] == [20, 20]


def test_of_mixed_rows_only_the_persons_are_learnt_unless_asked(half_by_model, capsys):
    logged = open_recordings([half_by_model])
    assert to_learn_from(logged, False)[0].rows.tolist() == list(range(200, len(logged[0])))
    assert "Leaving out 200 rows that a model drove" in capsys.readouterr().err
    assert len(to_learn_from(logged, True)[0]) == len(logged[0])
    with pytest.raises(InputError, match="add --model-rows"):
        to_learn_from([logged[0].take(slice(200))], False)


@pytest.mark.parametrize("model_rows", [False, True])
def test_old_data_is_found_again_with_the_rows_that_were_learnt(
    half_by_model, tmp_path, model_rows
):
    split, card = trained_on(half_by_model, tmp_path, model_rows)
    past = Past.of(card, tmp_path)
    assert not past.gone
    assert keys(past.found[0]) == keys(split.recordings)


def test_rows_stay_held_out_through_every_fine_tune_until_they_are_trained_on(recording, tmp_path):
    first, card = trained_on(Path(f"{recording}@0:250"), tmp_path)
    held = keys(first.taken(first.validation))
    start = first.taken(first.validation)[0].rows[0]
    for rows in ("250:320", "320:", f"{start - 10}:{start + 10}"):
        new = Split.afresh(open_recordings([Path(f"{recording}@{rows}")]), 0)
        past, held = Past.of(card, tmp_path), held - keys(new.recordings)
        old = past.split(new.recordings)
        assert keys(old.taken(old.validation)) == held
        card = card_of(past.followed_by(new, described(new, tmp_path), tmp_path), parent="m.keras")
    assert len(held) == 15
    assert {key for source in card.data for key in source.held_out} == held


def test_data_below_the_model_has_a_relative_path_and_moves_with_it(
    own_recording, tmp_path, memory
):
    _, card = trained_on(own_recording, tmp_path)
    assert card.data[0].path == "./copy/driving_log.csv"
    (tmp_path / "handed in").mkdir()
    own_recording.rename(tmp_path / "handed in" / "copy")
    memory()
    assert not Past.of(card, tmp_path / "handed in").gone


@pytest.mark.parametrize("models", ["elsewhere", "mnt/c", "mnt/c/Users"])
def test_any_other_path_is_known_only_to_this_computer(own_recording, tmp_path, memory, models):
    laps = shutil.move(own_recording, tmp_path / "mnt/c/Users/Alice/laps")
    _, card = trained_on(Path(laps), tmp_path / models)
    assert "Alice" not in card.to_json()
    assert not Past.of(card, tmp_path / models).gone
    memory()
    assert Past.of(card, tmp_path / models).gone


def test_a_full_path_on_an_old_card_is_followed_and_never_passed_on(own_recording, tmp_path):
    laps = Path(shutil.move(own_recording, tmp_path / "Alice" / "laps"))
    (old,), folder = open_recordings([Path(f"{laps}@0:300")]), tmp_path / "models"
    data = [Source(Path(old.origin).as_posix(), len(old), old.marks())]
    data += [Source("C:/Users/Alice/gone/driving_log.csv", 9, [8]), Source("A credit", 5)]
    new = Split.afresh(open_recordings([Path(f"{laps}@300:")]), 0)
    past = Past.of(Card("steering", "pursuit", data), folder)
    child = card_of(past.followed_by(new, described(new, folder), folder))
    assert [source.path for source in child.data] == ["", "", "A credit", ""]
    assert [len(found) for found in Past.of(child, tmp_path).found] == [1, 0, 0, 1]
