"""A model's card: where it came from and how it scored."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from copycar.host.console import counted
from copycar.host.errors import InputError
from model.old_cards import upgraded
from model.rig import UNITY_TRAINING, Rig
from model.view import View

FORMAT = 3
MAX_CARD_BYTES = 10_000_000  # the marks of seven million rows
Kind = Literal["steering", "signs", "finder"]
# Where its first weights came from, however often it has been fine-tuned since.
STARTS = {
    "nothing": "random weights",
    "own": "its author's own network",
    "shipped": "the shipped road network, which learnt from generated roads and public laps of "
    "the lake and the jungle",
    "shipped signs": "the shipped network, which learnt from GTSRB, GTSDB and drawn signs",
    "unknown": "another model, whose training is not on record",
}
DONKEYCAR = "donkeycar"  # the recipe of its pilots. Of their rig, only the frame's size is true.
SCRIPT = "script_checksum"  # in the settings: of the file that defined a user's network
BELOW = "./"  # starts a path from the model's folder
ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")  # starts a path that may hold its owner's name
VIEW = "top", "bottom", "height", "width", "shrink"
MOST_NAMED, LONGEST_NAME = 2, 40
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError


@dataclass(frozen=True)
class Source:
    """One recording or data set that a model learnt from."""

    path: str  # "./" and its place below the model's folder; a shipped model's credit; or ""
    rows: int
    # Checksums of an eighth of its rows, to know it by, and a 48-bit key for each never trained on:
    marks: list[int] = field(default_factory=list, repr=False)
    held_out: list[int] = field(default_factory=list, repr=False)
    experiment: bool = False  # its labels were used as they are, whatever the frames said

    @property
    def is_credit(self) -> bool:
        return bool(self.path) and not (self.path.startswith(BELOW) or ABSOLUTE.match(self.path))


@dataclass(frozen=True)
class Driving:
    """How a model's recordings were driven, for a car that has no speed to go by."""

    rig: Rig  # not the model's own, if that was fine-tuned on another's frames
    speed_mph: float
    throttle: float = 0.0  # on a straight, in the log's own units and sign; 0 if it has none
    corner_throttle: float = 0.0
    corner_per_m: float = 1.0  # the curvature of its sharp corners, at full size

    @staticmethod
    def from_json(given: dict[str, Any]) -> "Driving":
        numbers = {name: float(value) for name, value in dict(given).items() if name != "rig"}
        read = Driving(Rig.from_json(given["rig"]), **numbers)
        throttles = abs(read.throttle) <= 1 and abs(read.corner_throttle) <= 1
        if not (throttles and 0 <= read.speed_mph < 1000 and read.corner_per_m > 0):
            raise ValueError("its driving is out of range")
        return read


@dataclass(frozen=True, repr=False)
class Card:
    """Its fields, and `origin`, are the keys of card.json. There, Unity's `rig` is null.

    A sign model's `settings` list its `classes`. A steering model's list the generated `tracks`
    that it has seen, `script_checksum` for a --network file's code, and in `tuned_on` which of
    `data` its last fine-tune was given. `scores` has the `verdict`, with `pictures` of the places
    to record. Format 2 added `outputs`, `parameters` and `held_out`, and keeps no whole paths.
    Format 3 added `rig`, `driving`, `start`, `origin` and `experiment`.
    """

    kind: Kind
    recipe: str
    data: list[Source] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)  # a value for each epoch
    parent: str = ""  # the file that it was fine-tuned or imported from
    start: str = "unknown"  # one of STARTS
    # What the export gives after the steering, in order: each name, and how many numbers it has.
    outputs: dict[str, int] = field(default_factory=dict)
    parameters: int = 0  # as Keras counts them, without the fixed preprocessing; 0 if unknown
    rig: Rig = UNITY_TRAINING  # the camera whose frames it takes, and the car that it steers
    driving: Driving | None = None  # of any car but Unity's
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    format: int = FORMAT

    @property
    def experiment(self) -> bool:
        return any(one.experiment for one in self.data)

    @property
    def view(self) -> View | None:
        """The part of the frame that it was trained on, if its settings say."""
        try:
            top, bottom, height, width, shrink = (self.settings["view"][name] for name in VIEW)
        except (KeyError, TypeError):
            return None
        return View(top, bottom, height, width, shrink, self.rig.camera)

    @property
    def driven_rig(self) -> Rig:
        """The one that it was last taught on, and so is meant to drive."""
        return self.driving.rig if self.driving else self.rig

    @property
    def origin(self) -> str:
        """In one line, what it started from and what it was trained on."""
        data = [one for one in self.data if not (self.start == "shipped" and one.is_credit)]
        if self.start == "shipped" and not (data or self.parent):
            return (
                "The shipped road network: started from random weights, and trained on generated "
                f"roads and {_rows(self.data)} of public laps of the lake and the jungle."
            )
        if self.recipe == DONKEYCAR:
            return "A pilot that Donkeycar trained: what it learnt from is unknown."
        if self.start == "unknown" and not data:
            came = f"Imported from {_short(self.parent)}" if self.parent else "Made elsewhere"
            return f"{came}: what it started from and was trained on is unknown."
        taught = [_described(data, self.kind)] if data else []
        if self.recipe == "road" and self.start == "nothing":
            taught.insert(0, "generated roads")
        trained = f", and trained on {' and '.join(taught)}" if taught else ""
        line = f"Started from {STARTS[self.start]}{trained}"
        if self.experiment:
            line += ", as an experiment whose labels may be false"
        if self.parent and (self.parent, self.start) != ("shipped", "shipped"):
            line += f"; {'fine-tuned' if self.history else 'imported'} from {_short(self.parent)}"
        return f"{line}."

    def __repr__(self) -> str:
        facts = [f"{self.kind.capitalize()} model", f"recipe {_short(self.recipe)}"]
        if self.parameters:
            facts.append(counted(self.parameters, "parameter"))
        if not self.rig.is_unity:
            facts.append(f"for frames of {self.rig.camera.width}x{self.rig.camera.height}")
        lines = [f"{', '.join(facts)}, made {_short(self.created[:10])}.", self.origin]
        if isinstance(verdict := self.scores.get("verdict"), dict) and "grade" in verdict:
            lines.append(f"Its grade after training: {_short(str(verdict['grade']))}.")
        return "\n".join(lines)

    def to_json(self) -> str:
        """Without full paths, since models are handed in. The origin is for other programs."""
        data = [replace(one, path="") if ABSOLUTE.match(one.path) else one for one in self.data]
        rig = None if self.rig.is_unity else self.rig.to_json()
        fields: dict[str, Any] = asdict(replace(self, data=data)) | {"rig": rig}
        if self.driving:
            fields["driving"]["rig"] = self.driving.rig.to_json()
        return json.dumps({"origin": self.origin} | fields)

    @staticmethod
    def from_json(text: bytes | str, name: str) -> "Card":
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise InputError(
                    f"{name} has model format {fields['format']}, and this copycar reads up to "
                    f"{FORMAT}. Upgrade copycar."
                )
            if fields["format"] < FORMAT:
                fields = upgraded(fields) | {"format": FORMAT}
            fields.pop("origin", None)
            data = [Source(**source) for source in fields["data"]]
            rig = Rig.from_json(fields["rig"]) if fields.get("rig") else UNITY_TRAINING
            driving = Driving.from_json(fields["driving"]) if fields.get("driving") else None
            card = Card(**fields | {"data": data, "rig": rig, "driving": driving})
            _check_types(card)
            return card
        except _DAMAGE as error:
            raise InputError(f"{name} has a damaged card ({error}). Copy it again.") from error


def _described(data: list[Source], kind: Kind) -> str:
    """Only a recording below the model's own folder has a name that the card may tell."""
    if kind != "steering":
        return f"{counted(len(data), 'data set')} of {counted(sum(s.rows for s in data), 'image')}"
    below = [one.path.split("/")[1:][-2:][0] for one in data if one.path.startswith(BELOW)]
    below = [name for name in below if ".csv" not in name.lower()]  # a log beside the model
    names = dict.fromkeys(map(_short, below))
    named = f" ({', '.join(names)})" if len(below) == len(data) and len(names) <= MOST_NAMED else ""
    return f"{counted(len(data), 'recording')} of {_rows(data)}{' in all' * (len(data) > 1)}{named}"


def _rows(data: list[Source]) -> str:
    return counted(sum(one.rows for one in data), "row")


def _short(name: str) -> str:
    """A stranger's text, fit for one line."""
    name = "".join(letter if letter.isprintable() else " " for letter in name[: LONGEST_NAME + 1])
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def _check_types(card: Card) -> None:
    """A card comes from whoever made the file, and one bad file must not stop a class's scores."""
    expected: dict[type, list[Any]] = {
        str: [card.recipe, card.parent, card.created, *(source.path for source in card.data)],
        list: [column for source in card.data for column in (source.marks, source.held_out)],
        bool: [source.experiment for source in card.data],
        dict: [card.settings, card.scores, card.history, card.outputs],
        int: [card.parameters, *dict(card.outputs).values()]
        + [number for source in card.data for number in (source.rows, *source.marks)]
        + [key for source in card.data for key in source.held_out],
    }
    for wanted, values in expected.items():
        if not all(isinstance(value, wanted) for value in values):
            raise TypeError(f"a field is not of the type {wanted.__name__}")
    tracks = card.settings.get("tracks", [])
    if not (isinstance(tracks, list | tuple) and all(isinstance(name, str) for name in tracks)):
        raise TypeError("its tracks are not a list of names")
    for curve in card.history.values():
        if not (isinstance(curve, list) and all(isinstance(one, int | float) for one in curve)):
            raise TypeError("its history is not lists of numbers")
    if card.start not in STARTS:
        raise ValueError(f"no model starts from {card.start!r}")
    if card.kind not in get_args(Kind):
        raise ValueError(f"there is no kind of model called {card.kind!r}")
