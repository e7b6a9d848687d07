"""copycar sweep"""

from pathlib import Path
from typing import Any

from copycar.api.sweeping import sweep
from copycar.commands.options import Crop, NetworkFile, Size, as_words, command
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
    recordings = recordings or (Path("recordings"),)
    options |= {"network": network, "crop": crop, "size": size, "preprocess": " ".join(preprocess)}
    swept = sweep(recordings, own_process=True, **options)
    show(swept, json)
    suggest("fit", *recordings, *as_words({"network": network} | swept.settings))
