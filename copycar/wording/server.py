"""The server's state in plain words, for the terminal and the dashboard."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from copycar.host.console import counted

if TYPE_CHECKING:  # `--help` loads no server
    from drive.log.recording import Recording
    from drive.server.state import ServerState
    from drive.sim.result import Result
    from drive.wire.dialects import Truth

LEFT_STOPPED = "The car was left stopped, so Stop is on. Click Go in the dashboard."
ROLLING = "The car may still be rolling. Brake with S in the simulator, or leave the track."
ENDED, NO_FRAMES = "The drive has ended", "No frames arrived."
PURPOSES = {  # of the commands that are suggested when it has
    "score": "Measure how well it drives:",
    "teach": "Teach it the corrections:",
    "correct again": "Your steering left the road, so record the correction again:",
    "video": "Make a video of the run:",
    "coach": "Let the coach rescue it, and train on the rescues:",
    "alone": "Let it drive a whole lap by itself:",
    "unity": "Drive the Udacity simulator:",
    "hills": "Try hills and hairpins:",
    "record": "Take the wheel, record, and train a model of your own:",
}


def greeting(state: "ServerState", address: str, url: str) -> list[str]:
    serving = f"Serving the model {state.models.current.name!r} on {address}. Ctrl-C stops."
    more = [state.models.current.origin, LEFT_STOPPED * state.stopped]
    return [serving, f"Dashboard: {url}", *filter(None, more)]


def status(state: "ServerState", now_s: float, page: str | None = None) -> tuple[str, str]:
    """A keyword and a sentence, for the `page` that asks or for the terminal."""
    cars = state.cars(now_s)
    if state.parking and any(one.manual for one in cars):
        return "manual", "Let go of W or S, so that the car can be stopped before quitting."
    if state.parking and not state.built_in and any(one.moving(now_s) for one in cars):
        return "stopped", "Stopping the car before quitting. A second Ctrl-C quits at once."
    if state.parking:
        return "stopped", ""
    if state.built_in and not cars:
        return "waiting", "Waiting for the built-in simulator."
    if not state.sessions:
        return "waiting", "Waiting: open the simulator, pick a track, click AUTONOMOUS MODE."
    if not cars:
        return "waiting", "Connected, but no frames come: in the menu, click AUTONOMOUS MODE."
    if cars[-1].manual:
        return "manual", "Connected: W or S is held in the simulator, which then sends no frames."
    if cars[-1].fault:
        return "fault", "Connected, but unable to steer."
    if takeover := state.takeover_of(cars[-1].number, now_s):
        if page in (None, takeover.page):
            return "human", "Connected: you are steering."
        return "other", "Connected: someone is steering from another page."
    if state.stopped:
        go = " Click Go in the dashboard." if state.inherited_stop and page is None else ""
        return "stopped", f"Connected: stopped.{go}"
    if not state.target_mph:
        return "stopped", "Connected: stopped, as the target speed is 0."
    advice = cars[-1].advice
    if advice and page is not None:  # these come and go too often for the terminal's log
        if advice.weight:
            return "coach", "Connected: the coach is steering."
        if advice.road is None:
            return "driving", "Connected: driving slowly, as the coach cannot make out the road."
    return "driving", "Connected: driving" + (f" {len(cars)} cars." if len(cars) > 1 else ".")


def figures(state: "ServerState", now_s: float) -> str:
    timing = state.timing
    rate, latency_ms = timing.lately(now_s)
    if not rate:
        return ""
    parts = [
        f"{rate:.0f} frames/s",
        f"{latency_ms:.1f} ms",
        f"{timing.over_budget:,} over {timing.budget_ms:g} ms",
    ]
    if tally := state.coaching.with_this_model:
        parts.append(f"coach {tally.share:.1%}")
    for truth in state.truths.values():
        parts.append(f"lap {truth.laps + 1:,}")
        parts.append(counted((truth.departures or 0) + truth.crashes, "incident"))
    if state.recording:
        parts.append("REC")
    return ", ".join(parts)


def answered(frames: int, median_ms: float, p99_ms: float, late: int, budget_ms: float) -> str:
    return (
        f"Answered {counted(frames, 'frame')}: median {median_ms:.2f} ms, 99th percentile "
        f"{p99_ms:.2f} ms, {late:,} over the budget of {budget_ms:g} ms."
    )


def unable(fault: str) -> str:
    return f"It could not steer: {fault}."


@dataclass(frozen=True)
class Reported:
    """What one of the simulator's forks said of the drive."""

    simulator: str
    laps: int
    departures: int | None  # None from a fork that does not tell them
    crashes: int
    mean_offset_m: float | None  # from the road's centre; None on a track that has none
    max_offset_m: float | None

    @staticmethod
    def of(simulator: str, truth: "Truth") -> "Reported":
        offsets_m = truth.mean_offset_m, truth.max_offset_m if truth.offsets else None
        return Reported(simulator, truth.laps, truth.departures, truth.crashes, *offsets_m)

    def __str__(self) -> str:
        crashes = f"{self.crashes:,} crash{'es' * (self.crashes != 1)}"
        left = [] if self.departures is None else [counted(self.departures, "departure")]
        counts = ", ".join([counted(self.laps, "lap"), *left, crashes])
        if self.mean_offset_m is not None:
            counts += f", and offsets of {self.mean_offset_m:.2f} m on average"
            counts += f" and {self.max_offset_m:.2f} m at most"
        return f"{self.simulator} reports {counts}."


@dataclass(frozen=True)
class Blame:
    """Departures from the road, by who was steering."""

    model: int  # the one that drives now
    person: int
    earlier: int  # other models


def lap_so_far(times_s: list[float], blame: Blame) -> str:
    last = f" (the last took {times_s[-1]:.1f} s)" if times_s else ""
    own = counted(blame.model, "departure") if blame.model else "no departures"
    yours = f", {blame.person:,} by you" if blame.person else ""
    return f"Lap {len(times_s) + 1}{last}: {own} by this model{yours}"


def laps_title(laps: "Result", blame: Blame, rescued: bool, helped: bool) -> str:
    if blame.model:
        return f"It left the road {counted(blame.model, 'time')}"
    if laps.gave_up:
        return "It gave up"
    if laps.departures_m:
        return "This model did not leave the road"
    if not laps.lap_times_s:
        return "Ended before a whole lap"
    if rescued:
        return "It stayed on the road, with the coach's help"
    return "A clean lap, with your help" if helped else "A clean lap"


def whose_departures(blame: Blame) -> str:
    """Nothing, where all were by the model that drove last."""
    if not (blame.person or blame.earlier):
        return ""
    others = {"after your steering": blame.person, "by an earlier model": blame.earlier}
    parts = [f"{count:,} {who}" for who, count in others.items() if count]
    return f"Of those departures: {', '.join(parts)}, and {blame.model or 'none'} by this model."


def teacher(recording: "Recording") -> str:
    """Who steered the rows that are neither a model's nor the coach's."""
    if recording.served and recording.layout != "udacity":
        return "an agent"
    return "the expert" if recording.tracks and not recording.served else "a person"


def contents(recording: "Recording") -> str:
    kept, taught = ~recording.skipped, ~recording.by_model
    counts = {
        f"by {teacher(recording)}": (kept & taught & ~recording.by_coach).sum(),
        "around rescues": (kept & recording.by_coach).sum(),
        "by a model": (kept & ~taught).sum(),
        "left out": recording.skipped.sum(),
    }
    parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    text = f"{counted(len(recording), 'row')}: {parts}."
    if not taught.any():
        return f"{text} There is nothing to learn from, as a model cannot teach itself."
    if not (kept & taught).any():
        return f"{text} All that it could teach is left out. Put some back under Review."
    return text


def apart_from_commands(text: str) -> tuple[str, str]:
    """A command's message without the sentences that need a terminal, and those sentences."""
    cause, *rest = re.split(r"(?<=[.?])(?= [A-Z`]|\n)", text)
    typed = [one for one in rest if re.search(r"\s--[a-z]|`copycar ", one)]
    return cause + "".join(one for one in rest if one not in typed), "".join(typed).strip()
