"""What each ingredient of `pursuit` is worth: take one away, train, and score."""

from pathlib import Path

import numpy as np
import tyro

from benchmarks.running import copycar, scores, scratch
from copycar.host.console import table

WITHOUT = {
    "nothing": "",
    "pursuit labels and moved views": "--labels logged",
    "shifted views": "--shift-m 0",
    "turned views": "--yaw-deg 0",
    "side cameras": "--side-cameras False",
    "path smoothing": "--smoothing-s 0",
    "damping": "--damping 0",
    "pitch": "--pitch-rows 0",
    "brightness, tint and shadows": "--brightness 1 1 --tint 0 --shadows 0",
    "mirroring": "--mirror 0",
    "cosine decay": "--cosine False",
}


def main(train: Path, /, replay: tuple[Path, ...], epochs: int = 4) -> None:
    """`replay` should be laps that the recipe was not trained on."""
    rows = []
    with scratch() as folder:
        for name, flags in WITHOUT.items():
            model = folder / f"{len(rows)}.keras"
            words = ["--recipe", "pursuit", "--epochs", epochs, *flags.split()]
            copycar("fit", train, "--out", model, *words)
            entries = scores(model, "--replay", *replay, "--against", "line")
            runs = [entry["conditions"] for entry in entries]
            counts = [sum(run[condition]["interventions"] for run in runs) for condition in runs[0]]
            means = [np.mean([run["plain"][key] for run in runs]) for key in ("offset_m", "jitter")]
            tight = sum(entry["interventions_1m"] for entry in entries)
            rows.append(
                [name, *map(str, (sum(counts), *counts, tight)), *map("{:.3f}".format, means)]
            )
    print(table(["Without", "Total", *runs[0], "at 1 m", "Offset m", "Jitter"], rows))


if __name__ == "__main__":
    tyro.cli(main)
