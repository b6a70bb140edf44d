"""Ultralytics' outputs before NMS. Run by the peer's Python: WEIGHTS IMAGES.npy OUT.npz."""

import sys

import numpy as np
import torch
from ultralytics import YOLO
from ultralytics.utils.torch_utils import get_flops, get_num_params

weights, images, out = sys.argv[1:]
model = YOLO(weights).model.eval()
with torch.no_grad():
    raw = model(torch.from_numpy(np.load(images)))[0].transpose(1, 2).numpy()
middles, halves = raw[..., :2], raw[..., 2:4] / 2
np.savez(
    out,
    boxes=np.concatenate([middles - halves, middles + halves], axis=2),
    scores=raw[..., 4:],
    parameters=get_num_params(model),
    gflops=get_flops(model.fuse(), 640),
)
