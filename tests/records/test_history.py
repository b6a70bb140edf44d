import csv
import io
import time
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.records import Filter, History, csv_lines, marked_files, parse_time
from pitwatch.monitor.records import history as history_module
from pitwatch.monitor.records.desk import Desk
from tests.support.history import record, write_store

T0 = 1_700_000_000
CHOICES = {
    "camera": ["tail", "head", "'; DROP TABLE events; --"],
    "zone": ["belt", "%", None],
    "rule": ["intrusion", "no_helmet"],
    "state": ["raised", "cleared", "noted"],
    "severity": ["warning", "critical"],
}


@pytest.fixture(scope="module")
def jumbled(tmp_path_factory):
    """A store whose wall clock was stepped back and forth."""
    chance, folder = np.random.default_rng(0), tmp_path_factory.mktemp("jumbled")
    records = [
        record(
            number,
            T0 + 300 * number + (0, 40_000, -25_000)[number // 50 % 3],
            **{key: names[chance.integers(len(names))] for key, names in CHOICES.items()},
        )
        for number in range(1, 301)
    ]
    write_store(folder, records)
    return History(folder), records


@given(
    names=st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CHOICES.items()}),
    period=st.lists(st.integers(-100, 450).map(lambda n: T0 + 300 * n), min_size=2, max_size=2),
    limit=st.integers(7, 120),
)
def test_any_filter_finds_what_a_plain_search_does(jumbled, names, period, limit):
    history, records = jumbled
    since, until = sorted(period)
    wanted = Filter(since=since, until=until, **names)
    expected = [
        one.id
        for one in records
        if since <= one.wall_time < until
        and all(name in (None, getattr(one, key)) for key, name in names.items())
    ]
    paged = []
    while page := history.find(wanted, limit, paged[-1] if paged else None):
        paged += [one.id for one in page]
    assert paged == expected[::-1]
    assert [one.id for one in history.each(wanted)] == expected


def test_a_long_export_is_read_in_pieces_in_either_order(jumbled, monkeypatch):
    monkeypatch.setattr(history_module, "_IDS_AT_ONCE", 70)
    monkeypatch.setattr(history_module, "MAX_PAGE", 30)
    assert [one.id for one in jumbled[0].each()] == list(range(1, 301))
    assert [one.id for one in jumbled[0].each(newest_first=True)] == list(range(300, 0, -1))


def test_odd_questions_get_plain_answers(jumbled, tmp_path):
    history, _ = jumbled
    assert history.find(before=-(10**30)) == history.find(Filter(camera="\udcff")) == []
    assert len(history.find(before=10**30)) == 100
    for mistake in (
        lambda: history.get(10**30),
        lambda: history.find(limit=0),
        lambda: Filter(since=2, until=1),
        lambda: Filter(since=float("nan")),
    ):
        with pytest.raises(InputError):
            mistake()
    assert History(tmp_path / "not yet").find() == []


def test_the_shift_report_counts_what_falls_in_the_shift(tmp_path):
    stop = {"kind": "stop", "rule": "stop", "machine": "conveyor"}
    offline = {"kind": "fault", "rule": "offline", "zone": None}
    bypass = {"kind": "bypass", "rule": "bypass"}
    episodes = [
        (-9000, 100, stop),  # began in the shift before
        (-50, 10, {}),
        (200, 210, {}),
        (200, 260, stop),
        (300, 400, offline),
        (350, 450, offline | {"rule": "late"}),  # overlaps the last
        (500, 510, {}),
        (520, 530, {"camera": "head", "rule": "no_helmet"}),
        (540, 5000, bypass),
        (1000, 1010, {}),
    ]
    moments = sorted(
        (
            (at, state, facts)
            for *span, facts in episodes
            for at, state in zip(span, ("raised", "cleared"), strict=True)
        ),
        key=lambda moment: moment[0],
    )
    records = [record(n, T0 + at, state=s, **facts) for n, (at, s, facts) in enumerate(moments, 1)]
    names = '["tail", "head"]', '["conveyor"]'
    write_store(tmp_path, records, [(T0 - 9000, T0 + 700, *names), (T0 + 900, T0 + 9000, *names)])
    first_alarm = next(one for one in records if one.wall_time == T0 + 200)
    Desk(tmp_path, time.monotonic, print).mark(first_alarm.id, "false", "ann")

    report = History(tmp_path).report(T0, T0 + 1000).to_json()
    assert (report["seconds"], report["watched_seconds"]) == (1000, 800)
    assert report["alarms"] == [
        {"camera": "tail", "rule": "intrusion", "count": 2, "false": 1},
        {"camera": "head", "rule": "no_helmet", "count": 1, "false": 0},
    ]
    assert report["machines"] == [{"machine": "conveyor", "stops": 1, "stopped_seconds": 360}]
    assert report["cameras"] == [
        {"camera": "head", "faults": 0, "up_seconds": 800, "uptime": 0.8},
        {"camera": "tail", "faults": 2, "up_seconds": 650, "uptime": 0.65},
    ]
    assert len(report["bypasses"]) == 1


def test_a_fault_that_stands_through_a_quiet_shift_is_in_its_report(tmp_path):
    fault = record(1, T0, kind="fault", rule="offline", zone=None)
    write_store(tmp_path, [fault], [(T0, T0 + 90_000, '["tail"]', "[]")])
    assert History(tmp_path).report(T0 + 50_000, T0 + 60_000).cameras[0]["uptime"] == 0


def test_marks_keep_their_frame_and_who_made_them(tmp_path):
    write_store(tmp_path, [record(1, T0), record(2, T0), record(3, T0, camera=None)])
    history, told = History(tmp_path), []
    desk = Desk(tmp_path, time.monotonic, told.append)
    desk.mark(1, "missed", "bo")
    desk.mark(1, "false", "ann", "a hose")
    desk.mark_missed("../x", np.zeros((48, 64, 3), np.uint8), "=ann")
    assert [(one.id, one.mark, one.marked_by) for one in history.find(Filter(marked=True))] == [
        (1, "false", "ann")
    ]
    (image, jpeg), (_, table) = marked_files(history)
    assert image.startswith("images/missed-")
    assert jpeg.startswith(b"\xff\xd8")
    assert ",../x,,'=ann," in table.decode()
    assert told[1].detail == "by ann: event 1: a hose"

    desk.unmark(history.marks()[-1].id, "bo")
    assert not list((tmp_path / "marks").iterdir())
    for mistake in (
        lambda: desk.mark(3, "false", "ann"),
        lambda: desk.mark(2, "false", " "),
        lambda: desk.mark(2, "odd", "ann"),
        lambda: desk.unmark(10**30, "ann"),
    ):
        with pytest.raises(InputError):
            mistake()


@given(
    st.text(st.sampled_from("=+-@ \t\r\n\",;'a1人\uff1d"), max_size=20)
    | st.sampled_from(["=1+1", " @a", "-2", "\t+3", "\uff1d1"])
)
def test_text_stays_text_in_csv(text):
    lines = "".join(csv_lines([record(1, T0, camera=text, detail=text)]))
    (row,) = csv.DictReader(io.StringIO(lines.removeprefix("\ufeff"), newline=""))
    assert row["camera"] == row["detail"]
    assert row["detail"] in (text, f"'{text}")
    assert not row["detail"].lstrip().startswith(("=", "+", "-", "@", "\uff1d"))


@pytest.mark.parametrize(
    "typed",
    ["2027-01-04 06:00", "2027-01-04T06:00:00", " 2027/1/4 6:00 ", "2027.01.04 06\uff1a00"],
)
def test_times_as_people_type_them(typed):
    assert parse_time(typed) == datetime(2027, 1, 4, 6).timestamp()


def test_ages_zones_and_unclear_times():
    assert parse_time("1970-01-02T08:00+08:00") == parse_time("1970-01-02T00:00Z") == 86400
    assert time.time() - parse_time("8h") == pytest.approx(8 * 3600, abs=60)
    assert parse_time("yesterday") < parse_time("Today") <= time.time()
    for typed in ("01/02/2027", "", "06:00", "2027-13-01", "8", "0001-01-01"):
        with pytest.raises(InputError, match="year first"):
            parse_time(typed)


def test_a_store_out_of_reach_is_not_taken_for_an_empty_one(tmp_path):
    (loop := tmp_path / "site.state").symlink_to("site.state")
    with pytest.raises(PitwatchError, match="symbolic links"):
        list(History(loop).each(Filter()))
