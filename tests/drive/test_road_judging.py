"""Replay against the road, with the simulator's true labels."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.replay import recorded
from drive.car.annotation import YELLOW, annotated
from drive.car.outline import road_in_image
from drive.car.state import Control
from drive.car.units import MPS_PER_MPH
from drive.control import drivers
from drive.labelling.road_labels import Labels
from drive.replay.replayable import NothingToDrive, Replayable
from drive.replay.world import Replay
from drive.scoring import courses
from drive.scoring.entrants import Entrant
from drive.scoring.rules import QUICK, Rules
from drive.scoring.runs import score_world
from drive.sim.camera_pose import Body
from drive.sim.world import Lap, LapStart
from model import runtime
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING
from tests.truth import road_seen


def lap_through_corner(scene, speed_mph, length_m=300):
    speed_mps = speed_mph * MPS_PER_MPH
    start = LapStart(scene.track.dirt_m[0] - 150, speed_mps=speed_mps)
    return Lap(scene, speed_mps, length_m / scene.track.length_m, start, step_s=0.1)


@pytest.fixture(scope="module")
def weaving(scene, tmp_path_factory):
    """A person who uses the whole road."""
    recording, truth, departures = recorded(
        lap_through_corner(scene, 30), tmp_path_factory.mktemp("weaving"), weave_m=2.7
    )
    assert np.abs(truth.offset_m).max() > 2.1 and not departures
    return recording, truth


@pytest.fixture(scope="module")
def blind_run(scene, tmp_path_factory):
    """The server's recording of a model that always steers a little to the right."""
    lap, blind = lap_through_corner(scene, 15), drivers.of_function(lambda *_: 0.06)
    return recorded(lap, tmp_path_factory.mktemp("blind"), model=blind)


@pytest.fixture(scope="module")
def good():
    return Entrant.of_network("shipped", runtime.load(None, "steering"))


def run_of(entrant, recording, labels, speed_mph=None):
    replayable = Replayable(recording, (lambda _: labels) if labels else None)
    course = courses.of_replayable("lap", replayable, speed_mph and speed_mph * MPS_PER_MPH)
    return score_world(entrant, course, QUICK).first


def steering(value):
    return Entrant.of_function("blind", lambda *_: value)


def test_a_good_model_is_not_charged_for_the_drivers_line(weaving, good):
    recording, truth = weaving
    assert run_of(good, recording, None).interventions > 0
    on_road = run_of(good, recording, truth)
    assert on_road.interventions == 0
    assert on_road.offset_m < 0.6 < np.abs(truth.offset_m).mean()


def test_a_departure_is_a_wheel_over_the_edge(weaving):
    recording, truth = weaving
    departures = run_of(steering(0.03), recording, truth).departures
    assert len(departures) > 3
    for one in departures:
        edge_m = max(truth.half_width_m[one.place] - 1, abs(truth.offset_m[one.place]))
        assert edge_m < abs(one.offset_m) < edge_m + 1.2


def test_a_persons_own_line_is_never_a_departure(weaving):
    recording, truth = weaving
    narrow = replace(truth, half_width_m=np.abs(truth.offset_m) + 0.1)
    logged = iter(recording.steering)
    person = Entrant.of_function("person", lambda *_: (next(logged), 1.0))
    assert run_of(person, recording, narrow, speed_mph=30).interventions == 0


def test_it_drives_as_fast_as_was_recorded_or_as_the_server_is_told(weaving):
    def speeds(steering, *labels_and_speed):
        seen = []
        entrant = Entrant.of_function("", lambda _, speed_mph: seen.append(speed_mph) or steering)
        run = run_of(entrant, weaving[0], *labels_and_speed)
        return np.array(seen), run

    assert speeds(0.0, weaving[1])[0] == pytest.approx(weaving[0].speed_mph[:-1])
    usual, run = speeds(0.0, weaving[1], 15)
    assert usual.max() == 15 and run.seconds == pytest.approx(run.km / 15 / 1.609344 * 3600, 0.01)
    assert speeds(0.0, weaving[1], 20)[0].max() == 20
    assert speeds(1.0, weaving[1], 15)[0][-1] == 7.5  # as the pilot slows at full lock
    assert speeds(0.0, None)[0] == pytest.approx(weaving[0].speed_mph[:-1])


def test_the_road_that_is_found_in_haste_is_nearly_the_same(weaving):
    recording, truth = weaving
    found = courses._road_in_haste(recording)
    assert np.abs(found.offset_m - truth.offset_m).max() < 0.3
    assert np.abs(found.half_width_m - truth.half_width_m).max() < 0.3


def test_lock_that_the_tyres_cannot_follow_does_not_bend_the_road(weaving):
    def offset_m(tap, calibrated=False):
        """Of a car that goes straight on, just after the recorded one's tap."""
        log = weaving[0].take(slice(8))
        log = replace(log, steering=tap * (log.rows == 2), speed_mph=np.full(8, 30.0))
        world = Replay(Replayable(replace(log, rig=replace(log.rig, calibrated=calibrated))))
        while not world.finished:
            world.step(Control(0.0))
        return world.now.offset_m

    assert offset_m(1.0) == pytest.approx(offset_m(0.6)) and offset_m(0.6) < offset_m(0.2) < 0
    # A toy car that is taken for a full-size one corners at several g.
    assert offset_m(1.0, calibrated=True) < 2 * offset_m(1.0)


def test_rows_that_cannot_be_made_out_are_left_out_and_counted(weaving, monkeypatch):
    recording, truth = weaving
    offset_m = truth.offset_m.copy()
    offset_m[50:80], offset_m[120:125] = np.nan, 9.0
    monkeypatch.setattr(
        courses.road_labels, "road_under", lambda _: replace(truth, offset_m=offset_m)
    )
    (course,) = courses.of_recordings([recording], Rules()).courses
    assert course.replayable.left_out == 35
    assert not np.isin(course.replayable.rows, [*range(49, 80), *range(119, 125)]).any()
    with pytest.raises(NothingToDrive, match="cannot be made out anywhere"):
        Replayable(recording, lambda _: Labels(*np.full((3, len(recording)), np.nan)))


def test_a_models_own_run_shows_its_departures_and_clears_a_good_model(blind_run, good):
    recording, truth, departures = blind_run
    assert recording.served and departures > 8
    assert run_of(steering(0.06), recording, truth).interventions == pytest.approx(
        departures, abs=2
    )
    assert run_of(good, recording, truth).interventions == 0


def test_a_models_own_line_is_refused_as_a_reference(blind_run):
    with pytest.raises(NothingToDrive, match="own line is no reference"):
        Replayable(blind_run[0])
    mixed = replace(blind_run[0], by_model=np.arange(len(blind_run[0])) >= 100)
    assert Replayable(mixed).rows.max() == 98


def test_a_recovery_clip_is_a_reference(scene, tmp_path, good):
    speed_mps = 15 * MPS_PER_MPH
    lap = Lap(
        scene, speed_mps, 60 / scene.track.length_m, LapStart(50, 2.2, 0.0, speed_mps), step_s=0.1
    )
    recording, truth, _ = recorded(lap, tmp_path)
    assert run_of(good, recording, truth).interventions == 0
    assert run_of(steering(0.05), recording, truth).interventions > 0


@pytest.mark.parametrize("rig", [UNITY_TRAINING, UNITY_AUTONOMOUS])
def test_the_drawn_road_lies_where_the_camera_model_puts_it(scene, rig):
    straightest = int(np.abs(np.convolve(scene.track.curvatures, np.ones(40), "valid")).argmin())
    along_m = straightest * scene.track.step_m + 5
    road = road_seen(scene.track, Body(scene.track.pose_at(along_m - 2.6), along_m), rig)
    left, line, right = road_in_image(road)
    below_px = left[-4, 1] - rig.camera.horizon_row
    # The camera is 1.27 m up, so each row below the horizon adds 1/1.27 pixels for each metre.
    assert right[-4, 0] - left[-4, 0] == pytest.approx(
        2 * road.half_width_m * below_px / 1.27, 0.06
    )
    assert line[-4, 0] == pytest.approx(160, abs=8)
    image = annotated(np.zeros((160, 320, 3), np.uint8), rig, 0.0, "", road=road)
    x, y = ((right[-4] + 0.5) * 2).astype(int)
    assert tuple(image[y, x]) == YELLOW
