"""The dashboard's own state, and the WSGI application that the server is handed."""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from copycar.dashboard.audits import Audits
from copycar.dashboard.laps import LapWatch
from copycar.dashboard.training_process import TrainingProcess
from drive.server.access import App
from drive.server.app import Server
from drive.server.eventlet_support import GreenLock, in_thread

WATCHED_S = 1.5  # a page that asked for news this recently is still open
FAREWELL_S = 1.2  # a page in a hidden tab asks once a second


@dataclass(frozen=True)
class Farewell:
    """What the page is left showing."""

    title: str
    lines: list[str]
    to_try: list[tuple[str, str]]  # a purpose, and its command
    good: bool | None = None  # None where nothing was judged


class Dashboard:
    def __init__(self, server: Server) -> None:
        self.server, self.state = server, server.state
        self.token = "" if server.loopback else secrets.token_urlsafe(16)
        self.url = f"http://{server.address}/" + (f"#token={self.token}" if self.token else "")
        self.laps: LapWatch | None = None  # the demo's
        self.keep_driving = True  # or else the demo ends with its lap
        self.trainings: list[TrainingProcess] = []
        self.audits = Audits()
        self.farewell: Farewell | None = None
        self.heard_s = -math.inf  # from any page
        self._routes: App | None = None
        self._building = GreenLock()

    def __call__(self, environ: dict, start_response: Callable) -> Iterable[bytes]:
        with self._building:  # Flask loads on first use, in a thread, to keep start-up short
            self._routes = self._routes or in_thread(self._build)
        return self._routes(environ, start_response)

    @property
    def training(self) -> TrainingProcess | None:
        return self.trainings[-1] if self.trainings else None

    def cancel_training(self) -> None:
        if self.training:
            self.training.cancel()

    def close(self) -> None:
        """No child outlives the server."""
        self.cancel_training()
        self.audits.close()

    def end_with(self, farewell: Farewell) -> None:
        """Returns once an open page has had time to fetch it."""
        self.farewell = farewell
        time.sleep(FAREWELL_S if time.perf_counter() - self.heard_s < WATCHED_S else 0)

    def _build(self) -> App:
        from copycar.dashboard.routes import Routes

        return Routes(self).app
