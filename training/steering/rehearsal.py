"""Roads to show a model whose own data is gone, so that it does not forget."""

from pathlib import Path

from drive.car.units import TOP_SPEED_MPS
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.scenery import Scenery
from model.host import cache

SCENES = (Scenery(), Scenery(light="overcast"), Scenery("forest", hard=True), Scenery("desert"))
CLIP_M = 450


def generated_roads() -> list[Recording]:
    """Frames to ask the old model about, made once and kept in the cache."""
    return open_recordings([cache.shared().get("roads", (SCENES, CLIP_M), _record_roads)])


def _record_roads(folder: Path) -> None:
    writer = LogWriter(folder)
    for seed, scenery in enumerate(SCENES, 900):
        scene = Scene(seed, scenery)
        corner_m = scene.track.dirt_m[0]
        clip = expert.Clip(corner_m - CLIP_M / 2, corner_m + CLIP_M / 2)
        expert.record(scene, [clip], writer, TOP_SPEED_MPS, cameras=1)
