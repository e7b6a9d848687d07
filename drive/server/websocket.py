"""eventlet's WebSocket with a fast reader, which also answers the simulator's pings."""

import contextlib
import time
from collections.abc import Callable
from socket import SHUT_RDWR, SO_SNDBUF, SOL_SOCKET
from typing import Any

from drive.server.eventlet_support import eventlet
from drive.wire import fragments, tuning
from drive.wire.fragments import Assembler, Refused

READ_BYTES, SEND_BUFFER_BYTES = 65536, 16384
REST_S = 0.001  # the rest of a begun message is usually here well within this
HURRY_S = 0.002  # a message that trickles in for longer must not keep the other cars waiting
TELEMETRY = b'42["telemetry"', b'42["car_telemetry"'

# Handlers run in the green thread that read their message, and find its socket here.
reading = eventlet.corolocal.local()


class FastSocket(eventlet.websocket.RFC6455WebSocket):
    def __init__(self, sock: Any, environ: dict) -> None:
        super().__init__(sock, environ)
        self.began_s = 0.0  # when the message in hand began to arrive
        self.on_telemetry: Callable[[bytes], None] | None = None  # a way past Socket.IO's layers
        self._raw = sock.fd  # non-blocking
        self._assembler = Assembler()
        self._ended = False
        tuning.tune(self._raw)
        # The system would queue megabytes of stale commands for a client that has stopped reading.
        self._raw.setsockopt(SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES)

    def wait(self) -> str | None:
        """The next Engine.IO packet, or None once the connection has ended."""
        reading.socket = self
        while True:
            if self._assembler.messages or self._assembler.midway:  # or else `_fill` waits
                eventlet.sleep()  # the last reply goes out, and other connections get their turn
            while not self._assembler.messages:
                if self._ended:
                    return None
                self._fill()
            opcode, data, self.began_s = self._assembler.messages.popleft()
            if opcode == fragments.CLOSE:
                return None
            if opcode == fragments.TEXT and self.on_telemetry and data.startswith(TELEMETRY):
                self.on_telemetry(data)
            elif opcode == fragments.PING:
                self.send(data[:125], control_code=fragments.PONG)
            elif opcode == fragments.TEXT and data == b"2":
                self.send("3")  # in Engine.IO 4 only servers ping, but the simulator does too
            elif opcode == fragments.TEXT and data[:1].isdigit():  # others would crash Engine.IO
                return data.decode(errors="replace")

    def send_now(self, text: str, opcode: int = fragments.TEXT) -> None:
        """Without waiting. A client that leaves no room for it has long stopped reading."""
        packed = fragments.framed(opcode, text.encode())
        try:
            if not self._sendlock.locked() and self._raw.send(packed) == len(packed):
                return
        except OSError:
            pass
        self._end()

    def superseded(self) -> bool:
        """Whether a newer frame has begun to arrive."""
        if len(self._assembler.messages) < 2:  # read no further ahead than that
            self._read(0.0)
        return self._assembler.holds(TELEMETRY)

    def close(self, close_data: tuple[int, str] | None = None) -> None:
        """Never wait for a client that has stopped reading."""
        self._ended = True
        self.socket.settimeout(0.05)
        self._send_closing_frame(True, close_data)
        self._end()

    def _end(self) -> None:
        self._ended = True
        with contextlib.suppress(OSError):
            self._raw.shutdown(SHUT_RDWR)  # which wakes the reader

    def _fill(self) -> None:
        if self._assembler.midway:
            hurried = time.perf_counter() - self._assembler.began_s < HURRY_S
            if hurried and (self._read(0.0) or self._read(REST_S)):
                return
            if not tuning.ACKS_AT_ONCE:
                self.send_now("", fragments.PONG)  # RFC 6455 allows one unasked; clients ignore it
        eventlet.hubs.trampoline(
            self._raw, read=True, timeout=self.socket.gettimeout(), timeout_exc=TimeoutError
        )
        self._read(0.0)

    def _read(self, wait_s: float) -> bool:
        """Past the event loop. Spinning instead would keep the sender off a core that we share."""
        if wait_s:
            self._raw.settimeout(wait_s)
        try:
            chunk = self._raw.recv(READ_BYTES)
        except (BlockingIOError, TimeoutError):
            return False
        except OSError:
            chunk = b""
        finally:
            if wait_s:
                self._raw.setblocking(False)
        self._take(chunk)
        return True

    def _take(self, chunk: bytes) -> None:
        if not chunk:
            self._ended = True
            return
        now_s = time.perf_counter()
        tuning.acknowledge(self._raw)
        try:
            self._assembler.feed(chunk, now_s)
        except Refused as refusal:
            self.close((refusal.status, str(refusal)))


class FastUpgrade(eventlet.websocket.WebSocketWSGI):
    """What python-engineio calls to turn a request into a WebSocket."""

    def __init__(self, handler: Any, _server: Any) -> None:
        super().__init__(handler)
        self.support_legacy_versions = False

    def _handle_hybi_request(self, environ: dict) -> FastSocket:
        environ.pop("HTTP_SEC_WEBSOCKET_EXTENSIONS", None)  # JPEGs do not compress
        return FastSocket(super()._handle_hybi_request(environ).socket, environ)
