"""eventlet, imported without its deprecation notice and its slow DNS library, and real threads."""

import importlib
import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

NO_DNS = "EVENTLET_NO_GREENDNS"
__all__ = ["GreenLock", "eventlet", "in_thread", "started"]

Result = TypeVar("Result")


def started(work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """In a thread that, unlike an executor's, never keeps the process from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def in_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    """Wait for slow work while the cars are served.

    eventlet's own pool is tied to the first thread that uses it, and each server has a new one.
    """
    future = started(work, *arguments)
    while not future.done():
        eventlet.sleep(0.004)
    return future.result()


def _import_eventlet() -> Any:
    was_set = NO_DNS in os.environ
    os.environ.setdefault(NO_DNS, "yes")
    try:
        with warnings.catch_warnings(action="ignore"):
            for part in ("corolocal", "green.threading", "websocket", "wsgi"):
                importlib.import_module(f"eventlet.{part}")
    finally:
        if not was_set:
            del os.environ[NO_DNS]
    return importlib.import_module("eventlet")


# eventlet runs `threading` afresh, after which the thread that imported it can never be joined.
eventlet = started(_import_eventlet).result()
GreenLock = eventlet.Semaphore  # cars are served while a request waits for it
