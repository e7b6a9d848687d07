"""A calibration drawn on its frames, where a wrong one is plain to see."""

import math

import cv2
import numpy as np

from copycar.reports.page import Page
from drive.car.annotation import TEAL, WHITE, WIDTH_PX, YELLOW
from drive.car.camera import image_from_ground
from drive.car.state import car_from_world, world_from_car
from drive.log.path import dead_reckon, drives
from drive.log.recording import Recording
from model import frames
from model.rig import Camera

SHOWN, TRIED, FEWEST_POINTS = 6, 300, 3
AHEAD_M, MOST_TURN_RAD = 20.0, 1.2  # at full size
CAPTION = (
    "The yellow line is the horizon, where level ground would vanish. The green band is where the "
    "car went next, worked out from its steering and speed, so it should follow the road. Whatever "
    "is below a white line counts as the car's own bonnet."
)


def add(page: Page, name: str, recording: Recording) -> None:
    if recording.calibration and (shown := pictures(recording)):
        page.subsection(f"The calibration of {name}")
        page.gallery(shown, caption=CAPTION, name=f"Calibration of {name}")


def pictures(recording: Recording) -> list[tuple[np.ndarray, str]]:
    """From a bend to the left, through the straights, to a bend to the right."""
    recording, moments = recording.full_size, []
    for rows in drives(recording):
        poses = dead_reckon(recording.take(rows))
        along_m = np.append(0, np.hypot(*np.diff(poses[:, :2], axis=0).T).cumsum())
        ends = np.searchsorted(along_m, np.minimum(along_m + AHEAD_M, along_m[-1]))
        starts = np.flatnonzero(along_m[-1] - along_m > AHEAD_M / 2)[::5].tolist()
        moments += [(rows.start + at, poses[at : ends[at] + 1]) for at in starts]
    moments.sort(key=lambda one: one[1][-1, 2] - one[1][0, 2])
    camera, some = recording.rig.camera, moments[:: len(moments) // TRIED + 1]
    bands = [(at, sides) for at, poses in some if _shows(sides := _band(poses, recording), camera)]
    chosen = np.unique((np.linspace(0.03, 0.97, SHOWN) * len(bands)).astype(int))
    found = []
    for at, sides in (bands[one] for one in chosen if bands):
        if (frame := frames.read_if_whole(recording.images[at, 0], camera)) is not None:
            found.append((_drawn(frame, sides, camera), f"row {recording.rows[at]}"))
    return found


def _band(poses: np.ndarray, recording: Recording) -> list[np.ndarray]:
    """Its left and its right side, in pixels."""
    camera = recording.rig.camera
    x_m, y_m, yaw_rad = (poses - poses[0]).T
    gentle = np.maximum.accumulate(np.abs(yaw_rad)) < MOST_TURN_RAD
    middle_m = np.array(car_from_world(x_m, y_m, float(poses[0, 2])))
    sides = []
    for side_m in np.array([-0.5, 0.5]) * recording.rig.vehicle.half_width_m:
        right_m, ahead_m = middle_m + np.array(world_from_car(side_m, camera.ahead_m, yaw_rad))
        points = np.stack([right_m, ahead_m, np.ones_like(ahead_m)], axis=1)
        pixels = points[gentle & (ahead_m > camera.ahead_m + 0.2)] @ image_from_ground(camera).T
        pixels = pixels[pixels[:, 2] > 0.05]
        sides.append(pixels[:, :2] / pixels[:, 2:])
    return sides


def _shows(sides: list[np.ndarray], camera: Camera) -> bool:
    """A tight turn may pass beside all that a narrow lens sees."""
    inside = (((one >= 0) & (one < (camera.width, camera.bonnet_row))).all(axis=1) for one in sides)
    return all(one.sum() >= FEWEST_POINTS for one in inside)


def _drawn(frame: np.ndarray, sides: list[np.ndarray], camera: Camera) -> np.ndarray:
    zoom = math.ceil(WIDTH_PX / camera.width)
    image = cv2.resize(frame, None, fx=zoom, fy=zoom)
    left, right = (((one + 0.5) * zoom).astype(np.int32) for one in sides)
    ground = image[: camera.bonnet_row * zoom]
    band = cv2.fillPoly(ground.copy(), [np.concatenate([left, right[::-1]])], TEAL)
    cv2.addWeighted(band, 0.25, ground, 0.75, 0, ground)
    cv2.polylines(ground, [left, right], False, TEAL, 2, cv2.LINE_AA)
    for row, colour in (camera.horizon_row + 0.5, YELLOW), (camera.bonnet_row + 0.5, WHITE):
        cv2.line(image, (0, round(row * zoom)), (image.shape[1], round(row * zoom)), colour, 2)
    return image
