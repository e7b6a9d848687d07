"""The simulator's camera frame: 160x320 RGB, carried as JPEG."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg

HEIGHT, WIDTH = 160, 320
SHAPE = (HEIGHT, WIDTH, 3)
JPEG_QUALITY = 75  # Unity's


class BadFrame(ValueError):
    """Bytes that are not a whole 320x160 JPEG."""


def decode(jpeg: bytes) -> np.ndarray:
    try:
        # The header comes first, so that a tiny file cannot claim a huge image.
        height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
        if (height, width) == (HEIGHT, WIDTH):
            return simplejpeg.decode_jpeg(jpeg)
    except (ValueError, KeyError) as error:  # KeyError: a header with unknown subsampling
        raise BadFrame(f"not a whole JPEG ({error})") from error
    raise BadFrame(f"{width}x{height} instead of {WIDTH}x{HEIGHT}")


def read(path: str | Path) -> np.ndarray:
    try:
        with open(path, "rb") as file:
            return decode(file.read())
    except OSError as error:
        raise BadFrame(f"unreadable ({error.strerror})") from error


def encode(frame: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(frame), JPEG_QUALITY, colorsubsampling="420")


@dataclass(frozen=True)
class View:
    """What a network sees: a crop of the frame, averaged `shrink` pixels to one, then resized."""

    top: int = 0
    bottom: int = HEIGHT
    height: int = HEIGHT
    width: int = WIDTH
    shrink: int = 1
    margin: int = 0  # columns cut from each side

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.bottom - self.top, WIDTH - 2 * self.margin
