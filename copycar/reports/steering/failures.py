"""Where each model fails: along the recording, on a map, and frame by frame."""

import cv2
import numpy as np
from matplotlib.axes import Axes

from copycar.host.console import counted, listed
from copycar.reports.figures import GREY, short
from copycar.reports.page import Page, Picture
from copycar.reports.steering.shared import MOST_RECORDINGS, TONES, cuts, label_row, rows_of
from copycar.reports.steering.study import MOST_STRIPS, Study, driven
from copycar.wording.advice import remedy
from copycar.wording.scores import (
    MOST_IN_DETAIL,
    STRAYED,
    Failure,
    at_speed,
    failures_of,
    to_record,
    verdict,
)
from drive.car.annotation import annotated
from drive.control import drivers
from drive.control.drivers import Driver, Observation
from drive.log.path import dead_reckon, drives
from drive.scoring.courses import tracks_in
from drive.scoring.results import Departure, ModelScore, Trace, WorldScore
from drive.scoring.scoreboard import Scoreboard
from drive.sim.scene import Scene
from model import frames
from model.prediction import Road
from model.rig import Rig

MOST_MAPS, MOST_OPEN_STRIPS, MOST_TO_RECORD = 4, 2, 4
SHOT_WIDTH = 440
MARKS = "A filled mark is an intervention under plain conditions, and a hollow one under another."
LABEL_PT = 17  # from the road to the middle of a row's number


def add_advice(page: Page, board: Scoreboard) -> None:
    """For every model, and with a picture of each place that it should be taught."""
    page.section("What to do about each model" if len(board.models) > 1 else "What to do about it")
    most = MOST_TO_RECORD if len(board.ranked) <= MOST_IN_DETAIL else 1
    for model in board.ranked:
        page.callout(f"{model.name} is {model.grade}.", verdict(model), TONES[model.grade])
        if remedy(model).step == "report":
            shown = to_record(model)[:most]
            page.gallery(map(_approach, shown), name=f"{model.name} place to record")
    page.points(at_speed(board))
    for model in (one for one in board.models if one.problem):
        page.callout(f"{model.name}:", verdict(model), "quiet")


def _approach(failure: Failure) -> Picture:
    camera = failure.first.shots[0].rig.camera
    about = f"It goes off to the {_side(failure.first.offset_m)} just ahead."
    return Picture(frames.decode(failure.first.approach, camera), about, f"Record here: {failure}")


def add(page: Page, found: Study, board: Scoreboard) -> None:
    worlds, failing = board.best.worlds, [one for one in board.ranked if one.interventions]
    page.section(
        "Where they fail" if len(board.ranked) > 1 else "Where it fails",
        "A model steers through the recording itself: each frame is warped to show what the car "
        f"would see from where it has got to. Each time that it has {STRAYED[worlds[0].against]}, "
        "it is put back, and that counts as an intervention."
        + _track_laps(board.best)
        + ("" if failing else " No model had one."),
    )
    counts = [sum(m.worlds[at].interventions for m in board.ranked) for at in range(len(worlds))]
    worst = sorted(range(len(worlds)), key=lambda at: (-counts[at], -worlds[at].first.km))
    if len(worlds) > MOST_RECORDINGS:
        page.text(
            f"Of the {len(worlds):,} recordings, the {MOST_RECORDINGS} with the most interventions "
            "are plotted. The tables count them all."
        )
    for at in worst[:MOST_RECORDINGS]:
        if counts[at] and len(board.ranked) > 1:
            _along_the_rows(page, board.ranked, at)
        _offsets(page, found, at)
    _maps(page, found.featured_scores)
    _lap_maps(page, found)
    if failing:
        _filmstrips(page, found, failing)


def _track_laps(model: ModelScore) -> str:
    if not model.laps:
        return ""
    names = listed([lap.world for lap in model.laps], len(model.laps))
    return f" It also drives a simulated lap of {names}, where the recording was made."


def _along_the_rows(page: Page, models: list[ModelScore], at: int) -> None:
    some = models[0].worlds[at]
    log, steps = driven(some)
    spans = [(log.rows[run[0]], len(run)) for run in np.split(steps, cuts(steps))]
    caption = f"The grey bands are the rows that were driven. {MARKS}"
    name = f"Interventions along {some.world}"
    with page.plotting(name, caption, True, 80 + 38 * len(models)) as axes:
        for number, model in enumerate(models):
            axes.broken_barh(spans, (number - 0.16, 0.32), color="#e2e6ea")
            label_row(axes, number, model.name)
            for failed, style in _marks(model.worlds[at], number, len(models)):
                axes.plot(failed, np.full(len(failed), number), **style)
        axes.set(title=short(name), xlabel="Row", yticks=[], ylim=(len(models) - 0.6, -0.8))
        axes.spines["left"].set_visible(False)
        axes.margins(x=0.01)


def _offsets(page: Page, found: Study, at: int) -> None:
    models = found.featured_scores
    some = models[0].worlds[at]
    middle = "the road's centre" if some.against == "road" else "the recorded line"
    caption = "Where the car was, under plain conditions. "
    caption += (
        "A dot marks an intervention." if any(m.worlds[at].first.departures for m in models) else ""
    )
    with page.plotting(f"Offset along {some.world}", caption, wide=True, height_px=230) as axes:
        axes.axhline(0, color=GREY, linewidth=1)
        for number, model in enumerate(models):
            departures = model.worlds[at].first.departures
            line = _line(model.worlds[at].first.trace, departures)
            axes.plot(*line, f"C{number}", lw=1.2, zorder=9 - number, label=short(model.name))
            dots = [one.place for one in departures], [one.offset_m for one in departures]
            axes.plot(*dots, f"C{number}o", markersize=4, zorder=9 - number)
        reach_m = max(2.0, *np.abs(axes.get_ylim()))
        axes.set(title=short(f"Offset along {some.world}"), xlabel="Row", ylim=(-reach_m, reach_m))
        axes.set_ylabel(f"Metres right of\n{middle}")
        axes.margins(x=0.01)


def _line(trace: Trace, departures: list[Departure]) -> np.ndarray:
    """Rows and offsets. It runs on to each departure, and breaks where the car starts afresh."""
    out_at = {one.place: one.offset_m for one in departures}
    points: list[tuple[float, float]] = []
    for (before, *_), (stretch, row, offset_m) in zip(trace[:1] + trace, trace, strict=False):
        if row in out_at:
            points.append((row, out_at[row]))
        if row in out_at or stretch != before:
            points.append((np.nan, np.nan))
        points.append((row, offset_m))
    return np.array(points).T


def _maps(page: Page, models: list[ModelScore]) -> None:
    """Of the stretches with the most interventions, and then of the longest."""
    stretches = []
    for worlds in zip(*(model.worlds for model in models), strict=True):
        log, _ = driven(worlds[0])
        failed = [at for one in worlds for run in one.conditions.values() for at in run.failed_at]
        for drive in map(log.take, drives(log)):
            stretches.append((np.isin(failed, drive.rows).sum(), drive, worlds))
    stretches.sort(key=lambda one: (-one[0], -len(one[1])))
    shown = stretches[:1] + [one for one in stretches[1:MOST_MAPS] if one[0]]
    about = "A recording's map comes from the logged steering and speed, so it drifts. "
    about += "Its numbers are rows. "
    if len(shown) < len(stretches):
        which = "with the most interventions" if shown[0][0] else "that is longest"
        about += f"The car drives in {len(stretches):,} separate stretches, and here you see the "
        about += f"{len(shown) if len(shown) > 1 else 'one'} {which}. "
    page.text(about + MARKS if shown[0][0] else about)
    for _, drive, worlds in shown:
        name = f"{worlds[0].world}, {rows_of(drive)}"
        with page.plotting(f"Map of {name}", wide=len(shown) == 1, height_px=340) as axes:
            axes.set_title(short(name))
            named = dict(zip((model.name for model in models), worlds, strict=True))
            x_m, y_m, _ = dead_reckon(drive).T
            _map(axes, drive.rows, x_m, y_m, named)


def _lap_maps(page: Page, found: Study) -> None:
    """Of the simulated laps on which a model left the road."""
    models = found.featured_scores
    tracks = {name: track for one in found.recordings for name, track in tracks_in(one).items()}
    every = zip(*(model.laps for model in models), strict=True)
    for laps in [some for some in every if any(lap.interventions for lap in some)][:MOST_MAPS]:
        track, name = Scene(*tracks[laps[0].track]).track, f"The simulated lap of {laps[0].world}"
        places = np.arange(int(track.length_m) + 1)
        x_m, y_m = np.array([(at.x_m, at.y_m) for at in map(track.pose_at, places.tolist())]).T
        caption = "The simulated lap. Its numbers are metres, and each mark is an intervention."
        with page.plotting(name, caption, wide=True, height_px=340) as axes:
            axes.set_title(short(laps[0].world.capitalize()))
            named = dict(zip((model.name for model in models), laps, strict=True))
            _map(axes, places, x_m, y_m, named)


def _map(
    axes: Axes, places: np.ndarray, x_m: np.ndarray, y_m: np.ndarray, worlds: dict[str, WorldScore]
) -> None:
    if np.ptp(y_m) > np.ptp(x_m):  # a plot is wider than it is high, and north is unknown anyway
        x_m, y_m = y_m, -x_m
    axes.plot(x_m, y_m, color="#ccd3da", linewidth=5, solid_capstyle="round")
    for number, (name, world) in enumerate(worlds.items()):
        for failed, style in _marks(world, number, len(worlds)):
            here = np.isin(places, failed)
            axes.plot(x_m[here], y_m[here], **style)
        if any(np.isin(run.failed_at, places).any() for run in world.conditions.values()):
            axes.plot([], [], **style, label=short(name))
    _number_rows(axes, places, x_m + 1j * y_m)
    axes.set(xlabel="Metres", yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.14)


def _number_rows(axes: Axes, rows: np.ndarray, points: np.ndarray) -> None:
    """Each on whichever side is furthest from any road, where the marks are, and under those."""
    span_m, numbered = np.ptp(points.real), list[int]()
    ways = np.exp(2j * np.pi * np.arange(8) / 8)
    for at in range(0, len(rows), len(rows) // 10 + 1):
        if all(np.abs(points[at] - points[numbered]) > span_m / 6):
            numbered.append(at)
            room_m = np.abs(points[at] + ways[:, None] * span_m / 25 - points).min(axis=1)
            way = ways[room_m.argmax()] * LABEL_PT
            beside: dict = {"textcoords": "offset points", "ha": "center", "va": "center"}
            place = points[at].real, points[at].imag
            axes.annotate(
                str(rows[at]), place, (1.3 * way.real, 0.8 * way.imag), zorder=1, **beside
            )
    axes.plot(points[numbered].real, points[numbered].imag, ".", color="#566270", markersize=4)


def _marks(world: WorldScore, number: int, models: int) -> list[tuple[list[int], dict]]:
    """The rows and style of its departures under other conditions, and then under the first."""
    _, *others = world.conditions.values()
    colour, marker = (f"C{number}", "osD^"[number]) if models <= 4 else ("#be2438", "o")
    style: dict = {"linestyle": "", "marker": marker, "color": colour, "markersize": 6}
    style["zorder"] = 3 - number / models  # a good model's few marks must not be buried
    hollow = style | {"markerfacecolor": "none", "alpha": 0.7}
    return [
        ([at for run in others for at in run.failed_at], hollow),
        (world.first.failed_at, style),
    ]


def _filmstrips(page: Page, found: Study, failing: list[ModelScore]) -> None:
    judge = drivers.shipped()
    page.subsection(
        "Frame by frame",
        "The green lane is the path that the model's steering would take. The yellow lines are the "
        "road's edges: as a road network saw them, or for a model that only steers, as copycar's "
        "own does. Yellow dots are the path that a model means to drive.",
    )
    for model in failing:
        every = failures_of(model)
        shown = [one for one in every if one.first.shots][: max(1, MOST_STRIPS // len(failing))]
        about = f"Its {counted(model.interventions, 'intervention')} came at "
        about += counted(len(every), "place")
        about += f", and here you can see {len(shown)}." if len(shown) < len(every) else "."
        page.subsection(f"How {model.name} failed", about)
        in_view = MOST_OPEN_STRIPS if model.name in found.featured else 0
        for number, place in enumerate(shown):
            if number == in_view:
                page.fold(f"Show {len(shown) - number} more" if number else "Show the frames")
            _filmstrip(page, model, place, judge)


def _filmstrip(page: Page, model: ModelScore, place: Failure, judge: Driver) -> None:
    (first, *others), label = place.departures, str(place)
    caption = f"At {label} it went off to the {_side(place.first.offset_m)} under {first}"
    caption += f", and near there under {listed(others, len(others))}." if others else "."
    pictures, shots = [], place.first.shots
    for shot, after in zip(shots, [*shots[1:], None], strict=True):
        if after and shot.before_s - after.before_s < 0.25:
            continue  # it had only just been put back, so there is no earlier frame to show
        frame, offset_m = frames.decode(shot.jpeg, shot.rig.camera), shot.now.offset_m
        road = shot.road or judge(Observation(frame, 0.0, rig=shot.rig)).road
        image = drawn(frame, shot.rig, shot.steering, road)
        about = f"{abs(offset_m):.1f} m {_side(offset_m)}, steering {shot.steering:+z.2f}"
        title = f"{shot.before_s:.1f} s before" if after else "The last frame"
        pictures.append(Picture(image, about, title, "" if after else "bad"))
    page.gallery(pictures, caption=caption, name=f"{model.name} {label}")


def drawn(frame: np.ndarray, rig: Rig, steering: float, road: Road | None) -> np.ndarray:
    image = annotated(frame, rig, steering, None, None, road)
    size = SHOT_WIDTH, round(SHOT_WIDTH * rig.camera.height / rig.camera.width)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _side(offset_m: float) -> str:
    return "right" if offset_m > 0 else "left"
