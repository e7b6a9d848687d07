"""The Gymnasium environment, used as its users would."""

import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import copycar
from drive.car.units import mph
from drive.closed_loop.conditions import condition_named
from drive.closed_loop.loop import Run
from drive.control import drivers
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.sim.world import Lap

NAME = "copycar/Drive-v0"


def episode(env, action, seed=0):
    env.reset(seed=seed)
    steps = [env.step(action)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(action))
    return steps


def test_it_passes_gymnasiums_checks_without_a_warning():
    env = gymnasium.make(NAME, theme="jungle", condition="rain", render_mode="rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
    assert (env.reset(seed=1)[0] == env.render()).all()


def test_a_seed_repeats_an_episode_and_another_gives_another_track():
    env = gymnasium.make(NAME, theme="random")
    (first, info), (again, _), (other, other_info) = (env.reset(seed=one) for one in (1, 1, 2))
    assert (first == again).all()
    assert info["track"] != other_info["track"]
    assert (first != other).mean() > 0.5
    assert (env.reset(options={"track": info["track"]})[0] == first).all()


def test_it_is_the_loop_that_scores():
    env, seen = gymnasium.make(NAME, track=3, theme="jungle", delay=0.08), []
    driver = drivers.of_function(lambda frame, _: seen.append(frame) or (0.125, len(seen) % 2))
    run = Run(Lap(Scene(3, TrackOptions("jungle"))), driver, condition_named("delay:1"))
    frame, info = env.reset()
    for step in range(1, 20):
        run.step()
        assert (frame == seen[-1]).all()
        frame, *_, info = env.step((0.125, step % 2))
    assert (info["offset_m"], info["speed_mph"]) == (run.now.offset_m, mph(run.now.speed_mps))


def test_an_episode_ends_at_a_departure_the_finish_or_a_stall():
    *_, (_, reward, terminated, _, info) = episode(gymnasium.make(NAME, track=1), (0.5, 1))
    assert (terminated, info["departed"], reward < -19) == (True, True, True)
    assert info["offset_m"] > 3

    steps = episode(gymnasium.make(NAME, track=1, laps=0.01), (0, 1))
    assert (steps[-1][2], steps[-1][4]["departed"]) == (True, False)
    assert sum(step[1] for step in steps) == pytest.approx(11, abs=1)

    *_, (_, _, terminated, truncated, info) = episode(gymnasium.make(NAME, track=1), (0, 0))
    assert (terminated, truncated, round(info["time_s"])) == (False, True, 20)


def test_the_coach_overrules_an_action_that_would_leave_the_road():
    alone, coached = (
        [
            info
            for *_, info in episode(gymnasium.make(NAME, track=1, laps=0.1, coach=on), (0.125, 0.4))
        ]
        for on in (False, True)
    )
    assert (alone[-1]["departed"], coached[-1]["departed"]) == (True, False)
    assert coached[-1]["progress"] >= 0.1
    assert {(info["steering"], info["coach_weight"]) for info in alone + coached[:5]} == {
        (0.125, 0)
    }
    assert min(info["steering"] for info in coached if info["coach_weight"] == 1) < 0


def test_bad_use_is_named():
    for options in {"theme": "moon"}, {"them": "lake"}, {"track": 1.5}, {"condition": "hail"}:
        with pytest.raises(copycar.Error):
            gymnasium.make(NAME, **options)
    env = gymnasium.make(NAME).unwrapped
    for action in (0.0, (np.nan, 0), "left", (0, 0, 0)):
        with pytest.raises(copycar.Error, match="two finite numbers"):
            env.step(action)


SCRIPT = """
import sys
{imports}
import numpy as np

if __name__ == "__main__":
    envs = gymnasium.make_vec(
        "copycar/Drive-v0", 2, "async", {{"context": "{context}"}}, theme="jungle"
    )
    envs.reset(seed=0)
    for _ in range(5):
        frames, _, _, _, info = envs.step(np.array([[0, 1.0], [0, 0.0]]))
    assert frames.shape == (2, 160, 320, 3)
    assert info["speed_mph"][0] > 0.3 > info["speed_mph"][1]
    try:
        envs.step(np.full((2, 2), np.nan))
    except copycar.Error:
        envs.close(terminate=True)
        import drive
        print(drive.WHOSE)
"""
LATER = (
    "import copycar\nassert not {'gymnasium', 'numpy'} & set(sys.modules) or __name__ != '__main__'"
)


@pytest.mark.parametrize(
    ("imports", "context"),
    [("import gymnasium, copycar", "spawn"), (f"{LATER}\nimport gymnasium", "fork")],
    ids=["spawn", "fork"],
)
def test_worker_processes_beside_a_users_own_model_and_drive(tmp_path, imports, context):
    if context == "fork" and sys.platform != "linux":
        context = "spawn"
    (tmp_path / "model.py").write_text("raise SystemExit('model.py was run')")
    (tmp_path / "drive.py").write_text("WHOSE = 'the user'")
    (tmp_path / "learn.py").write_text(SCRIPT.format(imports=imports, context=context))
    done = subprocess.run(
        [sys.executable, "learn.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.stdout.strip() == "the user", done.stderr
