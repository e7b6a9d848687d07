"""copycar simulate and collect"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from copycar.api import simulating
from copycar.commands.options import command
from copycar.host.errors import InputError
from copycar.terminal import show, suggest
from drive.sim.track_options import TrackOptions, track_flags
from model.store import SHIPPED


@command(simulating.simulate, without=["on_departure"])
def simulate(track_options: TrackOptions, json: bool = False, **options: Any) -> int:
    """Exits 0 if the car finished without leaving the road, and 1 if not."""
    result = simulating.simulate(**options, **vars(track_options))
    show(result, json)
    if not result.frames:
        suggest("drive", "--port", options["port"])
    elif result.departures_m:
        weather = ["--conditions", options["condition"]]
        if options["condition"].lower().startswith(("plain", "delay", "pitch")):
            weather = []
        road = track_flags(replace(track_options, start=TrackOptions.start))
        suggest("collect", "recordings/more", "--track", options["track"], *road, *weather)
    return int(not result.clean)


@command(simulating.collect, out="Another way to give the folder.")
def collect(folder: Path | None, /, out: Path | None = None, **options: Any) -> None:
    if folder and out:
        raise InputError("give one folder, either by itself or after --out.")
    collected = simulating.collect(folder or out, **options)
    show(collected)
    init = collected.to_mend or ("MODEL" if options["scenarios"] else "")
    if init != SHIPPED:  # which only gets worse by learning its failures
        suggest("fit", collected.folder, *["--init", init] * bool(init))
