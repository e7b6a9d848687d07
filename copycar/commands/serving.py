"""copycar drive and demo"""

from pathlib import Path
from typing import Any

from copycar.api import serving
from copycar.api.served import Demo, Served
from copycar.commands.options import command
from copycar.terminal import show, suggest
from drive.server.process import import_socketio_without_clients


@command(serving.drive, without=["seconds", "stop"])
def drive(model: Path | None, folder: Path | None, /, **options: Any) -> None:
    import_socketio_without_clients()
    _sign_off(serving.drive(model, folder, **options))


@command(
    serving.demo, without=["seconds", "stop", "browser"], no_browser="Do not open the dashboard."
)
def demo(model: Path | None, /, no_browser: bool = False, **options: Any) -> int:
    """Exits 0 if the car stayed on the road without the coach's help, and 1 if not."""
    result = serving.demo(model, browser=not no_browser, **options)
    _sign_off(result)
    if options["keep_driving"]:  # Ctrl-C is how it is meant to end, whether or not a lap is done
        return int(bool(result.laps.departures_m or result.laps.gave_up or result.served.rescued))
    return int(not result.clean)


def _sign_off(result: Served | Demo) -> None:
    show(result)
    if result.next_steps:
        _, words = result.next_steps[0]
        suggest(*words)
