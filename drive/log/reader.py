"""Read recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from drive.log import sidecars
from drive.log.finding import LogPart, find_logs
from drive.log.images import NONE, ImageFinder, Images
from drive.log.recording import Recording, row_keys
from drive.log.udacity import schema
from drive.log.udacity.parser import parse
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING

USUAL_STEP_S = 0.08  # for a log without times
JUMP_MPH = 4.0  # no car changes speed this much in one step


def open_recordings(typed: Sequence[Path]) -> list[Recording]:
    """Ready to learn from or replay: in order, each frame once, without the rows to skip."""
    return usable(as_logged(typed))


def usable(logged: Sequence[Recording]) -> list[Recording]:
    """What `open_recordings` makes of recordings as logged."""
    logged = _skipped_in_copies(logged)
    kept = [in_order(one.take(~one.skipped)) for one in logged if not one.skipped.all()]
    for recording in logged:
        if recording.skipped.all():
            fault = f"{schema.SKIP_NAME} skips every row of {recording.origin}."
            if not kept:
                raise InputError(fault)
            note(fault)
    return kept


def _skipped_in_copies(logged: Sequence[Recording]) -> Sequence[Recording]:
    """A row that one recording skips does not come back through a copy, or a merged log."""
    if len(logged) < 2 or not any(one.skipped.any() for one in logged):
        return logged
    keys = [row_keys(one) for one in logged]
    unwanted = np.concatenate([own[one.skipped] for one, own in zip(logged, keys, strict=True)])
    marked = []
    for one, own in zip(logged, keys, strict=True):
        copies = np.isin(own, unwanted) & ~one.skipped
        if count := int(copies.sum()):
            note(f"Leaving out {counted(count, 'row')} of {one.name} that another recording skips.")
        marked.append(replace(one, skipped=one.skipped | copies))
    return marked


def as_logged(typed: Sequence[Path]) -> list[Recording]:
    """Every row, in the file's order."""
    places = [place for one in typed for place in find_logs(one)]
    distinct = {(place.log.resolve(), str(place.rows)): place for place in places}
    recordings = [_read(place) for place in distinct.values()]
    for recording in recordings:
        if not len(recording):
            fault = f"{recording.origin} has no row with an image, steering and speed."
            if not any(map(len, recordings)):
                raise InputError(f"{fault} Is it a driving log, saved as CSV?")
            note(f"warning: {fault}")
    return [recording for recording in recordings if len(recording)]


def _read(place: LogPart) -> Recording:
    finder = ImageFinder(place.log.parent)
    log = parse(place.log, finder.find)
    images = Images(finder.table, log.images)
    del finder  # and its listings, before more is built
    time_s = np.fromiter(map(schema.time_from_name, images.names(0)), float)
    drivers = sidecars.drivers(place.log)
    drove = np.fromiter(map(drivers.get, map(str.lower, images.names(0))), object)
    skipped = np.zeros(len(images), bool)
    for stretch in sidecars.skipped(place.log, len(images)) if len(images) else ():
        skipped[stretch.start : stretch.stop] = True
    served = any(drove) and bool((log.images[:, 1:] == NONE).all())
    steering, throttle, brake, speed_mph = log.numbers.T
    return Recording(
        place.log,
        place.origin,
        np.arange(len(images)),
        images,
        time_s,
        steering,
        throttle,
        brake,
        speed_mph,
        by_model=drove == schema.MODEL,
        by_coach=drove == schema.COACH,
        skipped=images.with_repeats(skipped),
        timed=bool(np.isfinite(time_s).all()),
        served=served,
        rig=sidecars.rig(place.log) or (UNITY_AUTONOMOUS if served else UNITY_TRAINING),
        track_starts=sidecars.track_starts(place.log),
    ).take(place.rows)


def in_order(recording: Recording) -> Recording:
    """Each centre image once, sorted by its time."""
    hashes = np.fromiter(map(hash, recording.images.paths(0)), np.int64)
    recording = recording.take(np.sort(np.unique(hashes, return_index=True)[1]))
    if recording.timed:
        return recording.take(np.argsort(recording.time_s, kind="stable"))
    # Without times, a jump in speed or in row number marks a pause. A shuffled log is all pauses.
    pauses = (np.abs(np.diff(recording.speed_mph)) > JUMP_MPH) | (np.diff(recording.rows) > 1)
    if len(pauses) and np.mean(np.diff(recording.steering) ** 2) > 1.7 * recording.steering.var():
        pauses[:] = True
    steps_s = np.where(pauses, 2.0, USUAL_STEP_S)
    return replace(recording, time_s=np.concatenate([[0.0], steps_s.cumsum()]))
