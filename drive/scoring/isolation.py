"""Strangers' files, each loaded and driven in a child process, within limits of time and memory.

One child serves file after file, and drives all of a model's runs itself, so no frame has to cross
between the processes. A file that fails costs its own row, and the next one gets a new child.
"""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from copycar.host import worker
from copycar.host.console import Listener, listening
from copycar.host.errors import InputError, explained
from copycar.host.worker import Limits, Lost, Worker
from drive.closed_loop.loop import Watch
from drive.closed_loop.world import Moment
from drive.control.drivers import Observation
from drive.control.pilot import Decision
from drive.scoring.entrants import AnyEntrant, Entrant, Isolated
from drive.scoring.results import ModelScore
from drive.scoring.runs import Exam, Watcher, score_model
from model import runtime
from model.conversion import Converter
from model.prediction import Prediction
from model.rig import Rig
from model.runtime import Network
from model.store import SHIPPED

SLOWEST_FPS = 10  # Unity's own rate on a slow computer
CONVERSION_TIME, CONVERSION_MEMORY = 6, 2  # times the limits, as TensorFlow has to start too
MANY, KEPT_BYTES = 3, 400_000_000  # for so many more files, a lap's frames are decoded once
NO_FRAME = np.empty((0, 0, 3), np.uint8)


class Examiner:
    """Close it."""

    def __init__(self, limits: Limits, child: Worker) -> None:
        self._limits, self._worker = limits, child
        self._exam: Exam | None = None  # that the child has been set
        self._convert = Converter(
            Limits(CONVERSION_TIME * limits.seconds, CONVERSION_MEMORY * limits.gigabytes)
        )
        self._pool = ThreadPoolExecutor(1)
        self._waiting, self._copies = list[Path](), dict[Path, Future[Path]]()

    def entrant(self, name: str, path: Path) -> AnyEntrant:
        """The shipped model is ours. Any other is a stranger's, to be judged in this order."""
        if path == Path(SHIPPED):
            return Entrant.of_network(name, runtime.load(path, "steering"), SHIPPED)
        self._waiting.append(path)
        return Isolated(partial(self._judge, name, path))

    def network(self, path: Path) -> Network:
        """In this process, where it has no limits: only for a file that has been judged."""
        copy = self._copies[path].result() if path in self._copies else path
        with listening(Listener()):  # the child has said what there is to say of it
            return runtime.load_converted(path, copy)

    def close(self) -> None:
        self._convert.close()
        self._pool.shutdown(cancel_futures=True)

    def _judge(self, name: str, path: Path, exam: Exam, watchers: Sequence[Watcher]) -> ModelScore:
        """The next file is converted meanwhile."""
        del self._waiting[: self._waiting.index(path) + 1]
        for one in (path, *self._waiting[:1]):
            if one not in self._copies:
                self._copies[one] = self._pool.submit(self._runnable, one)
        try:
            model = self._driven(name, path, _awaited(self._copies[path]), exam, watchers)
        except _Failed as failure:
            return ModelScore(name, problem=str(failure))
        worlds = [  # each would hold a copy of its recording
            replace(world, recording=course.replayable.recording) if course.replayable else world
            for world, course in zip(model.worlds, exam.courses, strict=True)
        ]
        return replace(model, worlds=worlds)

    def _runnable(self, path: Path) -> Path:
        try:
            with explained():
                return self._convert(path) if runtime.needs_converting(path) else path
        except InputError as error:
            raise _Failed(error) from error
        except Exception as error:
            raise _Failed(_unforeseen(path, error)) from error

    def _driven(
        self, name: str, path: Path, copy: Path, exam: Exam, watchers: Sequence[Watcher]
    ) -> ModelScore:
        """A watcher's error, such as a full disk, is no fault of the file, and ends it all."""
        with contextlib.closing(_Audience(watchers)) as audience:
            try:
                if self._exam is not exam:
                    self._worker.call(f"{__name__}:_prepare", exam, len(self._waiting) >= MANY)
                    self._exam = exam
                arguments = name, path, copy, bool(watchers)
                model = self._worker.call(
                    f"{__name__}:_sit", *arguments, limits=self._limits, hear=audience.hear
                )
            except Lost as lost:
                self._exam = None
                raise _Failed(self._why(lost, path, audience.driving)) from lost
        if model.problem:
            raise _Failed(model.problem)
        return model

    def _why(self, lost: Lost, path: Path, driving: bool) -> str:
        seconds, when = f"{self._limits.seconds:g} s", "driving" if driving else "loading"
        return {
            "crash": f"{path} crashed the library that runs it, while {when}.",
            "silence": f"{path} gave no answer for {seconds} while {when}, and was stopped. "
            "--time-limit allows more.",
            "slowness": f"{path} is too slow: it fell {seconds} behind {SLOWEST_FPS} frames a "
            "second, and was stopped. --time-limit allows more.",
            "memory": f"{path} took over {self._limits.gigabytes:g} GB of memory while {when}, and "
            "was stopped. --memory-limit allows more.",
        }[lost.cause]


class _Failed(Exception):
    """Why one file cannot be judged."""


def _awaited(copy: Future[Path]) -> Path:
    while True:
        with contextlib.suppress(TimeoutError):  # Windows lets no Ctrl-C into an endless wait
            return copy.result(0.2)


def _unforeseen(path: Path, error: Exception) -> str:
    return f"{path} cannot be used ({type(error).__name__}: {str(error).strip()[:300]})."


class _Audience:
    """The watchers, which stay in the parent, and are told what the child's runs see."""

    def __init__(self, watchers: Sequence[Watcher]) -> None:
        self.driving = False
        self._watchers = watchers
        self._runs: dict[str, tuple[contextlib.ExitStack, list[Watch | None]]] = {}  # by condition

    def hear(self, event: str, condition: str = "", *about: Any) -> None:
        if event == "loaded":
            self.driving = True
        elif event == "start":
            stack, watches = self._runs[condition] = contextlib.ExitStack(), []
            watches += [stack.enter_context(watcher(*about)) for watcher in self._watchers]
        elif event == "frame":
            for watch in filter(None, self._runs[condition][1]):
                watch(*about)
        else:
            self._runs.pop(condition)[0].close()

    def close(self) -> None:
        """A run that never ended leaves no trace."""
        for stack, _ in self._runs.values():
            stack.__exit__(_Failed, _Failed(), None)


# The rest runs in the child.

_exams: list[Exam] = []
_met: set[str] = set()  # by name


def _prepare(exam: Exam, many_to_come: bool) -> None:
    cv2.setNumThreads(1)
    _exams[:] = [exam]
    spare_bytes = min(KEPT_BYTES, psutil.virtual_memory().available // 8) * many_to_come
    for course in (*exam.courses, *exam.laps):
        if course.replayable:
            spare_bytes -= course.replayable.keep_frames(spare_bytes)
        world = course.new_world()
        world.frame(world.rig.camera)  # the renderer's slow first frame is no model's fault


def _sit(name: str, path: Path, copy: Path, watched: bool) -> ModelScore:
    try:
        with explained():
            with listening(Listener()) if name in _met else contextlib.nullcontext():
                entrant = Entrant.of_network(name, runtime.load_converted(path, copy), str(path))
            _met.add(name)
            worker.tell("loaded")
            return score_model(_paid(entrant), _exams[0], [_telling()] * watched)
    except InputError as error:
        return ModelScore(name, problem=str(error).replace(str(copy), str(path)))
    except Exception as error:
        return ModelScore(name, problem=_unforeseen(path, error))


def _paid(entrant: Entrant) -> Entrant:
    """Each answer earns it time, so one limit suits a short recording and a long sweep."""

    def driver(seen: Observation) -> Prediction:
        prediction = entrant.driver(seen)
        worker.earn(1 / SLOWEST_FPS)
        return prediction

    return replace(entrant, driver=driver)


def _telling() -> Watcher:
    """Only the first run is ever filmed, so the others' frames are not sent."""
    filmed = iter([True])

    @contextlib.contextmanager
    def watcher(model: str, world: str, condition: str, rig: Rig) -> Iterator[Watch]:
        with_frames = next(filmed, False)

        def watch(frame: np.ndarray, decision: Decision, now: Moment) -> None:
            worker.tell("frame", condition, frame if with_frames else NO_FRAME, decision, now)

        worker.tell("start", condition, model, world, condition, rig)
        yield watch
        worker.tell("end", condition)

    return watcher
