"""copycar.report and copycar.video"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from copycar.api.public import (
    PathLike,
    Printable,
    check_range,
    one_path,
    output_folder,
    path_or_none,
    paths,
    public,
)
from copycar.api.scoring import (
    MEMORY_LIMIT_GB,
    TIME_LIMIT_S,
    Scored,
    check_limits,
    examining,
    model_files,
)
from copycar.host import files
from copycar.host.console import counted, note
from copycar.host.errors import InputError
from copycar.host.names import short_names
from copycar.terminal import command_line
from drive.car.units import MPS_PER_MPH
from drive.log import tub_files
from drive.log.finding import find_logs
from model import store


@dataclass(frozen=True, repr=False)
class Report(Printable):
    path: Path
    verdict: str  # the page's first sentences
    advice: str  # what to do next
    next_command: list[str]  # the words after `copycar`, or none if no command fits
    scores: Scored | None = None  # as `copycar.score` gives them, if anything was driven
    figures: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        saved = f"Saved {self.path}"
        if self.figures:
            saved += f", and {counted(len(self.figures), 'file')} in {self.figures[0].parent}"
        return f"{self.verdict}\n{self.advice}\n{saved}."


@dataclass(frozen=True, repr=False)
class Video(Printable):
    path: Path
    frames: int
    seconds: float
    has_log: bool  # a bare folder of frames has none, and so nothing to report on

    def __str__(self) -> str:
        return f"Saved {self.path}: {counted(self.frames, 'frame')}, {self.seconds:.1f} s."


@public
def report(
    recording: PathLike | Iterable[PathLike],
    models: PathLike | Iterable[PathLike] = (),
    *,
    out: PathLike | None = None,
    figures: PathLike | None = None,
    against: Literal["road", "line"] = "road",
    speed: float | None = None,
    sweep: bool = False,
    time_limit: float = TIME_LIMIT_S,
    memory_limit: float = MEMORY_LIMIT_GB,
    overwrite: bool = False,
) -> Report:
    """Write one HTML file that shows a recording, how models drive it, and where they fail.

    Args:
        recording: A folder, a log or a zip. NAME@FIRST:END takes those rows.
        models: Steering models to compare, or a folder of them.
        out: The file to write. Without one, a free name such as report.html.
        figures: Also save each plot and picture as a file in this folder.
        against: Count departures from the road, or from the recorded driver's line.
        speed: The most mph. Without this, as fast as the recording was made.
        sweep: Try the weather on every row, and not only on one sharp corner. It is slow.
    """
    saved = files.output(path_or_none(out), "report.html", overwrite)
    if against not in ("road", "line"):
        raise InputError(f"--against is road or line, not {against!r}.")
    folder = output_folder("--figures", figures, overwrite, figures="*.svg")
    if not (typed := paths(recording)):
        raise InputError("give a recording.")
    for path in typed:
        find_logs(path)
    named = _named(paths(models))
    if not named and (sweep or speed or against != "road"):
        raise InputError("--sweep, --speed and --against are for judging, so name a model.")
    check_range("--speed", speed, 5, 30)
    check_limits(time_limit, memory_limit)
    if speed and against == "line":
        raise InputError("--against line replays at the recorded speed, so leave out --speed.")

    with examining(named.values(), time_limit, memory_limit) as examiner:
        from copycar.reports.steering import pages
        from copycar.reports.steering.study import study

        found = study(typed, named, examiner, against, sweep, speed and speed * MPS_PER_MPH)
    for warning in pages.warnings(found):
        note(f"warning: {warning}")
    step = pages.next_step(found, typed)
    page = pages.build(found, step, command_line)
    page.save(saved)
    return Report(
        saved.path,
        " ".join(pages.headline(found)[:2]).strip(),
        step.why,
        list(map(str, step.words)),
        Scored.of(found.board) if found.board else None,
        page.save_figures(folder, overwrite) if folder else [],
    )


@public
def video(
    recording: PathLike,
    model: PathLike | None = None,
    *,
    fps: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Video:
    """Write RECORDING.mp4 from a recording, or from the stock script's folder of frames.

    Args:
        recording: The recording or the frames.
        model: Draw this model's path in green, any road that it sees in yellow, and where its
            convolutions are active in pink. The gauge's white mark is the logged steering.
        fps: Frames a second. Without it, the video runs as fast as the drive did.
        out: The file to write instead.
    """
    check_range("--fps", fps, 1, 240)
    source, model_file = one_path(recording), path_or_none(model)
    if model_file:
        store.read(store.resolve(model_file, "steering"))
    if not source.is_dir():
        find_logs(source)
    elif not any(source.iterdir()):
        raise InputError(f"{source} is empty. Frames are saved only while the simulator drives.")
    named = source.resolve().parent if tub_files.owns(source) else source.resolve()
    name = named.stem if named.is_file() else named.name.replace(":", "-")
    target = path_or_none(out) or named.parent / f"{name}.mp4"
    saved = files.output(target, "video.mp4", overwrite)

    from copycar.reports.video import write_video

    written = write_video(source, saved, fps, model_file)
    return Video(saved.path, *written)


def _named(typed: list[Path]) -> dict[str, Path]:
    """Each model once. One found in a folder keeps the folders below it, which name its author."""
    folders = sum(path.is_dir() for path in typed)
    depths = {
        file: len(file.relative_to(path.parent if folders > 1 else path).parts) or 1
        for path in typed
        for file in model_files(path)
    }
    return dict(zip(short_names(list(depths), list(depths.values())), depths, strict=True))
