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
from copycar.wording.advice import EXPORTS, how_to_try, remedy, where_to_try
from copycar.wording.recordings import verdict
from drive.car.units import mph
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
        failures.add_advice(page, found.board)
        failures.add(page, found, found.board)
        scores.add(page, found, found.board)
    networks.add(page, found)
    recordings.add(page, found)
    return page


def headline(found: Study) -> tuple[str, str, Tone]:
    """The answer in a few words, the rest of it, and whether that is good news."""
    if board := found.board:
        best, findings = board.best, words.findings(board)
        first, *rest = findings or (f"{best.name} is {best.grade}.", words.diagnosis(best))
        if findings and best.grade != "good":
            rest.insert(0, f"{best.name} is {best.grade}. {words.diagnosis(best)}")
        if findings and best.grade in ("fair", "bad") and not board.worth_driving:
            first, rest = "None of them is ready for the simulator.", [first, *rest]
        if best.grade == "good" and any(world.seen_share for world in best.worlds):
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
    if found.unreadable:
        said.append(f"could not use {listed(found.unreadable, MOST_NAMED)} as a model.")
    logged = verdict(list(found.audits.values()))
    if found.board and logged.grade != "good" and not _by_model(found):
        said.append(f"the recording itself is not good. {logged.headline}")
    return said + (words.warnings(found.board) if found.board else [])


def next_step(found: Study, typed: Sequence[Path]) -> NextStep:
    """Never to drive a model that has just failed."""
    board, learnable = found.board, _learnable(found)
    if board is None:
        advice = verdict(list(found.audits.values())).advice
        if learnable and not found.obstacle:
            return NextStep(str(advice), ["fit", *typed] if advice.step == "fit" else [])
        if _by_model(found) and not found.obstacle:
            return NextStep("See where it failed, and drive there yourself.", ["video", typed[0]])
        return NextStep(f"{advice} Then make a new report.")
    best, file, advice = board.best, Path(board.best.file), remedy(board.best)
    way, *flags = how_to_try(best)
    if best.reason in ("clean", "conditions"):
        return NextStep(f"Try {best.name} {where_to_try(best)}.", [way, file, *flags])
    whose = f"For {best.name}: " if len(board.ranked) > 1 else ""
    if advice.step != "report":
        commands: dict = {"drive": [way, file, *flags], "audit": ["audit", *typed]}
        return NextStep(f"{whose}{advice}", commands.get(advice.step, []))
    why = whose + advice.action
    why += " The pictures below show where."
    replayed = any(world.first.departures for world in best.worlds)
    if not (learnable and replayed) or any(world.seen_share > 0.5 for world in best.worlds):
        return NextStep(why)
    why += " Or start with this recording, which passes them too, and then judge by another lap."
    anew = best.grade == "bad" or file.suffix.lower() in EXPORTS
    return NextStep(why, ["fit", *typed] if anew else ["fit", *typed, "--init", file])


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
    laps = f" It also drove a simulated lap of {counted(len(best.laps), 'generated track')}."
    top_mps = best.worlds[0].ceiling_mps
    pace = f"at up to {mph(top_mps):.0f} mph" if top_mps else "at the recorded speed"
    return (
        f"{'Each' if len(found.networks) > 1 else 'The'} model drove {which} "
        f"({sum(world.first.km for world in best.worlds):.2f} km) {pace}, under five conditions: "
        "as it is (plain), with late commands (delay), with a tilted camera (pitch), in the dark, "
        f"and among shadows.{laps if best.laps else ''} An intervention is one time that it "
        f"{words.STRAYED[best.worlds[0].against]} and was put back."
    )


def _tile(board: Scoreboard, model: ModelScore) -> Tile:
    label = f"{board.rank_of(model)}. {model.name}" if len(board.ranked) > 1 else model.name
    drives = sum(len(world.conditions) for world in model.everywhere)
    text = f"That is over {drives} drives, {model.driven_km:.2f} km in all"
    if failed := words.failures_of(model):
        where = listed([str(one) for one in failed], 2)
        if len(model.everywhere) == 1:
            where = words.located(model.worlds[0], [one.first.place for one in failed], MOST_NAMED)
        text += f", with {model.first_interventions or 'none'} under plain conditions. "
        text += f"It {words.STRAYED[model.worlds[0].against]} at {where}"
    text += f". It averaged {model.speed_mph:.0f} mph{' on the simulated lap' * bool(model.laps)}."
    count = counted(model.interventions, "intervention")
    return Tile(f"{label}: {model.grade}", count, text, TONES[model.grade])
