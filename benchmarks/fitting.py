"""The default `fit` over several seeds, each from a cold cache: its time, and how its model drives.

python -m benchmarks.fitting real LAKE-TRAIN LAKE-TEST --against line
python -m benchmarks.fitting real JUNGLE@0:3000 JUNGLE@5300:7100
python -m benchmarks.fitting generated
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Literal

import tyro

from benchmarks import tracks
from benchmarks.running import copycar, scores, scratch
from copycar.host.console import table


def fitted(recording: Path, seeds: int, recipe: str) -> Iterator[tuple[Path, list[str]]]:
    """Each seed's model, and the first cells of its row."""
    for seed in range(seeds):
        with scratch() as folder:
            model = folder / "model.keras"
            _, took_s = copycar(
                "fit", recording, "--out", model, "--seed", seed, "--recipe", recipe
            )
            yield model, [str(seed), f"{took_s:.1f}"]


def real(
    train: Path,
    test: Path,
    /,
    against: Literal["road", "line"] = "road",
    seeds: int = 5,
    recipe: str = "path",
) -> None:
    """Train on one recording, and steer through another."""
    rows = []
    for model, cells in fitted(train, seeds, recipe):
        (score,) = scores(model, "--replay", test, "--against", against)
        plain = score["conditions"]["plain"]
        counts = plain["interventions"], score["interventions"]
        rows.append([*cells, *map(str, counts), f"{plain['jitter']:.3f}"])
    print(table(["Seed", "Seconds", "Plain interventions", "In all", "Jitter"], rows))


def generated(first: int = 100, count: int = 20, seeds: int = 5, recipe: str = "path") -> None:
    """Train on one lap each of jungle tracks 1 and 2, and drive others at --speed 30."""
    rows = []
    with scratch() as folder:
        copycar("collect", folder / "laps", "--theme", "jungle", "--track", 1, 2)
        for model, cells in fitted(folder / "laps", seeds, recipe):
            trials = [tracks.Trial(model, "plain", 30, "jungle", first + n) for n in range(count)]
            drives = tracks.drive_all(trials, tracks.LATE.delay_s)
            slower = [one.slower for one in drives]
            clean = f"{sum(one.result.clean for one in drives)} of {count}"
            rows.append([*cells, clean, f"{mean(slower):+.1%}", f"{max(slower):+.1%}"])
    print(table(["Seed", "Seconds", "Clean laps", "Over the expert", "At worst"], rows))


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"real": real, "generated": generated})
