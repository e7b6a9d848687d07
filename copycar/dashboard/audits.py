"""Each recording's grade. `copycar audit` runs in a child, as it would hold the frames up here."""

import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from copycar.dashboard.training_process import as_argument, object_in, start_command
from drive.server.eventlet_support import started
from drive.server.models import Stamp

SETTLED_NS = 10**9  # a log that changed more recently may be one that the simulator is writing


class Audits:
    def __init__(self) -> None:
        self._found: dict[Path, tuple[Stamp, dict[str, Any]]] = {}
        self._child: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def of(self, log: Path, stamp: Stamp) -> dict[str, Any]:
        """Returns at once. One is audited at a time, so ask again while it is `checking`."""
        with self._lock:
            if (known := self._found.get(log)) and known[0] == stamp:
                return known[1]
            settled = all(abs(time.time_ns() - changed_ns) > SETTLED_NS for changed_ns, *_ in stamp)
            if settled and not (self._child or self._closed):
                self._child = start_command(["audit", as_argument(log), "--json"], subprocess.PIPE)
                started(self._follow, self._child, log, stamp)
        return {"checking": True}

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if child := self._child:
                child.kill()
                child.wait()

    def _follow(self, child: "subprocess.Popen[str]", log: Path, stamp: Stamp) -> None:
        audit, found = object_in(child.communicate()[0]), {}
        if audit:  # if not, training will say what is wrong
            found = audit["on_page"] | {"grade": audit["grade"], "crashes": audit["crash_details"]}
        with self._lock:
            self._found[log], self._child = (stamp, found), None
