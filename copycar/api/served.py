"""What `drive` and `demo` return, and what they suggest doing next."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from copycar.api.public import Printable
from copycar.host.errors import InputError
from copycar.terminal import command_line
from copycar.wording import server as words
from copycar.wording.laps import Coached, Laps
from copycar.wording.server import PURPOSES, Blame, Reported
from drive.car.units import TOP_SPEED_MPH
from drive.sim.result import Result
from drive.sim.track_options import TrackOptions, track_flags
from model import store

if TYPE_CHECKING:
    from copycar.dashboard.app import Dashboard, Farewell
    from copycar.dashboard.laps import LapWatch
    from drive.server.state import ServerState

Suggestion = tuple[str, tuple[object, ...]]  # a purpose, and the words of its command
MOST_AUDITED = 2000  # rows of a person's, which takes about a second while the server quits


@dataclass(frozen=True, repr=False)
class Served(Printable):
    """What a server did. Latencies run from a frame's first byte to its reply."""

    model: str  # the one that was driving at the end
    frames: int
    median_ms: float | None
    p99_ms: float | None
    over_budget: int
    budget_ms: float
    recordings: list[Path]
    faults: list[str]  # why it could not steer, at times when it could not
    coach: Coached | None  # None if it was never on
    next_steps: list[Suggestion]  # the likeliest first
    reported: list[Reported] = field(default_factory=list)  # by each fork that was steered

    def __str__(self) -> str:
        if self.median_ms is None or self.p99_ms is None:
            return words.NO_FRAMES
        figures = self.frames, self.median_ms, self.p99_ms, self.over_budget, self.budget_ms
        others = map(str, filter(None, [self.coach, *self.reported]))
        return "\n".join([*map(words.unable, self.faults), *others, words.answered(*figures)])

    @property
    def rescued(self) -> bool:
        return bool(self.coach and self.coach.rescues)


@dataclass(frozen=True, repr=False)
class Demo(Printable):
    laps: Laps
    served: Served
    blame: Blame

    @property
    def clean(self) -> bool:
        """Whether the car finished without leaving the road, and without the coach's help."""
        return self.laps.clean and not self.served.rescued

    @property
    def next_steps(self) -> list[Suggestion]:
        return self.served.next_steps

    def __str__(self) -> str:
        parts = str(self.laps), words.whose_departures(self.blame), str(self.served)
        return "\n".join(filter(None, parts))


def of_drive(dashboard: "Dashboard") -> Served:
    path = dashboard.state.models.current.path
    speed = _speed(dashboard.state, lowest_mph=5)
    score = (PURPOSES["score"], ("score", path, "--track", 0, *speed))
    return _served(dashboard, [score] if path else [], ("drive", path))


def of_demo(dashboard: "Dashboard", watch: "LapWatch", track: int, options: TrackOptions) -> Demo:
    laps, blame = Laps(**vars(watch.player.result)), watch.blame()
    steps = _after_laps(dashboard.state, laps, blame, track, options)
    again = ("demo", *_model(dashboard.state), *_flags(track, options), "--keep-driving")
    return Demo(laps, _served(dashboard, steps, again), blame)


def farewell(result: Served | Demo, state: "ServerState") -> "Farewell":
    """The result, as the page is left showing it."""
    from copycar.dashboard.app import Farewell

    to_try = [(why, command_line(*typed)) for why, typed in result.next_steps]
    if isinstance(result, Served):
        warning = [words.ROLLING] if state.left_rolling else []
        return Farewell(words.ENDED, warning + str(result).splitlines(), to_try)
    title = words.laps_title(result.laps, result.blame, result.served.rescued, state.helped)
    return Farewell(title, str(result).splitlines(), to_try, result.clean)


def _served(dashboard: "Dashboard", otherwise: list[Suggestion], again: tuple) -> Served:
    state = dashboard.state
    timing, model = state.timing, state.models.current
    recorded = [recorder for recorder in state.recorders if recorder.frames]
    done = [one for one in dashboard.trainings if one.stage == "done"]
    taught = {folder for one in done for folder in one.assignment.folders}
    untaught = [one for one in recorded if one.corrections and one.place not in taught]
    corrected = dict.fromkeys(
        one.place for one in untaught if not _crashed(one.place, one.by_human)
    )
    steps: list[Suggestion] = []
    if corrected and model.path:
        steps = [(PURPOSES["teach"], ("fit", *corrected, "--init", model.path))]
    elif untaught and model.path:
        steps = [(PURPOSES["correct again"], again)]
    elif recorded and not taught:
        steps = [(PURPOSES["video"], ("video", recorded[-1].place))]
    return Served(
        model.name,
        timing.frames,
        timing.quantile_ms(0.5),
        timing.quantile_ms(0.99),
        timing.over_budget,
        timing.budget_ms,
        [folder for recorder in recorded for folder in recorder.folders],
        list(state.faults),
        Coached(**asdict(tally)) if (tally := state.coaching.tally) else None,
        steps + otherwise,
        [Reported.of(name, truth) for name, truth in state.truths.items()],
    )


@lru_cache(64)  # the page and the terminal both ask
def _crashed(place: Path, by_human: int) -> bool:
    """Whether `audit` finds a person's corrections there spoilt by leaving the road."""
    if not 0 < by_human <= MOST_AUDITED:
        return False
    from drive.audit.grading import quality
    from drive.audit.summary import of_corrections
    from drive.log.reader import as_logged

    try:
        judged = quality(
            [of_corrections(one) for one in as_logged([place]) if not one.by_model.all()]
        )
    except (InputError, OSError):  # `fit` will say what is wrong
        return False
    return judged.grade == "bad" and judged.faults[0] == "crashes"


def _after_laps(
    state: "ServerState", laps: Result, blame: Blame, track: int, options: TrackOptions
) -> list[Suggestion]:
    """Only a model that has lapped by itself is sent on to Unity."""
    if state.models.current.path is None:
        return []
    model = _model(state)
    again = ("demo", *model, *_flags(track, options))
    tally = state.coaching.with_this_model
    if blame.model or laps.gave_up or (tally and tally.rescues):
        rescue = (*again, "--keep-driving", "--coach")
        return [(PURPOSES["coach"], rescue)]
    if not laps.clean or state.helped or state.models.previous:
        return [(PURPOSES["alone"], again)]
    rig = options.rig if isinstance(options.rig, Path) else None  # a scenario's is in no file
    hills = TrackOptions("mountain" if options.theme == "jungle" else "jungle", rig=rig)
    return [
        *([] if options.rig else [(PURPOSES["unity"], ("drive", *model))]),
        (PURPOSES["hills"], ("demo", *model, *_flags(0, hills))),
        (PURPOSES["record"], (*again, "--keep-driving")),
    ]


def _model(state: "ServerState") -> list[object]:
    path = state.models.current.path
    return [*([] if path == Path(store.SHIPPED) else [path]), *_speed(state, lowest_mph=1)]


def _speed(state: "ServerState", lowest_mph: float) -> list[object]:
    """The flag for the speed that it drove at last, for a command that takes it."""
    unusual = lowest_mph <= state.target_mph < TOP_SPEED_MPH
    return ["--speed", f"{state.target_mph:g}"] if unusual else []


def _flags(track: int, track_options: TrackOptions) -> list[object]:
    """Those that choose this track again."""
    return [*(["--track", track] if track else []), *track_flags(track_options)]
