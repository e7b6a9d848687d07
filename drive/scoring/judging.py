"""The one judgement of how models drive, for `score`, `fit` and `report` alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.host.parallel import one_opencv_thread
from drive.log.recording import Recording
from drive.replay.replayable import NothingToDrive
from drive.scoring.courses import (
    Course,
    of_named_track,
    of_recordings,
    of_scenarios,
    of_track,
    recorded_mps,
    tracks_in,
    with_reference,
)
from drive.scoring.entrants import AnyEntrant, Isolated
from drive.scoring.lineage import with_likenesses
from drive.scoring.results import ModelScore
from drive.scoring.rules import QUICK, Rules
from drive.scoring.runs import Exam, Watcher, score_model
from drive.scoring.scoreboard import Scoreboard, Stopped
from drive.sim.scenario import Scenario
from drive.sim.track_options import TrackOptions
from model.runtime import NetworkFails

__all__ = ["QUICK", "Rules", "judge", "judge_on"]
USUAL, LAKE = Rules(), TrackOptions()


def judge(
    entrants: Iterable[AnyEntrant],
    recordings: Sequence[Recording] = (),
    rules: Rules = USUAL,
    tracks: Sequence[int] = (),
    track_options: TrackOptions = LAKE,
    watchers: Sequence[Watcher] = (),
    scenarios: Sequence[Scenario] = (),
) -> Scoreboard:
    """Each entrant in every world."""
    if (on_line := with_reference(recordings, rules)) is not rules:
        coach = " The coach cannot help there." if rules.coach else ""
        if rules.details:
            note(f"The road network does not know this scene, so the recorded line is used.{coach}")
        rules = replace(on_line, coach=False)
    replays = of_recordings(recordings, rules)
    courses = replays.courses + [
        of_track(seed, track_options, rules) for seed in dict.fromkeys(tracks)
    ]
    courses += of_scenarios(scenarios, rules)
    if not courses:
        raise NothingToDrive([*replays.refusals, "there is no recording or track to drive."][0])
    laps = _laps_of(recordings, rules, beside=courses) if rules.track_laps else []
    lost_km = replays.unlapped_km if laps else replays.lost_km  # a lap has what its replay lacks

    def whole(board: Scoreboard) -> Scoreboard:
        models = [replace(model, lost_km=lost_km) for model in board.models]
        return Scoreboard(models, replays.refusals, replays.share_driven)

    try:
        return whole(judge_on(entrants, courses, rules, watchers, laps))
    except Stopped as stopped:
        raise Stopped(whole(stopped.board)) from None


def _laps_of(recordings: Sequence[Recording], rules: Rules, beside: list[Course]) -> list[Course]:
    """The generated tracks that they came from, to be driven as fast as they were recorded."""
    if rules.against == "line":  # a track has no recorded line
        return []
    rules = replace(rules, speed_mps=rules.speed_mps or recorded_mps(recordings))
    tracks = {name: track for one in recordings for name, track in tracks_in(one).items()}
    taken = {course.track for course in beside}
    return [of_named_track(*track, rules) for name, track in tracks.items() if name not in taken]


@one_opencv_thread()
def judge_on(
    entrants: Iterable[AnyEntrant],
    courses: Sequence[Course],
    rules: Rules = USUAL,
    watchers: Sequence[Watcher] = (),
    laps: Sequence[Course] = (),
) -> Scoreboard:
    exam, models = Exam(courses, laps, rules), list[ModelScore]()
    try:
        for entrant in entrants:
            models.append(_judged(entrant, exam, watchers))
    except KeyboardInterrupt:
        if all(model.problem for model in models):
            raise
        raise Stopped(Scoreboard(with_likenesses(models))) from None
    if all(model.problem for model in models):
        raise InputError("\n".join(model.problem for model in models))
    return Scoreboard(with_likenesses(models))


def _judged(entrant: AnyEntrant, exam: Exam, watchers: Sequence[Watcher]) -> ModelScore:
    if isinstance(entrant, Isolated):
        return entrant.judge(exam, watchers)
    try:
        return score_model(entrant, exam, watchers)
    except NetworkFails as error:
        return ModelScore(entrant.name, problem=str(error))
