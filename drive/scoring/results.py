"""What judging gives: a RunScore for one drive, a WorldScore for all of a model's drives in one
world, and a ModelScore for all its worlds. The Scoreboard ranks those."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from drive.car.units import MPS_PER_MPH
from drive.control.tally import Tally
from drive.scoring import grading, significance

if TYPE_CHECKING:  # `score --help` loads this file, and must not wait for these
    from drive.closed_loop.world import Moment
    from drive.log.recording import Recording
    from drive.replay.open_loop import OpenLoopScore
    from model.likeness import Likeness
    from model.prediction import Road
    from model.rig import Rig
    from model.weights import Weights

Against = Literal["road", "line"]
Trace = list[tuple[int, int, float]]  # each frame's stretch, place and offset_m

NOT_REACHED = "Ctrl-C came before it was judged."  # as a model's `problem`
TAKEOVER_S = 6.0  # what NVIDIA's autonomy charges for each intervention


@dataclass(frozen=True)
class Shot:
    """A frame on the way to a departure, and what the model made of it."""

    jpeg: bytes
    steering: float
    road: "Road | None"
    now: "Moment"
    rig: "Rig"
    before_s: float


@dataclass(frozen=True)
class Departure:
    """One intervention: the car strayed and was put back."""

    place: int  # a row of the log, or metres along the track
    along_m: float  # the same for every model in this world
    offset_m: float  # right of the centre, or of the line
    shots: list[Shot] = field(default_factory=list, repr=False, compare=False)
    approach: bytes = field(default=b"", repr=False, compare=False)  # a JPEG to know the place by


@dataclass(frozen=True)
class RunScore:
    """One drive, under one condition."""

    departures: list[Departure]
    offset_m: float  # mean distance from the road's centre, or from the line
    jitter: float  # mean change of steering from frame to frame
    km: float
    seconds: float
    stalled: bool = False  # it stopped getting anywhere, which is its last departure
    coach: Tally | None = None
    pace: float = 1.0  # its speed, as a share of what the road and the ceiling allow
    sway_m: float = 0.0  # the RMS distance from its own mean line, which weaving makes large
    steering_span: float = 1.0  # from its leftmost steering to its rightmost
    throttle_ignored: bool = False  # it gave its own, and the world kept to the recorded speed
    trace: Trace = field(default_factory=list, repr=False, compare=False)  # for a page to plot

    @property
    def speed_mph(self) -> float:
        return 1000 * self.km / self.seconds / MPS_PER_MPH

    @property
    def interventions(self) -> int:
        return len(self.departures)

    @property
    def rescues(self) -> int:
        return self.coach.rescues if self.coach else 0

    @property
    def per_km(self) -> float:
        return self.interventions / self.km

    @property
    def autonomy(self) -> float:
        return 0.0 if self.stalled else max(0.0, 1 - TAKEOVER_S * self.interventions / self.seconds)

    @property
    def failed_at(self) -> list[int]:
        return [departure.place for departure in self.departures]

    def to_json(self) -> dict[str, Any]:
        names = "interventions per_km autonomy offset_m jitter km seconds failed_at stalled"
        names += " speed_mph pace sway_m"
        fields = {name: getattr(self, name) for name in names.split()}
        if self.coach:
            fields |= {"rescues": self.coach.rescues, "coached_share": self.coach.share}
        return fields


@dataclass(frozen=True)
class WorldScore:
    """One model on one recording or track, under every condition."""

    world: str
    against: Against
    conditions: dict[str, RunScore]
    needs_steering: bool = True  # a car that never steers would not get through
    seen_share: float = 0.0  # of this world, how much the model was trained on
    # These three are taken under the first condition, and only when details are asked for.
    interventions_1m: int | None = None
    settle_s: float | None = None
    overshoot: float | None = None
    breaks_at: dict[str, int | None] = field(default_factory=dict)  # None: it bears them all
    # Only a recording has these.
    recording: "Recording | None" = field(default=None, repr=False, compare=False)
    unread_rows: int = 0  # left out, because the road cannot be made out there
    open_loop: "OpenLoopScore | None" = None
    whole_lap: bool = False  # of a closed track, so there is no more road to see
    scale: float = 1.0  # the rig's
    unity_car: bool = True  # so that the score says something of Unity
    ceiling_mps: float | None = None  # None at the recorded speed
    track: str = ""  # a generated one, as recordings name it
    scenario: str = ""  # a scenario's own conditions, which lie beneath all of those above

    @property
    def interventions(self) -> int:
        return sum(run.interventions for run in self.conditions.values())

    @property
    def first(self) -> RunScore:
        return next(iter(self.conditions.values()))

    def to_json(self) -> dict[str, Any]:
        settles = None if self.settle_s is None else math.isfinite(self.settle_s)
        fields = {
            "world": self.world,
            "against": self.against,
            "seen_share": self.seen_share,
            "interventions": self.interventions,
            "conditions": {name: run.to_json() for name, run in self.conditions.items()},
            "interventions_1m": self.interventions_1m,
            "settle_s": self.settle_s if settles else None,
            "overshoot": self.overshoot,
            "settles": settles,
            "breaks_at": self.breaks_at,
            "unread_rows": self.unread_rows,
        }
        return fields | (self.open_loop.to_json() if self.open_loop else {})


@dataclass(frozen=True)
class ModelScore:
    """One model in every world. Counts are over all conditions, and means are of the first."""

    name: str
    worlds: list[WorldScore] = field(default_factory=list)
    problem: str = ""  # why it could not be judged; it then has no worlds
    file: str = ""  # as a command would name it; a function has none
    data_known: bool = False  # whether it says what it was trained on
    origin: str = ""  # as its card has it; a function has none
    experiment: bool = False  # it learnt from labels that may be false
    weights: "Weights | None" = None
    frame_ms: float | None = None
    same_as: str = ""  # an earlier model that has the same weights
    # By name: the other model that its weights are nearest, and then the shipped one, if they are.
    likenesses: "dict[str, Likeness]" = field(default_factory=dict)
    halves_disagree: bool = False  # its Keras layers are not the network that drove
    # Of the generated tracks that the recordings came from, under the first condition alone.
    laps: list[WorldScore] = field(default_factory=list)
    lost_km: float = 0.0  # of the recordings, that could not be driven
    plain_first: bool = True  # its first condition was plain, with no delay or pitch added

    @property
    def parameters(self) -> int | None:
        return self.weights.parameters if self.weights else None

    @property
    def derived_from(self) -> str:
        return next(iter(self.likenesses), "")

    @property
    def everywhere(self) -> list[WorldScore]:
        return self.worlds + self.laps

    @property
    def interventions(self) -> int:
        return sum(world.interventions for world in self.everywhere)

    @property
    def km(self) -> float:
        """The length of the worlds, each of which it drove once for each condition."""
        return sum(world.first.km for world in self.everywhere)

    @property
    def full_size_km(self) -> float:
        return sum(world.first.km / world.scale for world in self.everywhere)

    @property
    def driven_km(self) -> float:
        return sum(run.km for run in self._runs())

    @property
    def per_km(self) -> float:
        return self.interventions / self.driven_km

    @property
    def seconds(self) -> float:
        """To drive each simulated lap once, or else each world. The speed is over the same."""
        return sum(world.first.seconds for world in self.laps or self.worlds)

    @property
    def speed_mph(self) -> float:
        km = sum(world.first.km for world in self.laps or self.worlds)
        return 1000 * km / self.seconds / MPS_PER_MPH

    @property
    def pace(self) -> float:
        """A lap shows it better than a replay, which goes no faster than its recording."""
        runs = [world.first for world in self.laps or self.worlds]
        return statistics.fmean([run.pace for run in runs], [run.seconds for run in runs])

    @property
    def sway_m(self) -> float:
        """At full size. Simulated laps show it best: a replay adds the errors of its labels."""
        worlds = self.laps or self.worlds
        sways_m = [world.first.sway_m / world.scale for world in worlds]
        return statistics.fmean(sways_m, [world.first.seconds for world in worlds])

    @property
    def steering_span(self) -> float:
        return max(world.first.steering_span for world in self.everywhere)

    @property
    def offset_m(self) -> float:
        return self._mean([world.first.offset_m for world in self.everywhere])

    @property
    def jitter(self) -> float:
        return self._mean([world.first.jitter for world in self.everywhere])

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `interventions`, on as much other road of the same kind."""
        blocks = sum(
            math.ceil(world.first.km * 1000 / significance.BLOCK_M) for world in self.everywhere
        )
        return significance.interval(self.by_block, blocks)

    @cached_property
    def by_block(self) -> significance.Counts:
        return significance.Counts(
            (number, int(departure.along_m // significance.BLOCK_M))
            for number, world in enumerate(self.everywhere)
            for run in world.conditions.values()
            for departure in run.departures
        )

    @property
    def first_interventions(self) -> int:
        return sum(world.first.interventions for world in self.everywhere)

    @property
    def rescues(self) -> int:
        return sum(run.rescues for run in self._runs())

    @property
    def stalls(self) -> int:
        """The runs that it never finished. Few interventions are no merit in those."""
        return sum(run.stalled for run in self._runs())

    @cached_property
    def reason(self) -> str:
        return grading.reason(self)

    @property
    def grade(self) -> grading.Grade:
        return grading.GRADES[self.reason]

    def _runs(self) -> Iterator[RunScore]:
        return (run for world in self.everywhere for run in world.conditions.values())

    def _mean(self, values: list[float]) -> float:
        return statistics.fmean(values, [world.first.seconds for world in self.everywhere])


def unused(name: str, taken: Iterable[str]) -> str:
    """`name`, or else `name-2` and so on. Case makes no difference, as on Windows."""
    folded = {one.casefold() for one in taken}
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one.casefold() not in folded)
