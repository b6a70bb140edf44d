"""A grid of intrusion zones over PETS 2009 S2L1, scored against its labelled boxes."""

import numpy as np

from pitwatch.boxes import Detections, Size
from pitwatch.evaluation.alarms import AlarmScore, read_labels, score_alarms, truth_from_boxes
from pitwatch.monitor.rules import CameraRules
from pitwatch.monitor.runtime.audit import alarm_spans
from pitwatch.monitor.site.zones import Intrusion, LineCrossing
from pitwatch.video.files import read_frames

SIZE, RATE, FRAMES = Size(768, 576), 10, 795
TIMES = [index / RATE for index in range(FRAMES)]
LAWN = "0.05,0.55 0.45,0.55 0.45,0.95 0.05,0.95"
CORNERS = [(0, 0), (1, 0), (1, 1), (0, 1)]
LINES = [((x / 10, 0), (x / 10, 1)) for x in range(2, 9)]
LINES += [((0, y / 10), (1, y / 10)) for y in range(4, 8)]


def read_boxes(shared):
    return read_labels(shared / "data/video/pets.gt.txt")


def detect_people(shared, detector):
    """Each frame's detections, with class ids that index ["person"]."""
    people = detector.with_settings(classes=["person"])
    people.warm_up(SIZE)
    frames = read_frames(shared / "data/video/pets.avi")
    return [
        Detections(found.boxes, found.scores, np.zeros_like(found.class_ids))
        for _, found in people.stream(frames)
    ]


def perfect_detections(labels):
    by_frame = (labels.boxes[labels.frames == index] for index in range(FRAMES))
    return [Detections(b, np.ones(len(b), np.float32), np.zeros(len(b), int)) for b in by_frame]


def grid(columns=4, rows=3):
    return {
        f"r{row}c{column}": Intrusion(
            points=[((column + x) / columns, (row + y) / rows) for x, y in CORNERS]
        )
        for row in range(rows)
        for column in range(columns)
    }


def random_zones(count=200):
    """Skewed rectangles, from 15% to 45% of the frame a side."""
    random, zones = np.random.default_rng(0), {}
    for index in range(count):
        sides = random.uniform(0.15, 0.45, 2)
        points = random.uniform(0, 1 - sides) + sides * CORNERS
        points += random.uniform(-0.04, 0.04, (4, 2))
        zones[str(index)] = Intrusion(points=points.clip(0, 1).tolist())
    return zones


def as_stop_zones(zones):
    return {name: Intrusion(points=zone.points, stops="belt") for name, zone in zones.items()}


def run_rules(zones, detections, every=1, first=0):
    rules = CameraRules("pets", zones, ["person"])
    events = []
    for index in range(first, len(detections), every):
        events += rules.update(TIMES[index], index, SIZE, detections[index])
    return events + rules.finish(TIMES[len(detections) - 1])


def score_zones(zones, detections, labels, every=1, first=0):
    events = run_rules(zones, detections, every, first)
    scores = [
        score_alarms(
            alarm_spans(events, name),
            truth_from_boxes(labels, zone.points, SIZE, TIMES),
            FRAMES / RATE,
        )
        for name, zone in zones.items()
    ]
    return AlarmScore.total(scores)


def lawn_alarms(detections, every=1, first=0, stops=()):
    """The first and last frame of each alarm in the zone on the lawn."""
    events = run_rules({"lawn": Intrusion(points=LAWN, stops=stops)}, detections, every, first)
    return [(round(start * RATE), round(end * RATE)) for start, end in alarm_spans(events, "lawn")]


def counted_crossings(detections, every=1, first=0):
    """For each of LINES, the counts in and out."""
    zones = {str(line): LineCrossing(points=ends) for line, ends in enumerate(LINES)}
    rules = CameraRules("pets", zones, ["person"])
    for index in range(first, FRAMES, every):
        rules.update(TIMES[index], index, SIZE, detections[index])
    return np.array([(state.count_in, state.count_out) for state in rules.states.values()])


def labelled_crossings(shared):
    """The same from the labels' own identities, with the rule's margin and no tracker."""
    rows = np.loadtxt(shared / "data/video/pets.gt.txt", delimiter=",")
    counts = np.zeros((len(LINES), 2), int)
    for person in np.unique(rows[:, 1]):
        left, top, width, height = rows[rows[:, 1] == person, 2:6].T
        for line, ((x, y), _) in enumerate(LINES):
            past = left + width / 2 - x * SIZE.width if x else top + height - y * SIZE.height
            changes = np.diff(np.sign(past[np.abs(past) > 0.1 * height]))
            counts[line] += (changes > 0).sum(), (changes < 0).sum()
    return counts
