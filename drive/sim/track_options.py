"""Which generated track, and how it looks. Commands take these as flags."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from copycar.host.errors import InputError
from model.rig import UNITY_TRAINING, Rig, read_rig

ThemeName = Literal["lake", "desert", "forest", "jungle", "mountain", "random"]
LightName = Literal["noon", "evening", "overcast"]


@dataclass(frozen=True)
class TrackOptions:
    theme: ThemeName = "lake"
    """The generated track's shape and scenery. The first three are flat."""
    light: LightName = "noon"
    """Its lighting."""
    hard: bool = False
    """Tighter curves: 12-16 m in radius on the flat themes, where the lake's are 20-28 m."""
    no_dirt: bool = False
    """Leave out the stretch where dirt covers one side of the road."""
    centre_line: Path | None = None
    """A CSV of your own road, with columns x and y in metres, and optionally z, width and bank."""
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the car starts: metres along the road, metres right of its centre, degrees right."""
    rig: Path | None = None
    """A JSON file that describes another car and camera than Unity's."""
    # No flag sets these. A `Scenario` does.
    start_speed = 0.0
    metres = math.inf

    @property
    def car(self) -> Rig:
        return read_rig(self.rig) if self.rig else UNITY_TRAINING

    def name(self, seed: int) -> str:
        """As recordings and cards name the track. A road of the user's own has no name."""
        words = [self.theme, seed, *["hard"] * self.hard, self.light, *["no-dirt"] * self.no_dirt]
        return "" if self.centre_line else " ".join(map(str, words))

    def __post_init__(self) -> None:
        for what, name, names in ("theme", self.theme, ThemeName), ("light", self.light, LightName):
            if name not in get_args(names):
                raise InputError(f"there is no {what} {name!r}. Use {', '.join(get_args(names))}.")
        if len(self.start) != 3 or not all(map(math.isfinite, self.start)):
            raise InputError(
                "the start is three numbers: metres along the road, metres right of its centre, "
                "and degrees to the right."
            )


def track_named(name: str) -> tuple[int, TrackOptions] | None:
    """The seed and the options. None unless the name says it all: 0.3.0 left out the light."""
    themes, lights = ("|".join(get_args(names)) for names in (ThemeName, LightName))
    found: Any = re.fullmatch(rf"({themes}) (\d{{1,10}})( hard)? ({lights})( no-dirt)?", name)
    if not found:
        return None
    theme, seed, hard, light, no_dirt = found.groups()
    return int(seed), TrackOptions(theme, light, bool(hard), bool(no_dirt))


def track_flags(track_options: TrackOptions) -> list[object]:
    """The words that choose them again on a command line."""
    if hasattr(track_options, "file"):
        return ["--scenario", track_options.file or "SCENARIO.json"]
    words: list[object] = []
    for name, value in vars(track_options).items():
        if value != getattr(TrackOptions, name):
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words += value if isinstance(value, tuple) else [value]
    return words
