"""A look is all that a scene has but its road's shape: a theme under a light, or a random one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drive.sim.render import textures
from drive.sim.render.materials import LIGHT, MATERIAL, as_record, dtype_of
from drive.sim.themes import EDGE_M, LAKESIDE, LIGHTS, THEMES, Daylight, Finishes, Land

FINISH: Any = Finishes._make(range(len(Finishes._fields)))  # each one's number
SOURCES = {**THEMES, "lakeside": LAKESIDE}
_MATERIALS = np.array([as_record((*theme.finishes,)) for theme in SOURCES.values()], MATERIAL)
_LANDS = np.array([theme.land for theme in SOURCES.values()], dtype_of(Land))
_DAYLIGHTS = np.array(list(LIGHTS.values()), dtype_of(Daylight))
DARKEST_ROAD = 15  # of 255, in shade
SKY_BLUE = np.array([0.8, 1.0, 1.45])  # deep shade is lit by the sky alone


@dataclass(frozen=True)
class Appearances:
    """One of each for every scene."""

    materials: np.ndarray  # (scenes, finishes) of MATERIAL
    lands: np.ndarray  # with the fields of `Land`
    lights: np.ndarray  # of LIGHT


def of_theme(rng: np.random.Generator, theme: str, light: str) -> Appearances:
    if theme == "random":
        sources = rng.integers(len(SOURCES), size=1)
        materials, lands = _varied(rng, sources, wild=rng.random(1) < 0.5)
    else:
        sources = np.array([list(SOURCES).index(theme)])
        materials, lands = _MATERIALS[sources], _LANDS[sources]
    return _lit(rng, materials, lands, _DAYLIGHTS[[list(LIGHTS).index(light)]])


def at_random(rng: np.random.Generator, sources: np.ndarray, wild: np.ndarray) -> Appearances:
    """Variations on these of the SOURCES. Wild ones keep little of them, and no colour."""
    count = len(sources)
    materials, lands = _varied(rng, sources, wild)
    days = _DAYLIGHTS[rng.choice(len(LIGHTS), count, p=[0.82, 0.07, 0.11])]
    days["tint"] *= _about(rng, (count, 1), 0.15) * _about(rng, (count, 3), 0.02)
    days["shadow_length"] *= _about(rng, count, 0.45)
    days["cloud"] *= rng.uniform(-0.8, 1.3, count)
    for name in "zenith", "haze":
        days[name] *= _about(rng, (count, 1), 0.15) * _about(rng, (count, 3), 0.05)
        days[name] = np.where(_chance(rng, 0.3 * wild)[:, None], _colours(rng, count), days[name])
    materials["haze_m"][:, : FINISH.sky] *= _about(rng, (count, 1), 0.9)
    looks = _lit(rng, materials, lands, days)
    canopy = looks.lights["canopy"]
    canopy["kind"] = rng.choice([textures.Pattern.CLOUD, textures.Pattern.BLOTCH], count)
    canopy["across_m"], canopy["along_m"] = (
        60 * _about(rng, count, 0.7) * _about(rng, (2, count), 0.4)
    )
    looks.lights["canopy_level"] = np.where(
        _chance(rng, 0.17, count), rng.normal(-0.4, 0.6, count), -9
    )
    return looks


def _lit(
    rng: np.random.Generator, materials: np.ndarray, lands: np.ndarray, days: np.ndarray
) -> Appearances:
    lights = np.zeros(len(days), LIGHT)
    road = materials["colour"][:, FINISH.road].mean(axis=1) * days["tint"].mean(axis=1)
    shade = np.maximum(days["shade"] ** lands["shade_depth"], DARKEST_ROAD / road)
    shade = shade.clip(0.12, 0.9)[:, None]
    lights["ambient"] = days["tint"] * shade * SKY_BLUE ** (1 - shade) ** 2
    lights["sun"] = days["tint"] - lights["ambient"]
    sun = days["shadow_length"] * np.exp(2j * np.pi * rng.random(len(days)))
    lights["to_sun"] = np.stack([sun.real, sun.imag, np.ones(len(days))], axis=1)
    lights["haze"], lights["dirt"] = days["haze"], lands["dirt"]
    lights["raggedness"], lights["noise_shift"] = lands["raggedness"], rng.random(len(days))
    lights["canopy_level"] = -9
    sky = materials[:, FINISH.sky]
    sky["colour"] = days["zenith"] / days["tint"]  # the tint will multiply it again
    sky["other"] = (days["haze"] + 255) / 2 / days["tint"]
    sky["other_share"] = 1.5 * days["cloud"] - 0.75
    return Appearances(materials, lands, lights)


def _varied(
    rng: np.random.Generator, sources: np.ndarray, wild: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, shape = len(sources), (len(sources), len(FINISH))
    borrowing = np.where(wild, 0.5, 0.08)[:, None]
    lenders = rng.integers(len(SOURCES), size=shape)
    materials = _MATERIALS[
        np.where(_chance(rng, borrowing, shape), lenders, sources[:, None]), np.arange(shape[1])
    ]
    _vary_textures(rng, materials[:, : FINISH.sky], wild[:, None])
    _vary_colours(rng, materials, wild[:, None])
    _vary_markings(rng, materials, wild)
    for finishes, kinds in (
        ([FINISH.tree, FINISH.other_tree], textures.PLANTS),
        ([FINISH.post], textures.POSTS),
        ([FINISH.barrier, FINISH.parapet], textures.BARRIERS),
        ([FINISH.hills, FINISH.far_hills], textures.SKYLINES),
    ):
        stencils = materials["stencil"][:, finishes]
        others = rng.integers(kinds.start, kinds.stop, stencils.shape)
        swapped = _chance(rng, 0.2 + borrowing, stencils.shape)
        materials["stencil"][:, finishes] = np.where(swapped, others, stencils)

    lands = _LANDS[sources]
    for name in Land._fields[:-1]:
        lent = _LANDS[name][rng.integers(len(SOURCES), size=count)]
        lands[name] = np.where(_chance(rng, 0.6 * borrowing[:, 0]), lent, lands[name])
        lands[name] *= _about(rng, count, 0.2 if name in ("barrier_m", "hills_m") else 0.4)
    tall = np.isin(
        materials["stencil"][:, FINISH.post], [textures.Stencil.LAMP, textures.Stencil.POLE]
    )
    lands["post_m"] = np.where(tall, rng.uniform(3, 7, count), lands["post_m"])
    lands["rising"] += rng.normal(0, 0.35, count)
    lands["barriers"] *= _chance(rng, 0.35 + lands["barriers"])
    lands["barriers"] += _chance(rng, 0.15, count) * rng.random(count)
    lands["shoulder_m"], lands["hills_m"] = (
        lands["shoulder_m"].clip(0, 2),
        lands["hills_m"].clip(0, 230),
    )
    lands["dirt"] *= _about(rng, (count, 1), 0.2) * _about(rng, (count, 3), 0.06)
    lands["dirt"] = np.where(wild[:, None], _colours(rng, count), lands["dirt"])
    return materials, lands


def _vary_textures(rng: np.random.Generator, materials: np.ndarray, wild: np.ndarray) -> None:
    shape, spread = materials.shape, np.where(wild, 0.7, 0.35)
    for noise in materials["patches"], materials["grain"]:
        others = rng.integers(len(textures.Pattern), size=shape)
        noise["kind"] = np.where(_chance(rng, 0.35 * wild, shape), others, noise["kind"])
        size = _about(rng, shape, spread)
        noise["across_m"] *= size
        noise["along_m"] *= size * _about(rng, shape, 0.7 * spread)
    materials["roughness"] = np.minimum(materials["roughness"] * _about(rng, shape, spread), 0.6)
    materials["contrast"] *= _about(rng, shape, spread)
    materials["repeats"][:, [FINISH.barrier, FINISH.parapet]] *= _about(rng, (shape[0], 2), 0.35)


def _vary_colours(rng: np.random.Generator, materials: np.ndarray, wild: np.ndarray) -> None:
    shape = materials.shape
    colour, other = materials["colour"], materials["other"]
    gains = _about(rng, (*shape, 1), 0.18) * _about(rng, (*shape, 3), 0.025)
    new = _colours(rng, *shape)
    grey = new[:, :2].mean(axis=-1, keepdims=True)  # most roads are nearly grey, even here
    new[:, :2] = grey + (new[:, :2] - grey) * rng.random((shape[0], 2, 1)) ** 2
    replaced = _chance(rng, 0.8 * wild, shape)[..., None]
    gains = np.where(replaced, new / np.maximum(colour, 1), gains)
    colour *= gains
    other *= gains
    unrelated = replaced & _chance(rng, 0.4, (*shape, 1))
    unrelated[:, : FINISH.verge] = False
    other[:] = np.where(unrelated, _colours(rng, *shape), other.clip(0, 255))
    materials["bands"]["colour"][:, FINISH.road, 0] = 0.6 * colour[:, FINISH.road]


def _vary_markings(rng: np.random.Generator, materials: np.ndarray, wild: np.ndarray) -> None:
    count = len(materials)
    tyres, edge, centre = materials["bands"][:, FINISH.road].T
    tyres["from_m"] = rng.uniform(0.3, 2.2, count)
    tyres["to_m"] = tyres["from_m"] + rng.uniform(0.3, 1, count)
    tyres["opacity"] = 0.45 * rng.random(count) ** 3
    redrawn = _chance(rng, np.where(wild, 0.7, 0.2))
    inset_m = np.where(redrawn, 0.9 * rng.random(count) ** 2, EDGE_M - edge["to_m"])
    width_m = (edge["to_m"] - edge["from_m"]) * _about(rng, count, 0.3)
    edge["to_m"], edge["from_m"] = EDGE_M - inset_m, EDGE_M - inset_m - width_m
    edge["opacity"] = np.where(
        redrawn, rng.uniform(-0.7, 2, count).clip(0, 1), rng.uniform(0.7, 1, count)
    )
    marked = np.where(redrawn, _chance(rng, 0.45, count), centre["to_m"] > 0)
    centre["to_m"] = marked * 0.07 * _about(rng, count, 0.3)
    centre["from_m"] = -centre["to_m"]
    centre["period_m"] = 4.5 * _about(rng, count, 0.35)
    centre["share"] = np.where(_chance(rng, 0.12, count), 1, rng.uniform(0.3, 0.75, count))
    centre["colour"] = np.where(_chance(rng, 0.75, (count, 1)), 232, edge["colour"])
    stripes = materials["bands"][:, FINISH.kerb, 0]
    stripes["period_m"] *= _about(rng, count, 0.4)
    for band in edge, centre, stripes:
        repainted = _chance(rng, 0.25 * wild)[:, None]
        band["colour"] = np.where(repainted, _colours(rng, count), band["colour"])


def _colours(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Of any hue, from dark to light, and more often dull than vivid."""
    hues = 1 - rng.random((*shape, 3), "f4") * rng.random((*shape, 1), "f4")
    return (35 + 200 * rng.random((*shape, 1), "f4")) * hues


def _about(
    rng: np.random.Generator, shape: int | tuple[int, ...], spread: float | np.ndarray
) -> np.ndarray:
    """Factors round 1."""
    return np.exp(rng.standard_normal(shape, "f4").clip(-2.2, 2.2) * spread)


def _chance(
    rng: np.random.Generator, share: float | np.ndarray, shape: int | tuple[int, ...] | None = None
) -> np.ndarray:
    return rng.random(shape or np.shape(share), "f4") < share
