"""The server's wiring: one port, with Socket.IO for cars and a WSGI application for the rest."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures

import socketio

from drive.server import access, process
from drive.server.eventlet_support import eventlet, in_thread, started
from drive.server.state import ServerState
from drive.server.transport import SimulatorServer
from drive.wire.tuning import tune

RECONNECTING_S = 5.0  # Unity tries without pause, so a car that is still there has come by then
TICK_S = 0.1
MOST_SOCKETS = 200  # macOS allows 256 open files, and running out would end the accept loop
SILENT_HTTP_S = 5  # sockets that send no request must not keep a car waiting for a place
PARKING_S = 10.0  # the longest that we wait for the cars to stand: a steep descent takes 8
ENDING_S = 2.2  # from then to the end
ARRIVAL_S = 0.2  # closing a socket with a frame unread could cost the car its last command
HURRY_S = 0.6  # from a second Ctrl-C to the end, even if the driver hangs


class Server:
    def __init__(self, state: ServerState, host: str, port: int) -> None:
        self.state = state
        self._listener = process.listen(host, port)
        self.port = self._listener.getsockname()[1]
        self.loopback = access.is_loopback(host)
        shown = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"[{shown}]:{self.port}" if ":" in shown else f"{shown}:{self.port}"
        self._socketio = SimulatorServer(state)

    def run(
        self,
        app: access.App,
        finished: Callable[[], bool],
        on_tick: Callable[[], None],
        on_parted: Callable[[], None],
    ) -> None:
        """Serve until Ctrl-C or `finished`, stop the cars, and serve `app` through `on_parted`.

        The serving has a thread of its own, so that its event loop ends with it, and so that this
        thread can still heed Ctrl-C while a user's driver hangs.
        """

        def tick_until(done: Callable[[], bool], most_s: float = math.inf) -> None:
            began_s = time.perf_counter()
            while not done() and (now_s := time.perf_counter()) - began_s < most_s:
                self._socketio.tick(now_s)
                on_tick()
                eventlet.sleep(TICK_S)

        def over() -> bool:
            return bool(signals) or finished()

        def serve() -> None:
            with self._accepting(app):
                tick_until(over, RECONNECTING_S)
                self.state.forget_stop_of_absent_car()
                tick_until(over)
                self.state.parking = True
                self.state.hand_stop_on()
                tick_until(lambda: len(signals) > 1 or not self._moving(), PARKING_S)
                self._part()
                eventlet.sleep(ARRIVAL_S if self.state.sessions else 0)
                in_thread(self.state.close)
                ending = started(on_parted)
                tick_until(lambda: len(signals) > 1 or ending.done())
                if ending.done():
                    ending.result()

        with (
            process.without_pauses(),
            process.stop_signals() as signals,
            contextlib.closing(self.state),
        ):
            self.state.open()
            serving = started(serve)
            while not signals and not serving.done():
                futures.wait([serving], 2 * TICK_S)  # on Windows no signal ends a wait
            latest_s = time.perf_counter() + PARKING_S + ENDING_S
            while len(signals) < 2 and not serving.done() and time.perf_counter() < latest_s:
                futures.wait([serving], TICK_S)
            if futures.wait([serving], HURRY_S).done:
                serving.result()
            else:
                self._part()

    @contextlib.contextmanager
    def _accepting(self, app: access.App) -> Iterator[None]:
        def tuned(environ: dict, start_response: Callable) -> Iterable[bytes]:
            tune(environ["eventlet.input"].get_socket())
            return app(environ, start_response)

        hub, pool = eventlet.hubs.get_hub(), eventlet.GreenPool(MOST_SOCKETS)
        hub.debug_exceptions = False  # printing them could block
        accepting = eventlet.spawn(
            eventlet.wsgi.server,
            eventlet.greenio.GreenSocket(self._listener),
            access.guarded(socketio.WSGIApp(self._socketio, tuned), self.loopback),
            log=logging.Logger("http", logging.CRITICAL + 1),
            log_output=False,
            debug=False,
            custom_pool=pool,
            socket_timeout=SILENT_HTTP_S,
        )
        try:
            yield
        finally:
            self._socketio.close()
            for connection in list(pool.coroutines_running):
                connection.kill()
            accepting.kill()
            self._listener.close()
            hub.abort(wait=True)

    def _part(self) -> None:
        self.state.left_rolling |= self._moving()
        self._socketio.part_with_all()

    def _moving(self) -> bool:
        now_s, state = time.perf_counter(), self.state
        return not state.built_in and any(one.moving(now_s) for one in state.sessions.values())
