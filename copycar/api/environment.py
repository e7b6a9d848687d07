"""The built-in simulator as a Gymnasium environment, on the loop that scores models."""

import math
from dataclasses import replace
from typing import Any, Unpack

import gymnasium
import numpy as np

from copycar.host.errors import InputError
from copycar.import_isolation import ours

with ours():  # Gymnasium imports this module itself, perhaps beside a user's model.py
    from copycar.api.public import check_range, public
    from copycar.api.tracks import (
        ScenarioLike,
        TrackKeywords,
        check_tracks,
        one_scenario,
        track_options_of,
    )
    from drive.car.units import mph
    from drive.closed_loop.conditions import condition_named
    from drive.closed_loop.loop import Run
    from drive.control import drivers
    from drive.control.coach import Coach
    from drive.sim.scenario import Scenario
    from drive.sim.scene import Scene
    from drive.sim.world import STEP_S, Lap
    from model.prediction import Prediction

DEPARTURE_COST_M = 20.0
Info = dict[str, Any]


class Drive(gymnasium.Env[np.ndarray, np.ndarray]):
    """The observation is the camera's frame, and the action is (steering, throttle).

    The reward is the metres gained along the road, less 20 for a departure. An episode terminates
    when the laps are done or a wheel leaves the road, and is truncated when the car has gained
    under 5 m in 20 s. Without a `track`, each episode draws one from the seed. The `coach`
    overrules an action that would leave the road. The track's flags are keywords, such as `theme`.

    `info` has `time_s`, `departed`, `track`, and:
        steering: What the car had in that step, after any delay and the coach.
        coach_weight: The coach's part in that, from 0 to 1.
        offset_m: How far right of the centre line the camera is.
        speed_mph: Without a sign, as Unity reports it.
        grade: The rise for each metre ahead.
        pose: The rear axle's x and y in metres, and its heading in radians clockwise from +y.
        progress: The laps driven since the start.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}  # noqa: RUF012

    @public
    def __init__(
        self,
        track: int | None = None,
        *,
        scenario: ScenarioLike | None = None,
        laps: float = 1.0,
        condition: str = "plain",
        delay: float = 0.0,
        coach: bool = False,
        render_mode: str | None = None,
        **track_options: Unpack[TrackKeywords],
    ) -> None:
        check_range("laps", laps, 0.01, 10_000)
        check_range("delay", delay, 0, 2)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"there is no render_mode {render_mode!r}. Use 'rgb_array'.")
        weather = condition_named(condition)
        self._condition = replace(weather, delay_s=weather.delay_s + delay)
        self._track = None if track is None else _one_track(track)
        self._laps, self.render_mode = laps, render_mode
        self._track_options = track_options_of(track_options)
        beside = self._track_options, track is not None
        self._scenario = None if scenario is None else one_scenario(scenario, *beside)
        self._guide, self._action = drivers.shipped() if coach else None, Prediction(0.0)
        first = self._scenario or self._on_track(self._track or 0, 0)
        self._begin(first, Scene(first.track, first))  # refuses a bad road now
        self.observation_space = gymnasium.spaces.Box(0, 255, self._lap.rig.camera.shape, np.uint8)
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)

    @public
    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """`options={"track": 7}` or `options={"scenario": ...}` chooses this episode's."""
        super().reset(seed=seed)
        drawn, weather_seed = self.np_random.integers(2**31, size=2).tolist()
        options = dict(options or {})
        if unknown := [name for name in options if name not in ("track", "scenario")]:
            raise InputError(f"reset has no option {unknown[0]!r}. It takes 'track' or 'scenario'.")
        if (given := options.get("scenario", self._scenario)) is not None:
            scenario = one_scenario(given, None, "track" in options)
        else:
            track = options.get("track", drawn if self._track is None else self._track)
            scenario = self._on_track(_one_track(track), weather_seed)
        same = replace(scenario, seed=0) == replace(self._driven, seed=0)
        scene = self._lap.scene if same else Scene(scenario.track, scenario)
        if scene.rig.camera.shape != self.observation_space.shape:
            raise InputError("this scenario's frames have another size. Give it to `make`.")
        self._begin(scenario, scene)
        return self._loop.frame().copy(), self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, Info]:
        lap, before_m = self._lap, self._lap.car.along_m
        self._action = _prediction(action)
        self._loop.step()
        info = self._info()
        reward = lap.car.along_m - before_m - (DEPARTURE_COST_M if info["departed"] else 0.0)
        terminated = info["departed"] or lap.progress >= lap.laps
        return self._loop.frame().copy(), reward, terminated, lap.stalled, info

    def render(self) -> Any:
        return self._loop.frame().copy() if self.render_mode else None

    def _on_track(self, track: int, weather_seed: int) -> Scenario:
        return Scenario(track=track, seed=weather_seed, **vars(self._track_options))

    def _begin(self, scenario: Scenario, scene: Scene) -> None:
        self._driven, self._lap = scenario, Lap(scene, laps=self._laps)
        # A departure ends the episode, so the car is never put back.
        driver = Coach(self._act, self._guide) if self._guide else self._act
        self._loop = Run(self._lap, driver, scenario.condition.plus(self._condition), -math.inf)

    def _act(self, _: drivers.Observation) -> Prediction:
        return self._action

    def _info(self) -> Info:
        lap, now, driver = self._lap, self._loop.now, self._loop.driver
        advice = driver.advice if isinstance(driver, Coach) else None
        return {
            "steering": self._loop.control.steering,
            "coach_weight": advice.weight if advice else 0.0,
            "offset_m": now.offset_m,
            "speed_mph": mph(now.speed_mps),
            "grade": lap.car.grade,
            "pose": np.array([now.pose.x_m, now.pose.y_m, now.pose.yaw_rad]),
            "progress": lap.progress,
            "time_s": now.time_s,
            "departed": now.room_m < 0,
            "track": lap.scene.seed,
        }


def _one_track(track: Any) -> int:
    try:
        return check_tracks([track])[0]
    except InputError:
        raise InputError(f"a track is a whole number from 0 up, not {track!r}.") from None


def _prediction(action: Any) -> Prediction:
    try:
        steering, throttle = np.asarray(action, float).ravel().tolist()
    except (TypeError, ValueError):
        steering = throttle = math.nan
    if not math.isfinite(steering + throttle):
        raise InputError(f"an action is two finite numbers, steering and throttle, not {action!r}.")
    return Prediction(steering, throttle)
