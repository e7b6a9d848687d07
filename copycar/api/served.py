"""What `drive` and `demo` return, and what they suggest doing next."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from copycar.api.public import Printable
from copycar.host.console import counted
from copycar.terminal import command_line
from copycar.wording.laps import Coached, Laps
from copycar.wording.server import ROLLING
from drive.sim.result import Result
from drive.sim.track_options import TrackOptions
from model import store

if TYPE_CHECKING:
    from copycar.dashboard.app import Dashboard, Farewell
    from drive.server.state import ServerState

Suggestion = tuple[str, tuple[object, ...]]  # a purpose, and the words of its command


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

    def __str__(self) -> str:
        if not self.frames:
            return "No frames arrived."
        timing = (
            f"Answered {counted(self.frames, 'frame')}: median {self.median_ms:.2f} ms, "
            f"99th percentile {self.p99_ms:.2f} ms, "
            f"{self.over_budget:,} over the budget of {self.budget_ms:g} ms."
        )
        lines = [f"It could not steer: {fault}." for fault in self.faults]
        if self.coach:
            lines.append(str(self.coach))
        return "\n".join([*lines, timing])

    @property
    def rescued(self) -> bool:
        return bool(self.coach and self.coach.rescues)


@dataclass(frozen=True, repr=False)
class Demo(Printable):
    laps: Laps
    served: Served

    @property
    def clean(self) -> bool:
        """Whether the car finished without leaving the road, and without the coach's help."""
        return self.laps.clean and not self.served.rescued

    @property
    def next_steps(self) -> list[Suggestion]:
        return self.served.next_steps

    def __str__(self) -> str:
        return f"{self.laps}\n{self.served}"


def of_drive(dashboard: "Dashboard") -> Served:
    path = dashboard.state.models.current.path
    score = ("Measure how well it drives:", ("score", path, "--track", 0))
    return _served(dashboard, [score] if path else [])


def of_demo(dashboard: "Dashboard", laps: Result, track: int, track_options: TrackOptions) -> Demo:
    steps = _after_laps(dashboard.state, laps, track, track_options)
    return Demo(Laps(**vars(laps)), _served(dashboard, steps))


def farewell(result: Served | Demo, state: "ServerState") -> "Farewell":
    """The result, as the page is left showing it."""
    from copycar.dashboard.app import Farewell

    to_try = [(why, command_line(*words)) for why, words in result.next_steps]
    if isinstance(result, Served):
        warning = [ROLLING] if state.left_rolling else []
        return Farewell("The drive has ended", warning + str(result).splitlines(), to_try)
    return Farewell(_title(result, state), str(result).splitlines(), to_try, result.clean)


def _served(dashboard: "Dashboard", otherwise: list[Suggestion]) -> Served:
    state = dashboard.state
    timing, model = state.timing, state.models.current
    recorded = [recorder for recorder in state.recorders if recorder.frames]
    done = [one for one in dashboard.trainings if one.stage == "done"]
    taught = {folder for one in done for folder in one.assignment.folders}
    corrected = dict.fromkeys(r.place for r in recorded if r.corrections and r.place not in taught)
    steps: list[Suggestion] = []
    if corrected and model.path:
        steps = [("Teach it the corrections:", ("fit", *corrected, "--init", model.path))]
    elif recorded and not taught:
        steps = [("Make a video of the run:", ("video", recorded[-1].place))]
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
    )


def _after_laps(
    state: "ServerState", laps: Result, track: int, track_options: TrackOptions
) -> list[Suggestion]:
    """A model that has just failed is not sent on to Unity."""
    if (path := state.models.current.path) is None:
        return []
    model = [] if path == Path(store.SHIPPED) else [path]
    again = ("demo", *model, *_flags(track, track_options), "--keep-driving")
    tally = state.coaching.with_this_model
    if not laps.clean or (tally and tally.rescues):
        return [("Let the coach rescue it, and train on the rescues:", (*again, "--coach"))]
    other = "mountain" if track_options.theme == "jungle" else "jungle"
    return [
        ("Drive the Udacity simulator:", ("drive", *model)),
        ("Try hills and hairpins:", ("demo", *model, "--theme", other)),
        ("Take the wheel, record, and train a model of your own:", again),
    ]


def _flags(track: int, track_options: TrackOptions) -> list[object]:
    """Those that choose this track again."""
    flags: list[object] = ["--track", track] if track else []
    for name, value in asdict(track_options).items():
        if value != getattr(TrackOptions, name):
            flags.append(f"--{name.replace('_', '-')}")
            if value is not True:
                flags += value if isinstance(value, tuple | list) else [value]
    return flags


def _title(demo: Demo, state: "ServerState") -> str:
    if departures := len(demo.laps.departures_m):
        return f"It left the road {counted(departures, 'time')}"
    if not demo.laps.clean:
        return "It gave up" if demo.laps.gave_up else "Ended before a whole lap"
    if demo.served.rescued:
        return "It stayed on the road, with the coach's help"
    return "A clean lap, with your help" if state.helped else "A clean lap"
