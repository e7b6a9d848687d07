"""How well signs are found in photos with boxes: mean average precision, and F1."""

from typing import Any

import numpy as np

from copycar.host.console import with_progress
from copycar.host.errors import InputError
from model.runtime import Network
from training.signs.data import numbered
from training.signs.evaluate import share
from training.signs.finder import grid
from training.signs.finder.search import Sighting, sightings
from training.signs.layouts import PICKLES, Layout
from training.signs.names import GROUPS, GTSRB
from training.signs.scenes import scenes_in

SAME_BOX = 0.5  # the intersection over union from which a box counts as right
Truth = tuple[np.ndarray, np.ndarray]  # a photo's boxes, and their classes


def measure(layout: Layout, finder: Network, namer: Network, least: float) -> dict[str, Any]:
    """On the test photos, or on all if there are none. Only what `find` would tell counts."""
    part = next((part for part in reversed(PICKLES) if part in layout.photos), "train")
    scenes, classes = scenes_in(layout, part), namer.card.settings["classes"]
    if bare := next((scene for scene in scenes if "" in scene.labels), None):
        raise InputError(f"a box in {bare.path} has no class, so its name cannot be judged.")
    truths = [(scene.boxes, numbered(scene.labels, classes, layout.root)) for scene in scenes]
    found = [
        sightings(scene.load(), finder, namer, least) for scene in with_progress("Finding", scenes)
    ]
    missing = layout.missing.get(part, [])
    return {"part": part, **summary(truths, found, classes), "missing": missing}


def summary(truths: list[Truth], found: list[list[Sighting]], classes: list[str]) -> dict[str, Any]:
    each = {name: (at,) for at, name in enumerate(classes)}
    by_class = [_judged(truths, found, members) for members in each.values()]
    right, told, signs = (sum(one[key] for one in by_class) for key in ("right", "told", "signs"))
    groups = GROUPS if classes == list(GTSRB) else each
    rows = [{"name": name, **_judged(truths, found, members)} for name, members in groups.items()]
    precisions = [row["average_precision"] for row in rows if row["signs"]]
    return {
        "photos": len(truths),
        "signs": signs,
        "told": told,
        "right": right,
        "precision": share(right, told),
        "recall": share(right, signs),
        "f1": share(2 * right, told + signs),
        "map": share(sum(precisions), len(precisions)),
        "groups": rows,
    }


def hits(true_boxes: np.ndarray, boxes: np.ndarray) -> list[bool]:
    """For boxes in order of falling probability. A sign counts for only one of them."""
    free, found = np.ones(len(true_boxes)), []
    for overlaps in grid.overlaps(boxes, true_boxes):
        found.append(bool((overlaps * free).max(initial=0) >= SAME_BOX))
        if found[-1]:
            free[(overlaps * free).argmax()] = 0
    return found


def _judged(
    truths: list[Truth], found: list[list[Sighting]], members: tuple[int, ...]
) -> dict[str, Any]:
    """With those classes taken as one. Average precision is the area under PASCAL VOC's curve."""
    signs, probabilities, good = 0, [], []
    for (boxes, labels), seen in zip(truths, found, strict=True):
        ours = sorted(
            (one for one in seen if one.class_id in members), key=lambda o: -o.probability
        )
        wanted = boxes[np.isin(labels, members)]
        signs += len(wanted)
        probabilities += [one.probability for one in ours]
        good += hits(wanted, np.array([one.box for one in ours]))
    right = np.array(good, bool)[np.argsort(probabilities)[::-1]]
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    area = np.maximum.accumulate(precision[::-1])[::-1][right].sum()
    counts = {"signs": signs, "told": len(right), "right": int(right.sum())}
    return counts | {"average_precision": share(area, signs)}
