"""The coach's logic, on roads that are given to it and in the built-in simulator."""

import json
import math
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest

import copycar
from benchmarks.coach import Drive, driven, f3, keeping_right
from copycar.wording.laps import Coached
from drive.car.state import Pose
from drive.car.units import MPS_PER_MPH, mph
from drive.car.vehicle import curvature_from_steering, turn
from drive.closed_loop.conditions import Condition
from drive.control import drivers
from drive.control.coach import GIVE_S, LONGEST_WAIT_S, TAKE_S, Coach
from drive.control.drivers import Observation
from drive.control.lane_departure import WARY_S, LaneDeparture, offsets_ahead_m
from drive.control.pilot import Pilot
from drive.control.pursuit import steer_along
from drive.control.tally import Tally
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import STEP_S, Lap
from model import runtime
from model.prediction import STATIONS_M, Prediction, Road
from model.rig import UNITY_TRAINING

LATE = Condition(delay_s=0.1)
CAR, AHEAD_M = UNITY_TRAINING.vehicle, UNITY_TRAINING.camera.ahead_m


def straight(offset_m=0.0, error_m=0.1):
    """A road 8 m wide, so a wheel is over its edge at an offset of 3 m."""
    centre_m = np.stack(np.broadcast_arrays(-offset_m, 1.27, STATIONS_M), axis=1)
    return Road(centre_m, np.full(len(STATIONS_M), error_m), 0.0, 4.0, 0 * STATIONS_M)


def given(seen):
    """A road network whose frames are roads already."""
    return Prediction(steer_along(seen.frame, seen.speed_mps), road=seen.frame)


class Told(Coach):
    """Around a driver whose answer is given with each frame."""

    def __init__(self, guide):
        super().__init__(lambda _: self.own, guide)

    def advise(self, frame, speed_mph, dt_s, own, human=None):
        self.own = own
        prediction = self(Observation(frame, speed_mph * MPS_PER_MPH, dt_s, human=human))
        advice = {name: getattr(self.advice, name) for name in self.advice.__slots__}
        return SimpleNamespace(prediction=prediction, **advice)


def advised(coach, road, steering, seconds, human=None, dt_s=STEP_S, speed_mph=20.0):
    own = Prediction(steering)
    return [coach.advise(road, speed_mph, dt_s, own, human) for _ in range(round(seconds / dt_s))]


@pytest.fixture
def coach():
    return Told(given)


@pytest.fixture(scope="module")
def network():
    return runtime.load(None, "steering")


@pytest.mark.parametrize("steering", [-0.1, 0.0, 0.05])
def test_the_forecast_is_where_the_car_would_go(steering):
    curvature, start = curvature_from_steering(steering, CAR), Pose(1.0, -AHEAD_M)
    camera = turn(start, curvature * 10, curvature, 10.0, 1.0, CAR)[0].moved(0, AHEAD_M)
    forecast_m = offsets_ahead_m(straight(1.0), steering)
    assert forecast_m[0] == pytest.approx(1.0, abs=0.01)
    assert np.interp(camera.y_m, STATIONS_M, forecast_m) == pytest.approx(camera.x_m, abs=0.05)


@pytest.mark.parametrize("offset_m", [-2.0, 0.0, 2.0])
def test_a_driver_on_any_line_is_left_alone(coach, offset_m):
    own = Prediction(0.0, throttle=0.7)
    for _ in range(150):
        advice = coach.advise(straight(offset_m), 20.0, STEP_S, own)
        assert (advice.prediction, advice.warning, advice.weight) == (own, False, 0.0)
    assert advice.offset_m == offset_m
    assert coach.tally.km == pytest.approx(0.0894, abs=1e-4)
    assert coach.tally.mean_offset_m == pytest.approx(abs(offset_m))


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("dt_s", [1 / 15, 1 / 200])
def test_it_takes_over_and_hands_back_gradually_at_any_frame_rate(coach, side, dt_s):
    rescue = advised(coach, straight(2.0 * side), 0.4 * side, 1.0, dt_s=dt_s)
    assert (rescue[-1].weight, rescue[-1].warning) == (1.0, True)
    assert rescue[-1].prediction.steering * side < -0.1
    after = advised(coach, straight(), 0.0, 8.0, dt_s=dt_s)
    changes = np.diff([0.0, *(advice.weight for advice in rescue + after)])
    assert changes.max() == pytest.approx(dt_s / TAKE_S)
    assert changes.min() == pytest.approx(-dt_s / GIVE_S)
    assert (after[-1].prediction, after[-1].warning) == (Prediction(0.0), False)
    assert (coach.tally.rescues, coach.tally.warnings) == (1, 1)
    assert coach.tally.share == pytest.approx(np.mean([one.weight > 0 for one in rescue + after]))


def test_a_driver_that_only_prefers_another_line_gets_the_wheel_back(coach):
    advised(coach, straight(2.0), 0.4, 0.5)
    weights = [one.weight for one in advised(coach, straight(), 0.2, 8.0, speed_mph=10.0)]
    assert sum(weights) * STEP_S == pytest.approx(LONGEST_WAIT_S + GIVE_S / 2, abs=0.2)
    assert weights[-1] == 0


@pytest.mark.parametrize("error_m", [0.1, 1.0])
def test_a_person_outranks_it_at_once(coach, error_m):
    advised(coach, straight(2.0), 0.4, 1.0)
    by_hand = advised(coach, straight(2.0, error_m), 0.4, 1.0, human=0.5)
    assert {(one.weight, one.prediction) for one in by_hand} == {(0.0, Prediction(0.4))}
    assert advised(coach, straight(), 0.0, STEP_S)[0].weight == 0


@pytest.mark.parametrize("own", [Prediction(math.nan), Prediction(0.4, math.inf)])
def test_a_drivers_fault_is_not_hidden(coach, own):
    advised(coach, straight(2.0), 0.4, 1.0)
    assert coach.advise(straight(2.0), 20.0, STEP_S, own).prediction is own
    assert advised(coach, straight(2.0), 0.4, 1.0)[-1].prediction.steering < 0


def test_with_no_road_in_sight_it_slows_the_car_and_does_not_steer(network):
    coach, grey = Told(drivers.of_network(network)), np.full((160, 320, 3), 128, np.uint8)
    for _ in range(30):
        advice = coach.advise(grey, 25.0, STEP_S, Prediction(0.1, throttle=1.0))
    assert (advice.road, advice.offset_m, advice.weight) == (None, None, 0.0)
    control = Pilot().follow(advice.prediction, 25 * MPS_PER_MPH, 0.0, 30 * MPS_PER_MPH).control
    assert control.steering == 0.1
    assert mph(control.wanted_mps) < 12
    assert "unsure of the road for 100.0% of the time" in str(Coached(**asdict(coach.tally)))


@pytest.mark.parametrize(
    ("offsets_m", "near_misses", "departures"),
    [
        ([0, 2.3, 0], 0, 0),
        ([0, 2.7, 2.4, 2.7, 0], 1, 0),
        ([0, -3.5, -2.8, -3.5, 0, 2.7, 0], 1, 1),
    ],
)
def test_each_brush_with_the_edge_counts_once(coach, offsets_m, near_misses, departures):
    for offset_m in np.interp(np.arange(0, len(offsets_m), 0.05), range(len(offsets_m)), offsets_m):
        advised(coach, straight(offset_m), 0.0, STEP_S, human=0.0)
    assert (coach.tally.near_misses, coach.tally.departures) == (near_misses, departures)


def test_a_standing_car_adds_nothing_to_the_models_share(coach):
    advised(coach, straight(2.9), 1.0, 5.0, speed_mph=0.0)
    assert coach.tally == Tally()
    assert str(Coached(**asdict(coach.tally))) == "The coach saw no driving."


def test_tallies_add_up_and_a_brief_rescue_still_shows():
    total = Tally() + Tally(km=9.0, driven_s=4000.0) + Tally(1, 1, 0, 1, 1.0, 100.0, 2.0)
    assert str(Coached(**asdict(total))).startswith(
        "The coach steered under 0.1% of the time over 10.00 km, in 1 rescue. "
        "It gave 1 warning, and saw 1 near miss and 0 departures."
    )


def test_it_warns_of_a_careless_drivers_departures_and_saves_it_from_them(scene):
    def careless(seen):
        return Prediction(0.0)

    alone, coached = (
        driven("", careless, Lap(scene, 25 * MPS_PER_MPH, laps=0.4), LATE, steers)
        for steers in (False, True)
    )
    assert len(alone.failures_s) == 5
    assert set(alone.caught(1)) == {True}
    assert alone.tally.departures in (4, 5)  # the drive ends at the fifth, before it is seen
    assert (coached.failures_s, coached.tally.departures) == ([], 0)
    assert 0.1 < coached.tally.share < 0.9
    assert np.median(coached.offset_errors_m) < 0.25
    assert json.loads(json.dumps(asdict(coached.tally)))["rescues"] > 1


@pytest.mark.slow
def test_it_leaves_good_drivers_alone_in_the_jungle(network):
    scene = Scene(3, TrackOptions("jungle"))
    for driver in drivers.of_network(network), keeping_right(1.5):
        drive = driven("", driver, Lap(scene, 20 * MPS_PER_MPH, laps=0.25), LATE, steers=True)
        assert (drive.clean, drive.tally.warnings, drive.tally.share) == (True, 0, 0.0)


def test_the_benchmark_counts_as_the_manual_says():
    times_s = np.arange(0.05, 30, 0.1)
    warned = ((times_s > 8.5) & (times_s < 9.5)) | ((times_s > 19.5) & (times_s < 22))
    failing = Drive(list(times_s), list(warned), failures_s=[2.0, 10.0, 20.0, 22.0, 29.0])
    assert failing.caught(1) == [True, True, False]  # those at 2 s and 22 s had no run-up
    assert failing.caught(2) == [True, False, False]
    nominal = replace(failing, failures_s=[])  # five of its seconds hold a warning
    assert f3([failing], [nominal], 1) == pytest.approx(2 / (2 + 0.1 * 5 + 0.9 * 1))


def test_being_wary_does_not_keep_it_wary():
    easing_out = replace(straight(2.1), heading_rad=-0.01)
    easing_out.centre_m[:, 0] -= 0.01 * STATIONS_M
    lane, speed_mps = LaneDeparture(), 20 * MPS_PER_MPH
    assert not lane.look(easing_out, speed_mps, 1.0, 0.0).warning
    assert lane.look(straight(2.9), speed_mps, 1.0, 0.0).danger
    seen = [lane.look(easing_out, speed_mps, 1.0, 0.0) for _ in range(round(WARY_S) + 5)]
    assert seen[5].danger and seen[50].danger
    assert not seen[-1].warning


@pytest.mark.slow
def test_score_counts_rescues_and_a_model_that_needs_them_is_not_good():
    options = {"tracks": 1, "conditions": "plain", "speed": 25}
    models = {"shipped": "shipped", "careless": lambda *_: 0.0}
    good, helped = copycar.score(models, coach=True, **options).models
    assert (good.rescues, good.interventions, good.grade) == (0, 0, "good")
    assert (helped.interventions, helped.grade) == (0, "bad")
    assert helped.worlds[0].first.to_json()["rescues"] == helped.rescues > 1
