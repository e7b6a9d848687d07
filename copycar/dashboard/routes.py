"""The dashboard's Flask app.

The page asks and we answer, so a slow or frozen browser simply stops costing anything. It names
models and recordings only as our own lists do: a path or a command from it would be refused.
"""

import math
import secrets
import time
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from copycar.dashboard import live, models
from copycar.dashboard.app import Dashboard
from copycar.dashboard.recordings import Recordings, as_arguments
from copycar.dashboard.training_process import Assignment, TrainingProcess, free_name
from copycar.host.errors import InputError, in_words
from copycar.terminal import command_line
from drive.car.units import TOP_SPEED_MPH
from drive.server.eventlet_support import GreenLock, in_thread
from drive.server.models import Choice, short_name

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
# The Windows registry often calls scripts plain text, which browsers then refuse to run.
TYPES = {".js": "text/javascript", ".css": "text/css"}
ROUTES = (
    *("tick", "control", "models", "pictures"),
    *("recordings", "recording", "frame", "skip"),
    *("command", "train", "cancel"),
)
MOST_ROWS = 10**9

Listed = TypeVar("Listed")


class Routes:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard, self._state = dashboard, dashboard.state
        self._recordings = Recordings(self._state, dashboard.audits)
        self._run = secrets.token_hex(4)  # by which a page can tell that the server is another
        self._changing = GreenLock()  # changes that wait for the disk keep their order
        app = self.app = Flask(__name__, static_folder="page", static_url_path="/page")
        app.config["MAX_CONTENT_LENGTH"] = 65_536
        app.logger.disabled = True  # it would write to the console, which can block
        app.add_url_rule("/", "index", lambda: app.send_static_file("index.html"))
        # POST with a JSON body throughout: another site cannot send that without asking first.
        for name in ROUTES:
            app.add_url_rule(f"/api/{name}", view_func=getattr(self, name), methods=["POST"])
        app.before_request(self._check_request)
        app.after_request(_with_headers)
        app.register_error_handler(HTTPException, lambda e: (jsonify(error=e.description), e.code))
        for kind in (InputError, OSError):
            app.register_error_handler(kind, lambda error: (jsonify(error=in_words(error)), 422))

    def tick(self) -> dict[str, Any]:
        """Take the user's steering, if any, and give what happened since `since`."""
        state, now_s, page = self._state, time.perf_counter(), str(_body().get("page", ""))
        car = next(reversed(state.cars(now_s)), None)
        steering, since_s = _number("steering", -1, 1), _number("since", 0, math.inf) or 0.0
        if car and steering is not None:
            state.take_over(car.number, page, steering, now_s)
        else:
            state.hand_back(page)
        self._dashboard.heard_s = now_s
        told = {"run": self._run, **live.of_server(self._dashboard, page, now_s)}
        return told | live.of_car(car, since_s) if car else told

    def control(self) -> dict[str, Any]:
        state = self._state
        state.set_pace(_number("target_mph", 0, TOP_SPEED_MPH), _flag("stopped"))
        if (recording := _flag("recording")) is not None:
            self._check_open()
            state.record(recording)
        if (coaching := _flag("coaching")) is not None:
            with self._changing:
                in_thread(state.coaching.switch, coaching)
                self._check_open()
                state.record(state.recording)
        if recording or _flag("keep_driving"):
            self._dashboard.keep_driving = True
        if "model" in _body():
            with self._changing:
                state.models.switch(self._model(_body()["model"]))
        return {}

    def models(self) -> dict[str, Any]:
        return {"models": in_thread(models.listed, self._state.models.first)}

    def pictures(self) -> dict[str, Any]:
        return {"pictures": in_thread(models.pictures, self._model(_body().get("name")))}

    def recordings(self) -> dict[str, Any]:
        return {"recordings": in_thread(self._recordings.listed)}

    def recording(self) -> dict[str, Any]:
        return in_thread(self._recordings.overview, self._log())

    def frame(self) -> dict[str, Any]:
        return in_thread(self._recordings.frame, self._log(), _row("row"))

    def skip(self) -> dict[str, Any]:
        """Leave rows out, or with `skip` false, put them back."""
        log, rows, wanted = self._log(), range(_row("first"), _row("end")), _flag("skip")
        with self._changing:
            return in_thread(self._recordings.skip, log, rows, wanted is not False)

    def command(self) -> dict[str, Any]:
        """The command that `train` would run."""
        return {"command": command_line(*self._assignment().words)}

    def train(self) -> dict[str, Any]:
        state = self._state
        with self._changing:
            if (last := self._dashboard.training) and last.stage == "running":
                abort(409, "A model is being trained already. Wait for it, or cancel it.")
            assignment, names = self._assignment(), _body()["recordings"]
            if any(short_name(folder) in names for folder in state.growing()):
                in_thread(state.finish_recordings)
            self._check_open()
            state.record(state.recording)  # the coach's next rescues go into a new one
            self._dashboard.trainings.append(TrainingProcess(assignment, state.say))
            self._dashboard.keep_driving = True
        state.say(f"Training: {command_line(*assignment.words)}")
        return {}

    def cancel(self) -> dict[str, Any]:
        in_thread(self._dashboard.cancel_training)
        return {}

    def _assignment(self) -> Assignment:
        names = _body().get("recordings")
        if not isinstance(names, list) or not names:
            abort(400, "Choose at least one recording.")
        logs = in_thread(self._recordings.logs)
        recordings = in_thread(as_arguments, [_listed(name, logs) for name in names])
        init = None if _body().get("init") is None else self._model(_body()["init"])
        if not isinstance(init, Path | None):
            abort(422, "A function cannot be fine-tuned. Train a new model instead.")
        return Assignment(recordings, init, in_thread(free_name, init))

    def _model(self, name: Any) -> Choice:
        return _listed(name, in_thread(models.choices, self._state.models.first))

    def _log(self) -> Path:
        return _listed(_body().get("name"), in_thread(self._recordings.logs))

    def _check_open(self) -> None:
        if self._state.parking:
            abort(409, "The server is quitting.")

    def _check_request(self) -> None:
        if not request.path.startswith("/api/"):
            return
        token, given = self._dashboard.token, request.headers.get("X-Token", "")
        if token and not secrets.compare_digest(given.encode(), token.encode()):
            abort(401, "Open the dashboard by the whole address that the server printed.")
        _body()  # even a route that needs none: a form on another site cannot send JSON


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if response.status_code == 200 and (kind := TYPES.get(PurePosixPath(request.path).suffix)):
        response.mimetype = kind
    return response


def _body() -> dict[str, Any]:
    body = request.get_json()
    return body if isinstance(body, dict) else abort(400, "Send a JSON object.")


def _listed(name: Any, found: dict[str, Listed]) -> Listed:
    if not isinstance(name, str) or name not in found:
        abort(404, "That is not in the list. It may have been moved or deleted.")
    return found[name]


def _number(name: str, lowest: float, highest: float) -> float | None:
    value = _body().get(name)
    if value is not None and not (type(value) in (int, float) and lowest <= value <= highest):
        abort(400, f"{name} must be a number from {lowest:g} to {highest:g}.")
    return value


def _row(name: str) -> int:
    value = _body().get(name)
    if type(value) is not int or not 0 <= value <= MOST_ROWS:
        abort(400, f"{name} must be a row's number.")
    return value


def _flag(name: str) -> bool | None:
    value = _body().get(name)
    if value is not None and not isinstance(value, bool):
        abort(400, f"{name} must be true or false.")
    return value
