"""The page as a whole, and its first screen: who drives better, where each fails, what to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from copycar.host.console import counted, listed
from copycar.host.names import shareable
from copycar.reports.page import Page, Tile, Tone
from copycar.reports.steering import failures, networks, recordings, scores
from copycar.reports.steering.shared import TONES, rows_of, sentence
from copycar.reports.steering.study import Study, driven
from copycar.wording import scores as words
from copycar.wording.recordings import verdict
from drive.scoring.results import ModelScore
from drive.scoring.scoreboard import Scoreboard

MOST_NAMED = 3


@dataclass(frozen=True)
class NextStep:
    """What to do next."""

    why: str
    words: Sequence[str | Path] = ()  # after `copycar`; a Path is one of the user's


def build(found: Study, step: NextStep, command_line: Callable[..., str]) -> Page:
    page = Page(_title(found), _coverage(found))
    page.callout(*headline(found))
    if found.board:
        page.tiles([_tile(found.board, model) for model in found.featured_scores])
    page.points([f"{name}: {found.networks[name].card.origin}" for name in found.featured])
    typed = [shareable(word) if isinstance(word, Path) else word for word in step.words]
    page.callout("What to do next.", step.why, command=command_line(*typed) if typed else "")
    if doubts := list(map(sentence, warnings(found))):
        page.callout("Take care.", "\n".join(doubts[:MOST_NAMED]), "fair")
    if found.networks:
        page.contents()
    if len(doubts) > MOST_NAMED:
        page.fold(f"Show {counted(len(doubts) - MOST_NAMED, 'more warning')}")
        page.points(doubts[MOST_NAMED:])
    if found.board:
        failures.add(page, found, found.board)
        scores.add(page, found, found.board)
    networks.add(page, found)
    recordings.add(page, found)
    return page


def headline(found: Study) -> tuple[str, str, Tone]:
    """The answer in a few words, the rest of it, and whether that is good news."""
    if board := found.board:
        best = board.best
        first, *rest = words.findings(board) or (f"{best.name}:", words.verdict(best))
        if best.grade == "bad" and words.findings(board):
            rest.insert(0, "But none of them is ready for the simulator.")
        elif best.grade == "unjudged" and words.findings(board):
            rest.insert(0, "But this is too little road to judge by.")
        elif best.grade != "bad" and any(world.seen_share for world in best.worlds):
            rest.append(f"But {best.name} was trained on this road, so its score flatters it.")
            return first, " ".join(rest), "fair"
        return first, " ".join(rest), TONES[best.grade]
    if found.obstacle and found.networks:
        return "No model can be judged on this as it is.", sentence(found.obstacle), "bad"
    said = verdict(list(found.audits.values()))
    if found.obstacle:
        return "No model can learn from this as it is.", sentence(found.obstacle), "bad"
    return said.headline, " ".join(said.others), TONES[said.grade]


def warnings(found: Study) -> list[str]:
    said = []
    if found.share_driven < 1:
        said.append(
            f"only the first {found.share_driven:.0%} of each recording was driven, to keep this "
            "report quick. Name other rows with `RECORDING@FIRST:END`, or drive them all with "
            "`copycar score`."
        )
    if found.unreadable:
        said.append(f"could not read {listed(list(found.unreadable), MOST_NAMED)} as a model.")
    return said + (words.warnings(found.board) if found.board else [])


def next_step(found: Study, typed: Sequence[Path]) -> NextStep:
    """Never to drive a model that has just failed."""
    board, learnable = found.board, _learnable(found)
    if board is None:
        action = verdict(list(found.audits.values())).action
        if learnable and not found.obstacle:
            return NextStep(action, ["fit", *typed])
        if _by_model(found) and not found.obstacle:
            return NextStep("See where it failed, and drive there yourself.", ["video", typed[0]])
        return NextStep(f"{action} Then make a new report.")
    best, file = board.best, Path(board.best.file)
    if best.grade == "unjudged":
        why = f"This is too little road to judge by, so let {best.name} drive a generated track."
        return NextStep(why, ["score", file, "--track", "1"])
    if board.worth_driving:
        return NextStep(f"Try {best.name} in Unity.", ["drive", file])
    if not learnable:
        return NextStep(
            "Drive the places where it failed yourself, and fine-tune on that recording."
        )
    afterwards = "Then record another lap to judge it by."
    if best.grade == "bad" or file.suffix.lower() in (".onnx", ".tflite"):  # exports cannot learn
        return NextStep(f"Train a new model on this recording. {afterwards}", ["fit", *typed])
    if any(world.seen_share > 0.5 for world in best.worlds):
        return NextStep(
            "Record the places where it failed a few more times, and fine-tune on that."
        )
    why = f"Fine-tune {best.name} on this recording, which shows the places where it failed."
    return NextStep(f"{why} {afterwards}", ["fit", *typed, "--init", file])


def _learnable(found: Study) -> bool:
    return verdict(list(found.audits.values())).grade != "bad"


def _by_model(found: Study) -> bool:
    return all(one.model_rows > one.rows / 2 for one in found.audits.values())


def _title(found: Study) -> str:
    places, models = list(found.audits), [*found.networks, *found.unreadable]
    where = listed(places, 2) if len(places) <= 2 else f"{len(places):,} recordings"
    if not models:
        return f"What is in {where}"
    return f"{models[0] if len(models) == 1 else f'{len(models):,} models'} on {where}"


def _coverage(found: Study) -> str:
    logged = sum(one.rows for one in found.audits.values())
    if not found.board:
        return f"It covers {counted(logged, 'row')}."
    best = found.board.best
    steps = sum(len(driven(world)[1]) for world in best.worlds)
    which = f"{steps:,} of {logged:,} rows"
    if len(found.audits) == 1:
        log, _ = driven(best.worlds[0])
        which = rows_of(log) if steps > 0.98 * logged else f"{which}, from {rows_of(log)}"
    against = "the road" if best.worlds[0].against == "road" else "the recorded line"
    conditions = counted(len(best.worlds[0].conditions), "condition")
    return f"Driven through {which} ({best.km:.2f} km) under {conditions}, judged by {against}."


def _tile(board: Scoreboard, model: ModelScore) -> Tile:
    label = f"{board.rank_of(model)}. {model.name}" if len(board.ranked) > 1 else model.name
    if model.interventions:
        places = failures.failures_of(model)
        where = listed([place.label(True) for place in places], MOST_NAMED)
        if len(model.worlds) == 1:
            where = listed([str(place.first.place) for place in places], MOST_NAMED)
            where = f"row {where}" if len(places) == 1 else f"rows {where}"
        text = f"It {words.STRAYED[model.worlds[0].against]} at {where}. "
        text += f"Under plain conditions it had {model.first_interventions or 'none'}."
    else:
        text = f"Its mean offset was {model.offset_m:.2f} m."
    return Tile(label, counted(model.interventions, "intervention"), text, TONES[model.grade])
