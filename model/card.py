"""A model's card: where it came from and how it scored."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from copycar.host.errors import InputError
from model.rig import UNITY_TRAINING, Rig

FORMAT = 3
MAX_CARD_BYTES = 10_000_000  # the marks of seven million rows
Kind = Literal["steering", "signs", "finder"]


@dataclass(frozen=True)
class Source:
    """One recording or data set that a model learnt from."""

    path: str  # "./" and its place below the model's folder; a shipped model's credit; or ""
    rows: int
    marks: list[int] = field(default_factory=list)  # to know its rows again: Recording.marks
    held_out: list[int] = field(default_factory=list)  # a key for each row never trained on


@dataclass(frozen=True)
class Card:
    kind: Kind
    recipe: str
    data: list[Source] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)  # a value for each epoch
    parent: str = ""  # the file that it was fine-tuned or imported from
    # What the export gives after the steering, in order: each name, and how many numbers it has.
    outputs: dict[str, int] = field(default_factory=dict)
    parameters: int = 0  # as Keras counts them, without the fixed preprocessing; 0 if unknown
    rig: Rig = UNITY_TRAINING  # the camera whose frames it takes, and the car that it steers
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    format: int = FORMAT

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"rig": None if self.rig.is_unity else self.rig.to_json()})

    @staticmethod
    def from_json(text: bytes | str, name: str) -> "Card":
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise InputError(
                    f"{name} has model format {fields['format']}, and this copycar reads up to "
                    f"{FORMAT}. Upgrade copycar."
                )
            data = [Source(**source) for source in fields["data"]]
            rig = Rig.from_json(fields["rig"]) if fields.get("rig") else UNITY_TRAINING
            card = Card(**fields | {"data": data, "rig": rig})
            _check_types(card)
            return card
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{name} has a damaged card ({error}). Copy it again.") from error


def _check_types(card: Card) -> None:
    """A card comes from whoever made the file, and one bad file must not stop a class's scores."""
    expected: dict[type, list[Any]] = {
        str: [card.recipe, card.parent, card.created, *(source.path for source in card.data)],
        dict: [card.settings, card.scores, card.history, card.outputs],
        int: [card.parameters, *dict(card.outputs).values()]
        + [number for source in card.data for number in (source.rows, *source.marks)],
    }
    for wanted, values in expected.items():
        if not all(isinstance(value, wanted) for value in values):
            raise TypeError(f"a field is not of the type {wanted.__name__}")
    if card.kind not in get_args(Kind):
        raise ValueError(f"there is no kind of model called {card.kind!r}")
