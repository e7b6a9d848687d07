"""The pilot, driving the car that has Unity's brakes and reverse, on slopes."""

import math
import random

import numpy as np
import pytest

from benchmarks.stopping import JITTER_MPH, OBSTACLES, STOP, Slope, spare_throttle
from drive.car.state import BadTelemetry, Control, Telemetry, clamp
from drive.car.units import MPS_PER_MPH, mph
from drive.control import drivers
from drive.control.pilot import Pilot
from model.prediction import Prediction
from model.rig import UNITY_TRAINING
from tests.truth import road_seen

BROKEN = Prediction(math.nan)
TEN, FIFTEEN = 10 * MPS_PER_MPH, 15 * MPS_PER_MPH
GRINDING_MPH = [JITTER_MPH, 0.01, 0.2, 1.5]


@pytest.mark.parametrize("speed_mph", [8, 12, 20])
def test_a_speed_that_has_frozen_is_never_answered_with_throttle(speed_mph):
    pilot, speeds = Pilot(), speed_mph + np.random.default_rng(0).uniform(0, JITTER_MPH, 260)
    controls = [
        pilot.follow(
            Prediction(0.0), speed * MPS_PER_MPH, frame / 30, FIFTEEN * (frame < 60)
        ).control
        for frame, speed in enumerate(speeds)
    ]
    assert max(control.throttle for control in controls[60:]) <= 0


def test_a_held_car_that_is_driven_away_by_hand_is_not_at_rest():
    pilot, rng = Pilot(), np.random.default_rng(0)
    for frame in range(120):
        pilot.follow(Prediction(0.0), rng.uniform(0, 0.01), frame / 30, 0.0)
    assert pilot.at_rest
    pilot.follow(Prediction(0.0), 9.0, 6.0, 0.0)
    assert not pilot.at_rest


def any_case(seed):
    """Not from Hypothesis, whose examples change with the modules that happen to be loaded."""
    rng = random.Random(seed)

    def order():
        what = rng.choice([rng.choice(["stop", "fault"]), rng.uniform(1, 8), rng.uniform(8, 30)])
        return what, rng.choice([16.0, rng.uniform(0.2, 5)])

    return (
        rng.choice([rng.uniform(-0.25, 0.25), rng.choice([-0.25, -0.18, 0.0, 0.16, 0.25])]),
        rng.randint(8, 60),
        rng.choice([0.0, 0.2, rng.uniform(0, 0.2)]),
        rng.uniform(1, 30),
        [order() for _ in range(rng.randint(1, 4))],
        rng.choice([0, JITTER_MPH, 0.002]),
        rng.choice([None, rng.choice(list(OBSTACLES))]),
        rng.choice(GRINDING_MPH),
    )


CREEPING_INTO_A_WALL = pytest.param(
    (0.11306379291396845, 15, 0.0, 1.0, [("stop", 16.0)], 0, "wall", 0.01),
    marks=pytest.mark.xfail(reason="it is left 0.14 of throttle beyond the climb's need"),
)


@pytest.mark.parametrize("case", [*map(any_case, range(150)), CREEPING_INTO_A_WALL])
def test_any_orders_on_any_slope(case):
    grade, hz, delay_s, first_mph, orders, jitter_mph, obstacle, grinding_mph = case
    slope = Slope(grade, hz, delay_s, jitter_mph)
    speeds = slope.drive(2, first_mph)
    assert speeds[-1] > 0
    held = False
    for order, seconds in orders:
        before_mph, halting = speeds[-1], order in ("stop", "fault")
        if order == "fault":
            speeds = slope.drive(seconds, 15, BROKEN)
        else:
            speeds = slope.drive(seconds, STOP if halting else order)
        assert speeds.min() > min(before_mph, 0) - 1.5  # it never sets off backwards
        if halting and held:
            assert np.abs(speeds).max() < 1.5
        if seconds == 16:
            assert speeds[-200:] == pytest.approx(
                0 if halting else order, abs=1.5 if halting else 2
            )
        held = halting and (held or seconds == 16)
    if obstacle:
        slope.block(obstacle, grinding_mph)
        slope.drive(3, first_mph)
        slope.park()
        assert spare_throttle(slope.pilot.parting().throttle, grade) < 0.1


@pytest.mark.parametrize("grinding_mph", GRINDING_MPH)
@pytest.mark.parametrize("run_up_s", [0, 6])
@pytest.mark.parametrize("obstacle", ["wall", "kerb", "wedge"])
def test_a_car_that_is_held_on_the_level_is_left_no_throttle(obstacle, run_up_s, grinding_mph):
    slope = Slope()
    slope.drive(run_up_s, 25)
    slope.block(obstacle, grinding_mph)
    slope.drive(5, 25)
    assert slope.park() < 6
    assert slope.pilot.parting().throttle == slope.throttle == 0
    slope.free()
    assert np.abs(slope.drive(10, STOP)).max() < 0.5
    assert slope.drive(6)[-1] == pytest.approx(15, abs=0.5)


@pytest.mark.parametrize("grinding_mph", GRINDING_MPH)
@pytest.mark.parametrize("grade", [-0.2, -0.08, 0.08, 0.2])
@pytest.mark.parametrize("obstacle", ["wall", "wedge"])
def test_stop_catches_a_car_that_comes_free_on_a_slope(obstacle, grade, grinding_mph):
    slope = Slope(grade)
    slope.drive(5)
    slope.block(obstacle, grinding_mph)
    slope.drive(3)
    slope.drive(8, STOP)
    assert spare_throttle(slope.throttle, grade) < 0.1
    slope.free()
    speeds = np.abs(slope.drive(15, STOP))
    assert speeds.max() < 6.5  # the brakes only work above 5 mph
    assert speeds[-200:].max() < 0.5


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_number_that_is_not_finite_never_becomes_a_command(bad):
    def control(prediction=None, speed_mps=TEN, target_mps=FIFTEEN, human=None):
        pilot = Pilot()
        pilot.follow(Prediction(0.1), TEN, 0, FIFTEEN)
        return pilot.follow(
            prediction or Prediction(0.1), speed_mps, 0.1, target_mps, human
        ).control

    car = Slope().car
    road = road_seen(car.track, car.body, UNITY_TRAINING)
    road.centre_m[-1] = bad
    assert control(Prediction(0.5, road=road)) == Control(0.1, 0.0)
    assert control(Prediction(bad)) == control(Prediction(0.5, bad)) == Control(0.1, 0.0)
    assert control(speed_mps=bad) == Control(0.1, 0.0)
    assert control(human=bad).steering == 0.1
    assert control(target_mps=bad) == control(target_mps=STOP)
    assert clamp(math.nan) == 0


@pytest.mark.parametrize("grade", [-0.25, -0.16, 0, 0.16, 0.25])
def test_stop_holds_and_go_moves_off_forwards(grade):
    slope = Slope(grade)
    slope.drive(8, 25)
    assert np.abs(slope.drive(20, STOP)[-700:]).max() < 0.5
    speeds = slope.drive(8)
    assert speeds.min() > -0.2
    assert speeds[-1] == pytest.approx(15, abs=0.3)


def test_a_crawl_from_rest_climbs_the_steepest_ramp():
    speeds = Slope(0.22).drive(8, 3)
    assert speeds.min() > -1.5  # the engine takes a second to reach its strength
    assert speeds[200:] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("grade", [0.16, 0.25])
def test_a_cold_start_under_stop_is_not_reversed_down_a_steep_climb(grade):
    assert Slope(grade, hz=8, delay_s=0.2).drive(8, STOP).min() > -2


@pytest.mark.parametrize("hz", [8, 10, 12, 20])
def test_the_brakes_are_locked_on_a_descent_that_reverse_cannot_hold(hz):
    slope = Slope(-0.18, hz, delay_s=0.19)
    slope.drive(5, 12)
    assert slope.park() < 10
    slope.car.drive(slope.pilot.parting(), 20)
    assert slope.car.speed_mps == 0


def test_reverse_is_not_eased_while_it_slowly_stops_the_car():
    slope = Slope(-0.146, hz=29, delay_s=0.024)
    slope.drive(4, 3)
    assert np.abs(slope.drive(16, STOP)[400:]).max() < 1


def test_a_car_that_drifts_back_from_a_wall_is_caught():
    slope = Slope(0.02)
    slope.block("wall", 1.5)
    slope.drive(3)
    assert slope.drive(20, STOP).min() > -1.5


def test_a_car_that_is_found_rolling_back_is_caught():
    slope = Slope(0.2)
    slope.car.speed_mps = -6.0
    assert np.abs(slope.drive(10, STOP)[-200:]).max() < 1


@pytest.mark.parametrize("grade", [-0.25, -0.12, -0.05, 0, 0.05, 0.25])
def test_the_parting_command_keeps_the_car_still(grade):
    slope = Slope(grade)
    slope.drive(6, 25)
    assert slope.pilot.parting().throttle == 0
    while not slope.pilot.at_rest:
        slope.drive(0.1, STOP)
        assert slope.car.time_s < 6 + 8
    parting = slope.pilot.parting()
    assert grade or parting.throttle == 0
    slope.car.drive(parting, 60)
    assert abs(mph(slope.car.speed_mps)) < 1


@pytest.mark.parametrize("hz", [8, 60])
@pytest.mark.parametrize("target_mph", [4, 15, 28])
def test_speed_settles_alike_at_any_frame_rate(hz, target_mph):
    speeds = Slope(hz=hz).drive(12, target_mph)
    assert speeds[-1] == pytest.approx(target_mph, abs=0.3)
    assert max(speeds) < target_mph + 2.5


def test_sharp_curves_are_taken_more_slowly():
    assert Slope().drive(12, 20, Prediction(0.8))[-1] < 14


def test_locked_brakes_are_freed():
    slope = Slope()
    slope.car.speed_mps = 5.2 * MPS_PER_MPH
    slope.car.drive(Control(0, -1), 0.02)
    slope.car.drive(Control(0, 1), 3)
    assert slope.car.speed_mps == 0
    assert slope.drive(10)[-1] > 12


def test_a_drivers_own_throttle_is_used_but_stop_and_faults_outrank_it():
    slope, eager = Slope(-0.25), Prediction(0.0, 1.0)
    assert slope.drive(6, 10, eager)[-1] == pytest.approx(30)
    assert slope.drive(10, STOP, eager)[-1] == 0
    assert slope.drive(3, 10, Prediction(0.0, 0.0))[-1] > 10  # it rolls, so the brakes are free
    assert slope.drive(10, 10, Prediction(0.0, math.inf))[-1] == 0


@pytest.mark.parametrize("fault", ["cut", "nan"])
def test_a_fault_holds_the_wheel_and_coasts_before_it_brakes(jpeg, fault):
    pilot = Pilot()
    pilot.follow(Prediction(0.1), FIFTEEN, 0, FIFTEEN)
    frame, steering = (jpeg[:500], 0.9) if fault == "cut" else (jpeg, math.nan)
    driver = drivers.of_function(lambda *_: steering)
    first, *_, last = (
        pilot.decide(Telemetry(frame, FIFTEEN), at / 10, driver, FIFTEEN) for at in range(1, 9)
    )
    assert first.control == Control(0.1, 0.0)
    assert last.control.steering == 0.1
    assert last.control.throttle < 0


def test_without_a_speed_there_is_no_braking_as_it_could_be_reversing():
    pilot = Pilot()
    throttles = {
        pilot.decide(BadTelemetry("x"), at / 10, None, FIFTEEN).control.throttle for at in range(50)
    }
    assert throttles == {0.0}


def test_simulated_time_replaces_the_wall_clock(jpeg):
    def throttle(wall_step_s):
        pilot, driver = Pilot(), drivers.of_function(lambda *_: 0)
        for at in range(20):
            telemetry = Telemetry(jpeg, (12 + at / 20) * MPS_PER_MPH, time_s=at / 10)
            decision = pilot.decide(telemetry, at * wall_step_s, driver, FIFTEEN)
        return decision.control.throttle

    assert throttle(0.001) == pytest.approx(throttle(5))
    assert throttle(5) > 0.4
