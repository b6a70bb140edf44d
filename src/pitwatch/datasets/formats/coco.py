"""COCO JSON, as COCO itself, CVAT, Label Studio and Roboflow write it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pitwatch.datasets.faults import BadLabelError, Faults, Place
from pitwatch.datasets.formats.builder import Label, LabelledSet, SetBuilder
from pitwatch.datasets.formats.paths import (
    Finder,
    part_below,
    part_of_file,
    typed_path,
)
from pitwatch.datasets.formats.pixels import Canvas, canvas_of, number
from pitwatch.errors import InputError
from pitwatch.files import read_text
from pitwatch.progress import track

MAX_BYTES = 1 << 30
MODEL_LABELLED = "model_labelled"  # the key in "info" that marks boxes which nobody has checked

_SECTIONS = ("images", "annotations", "categories")
_KEPT_KEYS = ("id", "image_id", "category_id", "bbox", "iscrowd")

Json = dict[str, Any]


def looks_like_coco(path: Path) -> bool:
    """From a glance at each end, since the file may be hundreds of megabytes."""
    with path.open("rb") as file:
        ends = file.read(1 << 16)
        file.seek(max(0, path.stat().st_size - (1 << 16)))
        ends += file.read()
    return any(key in ends for key in (b'"file_name"', b'"category_id"'))


def read_coco_set(root: Path, files: Sequence[Path], faults: Faults) -> LabelledSet:
    builder = SetBuilder(root, "COCO", [], faults)
    finder = Finder()
    named = [_CocoFile(path, builder, finder).read() for path in files]
    for path, class_ids in zip(files, named, strict=True):
        if lacking := [name for i, name in enumerate(builder.classes) if i not in class_ids]:
            problem = (
                f"unlike the set's other files, this has no class '{lacking[0]}', so any in its "
                "images are background. If it is a separate set, give it its own --data."
            )
            faults.add("warning", "other classes", Place(path), problem)
    return builder.finish()


def _load(path: Path) -> Json:
    try:
        document = json.loads(read_text(path, MAX_BYTES), object_hook=_without_outline)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError, ValueError:
        raise InputError(f"{path} has nesting or numbers past any that COCO uses.") from None
    if isinstance(document, list):
        raise InputError(
            f"{path} is a list of tasks or results. Export the labels as COCO or YOLO."
        )
    for key in _SECTIONS:
        section = document.get(key) if isinstance(document, dict) else None
        if not isinstance(section, list) or not all(isinstance(each, dict) for each in section):
            raise InputError(f"{path} has no list of '{key}'. Export the labels as COCO or YOLO.")
    if not isinstance(document.get("info"), dict):
        document["info"] = {}
    if document["info"].get(MODEL_LABELLED):
        raise InputError(
            f"{path} holds model-labelled boxes that nobody has checked. Correct them in CVAT or "
            "Label Studio, and use that tool's export."
        )
    return dict(document)


def _without_outline(entry: Json) -> Json:
    """Outlines are most of a file, so each is let go as soon as it is parsed."""
    if "image_id" in entry and entry.get("bbox"):
        return {key: entry[key] for key in _KEPT_KEYS if key in entry}
    return entry


class _CocoFile:
    def __init__(self, path: Path, builder: SetBuilder, finder: Finder):
        self._path = path
        self._builder = builder
        self._faults = builder.faults
        self._finder = finder
        self._document = _load(path)
        self._from_label_studio = self._document["info"].get("contributor") == "Label Studio"
        self._part = part_of_file(path) or part_below(builder.root.parent, path.parent) or "train"
        self._class_ids = dict(self._categories())
        self._bases = self._image_folders()

    def read(self) -> set[int]:
        """Add its images to the set, and return the classes that it names."""
        self._builder.expect(len(self._document["images"]))
        by_image: dict[str, list[int]] = defaultdict(list)
        for index, annotation in enumerate(self._document["annotations"]):
            by_image[str(annotation.get("image_id"))].append(index)
        seen: set[str] = set()
        for index, entry in enumerate(track(self._document["images"], f"Reading {self._path}")):
            place = Place(self._path, key=f"images[{index}]")
            image_id = str(entry.get("id"))
            with self._faults.catching("bad image entry", place):
                if image_id in seen:
                    raise BadLabelError(f"two images have the id {image_id}. Give each its own.")
                seen.add(image_id)
                self._add_image(entry, by_image.pop(image_id, []), place)
        for image_id, indices in by_image.items():
            problem = f"no image has the id {image_id}. Add the image, or delete its annotations."
            self._faults.add("error", "labels without image", self._place(indices[0]), problem)
        return set(self._class_ids.values())

    def _categories(self) -> Iterator[tuple[str, int]]:
        categories = self._document["categories"]
        used = {str(each.get("category_id")) for each in self._document["annotations"]}
        parents = {str(each.get("supercategory")) for each in categories}
        seen: set[str] = set()
        for index, category in enumerate(categories):
            key, name = str(category.get("id")), str(category.get("name", "")).strip()
            if not name or "id" not in category or key in seen:
                raise InputError(f"{self._path}, categories[{index}]: give a name and its own id.")
            seen.add(key)
            # Roboflow adds the project itself, as a parent of the real classes.
            if key in used or name not in parents or category.get("supercategory") != "none":
                yield key, self._builder.class_id(name)

    def _image_folders(self) -> list[Path]:
        """`instances_val2017.json` goes with `val2017` or `images/val2017`, before all else."""
        root, stem = self._builder.root, self._path.stem
        subsets = (stem.partition("_")[2] or stem, stem, self._part)
        below = [(*above, subset) for subset in subsets for above in ((), ("images",))]
        below += [(*names, "images") for names in below] + [("images",), ("JPEGImages",), ("data",)]
        folders = [self._finder.descend(root, names) for names in below]
        own = [self._path.parent, self._finder.child(self._path.parent, "images")]
        ordered = [*folders, *own] if self._path.parent == root else [*own, *folders, root]
        return [folder for folder in dict.fromkeys(ordered) if folder]

    def _add_image(self, entry: Json, annotations: list[int], place: Place) -> None:
        written = str(entry.get("file_name", ""))
        image = self._finder.find(typed_path(written), self._bases)
        if not image or not image.is_file():
            raise BadLabelError(
                f"there is no image {written[:200]!r} in {self._builder.root}. "
                "Add it, or export the labels with their images."
            )
        canvas = canvas_of(image, entry.get("width"), entry.get("height"), place, self._faults)
        if canvas.orientation != 1 and self._from_label_studio:
            # It states the size as stored, but its boxes are on the picture as a browser shows it.
            canvas = Canvas(canvas.height, canvas.width)
        labels = []
        for index in annotations:
            try:
                labels.append(self._label(index, canvas))
            except BadLabelError as error:
                self._faults.add("error", "bad annotation", self._place(index), str(error))
        self._builder.add(image, self._part, self._builder.subfolder_of(image), labels)

    def _label(self, index: int, canvas: Canvas) -> Label:
        annotation = self._document["annotations"][index]
        category = str(annotation.get("category_id"))
        if category not in self._class_ids:
            raise BadLabelError(f"no category has the id {category}. Add it to 'categories'.")
        corners = canvas.fractions(*_corners(annotation))
        crowd = annotation.get("iscrowd") in (1, "1")
        return Label(self._class_ids[category], corners, crowd, self._place(index))

    def _place(self, index: int) -> Place:
        annotation_id = self._document["annotations"][index].get("id")
        return Place(self._path, key=f"annotations[{index}] (id {annotation_id})")


def _corners(annotation: Json) -> tuple[float, float, float, float]:
    box, outlines = annotation.get("bbox"), annotation.get("segmentation")
    if isinstance(box, list) and len(box) == 4:
        x, y, width, height = (number(value, "bbox") for value in box)
        return x, y, x + width, y + height
    if not box and isinstance(outlines, list) and all(isinstance(each, list) for each in outlines):
        values = [number(value, "segmentation") for outline in outlines for value in outline]
        if len(values) >= 6:
            return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    raise BadLabelError("'bbox' must be four numbers: left, top, width and height, in pixels.")
