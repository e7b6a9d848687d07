"""The one judgement of how models drive, for `score`, `fit` and `report` alike."""

import statistics
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from copycar.host.errors import InputError
from copycar.host.parallel import one_opencv_thread
from drive.control import drivers
from drive.log.recording import Recording
from drive.replay.replayable import NothingToDrive
from drive.scoring.courses import (
    Course,
    of_named_track,
    of_recordings,
    of_track,
    recorded_mps,
    tracks_in,
)
from drive.scoring.entrants import Entrant, Unreadable
from drive.scoring.results import ModelScore
from drive.scoring.rules import QUICK, SERVER_MPS, Rules
from drive.scoring.runs import Watcher, score_once, score_world
from drive.scoring.scoreboard import Scoreboard
from drive.sim.track_options import TrackOptions
from model import weights
from model.card import Card

__all__ = ["QUICK", "Rules", "judge", "judge_on"]
USUAL, LAKE = Rules(), TrackOptions()
TIMED_FRAMES = 15


def judge(
    entrants: Iterable[Entrant | Unreadable],
    recordings: Sequence[Recording] = (),
    rules: Rules = USUAL,
    tracks: Sequence[int] = (),
    track_options: TrackOptions = LAKE,
    watchers: Sequence[Watcher] = (),
) -> Scoreboard:
    """Each entrant in every world. They are taken one at a time, so they may be loaded lazily."""
    replays = of_recordings(recordings, rules)
    courses = replays.courses + [
        of_track(seed, track_options, rules) for seed in dict.fromkeys(tracks)
    ]
    if not courses:
        raise NothingToDrive([*replays.refusals, "there is no recording or track to drive."][0])
    laps = _laps_of(recordings, rules, beside=courses) if rules.real_laps else []
    board = judge_on(entrants, courses, rules, watchers, laps)
    lost_km = replays.unlapped_km if laps else replays.lost_km  # a lap has what its replay lacks
    models = [replace(model, lost_km=lost_km) for model in board.models]
    return Scoreboard(models, replays.refusals, replays.share_driven)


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
    entrants: Iterable[Entrant | Unreadable],
    courses: Sequence[Course],
    rules: Rules = USUAL,
    watchers: Sequence[Watcher] = (),
    laps: Sequence[Course] = (),
) -> Scoreboard:
    models, firsts = [], dict[str, str]()  # the first model that had each fingerprint
    guide = drivers.shipped() if rules.coach else None
    for entrant in entrants:
        if isinstance(entrant, Unreadable):
            models.append(ModelScore(entrant.name, problem=entrant.problem))
            continue
        entrant = replace(entrant, guide=guide)
        worlds = [score_world(entrant, course, rules, watchers) for course in courses]
        network = entrant.network
        known = network is not None and _data_known(network.card)
        model = ModelScore(entrant.name, worlds, file=entrant.file, data_known=known)
        model = replace(model, laps=score_once([entrant], laps, rules)[0])
        if network:
            model = replace(model, origin=network.card.origin)
        if rules.details:
            model = replace(model, frame_ms=_frame_ms(entrant, courses[0]))
        if rules.details and network:
            measured = weights.measure(network)
            same_as = firsts.get(measured.fingerprint, "")
            firsts.setdefault(measured.fingerprint, entrant.name)
            model = replace(model, parameters=measured.parameters, same_as=same_as)
        models.append(model)
    if all(model.problem for model in models):
        raise InputError("\n".join(model.problem for model in models))
    return Scoreboard(models)


def _data_known(card: Card) -> bool:
    return bool(card.data) and card.start != "unknown"


def _frame_ms(entrant: Entrant, course: Course) -> float:
    """Timed on its own, because the runs share the cores."""
    world, times_s = course.new_world(), []
    seen = drivers.Observation(world.frame(world.rig.camera), SERVER_MPS, rig=world.rig)
    entrant.restart()
    for _ in range(TIMED_FRAMES):
        began_s = time.perf_counter()
        entrant.driver(seen)
        times_s.append(time.perf_counter() - began_s)
    return 1000 * statistics.median(times_s)
