"""Captioned boxes on a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pitwatch.boxes import Detections, Floats, areas, intersections
from pitwatch.drawing.colours import Colour, class_colour
from pitwatch.drawing.text import font_size_for, paste, render_label
from pitwatch.images import Image, size_of

MAX_CAPTIONS = 40  # more would hide the picture; later boxes are drawn without one
_MAX_OVERLAP = 0.1  # of a caption, with those already drawn


class Mark(NamedTuple):
    box: Floats  # x1, y1, x2, y2 in pixels
    caption: str  # may be empty
    colour: Colour


def draw_detections(image: Image, detections: Detections, classes: Sequence[str]) -> Image:
    """A copy of `image` with each detection's box, class and score."""
    drawn = image.copy()
    draw_marks(drawn, detection_marks(detections, classes))
    return drawn


def detection_marks(detections: Detections, classes: Sequence[str]) -> list[Mark]:
    rows = zip(detections.boxes, detections.scores, detections.class_ids, strict=True)
    return [
        Mark(box, f"{classes[class_id]} {score:.2f}", class_colour(class_id))
        for box, score, class_id in rows
    ]


def line_width_for(image: Image) -> int:
    return max(2, round(max(image.shape[:2]) / 500))


def draw_marks(image: Image, marks: Sequence[Mark]) -> None:
    """Draw in place. Earlier marks lie on top, and a caption with no room left is not drawn."""
    boxes = np.array([mark.box for mark in marks]).reshape(-1, 4)
    corners = boxes.clip(0, size_of(image).xyxy).round().astype(int).tolist()
    width = line_width_for(image)
    for mark, box in zip(reversed(marks), reversed(corners), strict=True):
        _outline(image, box, mark.colour, width)

    font_size = font_size_for(image)
    taken = np.zeros((0, 4), np.float32)
    for mark, box in zip(marks[:MAX_CAPTIONS], corners, strict=False):
        if not mark.caption:
            continue
        label = render_label(mark.caption, mark.colour, font_size, image.shape[1])
        places = _places(image, label, box)
        overlaps = intersections(places, taken).sum(axis=1) / areas(places)
        if overlaps.min() <= _MAX_OVERLAP:
            place = places[overlaps.argmin()]
            taken = np.vstack([taken, place])
            paste(image, label, (int(place[0]), int(place[1])))


def _outline(image: Image, box: list[int], colour: Colour, width: int) -> None:
    """Nested one-pixel lines: OpenCV's thick ones have round corners and only odd widths."""
    left, top, right, bottom = box
    for inset in range(min(width, 1 + (right - left) // 2, 1 + (bottom - top) // 2)):
        far_corner = (max(left, right - 1 - inset), max(top, bottom - 1 - inset))
        cv2.rectangle(image, (left + inset, top + inset), far_corner, colour)


def _places(image: Image, label: Image, box: list[int]) -> Floats:
    """Where a caption may go, best first: above its box, below it, or just inside its top."""
    left, top, right, bottom = box
    width, height = size_of(label)
    corners = [(x, y) for y in (top - height, bottom, top) for x in (left, right - width)]
    if top < height:
        corners = corners[4:] + corners[2:4]
    room = np.maximum(np.subtract(size_of(image), (width, height)), 0)
    inside = np.clip(corners, 0, room)
    return np.hstack([inside, np.add(inside, (width, height))]).astype(np.float32)
