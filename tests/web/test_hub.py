import json

import pytest
from fastapi.testclient import TestClient

from pitwatch.monitor.reporting import make_client
from pitwatch.monitor.site.records import Mqtt
from pitwatch.web.hub.fleet import Fleet
from pitwatch.web.hub.run import following, hub_app
from pitwatch.web.hub.settings import read_settings
from tests.support.boxes import box_messages
from tests.support.broker import Broker, wait_until


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def fleet(now):
    fleet = Fleet(lambda: now[0])
    fleet.connected = True
    return fleet


def tell(fleet, messages):
    for topic, payload in messages.items():
        fleet.hear(topic.split("/")[1:], payload)


def causes(fleet):
    return [(group.alarms[0].rule, len(group.alarms)) for group in fleet.room().alarms]


def test_silent_boxes_are_lost_until_they_speak(fleet, now):
    for name in ("north", "south", "west"):
        tell(fleet, box_messages(name))
    now[0] = 16
    tell(fleet, box_messages("south"))
    assert [box.lost for box in fleet.room().boxes] == [True, False, True]
    assert causes(fleet) == [("box_lost", 2)]
    assert fleet.room().alarms == fleet.room().alarms  # or the page would sound each time


def test_what_was_not_heard_or_understood_is_never_shown_as_well(fleet):
    tell(fleet, box_messages("north", cameras=1))
    for payload in (b"", b"\xff", b"[]", b'{"format": 2}', b"[" * 300_000):
        fleet.hear(["north", "machines", "conveyor"], payload)
        fleet.hear(["north", "cameras", "camera%200"], payload)
        [box] = fleet.room().boxes
        assert (box.machines[0].permit, box.cameras[0].healthy) == (None, False)
    fleet.hear(["north", "status"], b"{}")
    assert fleet.room().boxes[0].lost
    fleet.hear(["north", "status"], b"")
    assert fleet.room().boxes == []


@pytest.mark.parametrize(
    ("link", "shown"), [("https://n.example:1", True), ("javascript:1", False)]
)
def test_only_a_web_address_becomes_a_link(fleet, link, shown):
    tell(fleet, box_messages("north", link=link))
    assert fleet.room().boxes[0].url == (link if shown else None)


def test_a_hundred_boxes_through_a_broker_that_restarts(tmp_path):
    names = ["../x", "a/+/#", "<img onerror=1>", *(f"box {number}" for number in range(97))]
    with Broker(tmp_path) as broker:
        settings = Mqtt(host="127.0.0.1", port=broker.port)
        boxes = make_client(settings, "boxes")
        boxes.connect(settings.host, broker.port)
        boxes.loop_start()
        for name in names:
            for topic, payload in box_messages(name, alarm="belt" * (name == "../x")).items():
                sent = boxes.publish(topic, payload, qos=1, retain=True)
        sent.wait_for_publish(60)
        boxes.disconnect()
        boxes.loop_stop()

        def is_whole():
            room = fleet.room()
            healthy = sum(camera.healthy for box in room.boxes for camera in box.cameras)
            permits = [machine.permit for box in room.boxes for machine in box.machines]
            return healthy == 1600 and None not in permits and not room.broker_lost and room

        with following(settings) as fleet:
            room = wait_until(is_whole)
            assert sorted(box.name for box in room.boxes) == sorted(names)
            assert sorted(group.alarms[0].rule for group in room.alarms) == ["intrusion", "stop"]
            broker.stop()
            wait_until(lambda: fleet.room().broker_lost)
            assert all(box.lost for box in fleet.room().boxes)
            broker.start()
            wait_until(is_whole)


def test_the_hub_changes_nothing_and_needs_a_login_off_loopback(fleet, tmp_path, cli):
    path = tmp_path / "hub.yaml"
    path.write_text("mqtt: {host: 127.0.0.1}\nweb: {host: 0.0.0.0, tls: false}")
    token = cli("account", "token", path, "wall", "--role", "engineer").out.strip()
    client = TestClient(hub_app(fleet, read_settings(str(path))))
    assert client.get("/api/room").status_code == 401
    client.headers["Authorization"] = f"Bearer {token}"
    assert json.loads(client.get("/api/room").text)["boxes"] == []
    paths = client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/api/room", "/api/session", "/api/login", "/api/logout"}


def test_the_hub_explains_its_argument(cli, tmp_path):
    assert read_settings("mqtt://127.0.0.1:1884").mqtt.broker_port == 1884
    refused = cli("hub", "mqtt://ann:secret@127.0.0.1")
    assert refused.status == 2
    assert "secret" not in refused.err
    (tmp_path / "hub.yaml").write_text("mqtt:\n  hots: 127.0.0.1")
    assert "line 2" in cli("hub", tmp_path / "hub.yaml").err
