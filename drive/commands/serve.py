"""copycar drive"""

from drive.commands.options import (
    DEFAULT_BUDGET_MS,
    DEFAULT_PORT,
    DEFAULT_SPEED_MPH,
    OptionalPath,
    check_models,
    check_range,
)
from model.files import check_folder


def main(
    model: OptionalPath = None,
    folder: OptionalPath = None,
    /,
    port: int = DEFAULT_PORT,
    host: str = "127.0.0.1",
    speed: float = DEFAULT_SPEED_MPH,
    budget_ms: float = DEFAULT_BUDGET_MS,
) -> None:
    """Steer the Udacity simulator, and serve a dashboard on the same port.

    Args:
        model: A Keras model that maps a raw frame to steering. Without one, or as `shipped`, ours.
        folder: Record the run here. Nothing in it is changed or deleted.
        port: The simulator always calls 4567.
        host: 0.0.0.0 lets the simulator in from outside Docker or WSL.
        speed: The speed to hold, in mph.
        budget_ms: Frames that take longer than this are counted.
    """
    check_range("--speed", speed, 0, 100)
    check_range("--budget-ms", budget_ms, 0, 60_000)
    check_range("--port", port, 0, 65_535)
    check_models(model)
    if folder:
        check_folder(folder)

    from drive.server import status
    from drive.server.app import Server

    server = Server(model, folder, host, port, speed, budget_ms)
    server.run()
    status.sign_off(server.cockpit, "score", server.cockpit.model, "--track", 0)
