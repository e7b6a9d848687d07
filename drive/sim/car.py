"""A car on a track, with the Unity car's engine, brakes and reverse, on tyres that can slide."""

import math

from drive.car.pedals import (
    BRAKE_MPS2,
    DRAG_PER_S,
    ENGINE_MPS2,
    GRAVITY_MPS2,
    RAMP_S,
    REVERSE_MPS2,
    SKID_MPS2,
)
from drive.car.state import Control, Numbers, as_command, car_from_world, clamp
from drive.car.units import PHYSICS_STEP_S, REVERSE_BELOW_MPS, TOP_SPEED_MPS
from drive.car.vehicle import curvature_from_steering, turn, wheel_rad
from drive.sim.camera_pose import Body
from drive.sim.track import Track
from model.rig import UNITY_AUTONOMOUS, Rig

STEPS_PER_LOCATE = 4  # the ground under the car changes little in that time
DOWNFORCE_PER_S = 0.1  # m/s² for each m/s
PEAK_SLIP, FULL_SLIP, SLIDING_GRIP = 0.2, 0.5, 0.75
# The body on its springs, for each m/s². In real frames it is too stiff to measure well.
PITCH_RAD, ROLL_RAD, SPRING_S = 0.0005, 0.0005, 0.15


def grip_mps2(speed_mps: Numbers, sag_per_m: Numbers) -> Numbers:
    """The most that the tyres give, which is the load on them. A crest has a negative sag."""
    return GRAVITY_MPS2 + DOWNFORCE_PER_S * abs(speed_mps) + sag_per_m * speed_mps**2


class Car:
    """Its fields are plain values, so a shallow copy is an independent car."""

    def __init__(self, track: Track, rig: Rig = UNITY_AUTONOMOUS) -> None:
        self.track, self.vehicle = track, rig.vehicle
        self.axle_m = rig.camera.ahead_m  # from the camera back to the rear axle
        self.speed_mps = self.time_s = self.travelled_m = 0.0  # the speed is negative in reverse
        self._brake = 0.0
        self.place(0.0)

    @property
    def room_m(self) -> float:
        """Until a front wheel is over the edge."""
        half_road_m = self.track.ground_at(self.along_m).half_width_m
        return half_road_m - self.vehicle.half_width_m - abs(self.offset_m)

    @property
    def body(self) -> Body:
        return Body(self.pose, self.along_m, self.pitch_rad, self.roll_rad)

    def place(self, along_m: float, across_m: float = 0.0, yaw_rad: float = 0.0) -> None:
        """`along_m` and `offset_m` are the camera's, as in replay."""
        way_rad = self.track.pose_at(along_m - self.axle_m).yaw_rad
        eye = self.track.pose_at(along_m, across_m)
        self.pose = eye.moved(yaw_rad=way_rad - eye.yaw_rad + yaw_rad).moved(0, -self.axle_m)
        self.along_m, self.yaw_rate = along_m, 0.0
        self.pitch_rad = self.roll_rad = 0.0  # on top of the ground's: nose up, right side down
        self.locate()

    def locate(self) -> None:
        """Find the car on the track, and the lie of the ground under it."""
        track = self.track
        self.along_m, self.offset_m = track.locate(self.pose.moved(0, self.axle_m), self.along_m)
        rear_m = self.along_m - self.axle_m
        front, rear = (track.ground_at(at_m, self.offset_m) for at_m in (self.along_m, rear_m))
        askew_rad = self.pose.yaw_rad - track.pose_at((self.along_m + rear_m) / 2).yaw_rad
        slope = (front.bank + rear.bank) / 2, (front.grade + rear.grade) / 2
        self._bank, self.grade = car_from_world(*slope, askew_rad)  # rise to the right, and ahead
        self._sag_per_m = (front.grade - rear.grade) / self.axle_m

    def drive(self, control: Control, dt_s: float) -> None:
        steps = max(1, math.ceil(dt_s / PHYSICS_STEP_S - 1e-9))
        steering, throttle = as_command(control.steering), as_command(control.throttle)
        for step in range(1, steps + 1):
            self._step(steering, throttle, dt_s / steps)
            if step == steps or step % STEPS_PER_LOCATE == 0:
                self.locate()

    def _step(self, steering: float, throttle: float, dt_s: float) -> None:
        level = 1 / math.hypot(1, self.grade)
        pushed_mps2 = self._pedals(throttle, GRAVITY_MPS2 * self.grade * level, dt_s)
        speed_mps = self.speed_mps
        grip = grip_mps2(speed_mps, self._sag_per_m) - GRAVITY_MPS2 * (1 - level)
        sideways_grip = math.sqrt(max(max(grip, 0.0) ** 2 - pushed_mps2**2, 1.0))
        curvature = self._curvature(steering, sideways_grip)
        self.pose, self.yaw_rate = turn(
            self.pose, self.yaw_rate, curvature, speed_mps * level, dt_s, self.vehicle
        )
        settled = -math.expm1(-dt_s / SPRING_S)
        self.pitch_rad += (PITCH_RAD * pushed_mps2 - self.pitch_rad) * settled
        self.roll_rad += (-ROLL_RAD * self.yaw_rate * speed_mps - self.roll_rad) * settled
        self.time_s += dt_s
        self.travelled_m += abs(speed_mps) * dt_s

    def _pedals(self, throttle: float, pull_mps2: float, dt_s: float) -> float:
        """Change the speed. Returns how hard the tyres pushed the car forwards."""
        motor_mps2 = ENGINE_MPS2 * min(1.0, (self.time_s + dt_s) / RAMP_S) * max(throttle, 0.0)
        if self.speed_mps > REVERSE_BELOW_MPS:
            self._brake = max(-throttle, 0.0)
        elif throttle < 0:  # below 5 mph nothing else lets the brakes go
            self._brake, motor_mps2 = 0.0, REVERSE_MPS2 * throttle
        free_mps = (self.speed_mps + (motor_mps2 - pull_mps2) * dt_s) * (1 - DRAG_PER_S * dt_s)
        most_mps2 = min(BRAKE_MPS2 * self._brake, SKID_MPS2 + max(motor_mps2, 0.0))
        braked_mps = clamp(free_mps, most_mps2 * dt_s)
        self.speed_mps = clamp(free_mps - braked_mps, TOP_SPEED_MPS)
        return motor_mps2 - braked_mps / dt_s

    def _curvature(self, steering: float, grip: float) -> float:
        """The car follows its wheels less and less as a corner takes all the grip."""
        wanted = float(curvature_from_steering(steering, self.vehicle))
        grip = max(grip - GRAVITY_MPS2 * self._bank * math.copysign(1, wanted), 1.0)
        share = abs(wanted) * self.speed_mps**2 / grip
        held = wanted / (1 + share**8) ** (1 / 8)
        slip = abs(wheel_rad(steering, self.vehicle) - math.atan(held * self.vehicle.wheelbase_m))
        sliding = max(0.0, slip - PEAK_SLIP) / (FULL_SLIP - PEAK_SLIP)
        return held * (1 - (1 - SLIDING_GRIP) * sliding)
