"""What the functions of `copycar.signs` return."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from copycar.api.public import Printable
from copycar.host.console import counted, table

Box = tuple[int, int, int, int]  # left, top, right and bottom, in the upright photo's pixels


@dataclass(frozen=True)
class Guess:
    class_id: int
    name: str
    probability: float


@dataclass(frozen=True, repr=False)
class Named(Printable):
    photo: str
    answer: Literal["sign", "unsure", "no sign"]
    top: list[Guess]  # the five likeliest classes
    no_sign: float  # the probability that it shows none of the model's classes
    maybe_scene: bool  # it is large enough to hold a sign that does not fill it

    @property
    def sure(self) -> bool:
        return self.answer == "sign"

    def __str__(self) -> str:
        lines = [f"{self.photo}: {self.top[0].name if self.sure else self.answer}"]
        chances = [(one.probability, one.name) for one in self.top]
        if not self.sure and self.no_sign:
            chances = sorted([*chances, (self.no_sign, "none that the model knows")], reverse=True)
        shown = chances[:1] if self.answer == "no sign" else chances[:5]
        lines += [f"  {probability:6.1%}  {name}" for probability, name in shown]
        if self.maybe_scene:
            lines.append("  If this is a whole scene, `copycar signs find` finds the signs in it.")
        return "\n".join(lines)

    def to_json(self) -> list[dict[str, Any]]:
        top = [asdict(one) for one in self.top]
        said = {"sure": self.sure, "answer": self.answer, "no_sign": self.no_sign}
        return [{"photo": self.photo, **said, "top": top}]


@dataclass(frozen=True)
class Sign:
    box: Box
    class_id: int
    name: str
    probability: float
    track: int | None = None  # in a video, the same in all the frames of one sign

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"box": list(self.box)}
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, repr=False)
class Found(Printable):
    photo: str
    signs: list[Sign]  # the surest first
    copy: Path | None = None  # on which they are drawn

    def __str__(self) -> str:
        lines = [
            f"  {s.probability:6.1%}  {s.name}, at {' '.join(map(str, s.box))}" for s in self.signs
        ]
        return "\n".join([_heading(self.photo, len(self.signs), self.copy), *lines])

    def to_json(self) -> list[dict[str, Any]]:
        return [{"photo": self.photo, "signs": [sign.to_json() for sign in self.signs]}]


@dataclass(frozen=True)
class Frame:
    time_s: float
    signs: list[Sign]


@dataclass(frozen=True, repr=False)
class FoundInVideo(Printable):
    photo: str  # the video
    frames: list[Frame]
    copy: Path | None = None

    def __str__(self) -> str:
        times_s = defaultdict(list)
        for frame in self.frames:
            for sign in frame.signs:
                times_s[sign.track, sign.name, sign.probability].append(frame.time_s)
        lines = [
            f"  {probability:6.1%}  {name}, "
            + (f"from {seen[0]:.1f} to {seen[-1]:.1f} s" if seen[1:] else f"at {seen[0]:.1f} s")
            for (_, name, probability), seen in times_s.items()
        ]
        return "\n".join([_heading(self.photo, len(lines), self.copy), *lines])

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {**Found(self.photo, frame.signs).to_json()[0], "frame": at, "time_s": frame.time_s}
            for at, frame in enumerate(self.frames)
        ]


Answer = TypeVar("Answer", bound=Named | Found | FoundInVideo)


class Answers(Printable, list[Answer]):
    """A list with one for each file that could be read. `errors` says why the others could not."""

    def __init__(self, answers: Iterable[Answer], errors: list[str]) -> None:
        super().__init__(answers)
        self.errors = errors

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    def to_json(self) -> list[dict[str, Any]]:
        return [entry for answer in self for entry in answer.to_json()]


@dataclass(frozen=True, repr=False)
class Written(Printable):
    """A model or a page. It can stand wherever a path can."""

    path: Path
    verdict: str
    scores: dict[str, Any] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return f"{self.verdict}\nSaved {self.path}.".strip()

    def to_json(self) -> dict[str, Any]:
        return self.scores


@dataclass(frozen=True, repr=False)
class Swept(Written):
    """A sweep's page. Its `scores` are by axis and by value."""

    # For `fit`: those that were given, and the one change that gained most, if any beat luck.
    settings: dict[str, Any] = field(default_factory=dict)
    worth_training: bool = True  # false where those settings were seen to fail


@dataclass(frozen=True, repr=False)
class Measured(Printable):
    verdict: str
    scores: dict[str, Any]  # what `--json` prints
    tables: list[tuple[list[str], list[list[str]]]]  # each a header and rows

    def __str__(self) -> str:
        return "\n\n".join([*(table(*one) for one in self.tables), self.verdict])

    def to_json(self) -> dict[str, Any]:
        return self.scores


def _heading(photo: str, signs: int, copy: Path | None) -> str:
    heading = f"{photo}: {counted(signs, 'sign') if signs else 'no sign'}"
    return f"{heading} (see {copy})" if copy else heading
