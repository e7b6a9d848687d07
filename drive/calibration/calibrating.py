"""From footage and whatever its owner has stated, to a rig and a speed in each row."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from copycar.host.parallel import one_opencv_thread
from drive.calibration import body, laps
from drive.calibration.footage import CannotCalibrate, Footage, spread
from drive.calibration.geometry import AHEAD, BEND, HORIZON, ROLL, YAW, ZOOM
from drive.calibration.handling import LOCK_RAD, Handling, handling, headings, pace
from drive.calibration.result import SURE_CORRELATION, Calibration
from drive.calibration.sight import Sight, Viewer
from drive.car.units import MPS_PER_MPH
from model.rig import FULL_SIZE_M, RANGES, Camera, Rig

STEPS, STEPS_FOR_SPEED = 300, 600  # that are followed, where the log has the speed and where not
STILLS = 40
LEAST_STEP = 0.02  # forwards, in camera heights over the focal length. A usual one is 0.25.
# What errs alike all through a recording, so that its parts cannot show it:
HORIZON_SHARE, FOCAL_SHARE = 0.01, 0.1
SKYLESS_SHARE = 0.4  # of the focal length, which only far things show well
LEAST_CORRELATION = 0.6
WORST_TURN, SURE_TURN = 0.5, 0.25
WORST_HORIZON, SURE_HORIZON = 0.1, 0.035  # of the frame's height
ASKEW_RAD, LARGE_TRIM, WIDE, NARROW_DEG = math.radians(4), 0.3, -0.08, 45

Values = dict[str, Any]


@one_opencv_thread()
def calibrate(footage: Footage, stated: Values) -> tuple[Calibration, np.ndarray]:
    """And the speed in m/s. Raises CannotCalibrate."""
    viewer, bonnet_row = _viewer(footage, stated)
    sight = viewer.sight(STEPS_FOR_SPEED if footage.speed_mps is None else STEPS)
    paces = pace(footage, sight)
    _check_forwards(footage, sight, paces)
    car = handling(footage, sight, paces, stated.get("steering_trim"), stated.get("yaw_lag_s"))
    if "field_of_view_deg" not in stated and car.correlation > LEAST_CORRELATION:
        turned_rad = headings(footage, paces, car)
        if by := laps.circles_a_lap(footage, sight.pairs[:, 0], sight.views, turned_rad):
            sight, paces, car = sight.after_lap(by), paces * by, car.after_lap(by)
    errors = _errors(footage, sight, car, stated)
    _check(footage, car, errors, stated)

    height_m, speed_mps, size_known = _size(footage, paces, stated)
    found = _lens(footage, sight, height_m) | _car(car, height_m, stated)
    if "pitch_deg" in stated:
        del found["horizon_row"]
    rig = _rig({"bonnet_row": bonnet_row, **found, **stated})
    if "side_cameras_m" not in stated:
        rig = _rig(rig.to_json() | {"side_cameras_m": _sides_m(footage, rig.camera)})
    doubts = list(_doubts(footage, sight, car, errors, stated))
    values = replace(rig, calibrated=True).to_json()
    correlation = -car.correlation if _opposed(car, stated) else car.correlation
    return Calibration(values, [*stated], errors, correlation, size_known, doubts), speed_mps


def _viewer(footage: Footage, stated: Values) -> tuple[Viewer, int]:
    half, known = footage.width / 2, {}
    if "field_of_view_deg" in stated:
        known[ZOOM] = -math.log(math.tan(math.radians(stated["field_of_view_deg"]) / 2))
    if "horizon_row" in stated:
        known[HORIZON] = (stated["horizon_row"] - (footage.height - 1) / 2) / half
    elif "pitch_deg" in stated and ZOOM in known:
        known[HORIZON] = -math.exp(known[ZOOM]) * math.tan(math.radians(stated["pitch_deg"]))
    if (bonnet_row := stated.get("bonnet_row")) is None:
        # The horizon is a fixed edge too. It is not known yet, but is seldom this low.
        highest = max(0.62 * footage.height, stated.get("horizon_row", 0) + footage.height / 8)
        greys = footage.stills(STILLS)
        bonnet_row = body.bonnet_row(greys, highest) if greys else footage.height
    return Viewer(footage, int(bonnet_row), known), int(bonnet_row)


def _size(footage: Footage, paces: np.ndarray, stated: Values) -> tuple[float, np.ndarray, bool]:
    """The camera's height, the speeds, and whether those are more than a guess."""
    moving = footage.usable & (paces > 0.2 * np.percentile(paces[footage.usable], 90))
    usual, speed_mps = float(np.median(paces[moving])), footage.speed_mps
    if speed_mps is None and "usual_speed_mph" in stated:
        speed_mps = paces * stated["usual_speed_mph"] * MPS_PER_MPH / usual
    if speed_mps is not None:
        seen_m = float(np.median(speed_mps[moving])) / usual
        return stated.get("camera_height_m", seen_m), speed_mps, True
    height_m = stated.get("camera_height_m", FULL_SIZE_M)
    return height_m, paces * height_m, "camera_height_m" in stated


def _lens(footage: Footage, sight: Sight, height_m: float) -> Values:
    """A lens that bends lines is given as the straight one that matches it in the middle."""
    return {
        "width": footage.width,
        "height": footage.height,
        "field_of_view_deg": _across_deg(sight.camera[ZOOM]),
        "horizon_row": float((footage.height - 1) / 2 + sight.camera[HORIZON] * footage.width / 2),
        "camera_height_m": height_m,
        "camera_ahead_m": _within("camera_ahead_m", sight.camera[AHEAD] * height_m),
    }


def _car(car: Handling, height_m: float, stated: Values) -> Values:
    """The frames show only the lock over the wheelbase, so either follows from the other."""
    lock_per_m = max(abs(car.gain), 1e-6) * LOCK_RAD / height_m
    lock_rad = math.radians(stated["lock_deg"]) if "lock_deg" in stated else LOCK_RAD
    wheelbase_m = stated.get("wheelbase_m", _within("wheelbase_m", lock_rad / lock_per_m))
    grip = {"grip_mps2": _within("grip_mps2", abs(car.gain) * car.most * height_m)}
    return (grip if car.most < math.inf else {}) | {
        "wheelbase_m": wheelbase_m,
        "lock_deg": _within("lock_deg", math.degrees(lock_per_m * wheelbase_m)),
        "steering_sign": 1 if car.gain > 0 else -1,
        "steering_trim": car.trim,
        "yaw_lag_s": car.lag_s,
        "steering_delay_s": car.delay_s,
    }


def _sides_m(footage: Footage, camera: Camera) -> list[float]:
    rows, size = spread(np.flatnonzero(footage.usable), STILLS).tolist(), camera.shape[1::-1]
    found = []
    for which, way in (1, -1), (2, 1):
        sides = ((row, footage.grey(row, size, which)) for row in rows)
        pairs = ((footage.grey(row, size), side) for row, side in sides if side is not None)
        if not (whole := [(centre, side) for centre, side in pairs if centre is not None]):
            return []
        found.append(float(np.clip(body.side_m(whole, camera, way), -5, 5)))
    return found


def _rig(values: Values) -> Rig:
    try:
        return Rig.from_json(values)
    except ValueError as error:
        raise CannotCalibrate(
            f"what its frames show is no rig that can be used, as {error}. Check the unit of its "
            "speed, and that the camera looks forwards and a little down"
        ) from error


def _errors(footage: Footage, sight: Sight, car: Handling, stated: Values) -> dict[str, float]:
    """Twice the standard errors, and what those cannot show."""
    errors, zoom_error = {}, 0.0
    if not stated.keys() & {"horizon_row", "pitch_deg"}:
        errors["horizon_row"] = (
            sight.errors[HORIZON] * footage.width + HORIZON_SHARE * footage.height
        )
    if "field_of_view_deg" not in stated:
        zoom, zoom_error = sight.camera[ZOOM], 2 * sight.errors[ZOOM] + FOCAL_SHARE
        zoom_error = zoom_error if _lens_shows(footage, sight) else max(zoom_error, SKYLESS_SHARE)
        errors["field_of_view_deg"] = _across_deg(zoom - zoom_error) - _across_deg(zoom)
    if not _gain_stated(stated):
        errors["turn"] = math.hypot(2 * car.gain_error, zoom_error)
    return {name: float(error) for name, error in errors.items()}


def _check_forwards(footage: Footage, sight: Sight, paces: np.ndarray) -> None:
    """The search starts forwards, so for ground that recedes it may get only as far as standing."""
    step = np.percentile(paces[footage.usable], 90) * footage.step_s * np.ptp(sight.pairs[0])
    if not step > LEAST_STEP * math.exp(sight.camera[ZOOM]):
        raise CannotCalibrate(
            "the ground in its frames does not seem to move towards the camera. Record a camera "
            "that faces forwards, upright, on a car that drives forwards over ground with some "
            "pattern, and keep the rows in their order"
        )


def _check(footage: Footage, car: Handling, errors: Mapping[str, float], stated: Values) -> None:
    if errors.get("horizon_row", 0) > WORST_HORIZON * footage.height:
        raise CannotCalibrate(
            "parts of it disagree about the horizon. Fix the camera firmly, and record again"
        )
    if _opposed(car, stated) and "format" not in stated:  # beside a saved rig, the log is at fault
        raise CannotCalibrate("its frames show the other steering_sign than is stated. Change it")
    if _gain_stated(stated):
        return  # the audit then says whether the steering is true
    if np.ptp(np.percentile(footage.steering[footage.usable], [2, 98])) < 0.01:
        raise CannotCalibrate("its steering hardly changes. Record bends in both directions")
    if car.correlation < LEAST_CORRELATION or errors["turn"] > WORST_TURN:
        raise CannotCalibrate(
            "its steering does not foretell the turns that its frames show (correlation "
            f"{car.correlation:+.2f}). Check that the log belongs to these frames, and record "
            "bends in both directions"
        )


def _doubts(
    footage: Footage, sight: Sight, car: Handling, errors: Mapping[str, float], stated: Values
) -> Iterator[str]:
    if errors.get("horizon_row", 0) > SURE_HORIZON * footage.height:
        yield "The horizon is unsure. Check it in the report, and state horizon_row if it is wrong."
    if "field_of_view_deg" in errors and not _lens_shows(footage, sight):
        yield "The field of view is unsure, as nothing far away shows. Raise the camera's aim."
    elif car.correlation < SURE_CORRELATION or errors.get("turn", 0) > SURE_TURN:
        yield "How far the steering turns the car is unsure. Drive smoothly, with bends both ways."
    narrow = _across_deg(sight.camera[ZOOM]) < NARROW_DEG
    if "field_of_view_deg" in errors and narrow and not sight.lapped:
        yield "Few cameras see so narrow a field. If yours sees more, state field_of_view_deg."
    if abs(car.trim) > LARGE_TRIM and "steering_trim" not in stated:
        side = "right" if car.trim * car.gain < 0 else "left"
        yield f"The car seems to pull far to the {side}. Trim it, and record laps both ways."
    if _opposed(car, stated):
        yield "The frames show the other steering_sign than the one stated."
    for name, part in ("tilted", ROLL), ("turned", YAW):
        if abs(sight.camera[part]) > ASKEW_RAD:
            by_deg = math.degrees(abs(sight.camera[part]))
            yield f"The camera seems {name} {by_deg:.0f} degrees to one side. Straighten it."
    if sight.camera[BEND] * math.exp(2 * sight.camera[ZOOM]) < WIDE:
        yield "The lens bends straight lines, so training views are less true at their edges."


def _lens_shows(footage: Footage, sight: Sight) -> bool:
    return sight.lapped or bool(sight.camera[HORIZON] * footage.width > -0.9 * footage.height)


def _opposed(car: Handling, stated: Values) -> bool:
    return (
        bool(stated.get("steering_sign", 0) * car.gain < 0) and car.correlation > LEAST_CORRELATION
    )


def _gain_stated(stated: Values) -> bool:
    return {"lock_deg", "wheelbase_m"} <= stated.keys()


def _across_deg(zoom: float) -> float:
    return math.degrees(2 * math.atan(math.exp(-zoom)))


def _within(name: str, value: float) -> float:
    return float(np.clip(value, *RANGES[name]))
