"""Stop, kept on the disk for the next server: the simulator reconnects before any page can."""

import contextlib
import time

import platformdirs

KEPT_S = 6 * 3600  # one sitting


class Latch:
    """One for each port. Where it cannot be written, only an open page puts Stop on again."""

    def __init__(self, port: int) -> None:
        self._path = platformdirs.user_state_path("copycar", appauthor=False) / f"stopped-{port}"

    def is_set(self) -> bool:
        try:
            return time.time() - self._path.stat().st_mtime < KEPT_S
        except OSError:
            return False

    def set(self, on: bool) -> None:
        with contextlib.suppress(OSError):
            if on:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch()
            else:
                self._path.unlink()
