"""What the page draws over a frame, as lists of pixels."""

import numpy as np

from drive.car.outline import path_in_image, road_in_image
from model.prediction import Road
from model.rig import Rig


def wheels(steering: float, rig: Rig) -> list:
    """Their two tracks."""
    return path_in_image(steering, rig).round(1).tolist()


def road(seen: Road | None) -> list | None:
    """Its left edge, the line that the model means to drive, and its right edge."""
    if seen is None:
        return None
    pixels = road_in_image(seen)
    return pixels.round(1).tolist() if np.isfinite(pixels).all() else None
