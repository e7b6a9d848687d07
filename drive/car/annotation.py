"""A frame with what the driver saw and did drawn on it."""

import math

import cv2
import numpy as np

from drive.car.outline import path_in_image, road_in_image
from model.prediction import Road
from model.rig import Rig

WIDTH_PX = 640  # at least, so that lines and text are sharp
TEAL, YELLOW, WHITE = (40, 220, 190), (255, 210, 60), (255, 255, 255)
BAR_PX = 30


def annotated(
    frame: np.ndarray,
    rig: Rig,
    steering: float,
    caption: str | None,
    logged: float | None = None,
    road: Road | None = None,
    title: str = "",
) -> np.ndarray:
    """The path that `steering` would take. Beside a caption is a gauge that marks `logged` too.

    The edges of `road`, and the line that the model means to drive, are yellow.
    """
    zoom = math.ceil(WIDTH_PX / rig.camera.width)
    image = cv2.resize(frame, None, fx=zoom, fy=zoom)
    ground = image[: rig.camera.bonnet_row * zoom]
    left, right = _zoomed(path_in_image(steering, rig), zoom)
    lane = cv2.fillPoly(ground.copy(), [np.concatenate([left, right[::-1]])], TEAL)
    cv2.addWeighted(lane, 0.25, ground, 0.75, 0, ground)
    cv2.polylines(ground, [left, right], False, TEAL, 2, cv2.LINE_AA)
    if road and np.isfinite(outline := road_in_image(road)).all():
        left, line, right = _zoomed(outline, zoom)
        cv2.polylines(ground, [left, right], False, YELLOW, 2, cv2.LINE_AA)
        for point in line.tolist():
            cv2.circle(ground, point, 3, YELLOW, -1, cv2.LINE_AA)
    if title:
        _write(image[:BAR_PX], title)
    if caption is not None:
        _write(image[-BAR_PX:], caption)
        _gauge(image[-BAR_PX:], steering, logged)
    return image


def _zoomed(pixels: np.ndarray, zoom: int) -> np.ndarray:
    return np.ascontiguousarray((pixels + 0.5) * zoom, np.int32)


def _write(bar: np.ndarray, text: str) -> None:
    bar //= 4
    text = text.encode(errors="replace").decode()  # a file's name need not be Unicode
    cv2.putText(bar, text, (8, BAR_PX - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)


def _gauge(bar: np.ndarray, steering: float, logged: float | None) -> None:
    middle, y, reach = bar.shape[1] - 130, BAR_PX // 2, 120
    cv2.line(bar, (middle - reach, y), (middle + reach, y), (120, 120, 120))
    cv2.rectangle(bar, (middle, y - 5), (middle + round(steering * reach), y + 5), TEAL, -1)
    if logged is not None:
        x = middle + round(logged * reach)
        cv2.line(bar, (x, y - 10), (x, y + 10), WHITE, 2)
