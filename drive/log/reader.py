"""Read recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from drive.log import rigs, sidecars, tub
from drive.log.adapters import read_log
from drive.log.finding import LogPart, find_logs
from drive.log.images import NONE
from drive.log.recording import Recording, row_keys
from drive.log.udacity import schema
from model.rig import Rig

USUAL_STEP_S = 0.08  # for a log without times
JUMP_MPH = 4.0  # no car changes speed this much in one step


def open_recordings(typed: Sequence[Path], spare: Rig | None = None) -> list[Recording]:
    """Ready to learn from or replay: in order, each frame once, without the rows to skip."""
    return usable(as_logged(typed, spare))


def usable(logged: Sequence[Recording]) -> list[Recording]:
    """What `open_recordings` makes of recordings as logged."""
    logged = _skipped_in_copies(logged)
    kept = [in_order(one.take(~one.left_out)) for one in logged if not one.left_out.all()]
    for recording in logged:
        if recording.left_out.all():
            if not kept:
                raise InputError(_why_all_left_out(recording))
            note(_why_all_left_out(recording))
    return kept


def _why_all_left_out(recording: Recording) -> str:
    if not recording.skipped.all():
        return f"a pilot drove {recording.origin}, which does not hold its steering."
    if recording.deleted is not None and recording.deleted.all():
        return f"every record of {recording.origin} was deleted in Donkeycar."
    return f"{schema.SKIP_NAME} skips every row of {recording.origin}."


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


def as_logged(typed: Sequence[Path], spare: Rig | None = None) -> list[Recording]:
    """Every row, in the file's order. A clip too short to calibrate may take the `spare` rig."""
    places = [place for one in typed for place in find_logs(one)]
    distinct = {(place.log.resolve(), str(place.rows)): place for place in places}
    whole = rigs.with_rigs(list(map(_read, distinct.values())), in_order, spare)
    recordings = [one.take(place.rows) for one, place in zip(whole, distinct.values(), strict=True)]
    for recording in recordings:
        if not len(recording):
            fault = f"{recording.origin} has no row with an image and its steering."
            if recording.layout == tub.LAYOUT:
                fault = f"the Donkeycar tub {recording.path.parent} holds no whole record."
            if not any(map(len, recordings)):
                doubt = "" if recording.layout == tub.LAYOUT else " Is it a log, saved as CSV?"
                raise InputError(fault + doubt)
            note(f"warning: {fault}")
    return [recording for recording in recordings if len(recording)]


def _read(place: LogPart) -> Recording:
    log = read_log(place.log)
    images, time_s = log.images, log.time_s
    if time_s is None:
        time_s = np.fromiter(map(schema.time_from_name, images.names(0)), float)
    drivers = sidecars.drivers(place.log)
    drove = np.fromiter(map(drivers.get, map(str.lower, images.names(0))), object)
    by_model = drove == schema.MODEL if log.by_model is None else log.by_model
    skipped = np.zeros(len(images), bool) if log.deleted is None else log.deleted.copy()
    for stretch in sidecars.skipped(place.log, len(images)) if len(images) else ():
        skipped[stretch.start : stretch.stop] = True
    served = log.served or (any(drove) and bool((images.numbers[:, 1:] == NONE).all()))
    steering, throttle, brake, speed_mph = log.numbers.T
    speed_logged = bool(np.isfinite(speed_mph).all())
    timed = log.timed and bool(np.isfinite(time_s).all())
    return Recording(
        place.log,
        place.origin,
        np.arange(len(images)),
        images,
        time_s,
        steering,
        throttle,
        brake,
        speed_mph if speed_logged else np.full(len(images), np.nan),
        by_model=by_model,
        by_coach=drove == schema.COACH,
        skipped=images.with_repeats(skipped),
        timed=timed,
        served=served,
        track_starts=sidecars.track_starts(place.log),
        layout=log.layout,
        speed_logged=speed_logged,
        forward_sign=log.forward_sign,
        deleted=log.deleted,
        unsteered=log.unsteered,
        cte_m=log.cte_m,
    )


def assumed_step_s(recording: Recording) -> float:
    """Between rows, where the log has no times."""
    return tub.USUAL_STEP_S if recording.layout == tub.LAYOUT else USUAL_STEP_S


def in_order(recording: Recording) -> Recording:
    """Each centre image once, sorted by its time."""
    hashes = np.fromiter(map(hash, recording.images.paths(0)), np.int64)
    recording = recording.take(np.sort(np.unique(hashes, return_index=True)[1]))
    if recording.timed:
        return recording.take(np.argsort(recording.time_s, kind="stable"))
    estimated = np.isfinite(recording.time_s).all()  # by the log's adapter, or here before
    usual_s = np.abs(np.diff(recording.time_s)) if estimated else USUAL_STEP_S
    # Without times, a jump in speed or in row number marks a pause. A shuffled log is all pauses.
    pauses = (np.abs(np.diff(recording.speed_mph)) > JUMP_MPH) | (np.diff(recording.rows) > 1)
    if len(pauses) and np.mean(np.diff(recording.steering) ** 2) > 1.7 * recording.steering.var():
        pauses[:] = True
    steps_s = np.where(pauses, 2.0, usual_s)
    return replace(recording, time_s=np.concatenate([[0.0], steps_s.cumsum()]))
