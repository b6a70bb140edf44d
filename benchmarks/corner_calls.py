"""Python calls. Each function gets ready, and returns the call to be timed."""

import contextlib
import io
from pathlib import Path

import numpy as np

import pitwatch
from benchmarks import rule_speed
from benchmarks.corner_inputs import FOR_ZONES, TINY, ULTRA_HD, USUAL, crowd_frames, zones
from pitwatch.boxes import Detections
from pitwatch.datasets import Sample, load_dataset
from pitwatch.drawing.overlays import draw_detections
from pitwatch.evaluation.detections.scoring import score
from pitwatch.images import read_image
from pitwatch.inference.nms import suppress
from pitwatch.monitor.rules import CameraRules
from tests.support import pets
from tests.support.coco_reference import reference_aps, xywh

CALLS = {}


def call(title, small, large, growth, peer):
    """`peer` gives the arguments of its namesake in `peer/corners.py`, or else a call."""

    def register(ours):
        CALLS[ours.__name__] = (title, (small, large), growth, ours, peer)
        return ours

    return register


def _crowd(inputs, people):
    return [inputs.crowd(people)]


@call(
    "`Detector`, an array of 704x576 or 4K",
    *(USUAL, ULTRA_HD, 20),
    lambda inputs, size: [inputs.peer_model(), inputs.image(size)],
)
def detector(inputs, size, input_size=TINY):
    detect, image = pitwatch.Detector(inputs.model(), input_size), read_image(inputs.image(size))
    detect.warm_up(size)
    detect(image)
    return lambda: detect(image)


@call(
    "The same, at an input of 320x256",
    *(USUAL, ULTRA_HD, 20),
    lambda inputs, size: [inputs.peer_model(FOR_ZONES), inputs.image(size), *FOR_ZONES],
)
def larger_detector(inputs, size):
    return detector(inputs, size, FOR_ZONES)


@call("NMS, ten boxes on each of 20 or 200 people", 20, 200, 10, _crowd)
def nms(inputs, people):
    boxes = np.load(inputs.crowd(people))["boxes"][:10].reshape(-1, 4)
    scores = np.linspace(0.3, 0.9, len(boxes), dtype=np.float32)[:, None]
    return lambda: suppress(boxes, scores, 0.25, 0.7)


@call(
    "Drawing 20 or 200 people",
    *(20, 200, 10),
    lambda inputs, people: [inputs.crowd(people), inputs.image(pets.SIZE)],
)
def draw(inputs, people):
    image, found = read_image(inputs.image(pets.SIZE)), crowd_frames(people)[0][:people]
    return lambda: draw_detections(image, found, ["person"])


def _rules(rule, people):
    by_name = {name: rule_speed.RULES[rule](points) for name, points in zones(people // 2).items()}
    frames = crowd_frames(people)

    def judge():
        rules = CameraRules("camera", by_name, ["person", "helmet"])
        for index, found in enumerate(frames):
            rules.update(index / 10, index, pets.SIZE, found)

    CameraRules("camera", by_name, ["person", "helmet"])  # the first imports SciPy
    return judge


@call("20 frames of 10 zones and 20 people, or 100 and 200", 20, 200, 100, _crowd)
def intrusions(_, people):
    return _rules("intrusion", people)


@call("The same, with lines to cross", 20, 200, 100, _crowd)
def crossings(_, people):
    return _rules("line_crossing", people)


@call(
    "Loading YOLO labels of 1,000 or 10,000 images",
    *(1000, 10_000, 10),
    lambda inputs, count: [inputs.drawn(count)],
)
def load_yolo(inputs, count):
    data = inputs.drawn(count)
    return lambda: load_dataset(data)


@call(
    "Loading COCO labels of 1,000 or 10,000 images",
    *(1000, 10_000, 10),
    lambda inputs, count: [inputs.coco(count)],
)
def load_coco(inputs, count):
    data = inputs.coco(count)
    return lambda: load_dataset(data)


def _scored(images):
    """Ten people in each image, with five boxes near each."""
    random, people = np.random.default_rng(0), crowd_frames(10, 1)[0].boxes[:10]
    labels = people / pets.SIZE.xyxy, np.zeros(10, np.int64), np.zeros(10, bool), np.ones(1, bool)
    for index in range(images):
        boxes = np.float32(people.repeat(5, axis=0) + random.normal(0, 4, (50, 4)))
        found = Detections(boxes, random.random(50, np.float32), np.zeros(50, np.int64))
        yield Sample(Path(f"{index}.jpg"), *labels), (pets.SIZE, found)


def _reference(_, images):
    labels, results = [], []
    for number, (sample, (size, found)) in enumerate(_scored(images)):
        where = {"image_id": number, "category_id": 1, "area": 1, "iscrowd": 0}
        labels += [where | {"bbox": xywh(box)} for box in sample.boxes * size.xyxy]
        rows = zip(found.boxes, found.scores.tolist(), strict=True)
        results += [where | {"bbox": xywh(box), "score": sureness} for box, sureness in rows]
    document = {
        "images": [{"id": number} for number in range(images)],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [label | {"id": number} for number, label in enumerate(labels, start=1)],
    }

    def evaluate():
        with contextlib.redirect_stdout(io.StringIO()):
            reference_aps(document, results)

    return evaluate


@call("mAP of 250 or 2,500 images, with 50 detections each", 250, 2500, 10, _reference)
def mean_ap(_, images):
    samples, found = zip(*_scored(images), strict=True)
    return lambda: score(samples, ["person"], found, ["person"]).map50_95
