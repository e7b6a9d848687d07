"""Fine-tuning beside naive fine-tuning: on the dirt stretch, and from the lake to the jungle."""

from pathlib import Path

import tyro

from benchmarks.running import copycar, scores, scratch
from benchmarks.tracks import laps
from copycar.host.console import table
from drive.car.units import TOP_SPEED_MPS
from drive.log.udacity.writer import LogWriter
from drive.sim import expert
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions

OLD_TRACKS, DIRT_TRACK = (1, 2, 3), 1
FROM_NOTHING = ["--recipe", "pursuit"]
WAYS = {"fine-tuned": [], "naive": ["--old-share", 0]}


def tuned(start: Path, section: object) -> dict[str, tuple[Path, str]]:
    """Each model, and how long it took."""
    models = {"before": (start, "-")}
    for name, flags in WAYS.items():
        out = start.with_name(f"{name}.keras")
        _, seconds = copycar("fit", section, "--init", start, "--out", out, *flags)
        models[name] = out, f"{seconds:.0f}"
    return models


def dirt() -> None:
    """The expert stands in for a user who takes over at the dirt, with one camera, for 30 s."""
    scene, rows = Scene(DIRT_TRACK, TrackOptions()), []
    old = [Scene(seed, TrackOptions(no_dirt=True)) for seed in OLD_TRACKS]
    with scratch() as folder:
        copycar("collect", folder / "laps", "--track", *OLD_TRACKS, "--no-dirt")
        copycar("fit", folder / "laps", "--out", folder / "start.keras", *FROM_NOTHING)
        writer, (from_m, to_m) = LogWriter(folder / "corrections"), scene.track.dirt_m
        clips = [expert.Clip(from_m - 15, to_m + 15, across_m) for across_m in (0, 0.6, -0.6)]
        expert.record(scene, clips, writer, speed_mps=TOP_SPEED_MPS, cameras=1)
        for name, (model, seconds) in tuned(folder / "start.keras", writer.folder).items():
            here, *others = laps(model, [scene, *old])
            cells = [str(here.departures_m), f"{here.max_offset_m:.2f}"]
            cells.append(str(sum(len(one.departures_m) for one in others)))
            rows.append([name, seconds, *cells, f"{max(one.max_offset_m for one in others):.2f}"])
    print(f"Dirt at {from_m:.0f}-{to_m:.0f} m; corrections of {writer.rows * expert.STEP_S:.0f} s.")
    print(table(["Model", "Seconds", "Departures at", "Worst m", "On old tracks", "Worst m"], rows))


def jungle(lake_train: Path, lake_test: Path, jungle: Path, /) -> None:
    """Fine-tune a lake model on the jungle's first 1,500 rows."""
    rows = []
    with scratch() as folder:
        _, took_s = copycar("fit", lake_train, "--out", folder / "start.keras", *FROM_NOTHING)
        print(f"The lake model took {took_s:.0f} s from a cold cache.")
        for name, (model, seconds) in tuned(folder / "start.keras", f"{jungle}@0:1500").items():
            entries = scores(
                model, "--replay", f"{jungle}@5300:7100", lake_test, "--conditions", "plain"
            )
            runs = [entry["conditions"]["plain"] for entry in entries]
            rows.append(
                [name, seconds, *(f"{r['interventions']}, {r['offset_m']:.2f} m" for r in runs)]
            )
    print(table(["Interventions, mean offset", "Seconds", "Jungle", "Lake"], rows))


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"dirt": dirt, "jungle": jungle})
