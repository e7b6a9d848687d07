import numpy as np
import pytest

from drive.car.camera import image_from_ground, image_from_ray
from drive.car.outline import path_in_image
from drive.car.state import Pose, car_from_world
from drive.car.warp import warp
from drive.closed_loop.loop import Loop, Run
from drive.control import drivers
from drive.log.path import dead_reckon
from drive.log.reader import open_recordings
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING
from model.view import View

CAMERA = UNITY_TRAINING.camera


def test_a_seed_repeats_a_scene(scene):
    body = Body(scene.track.pose_at(200), 200)
    assert (Scene(1, TrackOptions()).view(body) == scene.view(body)).all()
    assert (Scene(1, TrackOptions("desert")).view(body) != scene.view(body)).mean() > 0.5


@pytest.mark.parametrize(
    ("right_m", "yaw_rad", "rows_up"), [(0.6, 0, 0), (0, 0.07, 0), (-0.5, -0.04, 5)]
)
@pytest.mark.parametrize("source_up", [0, 4])
def test_a_warped_view_matches_a_true_render(scene, right_m, yaw_rad, rows_up, source_up):
    car = scene.track.pose_at(60)
    moved = car.moved(right_m, CAMERA.ahead_m, yaw_rad).moved(ahead_m=-CAMERA.ahead_m)
    taken_by, wanted = (CAMERA.with_horizon_at(61 - up) for up in (source_up, rows_up))
    source, truth = scene.view(Body(car, 60), taken_by), scene.view(Body(moved, 60), wanted)
    moves = np.array([[right_m], [yaw_rad], [wanted.horizon_row]])
    (warped,) = warp([source], [taken_by], View.whole(), *moves)
    errors = [np.abs(one.astype(int) - truth)[70:120, 50:270].mean() for one in (warped, source)]
    assert errors[0] < 1.5
    assert errors[0] < errors[1] / 4


def test_the_drawn_path_follows_the_camera_that_took_the_frame():
    def rays(rig):
        pixels = np.insert(path_in_image(0.3, rig), 2, 1, axis=-1)
        found = pixels @ np.linalg.inv(image_from_ray(rig.camera)).T
        return found / found[..., 2:]

    assert rays(UNITY_AUTONOMOUS) == pytest.approx(rays(UNITY_TRAINING))
    raised = path_in_image(0.3, UNITY_TRAINING) - path_in_image(0.3, UNITY_AUTONOMOUS)
    assert raised[:, -1, 1] == pytest.approx(4.5, abs=0.1)  # far off, as the horizon is


def test_a_pose_sees_a_point_where_it_moved_to():
    pose = Pose(3, -2, 0.7)
    there = pose.moved(1.5, 4)
    assert pose.sees(there.x_m, there.y_m) == pytest.approx((1.5, 4))
    facing_x = car_from_world(np.array([1.0, 0]), np.array([0, 1.0]), np.full(2, np.pi / 2))
    assert np.array(facing_x) == pytest.approx(np.array([[0, -1], [1, 0]]))


def test_the_side_cameras_show_the_real_disparity():
    centre, left, _ = (image_from_ground(one) @ [0, 8, 1] for one in UNITY_TRAINING.cameras)
    (x_left, _), (x, y) = left[:2] / left[2], centre[:2] / centre[2]
    assert 0.60 < (x_left - x) / (y - CAMERA.horizon_row) < 0.65


@pytest.mark.parametrize("throttle", [0.0, -1.0, 0.001, float("nan")])
def test_a_car_that_gets_nowhere_ends_the_run(scene, throttle):
    run = Run(Lap(scene, step_s=0.2), drivers.of_function(lambda *_: (0.0, throttle)))
    assert len(list(run.steps())) == pytest.approx(100, abs=2)
    assert run.world.stalled


def test_the_loop_shows_the_autonomous_camera(scene):
    lap = Lap(scene)
    assert (Loop(lap).frame() == lap.frame(UNITY_AUTONOMOUS.camera)).all()


def test_dead_reckoning_a_recording_gives_back_the_track(scene, recording):
    x_m, y_m, _ = dead_reckon(open_recordings([recording])[0])[-1]
    start, end = scene.track.world_from_track(scene.track.dirt_m[0] + np.array([-152.6, 247.4]), 0)
    assert np.hypot(x_m, y_m) == pytest.approx(abs(end - start), abs=4)
