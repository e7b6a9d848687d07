"""copycar fit-road"""

from pathlib import Path

from copycar.api.public import check_range, check_seed
from copycar.commands.options import Overwrite, Resume, Seed
from copycar.host.errors import InputError
from copycar.host.files import output
from copycar.terminal import show, suggest


def main(
    recordings: tuple[Path, ...] = (),
    /,
    out: Path | None = None,
    length: float = 1.0,
    seed: Seed = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train the road network from nothing. To teach it your own laps, use `copycar fit` instead.

    Args:
        recordings: Real frames to label and learn from. Without any, it sees random roads only.
        out: The model file to write. Without one, a free name such as road.keras.
        length: The share of the full training, which would take days on two cores.
    """
    saved = output(out, "road.keras", overwrite)
    check_range("--length", length, 0.00001, 100)
    check_seed(seed)

    from drive.log.reader import open_recordings

    found = open_recordings(recordings) if recordings else []
    for one in found:
        if not one.rig.is_unity:
            raise InputError(
                f"{one.name} has another rig, and this network is made from Unity's frames. Leave "
                "it out, and teach it afterwards with `copycar fit --init`."
            )

    from model.nets.road import VIEW
    from training.loop.job import Job
    from training.road.making import train_road
    from training.steering.data.decoded import cached

    made = train_road(cached(found, VIEW.shrink), Job(saved, seed, resume), length)
    error_m = made.card.scores["offset_error_m"]
    show(f"Saved {made.path}. On new random roads, its median offset error is {error_m:.2f} m.")
    suggest("score", made.path, "shipped", "--track", 1, "--theme", "jungle")
