"""Alarm quality for the cameras benchmark: which peer is as good, and what each saving costs."""

import shutil
from dataclasses import dataclass
from itertools import islice

import numpy as np

from benchmarks import camera_scenes as scenes
from benchmarks.camera_scenes import D1, RATE
from benchmarks.common import PEER_SCRIPTS, run_timed
from pitwatch.boxes import Detections, Size
from pitwatch.datasets import Sample
from pitwatch.evaluation.alarms import AlarmScore, read_labels, score_alarms, truth_from_boxes
from pitwatch.evaluation.detections import score
from pitwatch.images import write_image
from pitwatch.monitor.rules import CameraRules
from pitwatch.monitor.runtime.audit import alarm_spans, audit
from pitwatch.monitor.site import site_for_source
from pitwatch.video.files import read_frames
from tests.support.pets import grid, random_zones

WIDTHS = (192, 256, 320, 384, 448, 512, 640)
TUNED_WIDTHS = (160, 192, 224, 256, 320)
PEER_WEIGHTS = ("yolov8n", "yolo26n")
TUNED = "yolov8n-tuned"  # which `benchmarks.cameras_tuned_peer` leaves in the work folder
PEER_THRESHOLDS = (0.15, 0.25, 0.4)
LEAST_SCORE = 0.1  # of the boxes that AP is taken over, on both sides
AS_GOOD = 0.01  # of AP50, and of the incidents: so much worse still counts as equal
SIXTHS = [zone.points for zone in grid(3, 2).values()]
AUDITED = SIXTHS + [zone.points for zone in random_zones(18).values()]
WHOLE = [(0, 0), (1, 0), (1, 1), (0, 1)]


@dataclass(frozen=True)
class Quality:
    ap50: float
    alarms: AlarmScore

    def alarms_as_well_as(self, other):
        return mistakes(self.alarms) <= mistakes(other.alarms) + AS_GOOD * other.alarms.incidents

    def is_as_good_as(self, other, within=AS_GOOD):
        return self.alarms_as_well_as(other) and self.ap50 >= other.ap50 - within


@dataclass(frozen=True)
class Peer:
    weights: str
    width: int
    conf: float
    quality: Quality

    def __str__(self):
        return f"{self.weights} INT8 at {input_size(self.width, D1)}, least score {self.conf}"


def input_size(width, frame):
    return frame.fitted_in(Size(width, width)).rounded_up(32)


def mistakes(score):
    """Incidents missed or over half a second late, false alarms, and alarms that flicker."""
    return score.incidents - score.prompt + len(score.false) + len(score.split)


def ap50(detections, video):
    labels = read_labels(scenes.labels_of(video))
    samples = []
    for index in range(len(detections)):
        boxes, counted = (one[labels.frames == index] for one in (labels.boxes, labels.counted))
        ids = np.zeros(len(boxes), int)
        samples.append(Sample(video / str(index), boxes / D1.xyxy, ids, ~counted, np.ones(1, bool)))
    return score(samples, ["person"], ((D1, found) for found in detections), ["person"]).map50


def alarm_score(detections, conf, video):
    """Over 200 random zones, by the same rules whoever found the people."""
    zones, labels = random_zones(), read_labels(scenes.labels_of(video))
    times = [index / RATE for index in range(len(detections))]
    rules, events = CameraRules("pets", zones, ["person"]), []
    for index, found in enumerate(detections):
        events += rules.update(times[index], index, D1, found[found.scores >= conf])
    events += rules.finish(times[-1])
    truths = {name: truth_from_boxes(labels, z.points, D1, times) for name, z in zones.items()}
    return AlarmScore.total(
        [score_alarms(alarm_spans(events, name), truths[name], len(times) / RATE) for name in zones]
    )


def our_quality(detector, video):
    """At the input and the threshold that the model was made with."""
    people = detector.with_settings(conf=LEAST_SCORE, classes=["person"])
    people.warm_up(D1)
    seen = (one for _, one in people.stream(read_frames(video)))
    found = [Detections(one.boxes, one.scores, 0 * one.class_ids) for one in seen]
    return Quality(ap50(found, video), alarm_score(found, detector.conf, video))


def peer_export(python, shared, work, weights, size):
    """OpenVINO INT8 of one fixed size, calibrated on the first half of the busy scene."""
    folder = work / f"peer-{size}"
    model = folder / f"{weights}_int8_openvino_model"
    if not (model / "metadata.yaml").exists():
        for frame in islice(read_frames(scenes.busy(shared, work, D1, "first")), 0, None, 12):
            write_image(folder / f"images/{frame.index}.jpg", frame.pixels())
        (folder / "data.yaml").write_text("train: images\nval: images\nnc: 80\n")
        source = work if weights == TUNED else shared / "weights"
        copy = shutil.copy(source / f"{weights}.pt", folder)
        run_timed(python, PEER_SCRIPTS / "export.py", copy, *size, folder / "data.yaml")
    return model


def peer_at(python, shared, work, weights, width):
    """With whichever threshold suits it best on the very footage that it is scored on."""
    video, size = scenes.busy(shared, work, D1), input_size(width, D1)
    model = peer_export(python, shared, work, weights, size)
    if not (saved := model.with_name(f"{weights}.npy")).exists():
        run_timed(python, PEER_SCRIPTS / "people.py", model, video, *size, saved)
    rows = np.load(saved).astype(np.float32)
    frames = (rows[rows[:, 0] == index] for index in range(len(scenes.HALVES["second"])))
    found = [Detections(one[:, 1:5], one[:, 5], np.zeros(len(one), int)) for one in frames]
    alarms = {conf: alarm_score(found, conf, video) for conf in PEER_THRESHOLDS}
    conf = min(alarms, key=lambda one: mistakes(alarms[one]))
    return Peer(weights, width, conf, Quality(ap50(found, video), alarms[conf]))


def peers_up_to(python, shared, work, weights, ours):
    """Each input up to the least that is as good as `ours`."""
    for width in TUNED_WIDTHS if weights == TUNED else WIDTHS:
        yield (peer := peer_at(python, shared, work, weights, width))
        if peer.quality.is_as_good_as(ours):
            return


def rivals(tried, ours, within):
    """Each network at its least input that is as good as ours, or as the peer's best if less."""
    best = max((peer.quality for peers in tried for peer in peers), key=lambda one: one.ap50)
    bar = min(ours, best, key=lambda one: one.ap50)
    equals = (
        [peer for peer in peers if peer.quality.is_as_good_as(bar, within)] for peers in tried
    )
    return [peers[0] for peers in equals if peers]


def audit_zones(model, detector, video, zones, crop=True, skip_still=True):
    """`pitwatch audit`. To be cropped to, each zone is the only one of its camera."""
    cameras = [[points] for points in zones] if crop else [zones]
    sites = (
        site_for_source(str(video), model, z, crop=crop, skip_still=skip_still) for z in cameras
    )
    return AlarmScore.total(
        [audit(site, detector, scenes.labels_of(video)).total for site in sites]
    )
