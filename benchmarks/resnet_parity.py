"""The imported ResNet-18's feature maps beside timm's own, on one real frame."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import PEER_SCRIPTS, print_markdown, run_timed, shared_folder
from pitwatch.video.files import read_frames
from pitwatch.workshop.nets.loading import load_or_build
from pitwatch.workshop.training.hardware import as_input

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("weights", type=Path, help="model.safetensors of timm/resnet18.a1_in1k")
parser.add_argument("--peer", required=True, help="the python of an environment with timm")
options = parser.parse_args()

frame = next(read_frames(shared_folder() / "data/video/pets.avi")).pixels()
images = as_input(frame[None], torch.device("cpu"))
with torch.no_grad():
    ours = load_or_build(options.weights).network.features(images)
with tempfile.TemporaryDirectory() as folder:
    given, made = Path(folder, "image.npy"), Path(folder, "stages.npz")
    np.save(given, images)
    run_timed(options.peer, PEER_SCRIPTS / "timm_stages.py", options.weights, given, made)
    rows = [
        (name, f"{theirs.max():.1f}", f"{np.abs(ours[name].numpy() - theirs).max():.1e}")
        for name, theirs in np.load(made).items()
    ]
print_markdown(("Feature map", "Greatest value", "Greatest difference"), rows)
