"""A Socket.IO server that also understands the simulator, which never joins a namespace.

The overridden methods are private to python-socketio, so pyproject.toml bounds its version.
"""

import itertools
import logging
import time
from functools import partial
from typing import Any

import socketio

from drive.server.cockpit import Cockpit
from drive.server.session import Session
from drive.server.websocket import TELEMETRY, FastUpgrade, reading
from drive.wire.messages import MAX_MESSAGE_BYTES

MOST_CONNECTIONS = 64
MOST_UNSENT = 100  # replies, to a client that has stopped reading


class SimulatorServer(socketio.Server):
    def __init__(self, cockpit: Cockpit) -> None:
        # Their errors are clients' mistakes, and logging them could block on the console.
        silent = logging.Logger("socketio", logging.CRITICAL + 1)
        super().__init__(
            async_mode="eventlet",
            async_handlers=False,
            max_http_buffer_size=MAX_MESSAGE_BYTES,
            logger=silent,
            engineio_logger=silent,
        )
        self.eio._async = self.eio._async | {"websocket": FastUpgrade}
        self.cockpit = cockpit
        self.sessions: dict[str, Session] = {}  # by Engine.IO id, oldest first
        self._numbers = itertools.count(1)
        self.on("telemetry", self._on_telemetry)

    def _on_telemetry(self, sid: str, fields: Any = None, *_: Any) -> None:
        self._receive(self.manager.eio_sid_from_sid(sid, "/"), fields)

    def _receive(self, eio_sid: str, fields: Any) -> None:
        if session := self.sessions.get(eio_sid):
            if socket := getattr(reading, "socket", None):
                session.receive(fields, socket.began_s, socket.superseded)
            else:  # a client that polls over HTTP
                session.receive(fields, time.perf_counter(), lambda: False)

    def _reply(self, eio_sid: str, event: str, fields: dict) -> None:
        """To that connection alone, whether or not it has joined."""
        client = self.eio.sockets.get(eio_sid)
        if client and client.queue.qsize() < MOST_UNSENT:
            reply = self.packet_class(socketio.packet.EVENT, [event, fields], binary=False)
            self._send_packet(eio_sid, reply)

    def _handle_eio_connect(self, eio_sid: str, environ: dict) -> None:
        super()._handle_eio_connect(eio_sid, environ)
        if len(self.sessions) >= MOST_CONNECTIONS:  # the stalest goes, never the newcomer
            stalest = min(self.sessions, key=lambda one: self.sessions[one].heard_s)
            if client := self.eio.sockets.get(stalest):
                client.close(wait=False)
            self.sessions.pop(stalest, None)
        send = partial(self._reply, eio_sid)
        self.sessions[eio_sid] = Session(next(self._numbers), self.cockpit, send)

    def _handle_eio_message(self, eio_sid: str, data: Any) -> None:
        try:
            super()._handle_eio_message(eio_sid, data)
        except (ValueError, TypeError, LookupError, RecursionError):
            if isinstance(data, str) and data.startswith(TELEMETRY[1:].decode()):
                self._receive(eio_sid, "unreadable")  # it still needs its reply

    def _handle_event(self, eio_sid: str, namespace: str | None, id: Any, data: Any) -> None:
        if self.manager.sid_from_eio_sid(eio_sid, "/") is None:
            self._handle_connect(eio_sid, "/", None)
        super()._handle_event(eio_sid, namespace, id, data)

    def _handle_eio_disconnect(self, eio_sid: str, reason: str) -> None:
        self.sessions.pop(eio_sid, None)
        super()._handle_eio_disconnect(eio_sid, reason)
