"""Telemetry that the server must answer safely, for the tests and the soak benchmark."""

import base64
import json

import simplejpeg

from model import frames


def bad_messages(jpeg):
    def message(image, **changes):
        fields = {"speed": "10", "image": base64.b64encode(image).decode()} | changes
        return "42" + json.dumps(["telemetry", fields])

    at = jpeg.index(b"\xff\xc0") + 5
    huge = jpeg[:at] + b"\xf0\x00\xf0\x00" + jpeg[at + 4 :]
    small = simplejpeg.encode_jpeg(frames.decode(jpeg)[:80].copy())
    return [
        *(message(image) for image in (jpeg[: len(jpeg) // 2], huge, small, b"", b"text")),
        *(message(jpeg, speed=speed) for speed in ("fast", None, [], "nan", 10**90)),
        *(message(jpeg).replace('"image": "', '"image": "é'), message(jpeg, cte="0.7")),
        *('42["telemetry",{"speed":"10"}]', '42["telemetry",7]', '42["telemetry",{"spe'),
        '42["telemetry",' + "[" * 50_000,
    ]
