"""A camera's frame: RGB, carried as JPEG."""

import os
import stat
from pathlib import Path

import numpy as np
import simplejpeg

from model.rig import UNITY_TRAINING, Camera

JPEG_QUALITY = 75  # Unity's
MAX_JPEG_BYTES = 5_000_000
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


class BadFrame(ValueError):
    """Bytes that are not a whole JPEG of the camera's size."""


def check(jpeg: bytes, camera: Camera = UNITY_TRAINING.camera) -> None:
    """What can be told without decoding. So a tiny file cannot claim a huge image."""
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    except (ValueError, KeyError) as error:  # KeyError: a header with unknown subsampling
        raise BadFrame("not a JPEG") from error
    if (height, width) != (camera.height, camera.width):
        raise BadFrame(f"{width}x{height} instead of {camera.width}x{camera.height}")
    if not jpeg.endswith(END_OF_IMAGE) and jpeg.rfind(END_OF_IMAGE) < jpeg.rfind(START_OF_SCAN):
        raise BadFrame("cut short")


def decode(jpeg: bytes, camera: Camera = UNITY_TRAINING.camera) -> np.ndarray:
    """`check` is asked only once something is wrong, as it reads the header a second time."""
    try:
        frame = simplejpeg.decode_jpeg(jpeg, buffer=np.empty(camera.shape, np.uint8))  # no larger
    except (ValueError, KeyError) as error:
        check(jpeg, camera)
        raise BadFrame(f"damaged ({error})") from error
    if frame.shape != camera.shape or not jpeg.endswith(END_OF_IMAGE):
        check(jpeg, camera)
    return frame


def load(path: str | Path) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            raise BadFrame("not an ordinary file")
        if status.st_size > MAX_JPEG_BYTES:
            raise BadFrame("far too large for a frame")
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except FileNotFoundError:
        raise BadFrame("missing") from None
    except OSError as error:
        raise BadFrame(f"unreadable ({error.strerror})") from error


def read(path: str | Path, camera: Camera = UNITY_TRAINING.camera) -> np.ndarray:
    return decode(load(path), camera)


def read_if_whole(path: str, camera: Camera) -> np.ndarray | None:
    try:
        return read(path, camera) if path else None
    except BadFrame:
        return None


def encode(frame: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(frame), JPEG_QUALITY, colorsubsampling="420")
