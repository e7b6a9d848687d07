"""The default `fit` beside training from nothing: on real laps, and on very little driving."""

from pathlib import Path

import tyro

from benchmarks.running import copycar, scores, scratch
from copycar.host.console import table
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import ThemeName, TrackOptions
from model import runtime

WAYS = {"default": [], "pursuit": ["--recipe", "pursuit"]}


def real(train: Path, test: Path, other: Path, /, seeds: int = 3, pursuit: bool = True) -> None:
    """Each from a cold cache. `test` is a lap of the same track, and `other` is of another."""
    rows = []
    for name in WAYS if pursuit else ["default"]:
        for seed in range(seeds):
            with scratch() as folder:
                model = folder / "m.keras"
                _, seconds = copycar("fit", train, "--out", model, "--seed", seed, *WAYS[name])
                (same,) = scores(model, "--replay", test, "--against", "line")
                (away,) = scores(model, "--replay", other, "--conditions", "plain")
            jitter = same["conditions"]["plain"]["jitter"]
            counts = (str(one["interventions"]) for one in (same, away))
            rows.append([f"{name}, seed {seed}", f"{seconds:.1f}", f"{jitter:.4f}", *counts])
    header = ["Recipe", "Seconds", "Jitter", "Strays from the line", "Departures elsewhere"]
    print(table(header, rows))


def little(theme: ThemeName = "jungle", track: int = 300, line_m: float = 1.5) -> None:
    """The expert keeps `line_m` right of the centre. Each model then drives the whole lap."""
    scene, rows = Scene(track, TrackOptions(theme)), []
    with scratch() as folder:
        for laps in (0.25, 0.5, 1.0):
            writer = LogWriter(folder / f"laps-{laps}")
            clip = expert.Clip(0, laps * scene.track.length_m)
            expert.record(scene, [clip], writer, speed_mph=30, line_m=line_m)
            for name, flags in WAYS.items():
                model = folder / f"{name}-{laps}.keras"
                _, seconds = copycar("fit", writer.folder, "--out", model, *flags)
                words = ["--track", track, "--theme", theme, "--conditions", "plain"]
                run = scores(model, *words)[0]["conditions"]["plain"]
                recipe = runtime.load(model, "steering").card.recipe
                cells = f"{seconds:.0f}", str(run["interventions"]), f"{run['offset_m']:.2f}"
                rows.append([f"{laps:g}", recipe, *cells])
    print(table(["Laps", "Recipe", "Seconds", "Departures", "From the centre, m"], rows))


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"real": real, "little": little})
