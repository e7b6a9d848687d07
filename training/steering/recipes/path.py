"""The default recipe: learn the path that the driver went on to take.

That is the form in which the road network gives a road, so one pilot steers and brakes for both.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from drive.car.state import car_from_world
from drive.car.vehicle import pursue, steering_from_curvature
from drive.log.recording import Recording
from model.prediction import PATH_OUTPUTS, as_numbers, as_paths
from model.rig import Rig
from model.view import View
from training.loop.plan import Plan
from training.steering.data.labels import paths, paths_of_road
from training.steering.recipes.direct import headings_rad
from training.steering.recipes.recipe import REFERENCE_ROWS, Draw, Recipe

if TYPE_CHECKING:
    from model.nets import keras

WEIGHT_DECAY = 0.2
AIM = 4  # the station that stands for a whole path's turn
NARROWEST = 0.55  # of the usual width of view: a narrower lens gets no more allowance
SHARP_M, HAIRPIN_M = 1.5, 5.5  # to the side at that station, in bends of radius 50 m and 14 m


@dataclass(frozen=True)
class DrivenPaths(Recipe):
    """Moved and turned views, each with the driven path as it lies from there."""

    outputs: ClassVar[dict[str, int]] = PATH_OUTPUTS

    smoothing_s: float = 0.25
    shift_m: float = 1.2
    yaw_deg: float = 5.0

    def label(self, recording: Recording, rig: Rig) -> np.ndarray:
        """Each row's path, and then its speed."""
        found = paths(recording.full_size, self.smoothing_s)
        if (rescues := recording.by_coach).any():
            found[rescues] = paths_of_road(recording.take(rescues))
        return np.column_stack([as_numbers(found), recording.full_size.speed_mps])

    def through(self, rig: Rig) -> Self:
        """A narrow lens loses the road's edges in bends, and must go by faint paint.

        That takes longer to learn, and a view that is moved far shows little of its own lane.
        """
        own, usual = (one.width / one.focal_px for one in (rig.camera, self.view.camera))
        share = float(np.clip(round(own / usual, 2), NARROWEST, 1))
        shift_m, epochs = self.shift_m * share, round(self.epochs / share)
        return replace(super().through(rig), shift_m=shift_m, epochs=epochs)

    def sharp(self, labels: np.ndarray) -> np.ndarray:
        return _aside_m(labels) > SHARP_M

    def repeats(self, labels: np.ndarray) -> np.ndarray:
        """Sharp bends count twice and hairpins four times, so a twisting road gets longer."""
        return 2 ** np.digitize(_aside_m(labels), [SHARP_M, HAIRPIN_M])

    def steps(self, rows: int) -> int:
        """Learning to see a road takes as long from one corner as from a lap or two."""
        return super().steps(max(rows, REFERENCE_ROWS) if self.epoch_samples else rows)

    def draw(
        self, labels: np.ndarray, right_m: np.ndarray, rig: Rig, rng: np.random.Generator
    ) -> Draw:
        count, seen = len(labels), as_paths(labels[:, :-1])
        shift_m = rng.uniform(-self.shift_m, self.shift_m, count)
        yaw_rad = headings_rad(self.yaw_deg, labels[:, -1], rng)
        mirrored, points = rng.random(count) < self.mirror, seen["centre_m"]
        points[..., 0], points[..., 2] = car_from_world(
            points[..., 0] - (right_m + shift_m)[:, None], points[..., 2], yaw_rad[:, None]
        )
        points[mirrored, :, 0] *= -1
        return Draw(shift_m, yaw_rad, self.horizons(rig, count, rng), mirrored, as_numbers(seen))

    def build(self) -> "keras.Model":
        from model.nets import path

        with self.view_checked():
            return path.build(self.view, self.dropout or 0.0)

    def with_raw_input(self, trained: "keras.Model", rig: Rig) -> "keras.Model":
        from model.nets import road

        return road.with_raw_input(trained, self.view, rig)

    @property
    def loss(self) -> Any:
        from model.nets import path

        return path.loss

    def steering_of(self, targets: np.ndarray, rig: Rig) -> np.ndarray:
        rig, (right_m, _, ahead_m) = rig.full_size, as_paths(targets)["centre_m"][:, AIM].T
        return steering_from_curvature(pursue(right_m, ahead_m + rig.camera.ahead_m), rig.vehicle)

    def plan(self, seed: int) -> Plan:
        """The last weights are kept: a few held-out rows would choose among them by luck."""
        decay = WEIGHT_DECAY if self.old_share is None else 0.0
        return replace(super().plan(seed), optimizer="muon", weight_decay=decay, keep_lowest=None)


def _aside_m(labels: np.ndarray) -> np.ndarray:
    return np.abs(as_paths(labels[:, :-1])["centre_m"][:, AIM, 0])


DRIVEN_PATHS = DrivenPaths(
    labels="path",
    network="path",
    view=View(top=40, bottom=128, height=30, width=72, shrink=2),
    epochs=4,
    epoch_samples=12_500,
    batch_size=96,
    learning_rate=5e-3,
    pitch_rows=10.0,
    shadows=0.5,
    tint=0.13,
    scenery=0.4,
)
