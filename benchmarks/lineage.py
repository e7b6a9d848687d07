"""How alike the weights of real trainings are, and which of them `score` calls related."""

import contextlib
from itertools import combinations
from pathlib import Path

import tyro

from benchmarks.running import copycar, scratch
from copycar.host.console import table
from drive.scoring.lineage import with_likenesses
from drive.scoring.results import ModelScore
from model import runtime, weights
from model.likeness import compare

NORMALISED = """
from keras import layers

def network(image):
    x = layers.Rescaling(1 / 127.5, -1)(image)
    for filters in (16, 32, 48):
        x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(filters, 3, 2)(x)))
    return layers.Dense(1)(layers.Dense(64, activation="relu")(layers.Flatten()(x)))
"""
KINDS = {
    "default": [],
    "short": ["--epochs", 1, "--epoch-samples", 4000],
    "pursuit": ["--recipe", "pursuit"],
    "pilotnet": ["--recipe", "pilotnet"],
    "normalised": ["--network", "normalised.py"],
    "shipped": ["--init", "shipped"],
}


def main(
    laps: str, other_laps: str, section: str, /, seed: int = 0, kinds: tuple[str, ...] = (*KINDS,)
) -> None:
    """Each kind is trained on both laps with one seed, and the first is fine-tuned on the section.

    Only that fine-tune and its parent should be found related. Give whole paths.
    """
    rows = []
    with scratch() as folder, contextlib.chdir(folder):
        Path("normalised.py").write_text(NORMALISED, encoding="utf-8")
        for kind in kinds:
            runs = {"first": [laps, *KINDS[kind]], "other laps": [other_laps, *KINDS[kind]]}
            runs["fine-tune"] = [section, "--init", f"{kind} first.keras"]
            measured = {}
            for name, words in runs.items():
                out = Path(f"{kind} {name}.keras")
                try:
                    copycar("fit", *words, "--seed", seed, "--out", out)
                except SystemExit:  # a fine-tune that is worse exits 1, but is saved
                    if not out.exists():
                        raise
                measured[name] = weights.measure(runtime.load(out, "steering"))
            rows += [[kind, *_row(measured, *pair)] for pair in combinations(runs, 2)]
    print(table(["Kind", "pair", "kernel gap", "bias gap", "growth", "found", "shipped"], rows))


def _row(measured: dict[str, weights.Weights], one: str, other: str) -> list[str]:
    _, second = with_likenesses([ModelScore(name, weights=measured[name]) for name in (one, other)])
    found = compare(measured[one].samples, measured[other].samples)
    figures = [f"{x:.2f}" for x in (found.gap, found.bias_gap, found.growth)] if found else "---"
    links = map(second.likenesses.get, (one, "shipped"))
    return [f"{one}, {other}", *figures, *(link.relation if link else "-" for link in links)]


if __name__ == "__main__":
    tyro.cli(main)
