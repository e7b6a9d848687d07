"""The simulator's speeds and its clock.

Inside, everything is SI, with right and clockwise positive. mph is for the edges: flags, the wire,
logs, pages and the public API.
"""

MPS_PER_MPH = 0.44704
PHYSICS_STEP_S = 0.02
TOP_SPEED_MPH = 30.0
TOP_SPEED_MPS = TOP_SPEED_MPH * MPS_PER_MPH
SERVER_MPS = 15 * MPS_PER_MPH  # `copycar drive` goes no faster unless it is asked to
REVERSE_BELOW_MPS = 5 * MPS_PER_MPH  # negative throttle brakes above this, and reverses below it
MOVING_MPS = 1 * MPS_PER_MPH  # a slower car counts as standing


def mph(speed_mps: float) -> float:
    """Rounded, so that a speed that came in mph goes out as it came."""
    return round(speed_mps / MPS_PER_MPH, 9)
