"""WebSocket frames: a client's, unmasked and joined into messages, and our replies.

eventlet's own reader takes 4 ms over a camera frame: several system calls for each fragment, and
Python code for each byte.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from drive.wire.messages import MAX_MESSAGE_BYTES

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
MAX_FRAGMENTS = 4096
KEY_BYTES = 4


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
        self._opcode = self._size = self._fragments = 0
        self._parts: list[bytes] = []

    @property
    def midway(self) -> bool:
        return bool(self._parts or self._rest)

    def holds(self, prefix: bytes | tuple[bytes, ...]) -> bool:
        """Whether a message that starts so is waiting, whole or in part."""
        if self._parts and self._parts[0].startswith(prefix):
            return True
        return bool(self.messages) and any(one.data.startswith(prefix) for one in self.messages)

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
            header, step, count = data[at : start - 4], start + size - at, 1
            if first == CONTINUATION and not size % KEY_BYTES:  # a message's middle, all at once
                while data.startswith(header, at + count * step, len(data) - size - KEY_BYTES):
                    count += 1
            too_many = self._fragments + count - 1 > MAX_FRAGMENTS
            if self._size + count * size > MAX_MESSAGE_BYTES or too_many:
                raise Refused(1009, f"a message of over {MAX_MESSAGE_BYTES:,} bytes")
            if start + size > len(data):
                break
            self._add(first, _unmasked(data, start, size, count, step), count)
            at += count * step
            if not self._parts:
                self.began_s = now_s
        self._rest = data[at:]

    def _add(self, first: int, payload: bytes, fragments: int) -> None:
        opcode = first & 15
        if opcode >= CLOSE:  # a control frame, which may come between fragments
            self.messages.append(Message(opcode, payload, self.began_s))
            return
        if (opcode == CONTINUATION) != bool(self._parts):
            raise Refused(1002, "fragments out of order")
        self._opcode = opcode or self._opcode
        self._size += len(payload)
        self._fragments += fragments
        self._parts.append(payload)
        if first & 0x80:
            self.messages.append(Message(self._opcode, b"".join(self._parts), self.began_s))
            self._parts, self._size, self._fragments = [], 0, 0


def framed(opcode: int, data: bytes) -> bytes:
    """A server's message, of under 64 KiB."""
    if len(data) < 126:
        return b"%c%c%b" % (0x80 | opcode, len(data), data)
    return b"%c\x7e%b%b" % (0x80 | opcode, len(data).to_bytes(2), data)


def _unmasked(data: bytes, start: int, size: int, count: int, step: int) -> bytes:
    """The payloads of `count` frames that lie `step` bytes apart, each just after its key."""
    if spare := -size % KEY_BYTES:  # then there is only one
        data, start = data[start - KEY_BYTES : start + size] + bytes(spare), KEY_BYTES
    words = (size + spare) // KEY_BYTES
    keys = np.ndarray((count, words), np.uint32, data, start - KEY_BYTES, (step, 0))
    masked = np.ndarray((count, words), np.uint32, data, start, (step, KEY_BYTES))
    return (masked ^ keys).tobytes()[: count * size]
