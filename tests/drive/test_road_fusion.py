"""Combining sightings of a road, where the simulator knows the truth."""

from dataclasses import replace

import numpy as np
import pytest

from drive.car.state import Pose
from drive.car.units import MPS_PER_MPH
from drive.car.vehicle import curvature_from_steering, turn
from drive.control.pursuit import steer_along
from drive.labelling import road_fusion
from drive.log.reader import open_recordings
from drive.sim.camera_pose import Body
from drive.sim.layouts import make_track
from drive.sim.track_options import TrackOptions
from model.prediction import ROAD, STATIONS_M, Road
from model.rig import UNITY_TRAINING
from tests.truth import road_seen

ROWS, MPH, STEP_S = 300, 20.0, 0.1
RIG, MPS = UNITY_TRAINING, MPH * MPS_PER_MPH


def numbers(road):
    return tuple(getattr(road, name) for name in ROAD.names)


@pytest.fixture(scope="module")
def driven(recording):
    """A weaving drive on a twisting track, and the true road from each camera."""
    track = make_track(3, TrackOptions(hard=True))
    pose, along_m, yaw_rate, steering, seen = track.pose_at(100), 102.6, 0.0, [], []
    for row in range(ROWS):
        roads = [road_seen(track, Body(pose, along_m), RIG, one) for one in RIG.cameras]
        seen.append([numbers(road) for road in roads])
        line_m = np.full(len(STATIONS_M), 1.5 * np.sin(row / 15))
        steering.append(steer_along(replace(roads[0], line_m=line_m), MPS))
        curvature = curvature_from_steering(steering[-1], RIG.vehicle)
        pose, yaw_rate = turn(pose, yaw_rate, curvature, MPS, STEP_S, RIG.vehicle)
        along_m, _ = track.locate(pose.moved(ahead_m=2.6), along_m)
    log = open_recordings([recording])[0].take(slice(ROWS))
    columns = {"time_s": np.arange(ROWS) * STEP_S, "speed_mph": np.full(ROWS, MPH)}
    return replace(log, steering=np.array(steering), **columns), np.array(seen, ROAD)


def noisy(roads, error_m):
    roads = roads.copy()
    roads["error_m"] = error_m
    roads["centre_m"][..., 0] += np.random.default_rng(0).normal(0, roads["error_m"])
    return roads


def sideways_m(ours, truth):
    return np.abs(ours["centre_m"] - truth["centre_m"])[..., 0].mean(axis=0)


def test_a_moved_road_is_what_the_moved_camera_sees():
    track = make_track(3, TrackOptions(hard=True))
    pose = track.pose_at(200, 0.7).moved(yaw_rad=0.2)
    other = Pose.moved(pose, 1.0, 2.6, -0.15).moved(ahead_m=-2.6)
    before, after = (
        np.array(numbers(road_seen(track, Body(one, 202.6), RIG)), ROAD) for one in (pose, other)
    )
    found = road_fusion.moved(before, 1.0, -0.15)
    assert found["centre_m"] == pytest.approx(after["centre_m"], abs=0.05)
    assert road_fusion.offsets_m(found) == pytest.approx(Road.of(after[()]).offset_m, abs=0.03)


def test_cameras_and_mirrors_agree_and_a_missing_one_is_left_out(driven):
    _, truth = driven
    seen = np.stack([truth, road_fusion.mirrored(truth)], axis=-1)
    seen["error_m"] = 0.1
    seen["centre_m"][:, 1], seen["error_m"][:, 1], seen["error_m"][0] = 0, np.inf, np.inf
    roads = road_fusion.from_cameras(seen, RIG)
    assert sideways_m(roads[1:], truth[1:, 0]).max() < 0.01
    assert roads["error_m"][1:] == pytest.approx(0.1, abs=0.01)
    assert np.isinf(roads["error_m"][0]).all()


def test_cameras_that_disagree_make_the_error_larger(driven):
    seen = np.repeat(driven[1][:, :1, None], 3, axis=1).repeat(2, axis=2)  # one picture, six times
    seen["error_m"] = 0.05
    assert road_fusion.from_cameras(seen, RIG)["error_m"][:, 0].min() > 10 * 0.05


@pytest.mark.parametrize("overstated", [1.0, 1.25])
def test_the_path_steadies_the_offset_and_shows_the_road_beyond_a_crest(driven, overstated):
    log, truth = driven[0], driven[1][:, 0]
    seen = noisy(truth, np.where(STATIONS_M > 15, 4.0, 0.25))
    roads = road_fusion.along_path(replace(log, steering=log.steering * overstated), seen)
    before, after = sideways_m(seen, truth), sideways_m(roads[:-30], truth[:-30])
    assert after[0] < before[0] / 2.5
    assert after[-2] < before[-2] / 10


def test_a_car_that_was_put_back_is_not_smoothed_across_the_jump(driven):
    log, roads = driven[0], driven[1][:, 0].copy()
    roads["error_m"] = 0.1
    roads[150:] = road_fusion.moved(roads[150:], 2.5, 0.0)
    found = road_fusion.offsets_m(road_fusion.along_path(log, roads))
    assert found[145:155] == pytest.approx(road_fusion.offsets_m(roads)[145:155], abs=0.15)
