"""Train the steering model that ships with copycar: python -m training.steering.ship"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from drive.commands import collect
from drive.sim.setting import Setting
from model import runtime, store
from model.nets import export
from training import fit
from training.cli import run

UDACITY = "Udacity's behavioural cloning sample data"
LAKE = "github.com/aliasaswad/CarND-Behavioral-Cloning-P4"
JUNGLE = "github.com/nicholas-necyk/self-driving-car-project"
GENERATED = "copycar's generated tracks"
TRACKS = {
    Setting(): (1, 2),
    Setting(light="evening", hard=True): (3,),
    Setting("desert", "overcast"): (4,),
    Setting("forest", hard=True): (5,),
}


def main(udacity: Path, lake: Path, jungle: Path, /) -> int:
    """The three recordings are those credited in docs/training.md, whole."""
    # Udacity's rows from 6750 on and the jungle's from 5300 on are kept for testing.
    credits = {f"{udacity}@0:6700": UDACITY, f"{lake}@0:3000": LAKE, f"{jungle}@0:5200": JUNGLE}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (setting, seeds) in enumerate(TRACKS.items()):
            folder = Path(scratch, str(number))
            collect.main(folder, track=seeds, weave=0.3, setting=setting)
            credits[str(folder)] = GENERATED
        trained = Path(scratch, "trained.keras")
        flags = replace(fit.NO_FLAGS, validation_share=0.04)
        if failed := fit.main(tuple(map(Path, credits)), out=trained, settings=flags):
            return failed
        card = runtime.load(trained, "steering").card
        data = [replace(s, path=c) for s, c in zip(card.data, credits.values(), strict=True)]
        grey = np.full((1, 160, 320, 3), 99)
        export.save(export.load(trained), replace(card, data=data), store.shipped("steering"), grey)
    return 0


if __name__ == "__main__":
    run(main, "ship", sys.argv[1:])
