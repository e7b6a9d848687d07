"""Decoded frames, memory-mapped from the cache.

A chunk of rows is one entry, named after its images' paths, sizes and dates. The chunks that the
cache has no room for are decoded again at each use, which gives the same pixels.
"""

import json
import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np

from copycar.host import cache
from copycar.host.console import note, progress
from copycar.host.errors import InputError
from drive.log.recording import Recording
from model import frames
from model.rig import Camera
from model.view import View

CHUNK_ROWS = 2048
PIXELS, FAULTS = "pixels", "faults.json"
TASK_IMAGES = 32


@dataclass(frozen=True)
class Cached:
    recording: Recording
    shrink: int
    chunks: list[np.ndarray | None]  # each (rows, cameras, height, width, 3)
    usable: np.ndarray  # (rows, cameras): the image is there and whole
    faults: dict[str, str]  # what is wrong with each of the others

    def frame(self, row: int, camera: int) -> np.ndarray:
        if (chunk := self.chunks[row // CHUNK_ROWS]) is not None:
            return chunk[row % CHUNK_ROWS, camera]
        path = self.recording.images[row, camera]
        try:
            return _reduced(path, self.recording.rig.camera, self.shrink)
        except frames.BadFrame as fault:
            raise InputError(f"{path} was whole when training began, and is {fault}.") from None


@dataclass(frozen=True)
class _Chunk:
    images: np.ndarray
    camera: Camera
    shrink: int

    @cached_property
    def made_from(self) -> str:
        stamps = [cache.stamp(path) for path in self.images.flat if path]
        return sha256(ascii((self.shape, stamps)).encode() + (self.images != "").data).hexdigest()

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.images.shape, *(size // self.shrink for size in self.camera.shape[:2]), 3)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def shrink_for(view: View, recording: Recording) -> int:
    """How far its frames can be reduced and still hold the view."""
    camera = recording.rig.camera
    return (view if camera.shape == view.camera.shape else view.through(camera)).shrink


def cached(recordings: Sequence[Recording], shrink: int | Sequence[int]) -> list[Cached]:
    """`shrink` is for all of the recordings, or for each."""
    shrinks = np.broadcast_to(shrink, len(recordings)).tolist()
    plans = list(map(_chunks, recordings, shrinks))
    entries = iter(_entries([chunk for plan in plans for chunk in plan]))
    _allow_many_open_files()
    return [
        _open(recording, shrink, [(chunk, next(entries)) for chunk in plan])
        for recording, shrink, plan in zip(recordings, shrinks, plans, strict=True)
    ]


def _chunks(recording: Recording, shrink: int) -> list[_Chunk]:
    rig = recording.rig
    cameras = len(rig.cameras) if recording.has_image[:, 1:].any() else 1
    starts = range(0, len(recording), CHUNK_ROWS)
    return [
        _Chunk(recording.images[at : at + CHUNK_ROWS, :cameras], rig.camera, shrink)
        for at in starts
    ]


def _entries(chunks: list[_Chunk]) -> list[Path]:
    store, entries, left_out = cache.shared(), [], 0
    found = [store.find("frames", (PIXELS, chunk.made_from)) for chunk in chunks]
    room = store.make_room(sum(c.size for c, entry in zip(chunks, found, strict=True) if not entry))
    with progress("Decoding frames", len(chunks)) as show, ThreadPoolExecutor() as pool:
        for chunk, entry in zip(chunks, found, strict=True):
            if not entry:
                fits = chunk.size <= room
                room, left_out = room - fits * chunk.size, left_out + (not fits) * chunk.size
                made_from = (PIXELS if fits else FAULTS, chunk.made_from)
                entry = store.get("frames", made_from, partial(_decode, chunk, fits, pool))
            entries.append(entry)
            show(len(entries))
    if left_out:
        note(
            f"The cache has no room for {left_out / 1e9:.2g} GB of the frames, so training is "
            "slower. Raise COPYCAR_CACHE_GB, or set COPYCAR_CACHE to a folder on an emptier disk."
        )
    return entries


def _decode(chunk: _Chunk, keep: bool, pool: ThreadPoolExecutor, folder: Path) -> None:
    paths = chunk.images.ravel().tolist()
    faults: dict[int, str] = {}

    def some(start: int) -> np.ndarray:
        small = np.zeros((len(paths[start : start + TASK_IMAGES]), *chunk.shape[2:]), np.uint8)
        for at, target in enumerate(small, start):
            try:
                if paths[at]:
                    target[:] = _reduced(paths[at], chunk.camera, chunk.shrink)
            except frames.BadFrame as fault:
                faults[at] = str(fault)
        return small

    # Plain writes, as a full disk under a writable map would kill the process.
    with (folder / PIXELS).open("wb") as file:
        for small in pool.map(some, range(0, len(paths), TASK_IMAGES)):
            if keep:
                file.write(small.data)
    (folder / FAULTS).write_text(json.dumps(sorted(faults.items())), encoding="utf-8")


def _reduced(path: str, camera: Camera, shrink: int) -> np.ndarray:
    size = camera.width // shrink, camera.height // shrink
    return cv2.resize(frames.read(path, camera), size, interpolation=cv2.INTER_AREA)


def _open(recording: Recording, shrink: int, plan: list[tuple[_Chunk, Path]]) -> Cached:
    maps: list[np.ndarray | None] = []
    faults, usable = {}, recording.has_image.copy()
    for number, (chunk, entry) in enumerate(plan):
        pixels = entry / PIXELS
        kept = pixels.stat().st_size > 0
        maps.append(np.asarray(np.memmap(pixels, "u1", "r", shape=chunk.shape)) if kept else None)
        for at, fault in json.loads((entry / FAULTS).read_bytes()):
            row, camera = divmod(at, chunk.images.shape[1])
            faults[chunk.images[row, camera]] = fault
            usable[number * CHUNK_ROWS + row, camera] = False
    return Cached(recording, shrink, maps, usable, faults)


def _allow_many_open_files() -> None:
    """Each mapped chunk is one, each recording has a chunk, and macOS starts with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_000 if hard == resource.RLIM_INFINITY else min(10_000, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
