"""`copycar.export` with `hand_in`: a folder with all that the assignment asks for."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from copycar.api import reporting
from copycar.hand_in import source
from copycar.hand_in.film import film
from copycar.host.console import listed
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.names import shareable
from copycar.wording.vetting import for_replay
from drive.log.reader import open_recordings
from model import runtime, store
from model.card import Card
from training.steering.sources import ROWS, Past

if TYPE_CHECKING:
    from copycar.api.models import Exported

MODEL, VIDEO, REPORT = "model.h5", "video.mp4", "report.html"
OWN_MODEL: dict = {"time_limit": 3600, "memory_limit": 64}  # `export` has no flags for these
COPIED = ["drive.py", "requirements.txt"]
IN_UNITY = (
    "python -m pip install -r requirements.txt",
    "python drive.py model.h5 run1",
    "copycar video run1",
)


def write(
    path: Path,
    folder: Path,
    script: Path | None,
    recording: Path | None,
    overwrite: bool,
    export: Callable[[Path, Path], "Exported"],
) -> "Exported":
    """`export` writes the model to a file, and checks it on a recording.

    All is made elsewhere first, so a fault leaves the folder as it was.
    """
    network = runtime.load(path, "steering")
    if not network.rig.is_unity:
        raise InputError(f"{path} is for another car than Unity's. Export it without --hand-in.")
    learnt = _learnt_from(network.card, path)
    typed = [recording] if recording else learnt
    if not typed:
        raise InputError(
            f"the report and the video need a recording, and none that {path.name} learnt from can "
            "be found. Name one with --check-on."
        )
    texts = {
        name: resources.files("copycar.hand_in").joinpath(name).read_bytes() for name in COPIED
    }
    code, whose = _code(network, script, folder, learnt)
    _check_room(folder, texts | code, path, overwrite)
    recordings = for_replay(open_recordings(typed))
    with tempfile.TemporaryDirectory() as temporary:
        made = Path(temporary)
        for name, content in (texts | code).items():
            (made / name).write_bytes(content)
        exported = export(made / MODEL, typed[0])
        shown = film(network, recordings, Output(made / VIDEO))
        report = reporting.report(typed, path, out=made / REPORT, **OWN_MODEL)
        kept = [old.name for file in sorted(made.iterdir()) if (old := _place(file, folder))]
    pilot = f"It judges {path.name} with copycar's own pilot. " if network.sees_path else ""
    lines = [
        "Beside it are:",
        f"  {listed(list(code), len(code))}: {whose}",
        "  drive.py: it needs what requirements.txt lists, and not copycar.",
        f"  {VIDEO}: {shown}. That is not Unity.",
        f"  {REPORT}: for the write-up. {pilot}{report.verdict}",
        *([f"What was there before is kept as {listed(kept, len(kept))}."] if kept else []),
        f"To film it in Unity, run these in {folder}:",
        *(f"  {command}" for command in IN_UNITY),
    ]
    return replace(exported, path=folder / MODEL, usage="\n".join(lines))


def _learnt_from(card: Card, path: Path) -> list[Path]:
    found = Past.of(card, path.resolve().parent).found
    return list(dict.fromkeys(Path(one.origin) for some in found for one in some))


def _code(
    network: runtime.Network, script: Path | None, folder: Path, learnt: list[Path]
) -> tuple[dict[str, bytes], str]:
    """The Python that made the model, by its names in the folder, and where it is from."""
    if script:
        return source.of_student(script, COPIED), f"yours, from {script}."
    if source.can_be_written(network.card):
        places = [_nameless(one) for one in learnt] or ["recordings"]
        return {source.NAME: source.written(network, places)}, "the settings that trained it."
    if (theirs := folder / source.NAME).is_file():
        return {source.NAME: theirs.read_bytes()}, "yours, as it was."
    raise InputError(
        "the hand-in needs the Python file that defines this network, and a model holds no code. "
        "Name it, as in --network model.py."
    )


def _nameless(origin: Path) -> str:
    """A recording's folder and rows, without the folders that may hold its owner's name."""
    place = Path(ROWS.sub("", str(origin)))
    rows = str(origin).removeprefix(str(place))
    return shareable(place.parent if place.name == "driving_log.csv" else place) + rows


def _check_room(folder: Path, known: dict[str, bytes], model: Path, overwrite: bool) -> None:
    there = [folder / name for name in (MODEL, VIDEO, REPORT, *known)]
    there = [one for one in there if os.path.lexists(one)]
    for one in there:
        if not one.is_file():
            raise InputError(f"{one} is in the way, and is not a file. Choose another folder.")
        if any(map(one.samefile, store.parts(model))):
            raise InputError(
                f"{one} is the model itself, which is never changed. Choose another folder."
            )
    others = [
        one.name for one in there if one.name not in known or one.read_bytes() != known[one.name]
    ]
    if others and not overwrite:
        raise InputError(
            f"{folder} already holds {listed(others, len(others))}. Choose another folder, or add "
            f"--overwrite, which keeps each old file under a name such as {others[0]}.old."
        )


def _place(file: Path, folder: Path) -> Path | None:
    """Returns where the file that had its name is now."""
    target, old = folder / file.name, None
    if target.exists():
        if filecmp.cmp(file, target, shallow=False):
            return None
        old = Output(folder / f"{file.name}.old")  # it takes a free name
        with old.saving() as draft:
            shutil.copyfile(target, draft)
    with Output(target, overwrite=old is not None).saving() as draft:
        shutil.copyfile(file, draft)
    return old.path if old else None
