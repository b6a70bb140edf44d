"""The page in Chromium, on real monitors."""

import json
import re
import signal
import subprocess
import sys

from paho.mqtt.publish import multiple
from playwright.sync_api import expect

from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.site.machines import Endpoint, Machine
from pitwatch.web.app import STATIC
from tests.support.blob_model import write_blob_model
from tests.support.boxes import box_messages
from tests.support.broker import Broker
from tests.support.clips import scene_clip
from tests.support.control_room import add_accounts, log_in, opened, page_address
from tests.support.rtsp import MjpegCamera, RtspServer, free_port, wait_for
from tests.support.watching import INSIDE, WatchProcess, camera_section, write_site

HOSTILE = "<img src=x onerror=alert(1)>"
SITE = """\
model: blob.onnx  # red is a person
cameras:
  tail:
    source: {url}
    deadline: 1.5
    health: {{offline_after: 10, late_after: 10}}
    zones:
      # Beside the drum
      belt: {{rule: intrusion, points: "0,0 0.5,0 0.5,1 0,1", stops: conveyor, clear_after: 0.2}}
machines:
  conveyor: {{modbus: "{plc}", permit_coil: 0, heartbeat_register: 0, remote_reset: true}}
storage: {{clip_before: 1, clip_after: 1, min_free_gb: 0.001}}
web: {{port: {port}, url: "http://127.0.0.1:{port}"}}
"""
COUNT_TONES = """
window.tones = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...given) { tones++; start.apply(this, given); };
"""


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def draw_zone(page, name, corners):
    page.get_by_role("link", name="Zones").click()
    expect(page.locator(".editor .screen:not(.stale)")).to_be_visible()
    press(page, "New zone")
    page.get_by_label("Name").fill(name)
    frame = page.locator(".shape").bounding_box()

    def at(x, y):
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    for corner in [*corners, corners[0]]:
        page.mouse.click(*at(*corner))
    page.mouse.move(*at(*corners[-1]))
    page.mouse.down()
    page.mouse.move(*at(-0.1, 1.05))
    page.mouse.up()


def draw_and_delete_a_line(page, site):
    before = site.read_text()
    press(page, "New zone")
    page.get_by_label("Name").fill("gate")
    page.locator("select[name=rule]").select_option("line_crossing")
    for y in (20, 200):
        page.locator(".shape").click(position={"x": 300, "y": y})
    page.locator("select[name=inward]").select_option("left")
    press(page, "Save")
    page.locator(".entry", has_text="gateLine crossing").click()
    assert "inward: left" in site.read_text()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".entry")).to_have_count(2)
    assert site.read_text() == before


def reset(page):
    """A loaded machine may find a new cause between the two clicks."""
    press(page.locator(".machine"), "Reset")
    dialog = page.get_by_role("dialog")
    press(dialog, "Reset")
    expect(page.locator("dialog:not(:has(.problem:not(:empty)))")).to_have_count(0)
    if dialog.count():
        press(dialog, "Cancel")


def test_a_shift_from_login_to_the_clip(tmp_path):
    wiring = {"conveyor": Machine(modbus="127.0.0.1", permit_coil=0, heartbeat_register=0)}
    empty, entered = scene_clip(seconds=12), scene_clip(INSIDE, seconds=12)
    write_blob_model(tmp_path / "blob.onnx")
    add_accounts(tmp_path / "site.state")
    with RtspServer(tmp_path) as server, SimulatedPlc(wiring, Endpoint("127.0.0.1", 0)) as plc:
        camera, site = server.camera("tail", empty), tmp_path / "site.yaml"
        site.write_text(SITE.format(url=camera.url, plc=plc.endpoint, port=free_port()))
        with (
            WatchProcess(tmp_path, site) as watch,
            opened(page_address(watch.log_path)) as page,
        ):
            page.evaluate(f"() => {{ {COUNT_TONES} }}")
            expect(page.locator("#view")).to_contain_text("Log in to see this site.")
            log_in(page, "engineer")
            expect(page.locator(".machine")).to_contain_text("needs a walk test")

            draw_zone(page, HOSTILE, [(0.05, 0.2), (0.4, 0.2), (0.4, 0.9), (0.05, 0.9)])
            site.write_text(site.read_text() + "# Edited meanwhile\n")
            press(page, "Save")
            expect(page.locator(".panel .problem")).to_contain_text("Save again")
            press(page, "Save")
            expect(page.locator(".entry")).to_have_count(2)
            assert "[0, 1]]" in site.read_text()  # the dragged corner
            assert site.read_text().count("# ") == 3

            draw_and_delete_a_line(page, site)

            page.get_by_role("link", name="Live").click()
            camera.play(entered)
            alarm = page.locator(".alarm", has_text=HOSTILE)
            expect(alarm).to_contain_text("Active · unacknowledged")
            wait_for(lambda: page.evaluate("tones"), what="the sound")
            press(alarm, "Acknowledge")
            expect(alarm).to_contain_text("acknowledged by engineer")
            press(alarm, "Shelve")
            page.get_by_label("Reason").fill(HOSTILE)
            press(page.get_by_role("dialog"), "Shelve")
            expect(alarm).to_contain_text("shelved by engineer, 15 min left")
            expect(page.get_by_role("button", name="Reset", exact=True)).to_be_disabled()

            watch.wait_for(rule="walk_test")
            camera.play(empty)
            wait_for(lambda: reset(page) or watch.events(rule="reset"), 120, "the reset")
            assert watch.events(rule="reset")[0]["detail"].startswith("by engineer")
            wait_for(lambda: plc.machines["conveyor"].permits_given)

            page.get_by_role("link", name="History").click()
            page.locator("select[name=zone]").select_option(HOSTILE)
            press(page.locator("tr", has_text=f"IntrusionRaisedtail / {HOSTILE}"), "Look")
            clip = page.locator("dialog video")
            wait_for(lambda: clip.evaluate("video => video.currentTime > 0.3"), what="the clip")
            assert clip.evaluate("video => video.videoWidth") == 160
            press(page.get_by_role("dialog"), "False alarm")
            expect(page.get_by_role("dialog")).to_contain_text("False alarm · engineer")
            press(page, "Close")

            page.get_by_role("link", name="Mistakes").click()
            expect(page.locator(".marks img")).to_have_js_property("naturalWidth", 160)
            page.get_by_role("link", name="Shift report").click()
            expect(page.locator(".report")).to_contain_text("tailIntrusion21")
            page.emulate_media(media="print")
            expect(page.locator("#alarms")).to_be_hidden()


def test_sixteen_cameras_in_chinese_then_stale_then_lost(tmp_path):
    clip = scene_clip(codec="mjpeg", seconds=12, rate=2)
    with MjpegCamera(clip) as many, MjpegCamera(clip) as one:
        health = {"offline_after": 3, "late_after": 10}
        sources = {HOSTILE: one.url} | {f"巷道 {number}": many.url for number in range(15)}
        cameras = {name: camera_section(url, health=health) for name, url in sources.items()}
        model = write_blob_model(tmp_path / "blob.onnx")
        site = write_site(tmp_path, model, cameras, web={"port": free_port()})
        with (
            WatchProcess(tmp_path, site) as watch,
            opened(page_address(watch.log_path), locale="zh-CN") as page,
        ):
            expect(page.locator(".screen:not(.stale)")).to_have_count(16)
            one.hang()
            tile = page.locator(".camera", has_text=HOSTILE)
            expect(tile.locator(".stale")).to_contain_text("非实时画面")
            expect(tile).to_contain_text("离线")
            watch.process.send_signal(signal.SIGSTOP)
            expect(page.locator("#banner")).to_contain_text("连接已中断")
            expect(page.locator(".screen.stale")).to_have_count(16)
            watch.process.send_signal(signal.SIGCONT)
            expect(page.locator("#banner")).to_be_hidden()


def test_the_hub_shows_boxes_with_links_and_a_lost_one(tmp_path):
    messages = box_messages(HOSTILE, alarm="=1+1", link="https://north.example")
    messages |= box_messages("south")
    for topic in [name for name in messages if name.endswith("/status")]:
        change = {"online": "south" not in topic, "interval": 600}
        messages[topic] = json.dumps(json.loads(messages[topic]) | change)
    with Broker(tmp_path) as broker, (tmp_path / "hub.log").open("w") as log:
        multiple([(*message, 1, True) for message in messages.items()], "127.0.0.1", broker.port)
        arguments = ["hub", f"127.0.0.1:{broker.port}", "--port", str(free_port())]
        hub = subprocess.Popen([sys.executable, "-m", "pitwatch", *arguments], stderr=log)
        try:
            with opened(page_address(tmp_path / "hub.log")) as page:
                north = page.locator(".box", has_text=HOSTILE)
                expect(north).to_contain_text("STOPPED")
                expect(north.get_by_role("link")).to_have_attribute("href", "https://north.example")
                expect(page.locator(".box.lost")).to_contain_text("southLOSTUNKNOWNconveyor")
                expect(page.locator("#alarms")).to_contain_text("camera 0 / =1+1")
                expect(page.locator("#room button:visible")).to_have_count(0)
            hub.send_signal(signal.SIGINT)
            assert hub.wait(60) == 0
        finally:
            hub.kill()
            hub.wait()


def test_every_phrase_of_the_page_has_its_chinese():
    scripts = "".join(path.read_text("utf-8") for path in STATIC.glob("*.js"))
    scripts = re.sub(r'" \+\s+"', "", scripts)
    used = set(re.findall(r'\bt\(\s*"([^"]+)"', scripts))
    known = dict(re.findall(r'(?m)^  "([^"]+)":\s+"(.+)",$', (STATIC / "zh.js").read_text("utf-8")))
    assert len(used) > 100
    assert used <= known.keys()
    for english, chinese in known.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", chinese))
    assert not re.search("innerHTML|outerHTML|insertAdjacentHTML", scripts)
