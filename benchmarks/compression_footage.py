"""What fitting one camera costs elsewhere: stock yolov8n, compressed on half of `pets.avi`."""

import argparse
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.common import PITWATCH, print_markdown, run_timed, shared_folder
from pitwatch.api import open_detector
from pitwatch.boxes import Size
from pitwatch.datasets import Sample, load_dataset
from pitwatch.evaluation.detections import EVALUATION_CONF, evaluate, score
from pitwatch.video.files import read_frames

HALF, SIZE = 397, Size(416, 320)


def on_second_half(detector, video, labels):
    rows = np.loadtxt(labels, delimiter=",", usecols=range(7), dtype=np.float32)
    samples, found = [], []
    for frame, seen in detector.stream(one for one in read_frames(video) if one.index >= HALF):
        own = rows[rows[:, 0] == frame.index + 1]
        boxes = np.hstack([own[:, 2:4], own[:, 2:4] + own[:, 4:6]]) / frame.size.xyxy
        person = np.zeros(len(own), np.int64)
        samples.append(Sample(video, boxes, person, own[:, 6] == 0, np.ones(1, bool)))
        found.append((frame.size, seen))
    return score(samples, ["person"], found, detector.classes).map50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", default="14")
    parser.add_argument("--work", type=Path, default=Path("out/compression-footage"))
    given, shared = parser.parse_args(), shared_folder()
    video, stock = shared / "data/video/pets.avi", shared / "weights/yolov8n.pt"
    half, model = given.work / "pets-first-half.avi", given.work / "pets.onnx"
    if not model.exists():
        given.work.mkdir(parents=True, exist_ok=True)
        cut = ("ffmpeg", "-v", "error", "-n", "-i", video, "-frames:v", HALF, "-c", "copy", half)
        subprocess.run(list(map(str, cut)), check=not half.exists())
        options = (
            "--classes",
            "person",
            "--size",
            SIZE,
            "--speedup",
            4,
            "--minutes",
            given.minutes,
        )
        run_timed(*PITWATCH, "compress", stock, "--footage", half, *options, "-o", model)
    night = load_dataset(shared / "data/lowlight", ["person"])

    def row(name, path):
        detector = open_detector(path, SIZE, EVALUATION_CONF, ["person"])
        pets = on_second_half(detector, video, video.with_suffix(".gt.txt"))
        dark = evaluate(detector, night.val, night.classes).map50
        return name, f"{100 * pets:.1f}", f"{100 * dark:.1f}"

    rows = [row("Stock, in float", stock), row("Compressed", model)]
    print_markdown(("Person AP50", "Second half", "lowlight"), rows)


if __name__ == "__main__":
    main()
