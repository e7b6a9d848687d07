"""The yardstick: which failures count, and what makes two of them distinct.

Figures of different searches compare only while this file stays as it is.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from copycar.host.errors import InputError
from drive.closed_loop.conditions import GRADED, name_of, strengths_in
from drive.closed_loop.loop import Loop
from drive.control.lane_departure import NEAR_M
from drive.sim.expert import Expert
from drive.sim.running import Driven, lap_of
from drive.sim.scenario import Scenario
from model.rig import Camera

PLAIN, COMBINED = "plain", "combined"
CAUSES = (PLAIN, *GRADED, COMBINED)
BENDS = ("sharp left", "gentle left", "straight", "gentle right", "sharp right")
ENDINGS = ("left edge", "right edge", "stall")
SHARP_M, STRAIGHT_M = 20.0, 80.0  # radii
APPROACH_M = 15.0  # the bend is the tightest within this before the failure
LOOK_EVERY_M, LOOK_AHEAD_M = 20.0, (15.0, 5.0)
# In grey levels, and as a correlation. A clear day has about 13 and 1, and dark:5 has 1.4 and 1.
LEAST_CONTRAST, LEAST_LIKENESS = 2.0, 0.3

Drive = Callable[[Scenario], Driven]  # the model, as far as its first departure


class Kind(NamedTuple):
    cause: str  # the one condition that it needs, or none, or two together
    theme: str
    bend: str
    ending: str

    @property
    def name(self) -> str:
        return " ".join(self).replace(" ", "-")


def kind_of(driven: Driven) -> Kind | None:
    """None unless it failed."""
    if not (driven.departures or driven.stalled):
        return None
    along_m = driven.truth["along_m"]
    bends = driven.truth["curvature_per_m"][along_m >= along_m[-1] - APPROACH_M]
    ending = "stall"
    if driven.departures:
        ending = "right edge" if driven.departures[0].offset_m > 0 else "left edge"
    bend = bend_of(float(bends[np.abs(bends).argmax()]))
    return Kind(cause_of(driven.scenario), driven.scenario.theme, bend, ending)


def bend_of(curvature: float) -> str:
    tightness = (abs(curvature) > 1 / STRAIGHT_M) + (abs(curvature) > 1 / SHARP_M)
    return BENDS[2 + int(math.copysign(tightness, curvature))]


def cause_of(scenario: Scenario) -> str:
    return cause_among(strengths_in(scenario.condition_name))


def cause_among(conditions: Collection[str]) -> str:
    return COMBINED if len(conditions) > 1 else next(iter(conditions), PLAIN)


def with_fewer(scenario: Scenario) -> Iterator[Scenario]:
    """With none of its conditions, and then with each alone, the strongest first."""
    strengths = strengths_in(scenario.condition_name)
    if strengths:
        yield replace(scenario, conditions=())
    for kind in sorted(strengths, key=lambda one: -strengths[one]) if len(strengths) > 1 else ():
        yield replace(scenario, conditions=name_of({kind: strengths[kind]}))


def is_fair(scenario: Scenario) -> bool:
    """The expert, as late as the model, keeps clear of the edges, and the road can be seen."""
    try:
        lap = lap_of(scenario)
    except InputError:  # as when the road runs into itself
        return False
    loop, look_m = Loop(lap, scenario.condition), 0.0
    for _ in Expert(lap.scene.track, lap.target_mps, rig=lap.scene.rig).drive(lap, loop):
        if loop.now.room_m < NEAR_M or loop.interventions:
            return False
        if loop.now.travelled_m >= look_m and loop.condition.weather:
            look_m, camera = look_m + LOOK_EVERY_M, loop.rig.camera
            seen = loop.condition.light(clear := lap.frame(camera), camera, loop.now.travelled_m)
            if not can_be_seen(clear, seen, camera):
                return False
    return not (lap.stalled or loop.interventions)


def can_be_seen(clear: np.ndarray, seen: np.ndarray, camera: Camera) -> bool:
    """Whether enough of the ground's edges and markings come through the weather."""
    drops_px = (camera.focal_px * camera.height_m / ahead_m for ahead_m in LOOK_AHEAD_M)
    rows = slice(*(max(int(camera.horizon_row + drop_px), 0) for drop_px in drops_px))

    def detail(frame: np.ndarray) -> np.ndarray:
        fine, coarse = (
            cv2.GaussianBlur(frame[rows].astype("f4"), (0, 0), sigma_px * camera.zoom)
            for sigma_px in (1.5, 6)
        )
        return fine - coarse

    truth, left = detail(clear), detail(seen)
    contrast = (truth * left).mean() / max(truth.std(), 1e-6)
    return bool(contrast >= max(LEAST_CONTRAST, LEAST_LIKENESS * left.std()))
