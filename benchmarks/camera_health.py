"""How soon each camera fault is raised and cleared, and how often one is raised wrongly.

    python -m benchmarks.camera_health faults
    python -m benchmarks.camera_health delivery
    python -m benchmarks.camera_health healthy
    python -m benchmarks.camera_health roadway --video hour.h264
    python -m benchmarks.camera_health replay --video hour.h264 [--model MODEL.onnx]
    python -m benchmarks.camera_health cost

`roadway` writes the video that `replay` reads; `faults`, `healthy` and `cost` need
PITWATCH_TEST_DATA. Times are the stream's own, so only `cost` depends on the machine.
"""

import argparse
import re
import time
from itertools import islice, takewhile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_markdown, shared_folder
from pitwatch.boxes import Size
from pitwatch.images import list_images, read_image, resize, size_of
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.site.health import Health
from pitwatch.video.files import read_frames
from pitwatch.video.frame import Frame
from tests.support import camera_faults as inject
from tests.support.camera_faults import deliver, during, film, story, watch, with_clock
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

RATE = 10
ENCODINGS = {
    "H.264": Encoding("h264", RATE, crf=23),
    "H.265": Encoding("hevc", RATE, crf=28, preset="superfast", low_delay=False),
}

# The name, the injection, when it starts (between keyframes), its length, and the wait after it.
FAULTS = [
    ("lights out", inject.lights_out, 1.3, 1.5, 1.6),
    ("lamp in the lens", inject.lamp_in_lens, 1.3, 1.5, 1.6),
    ("grey cover", inject.grey_cover, 1.3, 1.5, 1.6),
    ("cloth, with gain", inject.cloth, 1.3, 1.5, 1.6),
    ("mud", inject.mud, 1.3, 1.5, 1.6),
    ("out of focus", inject.out_of_focus, 1.3, 6, 1.6),
    ("knocked by 6%", inject.knocked(across=0.06), 1.3, 7, 4),
    ("turned by 10 degrees", inject.knocked(degrees=10), 1.3, 7, 4),
    ("frozen", inject.frozen, 6.7, 6, 8),
    ("loop of 1 s", inject.looped(1), 4.7, 3, 5),
    ("loop of 4.7 s", inject.looped(4.7), 4.7, 14.1, 5),
    ("loop of 10 s", inject.looped(10), 4.7, 30, 10),
]


def pets():
    return shared_folder() / "data/video/pets.avi"


def mine_frames(limit):
    """Each frame by name, in grey."""
    frames = {}
    for path in list_images(shared_folder() / "data/mine"):
        image = read_image(path)
        size = size_of(image).fitted_in(limit).rounded_up(2)
        frames[path.stem] = cv2.cvtColor(resize(image, size), cv2.COLOR_BGR2GRAY)
    return frames


def outcome(events, start, end):
    """Seconds to raise and to clear, or else everything that happened."""
    if [event.state for event in events] != ["raised", "cleared"]:
        told = (f"{event.rule} {event.state} at {event.time - start:.1f}" for event in events)
        return ", ".join(told) or "missed"
    return f"{events[0].rule} {events[0].time - start:.1f} / {events[1].time - end:.1f}"


def faults(options):
    footage, image = inject.footage(pets(), options.size), mine_frames(options.size)["coal_miner_2"]
    scenes = {  # made anew for each cell, so that its noise does not depend on what ran before
        "pets": lambda: footage,
        "roadway": lambda: Roadway(options.size, options.seed).grey,
        "mine": lambda: inject.still(image, seed=options.seed),
    }
    columns = [(scene, codec) for scene in scenes for codec in ENCODINGS]
    print_markdown(["Injected", *map(", ".join, columns)], [])
    for name, fault, start, lasts, wait in FAULTS:
        if re.search(options.only, name):
            cells = [name]
            for scene, codec in columns:
                faulty = with_clock(during(start, start + lasts, fault, scenes[scene]()))
                events = watch(faulty, start + lasts + wait, ENCODINGS[codec])
                cells.append(outcome(events, start, start + lasts))
            print("|", " | ".join(cells), "|", flush=True)


def delivery(options):
    frames = list(inject.unencoded(Roadway(options.size, options.seed).grey, 12, RATE))
    cut = [(frame, frame.time) for frame in frames if not 4 < frame.time < 7]
    print("No frames for 3 s:", outcome(deliver(cut), 4, 7))
    held = [(frame, max(frame.time, min(3 * frame.time - 8, 8.5))) for frame in frames]
    print("A third of the rate for 4.5 s:", outcome(deliver(held), 4, 8.5))


def healthy(options):
    def report(name, find_faults, *arguments):
        if re.search(options.only, name):
            print(f"{name}: {find_faults(*arguments) or 'no fault'}", flush=True)

    report("pets.avi as it is", lambda: story(inject.replay(read_frames(pets()))))
    for codec, encoding in ENCODINGS.items():
        report(f"pets.avi, {codec}", _faults_in_pets, encoding, options)
        for noise in (2, 5):
            report(
                f"mine frames, {codec}, noise {noise}", _faults_in_mine, encoding, noise, options
            )


def _faults_in_pets(encoding, options):
    return story(watch(inject.footage(pets(), options.size), 79.5, encoding))


def _faults_in_mine(encoding, noise, options):
    faulted = {}
    for name, image in mine_frames(options.size).items():
        health = CameraHealth("mine", Health(), live=False)
        events = watch(inject.still(image, noise, options.seed), 12.5, encoding, health)
        if events or not health.healthy:
            faulted[name] = story(events)
    return faulted


def roadway(options):
    scene = with_clock(Roadway(options.size, options.seed).grey)
    with options.video.open("wb") as stream:
        stream.writelines(ENCODINGS["H.264"].encode(film(scene, 60 * options.minutes, RATE)))


def replay(options):
    """Each fault or alarm in a video, and a running count."""
    frames = takewhile(lambda frame: frame.time < 60 * options.minutes, read_frames(options.video))
    steps = _faults_and_alarms(frames, options) if options.model else _faults(frames)
    raised = 0
    for count, events in enumerate(steps, 1):
        for event in events:
            raised += event.state == "raised"
            print(f"{event.time:7.1f} s  {event.rule} {event.state}  {event.detail}", flush=True)
        if count % (60 * RATE) == 0:
            print(f"{raised} raised in {count} frames", flush=True)


def _faults(frames):
    health = CameraHealth("roadway", Health(), live=False)
    return (health.observe(frame, frame.time) for frame in frames)


def _faults_and_alarms(frames, options):
    """As `pitwatch watch` does it, with the whole frame as an intrusion zone."""
    from pitwatch.api import open_detector
    from pitwatch.monitor.runtime.replay import replay as replay_site
    from pitwatch.monitor.site import site_for_source

    site = site_for_source(str(options.video), options.model, ["0,0 1,0 1,1 0,1"])
    detector = open_detector(options.model, classes=site.classes(), threads=1)
    return (step.events for step in replay_site(site, "camera", detector, frames))


def cost(_options):
    cv2.setNumThreads(1)
    rows = []
    for size in (Size(768, 576), Size(1920, 1080)):
        health, times = CameraHealth("pets", Health(), live=False), []
        for frame in islice(read_frames(pets()), 600):
            scaled = Frame(frame.decoded.reformat(*size, threads=1), frame.index, frame.time)
            started = time.thread_time()
            health.observe(scaled, frame.time)
            times.append(1000 * (time.thread_time() - started))
        rows.append([size, f"{np.mean(times):.2f}", f"{np.percentile(times, 99):.1f}"])
    print_markdown(["Frame", "Mean CPU ms", "99th percentile"], rows)


def main():
    parts = {part.__name__: part for part in (faults, delivery, healthy, roadway, replay, cost)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--size", type=Size.parse, default=Size(480, 360))
    parser.add_argument("--seed", type=int, default=2027, help="by default, one not tuned on")
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    parser.add_argument("--video", type=Path, default=Path("hour.h264"))
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--model", type=Path, help="also look for people in the whole frame")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
