"""Ways to make a drive harder, by name: `fog`, or `fog:5` with a strength."""

from dataclasses import dataclass

import numpy as np

from copycar.host.errors import InputError
from drive.closed_loop import weather
from drive.closed_loop.weather import STRENGTHS
from model.rig import Camera
from model.view import View

USUAL_STRENGTH = 3
DELAYS_S = (0.08, 0.16, 0.25, 0.35, 0.5)
# Unity's autonomous camera already sees the scene higher than its training camera does, so
# higher still is the way that takes a model further from what it learnt.
PITCHES_ROWS = (2, 4, 6, 9, 12)
GRADED = ("delay", "pitch", *weather.KINDS)


@dataclass(frozen=True)
class Condition:
    delay_s: float = 0.0  # from a frame to its command taking hold
    pitch_rows: float = 0.0  # by which the camera's pitch would move Unity's scene up
    weather: str | None = None
    strength: int = USUAL_STRENGTH  # of the weather
    seed: int = 0

    def pitched(self, camera: Camera) -> Camera:
        return camera.with_horizon_at(camera.horizon_row - self.pitch_rows * camera.zoom)

    def light(self, frame: np.ndarray, camera: Camera, travelled_m: float) -> np.ndarray:
        """A copy of the frame in this weather."""
        if self.weather is None:
            return frame
        shot = weather.Exposure(View.whole(camera), travelled_m / camera.scale, self.seed)
        return weather.KINDS[self.weather](frame, self.strength, shot)


def condition_named(name: str, seed: int = 0) -> Condition:
    kind, colon, given = name.strip().lower().replace("color", "colour").partition(":")
    if kind == "plain" and not colon:
        return Condition()
    if kind not in GRADED:
        raise InputError(
            f"there is no condition {name!r}. Use plain, or one of {', '.join(GRADED)}, with a "
            "strength if you like, as in fog:5."
        )
    if colon and given not in map(str, STRENGTHS):
        raise InputError(f"the strength in {name!r} must be 1, 2, 3, 4 or 5, as in {kind}:3.")
    strength = int(given) if colon else USUAL_STRENGTH
    if kind == "delay":
        return Condition(delay_s=DELAYS_S[strength - 1])
    if kind == "pitch":
        return Condition(pitch_rows=PITCHES_ROWS[strength - 1])
    return Condition(weather=kind, strength=strength, seed=seed)


CONDITIONS = {
    name: condition_named(name) for name in ("plain", "delay", "pitch", "dark", "shadows")
}
