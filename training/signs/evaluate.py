"""How well a sign model does on labelled images. No TensorFlow is needed."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from copycar.host.console import progress
from copycar.host.parallel import THREADS, Steps, together
from model.runtime import Network
from training.signs.answers import SURE
from training.signs.data import Signs, SignSet

NO_SIGN_NAME = "No sign"


@dataclass(frozen=True)
class Evaluation:
    classes: list[str]
    part: str
    signs: Signs
    probabilities: np.ndarray
    leaked: np.ndarray  # true for images that are copies of training images
    missing: list[str]
    unlabelled: list[str]

    @property
    def names(self) -> list[str]:
        """Of all that a model can answer."""
        return [*self.classes, NO_SIGN_NAME]

    @cached_property
    def chances(self) -> np.ndarray:
        """For each image, the probability of each of `names`."""
        return np.column_stack([self.probabilities, (1 - self.probabilities.sum(axis=1)).clip(0)])

    @cached_property
    def right(self) -> np.ndarray:
        return self.chances.argmax(axis=1) == self.signs.labels

    @property
    def confusion(self) -> np.ndarray:
        """Rows are the true classes, and columns the likeliest answers, both by `names`."""
        counts = np.zeros((len(self.names),) * 2, int)
        np.add.at(counts, (self.signs.labels, self.chances.argmax(axis=1)), 1)
        return counts

    def confused(self) -> list[tuple[int, int, int]]:
        """The ten commonest mistakes: the true class, the answer, and how often."""
        pairs = np.column_stack([self.signs.labels, self.chances.argmax(axis=1)])[~self.right]
        commonest = Counter(sorted(map(tuple, pairs.tolist()))).most_common(10)
        return [(true, said, count) for (true, said), count in commonest]

    def summary(self) -> dict[str, Any]:
        confusion, right, names = self.confusion, self.right, self.names
        sure = self.probabilities.max(axis=1) >= SURE
        return {
            "part": self.part,
            "images": len(right),
            "accuracy": float(right.mean()),
            "leaked_images": int(self.leaked.sum()),
            "accuracy_without_leaked": share(right[~self.leaked].sum(), (~self.leaked).sum()),
            "calibration_error": self._calibration_error(),
            "sure": float(sure.mean()),
            "accuracy_when_sure": share(right[sure].sum(), sure.sum()),
            "no_sign": int(confusion[:, -1].sum()),
            "missing": self.missing,
            "unlabelled": self.unlabelled,
            "classes": [
                {
                    "class_id": at,
                    "name": name,
                    "images": int(confusion[at].sum()),
                    "precision": share(confusion[at, at], confusion[:, at].sum()),
                    "recall": share(confusion[at, at], confusion[at].sum()),
                }
                for at, name in enumerate(self.classes)
            ],
            "confused": [
                {"true": names[true], "predicted": names[said], "count": count}
                for true, said, count in self.confused()
            ],
        }

    def _calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten bins of confidence."""
        confidence = self.chances.max(axis=1)
        gaps = np.bincount((confidence * 9.999).astype(int), confidence - self.right)
        return float(np.abs(gaps).sum() / len(confidence))


def evaluate(network: Network, data: SignSet) -> Evaluation:
    part, size = data.for_scoring(), network.input_shape[0]
    signs = data.part(part, size)
    probabilities = np.empty((len(signs), len(data.classes)), np.float32)

    def some(first: int) -> Steps:
        for at in range(first, len(signs), THREADS):
            probabilities[at] = network(signs.images[at])
            show(at)
            yield

    with progress("Scoring", len(signs)) as show:
        together(map(some, range(THREADS)))
    lost = data.layout.missing.get(part, []), data.layout.unlabelled(part)
    return Evaluation(
        data.classes, part, signs, probabilities, data.copies_of_training(part), *lost
    )


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
