"""Kills a real, busy monitor at random moments, with its broker away for the middle third."""

import random
import signal
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import av
import numpy as np

from pitwatch.monitor.records import History
from pitwatch.monitor.records.schema import STORE_NAME
from tests.support.blob_model import write_blob_model
from tests.support.broker import Broker, Subscriber, wait_until
from tests.support.clips import scene_images
from tests.support.watching import INSIDE, LEFT_HALF, WatchProcess, write_site


@dataclass
class Outcome:
    kills: int = 0
    kills_while_starting: int = 0
    kills_in_outage: int = 0
    events: int = 0
    largest_backlog: int = 0  # that waited for the broker
    failed_checks: int = 0  # of the store, by SQLite, after each kill
    lost_from_store: int = 0  # read from it or heard from the broker, and gone at the end
    gaps_in_ids: int = 0
    never_delivered: int = 0
    out_of_order: int = 0
    repeats: int = 0
    left_standing: int = 0
    broken_media: int = 0
    media: int = 0


def write_busy_video(path, visits):
    """Someone steps into the left half for one second in every four."""
    inside = list(scene_images(INSIDE, seconds=1))
    visit = [*list(scene_images(seconds=4))[10:], *inside]
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", 10, {"preset": "ultrafast", "g": "10"})
        stream.codec_context.width, stream.codec_context.height = 160, 120
        packets = [
            packet
            for image in [*visit, None]
            for packet in stream.encode(
                None if image is None else av.VideoFrame.from_ndarray(np.array(image), "bgr24")
            )
        ]
        for index in range(visits * len(packets)):
            source = packets[index % len(packets)]
            packet = av.Packet(bytes(source))
            packet.stream, packet.time_base = stream, source.time_base
            packet.pts = packet.dts = index
            packet.is_keyframe = source.is_keyframe
            container.mux(packet)
    return path


def kill_repeatedly(folder, kills, seed=0):
    chance, outcome, seen = random.Random(seed), Outcome(), set()
    video = write_busy_video(folder / "busy.mp4", visits=1000)
    model, history = write_blob_model(folder / "blob.onnx"), History(folder / "site.state")
    zones = {f"zone {n}": {"rule": "intrusion", "points": LEFT_HALF} for n in range(12)}
    with Broker(folder / "broker") as broker, Subscriber(broker, "+/+/events") as heard:
        cameras = {"tail": {"source": str(video), "zones": zones}}
        mqtt = {"host": "127.0.0.1", "port": broker.port}
        site = write_site(folder, model, cameras, mqtt=mqtt, web={"enabled": False})
        starting_takes = None
        for number in range(kills):
            in_outage = kills // 3 <= number < 2 * kills // 3
            _set_broker(broker, not in_outage)
            early = starting_takes and chance.random() < 0.2
            with WatchProcess(folder, site) as monitor:  # which ends with SIGKILL
                if early:
                    time.sleep(starting_takes * chance.uniform(0.5, 1))
                else:
                    starting_takes = _wait_for_an_alarm(history, monitor)
                    time.sleep(chance.uniform(0, 0.5))
                seen |= {record.uid for record in history.find(limit=1000)}
            assert monitor.process.returncode == -signal.SIGKILL, monitor.log_path.read_text()
            outcome.kills += 1
            outcome.kills_while_starting += bool(early)
            outcome.kills_in_outage += in_outage
            _inspect(history.folder, outcome)

        _set_broker(broker, True)
        with WatchProcess(folder, site) as monitor:
            _wait_for_an_alarm(history, monitor)
            owed = history.find(limit=1)[0].id
            wait_until(lambda: any(one["id"] >= owed for one in heard.payloads("#")[-50:]))
            monitor.end(signal.SIGTERM)
        records = list(history.each())
        deadline = time.monotonic() + 20
        while heard.payloads("#")[-1]["id"] < records[-1].id and time.monotonic() < deadline:
            time.sleep(0.1)
        _compare(records, heard.payloads("#"), seen, outcome)
    return outcome


def _set_broker(broker, running):
    if running and not broker.process:
        broker.start()
    elif not running:
        broker.stop()


def _wait_for_an_alarm(history, monitor):
    began, since = time.monotonic(), time.time()

    def has_come():
        assert monitor.process.poll() is None, monitor.log_path.read_text()
        return any(one.wall_time > since for one in history.find(limit=1))

    wait_until(has_come)
    return time.monotonic() - began


def _inspect(state, outcome):
    """Read-only, so that it is the next monitor that recovers the log."""
    with closing(sqlite3.connect(f"{(state / STORE_NAME).as_uri()}?mode=ro", uri=True)) as store:
        outcome.failed_checks += store.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
        backlog = store.execute("SELECT max(id) - sent FROM events, progress").fetchone()[0]
    outcome.largest_backlog = max(outcome.largest_backlog, backlog)


def _compare(records, messages, seen, outcome):
    stored = [record.uid for record in records]
    first_arrivals = list({message["uid"]: message["id"] for message in messages}.items())
    delivered = {uid for uid, _ in first_arrivals}
    ids = [number for _, number in first_arrivals]
    outcome.events = len(records)
    outcome.lost_from_store = len((seen | delivered) - set(stored))
    outcome.gaps_in_ids = records[-1].id - len(records)
    outcome.never_delivered = len(set(stored) - delivered)
    outcome.out_of_order = sum(later <= earlier for earlier, later in pairwise(ids))
    outcome.repeats = len(messages) - len(delivered)
    outcome.left_standing = sum(record.standing for record in records)
    media = {path for one in records for path in (one.snapshot, one.clean_frame, one.clip) if path}
    outcome.media = len(media)
    outcome.broken_media = sum(not _decodes(path) for path in media)


def _decodes(path):
    try:
        with av.open(path) as container:
            return sum(1 for _ in container.decode(video=0)) > 0
    except av.FFmpegError:
        return False
