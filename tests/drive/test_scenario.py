import csv
import functools
import json
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import copycar
from copycar import Scenario
from drive.closed_loop.conditions import GRADED, condition_named
from model.rig import UNITY_AUTONOMOUS
from tests.commands import copycar as command
from tests.processes import WINDOWS

CAMERA = UNITY_AUTONOMOUS.camera
POINTS = [[0, 0], [0, 25], [0, 50], [12, 68], [32, 74]]
BEND = Scenario(centre_line=POINTS, start_speed=20, speed=20, conditions="fog:1.5+delay:1", seed=3)
STRAIGHT = replace(BEND, metres=30)


def straight_on(frame, speed_mph):
    return 0.0


def test_conditions_combine_in_any_order_and_take_any_strength():
    frame = np.random.default_rng(0).integers(256, size=CAMERA.shape, dtype=np.uint8)

    def seen(name, frame=frame):
        return condition_named(name).light(frame, CAMERA, 5.0)

    assert (seen("night + fog:2.5") == seen("night", seen("fog:2.5"))).all()
    assert seen("fog:2").std() > seen("fog:2.5").std() > seen("fog:3").std()
    assert seen("+".join(f"{kind}:1.3" for kind in GRADED)).shape == frame.shape
    both = condition_named("delay:3.5+pitch:1.5")
    assert (both.delay_s, both.pitch_rows) == pytest.approx((0.3, 3))


def test_a_run_repeats_from_its_file_and_tells_the_truth(tmp_path):
    ran = copycar.run(None, BEND, frames=True)
    again = copycar.run("shipped", BEND.save(tmp_path / "bend.json"))
    assert again.scenario == BEND and ran.clean and not again.frames
    assert all((ran.truth[name] == again.truth[name]).all() for name in ran.truth)
    assert len(ran.frames) == len(ran.truth["time_s"]) and ran.frames[0].shape == CAMERA.shape
    assert ran.truth["speed_mph"][0] == pytest.approx(20)
    assert ran.truth["curvature_per_m"].max() > 0.02 and ran.truth["steering"].max() > 0.1
    assert ran.truth["half_width_m"] == pytest.approx(4)
    with pytest.raises(copycar.Error, match="exists"):
        STRAIGHT.save(tmp_path / "bend.json")


def test_it_starts_where_it_is_told_and_ends_after_its_metres():
    truth = copycar.run(straight_on, replace(STRAIGHT, start=(5, 1, -2))).truth
    first = [truth[name][0] for name in ("along_m", "offset_m", "heading_deg")]
    assert first == pytest.approx([5, 1, -2], abs=0.05)
    assert 34 < truth["along_m"][-1] < 35


def test_run_and_score_mark_the_same_departures(tmp_path):
    ran = copycar.run(straight_on, BEND, trace=tmp_path / "run.csv")
    copycar.score(straight_on, scenarios=BEND, trace=tmp_path / "scored")
    (scored,) = (tmp_path / "scored").iterdir()
    for file in (tmp_path / "run.csv", scored):
        rows = list(csv.DictReader(file.read_text().splitlines()))
        marked = [at for at, row in enumerate(rows) if row["departed"] == "1"]
        assert marked == [one.frame for one in ran.departures] != []
    stopped = copycar.run(straight_on, BEND, stop=True)
    assert stopped.departures == ran.departures[:1] and stopped.truth["departed"][-1]
    assert 45 < stopped.departures[0].along_m < 62 and stopped.departures[0].offset_m < -3


def test_a_failed_scenario_is_told_in_its_own_conditions():
    said = str(
        copycar.score(
            lambda frame, speed_mph: -speed_mph / 100, scenarios=replace(STRAIGHT, start_speed=10)
        )
    )
    assert "It fails 1 of 1 scenario." in said and "plain" not in said


def test_a_condition_may_be_a_function(tmp_path):
    def halved(frame):
        frame //= 2
        return frame

    short = replace(BEND, metres=5)
    own = replace(short, conditions=[*short.conditions, halved])
    plain, dim = (copycar.run(straight_on, one, frames=True).frames[0] for one in (short, own))
    assert (dim == plain // 2).all()
    with pytest.raises(copycar.Error, match="cannot be saved"):
        own.save(tmp_path / "own.json")
    with pytest.raises(copycar.Error, match="returns a frame of shape"):
        copycar.run(straight_on, replace(short, conditions=lambda frame: frame[::2]))


def test_monitors_are_judged_as_the_coach_is():
    class Clock:
        def reset(self):
            self.frames = 0

        def __call__(self, frame, speed_mph, steering):
            self.frames += 1
            return self.frames / 15

    monitors = {"late": Clock(), "always": lambda frame: np.ones(1), "never": lambda frame: 0}
    monitors["coach"] = "coach"
    runs = [copycar.run(straight_on, one, monitors=monitors, stop=True) for one in (BEND, STRAIGHT)]
    limits = {"late": runs[0].departures[0].time_s - 0.5, "always": 0.5, "never": 0.5}
    judged = copycar.judge_monitors(runs, limits)
    assert judged.f3["late"] == {1: 1, 2: 0, 3: 0} and judged.f3["never"][1] == 0
    assert judged.false_seconds["always"] == 4
    assert judged.f3["always"][3] == pytest.approx(1 / 1.4)
    assert judged.caught["coach"][1] == 1 and "F3 at 2 s" in str(judged)
    for some, why in (runs[:1], "false alarms cannot"), (runs[1:], "no run has a departure"):
        with pytest.raises(copycar.Error, match=why):
            copycar.judge_monitors(some)


def test_a_monitor_gets_its_arguments_by_name():
    monitors = {
        "wheel": lambda frame, steering: steering,
        "both": lambda image, *, steering, speed_mph: steering * speed_mph,
        "in order": lambda a, b, c: b * c,
    }
    truth = copycar.run(lambda *_: 0.1, replace(BEND, metres=5), monitors=monitors).truth
    assert [truth[name][0] for name in monitors] == pytest.approx([0.1, 2, 2])


@pytest.mark.parametrize(
    ("driver", "changes", "monitors", "why"),
    [
        (lambda *_: np.nan, {}, (), "steering is not finite, 0 m into"),
        (lambda frame: 0, {}, (), r"takes \(frame, speed_mph\)"),
        (dict, {}, (), "is a class"),
        (straight_on, {}, lambda frame, steer: 0, "Name its arguments"),
        (straight_on, {"conditions": lambda frame: frame / 255}, (), "Multiply them by 255"),
        (straight_on, {"conditions": straight_on}, (), r"takes \(frame\)"),
        (straight_on, {"start": (10, 0, 180)}, (), "reverse its points"),
        (straight_on, {"centre_line": [[0, 0], [0, np.nan]]}, (), "point 2 is"),
    ],
)
def test_a_slip_is_named(driver, changes, monitors, why):
    with pytest.raises(copycar.Error, match=why):
        copycar.run(driver, replace(STRAIGHT, **changes), monitors=monitors)


def test_a_decorator_may_adapt_a_driver():
    def steer(frame):
        return 0.1

    adapted = functools.wraps(steer)(lambda frame, speed_mph: steer(frame))
    assert copycar.run(adapted, replace(BEND, metres=5)).truth["steering"][0] == pytest.approx(0.1)


def test_reset_is_told_which_run_begins_only_if_it_asks():
    told = []

    def asking(frame, speed_mph):
        return 0.0

    def older(frame, speed_mph):
        return 0.0

    asking.reset = lambda run: told.append((run.condition, run.purpose))
    older.reset = lambda seed=7: told.append(seed)
    copycar.score(asking, scenarios=BEND, conditions=["plain", "fog:4"])
    assert [one for one in told if one[1] == "drive"] == [
        ("fog:1.5+delay:1", "drive"),
        ("delay:1+fog:4", "drive"),
    ]
    assert {"push", "near miss", "timing"} < {purpose for _, purpose in told}
    copycar.run(older, replace(BEND, metres=5))
    assert told[-1] == 7


def test_gymnasium_drives_the_same_scenario():
    ran = copycar.run(lambda *_: (0.02, 0.3), STRAIGHT, frames=True)
    env = gymnasium.make("copycar/Drive-v0")
    frames, done = [env.reset(options={"scenario": STRAIGHT})[0]], False
    while not done:
        frame, _, done, _, _ = env.step((0.02, 0.3))
        frames.append(frame)
    assert np.array_equal(frames[:-1], ran.frames)


def test_the_commands_take_a_file(tmp_path):
    file = replace(STRAIGHT, conditions="dark:2").save(tmp_path / "dim.json")
    assert "dim (in dark:2)" in command("score", "--scenario", tmp_path, "--json").stdout
    demo = copycar.demo(scenario=file, fast=True, browser=False)
    assert demo.clean and demo.laps.lap_times_s[0] < 5
    made = copycar.collect(tmp_path / "laps", scenarios=[file, BEND.to_json() | {"metres": 10}])
    assert made.rows == pytest.approx(40 / 8.94 / 0.08, abs=3)
    with pytest.raises(copycar.Error, match="leave out --track"):
        copycar.demo(scenario=file, theme="jungle")


def test_the_files_that_it_names_are_beside_it(tmp_path):
    (tmp_path / "road.csv").write_text("x,y\n0,0\n0,60\n")
    (tmp_path / "car.json").write_text('{"width": 160, "height": 120}')
    text = json.dumps({"centre_line": "road.csv", "rig": "car.json", "metres": 5})
    (tmp_path / "one.json").write_text(text, encoding="utf-16")
    ran = copycar.run(None, tmp_path / "one.json", frames=True)
    assert ran.frames[0].shape == (120, 160, 3)
    copy = ran.scenario.save(tmp_path / "two.json")
    assert Scenario.load(copy) == ran.scenario and str(tmp_path) not in copy.read_text()
    assert '"../road.csv"' in ran.scenario.save(tmp_path / "below/three.json").read_text()


@pytest.mark.skipif(WINDOWS, reason="few users may make links there")
def test_its_road_is_found_from_a_linked_folder(tmp_path):
    (road := tmp_path / "road.csv").write_text("x,y\n0,0\n0,100\n")
    (tmp_path / "private/tmp").mkdir(parents=True)
    (tmp_path / "tmp").symlink_to(tmp_path / "private/tmp")  # as on macOS
    saved = Scenario(centre_line=road).save(tmp_path / "tmp/one.json")
    assert Scenario.load(saved).centre_line.samefile(road)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[]", "names and values"),
        ('{"theme": "lake",}', "line 1"),
        ('{"weather": "fog"}', "has no 'weather'"),
        ('{"seed": 1, "seed": 2}', "twice"),
        ('{"format": 2}', "Update"),
        ('{"speed": NaN}', "from 5 to 30"),
        ('{"track": 1.5}', "whole number"),
        ('{"hard": "no"}', "true or false"),
        ('{"theme": []}', "no theme"),
        ('{"start": "123"}', "three numbers"),
        ('{"conditions": {"fog": 2}}', "conditions are such as"),
        ('{"conditions": "fog+fog:2"}', "fog twice"),
        ('{"centre_line": [[0, 0], [1]]}', "list of points"),
        ('{"centre_line": [[0, 0], [0, 10]]}', "10.0 m long"),
        ('{"rig": {"width": 1}}', "rig"),
        pytest.param(" " * 2_000_001, "over 2 MB", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, why):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(copycar.Error, match=f"bad.json.*{why}"):
        Scenario.load(tmp_path / "bad.json")
