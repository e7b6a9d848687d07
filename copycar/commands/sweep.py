"""copycar sweep"""

from pathlib import Path
from typing import Any

from copycar.api.sweeping import sweep
from copycar.commands.options import Crop, NetworkFile, Size, as_words, command
from copycar.host.errors import InputError
from copycar.terminal import show, suggest
from training.steering.settings import Settings


@command(sweep, without=("own_process",), settings=Settings)
def main(
    recordings: tuple[Path, ...] = (),
    /,
    network: NetworkFile = None,
    crop: Crop = None,
    size: Size = None,
    preprocess: tuple[str, ...] = (),
    json: bool = False,
    **options: Any,
) -> None:
    """Run it again to resume. Run it in several places with one --storage to share the work."""
    if not recordings and options["axes"] and not Path("recordings").exists():
        raise InputError("name the recordings before --axis, as in: sweep laps --axis mirror.")
    recordings = recordings or (Path("recordings"),)
    options |= {"network": network, "crop": crop, "size": size, "preprocess": " ".join(preprocess)}
    swept = sweep(recordings, own_process=True, **options)
    show(swept, json)
    if swept.worth_training:
        suggest("fit", *recordings, *as_words({"network": network} | swept.settings))
