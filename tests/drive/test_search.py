import io
import json
import subprocess
from dataclasses import replace

import numpy as np
import optuna
import pytest
from PIL import Image

import copycar
from copycar import Scenario
from copycar.host.studies import open_study
from copycar.reports.search import cells_of
from drive.closed_loop.conditions import name_of
from drive.control import drivers
from drive.search.examining import SPOTS, UNREACHED_M, examine
from drive.search.kinds import Kind, bend_of, cause_of, is_fair, kind_of
from drive.search.sampler import KindSampler
from drive.search.searching import BATCH
from drive.search.shrinking import shrunk
from drive.search.space import EVERYTHING, scenario_of, strengths_of
from drive.search.variations import variations_of
from drive.sim.running import drive_through
from tests.commands import COPYCAR
from tests.commands import copycar as command

LATE_BEND = {"bend_1": 0, "length_1": 36, "bend_2": 0.06, "length_2": 24}
ROAD = scenario_of(LATE_BEND, 25)


def straight_on(frame, speed_mph):
    return 0.0


def blinded_below(level):
    """The shipped model, but it lets go of the wheel when the frame is dim."""
    model = copycar.load()
    driver = drivers.of_function(lambda f, mph: model(f, mph) if f.mean() > level else 0.0)
    return lambda scenario: drive_through(scenario, driver, stop=True)


@pytest.mark.parametrize(
    ("changes", "fair"),
    [
        ({"conditions": "fog:4+rain:2"}, True),
        ({"conditions": "night:3"}, True),
        ({"conditions": "night:3+dark:4"}, False),
        ({"conditions": "delay:5", "speed": 30}, False),
        ({"start": (0, 2.4, 25)}, False),
        ({"centre_line": [[0, 0], [0, 60], [30, 30], [-30, 30]]}, False),
    ],
)
def test_only_what_can_be_seen_and_driven_is_fair(changes, fair):
    assert is_fair(replace(ROAD, **changes)) == fair


def test_a_failure_is_named_by_what_it_needs_and_shrunk():
    clear = copycar.run(straight_on, replace(ROAD, metres=5), frames=True).frames[0].mean()
    drive = blinded_below(0.49 * clear)  # dark:1.5 leaves 52%, and dark:2 leaves 45%
    scenario = replace(ROAD, conditions="dark:3+pitch:1", start=(0, 0.5, 0))
    outcome = examine(scenario, drive, ())
    assert outcome.kind == Kind("dark", "lake", "sharp right", "left edge")
    assert outcome.km > 0.18  # the runs that showed that are charged for

    small = shrunk(outcome.scenario, outcome.kind, drive).scenario
    assert small.conditions in (("dark:1.5",), ("dark:2",))
    assert len(small.centre_line) < len(ROAD.centre_line) and small.metres < 45
    assert kind_of(drive(small)) == outcome.kind and is_fair(small)

    again = examine(scenario, drive, [outcome.kind._replace(cause="plain")])
    assert again.failed and not again.kind and again.km < 0.07
    spared = examine(scenario, drive, [outcome.kind._replace(cause="plain")], clean=["plain"])
    assert spared.kind == outcome.kind
    assert [one.conditions for one in spared.runs] == [scenario.condition_name, "dark:3"]


def run(conditions, room_m, spot):
    return conditions, room_m <= 0, [max(room_m, 0) if s == spot else UNREACHED_M for s in SPOTS]


def test_the_map_has_a_zero_only_where_a_drive_was_clean():
    rooms_m = {"fog:2": 0, "plain": 0, "rain:1": 1}
    outcome = {"runs": [run(*one, SPOTS[0]) for one in rooms_m.items()]}
    trial = optuna.trial.create_trial(value=0, user_attrs={"outcome": outcome})
    cells = cells_of([trial], [Kind("plain", "lake", *SPOTS[0])], 1)
    assert cells == {("fog", "lake"): -1, ("plain", "lake"): 1, ("rain", "lake"): 0}


def test_the_sampler_finds_more_kinds_than_chance():
    """A made-up model, which fails only in two strong weathers, and on a bend."""

    def kinds_found(blind):
        study, kinds = optuna.create_study(sampler=KindSampler(EVERYTHING, 0, blind)), set()
        batches = ([study.ask(dict(EVERYTHING)) for _ in range(BATCH)] for _ in range(18))
        for trial in (trial for batch in batches for trial in batch):
            params, strengths = trial.params, strengths_of(trial.params)
            harm, cause = max((strengths.get(one, 0), one) for one in ("snow", "glare"))
            room_m = 2.6 - 0.4 * harm - 12 * max(abs(params["bend_1"]), abs(params["bend_2"]))
            spot = bend_of(max(params["bend_1"], params["bend_2"], key=abs)), "left edge"
            kind = (cause, params["theme"], *spot) if room_m < 0 else None
            outcome = {"fair": True, "kind": kind, "runs": [run(name_of(strengths), room_m, spot)]}
            trial.set_user_attr("outcome", outcome)
            study.tell(trial, room_m)
            kinds.add(kind)
        return len(kinds - {None})

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    assert kinds_found(blind=False) >= 2 * max(kinds_found(blind=True), 2)


def test_a_stopped_search_goes_on_and_its_failures_repeat(tmp_path):
    runs, steering = [], 0.0

    def driver(frame, speed_mph):
        return steering

    def reset(run):
        runs.append(run.purpose)
        if len(runs) == 2:
            raise KeyboardInterrupt

    driver.reset = reset
    options = {"km": 0.12, "out": tmp_path, "only_shapes": True}
    with pytest.raises(KeyboardInterrupt):
        copycar.search(driver, **options)
    with pytest.raises(copycar.Error, match="Add --resume"):
        copycar.search(driver, **options)
    with pytest.raises(copycar.Error, match="with --seed 0"):
        copycar.search(driver, **options, seed=1, resume=True)
    with pytest.raises(copycar.Error, match="without --storage"):
        copycar.search(driver, **options, storage=f"sqlite:///{tmp_path}/new.db", resume=True)
    with (tmp_path / "search.log").open("ab") as journal:
        journal.write(b'{"op_code":')
    result = copycar.search(driver, **options, resume=True)
    assert result.km >= 0.12 and set(runs) == {"search"}

    failures = json.loads(json.dumps(result.to_json()))["failures"]
    assert failures and len({one["scenario"] for one in failures}) == len(failures)
    for one in failures:
        kind = kind_of(copycar.run(straight_on, one["scenario"], stop=True))
        assert kind == (one["cause"], one["theme"], one["bend"], one["ending"])
    clip = Image.open(io.BytesIO(result.failures[0].clip.read_bytes()))
    assert clip.n_frames > 4 and clip.size == (320, 160)
    assert result.page.read_text("utf-8").count("data:image/webp") == len(failures)

    before = len(runs)
    assert copycar.search(driver, **options, resume=True) == result and len(runs) <= before + 2
    steering = 0.3
    with pytest.raises(copycar.Error, match="no longer drives as it did"):
        copycar.search(driver, **options, resume=True)

    first = result.failures[0].scenario
    once = copycar.collect(tmp_path / "once", scenarios=first, variations=0)
    assert 0 < once.rows < Scenario.load(first).metres / 0.5
    assert copycar.collect(tmp_path / "mend", scenarios=first).rows == 5 * once.rows


def test_variations_keep_the_road_and_share_the_weathers():
    failures = [replace(ROAD, conditions=name) for name in ("fog:1", "snow:1+delay:1")]
    varied = list(variations_of(failures, 20, np.random.default_rng(0)))
    assert {one.centre_line for one in varied} == {ROAD.centre_line}
    assert len({one.track for one in varied}) == 40
    assert {cause_of(one) for one in varied[:20]} == {"plain", "fog", "snow"}
    assert max(strength for one in varied for _, strength in one.condition.weather) == 5


@pytest.mark.parametrize("database", [False, True])
@pytest.mark.slow
def test_two_processes_share_one_search(tmp_path, database):
    url = f"sqlite:///{tmp_path / 'shared.db'}"
    words = ["search", "--km", "0.2", "--only-shapes", "--json", "--resume"]
    words += ["--storage", url] * database
    folders = [tmp_path / (f"on-{at}" if database else "shared") for at in range(2)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([*COPYCAR, *words, "--out", out], **pipes) for out in folders]
    said = [one.communicate(timeout=400) for one in both]
    assert [one.returncode for one in both] == [0, 0], said
    assert not any("Warning" in errors for _, errors in said)
    kms = [json.loads(out)["km"] for out, _ in said]
    assert min(kms) >= 0.2

    name = json.loads((folders[0] / ".search").read_text())["study"]
    trials = open_study(url if database else folders[0] / "search.log", name).trials
    assert np.isclose(sum(one.user_attrs["outcome"]["km"] for one in trials), max(kms))
    assert len({one.params["bend_1"] for one in trials}) == len(trials)


def test_it_replaces_nothing_of_the_users(tmp_path):
    (tmp_path / "search.html").write_text("mine")
    assert "holds search.html" in command("search", "--out", tmp_path, code=2).stderr
    assert [one.read_text() for one in tmp_path.iterdir()] == ["mine"]
