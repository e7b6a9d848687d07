"""`copycar.export` with `hand_in`: a folder with all that the assignment asks for."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from copycar.api import network_file, reporting
from copycar.hand_in import source
from copycar.hand_in.film import film
from copycar.host.console import listed
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.names import shareable
from copycar.wording.advice import remedy
from copycar.wording.vetting import for_replay
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from model import runtime, store
from model.card import SCRIPT, Card
from training.steering.sources import ROWS, TUNED_ON, Past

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
    past = Past.of(network.card, path.resolve().parent)
    typed = [recording] if recording else _origins(past.found)
    if not typed:
        raise InputError(
            f"the report and the video need a recording, and none that {path.name} learnt from can "
            "be found. Name one with --check-on."
        )
    texts = {
        name: resources.files("copycar.hand_in").joinpath(name).read_bytes() for name in COPIED
    }
    code, whose = _code(network, script, folder, past)
    _check_room(folder, texts | code, path, overwrite)
    recordings = for_replay(open_recordings(typed))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        made = Path(temporary)
        for name, content in (texts | code).items():
            (made / name).parent.mkdir(parents=True, exist_ok=True)
            (made / name).write_bytes(content)
        exported = export(made / MODEL, typed[0])
        shown = film(network, recordings, Output(made / VIDEO))
        report = reporting.report(typed, path, out=made / REPORT, **OWN_MODEL)
        names = sorted([MODEL, VIDEO, REPORT, *texts, *code])
        kept = [old.name for name in names if (old := _place(made / name, folder / name))]
    pilot = f"It judges {path.name} with copycar's own pilot. " if network.sees_path else ""
    lines = [
        "Beside it are:",
        f"  {listed(list(code), len(code))}: {whose}",
        "  drive.py: it needs what requirements.txt lists, and not copycar.",
        f"  {VIDEO}: {shown}. That is not Unity.",
        f"  {REPORT}: for the write-up. {pilot}{report.verdict}",
        *([f"What was there before is kept as {listed(kept, len(kept))}."] if kept else []),
        *_before_handing_in(report, bool(recording)),
        f"To film it in Unity as run1.mp4, run these in {folder}:",
        *(f"  {command}" for command in IN_UNITY),
    ]
    return replace(exported, path=folder / MODEL, usage="\n".join(lines))


def _before_handing_in(report: reporting.Report, named_a_lap: bool) -> list[str]:
    best = report.scores.best if report.scores and report.scores.ranked else None
    said = [remedy(best).action] if best and best.reason not in ("clean", "conditions") else []
    if not named_a_lap:
        said.append("It learnt from the laps that are shown. For a fair test, add --check-on LAP.")
    return said


def _origins(found: Iterable[list[Recording]]) -> list[Path]:
    return list(dict.fromkeys(Path(one.origin) for some in found for one in some))


def _code(
    network: runtime.Network, script: Path | None, folder: Path, past: Past
) -> tuple[dict[str, bytes], str]:
    """The Python that made the model, by its names in the folder, and where it is from."""
    card, there = network.card, folder / source.NAME
    if not script and source.can_be_written(card):
        written = source.written(network, _last_trained_on(card, past))
        return {source.NAME: written}, "the settings that trained it."
    if not (script or there.is_file()):
        raise InputError(
            "the hand-in needs the Python file that defines this network, and a model holds no "
            "code. Name it, as in --network model.py."
        )
    whose = f"yours, from {script}." if script else "yours, as it was."
    if source.can_be_written(card):
        whose += " Whatever network it defines, this model's is one of copycar's."
        whose += " For a script that trains that, leave --network out."
    elif card.settings.get(SCRIPT) not in (None, network_file.checksum(script or there)):
        whose += " That is NOT the code as it was when this model was trained."
        whose += " Check that it defines the same network, or train again with it."
    return source.of_student(network_file.with_imports(script or there), COPIED), whose


def _last_trained_on(card: Card, past: Past) -> list[str]:
    """A fine-tune's card lists its parent's recordings too."""
    tuned_on, places = card.settings.get(TUNED_ON), []
    for at, (one, found) in enumerate(zip(past.sources, past.found, strict=True)):
        if not one.is_credit and (not isinstance(tuned_on, list) or at in tuned_on):
            places += [*map(_nameless, _origins([found]))] or [f"the recording of {one.rows} rows"]
    return list(dict.fromkeys(places))


def _nameless(origin: Path) -> str:
    """A recording's folder and rows, without the folders that may hold its owner's name."""
    place = Path(ROWS.sub("", str(origin)))
    rows = str(origin).removeprefix(str(place))
    return shareable(place.parent if place.name == "driving_log.csv" else place) + rows


def _check_room(folder: Path, known: dict[str, bytes], model: Path, overwrite: bool) -> None:
    there = {name: folder / name for name in (MODEL, VIDEO, REPORT, *known)}
    there = {name: one for name, one in there.items() if os.path.lexists(one)}
    for one in there.values():
        if not one.is_file():
            raise InputError(f"{one} is in the way, and is not a file. Choose another folder.")
        if any(map(one.samefile, store.parts(model))):
            raise InputError(
                f"{one} is the model itself, which is never changed. Choose another folder."
            )
    others = [name for name, one in there.items() if one.read_bytes() != known.get(name)]
    if others and not overwrite:
        raise InputError(
            f"{folder} already holds {listed(others, len(others))}. Choose another folder, or add "
            f"--overwrite, which keeps each old file under a name such as {others[0]}.old."
        )


def _place(file: Path, target: Path) -> Path | None:
    """Returns where the file that had its name is now."""
    old = None
    if target.exists():
        if filecmp.cmp(file, target, shallow=False):
            return None
        old = Output(target.with_name(f"{file.name}.old"))  # it takes a free name
        with old.saving() as draft:
            shutil.copyfile(target, draft)
    with Output(target, overwrite=old is not None).saving() as draft:
        shutil.copyfile(file, draft)
    return old.path if old else None
