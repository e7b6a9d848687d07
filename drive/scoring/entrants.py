"""Whoever is to be judged: a network, a user's function, or a file that is yet to be opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from drive.control import drivers
from drive.control.coach import Coach
from drive.control.drivers import Driver, RunLabel
from model.runtime import Network

if TYPE_CHECKING:
    from drive.scoring.results import ModelScore
    from drive.scoring.runs import Exam, Watcher


@dataclass(frozen=True)
class Entrant:
    """Anything but a network may keep state, and is called from one thread, one run at a time."""

    name: str
    driver: Driver
    network: Network | None = None
    restart: Callable[[RunLabel], object] = lambda label: None  # called before each run
    file: str = ""  # as a command would name it
    guide: Driver | None = None  # with it, each run has a coach

    def for_a_run(self) -> Driver:
        return Coach(self.driver, self.guide) if self.guide else self.driver

    @staticmethod
    def of_network(name: str, network: Network, file: str = "") -> "Entrant":
        return Entrant(name, drivers.of_network(network), network, file=file or name)

    @staticmethod
    def of_function(name: str, function: Callable[[np.ndarray, float], Any]) -> "Entrant":
        """If it has a `reset` method, that is called before each run."""
        drivers.check_takes(function, "a driver", "frame", "speed_mph")
        # It gets a copy, so that what it does to the frame is neither filmed nor seen again.
        driver = drivers.of_function(lambda frame, speed_mph: function(frame.copy(), speed_mph))
        return Entrant(name, driver, None, drivers.reset_of(function))


@dataclass(frozen=True)
class Isolated:
    """A file that is loaded and driven in another process."""

    judge: "Callable[[Exam, Sequence[Watcher]], ModelScore]"


AnyEntrant = Entrant | Isolated
