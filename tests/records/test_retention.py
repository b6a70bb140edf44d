import shutil
import time

import pytest

from pitwatch.monitor.records import History, retention
from pitwatch.monitor.records.faults import StorageFaults
from pitwatch.monitor.records.retention import Retention, media_name
from pitwatch.monitor.records.schema import writing
from pitwatch.monitor.records.times import DAY
from pitwatch.monitor.site.records import Storage
from tests.support.history import record, write_store


def make_store(folder, ages, sent=10**6, state="noted"):
    """An event, and a picture of 1,000 bytes, for each age in days."""
    now = time.time()
    records = [record(n, now - age * DAY, state=state) for n, age in enumerate(ages, 1)]
    write_store(folder, records, [(now - 1, now, "[]", "[]")])
    with writing(folder) as database:
        database.execute("UPDATE progress SET sent = ?", (sent,))
    for one in records:
        path = folder / "media" / f"{media_name(one.wall_time)}-{one.id}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(1000))


def sweeper(folder, told=None, **storage):
    faults = StorageFaults(lambda *event: told.append(event[:2]))
    return Retention(
        folder, lambda: Storage(**{"min_free_gb": 1e-6} | storage), faults, lambda: True
    )


def left(folder):
    pictures = sorted(int(path.stem.split("-")[-1]) for path in folder.glob("media/*Z/*.jpg"))
    return [one.id for one in History(folder).each()], pictures


def test_media_go_before_events_and_other_files_are_left(tmp_path):
    make_store(tmp_path, [400, 100, 30.01, 29.99, 0])
    (tmp_path / "media/keep").mkdir()
    (tmp_path / "media/keep/inquiry.jpg").touch()
    sweeper(tmp_path).sweep()
    assert left(tmp_path) == ([2, 3, 4, 5], [4, 5])
    assert (tmp_path / "media/keep/inquiry.jpg").exists()


def test_the_oldest_media_go_to_keep_under_max_gb(tmp_path):
    make_store(tmp_path, [3, 2, 0.002, 0.001, 0])
    keeper = sweeper(tmp_path, max_gb=2500e-9)
    keeper.sweep()
    keeper.sweep()
    assert left(tmp_path) == ([1, 2, 3, 4, 5], [4, 5])
    assert keeper.media_bytes == 2000


def test_a_disk_that_others_fill_is_an_alarm_and_spares_the_last_day(tmp_path, monkeypatch):
    make_store(tmp_path, [3, 2, 0.5, 0])
    told, usage = [], shutil.disk_usage(tmp_path)._replace(total=10**11)
    keeper = sweeper(tmp_path, told, min_free_gb=None)
    for free in (0.4e9, 0.52e9, 0.6e9):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(free=free))
        keeper.sweep()
        assert len(told) == (2 if free == 0.6e9 else 1)
    assert told == [("disk_full", "raised"), ("disk_full", "cleared")]
    assert left(tmp_path) == ([1, 2, 3, 4], [3, 4])


@pytest.mark.parametrize(
    ("ages", "options", "kept"),
    [
        ([500, 450, 400], {"sent": 1}, [2, 3]),
        ([500, 450, 400], {"state": "raised"}, [3]),
        ([400, 10, 20_000, 9], {}, [2, 3, 4]),
        ([-20_000, 400, 10], {}, [1, 3]),
    ],
    ids=["unsent", "standing", "clock was unset", "clock was ahead"],
)
def test_old_events_that_are_kept(tmp_path, ages, options, kept):
    make_store(tmp_path, ages, **options)
    sweeper(tmp_path).sweep()
    assert left(tmp_path)[0] == kept


def test_a_clock_that_leaps_ahead_is_doubted_for_a_day(tmp_path, monkeypatch):
    make_store(tmp_path, [2, 1])
    keeper, wrong = sweeper(tmp_path), time.time() + 20_000 * DAY
    monkeypatch.setattr(time, "time", lambda: wrong)
    keeper.sweep()
    keeper.sweep()
    assert left(tmp_path) == ([1, 2], [1, 2])
    monkeypatch.setattr(retention, "DOUBT_FOR", 0)
    keeper.sweep()
    assert left(tmp_path) == ([], [])
