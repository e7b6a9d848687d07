"""Call functions in a child process, which may hang, crash or eat memory without taking us along.

The parent watches the clock and the child's memory, and kills it, which works alike on every
system. The child's notes and progress reach the parent's listener.
"""

import contextlib
import functools
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import IO, Any, Literal

import psutil

from copycar.host import console
from copycar.host.errors import InputError, explained
from copycar.import_isolation import NAMES, ours

LOOK_S = 0.1  # between looks at its memory, which can grow by some 200 MB in that time
LONGEST_STEP_S = 1.0  # a longer wait between two looks means that the computer slept
REPORT_S = 0.25
MOST_WAITING = 64  # messages, which may hold a frame each
_SERVE = "from copycar.host.worker import serve; serve()"


@dataclass(frozen=True)
class Limits:
    """Of one call."""

    seconds: float = math.inf  # it can `earn` them back, but never has more in hand
    gigabytes: float = math.inf  # beyond what the child held when the call began


UNLIMITED = Limits()


class Lost(Exception):
    """The child is gone. The next call gets a new one."""

    def __init__(self, cause: Literal["crash", "silence", "slowness", "memory"]) -> None:
        self.cause = cause


class Worker:
    """One call at a time. Any thread may `close` it, which ends a call in progress."""

    def __init__(self, *modules: str) -> None:
        """Each child imports those as it starts."""
        self._modules, self._closed, self._lock = modules, False, threading.Lock()
        self._child: _Child | None = None

    def start(self) -> "_Child":
        """It need not be called, but lets the child get ready meanwhile."""
        with self._lock:
            if self._closed:
                raise Lost("crash")
            self._child = self._child or _Child(self._modules)
            return self._child

    def call(
        self,
        function: str,
        *arguments: object,
        limits: Limits = UNLIMITED,
        hear: Callable[..., object] = lambda *told: None,
    ) -> Any:
        """What "module:function" returns. Its `InputError` is raised here, and so is `Lost`.

        Args:
            hear: It is given whatever the function `tell`s.
        """
        child = self.start()
        try:
            error, result = child.ask((function, arguments), limits, hear)
        except BaseException:
            self.stop()
            raise
        if error:
            raise InputError(error)
        return result

    def stop(self) -> None:
        with self._lock:
            if self._child:
                self._child.kill()
            self._child = None

    def close(self) -> None:
        self._closed = True
        self.stop()


class _Child:
    def __init__(self, modules: tuple[str, ...]) -> None:
        command = [sys.executable, "-P", "-c", _SERVE, str(os.getpid()), *modules]
        pipe = subprocess.PIPE
        self._started: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        # It names itself when it is ready: in a virtual environment, Windows starts a launcher.
        self._process: psutil.Process | None = None
        self._messages: queue.Queue[tuple] = queue.Queue(MOST_WAITING)
        self._killed = False
        threading.Thread(target=self._read, daemon=True).start()

    def ask(self, request: object, limits: Limits, hear: Callable[..., object]) -> tuple[str, Any]:
        try:
            while not self._process:
                if ready := self._next():
                    self._process = psutil.Process(ready[1])
            most_bytes = self._bytes() + limits.gigabytes * 1e9
            _send(request, self._started.stdin)
        except (OSError, ValueError, psutil.Error) as error:
            raise Lost("crash") from error
        with contextlib.ExitStack() as bar:
            for kind, *content in self._within(limits.seconds, most_bytes):
                if kind == "told":
                    hear(*content)
                elif kind == "note":
                    console.note(*content)
                elif kind == "bar":
                    bar.close()
                    show = bar.enter_context(console.progress(*content))
                elif kind == "done so far":
                    show(*content)
                elif kind == "answer":
                    break
        return content[0], content[1]

    def kill(self) -> None:
        self._killed = True
        with contextlib.suppress(psutil.Error):
            if self._process:
                self._process.kill()
        self._started.kill()
        self._started.wait()
        with contextlib.suppress(OSError):
            self._started.stdin.close()

    def _within(self, seconds: float, most_bytes: float) -> Iterator[tuple]:
        """Its messages, for as long as it keeps to the limits."""
        left_s, silent_s, looked_s = seconds, 0.0, time.monotonic()
        while True:
            if message := self._next():
                if message[0] == "earned":
                    left_s, silent_s = min(left_s + message[1], seconds), 0.0
                yield message
            if (passed_s := time.monotonic() - looked_s) >= LOOK_S:
                looked_s += passed_s
                left_s -= min(passed_s, LONGEST_STEP_S)
                silent_s += min(passed_s, LONGEST_STEP_S)
                if self._bytes() > most_bytes:
                    raise Lost("memory")
                if left_s < 0:
                    raise Lost("silence" if silent_s > seconds / 2 else "slowness")

    def _bytes(self) -> int:
        """Windows pages a glutton out, so there it is what the child has claimed that counts."""
        assert self._process
        try:
            held = self._process.memory_info()
        except psutil.Error:  # it has died, and its pipe is about to say so
            return 0
        return held.vms if sys.platform == "win32" else held.rss

    def _next(self) -> tuple:
        """Nothing, if no message comes soon. Windows lets no Ctrl-C into an endless wait."""
        try:
            message = self._messages.get(timeout=LOOK_S)
        except queue.Empty:
            message = ()
        if self._killed or message == ("gone",):
            raise Lost("crash")
        return message

    def _read(self) -> None:
        with self._started.stdout as pipe:
            try:
                while not self._killed:
                    self._pass_on(_Unpickler(pipe).load())
            except Exception:  # a message that is cut short can raise anything
                self._pass_on(("gone",))

    def _pass_on(self, message: tuple) -> None:
        while not self._killed:
            with contextlib.suppress(queue.Full):
                return self._messages.put(message, timeout=LOOK_S)


class _Pickler(pickle.Pickler):
    """pickle would look for our classes in `sys.modules`, which may hold a user's `model`."""

    def persistent_id(self, value: Any) -> tuple[str, str] | None:
        is_named = isinstance(value, type | FunctionType)
        if is_named and value.__module__.partition(".")[0] in NAMES:
            return value.__module__, value.__qualname__
        return None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: tuple[str, str]) -> Any:
        return _found(*place)


def _found(module: str, name: str = "__name__") -> Any:
    """As an import statement of ours would find it, past any model.py or drive.py of the user's."""
    names = name.split(".")
    return functools.reduce(getattr, names, __import__(module, globals(), fromlist=names[:1]))


def _send(message: object, pipe: IO[bytes]) -> None:
    _Pickler(pipe, pickle.HIGHEST_PROTOCOL).dump(message)
    pipe.flush()


class _Parent(console.Listener):
    """As the child sees it."""

    def __init__(self) -> None:
        self._pipe, self._lock = os.fdopen(os.dup(1), "wb"), threading.RLock()
        os.dup2(2, 1)  # whatever a library prints stays out of the messages
        self._earned_s = self._reported_s = 0.0

    def send(self, *message: object) -> None:
        with self._lock:
            _send(message, self._pipe)

    def earn(self, seconds: float) -> None:
        with self._lock:
            self._earned_s += seconds
            if (now_s := time.monotonic()) - self._reported_s > REPORT_S:
                self.send("earned", self._earned_s)
                self._earned_s, self._reported_s = 0.0, now_s

    def note(self, text: str) -> None:
        self.send("note", text)

    @contextlib.contextmanager
    def progress(self, title: str, total: float) -> Iterator[console.Advanced]:
        self.send("bar", title, total)
        yield functools.partial(self.send, "done so far")


_parent = functools.cache(_Parent)


def tell(*message: object) -> None:
    """In the child: pass this to the call's `hear`."""
    _parent().send("told", *message)


def earn(seconds: float) -> None:
    """In the child: some work is done, for which the call gets that much time back."""
    _parent().earn(seconds)


@ours()
def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    parent, (pid, *modules) = _parent(), sys.argv[1:]
    threading.Thread(target=_end_with, args=[psutil.Process(int(pid))], daemon=True).start()
    for module in modules:
        _found(module)
    parent.send("ready", os.getpid())
    with console.listening(parent):
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            function, arguments = _Unpickler(sys.stdin.buffer).load()
            try:
                with explained():
                    answer = "", _found(*function.split(":"))(*arguments)
            except InputError as error:
                answer = str(error), None
            parent.send("answer", *answer)


def _end_with(parent: psutil.Process) -> None:
    """A parent that is killed cannot end a child that hangs."""
    with contextlib.suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
