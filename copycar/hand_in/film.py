"""The hand-in's video: the steering of model.h5 at the wheel, as fast as drive.py goes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copycar.host.console import counted
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.parallel import one_opencv_thread
from drive.car.units import MPS_PER_MPH
from drive.log.recording import GAP_S, Recording
from drive.scoring import courses
from drive.scoring.courses import Course
from drive.scoring.entrants import Entrant
from drive.scoring.rules import Rules
from drive.scoring.runs import score_world
from drive.scoring.watchers import filming
from model.runtime import Network
from training.steering import verdict

DRIVE_MPS = 15 * MPS_PER_MPH  # as in drive.py
MOST_M = 1300.0  # a lap of Unity's lake, and a little more


@one_opencv_thread()
def film(network: Network, recordings: Sequence[Recording], out: Output) -> str:
    """Returns what it shows. A model that sees a path steers here without it, as the .h5 does."""
    rules = replace(verdict.RULES, speed_mps=DRIVE_MPS, pictured=0)
    course = _course(max(recordings, key=len), rules)
    entrant = Entrant.of_function("model.h5", lambda frame, mph: network(frame, mph)[0])
    with filming(out) as watcher:
        run = score_world(entrant, course, rules, [watcher]).first
    strayed = f"is put back {counted(run.interventions, 'time')}" if run.interventions else ""
    return f"model.h5 drives {run.km:.1f} km of {course.name}, and {strayed or 'never strays'}"


def _course(recording: Recording, rules: Rules) -> Course:
    for seed, options in courses.tracks_in(recording).values():
        return courses.of_track(seed, options, rules, f"the built-in simulator's track {seed}")
    steps_m = recording.speed_mps * np.diff(recording.time_s, prepend=np.inf).clip(0, GAP_S)
    rows = recording.take(steps_m.cumsum() <= MOST_M)
    for against in ("road", "line"):
        replays = courses.of_recordings([rows], replace(rules, against=against))
        for course in replays.courses:
            return replace(course, name=f"a replay of {course.name}")
    raise InputError(replays.refusals[0])
