"""The page in a real browser."""

import base64
import contextlib
import math
import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.crashes import CarelessDriver
from drive.log.reader import as_logged, open_recordings
from model import runtime, store
from model.rig import read_rig
from tests.commands import until
from tests.processes import kill, python_of
from tests.stand_ins import InThread, StillCar, api, fixed_model, free_port, with_scores

BROWSER = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chrome"))), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")
SMALL_MODEL = Path(__file__).parents[1] / "released" / "format-1" / "steering.keras"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 657}},  # 768, less the browser's own bars
    "upright": PHONE,
    "sideways": PHONE | {"viewport": {"width": 740, "height": 320}},
}
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and load nothing from elsewhere."""
    pages, faults = [], []

    def open_page(url, **options):
        own = (url.partition("#")[0], "data:")
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def car_at(jpeg):
    with contextlib.ExitStack() as stack:
        yield lambda port: stack.enter_context(contextlib.closing(StillCar(port, jpeg)))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It serves models/mine.onnx, which steers 0.125."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with InThread(fixed_model("models/mine.onnx", 0.125)) as running:
        yield running


@pytest.fixture
def car(server, car_at):
    still = car_at(server.port)
    yield still
    still.close()  # or the server would wait for it to slow down


@pytest.fixture
def page(server, car, visit):
    opened = visit(server.url)
    expect(opened.locator("#driver")).to_have_text("models/mine.onnx")
    return opened


def row_of(page, name):
    return page.locator("#workshop li").filter(has=page.get_by_text(name, exact=True))


def choose_model(page, name):
    page.click("#tab-models")
    row_of(page, name).get_by_role("button").click()


def drag(page, points):
    """Move a finger through the points. Returns a function that lifts it."""
    touch = partial(page.context.new_cdp_session(page).send, "Input.dispatchTouchEvent")
    for at, (x, y) in enumerate(points):
        touch({"type": "touchMove" if at else "touchStart", "touchPoints": [{"x": x, "y": y}]})
        page.wait_for_timeout(50)
    return partial(touch, {"type": "touchEnd", "touchPoints": []})


def in_sight(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.98)


def test_keys_mouse_and_gamepad_steer_and_are_recorded(page, car, tmp_path):
    page.click("#record")
    expect(page.locator("#rec")).to_be_visible()
    page.keyboard.down("ArrowRight")
    car.steers(1)
    page.keyboard.up("ArrowRight")
    car.steers(0.125)

    box = page.locator("#wheel").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 9)
    page.mouse.down()
    car.steers(pytest.approx(-0.5, abs=0.01))
    page.mouse.up()
    car.steers(0.125)

    page.evaluate(
        "window.pad = {axes: [0], buttons: [{}]}; navigator.getGamepads = () => [null, pad]"
    )
    for stick, held, steering in ((-0.56, 0, -0.5), (0.05, 1, 0), (-1, 0, -1), (0.05, 0, 0.125)):
        page.evaluate(f"pad.axes[0] = {stick}; pad.buttons[0].pressed = {held}")
        car.steers(steering)

    page.click("#record")
    expect(page.locator("#recording")).to_contain_text("Saved")
    expect(page.locator("#recordings")).to_contain_text("by a person")
    (recording,) = open_recordings([tmp_path / "recordings"])
    expect(page.locator("#recording")).to_contain_text(f"in recordings/{recording.name}.")
    corrections = recording.steering[~recording.by_model]
    assert recording.by_model.any()
    assert (corrections.min(), corrections.max()) == (-1, 1)
    assert ((corrections > 0.2) & (corrections < 0.8)).any()  # keys turn the wheel gradually


def test_arrow_keys_steer_whatever_was_clicked_last(page, server, car):
    for clicked in ("#tab-models", "#models summary >> nth=0", "label[for=target]", "#tab-train"):
        page.click(clicked)
        page.keyboard.down("ArrowLeft")
        until(lambda: car.controls[-1].steering < 0)
        page.keyboard.up("ArrowLeft")
        page.keyboard.press("ArrowUp")
        car.steers(0.125)
    news = api(server, "tick")
    assert (news["target_mph"], news["model"]["name"]) == (15, "models/mine.onnx")
    page.focus("#target")  # as by the Tab key
    page.keyboard.press("ArrowUp")
    expect(page.locator("#target-value")).to_have_text("16 mph")
    api(server, "control", target_mph=5)  # from another page, while the slider has the focus
    expect(page.locator("#target")).to_have_value("5")


def test_a_worse_model_is_marked_and_shows_every_score(page, tmp_path):
    def scores(before, after):
        return {
            when: {"interventions": count, "km": 0.8, "offset_m": 0.3}
            for when, count in (("before", before), ("after", after))
        }

    trials = {"new section": scores(3, 0), "old data": scores(0, 9), "worse": ["old data"]}
    with_scores(tmp_path / "tuned.keras", trials, format=1)
    with_scores(tmp_path / "odd.keras", {"km": math.nan, "verdict": [7]})
    page.click("#tab-models")
    tuned = row_of(page, "tuned.keras")
    expect(tuned.locator(".grade")).to_have_text("WORSE")
    tuned.locator("summary").click()
    expect(tuned.locator("tr", has_text="Old data")).to_contain_text("9 interventions")
    expect(tuned.locator("tr", has_text="New section")).to_contain_text("trained on")
    expect(row_of(page, "odd.keras")).to_be_visible()


def test_a_verdict_ends_with_the_place_to_record_and_noise_gets_no_colour(page, jpeg, tmp_path):
    before, after = ({"interventions": count, "offset_m": 0.3} for count in (10, 11))
    trial = {"name": "track 4", "km": 1, "trained_on": True, "before": before, "after": after}
    verdict = {
        "grade": "bad",
        "text": "It strays. Record that place.",
        "next": "Record that place.",
    }
    verdict |= {"worse": [], "trials": [trial | {"change": "level"}]}
    picture = {"place": "<b>412 m</b> along track 4", "jpeg": base64.b64encode(jpeg).decode()}
    with_scores(tmp_path / "tuned.keras", {"verdict": verdict, "pictures": [picture]})
    page.click("#tab-models")
    tuned = row_of(page, "tuned.keras")
    expect(tuned.locator("summary")).to_contain_text(
        store.read(tmp_path / "tuned.keras").card.origin
    )
    tuned.locator("summary").click()
    expect(tuned.locator(".words")).to_have_text(["It strays.", "Record that place."])
    expect(tuned.locator("figcaption")).to_have_text(picture["place"])
    expect(tuned.locator("img")).to_have_js_property("naturalWidth", 320)
    expect(tuned.locator("td.worse, td.better")).to_have_count(0)


def test_a_recording_that_cannot_start_or_that_stops_says_so(page, car, tmp_path):
    (tmp_path / "recordings").write_text("a file in the folder's place")
    page.click("#record")
    expect(page.locator("#recording-problem")).to_contain_text("cannot write into")
    expect(page.locator("#rec")).to_be_hidden()

    (tmp_path / "recordings").unlink()
    page.click("#record")
    expect(page.locator("#recording")).to_contain_text("in recordings/run-")
    expect(page.locator("#recording-problem")).to_be_hidden()
    (tmp_path / "recordings").rename(tmp_path / "unplugged")
    expect(page.locator("#recording-problem")).to_contain_text("Recording stopped")
    expect(page.locator("#recording-problem")).to_contain_text("moved or deleted")
    expect(page.locator("#recording-problem")).not_to_contain_text("Errno")
    expect(page.locator("#record")).to_have_text("Record")
    assert car.next_controls(2)


def test_the_list_follows_the_disk_and_an_overwritten_model_is_reloaded(page, car, tmp_path):
    odd = "<i>other&.onnx" if os.name != "nt" else "other&.onnx"
    fixed_model(tmp_path / odd, -0.25)  # where `fit --out NAME` writes, and not beside the model
    (tmp_path / "cut.keras").write_bytes(b"PK")
    choose_model(page, "cut.keras")
    expect(page.locator("#problem")).to_contain_text("Still driving with models/mine.onnx")
    (tmp_path / "cut.keras").unlink()
    expect(row_of(page, "cut.keras")).to_have_count(0)

    choose_model(page, odd)
    car.steers(-0.25)
    expect(page.locator("#problem")).to_be_hidden()
    fixed_model(tmp_path / odd, 0.5)
    car.steers(0.5)
    page.get_by_role("button", name="Go back").click()
    car.steers(0.125)


def test_a_model_that_loads_slowly_is_not_current_and_yields_to_a_later_choice(
    page, car, monkeypatch
):
    converted, ended, load = threading.Event(), threading.Event(), runtime.load

    def slowly(path, kind):
        if path.name != "slow.onnx":
            return load(path, kind)
        converted.wait(60)
        network = load(path, kind)
        ended.set()
        return network

    monkeypatch.setattr(runtime, "load", slowly)
    fixed_model("slow.onnx", 0.75)
    fixed_model("quick.onnx", -0.25)
    choose_model(page, "slow.onnx")
    expect(row_of(page, "slow.onnx").get_by_role("button")).to_have_text("Loading…")
    expect(page.locator("#models [aria-current=true]")).to_contain_text("models/mine.onnx")
    choose_model(page, "quick.onnx")
    car.steers(-0.25)
    converted.set()
    assert ended.wait(20)
    assert {control.steering for control in car.next_controls(5)} == {-0.25}


def test_a_lost_server_is_shown_as_lost_and_its_successor_keeps_stop(serve, car_at, visit):
    server = serve("shipped", "run", "--speed", 60, port=free_port())
    car, page = car_at(server.port), visit(server.url)
    expect(page.locator("#rec")).to_be_visible()
    expect(page.locator("#speed-now")).to_have_text("12.0 mph")
    expect(page.locator("#target-value")).to_have_text("30 mph")

    python_of(server.process).suspend()
    expect(page.locator("#sentence")).to_have_text("The server is not answering.")
    expect(page.locator("#rec")).to_be_hidden()
    expect(page.locator("#speedometer")).to_be_hidden()
    expect(page.locator("#speed-now")).not_to_contain_text("mph")
    expect(page.locator("#stop")).to_be_disabled()
    python_of(server.process).resume()
    page.click("#stop")
    expect(page.locator("#sentence")).to_have_text("Connected: stopped.")

    kill(server.process)
    expect(page.locator("#sentence")).to_have_text("The server has stopped.")
    car.speed_mph, seen = 0, len(car.controls)  # Stop has brought it to rest
    serve(port=server.port)
    expect(page.locator("#notice")).to_contain_text("Stop is on. The recording that was")
    expect(page.locator("#sentence")).to_have_text("Connected: stopped.")
    expect(page.get_by_text("The server has stopped.")).to_have_count(0)
    car.next_controls(2)
    assert {control.throttle for control in car.controls[seen:]} == {0}


def test_after_a_restart_a_target_of_0_holds_and_what_changed_is_named(
    serve, car_at, visit, tmp_path
):
    fixed_model(tmp_path / "other.onnx", 0.25)
    server = serve(port=free_port())
    page = visit(server.url)
    choose_model(page, "other.onnx")
    expect(page.locator("#models [aria-current=true]")).to_contain_text("other.onnx")
    page.locator("#target").fill("0")
    page.click("#coach")
    expect(page.locator("#coach")).to_be_checked()
    expect(page.locator("#target-value")).to_have_text("0 mph")
    kill(server.process)
    server.process.wait()
    car = car_at(server.port)
    car.speed_mph = 0
    serve(port=server.port)
    expect(page.locator("#notice")).to_have_text(
        "The server was restarted. Stop is on. The target speed is now 15 mph, not 0 mph. "
        "The coach is now off, not on. The model is now shipped, not other.onnx."
    )
    car.next_controls(5)
    assert max(control.throttle for control in car.controls) <= 0
    page.get_by_role("button", name="Go", exact=True).click()
    until(lambda: car.controls[-1].throttle > 0)


def test_a_second_click_or_a_held_key_does_not_undo_stop(page, server):
    sent = []
    page.on("request", lambda one: one.url.endswith("control") and sent.append(one.post_data_json))
    page.clock.set_fixed_time(0)
    page.click("#stop")
    expect(page.locator("#stop")).to_have_text("Go")
    page.click("#stop")
    page.keyboard.press("Enter")
    page.clock.set_fixed_time(2)
    assert api(server, "tick")["stopped"]
    page.click("#stop")
    expect(page.locator("#stop")).to_have_text("Stop")
    page.dblclick("#record", delay=150)
    expect(page.locator("#rec")).to_be_visible()
    assert sent == [{"stopped": True}, {"stopped": False}, {"recording": True}]


def test_another_sites_image_opens_no_session_and_its_link_opens_the_page(
    server, browser, tmp_path
):
    (tmp_path / "index.html").write_text(
        f'<img src="{server.url}socket.io/?EIO=4&transport=polling"><a href="{server.url}">Open</a>'
    )
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}/")
        site.shutdown()
        page.click("a")
        expect(page.locator("#sentence")).to_contain_text("Waiting: open the simulator")


def test_a_new_token_in_the_same_tab_is_read(serve, visit):
    server = serve("--host", "0.0.0.0")
    page = visit(server.url.partition("#")[0] + "#token=old")
    expect(page.locator("#sentence")).to_contain_text("whole address")
    page.goto(server.url)
    expect(page.locator("#sentence")).to_contain_text("click AUTONOMOUS MODE")


@pytest.mark.slow
def test_a_demo_shows_departures_as_they_happen_and_ends_on_its_result(
    visit, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = {"function": "demo", "keep_driving": True, "browser": False, "track": 2, "speed": 25}
    with InThread(fixed_model("swerves.onnx", 0.5), **options) as demo:
        page = visit(demo.url)
        expect(page.locator("#flash")).to_contain_text("Left the road at")
        expect(page.locator("#lap-text")).to_contain_text("departure")
    expect(page.locator("#farewell-title")).to_contain_text("It left the road")
    page.wait_for_timeout(600)  # by when it has found that the server has gone
    expect(page.locator("#sentence")).to_have_text("The server has finished.")
    expect(page.locator("#to-try")).to_contain_text(
        "copycar demo swerves.onnx --speed 25 --track 2"
    )
    expect(page.locator("#to-try")).not_to_contain_text("copycar drive")


@pytest.mark.slow
def test_a_demo_waits_through_a_long_stop_and_ends_on_a_clean_lap(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with InThread(function="demo", fast=True) as demo:
        api(demo, "control", stopped=True)
        page = visit(demo.url)
        samples, news = 0, {"now": 0}
        while samples < 25 * 15:  # 25 s of the simulator's time, at least
            news = api(demo, "tick", since=news["now"])
            samples += len(news.get("samples", ()))
            page.wait_for_timeout(100)
        expect(page.locator("#keep-driving")).to_be_visible()
        page.get_by_role("button", name="Go", exact=True).click()
        expect(page.locator("#farewell-title")).to_have_text("A clean lap", timeout=90_000)
    assert demo.result.clean
    expect(page.locator("#to-try")).to_contain_text("copycar drive")


def test_the_coach_is_switched_on_and_its_rescues_are_ready_to_train_on(
    visit, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = {"function": "demo", "keep_driving": True, "browser": False}
    with InThread(fixed_model("drifts.onnx", 0.2), **options) as demo:
        page = visit(demo.url)
        page.click("#coach")
        expect(page.locator("#offset")).to_contain_text("of the centre")
        expect(page.locator("#rescues")).to_contain_text("around rescues are saved")
        expect(page.locator("#to-train")).to_have_text("Train on 1 recording…")
        page.click("#coach")
        expect(page.locator("#coach-panel")).to_be_hidden()
        expect(page.locator("#recordings")).to_contain_text("around rescues")
        expect(page.locator("#share")).to_contain_text("Coach steered")
        choose_model(page, "shipped")
        expect(page.locator("#share")).to_be_hidden()
        assert len(until(lambda: api(demo, "tick").get("frame", {}).get("road"))) == 3
    expect(page.locator("#farewell-lines")).to_contain_text("The coach steered")


def test_on_a_phone(server, car, visit):
    page = visit(server.url, **PHONE)
    expect(page.locator("#speedometer")).to_have_text("12.0 mph")
    expect(page.locator("#speedometer")).to_be_in_viewport()
    assert page.locator("#target").bounding_box()["height"] >= 44
    picture = page.locator("#camera").bounding_box()
    lift = drag(page, [(x, 150) for x in range(180, 300, 20)])
    expect(page.locator("#driver")).to_have_text("YOU")
    assert page.locator("#camera").bounding_box() == picture
    lift()
    car.steers(0.125)

    seen = len(car.controls)
    drag(page, [(300, y) for y in range(200, 60, -20)])()
    assert page.evaluate("scrollY") > 50
    assert {control.steering for control in car.controls[seen:]} == {0.125}
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_status_line_says_who_is_really_driving(page, server, car, visit):
    watcher = visit(server.url)
    page.keyboard.down("d")
    expect(page.locator("#sentence")).to_have_text("Connected: you are steering.")
    expect(watcher.locator("#sentence")).to_contain_text("someone is steering from another page")
    page.keyboard.up("d")
    watcher.close()

    car.manual = True
    expect(page.locator("#sentence")).to_contain_text("W or S is held")
    expect(page.locator("#speedometer")).to_be_hidden()
    car.manual = False
    expect(page.locator("#sentence")).to_have_text("Connected: driving.")
    page.locator("#target").fill("0")
    expect(page.locator("#sentence")).to_have_text("Connected: stopped, as the target speed is 0.")


def test_a_second_recording_shows_its_own_folder(car_at, visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with InThread(None, "run") as server:
        car, page = car_at(server.port), visit(server.url)
        expect(page.locator("#recording")).to_contain_text("in run.")
        page.click("#record")
        expect(page.locator("#record")).to_have_text("Record")
        page.click("#record")
        expect(page.locator("#recording")).to_contain_text("in run/run-2.")
        command = api(server, "command", recordings=["run"])["command"]
        car.close()
    assert "driving_log.csv" in command  # the folder would bring run-2 with it


def test_scrubbing_and_leaving_a_stretch_out(page, recording, tmp_path):
    laps = shutil.copytree(recording, tmp_path / "laps")
    files, (logged,) = sorted(laps.rglob("*")), as_logged([laps])
    row_of(page, "laps").get_by_role("button", name="Review").click()
    page.locator("#scrub").fill("40")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#review-row")).to_contain_text(
        f"Row 41: steering {logged.steering[41]:+.2f}"
    )
    page.click("#mark")
    page.locator("#scrub").fill("10")
    page.get_by_role("button", name="Leave out rows 10 to 41").click()
    expect(page.locator("#skips")).to_contain_text("32 rows")
    assert open_recordings([laps])[0].rows[9:11].tolist() == [9, 42]
    assert sorted(laps.rglob("*")) == sorted([*files, laps / "skip.txt"])
    expect(row_of(page, "laps")).to_contain_text("32 left out")

    page.get_by_role("button", name="Put back").click()
    expect(page.locator("#skips li")).to_have_count(0)
    assert len(open_recordings([laps])[0]) == len(logged)


@pytest.mark.slow
def test_training_its_verdict_and_driving_the_new_model(page, car, recording, tmp_path):
    shutil.copytree(recording, tmp_path / "recordings" / "corner")
    shutil.copy(SMALL_MODEL, tmp_path / "lake.keras")
    choose_model(page, "lake.keras")
    page.click("#tab-recordings")
    row_of(page, "recordings/corner").get_by_role("checkbox").check()
    page.click("#to-train")
    command = (
        f"copycar fit {os.path.join('recordings', 'corner')} --init lake.keras --out lake-2.keras"
    )
    expect(page.locator("#command")).to_have_text(command)
    page.click("#train")
    page.click("#cancel")
    expect(page.locator("#training-title")).to_have_text("Training was cancelled")
    assert not list(tmp_path.glob("lake-2*"))

    page.click("#train")
    expect(page.locator("#training-command")).to_have_text(command)
    page.click("#tab-models")
    page.reload()
    expect(page.locator("#cancel")).to_be_visible()
    assert car.next_controls(10)
    headings = set()
    until(
        lambda: headings.add(page.inner_text("#training-title")) or "lake-2.keras" in headings, 400
    )
    assert headings <= {"Getting ready", "Training", "Judging the new model", "lake-2.keras"}
    expect(page.locator("#command")).to_have_text(command.replace("lake-2", "lake-3"))
    in_sight(page, "#training-grade", "#drive-new")
    expect(page.locator("#curves")).to_be_visible()
    expect(page.locator("#verdict tr").first).to_have_text("Old modelNew model")
    card = store.read(tmp_path / "lake-2.keras").card
    expect(page.locator("#training-grade")).to_have_text(card.scores["verdict"]["grade"].upper())
    expect(page.locator("#training-note")).to_have_text(card.origin)
    words = page.locator("#verdict .words")
    expect(words.first).to_contain_text(card.scores["verdict"]["text"].splitlines()[0])
    expect(words.last).to_have_text(card.scores["verdict"]["next_on_page"])
    page.click("#drive-new")
    expect(page.locator("#driver")).to_have_text("lake-2.keras")
    page.click("#drive-old")
    expect(page.locator("#driver")).to_have_text("lake.keras")


def test_the_choices_outlast_a_reload_and_each_gives_its_command(page, recording, tmp_path):
    shutil.copytree(recording, tmp_path / "laps", copy_function=os.link)
    shutil.copy(SMALL_MODEL, tmp_path / "lake.keras")
    row_of(page, "laps").get_by_role("checkbox").check()
    page.click("#to-train")
    expect(page.locator("#start-tune")).to_be_disabled()  # an ONNX file has no layers to train
    expect(page.locator("#command")).to_have_text(
        "copycar fit laps --init shipped --out model.keras"
    )
    page.check("#start-nothing")
    choose_model(page, "lake.keras")
    page.click("#tab-train")
    page.reload()
    expect(page.locator("#command")).to_have_text("copycar fit laps --out model.keras")
    expect(page.locator("#start-nothing")).to_be_checked()
    page.check("#start-tune")
    expect(page.locator("#command")).to_contain_text("--init lake.keras")
    page.click("#tab-recordings")
    expect(row_of(page, "laps").get_by_role("checkbox")).to_be_checked()


@pytest.mark.parametrize("screen", SCREENS)
def test_what_is_needed_is_in_sight_on_each_screen(screen, server, car, visit, recording, tmp_path):
    for number in range(8):
        shutil.copytree(recording, tmp_path / f"laps-{number}", copy_function=os.link)
    (tmp_path / "cut.keras").write_bytes(b"PK")
    page = visit(server.url, **SCREENS[screen])
    expect(page.locator("#speedometer")).to_be_visible()
    in_sight(page, "#camera", "#wheel", "#stop")
    expect(page.locator("#key i:visible")).to_have_text(["model", "you", "coach"])
    page.locator("#recordings input").nth(2).check()
    in_sight(page, "#to-train", *(["#camera", "#stop"] if screen != "upright" else []))
    page.click("#to-train")
    in_sight(page, "#train")

    choose_model(page, "cut.keras")
    expect(page.locator("#problem")).to_contain_text("cut.keras is cut short")
    in_sight(page, "#problem")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#problem")).to_be_hidden()
    choose_model(page, "cut.keras")
    in_sight(page, "#problem")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.parametrize("screen", ["upright", "sideways"])
def test_a_finger_slides_the_speed_but_a_scroll_from_the_slider_does_not(screen, server, visit):
    page = visit(server.url, **SCREENS[screen])
    expect(page.locator("#target-value")).to_have_text("15 mph")
    box = page.locator("#target").bounding_box()
    right, y = box["x"] + box["width"] - 2, box["y"] + box["height"] / 2
    sent = []
    page.on("request", lambda one: one.url.endswith("control") and sent.append(one.post_data_json))
    drag(page, [(right - 20, y - up) for up in range(0, 60, 10)])()
    expect(page.locator("#target")).to_have_value("15")
    page.reload()
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#target-value")).to_have_text("15 mph")
    assert not sent
    drag(page, [(right - left, y) for left in range(120, -1, -20)])()
    expect(page.locator("#target-value")).to_have_text("30 mph")


def test_a_cut_that_no_server_hears_is_refused_aloud(serve, visit, recording, tmp_path):
    shutil.copytree(recording, tmp_path / "laps", copy_function=os.link)
    server = serve()
    page = visit(server.url, **PHONE)
    row_of(page, "laps").get_by_role("button", name="Review").click()
    page.click("#mark")
    kill(server.process)
    page.click("#mark")
    expect(page.locator("#problem")).to_contain_text("The server has stopped. Try again")
    in_sight(page, "#problem")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#problem")).to_be_hidden()


def test_ones_own_cuts_are_named_as_the_cause(page, server, recording, tmp_path):
    shutil.copytree(recording, tmp_path / "laps", copy_function=os.link)
    api(server, "skip", name="laps", first=4, end=api(server, "recording", name="laps")["rows"])
    row_of(page, "laps").get_by_role("checkbox").check()
    page.click("#to-train")
    page.check("#start-nothing")
    page.click("#train")
    problem = page.locator("#training-problem")
    expect(problem).to_contain_text("After your cuts in laps", timeout=120_000)
    expect(problem).to_contain_text("Put some back, in skip.txt or the dashboard's Review")
    api(server, "skip", name="laps", first=0, end=4)
    expect(row_of(page, "laps")).to_contain_text("All that it could teach is left out")
    expect(page.locator("#train")).to_be_disabled()


def test_a_recording_shows_its_grade_and_review_marks_its_crash(page, scene, tmp_path):
    careless = CarelessDriver(scene, tmp_path / "laps")
    careless.drive(8)
    lapse = careless.lapse(0.3, 2)
    careless.drive(8)
    expect(row_of(page, "laps")).to_contain_text("hit something once", timeout=120_000)
    expect(row_of(page, "laps").locator(".grade")).to_have_text("FAIR")
    row_of(page, "laps").get_by_role("button", name="Review").click()
    page.locator("#crashes button").click()
    assert abs(int(page.input_value("#scrub")) - lapse.left) <= 3
    expect(page.locator("#review-verdict")).to_contain_text("Training cuts rows")
    top_row = "c => [...c.getContext('2d').getImageData(0, 1, c.width, 1).data]"
    reds = page.locator("#timeline").evaluate(top_row)[::4]
    marked = [at * careless.writer.rows / len(reds) for at, red in enumerate(reds) if red == 255]
    assert 20 < marked[0] < lapse.began < marked[-1] < careless.writer.rows - 20


def test_departures_are_laid_at_the_door_of_whoever_steered(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"function": "demo", "keep_driving": True, "browser": False, "speed": 20}
    with InThread(fixed_model("swerves.onnx", 0.5), **options) as demo:
        page = visit(demo.url)
        expect(page.locator("#lap-text")).to_have_text(re.compile(r"\d departures? by this model"))
        page.keyboard.down("d")
        expect(page.locator("#lap-text")).to_contain_text("by you")
        choose_model(page, "shipped")
        expect(page.locator("#lap-text")).to_contain_text("no departures by this model")
        page.click("#stop")
    expect(page.locator("#farewell-title")).to_have_text("This model did not leave the road")
    expect(page.locator("#farewell-lines")).to_contain_text("after your steering")
    expect(page.locator("#farewell-lines")).to_contain_text("by an earlier model")
    expect(page.locator("#to-try code")).to_have_text("copycar demo --speed 20")


def test_another_rig_keeps_its_shape_fits_the_screen_and_is_recorded(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = tmp_path / "rig.json"
    rig.write_text('{"width": 160, "height": 120, "field_of_view_deg": 110, "pitch_deg": 22}')
    with InThread(function="demo", keep_driving=True, browser=False, rig=rig) as demo:
        page = visit(demo.url, **SCREENS["laptop"])
        page.click("#record")
        expect(page.locator("#recording")).to_contain_text("in recordings/run-")
        expect(page.locator("#key-road")).to_be_visible()
        in_sight(page, "#camera", "#lap")
        box = page.locator("#camera").bounding_box()
        assert box["width"] / box["height"] == pytest.approx(4 / 3, abs=0.02)
    (recorded,) = demo.result.served.recordings
    assert read_rig(recorded / "rig.json").to_json() == read_rig(rig).to_json()
