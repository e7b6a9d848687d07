"""What the closed loop needs from a world."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from drive.car.state import Control, Pose
from model.rig import Camera, Rig


@dataclass(frozen=True, slots=True)
class Moment:
    """Where the car is, between two steps."""

    time_s: float  # spent driving, since the start
    travelled_m: float
    offset_m: float  # right of the line that it should follow
    speed_mps: float
    place: int  # what a user would look up: a row of the log, or metres along the track
    room_m: float  # how much further out it may go; negative once it has strayed
    pose: Pose
    stretch: int = 0  # changes where a recording was cut, and the car starts afresh
    departs: bool = False  # the step from here strayed; only watchers are told, after that step


class World(Protocol):
    """One drive from start to finish. `copy.copy` gives a twin that goes on independently."""

    rig: Rig  # as it is driven
    has_engine: bool  # without one, it ignores the throttle

    @property
    def now(self) -> Moment: ...

    @property
    def finished(self) -> bool:
        """It becomes true whatever the driver does."""

    @property
    def stalled(self) -> bool:
        """Whether the car has stopped getting anywhere, which finishes a drive early."""

    @property
    def step_s(self) -> float:
        """How long the next step lasts."""

    @property
    def target_mps(self) -> float:
        """The speed that a pilot is asked for, as by `--speed`."""

    def frame(self, camera: Camera) -> np.ndarray:
        """The view from the rig's camera, which may have been knocked to another pitch."""

    def step(self, control: Control) -> None: ...

    def push(self, right_m: float) -> None:
        """Move the car sideways."""

    def recentre(self) -> None:
        """Put the car back on its line, facing along it."""
