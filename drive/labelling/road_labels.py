"""Where a recorded car was on the road, as the shipped road network makes it out."""

import functools
import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from copycar.host import cache
from copycar.host.console import progress
from copycar.host.parallel import THREADS
from drive.car.lowering import lowering, unlowered
from drive.car.warp import as_seen_by
from drive.labelling import logged_offsets, road_fusion
from drive.log.recording import Recording
from model import frames, runtime, store
from model.prediction import ROAD, as_roads
from model.rig import Rig

METHOD = 1  # count it up when the same frames would get other labels
CHUNK_ROWS = 2048
SURE_M = 0.75  # a row whose offset may be further out than this is not made out
SAMPLED = 48
FILE = "roads.npy"


@dataclass(frozen=True)
class Labels:
    """For each row. They are model-labelled, and NaN where the road cannot be made out."""

    offset_m: np.ndarray  # the centre camera's, right of the road's centre
    half_width_m: np.ndarray
    heading_rad: np.ndarray  # the road's direction, clockwise from the car's


def road_under(recording: Recording, cameras: int | None = None) -> Labels:
    """Through the rig's first `cameras`, or all."""
    scale = recording.rig.scale
    parts = [
        np.where(
            made_out(roads),
            [
                scale * road_fusion.offsets_m(roads),
                scale * roads["half_width_m"],
                roads["heading_rad"],
            ],
            np.nan,
        )
        for roads in _chunks(recording, cameras)
    ]
    seen = np.concatenate(parts, axis=1)
    return Labels(*seen if recording.cte_m is None else logged_offsets.corrected(recording, seen))


def roads_ahead(recording: Recording) -> np.ndarray:
    """A `ROAD` for each row, as its centre camera sees it, at full size."""
    return np.concatenate(list(_chunks(recording)))


def knows_scene(recording: Recording, share: float) -> bool:
    """Whether it makes out that share of another rig's road. A carpet is no road to it."""
    if recording.rig.is_unity or not len(recording):
        return True
    some = recording.images[:: len(recording) // SAMPLED + 1, :1]
    seen = np.stack([sightings(recording.rig, paths) for paths in some])
    roads = road_fusion.from_cameras(seen, recording.rig)
    return bool(made_out(roads).sum() >= share * np.isfinite(roads["error_m"][:, 0]).sum())


def made_out(roads: np.ndarray) -> np.ndarray:
    return roads["error_m"][:, 0] < SURE_M


def _chunks(recording: Recording, cameras: int | None = None) -> Iterator[np.ndarray]:
    with progress(f"Finding the road in {recording.name}", len(recording)) as show:
        for start in range(0, len(recording), CHUNK_ROWS):
            part = recording.take(slice(start, start + CHUNK_ROWS))
            label = functools.partial(_label, part, cameras)
            entry = cache.shared().get("labels", (*_made_from(part), cameras), label)
            yield np.load(entry / FILE)
            show(start + len(part))


def _made_from(part: Recording) -> tuple:
    motion = np.stack([part.time_s, part.steering, part.speed_mps, part.throttle, part.brake])
    images = [cache.stamp(path) for path in part.images[:].flat if path]
    return METHOD, _labeller()[1], part.rig, hashlib.sha256(motion.tobytes()).hexdigest(), images


@functools.cache
def _labeller() -> tuple[runtime.Network, str]:
    """The network, and a name that changes with it."""
    digest = hashlib.sha256(store.shipped("steering").read_bytes()).hexdigest()
    return runtime.load(None, "steering"), digest


def _label(part: Recording, cameras: int | None, folder: Path) -> None:
    paths = part.images[:][:, :cameras]
    with ThreadPoolExecutor(THREADS) as pool:
        seen = np.stack(list(pool.map(functools.partial(sightings, part.rig), paths)))
    np.save(folder / FILE, road_fusion.along_path(part, road_fusion.from_cameras(seen, part.rig)))


def sightings(rig: Rig, paths: np.ndarray) -> np.ndarray:
    """From each camera that has a path, as it is and in a mirror."""
    seen, network = np.zeros((len(rig.cameras), 2), ROAD), _labeller()[0]
    seen["error_m"], lower = np.inf, lowering(network.rig, rig)
    for which, (camera, path) in enumerate(zip(rig.cameras, paths, strict=False)):
        if (frame := frames.read_if_whole(path, camera)) is not None:
            if lower > 1 or not network.suits(rig):
                frame = as_seen_by(network.rig.camera, frame, camera, lower)
            both = [network(one)[1:] for one in (frame, cv2.flip(frame, 1))]
            seen[which] = as_roads(
                np.stack([unlowered(one, lower) for one in both] if lower > 1 else both)
            )
    return seen
