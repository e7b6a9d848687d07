"""Where models are judged: recordings and generated tracks, each ready to be driven many times."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from copycar.host.errors import InputError
from copycar.host.names import short_names
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH, SERVER_MPS, TOP_SPEED_MPS
from drive.car.vehicle import curvature_from_steering
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import PLAIN, Loop
from drive.closed_loop.world import World
from drive.labelling import road_labels
from drive.log.path import driven_m, drives
from drive.log.recording import Recording
from drive.log.udacity.schema import RIG_NAME
from drive.replay.replayable import Replayable
from drive.replay.world import LIMIT_M, Replay
from drive.scoring.manner import Bends
from drive.scoring.results import unused
from drive.scoring.rules import Rules
from drive.sim.scenario import Scenario
from drive.sim.track_options import TrackOptions, track_named
from model.card import Card

LEAST_SEEN = 0.01  # less flatters nobody, and in a long recording checksums meet by chance
ONE_SHAPE = ("lake", "desert", "forest")  # for a seed, these are one road in three looks
SLOW_STEP_S = 0.12  # a log with longer steps has no rows to spare
KNOWN_SHARE = 0.92  # of another rig's road must be made out, to judge by it
BLOCK_ROWS = 400  # half a minute
CORNERING_MPS2 = 4.0  # what a careful driver asks of the tyres
SMOOTHED_ROWS = 13  # a second, over which a keyboard's taps make one bend


@dataclass(frozen=True)
class Course:
    """A world that can be made afresh for each run."""

    name: str
    new_world: Callable[[], World]
    length_m: float
    replayable: Replayable | None = None
    track: str = ""  # a generated one, as recordings and cards name it
    needs_steering: bool = True
    whole_lap: bool = False
    ceiling_mps: float | None = None  # None at the recorded speed
    usual_mps: float = 0.0  # the mean speed of a driver who wastes no time
    bends: Bends = field(default=(np.zeros(1), np.zeros(1)), repr=False, compare=False)
    condition: Condition = PLAIN  # a scenario's own, beneath each that it is driven under
    scenario: str = ""  # the name of that condition, if it is a scenario

    def share_seen_by(self, card: Card) -> float:
        """How much of it a model was trained on. Another lap of the same track counts as none."""
        if self.replayable is None:
            return float(bool(self.track) and _shape(self.track) in map(_shape, tracks_of(card)))
        marks = [mark for source in card.data for mark in source.marks]
        share = self.replayable.recording.share_among(marks) if marks else 0.0
        return share if share >= LEAST_SEEN else 0.0


def tracks_of(card: Card) -> list[str]:
    """The generated tracks that a model has seen. A card is a user's file, and may say anything."""
    names = card.settings.get("tracks")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _shape(track: str) -> tuple[str, list[str], bool]:
    theme, *words = track.split(" ")
    return "lake" if theme in ONE_SHAPE else theme, words[:1], "hard" in words


def of_replayable(name: str, replayable: Replayable, speed_mps: float | None = None) -> Course:
    ceiling_mps = (speed_mps or recorded_mps([replayable.recording])) if replayable.road else None
    new_world = partial(Replay, replayable, ceiling_mps)
    return Course(
        name,
        new_world,
        replayable.length_m,
        replayable,
        needs_steering=_needs_steering(new_world()),
        ceiling_mps=ceiling_mps,
        usual_mps=_usual_mps(replayable, ceiling_mps or SERVER_MPS),
        bends=_bends(replayable),
    )


def _bends(replayable: Replayable) -> Bends:
    """The recorded car's curvature, and how the road turns against that."""
    log, rows, road = replayable.recording, replayable.rows, replayable.road
    bends = np.asarray(curvature_from_steering(log.steering[rows], log.rig.vehicle))
    if road:
        bends += np.diff(road.heading_rad)[rows] / (np.diff(log.time_s)[rows] * log.speed_mps[rows])
    order = log.rows[rows].argsort()
    return log.rows[rows][order], np.convolve(bends, np.ones(5) / 5)[2:-2][order]


def _usual_mps(replayable: Replayable, ceiling_mps: float) -> float:
    """As recorded, but no faster than the ceiling, nor than is safe in each corner."""
    log, rows = replayable.recording, replayable.rows
    steering = np.convolve(log.steering, np.ones(SMOOTHED_ROWS) / SMOOTHED_ROWS)
    bends = np.abs(curvature_from_steering(steering[rows + SMOOTHED_ROWS // 2], log.rig.vehicle))
    safe_mps = np.sqrt(CORNERING_MPS2 / np.maximum(bends, 1e-4))
    steps_m = np.diff(log.time_s)[rows] * log.speed_mps[rows]
    speeds_mps = np.minimum(np.minimum(log.speed_mps[rows], safe_mps), ceiling_mps)
    return float(steps_m.sum() / (steps_m / speeds_mps).sum())


@dataclass(frozen=True)
class Replays:
    """Recordings as courses, with an account of all that is not in those."""

    courses: list[Course]
    refusals: list[str]  # the error of each recording that cannot be driven at all
    lost_km: float  # in those, and where images are missing or the road cannot be made out
    share_driven: float  # of the rows, where `Rules.most_rows` spared the rest
    unlapped_km: float = 0.0  # of what was lost, the part that is no generated track


def with_reference(recordings: Sequence[Recording], rules: Rules) -> Rules:
    """Against the driver's line, in a scene that the road network does not know."""
    driven = (one for one in recordings if not one.by_model.all() and one.cte_m is None)
    known = (road_labels.knows_scene(one, KNOWN_SHARE) for one in driven)
    if rules.against == "road" and not all(known):
        return replace(rules, against="line")
    return rules


def of_recordings(recordings: Sequence[Recording], rules: Rules) -> Replays:
    """One clip that cannot be driven is no reason to refuse a folder of them."""
    labels = _road_in_haste if rules.hasty else road_labels.road_under
    find_road = labels if rules.against == "road" else None
    courses, refusals, lost_m, unlapped_m = [], [], 0.0, 0.0
    names = short_names([recording.path.resolve().parent for recording in recordings])
    speed_mps = rules.speed_mps or recorded_mps(recordings)
    wanted = _spread(sum(map(len, recordings)), rules.most_rows)
    ends = np.cumsum([len(one) for one in recordings], dtype=int)
    for name, recording, rows in zip(names, recordings, np.split(wanted, ends), strict=False):
        if not rows.any():
            continue
        recording = recording if rows.all() else recording.take(rows)
        missed_m = driven_m(recording)
        try:
            courses.append(of_replayable(name, Replayable(recording, find_road), speed_mps))
            missed_m = max(missed_m - courses[-1].length_m, 0.0)
        except InputError as refusal:
            refusals.append(str(refusal))
        lost_m, unlapped_m = lost_m + missed_m, unlapped_m + missed_m * (not tracks_in(recording))
    share = float(wanted.mean()) if len(wanted) else 1.0
    return Replays(courses, refusals, lost_m / 1000, share, unlapped_m / 1000)


def _road_in_haste(recording: Recording) -> road_labels.Labels:
    """A car that the server recorded may have been put back between any two rows."""
    if recording.served or np.median(np.diff(recording.time_s)) > SLOW_STEP_S:
        return road_labels.road_under(recording, cameras=1)
    every, logged = np.arange(len(recording)), recording.steering
    rows = np.union1d(every[::2], [(one.start, one.stop - 1) for one in drives(recording)])
    steering = (logged + np.append(logged[1:], 0)) / 2  # until the next look
    found = road_labels.road_under(replace(recording, steering=steering).take(rows), cameras=1)
    if not (known := np.isfinite(found.offset_m)).any():
        return road_labels.Labels(*np.full((3, len(every)), np.nan))
    near = np.where(np.interp(every, rows, known) > 0, 1, np.nan)
    filled = (near * np.interp(every, rows[known], one[known]) for one in vars(found).values())
    return road_labels.Labels(*filled)


def _spread(count: int, most: int | None) -> np.ndarray:
    """A mask of `most` rows in blocks, since the first rows may all be of one kind of road."""
    if most is None or count <= most:
        return np.ones(count, bool)
    period = count / math.ceil(most / BLOCK_ROWS)
    return np.arange(count) % period < period * most / count


def tracks_in(recording: Recording) -> dict[str, tuple[int, TrackOptions]]:
    """The generated tracks that it shows, if it shows nothing else and they can be built again."""
    rig = None if recording.rig.is_unity else recording.path.parent / RIG_NAME
    found = {name: track_named(name) for name in recording.tracks}
    if not (found and all(found.values()) and (rig is None or rig.is_file())):
        return {}
    if recording.time_s.min() < recording.track_starts[0][0]:
        return {}
    return {name: (one[0], replace(one[1], rig=rig)) for name, one in found.items() if one}


def recorded_mps(recordings: Iterable[Recording]) -> float:
    """The ceiling that they were driven under, in whole mph, and at least the server's own."""
    top_mph = max((np.percentile(one.speed_mph, 95) for one in recordings), default=0)
    return float(np.clip(round(top_mph) * MPS_PER_MPH, SERVER_MPS, TOP_SPEED_MPS))


def of_track(seed: int, track_options: TrackOptions, rules: Rules, name: str = "") -> Course:
    from drive.sim.expert import reference_lap_s  # the renderer is slow to import
    from drive.sim.scene import Scene
    from drive.sim.world import Lap

    scene, ceiling_mps = Scene(seed, track_options), rules.speed_mps or TOP_SPEED_MPS
    limit_m = LIMIT_M * scene.rig.scale if rules.against == "line" else None
    track, along_m = scene.track, np.arange(scene.track.length_m)
    lap = Lap(scene)
    return Course(
        name or f"track {seed}",
        partial(Lap, scene, ceiling_mps, limit_m=limit_m),
        lap.lap_m,
        track=track_options.name(seed),
        whole_lap=lap.loops,
        ceiling_mps=ceiling_mps,
        usual_mps=lap.lap_m / max(reference_lap_s(scene, ceiling_mps), 1.0),
        bends=(along_m, track.sample(track.curvatures, along_m).real),
    )


def of_scenarios(scenarios: Iterable[Scenario], rules: Rules) -> list[Course]:
    courses: list[Course] = []
    for one in scenarios:
        name = f"{one.title} (in {one.condition_name})" if one.conditions else one.title
        limited = replace(
            rules, speed_mps=min(rules.speed_mps or math.inf, one.speed * MPS_PER_MPH)
        )
        course = of_track(one.track, one, limited, unused(name, (c.name for c in courses)))
        courses.append(replace(course, condition=one.condition, scenario=one.condition_name))
    return courses


def of_named_track(seed: int, track_options: TrackOptions, rules: Rules) -> Course:
    """One among tracks of other kinds, as in "track 4 (lake, hard, overcast)"."""
    theme, _, *others = track_options.name(seed).split()
    kind = ", ".join([theme, *(word for word in others if word != TrackOptions.light)])
    return of_track(seed, track_options, rules, f"track {seed} ({kind})")


def _needs_steering(world: World) -> bool:
    loop = Loop(world)
    loop.send(Control(wanted_mps=world.target_mps))
    while not (world.finished or loop.interventions):
        loop.advance()
    return bool(loop.interventions)
