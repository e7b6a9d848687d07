"""The small language in which users say what was done to a frame: `crop=60:135 yuv divide=255`."""

import math
import re
from dataclasses import dataclass

from copycar.host.errors import InputError

_EDGE, _SIZE = r"(-?\d{1,4})?", r"([1-9]\d{0,2})x([1-9]\d{0,2})"
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_EACH_CHANNEL = f"={_NUMBER}(?:,{_NUMBER},{_NUMBER})?"
RESIZES = ("linear", "area", "nearest", "cubic", "tf1", "corners")
FORMS = {
    "crop": (rf"={_EDGE}:{_EDGE}(?:,{_EDGE}:{_EDGE})?", "crop=TOP:BOTTOM[,LEFT:RIGHT]"),
    **{name: (f"={_SIZE}", f"{name}=WxH") for name in RESIZES},
    "blur": (r"=(\d?[13579])", "blur=N (odd)"),
    **{name: ("", name) for name in ("yuv", "hsv", "saturation", "grey", "bgr")},
    "channel": (r"=([0-2])", "channel=N (0 to 2)"),
    "divide": (_EACH_CHANNEL, "divide=N[,N,N]"),
    "subtract": (_EACH_CHANNEL, "subtract=N[,N,N]"),
}
# What published drive.py scripts do for a model of each input shape (height, width, channels).
USUAL = {
    (66, 200, 3): [
        "crop=60:135 linear=200x66 yuv",
        "crop=60:135 yuv blur=3 linear=200x66 divide=255",
        "crop=60:140 area=200x66",
    ],
    (64, 64, 3): ["crop=60:136,20:300 linear=64x64", "crop=32:135 area=64x64"],
    (16, 32, 1): ["saturation linear=32x16"],
}


@dataclass(frozen=True)
class Step:
    name: str
    values: tuple[float | None, ...] = ()


def parse_steps(text: str) -> list[Step]:
    steps = []
    for word in text.lower().replace("gray", "grey").split():
        name = word.partition("=")[0]
        found = name in FORMS and re.fullmatch(FORMS[name][0], word[len(name) :])
        if not found:
            forms = ", ".join(form for _, form in FORMS.values())
            raise InputError(f"cannot read the step {word!r}. The steps are: {forms}.")
        values = tuple(None if value is None else float(value) for value in found.groups())
        if name != "crop":
            values = tuple(value for value in values if value is not None)
        if (name == "divide" and 0 in values) or not all(math.isfinite(v or 0) for v in values):
            raise InputError(f"the step {word!r} would not give a number.")
        steps.append(Step(name, values))
    return steps


def usual_steps(shape: tuple[int, ...]) -> list[str]:
    height, width, channels = shape
    grey = "grey " if channels == 1 else ""
    guesses = [f"{grey}area={width}x{height}", f"crop=60:135 {grey}linear={width}x{height}"]
    return USUAL.get((height, width, channels), guesses)
