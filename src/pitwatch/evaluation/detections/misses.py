"""A sheet of the labels that a model missed worst."""

from pathlib import Path

import numpy as np

from pitwatch.boxes import Detections, Floats, Size, iou
from pitwatch.drawing.colours import RED
from pitwatch.drawing.overlays import Mark, detection_marks
from pitwatch.drawing.sheets import TILE_SIZE, Tile, contact_sheet
from pitwatch.evaluation.detections.breakdown import LOOSE_IOU, Miss, worst_misses
from pitwatch.evaluation.detections.scores import Evaluation
from pitwatch.images import Image, read_image, size_of

MISSES_SHOWN = 20


def draw_misses(evaluation: Evaluation) -> Image:
    misses = worst_misses(evaluation, MISSES_SHOWN)
    title = f"Nothing was missed at threshold {evaluation.conf:g}"
    if misses:
        title = (
            f"The worst misses at threshold {evaluation.conf:g} in red, with any detection on them"
        )
    return contact_sheet((_tile(evaluation, miss) for miss in misses), title)


def _tile(evaluation: Evaluation, miss: Miss) -> Tile:
    tables = evaluation.tables
    rows = tables.detections[tables.detections["image"] == miss.image]
    rows = rows[rows["score"] >= evaluation.conf]
    rows = rows[iou(rows["box"], miss.box[None])[:, 0] >= LOOSE_IOU]
    nearby = Detections(rows["box"], rows["score"], rows["class_id"])

    missed = Mark(miss.box, f"{tables.classes[miss.class_id]}: {miss.reason}", RED)
    marks = [missed, *detection_marks(nearby, tables.classes)]

    path = tables.paths[miss.image]
    image = read_image(path)
    left, top, right, bottom = _view_round(miss.box, size_of(image))
    origin = np.array([left, top, left, top], np.float32)
    return Tile(
        image[top:bottom, left:right],
        str(Path(tables.folders[miss.image], path.name)),
        [mark._replace(box=mark.box - origin) for mark in marks],
    )


def _view_round(box: Floats, image_size: Size) -> list[int]:
    """A tile-shaped part of the image: close enough to see a small object, with its setting."""
    zoom = max(*(2 * (box[2:] - box[:2]) / TILE_SIZE), max(image_size) / 3 / max(TILE_SIZE))
    view = np.minimum(np.ceil(np.multiply(TILE_SIZE, zoom)), image_size)
    corner = np.clip((box[:2] + box[2:] - view) // 2, 0, image_size - view)
    return [int(edge) for edge in (*corner, *(corner + view))]
