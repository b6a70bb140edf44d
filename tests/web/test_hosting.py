"""The page beside a real `pitwatch watch`."""

import os
import signal
import socket
import ssl
from pathlib import Path

import httpx2
import pytest

from pitwatch.errors import InputError
from pitwatch.monitor.site import parse_site
from pitwatch.monitor.site.web import Web
from pitwatch.web.listening import listen
from tests.support.blob_model import write_blob_model
from tests.support.broker import write_certificate
from tests.support.clips import scene_clip
from tests.support.control_room import PASSWORD, add_accounts, client, page_address
from tests.support.rtsp import MjpegCamera, free_port, wait_for
from tests.support.watching import INSIDE, WatchProcess, camera_section, write_site


@pytest.fixture(scope="module")
def camera():
    with MjpegCamera(scene_clip(INSIDE, codec="mjpeg", seconds=12)) as camera:
        yield camera


def children(watch):
    tasks = Path(f"/proc/{watch.process.pid}/task")
    found = []
    for task in tasks.iterdir():
        try:
            found += map(int, (task / "children").read_text().split())
        except FileNotFoundError, ProcessLookupError:  # the thread has just ended
            continue
    return found


def is_free(port):
    try:
        listen(Web(port=port)).close()
    except InputError:
        return False
    return True


def test_guarding_outlives_a_taken_port_and_a_killed_page(tmp_path, camera):
    certificate, key = write_certificate(tmp_path, "box")
    add_accounts(tmp_path / "site.state")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        web = {"port": port, "cert_file": certificate.name, "key_file": key.name}
        model = write_blob_model(tmp_path / "blob.onnx")
        site = write_site(tmp_path, model, {"tail": camera_section(camera.url)}, web=web)
        with WatchProcess(tmp_path, site) as watch:
            watch.wait_for(rule="intrusion", state="raised")
            wait_for(lambda: "already in use" in watch.log_path.read_text())
            taken.close()
            address = page_address(watch.log_path)
            assert children(watch) == []  # nobody has looked
            trust = ssl.create_default_context(cafile=certificate)
            with client(address, verify=trust) as first:
                login = first.post("/api/login", json={"name": "operator", "password": PASSWORD})
            assert "Secure" in login.headers["set-cookie"]

            [page] = children(watch)
            os.kill(page, signal.SIGKILL)
            wait_for(lambda: page not in children(watch))
            with client(address, verify=trust, cookies=first.cookies) as second:
                assert second.get("/api/session").json()["name"] == "operator"
                groups = second.get("/api/room").json()["alarms"]
            assert "intrusion" in [group["alarms"][0]["rule"] for group in groups]
            assert len(watch.events(rule="intrusion")) == 1
    wait_for(lambda: is_free(port))  # the page has followed the killed monitor


def test_a_source_alone_gets_a_page_to_look_at(tmp_path, camera):
    model = write_blob_model(tmp_path / "blob.onnx")
    with WatchProcess(tmp_path, camera.url, "--model", model, "--zone", "0,0 1,0 0,1") as watch:
        watch.wait_for(rule="intrusion", state="raised")
        with client(page_address(watch.log_path)) as page:
            assert page.get("/api/session").json()["mode"] == "source"
            assert page.get("/api/picture", params={"camera": "camera"}).status_code == 200
            assert page.post("/api/acknowledge", json={"ids": [1]}).status_code == 404
            assert watch.end(signal.SIGINT) == 0
            with pytest.raises(httpx2.TransportError):
                page.get("/api/room")
    assert "Traceback" not in watch.log_path.read_text()


def test_two_monitors_on_one_box_take_different_ports():
    usual = free_port()
    with listen(Web(), usual) as first, listen(Web(), usual) as second:
        assert first.getsockname() == ("127.0.0.1", usual)
        assert second.getsockname()[1] > usual
        with pytest.raises(InputError, match="already in use"):
            listen(Web(port=usual))


def test_a_certificate_that_cannot_be_used_is_explained(tmp_path):
    certificate, _ = write_certificate(tmp_path, "box")
    _, other_key = write_certificate(tmp_path, "other")
    with pytest.raises(InputError, match="not a pair"):
        listen(Web(cert_file=certificate, key_file=other_key))
    with pytest.raises(InputError, match="No such file"):
        listen(Web(cert_file=tmp_path / "missing.crt"))


@pytest.mark.parametrize(
    ("web", "message"),
    [
        ("{host: 0.0.0.0}", "line 3: web.host: .*unencrypted"),
        ("{tls: true}", "needs a cert_file"),
        ("{url: 'javascript:alert(1)'}", "must be an address"),
    ],
)
def test_unsafe_settings_are_refused(web, message):
    text = f"model: m.onnx\ncameras: {{a: {{source: a.mp4}}}}\nweb: {web}"
    with pytest.raises(InputError, match=message):
        parse_site(text, Path("site.yaml"))
