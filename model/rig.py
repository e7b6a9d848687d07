"""A car and its cameras. Recordings, worlds, connections and models each carry one such rig.

Unity's are two values at the end of this file, and no other module knows their numbers.
"""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError
from copycar.host.files import check_ordinary

FORMAT = 3  # of a rig's file, which came with recording format 3
MOST_BYTES = 10_000
# Drivers, and the roads that networks give, measure as if the camera were this high. So a toy car
# is a big car on a big road, and their metres need no second set.
FULL_SIZE_M = 1.27
USUAL_SPEED_MPH = 15.0  # for a frame that comes without its speed
CENTRE = 0  # the camera that drives, which comes first in a rig and in a log


@dataclass(frozen=True)
class Camera:
    """A pinhole that faces forwards."""

    width: int
    height: int
    focal_px: float
    pitch_rad: float  # down
    mount_m: tuple[float, float, float]  # right, up and ahead, from the ground under the rear axle
    bonnet_row: int  # the first row that may show the car itself, or else the height

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 3

    @property
    def centre_px(self) -> tuple[float, float]:
        return (self.width - 1) / 2, (self.height - 1) / 2

    @property
    def right_m(self) -> float:
        return self.mount_m[0]

    @property
    def height_m(self) -> float:
        return self.mount_m[1]

    @property
    def ahead_m(self) -> float:
        return self.mount_m[2]

    @property
    def scale(self) -> float:
        """Its own metres to one at full size."""
        return self.height_m / FULL_SIZE_M

    @property
    def zoom(self) -> float:
        """Its own pixels to one of Unity's, in which pitches and weather are measured."""
        return self.focal_px / _UNITY_CAMERA.focal_px

    @property
    def horizon_row(self) -> float:
        return round(self.row_at(0.0), 9)  # so that a whole row stays one

    def row_at(self, dip_rad: float) -> float:
        """Where it shows what lies straight ahead, that far below the horizon."""
        return self.centre_px[1] + self.focal_px * math.tan(dip_rad - self.pitch_rad)

    def dip_at(self, row: float) -> float:
        return self.pitch_rad + math.atan((row - self.centre_px[1]) / self.focal_px)

    def resembles(self, other: "Camera") -> bool:
        """Whether two calibrations of one camera could differ by as much."""
        near = abs(self.horizon_row - other.horizon_row) < 0.06 * self.height
        return self.shape == other.shape and near and 0.75 < self.focal_px / other.focal_px < 1.33

    def with_horizon_at(self, row: float) -> "Camera":
        return replace(self, pitch_rad=math.atan((self.centre_px[1] - row) / self.focal_px))


@dataclass(frozen=True)
class Vehicle:
    wheelbase_m: float
    lock_rad: float  # of the front wheels, for each 1 of steering. Negative where that is left.
    half_width_m: float  # from its middle to a wheel
    yaw_lag_s: float  # of the turn behind the wheel
    trim: float = 0.0  # the steering at which it goes straight
    delay_s: float = 0.0  # the part of the lag in which nothing happens yet
    grip_mps2: float = math.inf  # sideways, if its recording showed it running wide


@dataclass(frozen=True)
class Rig:
    cameras: tuple[Camera, ...]  # in a log's order: the centre, and then any left and right
    vehicle: Vehicle
    calibrated: bool = False  # worked out from a recording, so its lens may be some way out

    def __hash__(self) -> int:
        """A driver looks its rig up for every frame, and hashing all of it takes far longer."""
        return hash(self.cameras[CENTRE].pitch_rad)

    @property
    def camera(self) -> Camera:
        return self.cameras[CENTRE]

    @property
    def driving(self) -> "Rig":
        """The rig while a model drives it. Unity changes cars for that."""
        return UNITY_AUTONOMOUS if self == UNITY_TRAINING else self

    @property
    def is_unity(self) -> bool:
        return self in (UNITY_TRAINING, UNITY_AUTONOMOUS)

    @cached_property
    def scale(self) -> float:
        return self.camera.scale

    @cached_property
    def full_size(self) -> "Rig":
        by, car = self.scale, self.vehicle
        cameras = (
            replace(one, mount_m=(one.right_m / by, FULL_SIZE_M, one.ahead_m / by))
            for one in self.cameras
        )
        car = replace(car, wheelbase_m=car.wheelbase_m / by, half_width_m=car.half_width_m / by)
        car = replace(car, grip_mps2=car.grip_mps2 / by)
        return replace(self, cameras=tuple(cameras), vehicle=car)

    def like(self, other: "Rig") -> "Rig":
        """With the other's lens, if that was calibrated and this may well be the same camera.

        Under a longer lens, a lower and longer car sees the same frames for the same steering.
        """
        own, car = self.camera, self.vehicle
        if not (other.calibrated and own.resembles(other.camera)):
            return self
        by = other.camera.focal_px / own.focal_px
        lens = replace(own, focal_px=other.camera.focal_px).with_horizon_at(own.horizon_row)
        cameras = (
            replace(lens, mount_m=(one.right_m / by, one.height_m / by, one.ahead_m))
            for one in self.cameras
        )
        car = replace(car, wheelbase_m=car.wheelbase_m * by, half_width_m=car.half_width_m / by)
        return Rig(tuple(cameras), replace(car, grip_mps2=car.grip_mps2 / by), calibrated=True)

    def to_json(self) -> dict[str, Any]:
        """In the terms in which people measure a car."""
        camera, car = self.camera, self.vehicle
        across_rad = 2 * math.atan(camera.width / 2 / camera.focal_px)
        numbers = {
            "width": camera.width,
            "height": camera.height,
            "field_of_view_deg": math.degrees(across_rad),
            "horizon_row": camera.horizon_row,
            "bonnet_row": camera.bonnet_row,
            "camera_height_m": camera.height_m,
            "camera_ahead_m": camera.ahead_m,
            "wheelbase_m": car.wheelbase_m,
            "lock_deg": math.degrees(abs(car.lock_rad)),
            "steering_sign": 1 if car.lock_rad > 0 else -1,
            "steering_trim": car.trim,
            "half_width_m": car.half_width_m,
            "yaw_lag_s": car.yaw_lag_s,
            "steering_delay_s": car.delay_s,
            "grip_mps2": car.grip_mps2,
        }
        sides_m = [one.right_m for one in self.cameras[1:]]
        rounded = {name: round(value, 9) for name, value in numbers.items() if value < math.inf}
        return {"format": FORMAT, **rounded, "side_cameras_m": sides_m} | (
            {"calibrated": True} if self.calibrated else {}
        )

    @staticmethod
    def from_json(given: Any) -> "Rig":
        """Raises ValueError. What is left out is as in Unity, but for side cameras and bonnet.

        Under a lower camera, the car shrinks in proportion.
        """
        _check(given)
        unity = UNITY_TRAINING.to_json()
        by = min(given.get("camera_height_m", FULL_SIZE_M) / FULL_SIZE_M, 1)
        lengths = {name: unity[name] * by for name in RANGES if name.endswith("_m")}
        said = unity | lengths | {"side_cameras_m": []} | given
        # Rounded as `to_json` rounds, so that a rig comes back from a file or a card as it went.
        said |= {name: round(said[name], 9) for name in RANGES if name in said}
        width, height = int(said["width"]), int(said["height"])
        camera = Camera(
            width,
            height,
            width / 2 / math.tan(math.radians(said["field_of_view_deg"]) / 2),
            math.radians(given.get("pitch_deg", math.degrees(UNITY_TRAINING.camera.pitch_rad))),
            (0.0, said["camera_height_m"], said["camera_ahead_m"]),
            int(given.get("bonnet_row", height)),
        )
        camera = camera.with_horizon_at(round(given.get("horizon_row", camera.horizon_row), 9))
        _check_view(camera)
        vehicle = Vehicle(
            said["wheelbase_m"],
            math.radians(said["lock_deg"]) * said["steering_sign"],
            said["half_width_m"],
            said["yaw_lag_s"],
            said["steering_trim"],
            said["steering_delay_s"],
            said.get("grip_mps2", math.inf),
        )
        rig = Rig(_with_sides(camera, *said["side_cameras_m"]), vehicle, "calibrated" in said)
        same = (one for one in (UNITY_TRAINING, UNITY_AUTONOMOUS) if one.to_json() == rig.to_json())
        return next(same, rig)


RANGES = {
    "width": (32, 1920),
    "height": (32, 1200),
    "field_of_view_deg": (20, 160),  # from left to right
    "pitch_deg": (-30, 60),
    "horizon_row": (-10_000, 1200),
    "bonnet_row": (0, 1200),
    "camera_height_m": (0.02, 5),
    "camera_ahead_m": (0.01, 10),
    "wheelbase_m": (0.02, 10),
    "lock_deg": (2, 60),
    "steering_trim": (-0.8, 0.8),
    "half_width_m": (0.01, 2),
    "yaw_lag_s": (0.001, 1),
    "steering_delay_s": (0, 0.5),
    "grip_mps2": (0.01, 1000),
    "usual_speed_mph": (0.01, 200),  # for a log that has no speed
}
WHOLE_NUMBERS = ("width", "height", "bonnet_row")
FEWEST_GROUND_ROWS = 8


def read_rig(path: Path) -> Rig:
    with _explained(path):
        return Rig.from_json(read_values(path))


def read_values(path: Path) -> dict[str, Any]:
    """What a rig's file says, which may be only a part of one."""
    check_ordinary(path)
    with _explained(path):
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is over {MOST_BYTES:,} bytes")
        _check(values := json.loads(path.read_bytes(), object_pairs_hook=each_once))
    return values


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the rig {path} ({error.strerror}).") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} does not describe a rig: {error}.") from error


def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"it gives {twice[0]!r} twice")
    return dict(pairs)


def _check_view(camera: Camera) -> None:
    if not _within(round(math.degrees(camera.pitch_rad), 6), *RANGES["pitch_deg"]):
        raise ValueError(
            f"horizon_row {camera.horizon_row:.0f}, counted from the top, tilts this lens by "
            f"{math.degrees(camera.pitch_rad):.0f} degrees, and it needs a pitch "
            "from {} to {}".format(*RANGES["pitch_deg"])
        )
    if not max(camera.horizon_row, 0) + FEWEST_GROUND_ROWS <= camera.bonnet_row <= camera.height:
        raise ValueError("the frame must show some ground, below the horizon and above the bonnet")


def _check(given: Any) -> None:
    if not isinstance(given, dict):
        raise ValueError('it must hold names and values, as in {"width": 160, "height": 120}')
    for name, value in given.items():
        if name == "format":
            if not _within(value, 0, math.inf):
                raise ValueError("format must be a number")
            if value > FORMAT:
                raise ValueError(f"its format {value!r} is from a newer copycar, so upgrade")
        elif name == "side_cameras_m":
            pair = isinstance(value, list) and all(_within(one, -5, 5) for one in value)
            if not pair or (value and not (len(value) == 2 and value[0] < 0 < value[1])):
                raise ValueError(f"{name} is the left and the right camera's place, as [-0.8, 0.8]")
        elif name == "calibrated":
            if value is not True:
                raise ValueError(f"{name} is true, or is left out")
        elif name == "steering_sign":
            if not _within(value, -1, 1) or abs(value) != 1:
                raise ValueError(f"{name} is 1 where positive steering turns right, or else -1")
        elif name not in RANGES:
            names = ", ".join([*RANGES, "steering_sign", "side_cameras_m"])
            raise ValueError(f"there is no {name!r}. There are {names}")
        elif not _within(value, *RANGES[name]) or (name in WHOLE_NUMBERS and value % 1):
            kind = "a whole number" if name in WHOLE_NUMBERS else "a number"
            raise ValueError("{} must be {} from {} to {}".format(name, kind, *RANGES[name]))
    if {"pitch_deg", "horizon_row"} <= given.keys():
        raise ValueError("pitch_deg and horizon_row say the same thing, so give only one")


def _within(value: Any, lowest: float, highest: float) -> bool:
    return type(value) in (int, float) and lowest <= value <= highest


def _with_sides(centre: Camera, *sides_m: float) -> tuple[Camera, ...]:
    return centre, *(replace(centre, mount_m=(m, *centre.mount_m[1:])) for m in sides_m)


# 60 degrees from top to bottom. Real recordings show a lag of 0.08 to 0.16 s.
_UNITY_CAMERA = Camera(320, 160, 80 / math.tan(math.radians(30)), 0.0, (0.0, 1.27, 2.6), 135)
_UNITY_CAR = Vehicle(2.87, math.radians(25), 1.0, 0.12)
UNITY_TRAINING = Rig(_with_sides(_UNITY_CAMERA.with_horizon_at(61.0), -0.806, 0.825), _UNITY_CAR)
UNITY_AUTONOMOUS = Rig((_UNITY_CAMERA.with_horizon_at(56.5),), _UNITY_CAR)  # its rear sits lower
