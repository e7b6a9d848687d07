"""`signs find` in another country, on Traffic Signs Detection Europe (Radu Oprea, CC BY 4.0).

Only signs whose longer side is 16 pixels or more count. One is named if a box that `find` tells
shares half of their union. Its class's name alone decides whether it has a German twin.
"""

from pathlib import Path

import cv2
import numpy as np
import tyro

from copycar.api.signs import find
from copycar.host.console import table, with_progress
from training.signs.finder.grid import overlaps
from training.signs.finder.measure import SAME_BOX
from training.signs.layouts import find_layout
from training.signs.names import NO_SIGN
from training.signs.scenes import StreetPhoto, scenes_in

_SPEEDS = {20: 0, 30: 1, 50: 2, 60: 3, 70: 4, 80: 5, 100: 7}
TWINS = {f"forb_speed_over_{speed}": label for speed, label in _SPEEDS.items()}
TWINS |= {"forb_overtake": 9, "forb_trucks": 16, "forb_ahead": 17}
TWINS |= {"prio_priority_road": 12, "prio_give_way": 13, "prio_stop": 14}
TWINS |= {"warn_other_dangers": 18, "warn_poor_road_surface": 22, "warn_slippery_road": 23}
TWINS |= {"warn_construction": 25, "warn_traffic_light": 26, "warn_crosswalk": 27}
TWINS |= {"warn_children": 28, "warn_cyclists": 29, "warn_wild_animals": 31}
TWINS |= {"mand_right": 33, "mand_left": 34, "mand_straight": 35, "mand_straight_right": 36}
TWINS |= {"mand_straigh_left": 37, "mand_pass_right": 38, "mand_pass_left": 39}
TWINS |= {"mand_roundabout": 40}
SIZES_PX = (16, 20, 28, 40, 53, 70, 100, 150, 213, 300)


def main(
    photos: Path,
    /,
    model: Path | None = None,
    finder: Path | None = None,
    resized: int = 50,
    grey: bool = False,
) -> None:
    """`photos` is a YOLO folder. `resized` of its large signs are also shown at each size."""
    layout, models = find_layout(photos), {"model": model, "finder": finder}
    scenes = [scene for part in layout.photos for scene in scenes_in(layout, part)]
    pairs, elsewhere = [], 0
    for scene in with_progress("Finding", scenes):
        said, more = _said(_grey(scene.load()) if grey else scene.load(), scene.boxes, models)
        large = (scene.boxes[:, 2:] - scene.boxes[:, :2]).max(axis=1) >= 16
        twins = [TWINS.get(label, NO_SIGN) for label in scene.labels]
        pairs += np.column_stack([twins, said])[large].tolist()
        elsewhere += more
    true, said = np.transpose(pairs)
    twin, named = true != NO_SIGN, said != NO_SIGN
    counts = {
        "With a twin, named rightly": (said == true)[twin],
        "With a twin, named wrongly": (named & (said != true))[twin],
        "Without one, given a name": named[~twin],
    }
    rows = [[k, f"{v.sum()} of {len(v)}", f"{v.mean():.1%}"] for k, v in counts.items()]
    print(table(["Signs", "Count", "Share"], rows))
    print(f"In {len(scenes):,} photos, {elsewhere} more finds are where no sign is labelled.")
    print(table(["Side in px", *map(str, SIZES_PX), "Fills it"], _by_size(scenes, resized, models)))


def _grey(photo: np.ndarray) -> np.ndarray:
    return np.dstack([cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)] * 3)


def _said(photo: np.ndarray, boxes: np.ndarray, models: dict) -> tuple[list[int], int]:
    """The class that each box is given, and how many finds are in no box."""
    signs = find(photo, **models)[0].signs
    same = overlaps(boxes, np.array([sign.box for sign in signs])) >= SAME_BOX
    said = [signs[row.argmax()].class_id if row.any() else NO_SIGN for row in same]
    return said, int((~same.any(axis=0)).sum())


def _by_size(scenes: list[StreetPhoto], count: int, models: dict) -> list[list[str]]:
    large = [
        (scene, box, TWINS[label])
        for scene in scenes
        for box, label in zip(scene.boxes, scene.labels, strict=True)
        if label in TWINS and min(sides := box[2:] - box[:2]) >= max(90, 0.75 * max(sides))
    ][:count]
    right = np.zeros((2, len(SIZES_PX) + 1), int)
    for scene, box, label in with_progress("Resizing", large):
        photo, side = scene.load(), max(box[2:] - box[:2])
        for at, (side_px, margin_px) in enumerate([*((px, 60) for px in SIZES_PX), (400, 0)]):
            scale = side_px / side
            start = (box[:2] - margin_px / scale).clip(0).astype(int)
            right_px, bottom_px = (box[2:] + margin_px / scale).astype(int)
            part = photo[start[1] : bottom_px, start[0] : right_px]
            part = cv2.resize(part, None, None, scale, scale, cv2.INTER_AREA)
            moved = (box - np.tile(start, 2)) * scale
            right[:, at] += [_said(one, moved, models)[0] == [label] for one in (part, _grey(part))]
    names = f"Colour, of {len(large)}", "Grey"
    return [[name, *map(str, row)] for name, row in zip(names, right, strict=True)]


if __name__ == "__main__":
    tyro.cli(main)
