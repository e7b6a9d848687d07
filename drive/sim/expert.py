"""A driver who knows where the road is, and recordings of its driving."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from copycar.host.parallel import ROUND_STEPS, THREADS
from drive.car.pedals import DRAG_PER_S, ENGINE_MPS2, GRAVITY_MPS2, SKID_MPS2
from drive.car.state import Control, clamp
from drive.car.units import TOP_SPEED_MPS
from drive.car.vehicle import pursue, steering_from_curvature
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import PLAIN, Loop
from drive.control.speed import pedal_for
from drive.log.udacity.writer import LogWriter
from drive.sim.car import Car, grip_mps2
from drive.sim.scene import Scene
from drive.sim.track import Track, blur
from drive.sim.world import Lap, LapStart
from model import frames
from model.rig import UNITY_TRAINING, Rig

STEP_S = 0.08
PAUSE_S = 2.0  # between clips, as when someone stops recording
RECOVERY_M = 45.0
GRIP_SHARE = 0.85  # beyond this the car begins to run wide
ANTICIPATION_S = 0.25
LONGEST_CHANGE_M = 40.0  # in which the car can go from rest to its top speed, or back


@dataclass(frozen=True)
class Clip:
    """A drive between two places along the track, from a given offset and heading."""

    from_m: float
    to_m: float
    across_m: float = 0.0
    yaw_rad: float = 0.0


class Expert:
    """It follows the centre, or a line `line_m` right of it, as fast as the grip allows."""

    def __init__(
        self,
        track: Track,
        ceiling_mps: float = TOP_SPEED_MPS,
        weave_m: float = 0.0,
        line_m: float = 0.0,
        rig: Rig = UNITY_TRAINING,
    ) -> None:
        self._track, self._weave_m, self._line_m = track, weave_m, line_m
        self._rig = rig
        self._speeds_mps = _speeds_mps(track, ceiling_mps, line_m)

    def speed_mps(self, along_m: float) -> float:
        """The fastest that it drives with the camera there."""
        middle_m = np.array(along_m - self._rig.camera.ahead_m / 2)
        return float(self._track.sample(self._speeds_mps, middle_m))

    def control(self, car: Car) -> Control:
        wander = (math.sin(car.travelled_m / 13) + math.sin(car.travelled_m / 29)) / 2
        reach_m = max(5.0, 0.6 * car.speed_mps)
        goal_m = car.along_m - self._rig.camera.ahead_m + reach_m
        furthest_m = _furthest_m(self._track, goal_m, self._rig)
        across_m = clamp(self._line_m + self._weave_m * wander, furthest_m)
        goal = self._track.pose_at(goal_m, across_m)
        curvature = pursue(*car.pose.sees(goal.x_m, goal.y_m))
        steering = clamp(float(steering_from_curvature(curvature, car.vehicle)))
        wanted_mps = self.speed_mps(car.along_m + car.speed_mps * ANTICIPATION_S)
        push_mps2 = (wanted_mps - car.speed_mps) / ANTICIPATION_S + DRAG_PER_S * car.speed_mps
        return Control(steering, pedal_for(push_mps2 + GRAVITY_MPS2 * car.grade))

    def drive(self, lap: Lap, loop: Loop | None = None) -> Iterator[Control]:
        """Each command, while the car is still where it was given."""
        loop = loop or Loop(lap, margin_m=-math.inf)  # being put back would be a jump in a log
        while not lap.finished:
            control = self.control(lap.car)
            yield control
            loop.send(control)
            loop.advance()


def _furthest_m(track: Track, along_m: float, rig: Rig) -> float:
    """From the centre, with the wheels still half a metre inside the edge."""
    return max(track.ground_at(along_m).half_width_m - rig.vehicle.half_width_m - 0.5, 0.0)


def _speeds_mps(track: Track, ceiling_mps: float, line_m: float) -> np.ndarray:
    """At each of the track's points: what its corner allows, and what the pedals can reach."""
    bends = blur(track.curvatures, 2.0, track.closed).real  # pursuit rounds a corner's ends
    bends = bends / np.maximum(1 - bends * line_m, 0.3)
    sags_per_m = np.gradient(track.grades, track.step_m)
    helps_mps2 = -GRAVITY_MPS2 * track.banks * np.sign(bends)

    def spare_mps2(speeds_mps: np.ndarray) -> np.ndarray:
        """The grip that cornering leaves, squared, and negative where it asks for too much."""
        grips = GRIP_SHARE * np.maximum(grip_mps2(speeds_mps, sags_per_m) + helps_mps2, 0)
        return grips**2 - (speeds_mps**2 * bends) ** 2

    speeds_mps = np.full(len(bends), ceiling_mps)
    while (too_fast := spare_mps2(speeds_mps) <= 0).any():
        speeds_mps[too_fast] *= 0.99
    resistances_mps2 = GRAVITY_MPS2 * track.grades + DRAG_PER_S * speeds_mps
    # Each round carries the braking one point back, or the speeding up one point on.
    for way, most_mps2 in (-1, GRIP_SHARE * SKID_MPS2), (1, ENGINE_MPS2):
        for _ in range(int(LONGEST_CHANGE_M / track.step_m)):
            padded = np.pad(speeds_mps, 1, "wrap" if track.closed else "edge")
            beside_mps = padded[:-2] if way > 0 else padded[2:]
            spare = np.sqrt(np.maximum(spare_mps2(np.minimum(speeds_mps, beside_mps)), 0))
            changes_mps2 = np.maximum(np.minimum(spare, most_mps2) - way * resistances_mps2, 0)
            reached_mps = np.sqrt(beside_mps**2 + 2 * changes_mps2 * track.step_m)
            if (reached_mps >= speeds_mps).all():
                break
            speeds_mps = np.minimum(speeds_mps, reached_mps)
    return speeds_mps


def reference_lap_s(scene: Scene, ceiling_mps: float = TOP_SPEED_MPS) -> float:
    """The expert's time for one lap from rest."""
    lap = Lap(scene)
    for _ in Expert(scene.track, ceiling_mps, rig=scene.rig).drive(lap):
        pass
    return lap.car.time_s


def recoveries(scene: Scene, count: int, rng: np.random.Generator) -> list[Clip]:
    """As people record them: only the way back from the edge, never the way out."""
    track = scene.track
    last_m = track.length_m if track.closed else max(track.length_m - RECOVERY_M, 0)
    clips = []
    for start_m, yaw_rad in zip(
        rng.uniform(0, last_m, count), rng.normal(0, 0.06, count), strict=True
    ):
        across_m = (
            rng.choice([-1, 1]) * rng.uniform(0.48, 1) * _furthest_m(track, start_m, scene.rig)
        )
        clips.append(Clip(start_m, start_m + RECOVERY_M, across_m, yaw_rad))
    return clips


def record(
    scene: Scene,
    clips: Iterable[Clip],
    writer: LogWriter,
    speed_mps: float,
    weave_m: float = 0.0,
    cameras: int | None = None,
    advanced: Callable[[float], object] = lambda travelled_m: None,
    line_m: float = 0.0,
    condition: Condition = PLAIN,
) -> None:
    """Through the rig's first `cameras`, or all, in the condition's weather, on several cores."""

    def photograph(row: tuple[Car, Control]) -> list[bytes]:
        car = row[0]
        return [
            frames.encode(condition.light(scene.view(car.body, one), one, car.travelled_m))
            for one in scene.rig.cameras[:cameras]
        ]

    expert = Expert(scene.track, speed_mps, weave_m, line_m, scene.rig)
    start, travelled_m = writer.resume_after(PAUSE_S), 0.0
    with ThreadPoolExecutor(THREADS) as pool:
        for clip in clips:
            entry_mps = expert.speed_mps(clip.from_m)
            entry = LapStart(clip.from_m, line_m + clip.across_m, clip.yaw_rad, entry_mps)
            lap = Lap(scene, start=entry, step_s=STEP_S, to_m=clip.to_m)
            rows = ((copy.copy(lap.car), control) for control in expert.drive(lap))
            while some := list(itertools.islice(rows, ROUND_STEPS)):
                for (car, control), jpegs in zip(some, pool.map(photograph, some), strict=True):
                    writer.write(
                        jpegs, start + timedelta(seconds=car.time_s), control, abs(car.speed_mps)
                    )
                advanced(travelled_m + lap.car.travelled_m)
            start += timedelta(seconds=lap.car.time_s + PAUSE_S)
            travelled_m += lap.car.travelled_m
