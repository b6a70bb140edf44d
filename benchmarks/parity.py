"""How near imported weights come to their own program's outputs, on a real picture."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.common import (
    PEER_SCRIPTS,
    add_peer_option,
    print_markdown,
    run_timed,
    shared_folder,
)
from pitwatch.boxes import Size
from pitwatch.video.files import read_frames
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.training.hardware import as_input
from tests.support import darknet
from tests.support.networks import outputs


def gaps(ours, theirs):
    return [f"{abs(a.numpy() - b).max():.1e}" for a, b in zip(ours, theirs, strict=True)]


def against_ultralytics(peer, weights, images, folder):
    np.save(folder / "images.npy", images.numpy())
    files = (weights, folder / "images.npy", folder / "theirs.npz")
    run_timed(peer, PEER_SCRIPTS / "raw_outputs.py", *files)
    theirs, model = np.load(folder / "theirs.npz"), load_model(weights)
    info = replace(model.info, size=Size(640, 640))
    return (
        weights.name,
        *gaps(outputs(model.network, images), (theirs["boxes"], theirs["scores"])),
        f"{info.parameters:,} / {theirs['parameters']:,}",
        f"{info.gflops:.2f} / {theirs['gflops']:.2f}",
    )


def against_darknet(weights, images):
    boxes, scores = darknet.run_darknet(darknet.CFGS / "yolov3-tiny.cfg", weights, images[0])
    ours = [batch[0] for batch in outputs(load_model(weights).network, images)]
    order = KDTree(ours[0]).query(boxes)[1]
    return (weights.name, *gaps([one[order] for one in ours], (boxes, scores)), "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_option(parser)
    parser.add_argument("--tiny", type=Path, help="Darknet's published yolov3-tiny.weights")
    arguments, shared = parser.parse_args(), shared_folder()
    frame = next(read_frames(shared / "data/video/pets.avi"))
    images = as_input(frame.pixels(Size(640, 480))[None], "cpu")
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            against_ultralytics(arguments.peer, shared / f"weights/{name}.pt", images, Path(folder))
            for name in ("yolov8n", "yolov8m", "ppe-yolov8n")
        ]
    if arguments.tiny:
        square = as_input(frame.pixels(Size(416, 416))[None], "cpu")
        rows.append(against_darknet(arguments.tiny, square))
    print_markdown(("Weights", "Boxes, px", "Scores", "Parameters", "GFLOPs"), rows)


if __name__ == "__main__":
    main()
