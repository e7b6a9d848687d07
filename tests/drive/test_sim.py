import numpy as np
import pytest

from drive.car import camera
from drive.car.state import Pose, car_from_world
from drive.car.warp import warp
from drive.closed_loop.loop import Loop, Run
from drive.control import drivers
from drive.log.path import dead_reckon
from drive.log.reader import open_recordings
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap


def test_a_seed_repeats_a_scene(scene):
    pose = scene.track.pose_at(200)
    assert (Scene(1, TrackOptions()).view(pose, 200) == scene.view(pose, 200)).all()
    assert (Scene(1, TrackOptions("desert")).view(pose, 200) != scene.view(pose, 200)).mean() > 0.5


@pytest.mark.parametrize(
    ("right_m", "yaw_rad", "rows_up"), [(0.6, 0, 0), (0, 0.07, 0), (-0.5, -0.04, 5)]
)
@pytest.mark.parametrize("source_up", [0, 4])
def test_a_warped_view_matches_a_true_render(scene, right_m, yaw_rad, rows_up, source_up):
    car = scene.track.pose_at(60)
    moved = car.moved(right_m, camera.AHEAD_M, yaw_rad).moved(ahead_m=-camera.AHEAD_M)
    source, truth = scene.view(car, 60, rows_up=source_up), scene.view(moved, 60, rows_up=rows_up)
    moves = np.array([[right_m], [yaw_rad], [rows_up]])
    warped = warp([source], *moves, source_rows_up=np.array([source_up]))[0]
    errors = [np.abs(one.astype(int) - truth)[70:120, 50:270].mean() for one in (warped, source)]
    assert errors[0] < 1.5
    assert errors[0] < errors[1] / 4


def test_the_drawn_path_follows_the_camera_that_took_the_frame():
    served = camera.path_in_image(0.3, camera.AUTONOMOUS_ROWS_UP)
    assert served == pytest.approx(camera.path_in_image(0.3) - [0, 4.5])


def test_a_pose_sees_a_point_where_it_moved_to():
    pose = Pose(3, -2, 0.7)
    there = pose.moved(1.5, 4)
    assert pose.sees(there.x_m, there.y_m) == pytest.approx((1.5, 4))
    facing_x = car_from_world(np.array([1.0, 0]), np.array([0, 1.0]), np.full(2, np.pi / 2))
    assert np.array(facing_x) == pytest.approx(np.array([[0, -1], [1, 0]]))


def test_the_side_cameras_show_the_real_disparity():
    left, centre = (camera.image_from_ground(c) @ [0, 8, 1] for c in (camera.LEFT, camera.CENTRE))
    (x_left, _), (x, y) = left[:2] / left[2], centre[:2] / centre[2]
    assert 0.60 < (x_left - x) / (y - camera.HORIZON_ROW) < 0.65


@pytest.mark.parametrize("throttle", [0.0, -1.0, 0.001, float("nan")])
def test_a_car_that_gets_nowhere_ends_the_run(scene, throttle):
    run = Run(Lap(scene, step_s=0.2), drivers.of_function(lambda *_: (0.0, throttle)))
    assert len(list(run.steps())) == pytest.approx(100, abs=2)
    assert run.world.stalled


def test_the_loop_shows_the_autonomous_camera(scene):
    lap = Lap(scene)
    assert (Loop(lap).frame() == lap.frame(camera.AUTONOMOUS_ROWS_UP)).all()


def test_dead_reckoning_a_recording_gives_back_the_track(scene, recording):
    x_m, y_m, _ = dead_reckon(open_recordings([recording])[0])[-1]
    start, end = scene.track.world_from_track(scene.track.dirt_m[0] + np.array([-152.6, 247.4]), 0)
    assert np.hypot(x_m, y_m) == pytest.approx(abs(end - start), abs=4)
