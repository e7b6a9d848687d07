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
from training.steering.recipes.recipe import Draw, Recipe

MOST_CAMERAS = 3
SWAPPED = 0.12, 0.43  # the least and most of a view's height or width


@dataclass(frozen=True)
class Samples:
    sources: Sequence[Cached]
    recipe: Recipe
    rig: Rig  # that the model is for, whichever rigs recorded
    # One entry for each sample:
    source: np.ndarray
    row: np.ndarray
    labels: np.ndarray  # as `Recipe.label` gives them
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
            np.concatenate([recipe.label(one.recording, rig) for one in sources]),
            np.concatenate([_for_every_camera(one.usable) for one in sources]),
            np.repeat([_for_every_camera(_places_m(one)) for one in sources], counts, axis=0),
        )

    def where(self, mask: np.ndarray) -> "Samples":
        return self._taken(mask & self.usable[:, CENTRE] & ~np.isnan(self.labels[:, 0]))

    def repeated(self) -> "Samples":
        return self._taken(np.arange(len(self)).repeat(self.recipe.repeats(self.labels)))

    def __len__(self) -> int:
        return len(self.row)

    def draw(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Draw]:
        """A camera for each sample, and what the recipe makes of it."""
        cameras = rng.integers(MOST_CAMERAS if self.recipe.side_cameras else 1, size=len(chosen))
        cameras *= self.usable[chosen, cameras]  # the centre stands in for a missing side
        right_m = self.right_m[chosen, cameras]
        return cameras, self.recipe.draw(self.labels[chosen], right_m, self.rig, rng)

    def batch(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        recipe, view, (cameras, draw) = self.recipe, self.recipe.view, self.draw(chosen, rng)
        rigs = (self.sources[source].recording.rig for source in self.source[chosen].tolist())
        sources, taken_by = self._frames(chosen, cameras), [rig.full_size.camera for rig in rigs]
        images = warp(sources, taken_by, view, draw.shift_m, draw.yaw_rad, draw.horizon_row)
        if view.bottom > view.camera.bonnet_row:
            _add_bonnets(images, self._frames(chosen, 0 * cameras), view)
        for at in np.flatnonzero(draw.mirrored):
            cv2.flip(images[at], 1, images[at])
        if recipe.scenery:
            _swap_scenery(images, recipe.scenery * ~recipe.sharp(self.labels[chosen]), rng)
        relight(images, rng, recipe.brightness, recipe.shadows, recipe.tint)
        return images, draw.targets

    def spread(self, most: int) -> np.ndarray:
        """Up to `most` samples, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)

    def _taken(self, which: np.ndarray) -> "Samples":
        columns = self.source, self.row, self.labels, self.usable, self.right_m
        return Samples(self.sources, self.recipe, self.rig, *(column[which] for column in columns))

    def _frames(self, chosen: np.ndarray, cameras: np.ndarray) -> list[np.ndarray]:
        places = np.stack([self.source[chosen], self.row[chosen], cameras], axis=1).tolist()
        return [self.sources[source].frame(row, which) for source, row, which in places]


def _places_m(source: Cached) -> np.ndarray:
    return np.array([one.right_m for one in source.recording.rig.full_size.cameras])


def _for_every_camera(values: np.ndarray) -> np.ndarray:
    """With zeros for the cameras that a rig lacks."""
    lacking = MOST_CAMERAS - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, lacking)])


def _swap_scenery(images: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> None:
    """Give some samples another's top, and some another's side.

    A network otherwise knows each place by its skyline, and is lost where that is new.
    """
    count, height, width, _ = images.shape
    others, shares = images[::-1].copy(), rng.uniform(*SWAPPED, (2, count))
    tops, sides = (shares * [[height], [width]] * (rng.random((2, count)) < chances)).astype(int)
    for at, (image, other) in enumerate(zip(images, others, strict=True)):
        side = np.s_[:, : sides[at]] if at % 2 else np.s_[:, width - sides[at] :]
        image[: tops[at]], image[side] = other[: tops[at]], other[side]


def _add_bonnets(images: np.ndarray, centres: list[np.ndarray], view: View) -> None:
    """The centre camera's, as it was. Any other bonnet would give the offset away."""
    first = max(0, round((view.camera.bonnet_row - view.top) * view.height / view.crop_size[0]))
    for image, centre in zip(images, centres, strict=True):
        top, bottom = (row * len(centre) // view.camera.height for row in (view.top, view.bottom))
        image[first:] = cv2.resize(centre[top:bottom], (view.width, view.height))[first:]
