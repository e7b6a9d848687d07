"""How fast the car went in each row, and how its steering turned it."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from drive.calibration.footage import Footage
from drive.calibration.sight import Sight

LOCK_RAD = np.radians(25)  # only the wheels' angle over the wheelbase shows, so this is a custom
DELAYS_S = (0.05, 0.1, 0.15, 0.2, 0.3)
LAGS_S = (0.01, 0.03, 0.05, 0.07, 0.09, 0.12, 0.15, 0.18, 0.22, 0.26, 0.3, 0.36, 0.45, 0.55, 0.7)
MEMORY_S = 2.5
SHIFTS = (-24, -16, -11, -7, -4, -2, 4, 7, 11, 16, 24)  # rows by which a log may be out of step
THROTTLE_LAGS_S = (0.1, 0.3, 1.0, 3.0, 8.0)
WINDOWS_S = (0.25, 0.5, 1.0, 2.0, 5.0, 15.0)
NEIGHBOURS = 24
GRIPPING = (97, 93, 88, 80, 70, 60, 45)  # the percent of steps in which the tyres may have held
SLIDES = 0.8  # of the turns' misfit, that a limit of grip must get below
STALL_S = 1.0  # in a shorter gap the car drives on, while its computer writes to its card
STEADIER = 0.9  # of the turns' misfit, that another account of the speed must get below
VAGUE = 0.5  # of the speed. Steps that err by more show too little ground to correct the throttle.


@dataclass(frozen=True)
class Handling:
    gain: float  # the curvature, in 1 over camera heights, for each unit of tan(wheels' angle)
    trim: float
    lag_s: float  # in all
    delay_s: float  # the part of that in which nothing happens
    gain_error: float  # a share
    correlation: float  # of the turns foretold and seen
    most: float = np.inf  # of tan(wheels' angle) times the speed squared, that the tyres hold

    def after_lap(self, circles: float) -> "Handling":
        return replace(self, gain=self.gain / circles**2, most=self.most * circles**2)


def pace(footage: Footage, sight: Sight) -> np.ndarray:
    """The speed in each row, in camera heights a second. It is 0 in reverse.

    A hill or a plain road misleads many steps alike. The turns then bear out a steadier speed.
    """
    likeliest, *others = _paces(footage, sight)
    if not others or not likeliest.any():
        return likeliest
    car = handling(footage, sight, likeliest, None, None)
    # A wrong speed leads to a wrong lag, so each account may have its own.
    lags = (car.lag_s - car.delay_s, car.delay_s), *((one, 0.0) for one in LAGS_S[2:-3:2])
    own, *misfits = (
        min(_fitted(footage, sight, one, None, *lag, 0, car.most)[0] for lag in lags)
        for one in (likeliest, *others)
    )
    return others[np.argmin(misfits)] if min(misfits) < STEADIER * own else likeliest


def headings(footage: Footage, pace: np.ndarray, car: Handling) -> np.ndarray:
    """In each row, but for the lag. Only those of one stretch can be compared."""
    rates = car.gain * pace * _held(footage.steering - car.trim, pace, car.most)[0]
    return np.append(0, np.cumsum(rates[:-1] * np.diff(footage.time_s)))


def _paces(footage: Footage, sight: Sight) -> list[np.ndarray]:
    """Accounts of the speed, from lively to steady. The likeliest comes first.

    Between those steps each follows the throttle, and their neighbours' misses.
    """
    time_s, waits_s = footage.time_s, np.diff(footage.time_s[sight.pairs])[:, 0]
    rows, seen, errors = (
        sight.pairs.sum(1) // 2,
        sight.forward / waits_s,
        sight.forward_error / waits_s,
    )
    if footage.speed_mps is not None:
        logged = footage.expected(sight.pairs) / waits_s
        return [footage.speed_mps * _regression(logged[:, None], seen, errors)[0]]
    fits = []
    for lag_s in THROTTLE_LAGS_S:
        pedals = footage.throttle.clip(0), footage.throttle.clip(max=0), footage.throttle > 0
        terms = _lagging(footage, np.column_stack([*pedals, np.abs(footage.steering)]), lag_s)
        terms = np.column_stack([terms, np.ones(len(terms))])
        fits.append(terms @ _regression(terms[rows], seen, errors, 0.02)[0])
    usual = min(fits, key=lambda one: np.average(np.abs(one[rows] - seen), weights=_trust(errors)))
    misses = seen - usual[rows]
    noise = np.median(np.abs(np.diff(misses))) + 0.02 * np.abs(seen).mean()
    weights = 1 / (1 + (errors / noise) ** 2)

    def smoothed(at: np.ndarray, window_s: float, others: bool) -> np.ndarray:
        near = np.searchsorted(rows, at)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS)
        there, near = (near >= 0) & (near < len(rows)), near.clip(0, len(rows) - 1)
        apart = (time_s[rows[near]] - time_s[at, None]) / window_s
        shares = np.exp(-(apart**2) / 2) * weights[near] * there * ((apart != 0) | (not others))
        return (shares * misses[near]).sum(axis=1) / (shares.sum(axis=1) + 0.2)

    window_s = min(WINDOWS_S, key=lambda s: weights @ np.abs(misses - smoothed(rows, s, True)))
    blocks = np.array_split(np.arange(len(footage)), len(footage) // 10_000 + 1)
    windows_s = window_s, 4 * window_s
    mends = [np.concatenate([smoothed(at, s, False) for at in blocks]) for s in windows_s]
    steady = np.full(len(usual), np.median(seen))
    accounts = [usual + one for one in mends]
    accounts.insert(0 if np.median(errors) > VAGUE * np.median(seen) > 0 else 2, usual)
    return [one.clip(0) for one in (*accounts, steady)]


def handling(
    footage: Footage, sight: Sight, pace: np.ndarray, trim: float | None, lag_s: float | None
) -> Handling:
    """A trim or a lag that is given is kept."""
    fitted = partial(_fitted, footage, sight, pace, trim)
    plain = [fitted(one) for one in (LAGS_S if lag_s is None else [lag_s])]
    delayed = [fitted(*one) for one in product(LAGS_S[::2], DELAYS_S if lag_s is None else ())]
    # A log that is out of step still shows its gain. Mending it is the audit's job.
    shifted = [fitted(lag_s or 0.12, 0.0, rows) for rows in SHIFTS]
    kinds = (1.0, plain), (1.05, delayed), (1.7, shifted)  # the first is the likeliest
    found = ((misfit * handicap, one) for handicap, kind in kinds for misfit, one in kind)
    misfit, car = min(found, key=lambda one: one[0])
    rows = sight.pairs[:, 0]
    asked = (
        np.abs(_held(footage.steering[rows] - car.trim, pace[rows], np.inf)[0]) * pace[rows] ** 2
    )
    like = car.lag_s - car.delay_s, car.delay_s, 0
    _, most = min((fitted(*like, one)[0], one) for one in np.percentile(asked, GRIPPING))
    lags = like, *((one, 0.0, 0) for one in (LAGS_S if lag_s is None else ()))
    sliding = min((fitted(*one, most) for one in lags), key=lambda one: one[0])
    return sliding[1] if sliding[0] < SLIDES * misfit else car


def _held(steering: np.ndarray, pace: np.ndarray, most: float) -> tuple[np.ndarray, np.ndarray]:
    """The tangent of the wheels' angle as far as the tyres follow it, and where they do wholly."""
    asked, limit = np.tan(steering * LOCK_RAD), most / (pace**2 + 1e-9)
    return asked.clip(-limit, limit), np.abs(asked) <= limit


def _fitted(
    footage: Footage,
    sight: Sight,
    pace: np.ndarray,
    trim: float | None,
    lag_s: float,
    delay_s: float = 0.0,
    shift: int = 0,
    most: float = np.inf,
) -> tuple[float, Handling]:
    """And its misfit."""
    rows, shares_s = _felt(footage, sight.pairs, lag_s, delay_s)
    steering = footage.steering[(rows - shift).clip(0, len(footage) - 1)]
    ways, straight = shares_s * pace[rows], trim or 0.0
    for _ in range(1 if trim is not None else 2):
        parts = _held(steering - straight, pace[rows], most)[: 2 if trim is None else 1]
        terms = np.column_stack([(ways * one).sum(axis=1) for one in parts])
        factors, error = _regression(terms, sight.turn_rad, sight.turn_error_rad)
        if trim is None and factors[0]:
            straight = float(np.clip(straight - factors[1] / factors[0] / LOCK_RAD, -0.8, 0.8))
    foretold, gain, trust = terms @ factors, float(factors[0]), _trust(sight.turn_error_rad)
    low, high = np.percentile(sight.turn_rad, [1, 99])
    (own, shared), (_, other) = np.cov(foretold, sight.turn_rad.clip(low, high), aweights=trust)
    correlation = float(shared / np.sqrt(own * other + 1e-30))
    misfit = float(np.average(np.abs(foretold - sight.turn_rad), weights=trust))
    error /= max(abs(gain), 1e-9)
    return misfit, Handling(gain, straight, lag_s + delay_s, delay_s, error, correlation, most)


def _felt(
    footage: Footage, pairs: np.ndarray, lag_s: float, delay_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that lead up to each pair's end, and for how long each one turns the car in it.

    This is `drive.car.vehicle.turn`, summed. Before a stretch, its first steering is taken as held.
    """
    back = np.arange(
        -int(min(MEMORY_S, 5 * lag_s + delay_s) / footage.step_s) - np.ptp(pairs[0]) - 1, 0
    )
    rows = np.maximum(pairs[:, 1:] + back, footage.first[pairs[:, 1:]])
    since_s = (footage.time_s[pairs].T[..., None] - footage.time_s[rows] - delay_s).clip(0)
    start, end = since_s + lag_s * np.expm1(-since_s / lag_s)
    held_on_s = end - start
    held_on_s[:, 0] = np.diff(footage.time_s[pairs])[:, 0]
    return rows, -np.diff(held_on_s, append=0)


def _lagging(footage: Footage, columns: np.ndarray, lag_s: float) -> np.ndarray:
    """Each column as something with that lag would follow it. A pause counts as zeros."""
    steps = np.diff(footage.time_s, prepend=footage.time_s[0]) / footage.step_s
    longest = int(4 * lag_s / footage.step_s) + 2
    places = np.where(steps > 2.5, steps, 1).clip(max=longest).astype(int).cumsum()
    filled = np.repeat(np.arange(len(places)), np.diff(places, prepend=-1))
    even = columns[filled] * (steps[filled, None] * footage.step_s < STALL_S)
    even[places] = columns
    kernel = np.exp(-np.arange(longest) * footage.step_s / lag_s)
    return np.column_stack([np.convolve(one, kernel / kernel.sum())[places] for one in even.T])


def _trust(errors: np.ndarray) -> np.ndarray:
    return 1 / (1 + (errors / np.median(errors) / 3) ** 2)


def _regression(
    terms: np.ndarray, seen: np.ndarray, errors: np.ndarray, ridge: float = 1e-9
) -> tuple[np.ndarray, float]:
    """Factors that outliers do not move, and the first one's standard error."""
    weights = _trust(errors)
    caution = ridge * np.diag(terms.var(axis=0) + 1e-6 * (terms**2).mean() + 1e-12)
    for _ in range(6):
        normal = terms.T * weights @ terms + caution * weights.sum()
        factors = np.linalg.solve(normal, terms.T * weights @ seen)
        misses = terms @ factors - seen
        usual = 2 * np.percentile(np.abs(misses), 75) + 1e-9
        variances = usual**2 + errors**2
        weights = 1 / (variances + misses**2)
    return factors, float(np.sqrt(np.linalg.inv(normal)[0, 0]))
