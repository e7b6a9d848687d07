"""Models ranked, and which of their differences are noise."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from drive.scoring import grading
from drive.scoring.results import ModelScore
from model.store import SHIPPED


@dataclass(frozen=True)
class Scoreboard:
    models: list[ModelScore]  # in the order given
    refusals: list[str] = field(default_factory=list)  # the error of each recording not driven
    share_driven: float = 1.0  # of the recordings' rows, where `Rules.most_rows` spared the rest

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
        others = (other for other in self.ranked if other is not model)
        return [other for other in others if grading.change(model, other) == "level"]

    def failing(self, most_interventions: int) -> list[ModelScore]:
        """Those with more than that, rescues included, and those that did not get through."""
        return [
            model
            for model in self.models
            if model.reason in ("unreadable", "stalls")
            or model.interventions + model.rescues > most_interventions
        ]

    @property
    def worth_driving(self) -> bool:
        """Whether the best model got through all the road under the first condition, and well."""
        best = self.best
        return not (best.first_interventions or best.grade == "bad" or best.reason == "lost")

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

    def lineage_of(self, model: ModelScore) -> dict[str, Any]:
        likeness = model.likenesses.get(model.derived_from)
        return {
            "derived_from": model.derived_from or None,
            "relation": likeness and likeness.relation,
            "similarity": likeness and likeness.similarity,
            "from_shipped": SHIPPED in model.likenesses,
            "halves_disagree": model.halves_disagree,
        }

    def _about(self, model: ModelScore) -> dict[str, Any]:
        return {
            "rank": self.rank_of(model),
            "grade": model.grade,
            "reason": model.reason,
            "speed_mph": model.speed_mph,
            "seconds": model.seconds,
            "pace": model.pace,
            "total": model.interventions,
            "interval": list(model.interval),
            "within_noise_of": [other.name for other in self.level_with(model)],
            "same_weights_as": model.same_as or None,
            **self.lineage_of(model),
            "origin": model.origin or None,
            "data_known": model.data_known,
            "parameters": model.parameters,
            "frame_ms": model.frame_ms,
            "laps": [lap.to_json() for lap in model.laps],
        }


class Stopped(KeyboardInterrupt):
    """Ctrl-C, with the models that were judged by then."""

    def __init__(self, board: Scoreboard) -> None:
        self.board = board


def _merit(model: ModelScore) -> tuple[float, ...]:
    return tuple(grading.merit(model).values())
