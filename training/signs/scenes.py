"""Whole photos, with a box around each sign in them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from copycar.host.console import note, with_progress
from copycar.host.errors import InputError
from model.runtime import Network
from training.signs import backgrounds
from training.signs.finder.grid import overlaps
from training.signs.finder.search import places
from training.signs.layouts import Layout, left_out
from training.signs.photos import Box, cut, load_whole
from training.signs.shapes import with_margin

BOXES = (
    "It needs YOLO labels, GTSDB's gt.txt, or a CSV table with the columns file, label, x1, y1, x2 "
    "and y2 and a row for each sign. GTSDB is at https://benchmark.ini.rub.de/gtsdb_dataset.html."
)


@dataclass(frozen=True)
class StreetPhoto:
    path: str
    boxes: np.ndarray  # a row of left, top, right and bottom for each sign
    labels: list[str]

    def load(self) -> np.ndarray:
        photo = load_whole(self.path)
        middles = (self.boxes[:, :2] + self.boxes[:, 2:]) / 2
        if (outside := ((middles < 0) | (middles > photo.shape[1::-1])).any(axis=1)).any():
            raise InputError(
                f"the box {self.boxes[outside][0].tolist()} is outside {self.path}, which is "
                f"{photo.shape[1]}x{photo.shape[0]}. Was it resized after the boxes were drawn?"
            )
        return photo


def scenes_in(layout: Layout, part: str) -> list[StreetPhoto]:
    """A photo that lies among the listed ones, and has no row, holds no sign."""
    photos = layout.photos.get(part, [])
    if not any(photo.box for photo in photos):
        which = "training photos" if part == "train" and not photos else "photos"
        raise InputError(f"{layout.root} has no {which} with boxes around their signs. {BOXES}")
    if bare := next((photo for photo in photos if photo.label and not photo.box), None):
        raise InputError(f"{bare.path} has a class, but no box around its sign. {BOXES}")
    signs: dict[str, list] = {photo.path: [] for photo in photos}
    for photo in photos:
        if photo.box:
            signs[photo.path].append(photo)
    return [
        StreetPhoto(
            path, np.array([s.box for s in some], int).reshape(-1, 4), [s.label for s in some]
        )
        for path, some in signs.items()
    ]


def for_training(layout: Layout, part: str = "train") -> list[StreetPhoto]:
    scenes = scenes_in(layout, part)
    if lost := left_out(layout.missing.get(part, []), []):
        note(f"warning: {lost}")
    return scenes


def pieces_without_signs(scenes: list[StreetPhoto], finder: Network, size: int) -> list[np.ndarray]:
    """Some at random, and those that the finder would most nearly take for a sign."""
    pieces, rng = [], np.random.default_rng(0)
    for scene in with_progress("Cutting backgrounds", scenes):
        photo = scene.load()
        pieces += backgrounds.pieces(photo, scene.boxes, size, rng)
        pieces += [cut(photo, with_margin(box), size) for box in _doubles(photo, scene, finder)]
    return pieces


def _doubles(photo: np.ndarray, scene: StreetPhoto, finder: Network) -> list[Box]:
    found = []
    for box, probability in zip(*places(photo, finder, least=0.002), strict=True):
        too_far_to_list = probability > 0.3 and box[2] - box[0] < 22  # and so perhaps a true sign
        if not too_far_to_list and not overlaps(np.array(box), scene.boxes).any():
            found.append(box)
    return found[: backgrounds.PIECES_PER_SCENE]


def split_scenes(
    layout: Layout, share: float, seed: int
) -> tuple[list[StreetPhoto], list[StreetPhoto]]:
    """Training and validation. Runs of photos are held out, as neighbours share their signs."""
    scenes = for_training(layout)
    if "validation" in layout.photos:
        return scenes, for_training(layout, "validation")
    held = held_photos(len(scenes), share, seed)
    return list(compress(scenes, ~held)), list(compress(scenes, held))


def held_photos(count: int, share: float, seed: int) -> np.ndarray:
    runs = np.arange(count) // min(10, count // 50 + 1)
    order = np.random.default_rng(seed).permutation(runs[-1] + 1)
    return np.isin(runs, order[: round(len(order) * share)])
