"""Against a real Mosquitto."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pitwatch.errors import InputError
from pitwatch.monitor.reporting import CameraState, make_client, publisher
from pitwatch.monitor.reporting.session import Session
from pitwatch.monitor.reporting.topics import escape, unescape
from pitwatch.monitor.site.records import Mqtt
from tests.support.broker import Broker, Subscriber, wait_until, write_certificate
from tests.support.history import event

EVENTS, STATUS = "pitwatch/north/events", "pitwatch/north/status"


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


def mqtt(broker, **more):
    return Mqtt(**{"host": "127.0.0.1", "port": broker.port, "box": "north"} | more)


def note(box, count):
    for _ in range(count):
        box.recorder.record(event("noted"))


def first_arrivals(heard):
    return list(dict.fromkeys(message["id"] for message in heard.payloads(EVENTS)))


def retained(broker):
    """The broker sends what it holds before a message that is published after subscribing."""
    with Subscriber(broker) as heard:
        heard.publish("end", "{}")
        wait_until(lambda: heard.payloads("end"))
    return {one.topic: heard.payloads(one.topic)[0] for one in heard.messages if one.retain}


@pytest.mark.parametrize("version", [5, "3.1.1"])
def test_events_wait_through_an_outage_and_a_restart(start_box, broker, version):
    with Subscriber(broker) as heard:
        box = start_box(mqtt=mqtt(broker, version=version))
        note(box, 3)
        wait_until(lambda: len(first_arrivals(heard)) == 3)
        broker.stop()
        note(box, 250)
        wait_until(lambda: box.reporter.broker_problem)
        box.close()

        box = start_box(mqtt=mqtt(broker, version=version))
        note(box, 2)
        broker.start()
        wait_until(lambda: len(first_arrivals(heard)) == 255)
    assert first_arrivals(heard) == list(range(1, 256))
    assert {"format": 1, "box": "north", "zone": "belt"}.items() <= heard.payloads(EVENTS)[
        0
    ].items()
    assert box.reporter.broker_problem is None


def test_a_clean_stop_sends_the_last_events_and_none_comes_twice(start_box, broker):
    with Subscriber(broker) as heard:
        for _ in range(2):
            box = start_box(mqtt=mqtt(broker))
            note(box, 5)
            box.close()
        wait_until(lambda: sum(not one["online"] for one in heard.payloads(STATUS)) == 2)
    assert [message["id"] for message in heard.payloads(EVENTS)] == list(range(1, 11))
    assert retained(broker)[STATUS]["reason"] == "stopped"


def test_state_is_retained_and_a_removed_camera_is_withdrawn(start_box, broker):
    box, odd = start_box(mqtt=mqtt(broker)), "pitwatch/north/cameras/..%2F%23%20机尾"
    covered = CameraState(healthy=False, faults=("covered",))
    box.state = replace(box.state, cameras={"../# 机尾": covered})
    wait_until(lambda: retained(broker).keys() == {STATUS, odd, "pitwatch/north/machines/conveyor"})
    box.close()
    assert retained(broker)[odd]["faults"] == ["covered"]

    start_box(mqtt=mqtt(broker))  # which never knew that camera
    wait_until(lambda: odd not in retained(broker))


def test_a_box_that_dies_leaves_its_will_and_no_permit(start_box, broker, monkeypatch):
    monkeypatch.setattr(publisher, "PERMIT_EXPIRES", 1)
    with Subscriber(broker) as heard:
        box = start_box(mqtt=mqtt(broker))
        assert wait_until(lambda: heard.payloads("+/+/machines/conveyor"))[0]["permit"]
        monkeypatch.setattr(Session, "leave", lambda _: None)
        monkeypatch.setattr(publisher.Publisher, "_finish", lambda *_: None)
        box.close()
        will = wait_until(lambda: [one for one in heard.payloads(STATUS) if not one["online"]])[0]
    assert (will["reason"], will["cameras"]) == ("lost", ["tail"])
    wait_until(lambda: retained(broker).keys() == {STATUS, "pitwatch/north/cameras/tail"})


def test_tls_and_a_password(start_box, tmp_path):
    certificate, stranger = (write_certificate(tmp_path, name) for name in ("broker", "stranger"))
    login = {"username": "box", "password": "pä ss#word"}
    with (
        Broker(tmp_path / "b", tuple(login.values()), certificate) as broker,
        Subscriber(broker) as heard,
    ):
        box = start_box(mqtt=mqtt(broker, **login, ca_file=stranger[0]))
        note(box, 1)
        wait_until(lambda: "certificate verify failed" in (box.reporter.broker_problem or ""))
        wrong = mqtt(broker, username="box", password="wrong-secret", ca_file=certificate[0])
        box.reporter.reconfigure(wrong, None)
        assert "Not authorized" in wait_until(lambda: box.reporter.broker_problem)
        assert not heard.messages
        box.reporter.reconfigure(mqtt(broker, **login, ca_file=certificate[0]), None)
        assert wait_until(lambda: first_arrivals(heard)) == [1]


def test_a_home_made_authority_is_trusted(start_box, tmp_path):
    authority = write_certificate(tmp_path, "authority")
    certificate = write_certificate(tmp_path, "broker", authority=authority)
    with Broker(tmp_path / "b", certificate=certificate) as broker, Subscriber(broker) as heard:
        note(start_box(mqtt=mqtt(broker, ca_file=authority[0])), 1)
        assert wait_until(lambda: first_arrivals(heard), 20) == [1]


def test_events_that_the_broker_may_not_take_are_kept(start_box, tmp_path):
    rules = tmp_path / "acl"
    rules.write_text(f"topic readwrite pitwatch/#\ntopic deny {EVENTS}\n")
    with Broker(tmp_path / "broker", settings=[f"acl_file {rules}"]) as broker:
        box = start_box(mqtt=mqtt(broker))
        note(box, 2)
        wait_until(lambda: f"refused a message on {EVENTS}" in (box.reporter.broker_problem or ""))
        wait_until(lambda: box.recorder.journal.unsent == 2)


def test_bad_settings_are_refused_at_once(tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    for key, name in (("ca_file", "none.pem"), ("ca_file", "junk.pem"), ("cert_file", "junk.pem")):
        with pytest.raises(InputError, match=f"{key} .*{name}"):
            make_client(Mqtt(host="127.0.0.1", **{key: tmp_path / name}), "")
    with pytest.raises(ValidationError, match="no leading zeros"):
        Mqtt(host="192.0.2.030")
    with pytest.raises(ValidationError, match="unencrypted"):
        Mqtt(host="broker.example", username="box", password="secret")


@given(st.text(st.sampled_from("/+#$% .\0\n\u2028\uffff2Faé机\U0001f477"), min_size=1))
def test_any_name_is_one_level_of_a_topic(name):
    level = escape(name)
    assert unescape(level) == name
    assert level.isprintable()
    assert not set(level) & set("/+#$ ")
