"""Sign models on the test images, on distorted copies, and on pictures that show no known sign."""

import time
from pathlib import Path

import numpy as np
import tyro

from benchmarks.running import copycar, scratch
from copycar.api.signs import classify
from copycar.host.console import table
from training.signs import loading
from training.signs.answers import no_sign
from training.signs.augment import Placement, reframe
from training.signs.data import SignSet
from training.signs.evaluate import evaluate
from training.signs.layouts import find_layout
from training.signs.photos import load_reduced, photos_in, squared

# One fault at a time, on every fourth test image.
FRAMINGS = {
    "Loose": Placement((0.6, 0.6), 0, 0, 0),
    "Off centre": Placement((0.8, 0.8), 0.2, 0, 0),
    "Slanted": Placement((0.9, 0.9), 0, 0.2, 0.3),
}


def main(
    gtsrb: Path, photos: Path, models: tuple[Path, ...], /, others: tuple[Path, ...] = ()
) -> None:
    """`photos` has a labels.csv. `others` are folders of pictures of none of the 43 signs."""
    rows, files = [], photos_in([photos])
    for path in models:
        network, data = loading.load(path, "signs"), SignSet(find_layout(gtsrb))
        size, result = network.input_shape[0], evaluate(network, data)
        summary, some = result.summary(), result.signs.take(np.arange(0, len(result.signs), 4))
        row = [network.card.recipe, f"{network.card.scores['parameters']:,}"]
        row += [
            f"{summary[key]:.2%}"
            for key in ("accuracy", "accuracy_without_leaked", "calibration_error", "sure")
        ]
        for framing in FRAMINGS.values():
            images = reframe(some.images, [framing] * len(some), size, np.random.default_rng(0))
            said = [np.append(one, no_sign(one)).argmax() for one in map(network, images)]
            row.append(f"{np.mean(said == some.labels):.1%}")
        right = evaluate(network, SignSet(find_layout(photos), data.classes)).right
        began = time.perf_counter()
        for file in files * 10:
            network(squared(load_reduced(file, size)[0], size))
        each_ms = 100 * (time.perf_counter() - began) / len(files)
        first_s = np.median(
            [copycar("signs", "classify", files[0], "--model", path)[1] for _ in range(3)]
        )
        rows.append([*row, f"{right.sum()} of {len(right)}", f"{first_s:.2f}", f"{each_ms:.2f}"])
    header = [
        "Recipe",
        "Parameters",
        "Test",
        "Without leaked",
        "Calibration error",
        "Sure",
        *FRAMINGS,
    ]
    print(table([*header, "Photos", "First answer s", "ms a photo"], rows))
    if others:
        print(
            table(
                ["Sure of", *(path.name for path in models)], [_sure(one, models) for one in others]
            )
        )
    with scratch():
        cold_s, warm_s = (copycar("signs", "score", gtsrb)[1] for _ in range(2))
    print(f"signs score: {cold_s:.1f} s with a cold cache, {cold_s / warm_s:.2f} times a warm one.")


def _sure(folder: Path, models: tuple[Path, ...]) -> list[str]:
    answers = [classify(folder, model=path) for path in models]
    return [folder.name, *(f"{sum(one.sure for one in some)} of {len(some)}" for some in answers)]


if __name__ == "__main__":
    tyro.cli(main)
