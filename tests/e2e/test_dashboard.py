"""The page in a real browser, while the built-in simulator drives in real time."""

import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from drive.log.reader import open_recordings
from drive.sim.player import Player
from drive.wire.client import Client
from model import store
from tests.commands import until

BROWSER = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chrome"))), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")
OTHER = "<i>other&.keras"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def cockpit(serve, scene, browser, tmp_path):
    shutil.copy(store.shipped("steering"), tmp_path / "mine.keras")
    server = serve("mine.keras")
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda sent: sent.url.startswith((server.url, "data:")) or faults.append(sent)
    )
    page.goto(server.url)
    expect(page.locator("#sentence")).to_contain_text("click AUTONOMOUS MODE")
    player = Player(scene, lambda: Client(server.port), fast=False)
    player.patient = True
    threading.Thread(target=player.play, args=(9,), daemon=True).start()
    expect(page.locator("#driver")).to_have_text("MODEL")
    yield page, player, server
    player.stopping = True
    page.close()
    assert not faults


def test_taking_over_records_corrections(cockpit, tmp_path):
    page, _, server = cockpit
    page.click("#record")
    expect(page.locator("#rec")).to_be_visible()
    page.keyboard.down("ArrowRight")
    expect(page.locator("#steering-now")).to_have_text("+1.00")
    page.keyboard.up("ArrowRight")
    expect(page.locator("#driver")).to_have_text("MODEL")

    box = page.locator("#wheel").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 9)
    page.mouse.down()
    expect(page.locator("#steering-now")).to_have_text("-0.50")
    page.mouse.up()
    page.evaluate("navigator.getGamepads = () => [null, {axes: [-1], buttons: []}]; 0")
    expect(page.locator("#steering-now")).to_have_text("-1.00")
    page.click("#record")
    until(lambda: "Recorded" in server.log)

    (recording,) = open_recordings([tmp_path / "recordings"])
    corrections = recording.steering[~recording.by_model]
    assert recording.by_model.any()
    assert (corrections.min(), corrections.max()) == (-1, 1)
    assert ((corrections > 0.2) & (corrections < 0.8)).any()  # keys turn the wheel gradually
    server.stop()
    assert "Next: copycar fit recordings" in server.log
    expect(page.locator("#sentence")).to_have_text("The server has stopped.")


def test_controls_and_switching_models(cockpit, tmp_path):
    page, player, server = cockpit
    page.locator("#target").fill("8")
    expect(page.locator("#target-value")).to_have_text("8 mph")
    until(lambda: player.car.speed_mph > 3)
    page.click("#stop")
    until(lambda: player.car.speed_mph < 0.7, 30)
    page.click("#stop")
    until(lambda: player.car.speed_mph > 3)

    other = OTHER if os.name != "nt" else "other&.keras"
    shutil.copy(tmp_path / "mine.keras", tmp_path / other)
    (tmp_path / "cut.keras").write_bytes(b"PK")
    page.locator("#model").focus()
    page.select_option("#model", "cut.keras")
    expect(page.locator("#problem")).to_contain_text("Still driving with mine.keras")
    expect(page.locator("#model")).to_have_value("mine.keras")
    page.select_option("#model", other)
    until(lambda: f"Now driving with {other}" in server.log)
    expect(page.locator("#driver")).to_have_text("MODEL")
    expect(page.locator("#card")).to_contain_text("pursuit")

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
