"""Advance several jobs side by side, on several cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import compress, islice

import cv2

from copycar.host.cores import CORES

Steps = Iterator[None]  # each `next` does the work of one frame
ROUND_STEPS = 64
# Decoding, warping and LiteRT let go of the GIL. The Python between them limits the gain.
THREADS = min(CORES, 4)

_lock = threading.Lock()
_found: list[int] = []  # OpenCV's thread count as each call in progress found it, the user's first


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """Frames are too small to share out. The last call to end puts the user's count back."""
    with _lock:
        _found.append(cv2.getNumThreads())
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _lock:
            cv2.setNumThreads(_found.pop())


def together(jobs: Iterable[Steps], after_round: Callable[[], object] = lambda: None) -> None:
    """No job gets more than a round ahead, so they can share decoded frames and Ctrl-C works."""
    going = list(jobs)
    with ThreadPoolExecutor(THREADS) as pool:
        while going:
            going = list(compress(going, list(pool.map(_one_round, going))))
            after_round()


def _one_round(job: Steps) -> bool:
    """Whether it may have more to do."""
    return len(list(islice(job, ROUND_STEPS))) == ROUND_STEPS
