"""Event stores to test on: a recorder with plain settings, and a year of made-up events."""

import random
import time
from contextlib import closing, contextmanager

from pitwatch.monitor.events import Event
from pitwatch.monitor.records import Record, rows
from pitwatch.monitor.records.recorder import Recorder
from pitwatch.monitor.records.schema import create_or_open
from pitwatch.monitor.records.settings import Settings
from pitwatch.monitor.site.records import Storage

HASHES = {"model_hash": "a" * 64, "site_hash": "b" * 64}
CAMERAS = tuple(f"camera {number}" for number in range(16))
YEAR = 360 * 86400


def settings(sending=False, cameras=("tail",), machines=("conveyor",), **storage):
    storage = Storage(**{"min_free_gb": 0.001} | storage)
    return Settings(storage=storage, cameras=cameras, machines=machines, sending=sending, **HASHES)


@contextmanager
def recording(folder, announced=None, clock=time.monotonic, **options):
    folder.mkdir(parents=True, exist_ok=True)
    announce = ([] if announced is None else announced).append
    with closing(Recorder(folder, settings(**options), clock, announce)) as recorder:
        yield recorder


def event(state="raised", rule="intrusion", **more):
    usual = {"severity": "warning", "time": 0.0, "camera": "tail", "zone": "belt"}
    return Event(rule=rule, state=state, **usual | more)


def record(number, wall_time, kind="alarm", **more):
    facts = vars(event(**{"time": wall_time} | more)) | HASHES
    return Record(**facts, id=number, uid=f"{number:020x}", wall_time=wall_time, kind=kind)


def write_store(folder, records, runs=()):
    """`runs` are rows of since, until, and the cameras and machines as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(create_or_open(folder)) as database, database:
        database.execute("PRAGMA cache_size = -200000")
        database.execute("BEGIN")
        for one in records:
            rows.insert(database, one)
        database.executemany("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", runs)
        database.execute("UPDATE progress SET swept = ?", (time.time(),))


def fill_store(folder, count, seed=0):
    """`count` events over the last 360 days, on 16 cameras of 4 zones, with faults and stops."""
    now = time.time()
    names = str(list(CAMERAS)).replace("'", '"')
    write_store(folder, _made_up(count, now, seed), [(now - YEAR, now, names, '["conveyor"]')])


def _made_up(count, now, seed):
    chance, rules = random.Random(seed), ("intrusion", "no_helmet", "person_down", "too_close")
    for index in range(count):
        if index % 2 == 0:
            camera, zone, draw = chance.choice(CAMERAS), chance.randrange(4), chance.random()
            facts = {"kind": "alarm", "rule": rules[zone], "zone": f"zone {zone}"}
            if draw < 0.1:
                facts |= {"kind": "stop", "rule": "stop", "machine": "conveyor"}
            elif draw < 0.15:
                facts = {"kind": "fault", "rule": chance.choice(("offline", "late")), "zone": None}
            facts |= {"camera": camera, "severity": "critical" if draw < 0.3 else "warning"}
        state = "cleared" if index % 2 else "raised"
        yield record(index + 1, now - YEAR * (1 - index / count), state=state, **facts)
