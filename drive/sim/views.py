"""Training views: each is a fresh random scene, with the truth about its road."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from drive.car.state import car_from_world
from drive.sim import appearance, camera_pose, landscape
from drive.sim.landscape import Roads
from drive.sim.render.draw import draw
from model.prediction import ROAD, STATIONS_M
from model.rig import Rig
from model.view import View

BATCH = 64  # enough to hide numpy's overhead, and few enough to stay in the cache
WILD_SHARE = 0.6
SHADOW_M = 48.0
# Metres from the camera. The stations are among them, so the truth is exactly what is drawn.
SECTIONS_M = np.union1d(
    STATIONS_M,
    np.r_[-12, -7, -3.5, -1.2, 1.5, 4, 6, 8.5, 11.5, 14.3, 15.6, 18.6, 20.3, 24, 26, 30.2, 32.5,
          35, 38, 41, 44, 48, 52, 56, 61, 66, 72, 79, 87, 96, 106, 118],
)  # fmt: skip
OTHER_LEG_M = np.linspace(-42, 42, 15)
STATIONS = np.searchsorted(SECTIONS_M, STATIONS_M)
BESIDE = STATIONS[0]
LEAST_GAP_M = 1.3  # between the edges of two legs


class RoadFamily(NamedTuple):
    """A family of roads. Pairs are ranges, and the last four are chances."""

    share: float
    sources: tuple[str, ...]  # of its looks
    half_width_m: tuple[float, float]
    radius_m: tuple[float, float]
    turn_rad: tuple[float, float]  # of one bend
    grade: tuple[float, float]  # of a ramp
    levels: float  # the share of stretches
    crest_m: tuple[float, float]  # over which the grade changes
    other_leg: float
    bridge: float = 0.02
    tunnel: float = 0.0
    dirt: float = 0.0


_COUNTRY = ("lakeside", "lakeside", "lakeside", "lake", "desert", "forest")
KINDS = (
    RoadFamily(
        0.26, _COUNTRY, half_width_m=(3.4, 5), radius_m=(14, 250), turn_rad=(0.2, 1.6),
        grade=(0, 0.05), levels=0.6, crest_m=(10, 30), other_leg=0.1, bridge=0.1, dirt=0.25,
    ),
    RoadFamily(
        0.36, ("jungle",), half_width_m=(4.2, 5.3), radius_m=(9, 24), turn_rad=(0.6, 1.9),
        grade=(0.1, 0.32), levels=0.4, crest_m=(4, 14), other_leg=0.5,
    ),
    RoadFamily(
        0.2, ("mountain",), half_width_m=(3.9, 5.2), radius_m=(11, 110), turn_rad=(0.3, 2),
        grade=(0.02, 0.2), levels=0.3, crest_m=(8, 30), other_leg=0.15, tunnel=0.1,
    ),
    RoadFamily(
        0.18, tuple(appearance.SOURCES), half_width_m=(2.8, 6), radius_m=(7, 80), turn_rad=(0.3, 3),
        grade=(0, 0.32), levels=0.35, crest_m=(4, 25), other_leg=0.4, bridge=0.06, tunnel=0.04,
        dirt=0.12,
    ),
)  # fmt: skip


@dataclass(frozen=True)
class Views:
    images: np.ndarray  # (count, height, width, 3) RGB, with no bonnet
    roads: np.ndarray  # (count,) of ROAD, with no error and no line
    visible: np.ndarray  # (count, stations): within the picture, and hidden by nothing


def random_views(seed: int, count: int, view: View, rig: Rig) -> Views:
    """The same seed and count give the same views. Threads can share the work by seed."""
    rng = np.random.default_rng(seed)
    views = Views(
        np.empty((count, view.height, view.width, 3), np.uint8),
        np.zeros(count, ROAD),
        np.empty((count, len(STATIONS_M)), bool),
    )
    for start in range(0, count, BATCH):
        part = slice(start, start + BATCH)
        truth = views.roads[part]
        kinds = rng.choice(len(KINDS), len(truth), p=[kind.share for kind in KINDS])
        sources = [list(appearance.SOURCES).index(_one_of(rng, KINDS[at].sources)) for at in kinds]
        look = appearance.at_random(rng, np.array(sources), rng.random(len(truth)) < WILD_SHARE)
        roads = _roads(rng, kinds)
        offsets_m = _offsets(rng, roads, look.lands)
        eyes = _eyes(rng, roads, offsets_m, rig)
        centre_m = _in_space(roads.points[:, STATIONS], roads.heights_m[:, STATIONS])
        way = _in_space(roads.tangents[:, BESIDE], _grades(roads, BESIDE - 1, BESIDE + 1))
        truth["centre_m"], truth["heading_rad"] = camera_pose.in_rays(eyes, centre_m, way)
        truth["half_width_m"] = roads.half_widths_m[:, BESIDE]
        meshes = landscape.build(rng, roads, look)
        views.images[part], views.visible[part] = draw(
            meshes, eyes, view, SHADOW_M, truth["centre_m"]
        )
    return views


def _one_of(rng: np.random.Generator, names: tuple[str, ...]) -> str:
    return names[int(rng.random() * len(names))]


def _in_space(points: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag, heights_m], axis=-1)


def _grades(roads: Roads, first: int, last: int) -> np.ndarray:
    rise_m = roads.heights_m[:, last] - roads.heights_m[:, first]
    return rise_m / (SECTIONS_M[last] - SECTIONS_M[first])


class _Dice:
    """Draws for each scene from the ranges and chances of its kind."""

    def __init__(self, rng: np.random.Generator, kinds: np.ndarray) -> None:
        self._rng, self._kinds = rng, kinds

    def within(self, name: str, count: int = 1, by_ratio: bool = False) -> np.ndarray:
        low, high = self._of(name).T[..., None]
        share = self._rng.random((len(low), count))
        return low * (high / low) ** share if by_ratio else low + (high - low) * share

    def happens(self, name: str, count: int = 1) -> np.ndarray:
        return self._rng.random((len(self._kinds), count)) < self._of(name)[:, None]

    def between(self, low: float, high: float, count: int = 1) -> np.ndarray:
        return self._rng.uniform(low, high, (len(self._kinds), count))

    def signs(self, count: int = 1) -> np.ndarray:
        return np.sign(self.between(-1, 1, count))

    def _of(self, name: str) -> np.ndarray:
        return np.array([getattr(kind, name) for kind in KINDS])[self._kinds]


def _roads(rng: np.random.Generator, kinds: np.ndarray) -> Roads:
    dice = _Dice(rng, kinds)
    half_m = dice.within("half_width_m")
    swell = dice.between(-0.1, 0.12).clip(0) * np.sin(
        SECTIONS_M / dice.between(8, 25) + dice.between(0, 7)
    )
    half_widths_m = half_m * (1 + swell)
    points, headings_rad = _plan(dice, half_m)
    while (crossed := _crowded(points, 1j * np.exp(-1j * headings_rad), half_widths_m)).any():
        points[crossed], headings_rad[crossed] = _plan(_Dice(rng, kinds[crossed]), half_m[crossed])
    curvatures = np.gradient(headings_rad, SECTIONS_M, axis=1)
    banks = dice.between(-0.1, 0.1).clip(0) * -np.tanh(20 * curvatures.mean(axis=1, keepdims=True))

    def stretch(name: str) -> np.ndarray:
        """Metres inside a stretch that some scenes have, and negative outside it."""
        start_m = np.where(dice.happens(name), dice.between(-40, 35), 999)
        return np.minimum(SECTIONS_M - start_m, start_m + dice.between(30, 90) - SECTIONS_M)

    bridge = stretch("bridge") > 0
    main = Roads(
        along_m=SECTIONS_M + dice.between(100, 400),
        points=points,
        tangents=1j * np.exp(-1j * headings_rad),
        curvatures=curvatures,
        heights_m=_heights(dice),
        half_widths_m=half_widths_m,
        banks=banks + dice.between(-0.015, 0.015) + 0 * SECTIONS_M,
        joined=np.broadcast_to(SECTIONS_M[-1] > SECTIONS_M, points.shape),
        bridge=bridge,
        tunnel=(stretch("tunnel") > 0) & ~bridge.any(axis=1, keepdims=True),
        dirt=(stretch("dirt") / 10).clip(0, 1) * dice.signs() * ~bridge,
    )
    return _with_other_leg(dice, main)


def _plan(dice: _Dice, half_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Arcs and straights. The road passes the origin, heading along y, beside the camera."""
    pieces = 9
    radii_m = np.maximum(dice.within("radius_m", pieces, by_ratio=True), 1.12 * half_m + 2)
    straight = dice.between(0, 1, pieces) < 0.3
    arcs_m = np.minimum(radii_m * dice.within("turn_rad", pieces), 70)
    lengths_m = np.where(straight, 6 + 45 * dice.between(0, 1, pieces) ** 2, arcs_m)
    curvatures = np.where(straight, 0, dice.signs(pieces) / radii_m)
    starts_m = lengths_m.cumsum(axis=1) - lengths_m - lengths_m[:, :1] - dice.between(0, 25)
    places_m = np.concatenate([SECTIONS_M, (SECTIONS_M[1:] + SECTIONS_M[:-1]) / 2])
    driven_m = np.minimum(np.maximum(places_m - starts_m[..., None], 0), lengths_m[..., None])
    turned_rad = (curvatures[:, None] @ driven_m)[:, 0]
    turned_rad -= turned_rad[:, [BESIDE]]
    headings_rad, between_rad = np.split(turned_rad, [len(SECTIONS_M)], axis=1)
    points = np.pad(1j * np.exp(-1j * between_rad) * np.diff(SECTIONS_M), [(0, 0), (1, 0)]).cumsum(
        1
    )
    return points - points[:, [BESIDE]], headings_rad


def _heights(dice: _Dice) -> np.ndarray:
    """Ramps and levels. A ramp seldom turns straight into its opposite."""
    pieces = 6
    grades = dice.within("grade", pieces) * dice.signs(pieces) * ~dice.happens("levels", pieces)
    for at in range(1, pieces):
        grades[:, at] = grades[:, at].clip(grades[:, at - 1] - 0.34, grades[:, at - 1] + 0.34)
    starts_m = dice.between(12, 42, pieces - 1).cumsum(axis=1) - 45
    middles_m = (SECTIONS_M[1:] + SECTIONS_M[:-1]) / 2
    done = (middles_m - starts_m[..., None]) / dice.within("crest_m", pieces - 1)[..., None]
    slopes = grades[:, :1] + (np.diff(grades)[:, None] @ done.clip(0, 1))[:, 0]
    return np.pad(slopes * np.diff(SECTIONS_M), [(0, 0), (1, 0)]).cumsum(axis=1)


def _crowded(points: np.ndarray, tangents: np.ndarray, half_widths_m: np.ndarray) -> np.ndarray:
    room_m = landscape.room_m(points, tangents).min(axis=1)
    return (room_m < half_widths_m + LEAST_GAP_M / 2).any(axis=1)


def _with_other_leg(dice: _Dice, main: Roads) -> Roads:
    """An arc that passes by and bends away. If it is unwanted or has no room, it is far off."""
    at = dice.between(BESIDE, len(SECTIONS_M) - 6).astype(int)
    point, tangent, height_m, half_m = (
        np.take_along_axis(one, at, 1)
        for one in (main.points, main.tangents, main.heights_m, main.half_widths_m)
    )
    side, gap_m = dice.signs(), 1.5 + 30 * dice.between(0, 1) ** 2.5
    curvature = side * (0.001 + 0.05 * dice.between(0, 1) ** 2)
    tangent = tangent * np.exp(0.02j * gap_m * dice.between(-1, 1))
    tangents = tangent * np.exp(-1j * curvature * OTHER_LEG_M)
    points = (
        point - 1j * side * (2 * half_m + gap_m) * tangent + 1j * (tangents - tangent) / curvature
    )
    nothing = np.zeros(points.shape)
    other = {
        "along_m": main.along_m[:, -1:] + 50 + OTHER_LEG_M,
        "points": points,
        "tangents": tangents,
        "curvatures": curvature + nothing,
        "heights_m": height_m
        + 0.4 * gap_m * dice.between(-1, 1)
        + dice.within("grade") * dice.between(-1, 1) * OTHER_LEG_M,
        "half_widths_m": half_m + nothing,
        "joined": nothing == 0,
    }
    arrays: dict[str, Any] = {
        field.name: np.hstack([mine, other.get(field.name, nothing.astype(mine.dtype))])
        for field in fields(main)
        if isinstance(mine := getattr(main, field.name), np.ndarray)
    }
    both = replace(main, **arrays)
    absent = (
        _crowded(both.points, both.tangents, both.half_widths_m) | ~dice.happens("other_leg")[:, 0]
    )
    extra = np.s_[absent, len(SECTIONS_M) :]
    both.points[extra] += 2000
    both.heights_m[extra], both.joined[extra] = height_m[absent], False
    return both


def _offsets(rng: np.random.Generator, roads: Roads, lands: np.ndarray) -> np.ndarray:
    """Anywhere on the road, or a little beyond: but never through a wall or nearer another leg."""
    count, half_m = len(lands), roads.half_widths_m[:, BESIDE]
    walled = (lands["barriers"] > 0) | roads.bridge[:, BESIDE] | roads.tunnel[:, BESIDE]
    beyond_m = np.where(walled, np.minimum(lands["barrier_gap_m"], 0.5) - 0.3, 1.0)
    beyond_m = np.minimum(beyond_m, lands["shoulder_m"] + 0.2 + 1.1 / lands["steepness"])
    room_m = landscape.room_m(roads.points, roads.tangents)[:, :, BESIDE].min(axis=1)
    limit_m = half_m + np.minimum(beyond_m, (room_m - half_m) / 2 - 0.3)
    central = rng.normal(0, 0.4, count).clip(-1, 1)
    return limit_m * np.where(rng.random(count) < 0.5, central, rng.uniform(-1, 1, count))


def _eyes(
    rng: np.random.Generator, roads: Roads, offsets_m: np.ndarray, rig: Rig
) -> camera_pose.Eye:
    count, banks, camera = len(offsets_m), roads.banks[:, BESIDE], rig.camera
    # A car in a corner points outwards at its nose, as its rear axle is what follows the road.
    lag_rad = -camera.ahead_m * roads.curvatures[:, BESIDE - 1] * rng.uniform(0, 1.2, count)
    spread_rad = np.radians(np.where(rng.random(count) < 0.8, 6, 17))
    yaw_rad = (lag_rad + spread_rad * rng.standard_normal(count)).clip(-0.62, 0.62)
    stretch = np.maximum(1 - roads.curvatures[:, BESIDE - 1] * offsets_m, 0.6)
    grades = _grades(roads, BESIDE - 2, BESIDE) / stretch  # under the wheels
    right_rise, ahead_rise = car_from_world(banks, grades, yaw_rad - lag_rad)
    pitch_rad = np.arctan(ahead_rise) + rng.normal(0, 0.02, count)
    roll_rad = -np.arctan(right_rise) + rng.normal(0, 0.022, count)
    dip_rad = (rig.driving.camera.pitch_rad - camera.pitch_rad) * rng.integers(2, size=count)
    eyes = camera_pose.mounted(yaw_rad, pitch_rad, roll_rad, camera, dip_rad)
    heights_m = roads.heights_m[:, BESIDE] + banks * offsets_m
    heights_m += camera.height_m / np.cos(pitch_rad) * rng.uniform(0.95, 1.05, count)
    return replace(eyes, place_m=_in_space(offsets_m + 0j, heights_m))
