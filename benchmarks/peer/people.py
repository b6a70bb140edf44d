"""Ultralytics' people in a video, a row each. Run by the peer's Python: MODEL VIDEO W H OUT.npy."""

import sys

import numpy as np
from ultralytics import YOLO

model, video, width, height, out = sys.argv[1:]
settings = {"imgsz": (int(height), int(width)), "classes": [0], "conf": 0.1, "verbose": False}
results = YOLO(model, task="detect").predict(video, stream=True, **settings)
rows = [[frame, *row[:5]] for frame, one in enumerate(results) for row in one.boxes.data.tolist()]
np.save(out, np.reshape(rows, (-1, 6)))
