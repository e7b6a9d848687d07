"""One driver through one scenario, with the truth about each frame."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from copycar.host.errors import InputError
from drive.car.units import MPS_PER_MPH, mph
from drive.closed_loop import trace
from drive.closed_loop.loop import Run
from drive.closed_loop.monitors import Monitor
from drive.control.drivers import Driver, Observation
from drive.sim.scenario import Scenario
from drive.sim.scene import Scene
from drive.sim.world import Lap

COLUMNS = (*trace.COLUMNS, "along_m", "heading_deg", "curvature_per_m", "grade", "half_width_m")
KEPT_POINTS = 50


@dataclass(frozen=True)
class Departure:
    frame: int  # the last that was seen before it
    time_s: float
    along_m: float
    offset_m: float  # right of the centre
    speed_mph: float


@dataclass(frozen=True, eq=False)
class Driven:
    scenario: Scenario
    truth: dict[str, np.ndarray]  # COLUMNS, and then each monitor's scores
    frames: list[np.ndarray]
    departures: list[Departure]
    stalled: bool
    km: float
    seconds: float
    scale: float  # of the car, to full size


def lap_of(scenario: Scenario) -> Lap:
    is_small = isinstance(scenario.centre_line, tuple) and len(scenario.centre_line) <= KEPT_POINTS
    scene = _kept(replace(scenario, conditions=())) if is_small else Scene(scenario.track, scenario)
    return Lap(scene, scenario.speed * MPS_PER_MPH)


@functools.lru_cache(maxsize=64)
def _kept(scenario: Scenario) -> Scene:
    """A search drives a short road many times."""
    return Scene(scenario.track, scenario)


def drive_through(
    scenario: Scenario,
    driver: Driver,
    monitors: Mapping[str, Monitor] | None = None,
    keep_frames: bool = False,
    stop: bool = False,
) -> Driven:
    """The car is put back after each departure, unless it is to `stop` at the first."""
    lap, monitors, watched = lap_of(scenario), monitors or {}, []
    run = Run(lap, driver, scenario.condition, watch=lambda *step: watched.append(step))
    rows: list[list[float]] = []
    frames, departures = [], list[Departure]()
    while not (lap.finished or (stop and departures)):
        road = _road_at(lap)
        run.step()
        frame, decision, now = watched.pop()
        if decision.fault:
            where = f"{now.travelled_m:.0f} m into {scenario.title}, {scenario.condition_name}"
            raise InputError(f"{decision.fault}, {where}. It must give a number for every frame.")
        if len(run.interventions) > len(departures):
            out, now = run.interventions[-1], replace(now, departs=True)
            place = lap.car.along_m, out.offset_m, mph(out.speed_mps)
            departures.append(Departure(len(rows), out.time_s, *place))
        seen = Observation(frame, now.speed_mps, lap.step_s * bool(rows), lap.rig)
        scores = [monitor(seen, decision.control.steering) for monitor in monitors.values()]
        rows.append([*trace.row(decision, now), *road, *scores])
        if keep_frames:
            frames.append(frame)
    truth = dict(zip((*COLUMNS, *monitors), np.array(rows).T, strict=True))
    truth |= {"place": truth["place"].astype(int), "departed": truth["departed"].astype(bool)}
    ending = lap.stalled, run.now.travelled_m / 1000, run.now.time_s, lap.rig.scale
    return Driven(scenario, truth, frames, departures, *ending)


def _road_at(lap: Lap) -> list[float]:
    track, along_m = lap.scene.track, lap.car.along_m
    ground = track.ground_at(along_m)
    # The body points along the road at its rear axle, when it follows a bend.
    way_rad = track.pose_at(along_m - lap.car.axle_m).yaw_rad
    heading_deg = math.degrees(math.remainder(lap.car.pose.yaw_rad - way_rad, math.tau))
    return [along_m, heading_deg, track.curvature_at(along_m), ground.grade, ground.half_width_m]
