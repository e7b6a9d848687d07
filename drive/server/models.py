"""The model that drives, and its replacement by another while the car drives on."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError, in_words
from drive.control import drivers
from drive.server.deadline import WithDeadline
from drive.server.eventlet_support import started
from model import runtime, store
from model.rig import Rig

WATCH_EVERY_S = 0.5

Stamp = tuple[tuple[int, int, int], ...]  # it changes whenever one of some files does
Choice = Path | Callable[..., Any]  # a model file, or a user's function


@dataclass(frozen=True)
class ServedModel:
    name: str  # as the page lists it
    driver: drivers.Driver
    choice: Choice
    stamp: Stamp = ()
    origin: str = ""  # as its card has it
    rig: Rig | None = None  # that it learnt from, unless that is Unity's

    @property
    def path(self) -> Path | None:
        return self.choice if isinstance(self.choice, Path) else None


class Models:
    """Loading happens in threads, and the car drives on with the old model until it succeeds."""

    def __init__(self, first: Choice, say: Callable[[str], None]) -> None:
        self.first, self._say = first, say
        # Only the first can be a function. It keeps its one thread, whatever drives in between.
        self._function = WithDeadline(drivers.of_function(first)) if callable(first) else None
        self.current = self._loaded(first)
        self.previous = ""  # the name to go back to
        self.loading = ""
        self.problem = ""
        self._requests = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def switch(self, choice: Choice) -> None:
        """Returns at once. The latest request wins, however long an earlier one takes."""
        with self._lock:
            self._requests += 1
            self.loading, self.problem = name_of(choice), ""
            started(self._load, choice, self._requests)

    def watch(self) -> None:
        started(self._reload_when_changed)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._requests += 1
        if self._function:
            self._function.close()

    def _loaded(self, choice: Choice) -> ServedModel:
        if not isinstance(choice, Path):
            assert self._function
            return ServedModel(name_of(choice), self._function, choice)
        stamp = stamp_of_model(choice)  # first, so that a change while it loads is noticed
        network = runtime.load(choice, "steering")
        driver = drivers.of_network(network)
        rig = network.card.driven_rig
        own = None if rig.is_unity else rig
        return ServedModel(name_of(choice), driver, choice, stamp, network.card.origin, own)

    def _load(self, choice: Choice, request: int) -> None:
        try:
            loaded: ServedModel | Exception = self._loaded(choice)
        except Exception as error:  # whatever is wrong with the file, the page must hear of it
            loaded = error
        with self._lock:
            if request != self._requests:
                return
            old, again = self.current.name, name_of(choice) == self.current.name
            if isinstance(loaded, Exception):
                still = f"the earlier {old}" if again else old
                self.problem = f"Still driving with {still}: {in_words(loaded)}"
                self._say(self.problem)
            else:
                self.current, self.previous = loaded, self.previous if again else old
                self._say(f"Now driving with {'the new ' if again else ''}{loaded.name}.")
            self.loading = ""

    def _reload_when_changed(self) -> None:
        seen = tried = self.current.stamp
        while not self._closed.wait(WATCH_EVERY_S):
            requests, model = self._requests, self.current
            before, seen = seen, stamp_of_model(model.choice)
            # A file that changed a moment ago may still be being written.
            changed = seen and seen == before and seen not in (model.stamp, tried)
            if changed and not self.loading and requests == self._requests:
                tried = seen
                self.switch(model.choice)


def name_of(choice: Choice) -> str:
    if isinstance(choice, Path):
        return choice.name if choice == Path(store.SHIPPED) else short_name(choice)
    return f"{getattr(choice, '__name__', type(choice).__name__)}()"


def short_name(path: Path) -> str:
    """From the working folder, or else by its last two parts, which leaves the user's name out."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd()).as_posix()
    return f".../{path.parent.name}/{path.name}"


def stamp_of(paths: list[Path]) -> Stamp:
    found = []
    for path in paths:
        with contextlib.suppress(OSError):
            stat = path.stat()
            found.append((stat.st_mtime_ns, stat.st_size, stat.st_ino))
    return tuple(found)


def stamp_of_model(choice: Choice) -> Stamp:
    if not isinstance(choice, Path):
        return ()
    try:
        return stamp_of(store.parts(store.resolve(choice, "steering")))
    except (InputError, OSError):
        return ()
