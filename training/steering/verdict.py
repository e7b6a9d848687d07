"""Judge a freshly trained model by letting it drive. Its card keeps the verdict.

A recording of a generated track is judged by a lap of that track, and any other by replay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from copycar.host.parallel import one_opencv_thread
from drive.car.state import clamp
from drive.control import drivers
from drive.log.path import driven_m, drives, runs
from drive.log.recording import Recording
from drive.scoring import courses, grading
from drive.scoring.courses import Replays
from drive.scoring.entrants import Entrant
from drive.scoring.results import ModelScore
from drive.scoring.rules import QUICK, Rules
from drive.scoring.runs import score_once
from drive.sim.track_options import TrackOptions, track_named
from model import frames
from model.runtime import Network
from training.loop.job import Describe, Failed
from training.steering.sources import is_there

CONSTANT = 1e-3  # a range of steering below this moves no car
MOST_LAPS, MOST_UNREAD = 3, 0.25
DISPUTED, SECOND_ROWS = 0.2, 13  # of steering, on average over that many rows
# Commands reach a car late. Haste finds the road well enough, in a sixth of the time.
RULES = replace(QUICK, delay_s=0.1, most_rows=2400, hasty=True, pictured=3)


@dataclass(frozen=True)
class Rows:
    """What a training run learnt from and held out, and the same of its parent's data."""

    trained: Sequence[Recording]
    held_out: Sequence[Recording]
    old_trained: Sequence[Recording] = ()
    old_held_out: Sequence[Recording] = ()
    generated: Sequence[Recording] = ()  # held-out roads of the rehearsal


@dataclass(frozen=True)
class Part:
    """Some road to judge by: a track, or rows of one kind."""

    name: str
    replays: Replays
    trained_on: bool = False
    own_road: bool = True  # false where the model was never meant to drive
    scores: list[ModelScore] = field(default_factory=list)  # the model's, and then its parent's
    gone_km: float = 0.0  # of its rows, in recordings that are no longer there

    @property
    def change(self) -> grading.Change:
        return grading.change(*self.scores) if len(self.scores) > 1 else "level"

    def for_card(self) -> dict[str, Any]:
        after, *before = map(_for_card, self.scores)
        about = {"name": self.name, "trained_on": self.trained_on, "km": after["km"]}
        return about | {"before": next(iter(before), None), "after": after, "change": self.change}


@dataclass(frozen=True)
class Outcome:
    parts: list[Part]  # those without scores could not be driven
    more_tracks: list[str]  # that it has seen, beyond MOST_LAPS
    speed_mps: float
    cut_km: float = 0.0  # of the replayed recordings, left out as crashes
    experiment: bool = False  # its labels may be false
    suspect: Recording | None = None  # new rows that may have spoilt it
    new: Sequence[Recording] = ()  # that the user named, as against its parent's
    gone: Sequence[Recording] = ()  # that were moved or deleted while it trained
    delay_s: float = RULES.delay_s

    @property
    def driven(self) -> list[Part]:
        return [part for part in self.parts if part.scores]

    def overall(self, which: int = 0) -> ModelScore | None:
        """The model on its own roads, or with 1 its parent. Laps do not vouch for other roads."""
        own = [part for part in self.parts if part.own_road]
        worlds = [w for part in own for one in part.scores[which:][:1] for w in one.worlds]
        lost_km = self.cut_km + sum(part.replays.lost_km + part.gone_km for part in own)
        groups = [one for one in worlds if not one.track], [one for one in worlds if one.track]
        about = ModelScore("", lost_km=lost_km, experiment=self.experiment)
        kinds = (replace(about, worlds=group) for group in groups if group)
        return min(kinds, key=lambda one: list(grading.GRADES).index(one.reason), default=None)

    @property
    def worse(self) -> list[str]:
        """The parts on which it is worse than its parent, alone or taken together."""
        if alone := [part.name for part in self.driven if part.change == "worse"]:
            return alone
        pairs = [part for part in self.driven if len(part.scores) > 1]
        both = [[world for one in pairs for world in one.scores[at].worlds] for at in (0, 1)]
        if not pairs or grading.change(*(ModelScore("", one) for one in both)) != "worse":
            return []
        more = (one for one in pairs if one.scores[0].interventions > one.scores[1].interventions)
        return [part.name for part in more]

    @property
    def spoilt(self) -> bool:
        """Whether its parent is the one to keep, even if the difference is within noise."""
        model, parent = self.overall(), self.overall(1)
        fell = model and parent and parent.grade == "good" and model.grade in ("fair", "bad")
        return bool(self.worse or fell)

    @property
    def grade(self) -> str:
        model = self.overall()
        return "worse" if self.worse else model.grade if model else "unjudged"


def check_steers(network: Network, seen: np.ndarray) -> None:
    driver, views = drivers.as_function(network), (*seen, *seen[:, :, ::-1])
    steering = [clamp(driver(frame, 15.0).steering) for frame in views]
    if not all(np.isfinite(network(frame)).all() for frame in views):
        how = "gives no finite number for some frames"
    elif min(map(abs, steering)) == 1:  # it may still swing from one lock to the other
        how = "steers at full lock whatever it sees"
    elif np.ptp(steering) < CONSTANT:
        how = f"steers {steering[0]:+.3f} whatever it sees"
    else:
        return
    raise Failed(
        f"the model {how}, so it was not saved. Check the recording for faults. `copycar audit` "
        "names them, and a lower --learning-rate may help. A network of your own must scale its "
        "input, which runs from 0 to 255."
    )


def scores(
    network: Network, rows: Rows, describe: Describe, parent: Network | None = None
) -> dict[str, Any]:
    """The scores for its card."""
    old = Entrant.of_network("", parent) if parent else None
    outcome = judged(Entrant.of_network("", network), rows, old)
    trials, words = [part.for_card() for part in outcome.driven], describe(outcome)
    pictures = {"pictures": words.pop("pictures", [])}
    verdict = {"grade": outcome.grade, "worse": outcome.worse, "trials": trials} | words
    verdict["keep_old"] = outcome.spoilt
    if not parent:
        return (trials[0]["after"] if trials else {}) | {"verdict": verdict} | pictures
    pairs = {one["name"]: {"before": one["before"], "after": one["after"]} for one in trials}
    return pairs | {"worse": outcome.worse, "verdict": verdict} | pictures


@one_opencv_thread()
def judged(model: Entrant, rows: Rows, parent: Entrant | None = None) -> Outcome:
    """Both drive as fast as the new rows were recorded."""
    new = [*rows.trained, *rows.held_out]
    rules = replace(RULES, speed_mps=courses.recorded_mps(new))
    kinds = {"held-out rows": rows.held_out, "training rows": rows.trained}
    if parent:
        old = [*rows.old_held_out, *rows.old_trained]
        kinds = {"new section": rows.trained, "held-out rows": rows.held_out, "old data": old}
    experiment = any(one.true_steering is not None for one in rows.trained)
    experiment |= bool(model.network and model.network.card.experiment)
    gone = {one.path: one for some in kinds.values() for one in some if not is_there(one)}
    parts, tracks = [], dict[str, tuple[int, TrackOptions]]()
    for name, recordings in kinds.items():
        shown = [courses.tracks_in(one) for one in recordings]
        tracks |= {key: track for some in shown for key, track in some.items()}
        if real := [one for one, some in zip(recordings, shown, strict=True) if not some]:
            replays = replays_of([one for one in real if one.path not in gone], rules)
            gone_km = sum(driven_m(one) for one in real if one.path in gone) / 1000
            parts.append(Part(name, replays, name != "held-out rows", gone_km=gone_km))
    if parent and parent.network and parent.network.rig.is_unity:  # its recordings may be gone
        earlier = courses.tracks_of(parent.network.card)
        tracks |= {key: one for key in earlier if key not in tracks and (one := track_named(key))}
    for track in list(tracks.values())[:MOST_LAPS]:
        lap = courses.of_named_track(*track, rules)
        parts.append(Part(lap.name, Replays([lap], [], 0.0, 1.0), trained_on=True))
    if rows.generated:
        parts.append(Part("generated roads", replays_of(rows.generated, rules), own_road=False))

    every = [course for part in parts for course in part.replays.courses]
    for driven in map(iter, score_once([model, *filter(None, [parent])], every, rules)):
        for part in parts:
            if worlds := [next(driven) for _ in part.replays.courses]:
                part.scores.append(ModelScore("", worlds))
    cuts_m = {one.origin: one.cut_m for one in rows.trained if not courses.tracks_in(one)}
    cut_km = sum(cuts_m.values()) / 1000
    outcome = Outcome(parts, list(tracks)[MOST_LAPS:], rules.speed_mps or 0.0, cut_km, experiment)
    outcome = replace(outcome, new=new, gone=list(gone.values()))
    if parent and outcome.spoilt:
        return replace(outcome, suspect=_most_disputed(rows.trained, parent.driver))
    return outcome


def _most_disputed(recordings: Sequence[Recording], driver: drivers.Driver) -> Recording | None:
    """The seconds in which the logged steering is furthest from a driver's, if that is far."""
    widest, found = DISPUTED, None
    for recording in recordings:
        for drive in map(recording.take, drives(recording)):
            gaps, rig = np.zeros(len(drive)), drive.rig
            for at in range(0, len(drive), 2):
                if (frame := frames.read_if_whole(drive.images[at, 0], rig.camera)) is not None:
                    said = driver(drivers.Observation(frame, drive.speed_mps.item(at), rig=rig))
                    gaps[at : at + 2] = drive.steering[at : at + 2] - clamp(said.steering)
            means = np.abs(np.convolve(gaps, np.ones(SECOND_ROWS) / SECOND_ROWS))[
                SECOND_ROWS // 2 :
            ]
            for run in runs(means[: len(drive)] > DISPUTED):
                if means[run].max() > widest:
                    widest, found = means[run].max(), drive.take(run)
    return found


def replays_of(recordings: Sequence[Recording], rules: Rules) -> Replays:
    """Against the road, or against the driver's line where the road is largely not made out."""
    on_road = courses.of_recordings(recordings, courses.with_reference(recordings, rules))
    km = sum(course.length_m for course in on_road.courses) / 1000
    coached = any(one.by_coach.any() for one in recordings)  # that line holds a model's mistakes
    if coached or on_road.lost_km <= MOST_UNREAD * (km + on_road.lost_km):
        return on_road
    on_line = courses.of_recordings(recordings, replace(rules, against="line"))
    return on_line if on_line.lost_km < on_road.lost_km / 2 else on_road


def _for_card(score: ModelScore) -> dict[str, Any]:
    names = "interventions", "km", "offset_m", "jitter", "speed_mph", "seconds"
    return {name: getattr(score, name) for name in names} | {"against": score.worlds[0].against}
