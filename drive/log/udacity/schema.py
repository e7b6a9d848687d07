"""The one definition of a recording on disk."""

import re
from datetime import UTC, datetime

LOG_NAME = "driving_log.csv"
IMAGE_FOLDER = "IMG"
GYM_LOG, GYM_IMAGES = "log.csv", "image"  # as the fork udacity-gym names those two
TITLE_LINES = 20  # within which a table's header or first row lies
CAMERAS = ("center", "left", "right")
# The columns after the three images. Speed is in mph.
RANGES = {"steering": (-1, 1), "throttle": (-1, 1), "brake": (0, 1), "speed": (0, 200)}
SKIP_NAME = "skip.txt"  # rows to leave out, one FIRST:END on each line
RIG_NAME = "rig.json"  # the car and its cameras, where they are not Unity's

# Who drove each row of a run that the server recorded. It is a file of its own so that the log
# stays what other tools expect. Rows that it does not list were driven by a person.
DRIVERS_NAME = "drivers.csv"
DRIVERS_HEADER = ("copycar drivers", 2)  # the second field is the format's version
MODEL, HUMAN, COACH = DRIVERS = ("model", "human", "coach")  # format 1 had no coach

# Which generated tracks a recording shows: the first centre image of each, and the track's name.
TRACKS_NAME = "tracks.csv"
TRACKS_HEADER = ("copycar tracks", 1)

_STAMP = re.compile(r"(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d{3})(?!\d)")


def image_name(camera: str, taken: datetime) -> str:
    return f"{camera}_{taken:%Y_%m_%d_%H_%M_%S}_{taken.microsecond // 1000:03d}.jpg"


def time_from_name(name: str) -> float:
    """Seconds on the recording PC's own clock, or NaN. A log has no other clock."""
    try:
        year, month, day, hour, minute, second, ms = map(int, _STAMP.findall(name)[-1])
        return datetime(year, month, day, hour, minute, second, ms * 1000, UTC).timestamp()
    except (IndexError, ValueError):
        return float("nan")
