"""Where models are judged: recordings and generated tracks, each ready to be driven many times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from copycar.host.errors import InputError
from copycar.host.names import short_names
from drive.car.state import Control
from drive.car.units import TOP_SPEED_MPS
from drive.closed_loop.loop import Loop
from drive.closed_loop.world import World
from drive.labelling import road_labels
from drive.log.recording import Recording
from drive.log.udacity.schema import track_name
from drive.replay.replayable import NothingToDrive, Replayable
from drive.replay.world import LIMIT_M, Replay
from drive.scoring.rules import SERVER_MPS, Rules
from drive.sim.track_options import TrackOptions
from model.card import Card

LEAST_SEEN = 0.01  # less flatters nobody, and in a long recording checksums meet by chance
ONE_SHAPE = ("lake", "desert", "forest")  # for a seed, these are one road in three looks


@dataclass(frozen=True)
class Course:
    name: str
    new_world: Callable[[], World]
    length_m: float
    replayable: Replayable | None = None
    tracks: frozenset[str] = frozenset()  # those of this shape, as recordings and cards name them
    needs_steering: bool = True

    def share_seen_by(self, card: Card) -> float:
        """How much of it a model was trained on. Another lap of the same track counts as none."""
        if self.replayable is None:
            return float(not self.tracks.isdisjoint(card.settings.get("tracks", ())))
        marks = [mark for source in card.data for mark in source.marks]
        share = self.replayable.recording.share_among(marks) if marks else 0.0
        return share if share >= LEAST_SEEN else 0.0


def of_replayable(name: str, replayable: Replayable, speed_mps: float | None = None) -> Course:
    ceiling_mps = (speed_mps or SERVER_MPS) if replayable.road else None
    new_world = partial(Replay, replayable, ceiling_mps)
    return Course(
        name,
        new_world,
        replayable.length_m,
        replayable,
        needs_steering=_needs_steering(new_world()),
    )


def of_recordings(recordings: Sequence[Recording], rules: Rules) -> tuple[list[Course], list[str]]:
    """With the errors of those that cannot be driven: one clip is no reason to refuse a folder."""
    find_road = road_labels.road_under if rules.against == "road" else None
    total = sum(map(len, recordings))
    courses, refusals = [], []
    names = short_names([recording.path.resolve().parent for recording in recordings])
    for name, recording in zip(names, recordings, strict=True):
        if rules.most_rows is not None:
            recording = recording.take(slice(rules.most_rows * len(recording) // total + 1))
        try:
            replayable = Replayable(recording, find_road)
        except InputError as refusal:
            refusals.append(str(refusal))
            continue
        courses.append(of_replayable(name, replayable, rules.speed_mps))
    if refusals and not courses:
        raise NothingToDrive(refusals[0])
    return courses, refusals


def of_track(seed: int, track_options: TrackOptions, rules: Rules) -> Course:
    from drive.sim.scene import Scene  # the renderer is slow to import
    from drive.sim.world import Lap

    scene = Scene(seed, track_options)
    limit_m = LIMIT_M * scene.rig.scale if rules.against == "line" else None
    lap = partial(Lap, scene, rules.speed_mps or TOP_SPEED_MPS, limit_m=limit_m)
    themes = ONE_SHAPE if track_options.theme in ONE_SHAPE else [track_options.theme]
    names = (
        []
        if track_options.centre_line
        else [track_name(one, seed, track_options.hard) for one in themes]
    )
    return Course(f"track {seed}", lap, scene.track.length_m, tracks=frozenset(names))


def _needs_steering(world: World) -> bool:
    loop = Loop(world)
    loop.send(Control())
    while not (world.finished or loop.interventions):
        loop.advance()
    return bool(loop.interventions)
