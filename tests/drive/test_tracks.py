import subprocess
import sys
import zipfile

import numpy as np
import pytest

from copycar.host.errors import InputError
from drive.sim import centre_line
from drive.sim.camera_pose import Body
from drive.sim.layouts import make_track
from drive.sim.track import Track, nearest_legs
from drive.sim.track_options import TrackOptions
from model.rig import UNITY_TRAINING
from tests.truth import road_seen

STRAIGHT = 0.5j * np.arange(400)
TURN = np.linspace(0, 2 * np.pi, 73)
OVAL = np.stack([90 * np.cos(TURN), 50 * np.sin(TURN), 3 * np.sin(2 * TURN), 8 + np.cos(TURN)], 1)


def table(rows, header="x,y,z,width"):
    return "\n".join([header, *(",".join(f"{value:.2f}" for value in row) for row in rows)]) + "\n"


@pytest.fixture
def own(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "road.csv").write_bytes(text.encode(encoding))
        return make_track(0, TrackOptions(centre_line=tmp_path / "road.csv"))

    return read


@pytest.mark.parametrize("theme", ["lake", "desert", "forest"])
@pytest.mark.parametrize(
    ("seed", "hard", "length_m", "start"),
    [(1, False, 1083.13, -102.71 - 108.43j), (7, True, 1050.99, 1.99 + 122.69j)],
)
def test_the_flat_themes_keep_their_tracks(theme, seed, hard, length_m, start):
    track = make_track(seed, TrackOptions(theme, hard=hard))
    assert (track.length_m, track.points[0]) == pytest.approx((length_m, start), abs=0.02)
    assert not track.heights_m.any()


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("theme", ["jungle", "mountain", "random"])
def test_every_track_closes_and_suits_the_car(theme, hard):
    for seed in range(25):
        track = make_track(seed, TrackOptions(theme, hard=hard))
        assert 1 / np.abs(track.curvatures).max() > 8
        assert np.abs(track.grades).max() <= 0.25
        assert abs(track.curvatures.sum() * track.step_m) == pytest.approx(2 * np.pi, rel=0.01)
        assert abs(track.points[0] - track.points[-1]) == pytest.approx(track.step_m, rel=0.01)
        assert nearest_legs(track.points, 45)[0] > 2 * track.half_widths_m.max() + 3


@pytest.mark.parametrize("seed", range(6))
def test_the_jungle_has_unitys_measures(seed):
    track = make_track(seed, TrackOptions("jungle"))
    ramp = np.abs(track.grades) > 0.09
    assert track.length_m == pytest.approx(1503, rel=0.08)
    assert ramp.mean() == pytest.approx(0.47, abs=0.03)
    assert 0.16 < np.abs(track.grades[ramp]).mean() < 0.22
    assert np.ptp(track.heights_m) == pytest.approx(30, abs=1.5)
    assert 1 / np.abs(track.curvatures).max() == pytest.approx(10, abs=0.3)
    assert track.ground_at(10)[2:] == (0, 4.75)
    # Thirty right angles, and eighteen S-bends that turn 53 degrees each way.
    assert np.degrees(np.abs(track.curvatures).sum() * track.step_m) == pytest.approx(
        4613, rel=0.07
    )


def test_the_mountains_corners_are_banked_inwards():
    track = make_track(0, TrackOptions("mountain"))
    sharpest = np.abs(track.curvatures).argmax()
    inside_m, along_m = 3 * np.sign(track.curvatures[sharpest]), sharpest * track.step_m
    assert track.ground_at(along_m, inside_m)[0] < track.ground_at(along_m, -inside_m)[0] - 0.2


@pytest.mark.parametrize("theme", ["lake", "jungle"])
def test_places_map_both_ways_past_the_laps_end(theme):
    track = make_track(2, TrackOptions(theme))
    for place in np.linspace((0, -4), (2 * track.length_m, 4), 200):
        along_m, across_m = track.locate(track.pose_at(*place), place[0] + 1.5)
        assert along_m == pytest.approx(place[0], abs=0.3)
        assert across_m == pytest.approx(place[1], abs=0.03)


def test_the_body_follows_the_ground_whichever_way_it_faces():
    track = Track(STRAIGHT, heights_m=0.2 * STRAIGHT.imag, closed=False)
    assert track.stance(track.pose_at(50), 52.6, UNITY_TRAINING) == pytest.approx(
        (10, np.arctan(0.2), 0)
    )
    across = track.pose_at(50).moved(yaw_rad=np.pi / 2)
    assert track.stance(across, 50, UNITY_TRAINING) == pytest.approx((10, 0, np.arctan(0.2)))


def test_a_steady_ramp_looks_level_from_the_car():
    track = Track(STRAIGHT, heights_m=0.2 * STRAIGHT.imag, closed=False)
    road = road_seen(track, Body(track.pose_at(50, 1.5), 52.6), UNITY_TRAINING)
    assert road.centre_m[:, 1] == pytest.approx(1.27)
    assert (road.offset_m, road.heading_rad, road.half_width_m) == pytest.approx((1.5, 0, 4))


def test_the_road_turns_left_for_a_car_that_points_right():
    track = Track(STRAIGHT, closed=False)
    road = road_seen(track, Body(track.pose_at(50).moved(yaw_rad=0.1), 52.6), UNITY_TRAINING)
    assert (road.heading_rad, road.offset_m) == pytest.approx((-0.1, 2.6 * np.sin(0.1)))


def test_making_a_track_needs_no_compiler():
    code = "import sys, drive.sim.layouts, drive.sim.camera_pose; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_users_loop_keeps_its_shape_heights_and_widths(own):
    track = own(table(OVAL))
    assert track.closed
    assert track.length_m == pytest.approx(448.8, abs=1)  # the ellipse's perimeter
    assert np.ptp(track.heights_m) == pytest.approx(6, abs=0.2)
    assert track.ground_at(0).half_width_m == pytest.approx(4.5, abs=0.02)


def test_a_users_open_road_ends_where_it_ends(own):
    track = own("500000,4000000\n500000,4000100\n500100,4000100\n500200,4000100\n")
    assert not track.closed
    assert 1 / np.abs(track.curvatures).max() > 9  # the right angle is rounded
    assert track.points[-1] - track.points[0] == pytest.approx(200 + 100j, abs=0.1)
    assert track.pose_at(track.length_m + 10).x_m == pytest.approx(210, abs=0.1)


@pytest.fixture
def warnings(monkeypatch):
    monkeypatch.setattr(centre_line, "note", (heard := []).append)
    return heard


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), (0, 200), (60, 260), (120, 200), (120, 0)],
        [(0, 0), (0, 200), (-40, 260), (-40, 320), (60, 320), (60, 260), (20, 200), (20, 0)],
    ],
)
def test_no_leg_is_invented_between_an_open_roads_ends(own, warnings, points):
    track = own(table(points, "x,y"))
    assert not track.closed
    assert track.points[[0, -1]] == pytest.approx([0, complex(*points[-1])], abs=0.1)
    assert "repeat the first point" in warnings[0]


@pytest.mark.parametrize("rows", [OVAL[:-1], OVAL[:-1:3], [*OVAL[::9][:-1], OVAL[0] + 0.3]])
def test_a_loop_need_not_end_exactly_on_its_first_point(own, warnings, rows):
    assert own(table(rows)).closed
    assert not warnings


@pytest.mark.parametrize(
    ("names", "width"),
    [
        ("altitude,track width", [12]),
        ("Elevation [m],road_width", [12]),
        ("alt_m,TrackWidth (metres)", [12]),
        ("ele,w_tr", [12]),
        ("height,half-width", [6]),
        ("z_m,w_tr_right_m,w_tr_left_m", [6, 6]),
    ],
)
def test_widths_and_heights_are_read_under_their_usual_names(own, warnings, names, width):
    track = own(table([(0, 0, 0, *width), (0, 100, 5, *width)], f"# x_m,y_m,{names}"))
    assert track.half_widths_m == pytest.approx(6)
    assert track.heights_m[-1] == pytest.approx(5)
    assert not warnings


def test_columns_that_only_look_like_ours_are_named_and_left(own, warnings):
    names = "x,y,z,altitude,w,w_speed,x_error"
    track = own(table([(0, 0, 0, 500, 1, 2, 3), (0, 100, 5, 500, 1, 2, 3)], names))
    assert (track.half_widths_m[0], track.heights_m[-1]) == pytest.approx((4, 5))
    assert "'altitude', 'w', 'w_speed', 'x_error'" in str(warnings)


def test_the_centre_lies_midway_between_unequal_sides(own):
    track = own("x,y,width_left,width_right\n0,0,3,7\n0,100,3,7\n")
    assert track.points.real == pytest.approx(2)
    assert track.half_widths_m == pytest.approx(5)


def test_columns_that_are_not_used_are_named_once(own, warnings):
    for _ in range(2):
        own("x,y,lanes,,\n0,0,2,9,\n0,100,2,9,\n")
    (warning,) = warnings
    assert "'lanes', column 4." in warning


@pytest.mark.parametrize(
    ("saved", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: text.replace(",", "  "), "ascii"),
        (lambda text: "Piste d'été\n\n" + text.replace("x,y,z", "X (m),y_m,Elevation"), "cp1252"),
        (lambda text: text.partition("\n")[2].replace("\n", ",\n"), "ascii"),
    ],
)
def test_a_centre_line_reads_the_same_however_it_was_saved(own, saved, encoding):
    clean, track = own(table(OVAL)), own(saved(table(OVAL)), encoding)
    for name in "points", "heights_m", "half_widths_m":
        assert np.array_equal(getattr(track, name), getattr(clean, name))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "fewer than two points"),
        ("x,y\n0,0\n#N/A,50\n0,100\n", "line 3 has '#N/A' for x"),
        ("x,y\n0,0\n0,5,100,5\n", "line 3 has 4 cells"),
        ("x,y,z_ft\n0,0,0\n0,100,9\n", "may not be in metres"),
        ("x,y,Road width (ft)\n0,0,16\n0,100,16\n", "may not be in metres"),
        ("x,y,height,altitude\n0,0,0,1\n0,100,9,1\n", "'height' and 'altitude' both"),
        ("x,y,w_tr_left_m\n0,0,4\n0,100,4\n", "one side"),
        ("x,y,left_width,right_width\n0,0,-4,12\n0,100,-4,12\n", "negative"),
        ("x,y\n48.1,11.5\n48.2,11.6\n", "Are x and y in metres"),
        ("x,y\n0,0\n0,9000000\n", "must be 50 to 10,000 m"),
        ("x,y\n0,0\n0,100\n0,50\n", "radius"),
        ("x,y,z\n0,0,0\n0,100,50\n", "grade .* is 50%"),
        ("x,y,bank\n0,0,5\n0,100,5\n", "bank .* is 500%"),
        ("x,y,width\n0,0,2\n0,100,2\n", "2 m wide"),
        (table(np.c_[150 * np.cos(TURN), 60 * np.sin(2 * TURN)], "x,y"), "runs into itself"),
        ("0,0\n" * 1_300_000, "over 5 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_centre_line_is_refused_with_its_cause(own, text, cause):
    with pytest.raises(InputError, match=f"road.csv: .*{cause}"):
        own(text)


def test_a_workbook_or_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        make_track(0, TrackOptions(centre_line=tmp_path / "road.csv"))
    with zipfile.ZipFile(tmp_path / "road.csv", "w") as book:
        book.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="workbook"):
        make_track(0, TrackOptions(centre_line=tmp_path / "road.csv"))


@pytest.mark.parametrize(
    "flags",
    [{"start": (5000, 0, 0)}, {"start": (0, 6, 0)}, {"start": (0, 0, np.nan)}, {"theme": "moon"}],
)
def test_scenery_that_cannot_be_is_refused(flags):
    with pytest.raises(InputError, match=next(iter(flags))):
        make_track(0, TrackOptions(**flags))
