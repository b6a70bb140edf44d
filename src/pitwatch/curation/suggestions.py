"""Writes model-labelled boxes for CVAT and Label Studio to import, marked as unchecked."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from pitwatch.curation.picks import Pick
from pitwatch.datasets.formats.coco import MODEL_LABELLED

_NOTICE = "model-labelled, not checked"


def write_suggestions(
    picks: Sequence[Pick], model_classes: Sequence[str], offered: Sequence[str], folder: Path
) -> None:
    """`offered` are the classes that the person labelling may choose from."""
    folder.mkdir()
    documents = {
        "cvat-coco.json": _coco(picks, model_classes, offered),
        "label-studio-tasks.json": [_task(pick, model_classes) for pick in picks],
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document, indent=1))
    (folder / "label-studio-config.xml").write_text(_config(offered), "utf-8")


def _boxes(pick: Pick) -> Iterator[tuple[list[float], int, float]]:
    """Left, top, width and height in pixels, then the class and the score."""
    found = pick.detections
    for (x1, y1, x2, y2), class_id, score in zip(
        found.boxes.tolist(), found.class_ids.tolist(), found.scores.tolist(), strict=True
    ):
        yield [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)], class_id, round(score, 3)


def _coco(picks: Sequence[Pick], classes: Sequence[str], offered: Sequence[str]) -> dict[str, Any]:
    # Every id counts from 1, as COCO's own do.
    boxes = [(number, *box) for number, pick in enumerate(picks, 1) for box in _boxes(pick)]
    return {
        "info": {"description": _NOTICE, MODEL_LABELLED: True},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""}
            for number, name in enumerate(classes, 1)
            if name in offered
        ],
        "images": [
            {"id": number, "file_name": Path(pick.image).name, **pick.size._asdict()}
            for number, pick in enumerate(picks, 1)
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image_id,
                "category_id": class_id + 1,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "segmentation": [],
                "iscrowd": 0,
                "score": score,
            }
            for number, (image_id, box, class_id, score) in enumerate(boxes, 1)
        ],
    }


def _task(pick: Pick, classes: Sequence[str]) -> dict[str, Any]:
    """Under `predictions`, which become labels only when a person submits them."""
    width, height = pick.size
    results = [
        {
            "id": f"box{number}",
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": width,
            "original_height": height,
            "image_rotation": 0,
            "score": score,
            "value": {
                "x": 100 * box[0] / width,
                "y": 100 * box[1] / height,
                "width": 100 * box[2] / width,
                "height": 100 * box[3] / height,
                "rotation": 0,
                "rectanglelabels": [classes[class_id]],
            },
        }
        for number, (box, class_id, score) in enumerate(_boxes(pick))
    ]
    return {
        "data": {**pick.to_json(), "image": f"/data/local-files/?d={quote(pick.image)}"},
        "predictions": [{"model_version": _NOTICE, "result": results}],
    }


def _config(classes: Sequence[str]) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    labels = ElementTree.SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        ElementTree.SubElement(labels, "Label", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"
