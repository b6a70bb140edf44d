"""What enhancement adds to a frame: decoding, scaling, the network and NMS, on one core."""

import argparse
import statistics
import time
from itertools import islice
from pathlib import Path

import cv2

from benchmarks.common import print_markdown, shared_folder
from pitwatch.api import open_detector
from pitwatch.inference.lighting import choice
from pitwatch.inference.lighting.enhancement import parse_setting
from pitwatch.video.files import read_frames

SETTINGS = ("off", "2,8", "2,4,soft")


def milliseconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - started)


def rows(models, video, count):
    """The settings take turns on each frame. Models do not, as each would cool the next's cache."""
    frames = []
    decoding = milliseconds(frames.extend, islice(read_frames(video), count)) / count
    for model in models:
        detector = open_detector(model, threads=1)
        detector.warm_up(frames[0].size)
        times = {setting: [] for setting in SETTINGS}
        for frame in frames:
            detector(frame)  # or the first setting alone would pay for fetching the frame
            for setting, taken in times.items():
                taken.append(decoding + milliseconds(detector, parse_setting(setting)(frame)))
        off, *others = map(statistics.median, times.values())
        head = "none"
        if detector.info.lighting:
            runs = (milliseconds(choice.warm_up, detector, frame) for frame in frames[:9])
            head = f"{statistics.median(runs):.1f}"
        added = (f"{each - off:+.2f} ({each / off - 1:.0%})" for each in others)
        yield model, frames[0].size.fitted_in(detector.size), f"{off:.1f}", *added, head


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--video", type=Path, help="by default PETS, 768x576")
    parser.add_argument("--frames", type=int, default=40)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    video = arguments.video or shared_folder() / "data/video/pets.avi"
    header = ["Model", "Input", *(f"{setting}, ms" for setting in SETTINGS), "The head, once, ms"]
    print_markdown(header, list(rows(arguments.models, video, arguments.frames)))


if __name__ == "__main__":
    main()
