"""A camera's frame: RGB, carried as JPEG or PNG."""

import io
import os
import stat
from pathlib import Path

import numpy as np
import simplejpeg

from model.rig import UNITY_TRAINING, Camera

JPEG_QUALITY = 75  # Unity's
MAX_JPEG_BYTES = 5_000_000
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND"
NO_PICTURE = "not a JPEG or PNG"


class BadFrame(ValueError):
    """Bytes that are not a whole picture of the camera's size."""


def size(picture: bytes) -> tuple[int, int]:
    """Its width and height, as its header claims."""
    if picture.startswith(PNG_START) and len(picture) >= 24:
        return int.from_bytes(picture[16:20]), int.from_bytes(picture[20:24])
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(picture)
    except (ValueError, KeyError) as error:  # KeyError: a header with unknown subsampling
        raise BadFrame(NO_PICTURE if picture else "empty") from error
    return width, height


def check(picture: bytes, camera: Camera = UNITY_TRAINING.camera) -> None:
    """What can be told without decoding. So a tiny file cannot claim a huge image."""
    width, height = size(picture)
    if (height, width) != (camera.height, camera.width):
        raise BadFrame(f"{width}x{height} instead of {camera.width}x{camera.height}")
    if picture.startswith(PNG_START):
        if picture.rfind(PNG_END) < 0:
            raise BadFrame("cut short")
    elif not picture.endswith(END_OF_IMAGE) and (
        picture.rfind(END_OF_IMAGE) < picture.rfind(START_OF_SCAN)
    ):
        raise BadFrame("cut short")


def decode(picture: bytes, camera: Camera = UNITY_TRAINING.camera) -> np.ndarray:
    """`check` is asked only once something is wrong, as it reads the header a second time."""
    try:
        frame = simplejpeg.decode_jpeg(picture, buffer=np.empty(camera.shape, np.uint8))  # no more
    except (ValueError, KeyError) as error:
        check(picture, camera)
        if picture.startswith(PNG_START):
            return _png(picture, "RGB")
        raise BadFrame(f"damaged ({error})") from error
    if frame.shape != camera.shape or not picture.endswith(END_OF_IMAGE):
        check(picture, camera)
    return frame


def grey(picture: bytes, min_size: tuple[int, int]) -> np.ndarray:
    """(rows, columns, 1) of a picture that passed `check`, shrunk if that is quicker to decode."""
    if picture.startswith(PNG_START):
        return _png(picture, "L")[..., None]
    return simplejpeg.decode_jpeg(picture, "GRAY", min_width=min_size[0], min_height=min_size[1])


def _png(picture: bytes, mode: str) -> np.ndarray:
    from PIL import Image  # the server starts without it

    try:
        return np.array(Image.open(io.BytesIO(picture)).convert(mode))
    except (OSError, SyntaxError, ValueError) as error:
        raise BadFrame("damaged") from error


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
