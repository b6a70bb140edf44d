"""Ultralytics and supervision's zones on live cameras, set up to cost the least CPU time.

Run by the peer's Python: MODEL WIDTH HEIGHT CONF URL... For each line on its input, it prints how
many frames it has analysed.
"""

import os
import queue
import sys
import threading

import cv2
import numpy as np
import supervision as sv
import torch
from ultralytics import YOLO

os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
path, width, height, conf, *urls = sys.argv[1:]
settings = {"imgsz": (int(height), int(width)), "classes": [0], "conf": float(conf)}
model, frames, analysed = YOLO(path, task="detect"), queue.Queue(len(urls)), 0
model.predict(np.zeros((int(height), int(width), 3), np.uint8), verbose=False, **settings)
torch.set_num_threads(1)


def read(url):
    """Unlike Ultralytics' own stream loader, this neither polls nor pads a batch."""
    camera, zone = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), None
    while (frame := camera.read()[1]) is not None:
        right, bottom = frame.shape[1::-1]
        zone = zone or sv.PolygonZone(np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]]))
        frames.put((frame, zone))


def report():
    for _ in sys.stdin:
        print(analysed, flush=True)


for work, arguments in [(report, ()), *((read, [url]) for url in urls)]:
    threading.Thread(target=work, args=arguments, daemon=True).start()
while True:
    frame, zone = frames.get()
    (result,) = model.predict(frame, verbose=False, **settings)
    zone.trigger(sv.Detections.from_ultralytics(result))
    analysed += 1
