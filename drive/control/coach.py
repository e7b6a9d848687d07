"""A driver around another: with the road network, it measures, warns, takes over and hands back."""

import copy
import math
from dataclasses import dataclass, replace

from drive.car.state import clamp
from drive.car.units import MOVING_MPS
from drive.control.drivers import Driver, Observation
from drive.control.lane_departure import LaneDeparture, Risk
from drive.control.tally import Tally
from model.prediction import Prediction, Road

BEFORE_S, AFTER_S = 3.0, 2.0  # of driving that is recorded around each rescue
TAKE_S, GIVE_S = 0.2, 0.7  # for the wheel to pass to the coach, and back
HOLD_S = 1.5  # it keeps the wheel for this long after the last danger
AGREE = 0.15  # of full lock: a driver that differs by more waits longer for the wheel
LONGEST_WAIT_S = 3.0  # but no longer, as it may only prefer another line
LOST_S, LOST_SHARE = 2.0, 0.6  # of the driving, in which it is unsure


@dataclass(frozen=True, slots=True)
class Advice:
    """What the coach made of a frame."""

    own: Prediction  # the driver's answer, before the coach had its say
    road: Road | None  # None where the coach is unsure, as is the offset
    offset_m: float | None
    warning: bool
    weight: float  # the coach's part in the steering, from 0 to 1


class Coach:
    """One for each car. `guide` is the road network's driver."""

    def __init__(self, driver: Driver, guide: Driver) -> None:
        self._driver, self._guide = driver, guide
        self._lane, self.tally = LaneDeparture(), Tally()
        self.advice: Advice | None = None  # on the last frame
        self.lost = False  # another rig's scene is strange to it, so its doubt slows nobody
        self._weight = 0.0
        self._safe_s = math.inf  # since the driver's steering was last a danger
        self._warning = False

    def __copy__(self) -> "Coach":
        """A twin that goes on from here by itself."""
        twin = Coach(self._driver, self._guide)
        vars(twin).update(vars(self), _lane=copy.deepcopy(self._lane), tally=Tally())
        return twin

    def __call__(self, seen: Observation) -> Prediction:
        guided = self._guide(seen)  # first, as a user's function may draw on the frame
        own, road, human = self._driver(seen), guided.road, seen.human
        assert road, "the coach needs a road network"
        working = math.isfinite(own.steering) and math.isfinite(own.throttle or 0.0)
        theirs = clamp(own.steering) if working else 0.0
        risk = self._lane.look(road, seen.speed_mps, seen.dt_s, theirs if human is None else human)
        moving, ours = seen.speed_mps >= MOVING_MPS * road.rig.scale, clamp(guided.steering)
        if human is not None or not working:  # the pilot obeys the person, or stops and says why
            self._weight, self._safe_s = 0.0, math.inf
        elif self._weight or (risk.danger and moving):
            self._pass_wheel(risk.danger, abs(ours - theirs), seen.dt_s)
        offset_m = road.offset_m * road.rig.scale if risk.sure else None
        if moving:
            self._count(risk, offset_m, seen)
        unsure = self.tally.unsure_s > max(LOST_S, LOST_SHARE * self.tally.driven_s)
        self.lost = unsure and not seen.rig.is_unity
        self.advice = Advice(own, road if risk.sure else None, offset_m, risk.warning, self._weight)
        # Given a road, the pilot slows for its bends, and for the network's doubt.
        if self._weight:
            return Prediction(theirs + self._weight * (ours - theirs), road=road)
        if not (risk.sure or self.lost) and human is None and working:
            return replace(own, throttle=None, road=road)
        return own

    def _pass_wheel(self, danger: bool, difference: float, dt_s: float) -> None:
        self._safe_s = 0.0 if danger else self._safe_s + dt_s
        disputed = self._weight == 1 and difference > AGREE
        if self._safe_s < (LONGEST_WAIT_S if disputed else HOLD_S):
            self.tally.rescues += dt_s > 0 and not self._weight
            self._weight = min(self._weight + dt_s / TAKE_S, 1.0)
        else:
            self._weight = max(self._weight - dt_s / GIVE_S, 0.0)

    def _count(self, risk: Risk, offset_m: float | None, seen: Observation) -> None:
        tally, dt_s = self.tally, seen.dt_s
        tally.warnings += risk.warning and not self._warning
        self._warning = risk.warning
        tally.near_misses += risk.near_miss
        tally.departures += risk.departure
        tally.km += seen.speed_mps * dt_s / 1000
        tally.driven_s += dt_s
        if self._weight:
            tally.steered_s += dt_s
        if offset_m is None:
            tally.unsure_s += dt_s
        else:
            tally.offset_m_s += abs(offset_m) * dt_s
