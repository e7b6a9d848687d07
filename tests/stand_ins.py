"""Cheap stand-ins for a trained model and for a car, and a server in a thread of the test's."""

import contextlib
import json
import socket
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import requests
from onnx import TensorProto, helper, save

import copycar
from drive.car.state import Telemetry
from drive.car.units import MPS_PER_MPH
from drive.wire.client import Client
from model import store
from tests.commands import until


def fixed_model(path, steering):
    """An ONNX file that steers the same whatever it sees."""
    nodes = [
        helper.make_node("ReduceMax", ["frame"], ["brightest"], keepdims=0),
        helper.make_node("Sub", ["brightest", "brightest"], ["zero"]),
        helper.make_node("Add", ["zero", "fixed"], ["steering"]),
    ]
    graph = helper.make_graph(
        nodes,
        "fixed",
        [helper.make_tensor_value_info("frame", TensorProto.FLOAT, [1, 160, 320, 3])],
        [helper.make_tensor_value_info("steering", TensorProto.FLOAT, [1, 1])],
        [helper.make_tensor("fixed", TensorProto.FLOAT, [1, 1], [steering])],
    )
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


def with_scores(path, scores, **fields):
    """The shipped model, with other scores on its card."""
    with zipfile.ZipFile(store.shipped("steering")) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == store.CARD:
                content = json.dumps(json.loads(content) | {"scores": scores} | fields)
            new.writestr(name, content)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class StillCar:
    """Sends one picture over and over, reconnects as Unity does, and keeps the commands."""

    def __init__(self, port, jpeg, speed_mph=12.0):
        self.jpeg, self.speed_mph = jpeg, speed_mph
        self.manual = False  # W or S is held
        self.controls = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(port,), daemon=True)
        self._thread.start()

    def steers(self, steering):
        until(lambda: self.controls and self.controls[-1].steering == steering)

    def next_controls(self, count):
        seen = len(self.controls)
        until(lambda: len(self.controls) >= seen + count)
        return self.controls[seen:]

    def close(self):
        self._closing.set()
        self._thread.join()

    def _run(self, port):
        while not self._closing.wait(0.05):
            with contextlib.suppress(OSError), contextlib.closing(Client(port)) as client:
                self._exchange(client)

    def _exchange(self, client):
        while not self._closing.is_set():
            if event := client.event(0.2):
                if event[0] == "steer":
                    self.controls.append(client.control(event[1]))
                time.sleep(0.03)
                telemetry = (
                    None if self.manual else Telemetry(self.jpeg, self.speed_mph * MPS_PER_MPH)
                )
                client.send(client.message(telemetry))


class InThread:
    """`copycar.drive`, or another `function`, serving until its block ends. Then see `result`."""

    def __init__(self, *arguments, function="drive", **options):
        self.port, self._stop = free_port(), threading.Event()
        self.url = f"http://127.0.0.1:{self.port}/"
        self._pool = ThreadPoolExecutor(1)
        self.running = self._pool.submit(
            getattr(copycar, function), *arguments, port=self.port, stop=self._stop, **options
        )

    def __enter__(self):
        until(self._listening, 60)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        self.result = self.running.result()

    def _listening(self):
        if self.running.done():
            self.running.result()
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


def api(server, route, status=200, **body):
    """Ask as the page does."""
    reply = requests.post(f"{server.url}api/{route}", json=body, timeout=30)
    assert reply.status_code == status, reply.text
    return reply.json()
