"""Models ranked, with what the ranking does and does not show, and what to do next."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

from drive.scoring import significance
from drive.scoring.results import MOST_NAMED, ModelScore, WorldScore, listed

MOST_FLIPS = 3


@dataclass(frozen=True)
class Scoreboard:
    models: list[ModelScore]  # in the order given
    warnings: list[str] = field(default_factory=list)  # what makes the figures less than they seem

    @cached_property
    def ranked(self) -> list[ModelScore]:
        """Those that could be judged, the best first."""
        return sorted((model for model in self.models if not model.problem), key=_merit)

    @property
    def best(self) -> ModelScore:
        return self.ranked[0]

    def rank_of(self, model: ModelScore) -> int:
        """From 1. Models with the very same figures share a rank."""
        return 1 + sum(_merit(other) < _merit(model) for other in self.ranked)

    def level_with(self, model: ModelScore) -> list[ModelScore]:
        """The others whose difference from it is within noise."""
        return [other for other in self.ranked if other is not model and _level(model, other)]

    def failing(self, most_interventions: int) -> list[ModelScore]:
        """Those with more than that in all, and those that did not get through at all."""
        return [
            model
            for model in self.models
            if model.problem or model.stalls or model.interventions > most_interventions
        ]

    @property
    def findings(self) -> list[str]:
        """Sentences on how the models compare."""
        twins = [f"{m.name} has the same weights as {m.same_as}." for m in self.models if m.same_as]
        return [*self._lead(), *self._flips(), *twins] if len(self.ranked) > 1 else []

    @property
    def advice(self) -> str:
        """The verdict on the best model."""
        best = self.best
        said = f"{best.name}: {best.summary}. {best.verdict}"
        if best.grade != "bad" and any(world.seen_share for world in best.worlds):
            return f"{said} But it was trained on this road, so the score flatters it."
        return said

    @property
    def worth_driving(self) -> bool:
        """Whether the best model got through the first condition."""
        return not self.best.first_interventions and not self.best.stalls

    @property
    def look_closer(self) -> list[str]:
        """The command that pictures the best model's failures, where they were on a recording."""
        worst = max(self.best.worlds, key=lambda world: world.interventions)
        if worst.recording is None:
            return []
        return ["report", worst.recording.origin, self.best.file]

    def to_json(self) -> list[dict[str, Any]]:
        """An entry for each model in each world, and then one for each file that is no model."""
        about = [(model, self._about(model)) for model in self.models if not model.problem]
        entries = [
            {"model": model.name} | model.worlds[number].to_json() | fields
            for number in range(len(self.best.worlds))
            for model, fields in about
        ]
        unjudged = {"world": None, "interventions": None, "rank": None}
        bad = (model for model in self.models if model.problem)
        return entries + [{"model": one.name, **unjudged, "error": one.problem} for one in bad]

    def _about(self, model: ModelScore) -> dict[str, Any]:
        return {
            "rank": self.rank_of(model),
            "grade": model.grade,
            "total": model.interventions,
            "interval": list(model.interval),
            "within_noise_of": [other.name for other in self.level_with(model)],
            "same_weights_as": model.same_as or None,
            "data_known": model.data_known,
            "parameters": model.parameters,
            "frame_ms": model.frame_ms,
        }

    def _lead(self) -> list[str]:
        best, second, *_ = self.ranked
        figures = f"{best.interventions} against {second.interventions} interventions"
        if second.stalls > best.stalls:
            said = [f"{best.name} drives better than {second.name}, which came to a stand."]
        elif level := [model.name for model in self.level_with(best)]:
            said = [
                f"{best.name} comes first, with {figures}, but its difference from "
                f"{listed(level, MOST_NAMED)} is within noise. More road may tell them apart."
            ]
        else:
            said = [f"{best.name} drives better than {second.name}, beyond noise: {figures}."]
        neighbours = list(pairwise(self.ranked))
        close = sum(_level(*pair) for pair in neighbours)
        if close and len(neighbours) > 1:
            said.append(
                f"Of the {len(neighbours)} steps from one rank to the next, noise explains {close}."
            )
        return said

    def _flips(self) -> list[str]:
        """Pairs of which each is the better in some world, those nearest the top first."""
        said = []
        for upper, lower in combinations(self.ranked, 2):
            pairs = list(zip(upper.worlds, lower.worlds, strict=True))
            won, lost = min(pairs, key=_excess), max(pairs, key=_excess)
            if _excess(won) < 0 < _excess(lost):
                said.append(
                    f"The ranking flips: {upper.name} beats {lower.name} on {_result(*won)}, "
                    f"and loses on {_result(*lost)}."
                )
        if len(said) > MOST_FLIPS:
            said[MOST_FLIPS:] = [f"In all, {len(said)} pairs change places between worlds."]
        return said


def _merit(model: ModelScore) -> tuple[int, int, int, int, float]:
    """The coach's rescues break a tie, then near misses, and then the distance from the centre."""
    near_misses = sum(world.interventions_1m or 0 for world in model.worlds)
    return model.stalls, model.interventions, model.rescues, near_misses, round(model.offset_m, 3)


def _level(one: ModelScore, other: ModelScore) -> bool:
    return one.stalls == other.stalls and not significance.differ(one.by_block, other.by_block)


def _excess(pair: tuple[WorldScore, WorldScore]) -> int:
    return pair[0].interventions - pair[1].interventions


def _result(own: WorldScore, other: WorldScore) -> str:
    return f"{own.world} ({own.interventions} interventions to {other.interventions})"
