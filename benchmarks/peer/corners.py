"""The peers' side of `benchmarks.corners`. Run by the peer's Python: FUNCTION ARGUMENTS...

A function that returns a call has it timed, and prints its seconds. For those, `--` parts the
arguments of one timing from those of the next.
"""

import json
import sys
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2]))
from benchmarks.common import median_seconds

TINY = 64


def _yolo(model):
    from ultralytics import YOLO

    return YOLO(model, task="detect")


def save(model, video, out):
    settings = {"imgsz": TINY, "verbose": False, "project": out}
    for _ in _yolo(model).predict(video, stream=True, save=True, **settings):
        pass


def val(model, data, out):
    _yolo(model).val(data=data, imgsz=TINY, batch=1, plots=False, project=out)


def watch(model, site_file):
    import supervision as sv

    site = json.loads(Path(site_file).read_text())
    camera, size = site["cameras"]["a"], tuple(map(int, site["size"].split("x")))[::-1]
    frame = sv.VideoInfo.from_video_path(camera["source"]).resolution_wh
    zones = [
        sv.PolygonZone((np.array(zone["points"]) * frame).astype(int))
        for zone in camera["zones"].values()
    ]
    settings = {"imgsz": size, "classes": [0], "verbose": False}
    for result in _yolo(model).predict(camera["source"], stream=True, **settings):
        found = sv.Detections.from_ultralytics(result)
        print([int(zone.trigger(found).any()) for zone in zones])


def check(data):
    """It reads each image's header. It decodes none, and looks for no duplicates."""
    from ultralytics.data import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    described = check_det_dataset(data)
    for part in ("train", "val"):
        YOLODataset(described[part], data=described, augment=False)


def info(weights):
    _yolo(weights).info()


def export(weights):
    _yolo(weights).export(format="onnx", imgsz=TINY, dynamic=True, simplify=False)


def detector(model, path, width=TINY, height=TINY):
    yolo, image, size = _yolo(model), cv2.imread(path), (int(height), int(width))
    yolo.predict(image, imgsz=size, verbose=False)
    return lambda: yolo.predict(image, imgsz=size, verbose=False)


larger_detector = detector


def nms(crowd):
    import torch
    import torchvision  # noqa: F401 - with it imported, the peer uses its quicker NMS
    from ultralytics.utils.nms import non_max_suppression
    from ultralytics.utils.ops import xyxy2xywh

    boxes = xyxy2xywh(np.load(crowd)["boxes"][:10].reshape(-1, 4))
    raw = torch.tensor(np.c_[boxes, np.linspace(0.3, 0.9, len(boxes))].T[None], dtype=torch.float32)
    return lambda: non_max_suppression(raw.clone(), 0.25, 0.7)


def _frames(crowd):
    """The peer is told who is who, which pitwatch works out for itself."""
    import supervision as sv

    return [
        sv.Detections(
            boxes,
            confidence=np.ones(len(boxes)),
            class_id=np.zeros(len(boxes), int),
            tracker_id=np.arange(len(boxes)),
        )
        for boxes in np.load(crowd)["boxes"]
    ]


def draw(crowd, path):
    import supervision as sv

    image, found = cv2.imread(path), _frames(crowd)[0]
    boxes, captions = sv.BoxAnnotator(), sv.LabelAnnotator()
    labels = ["person 1.00"] * len(found)
    return lambda: captions.annotate(boxes.annotate(image.copy(), found), found, labels)


def _triggers(crowd, zone_of):
    frames, zones = _frames(crowd), list(map(zone_of, np.load(crowd)["polygons"].astype(int)))
    return lambda: [zone.trigger(found) for found in frames for zone in zones]


def intrusions(crowd):
    import supervision as sv

    return _triggers(crowd, sv.PolygonZone)


def crossings(crowd):
    import supervision as sv

    feet = [sv.Position.BOTTOM_CENTER]
    return _triggers(crowd, lambda cell: sv.LineZone(*(sv.Point(*end) for end in cell[::2]), feet))


def load_yolo(root):
    import supervision as sv

    return lambda: [
        sv.DetectionDataset.from_yolo(
            f"{root}/images/{part}", f"{root}/labels/{part}", f"{root}/data.yaml"
        )
        for part in ("train", "val")
    ]


def load_coco(root):
    import supervision as sv

    return lambda: sv.DetectionDataset.from_coco(f"{root}/images", f"{root}/train.json")


for is_break, arguments in groupby(sys.argv[2:], lambda argument: argument == "--"):
    if not is_break and (timed := globals()[sys.argv[1]](*arguments)):
        print("seconds", median_seconds(timed))
