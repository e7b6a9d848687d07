"""copycar demo"""

from copycar.api import serving
from copycar.commands.options import USUAL_TRACK, OptionalPath, TrackFlags
from copycar.commands.serve import sign_off


def main(
    model: OptionalPath = None,
    /,
    track: int = 0,
    speed: float = 30.0,
    coach: bool = False,
    keep_driving: bool = False,
    fast: bool = False,
    no_browser: bool = False,
    port: int = 0,
    track_options: TrackFlags = USUAL_TRACK,
) -> int:
    """Start the server and the built-in simulator, and drive a lap.

    Exits 0 if the car stayed on the road without the coach's help, and 1 if not.

    Args:
        model: Without one, the shipped model.
        track: The generated track's seed.
        speed: The most to drive at, in mph.
        coach: Take over when the car is about to leave the road, and record each rescue.
        keep_driving: Go on until Ctrl-C, to try the dashboard.
        fast: Do not wait for real time. That is the default with no display and no terminal.
        no_browser: Do not open the dashboard.
        port: 0 takes any free one, which leaves 4567 to Unity.
    """
    demo = serving.demo(
        model,
        track=track,
        speed=speed,
        coach=coach,
        keep_driving=keep_driving,
        fast=fast,
        browser=not no_browser,
        port=port,
        **vars(track_options),
    )
    sign_off(demo)
    if keep_driving:  # Ctrl-C is how it is meant to end, whether or not a lap is done
        return int(bool(demo.laps.departures_m or demo.laps.gave_up or demo.served.rescued))
    return int(not demo.clean)
