"""From a sign model's probabilities to an answer: a sign, "unsure" or "no sign"."""

from typing import Literal

import numpy as np

from training.signs.names import SURE

Verdict = Literal["sign", "unsure", "no sign"]


def no_sign(probabilities: np.ndarray) -> float:
    """What the classes leave over. It is 0 for a model that was shown nothing but signs."""
    return max(0.0, round(1 - float(probabilities.sum()), 5))


def verdict(probabilities: np.ndarray) -> Verdict:
    if probabilities.max() >= SURE:
        return "sign"
    return "no sign" if no_sign(probabilities) >= SURE else "unsure"


def top_five(probabilities: np.ndarray) -> list[int]:
    return (-probabilities).argsort()[:5].tolist()
