"""The camera, and its move between each pair of frames, that best explain where patches went.

This is a bundle adjustment. The car rolls on a plane without sliding, and its body rocks a little.
A patch below the horizon is probably on that plane, and one above it is probably far away. But any
may lie at another depth, as walls and a shining floor's reflections do, and then shows only the
turn. A stripe shows only the motion across it.

Places in a picture are in half widths from its middle, and lengths are in camera heights.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

# The lens and its place on the car. ZOOM is the focal length's logarithm.
ZOOM, HORIZON, BEND, ROLL, YAW, AHEAD, PACE = range(7)
USUAL = np.array([0.1, 0.0, 0.0, 0.0, 0.0, 1.3, 0.0])
SPREAD = np.array([0.5, 1.0, 0.1, 0.05, 0.05, 0.7, 1e3])
LOWEST = np.array([-1.5, -2.5, -0.4, -0.3, -0.3, 0.05, -1e3])
HIGHEST = np.array([1.6, 1.0, 0.02, 0.3, 0.3, 4.0, 1e3])
TURN, FORWARD, NOD, ROCK = range(4)  # a move
MOVE_SPREAD = np.array([1.0, 1e3, 0.01, 0.002])
# A patch's nearness is 1 over its depth. It strays from the plane's by a share, and a little more.
ROUGH, UNEVEN = 0.05, 0.015
LANE, REACH, VERGE = 2.0, 8.0, 1.0  # further aside or ahead than those, it strays by this much
SKY, FAR = 0.002, 4e-6  # how nearly 0 that of a far patch is, and how readily one is taken as far
# Distant trees outnumber far things, and would lengthen the lens. But nothing lies beyond the sky,
# so a patch that seems to counts for more than one that seems nearer, and is no outlier.
NEARER, BEYOND = 0.02, 0.98
NUDGE = 2e-3  # for derivatives
DAMPING = 1e-3
BLOCKS = 8


@dataclass(frozen=True)
class Tracks:
    """Where each patch of each pair's later frame was in its earlier one."""

    places: np.ndarray  # (2, patches)
    sources: np.ndarray  # (pairs, 2, patches)
    sharpness: np.ndarray  # (pairs, 2, 2, patches): makes a miss into standard errors


_nothing = partial(np.empty, 0)


@dataclass(frozen=True)
class Fit:
    camera: np.ndarray
    moves: np.ndarray  # (pairs, 4)
    # A move is expected to go `camera[PACE]` times this far forwards, give or take that share.
    expected: np.ndarray
    leeway: float
    errors: np.ndarray = field(
        default_factory=_nothing
    )  # of the camera, from how far parts of the recording differ
    # For each pair, from its frames alone:
    move_errors: np.ndarray = field(default_factory=_nothing)
    seen_forward: np.ndarray = field(default_factory=_nothing)
    explained: np.ndarray = field(default_factory=_nothing)  # the number of patches that fit

    @staticmethod
    def guessed(camera: np.ndarray, expected: np.ndarray, leeway: float) -> "Fit":
        moves = np.zeros((len(expected), 4))
        moves[:, FORWARD] = camera[PACE] * expected
        return Fit(camera, moves, expected, leeway)


def pitch_rad(camera: np.ndarray) -> float:
    up, focal = -camera[HORIZON], np.exp(camera[ZOOM])
    return float(np.arctan2(up, focal * (1 + camera[BEND] * min(up**2, 1))))


def sources(
    camera: np.ndarray, moves: np.ndarray, places: np.ndarray, off_plane: np.ndarray | float = 0.0
) -> np.ndarray:
    """Where those places were before each move: (pairs, 2, places).

    `off_plane` is the parallax that each has beyond the plane's. It is a length in the picture, or
    a fit could excuse any miss by making every move longer.
    """
    (lens_from_car, rays), focal = _rays(camera, places), float(np.exp(camera[ZOOM]))
    turn_rad, _, nod, rock_rad = moves.T
    turned = _about(1, turn_rad) @ _about(0, nod / focal) @ _about(2, rock_rad)
    shifts, parallax = _shifts(camera, moves, lens_from_car)
    before = (lens_from_car @ turned).astype("f4") @ rays
    before += shifts[..., None] * (rays[1].clip(0) + off_plane / parallax)[:, None]
    # The division model of a lens (Fitzgibbon, 2001), inverted.
    x, y, z = before.swapaxes(0, 1)
    root = np.sqrt(np.abs(z * z - 4 * float(camera[BEND]) * focal**2 * (x * x + y * y)))
    return before[:, :2] * (2 * focal / np.maximum(z + root, 0.05))[:, None]


def _shifts(
    camera: np.ndarray, moves: np.ndarray, lens_from_car: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lens's own move, and roughly the parallax that this gives for each unit of nearness."""
    turn_rad, forward = moves[:, TURN], moves[:, FORWARD]
    right = forward * np.sin(turn_rad / 2) + camera[AHEAD] * np.sin(turn_rad)
    ahead = forward * np.cos(turn_rad / 2) + camera[AHEAD] * (np.cos(turn_rad) - 1)
    shifts = (
        np.stack([right, -ahead * moves[:, NOD] / 2 / np.exp(camera[ZOOM]), ahead], axis=1)
        @ lens_from_car.T
    )
    parallax = np.hypot(right, ahead / 2 / np.exp(camera[ZOOM])) + 1e-3
    return shifts.astype("f4"), parallax.astype("f4")[:, None]


def support(fit: Fit, tracks: Tracks) -> np.ndarray:
    """For each pair, how much sharp detail went just where the plane or the sky would take it."""
    squared = (_misses(tracks, fit.camera, fit.moves, 0.0) ** 2).sum(axis=1)
    detail = np.log1p((tracks.sharpness**2).sum(axis=2) / 80**2).sum(axis=1)
    return (detail / (1 + squared / 4) ** 2).sum(axis=1)


def refined(fit: Fit, tracks: Tracks, free: Collection[int], steps: int) -> Fit:
    """By Gauss-Newton steps with robust weights. Only the `free` parts of the camera change."""
    free, off_plane = sorted(free), np.zeros(tracks.sources[:, 0].shape, "f4")
    for _ in range(steps):
        slopes, off_plane, explained = _linearised(fit, tracks, free, off_plane)
        normal = (slopes @ slopes.swapaxes(1, 2)).astype(float)
        fit = replace(_stepped(fit, normal, free), explained=explained)
    return fit


def _misses(
    tracks: Tracks, camera: np.ndarray, moves: np.ndarray, off_plane: np.ndarray | float
) -> np.ndarray:
    """(pairs, 2, patches), in standard errors."""
    wrong = sources(camera, moves, tracks.places, off_plane) - tracks.sources
    return tracks.sharpness[:, :, 0] * wrong[:, :1] + tracks.sharpness[:, :, 1] * wrong[:, 1:]


def _depths(
    fit: Fit, tracks: Tracks, off_plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A better `off_plane`, how firmly that is held to 0, and what it does to the misses."""
    lens_from_car, (right, down, ahead) = _rays(fit.camera, tracks.places)
    parallax = _shifts(fit.camera, fit.moves, lens_from_car)[1]
    aside = (np.hypot(right / LANE, ahead / REACH) / down.clip(1e-3) - 1).clip(0, 1)
    miss = _misses(tracks, fit.camera, fit.moves, off_plane)
    deeper = (_misses(tracks, fit.camera, fit.moves, off_plane + NUDGE) - miss) / NUDGE
    weight = (deeper**2).sum(axis=1) + 1e-6
    pull = weight * off_plane - (deeper * miss).sum(axis=1)
    spread = parallax * np.where(down > 0, ROUGH * down + UNEVEN + VERGE * aside, SKY)
    # How far the frames alone put it from the plane, squared, in the errors of both.
    doubt = pull**2 / weight / (1 + weight * spread**2)
    doubt *= (down > 0) | (pull > 0)
    belief = 1 / (1 + (doubt.clip(max=1e4) / 2) ** 2) ** 2
    # Most things above the horizon are near, so a patch must be sharp enough to prove itself far.
    odds = belief * FAR * parallax**2 * weight * np.where(pull > 0, NEARER, 1)
    belief = np.where(down > 0, belief, odds / (1 + odds)).clip(1e-6)
    firmness = belief / (spread**2 + (1 - belief) / weight)
    off_plane = (pull / (weight + firmness)).clip(-parallax * (down.clip(0) + SKY), parallax)
    return off_plane, firmness, deeper


def _linearised(
    fit: Fit, tracks: Tracks, free: list[int], off_plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(pairs, the move's parts + the free ones + the miss, measures), with depths taken out."""
    off_plane, firmness, deeper = _depths(fit, tracks, off_plane)
    miss = _misses(tracks, fit.camera, fit.moves, off_plane)
    nudged = [(fit.camera, fit.moves + NUDGE * one) for one in np.eye(4)]
    nudged += [(fit.camera + NUDGE * one, fit.moves) for one in np.eye(len(USUAL))[free]]
    # Beside each patch's two misses, a third measure is its distance from the plane.
    slopes = np.zeros((len(miss), len(nudged) + 1, 3, miss.shape[2]), "f4")
    for at, one in enumerate(nudged):
        if at < 4 or free[at - 4] != PACE:
            slopes[:, at, :2] = (_misses(tracks, *one, off_plane) - miss) / NUDGE
    slopes[:, -1, :2], slopes[:, -1, 2] = miss, np.sqrt(firmness) * off_plane
    way = np.concatenate([deeper, np.sqrt(firmness)[:, None]], axis=1)
    way /= np.sqrt((way**2).sum(axis=1, keepdims=True))
    slopes -= np.einsum("pkmn,pmn->pkn", slopes, way)[:, :, None] * way[:, None]
    squared = (miss**2).sum(axis=1)
    along = (deeper * miss).sum(axis=1) / np.sqrt((deeper**2).sum(axis=1) + 1e-6)
    sky = _rays(fit.camera, tracks.places)[1][1] < 0
    squared -= BEYOND * (along > 0) * sky * along**2
    slopes *= (1 / (1 + squared / 6))[:, None, None]
    explained = ((squared < 4) & tracks.sharpness[:, 0].any(axis=1)).sum(axis=1)
    return slopes.reshape(*slopes.shape[:2], -1), off_plane, explained


def _stepped(fit: Fit, normal: np.ndarray, free: list[int]) -> Fit:
    """From each pair's normal equations, whose last column is the gradient."""
    loose = 1 / (MOVE_SPREAD**2 + fit.moves**2 / 4)
    normal[:, :4, :4] += loose[:, None] * np.eye(4)
    normal[:, :4, -1] += fit.moves * loose
    alone = np.linalg.inv(normal[:, :4, :4])
    seen_forward = fit.moves[:, FORWARD] - (alone @ normal[:, :4, -1:])[:, FORWARD, 0]

    wanted = fit.camera[PACE] * fit.expected
    spread = fit.leeway * (np.abs(wanted) + 0.2 * np.abs(wanted).mean()) + 1e-3
    pace = np.zeros(normal.shape[:2])
    pace[:, FORWARD], pace[:, -1] = 1 / spread, (fit.moves[:, FORWARD] - wanted) / spread
    if PACE in free:
        pace[:, 4 + free.index(PACE)] = -fit.expected / spread
    pace /= np.sqrt(1 + pace[:, -1:] ** 2 / 4)
    normal += pace[:, :, None] * pace[:, None]

    own = np.linalg.solve(normal[:, :4, :4] * (1 + DAMPING * np.eye(4)), normal[:, :4, 4:])
    shared = normal[:, 4:-1, 4:] - normal[:, :4, 4:-1].swapaxes(1, 2) @ own  # Schur's complement
    step, errors = np.zeros((2, len(USUAL)))
    if free:
        step[free], errors[free] = _camera_step(fit.camera, shared, free)
    camera = (fit.camera + step).clip(LOWEST, HIGHEST)
    change = own[:, :, -1] + own[:, :, :-1] @ (camera - fit.camera)[free]
    return replace(
        fit,
        camera=camera,
        moves=fit.moves - change.clip(-0.3, 0.3),
        errors=errors,
        move_errors=np.sqrt(np.einsum("pii->pi", alone)),
        seen_forward=seen_forward,
    )


def _camera_step(
    camera: np.ndarray, shared: np.ndarray, free: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """And its standard error, by leaving out each block of pairs in turn."""
    weights = SPREAD[free] ** -2.0 * (1 + len(shared) / 8)  # patches err together
    total = shared.sum(axis=0)
    total += np.column_stack([np.diag(weights), weights * (camera - USUAL)[free]])
    step = -np.linalg.solve(total[:, :-1], total[:, -1])
    stuck = ((camera <= LOWEST)[free] & (step < 0)) | ((camera >= HIGHEST)[free] & (step > 0))
    total[:, :-1] += np.diag(1e12 * stuck)
    parts = total - np.array([0 * total, *(one.sum(0) for one in np.array_split(shared, BLOCKS))])
    steps = -np.linalg.solve(parts[:, :, :-1], parts[:, :, -1:])[..., 0]
    shortened = steps[0] / max(1, np.abs(steps[0] / SPREAD[free]).max() / 0.7)
    return shortened, steps[1:].std(axis=0) * np.sqrt(BLOCKS - 1)


def _rays(camera: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation from the car to the lens, and rays as (right, down, ahead) of the car."""
    lens_from_car = _about(2, camera[ROLL]) @ _about(0, pitch_rad(camera)) @ _about(1, camera[YAW])
    depth = np.exp(camera[ZOOM]) * (1 + camera[BEND] * (places**2).sum(axis=0))
    rays = lens_from_car.T @ np.vstack([places, depth])
    return lens_from_car, rays.astype("f4")


def _about(axis: int, angle_rad: np.ndarray | float) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    turn = np.zeros((*np.shape(angle_rad), 3, 3))
    turn[..., axis, axis] = 1
    turn[..., first, first] = turn[..., second, second] = np.cos(angle_rad)
    turn[..., second, first] = np.sin(angle_rad)
    turn[..., first, second] = -turn[..., second, first]
    return turn
