"""The server's state in plain words, for the terminal and the dashboard."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` loads no server
    from drive.server.state import ServerState

LEFT_STOPPED = "The car was left stopped, so Stop is on. Click Go in the dashboard."
ROLLING = "The car may still be rolling. Brake with S in the simulator, or leave the track."


def greeting(state: "ServerState", address: str, url: str) -> list[str]:
    serving = f"Serving the model {state.models.current.name!r} on {address}. Ctrl-C stops."
    more = [state.models.current.origin, LEFT_STOPPED * state.stopped]
    return [serving, f"Dashboard: {url}", *filter(None, more)]


def status(state: "ServerState", now_s: float, page: str | None = None) -> tuple[str, str]:
    """A keyword and a sentence, for the `page` that asks or for the terminal."""
    cars = state.cars(now_s)
    if state.parking and any(one.manual for one in cars):
        return "manual", "Let go of W or S, so that the car can be stopped before quitting."
    if state.parking and any(one.moving(now_s) for one in cars):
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
        go = " Click Go in the dashboard." if state.inherited_stop else ""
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
    if state.recording:
        parts.append("REC")
    return ", ".join(parts)
