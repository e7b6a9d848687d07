"""What a card says of where a model came from, in every format."""

import json
from pathlib import Path

import pytest

import copycar
from model.card import Card, Source

FORMAT_1 = Path(__file__).parents[1] / "released" / "format-1"
LAPS = {"path": "./laps/driving_log.csv", "rows": 1500}
OLD_SCORE = {"km": 0.5, "interventions": 2, "offset_m": 0.4}


def old(number, recipe="pursuit", **fields):
    card = {"kind": "steering", "recipe": recipe, "data": [LAPS], "format": number} | fields
    return Card.from_json(json.dumps(card), "a model")


def test_the_shipped_model_says_what_it_learnt_from_in_a_few_lines():
    model = copycar.load()
    assert model.card.origin == (
        "The shipped road network: started from random weights, and trained on generated roads "
        "and 16,240 rows of public laps of the lake and the jungle."
    )
    for text in (str(model), str(model.card), repr(model.card)):
        assert model.card.origin in text
        assert len(text) < 400


def test_an_earlier_releases_default_model_owns_up_to_the_shipped_network():
    shipped = json.loads(copycar.load().card.to_json())
    data = [*shipped["data"], LAPS]
    card = old(2, "line", data=data, parent="shipped", outputs=shipped["outputs"])
    assert card.origin.startswith("Started from the shipped road network, which learnt from")
    assert card.origin.endswith("and trained on 1 recording of 1,500 rows (laps).")


@pytest.mark.parametrize(
    ("card", "origin"),
    [
        (old(2), "Started from random weights, and trained on 1 recording of 1,500 rows (laps)."),
        (old(2, "own"), "Started from its author's own network, and"),
        (old(1, "imported", data=[], parent="m.h5"), "Imported from m.h5: what it started from"),
        (old(1, "imported", parent="m.keras"), "Started from another model, whose training is no"),
        (Card("steering", "foreign"), "Made elsewhere: what it started from"),
    ],
)
def test_the_origin_is_told_for_each_start(card, origin):
    assert card.origin.startswith(origin)
    assert json.loads(card.to_json())["origin"] == card.origin
    assert Card.from_json(card.to_json(), "a copy") == card


def test_a_log_beside_the_model_does_not_name_its_recording():
    card = Card("steering", "path", [Source("./driving_log.csv", 5)], start="nothing")
    assert card.origin.endswith("1 recording of 5 rows.")


def test_a_strangers_names_stay_on_one_short_line():
    data = [Source(f"./{'a' * 999}/driving_log.csv", 5)]
    card = Card("steering", "x", data, parent="p\n\x1b[2J" * 99, start="nothing")
    assert card.origin.isprintable()
    assert len(card.origin) < 200


def test_format_1_gets_a_verdict_and_a_fine_tuned_import_stays_an_import():
    (trial,) = old(1, scores=OLD_SCORE).scores["verdict"]["trials"]
    assert (trial["name"], trial["after"], trial["before"]) == ("held-out rows", OLD_SCORE, None)
    scores = {"new section": {"before": OLD_SCORE, "after": OLD_SCORE}, "worse": ["new section"]}
    card = old(1, "imported", scores=scores, settings={"network": "strided"})
    verdict = card.scores["verdict"]
    assert (verdict["grade"], verdict["trials"][0]["trained_on"]) == ("worse", True)
    assert card.settings["network"] == "imported"
    assert old(1, scores={"odd": {"after": 3}}).scores == {"odd": {"after": 3}}


def test_every_output_that_describes_a_model_gives_its_origin(recording, tmp_path):
    model, rows = copycar.load(FORMAT_1 / "steering.keras"), f"{recording}@0:60"
    board = copycar.score(model, replay=rows, conditions=["plain"], csv=tmp_path / "ranks.csv")
    copycar.report(rows, models=[model], out=tmp_path / "report.html")
    exported = copycar.export(model, tmp_path / "m.tflite")
    files = (tmp_path / "ranks.csv", tmp_path / "report.html", exported.path)
    texts = [str(board), json.dumps(board.to_json()), str(exported), str(copycar.load(exported))]
    for text in (*texts, *(one.read_bytes().decode(errors="replace") for one in files)):
        assert model.card.origin in text
