"""A user's function in a thread of its own, so that the server outlasts one that hangs."""

import queue
import time

from copycar.host.errors import InputError
from drive.control.drivers import Driver, Observation
from drive.control.speed import STILL_MPS
from drive.server.eventlet_support import started
from model.prediction import Prediction

USUAL_S, SLOWEST_S, LOADING_S = 1.0, 1.5, 10.0
LATE = "the driver is taking too long over a frame."


class WithDeadline:
    """A driver that raises an error if its answer is late, and at once until that answer comes.

    It has twice as long as it took last time, so that one that is always slow still drives. A call
    that took too long for any driving earns nothing. The first, which may load a model, has much
    longer if the car is standing.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._asked: queue.SimpleQueue[Observation | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Prediction | BaseException] = queue.SimpleQueue()
        self._took_s: float | None = None  # None until the first call
        self._overdue = False

    def __call__(self, seen: Observation) -> Prediction:
        if self._overdue:
            self._answer(0.0)  # to a stale frame
        if self._took_s is None:
            self._took_s, wait_s = 0.0, LOADING_S if seen.speed_mps < STILL_MPS else USUAL_S
            started(self._work)
        else:
            wait_s = max(2 * self._took_s, USUAL_S) if self._took_s < SLOWEST_S else USUAL_S
        self._asked.put(seen)
        answer = self._answer(wait_s)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def close(self) -> None:
        self._asked.put(None)

    def _answer(self, wait_s: float) -> Prediction | BaseException:
        try:
            answer = self._answers.get(timeout=wait_s)
        except queue.Empty:
            self._overdue = True
            raise InputError(LATE) from None
        self._overdue = False
        return answer

    def _work(self) -> None:
        while asked := self._asked.get():
            began_s = time.perf_counter()
            try:
                answer: Prediction | BaseException = self._driver(asked)
            except BaseException as error:
                answer = error
            self._took_s = time.perf_counter() - began_s
            self._answers.put(answer)
