"""Everything that learns or explains."""

import os
import sys


def _shadows_us(folder: str) -> bool:
    ours = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    names = ("model.py", "drive.py", "model/__init__.py", "drive/__init__.py")
    return os.path.realpath(folder) != ours and any(
        os.path.isfile(os.path.join(folder, name)) for name in names
    )


# `python -m training.fit` puts the working folder first on the path. Users keep a model.py and a
# drive.py there, which train or delete on import, so such a folder goes last.
sys.path.sort(key=_shadows_us)
