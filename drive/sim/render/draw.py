"""From meshes and eyes to pictures."""

import functools
import threading
from dataclasses import dataclass

import cv2
import numpy as np

from drive.car.camera import image_from_ray
from drive.sim.camera_pose import Eye
from drive.sim.render import raster, shading, textures
from model.view import View

SHADOW_CELL_M = 0.25


@dataclass(frozen=True)
class Meshes:
    """Several scenes that share their quads. Each array but `quads` starts with the scene."""

    vertices: np.ndarray  # (scenes, 8, vertices), with the rows that `raster` names
    quads: np.ndarray  # (quads, 4) of vertices, anticlockwise from the side that shows
    finishes: np.ndarray  # (scenes, quads): which material, or -1 to leave the quad out
    materials: np.ndarray  # (scenes, materials) of MATERIAL
    lights: np.ndarray  # (scenes,) of LIGHT


def draw(
    meshes: Meshes, eyes: Eye, view: View, shadow_m: float, probes_m: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each scene's picture, and whether each of its probes (points as rays) can be seen in it.

    Shadows fall within a square of side `shadow_m`, ahead of the eye.
    """
    count, samples = len(meshes.lights), 2 if view.width < 0.75 * view.crop_size[1] else 1
    size, cells = (view.height * samples, view.width * samples), round(shadow_m / SHADOW_CELL_M)
    sample_from_ray = _sample_from_image(view, size) @ image_from_ray(view.camera)
    sample_from_world = sample_from_ray @ eyes.ray_from_world
    cameras = np.zeros((count, 5, 4))
    cameras[:, :3, :3], cameras[:, 3, 3] = sample_from_world, 1
    cameras[:, 4, :3] = eyes.ray_from_world[:, 0]
    suns, to_shadows = _suns(meshes.lights["to_sun"], eyes, sample_from_world, cells)
    probes = (np.zeros((count, 0, 3)) if probes_m is None else probes_m) @ sample_from_ray.T
    places = np.rint(probes[..., 1::-1] / np.maximum(probes[..., 2:], 1e-3)).astype(int)
    framed = ((places >= 0) & (places < size)).all(axis=-1) & (probes[..., 2] > 0)
    places = np.where(framed, places[..., 0] * size[1] + places[..., 1], 0)

    images, found = np.empty((count, view.height, view.width, 3), np.uint8), np.empty(framed.shape)
    canvas = _Canvas(meshes)
    shadows, casters, nearness, owners, sums = _buffers(threading.get_ident(), cells, size, samples)
    queues = np.zeros(meshes.materials.shape[1], shading.QUEUE)
    for at, eye_m in enumerate(eyes.place_m):
        canvas.fill(at, suns[at], eye_m, True, shadows, casters)
        owners.fill(-1)
        canvas.fill(at, cameras[at], eye_m, False, nearness, owners)
        sums.fill(0)
        shading.shade(
            owners, samples, canvas.faces, meshes.materials[at], meshes.lights[at : at + 1],
            textures.patterns(), textures.stencils(), shadows, to_shadows[at], queues, sums,
        )  # fmt: skip
        cv2.convertScaleAbs(sums.reshape(images[at].shape), images[at])
        found[at] = nearness.take(places[at])
    # Half a sample's rounding moves a far point on the ground by a tenth of its distance.
    return images, framed & (found * probes[..., 2] < 1.15)


@functools.lru_cache(maxsize=8)
def _buffers(thread: int, cells: int, size: tuple[int, int], samples: int) -> list[np.ndarray]:
    """Each thread keeps its own, as fresh memory is slow to touch."""
    depths = [np.empty(shape, kind) for shape in ((cells, cells), size) for kind in ("f4", "i4")]
    return [*depths, np.empty((size[0] * size[1] // samples**2, 3), "f4")]


class _Canvas:
    """Room to work in, for one thread."""

    def __init__(self, meshes: Meshes) -> None:
        self._meshes, vertices = meshes, meshes.vertices.shape[2]
        self._placed, self._outside = np.empty((4, vertices)), np.empty(vertices, np.uint8)
        self.faces = np.empty((2 * len(meshes.quads), raster.FACE_SIZE), "f4")

    def fill(
        self,
        at: int,
        viewer: np.ndarray,
        eye_m: np.ndarray,
        casting: bool,
        nearness: np.ndarray,
        owners: np.ndarray,
    ) -> None:
        meshes, (height, width) = self._meshes, nearness.shape
        nearness.fill(-1e9 if casting else 0)
        vertices, placed, outside = meshes.vertices[at], self._placed, self._outside
        raster.project(vertices, viewer, eye_m, width, height, placed, outside)
        raster.fill(
            vertices, meshes.quads, meshes.finishes[at], meshes.materials[at],
            meshes.lights[at : at + 1], textures.stencils(), placed, outside, casting,
            self.faces, nearness, owners,
        )  # fmt: skip


def _sample_from_image(view: View, size: tuple[int, int]) -> np.ndarray:
    down, across = np.divide(size, view.crop_size)
    left, top = across * 0.5 - 0.5, down * (0.5 - view.top) - 0.5
    return np.array([[across, 0, left], [0, down, top], [0, 0, 1]])


def _suns(
    to_sun: np.ndarray, eyes: Eye, sample_from_world: np.ndarray, cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """The sun as a viewer, and the map from the camera's samples to the sun's.

    The sun's cells are fixed to the world, or shadows would crawl as the car moves.
    """
    count, lean = len(to_sun), to_sun[:, :2]
    eye_cell = (eyes.place_m[:, :2] - lean * eyes.place_m[:, 2:]) / SHADOW_CELL_M
    corner = np.floor(eye_cell + cells * (0.4 * eyes.ray_from_world[:, 2, :2] - 0.5))
    suns = np.zeros((count, 5, 4))
    suns[:, 0, 0] = suns[:, 1, 1] = 1 / SHADOW_CELL_M
    suns[:, :2, 2], suns[:, :2, 3] = -lean / SHADOW_CELL_M, eye_cell - corner
    suns[:, 2, 3] = suns[:, 3, 2] = 1
    suns[:, 4, :2] = lean[:, ::-1] * [1, -1] / np.hypot(*lean.T)[:, None]
    to_shadows = np.zeros((count, 4, 4), "f4")  # its last row leads on from cells to metres
    to_shadows[:, :3] = suns[:, [0, 1, 3]]
    to_shadows[:, :3, :3] = suns[:, [0, 1, 3], :3] @ np.linalg.inv(sample_from_world)
    to_shadows[:, 3, 0], to_shadows[:, 3, 1:3] = SHADOW_CELL_M, corner * SHADOW_CELL_M
    return suns, to_shadows
