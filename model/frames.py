"""The simulator's camera frame: 160x320 RGB, carried as JPEG."""

import os
import stat
from pathlib import Path

import numpy as np
import simplejpeg

from model.view import HEIGHT, SHAPE, WIDTH

JPEG_QUALITY = 75  # Unity's
MAX_JPEG_BYTES = 5_000_000
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


class BadFrame(ValueError):
    """Bytes that are not a whole 320x160 JPEG."""


def check(jpeg: bytes) -> None:
    """What can be told without decoding. So a tiny file cannot claim a huge image."""
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    except (ValueError, KeyError) as error:  # KeyError: a header with unknown subsampling
        raise BadFrame("not a JPEG") from error
    if (height, width) != (HEIGHT, WIDTH):
        raise BadFrame(f"{width}x{height} instead of {WIDTH}x{HEIGHT}")
    if not jpeg.endswith(END_OF_IMAGE) and jpeg.rfind(END_OF_IMAGE) < jpeg.rfind(START_OF_SCAN):
        raise BadFrame("cut short")


def decode(jpeg: bytes) -> np.ndarray:
    """`check` is asked only once something is wrong, as it reads the header a second time."""
    try:
        frame = simplejpeg.decode_jpeg(jpeg, buffer=np.empty(SHAPE, np.uint8))  # nothing larger
    except (ValueError, KeyError) as error:
        check(jpeg)
        raise BadFrame(f"damaged ({error})") from error
    if frame.shape != SHAPE or not jpeg.endswith(END_OF_IMAGE):
        check(jpeg)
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


def read(path: str | Path) -> np.ndarray:
    return decode(load(path))


def read_if_whole(path: str) -> np.ndarray | None:
    try:
        return read(path) if path else None
    except BadFrame:
        return None


def encode(frame: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(frame), JPEG_QUALITY, colorsubsampling="420")
