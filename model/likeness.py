"""Whether two networks hold the same learning, as a copy or a fine-tune does.

Kernels that are alike do not show that. Two trainings with one seed share their first weights, and
a short one hardly leaves them. So what was learnt must be shared too, and three things tell:

- Biases start at zero, so all of a bias is learnt, unless normalisation is folded into it.
- Training makes a layer's units resemble each other, which random ones do not.
- Further training adds its square to a kernel's, while two trainings from one start grow alike.

`benchmarks/lineage.py` shows how these are spread, and the limits here lie in the gaps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Relation = Literal["copy", "near copy", "fine-tune"]

MOST_UNITS, MOST_INPUTS = 64, 256  # of a layer, that are kept to compare it by
# Gaps are differences as a share of the size: 0 for the same, and 1.4 for unrelated.
ROUNDING_GAP, NEAR_GAP, ALIKE_GAP = 0.002, 0.08, 0.85  # of kernels. 8 bits make up to 0.065.
NEAR_BIAS_GAP, CLOSE_BIAS_GAP = 0.05, 0.15
BIAS_PER_GAP = 0.5  # from one start, biases part about as fast as kernels do
ROUNDED_BIAS_PER_GAP = 0.25  # quantising leaves them where they were
# A fine-tune's growth is about 1. From each of these on, its biases may have parted by that much.
BIAS_GAP_BY_GROWTH, MOST_GROWTH = {0.6: 0.42, 0.85: 0.65}, 2.5
LEAST_GAP_FOR_GROWTH = 0.1  # below it, the growth is mostly noise
TRAINED = 0.03  # the RMS correlation between a layer's units, beyond chance
FOLDED = -0.3  # the correlation of biases with their units' sums
LEAST_SHARE = 1 / 3  # of the smaller network, that is in layers which are alike


@dataclass(frozen=True, eq=False)
class Sample:
    """Enough of a layer to know it again, whatever scales a converter has folded into it."""

    shape: tuple[int, ...]  # the whole kernel's
    kernel: np.ndarray  # some of it, with rows and columns of one size
    bias: np.ndarray  # of those rows, in units of their weights
    square: float  # the whole kernel's mean
    is_telling: bool  # its biases are learnt, or it has come far from its first weights

    @staticmethod
    def of(kernel: np.ndarray, bias: np.ndarray) -> "Sample":
        """From a row of weights and a bias for each unit."""
        rows, columns = sampled(kernel.shape)
        whole_rows = np.nan_to_num(kernel[rows].astype("f8"), posinf=0, neginf=0)
        sizes, part = _sizes(whole_rows, 1), whole_rows[:, columns]
        bias = np.nan_to_num(bias[rows] / sizes[:, 0], posinf=0, neginf=0)
        for axis in (1, 0, 1):
            part /= _sizes(part, axis)
        pairs = (part @ part.T / len(columns))[np.triu_indices(len(rows), 1)]
        order = math.sqrt(max(0.0, np.mean(pairs**2) - 1 / len(columns)))
        sums = (whole_rows / sizes).sum(1)
        is_learnt = bool(bias.any() and _cosine(bias - bias.mean(), sums - sums.mean()) > FOLDED)
        square = float(np.mean(whole_rows**2))
        return Sample(kernel.shape, part.astype("f4"), bias, square, is_learnt or order >= TRAINED)


@dataclass(frozen=True)
class Comparison:
    """Of the layers that are alike: medians, in which a larger layer counts for more."""

    gap: float
    widest_gap: float  # infinite if either network has a layer that the other lacks
    bias_gap: float
    growth: float  # of the kernels' square, as a share of their difference's square
    is_telling: bool  # the biases could not agree through a shared start alone
    has_biases: bool

    @property
    def similarity(self) -> float:
        """The kernels' cosine."""
        return 1 - self.gap**2 / 2

    @property
    def relation(self) -> Relation | None:
        """None where two trainings from the same first weights could be as alike."""
        if self.is_near:
            return "near copy"
        most = max(CLOSE_BIAS_GAP, BIAS_PER_GAP * self.gap)
        for least, bias_gap in BIAS_GAP_BY_GROWTH.items():
            if self.gap >= LEAST_GAP_FOR_GROWTH and least <= self.growth <= MOST_GROWTH:
                most = max(most, bias_gap)
        return "fine-tune" if self.is_telling and self.bias_gap <= most else None

    @property
    def is_near(self) -> bool:
        kept = self.bias_gap <= max(ROUNDING_GAP, ROUNDED_BIAS_PER_GAP * self.gap)
        most = NEAR_GAP if self.is_telling or (self.has_biases and kept) else ROUNDING_GAP
        return self.widest_gap <= most and self.bias_gap <= NEAR_BIAS_GAP


@dataclass(frozen=True)
class Likeness:
    relation: Relation
    similarity: float


def compare(ones: Sequence[Sample], others: Sequence[Sample]) -> Comparison | None:
    """None if too little of them is alike. Layers are paired by shape, and then by their values."""
    near = [(_gap(a, b), a, b) for a in ones for b in others if a.shape == b.shape]
    pairs: list[tuple[float, Sample, Sample]] = []
    for gap, one, other in sorted((p for p in near if p[0] < ALIKE_GAP), key=lambda p: p[0]):
        if not any(one is a or other is b for _, a, b in pairs):
            pairs.append((gap, one, other))
    sizes = [one.kernel.size for _, one, _ in pairs]
    smaller = min(sum(one.kernel.size for one in network) for network in (ones, others))
    if not pairs or sum(sizes) < LEAST_SHARE * smaller:
        return None
    figures = [
        (gap, _apart(a.bias, b.bias), _growth(gap, a, b), a.is_telling & b.is_telling, a.bias.any())
        for gap, a, b in pairs
    ]
    medians = np.quantile(np.array(figures, float), 0.5, 0, weights=sizes, method="inverted_cdf")
    gap, bias_gap, growth, telling, biased = medians.tolist()
    widest = pairs[-1][0] if len(pairs) == len(ones) == len(others) else math.inf
    return Comparison(gap, widest, bias_gap, abs(growth), bool(telling), bool(biased))


def compare_few(one: np.ndarray, other: np.ndarray) -> Likeness | None:
    """All the weights of two tiny networks, which are too few to show more than a near copy."""
    if one.shape != other.shape or not _apart(one, other) <= ROUNDING_GAP:
        return None
    return Likeness("near copy", min(_cosine(one, other), 1.0))


def sampled(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of a kernel that are kept."""
    rows, columns = (
        np.linspace(0, size - 1, min(size, most)).astype(int)
        for size, most in zip(shape, (MOST_UNITS, MOST_INPUTS), strict=True)
    )
    return rows, columns


def _gap(one: Sample, other: Sample) -> float:
    """A negative scale turns a unit over, so each unit counts whichever way up it is."""
    shared = np.abs(np.einsum("ij,ij->i", one.kernel, other.kernel)).sum()
    whole = math.sqrt(np.vdot(one.kernel, one.kernel) * np.vdot(other.kernel, other.kernel))
    return math.sqrt(max(0.0, 2 - 2 * float(shared) / (whole or math.inf)))


def _apart(one: np.ndarray, other: np.ndarray) -> float:
    size = float(np.linalg.norm(one + other)) / 2
    return float(np.linalg.norm(one - other)) / max(size, 1e-30)


def _growth(gap: float, one: Sample, other: Sample) -> float:
    apart = one.square + other.square - math.sqrt(one.square * other.square) * (2 - gap**2)
    return (other.square - one.square) / max(apart, 1e-30)


def _sizes(values: np.ndarray, axis: int) -> np.ndarray:
    return np.maximum(np.sqrt(np.mean(values**2, axis, keepdims=True)), 1e-30)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1.0))
