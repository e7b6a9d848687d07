"""What a driver makes of a frame: its steering, and whatever else it knows."""

import math
from dataclasses import dataclass

import numpy as np

from model.rig import UNITY_TRAINING, Rig

# Metres along the centre line, from its point beside the camera.
STATIONS_M = np.array([0.0, 3.0, 5.0, 7.0, 10.0, 13.0, 17.0, 22.0, 28.0])
# A network's numbers for one frame, with the meanings of `Road`. Many frames' are one array.
PATH = np.dtype([("centre_m", "f4", (len(STATIONS_M), 3)), ("error_m", "f4", (len(STATIONS_M),))])
ROAD = np.dtype(
    [
        *PATH.descr,
        ("heading_rad", "f4"),
        ("half_width_m", "f4"),
        ("line_m", "f4", len(STATIONS_M)),
    ]
)
PATH_OUTPUTS, ROAD_OUTPUTS = (  # for the card
    {name: math.prod(kind[name].shape) for name in kind.names or ()} for kind in (PATH, ROAD)
)
_ERRORS, _EDGES = PATH_OUTPUTS["centre_m"], sum(PATH_OUTPUTS.values())  # where they begin in a row
_NO_LINE = np.zeros(len(STATIONS_M), "f4")


@dataclass(frozen=True, slots=True)
class Road:
    """The road ahead, as the camera sees it.

    Points are (right, down, ahead) of the camera, in the frame of `drive.car.camera`'s rays. A
    pitch that the rig does not know of tilts that frame, so a point is still drawn where it was
    seen. Its metres are those of `rig.full_size`.

    A network that has learnt only where a driver goes gives that path as the centre, and no edges.
    """

    centre_m: np.ndarray  # (stations, 3)
    error_m: np.ndarray  # (stations,): how far off, sideways, it expects each point to be
    heading_rad: float  # the road's direction beside the camera, clockwise from straight ahead
    half_width_m: float  # NaN without edges
    line_m: np.ndarray  # (stations,): how far right of the centre this model likes to drive
    rig: Rig = UNITY_TRAINING  # that saw it

    @staticmethod
    def of(numbers: np.ndarray, rig: Rig = UNITY_TRAINING) -> "Road":
        """From what a network gives after its steering: a `ROAD`, or a `PATH`."""
        row = np.frombuffer(numbers, np.float32)  # slices are far quicker than named fields
        centre_m, error_m = row[:_ERRORS].reshape(-1, 3), row[_ERRORS:_EDGES]
        if len(row) == _EDGES:
            heading_rad = math.atan2(row.item(3) - row.item(0), row.item(5) - row.item(2))
            return Road(centre_m, error_m, heading_rad, math.nan, _NO_LINE, rig)
        heading_rad, half_width_m = row.item(_EDGES), row.item(_EDGES + 1)
        return Road(centre_m, error_m, heading_rad, half_width_m, row[_EDGES + 2 :], rig)

    @property
    def has_edges(self) -> bool:
        return not math.isnan(self.half_width_m)

    @property
    def offset_m(self) -> float:
        """The camera's, right of the centre line."""
        right_m, _, ahead_m = self.centre_m[0].tolist()
        return ahead_m * math.sin(self.heading_rad) - right_m * math.cos(self.heading_rad)


def as_roads(numbers: np.ndarray) -> np.ndarray:
    """The rows that a road network gives, as a `ROAD` array."""
    return np.ascontiguousarray(numbers, np.float32).view(ROAD)[..., 0]


def as_paths(numbers: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(numbers, np.float32).view(PATH)[..., 0]


def as_numbers(roads: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(roads)[..., None].view(np.float32)


@dataclass(frozen=True, slots=True)
class Prediction:
    steering: float  # ±1, right positive
    throttle: float | None = None  # ±1; None leaves it to the speed controller
    road: Road | None = None
