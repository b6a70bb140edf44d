"""Scenes, faults to inject into them, and a replay through `CameraHealth`.

A scene is a function from seconds to a grey image. A fault takes a scene and gives another.
"""

from functools import cache

import av
import cv2
import numpy as np

from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.site.health import Health
from pitwatch.video.files import read_frames
from pitwatch.video.frame import Frame
from tests.support.roadway import SensorNoise, glow, texture


def still(image, noise=3, seed=0):
    """A live camera before which nothing happens."""
    sensor = SensorNoise(image.shape, noise, seed)
    return lambda time: sensor.add_to(image)


def footage(path, size=None, rate=10):
    """The start of a video, read only as far as it is used."""
    frames, greys = read_frames(path), []

    def scene(time):
        index = round(time * rate)
        while len(greys) <= index:
            greys.append(next(frames).luma(size))
        return greys[index]

    return scene


def during(start, end, fault, scene):
    faulty = fault(scene, start)
    return lambda time: faulty(time) if start <= time < end else scene(time)


def with_clock(scene):
    """The camera's overlay, which ticks on whatever happens to the picture."""

    def stamped(time):
        image = scene(time).copy()
        scale = image.shape[1] / 900
        text = f"2026-03-14 09:{int(time) // 60:02}:{int(time) % 60:02}"
        for shade, thickness in ((0, 3), (255, 1)):
            cv2.putText(image, text, (8, int(38 * scale)), 0, scale, shade, thickness)
        return image

    return stamped


def frozen(scene, start):
    image = scene(start)
    return lambda time: image


def looped(seconds):
    """The `seconds` from the start are live, and are then played again and again."""

    def fault(scene, start):
        recorded = cache(lambda milliseconds: scene(start + milliseconds / 1000))
        return lambda time: recorded(round((time - start) * 1000) % round(seconds * 1000))

    return fault


def _optical(change, noise=2):
    """A fault in front of the sensor. `change(image, size, seconds since it began)` is float."""

    def fault(scene, start):
        height, width = scene(start).shape
        sensor = SensorNoise((height, width), noise, seed=1)

        def changed(time):
            image = change(scene(time).astype(np.float32), (width, height), time - start)
            return sensor.add_to(image.astype(np.float32))

        return changed

    return fault


@cache
def _folds(size):
    """Cloth against the lens, far out of focus."""
    folds = cv2.GaussianBlur(texture(np.random.default_rng(5), size, size[0] / 12), (0, 0), 5)
    return (1 + 0.2 * folds) * (0.6 + 0.4 * glow(size, 0.5, 0.5, 0.5))


def _dirty(image, size, amount):
    """A film that scatters light: it blurs, and lays a veil over what is left."""
    small = cv2.resize(image, None, None, 0.25, 0.25, cv2.INTER_AREA)
    scattered = cv2.resize(cv2.GaussianBlur(small, (0, 0), size[0] / 120), size)
    return (1 - amount) * image + amount * (0.6 * scattered + 45)


def _half_covered(image, size, _):
    return np.where(np.arange(size[0]) < 0.55 * size[0], 60 * _folds(size), image)


def knocked(across=0.0, down=0.0, degrees=0.0, zoom=1.0):
    def change(image, size, _):
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, zoom)
        matrix[:, 2] += np.multiply((across, down), size)
        return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT)

    return _optical(change)


def fouling_over(seconds):
    return _optical(lambda image, size, time: _dirty(image, size, min(1, time / seconds)))


lights_out = _optical(lambda image, size, time: image * 0.03, noise=3)
dark_cover = _optical(lambda image, size, time: np.full_like(image, 6))
grey_cover = _optical(lambda image, size, time: np.full_like(image, 110), noise=4)
# The camera turns its gain up over a second, and the noise with it.
cloth = _optical(lambda image, size, time: _folds(size) * min(110, 40 + 70 * time), noise=8)
half_cover = _optical(_half_covered)
lamp_in_lens = _optical(lambda image, size, time: image + 520 * glow(size, 0.55, 0.4, 0.45))
white_out = _optical(lambda image, size, time: 0.06 * image + 235)
mud = _optical(lambda image, size, time: _dirty(image, size, 0.92))
out_of_focus = _optical(lambda image, size, time: cv2.GaussianBlur(image, (0, 0), size[0] / 150))

# These are not faults.
infrared = _optical(
    lambda image, size, time: (
        (time > 0.25) * 230 * (image / 255) ** 0.6 * (0.45 + 0.6 * glow(size, 0.5, 0.55, 0.45))
    ),
    noise=5,
)
dimmed = _optical(lambda image, size, time: image * 0.3)
cap_lamp = _optical(
    lambda image, size, time: image + 420 * glow(size, time % 4 / 2.5 - 0.3, 0.45, 0.17)
)


def film(scene, seconds, rate=10):
    return (scene(index / rate) for index in range(round(seconds * rate)))


def replay(frames, health=None):
    """The events of frames that arrive on time."""
    health = health or CameraHealth("tail", Health(), live=False)
    return [event for frame in frames for event in health.observe(frame, frame.time)]


def deliver(arrivals, health=None):
    """The events of a live camera. `arrivals` holds each frame with the time at which it came."""
    health = health or CameraHealth("tail", Health())
    events, ticks = [], 0
    for frame, now in arrivals:
        while ticks / 20 < now:
            events += health.tick(ticks / 20)
            ticks += 1
        events += health.observe(frame, now)
    return events


def unencoded(scene, seconds, rate=10):
    """Frames as a USB camera gives them: each is a keyframe."""
    for index, grey in enumerate(film(scene, seconds, rate)):
        picture = av.VideoFrame.from_ndarray(grey, "gray")
        picture.key_frame = True
        yield Frame(picture, index, index / rate)


def watch(scene, seconds, encoding, health=None):
    return replay(encoding.transmit(film(scene, seconds, encoding.rate)), health)


def story(events):
    return [f"{event.rule} {event.state}" for event in events]
