"""Steering from the road that a network sees: pure pursuit, looking further at speed.

It works in plain numbers. For so few, numpy would cost a server's reply a tenth of its time.
"""

import cmath
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, pairwise

from drive.car.units import MPS_PER_MPH
from drive.car.vehicle import pursue, steering_from_curvature
from model.prediction import STATIONS_M, Road

# How far from the rear axle to aim, by the speed. Less weaves when commands are late, and more
# cuts corners. The planner slows for those, so the time is shorter at low speeds.
SPEEDS_MPS, REACHES_M = [MPS_PER_MPH * mph for mph in (12, 20, 30)], (6.0, 10.0, 19.0)
# Aiming far round a sharp corner would cut it. The aim draws in once the road has turned this much,
# though never below this share of the reach.
MOST_TURN_RAD, LEAST_SHARE = 0.45, 0.7
# A driven path, learnt from a few laps, is far less sure in the distance than a road. The aim draws
# in as its end's error passes this much, though never below this share of the reach.
SURE_M, UNSURE_SHARE = 1.3, 0.58
ALONG_M: list[float] = STATIONS_M.tolist()  # the stations, as plain numbers
MIDDLES_M = [(near_m + far_m) / 2 for near_m, far_m in pairwise(ALONG_M)]


def steer_along(road: Road, speed_mps: float) -> float:
    line, rig = _line_of(road), road.rig.full_size
    axle_m = rig.camera.ahead_m
    chords = [far - near for near, far in pairwise(line)]
    turns_rad = (abs(cmath.phase(far * near.conjugate())) for near, far in pairwise(chords))
    bend_m = axle_m + _between(MOST_TURN_RAD, list(accumulate(turns_rad)), MIDDLES_M[1:]).real
    furthest_m = _between(speed_mps / road.rig.scale, SPEEDS_MPS, REACHES_M).real
    reach_m = max(min(furthest_m, bend_m), LEAST_SHARE * furthest_m)
    if not road.has_edges:
        share = max(SURE_M / max(road.error_m.item(-1), SURE_M), UNSURE_SHARE)
        reach_m = min(reach_m, share * furthest_m)
    reach_m = max(reach_m, REACHES_M[0])
    goal = _between(reach_m - axle_m, ALONG_M, line)
    return float(steering_from_curvature(pursue(goal.real, goal.imag + axle_m), rig.vehicle))


def _line_of(road: Road) -> list[complex]:
    """Where the model likes to drive, at each station: metres right + i ahead of the camera."""
    centre = [complex(right_m, ahead_m) for right_m, _, ahead_m in road.centre_m.tolist()]
    if not any(lines_m := road.line_m.tolist()):
        return centre
    neighbours = zip([centre[0], *centre[:-1]], [*centre[1:], centre[-1]], strict=True)
    forwards = [after - before for before, after in neighbours]
    return [
        point - 1j * line_m * way / max(abs(way), 1e-6)
        for point, line_m, way in zip(centre, lines_m, forwards, strict=True)
    ]


def _between(at: float, places: Sequence[float], values: Sequence[complex]) -> complex:
    """As `np.interp`."""
    after = bisect(places, at)
    if not 0 < after < len(places):
        return values[-1 if after else 0]
    share = (at - places[after - 1]) / (places[after] - places[after - 1])
    return values[after - 1] + share * (values[after] - values[after - 1])
