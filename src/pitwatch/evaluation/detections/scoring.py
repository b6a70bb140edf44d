"""Running a detector over labelled images, and scoring what it finds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pitwatch.boxes import Detections, Size
from pitwatch.datasets import Sample
from pitwatch.errors import InputError
from pitwatch.evaluation.detections.scores import Evaluation
from pitwatch.evaluation.detections.tables import collect, listed
from pitwatch.images import Image, read_image, read_size, resize
from pitwatch.inference import Detector
from pitwatch.inference.lighting.enhancement import OFF, Enhancement
from pitwatch.progress import track

EVALUATION_CONF = 0.001  # AP takes in the whole precision-recall curve


def evaluate(
    detector: Detector,
    samples: Sequence[Sample],
    classes: Sequence[str],
    conf: float | None = None,
    *,
    show_progress: bool = False,
    lighting: Mapping[str, Enhancement] | None = None,
) -> Evaluation:
    """Score `detector` on `samples`, whose class ids index `classes`. Classes match by name.

    `conf` is where precision and recall are counted (by default, at the best F2). It leaves AP be.
    `lighting` is the enhancement for each folder of samples.
    """
    # AP depends on the order of equal scores, which INT8 models give many of.
    samples = sorted(samples, key=lambda sample: sample.path)
    pictures = ((lighting or {}).get(each.folder, OFF)(_ImageFile(each.path)) for each in samples)
    results = detector.with_settings(conf=EVALUATION_CONF).stream(pictures)
    found: Iterable[tuple[Size, Detections]] = ((picture.size, seen) for picture, seen in results)
    if show_progress:
        found = track(found, "Evaluating", len(samples))
    return score(samples, classes, found, detector.classes, conf)


def score(
    samples: Iterable[Sample],
    classes: Sequence[str],
    found: Iterable[tuple[Size, Detections]],
    model_classes: Sequence[str],
    conf: float | None = None,
) -> Evaluation:
    """As `evaluate`, for detections made elsewhere, whose class ids index `model_classes`.

    `found` gives each sample's size in pixels, and its detections down to EVALUATION_CONF.
    """
    evaluation = Evaluation(collect(samples, classes, found, model_classes), conf)
    if not evaluation.label_counts:
        raise InputError(
            f"None of the {len(evaluation.tables.paths):,} images to score has a label of "
            f"{listed(evaluation.tables.classes)}. Label some, or choose other images or classes."
        )
    return evaluation


class _ImageFile:
    """A `Picture` that is decoded when its pixels are needed, on the detector's own threads."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def size(self) -> Size:
        return read_size(self._path)

    def pixels(self, size: Size | None = None) -> Image:
        return resize(read_image(self._path), size or self.size)
