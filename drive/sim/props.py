"""What stands above the ground: the sky, trees and the bonnet."""

from dataclasses import dataclass

import cv2
import numpy as np

from drive.car import camera
from drive.sim.ground import CELL_M, Ground
from drive.sim.palette import Light, Theme, noise, paint, to_bytes
from drive.sim.track import HALF_WIDTH_M, Track
from model.view import HEIGHT, WIDTH

SKY_ROWS, SKY_COLUMNS = 128, 1024
SKY_ROWS_PER_TAN = 150  # rows of the panorama for each unit of height over distance
TREE_SHAPE = (128, 80)
TREE_KINDS = 6


def panorama(theme: Theme, light: Light, rng: np.random.Generator) -> np.ndarray:
    """Sky, clouds and hills all the way round. The last row is the horizon."""
    shape = (SKY_ROWS, SKY_COLUMNS)
    up = np.arange(SKY_ROWS, 0, -1, dtype=np.float32)[:, None] + np.zeros(shape, np.float32)
    sky = np.full((*shape, 3), light.haze, np.float32)
    paint(sky, light.zenith, (up / 70) ** 0.8)
    clouds = noise(rng, shape, (12, 70)) + 0.35 * noise(rng, shape, (4, 16))
    joinless = np.sin(np.linspace(0, np.pi, SKY_COLUMNS)) ** 0.3
    paint(sky, np.add(light.haze, 255) / 2, (clouds * joinless - 0.9 + 1.5 * light.cloud) * 0.6)
    angles = np.linspace(0, 2 * np.pi, SKY_COLUMNS, endpoint=False)
    for height, haze in ((17, 0.55), (7, 0.25)):
        waves = np.arange(2, 40)[:, None]
        ridge = (np.sin(waves * angles + rng.uniform(0, 7, waves.shape)) / waves**1.2).sum(axis=0)
        colour = np.multiply(theme.hills, light.tint) * (1 - haze) + np.multiply(light.haze, haze)
        rough = 1 + 0.04 * noise(rng, shape, (3, 5))[..., None]
        paint(sky, colour * rough, height * (1 + 0.8 * ridge).clip(0.3) - up)
    return to_bytes(sky)


@dataclass(frozen=True)
class Trees:
    points: np.ndarray
    heights_m: np.ndarray
    kinds: np.ndarray
    sprites: list[list[np.ndarray]]  # RGBA for each kind, full size and a quarter
    shadows: np.ndarray  # a map of the ground, 255 in shade


def plant(
    track: Track, ground: Ground, theme: Theme, light: Light, rng: np.random.Generator
) -> Trees:
    count = int(theme.trees_per_km * track.length_m / 1000)
    across_m = rng.choice([-1, 1], count) * (HALF_WIDTH_M + 4.5 + 30 * rng.random(count) ** 2)
    points = track.world_from_track(rng.uniform(0, track.length_m, count), across_m)
    columns, rows = ground.cells(points).astype(int).T
    dry = ground.wet[rows, columns] < -0.1
    points = points[dry & (ground.distance_m[rows, columns] > HALF_WIDTH_M + 4)]
    heights_m = rng.uniform(4, 11, len(points))
    shadows = np.zeros(ground.wet.shape, np.uint8)
    sun = rng.uniform(0, 2 * np.pi)
    lengths_m = heights_m * light.shadow_length
    middles = ground.cells(points + 0.6 * lengths_m * np.exp(1j * sun))
    for middle, length_m, height_m in zip(middles, lengths_m, heights_m, strict=True):
        size = (max(length_m, height_m / 2) / CELL_M, height_m / 2 / CELL_M)
        cv2.ellipse(shadows, (tuple(middle), size, np.degrees(sun)), 255, -1, cv2.LINE_AA)
    sprites = [_tree(theme, light, kind % 2 == 0, rng) for kind in range(TREE_KINDS)]
    sizes = [[one, cv2.resize(one, None, None, 0.25, 0.25, cv2.INTER_AREA)] for one in sprites]
    return Trees(points, heights_m, rng.integers(TREE_KINDS, size=len(points)), sizes, shadows)


def _tree(theme: Theme, light: Light, conifer: bool, rng: np.random.Generator) -> np.ndarray:
    height, width = TREE_SHAPE
    leaves = np.multiply(theme.leaves, light.tint) * rng.uniform(0.85, 1.25, 3) ** 0.6
    sprite = np.full((height, width, 4), (*leaves, 0), np.uint8)
    bark = (*np.multiply((84, 64, 46), light.tint).tolist(), 255)
    cv2.rectangle(sprite, (width // 2 - 3, height // 2), (width // 2 + 2, height), bark, -1)
    for down in rng.uniform(0.05, 1, 330):
        spread = down if conifer else np.sqrt(1 - (2 * down - 1) ** 2)
        side = rng.uniform(-1, 1)
        centre = (int(width / 2 + side * spread * (width / 2 - 7)), int(down * height * 0.76))
        glow = 1.12 - 0.25 * side - 0.3 * down + rng.normal(0, 0.12)
        cv2.circle(sprite, centre, int(rng.integers(2, 6)), (*(leaves * glow).tolist(), 255), -1)
    return sprite


def bonnet(which: int, light: Light) -> tuple[np.ndarray, np.ndarray]:
    """Colours and mask for the frame's last rows. As in Unity, each camera sees it elsewhere."""
    y, x = np.mgrid[camera.BONNET_ROW : HEIGHT, :WIDTH].astype(np.float32)
    middle = WIDTH / 2 - 110 * camera.RIGHT_M[which]
    depth = y - camera.BONNET_ROW - 1 - 15 * ((x - middle) / 160) ** 2
    colours = np.full((*depth.shape, 3), (52, 62, 82), np.float32)
    paint(colours, light.haze, 0.55 * np.exp(-(((depth - 4) / 3.5) ** 2)))
    paint(colours, (20, 22, 26), np.exp(-(((depth - 15) / 1.2) ** 2)))
    return to_bytes(colours), (depth > 0).astype(np.uint8)
