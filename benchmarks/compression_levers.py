"""What each lever of `compress` adds: one short round with all of them, and with each one off.

Every row is cut to the same timed speed and trained for the same CPU time. It is scored on the
steering slice and on `heads`, and never on `ppe` valid, so it may be used to choose settings.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import print_markdown, shared_folder
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from pitwatch.evaluation.detections import evaluate
from pitwatch.images import list_images
from pitwatch.inference import Detector
from pitwatch.workshop.compress import material
from pitwatch.workshop.compress.bound import Bound
from pitwatch.workshop.compress.candidates import Examiner
from pitwatch.workshop.distilling.cost import Stopwatch
from pitwatch.workshop.distilling.lessons import lessons
from pitwatch.workshop.distilling.method import Method
from pitwatch.workshop.distilling.rounds import Classroom, Tutor, begin
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.training.hardware import training_hardware

WITHOUT = {
    "nothing": {},
    "gradual cuts": {"cuts": 1},
    "ReLU": {"relu": False},
    "timed costs": {"timed_cost": False},
    "dropping blocks": {"drop_blocks": False},
    "the feature loss": {"feature_gain": 0},
    "echoes": {"echoes": 1},
    "blends": {"blended": 0},
}


class Untimed:
    """A stopwatch, and a CPU clock that stands still while it runs."""

    def __init__(self, stopwatch):
        self.stopwatch, self.paused = stopwatch, 0

    def __call__(self, *arguments):
        started = time.process_time()
        cost = self.stopwatch(*arguments)
        self.paused += time.process_time() - started
        return cost

    def clock(self):
        return time.process_time() - self.paused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=Size.parse, default=Size(160, 160))
    parser.add_argument("--seconds", type=float, default=70)
    parser.add_argument("--speedup", type=float, default=3)
    parser.add_argument("--without", nargs="+", default=list(WITHOUT), choices=WITHOUT)
    given, shared = parser.parse_args(), shared_folder()
    parent = load_model(shared / "weights/ppe-yolov8n.pt").changed(size=given.size)
    parts = material.from_labels(load_dataset(shared / "data/ppe", parent.info.classes), seed=0)
    teacher = Detector(engine_of(to_onnx(parent)), parent.info, conf=0.4)
    others = list(material.model_labelled(list_images(shared / "data/heads")[::2], teacher))

    def rows(examiner, hardware):
        uncut = next(examiner.candidates(parent, "uncut", [given.size]))
        for lever in given.without:
            method = replace(Method(), **WITHOUT[lever])
            watch = Untimed(Stopwatch(examiner.on_one_thread(uncut)))
            stream = lessons(parent, parent, parts.learning, method, hardware, seed=0)
            model, round_ = begin(parent, 1 / given.speedup, given.seconds, method)
            tutor = Tutor(model, round_, Classroom(stream, watch, method, hardware, watch.clock))
            steps = len(list(tutor.steps()))
            detector = Detector(engine_of(to_onnx(tutor.model)), parent.info)
            scores = [evaluate(detector, part, parts.classes) for part in (parts.steering, others)]
            points = 100 * np.array([(one.map50, one.map50_95) for one in scores])
            flops = tutor.model.info.gflops / parent.info.gflops
            yield (
                lever,
                steps,
                f"{tutor.speedup:.2f}",
                f"{flops:.0%}",
                *("{:.1f} / {:.1f}".format(*pair) for pair in points),
            )

    with TemporaryDirectory() as folder, training_hardware() as hardware:
        header = ("Without", "Steps", "Speed", "FLOPs", "Steering slice", "Agreement on heads")
        print_markdown(header, rows(Examiner(parent, parts, Bound(None), Path(folder)), hardware))


if __name__ == "__main__":
    main()
