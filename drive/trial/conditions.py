"""Ways to make a drive harder."""

from dataclasses import dataclass

import cv2
import numpy as np

from drive.car.camera import HORIZON_ROW, image_from_ground
from model.view import HEIGHT, WIDTH

PATCH_M = 0.25  # of ground, for each pixel of the canopy
CANOPY_PX = 256


@dataclass(frozen=True)
class Condition:
    delay_s: float = 0.0  # from a frame to its command taking hold
    rows_up: float = 0.0  # camera pitch
    brightness: float = 1.0
    shadows: bool = False

    def light(self, frame: np.ndarray, travelled_m: float) -> np.ndarray:
        if self.brightness != 1:
            frame = cv2.convertScaleAbs(frame, alpha=self.brightness)
        return _shade(frame, travelled_m, self.rows_up) if self.shadows else frame


CONDITIONS = {
    "plain": Condition(),
    "delay": Condition(delay_s=0.25),
    "pitch": Condition(rows_up=-6),
    "dark": Condition(brightness=0.3),
    "shadows": Condition(shadows=True),
}


def _canopy() -> np.ndarray:
    """Patches of shade a few metres across, as under trees: 255 in the sun."""
    noise = np.random.default_rng(0).random((14, 14), np.float32)
    smooth = cv2.resize(noise, (CANOPY_PX, CANOPY_PX), interpolation=cv2.INTER_CUBIC)
    return cv2.cvtColor(np.where(smooth < 0.42, 115, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


_CANOPY = _canopy()
_GROUND_FROM_IMAGE = np.linalg.inv(image_from_ground())


def _shade(frame: np.ndarray, travelled_m: float, rows_up: float) -> np.ndarray:
    """The patches lie on the ground and pass under the car."""
    top = int(np.clip(HORIZON_ROW - rows_up + 3, 0, HEIGHT - 1))
    along_px = travelled_m / PATCH_M % CANOPY_PX
    canopy_from_ground = np.array(
        [[1 / PATCH_M, 0, CANOPY_PX / 2], [0, 1 / PATCH_M, along_px], [0, 0, 1]]
    )
    image_from_part = np.array([[1, 0, 0], [0, 1, top + rows_up], [0, 0, 1]])
    sun = cv2.warpPerspective(
        _CANOPY,
        canopy_from_ground @ _GROUND_FROM_IMAGE @ image_from_part,
        (WIDTH, HEIGHT - top),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,
    )
    return np.concatenate([frame[:top], cv2.multiply(frame[top:], sun, scale=1 / 255)])
