"""The footage of the cameras benchmark, with its labels: a busy scene and a quiet one."""

from dataclasses import replace

import av
import cv2
import numpy as np

from pitwatch.boxes import Size
from pitwatch.video.files import read_frames
from tests.support.clips import Clip
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

D1, HD = Size(704, 576), Size(1920, 1080)
RATE = 10
# A constant 0.6 Mbit/s at 704x576 and 3.1 Mbit/s at 1080p, with a keyframe every 2 s.
ENCODING = Encoding(rate=RATE, bits_per_pixel=0.15)
HALVES = {"first": range(397), "second": range(397, 795)}
QUIET_SECONDS, WALK = 20, range(150, 170)  # someone is in view for a tenth of the time

_SEED, _WALKER_FROM = 7, 560  # the walker is from the second half
_PETS = Size(768, 576)
_WIDE_ROWS = slice(72, 504)  # of PETS, for a 16:9 picture


def busy(shared, work, size, half="second"):
    """Half of PETS 2009 S2L1. Its labels are for 704x576."""
    path, frames = work / f"busy-{half}-{size}.mp4", HALVES[half]
    if not path.exists():
        rows = _pets_labels(shared)
        rows = rows[np.isin(rows[:, 0] - 1, frames)]
        rows[:, 0] -= frames.start
        rows[:, [2, 4]] *= D1.width / _PETS.width
        _write_labels(path, rows)
        part = _WIDE_ROWS if size == HD else slice(None)
        chosen = (f for f in read_frames(shared / "data/video/pets.avi") if f.index in frames)
        _write(path, size, (cv2.resize(f.pixels()[part], size, None, 0, 0, 2) for f in chosen))
    return path


def quiet(shared, work, size, belt=True):
    """A drawn roadway with a running belt and sensor noise, which one person from PETS crosses."""
    path = work / f"{'quiet' if belt else 'still'}-{_SEED}-{size}.mp4"
    if not path.exists():
        roadway, figures, rows = _roadway(size, belt), _walker(shared, _WALKER_FROM), []

        def images():
            for index in range(QUIET_SECONDS * RATE):
                image = roadway.image(index / RATE)
                if index in WALK:
                    step = index - WALK.start
                    box = _paste(image, *figures[step], across=0.15 + 0.012 * step)
                    rows.append([index + 1, 1, *box, 1])
                yield image

        _write(path, size, images())
        _write_labels(path, rows)
    return path


def quiet_at_other_times(shared, work, count=150):
    """The quiet camera's footage to learn from. Its people are from PETS's first half."""
    path = work / "quiet-at-other-times.mp4"
    if not path.exists():
        roadway, random = _roadway(D1), np.random.default_rng(0)
        figures = [one for start in (20, 140, 260, 370) for one in _walker(shared, start)]

        def images():
            for index in range(count):
                image = roadway.image(2 * QUIET_SECONDS + index)
                if index % 2:
                    _paste(image, *figures[random.integers(len(figures))], random.uniform(0, 0.8))
                yield image

        _write(path, D1, images())
    return path


def labels_of(path):
    return path.with_suffix(".txt")


def before_and_during_visit(path):
    """Two clips of a quiet scene: one with nobody in it, and one with someone in every frame."""
    clip = as_clip(path)
    every = clip.keyframe_every
    empty, visited = WALK.start // every * every, -(-WALK.start // every) * every
    during = clip.packets[visited : WALK.stop]
    return replace(clip, packets=clip.packets[:empty]), replace(clip, packets=during * every)


def staggered(clip, count):
    """The clip from `count` of its keyframes, evenly spread."""
    keyframes = len(clip.packets) // clip.keyframe_every
    starts = (index * keyframes // count * clip.keyframe_every for index in range(count))
    return [replace(clip, packets=clip.packets[at:] + clip.packets[:at]) for at in starts]


def as_clip(path):
    """For a test camera to send."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        to_annex_b = av.BitStreamFilterContext("h264_mp4toannexb", stream)
        packets = [bytes(p) for one in container.demux(stream) for p in to_annex_b.filter(one)]
        size = stream.width, stream.height
    every = round(ENCODING.keyframe_every * RATE)
    return Clip("h264", size, RATE, every, tuple(packets[: len(packets) // every * every]))


def _pets_labels(shared):
    return np.loadtxt(shared / "data/video/pets.gt.txt", delimiter=",")[:, :7]


def _roadway(size, belt=True):
    return Roadway(size, _SEED, belt=belt, spray=False, vibration=False, lamps=False)


def _walker(shared, start):
    """Pictures and masks of the tallest person in PETS, from that frame on."""
    frames = range(start, start + len(WALK))
    rows = _pets_labels(shared)
    images = {
        frame.index: frame.pixels()
        for frame in read_frames(shared / "data/video/pets.avi")
        if frame.index in frames or frame.index % 40 == 0
    }
    background = np.median([images[i] for i in images if i % 40 == 0], axis=0).astype(np.uint8)
    person = max(rows[rows[:, 0] == frames.start + 1], key=lambda row: row[5])[1]
    figures = []
    for index in frames:
        row = rows[(rows[:, 0] == index + 1) & (rows[:, 1] == person)]
        if not len(row):
            break
        left, top, width, height = row[0, 2:6].astype(int).clip(0)
        box = np.s_[top : top + height, left : left + width]
        mask = np.uint8(cv2.absdiff(images[index][box], background[box]).max(axis=2) > 30)
        figures.append((images[index][box], cv2.morphologyEx(mask, cv2.MORPH_CLOSE, None)))
    return figures


def _paste(image, figure, mask, across):
    rows, columns = image.shape[:2]
    height = round(0.25 * rows)
    width = round(figure.shape[1] * height / figure.shape[0])
    left, top = round(across * columns), round(0.5 * rows)
    there = cv2.resize(mask, (width, height))[..., None] > 0
    place = image[top : top + height, left : left + width]
    np.copyto(place, cv2.resize(figure, (width, height)), where=there)
    return left, top, width, height


def _write_labels(path, rows):
    np.savetxt(labels_of(path), rows, "%g", ",")


def _write(path, size, images):
    encoder, scratch = ENCODING.open_encoder(*size), path.with_suffix(".partial.mp4")
    with av.open(str(scratch), "w") as container:
        stream = container.add_stream("libx264", RATE, dict(encoder.options))
        stream.width, stream.height, stream.codec_context.thread_count = *size, 1
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    scratch.replace(path)
