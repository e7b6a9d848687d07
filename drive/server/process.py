"""What a server needs from its process: a port, signals, and settings that it puts back after."""

import contextlib
import errno
import gc
import importlib
import signal
import socket
import sys
import threading
from collections.abc import Iterator

from copycar.host.errors import InputError

EVERY_ADDRESS = ("0.0.0.0", "")

_lock = threading.Lock()
_servers = 0  # that are running, in all threads
_undo = contextlib.ExitStack()


def import_socketio_without_clients() -> None:
    """A fifth of the start goes on libraries that only its clients and Tornado's servers use.

    Those would then not work, so this is not for a process that runs a user's program.
    """
    unused = [name for name in ("requests", "tornado", "aiohttp") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    try:
        importlib.import_module("socketio")
    finally:
        for name in unused:
            del sys.modules[name]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        if port and family == socket.AF_INET and sys.platform != "linux":
            _try_binding("127.0.0.1" if host in EVERY_ADDRESS else "0.0.0.0", port)
        both = host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server((host, port), family=family, backlog=128, dualstack_ipv6=both)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"port {port} is in use. Stop the other drive server, or choose another --port."
            ) from error
        raise InputError(f"cannot listen on {host}:{port} ({error}).") from error


def _try_binding(host: str, port: int) -> None:
    """Windows and macOS let one program hold a port on every address, and another on one."""
    with socket.socket() as probe:
        if sys.platform != "win32":  # so that closed connections do not count; Windows would share
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((host, port))


@contextlib.contextmanager
def without_pauses() -> Iterator[None]:
    """Keep other threads and the garbage collector from holding a reply up."""
    global _servers
    with _lock:
        if not _servers:
            # Python keeps whole microseconds, rounded down.
            _undo.callback(sys.setswitchinterval, sys.getswitchinterval() + 1e-9)
            # Windows waits in whole milliseconds, so less would be no wait at all, and a busy loop.
            sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
            if not gc.get_freeze_count():  # or else it is the user's to undo
                gc.freeze()  # a full collection would walk every imported module
                _undo.callback(gc.unfreeze)
        _servers += 1
    try:
        yield
    finally:
        with _lock:
            _servers -= 1
            if not _servers:
                _undo.close()


@contextlib.contextmanager
def stop_signals() -> Iterator[list[int]]:
    """Collect them, so that the car can be stopped first. Only the main thread ever gets any."""
    received: list[int] = []
    stops = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")]
    heeded = [s for s in stops if s.name != "SIGHUP" or signal.getsignal(s) != signal.SIG_IGN]
    heeded = [s for s in heeded if signal.getsignal(s) is not None]  # or it could not be put back
    if threading.current_thread() is not threading.main_thread():
        heeded = []
    before = {s: signal.signal(s, lambda number, _: received.append(number)) for s in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
