"""Write and read video files."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, cast

import cv2
import numpy as np

from copycar.host.console import native_stderr_hidden
from copycar.host.errors import InputError
from copycar.host.files import Output, check_ordinary

ENCODER = Path(__file__).with_name("video_encoder.py")
AddFrame = Callable[[np.ndarray, float], None]  # an RGB image and its time in seconds


@contextlib.contextmanager
def encoding(out: Output) -> Iterator[AddFrame]:
    """The file appears whole or not at all, in the form that browsers play."""
    pipes: dict = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with out.saving() as draft:
        child = subprocess.Popen([sys.executable, "-P", ENCODER, draft.absolute()], **pipes)
        frames, last_ms = cast(IO[bytes], child.stdin), -1

        def add(image: np.ndarray, time_s: float) -> None:
            nonlocal last_ms
            last_ms = max(round(time_s * 1000), last_ms + 1)
            try:
                pickle.dump((_planes(image), last_ms), frames, protocol=5)
            except OSError as error:
                complaint = _last_words(child)
                raise OSError(child.returncode, complaint) from error

        try:
            yield add
        finally:
            complaint = _last_words(child)
        if child.returncode:
            raise OSError(child.returncode, complaint)


def _last_words(child: subprocess.Popen) -> str:
    """End its input, and wait for it."""
    if child.returncode is not None:
        return ""
    return child.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]


def _planes(image: np.ndarray) -> np.ndarray:
    """H.264 keeps one colour for four pixels, so its sizes are even."""
    height, width = image.shape[:2]
    if height % 2 or width % 2:
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)


class VideoFile:
    """Iterate over it for each RGB frame, the right way up, and its time in seconds."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture = capture
        self.frame_count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # as the file claims
        self.width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        self.height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        while (image := self._capture.read()[1]) is not None:
            time_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB), time_s


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[VideoFile]:
    check_ordinary(path)
    with native_stderr_hidden():
        # An absolute path, because FFmpeg would take a name with a colon for a protocol.
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise InputError(f"{path} is not a video, or is cut short. Save it again as MP4.")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 leaves it off
        yield VideoFile(capture)
    finally:
        capture.release()
