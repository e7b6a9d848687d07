"""Decoded frames, memory-mapped from the cache.

A chunk of rows is one file, named after its images' paths, sizes and dates. A changed image
therefore means a new chunk, and a file never changes once it has its name.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock

from drive.log.recording import Recording
from model import frames
from model.console import progress
from model.errors import InputError
from model.files import cache_folder, cache_limit_bytes, replacing
from model.view import HEIGHT, WIDTH

CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Cached:
    recording: Recording
    chunks: list[np.ndarray]  # each (rows, cameras, height, width, 3)
    usable: np.ndarray  # (rows, 3): the image is there and whole
    faults: dict[str, str]  # what is wrong with each of the others

    def frame(self, row: int, camera: int) -> np.ndarray:
        return self.chunks[row // CHUNK_ROWS][row % CHUNK_ROWS, camera]


@dataclass(frozen=True)
class _Chunk:
    images: np.ndarray
    shrink: int
    path: Path

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.images.shape, HEIGHT // self.shrink, WIDTH // self.shrink, 3)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape, dtype=np.int64))

    @property
    def faults_path(self) -> Path:
        return self.path.with_suffix(".json")

    @property
    def whole(self) -> bool:
        return self.faults_path.exists() and _stamp(self.path)[0] == self.size


def cached(recordings: Sequence[Recording], shrink: int) -> list[Cached]:
    folder = cache_folder("frames")
    plans = [_chunks(recording, shrink, folder) for recording in recordings]
    needed = {chunk.path: chunk for plan in plans for chunk in plan}
    with FileLock(folder / "lock"):  # a second run waits, then finds the work done
        missing = [chunk for chunk in needed.values() if not chunk.whole]
        _make_room(folder, set(needed), sum(chunk.size for chunk in missing))
        with progress("Decoding frames", len(missing)) as show, ThreadPoolExecutor() as pool:
            for done, chunk in enumerate(missing, 1):
                _decode(chunk, pool)
                show(done)
        return [_open(recording, plan) for recording, plan in zip(recordings, plans, strict=True)]


def _chunks(recording: Recording, shrink: int, folder: Path) -> list[_Chunk]:
    cameras = 3 if (recording.images[:, 1:] != "").any() else 1
    chunks = []
    for start in range(0, len(recording), CHUNK_ROWS):
        images = recording.images[start : start + CHUNK_ROWS, :cameras]
        stamps = [(os.path.abspath(path), _stamp(path)) for path in images.flat]
        name = hashlib.sha256(ascii((cameras, shrink, stamps)).encode()).hexdigest()[:32]
        chunks.append(_Chunk(images, shrink, folder / f"{name}.frames"))
    return chunks


def _stamp(path: str | Path) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return -1, 0
    return status.st_size, status.st_mtime_ns


def _make_room(folder: Path, needed: set[Path], size: int) -> None:
    """Drop the chunks that have gone longest unused, until this run's fit within the limit."""
    for draft in folder.glob(".draft-*"):  # left by a killed run: we hold the lock
        draft.unlink()
    held = sorted(folder.glob("*.frames"), key=lambda path: _stamp(path)[1])
    used = sum(_stamp(path)[0] for path in held)
    excess = max(used + size - cache_limit_bytes(), size - shutil.disk_usage(folder).free)
    for path in held:
        if excess > 0 and path not in needed:
            with contextlib.suppress(PermissionError):  # on Windows, another run has it mapped
                freed = _stamp(path)[0]
                path.unlink()
                path.with_suffix(".json").unlink(missing_ok=True)
                excess -= freed
    if size > shutil.disk_usage(folder).free:
        raise InputError(
            f"the decoded frames need {size / 1e9:.1f} GB in {folder}, and that disk is too full. "
            "Free some space, or set COPYCAR_CACHE to a folder on another disk."
        )


def _decode(chunk: _Chunk, pool: ThreadPoolExecutor) -> None:
    paths, (height, width) = chunk.images.ravel().tolist(), chunk.shape[2:4]
    faults: dict[int, str] = {}

    def some(start: int) -> np.ndarray:
        small = np.zeros((len(paths[start : start + 32]), height, width, 3), np.uint8)
        for at, target in enumerate(small, start):
            try:
                if paths[at]:
                    cv2.resize(
                        frames.read(paths[at]), (width, height), target, 0, 0, cv2.INTER_AREA
                    )
            except frames.BadFrame as fault:
                faults[at] = str(fault)
        return small

    # Plain writes, as a full disk under a writable map would kill the process.
    with replacing(chunk.path) as draft, draft.open("wb") as file:
        for small in pool.map(some, range(0, len(paths), 32)):
            file.write(small.data)
        with replacing(chunk.faults_path) as notes:
            notes.write_text(json.dumps(sorted(faults.items())), encoding="utf-8")


def _open(recording: Recording, plan: list[_Chunk]) -> Cached:
    faults, maps = {}, []
    usable = recording.images != ""
    for number, chunk in enumerate(plan):
        os.utime(chunk.path)
        maps.append(np.asarray(np.memmap(chunk.path, np.uint8, "r", shape=chunk.shape)))
        for at, fault in json.loads(chunk.faults_path.read_bytes()):
            row, camera = divmod(at, chunk.images.shape[1])
            faults[chunk.images[row, camera]] = fault
            usable[number * CHUNK_ROWS + row, camera] = False
    return Cached(recording, maps, usable, faults)
