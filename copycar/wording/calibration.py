"""A calibration in words. Each value goes by the name under which it can be corrected."""

import math

from drive.calibration.result import Calibration
from drive.car.units import MPS_PER_MPH
from drive.car.vehicle import curvature_from_steering


def facts(found: Calibration) -> list[tuple[str, str]]:
    size = f"{found.values['width']}x{found.values['height']}"
    if found.fault:
        return [("Camera", f"{size}, and not calibrated")]

    def said(name: str, form: str) -> str:
        error = f" ± {max(found.errors[name], 1):.0f}" if name in found.errors else ""
        return f"{name} {found.values[name]:{form}}{error}" + " (stated)" * (name in found.stated)

    rig = found.rig
    bonnet = said("bonnet_row", "d") if rig.camera.bonnet_row < rig.camera.height else "no bonnet"
    guess = "" if found.size_known else " (assumed, as no speed is logged)"
    mount = f"{said('camera_height_m', '.2f')}{guess}, {said('camera_ahead_m', '.2f')}"
    turn = f"; together ± {found.errors['turn']:.0%}" if "turn" in found.errors else ""
    turn += (
        f"; it runs wide beyond {said('grip_mps2', '.1f')}" if "grip_mps2" in found.values else ""
    )
    lag = f"{said('yaw_lag_s', '.2f')}, of which {said('steering_delay_s', '.2f')}"
    return [
        ("Calibration", _sureness(found)),
        ("Camera", f"{size}, {said('horizon_row', '.0f')}, {said('field_of_view_deg', '.0f')}"),
        ("Mount", f"{mount}, {bonnet}"),
        ("Turning", f"{said('lock_deg', '.1f')}, {said('wheelbase_m', '.2f')}{turn}"),
        ("Straight ahead", f"{said('steering_trim', '+.2f')}, {said('steering_sign', '+d')}"),
        ("Lag", lag),
    ]


def speed(found: Calibration | None, mean_mph: float) -> str:
    if found and found.fault and not found.size_known:
        return "not logged"
    if not found or found.size_known:
        return f"{mean_mph:.1f} mph on average"
    heights = mean_mph * MPS_PER_MPH / found.rig.camera.height_m
    return f"{heights:.1f} camera heights a second on average, as the frames show it"


def tips(found: Calibration | None) -> list[str]:
    if not found or found.fault:
        return []
    check = (
        f"`copycar report` draws the calibration. State any value in {found.file} to correct it."
    )
    return [*found.doubts, check]


def in_brief(name: str, found: Calibration) -> str:
    """For a command that goes on to use it."""
    camera, car = found.rig.camera, found.rig.vehicle
    radius = 1 / abs(curvature_from_steering(car.trim + 1.0, car)) / camera.height_m
    across_deg = math.degrees(2 * math.atan(camera.width / 2 / camera.focal_px))
    said = (
        f"{name} has its horizon at row {camera.horizon_row:.0f}, sees {across_deg:.0f} degrees, "
        f"and turns within {radius:.1f} camera heights. The calibration is {_sureness(found)}."
    )
    size = f"Lengths and speeds are as if its camera were {camera.height_m:g} m high."
    if found.belied:
        said += f" But {found.belied}. Check that in {found.file}."
    return " ".join([said, *found.doubts, *[size] * (not found.size_known)])


def _sureness(found: Calibration) -> str:
    if found.correlation is None:
        return "as stated"
    grade = "sure" if found.sure else "rough"
    return f"{grade}: the steering foretells the turns seen (correlation {found.correlation:.2f})"
