"""Steer the Udacity simulator with a Keras model.

    python -m pip install -r requirements.txt
    python drive.py model.h5         # then choose Autonomous Mode in the simulator
    python drive.py model.h5 run1    # the same, and save each frame in run1

The simulator speaks an old dialect of Socket.IO, whose events current python-socketio drops. It
needs so little that this speaks it over a plain WebSocket: "2" is a ping, "3" its answer, and
42["name", {...}] an event. Each reply that the simulator can read earns one more frame.
"""

import argparse
import asyncio
import base64
import contextlib
import io
import json
from datetime import datetime
from pathlib import Path

import keras
import numpy as np
from PIL import Image
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

HELLO = '0{"sid":"car","upgrades":[],"pingInterval":25000,"pingTimeout":60000}'
ASK_FOR_A_FRAME = '42["manual",{}]'  # and leave the controls alone


class Car:
    """The model steers, and a PI controller holds the speed."""

    def __init__(self, model: keras.Model, top_mph: float, folder: Path | None) -> None:
        self.model, self.top_mph, self.folder = model, top_mph, folder
        self.steady_throttle = 0.0

    def reply(self, telemetry: dict | None) -> str:
        if not telemetry:  # it is silent, or someone holds W or S and drives by hand
            return ASK_FOR_A_FRAME
        jpeg = base64.b64decode(telemetry["image"])
        mph = float(telemetry["speed"].replace(",", "."))  # many PCs write 12,5
        steering = self.steering(jpeg, mph)
        if self.folder:
            name = f"{datetime.now():%Y_%m_%d_%H_%M_%S_%f}"[:-3]
            (self.folder / f"{name}.jpg").write_bytes(jpeg)
        controls = {"steering_angle": steering, "throttle": self.throttle(mph, steering)}
        # Those PCs also read 0.25 as 25, which is full lock. They all read 2500E-4 rightly.
        texts = {name: f"{round(value * 10_000)}E-4" for name, value in controls.items()}
        return "42" + json.dumps(["steer", texts], separators=(",", ":"))

    def steering(self, jpeg: bytes, mph: float) -> float:
        """The model crops and scales the frame itself. A few models take the speed as well."""
        frame = np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB"), np.float32)[None]
        given = [frame, np.array([[mph]])] if len(self.model.inputs) > 1 else frame
        return float(np.nan_to_num(self.model.predict_on_batch(given)).clip(-1, 1).item())

    def throttle(self, mph: float, steering: float) -> float:
        sharpness = max(0.0, abs(steering) - 0.2) / 0.8
        too_slow = self.top_mph * (1 - sharpness / 2) - mph  # half as fast at full lock
        self.steady_throttle = min(max(self.steady_throttle + 0.003 * too_slow, 0.0), 0.8)
        return min(max(self.steady_throttle + 0.12 * too_slow, -0.2), 1.0)


async def newest_frame(simulator: ServerConnection) -> dict | None:
    """Older ones that wait go unanswered, or every reply would be late. None after a silence."""
    newest = None
    with contextlib.suppress(TimeoutError):
        while True:
            async with asyncio.timeout(0 if newest else 1):
                message = await simulator.recv(decode=True)
            if message == "2":
                await simulator.send("3")
            elif message.startswith('42["telemetry"'):
                newest = message
    return json.loads(newest[2:])[1] if newest else None


async def run(model: keras.Model, options: argparse.Namespace) -> None:
    async def drive(simulator: ServerConnection) -> None:
        print("The simulator has connected.", flush=True)
        car = Car(model, options.speed, options.folder)
        with contextlib.suppress(ConnectionClosed):
            await simulator.send(HELLO)
            await simulator.send("40")  # it never asks to join, so it is told that it has
            while True:
                await simulator.send(car.reply(await newest_frame(simulator)))

    # A web page would send an Origin, and the simulator sends none.
    async with serve(drive, options.host, options.port, origins=[None], ping_interval=None) as door:
        port = next(iter(door.sockets)).getsockname()[1]
        print(f"Listening on port {port}. Choose Autonomous Mode in the simulator.", flush=True)
        await door.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description="Steer the Udacity simulator.")
    parser.add_argument("model", type=Path, nargs="?", default=Path(__file__).with_name("model.h5"))
    parser.add_argument("folder", type=Path, nargs="?", help="add each frame to this folder")
    parser.add_argument("--speed", type=float, default=15, help="in mph, on a straight")
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 inside Docker")
    parser.add_argument("--port", type=int, default=4567)
    options = parser.parse_args()
    if options.model.suffix not in (".h5", ".keras") or not options.model.is_file():
        parser.error(f"there is no model file {options.model}. Name it first, as in: model.h5 run1")
    try:
        if options.folder:
            options.folder.mkdir(parents=True, exist_ok=True)
        asyncio.run(run(keras.models.load_model(options.model, compile=False), options))
    except OSError as error:  # a damaged file, or another server has the port
        parser.error(str(error))
    except KeyboardInterrupt:
        print("Stopped.")


if __name__ == "__main__":
    main()
