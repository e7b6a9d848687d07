"""Labelled, augmented samples from cached recordings."""

from collections.abc import Sequence

import cv2
import numpy as np

from drive.car import camera
from drive.car.warp import warp
from training.data.cache import Cached
from training.data.labels import aims, steering_towards
from training.data.lighting import relight
from training.steering.recipes import Recipe

SIDE_SIGNS = np.array([0, 1, -1])  # from the left camera, the way back is to the right


class Samples:
    """The rows of each recording that `masks` allow and that can be given a label."""

    def __init__(
        self, sources: Sequence[Cached], masks: Sequence[np.ndarray], recipe: Recipe
    ) -> None:
        self.sources, self.recipe = sources, recipe
        labels = [_label_inputs(source, recipe) for source in sources]
        rows = [
            np.flatnonzero(mask & source.usable[:, camera.CENTRE] & ~np.isnan(label[:, 0]))
            for source, mask, label in zip(sources, masks, labels, strict=True)
        ]
        self.source = np.repeat(np.arange(len(sources)), [len(some) for some in rows])
        self.row = np.concatenate(rows)
        self._labels = np.concatenate([x[some] for x, some in zip(labels, rows, strict=True)])
        self._usable = np.concatenate([x.usable[r] for x, r in zip(sources, rows, strict=True)])

    def __len__(self) -> int:
        return len(self.row)

    def batch(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        recipe, count = self.recipe, len(chosen)
        cameras = rng.integers(3 if recipe.side_cameras else 1, size=count)
        cameras *= self._usable[chosen, cameras]  # the centre stands in for a missing side
        if recipe.labels == "pursuit":
            shift_m = rng.uniform(-recipe.shift_m, recipe.shift_m, count)
            yaw_rad = np.radians(rng.normal(0, recipe.yaw_deg, count))
            right_m = camera.RIGHT_M[cameras] + shift_m
            steering = steering_towards(self._labels[chosen], right_m, yaw_rad, recipe.damping)
        else:
            shift_m = yaw_rad = np.zeros(count)
            steering = self._labels[chosen, 0] + recipe.side_correction * SIDE_SIGNS[cameras]
        rows_up = rng.uniform(-recipe.pitch_rows, recipe.pitch_rows, count)
        images = warp(self._frames(chosen, cameras), shift_m, yaw_rad, rows_up, recipe.view)
        if recipe.view.bottom > camera.BONNET_ROW:  # an imported model, which takes the raw frame
            for image, centre in zip(images, self._frames(chosen, 0 * cameras), strict=True):
                image[camera.BONNET_ROW :] = centre[camera.BONNET_ROW :]
        for at in np.flatnonzero(rng.random(count) < 0.5 * recipe.mirror):
            cv2.flip(images[at], 1, images[at])
            steering[at] *= -1
        relight(images, rng, recipe.brightness, recipe.shadows, recipe.tint)
        return images, steering.clip(-1, 1).astype(np.float32)[:, None]

    def spread(self, most: int) -> np.ndarray:
        """Up to `most` samples, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)

    def _frames(self, chosen: np.ndarray, cameras: np.ndarray) -> list[np.ndarray]:
        places = np.stack([self.source[chosen], self.row[chosen], cameras], axis=1).tolist()
        return [self.sources[source].frame(row, which) for source, row, which in places]


def _label_inputs(source: Cached, recipe: Recipe) -> np.ndarray:
    if recipe.labels == "logged":
        return source.recording.steering[:, None]
    return aims(source.recording, recipe.lookahead_s, recipe.smoothing_s)
