import os
import subprocess

import pytest

from pitwatch.errors import InputError
from pitwatch.video.files import read_frames

KINDS = {
    "mp4": ("-c:v", "libx264"),
    "fast.mp4": ("-c:v", "libx264", "-movflags", "faststart"),
    "mkv": ("-c:v", "libx264"),
    "avi": ("-c:v", "libx264"),
    "ts": ("-c:v", "libx264"),
    "h264": ("-c:v", "libx264"),
}


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def record(folder, kind):
    path = folder / f"clip.{kind}"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=160x120:10:d=6", "-g", 10, *KINDS[kind], path)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_every_frame_comes_with_its_time(tmp_path, kind):
    frames = list(read_frames(record(tmp_path, kind)))
    assert [frame.index for frame in frames] == list(range(60))
    assert [frame.time for frame in frames] == pytest.approx([n / 10 for n in range(60)], abs=0.01)


@pytest.mark.parametrize("kind", ["mp4", "fast.mp4", "mkv", "avi"])
def test_a_file_cut_short_is_refused_before_its_first_frame(tmp_path, kind):
    path = record(tmp_path, kind)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(InputError, match="cut short"):
        next(read_frames(path))


def test_a_turned_video_is_read_upright(tmp_path):
    ffmpeg(
        "-i",
        record(tmp_path, "mp4"),
        "-c",
        "copy",
        "-metadata:s:v",
        "rotate=90",
        tmp_path / "turned.mp4",
    )
    frame = next(read_frames(tmp_path / "turned.mp4"))
    assert (frame.size, frame.pixels().shape) == ((120, 160), (160, 120, 3))


def test_text_is_not_a_video(tmp_path):
    (tmp_path / "notes.txt").write_text("Shift notes\n" * 500)
    with pytest.raises(InputError, match="not a video"):
        next(read_frames(tmp_path / "notes.txt"))
