"""The recordings themselves, and what training makes of them."""

import contextlib

import numpy as np

from copycar.host.console import listed
from copycar.host.errors import InputError
from copycar.host.names import short_names
from copycar.reports.figures import short
from copycar.reports.page import Page
from copycar.reports.steering import calibration
from copycar.reports.steering.shared import MOST_RECORDINGS, cuts
from copycar.reports.steering.study import Study
from copycar.wording.recordings import facts
from drive.audit.summary import HISTOGRAM_EDGES, Audit
from drive.log.recording import Recording
from model.rig import UNITY_TRAINING
from training.steering import recipes
from training.steering.data.preview import preview
from training.steering.fitting import rig_of


def add(page: Page, found: Study) -> None:
    audits = found.audits
    page.section("The recordings" if len(audits) > 1 else "The recording")
    if len(audits) > MOST_RECORDINGS:
        header = ["Recording", "rows", "by a model", "skipped", "repeated", "still"]
        header += ["missing images", "broken images"]
        page.table([[name, *_counts(one)] for name, one in audits.items()], header)
        for point in dict.fromkeys(point for one in audits.values() for point in one.advice):
            names = [name for name, one in audits.items() if point in one.advice]
            page.text(f"{listed(names, MOST_RECORDINGS)}: {point}")
    else:
        for name, one in audits.items():
            if len(audits) > 1:
                page.subsection(name)
            page.facts(facts(one))
            page.points(one.advice)
    longest = sorted(found.recordings, key=len, reverse=True)[:MOST_RECORDINGS]
    names = short_names([one.path.resolve().parent for one in longest])
    for name, recording in zip(names, longest, strict=True):
        calibration.add(page, name, recording)
        if not found.board:  # which has plots of its own along the rows
            _along_the_rows(page, name, recording)
    _steering(page, found)


def _along_the_rows(page: Page, name: str, recording: Recording) -> None:
    caption = "A sudden stop is usually a crash, whose rows you can leave out in `skip.txt`."
    order = recording.rows.argsort()
    breaks = cuts(recording.rows[order])
    rows = np.insert(recording.rows[order].astype(float), breaks, np.nan)
    speeds, unit, top = recording.speed_mph, "mph", 32
    if not recording.size_known:
        speeds, unit, top = (
            recording.speed_mps / recording.rig.camera.height_m,
            "Camera heights/s",
            1,
        )
    for title, values, scale, about in (
        ("Steering", recording.steering, {"ylabel": "Right positive", "ylim": (-1.05, 1.05)}, ""),
        ("Speed", speeds, {"ylabel": unit, "ylim": (0, max(top, speeds.max()))}, caption),
    ):
        with page.plotting(f"{title} along {name}", about, wide=True, height_px=190) as axes:
            axes.plot(rows, np.insert(values[order], breaks, np.nan), linewidth=1)
            axes.set(title=short(f"{title} along {name}"), xlabel="Row", **scale)
            axes.margins(x=0.01)


def _counts(one: Audit) -> list[str]:
    rows = one.rows, one.model_rows, one.skipped_rows, one.repeated_rows, one.still_rows
    return [f"{count:,}" for count in (*rows, one.missing_images, one.broken_images)]


def _steering(page: Page, found: Study) -> None:
    logged = np.sum([one.histogram for one in found.audits.values()], axis=0)
    rig = rig_of(found.recordings) if found.recordings else UNITY_TRAINING
    whose, recipe = "`fit`", recipes.RECIPES[recipes.DEFAULT].through(rig)
    for name in reversed(found.featured):
        if own := recipes.of_card(found.networks[name].card):
            whose, recipe, rig = f"the recipe of {name}", own, found.networks[name].rig
    shown = None
    if any(one.trainable for one in found.audits.values()):
        with contextlib.suppress(InputError):  # there are too few rows, as the advice says
            shown = preview(found.recordings, recipe, rig)
    page.subsection("Steering before and after augmentation" if shown else "Steering")
    if shown:
        page.text(
            "Training a network from nothing moves, mirrors and relights the frames, so that it "
            f"also learns the way back to the road. This is what {whose} makes of these rows."
        )
    _histogram(page, "Steering as logged", logged)
    if shown:
        taught, _ = np.histogram(shown.taught.clip(-1, 1), HISTOGRAM_EDGES)
        _histogram(page, "Steering as taught", taught)
        about = "This is a batch as the network sees it, with the steering that it is taught."
        if recipe.scenery:
            about += " Some have another's top or side, so that it cannot steer by the skyline."
        pictures = zip(shown.images, (f"{value:+.2f}" for value in shown.steering), strict=True)
        page.gallery(pictures, caption=about, name="Training batch")


def _histogram(page: Page, title: str, counts: np.ndarray) -> None:
    with page.plotting(title, height_px=220) as axes:
        axes.stairs(100 * counts / counts.sum(), HISTOGRAM_EDGES, fill=True)
        axes.set(title=title, xlabel="Steering, right positive", ylabel="% of samples")
