"""What the built-in car does, and how the expert and the planner drive it."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import car as against_logs
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH, mph
from drive.closed_loop.loop import Condition, Loop, Run
from drive.control.pilot import Pilot
from drive.control.plan import planned_mps
from drive.control.pursuit import steer_along
from drive.log.path import drives
from drive.log.reader import open_recordings
from drive.sim.car import Car
from drive.sim.expert import Expert, reference_lap_s
from drive.sim.layouts import make_track
from drive.sim.track import Track, blur, evenly
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap, LapStart
from model.prediction import STATIONS_M, Prediction
from model.rig import UNITY_TRAINING
from tests.truth import road_seen

ALONG_M = np.arange(0, 300, 0.5)


def straight(heights_m=0.0, **shape):
    return Track(1j * ALONG_M, heights_m, closed=False, **shape)


def hairpin(radius_m=10.0):
    """A straight of 100 m, half a circle to the right, and a straight back."""
    arc = radius_m * (1 - np.exp(-1j * np.linspace(0, math.pi, 200)))
    return Track(evenly(np.array([-100j, *arc, 2 * radius_m - 60j]), False), closed=False)


def undrawn(track):
    return SimpleNamespace(
        track=track, track_options=TrackOptions(), rig=UNITY_TRAINING, view=lambda *_: None
    )


def seen_from(track, along_m):
    car = Car(track)
    car.place(along_m)
    return road_seen(track, car.body, UNITY_TRAINING)


def planned_mph(road, ceiling_mph, speed_mph, steering):
    return mph(planned_mps(road, ceiling_mph * MPS_PER_MPH, speed_mph * MPS_PER_MPH, steering))


def test_the_car_tops_out_brakes_and_then_reverses():
    car = Car(straight())
    car.drive(Control(0, 1), 5)
    assert mph(abs(car.speed_mps)) == pytest.approx(30)
    car.drive(Control(0, -1), 1)
    assert 30 - mph(abs(car.speed_mps)) == pytest.approx(16.4, abs=1)  # real logs show 7.35 m/s²
    car.drive(Control(0, -1), 4)
    assert car.speed_mps < -1


@pytest.mark.parametrize(
    ("speed_mph", "throttle", "logged_mps2"),
    [(4.5, 1, 4.9), (24, 1, 4.2), (4.5, 0, -0.2), (24, 0, -1.1)],
)
def test_the_engine_and_drag_match_the_medians_of_real_lake_logs(speed_mph, throttle, logged_mps2):
    car = against_logs.level_car()
    car.speed_mps = before_mps = speed_mph * MPS_PER_MPH
    car.drive(Control(0, throttle), 0.1)
    assert (car.speed_mps - before_mps) / 0.1 == pytest.approx(logged_mps2, rel=0.06)


def test_a_stopped_car_rolls_back_and_the_brake_pedal_speeds_it_up():
    free, braked = Car(straight(0.2 * ALONG_M)), Car(straight(0.2 * ALONG_M))
    for car, throttle in (free, 0), (braked, -1):
        car.place(200)
        car.drive(Control(0, throttle), 2)
    assert free.speed_mps == pytest.approx(-3.5, abs=0.1)  # g sin(11.3°) for 2 s, less drag
    assert free.along_m < 197
    assert mph(abs(braked.speed_mps)) > mph(abs(free.speed_mps)) + 5


@pytest.mark.parametrize(("grade", "holds"), [(0.15, True), (0.18, False)])
def test_reverse_holds_only_a_mild_descent(grade, holds):
    car = Car(straight(-grade * ALONG_M))
    car.place(100)
    car.drive(Control(0, -1), 3)
    assert (car.speed_mps <= 0) == holds


def test_the_body_dives_under_braking_and_leans_out_of_a_turn():
    car = Car(straight())
    car.speed_mps = 13.0
    car.drive(Control(0.3, -0.02), 0.5)
    assert car.pitch_rad < -0.001
    assert car.roll_rad < -0.001


def radius_m(track, speed_mph, steering=0.6, throttle=0.0):
    car = Car(track)
    for _ in range(40):
        car.pose, car.speed_mps = track.pose_at(150), speed_mph * MPS_PER_MPH
        car.along_m = 150
        car.drive(Control(steering, throttle), 0.02)
    return car.speed_mps / car.yaw_rate


def test_the_car_understeers_at_speed_more_so_on_the_brakes_or_a_crest_and_less_on_a_bank():
    level = radius_m(straight(), 30)
    assert radius_m(straight(), 10) == pytest.approx(2.87 / math.tan(math.radians(15)), rel=0.02)
    assert level == pytest.approx((30 * MPS_PER_MPH) ** 2 / 11.15, rel=0.03)
    assert radius_m(straight(), 30, throttle=-1) > 1.15 * level
    assert radius_m(straight(-((ALONG_M - 151) ** 2) / 100), 30) > 1.3 * level
    assert radius_m(straight(banks=-0.1), 30) < 0.95 * level


@pytest.mark.parametrize(("speed_mph", "leaves"), [(20, False), (30, True)])
def test_too_fast_into_a_hairpin_leaves_the_road(speed_mph, leaves):
    lap = Lap(undrawn(hairpin()), start=LapStart(speed_mps=speed_mph * MPS_PER_MPH))
    loop, expert = Loop(lap), Expert(lap.scene.track)
    while not lap.finished and not loop.interventions:
        loop.send(Control(expert.control(lap.car).steering, speed_mph / 120))
        loop.advance()
    assert bool(loop.interventions) == leaves
    assert all(100 < one.place < 135 and one.offset_m < 0 for one in loop.interventions)


def test_a_departure_is_judged_by_the_width_of_the_road_there():
    lap = Lap(undrawn(straight(half_widths_m=5 - ALONG_M / 100)), start=LapStart(0, 2.5))
    loop = Loop(lap)
    loop.send(Control(0, 1))
    while not lap.finished:
        loop.advance()
    assert [one.place for one in loop.interventions] == [150]


def test_the_mean_offset_leaves_out_the_time_that_the_car_stands():
    loop = Loop(Lap(undrawn(straight()), start=LapStart(0, 2)))
    for throttle in [0] * 50 + [1] * 10:
        if throttle:
            loop.world.recentre()
        loop.advance(Control(0, throttle))
    assert (loop.max_offset_m, loop.mean_offset_m) == pytest.approx((2, 0))


@pytest.mark.parametrize(
    "track_options", [TrackOptions(hard=True), TrackOptions("jungle"), TrackOptions("mountain")]
)
def test_the_expert_brakes_for_corners_and_holds_the_centre(track_options):
    lap = Lap(undrawn(make_track(2, track_options)))
    loop = Loop(lap)
    assert min(one.throttle for one in Expert(lap.scene.track).drive(lap, loop)) < -0.005
    assert loop.max_offset_m < 1
    assert 1 < lap.lap_times_s[0] / (lap.scene.track.length_m / (30 * MPS_PER_MPH)) < 1.15


def test_the_car_turns_as_the_real_one_does(real_data):
    (recording,) = open_recordings([real_data("lake-train")])
    drive = recording.take(max(drives(recording), key=lambda rows: rows.stop - rows.start))
    seen, ours, _ = against_logs.turning(drive).T
    assert np.corrcoef(seen, ours)[0, 1] > 0.97
    assert seen @ ours / (ours @ ours) == pytest.approx(1, abs=0.12)


def test_the_plan_slows_before_a_corner_and_never_passes_the_ceiling():
    far, near, within = (planned_mph(seen_from(hairpin(), at), 30, 30, 0) for at in (60, 92, 105))
    assert far == 30
    assert within < near < 25
    assert (within * MPS_PER_MPH) ** 2 / 10 == pytest.approx(8, abs=1)
    assert planned_mph(seen_from(hairpin(), 105), 4, 4, 0) == 4


def test_the_plan_slows_before_a_blind_crest_but_not_before_a_dip():
    ridge = blur(-0.2 * np.abs(ALONG_M - 150), 3.0, closed=False).real
    assert planned_mph(seen_from(straight(ridge), 138), 30, 30, 0) < 25
    assert planned_mph(seen_from(straight(-ridge), 138), 30, 30, 0) == 30


def test_the_plan_slows_for_doubt_the_more_the_nearer_it_is():
    road = seen_from(straight(), 100)
    far, near, lost = (
        planned_mph(replace(road, error_m=np.where(from_m <= STATIONS_M, error_m, 0)), 30, 30, 0)
        for from_m, error_m in ((17, 3), (7, 3), (0, math.nan))
    )
    assert 30 > far > near > lost > 0


def test_only_a_driver_that_sees_the_road_is_slowed_ahead_of_a_corner():
    def wanted_mph(prediction):
        top_mps = 30 * MPS_PER_MPH
        return mph(Pilot().follow(prediction, top_mps, 0, top_mps).control.wanted_mps)

    assert wanted_mph(Prediction(0.0, road=seen_from(hairpin(), 92))) < 25
    assert wanted_mph(Prediction(0.0)) == 30


@pytest.mark.parametrize("road", ["jungle", "hairpin"])
def test_with_the_true_road_the_pilot_is_nearly_as_fast_as_the_expert(road):
    lap = Lap(undrawn(hairpin() if road == "hairpin" else make_track(5, TrackOptions("jungle"))))

    def driver(seen):
        road = road_seen(lap.scene.track, lap.car.body, UNITY_TRAINING)
        return Prediction(steer_along(road, seen.speed_mps), road=road)

    run = Run(lap, driver, Condition(delay_s=0.1))
    list(run.steps())
    assert not run.interventions
    assert lap.lap_times_s[0] < 1.1 * reference_lap_s(lap.scene)
