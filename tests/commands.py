"""Run copycar as a user does."""

import contextlib
import re
import subprocess
import sys
import threading
import time

import pytest

from drive.car.state import Telemetry
from drive.car.units import MPS_PER_MPH, mph
from drive.control import drivers
from drive.control.pilot import Pilot
from drive.wire.client import Client
from model import runtime
from tests.processes import WINDOWS, kill, press_ctrl_c, start

COPYCAR = [sys.executable, "-P", "-m", "copycar"]


def copycar(*words, code=0, through=(), **options):
    command = [*through, *COPYCAR, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def limited(name, most):
    """A `preexec_fn` that lowers one of the child's resource limits."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(getattr(resource, name), (most, most))


def capped(name, most):
    """As `limited`, for a test that still shows something on Windows, which has no such limits."""
    return None if WINDOWS else limited(name, most)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Served:
    def __init__(self, process):
        self.process, self.lines, self.clients = process, [], []
        self.reading = threading.Event()
        self.reading.set()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        until(lambda: "Dashboard:" in self.log or process.poll() is not None, 120)
        assert process.poll() is None, self.log
        self.url = re.search(r"Dashboard: (\S+)", self.log)[1]
        self.port = int(re.search(r":(\d+)/", self.url)[1])

    def _read(self):
        for line in self.process.stderr:
            self.lines.append(line)
            self.reading.wait()

    @property
    def log(self):
        return "".join(self.lines)

    def client(self, locale="en"):
        self.clients.append(Client(self.port, locale=locale))
        return self.clients[-1]

    def stop(self):
        """What it printed on stdout."""
        self.reading.set()
        press_ctrl_c(self.process) if WINDOWS else self.process.terminate()
        self.process.wait(20)
        self._reader.join(5)
        return self.process.stdout.read()


@contextlib.contextmanager
def serving(*words, port=0, **options):
    with start(*COPYCAR, "drive", *words, "--port", port, **options) as process:
        try:
            served = Served(process)
            yield served
            for client in served.clients:
                client.socket.close()
        finally:
            kill(process)


def steer_reply(client):
    """The next command, as the simulator reads it. The watchdog's requests are passed over."""
    for _ in range(8):
        name, fields = client.event(5)
        if name == "steer":
            return client.control(fields)
    raise AssertionError("no steer came")


def ask(client, jpeg, speed_mph=10.0, time_s=None):
    client.send(client.message(Telemetry(jpeg, speed_mph * MPS_PER_MPH, time_s=time_s)))
    return steer_reply(client)


def answers(client, sent):
    """The steering and throttle for each of some telemetry."""
    controls = [ask(client, one.jpeg, mph(one.speed_mps), one.time_s) for one in sent]
    return [(control.steering, control.throttle) for control in controls]


def of_a_lone_pilot(sent):
    """What `answers` should be, from the shipped model at 15 mph with no other car about."""
    pilot, driver = Pilot(), drivers.of_network(runtime.load(None, "steering"))
    controls = [pilot.decide(one, 0.0, driver, 15 * MPS_PER_MPH).control for one in sent]
    return [pytest.approx((control.steering, control.throttle), abs=1e-3) for control in controls]


def quiet_events(client, seconds=0.2):
    return list(iter(lambda: client.event(seconds), None))


def keep_state_in(folder, monkeypatch):
    """What copycar remembers for a user, in this process and in the commands that it starts."""
    for name in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
