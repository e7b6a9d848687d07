"""A recording that a model can steer through."""

import math

import numpy as np

from drive.car.pedals import BRAKE_MPS2, DRAG_PER_S, ENGINE_MPS2, REVERSE_MPS2, SKID_MPS2
from drive.car.state import Control, Pose, clamp
from drive.car.units import MOVING_MPS, MPS_PER_MPH, REVERSE_BELOW_MPS, TOP_SPEED_MPS
from drive.car.vehicle import curvature_from_steering, turn, within_grip
from drive.car.warp import warp, with_bonnet
from drive.closed_loop.world import Moment
from drive.replay.replayable import Replayable
from model.rig import CENTRE, Camera
from model.view import View

# These three are at full size.
LIMIT_M = 2.0  # from the line, as NVIDIA has it
NEAR_M = 1.0  # with less room than this left, it is a near miss
GRACE_M = 0.75  # around a person's line, which may run along the very edge
CHANGE_MPS2 = 6 * MPS_PER_MPH  # what the engine or gentle braking does
SAME_DRIVE_S = 3.0  # a shorter gap in a model's run is a put-back, or a few unreadable rows
PATIENCE_S = 5.0  # for a car that its driver holds at rest


class Replay:
    """The car's pose is kept relative to the recorded car, and it stays abreast of that.

    It goes at the recorded speed. With `ceiling_mps` it also goes no faster than the pilot wants,
    or than a driver's own throttle would take it on the level.
    """

    has_engine = False

    def __init__(self, replayable: Replayable, ceiling_mps: float | None = None) -> None:
        self._replayable, self._log, self._road = replayable, replayable.recording, replayable.road
        self.rig, self._camera = self._log.rig.driving, self._log.rig.camera
        rows = self._camera.bonnet_row
        self._above_bonnet = View(0, rows, rows, self._camera.width, 1, self._camera)
        self._paced, self.target_mps = ceiling_mps is not None, ceiling_mps or TOP_SPEED_MPS
        self._allowed_mps = ceiling_mps or math.inf
        self._step, self._stretch = 0, 0
        self._time_s = self._travelled_m = self._standing_s = 0.0
        self._last_centre = np.zeros(self._camera.shape, np.uint8)
        self._pose = Pose()
        self._recorded = Pose()  # in the world, by dead reckoning
        self._read(replayable.rows.item(0))
        self._logged_rate = self._logged_curvature * self._logged_mps
        self.recentre()

    @property
    def stalled(self) -> bool:
        return self._standing_s > PATIENCE_S

    @property
    def finished(self) -> bool:
        return self._step >= len(self._replayable.rows) or self.stalled

    @property
    def now(self) -> Moment:
        pose = self._recorded.moved(self._pose.x_m, 0.0, self._pose.yaw_rad)
        place, offset_m = self._log.rows.item(self._row), self._line_m + self._beside_m
        where = offset_m, self._speed_mps, place, self._room_m(offset_m), pose
        return Moment(self._time_s, self._travelled_m, *where, self._stretch)

    def frame(self, camera: Camera) -> np.ndarray:
        centre, cameras = self._replayable.image(self._row, CENTRE), self._log.rig.cameras
        centre = self._last_centre = self._last_centre if centre is None else centre
        right_m = self._beside_m
        which = min(range(len(cameras)), key=lambda at: abs(cameras[at].right_m - right_m))
        source = self._replayable.image(self._row, which)
        if source is None:
            source, which = centre, CENTRE
        move = right_m - cameras[which].right_m, self._pose.yaw_rad, camera.horizon_row
        (view,) = warp([source], [cameras[which]], self._above_bonnet, *np.array(move)[:, None])
        return with_bonnet(view, centre, camera)

    def step(self, control: Control) -> None:
        self._move(float(curvature_from_steering(control.steering, self.rig.vehicle)))
        if self._paced:
            self._pace(control)
        self._step += 1
        if self.finished:
            self._locate(self._row + 1)
        elif self._replayable.stretch.item(self._step) == self._stretch:
            self._read(self._row + 1)
        else:
            self._cross_gap()

    def push(self, right_m: float) -> None:
        self._pose = Pose(self._pose.x_m + right_m, 0.0, self._pose.yaw_rad)

    def recentre(self) -> None:
        """On a person's line. A model's line is worth nothing, so there on the road's centre."""
        self._pose = Pose()
        self._yaw_rate = self._logged_rate * self._speed_mps / self._logged_mps
        if self._by_model:
            self._place(0.0, 0.0)

    def _pace(self, control: Control) -> None:
        step_s, least_mps = self.step_s, MOVING_MPS * self.rig.scale
        if control.wanted_mps is not None:
            change_mps = clamp(control.wanted_mps - self._allowed_mps, CHANGE_MPS2 * step_s)
        else:
            frame_s = self._logged_s  # a slow car's long steps would make any controller hunt
            brake_mps2 = BRAKE_MPS2 if self._allowed_mps > REVERSE_BELOW_MPS else REVERSE_MPS2
            push_mps2 = control.throttle * (ENGINE_MPS2 if control.throttle > 0 else brake_mps2)
            change_mps = (max(push_mps2, -SKID_MPS2) - DRAG_PER_S * self._allowed_mps) * frame_s
        self._allowed_mps = min(max(self._allowed_mps + change_mps, least_mps), self.target_mps)
        self._standing_s = self._standing_s + step_s if self._allowed_mps == least_mps else 0.0

    def _move(self, curvature: float) -> None:
        step_m = self._logged_mps * self._logged_s
        theirs, self._logged_rate = turn(
            Pose(),
            self._logged_rate,
            self._logged_curvature,
            step_m / self._logged_s,
            self._logged_s,
            self.rig.vehicle,
        )
        # On the inside of a bend there is less ground to cover, and so less of it to turn in.
        own_m = max(step_m - self._pose.x_m * theirs.yaw_rad, step_m / 4)
        ours, self._yaw_rate = turn(
            self._pose,
            self._yaw_rate,
            within_grip(curvature, self._speed_mps, self._log.rig),
            own_m / self.step_s,
            self.step_s,
            self.rig.vehicle,
        )
        right_m, _ = theirs.sees(ours.x_m, ours.y_m)
        self._pose = Pose(right_m, 0.0, ours.yaw_rad - theirs.yaw_rad)
        self._recorded = self._recorded.moved(theirs.x_m, theirs.y_m, theirs.yaw_rad)
        self._time_s += self.step_s
        self._travelled_m += step_m

    def _cross_gap(self) -> None:
        """The car starts afresh, unless it was only the recorded model that was put back."""
        self._locate(self._row + 1)
        offset_m, yaw_rad = self._line_m + self._beside_m, self._pose.yaw_rad - self._heading_rad
        was_by_model, left_s = self._by_model, self._log.time_s.item(self._row)
        self._stretch += 1
        self._read(self._replayable.rows.item(self._step))
        self._logged_rate = self._logged_curvature * self._logged_mps
        if was_by_model and self._log.time_s.item(self._row) - left_s < SAME_DRIVE_S:
            self._place(offset_m, yaw_rad)
        else:
            self.recentre()

    def _place(self, offset_m: float, yaw_rad: float) -> None:
        """The camera right of the road's centre, and turned clockwise from its direction."""
        yaw_rad += self._heading_rad
        right_m = offset_m - self._line_m - self._camera.ahead_m * math.sin(yaw_rad)
        self._pose = Pose(right_m, 0.0, yaw_rad)

    def _read(self, row: int) -> None:
        """The step that leads on from `row`."""
        self._locate(row)
        log = self._log
        self._logged_mps = log.speed_mps.item(row)
        self._logged_s = log.time_s.item(row + 1) - log.time_s.item(row)
        curvature = float(curvature_from_steering(log.steering.item(row), log.rig.vehicle))
        self._logged_curvature = within_grip(curvature, self._logged_mps, log.rig)
        self._speed_mps = min(self._logged_mps, self._allowed_mps)
        self.step_s = self._logged_s * self._logged_mps / self._speed_mps

    def _locate(self, row: int) -> None:
        self._row, self._by_model = row, self._log.by_model.item(row)
        self._line_m = self._road.offset_m.item(row) if self._road else 0.0
        self._heading_rad = self._road.heading_rad.item(row) if self._road else 0.0

    def _room_m(self, offset_m: float) -> float:
        scale, half_car_m = self.rig.scale, self.rig.vehicle.half_width_m
        if self._road is None:
            return LIMIT_M * scale - abs(offset_m)
        room_m = self._road.half_width_m.item(self._row) - half_car_m - abs(offset_m)
        further_out_m = math.copysign(1, offset_m) * (offset_m - self._line_m)
        if further_out_m <= GRACE_M * scale and not self._by_model:
            return max(room_m, NEAR_M * scale)
        return room_m

    @property
    def _beside_m(self) -> float:
        """How far right of the recorded camera ours is."""
        return self._pose.x_m + self._camera.ahead_m * math.sin(self._pose.yaw_rad)
