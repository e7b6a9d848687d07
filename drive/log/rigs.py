"""A recording's rig: the one stated beside its log, Unity's, or the one that its frames show."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.calibration import body
from drive.calibration.footage import CannotCalibrate, Footage, grey
from drive.calibration.result import SURE_CORRELATION, Calibration
from drive.car.units import MPS_PER_MPH
from drive.log import sidecars, tub
from drive.log.images import NONE
from drive.log.recording import Recording
from drive.log.udacity.schema import RIG_NAME
from model.rig import UNITY_AUTONOMOUS, UNITY_TRAINING, Rig

METHOD = 6  # count it up when the same recording would get another calibration
GLANCES, STAMPS = 12, 32  # images that tell Unity's bonnet, and that stand for all in the cache
LENS = {"field_of_view_deg", "horizon_row", "pitch_deg"}
CHECKED = "horizon_row", "bonnet_row", "field_of_view_deg", "steering_sign"
NEEDED = "horizon_row", "field_of_view_deg", "camera_height_m", "wheelbase_m", "lock_deg"
SAME_TURN, SAME_SIZE = 0.08, 0.15
SAME_HORIZON = 0.08  # of the frame's height, beyond the calibration's own error
CLIP_ROWS = 1000

Values = dict[str, Any]
InOrder = Callable[[Recording], Recording]


def with_rigs(
    recordings: Sequence[Recording], in_order: InOrder, spare: Rig | None = None
) -> list[Recording]:
    """A clip too short to calibrate takes the longest other's rig of its size, or the `spare`."""
    found = [with_rig(one, in_order) for one in recordings]
    known = [one.rig for one in sorted(found, key=len, reverse=True) if not one.uncalibrated]
    for at, one in enumerate(found):
        alike = [rig for rig in (*known, spare) if rig and rig.camera.shape == one.rig.camera.shape]
        if alike and one.uncalibrated and len(one) < CLIP_ROWS:
            borrowed = with_rig(one, in_order, alike[0])
            if not borrowed.uncalibrated:
                note(
                    f"{one.name} is too short to calibrate, so it borrows a rig of its frame size."
                )
                found[at] = borrowed
    return found


def with_rig(recording: Recording, in_order: InOrder, like: Rig | None = None) -> Recording:
    """For a whole log, with its speed if it has none. What is not stated may be `like` another."""
    unity = UNITY_AUTONOMOUS if recording.served else UNITY_TRAINING
    file, stated = sidecars.stated(recording.path)
    size = recording.images.usual_size() or unity.camera.shape[1::-1]
    stated = stated and {"width": size[0], "height": size[1], **stated}
    size = int(stated.get("width", size[0])), int(stated.get("height", size[1]))
    could_be_unity = size == unity.camera.shape[1::-1] and not stated.keys() & LENS
    if could_be_unity and recording.layout != tub.LAYOUT and _shows_unity(recording):
        like = like if _shows_another_lens(recording, in_order, stated) else unity
    if like:
        stated = _overlaid(like.to_json(), stated)
    rig = _rig(file if stated else recording.path, stated or {"width": size[0], "height": size[1]})
    if not len(recording) or (recording.speed_logged and "format" in stated):  # so it is whole
        rig = _true_to_speed(recording, in_order, rig) if rig.calibrated else rig
        return replace(recording, rig=rig, calibration=None)
    found, speed_mph = _calibrated(recording, in_order, stated, size)
    if found.fault and recording.skipped.any():  # the user may have cut what spoils it
        cut = replace(recording, deleted=recording.skipped)
        found, speed_mph = _calibrated(cut, in_order, stated, size)
    if could_be_unity and recording.speed_logged and (found.fault or _near(found.rig, unity)):
        return with_rig(recording, in_order, unity)
    checked = CHECKED if found.fault else ["horizon_row"]
    if not like and "format" not in stated and stated.keys() & checked:
        found = _compared(found, _calibrated(recording, in_order, {}, size)[0], file)
    if like and not found.fault:
        found = replace(found, values=rig.to_json(), stated=[], size_known=not like.calibrated)
    found = replace(found, file=str(file))
    return replace(recording, rig=found.rig, speed_mph=speed_mph, calibration=found)


def _compared(told: Calibration, untold: Calibration, file: Path) -> Calibration:
    """The rest is fitted to what is stated, and may then look sound however wrong that is."""
    if untold.fault:
        return told
    if told.fault:
        shown = (f"{name} {untold.values[name]:.0f}" for name in CHECKED if name in told.stated)
        belied = f"what is stated does not fit its frames, which show {', '.join(shown)}"
        return replace(told, fault=f"{belied}. Correct that in {file}")
    stated, seen = told.values["horizon_row"], untold.values["horizon_row"]
    if abs(stated - seen) < untold.errors["horizon_row"] + SAME_HORIZON * untold.values["height"]:
        return told
    belied = f"its frames put horizon_row at {seen:.0f}, far from the {stated:.0f} that is stated"
    return replace(told, belied=belied)


def _true_to_speed(recording: Recording, in_order: InOrder, rig: Rig) -> Rig:
    """A rig from a log with no speed has only an assumed size, which a log with one can mend."""
    if not len(recording):
        return rig
    values = rig.to_json()
    stated = {name: value for name, value in values.items() if name != "camera_height_m"}
    found, _ = _calibrated(recording, in_order, stated, rig.camera.shape[1::-1])
    by = found.rig.scale / rig.scale
    if found.correlation is None or abs(by - 1) < SAME_SIZE:
        return rig
    metric = [name for name in values if name.endswith(("_m", "_mps2"))]
    lengths = {name: np.multiply(values[name], by).tolist() for name in metric}
    return _rig(recording.path, values | lengths)


def refuse_uncalibrated(recordings: Sequence[Recording]) -> None:
    for one in recordings:
        if one.calibration and one.calibration.fault:
            raise InputError(
                f"cannot calibrate {one.path.parent}, as {one.calibration.fault}. "
                f"{what_to_state(one.calibration)}"
            )


def what_to_state(found: Calibration) -> str:
    said = {*found.stated, *["horizon_row"] * ("pitch_deg" in found.stated)}
    lacking = [name for name in NEEDED if name not in said]
    lacking += ["usual_speed_mph"] * (not found.size_known and "usual_speed_mph" not in said)
    return f"Or state {', '.join(lacking)} in {found.file}." if lacking else ""


def _calibrated(
    recording: Recording, in_order: InOrder, stated: Values, size: tuple[int, int]
) -> tuple[Calibration, np.ndarray]:
    """And the speed in mph. It is cached, so that every command has the same."""
    from copycar.host import cache  # slow to import

    ordered = in_order(recording)
    footage = footage_of(ordered, size)

    def make(folder: Path) -> None:
        from drive.calibration.calibrating import calibrate  # which loads OpenCV

        try:
            found, speed_mps = calibrate(footage, stated)
        except CannotCalibrate as error:
            found, speed_mps = _as_stated(footage, stated, str(error))
        (folder / RIG_NAME).write_text(json.dumps(asdict(found)), encoding="ascii")
        np.save(folder / "speed.npy", speed_mps)

    columns = footage.time_s, footage.steering, footage.throttle, ordered.speed_mph, footage.usable
    images = [cache.stamp(path) for path in ordered.images[:: len(ordered) // STAMPS + 1, 0]]
    known = stated, size, recording.speed_logged
    made_from = METHOD, known, hashlib.sha256(np.stack(columns).data).hexdigest(), images
    entry = cache.shared().get("calibrations", made_from, make)
    found = Calibration(**json.loads((entry / RIG_NAME).read_bytes()))
    if recording.speed_logged:
        return found, recording.speed_mph
    order, speed_mph = ordered.rows.argsort(), np.load(entry / "speed.npy") / MPS_PER_MPH
    return found, np.interp(recording.rows, ordered.rows[order], speed_mph[order])


def _as_stated(footage: Footage, stated: Values, fault: str) -> tuple[Calibration, np.ndarray]:
    """Where the frames tell nothing, the user may have told enough."""
    values = {"width": footage.width, "height": footage.height, **stated}
    found = Calibration(values, [*stated], size_known=footage.speed_mps is not None)
    if not footage.stills(GLANCES):
        fault = "its images are missing or broken. Copy it again, with all its images"
    if what_to_state(found):
        return replace(found, fault=fault), np.zeros(len(footage))
    driving = footage.throttle > 0 if footage.throttle.any() else np.ones(len(footage))
    doubt = f"What is stated could not be checked, as {fault}."
    speed_mps = driving * stated.get("usual_speed_mph", 0) * MPS_PER_MPH
    return replace(found, values=found.rig.to_json(), size_known=True, doubts=[doubt]), speed_mps


def footage_of(ordered: Recording, size: tuple[int, int]) -> Footage:
    """Rows that skip.txt leaves out are looked at too, so that a cut changes nothing else."""
    stretches = ordered.stretches()
    first = np.repeat([one.start for one in stretches], [one.stop - one.start for one in stretches])
    usable = np.ones(len(ordered), bool)
    for unusable in ordered.deleted, ordered.unsteered:
        usable &= True if unusable is None else ~unusable
    return Footage(
        *size,
        lambda row, camera: str(ordered.images[row, camera]),
        ordered.time_s,
        first,
        ordered.steering,
        ordered.throttle - ordered.brake,
        ordered.speed_mps if ordered.speed_logged else None,
        usable,
    )


def _shows_unity(recording: Recording) -> bool:
    """Also if no image can be read, which has its own message."""
    paths = recording.images[:: len(recording) // GLANCES + 1, 0]
    size = UNITY_TRAINING.camera.width, UNITY_TRAINING.camera.height
    greys = [one for path in paths if (one := grey(path, size, size)) is not None]
    return not greys or body.has_unitys_bonnet(greys)


def _shows_another_lens(recording: Recording, in_order: InOrder, stated: Values) -> bool:
    """Any bonnet may end where Unity's does. With side cameras too, it is taken to be Unity's."""
    sides = (recording.images.numbers[:, 1:] != NONE).any()
    if sides or recording.served or "format" in stated or not len(recording):
        return False
    unity = UNITY_TRAINING.camera
    found, _ = _calibrated(recording, in_order, {}, (unity.width, unity.height))
    shown = not found.fault and (found.correlation or 0) > SURE_CORRELATION
    return shown and not found.rig.camera.resembles(unity)


def _near(rig: Rig, unity: Rig) -> bool:
    """Unity's frames may have been retouched. Its steering may be negated, which is a fault."""
    turns = [one.vehicle.lock_rad / one.vehicle.wheelbase_m for one in (rig, unity)]
    same_car = turns[0] < 0 or abs(turns[0] / turns[1] - 1) < SAME_TURN
    return same_car and rig.camera.resembles(unity.camera) and abs(rig.scale - 1) < SAME_SIZE


def _overlaid(values: Values, stated: Values) -> Values:
    dropped = "horizon_row" if "pitch_deg" in stated else ""
    return {name: value for name, value in values.items() if name != dropped} | stated


def _rig(source: Path, values: Values) -> Rig:
    try:
        return Rig.from_json(values)
    except ValueError as error:
        size = f"{values['width']}x{values['height']}"
        raise InputError(f"{source} is for frames of {size}, but {error}.") from error
