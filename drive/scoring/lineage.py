"""Which models hold the shipped network's weights, or each other's.

Weights do not say who had them first, so both models of a pair name the other.
"""

import functools
from dataclasses import replace
from itertools import combinations

from drive.scoring.results import ModelScore
from model import runtime, weights
from model.likeness import Likeness, compare, compare_few
from model.store import SHIPPED
from model.weights import Weights

SAME_WAY = 0.6  # the cosine between two models' changes to the shipped network


def with_likenesses(models: list[ModelScore]) -> list[ModelScore]:
    known = {at: one.weights for at, one in enumerate(models) if one.weights}
    known = {at: one for at, one in known.items() if one.fingerprint}  # the rest have no weights
    to_shipped = {at: _to_shipped(one) for at, one in known.items()}
    nearest, firsts = dict[int, tuple[Likeness, str]](), dict[str, str]()
    for one, other in combinations(known, 2):
        found = _between(known[one], known[other])
        if found and not _through_shipped(found, to_shipped[one], to_shipped[other]):
            for at, partner in ((one, other), (other, one)):
                if at not in nearest or _closeness(found) > _closeness(nearest[at][0]):
                    nearest[at] = found, models[partner].name
    traced = list(models)
    for at, own in known.items():
        likenesses = {nearest[at][1]: nearest[at][0]} if at in nearest else {}
        if (found := to_shipped[at]) and models[at].file != SHIPPED:
            likenesses[SHIPPED] = found
        same_as = firsts.get(own.fingerprint, "")
        firsts.setdefault(own.fingerprint, models[at].name)
        traced[at] = replace(models[at], same_as=same_as, likenesses=likenesses)
    return traced


def _between(one: Weights, other: Weights) -> Likeness | None:
    if one.fingerprint == other.fingerprint:
        return Likeness("copy", 1.0)
    if one.few is not None and other.few is not None:
        return compare_few(one.few, other.few)
    found = compare(one.samples, other.samples)
    return Likeness(found.relation, found.similarity) if found and found.relation else None


def _to_shipped(own: Weights) -> Likeness | None:
    """It has come so far from its first weights that to be alike at all is to come from it."""
    if likeness := _between(own, _shipped()):
        return likeness
    found = compare(own.samples, _shipped().samples)
    return Likeness("fine-tune", found.similarity) if found else None


def _through_shipped(found: Likeness, one: Likeness | None, other: Likeness | None) -> bool:
    """Whether two models are alike only as far as both come from the shipped network."""
    if not (one and other):
        return False
    if found.relation == "copy":
        return one.relation == "copy"
    if found.relation == "near copy" and one.relation == other.relation == "fine-tune":
        return False
    # Each of these is half the square of a side of their triangle.
    own, theirs, between = (1 - side.similarity for side in (one, other, found))
    moved = min(own, theirs) > 1e-5
    return not moved or own + theirs - between < 2 * SAME_WAY * (own * theirs) ** 0.5


def _closeness(likeness: Likeness) -> tuple[bool, bool, float]:
    return likeness.relation == "copy", likeness.relation == "near copy", likeness.similarity


@functools.cache
def _shipped() -> Weights:
    return weights.measure(runtime.load(None, "steering"))
