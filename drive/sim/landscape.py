"""Build the meshes round roads: a cross-section swept along each, and what stands beside it.

Arrays here are (scenes, sides, sections), with the left side first, or broadcast to that.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drive.sim.appearance import FINISH, Appearances
from drive.sim.render import raster
from drive.sim.render.draw import Meshes
from drive.sim.render.raster import DIRT, FOLLOW, TURN, U, V, X, Y, Z
from drive.sim.themes import EDGE_M

REACH_M = 55.0  # of the land, from the centre line
SIDES = np.array([[-1], [1]], "f4")
# The cross-section's points: the ground from the centre outwards, then a barrier or a tunnel.
CENTRE, EDGE, SHOULDER, VERGE, SLOPE, BROW, BACK, SKIRT, FOOT, TOP, ARCH = range(11)
CLEAN = -12.0  # far from any dirt
SKYLINE_POINTS = 33

Mesh = tuple[np.ndarray, np.ndarray, np.ndarray]  # vertices, quads and finishes, as in `Meshes`


@dataclass(frozen=True)
class Roads:
    """Each array is (scenes, sections). A scene may hold several legs, one after another."""

    along_m: np.ndarray
    points: np.ndarray
    tangents: np.ndarray
    curvatures: np.ndarray
    heights_m: np.ndarray
    half_widths_m: np.ndarray
    banks: np.ndarray
    joined: np.ndarray  # to the next section
    bridge: np.ndarray
    tunnel: np.ndarray
    dirt: np.ndarray  # from -1, where it hides the left edge, to 1
    lap_m: float = 1000.0  # the land repeats after this


def room_m(points: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """How far to each side the land belongs to each section, and not to another."""
    room = np.full((len(points), 2, points.shape[1]), REACH_M, "f4")
    parts = points.real, points.imag, tangents.imag, -tangents.real
    raster.find_room(*(np.ascontiguousarray(part, "f4") for part in parts), room)
    return room


def build(rng: np.random.Generator, roads: Roads, looks: Appearances) -> Meshes:
    site = _Site(rng, roads, looks.lands)
    parts = [site.swept(), site.backdrop(), site.standing()]
    starts = np.cumsum([0] + [vertices.shape[2] for vertices, _, _ in parts])
    return Meshes(
        np.concatenate([vertices for vertices, _, _ in parts], axis=2),
        np.concatenate([part[1] + at for part, at in zip(parts, starts, strict=False)]).astype(
            "u4"
        ),
        np.concatenate([finishes for _, _, finishes in parts], axis=1).astype("i1"),
        looks.materials,
        looks.lights,
    )


class _Site:
    def __init__(self, rng: np.random.Generator, roads: Roads, lands: np.ndarray) -> None:
        self._rng, self._roads = rng, roads
        land: Any = lands.view(np.recarray)[:, None, None]  # a `Land` whose fields are arrays
        self._land = land
        self._shape = (len(lands), 2, roads.points.shape[1])
        self._along_m = roads.along_m[:, None].astype("f4")
        self._half_m = roads.half_widths_m[:, None].astype("f4")
        self._room_m = np.maximum(0.99 * room_m(roads.points, roads.tangents) - self._half_m, 0.1)
        self._bridge, self._tunnel = roads.bridge[:, None], roads.tunnel[:, None]
        self._dirt = np.maximum(roads.dirt[:, None] * SIDES, 0).astype("f4")
        self._floor_m = roads.heights_m.min(axis=1)[:, None, None].astype("f4") - land.floor_m
        # Each point of the cross-section, from the road's edge and above it.
        self._out_m, self._up_m = np.zeros((2, ARCH + 1, *self._shape), "f4")
        self._shape_ground()
        self._shape_walls()

    def swept(self) -> Mesh:
        out_m, up_m, land = self._out_m, self._up_m, self._land
        vertices = np.zeros((8, *out_m.shape), "f4")
        vertices[X], vertices[Y], vertices[Z] = self._placed(out_m, up_m)
        vertices[Z, SKIRT] = np.minimum(self._floor_m - 1, vertices[Z, BACK])
        run_m, rise_m = np.diff(out_m[EDGE:FOOT], axis=0), np.diff(vertices[Z, EDGE:FOOT], axis=0)
        vertices[U, EDGE] = EDGE_M * SIDES
        for point, step_m in enumerate(np.sqrt(run_m**2 + rise_m**2) * SIDES, SHOULDER):
            vertices[U, point] = vertices[U, point - 1] + step_m
        vertices[U, TOP], vertices[U, ARCH], vertices[V] = 1, 0.01, self._along_m
        vertices[V, FOOT:] += np.abs(up_m[FOOT:]) * (self._tunnel & ~self._bore)  # round a mouth
        vertices[DIRT] = CLEAN
        vertices[DIRT, EDGE : SHOULDER + 1] = land.litter + (3.5 - land.litter) * self._dirt
        vertices[DIRT, VERGE] = -4 + 5.5 * self._dirt

        finishes = np.full((ARCH, *self._shape), -1, "i1")
        sharp = np.abs(self._roads.curvatures[:, None]) * land.kerb_radius_m > 1
        finishes[CENTRE] = np.where(self._bridge, FINISH.paving, FINISH.road)
        finishes[EDGE] = np.where(sharp, FINISH.kerb, FINISH.shoulder)
        finishes[EDGE] = np.where(self._bridge, FINISH.paving, finishes[EDGE])
        finishes[[SHOULDER, BROW]], finishes[[VERGE, SLOPE, BACK]] = FINISH.verge, FINISH.slope
        finishes[FOOT:] = self._wall_finishes()
        finishes = np.where(self._roads.joined[:, None], finishes, np.int8(-1))[..., :-1]

        grid = np.arange(out_m[:, 0].size).reshape(ARCH + 1, 2, -1)
        quads = np.stack(
            [grid[:-1, :, :-1], grid[1:, :, :-1], grid[1:, :, 1:], grid[:-1, :, 1:]], -1
        )
        quads[:, 0] = quads[:, 0, :, ::-1]  # the left side is a mirror image
        count = self._shape[0]
        return (
            vertices.transpose(2, 0, 1, 3, 4).reshape(count, 8, -1),
            quads.reshape(-1, 4),
            finishes.swapaxes(0, 1).reshape(count, -1),
        )

    def standing(self) -> Mesh:
        """Trees, bushes and posts. Each section has room for one of each on each side."""
        land, out_m, up_m = self._land, self._out_m, self._up_m
        tree_m, bush_m = (
            land.tree_m * self._between(0.55, 1.45),
            land.bush_m * self._between(0.5, 1.5),
        )
        far, near = self._between(0, 1) ** 2, self._between(0.3, 1)
        start = self._rng.choice([SHOULDER, SLOPE, BROW], self._shape, p=[0.35, 0.15, 0.5])[None]
        share = np.where(start[0] == SHOULDER, near, far)
        trees = [
            (1 - share) * np.take_along_axis(one, start, 0)[0]
            + share * np.take_along_axis(one, start + 1, 0)[0]
            for one in (out_m, up_m)
        ]
        bushes = [
            one[SHOULDER] + (one[VERGE] - one[SHOULDER]) * (1.3 - near) for one in (out_m, up_m)
        ]
        posts = np.minimum(out_m[FOOT] + 0.3, self._room_m), np.full(self._shape, -0.2, "f4")
        x, y, z = self._placed(*np.stack([trees, bushes, posts], axis=1))
        heights_m = np.stack([tree_m, bush_m, np.broadcast_to(land.post_m, self._shape)])
        widths_m = heights_m * np.array([0.7, 1.4, 0.33], "f4")[:, None, None, None]
        widths_m[2] = np.maximum(widths_m[2], 0.5)

        steps_m = np.abs(np.gradient(self._along_m, axis=-1))
        counted = np.floor(self._along_m / land.post_every_m)
        used = np.stack([
            (self._between(0, 1) < land.trees_per_m * steps_m) & (trees[0] > 0.22 * tree_m),
            (self._between(0, 1) < land.bushes_per_m * steps_m) & (bushes[0] > 0.6 * bush_m),
            (counted != np.roll(counted, 1, -1)) & self._stretches(land.posts),
        ])  # fmt: skip
        used &= (z > self._floor_m) & ~self._tunnel & self._roads.joined[:, None]
        finishes = np.empty(used.shape, "i1")
        finishes[0] = np.where(self._between(0, 1) < 0.5, FINISH.tree, FINISH.other_tree)
        finishes[1], finishes[2] = FINISH.bush, FINISH.post
        return _boards(used, x, y, z - 0.1, widths_m, heights_m, finishes)

    def backdrop(self) -> Mesh:
        """Two rings of hills and the sky, which travel with the eye, and the floor."""
        count, land = self._shape[0], self._land
        turn = np.linspace(0, 2 * np.pi, SKYLINE_POINTS, dtype="f4")
        radii_m = np.concatenate([land.hills_m, 0 * land.hills_m + 0.96 * raster.FAR_M], axis=1)
        rises = self._rng.uniform(0.35, 1.5, (count, 2, SKYLINE_POINTS - 1))
        rises = np.pad(rises + np.roll(rises, 1, -1), [(0, 0), (0, 0), (0, 1)], "wrap") / 2
        tops_m = radii_m * land.hills_rise * rises * [[1], [1.4]]
        rings = np.zeros((count, 8, 2, 2, SKYLINE_POINTS), "f4")  # foot and top, near and far
        rings[:, X], rings[:, Y] = (
            (radii_m * np.sin(turn))[:, None],
            (radii_m * np.cos(turn))[:, None],
        )
        rings[:, Z, 0], rings[:, Z, 1] = -70, tops_m
        rings[:, U, 0], rings[:, U, 1] = -70 / tops_m, 1
        rings[:, V] = turn * np.array([[7], [5]]) / (2 * np.pi) + self._rng.random((count, 1, 2, 1))
        rings[:, FOLLOW], rings[:, DIRT] = 1, CLEAN
        grid = np.arange(4 * SKYLINE_POINTS).reshape(2, 2, -1)
        quads = np.stack([grid[0, :, 1:], grid[1, :, 1:], grid[1, :, :-1], grid[0, :, :-1]], -1)

        planes = np.zeros((count, 8, 2, 4), "f4")  # the floor, which faces up, and the sky
        planes[:, X] = planes[:, U] = 1e5 * np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
        planes[:, Y] = planes[:, V] = 1e5 * np.array([[-1, -1, 1, 1], [-1, 1, 1, -1]])
        planes[:, Z, 0], planes[:, Z, 1], planes[:, FOLLOW, 1] = self._floor_m[:, 0], 400, 1
        planes[:, DIRT] = CLEAN
        hills = np.repeat([FINISH.hills, FINISH.far_hills], SKYLINE_POINTS - 1)
        return (
            np.concatenate([rings.reshape(count, 8, -1), planes.reshape(count, 8, -1)], axis=2),
            np.concatenate([quads.reshape(-1, 4), grid.size + np.arange(8).reshape(2, 4)]),
            np.tile(np.append(hills, [FINISH.floor, FINISH.sky]), (count, 1)),
        )

    def _shape_ground(self) -> None:
        land, out_m, up_m, room_m = self._land, self._out_m, self._up_m, self._room_m
        rise_m = land.relief_m * (1.5 * self._waves(130) + 1.5 * land.rising).clip(-1, 1)
        rise_m *= 1 + 0.3 * self._waves(45) + land.rugged * self._between(-0.5, 0.5)
        verge_m = land.verge_m * (1 + 0.9 * self._waves(60)) + 4 * self._dirt
        run_m = 1 + np.abs(rise_m) / land.steepness
        out_m[CENTRE] = -self._half_m
        out_m[SHOULDER] = np.where(self._bridge, 0.6, land.shoulder_m)
        out_m[VERGE] = out_m[SHOULDER] + np.where(self._bridge, 0, np.maximum(verge_m, 0.2))
        # Where another leg is near, a bank is only as high as there is room for.
        rise_m *= ((room_m - out_m[VERGE]) / run_m).clip(0, 1)
        rough = land.rugged * self._between(-1, 1)
        out_m[SLOPE] = out_m[VERGE] + run_m * (0.45 + 0.8 * rough).clip(0.1, 0.9)
        out_m[BROW], out_m[BACK:FOOT] = out_m[VERGE] + run_m, REACH_M
        np.minimum(out_m, room_m, out=out_m)
        up_m[SHOULDER] = land.kerb_m * (1 - self._dirt)
        up_m[VERGE] = up_m[SHOULDER] + 0.06 * (out_m[VERGE] - out_m[SHOULDER]) * self._waves(35)
        up_m[SLOPE], up_m[BROW] = up_m[VERGE] + 0.55 * rise_m, up_m[VERGE] + rise_m
        up_m[BACK] = up_m[BROW] + (out_m[BACK] - out_m[BROW]) * land.relief_m * 0.015 * self._waves(
            70
        )
        under_m = self._floor_m - 1 - self._roads.heights_m[:, None]
        up_m[VERGE:SKIRT] = np.where(self._bridge, under_m, up_m[VERGE:SKIRT])
        self._cliff = rise_m * land.steepness > 20

    def _shape_walls(self) -> None:
        """A tunnel's first and last sections flare out, to make the face round its mouth."""
        land, out_m, up_m, tunnel = self._land, self._out_m, self._up_m, self._tunnel
        self._bore = tunnel & np.roll(tunnel, 1, -1) & np.roll(tunnel, -1, -1)
        gap_m = np.where(tunnel & ~self._bore, 14, np.where(self._bridge, 0.5, land.barrier_gap_m))
        out_m[FOOT] = out_m[TOP] = np.minimum(gap_m, self._room_m)
        out_m[ARCH] = -self._half_m
        up_m[FOOT] = np.where(tunnel & ~self._bore, -10, -0.06)
        up_m[TOP] = np.where(self._bore, 4.2, np.where(tunnel, 11, land.barrier_m))
        up_m[ARCH] = np.where(self._bore, 6, 13)

    def _wall_finishes(self) -> np.ndarray:
        tunnel, next_tunnel = self._tunnel, np.roll(self._tunnel, -1, -1)
        against_cliff = self._cliff & (self._out_m[VERGE] < 2)
        fenced = self._stretches(self._land.barriers) & (self._dirt == 0) & ~against_cliff
        wall = np.where(self._bridge, FINISH.parapet, np.where(fenced, FINISH.barrier, -1))
        roof = np.where(tunnel & next_tunnel, FINISH.tunnel, -1)
        return np.stack(np.broadcast_arrays(np.where(tunnel | next_tunnel, roof, wall), roof))

    def _placed(self, out_m: np.ndarray, up_m: np.ndarray) -> tuple[np.ndarray, ...]:
        roads = self._roads
        x, y, z, east, north, banks = (
            one[:, None].astype("f4")
            for one in (roads.points.real, roads.points.imag, roads.heights_m,
                        roads.tangents.real, roads.tangents.imag, roads.banks)
        )  # fmt: skip
        right_m = (self._half_m + out_m) * SIDES
        banked_m = (self._half_m + np.minimum(out_m, 2)) * (SIDES * banks)
        return x + right_m * north, y - right_m * east, z + banked_m + up_m

    def _waves(self, length_m: float) -> np.ndarray:
        """Smooth along the road, within ±1, and the same at both ends of a lap."""
        lap_m, shape = self._roads.lap_m, (2, *self._shape[:2], 1)
        lengths_m = length_m * self._rng.uniform(0.7, 1.4, shape)
        lengths_m[1] *= 0.42
        rates = (2 * np.pi / lap_m * np.ceil(lap_m / lengths_m)).astype("f4")
        long, short = np.sin(rates * self._along_m + 7 * self._rng.random(shape, "f4"))
        return 0.65 * long + 0.35 * short

    def _stretches(self, share: np.ndarray) -> np.ndarray:
        return 0.5 + 0.62 * self._waves(150).clip(-0.8, 0.8) < share

    def _between(self, low: float, high: float) -> np.ndarray:
        return low + (high - low) * self._rng.random(self._shape, "f4")


def _boards(used: np.ndarray, *values: np.ndarray) -> Mesh:
    """Upright cut-outs that turn to face the viewer, from x, y, z, width, height and finish."""
    count = used.shape[1]
    used = used.swapaxes(0, 1).reshape(count, -1)
    kept = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
    x, y, z, width_m, height_m, finish = (
        np.take_along_axis(one.swapaxes(0, 1).reshape(count, -1), kept, 1)[:, None]
        for one in values
    )
    right, up = np.array([[[0], [1], [1], [0]], [[0], [0], [1], [1]]], "f4")
    vertices = np.zeros((count, 8, 4, kept.shape[1]), "f4")
    vertices[:, X], vertices[:, Y], vertices[:, Z] = x, y, z + up * height_m
    vertices[:, U], vertices[:, V], vertices[:, DIRT] = up, 0.001 + 0.998 * right, CLEAN
    mirrored = np.where(kept[:, None] % 2, -1, 1)
    vertices[:, TURN] = (right - 0.5) * width_m * mirrored
    return (
        vertices.reshape(count, 8, -1),
        np.arange(4 * kept.shape[1]).reshape(4, -1).T,
        np.where(np.take_along_axis(used, kept, 1), finish[:, 0], -1),
    )
