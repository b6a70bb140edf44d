"""Events reach the store, whatever the disk does, and the caller never waits for it."""

import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from pitwatch.errors import PitwatchError
from pitwatch.monitor.records import History, journal, store
from pitwatch.monitor.records.schema import STORE_NAME
from tests.support.broker import wait_until
from tests.support.history import HASHES, event, fill_store, recording

STOP = {"rule": "stop", "machine": "conveyor"}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(journal, "RETRY_EVERY", 0.02)


def stored(folder, *keys):
    return [tuple(getattr(one, key) for key in keys) for one in History(folder).each()]


@contextmanager
def full_store(monkeypatch):
    """SQLite's own error for a full disk: it may not add a page."""
    real = store.Store.save

    def save(self, *arguments):
        self._database.execute(f"PRAGMA max_page_count = {1 if is_full else 10**6}")
        real(self, *arguments)

    is_full = True
    monkeypatch.setattr(store.Store, "save", save)
    yield
    is_full = False


def test_an_event_is_kept_whole_and_its_end_gives_its_duration(tmp_path):
    with recording(tmp_path) as recorder:
        recorder.record(event(time=2.0, frame=20, detail="人 <b> \udcff"))
        recorder.record(event("cleared", time=5.5))
    raised, cleared = History(tmp_path).each()
    assert (raised.id, raised.kind, raised.frame, raised.detail) == (1, "alarm", 20, "人 <b> ?")
    assert (raised.duration, raised.standing, cleared.id) == (3.5, False, 2)
    assert HASHES.items() <= raised.to_json().items()


def test_a_stop_is_ended_by_its_machine_whatever_zone_caused_it(tmp_path):
    with recording(tmp_path) as recorder:
        recorder.record(event(**STOP, time=1))
        recorder.record(event("cleared", **STOP, camera=None, zone=None, time=8))
    assert stored(tmp_path, "kind", "duration") == [("stop", 7), ("stop", None)]


def test_the_next_start_clears_what_was_left_standing_but_never_a_stop(tmp_path):
    with recording(tmp_path) as recorder:
        recorder.record(event())
        recorder.record(event(**STOP))
    with recording(tmp_path) as recorder:
        recorder.record(event(**STOP, camera=None, zone=None))
    assert stored(tmp_path, "id", "rule", "state", "standing") == [
        (1, "intrusion", "raised", False),
        (2, "stop", "raised", False),
        (3, "intrusion", "cleared", False),
        (4, "stop", "raised", True),
    ]
    assert len(set(stored(tmp_path, "uid"))) == 4


def test_a_full_disk_is_an_alarm_and_loses_nothing(tmp_path, monkeypatch):
    announced = []
    with recording(tmp_path, announced, sending=True) as recorder:
        recorder.record(event())
        wait_until(lambda: recorder.journal.saved)
        with full_store(monkeypatch):
            for _ in range(20):
                recorder.record(event("noted", detail="x" * 2000))
            wait_until(lambda: "disk_full" in recorder.faults)
            wait_until(lambda: recorder.journal.unsent == 22)
            sent = []
            while batch := recorder.journal.next_unsent(7):  # the broker still hears of it all
                sent += batch
                recorder.journal.mark_sent(batch[-1].id)
        wait_until(lambda: not recorder.faults)
    assert [one.id for one in sent] == list(range(1, 23))
    assert stored(tmp_path, "id", "uid")[:22] == [(one.id, one.uid) for one in sent]
    assert [(one.rule, one.state) for one in announced] == [
        ("disk_full", "raised"),
        ("disk_full", "cleared"),
    ]


def test_a_hung_disk_holds_up_nobody_and_its_queue_is_bounded(tmp_path, monkeypatch):
    answers, real = threading.Event(), store.Store.save
    monkeypatch.setattr(store.Store, "save", lambda *given: answers.wait(60) and real(*given))
    monkeypatch.setattr(journal, "MAX_WAITING", 50)
    monkeypatch.setattr(journal, "STALLED_AFTER", 0.1)
    with recording(tmp_path) as recorder:
        for _ in range(80):
            recorder.record(event("noted"))
        wait_until(lambda: recorder.faults == ("storage_fault",))
        assert recorder.journal.saved == 0
        answers.set()
        wait_until(lambda: ("events_dropped",) in stored(tmp_path, "rule"))
    assert stored(tmp_path, "rule").count(("intrusion",)) == 50


@pytest.mark.parametrize("kept", [0, 0.05], ids=["all of it", "all but the start"])
def test_a_damaged_store_is_set_aside_and_a_new_one_begins(tmp_path, kept):
    fill_store(tmp_path, 300)
    data = (tmp_path / STORE_NAME).read_bytes()
    damaged = data[: int(kept * len(data))].ljust(len(data), b"\xff")
    (tmp_path / STORE_NAME).write_bytes(damaged)
    with pytest.raises(PitwatchError, match="It is damaged"):
        History(tmp_path).find()
    with recording(tmp_path) as recorder:
        recorder.record(event())
    assert {("intrusion",), ("store_damaged",)} <= set(stored(tmp_path, "rule"))
    assert [path.read_bytes() for path in tmp_path.glob("damaged-*.sqlite")] == [damaged]


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 99", "Upgrade pitwatch"), ("application_id = 7", "another program")],
)
def test_a_store_that_is_not_ours_to_write_is_an_alarm_and_is_left_alone(tmp_path, change, message):
    fill_store(tmp_path, 10)
    with closing(sqlite3.connect(tmp_path / STORE_NAME)) as database:
        database.execute(f"PRAGMA {change}")
    before, announced = (tmp_path / STORE_NAME).read_bytes(), []
    with recording(tmp_path, announced) as recorder:
        recorder.record(event())
        wait_until(lambda: announced)
    assert announced[0].rule == "storage_fault"
    assert message in announced[0].detail
    assert (tmp_path / STORE_NAME).read_bytes() == before


def test_format_1_opens_and_takes_new_events(tmp_path):
    """format-1.sql must never be changed."""
    with closing(sqlite3.connect(tmp_path / STORE_NAME)) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text("utf-8"))
    history = History(tmp_path)
    alarm = history.get(1)
    assert (alarm.camera, alarm.duration, alarm.mark, alarm.marked_by) == (
        "机尾",
        3,
        "false",
        "ann",
    )
    assert alarm.detections == [{"class": "person", "score": 0.9, "box": [1, 2, 30, 40]}]
    with recording(tmp_path, sending=True, keep_days=36500) as recorder:
        recorder.record(event(**STOP))
        wait_until(lambda: recorder.journal.saved)
        assert [one.id for one in recorder.journal.next_unsent(10)] == [2, 3, 4]
    assert stored(tmp_path, "standing") == [(False,), (False,), (False,), (True,)]


def test_a_broker_that_is_added_later_gets_no_backlog(tmp_path):
    with recording(tmp_path) as recorder:
        recorder.record(event("noted"))
    with recording(tmp_path, sending=True) as recorder:
        recorder.record(event("noted"))
        assert [one.id for one in wait_until(lambda: recorder.journal.next_unsent(9))] == [2]
