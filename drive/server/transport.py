"""A Socket.IO server that also understands the simulator, which never joins a namespace.

The overridden methods are private to python-socketio, so pyproject.toml bounds its version.
"""

import contextlib
import itertools
import logging
import time
import weakref
from functools import partial
from socket import SHUT_RDWR
from typing import Any

import socketio

from drive.server.eventlet_support import eventlet
from drive.server.session import Session
from drive.server.state import ServerState
from drive.server.websocket import TELEMETRY, FastSocket, FastUpgrade, reading
from drive.wire import dialects
from drive.wire.messages import MAX_MESSAGE_BYTES, read_event, write_event

MOST_CONNECTIONS = 64
MOST_UNSENT = 1000  # packets, beyond the socket's own buffer: the client has stopped reading
UNREADABLE = "unreadable"  # in place of the fields of a frame, which still needs its reply


class SimulatorServer(socketio.Server):
    def __init__(self, state: ServerState) -> None:
        # Their errors are clients' mistakes, and logging them could block on the console.
        silent = logging.Logger("socketio", logging.CRITICAL + 1)
        super().__init__(
            async_mode="eventlet",
            async_handlers=False,
            allow_binary_packets=False,  # one would swallow the next frames as its attachments
            max_http_buffer_size=MAX_MESSAGE_BYTES,
            logger=silent,
            engineio_logger=silent,
        )
        self.eio._async = self.eio._async | {"websocket": FastUpgrade}
        self.eio.start_background_task = self._start_task
        self._tasks: weakref.WeakSet[Any] = weakref.WeakSet()
        self.state = state
        self.sessions = state.sessions
        self._sockets: dict[str, FastSocket] = {}  # of those that have sent telemetry over one
        self._numbers = itertools.count(1)
        for event in dialects.EVENTS:
            self.on(event, partial(self._on_event, event))

    def tick(self, now_s: float) -> None:
        """Ask silent clients for a frame, and let go of those that no longer read."""
        for eio_sid, session in list(self.sessions.items()):
            client = self.eio.sockets.get(eio_sid)
            if client and client.queue.qsize() < MOST_UNSENT:
                session.nudge(now_s)
            else:
                self._drop(eio_sid)

    def part_with_all(self) -> None:
        for session in list(self.sessions.values()):
            session.part()

    def close(self) -> None:
        """Engine.IO's sleeping tasks end too, or they would keep the whole server in memory."""
        for eio_sid in list(self.sessions):
            self._drop(eio_sid)
        eventlet.sleep()  # a task that has only just been started cannot be told to end
        self.shutdown()
        for task in list(self._tasks):
            task.kill()

    def _start_task(self, *arguments: Any) -> Any:
        task = type(self.eio).start_background_task(self.eio, *arguments)
        self._tasks.add(task.g)
        return task

    def _drop(self, eio_sid: str) -> None:
        """With no goodbye, which a client that has stopped reading would keep us waiting for."""
        environ = self.environ.get(eio_sid)
        if client := self.eio.sockets.pop(eio_sid, None):
            client.close(wait=False, abort=True)
        self._forget(eio_sid)
        if environ:
            with contextlib.suppress(OSError):
                environ["eventlet.input"].get_socket().shutdown(SHUT_RDWR)

    def _forget(self, eio_sid: str) -> None:
        if session := self.sessions.pop(eio_sid, None):
            self.state.coaching.dismiss(session.number)
        self._sockets.pop(eio_sid, None)

    def _on_event(self, event: str, sid: str, fields: Any = None, *_: Any) -> None:
        """After its first frame, a WebSocket's frames and replies take the short way."""
        eio_sid = self.manager.eio_sid_from_sid(sid, "/")
        if eio_sid in self.sessions and (socket := getattr(reading, "socket", None)):
            self._sockets[eio_sid] = socket
            socket.on_telemetry = partial(self._on_packet, eio_sid)
        self._receive(eio_sid, event, fields)

    def _on_packet(self, eio_sid: str, packet: bytes) -> None:
        try:
            parts = read_event(packet)
            event, fields = parts[0], parts[1] if len(parts) > 1 else None
        except (ValueError, RecursionError):
            event, fields = packet.split(b'"', 2)[1].decode(), UNREADABLE
        self._receive(eio_sid, event, fields)

    def _receive(self, eio_sid: str, event: str, fields: Any) -> None:
        if session := self.sessions.get(eio_sid):
            if socket := self._sockets.get(eio_sid):
                session.receive(fields, socket.began_s, socket.superseded, event)
            else:  # a client that polls over HTTP
                session.receive(fields, time.perf_counter(), lambda: False, event)

    def _reply(self, eio_sid: str, event: str, fields: dict) -> None:
        """To that connection alone, whether or not it has joined."""
        if socket := self._sockets.get(eio_sid):
            socket.send_now(write_event(event, fields))
        else:
            reply = self.packet_class(socketio.packet.EVENT, [event, fields], binary=False)
            self._send_packet(eio_sid, reply)

    def _handle_eio_connect(self, eio_sid: str, environ: dict) -> str | None:
        """Returns the reason for a refusal. A car that is driving never loses its place."""
        if len(self.sessions) >= MOST_CONNECTIONS:
            now_s = time.perf_counter()
            idle = [one for one, session in self.sessions.items() if not session.live(now_s)]
            if not idle:
                return f"{MOST_CONNECTIONS} cars are driving, which is the limit."
            self._drop(min(idle, key=lambda one: self.sessions[one].heard_s))
        super()._handle_eio_connect(eio_sid, environ)
        send = partial(self._reply, eio_sid)
        self.sessions[eio_sid] = Session(next(self._numbers), self.state, send)
        return None

    def _handle_eio_message(self, eio_sid: str, data: Any) -> None:
        try:
            super()._handle_eio_message(eio_sid, data)
        except (ValueError, TypeError, LookupError, RecursionError):
            if isinstance(data, str) and f"4{data[:20]}".encode().startswith(TELEMETRY):
                self._receive(eio_sid, data.split('"', 2)[1], UNREADABLE)

    def _handle_event(self, eio_sid: str, namespace: str | None, id: Any, data: Any) -> None:
        if self.manager.sid_from_eio_sid(eio_sid, "/") is None:
            self._handle_connect(eio_sid, "/", None)
        super()._handle_event(eio_sid, namespace, id, data)

    def _handle_eio_disconnect(self, eio_sid: str, reason: str) -> None:
        self._forget(eio_sid)
        super()._handle_eio_disconnect(eio_sid, reason)
