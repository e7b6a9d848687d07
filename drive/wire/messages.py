"""The simulator's messages. Its numbers are strings, written and read in its PC's locale."""

import binascii
import functools
import json
import math
from typing import Any, NamedTuple

import pybase64

from drive.car.state import BadTelemetry, Control, Telemetry, as_command
from drive.car.units import MPS_PER_MPH, mph
from model.rig import UNITY_AUTONOMOUS, Rig

FULL_LOCK_DEG = math.degrees(UNITY_AUTONOMOUS.vehicle.lock_rad)  # of the wire, whatever the car
MAX_MESSAGE_BYTES = 1_000_000  # a real frame's message is about 18,000
RIG = "rig"  # a field of ours in telemetry: the text of a rig.json
STOPPED = "stopped"  # a field of ours in a reply: the car stands on purpose. Unity ignores it.
UNKNOWN_SIMULATOR = "this is a later term's simulator, or an unknown fork; use the Term 1 download"
_PLAIN = str.maketrans(
    {",": ".", "/": ".", "\u066b": ".", "\u2212": "-", "\u200e": "", "\u200f": "", "\u061c": ""}
)


class Decoded(NamedTuple):
    jpeg: bytes


def read_event(packet: bytes) -> Any:
    """What follows Socket.IO's `42`. Raises ValueError or RecursionError.

    An image that is the last field, and is plain base64, skips the JSON parser and comes `Decoded`.
    """
    head, found, image = packet.partition(b',"image":"')
    if found and image.endswith(b'"}]'):
        try:
            jpeg = pybase64.b64decode(image[:-3], validate=True)
            parts = json.loads(head[2:].decode(errors="replace") + "}]")
        except ValueError:
            pass
        else:
            parts[-1]["image"] = Decoded(jpeg)
            return parts
    return json.loads(packet[2:].decode(errors="replace"))


def write_event(event: str, fields: dict[str, str]) -> str:
    """They are all our own words and numbers, in which JSON has nothing to escape."""
    pairs = ",".join([f'"{name}":"{value}"' for name, value in fields.items()])
    return f'42["{event}",{{{pairs}}}]'


def read_telemetry(fields: Any, mps_per_unit: float = MPS_PER_MPH, fork: bool = False) -> Telemetry:
    """A fork's `sim_time` is not ours: it counts whole seconds."""
    if not isinstance(fields, dict):
        raise BadTelemetry("telemetry that is not an object")
    if "cte" in fields and not fork:
        raise BadTelemetry(UNKNOWN_SIMULATOR)
    speed = number(fields.get("speed"))
    if speed is None:
        raise BadTelemetry("telemetry without a readable speed")
    speed_mps = abs(speed) * mps_per_unit
    try:
        image = fields["image"]
        jpeg = image.jpeg if isinstance(image, Decoded) else binascii.a2b_base64(image)
    except (KeyError, TypeError, ValueError) as error:
        raise BadTelemetry("telemetry without a base64 image", speed_mps) from error
    steering = (number(fields.get("steering_angle")) or 0.0) / FULL_LOCK_DEG
    throttle = number(fields.get("throttle")) or 0.0
    try:
        rig = _rig(fields[RIG]) if RIG in fields else None
    except (ValueError, TypeError, RecursionError) as error:
        raise BadTelemetry("telemetry with a rig that cannot be read", speed_mps) from error
    time_s = None if fork else number(fields.get("sim_time"))
    return Telemetry(jpeg, speed_mps, steering, throttle, time_s, rig)


def write_telemetry(telemetry: Telemetry, decimal_mark: str = ".") -> dict[str, str]:
    numbers = {
        "steering_angle": telemetry.steering * FULL_LOCK_DEG,
        "throttle": telemetry.throttle,
        "speed": mph(telemetry.speed_mps),
        "sim_time": telemetry.time_s,
    }
    fields = {n: f"{v:.4f}".replace(".", decimal_mark) for n, v in numbers.items() if v is not None}
    if telemetry.rig and not telemetry.rig.is_unity:
        fields[RIG] = json.dumps(telemetry.rig.to_json())
    return fields | {"image": pybase64.b64encode(telemetry.jpeg).decode()}


def write_control(control: Control, stopped: bool = False) -> dict[str, str]:
    """Integers with an exponent, because a German PC reads 0.25 as 25, which is full lock."""
    fields = {
        "steering_angle": f"{round(as_command(control.steering) * 10_000)}E-4",
        "throttle": f"{round(as_command(control.throttle) * 10_000)}E-4",
    }
    return fields | {STOPPED: "true"} if stopped else fields


@functools.lru_cache(maxsize=4)
def _rig(text: str) -> Rig:
    return Rig.from_json(json.loads(text))


def number(text: Any, most: float = 1e9) -> float | None:
    if text is None:
        return None
    try:
        local = isinstance(text, str) and not (text.isascii() and "." in text)
        value = float(text.translate(_PLAIN) if local else text)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if math.isfinite(value) and abs(value) < most else None
