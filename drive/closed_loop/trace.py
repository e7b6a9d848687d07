"""A run as a table, with a row for each frame."""

import math

from drive.car.units import mph
from drive.closed_loop.world import Moment
from drive.control.pilot import Decision

COLUMNS = (
    *("time_s", "place", "x_m", "y_m", "yaw_deg", "offset_m", "room_m"),
    *("speed_mph", "steering", "throttle", "departed"),
)


def row(decision: Decision, now: Moment) -> list[float]:
    pose, control = now.pose, decision.control
    place = [now.time_s, now.place, pose.x_m, pose.y_m, math.degrees(pose.yaw_rad), now.offset_m]
    driving = [mph(now.speed_mps), control.steering, control.throttle]
    return [*place, now.room_m, *driving, int(now.departs)]
