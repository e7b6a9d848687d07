"""How fast to go, given the road that a network sees.

Each station of the road ahead allows some speed: by its bend, by how unsure the network is of it,
and by whether a crest hides it. The car goes as fast as lets it brake to all of those in time.
"""

import cmath
import math
from collections.abc import Iterator
from itertools import pairwise

from drive.car.units import MPS_PER_MPH, TOP_SPEED_MPS
from drive.car.vehicle import curvature_from_steering
from drive.control.pursuit import ALONG_M, MIDDLES_M
from drive.control.speed import CRAWL_MPS
from model.prediction import Road

CORNERING_MPS2 = 8.2  # the tyres give about 11
PATH_CORNERING_MPS2 = 7.6  # a network of a few laps sees hairpins as gentler than they are
BRAKING_MPS2 = 4.0  # on the level; they give 6.3, less whatever a corner takes
REACTION_S = 0.55  # the delay, and the speed controller's own lag
BLIND_MPS = 20 * MPS_PER_MPH  # at which the tightest corner could still be taken
SURE_M, SURE_PER_M = 0.35, 0.06  # errors up to this, and this for each metre ahead, cost no speed

Limits = Iterator[tuple[float, float]]  # metres ahead, and the speed allowed there in m/s


def planned_mps(
    road: Road, ceiling_mps: float, speed_mps: float, steering: float, pull_mps2: float = 0.0
) -> float:
    """`pull_mps2` is the slope's, positive on a climb, where the brakes have its help."""
    points, rig = road.centre_m.tolist(), road.rig  # plain numbers are far quicker for so few
    turning = 0.0, _cornering_mps(float(curvature_from_steering(steering, rig.full_size.vehicle)))
    bends = _bends(points, CORNERING_MPS2 if road.has_edges else PATH_CORNERING_MPS2)
    limits = [turning, *bends, *_doubts(road.error_m.tolist()), *_crests(points)]
    reaction_m = REACTION_S * speed_mps / rig.scale
    braking_mps2 = BRAKING_MPS2 + min(pull_mps2, 0.0) / 2
    squared = min(
        limit_mps**2 + 2 * braking_mps2 * max(ahead_m - reaction_m, 0.0)
        for ahead_m, limit_mps in limits
    )
    # Grip does not shrink with a car, so its speeds go by the root of its size.
    return min(ceiling_mps, max(math.sqrt(squared), CRAWL_MPS) * math.sqrt(rig.scale))


def _cornering_mps(curvature: float, grip_mps2: float = CORNERING_MPS2) -> float:
    return math.sqrt(grip_mps2 / max(abs(curvature), 1e-4))


def _bends(points: list[list[float]], grip_mps2: float) -> Limits:
    """Each is measured over three chords, as a car rounds off anything shorter."""
    chords = [complex(far[0] - near[0], far[2] - near[2]) for near, far in pairwise(points)]
    for at in range(len(chords) - 2):
        turn_rad = cmath.phase(chords[at + 2] * chords[at].conjugate())
        curvature = turn_rad / (MIDDLES_M[at + 2] - MIDDLES_M[at])
        yield MIDDLES_M[at + 1], _cornering_mps(curvature, grip_mps2)


def _doubts(errors_m: list[float]) -> Limits:
    for ahead_m, error_m in zip(ALONG_M, errors_m, strict=True):
        sure_m = SURE_M + SURE_PER_M * ahead_m
        if not error_m <= sure_m:
            share = sure_m / error_m if math.isfinite(error_m) else 0.0
            yield ahead_m, share * TOP_SPEED_MPS


def _crests(points: list[list[float]]) -> Limits:
    """Road is hidden where it lies lower in the picture than the road before it."""
    dips = [down_m / max(math.hypot(right_m, ahead_m), 0.1) for right_m, down_m, ahead_m in points]
    for ahead_m, (near, far) in zip(ALONG_M[2:], pairwise(dips[2:]), strict=False):
        if far > near:
            yield ahead_m, BLIND_MPS
            return
