"""Where a model goes wrong: in which folders, between which classes, and on which labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Floats, Ints, areas
from pitwatch.evaluation.detections import coco
from pitwatch.evaluation.detections.scores import Evaluation, Matches

LOOSE_IOU = 0.2  # a box that is on the object, though too far off to count


@dataclass(frozen=True)
class FolderScore:
    """Precision and recall pool the classes. A figure with nothing to count is None."""

    images: int
    labels: int
    map50: float | None
    map50_95: float | None
    precision: float | None
    recall: float | None
    false_detections: int


class Miss(NamedTuple):
    image: int
    class_id: int
    box: Floats
    reason: str


def by_folder(evaluation: Evaluation) -> dict[str, FolderScore]:
    images = defaultdict(list)
    for image, folder in enumerate(evaluation.tables.folders):
        images[folder].append(image)
    return {
        folder: _folder_score(evaluation, np.array(images[folder])) for folder in sorted(images)
    }


def _folder_score(whole: Evaluation, images: Ints) -> FolderScore:
    is_whole = len(images) == len(whole.tables.paths)
    part = whole if is_whole else Evaluation(whole.tables.of_images(images))
    counts = [matches.counts(whole.conf) for matches in part.matches.values()]
    true, false = map(int, np.sum(counts, axis=0))
    labels = sum(part.label_counts.values())
    return FolderScore(
        images=len(images),
        labels=labels,
        map50=part.map50 if labels else None,
        map50_95=part.map50_95 if labels else None,
        precision=true / (true + false) if true + false else None,
        recall=true / labels if labels else None,
        false_detections=false,
    )


def confusion_matrix(evaluation: Evaluation) -> Ints:
    """Counts of labels (rows) by what they were taken for. The last row and column are "nothing".

    Each class is first matched with itself, so the diagonal agrees with recall, and a helmet that
    overlaps a head is no confusion if both were found.
    """
    conf, every = evaluation.conf, list(evaluation.matches.values())
    matrix = np.diag([*(int(matches.counts(conf)[0]) for matches in every), 0])
    missed = np.concatenate([matches.labels[matches.missed_at(conf)] for matches in every])
    false = np.concatenate([matches.false_at(conf) for matches in every])

    pairs = coco.match(missed, false)
    paired = pairs >= 0
    np.add.at(matrix, (missed["class_id"][pairs[paired]], false["class_id"][paired]), 1)
    np.add.at(matrix[:, -1], np.delete(missed["class_id"], pairs[paired]), 1)
    np.add.at(matrix[-1], false["class_id"][~paired], 1)
    return matrix


def worst_misses(evaluation: Evaluation, count: int) -> list[Miss]:
    """Classes take turns, and no image repeats."""
    queues = [_ranked_misses(matches, evaluation.conf) for matches in evaluation.matches.values()]
    by_image: dict[int, Miss] = {}
    for miss in filter(None, chain.from_iterable(zip_longest(*queues))):
        if len(by_image) == count:
            break
        by_image.setdefault(miss.image, miss)
    return list(by_image.values())


def _ranked_misses(matches: Matches, conf: float) -> Iterator[Miss]:
    """The lowest scores first, and of those the largest. A badly placed box beats none at all."""
    missed = matches.missed_at(conf)
    labels, scores = matches.labels[missed], matches.found_at[missed]
    pairs = coco.match(labels, matches.false_at(conf), LOOSE_IOU)
    misplaced = np.isin(np.arange(len(labels)), pairs)
    for row in np.lexsort((-areas(labels["box"]), scores, misplaced)):
        label, score = labels[row], scores[row]
        reason = f"only {score:.2g}" if score >= 0 else "not found"
        reason = "box misplaced" if misplaced[row] else reason
        yield Miss(int(label["image"]), int(label["class_id"]), label["box"], reason)
