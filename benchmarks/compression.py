"""`compress` beside what a user would try instead, from one parent. Run it again to resume.

One evaluator scores every INT8 model on `ppe` valid, and they are timed in turn on one thread.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openvino as ov

from benchmarks.common import add_peer_option, print_markdown, shared_folder, two_class_copy
from benchmarks.compression_entries import SIZE, Entries
from pitwatch.api import describe, open_detector
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from pitwatch.drawing.plots import figure, line_colour
from pitwatch.evaluation.detections import evaluate
from pitwatch.files import sha256, write_text
from pitwatch.images import list_images
from pitwatch.inference import Detector
from pitwatch.inference.timing import measure
from pitwatch.workshop.compress.material import model_labelled


class PeersExport:
    """An engine for an Ultralytics OpenVINO model, set up as pitwatch's own is."""

    workers = 1

    def __init__(self, path):
        core = ov.Core()
        steps = ov.preprocess.PrePostProcessor(core.read_model(path))
        source = steps.input()
        source.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        source.model().set_layout(ov.Layout("NCHW"))
        source.preprocess().convert_element_type(ov.Type.f32).reverse_channels().scale(255.0)
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        self.request = core.compile_model(steps.build(), "CPU", settings).create_infer_request()

    def prepare(self, size):
        """It has one fixed size."""

    def __call__(self, image):
        rows = self.request.infer(image[None], share_inputs=True)[0][0]
        if len(rows) > rows.shape[1]:  # YOLO26 gives final corners, a score and a class
            return rows[:, :4], np.eye(2, dtype=np.float32)[rows[:, 5].astype(int)] * rows[:, 4:5]
        middles, halves = rows[:2].T, rows[2:4].T / 2
        return np.hstack([middles - halves, middles + halves]), rows[4:].T


def detector_for(path, side, parent):
    if path.suffix == ".xml":  # a stride of the whole side pads every picture to the square
        return Detector(PeersExport(path), replace(parent, size=Size(side, side), stride=side))
    return open_detector(path, Size(side, side), threads=1)


def models(entries, given):
    """A name, an input side, a path and CPU minutes for each row. The first is the baseline."""
    yield "Ultralytics' export", SIZE, *entries.ultralytics_export()
    for side in (SIZE, 256, 224, 192):
        yield "A smaller input", side, *entries.uncut()
    for side in (SIZE, 256, 224):
        yield "Torch-Pruning", side, *entries.torch_pruned()
    for side in (SIZE, 192):
        yield "yolo26n", side, *entries.yolo26n(side)
    for recipe in given.papers:
        options = ("--recipe", recipe, "--epochs", given.epochs, "--score-epochs", 1)
        yield recipe, SIZE, *entries.compressed(recipe, *options)
    fast, minutes = entries.compressed("default", "--speedup", 3, "--minutes", given.minutes)
    for milder in fast.parent.glob("fast.run/candidates-*/round1-*.onnx"):
        yield "pitwatch", SIZE, milder, None
    for side in (SIZE, 288, 256, 224):
        yield "pitwatch", side, fast, minutes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_option(parser)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--papers", nargs="*", default=["cap-yolo", "cm-yolov8"])
    parser.add_argument("--epochs", type=int, default=10, help="of the papers' trainings")
    parser.add_argument("--work", type=Path, default=Path("out/compression"))
    given, shared = parser.parse_args(), shared_folder()
    work = given.work.resolve()
    data = two_class_copy(shared / "data/ppe", work / "ppe")
    entries, dataset = Entries(given.peer, shared / "weights", data, work), load_dataset(data)
    rows, parent = list(models(entries, given)), describe(entries.parent)
    detectors = [detector_for(path, side, parent) for _, side, path, _ in rows]

    # No labels of other images like ppe's can be had, so the parent's detections stand in.
    in_float = open_detector(entries.parent, conf=0.4)
    others = list(model_labelled(list_images(shared / "data/heads")[::4], in_float))

    def scored(detector, path):
        record = work / "scores" / f"{sha256(path)}-{detector.size}.json"
        if not record.exists():
            valid, other = (evaluate(detector, p, dataset.classes) for p in (dataset.val, others))
            write_text(record, json.dumps([valid.map50, valid.map50_95, other.map50]))
        return [100 * share for share in json.loads(record.read_text())]

    print(
        "The float parent: {:.1f} mAP50, {:.1f} mAP50-95".format(*scored(in_float, entries.parent))
    )
    scores = [scored(one, path) for one, (_, _, path, _) in zip(detectors, rows, strict=True)]
    times = [speed.latency_ms for speed in measure(detectors, 1.5)]
    table, lines = [], {}
    for (name, side, _, minutes), ms, own in zip(rows, times, scores, strict=True):
        points = (f"{one:.1f}" for one in own)
        spent = f"{minutes:.0f}" if minutes else ""
        table.append((name, side, spent, f"{ms:.2f}", f"{times[0] / ms:.2f}", *points))
        lines.setdefault(name, []).append((ms, own[0]))
    header = ("Model", "Input", "CPU minutes", "ms", "Speed", "mAP50", "mAP50-95", "Agreement")
    print_markdown(header, table)
    with figure(work / "compression.png", 7, 4.2) as drawing:
        axes = drawing.add_subplot(xlabel="INT8 latency on one thread, ms", ylabel="mAP50")
        for index, (name, points) in enumerate(lines.items()):
            axes.plot(*zip(*points, strict=True), "o-", label=name, color=line_colour(index))
        axes.set_xlim(left=0)
        axes.legend()


if __name__ == "__main__":
    main()
