"""Round trip, launch to first command and memory: ours, the stock design and a bare loop."""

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
    command: list,
    jpegs: list[bytes],
    cwd: Path,
    beside: Beside = contextlib.nullcontext,
    one_write: bool = False,
) -> list[float]:
    """With `one_write`, no part of a frame can wait for a delayed ACK."""
    began = time.perf_counter()
    with server(*command, cwd=cwd) as (process, port):
        with contextlib.closing(connect(port)) as first:
            ask(first, fragments(first.message(Telemetry(jpegs[0], SPEED_MPS))))
        start_s, trips_ms = time.perf_counter() - began, []
        with beside(port), contextlib.closing(connect(port)) as client:
            ask(client, fragments(client.message(Telemetry(jpegs[0], SPEED_MPS))))
            for jpeg in jpegs:
                message = fragments(client.message(Telemetry(jpeg, SPEED_MPS)))
                message = [b"".join(message)] if one_write else message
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
        with page.expect_response("**/api/tick"):
            page.goto(f"http://127.0.0.1:{port}/")
        time.sleep(1)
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


def _script(name: str, model: Path) -> list:
    return [sys.executable, Path(__file__).with_name(f"{name}_server.py"), model]


def _tables(runs: dict[str, np.ndarray], bare_of: dict[str, str]) -> str:
    """`runs` has a row of `COLUMNS` for each round, and `bare_of` names a server's bare loop."""
    best_stock = np.min([runs[name] for name in runs if name.startswith("stock")], axis=(0, 1))
    figures, ratios = [], []
    for name, rounds in runs.items():
        cells = [f"{value:.3g}" for value in np.median(rounds, axis=0)]
        if name.startswith("copycar"):
            least = best_stock / rounds.max(axis=0)
            cells = [f"{cell} ({ratio:.3g}x)" for cell, ratio in zip(cells, least, strict=True)]
        figures.append([name, *cells])
        if name in bare_of:
            times = np.percentile(rounds[:, 0] / runs[bare_of[name]][:, 0], [50, 0, 100])
            ratios.append([name, *(f"{one:.2f}" for one in times)])
    return (
        f"{table(['Server', *COLUMNS], figures)}\n"
        "In brackets, the least kind ratio: the stock design's best round over our worst.\n\n"
        f"{table(['p50 over the bare loop', 'Median round', 'Best', 'Worst'], ratios)}"
    )


def main(
    recording: Path,
    /,
    model: Path | None = None,
    rounds: int = 5,
    count: int = 300,
    more: bool = False,
) -> None:
    """Each round starts every server afresh. Figures are medians over the rounds.

    The stock design waits 40 ms for a delayed ACK in some runs and not in others. So it is also
    sent each frame in one write, which spares it that wait.

    Args:
        recording: Its frames are sent, 60 a second.
        model: One to time as well as the shipped model.
        rounds: How many paired runs.
        count: Frames for each server in a round. The stock one gets a fifth of them.
        more: Also with PilotNet, while recording, and while the page trains a model.
    """
    (opened, *_) = open_recordings([recording])
    jpegs = [frames.load(path) for path in opened.images[:count, 0]]
    models = {"shipped": store.shipped("steering")} | ({model.name: model} if model else {})
    ours = [*COPYCAR, "drive", models["shipped"]]
    with scratch() as folder:
        pilotnet, run = folder / "pilotnet.keras", partial(measure, jpegs=jpegs, cwd=folder)
        copycar("fit", recording, "--recipe", "pilotnet", "--epochs", 1, "--out", pilotnet)
        stock = partial(run, _script("stock", pilotnet), jpegs=jpegs[: count // 5])
        servers = {"stock, PilotNet": stock, "stock, one write": partial(stock, one_write=True)}
        bare_of = {}
        for name, path in (models | ({"PilotNet": pilotnet} if more else {})).items():
            bare, alone = f"bare loop, {name}", f"copycar, {name}"
            watched, drive = f"{alone}, page open", [*COPYCAR, "drive", path.resolve()]
            servers[alone] = partial(run, drive)
            servers[bare] = partial(run, _script("bare", path.resolve()))
            servers[watched] = partial(run, drive, beside=_page_open)
            bare_of |= {alone: bare, watched: bare}
        servers["copycar, coach"] = partial(run, [*ours, "--coach"])
        if more:
            shutil.copytree(opened.path.parent, folder / "laps")
            servers |= {
                "copycar, PilotNet, coach": partial(run, [*COPYCAR, "drive", pilotnet, "--coach"]),
                "copycar, page open, recording": partial(run, [*ours, "run"], beside=_page_open),
                "copycar, while training": partial(run, ours, beside=_training),
            }
        runs = np.array([[one() for one in servers.values()] for _ in range(rounds)])
    print(_tables(dict(zip(servers, runs.swapaxes(0, 1), strict=True)), bare_of))


if __name__ == "__main__":
    tyro.cli(main)
