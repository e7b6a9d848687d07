"""Signs, data sets and street scenes that tests draw for themselves."""

import contextlib
import random

import cv2
import numpy as np
from PIL import Image

NO_VEHICLES, NO_ENTRY, YIELD = 15, 17, 13
CLASSES = (YIELD, NO_VEHICLES, NO_ENTRY)


def drawn(label, seed=0, size=40):
    """With no seed, it is in the very middle."""
    rng = np.random.default_rng([label, seed or 0])
    image = rng.integers(90, 130, (120, 120, 3), np.uint8)
    red, white = (200, 30, 35), (235, 235, 235)
    if label == YIELD:
        cv2.fillPoly(image, [np.array([[10, 15], [110, 15], [60, 108]])], red)
        cv2.fillPoly(image, [np.array([[32, 28], [88, 28], [60, 82]])], white)
    else:
        cv2.circle(image, (60, 60), 49, red, -1)
        if label == NO_ENTRY:
            cv2.rectangle(image, (22, 51), (98, 69), white, -1)
        else:
            cv2.circle(image, (60, 60), 36, white, -1)
    shift = (0, 0) if seed is None else rng.integers(-5, 6, 2)
    return Image.fromarray(np.roll(image, shift, (0, 1))).resize((size, size))


def save(path, label, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    drawn(label, seed).save(path)


def lay_out(root, layout):
    """Ten physical signs of four frames in each class, and six test images, one of them leaked."""
    tests = [(label, seed) for label in CLASSES for seed in (100, 0 if label == YIELD else 101)]
    for label in CLASSES:
        for seed in range(40):
            name = f"{seed // 4:05d}_{seed % 4:05d}"
            place = {
                "official": f"GTSRB/Final_Training/Images/{label:05d}/{name}.ppm",
                "kaggle": f"Train/{label}/{label:05d}_{name}.png",
            }
            save(root / place[layout], label, seed)
    folder, ending = ("GTSRB/Final_Test/Images", "ppm") if layout == "official" else ("Test", "png")
    for at, (label, seed) in enumerate(tests):
        save(root / folder / f"{at:05d}.{ending}", label, seed)
    if layout == "official":
        rows = [f"{at:05d}.ppm;40;{label}\n" for at, (label, _) in enumerate(tests)]
        (root / "GT-final_test.csv").write_text("Filename;Width;ClassId\n" + "".join(rows))
    else:
        rows = [f"40,{label},Test/{at:05d}.png\n" for at, (label, _) in enumerate(tests)]
        (root / "Test.csv").write_text("Width,ClassId,Path\n" + "".join(rows))
        save(root / "Meta" / "13.png", YIELD, 0)
    return root


def street(signs, size=(640, 360), seed=0):
    """A landscape with each (label, left, top, side) in it. Also the signs' boxes."""
    rng = np.random.default_rng(seed)
    photo = cv2.resize(rng.integers(95, 125, (9, 16, 3), np.uint8), size)
    for label, left, top, side in signs:
        margin = round(0.11 * side)
        sign = np.asarray(drawn(label, None, side + 2 * margin))
        photo[top - margin :, left - margin :][: len(sign), : len(sign)] = sign
    return photo, [(left, top, left + side, top + side) for _, left, top, side in signs]


@contextlib.contextmanager
def generators_untouched():
    random.seed(41)
    np.random.seed(42)
    yield
    assert random.random() == random.Random(41).random()
    assert np.random.random() == np.random.RandomState(42).random()
