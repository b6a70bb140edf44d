"""The papers' own detectors, cut to the papers' sizes and run in INT8. Run it again to resume.

Each part prints a table. Give --no-timing to train only, and time later on an idle machine.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.common import print_markdown, shared_folder, two_class_copy
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from pitwatch.evaluation.detections import evaluate
from pitwatch.files import write_bytes
from pitwatch.inference import Detector
from pitwatch.inference.openvino_engine import open_onnx
from pitwatch.inference.timing import measure
from pitwatch.workshop.compress.papers import papers_plan
from pitwatch.workshop.export import export
from pitwatch.workshop.export.calibration import read_calibration
from pitwatch.workshop.export.checked_int8 import to_int8
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.nets import rewrites
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from pitwatch.workshop.nets.loading import load_model, load_or_build
from pitwatch.workshop.pruning import RECOVERY, Plan, cut_once, prune_model
from pitwatch.workshop.pruning.criteria import CRITERIA
from pitwatch.workshop.pruning.widths import ratio_limit
from pitwatch.workshop.training import train
from pitwatch.workshop.training.hardware import training_hardware
from pitwatch.workshop.training.loop import fit
from pitwatch.workshop.training.recipe import Recipe

SMALL, YOLOV3_SIZE = Size(192, 192), Size(416, 416)
PAPERS_RATIOS, UNDER_THE_LIMIT = (0.4, 0.6, 0.88), 0.001


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--tiny", type=Path, help="Darknet's yolov3-tiny.weights")
    parser.add_argument("--epochs", type=int, default=5, help="of each training and recovery")
    parser.add_argument("--no-timing", action="store_true")
    parser.add_argument("--work", type=Path, default=Path("out/pruning-sizes"))
    given = parser.parse_args()
    if "tiny" in given.parts and not given.tiny:
        parser.error("the part 'tiny' needs --tiny")
    given.data = two_class_copy(shared_folder() / "data/ppe", given.work / "ppe")
    given.dataset = load_dataset(given.data)
    # With no validation the last epoch is kept, so nothing is chosen on the scored images.
    given.first = Recipe(epochs=given.epochs, size=SMALL, freeze=True, validate=False)
    given.recovery = replace(RECOVERY, epochs=given.epochs, size=SMALL, validate=False)
    return given


def yolov8m(given):
    """CM-YOLOv8's grouped L1, to its shares of FLOPs."""
    files = {"YOLOv8m": given.work / "yolov8m.safetensors"}
    parent = train(
        shared_folder() / "weights/yolov8m.pt", [given.data], *files.values(), given.first
    )
    for group, epochs in ((2, given.epochs), (4, given.epochs), (4, 2 * given.epochs)):
        recovery = replace(given.recovery, epochs=epochs)
        plan = replace(papers_plan("cm-yolov8", group), recovery=recovery, separable=False)
        path = given.work / f"yolov8m-group-{group}-{epochs}.safetensors"
        files[f"Group {group}, {epochs} epochs"] = path
        prune_model(parent, given.dataset, path, plan)
    report(given, files, Size(640, 640))


def tiny(given):
    files = {"YOLOv3-tiny": given.work / "tiny.safetensors"}
    parent = train(given.tiny, [given.data], *files.values(), given.first, anchors="fit")
    for label, ratio, cut in dcam_cuts(given, parent, given.dataset, "tiny"):
        files[label] = path = given.work / f"tiny-{ratio}.safetensors"
        fit(cut, given.dataset, given.recovery, path, "Pruned by dcam")
    report(given, files, YOLOV3_SIZE)


def yolov3(given):
    """Its weights are as good as random, so only its sizes and speeds mean anything."""
    images = given.dataset.train
    few = replace(given.dataset, train=images.take(images.spread(16)))
    torch.manual_seed(0)  # or no run could resume
    bare = rewrites.with_classes(load_or_build(Path("yolov3")), few.classes)
    files = {"YOLOv3": given.work / "yolov3.safetensors"}
    # A few steps, so that BatchNorm's statistics fit the weights.
    settling = replace(given.first, size=Size(96, 96), batch=2, epochs=2, grow=False)
    parent = fit(bare, few, settling, *files.values(), "Settled")
    for label, ratio, cut in dcam_cuts(given, parent, few, "yolov3"):
        files[label] = path = given.work / f"yolov3-{ratio}.safetensors"
        save_checkpoint(cut, path)
    for path in files.values():
        if not path.with_suffix(".onnx").exists():
            model = load_model(path).changed(size=YOLOV3_SIZE)
            inputs = read_calibration([few.train[0].path], model.info).inputs
            write_bytes(path.with_suffix(".onnx"), to_int8(model, inputs)[0].SerializeToString())
    report(given, files, YOLOV3_SIZE, scored=False)


def dcam_cuts(given, parent, dataset, name):
    """At those of the paper's ratios that are below P_limit, and just under it."""
    plan = Plan(criterion="dcam", ratio=PAPERS_RATIOS[0], recovery=given.recovery)
    criterion, target = CRITERIA["dcam"], plan.target_for(parent)
    with training_hardware() as hardware:
        study = plan.study(dataset, hardware, given.work / f"{name}-gates.safetensors")
        scores = criterion.score(parent, target.scored, study)
    limit = ratio_limit(scores)
    most = round(limit - UNDER_THE_LIMIT, 3)
    for ratio in [*(one for one in PAPERS_RATIOS if one < most), most]:
        label = f"{ratio:.1%} cut" + f" (P_limit {limit:.1%})" * (ratio == most)
        yield label, ratio, cut_once(parent, criterion, scores, replace(target, value=ratio))


def report(given, files, papers_size, scored=True):
    for path in files.values():
        if not path.with_suffix(".onnx").exists():
            export(path, path.with_suffix(".onnx"), calibration=[given.data])
    if given.no_timing:
        return
    detectors = []
    for path in files.values():
        int8 = Detector(*open_onnx(path.with_suffix(".onnx"), 1))
        model = load_model(path).changed(size=int8.info.size)
        detectors += [Detector(engine_of(to_onnx(model), 1), model.info), int8]
    speeds = [speed.latency_ms for speed in measure(detectors, 3)]
    rows = []
    for index, (label, path) in enumerate(files.items()):
        both, info = slice(2 * index, 2 * index + 2), detectors[2 * index].info
        gflops = info.flops_per_pixel * papers_size.width * papers_size.height / 1e9
        sizes = (
            f"{info.parameters / 1e6:.2f}",
            f"{path.stat().st_size / 2**20:.1f}",
            f"{gflops:.1f}",
        )
        times = [
            f"{ms:.1f} ({first / ms:.1f}x)"
            for ms, first in zip(speeds[both], speeds[:2], strict=True)
        ]
        scores = [
            f"{100 * evaluate(one, given.dataset.val, given.dataset.classes).map50:.1f}"
            if scored
            else ""
            for one in detectors[both]
        ]
        rows.append((label, *sizes, *times, *scores))
    header = ("", "Parameters, M", "MiB", f"GFLOPs at {papers_size}")
    print_markdown((*header, "Float, ms", "INT8, ms", "Float mAP50", "INT8 mAP50"), rows)
    print()


PARTS = {"yolov8m": yolov8m, "tiny": tiny, "yolov3": yolov3}


def main():
    given = parse_arguments()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pitwatch").setLevel(logging.INFO)
    for part in given.parts:
        PARTS[part](given)


if __name__ == "__main__":
    main()
