import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from drive.car.camera import image_from_ground, image_from_ray
from drive.sim import appearance, camera_pose, landscape, views
from drive.sim.appearance import FINISH
from drive.sim.camera_pose import Body
from drive.sim.render.draw import draw
from drive.sim.render.materials import MATERIAL, Band, Material, as_record
from drive.sim.scene import Scene, roads_of
from drive.sim.track import Track
from drive.sim.track_options import TrackOptions
from model.prediction import Road
from model.rig import UNITY_TRAINING
from model.view import View
from tests.truth import road_seen

RIG, CAMERA, WHOLE = UNITY_TRAINING, UNITY_TRAINING.camera, View.whole()
HALF = View(top=20, bottom=132, height=56, width=160, shrink=2)
STRAIGHT = 0.5j * np.arange(400)
RED, GREEN = (255, 0, 0), (0, 255, 0)


def painted(look, mark):
    """The road is green with a red mark, all else is black, and nothing is in shade or haze."""
    black = Material((0, 0, 0), (0, 0, 0), roughness=0, haze_m=1e9)
    road = black._replace(colour=GREEN, other=GREEN, bands=(mark, Band(), Band()))
    materials, lights = look.materials.copy(), look.lights.copy()
    materials[:] = np.array([as_record(black)], MATERIAL)
    for kept in "stencil", "casts":
        materials[kept] = look.materials[kept]
    materials[:, [FINISH.road, FINISH.paving]] = np.array([as_record(road)], MATERIAL)
    lights["ambient"], lights["sun"], lights["dirt"] = 1, 0, 0
    return replace(look, materials=materials, lights=lights)


def look_of(theme):
    return appearance.of_theme(np.random.default_rng(0), theme, "noon")


def picture(track, look, eye, probes_m=None, view=WHOLE):
    roads = roads_of(track, TrackOptions("jungle"))
    meshes = landscape.build(np.random.default_rng(0), roads, look)
    eyes = camera_pose.Eye(eye.place_m[None], eye.ray_from_world[None])
    (image,), (visible,) = draw(meshes, eyes, view, 88, probes_m)
    return image, visible


def eye_on(track, pose, along_m, camera=CAMERA):
    return camera_pose.eye_on(track, Body(pose, along_m), RIG, camera)


def raised(camera, rows_up):
    return camera.with_horizon_at(camera.horizon_row - rows_up)


def pixels(points_m):
    projected = points_m @ image_from_ray(CAMERA).T
    return projected[..., :2] / projected[..., 2:]


@pytest.mark.parametrize("camera", RIG.cameras)
@pytest.mark.parametrize(("right_m", "ahead_m"), [(1.0, 8.0), (-2.0, 10.0)])
def test_a_painted_point_projects_where_the_camera_model_says(camera, right_m, ahead_m):
    track = Track(STRAIGHT, closed=False)
    spot = Band(RED, abs(right_m) - 0.1, abs(right_m) + 0.1, period_m=100, share=0.003)
    along_m = 100.15 - ahead_m
    eye = eye_on(track, track.pose_at(along_m), along_m + camera.ahead_m, camera)
    red = picture(track, painted(look_of("lake"), spot), eye)[0][..., 0].astype(float)
    x, y, w = image_from_ground(camera) @ [right_m, ahead_m, 1]
    red[:65] = red[:, np.abs(np.arange(320) - x / w) > 15] = 0  # the horizon, and its mirror image
    moments = cv2.moments(red)
    found = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert found == pytest.approx((x / w, y / w), abs=0.4)


def test_the_autonomous_cameras_horizon_is_higher():
    track, look = Track(STRAIGHT, closed=False), painted(look_of("lake"), Band())
    tops = []
    for rows_up in 0, 4:
        image, _ = picture(
            track, look, eye_on(track, track.pose_at(0), 2.6, raised(CAMERA, rows_up))
        )
        tops.append(np.flatnonzero(image[:, 160, 1] > 200)[0])
    assert tops == [CAMERA.horizon_row + 1, CAMERA.horizon_row + 1 - 4]


def test_a_crest_hides_the_road():
    look, seen = painted(look_of("lake"), Band()), []
    for drop in 0, 0.2:
        track = Track(STRAIGHT, -drop * np.maximum(STRAIGHT.imag - 64, 0), closed=False)
        where = track, track.pose_at(50), 52.6
        centre_m = road_seen(track, Body(*where[1:]), RIG).centre_m
        image, visible = picture(track, look, eye_on(*where), centre_m[None])
        seen.append((visible[1:].tolist(), np.flatnonzero(image[:, 160, 1] > 200)[0]))
    crest_row = pixels(np.array([0, CAMERA.height_m, 64 - 52.6]))[1]
    assert seen[0] == ([True] * 8, CAMERA.horizon_row + 1)
    assert seen[1][0][:4] + seen[1][0][5:] == [True] * 4 + [False] * 3
    assert seen[1][1] == pytest.approx(crest_row, abs=1.5)


def test_a_wall_casts_a_shadow_as_long_as_the_sun_makes_it():
    track, look = Track(STRAIGHT, closed=False), painted(look_of("lake"), Band())
    look.materials["stencil"][:, FINISH.barrier] = look.materials["stencil"][:, FINISH.parapet]
    look.lands["barriers"], look.lands["trees_per_m"], look.lands["relief_m"] = 1, 0, 0
    look.lights["ambient"], look.lights["sun"], look.lights["to_sun"] = 0.25, 0.75, (3, 0, 1)
    image, _ = picture(track, look, eye_on(track, track.pose_at(50), 52.6))
    ends_m = 4.5 - 3 * 0.9  # a wall of 0.9 m, half a metre beyond the edge
    places_m = np.array(
        [[right_m, CAMERA.height_m, 6] for right_m in (-3, ends_m - 0.3, ends_m + 0.3)]
    )
    x, y = np.rint(pixels(places_m)).astype(int).T
    assert image[y, x, 1].tolist() == [255, 255, 64]


@pytest.mark.parametrize("theme", ["jungle", "mountain", "random"])
def test_the_true_road_lies_on_the_drawn_one_all_round_a_lap(theme, monkeypatch):
    usual = appearance.of_theme
    monkeypatch.setattr(
        appearance, "of_theme", lambda *how: painted(usual(*how), Band(RED, -0.2, 0.2))
    )
    scene, rng = Scene(3, TrackOptions(theme, no_dirt=True)), np.random.default_rng(0)
    for along_m in np.linspace(0, scene.track.length_m, 120):
        car = scene.track.pose_at(along_m - CAMERA.ahead_m, rng.uniform(-1, 1))
        camera = raised(RIG.cameras[rng.integers(3)], rng.uniform(0, 5))
        body = Body(car, along_m, *rng.normal(0, 0.02, 2))
        road = road_seen(scene.track, body, RIG, camera)
        x, y = np.rint(pixels(road.centre_m[2])).astype(int)
        if 0 <= x < 320 and y < CAMERA.bonnet_row:
            assert scene.view(body, camera)[y, x, 0] > 200


def test_a_reduced_view_is_the_frame_averaged():
    track = Track(STRAIGHT, closed=False)
    eye = eye_on(track, track.pose_at(50, 1), 52.6)
    whole, half = (picture(track, look_of("forest"), eye, view=one)[0] for one in (WHOLE, HALF))

    def error(top):
        averaged = cv2.resize(whole[top : top + 112], (160, 56), interpolation=cv2.INTER_AREA)
        return cv2.absdiff(averaged, half).mean()

    assert error(20) < 2.5
    assert error(20) < 0.6 * min(error(19), error(21))


def test_threads_that_share_a_scene_get_the_same_frames(scene):
    def frame(along_m):
        return scene.view(Body(scene.track.pose_at(along_m), along_m))

    places_m = range(0, 1000, 40)
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(frame, places_m)), [frame(one) for one in places_m])


def test_random_themes_differ_by_seed_and_repeat():
    scenes = [Scene(seed, TrackOptions("random")) for seed in (1, 1, 2)]
    first, again, other = (one.view(Body(one.track.pose_at(0), 2.6)) for one in scenes)
    assert np.array_equal(first, again)
    assert cv2.absdiff(first, other).mean() > 10


def test_random_views_show_their_road_where_they_say(monkeypatch):
    usual = appearance.at_random
    monkeypatch.setattr(
        appearance, "at_random", lambda *how: painted(usual(*how), Band(RED, -0.4, 0.4))
    )
    made = views.random_views(0, 300, WHOLE, RIG)
    scenes, stations = np.nonzero(made.visible[:, :5])
    x, y = np.rint(pixels(made.roads["centre_m"][scenes, stations])).astype(int).T
    assert len(scenes) > 1000
    assert (made.images[scenes, y, x, 0] > 128).mean() > 0.98  # a crest can hide one narrowly


def test_random_views_repeat_by_seed_and_cover_the_road():
    made = views.random_views(5, 500, HALF, RIG)
    assert np.array_equal(made.images, views.random_views(5, 500, HALF, RIG).images)
    assert len({image.tobytes() for image in made.images}) == 500
    beyond_m = np.array(
        [abs(road.offset_m) - road.half_width_m for road in map(Road.of, made.roads)]
    )
    assert 0.3 < beyond_m.max() < 1.1
    bearings = np.degrees(np.arctan2(*made.roads["centre_m"][:, 6, ::2].T))
    assert bearings.min() < -45 < 45 < bearings.max()
    assert 0.05 < 1 - made.visible[:, -1].mean() < 0.5


@pytest.mark.slow
def test_the_renderer_compiles_once_where_it_may_write_and_says_so(tmp_path):
    code = (
        "from drive.sim.scene import Scene, TrackOptions\n"
        "from copycar.host import console\n"
        "class Told(console.Listener):\n"
        "    def progress(self, title, total): \n"
        "        return print(title) or super().progress(title, total)\n"
        "with console.listening(Told()): Scene(1, TrackOptions())\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=env, text=True) for _ in range(2)
    )
    assert (first.count("Compiling"), second) == (1, "")
