"""The server and its coach under a long drive and under abuse, on loopback. All of it ends."""

import contextlib
import random
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import psutil
import tyro

from benchmarks.running import COPYCAR, SPEED_MPS, ask, connect, scratch, server
from copycar.host.console import table
from drive.car.state import Telemetry
from drive.log.reader import open_recordings
from drive.sim.camera_pose import Body
from drive.sim.scene import Scene
from drive.sim.track_options import TrackOptions
from drive.wire.client import fragments
from model import frames as camera
from tests.bad_messages import bad_messages


def main(frames: int = 200_000, reconnects: int = 1000, malformed: int = 10_000) -> None:
    """It stops with an error if a frame goes unanswered or the steering ever changes."""
    scene, rows = Scene(0, TrackOptions()), []
    jpeg = camera.encode(scene.view(Body(scene.track.pose_at(50, 1.0), 50)))
    with scratch() as home, server(*COPYCAR, "drive", "--coach", cwd=home) as (process, port):
        healthy = connect(port)
        message = fragments(healthy.message(Telemetry(jpeg, SPEED_MPS)))
        steering = ask(healthy, message)["steering_angle"]

        def drive(client, count: int) -> None:
            for _ in range(count):
                if ask(client, message)["steering_angle"] != steering:
                    raise AssertionError("the same frame got other steering")

        def reconnect() -> None:
            for _ in range(reconnects):
                with contextlib.closing(connect(port)) as client:
                    drive(client, 1)
                drive(healthy, 1)

        @contextlib.contextmanager
        def stage(name: str):
            began = time.perf_counter()
            yield
            memory_mb = psutil.Process(process.pid).memory_info().rss / 1e6
            rows.append([name, f"{time.perf_counter() - began:.1f}", f"{memory_mb:.1f}"])

        for count in (frames // 100, frames - frames // 100):
            with stage(f"{count:,} frames"):
                drive(healthy, count)
        with stage(f"{reconnects:,} reconnects"):
            reconnect()
        with stage(f"{reconnects:,} reconnects that leave their sockets open"):
            stale: deque = deque(maxlen=200)  # well past the server's limit
            for _ in range(reconnects):
                stale.append(connect(port))
                drive(healthy, 1)
        with stage(f"{malformed:,} malformed messages"):
            noisy, junk = connect(port), [fragments(text) for text in bad_messages(jpeg)]
            for _ in range(malformed // 10):
                for parts in random.choices(junk, k=10):
                    noisy.send_fragments(parts)
                while noisy.event(0):
                    pass
                drive(healthy, 1)
        with stage("the same reconnects again, half a minute later"):
            for _ in range(300):  # Engine.IO keeps a timer for each connection for 25 s
                drive(healthy, 1)
                time.sleep(0.1)
            reconnect()
    with scratch() as folder:
        with (
            server(*COPYCAR, "drive", "shipped", folder, "--coach") as (process, port),
            ThreadPoolExecutor(8) as pool,
            stage("8 cars, 500 frames each, recording"),
        ):
            list(pool.map(lambda _: drive(connect(port), 500), range(8)))
        recorded = [len(recording) for recording in open_recordings([folder])]
    print(table(["Stage", "Seconds", "Server MB"], rows))
    print("Rows in each car's recording:", recorded)


if __name__ == "__main__":
    tyro.cli(main)
