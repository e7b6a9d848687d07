"""The part of a camera's frame that a network sees."""

import math
from dataclasses import dataclass, replace

from model.rig import UNITY_TRAINING, Camera

MOST_SHRINK = 8


@dataclass(frozen=True)
class View:
    """Some rows of the frame, averaged `shrink` pixels to one, and then resized."""

    top: int
    bottom: int
    height: int
    width: int
    shrink: int = 1
    camera: Camera = UNITY_TRAINING.camera

    @staticmethod
    def whole(camera: Camera = UNITY_TRAINING.camera) -> "View":
        return View(0, camera.height, camera.height, camera.width, 1, camera)

    @property
    def is_whole(self) -> bool:
        return self == View.whole(self.camera)

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.bottom - self.top, self.camera.width

    def through(self, camera: Camera) -> "View":
        """A view of the same size, on as much of the same scene as another camera shows."""
        if camera == self.camera:
            return self
        if self.is_whole:
            return View.whole(camera)
        top, bottom = (camera.row_at(self.camera.dip_at(row)) for row in (self.top, self.bottom))
        bottom = min(max(bottom, camera.bonnet_row / 2), camera.bonnet_row)
        top = min(max(top, 0), 0.6 * bottom)
        spare = min((bottom - top) / self.height, camera.width / self.width, MOST_SHRINK)
        fitting = (n for n in range(int(spare), 1, -1) if not camera.height % n + camera.width % n)
        shrink = next(fitting, 1)
        top, bottom = (shrink * math.floor(row / shrink) for row in (top, bottom))
        return replace(self, top=top, bottom=bottom, shrink=shrink, camera=camera)
