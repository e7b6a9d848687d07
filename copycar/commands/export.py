"""copycar export"""

from pathlib import Path

from copycar.api import models
from copycar.commands.options import OptionalPath, Overwrite
from copycar.terminal import show, suggest
from model import store


def main(
    model: Path,
    /,
    out: OptionalPath = None,
    check_on: OptionalPath = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model for another program, and check that file against the original.

    Args:
        model: A model file, or `shipped`.
        out: NAME.h5 for the stock drive.py and tf.keras 2.4 or later, NAME.tflite for LiteRT, or
            NAME.onnx. Without one, the model's name with .h5.
        check_on: A recording whose frames to compare the two on, as well as on made-up ones.
    """
    exported = models.export(model, out, check_on=check_on, overwrite=overwrite)
    show(exported)
    stored = store.read(store.resolve(model, "steering"))
    if not stored or stored.card.kind == "steering":
        suggest("drive", exported.path)
