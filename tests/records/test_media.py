"""Snapshots and clips, from real encoders, files and cameras."""

import time
from contextlib import closing
from functools import partial
from itertools import islice

import av
import numpy as np
import pytest

from pitwatch.boxes import Detections
from pitwatch.images import read_image
from pitwatch.monitor.records import History, clips, media
from pitwatch.monitor.records.faults import StorageFaults
from pitwatch.monitor.records.media import Evidence
from pitwatch.video.files import read_frames
from pitwatch.video.live import LiveCamera
from pitwatch.video.sources import parse_source
from tests.support.broker import wait_until
from tests.support.clips import scene_clip
from tests.support.history import event, recording
from tests.support.rtsp import MjpegCamera, RtspServer

FOUND = Detections(np.float32([[1, 2, 30, 40]]), np.float32([0.9]), np.int64([0]))


def evidence(frame):
    return Evidence(frame, FOUND, ["person"], lambda: 255 - frame.pixels())


def write_video(path, codec="h264", seconds=12):
    """Ten frames a second, a keyframe each second, and B-frames where the codec has them."""
    options = {"g": "10"} | {
        "h264": {"bf": "2", "b_strategy": "0", "sc_threshold": "0"},
        "hevc": {"x265-params": "keyint=10:open-gop=0:log-level=none", "preset": "ultrafast"},
    }.get(codec, {"sc_threshold": "1000000000"})
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, options)
        stream.codec_context.width, stream.codec_context.height = 96, 64
        for index in range(10 * seconds):
            image = np.full((64, 96, 3), 2 * index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    return path


def replay(folder, video, alarms_at, **storage):
    with recording(folder, **storage) as recorder:
        for frame in read_frames(video, partial(recorder.add_packet, "tail")):
            if frame.index in alarms_at:
                recorder.record(event("noted", time=frame.time), evidence(frame))
    return list(History(folder).each())


def decoded(path):
    with av.open(path) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode()]


@pytest.mark.parametrize(
    ("name", "codec", "suffix"),
    [
        ("a.mp4", "h264", ".mp4"),
        ("a.ts", "h264", ".mp4"),
        ("a.mkv", "hevc", ".mp4"),
        ("a.avi", "msmpeg4v3", ".mkv"),
    ],
)
def test_a_clip_holds_the_very_frames_from_before_to_after(tmp_path, name, codec, suffix):
    video = write_video(tmp_path / name, codec)
    (alarm,) = replay(tmp_path / "odd: folder", video, [65], clip_before=2, clip_after=3)
    source, clip = [image for _, image in decoded(video)], decoded(alarm.clip)
    assert alarm.clip.suffix == suffix
    assert 56 <= len(clip) <= 60  # from the keyframe at 4 s, to 9.5 s
    for index, (at, image) in enumerate(clip[:55]):
        assert np.array_equal(image, source[40 + index])
        assert at - clip[0][0] == pytest.approx(index / 10, abs=0.01)
    assert alarm.clip_offset == pytest.approx(2.5, abs=0.35)


def test_the_snapshot_has_overlays_and_the_clean_frame_has_none(tmp_path):
    (alarm,) = replay(tmp_path, write_video(tmp_path / "a.mp4", seconds=2), [10])
    assert read_image(alarm.clean_frame).mean() == pytest.approx(20, abs=4)
    assert read_image(alarm.snapshot).mean() == pytest.approx(235, abs=4)
    assert alarm.size == [96, 64]
    assert alarm.detections == [{"class": "person", "score": 0.9, "box": [1, 2, 30, 40]}]
    assert len(decoded(alarm.clip)) == 20  # cut short by the end


def test_an_alarm_soon_after_the_start_has_what_there_is(tmp_path):
    (alarm,) = replay(tmp_path, write_video(tmp_path / "a.avi", "mpeg4", seconds=2), [1])
    assert len(decoded(alarm.clip)) == 20


def test_a_flood_of_events_shares_a_few_clips(tmp_path):
    video = write_video(tmp_path / "a.mp4")
    records = replay(tmp_path, video, range(20, 80, 2), clip_before=1, clip_after=2)
    lengths = {clip: len(decoded(clip)) / 10 for clip in {one.clip for one in records}}
    assert len(lengths) == 3
    assert all(1 <= one.clip_offset <= lengths[one.clip] - 1.7 for one in records)


def test_clips_can_be_switched_off(tmp_path):
    video = write_video(tmp_path / "a.mp4", seconds=2)
    (alarm,) = replay(tmp_path, video, [10], clip_before=0, clip_after=0)
    assert alarm.snapshot
    assert not alarm.clip


@pytest.mark.parametrize("codec", ["h264", "hevc", "mjpeg"])
def test_a_live_camera_that_is_lost_leaves_its_last_moments(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(clips, "SILENCE", 0.2)
    sent = scene_clip(codec=codec, seconds=3)
    with MjpegCamera(sent) if codec == "mjpeg" else RtspServer(tmp_path) as server:
        url = server.url if codec == "mjpeg" else server.camera("tail", sent).url
        with recording(tmp_path / "state") as recorder:
            camera = LiveCamera(parse_source(url), on_packet=partial(recorder.add_packet, "tail"))
            with closing(camera.read()) as frames:
                next(frames)  # so that the next connection begins between keyframes
            with closing(camera.read()) as frames:
                seen = [frame for frame, _ in islice(frames, 13)]
            recorder.record(event(rule="offline", time=time.monotonic()), evidence(seen[-1]))
            history = History(tmp_path / "state")
            (fault,) = wait_until(lambda: [one for one in history.find() if one.clip])
    clip = decoded(fault.clip)
    assert len(clip) >= 12
    for frame, (_, image) in zip(seen, clip[:12], strict=False):
        assert np.array_equal(frame.decoded.to_ndarray(format="bgr24"), image)


def test_memory_is_bounded_and_events_outlive_their_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "MAX_WAITING_BYTES", 0)
    (alarm,) = replay(tmp_path, write_video(tmp_path / "a.mp4", seconds=2), [10])
    assert (alarm.snapshot, alarm.clip, alarm.size) == (None, None, [96, 64])


def test_a_media_folder_that_cannot_be_written_is_an_alarm_until_it_can(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "PROBE_EVERY", 0)
    frame = next(read_frames(write_video(tmp_path / "a.mp4", seconds=1)))
    (tmp_path / "media").write_text("in the way")
    with recording(tmp_path) as recorder:
        recorder.record(event(), evidence(frame))
        wait_until(lambda: recorder.faults == ("storage_fault",))
        (tmp_path / "media").unlink()
        wait_until(lambda: not recorder.faults)
    assert [one.rule for one in History(tmp_path).each()] == ["intrusion", *["storage_fault"] * 2]


def test_a_frame_that_raises_many_zones_is_drawn_once(tmp_path):
    frames, drawn = list(islice(read_frames(write_video(tmp_path / "a.mp4")), 2)), []
    made = media.Media(tmp_path, time.monotonic, StorageFaults(lambda *_: None))
    paths = []
    for number, frame in enumerate([frames[0]] * 3 + [frames[1]]):

        def draw(frame=frame):
            drawn.append(frame)
            return frame.pixels()

        paths += made.take_snapshot(tmp_path / str(number), Evidence(frame, FOUND, ["a"], draw))
    made.start()
    made.close(60)
    assert drawn == frames
    assert all(path.is_file() for path in paths)
