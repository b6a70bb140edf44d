"""How soon each camera fault is raised and cleared, and how often one is raised wrongly.

    python -m benchmarks.camera_health faults
    python -m benchmarks.camera_health healthy
    python -m benchmarks.camera_health hour [--model MODEL.onnx]
    python -m benchmarks.camera_health cost

All but `hour` need PITWATCH_TEST_DATA. Only `cost` depends on the machine.
"""

import argparse
import os
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2

from pitwatch.boxes import Size
from pitwatch.images import list_images, read_image, resize, size_of
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.health.thumbnails import THUMBNAIL
from pitwatch.monitor.site.health import Health
from pitwatch.video.files import read_frames
from tests.support import camera_faults as inject
from tests.support.camera_faults import deliver, during, film, replay, story, watch, with_clock
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

ENCODINGS = {
    "H.264": Encoding("h264", crf=23),
    "H.265": Encoding("hevc", crf=28, preset="superfast", low_delay=False),
}
START = 6.7  # between keyframes

# The name, the injection, how long it lasts, and how long to wait after it.
FAULTS = [
    ("lights out", inject.lights_out, 2, 2),
    ("lamp in the lens", inject.lamp_in_lens, 2, 2),
    ("grey cover", inject.grey_cover, 2, 2),
    ("cloth, with gain", inject.cloth, 2, 2),
    ("mud", inject.mud, 2, 2),
    ("knocked by 6%", inject.knocked(across=0.06), 8, 4),
    ("turned by 10 degrees", inject.knocked(degrees=10), 8, 4),
    ("frozen", inject.frozen, 6, 7),
    ("loop of 2 s", inject.looped(2), 8, 6),
    ("loop of 4.7 s", inject.looped(4.7), 14.1, 6),
    ("loop of 10 s", inject.looped(10), 30, 10),
]


def data() -> Path:
    return Path(os.environ["PITWATCH_TEST_DATA"], "data")


def mine_frame(path, limit):
    image = read_image(path)
    size = size_of(image).fitted_in(limit).rounded_up(2)
    return cv2.cvtColor(resize(image, size), cv2.COLOR_BGR2GRAY)


def outcome(events, start, end):
    """Seconds to raise and to clear, or else everything that happened."""
    if [event.state for event in events] != ["raised", "cleared"]:
        return ", ".join(f"{event.rule} {event.state} at {event.time:.1f}" for event in events)
    return f"{events[0].rule} {events[0].time - start:.1f} / {events[1].time - end:.1f}"


def faults(options):
    scenes = {
        "pets": inject.footage(data() / "video/pets.avi", options.size),
        "roadway": Roadway(options.size, options.seed).grey,
        "mine": inject.still(mine_frame(data() / "mine/coal_miner_2.jpg", options.size)),
    }
    columns = [(scene, codec) for scene in scenes for codec in ENCODINGS]
    print("| Injected |", " | ".join(map(", ".join, columns)), "|\n|" + "---|" * (len(columns) + 1))
    for name, fault, lasts, wait in FAULTS:
        if options.only and options.only not in name:
            continue
        end, cells = START + lasts, []
        for scene, codec in columns:
            faulty = with_clock(during(START, end, fault, scenes[scene]))
            cells.append(outcome(watch(faulty, end + wait, ENCODINGS[codec]), START, end))
        print(f"| {name} |", " | ".join(cell or "missed" for cell in cells), "|", flush=True)

    frames = list(ENCODINGS["H.264"].transmit(film(scenes["roadway"], 12)))
    cut = [(frame, frame.time) for frame in frames if not 4 < frame.time < 7]
    print("\nNo frames for 3 s:", outcome(deliver(cut), 4, 7))
    held = [(frame, max(frame.time, min(3 * frame.time - 8, 8.5))) for frame in frames]
    print("A third of the rate for 4.5 s:", outcome(deliver(held), 4, 8.5))


def healthy(options):
    print("pets.avi as it is:", story(replay(read_frames(data() / "video/pets.avi"))))
    for codec, encoding in ENCODINGS.items():
        pets = inject.footage(data() / "video/pets.avi", options.size)
        print(f"pets.avi, {codec}:", story(watch(pets, 79.5, encoding)), flush=True)
        for noise in (2, 5):
            paths, faulted = list_images(data() / "mine"), {}
            for path in paths:
                scene = inject.still(mine_frame(path, options.size), noise, options.seed)
                health = CameraHealth("mine", Health(), live=False)
                if (events := watch(scene, 12.5, encoding, health)) or not health.healthy:
                    faulted[path.name] = story(events)
            print(f"{len(paths)} mine frames, noise {noise}, {codec}: {faulted}", flush=True)


def hour(options):
    encoding = replace(ENCODINGS["H.264"], rate=options.rate)
    scene = with_clock(Roadway(options.size, options.seed).grey)
    frames = encoding.transmit(film(scene, 60 * options.minutes, options.rate))
    events = _with_intrusion_rule(frames, options.model) if options.model else replay(frames)
    raised = [event for event in events if event.state == "raised"]
    for event in raised:
        print(f"{event.time:7.1f} s  {event.rule}: {event.detail}")
    counts = dict(Counter(event.rule for event in raised))
    print(f"{len(raised)} faults or alarms in {options.minutes:g} minutes", counts or "")


def _with_intrusion_rule(frames, model):
    from pitwatch.api import open_detector
    from pitwatch.monitor.runtime.replay import replay as replay_site
    from pitwatch.monitor.site import site_for_source

    site = site_for_source("rtsp://192.0.2.20/unused", model, ["0,0 1,0 1,1 0,1"])
    detector = open_detector(model, classes=site.classes())
    steps = replay_site(site, "camera", detector, frames)
    return [event for step in steps for event in step.events]


def cost(_options):
    health = CameraHealth("pets", Health(), live=False)
    scaling = checking = 0.0
    for frame in read_frames(data() / "video/pets.avi"):
        started = time.perf_counter()
        health.observe(frame, frame.time)
        observed = time.perf_counter()
        frame.luma(THUMBNAIL)
        checking += observed - started
        scaling += time.perf_counter() - observed
    each = 1000 / (frame.index + 1)
    print(f"{checking * each:.2f} ms a frame, of which {scaling * each:.2f} ms is scaling")


def main():
    parts = {part.__name__: part for part in (faults, healthy, hour, cost)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--size", type=Size.parse, default=Size(640, 480))
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--only", help="of `faults`, those with this in their name")
    parser.add_argument("--rate", type=int, default=10, help="frames a second, for `hour`")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--model", type=Path, help="also look for people in the whole frame")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
