"""Boxes that the teacher finds in footage at its own, larger input. They are model-labelled.

At the student's input the teacher misses small people too, so its answers cannot teach them.
"""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from pitwatch.datasets import Sample
from pitwatch.progress import track
from pitwatch.workshop.compress.material import Material, model_labelled

# By a picture's place in `learning`: its boxes, their classes and which are doubtful, for JSON.
ModelLabels = dict[int, tuple[list[list[float]], list[int], list[bool]]]

_FEWEST = 100  # pictures; fewer would be learnt by heart


def label_while(has_time: Callable[[], bool], material: Material, seed: int) -> ModelLabels:
    """In a random order, so that what there is time for comes from all of the footage."""
    if not (teacher := material.labeller):
        return {}
    order = np.random.default_rng(seed).permutation(len(material.learning)).tolist()
    paths = [material.learning[index].path for index in order]
    # Now and then a teacher takes a belt for someone, but it is seldom sure of that.
    sure = min(2 * teacher.conf, (1 + teacher.conf) / 2)
    samples = takewhile(lambda _: has_time(), model_labelled(paths, teacher, sure))
    labels = (
        (sample.boxes.tolist(), sample.class_ids.tolist(), sample.crowd.tolist())
        for sample in track(samples, "The teacher's boxes", len(paths))
    )
    found = dict(zip(order, labels, strict=False))
    return found if len(found) >= _FEWEST else {}


def as_samples(labels: ModelLabels, material: Material) -> list[Sample]:
    return [
        Sample(
            material.learning[index].path,
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array(class_ids, np.int64),
            np.array(doubtful, bool),
            np.ones(len(material.classes), bool),
        )
        for index, (boxes, class_ids, doubtful) in labels.items()
    ]
