"""Whether the logged steering is the steering that turned the car, as the frames show it.

Only steps in which the frames plainly show a turn are evidence. So fog, darkness and straight roads
can leave a log unconfirmed, but do not convict it. `benchmarks/agreement.py` measures both kinds
of mistake.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from drive.audit import flow
from drive.car.pedals import GRAVITY_MPS2
from drive.car.vehicle import curvature_from_steering, steering_from_curvature, undelayed
from drive.log.path import drives, felt_steering, runs
from drive.log.reader import assumed_step_s
from drive.log.recording import Recording

BURST = 8  # steps in a row, which share their frames
SHORTEST_STEP_S = 0.06  # a quicker log is looked at every few rows
SLOWEST_MPS = 1.5
WIDEST_BEND_M, LEAST_TURN_RAD, ERRORS = 250.0, 0.003, 3.0  # what makes a turn plain
FEWEST_STEPS, LEAST_SHARE = 15, 0.02  # that are plain. Unrelated frames give a few by chance.
MOST_LAG_ROWS = 200
HARMLESS_LAG_S = 0.15  # real recordings differ by this much
LATENCY_S = 0.6  # a served car may feel its commands this late, at some times and not others
HELD_S = 8.0  # no hand keeps the wheel quite still for this long in a bend
WHITE = 1.3  # the mean squared change from row to row, over the variance. A shuffle makes it 2.
AROUND = 100  # rows to each side, over which that is taken
# A step's misfit runs from 0, where the log foretells its turn, to 1. Each account of the log is
# charged the misfits of its steps. Those that foretell nothing are charged a flat rate.
CLOSE = 0.33
CONSTANT, SHUFFLED, UNRELATED = 0.25, 0.32, 0.5
CHANGE = 4.0  # the charge for changing accounts, and again for any but the sound one
CLEARLY = 0.75  # of the sound account's misfit, which a lag must get below
NOISE_RAD = 0.002
# A log that has been thinned or smoothed fits loosely, but is still correlated. One whose clock or
# unit of speed is not Unity's is out by a factor.
ALIKE, LEAST_FACTOR, MOST_FACTOR = 0.6, 2.0, 5.0
# A calibration follows frames far more carefully. Where it found this much more, `flow` was lost.
LOST_TRACK = 0.15

Kind = Literal["negated", "constant", "shuffled", "out of step", "unrelated"]


@dataclass(frozen=True)
class Mismatch:
    """Rows whose steering the frames contradict, numbered as in the log."""

    first: int
    end: int
    kind: Kind
    lag_rows: int = 0  # if out of step


@dataclass(frozen=True)
class Agreement:
    """With no `correlation`, the frames show too few turns to tell."""

    correlation: float | None = None  # of the turns seen and logged, once any lag is corrected
    lag_rows: int = 0  # by which the frames steadily follow the steering, beyond the rig's own lag
    mismatches: tuple[Mismatch, ...] = ()
    factor: float = 1.0  # by which the frames' turns exceed the log's, where that is far from 1

    def contradicted(self, rows: np.ndarray) -> np.ndarray:
        found = np.zeros(len(rows), bool)
        for one in self.mismatches:
            found |= (one.first <= rows) & (rows < one.end)
        return found


def agreement(recording: Recording, most_steps: int, excused: np.ndarray) -> Agreement:
    """Of a recording that is in order, from at most so many pairs of frames.

    In the `excused` rows the car need not have followed its wheels.
    """
    if not recording.timed:  # its pauses were guessed from the very columns that are in doubt
        recording = replace(recording, time_s=np.arange(len(recording)) * assumed_step_s(recording))
    found = (recording.calibration and recording.calibration.correlation) or 0.0
    finer = Agreement(found if found > ALIKE else None)
    if len(pairs := _steps(recording, most_steps, excused)) < FEWEST_STEPS:
        return finer
    seen_rad, error_rad = flow.turns(recording, pairs)
    plain = _plain(recording, pairs, seen_rad, error_rad)
    if plain.sum() < max(FEWEST_STEPS, LEAST_SHARE * len(pairs)):
        return finer
    evidence = _Evidence(recording, pairs[plain], seen_rad[plain])
    lag_rows = evidence.steady_lag()
    mismatches = () if lag_rows else evidence.mismatches()
    shown = np.isfinite(seen_rad)
    logged_rad = _logged_turns(recording, pairs[shown], np.array([lag_rows]))[:, 0]
    smooth = [np.convolve(one, np.ones(5), "same") for one in (seen_rad[shown], logged_rad)]
    correlation = _correlation(*smooth)
    if finer.correlation and correlation < finer.correlation - LOST_TRACK:
        return finer
    return Agreement(correlation, lag_rows, mismatches, evidence.factor)


def in_step(recording: Recording, lag_rows: int) -> Recording:
    """Each row with the steering that belongs to its frame, where the log has it."""
    if not lag_rows:
        return recording
    lengths = [rows.stop - rows.start for rows in recording.stretches()]
    stretch = np.repeat(np.arange(len(lengths)), lengths)
    wanted = np.arange(len(recording)) - lag_rows
    sources = wanted.clip(0, len(recording) - 1)
    known = (sources == wanted) & (stretch[sources] == stretch)
    return replace(recording, steering=recording.steering[sources]).take(known)


def true_steering(recording: Recording, found: Agreement) -> np.ndarray:
    """What really turned the car: the log in step, or where that is contradicted, the frames."""
    at, vehicle = np.arange(len(recording)), recording.rig.vehicle
    steering = recording.steering[(at - found.lag_rows).clip(0, len(at) - 1)]
    false = found.contradicted(recording.rows)
    if not (false.any() and len(pairs := _steps(recording, len(at), ~false))):
        return steering
    times_s = recording.time_s[pairs]
    steps_m = np.diff(times_s)[:, 0] * recording.speed_mps[pairs[:, 0]]
    seen = steering_from_curvature(flow.turns(recording, pairs)[0] / steps_m, vehicle)
    if (shown := np.isfinite(seen)).any():
        felt_s = recording.time_s[false] + _step_s(recording) / 2 + vehicle.yaw_lag_s
        steering[false] = np.interp(felt_s, times_s[shown].mean(axis=1), seen[shown]).clip(-1, 1)
    return steering


class _Evidence:
    """The misfit of each plain step under each account: the lags, negated, and no relation."""

    def __init__(self, recording: Recording, pairs: np.ndarray, seen_rad: np.ndarray) -> None:
        self._recording, self._pairs = recording, pairs
        reach, step_s = min(MOST_LAG_ROWS, len(recording) // 4), _step_s(recording)
        self._lags = np.arange(-reach, reach + 1)
        self._tolerance = max(1, int(HARMLESS_LAG_S / step_s))
        logged_rad, sources = _logged_turns(recording, pairs, self._lags), pairs[:, :1] - self._lags
        self.factor = _factor(seen_rad, logged_rad[:, reach])
        logged_rad *= self.factor
        self._seen_rad, self._logged_rad = seen_rad, logged_rad[:, reach]
        logged = (sources >= 0) & (sources < len(recording))
        self._lagged = np.where(logged, _misfit(seen_rad[:, None], logged_rad), UNRELATED)
        negated = _misfit(seen_rad[:, None], -logged_rad)
        self._negated, self._best_negated = negated[:, reach], negated.mean(axis=0).min()
        self._flat = _flat_rates(recording.steering, step_s)[pairs[:, 0]]

    def steady_lag(self) -> int:
        if self._best_negated < self._lagged.mean(axis=0).min():
            return 0  # on a winding road, half a bend's lag can pass for the other sign
        lag = self._clear_lag(slice(None))
        return lag if lag and not self._unexplained(lag).any() else 0

    def mismatches(self) -> tuple[Mismatch, ...]:
        """Each reaches as far as the nearest steps that were seen to be sound."""
        starts, stops = np.append(0, self._pairs[:, 1]), np.append(self._pairs[:, 0], 10**9)
        found = []
        for steps in runs(self._unexplained(0)):
            kind = self._kind(steps)
            lag = self._clear_lag(steps) if kind == "out of step" else 0
            late = self._recording.served and 0 < lag * _step_s(self._recording) < LATENCY_S
            if kind and not late:
                rows = self._recording.rows[starts[steps.start] : stops[steps.stop]]
                found.append(Mismatch(int(rows.min()), int(rows.max()) + 1, kind, lag))
        return tuple(found)

    def _near(self, lag: int) -> np.ndarray:
        return np.abs(self._lags - lag) <= self._tolerance

    def _clear_lag(self, steps: slice) -> int:
        means = self._lagged[steps].mean(axis=0)
        clear = means.min() < min(CLOSE, CLEARLY * means[self._near(0)].min())
        gain = (means[self._near(0)].min() - means.min()) * len(self._lagged[steps])
        return int(self._lags[means.argmin()]) if clear and gain > CHANGE else 0

    def _unexplained(self, lag: int) -> np.ndarray:
        """Where the cheapest series of accounts departs from that lag, by Viterbi's algorithm."""
        misfits = np.column_stack([self._lagged, self._negated, self._flat])
        other = np.append(~self._near(lag), [True, True])
        totals, stayed, leaders = CHANGE * other, np.empty(misfits.shape, bool), []
        for at, misfit in enumerate(misfits):
            leaders.append(int(totals.argmin()))
            changed = totals[leaders[at]] + CHANGE * (1 + other)
            stayed[at] = totals <= changed
            totals = np.minimum(totals, changed) + misfit
        found, account = np.empty(len(misfits), bool), int(totals.argmin())
        for at in reversed(range(len(misfits))):
            found[at] = other[account]
            account = account if stayed[at, account] else leaders[at]
        return found

    def _kind(self, steps: slice) -> Kind | None:
        first, last = self._pairs[steps][[0, -1], 0]
        steering = self._recording.steering[first : last + 1]
        turning = self._recording.steering[self._pairs[steps, 0]]
        held = np.unique(turning, return_counts=True)[1].max() > 0.85 * len(turning)
        if self._negated[steps].mean() < CLOSE and not held:
            return "negated"
        if self._clear_lag(steps) and np.ptp(turning):
            return "out of step"
        if self._lagged[steps][:, self._near(0)].mean(axis=0).min() < self._flat[steps].mean():
            return None  # some lag fits a little better, as one of so many may
        seen_rad, logged_rad = self._seen_rad[steps], self._logged_rad[steps]
        large = MOST_FACTOR * np.abs(logged_rad).sum() > np.abs(seen_rad).sum()
        if large and np.ptp(turning) and _correlation(seen_rad, logged_rad) > ALIKE:
            return None
        if np.mean(np.diff(steering) ** 2) > WHITE * steering.var() and np.ptp(turning):
            return "shuffled"
        return "constant" if held else "unrelated"


def _flat_rates(steering: np.ndarray, step_s: float) -> np.ndarray:
    """For each row. Steering that no driver would give is more readily doubted."""
    changes = np.diff(steering, append=steering[-1])
    series, window = (changes**2, steering, steering**2), np.ones(2 * AROUND + 1) / (2 * AROUND + 1)
    jump, mean, square = (np.convolve(one, window)[AROUND:-AROUND] for one in series)
    rates = np.where(jump > WHITE * (square - mean**2), SHUFFLED, UNRELATED)
    for run in runs((changes == 0) & (np.abs(steering) < 1)):
        if (run.stop - run.start) * step_s > HELD_S:
            rates[run] = CONSTANT
    return rates


def _step_s(recording: Recording) -> float:
    waits_s = np.diff(recording.time_s)
    return float(np.median(waits_s[waits_s > 0]))


def _steps(recording: Recording, most: int, excused: np.ndarray) -> np.ndarray:
    """Pairs of rows between which the car drove forwards: all, or bursts spread among them."""
    found = [np.empty((0, 2), int)]
    for drive in drives(recording):
        every = int(np.ceil(SHORTEST_STEP_S / np.median(np.diff(recording.time_s[drive]))))
        rows = np.arange(drive.start, drive.stop, every)
        found.append(np.stack([rows[:-1], rows[1:]], axis=1))
    pairs = np.concatenate(found)
    pairs = pairs[recording.speed_mps[pairs].min(axis=1) > SLOWEST_MPS * recording.rig.scale]
    pairs = pairs[~excused[pairs[:, 0]]]
    if len(pairs) <= most:
        return pairs
    starts = np.linspace(0, len(pairs) - BURST, most // BURST).astype(int)
    return pairs[(starts[:, None] + np.arange(BURST)).ravel()]


def _plain(
    recording: Recording, pairs: np.ndarray, seen_rad: np.ndarray, error_rad: np.ndarray
) -> np.ndarray:
    """A turn lasts, so a step beside it shows it too. A jolt, or being put back, does not."""
    step_m = np.diff(recording.time_s[pairs])[:, 0] * recording.speed_mps[pairs[:, 0]]
    step_m /= recording.rig.scale
    least_rad = np.maximum(np.maximum(step_m / WIDEST_BEND_M, LEAST_TURN_RAD), ERRORS * error_rad)
    turning = np.abs(seen_rad) > least_rad
    alike = (pairs[1:, 0] == pairs[:-1, 1]) & (_misfit(seen_rad[1:], seen_rad[:-1]) < 0.3)
    alike &= turning[1:] & turning[:-1]
    return np.append(alike, False) | np.append(False, alike)


def _logged_turns(recording: Recording, pairs: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(pairs, lags): the turn that the steering of so many rows earlier would have made."""
    vehicle, step_s = undelayed(recording.rig.vehicle), _step_s(recording)
    since_s = (np.arange(int(5 * vehicle.yaw_lag_s / step_s) + 2) + 0.5) * step_s
    felt = np.diff(-np.expm1(-since_s / vehicle.yaw_lag_s), prepend=0)
    steering = np.pad(felt_steering(recording), (len(felt) - 1, 0), "edge")
    wanted = curvature_from_steering(steering, vehicle)
    totals = np.append(0, np.convolve(wanted, felt / felt.sum(), "valid").cumsum())
    first, end = (totals[(rows[:, None] - lags).clip(0, len(recording))] for rows in pairs.T)
    speed_mps = recording.speed_mps[pairs[:, :1]]
    most = GRAVITY_MPS2 / speed_mps  # beyond which the tyres slide
    if recording.calibration and not recording.calibration.size_known:
        most = most + np.inf  # it may be a toy, which corners far harder for its size
    rates = ((end - first) / np.diff(pairs) * speed_mps).clip(-most, most)
    return rates * np.diff(recording.time_s[pairs])


def _factor(seen_rad: np.ndarray, logged_rad: np.ndarray) -> float:
    if _correlation(seen_rad, logged_rad) < ALIKE:
        return 1.0
    factor = float(np.abs(seen_rad).sum() / np.abs(logged_rad).sum())
    return factor if LEAST_FACTOR < max(factor, 1 / factor) < MOST_FACTOR else 1.0


def _correlation(seen_rad: np.ndarray, logged_rad: np.ndarray) -> float:
    varies = np.ptp(seen_rad) and np.ptp(logged_rad)
    return np.corrcoef(seen_rad, logged_rad).item(1) if varies else 0.0


def _misfit(seen_rad: np.ndarray, logged_rad: np.ndarray) -> np.ndarray:
    return np.abs(seen_rad - logged_rad) / (np.abs(seen_rad) + np.abs(logged_rad) + NOISE_RAD)
