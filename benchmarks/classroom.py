"""Score a class: PilotNets as students save them, from a cold cache."""

import subprocess
import sys
from pathlib import Path

import tyro

from benchmarks.running import copycar, scratch
from copycar.host.console import table

# In a process of its own, so that TensorFlow's threads are gone when the clock starts.
MAKE = """
import sys, keras
from keras import layers
for number in range(int(sys.argv[2])):
    keras.utils.set_random_seed(number)
    sizes = (24, 5, 2), (36, 5, 2), (48, 5, 2), (64, 3, 1), (64, 3, 1)
    keras.Sequential([
        keras.Input((160, 320, 3)),
        layers.Rescaling(1 / 255, -0.5),
        layers.Cropping2D(((70, 25), (0, 0))),
        *(layers.Conv2D(*size, activation="relu") for size in sizes),
        layers.Flatten(),
        *(layers.Dense(units) for units in (100, 50, 10, 1)),
    ]).save(f"{sys.argv[1]}/student-{number}.h5")
"""


def main(lap: Path, /, students: int = 30) -> None:
    """The networks are the course's usual 320 pixels wide, and untrained, which saves no time."""
    with scratch() as folder:
        (handed_in := folder / "class").mkdir()
        make = [sys.executable, "-c", MAKE, handed_in, str(students)]
        subprocess.run(make, check=True, capture_output=True)
        cold_s, warm_s = (copycar("score", handed_in, "--replay", lap)[1] for _ in range(2))
    rows = [["Conversion included", f"{cold_s:.0f}"], ["Again", f"{warm_s:.0f}"]]
    print(table([f"{students} PilotNets, five conditions", "Seconds"], rows))


if __name__ == "__main__":
    tyro.cli(main)
