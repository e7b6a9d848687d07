"""The two ends of somebody else's model: what it is given, and which of its numbers steers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from model.steps import Step, parse_steps, usual_steps

FEWEST_BINS = 3
MOST_CONTROLS = 4  # steering, throttle, brake and speed
SUM_TOLERANCE = 3e-3  # enough for float16


@dataclass(frozen=True)
class Script:
    """What the author's drive.py did around the model. These are `copycar import`'s arguments."""

    preprocess: str = ""
    preprocess_speed: str = ""
    explained: Mapping[str, list[Step]] = field(default_factory=dict)
    gain: float = 1.0
    steering_output: str | None = None
    bins: bool = False

    def speed_line(self) -> tuple[float, float]:
        """The scale and the offset that turn mph into the model's speed."""
        scale, offset = 1.0, 0.0
        for step in parse_steps(self.preprocess_speed):
            if step.name not in ("divide", "subtract") or len(step.values) != 1:
                raise InputError("--preprocess-speed takes only divide=N and subtract=N.")
            number = step.values[0] or 0.0
            by, less = (number, 0.0) if step.name == "divide" else (1.0, number)
            scale, offset = scale / by, offset / by - less
        return scale, offset

    def check_speed(self, takes_speed: bool, old: Path) -> None:
        if self.preprocess_speed and not takes_speed:
            raise InputError(f"{old} takes no speed, so leave out --preprocess-speed.")
        if takes_speed and not self.preprocess_speed:
            note(
                f"{old} takes a number beside the image, and will be given the speed in mph. If "
                "its author scaled that, add --preprocess-speed. Only the speed can be given."
            )

    def settings(self, choice: "Pick") -> dict[str, Any]:
        """For the card."""
        return {
            "preprocess": self.preprocess,
            "preprocess_speed": self.preprocess_speed,
            "gain": self.gain,
            "steering_output": self.steering_output,
            "bins": choice.size if choice.place is None else 0,
        }


@dataclass(frozen=True)
class Pick:
    output: int
    size: int  # of that output
    place: int | None  # within it; None if its numbers are bins, spaced evenly from -1 to 1


def choose(
    names: Sequence[Sequence[str]], answers: Sequence[np.ndarray], script: Script, old: Path
) -> Pick:
    """Each output has its names, and a row of numbers for each of several images."""
    choices, listing = [], []
    for output, (known_as, rows) in enumerate(zip(names, answers, strict=True)):
        size = rows.shape[1]
        binned = size >= FEWEST_BINS and (script.bins or _are_probabilities(rows))
        choices += [Pick(output, size, place) for place in ([None] if binned else range(size))]
        listing.append(f"{size}{' bins' if binned else ''} from {known_as[0]!r}")
    wanted = script.steering_output
    named = [one for one in choices if wanted in names[one.output]]
    if wanted is None:  # bins may be classes of any meaning, so the user must vouch for them
        found = [one for one in choices if script.bins or one.place is not None]
        found = [] if choices[1:] else found
    else:
        found = named or (choices[int(wanted) :][:1] if wanted.isdecimal() else [])
    if len(found) != 1:
        cause = "only one number, or one set of bins, can steer. Say which, by its name or"
        if named:
            cause = f"{wanted!r} has several. If they are bins, add --bins. If not, give"
        elif wanted is not None:
            cause = f"{wanted!r} is none of them. Give the steering's name, or"
        raise InputError(
            f"of the outputs of {old} ({', '.join(listing)}), {cause} its place from 0 to "
            f"{len(choices) - 1}, as in: copycar import OLD --steering-output 0"
        )
    (choice,) = found
    if choice.place is None:
        note(f"It steers by the likeliest of {choice.size} bins, spaced evenly from left to right.")
    elif script.bins:
        raise InputError(f"that output of {old} is too small to be bins, so leave out --bins.")
    elif choice.size > MOST_CONTROLS:
        note(f"warning: it steers by one of {choice.size} numbers. If they are bins, add --bins.")
    return choice


def _are_probabilities(rows: np.ndarray) -> bool:
    """Or their logarithms, as PyTorch models often give."""
    shares = np.exp(rows) if (rows <= 0).all() else rows
    return bool((shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, 0, SUM_TOLERANCE))


def misfit(wanted: tuple[int | None, ...], given: tuple, old: Path, script: Script) -> InputError:
    """For a model that does not take the image as it is given. Its steps are never guessed at."""
    if len(wanted) not in (2, 3) or None in wanted:
        return InputError(f"{old} takes {wanted}, which is not one image.")
    shape = tuple(int(size or 0) for size in (*wanted, 1)[:3])
    source = f"--preprocess gives {given}" if script.preprocess else f"a raw frame is {given}"
    ending = ".onnx" if old.suffix.lower() == ".onnx" else ".keras"
    commands = "".join(
        f'\n  copycar import OLD --out new{ending} --preprocess "{steps}"'
        for steps in usual_steps(shape)
    )
    return InputError(
        f"{old} takes {wanted}, but {source}. Look at what its author's drive.py does to the "
        f"image, and say so with --preprocess. The usual recipes for this shape are:{commands}"
    )
