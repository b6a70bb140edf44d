"""Ultralytics' `predict`, a line a frame. Run by the peer's Python: MODEL SOURCE WIDTH HEIGHT."""

import sys

from ultralytics import YOLO

model, source, width, height = sys.argv[1:]
size = (int(height), int(width))
for result in YOLO(model, task="detect").predict(source, imgsz=size, stream=True, verbose=False):
    print("{", len(result.boxes), flush=True)
