"""Recipes whose network gives the steering itself: `pursuit`, the baselines, and a user's own."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from drive.car.vehicle import curvature_from_steering, steering_from_curvature
from drive.log.recording import Recording
from model.rig import Rig
from training.loop.plan import Plan
from training.steering.data.labels import aims, aims_at_road, steering_towards
from training.steering.recipes.recipe import IMPORTED, Draw, Recipe

if TYPE_CHECKING:
    from model.nets import keras

YAW_REFERENCE_M = 13.0  # the look-ahead at which `yaw_deg` applies as it is
WEIGHT_DECAY, DROPOUT_SHARE = 0.3, 0.12


def headings_rad(yaw_deg: float, reach_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`reach_m` is a second's drive. Slow roads twist more, and headings stray further."""
    wider = (YAW_REFERENCE_M / np.maximum(reach_m, 1)).clip(1, 2.5)
    return np.radians(rng.normal(0, yaw_deg * wider))


@dataclass(frozen=True)
class Direct(Recipe):
    labels: str = "pursuit"

    def has(self, setting: str) -> bool:
        return setting == "labels" or super().has(setting)

    def build(self) -> "keras.Model":
        from model.nets import steering

        with self.view_checked():
            return steering.build(self.network, self.view, self.dropout or 0.0)

    def with_raw_input(self, trained: "keras.Model", rig: Rig) -> "keras.Model":
        from model.nets import steering
        from model.nets.stock import stock

        if self.network == IMPORTED:  # the whole file is then the network
            return trained
        return steering.with_raw_input(stock(trained), self.view)

    def plan(self, seed: int) -> Plan:
        """Muon's steps suit any layer, however it is scaled."""
        plan = super().plan(seed)
        if self.calibrated and self.old_share is None:
            plan = replace(plan, optimizer="muon", weight_decay=WEIGHT_DECAY, keep_lowest=None)
            return replace(plan, dropout_share=DROPOUT_SHARE)
        return plan

    def _drawn(
        self,
        steering: np.ndarray,
        shift_m: np.ndarray,
        yaw_rad: np.ndarray,
        rig: Rig,
        rng: np.random.Generator,
    ) -> Draw:
        mirrored = rng.random(len(steering)) < self.mirror
        # Labels may pass full lock. Cut off there, their mean would understeer in every hairpin.
        opposite = 2 * rig.vehicle.trim - steering
        targets = np.where(mirrored, opposite, steering).astype(np.float32)[:, None]
        return Draw(shift_m, yaw_rad, self.horizons(rig, len(steering), rng), mirrored, targets)


@dataclass(frozen=True)
class Pursuit(Direct):
    """Moved and turned views, each with the steering that leads back to the driven path."""

    lookahead_s: float = 1.0
    damping: float = 0.3
    smoothing_s: float = 0.5
    shift_m: float = 0.8
    yaw_deg: float = 3.5

    def label(self, recording: Recording, rig: Rig) -> np.ndarray:
        found = aims(recording.full_size, self.lookahead_s, self.smoothing_s)
        if (rescues := recording.by_coach).any():
            found[rescues] = aims_at_road(recording.take(rescues), self.lookahead_s)
        return found

    def draw(
        self, labels: np.ndarray, right_m: np.ndarray, rig: Rig, rng: np.random.Generator
    ) -> Draw:
        shift_m = rng.uniform(-self.shift_m, self.shift_m, len(labels))
        yaw_rad = headings_rad(self.yaw_deg, np.hypot(*labels[:, :2].T), rng)
        steering = steering_towards(labels, right_m + shift_m, yaw_rad, self.damping, rig.full_size)
        return self._drawn(steering, shift_m, yaw_rad, rig, rng)


@dataclass(frozen=True)
class Logged(Direct):
    """Each camera's own view, with the steering in the log."""

    side_correction: float = 0.23

    def has(self, setting: str) -> bool:
        return super().has(setting) and (self.side_cameras or setting != "side_correction")

    def label(self, recording: Recording, rig: Rig) -> np.ndarray:
        steering, theirs, rig = recording.steering.copy(), recording.rig.full_size, rig.full_size
        if theirs.vehicle != rig.vehicle:
            curvature = curvature_from_steering(steering, theirs.vehicle)
            steering[:] = steering_from_curvature(curvature, rig.vehicle)
        if (rescues := recording.by_coach).any():
            aim = aims_at_road(recording.take(rescues), Pursuit.lookahead_s)
            still = np.zeros(len(aim))
            steering[rescues] = steering_towards(aim, still, still, Pursuit.damping, rig)
        return steering[:, None]

    def draw(
        self, labels: np.ndarray, right_m: np.ndarray, rig: Rig, rng: np.random.Generator
    ) -> Draw:
        steering = labels[:, 0] - self.side_correction * np.sign(right_m * rig.vehicle.lock_rad)
        return self._drawn(steering, np.zeros(len(labels)), np.zeros(len(labels)), rig, rng)
