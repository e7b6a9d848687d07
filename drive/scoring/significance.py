"""How much of a count of interventions is chance.

Interventions are not independent: one hard corner counts once under every condition. So the unit
of evidence is a block of road, and the counts are summed within each block.
"""

import math
from collections import Counter

BLOCK_M = 50.0
Z = 1.96  # 95%, on two sides
Counts = Counter[tuple[int, int]]  # for each world and block


def interval(counts: Counts, blocks: int) -> tuple[float, float]:
    """A Poisson interval for the total, widened by as much as the counts are bunched."""
    total, blocks = counts.total(), max(blocks, len(counts))
    bunching = 1.0
    if total and blocks > 1:
        variance = (sum(n * n for n in counts.values()) - total**2 / blocks) / (blocks - 1)
        bunching = max(1.0, variance / (total / blocks))
    events = total / bunching
    return bunching * _gamma_quantile(events, -Z), bunching * _gamma_quantile(events + 1, Z)


def _gamma_quantile(shape: float, z: float) -> float:
    """Wilson and Hilferty's approximation."""
    return shape * max(0.0, 1 - 1 / (9 * shape) + z / (3 * math.sqrt(shape))) ** 3 if shape else 0.0


def counts_differ(one: int, other: int) -> bool:
    """As `differ`, for events whose places are not known."""
    return abs(one - other) - 1 > Z * math.sqrt(one + other)


def differ(one: Counts, other: Counts) -> bool:
    """Whether one model fails more than chance explains: McNemar's test, over blocks.

    Both drove the same road, so a corner that both fail at is evidence for neither.
    """
    gaps = [one[block] - other[block] for block in one.keys() | other.keys()]
    return abs(sum(gaps)) - 1 > Z * math.sqrt(sum(gap * gap for gap in gaps))
