"""Ways to make a drive harder, by name: `fog`, `fog:5` with a strength, or `fog:2.5+night`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from drive.closed_loop import weather
from drive.closed_loop.weather import STRENGTHS, graded
from model.rig import Camera
from model.view import View

USUAL_STRENGTH = 3
DELAYS_S = (0.08, 0.16, 0.25, 0.35, 0.5)
# Unity's autonomous camera already sees the scene higher than its training camera does, so
# higher still is the way that takes a model further from what it learnt.
PITCHES_ROWS = (2, 4, 6, 9, 12)
GRADED = ("delay", "pitch", *weather.KINDS)
# As light meets them: the ground, the air, the time of day, the lens, the sensor and the file.
ORDER = (
    *("shadows", "snow", "rain", "fog", "night", "glare", "dark"),
    *("blur", "colour", "noise", "compression"),
)

Filter = Callable[[np.ndarray], Any]  # a user's own, from a frame to a frame


@dataclass(frozen=True)
class Condition:
    delay_s: float = 0.0  # from a frame to its command taking hold
    pitch_rows: float = 0.0  # by which the camera's pitch would move Unity's scene up
    weather: tuple[tuple[str, float], ...] = ()  # each kind with its strength, in ORDER
    seed: int = 0
    filters: tuple[Filter, ...] = ()  # after the weather

    def plus(self, other: "Condition") -> "Condition":
        """Delays and pitches add up. Of a weather that is in both, the other's strength counts."""
        strengths = dict(self.weather + other.weather)
        return Condition(
            self.delay_s + other.delay_s,
            self.pitch_rows + other.pitch_rows,
            tuple((kind, strengths[kind]) for kind in ORDER if kind in strengths),
            self.seed + other.seed,
            self.filters + other.filters,
        )

    def pitched(self, camera: Camera) -> Camera:
        return camera.with_horizon_at(camera.horizon_row - self.pitch_rows * camera.zoom)

    def light(self, frame: np.ndarray, camera: Camera, travelled_m: float) -> np.ndarray:
        """The frame in this weather. The one that is given is left as it was."""
        if self.weather:
            shot = weather.Exposure(View.whole(camera), travelled_m / camera.scale, self.seed)
            for kind, strength in self.weather:
                frame = weather.KINDS[kind](frame, strength, shot)
        for function in self.filters:
            frame = _filtered(function, frame)
        return frame


def _filtered(function: Filter, frame: np.ndarray) -> np.ndarray:
    made = np.asarray(function(frame.copy()))
    if made.shape != frame.shape or made.dtype.kind not in "uif" or not np.isfinite(made).all():
        raise InputError(
            f"a condition's function returns a frame of shape {frame.shape}, with numbers from 0 "
            f"to 255, and this one gave {made.dtype} of shape {made.shape}."
        )
    if made.dtype.kind == "f" and 0 < made.max() <= 1 < frame.max():
        raise InputError("a condition's function gave numbers up to 1. Multiply them by 255.")
    return np.ascontiguousarray(made.clip(0, 255).round(), np.uint8)


def strengths_in(name: str) -> dict[str, float]:
    """Of each kind that the name joins with +."""
    found: dict[str, float] = {}
    for part in name.lower().replace("color", "colour").split("+"):
        kind, colon, given = (word.strip() for word in part.partition(":"))
        if kind == "plain" and not colon:
            continue
        if kind not in GRADED:
            raise InputError(
                f"there is no condition {part.strip()[:40]!r}. Use plain, or one of "
                f"{', '.join(GRADED)}, with a strength if you like, as in fog:5. A + joins them."
            )
        if kind in found:
            raise InputError(f"{name[:80]!r} has {kind} twice. Give it one strength.")
        try:
            found[kind] = float(given) if colon else USUAL_STRENGTH
        except ValueError:
            found[kind] = math.nan
        if not STRENGTHS[0] <= found[kind] <= STRENGTHS[-1]:
            raise InputError(f"the strength in {part[:40]!r} must be 1 to 5, as in {kind}:2.5.")
    return found


def name_of(strengths: dict[str, float]) -> str:
    return "+".join(f"{kind}:{strength:g}" for kind, strength in strengths.items()) or "plain"


def name_of_both(own: str, added: str) -> str:
    """As `Condition.plus` joins them. The first may name users' functions too."""
    replaced = strengths_in(added).keys() & weather.KINDS
    kept = [one for one in own.split("+") if one.partition(":")[0].strip().lower() not in replaced]
    return "+".join(one for one in (*kept, added) if one not in ("", "plain")) or "plain"


def condition_named(name: str, seed: int = 0) -> Condition:
    strengths = strengths_in(name)
    delay_s = graded(DELAYS_S, strengths.pop("delay")) if "delay" in strengths else 0.0
    rows = graded(PITCHES_ROWS, strengths.pop("pitch")) if "pitch" in strengths else 0.0
    return Condition(seed=seed).plus(Condition(delay_s, rows, tuple(strengths.items())))


def condition_of(parts: Iterable[str | Filter], seed: int = 0) -> Condition:
    """Names and users' functions, all at once."""
    parts = list(parts)
    name = "+".join(part for part in parts if isinstance(part, str)) or "plain"
    return replace(condition_named(name, seed), filters=tuple(filter(callable, parts)))


CONDITIONS = {
    name: condition_named(name) for name in ("plain", "delay", "pitch", "dark", "shadows")
}
