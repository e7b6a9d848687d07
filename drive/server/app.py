"""The server's wiring: one port, with Socket.IO for cars and Flask for the dashboard."""

import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Iterable
from concurrent import futures

import socketio

from drive.server import access, process, status
from drive.server.eventlet_support import eventlet, in_thread, started
from drive.server.state import ROLLING, Farewell, ServerState
from drive.server.transport import SimulatorServer
from drive.wire.tuning import tune

TICK_S = 0.1
MOST_SOCKETS = 200  # macOS allows 256 open files, and running out would end the accept loop
SILENT_HTTP_S = 5  # sockets that send no request must not keep a car waiting for a place
PARKING_S = 10.0  # the longest that we wait for the cars to stand: a steep descent takes 8
FAREWELL_S = 1.2  # a page in a hidden tab asks for news once a second
ARRIVAL_S = 0.2  # closing a socket with a frame unread could cost the car its last command
HURRY_S = 0.6  # from a second Ctrl-C to the end, even if the driver hangs


class Server:
    def __init__(self, state: ServerState, host: str, port: int) -> None:
        self.state = state
        self._listener = process.listen(host, port)
        self.port = self._listener.getsockname()[1]
        self._loopback = access.is_loopback(host)
        self._token = "" if self._loopback else secrets.token_urlsafe(16)
        shown = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"[{shown}]:{self.port}" if ":" in shown else f"{shown}:{self.port}"
        self.dashboard_url = f"http://{self.address}/"
        if self._token:
            self.dashboard_url += f"#token={self._token}"
        self._socketio = SimulatorServer(state)
        self._dashboard: access.App | None = None
        self._building = eventlet.Semaphore()

    def run(self, finished: Callable[[], bool], farewell: Callable[[], Farewell]) -> None:
        """Serve until Ctrl-C or until `finished`, stop the cars, and show the page the farewell.

        The serving has a thread of its own, so that its event loop ends with it, and so that this
        thread can still heed Ctrl-C while a user's driver hangs.
        """
        with (
            process.without_pauses(),
            process.stop_signals() as signals,
            contextlib.closing(self.state),
        ):
            name = self.state.models.current.name
            self.state.say(f"Serving the model {name!r} on {self.address}. Ctrl-C stops.")
            self.state.say(f"Dashboard: {self.dashboard_url}")
            self.state.open()
            serving = started(self._serve, lambda: bool(signals) or finished(), signals, farewell)
            while not signals and not serving.done():
                futures.wait([serving], 2 * TICK_S)  # on Windows no signal ends a wait
            latest_s = time.perf_counter() + PARKING_S + FAREWELL_S + 1
            while len(signals) < 2 and not serving.done() and time.perf_counter() < latest_s:
                futures.wait([serving], TICK_S)
            if futures.wait([serving], HURRY_S).done:
                serving.result()
            else:
                self._part()

    def _serve(
        self, finished: Callable[[], bool], signals: list[int], farewell: Callable[[], Farewell]
    ) -> None:
        state, pool = self.state, eventlet.GreenPool(MOST_SOCKETS)
        hub = eventlet.hubs.get_hub()
        hub.debug_exceptions = False  # printing them could block
        accepting = eventlet.spawn(
            eventlet.wsgi.server,
            eventlet.greenio.GreenSocket(self._listener),
            access.guarded(socketio.WSGIApp(self._socketio, self._serve_dashboard), self._loopback),
            log=logging.Logger("http", logging.CRITICAL + 1),
            log_output=False,
            debug=False,
            custom_pool=pool,
            socket_timeout=SILENT_HTTP_S,
        )
        try:
            self._tick_until(finished, float("inf"))
            state.parking = True
            self._tick_until(lambda: len(signals) > 1 or not self._moving(), PARKING_S)
            self._part()
            if self._socketio.sessions:
                eventlet.sleep(ARRIVAL_S)
            in_thread(state.stop_work)
            state.farewell = in_thread(farewell)
            self._tick_until(lambda: len(signals) > 1 or not state.watched(), FAREWELL_S)
        finally:
            self._socketio.close()
            for connection in list(pool.coroutines_running):
                connection.kill()
            accepting.kill()
            self._listener.close()
            hub.abort(wait=True)

    def _tick_until(self, done: Callable[[], bool], most_s: float) -> None:
        state, began_s = self.state, time.perf_counter()
        while not done() and (now_s := time.perf_counter()) - began_s < most_s:
            self._socketio.tick(now_s)
            sessions = list(self._socketio.sessions.values())
            state.display.state = status.describe(state, sessions, now_s)[1]
            state.display.detail = status.figures(state, now_s)
            eventlet.sleep(TICK_S)

    def _part(self) -> None:
        if self._moving() and not self.state.left_rolling:
            self.state.left_rolling = True
            self.state.say(ROLLING)
        self._socketio.part_with_all()

    def _moving(self) -> bool:
        if self.state.lap:  # the built-in simulator ends with us
            return False
        now_s = time.perf_counter()
        return any(session.moving(now_s) for session in self._socketio.sessions.values())

    def _serve_dashboard(self, environ: dict, start_response: Callable) -> Iterable[bytes]:
        tune(environ["eventlet.input"].get_socket())
        with self._building:  # Flask loads on first use, in a thread, to keep start-up short
            self._dashboard = self._dashboard or in_thread(self._build_dashboard)
        return self._dashboard(environ, start_response)

    def _build_dashboard(self) -> access.App:
        from drive.server.dashboard import Dashboard

        return Dashboard(self.state, self._socketio.sessions, self._token).app
