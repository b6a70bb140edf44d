"""Ultralytics' OpenVINO export. Run by the peer's Python: WEIGHTS WIDTH HEIGHT [DATA, for INT8]."""

import sys

from ultralytics import YOLO

weights, width, height, *data = sys.argv[1:]
int8 = {"int8": True, "data": data[0]} if data else {}
print(YOLO(weights).export(format="openvino", imgsz=(int(height), int(width)), **int8))
