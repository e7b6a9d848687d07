"""Round trip, launch to first command and memory: the stock design beside ours."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import requests
import tyro

from benchmarks.running import COPYCAR, SPEED_MPS, ask, connect, copycar, scratch, server
from copycar.host.console import table
from drive.car.state import Telemetry
from drive.log.reader import open_recordings
from drive.wire.client import fragments
from model import frames, store

HZ = 60
COLUMNS = ["p50 ms", "p99 ms", "Worst ms", "Start s", "Memory MB"]

Beside = Callable[[int], contextlib.AbstractContextManager]  # what goes on meanwhile, given a port


def measure(
    command: list, jpegs: list[bytes], cwd: Path, beside: Beside = contextlib.nullcontext
) -> list[float]:
    began = time.perf_counter()
    with server(*command, cwd=cwd) as (process, port):
        with contextlib.closing(connect(port)) as first:
            ask(first, fragments(first.message(Telemetry(jpegs[0], SPEED_MPS))))
        start_s, trips_ms = time.perf_counter() - began, []
        with beside(port), contextlib.closing(connect(port)) as client:
            ask(client, fragments(client.message(Telemetry(jpegs[0], SPEED_MPS))))
            for jpeg in jpegs:
                message = fragments(client.message(Telemetry(jpeg, SPEED_MPS)))
                began = time.perf_counter()
                ask(client, message)
                trips_ms.append(1000 * (time.perf_counter() - began))
                time.sleep(max(0, 1 / HZ - trips_ms[-1] / 1000))
        memory_mb = psutil.Process(process.pid).memory_info().rss / 1e6
        return [*np.percentile(trips_ms, [50, 99, 100]), start_s, memory_mb]


@contextlib.contextmanager
def _page_open(port: int) -> Iterator[None]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # With no GPU, Chromium would otherwise emulate one on the cores being measured.
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-gpu"]}
        page = playwright.chromium.launch(**options).new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.wait_for_selector("#rec:visible")
        time.sleep(2)
        yield


@contextlib.contextmanager
def _training(port: int) -> Iterator[None]:
    """From the page, on the recording `laps`, and past its first epoch."""

    def training() -> dict:
        return requests.post(f"http://127.0.0.1:{port}/api/tick", json={}).json()["training"]

    asked = {"recordings": ["laps"]}
    requests.post(f"http://127.0.0.1:{port}/api/train", json=asked).raise_for_status()
    while not training()["epoch"] and training()["stage"] == "running":
        time.sleep(0.2)
    yield
    if training()["stage"] != "running":
        sys.exit("Training ended before the frames did. Give a longer recording.")


def main(
    recording: Path,
    /,
    model: Path | None = None,
    rounds: int = 5,
    count: int = 300,
    more: bool = False,
) -> None:
    """Each round starts every server afresh. Figures, and ratios within a round, are medians.

    Args:
        recording: Its frames are sent, 60 a second.
        model: Without one, the shipped model.
        rounds: How many paired runs.
        count: Frames for each server in a round. The stock one gets a third of them.
        more: Also with PilotNet, with the page open, and while the page trains a model.
    """
    (opened, *_) = open_recordings([recording])
    jpegs = [frames.load(path) for path in opened.images[:count, 0]]
    ours = [*COPYCAR, "drive", (model or store.shipped("steering")).resolve()]
    with scratch() as folder:
        pilotnet, run = folder / "pilotnet.keras", partial(measure, jpegs=jpegs, cwd=folder)
        copycar("fit", recording, "--recipe", "pilotnet", "--epochs", 1, "--out", pilotnet)
        stock = [sys.executable, Path(__file__).with_name("stock_server.py"), pilotnet]
        servers = {
            "stock, PilotNet": partial(run, stock, jpegs=jpegs[: count // 3]),
            "copycar": partial(run, ours),
            "copycar, coach": partial(run, [*ours, "--coach"]),
        }
        if more:
            shutil.copytree(opened.path.parent, folder / "laps")
            servers |= {
                "copycar, PilotNet": partial(run, [*COPYCAR, "drive", pilotnet]),
                "copycar, PilotNet, coach": partial(run, [*COPYCAR, "drive", pilotnet, "--coach"]),
                "copycar, page open, recording": partial(run, [*ours, "run"], beside=_page_open),
                "copycar, while training": partial(run, ours, beside=_training),
            }
        runs = np.array([[one() for one in servers.values()] for _ in range(rounds)])
    medians, ratios = np.median(runs, axis=0), np.median(runs[:, :1] / runs, axis=0)
    rows = [
        [name, *(f"{value:.3g} ({ratio:.3g}x)" for value, ratio in zip(*pair, strict=True))]
        for name, *pair in zip(servers, medians, ratios, strict=True)
    ]
    print(table(["Server", *COLUMNS], rows))


if __name__ == "__main__":
    tyro.cli(main)
