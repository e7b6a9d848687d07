"""The closed loop, on a recording and on a world whose answers are known in closed form."""

import math
from dataclasses import replace

import numpy as np
import pytest

from drive.car.state import Pose
from drive.closed_loop.conditions import Condition
from drive.closed_loop.loop import Loop, Run
from drive.closed_loop.world import Moment
from drive.control import drivers
from drive.log.path import drives
from drive.log.reader import open_recordings
from drive.replay.replayable import Replayable
from drive.replay.world import Replay
from drive.scoring.courses import Course, of_replayable
from drive.scoring.entrants import Entrant
from drive.scoring.rules import Rules
from drive.scoring.runs import ScoredRun, score_world
from model import runtime
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING

PLAIN = Rules(("plain",), "line")
BONNET_ROW = UNITY_TRAINING.camera.bonnet_row


@pytest.fixture(scope="module")
def replayable(recording):
    return Replayable(open_recordings([recording])[0])


@pytest.fixture(scope="module")
def course(replayable):
    return of_replayable("corner", replayable)


@pytest.fixture(scope="module")
def shipped():
    return Entrant.of_network("shipped", runtime.load(None, "steering"))


def scored(function, course, rules=PLAIN):
    return score_world(Entrant.of_function("function", function), course, rules)


def test_the_recorded_steering_keeps_the_car_on_the_recorded_path(replayable, course):
    steering = iter(replayable.recording.steering)
    run = scored(lambda *_: next(steering), course, replace(PLAIN, details=False)).first
    assert (run.interventions, run.autonomy) == (0, 1)
    assert run.offset_m < 1e-9
    assert run.km == pytest.approx(0.4, abs=0.01)


def test_not_steering_fails_in_the_corner(replayable, course):
    world = scored(lambda *_: 0.0, course)
    sharpest = int(np.abs(replayable.recording.steering).argmax())
    assert min(abs(row - sharpest) for row in world.first.failed_at) < 10
    assert world.interventions_1m > world.interventions > 2
    assert world.first.autonomy == max(0, 1 - 6 * world.interventions / world.first.seconds)


def test_the_bonnet_gives_nothing_away(replayable, course):
    world = Replay(replayable)
    centred = world.frame(world.rig.camera)
    world.push(0.9)
    assert (world.frame(world.rig.camera)[BONNET_ROW:] == centred[BONNET_ROW:]).all()
    assert (world.frame(world.rig.camera)[:BONNET_ROW] != centred[:BONNET_ROW]).mean() > 0.3
    assert scored(lambda f, _: f[BONNET_ROW:, :160].mean() / 255, course).open_loop.corrects == 0


def test_a_model_sees_the_autonomous_camera_whichever_camera_recorded(replayable):
    """A training frame's scene is raised by 4.5 rows, and a served one is there already."""

    def error(replayable, rows_up):
        recorded = replayable.image(0, 0).astype(float)
        low, high = math.floor(rows_up), math.ceil(rows_up)
        expected = (recorded[low : low + 120] + recorded[high : high + 120]) / 2
        return np.abs(Loop(Replay(replayable)).frame()[:120] - expected).mean()

    served = Replayable(replace(replayable.recording, served=True, rig=UNITY_AUTONOMOUS))
    assert error(replayable, 4.5) < 0.6 < 3 < error(replayable, 0)
    assert error(served, 0) < 0.6 < 3 < error(served, 4.5)


def test_a_real_model_corrects_and_settles(course, shipped):
    world = score_world(shipped, course, PLAIN)
    assert world.interventions == 0
    assert 0.3 < world.settle_s < 4
    assert world.overshoot < 0.3
    assert world.open_loop.corrects > 0.95  # chance is a half


def test_runs_on_several_threads_score_as_they_do_one_by_one(replayable, shipped):
    course = of_replayable("part", Replayable(replayable.recording.take(slice(60, 260))))
    rules = Rules(("delay", "dark"), "line", delay_s=0.05)
    threaded = score_world(shipped, course, rules)
    alone = score_world(Entrant("function", shipped.driver), course, rules)
    assert threaded.settle_s
    assert replace(threaded, seen_share=0.0) == alone


def test_near_misses_are_those_of_a_whole_run_with_less_room(course):
    entrant = Entrant.of_function("leaning", lambda *_: 0.01)
    tight = ScoredRun(entrant, course, PLAIN, "plain")
    tight.run.margin_m = 1.0
    list(tight.steps())
    assert score_world(entrant, course, PLAIN).interventions_1m == tight.score().interventions > 5


class Rail:
    """A world in which the steering is the sideways speed, and the frame is the offset."""

    step_s, target_mps, stalled, has_engine = 0.1, 4, False, False
    rig = UNITY_AUTONOMOUS

    def __init__(self):
        self.offset_m, self.applied = 0.0, ()

    @property
    def now(self):
        steps, room_m = len(self.applied), 2 - abs(self.offset_m)
        return Moment(steps / 10, steps, self.offset_m, 4, 0, room_m, Pose())

    finished = property(lambda self: len(self.applied) >= 200)

    def frame(self, camera):
        return np.array(self.offset_m)

    def step(self, control):
        self.applied += (control.steering,)
        self.offset_m += control.steering * self.step_s

    def push(self, right_m):
        self.offset_m += right_m

    def recentre(self):
        self.offset_m = 0.0


def test_settling_time_matches_the_closed_form():
    rail = Course("rail", Rail, 200)
    world = scored(lambda offset_m, _: -offset_m, rail)
    assert world.settle_s == pytest.approx(math.log(0.2) / math.log(0.9) / 10, abs=0.1)
    assert world.overshoot == 0
    assert scored(lambda *_: 0.0, rail).settle_s == math.inf
    late = replace(PLAIN, delay_s=0.9)
    assert scored(lambda offset_m, _: -offset_m, rail, late).overshoot > 0.3


def test_a_delay_need_not_be_whole_steps():
    commands = iter([0, 0, 1, 1, 1, 1])
    run = Run(Rail(), drivers.of_function(lambda *_: next(commands)), Condition(delay_s=0.25))
    for _ in range(6):
        run.step()
    assert run.world.applied == pytest.approx((0, 0, 0, 0, 0.5, 1))


def test_stops_and_reversing_are_not_drives(replayable):
    speeds = [8, 8, 8, 8, 0, 0, 1.5, 2.5, 3.5, 3, 0.5, 2, 4, 6]
    part = replayable.recording.take(slice(len(speeds)))
    brake = np.array([0] * 5 + [1] * 4 + [0] * 5)
    part = replace(part, speed_mph=np.array(speeds, float), brake=brake, throttle=1 - brake)
    assert drives(part) == [slice(0, 4), slice(11, 14)]
