"""Training that starts from the road network."""

from dataclasses import replace

import numpy as np
import pytest

import copycar
from drive.control import drivers
from drive.labelling import road_labels
from drive.log.reader import open_recordings
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from model import frames, runtime
from model.prediction import ROAD, as_numbers
from training.steering.data.road_targets import Driven
from training.steering.recipes.road import usual_side_m


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def keeping_right(scene, tmp_path_factory):
    writer = LogWriter(tmp_path_factory.mktemp("right") / "laps")
    from_m = scene.track.dirt_m[1] + 30
    expert.record(scene, [expert.Clip(from_m, from_m + 250)], writer, 13.4, cameras=1, line_m=1.5)
    return writer.folder


def roads_seen(model, scene, across_m=0.0):
    driver = drivers.as_function(runtime.load(model, "steering"))
    places_m = range(20, 620, 40)
    views = (scene.view(Body(scene.track.pose_at(at_m, across_m), at_m)) for at_m in places_m)
    return [driver(view, 15).road for view in views]


@pytest.mark.slow
def test_a_driver_who_keeps_right_gets_a_model_that_does_on_any_road(keeping_right):
    result = copycar.fit(keeping_right, init="shipped", epochs=1)
    assert (result.recipe, result.parent) == ("road", "shipped")
    assert result.origin.startswith("Started from the shipped road network")
    unseen = Scene(5, TrackOptions("desert"))
    for across_m in (-1.5, 1.5):  # wherever the car is, or nothing would pull it back
        roads = roads_seen(result.path, unseen, across_m)
        assert np.median([road.line_m for road in roads]) == pytest.approx(1.5, abs=0.4)
    before, after = ([one.offset_m for one in roads_seen(m, unseen)] for m in (None, result.path))
    assert np.abs(np.subtract(after, before)).mean() < 0.2


def test_one_corner_that_was_cut_is_no_habit():
    def side_m(line_m):
        roads = np.zeros(len(line_m), ROAD)
        roads["line_m"] = line_m[:, None]
        return usual_side_m(np.pad(as_numbers(roads), [(0, 0), (0, 2)]))

    assert side_m(2 * np.sin(np.linspace(0, np.pi, 60)) ** 2) == 0
    assert side_m(-1.5 + 0.5 * np.sin(np.arange(1500) / 20)) == pytest.approx(-1.5, abs=0.15)


def test_where_the_road_is_not_made_out_it_is_laid_along_the_driven_path(recording, monkeypatch):
    lap = open_recordings([recording])[0].take(slice(130))
    seen = Driven.of(lap, 0.5)
    assert seen.misread.mean() < 0.05
    blind = np.zeros(len(lap), ROAD)
    blind["error_m"] = 9
    straight = road_labels.roads_ahead(lap)
    straight["centre_m"][..., 0] = np.linspace(0, 15, 9)  # sure of a bend that is not there
    for roads in (blind, straight):
        monkeypatch.setattr(road_labels, "roads_ahead", lambda _, roads=roads: roads.copy())
        laid = Driven.of(lap, 0.5)
        assert laid.misread[laid.usable].mean() > 0.9
        gaps_m = (laid.roads["centre_m"] - seen.roads["centre_m"])[laid.misread, :6, 0]
        assert np.abs(gaps_m).mean() < 0.4


def test_the_coachs_way_back_from_the_edge_is_not_taken_for_a_line(keeping_right):
    (lap,) = open_recordings([keeping_right])
    assert Driven.of(lap, 0.5).roads["line_m"].mean() == pytest.approx(1.5, abs=0.3)
    assert not Driven.of(replace(lap, by_coach=~lap.by_coach), 0.5).roads["line_m"].any()


@pytest.mark.slow
def test_a_road_that_the_network_cannot_read_is_really_learnt(own_recording):
    (lap,) = open_recordings([own_recording])
    for path in lap.images[:200].flat:
        strange = (128 + 100 * np.sin(frames.read(path) / 4)).astype(np.uint8)
        with open(path, "wb") as file:
            file.write(frames.encode(strange))
    brief = {"epochs": 2, "epoch_samples": 1500, "validation_share": 0.1}
    result = copycar.fit(f"{own_recording}@0:200", init="shipped", **brief)
    assert result.history["loss"][-1] < result.history["loss"][0]
    assert len(result.history["val_loss"]) == 2
    assert runtime.load(result.path, "steering").sees_road
    assert result.scores["new section"]["after"]["against"] == "line"
    assert result.scores["generated roads"]["after"]["interventions"] == 0
