"""Roads to show a model whose own data is gone, so that it does not forget."""

from pathlib import Path

from copycar.host import cache
from drive.car.units import TOP_SPEED_MPS
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions

SCENES = (
    TrackOptions(),
    TrackOptions(light="overcast"),
    TrackOptions("forest", hard=True),
    TrackOptions("desert"),
)
CLIP_M = 450


def generated_roads() -> list[Recording]:
    """Frames to ask the old model about, made once and kept in the cache."""
    return open_recordings([cache.shared().get("roads", (SCENES, CLIP_M), _record_roads)])


def _record_roads(folder: Path) -> None:
    writer = LogWriter(folder)
    for seed, track_options in enumerate(SCENES, 900):
        scene = Scene(seed, track_options)
        corner_m = scene.track.dirt_m[0]
        clip = expert.Clip(corner_m - CLIP_M / 2, corner_m + CLIP_M / 2)
        expert.record(scene, [clip], writer, TOP_SPEED_MPS, cameras=1)
