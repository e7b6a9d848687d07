"""Where a recorded car hit something or left the road, and which rows would teach it to.

The log shows a blow, as a loss of speed that no brake or hill explains. The road network shows the
car leaving the road. A road that the network merely cannot make out is no crash: it may be the very
place that the user wants to teach.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np

from copycar.host.console import progress
from copycar.host.parallel import THREADS
from drive.car.state import PUT_BACK_M
from drive.labelling import logged_offsets, road_fusion, road_labels
from drive.log.path import drives, runs
from drive.log.recording import Recording

LEAD_IN_S = 2.5
APART_S = 1.0  # signs of trouble that are closer than this are one crash
CLIP_S = 1.5  # a stretch that is at the edge this soon was recorded to show the way back
DRIVEN_ON_S = 3.0  # a shorter drive after a crash is only shunting
# The most that a car slows by itself, with drag, a climb and a tight corner together.
COASTING_MPS2, THROTTLE_MPS2, BRAKE_MPS2 = 7.0, -2.0, 5.0
BLOW_S, BLOW_MPS = 0.2, 1.0  # a blow takes this much more off the speed, in about this time
GLANCE_S, CLOSE_S = 0.6, 0.06  # between looks at the road, and where something may be amiss
# From the camera to the edge. It is over the middle of the car, so a wheel is over at 1 m.
OFF_M, ON_M, NEAR_M = -0.2, 0.6, 1.6
LONGEST_LOST_S = 30.0  # that counts as part of an excursion
FALSE_ROAD_S = 4.0  # off the road, open ground can pass for it for this long
KNOWN_SHARE = 0.7  # of another rig's frames must show a road, for leaving it to mean anything
CHUNK = 256

Kind = Literal["hit something", "left the road"]
Span = tuple[int, int]  # the row at which something begins, and that by which it is over


@dataclass(frozen=True)
class Crash:
    """Numbered as in the log. Rows from `first` lead into it, and the recovery begins at `end`."""

    row: int
    kind: Kind
    first: int
    end: int


def crashes(recording: Recording) -> tuple[list[Crash], np.ndarray]:
    """Those of a recording that is in order, and a mask of the rows that are not to be learnt."""
    found, cut = [], np.zeros(len(recording), bool)
    offset_m, room_m, looked = _road(recording)
    for rows in recording.stretches():
        part = recording.take(rows)
        blows, seen = _blows(part), np.flatnonzero(looked[rows])
        looks = _Looks(seen, part.time_s[seen], offset_m[rows][seen], room_m[rows][seen])
        departures = looks.excursions(blows) + (looks.put_backs() if part.served else [])
        events: list[tuple[int, int, Kind]] = [(*span, "hit something") for span in blows]
        events += [(*span, "left the road") for span in departures]
        for at, over, kind in _merged(events, part.time_s):
            first = int(np.searchsorted(part.time_s, part.time_s[at] - LEAD_IN_S))
            end = max(_driven_on(part, over), at + 1)
            cut[rows][first:end] = True
            numbers = part.rows[first:end].tolist()
            found.append(Crash(numbers[at - first], kind, min(numbers), max(numbers) + 1))
    return found, cut & ~recording.by_coach  # the coach's rows are labelled by the road instead


def _blows(stretch: Recording) -> list[Span]:
    if not (stretch.timed and stretch.speed_logged):
        return []
    time_s, speed_mps = stretch.time_s, stretch.speed_mps
    later = np.searchsorted(time_s, time_s + BLOW_S).clip(max=len(stretch) - 1)
    brakes = np.append(0, np.cumsum(stretch.brake > 0))
    braking = brakes[later + 1] > brakes[np.searchsorted(time_s, time_s - BLOW_S)]
    throttle = np.minimum(stretch.throttle, stretch.throttle[later])
    most_mps2 = COASTING_MPS2 + np.where(braking, BRAKE_MPS2, THROTTLE_MPS2 * throttle)
    most_mps = most_mps2 * np.maximum(time_s[later] - time_s, BLOW_S) + BLOW_MPS
    found = []
    for run in runs(speed_mps - speed_mps[later] > most_mps):
        over = int(later[run.stop - 1])
        found.append((run.start + int(np.diff(speed_mps[run.start : over + 1]).argmin()), over))
    return found


@dataclass(frozen=True)
class _Looks:
    """The rows of a stretch that were looked at. Both lengths are NaN where the road is lost."""

    rows: np.ndarray
    time_s: np.ndarray
    offset_m: np.ndarray
    room_m: np.ndarray

    def put_backs(self) -> list[Span]:
        """Our simulator puts a car back as soon as a wheel is over the edge."""
        jumps = (-np.diff(np.abs(self.offset_m)) > PUT_BACK_M) & (self.room_m[:-1] < NEAR_M)
        jumps &= np.diff(self.time_s) < 3 * CLOSE_S
        return [(int(self.rows[at]), int(self.rows[at + 1])) for at in np.flatnonzero(jumps)]

    def excursions(self, blows: list[Span]) -> list[Span]:
        """From leaving the road until the car is on its way back."""
        found, back = [], 0
        for run in runs(self._bridged(~(self.room_m > ON_M), APART_S)):
            on_purpose = self.time_s[run.start] < self.time_s[0] + CLIP_S
            if (
                run.start > back
                and not on_purpose
                and (start := self._left_at(run, blows)) is not None
            ):
                back = self._way_back(start, run.stop)
                found.append((int(self.rows[start]), int(np.append(self.rows, 10**9)[back])))
        return found

    def _left_at(self, run: slice, blows: list[Span]) -> int | None:
        """Where the car left, if this spell at the edge or without a road is an excursion."""
        time_s, room_m, before = self.time_s, self.room_m, run.start - 1
        lost_s = time_s[run][np.isnan(room_m[run])]
        if len(lost_s):
            struck = any(self.rows[before] <= at <= self.rows[run.stop - 1] for at, _ in blows)
            lately = (time_s > lost_s[0] - GLANCE_S) & (time_s < lost_s[0]) & np.isfinite(room_m)
            closing = room_m[lately]
            ran_out = len(closing) > 2 and closing[-1] < 1 and (np.diff(closing) < -0.1).all()
            if struck or (ran_out and np.ptp(lost_s) > APART_S):
                return run.start
        if len(off_s := time_s[run][room_m[run] < OFF_M]) > 1:
            return max(run.start, int(np.searchsorted(time_s, off_s[0] - LONGEST_LOST_S)))
        return None

    def _way_back(self, start: int, stop: int) -> int:
        """The furthest point out, after the road was last lost."""
        lost = self._bridged(np.isnan(self.room_m), FALSE_ROAD_S)
        lost[self.time_s > self.time_s[start] + LONGEST_LOST_S] = False
        back = max([start] + [one.stop for one in runs(lost) if one.start < stop])
        off = back + np.flatnonzero(self.room_m[back:stop] < OFF_M)
        return int(off[self.room_m[off].argmin()]) if len(off) else back

    def _bridged(self, mask: np.ndarray, gap_s: float) -> np.ndarray:
        for gap in runs(~mask):
            inside = gap.start and gap.stop < len(mask)
            mask[gap] = inside and self.time_s[gap.stop] - self.time_s[gap.start] < gap_s
        return mask


def _merged(events: list[tuple[int, int, Kind]], time_s: np.ndarray) -> list[tuple[int, int, Kind]]:
    merged: list[tuple[int, int, Kind]] = []
    for at, over, kind in sorted(events):
        if merged and time_s[at] - time_s[merged[-1][0]] < APART_S:
            began, ended, other = merged.pop()
            at, over, kind = began, max(over, ended), min(kind, other)  # a blow, if either is
        merged.append((at, over, kind))
    return merged


def _driven_on(stretch: Recording, over: int) -> int:
    """The first row from `over` on at which the car is under way for good."""
    for drive in drives(stretch):
        start, last = max(drive.start, over), drive.stop - 1
        if start <= last and (
            drive.stop == len(stretch) or stretch.time_s[last] - stretch.time_s[start] > DRIVEN_ON_S
        ):
            return start
    return len(stretch)


def _road(recording: Recording) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: the offset and the room at full size, or NaN, and whether it was looked at."""
    offset_m, room_m = np.full((2, len(recording)), np.nan)
    looked, rig = np.zeros(len(recording), bool), recording.rig

    def look(rows: np.ndarray) -> None:
        seen = [road_labels.sightings(rig, paths) for paths in recording.images[rows, :1]]
        roads = road_fusion.from_cameras(np.stack(seen), rig)
        looked[rows] = np.isfinite(roads["error_m"][:, 0])  # a missing frame is no lost road
        offset_m[rows] = np.where(road_labels.made_out(roads), road_fusion.offsets_m(roads), np.nan)
        room_m[rows] = roads["half_width_m"] - np.abs(offset_m[rows])

    def look_at(rows: np.ndarray) -> None:
        chunks = np.array_split(rows, len(rows) // CHUNK + THREADS)
        title = f"Looking for crashes in {recording.name}"
        with progress(title, len(chunks)) as show, ThreadPoolExecutor(THREADS) as pool:
            for done, _ in enumerate(pool.map(look, filter(len, chunks)), 1):
                show(done)

    if recording.cte_m is None and not road_labels.knows_scene(recording, KNOWN_SHARE):
        return offset_m, room_m, looked
    # A swerve and its put-back can both fall between two glances.
    look_at(glances := _every(recording, GLANCE_S / 3 if recording.served else GLANCE_S))
    if recording.cte_m is not None:  # the simulator's own word, in every row
        cte_m, half_width_m = recording.cte_m / rig.scale, room_m + np.abs(offset_m)
        return cte_m, logged_offsets.half_widths_m(half_width_m) - np.abs(cte_m), looked | True
    room, lost = room_m[glances], np.isnan(room_m[glances])
    amiss = (np.fmin(room[1:], room[:-1]) < NEAR_M) | (lost[1:] != lost[:-1])
    amiss |= recording.served & (np.abs(np.diff(offset_m[glances])) > PUT_BACK_M / 2)
    close = np.setdiff1d(_every(recording, CLOSE_S), glances)
    look_at(close[amiss[np.searchsorted(glances, close) - 1]])
    return offset_m, room_m, looked


def _every(recording: Recording, interval_s: float) -> np.ndarray:
    """Rows about that far apart, and the first and last of each stretch."""
    rows = np.unique((recording.time_s - recording.time_s[0]) // interval_s, return_index=True)[1]
    ends = [(one.start, one.stop - 1) for one in recording.stretches()]
    return np.union1d(rows, ends)
