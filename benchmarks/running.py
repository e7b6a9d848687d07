"""Start the commands that the benchmarks time."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from drive.car.units import MPS_PER_MPH
from drive.wire.client import Client

COPYCAR = [str(Path(sys.executable).with_name("copycar"))]
SPEED_MPS = 15 * MPS_PER_MPH  # in the telemetry that they are sent


def copycar(*words: object, check: bool = True) -> tuple[str, float]:
    """What it printed, and the seconds that it took."""
    began = time.perf_counter()
    done = subprocess.run([*COPYCAR, *map(str, words)], capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - began


def scores(*words: object) -> list[dict]:
    return json.loads(copycar("score", *words, "--json")[0])


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder to work in, with a cold cache."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COPYCAR_CACHE"] = folder
        yield Path(folder)


@contextlib.contextmanager
def server(*command: object, cwd: Path | None = None) -> Iterator[tuple[subprocess.Popen, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words, silent = [*map(str, command), "--port", str(port)], subprocess.DEVNULL
    with subprocess.Popen(words, cwd=cwd, stdout=silent, stderr=silent) as process:
        try:
            yield process, port
        finally:
            process.terminate()


def connect(port: int) -> Client:
    for _ in range(12_000):
        try:
            return Client(port)
        except ConnectionError:
            time.sleep(0.005)
    raise TimeoutError("the server did not start")


def ask(client: Client, message: list[bytes]) -> dict:
    client.send_fragments(message)
    for _ in range(10):
        event = client.event(10)
        if event and event[0] == "steer":
            return event[1]
    raise TimeoutError("a frame went unanswered")
