"""WebSocket frames from a client, joined and unmasked a message at a time.

eventlet's own reader takes 4 ms over a camera frame: several system calls for each fragment, and
Python code for each byte.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from drive.wire.messages import MAX_MESSAGE_BYTES

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
MAX_FRAGMENTS = 4096


class Message(NamedTuple):
    opcode: int
    data: bytes
    began_s: float  # when its first bytes were read


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status  # RFC 6455's


class Assembler:
    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        self._rest = b""
        self.began_s = 0.0  # of the message that is arriving
        self._opcode = self._size = 0
        self._parts: list[bytes] = []
        self._keys: list[bytes] = []

    @property
    def midway(self) -> bool:
        return bool(self._parts or self._rest)

    def holds(self, prefix: bytes | tuple[bytes, ...]) -> bool:
        """Whether a message that starts so is waiting, whole or in part."""
        if self._parts and _unmask(self._parts[:1], self._keys[:1]).startswith(prefix):
            return True
        return any(message.data.startswith(prefix) for message in self.messages)

    def feed(self, chunk: bytes, now_s: float) -> None:
        if not self.midway:
            self.began_s = now_s
        data, at = self._rest + chunk, 0
        while len(data) - at >= 6:
            first, size, start = data[at], data[at + 1] - 128, at + 6
            if size < 0 or first & 0x70:
                raise Refused(1002, "an unmasked or compressed frame")
            if size >= 126:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[at + 2 : start - 4])
            if self._size + size > MAX_MESSAGE_BYTES or len(self._parts) > MAX_FRAGMENTS:
                raise Refused(1009, f"a message of over {MAX_MESSAGE_BYTES:,} bytes")
            if start + size > len(data):
                break
            at = start + size
            self._add(first, data[start:at], (data[start - 4 : start] * (size // 4 + 1))[:size])
            if not self._parts:
                self.began_s = now_s
        self._rest = data[at:]

    def _add(self, first: int, payload: bytes, key: bytes) -> None:
        opcode = first & 15
        if opcode >= CLOSE:  # a control frame, which may come between fragments
            self.messages.append(Message(opcode, _unmask([payload], [key]), self.began_s))
            return
        if (opcode == CONTINUATION) != bool(self._parts):
            raise Refused(1002, "fragments out of order")
        self._opcode = opcode or self._opcode
        self._size += len(payload)
        self._parts.append(payload)
        self._keys.append(key)
        if first & 0x80:
            whole = _unmask(self._parts, self._keys)
            self.messages.append(Message(self._opcode, whole, self.began_s))
            self._parts, self._keys, self._size = [], [], 0


def _unmask(parts: list[bytes], keys: list[bytes]) -> bytes:
    masked, key = (np.frombuffer(b"".join(pieces), np.uint8) for pieces in (parts, keys))
    return (masked ^ key).tobytes()
