"""What the page is told, many times a second."""

import base64
from dataclasses import asdict
from typing import Any

from copycar.dashboard import overlay
from copycar.dashboard.app import Dashboard
from copycar.dashboard.laps import LapWatch
from copycar.dashboard.training_process import TrainingProcess
from copycar.terminal import command_line
from copycar.wording.server import apart_from_commands, lap_so_far, status
from drive.server.models import name_of, short_name
from drive.server.session import Session
from drive.server.state import ServerState


def of_server(dashboard: Dashboard, page: str, now_s: float) -> dict[str, Any]:
    state = dashboard.state
    keyword, sentence = status(state, now_s, page)
    models, timing, tally = state.models, state.timing, state.coaching.with_this_model
    return {
        "now": now_s,
        "state": keyword,
        "sentence": sentence,
        "model": {
            "name": models.current.name,
            "previous": models.previous,
            "loading": models.loading,
            "problem": models.problem,
        },
        "target_mph": state.target_mph,
        "stopped": state.stopped,
        "recording": _of_recorder(state, only_rescues=False),
        "rescues": _of_recorder(state, only_rescues=True),
        "coaching": state.coaching.on,
        "tally": asdict(tally) | {"share": tally.share} if tally else None,
        "training": _of_training(dashboard.training) if dashboard.training else None,
        "lap": _of_lap(dashboard.laps) if dashboard.laps else None,
        "keep_driving": dashboard.keep_driving,
        "farewell": asdict(dashboard.farewell) if dashboard.farewell else None,
        "timing": [*timing.lately(now_s), timing.budget_ms, timing.over_budget],
    }


def of_car(car: Session, since_s: float) -> dict[str, Any]:
    samples = [sample for sample in car.trace if sample.time_s > since_s]
    news: dict[str, Any] = {"samples": samples, "fault": car.fault}
    if advice := car.advice:
        half_width_m = advice.road.half_width_m * advice.road.rig.scale if advice.road else None
        news["advice"] = {
            "warning": bool(advice.warning),
            "offset_m": advice.offset_m,
            "half_width_m": half_width_m,
            "car_m": 2 * car.rig.vehicle.half_width_m,
        }
    if samples and car.jpeg:
        last = samples[-1]
        news["frame"] = {
            "image": base64.b64encode(car.jpeg).decode(),
            "bonnet_row": car.rig.camera.bonnet_row,
            "model": None if last.predicted is None else overlay.wheels(last.predicted, car.rig),
            "coach": overlay.wheels(last.steering, car.rig) if last.coach_weight else None,
            "human": overlay.wheels(last.steering, car.rig) if last.by_human else None,
            "road": overlay.road(car.road),
        }
    return news


def _of_recorder(state: ServerState, only_rescues: bool) -> dict[str, Any] | None:
    """The latest of that kind."""
    alike = (one for one in reversed(state.recorders) if one.only_rescues == only_rescues)
    if (recorder := next(alike, None)) is None:
        return None
    return {
        "running": recorder.running,
        "names": [short_name(folder) for folder in recorder.folders],
        "frames": recorder.frames,
        "by_human": recorder.by_human,
        "by_coach": recorder.by_coach,
        "dropped": recorder.dropped,
        "problem": recorder.problem,
    }


def _of_lap(laps: LapWatch) -> dict[str, Any]:
    car, result, blame = laps.player.car, laps.player.result, laps.blame(laps.laps_done)
    return {
        "share": car.along_m / car.track.length_m % 1,
        "text": lap_so_far(result.lap_times_s, blame),
        "strayed": blame.model > 0,
        "departures": len(result.departures_m),
        "last_m": result.departures_m[-1] if result.departures_m else None,
    }


def _of_training(training: TrainingProcess) -> dict[str, Any]:
    shown = ("stage", "doing", "share", "epoch", "epochs", "history")
    problem, in_terminal = apart_from_commands(training.problem)
    return {name: getattr(training, name) for name in shown} | {
        "problem": problem,
        "in_terminal": in_terminal,
        "note": apart_from_commands(training.note)[0],
        "command": command_line(*training.assignment.words),
        "model": name_of(training.out),
    }
