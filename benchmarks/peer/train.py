"""Ultralytics' default training. Run by the peer's Python: WEIGHTS DATA SIZE EPOCHS OUT."""

import sys

from ultralytics import YOLO

weights, data, size, epochs, out = sys.argv[1:]
# Its plots are left out, which only saves it time.
YOLO(weights).train(
    data=data, imgsz=int(size), epochs=int(epochs), project=out, name="run", plots=False
)
