"""Write and read video files."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, cast

import cv2
import numpy as np

from copycar.host.console import native_stderr_hidden
from copycar.host.errors import InputError
from copycar.host.files import Output, check_ordinary, download_mistake

ENCODER = Path(__file__).with_name("video_encoder.py")
MOST_BAD_PACKETS = 2000  # in a row
TEXT_ART = int.from_bytes(b"ansi", "little")  # the codec as which FFmpeg plays any text file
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
    """Iterate over it for each RGB frame, as a player shows it, and its time in seconds."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture = capture
        self.frame_count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # as the file claims
        self.width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        self.height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        self.damaged = False  # known once it has been read: frames are lost within it or at its end
        self._frame_s = 1 / rate if (rate := capture.get(cv2.CAP_PROP_FPS)) > 0 else 0.04
        # Camcorders and DVDs store pixels that are not square, in which a round sign is an oval.
        wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        if 0 < high / 4 < wide < high * 4:
            if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180:
                self.height = round(self.height * wide / high)
            else:
                self.width = round(self.width * wide / high)

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        time_s, lacking = -self._frame_s, self.frame_count
        while (image := self._next()) is not None:
            lacking -= 1
            stamp_s = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 6)  # 0 if it has none
            time_s = stamp_s if stamp_s > time_s else round(time_s + self._frame_s, 6)
            image = cv2.resize(image, (self.width, self.height))
            yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB), time_s
        claimed_s = self.frame_count * self._frame_s  # for some formats, an estimate
        early = claimed_s - time_s > 2 * self._frame_s + min(0.1 * claimed_s, 2)
        self.damaged |= early and lacking > 0  # a GIF often holds its last frame

    def _next(self) -> np.ndarray | None:
        """OpenCV answers alike at the end and at a damaged packet, after which there is more."""
        with native_stderr_hidden():
            for failures in range(MOST_BAD_PACKETS):
                if (image := self._capture.read()[1]) is not None:
                    self.damaged |= failures > 0
                    return image
        return None


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[VideoFile]:
    check_ordinary(path)
    with native_stderr_hidden():
        # An absolute path, because FFmpeg would take a name with a colon for a protocol. One
        # thread, because others would print FFmpeg's complaints between our reads.
        capture = cv2.VideoCapture(
            str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]
        )
    try:
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == TEXT_ART:
            with path.open("rb") as file:
                cause = download_mistake(file.read(200))
            raise InputError(
                f"{path} {cause or 'is not a video, or is cut short. Save it again as MP4.'}"
            )
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 leaves it off
        yield VideoFile(capture)
    finally:
        capture.release()


def plays(path: Path) -> bool:
    """Whatever its name. FFmpeg makes one frame of almost anything, so it takes two."""
    with contextlib.suppress(InputError, OSError), decoding(path) as clip:
        return len(list(islice(clip, 2))) == 2
    return False
