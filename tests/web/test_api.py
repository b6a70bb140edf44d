"""The API, on a real monitor in this process."""

import csv
import io
import json
import zipfile
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient

from pitwatch.api import open_detector
from pitwatch.monitor.runtime.loading import load_setup
from pitwatch.monitor.runtime.monitor import Monitor
from pitwatch.monitor.site import load_site
from pitwatch.monitor.site.web import Web
from pitwatch.web.accounts import ROLES
from pitwatch.web.alarms import AlarmList
from pitwatch.web.desk import Desk
from pitwatch.web.page import box_app
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.control_room import PASSWORD, add_accounts
from tests.support.rtsp import MjpegCamera, free_port, wait_for
from tests.support.watching import INSIDE, LEFT_HALF, write_site

CAMERA, ZONE, MACHINE = "../x", "=1+1", "<img onerror=alert(1)>"
HERE = "http://127.0.0.1:8470"
CAMERA_PASSWORD = "camera-secret"

ANYONE = {"GET /", "GET /api/session", "POST /api/login", "POST /api/logout"}
LEAST_ROLE = {
    "viewer": "GET /openapi.json, GET /api/room, GET /api/pictures, GET /api/picture, "
    "GET /api/events, GET /api/events.csv, GET /api/events/{event}, GET /api/choices, "
    "GET /api/events/{event}/{media}, GET /api/report, GET /api/marks, GET /api/marks/{mark}/frame",
    "operator": "POST /api/acknowledge, POST /api/shelve, POST /api/unshelve, POST /api/reset, "
    "POST /api/bypass, POST /api/end-bypass, POST /api/marks, POST /api/missed, "
    "DELETE /api/marks/{mark}",
    "engineer": "GET /api/zones, PUT /api/zones, GET /api/marks.zip",
}


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """Someone stands in a stop zone, and the machine's PLC is away."""
    folder = tmp_path_factory.mktemp("box")
    clip = scene_clip(INSIDE, codec="mjpeg", seconds=12)
    with MjpegCamera(clip, ("admin", CAMERA_PASSWORD)) as camera:
        zones = {ZONE: {"rule": "intrusion", "points": LEFT_HALF, "stops": MACHINE}}
        plc = {"modbus": f"127.0.0.1:{free_port()}", "permit_coil": 0, "heartbeat_register": 0}
        site = write_site(
            folder,
            write_blob_model(folder / "blob.onnx"),
            {CAMERA: {"source": camera.url, "zones": zones}},
            machines={MACHINE: plc},
        )
        tokens = add_accounts(folder / "site.state")
        monitor, alarms = Monitor(lambda: load_setup(load_site(site), open_detector)), AlarmList()
        monitor.listen(alarms.hear)
        with monitor:
            desk = Desk(monitor, alarms)
            made = SimpleNamespace(folder=folder, desk=desk, app=box_app(desk), tokens=tokens)
            made.alarm = recorded(visitor(made), rule="intrusion", state="raised")
            yield made


def visitor(box, role=None, app=None):
    headers = {"Authorization": f"Bearer {box.tokens[role]}"} if role else {}
    return TestClient(app or box.app, HERE, headers=headers)


def app_with(box, monkeypatch, **web):
    facts = vars(box.desk.facts()) | {"web": Web(**web)}
    monkeypatch.setattr(box.desk, "facts", lambda: SimpleNamespace(**facts))
    return box_app(box.desk)


def recorded(client, **wanted):
    return wait_for(lambda: client.get("/api/events", params=wanted).json(), what=wanted)[0]


def listed(client, rule):
    groups = client.get("/api/room").json()["alarms"]
    return next((one for group in groups for one in group["alarms"] if one["rule"] == rule), None)


@pytest.mark.parametrize("is_local", [True, False])
def test_every_route_with_every_role_and_with_none(box, monkeypatch, is_local):
    app = box.app if is_local else app_with(box, monkeypatch, host="0.0.0.0", tls=False)
    needs = {route: role for role, routes in LEAST_ROLE.items() for route in routes.split(", ")}
    paths = visitor(box, "viewer", app).get("/openapi.json").json()["paths"]
    described = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert described | {"GET /", "GET /openapi.json"} == needs.keys() | ANYONE
    for role in (None, *ROLES):
        client = visitor(box, role, app)
        for route in needs.keys() | ANYONE:
            method, path = route.format(event=1, media="clip", mark=999).split()
            status = client.request(method, path, json=None if method == "GET" else {}).status_code
            if route in ANYONE or (is_local and needs[route] == "viewer"):
                refusal = None
            elif role is None:
                refusal = 401
            else:
                refusal = 403 if ROLES.index(role) < ROLES.index(needs[route]) else None
            assert (status if status in (401, 403, 500) else None) == refusal, (route, role)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:8471"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example:8470", "Origin": "http://rebound.example:8470"},
        {"X-Forwarded-For": "192.0.2.7"},
    ],
)
def test_other_origins_are_refused(box, headers):
    client = visitor(box, "engineer")
    assert client.get("/api/room", headers={"Origin": HERE}).status_code == 200
    assert client.get("/api/room", headers=headers).status_code == 403
    assert client.post("/api/missed", json={"camera": CAMERA}, headers=headers).status_code == 403


def test_a_link_from_the_hub_opens_the_page(box):
    page = visitor(box).get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert page.status_code == 200


def test_behind_a_proxy_looking_needs_a_login(box, monkeypatch):
    app = app_with(box, monkeypatch, url="https://North.example:443/")
    headers = {"Origin": "https://north.example", "X-Forwarded-For": "192.0.2.7"}
    assert visitor(box, None, app).get("/api/room", headers=headers).status_code == 401
    assert visitor(box, "viewer", app).get("/api/room", headers=headers).status_code == 200


def test_logging_in_and_out_and_the_limit_on_guesses(box):
    client = visitor(box, app=box_app(box.desk))
    answer = client.post("/api/login", json={"name": "operator", "password": PASSWORD})
    assert {"httponly", "samesite=strict"} <= set(answer.headers["set-cookie"].lower().split("; "))
    cookies = dict(client.cookies)
    assert client.get("/api/session").json()["role"] == "operator"
    client.post("/api/logout")
    client.cookies.update(cookies)
    assert client.get("/api/session").json()["role"] is None
    guesses = [*(f"guess {n}" for n in range(5)), PASSWORD]
    answers = [client.post("/api/login", json={"name": "viewer", "password": g}) for g in guesses]
    assert [answer.status_code for answer in answers] == [401] * 5 + [429]
    assert recorded(client, rule="login")["detail"].startswith("by operator")


def test_acts_are_recorded_with_who_did_them(box):
    client = visitor(box, "operator")
    ids = {"ids": [wait_for(lambda: listed(client, "intrusion"))["id"]]}
    why, place = {"minutes": 5, "reason": "cleaning"}, {"camera": CAMERA, "zone": ZONE}
    for path, body, rule, state in (
        ("acknowledge", ids, "acknowledged", "noted"),
        ("shelve", ids | why, "shelved", "noted"),
        ("unshelve", ids, "unshelved", "noted"),
        ("bypass", place | why, "bypass", "raised"),
        ("end-bypass", place, "bypass", "cleared"),
    ):
        assert client.post(f"/api/{path}", json=body).status_code == 204
        assert "by operator program" in recorded(client, rule=rule, state=state)["detail"]


def test_a_reset_is_refused_where_the_site_does_not_allow_it(box):
    answer = visitor(box, "engineer").post("/api/reset", json={"machine": MACHINE})
    assert answer.status_code == 409
    assert "remote reset" in answer.json()["detail"]


def test_marked_frames_export_without_overlays(box):
    client, event = visitor(box, "engineer"), box.alarm["id"]
    wait_for(lambda: client.get(f"/api/events/{event}").json()["clean_frame"])
    client.post("/api/marks", json={"event": event, "kind": "false"}).raise_for_status()
    client.post("/api/missed", json={"camera": CAMERA, "note": "=2+2"}).raise_for_status()
    with zipfile.ZipFile(io.BytesIO(client.get("/api/marks.zip").content)) as archive:
        names = archive.namelist()
        frames = [archive.read(name) for name in names if name.endswith(".jpg")]
    assert len(frames) == 2
    assert not any(".." in name for name in names)
    for frame in frames:
        image = cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR).astype(int)
        assert image[60, 28, 2] > 200  # the person
        assert np.ptp(image[:, 60:], axis=2).max() < 40  # grey, where the zone's edge would be


def test_hostile_names_stay_text_and_the_camera_password_stays_out(box):
    client = visitor(box, "engineer")
    table = client.get("/api/events.csv", params={"camera": CAMERA, "rule": "intrusion"})
    first = next(csv.DictReader(io.StringIO(table.content.decode("utf-8-sig"))))
    assert (first["camera"], first["zone"]) == (CAMERA, f"'{ZONE}")
    assert client.get("/api/picture", params={"camera": CAMERA}).content[:2] == b"\xff\xd8"
    snapshot = f"/api/events/{box.alarm['id']}/snapshot"
    wait_for(lambda: client.get(snapshot).status_code == 200)
    assert f'"event-{box.alarm["id"]}.jpg"' in client.get(snapshot).headers["Content-Disposition"]
    assert {path.name for path in box.folder.iterdir()} == {"blob.onnx", "site.state", "site.yaml"}
    assert client.get("/static/%2e%2e/accounts.py").status_code == 404
    for path in ("room", "zones", "events", "report"):
        shown = client.get(f"/api/{path}").text
        assert MACHINE in shown
        assert CAMERA_PASSWORD not in shown


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("GET /api/events?since=soon", None, 400),
        ("GET /api/events?before=99999999999999999999", None, 422),
        ("GET /api/events/999999", None, 400),
        ("GET /api/events.csv?since=1h&until=2h", None, 400),
        ("GET /api/report?since=9999-01-01", None, 400),
        ("GET /api/picture?camera=none", None, 404),
        ("POST /api/login", '{"name": "\\ud800", "password": "x"}', 422),
        ("POST /api/login", '{"name": "x", "password": "\\ud800"}', 422),
        ("POST /api/login", "[" * 30_000 + "]" * 30_000, 422),
        ("POST /api/login", " " * 70_000, 413),
        ("POST /api/acknowledge", '{"ids": [1]}', 409),
        ("POST /api/bypass", '{"camera": "../x", "minutes": NaN, "reason": "x"}', 422),
        ("POST /api/bypass", '{"camera": "../x", "minutes": 481, "reason": "x"}', 422),
        ("POST /api/bypass", '{"camera": "../x", "minutes": 5, "reason": " "}', 422),
        ("POST /api/reset", '{"machine": "crusher"}', 400),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_one_sentence(box, route, body, status):
    headers = {"Content-Type": "application/json"}
    answer = visitor(box, "engineer").request(*route.split(), content=body, headers=headers)
    assert answer.status_code == status
    assert isinstance(json.loads(answer.text)["detail"], str)
