"""What a model does on the recorded frames themselves, with no warp and no feedback."""

from dataclasses import dataclass, field

import numpy as np

from copycar.host.parallel import Steps
from drive.car.warp import with_bonnet
from drive.control.drivers import Driver, Observation
from drive.replay.replayable import Replayable
from model.rig import CENTRE

SIDE_EVERY = 4  # neighbouring rows tell the same story


@dataclass(frozen=True)
class OpenLoopScore:
    # These four are None where no frame gave a finite answer.
    mae: float | None
    mse: float | None
    # Of the real side-camera frames, the share on which it steers back towards the middle, and by
    # how much on average. A model that has only learnt the warp's artefacts scores about a half.
    corrects: float | None
    correction: float | None
    # Indices into the recording, and the model's steering on each one's centre frame.
    rows: np.ndarray = field(repr=False, compare=False)
    steering: np.ndarray = field(repr=False, compare=False)

    def to_json(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in ("mae", "mse", "corrects", "correction")}


class OpenLoop:
    def __init__(self, driver: Driver, replayable: Replayable) -> None:
        self._driver, self._replayable = driver, replayable
        # At each step, for the centre, left and right frames. NaN where it was not asked.
        self._sides = range(CENTRE + 1, len(replayable.recording.rig.cameras))
        self._steering = np.full((3, len(replayable.rows)), np.nan, np.float32)

    def steps(self) -> Steps:
        for step in range(len(self._replayable.rows)):
            self._ask(step, CENTRE)
            for side in self._sides if step % SIDE_EVERY == 0 else ():
                self._ask(step, side)
            yield

    def steps_by_camera(self) -> Steps:
        """The same, for a driver with a memory: each camera's frames come in their own order."""
        for which in (CENTRE, *self._sides):
            for step in range(0, len(self._replayable.rows), 1 if which == CENTRE else SIDE_EVERY):
                self._ask(step, which)
                yield

    def score(self) -> OpenLoopScore:
        replayable, (centre, left, right) = self._replayable, self._steering.clip(-1, 1)
        errors = centre - replayable.recording.steering[replayable.rows]
        inwards = np.concatenate([left - centre, centre - right])
        inwards *= np.sign(replayable.recording.rig.vehicle.lock_rad)
        at_full_lock = (inwards == 0) & (np.abs(np.tile(centre, 2)) == 1)  # it can do no more
        errors, inwards = errors[~np.isnan(errors)], inwards[~np.isnan(inwards) & ~at_full_lock]
        mae, mse, corrects, correction = (
            float(np.mean(values)) if len(values) else None
            for values in (np.abs(errors), errors**2, inwards > 0, inwards)
        )
        return OpenLoopScore(mae, mse, corrects, correction, replayable.rows, centre.copy())

    def _ask(self, step: int, which: int) -> None:
        replayable, row = self._replayable, self._replayable.rows.item(step)
        centre, frame = replayable.image(row, CENTRE), replayable.image(row, which)
        if centre is not None and frame is not None:
            log = replayable.recording
            frame = with_bonnet(frame, centre, log.rig.camera)
            seen = Observation(frame, log.speed_mps.item(row), rig=log.rig)
            self._steering[which, step] = self._driver(seen).steering
