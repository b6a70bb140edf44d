"""The pictures that `compress` learns from, steers by and reports on. None is in two parts."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.datasets import Dataset, Sample
from pitwatch.datasets.likeness import SAME_PICTURE, nearest, signature_of
from pitwatch.datasets.splitting import split
from pitwatch.errors import InputError
from pitwatch.images import is_image, read_image, size_of, write_image
from pitwatch.inference import Detector
from pitwatch.parallel import ordered_map, usable_cores
from pitwatch.progress import track
from pitwatch.video.files import spread_frames
from pitwatch.workshop.export.footage import shared_out, sources_in, spread

log = logging.getLogger(__name__)

MOST_FOOTAGE = 5000  # pictures
_STEERING_SHARE, _MOST_STEERING = 0.15, 500
_HELD_OUT_SHARE = 0.1  # of footage alone, for each of steering and reporting


@dataclass(frozen=True)
class Material:
    classes: Sequence[str]  # which the samples' class ids index
    learning: Sequence[Sample]
    steering: Sequence[Sample]
    reporting: Sequence[Sample]
    reported_part: str
    labelled: Dataset | None = None  # with only the images learnt from in its `train`
    labeller: Detector | None = None  # a teacher that sees the pictures larger than the student


def from_labels(dataset: Dataset, seed: int) -> Material:
    if dataset.test:
        steering = spread(dataset.val, _MOST_STEERING)
        return Material(dataset.classes, dataset.train, steering, dataset.test, "test", dataset)
    share = min(_STEERING_SHARE, _MOST_STEERING / len(dataset.train))
    learning, held_out = split(dataset.train, (1 - share, share), seed)
    if held_out.crowd.all():
        raise InputError(
            f"The {len(dataset.train)} training images are too few to spare some with boxes for "
            "steering. Add more, or give the set a test part."
        )
    steering, rest = spread(held_out, 2 * _MOST_STEERING), replace(dataset, train=learning)
    return Material(dataset.classes, learning, steering, dataset.val, "validation", rest)


def with_footage(material: Material, footage: Sequence[Sequence[Path]]) -> Material:
    """A folder of footage may well hold the labelled images too, and those are left out."""
    paths = [path for source in footage for path in source]
    if not paths:
        return material
    judged = [sample.path for sample in (*material.steering, *material.reporting)]
    is_new = nearest(_signatures(paths), _signatures(judged))[1] < SAME_PICTURE
    if not is_new.all():
        log.info("Left out %d pictures of the footage that judge the result.", (~is_new).sum())
    added = [_unlabelled(p, material.classes) for p, new in zip(paths, is_new, strict=True) if new]
    # A large labelled set would drown the footage, and a list of it would fill the memory.
    return replace(material, learning=[*spread(material.learning, 4 * MOST_FOOTAGE), *added])


def from_footage(footage: Sequence[Sequence[Path]], teacher: Detector) -> Material:
    """The end of each source is held out, and model-labelled by the teacher."""
    parts: tuple[list[Path], ...] = ([], [], [])
    # Short sources are taken as one, so that a few of them are held out whole.
    short = [path for source in footage if len(source) * _HELD_OUT_SHARE < 1 for path in source]
    for source in [short, *(one for one in footage if len(one) * _HELD_OUT_SHARE >= 1)]:
        held = round(len(source) * _HELD_OUT_SHARE)
        ends = (0, len(source) - 2 * held, len(source) - held, len(source))
        for part, start, end in zip(parts, ends, ends[1:], strict=False):
            part += source[start:end]
    steering, reporting = (
        list(model_labelled(spread(part, _MOST_STEERING), teacher)) for part in parts[1:]
    )
    if not all(any(len(sample.boxes) for sample in part) for part in (steering, reporting)):
        raise InputError(
            f"The teacher finds nothing in the last {len(steering) + len(reporting)} pictures of "
            "the footage, which are held out to compare with it. Give more footage, in which it "
            "finds things."
        )
    learning = [_unlabelled(path, teacher.classes) for path in parts[0]]
    return Material(teacher.classes, learning, steering, reporting, "held-out footage")


def footage_files(given: Sequence[Path], largest: Size, folder: Path) -> list[list[Path]]:
    """For each source, its pictures in order. A video's are written to `folder`, once."""
    sources = [source for path in dict.fromkeys(given) for source in sources_in(path)]
    return [
        spread(source, most) if is_image(source[0]) else _frames(source[0], most, largest, folder)
        for source, most in shared_out(sources, MOST_FOOTAGE)
    ]


def _frames(video: Path, most: int, largest: Size, folder: Path) -> list[Path]:
    facts = (video.resolve(), video.stat().st_size, video.stat().st_mtime_ns, most, largest)
    folder /= hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
    if not (whole := folder / "whole").exists():
        for index, frame in enumerate(track(spread_frames(video, most), f"Reading {video.name}")):
            scaled = min(frame.size, frame.size.fitted_in(largest))
            write_image(folder / f"{index:05}.jpg", frame.pixels(scaled))
        whole.touch()
    return sorted(filter(is_image, folder.iterdir()))


def _signatures(paths: Sequence[Path]) -> Floats:
    return np.stack(list(ordered_map(signature_of, paths, usable_cores())))


def _unlabelled(path: Path, classes: Sequence[str]) -> Sample:
    no_boxes = np.zeros((0, 4), np.float32), np.zeros(0, np.int64), np.zeros(0, bool)
    return Sample(path, *no_boxes, labelled=np.zeros(len(classes), bool))


def model_labelled(paths: Sequence[Path], teacher: Detector, sure: float = 0) -> Iterator[Sample]:
    """A box that scores under `sure` is a region to ignore."""
    for path, (image, found) in zip(paths, teacher.stream(map(read_image, paths)), strict=True):
        boxes, crowd = found.boxes / size_of(image).xyxy, found.scores < sure
        yield Sample(path, boxes, found.class_ids, crowd, np.ones(len(teacher.classes), bool))
