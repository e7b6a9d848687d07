"""The status line and log. A thread of its own writes them, since a console can block.

A click in a Windows terminal holds every write until the next key press.
"""

import contextlib
import shutil
import sys
import threading
from collections import deque

from copycar.host.console import plain

REFRESH_S = 0.1


class StatusLine:
    def __init__(self) -> None:
        self.state = ""  # printed when it changes, even into a pipe
        self.detail = ""  # figures, shown only where the line can be redrawn
        self._lines: deque[str] = deque(maxlen=200)
        self._shown = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def open(self) -> None:
        self._thread.start()

    def say(self, line: str) -> None:
        self._lines.append(line)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        live = sys.stderr.isatty()
        with contextlib.suppress(OSError):  # a closed pipe is no reason to stop the car
            while not self._closing.wait(REFRESH_S):
                self._draw(live, f"{self.state} {self.detail}".strip() if live else self.state)
            self._draw(live, "")

    def _draw(self, live: bool, status: str) -> None:
        lines = "".join(f"{plain(self._lines.popleft())}\n" for _ in range(len(self._lines)))
        if live:
            status = status[: shutil.get_terminal_size().columns - 1]
            if lines or status != self._shown:
                lines = f"\r{' ' * len(self._shown)}\r{lines}{status}"
        elif status and status != self._shown:
            lines += f"{status}\n"
        self._shown = status
        if lines:
            sys.stderr.write(lines)
            sys.stderr.flush()
