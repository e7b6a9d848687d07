"""Labelled, augmented samples from cached recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from drive.car.warp import warp
from model.rig import CENTRE, Rig
from model.view import View
from training.loop.lighting import relight
from training.steering.data.decoded import Cached
from training.steering.data.labels import aims, aims_at_road, steering_towards
from training.steering.recipes import Recipe

YAW_REFERENCE_M = 13.0  # the look-ahead at which `yaw_deg` applies as it is
SIDE_SIGNS = np.array([0, 1, -1])  # from the left camera, the way back is to the right


@dataclass(frozen=True)
class Draw:
    """For each sample of a batch: where it is seen from, and its label."""

    cameras: np.ndarray
    shift_m: np.ndarray
    yaw_rad: np.ndarray
    mirrored: np.ndarray
    steering: np.ndarray


@dataclass(frozen=True)
class Samples:
    sources: Sequence[Cached]
    recipe: Recipe
    rig: Rig  # that the model is for, whichever rigs recorded
    # One entry for each sample:
    source: np.ndarray
    row: np.ndarray
    labels: np.ndarray  # what its label is made from
    usable: np.ndarray  # for each camera
    right_m: np.ndarray  # of each camera, at full size

    @staticmethod
    def of(sources: Sequence[Cached], recipe: Recipe, rig: Rig) -> "Samples":
        """Every row, in order. `where` then drops those that cannot be used."""
        counts = [len(one.recording) for one in sources]
        return Samples(
            sources,
            recipe,
            rig,
            np.repeat(np.arange(len(sources)), counts),
            np.concatenate([np.arange(count) for count in counts]),
            np.concatenate([_label_inputs(one, recipe) for one in sources]),
            np.concatenate([_for_every_camera(one.usable) for one in sources]),
            np.repeat([_for_every_camera(_places_m(one)) for one in sources], counts, axis=0),
        )

    def where(self, mask: np.ndarray) -> "Samples":
        kept = mask & self.usable[:, CENTRE] & ~np.isnan(self.labels[:, 0])
        columns = self.source, self.row, self.labels, self.usable, self.right_m
        return Samples(self.sources, self.recipe, self.rig, *(column[kept] for column in columns))

    def __len__(self) -> int:
        return len(self.row)

    def draw(self, chosen: np.ndarray, rng: np.random.Generator) -> Draw:
        recipe, count = self.recipe, len(chosen)
        cameras = rng.integers(len(SIDE_SIGNS) if recipe.side_cameras else 1, size=count)
        cameras *= self.usable[chosen, cameras]  # the centre stands in for a missing side
        if recipe.labels == "pursuit":
            shift_m = rng.uniform(-recipe.shift_m, recipe.shift_m, count)
            # Slow roads twist more, and a car's heading strays further on them.
            wider = (YAW_REFERENCE_M / np.hypot(*self.labels[chosen, :2].T)).clip(1, 2.5)
            yaw_rad = np.radians(rng.normal(0, recipe.yaw_deg * wider))
            right_m = self.right_m[chosen, cameras] + shift_m
            steering = steering_towards(
                self.labels[chosen], right_m, yaw_rad, recipe.damping, self.rig.full_size
            )
        else:
            shift_m = yaw_rad = np.zeros(count)
            steering = self.labels[chosen, 0] + recipe.side_correction * SIDE_SIGNS[cameras]
        mirrored = rng.random(count) < recipe.mirror
        # Labels may pass full lock. Cut off there, their mean would understeer in every hairpin.
        steering = np.where(mirrored, -steering, steering).astype(np.float32)
        return Draw(cameras, shift_m, yaw_rad, mirrored, steering)

    def batch(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        recipe, draw = self.recipe, self.draw(chosen, rng)
        # Centred on the camera that will drive, whichever camera recorded.
        camera = self.rig.driving.camera
        horizons = camera.horizon_row - recipe.pitch_rows * rng.uniform(-1, 1, len(chosen))
        rigs = (self.sources[source].recording.rig for source in self.source[chosen].tolist())
        sources, taken_by = self._frames(chosen, draw.cameras), [r.full_size.camera for r in rigs]
        images = warp(sources, taken_by, recipe.view, draw.shift_m, draw.yaw_rad, horizons)
        if recipe.view.bottom > camera.bonnet_row:
            _add_bonnets(images, self._frames(chosen, 0 * draw.cameras), recipe.view)
        for at in np.flatnonzero(draw.mirrored):
            cv2.flip(images[at], 1, images[at])
        relight(images, rng, recipe.brightness, recipe.shadows, recipe.tint)
        return images, draw.steering[:, None]

    def spread(self, most: int) -> np.ndarray:
        """Up to `most` samples, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)

    def _frames(self, chosen: np.ndarray, cameras: np.ndarray) -> list[np.ndarray]:
        places = np.stack([self.source[chosen], self.row[chosen], cameras], axis=1).tolist()
        return [self.sources[source].frame(row, which) for source, row, which in places]


def _places_m(source: Cached) -> np.ndarray:
    return np.array([one.right_m for one in source.recording.rig.full_size.cameras])


def _for_every_camera(values: np.ndarray) -> np.ndarray:
    """With zeros for the cameras that a rig lacks."""
    lacking = len(SIDE_SIGNS) - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, lacking)])


def _add_bonnets(images: np.ndarray, centres: list[np.ndarray], view: View) -> None:
    """The centre camera's, as it was. Any other bonnet would give the offset away."""
    first = max(0, round((view.camera.bonnet_row - view.top) * view.height / view.crop_size[0]))
    crop = slice(view.top // view.shrink, view.bottom // view.shrink)
    for image, centre in zip(images, centres, strict=True):
        image[first:] = cv2.resize(centre[crop], (view.width, view.height))[first:]


def _label_inputs(source: Cached, recipe: Recipe) -> np.ndarray:
    recording, logged = source.recording.full_size, recipe.labels == "logged"
    if logged:
        inputs = recording.steering[:, None].copy()
    else:
        inputs = aims(recording, recipe.lookahead_s, recipe.smoothing_s)
    if recording.by_coach.any():
        aim = aims_at_road(recording.take(recording.by_coach), recipe.lookahead_s)
        still = np.zeros(len(aim))
        steering = steering_towards(aim, still, still, recipe.damping, recording.rig)
        inputs[recording.by_coach] = steering[:, None] if logged else aim
    return inputs
