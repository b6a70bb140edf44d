"""Pascal VOC: an XML file for each image, as VOC, labelImg, CVAT and Label Studio write them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from pitwatch.datasets.faults import BadLabelError, Faults, Place
from pitwatch.datasets.formats.builder import Label, LabelledSet, SetBuilder
from pitwatch.datasets.formats.paths import (
    Finder,
    folded,
    part_below,
    part_of_folder,
    typed_path,
)
from pitwatch.datasets.formats.pixels import Canvas, canvas_of, number
from pitwatch.datasets.samples import Part
from pitwatch.errors import InputError
from pitwatch.files import read_text
from pitwatch.images import IMAGE_SUFFIXES, walk_files, walk_images
from pitwatch.progress import track

MAX_BYTES = 16 << 20

_LINE = "{line}"  # an attribute's name that no document can use
_LABEL_FOLDERS = ("annotations", "annotation", "labels", "xml", "xmls")
_IMAGE_FOLDERS = ("JPEGImages", "images", "image", "img", "imgs")


def find_xml_files(root: Path) -> list[Path]:
    return [
        folder / name
        for folder, names in walk_files(root)
        for name in names
        if name.lower().endswith(".xml")
    ]


def read_voc_set(root: Path, files: Sequence[Path], faults: Faults) -> LabelledSet:
    reader = _VocReader(root, faults)
    for path in track(files, f"Reading {root}"):
        with faults.catching("bad labels", Place(path)):
            reader.add(path)
    return reader.finish()


class _VocReader:
    def __init__(self, root: Path, faults: Faults):
        self._root = root
        self._faults = faults
        self._finder = Finder()
        self._declared = list(_label_map(root))
        self._set = SetBuilder(root, "Pascal VOC", self._declared, faults)
        self._folders: dict[Path, tuple[list[Path], dict[str, Part], str]] = {}
        self._image_sets: dict[Path, dict[str, Part]] = {}
        self._used: set[str] = set()

    def add(self, path: Path) -> None:
        document = _parse(path)
        if document.tag != "annotation":
            raise BadLabelError("this is not Pascal VOC. Export the labels as VOC, COCO or YOLO.")
        if path.parent not in self._folders:
            self._folders[path.parent] = self._survey(path.parent)
        folders, parts, prefix = self._folders[path.parent]
        image = self._image(path, document.findtext("filename") or "", folders)
        self._used.add(str(image))
        stated = document.findtext("size/width"), document.findtext("size/height")
        canvas = canvas_of(image, *stated, Place(path), self._faults)
        labels = []
        for element in document.findall("object"):
            place = Place(path, int(element.attrib[_LINE]))
            with self._faults.catching("bad object", place):
                labels.append(self._label(element, canvas, place))
        part = parts.get(folded(prefix + path.stem)) or part_below(self._root, path.parent)
        if parts and not part:
            problem = "no list in ImageSets/Main names this image, so it goes to the train part."
            self._faults.add("warning", "unlisted image", Place(path), problem)
        self._set.add(image, part or "train", self._set.subfolder_of(image), labels)

    def finish(self) -> LabelledSet:
        for folder, images in walk_images(self._root):
            if not folder.name.startswith("Segmentation"):  # VOC's masks
                for image in images:
                    if str(image) not in self._used:
                        self._set.leave_out(image, "If it is background, add an XML file for it.")
        found = self._set.finish()
        return found if self._declared else _with_sorted_classes(found)

    def _survey(self, folder: Path) -> tuple[list[Path], dict[str, Part], str]:
        """Where this folder's images may be, their parts, and what their ids begin with."""
        for above in (folder, *folder.parents):
            if above.name.lower() in _LABEL_FOLDERS and above.is_relative_to(self._root):
                below = folder.relative_to(above).parts
                places = [self._finder.descend(above.parent, (n, *below)) for n in _IMAGE_FOLDERS]
                if above.parent not in self._image_sets:
                    self._image_sets[above.parent] = _image_sets(above.parent)
                prefix = "".join(f"{name}/" for name in below)
                folders = [*filter(None, places), folder, above.parent]
                return folders, self._image_sets[above.parent], prefix
        return [folder], {}, ""

    def _image(self, path: Path, written: str, folders: list[Path]) -> Path:
        """By the XML file's own name first, since `filename` goes stale when files are renamed."""
        named = typed_path(written)
        names = [path.stem + suffix for suffix in (named.suffix, *sorted(IMAGE_SUFFIXES))]
        for name in (*names, path.stem, named.name):
            for folder in folders:
                found = self._finder.child(folder, name)
                if found and found.suffix.lower() in IMAGE_SUFFIXES:
                    return found
        raise BadLabelError(f"its image is not in {folders[0]}. Add it, or delete this file.")

    def _label(self, element: Element, canvas: Canvas, place: Place) -> Label:
        name = (element.findtext("name") or "").strip()
        if not name or element.find("bndbox") is None:
            raise BadLabelError("an <object> needs a <name> and a <bndbox>.")
        keys = ("xmin", "ymin", "xmax", "ymax")
        corners = (number(element.findtext(f"bndbox/{key}", ""), key) for key in keys)
        difficult = (element.findtext("difficult") or "").strip() == "1"
        return Label(self._set.class_id(name), canvas.fractions(*corners), difficult, place)


def _parse(path: Path) -> Element:
    """Through expat itself, since ElementTree does not keep line numbers."""
    tree, parser = TreeBuilder(), expat.ParserCreate()

    def refuse_entity(*_: object) -> None:
        raise BadLabelError("it declares XML entities, which labels never need. Remove them.")

    parser.StartElementHandler = lambda tag, _: tree.start(
        tag, {_LINE: str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = tree.data
    parser.EntityDeclHandler = refuse_entity
    text = read_text(path, MAX_BYTES)
    try:
        parser.Parse(text.lstrip() if text.lstrip().startswith("<?xml") else text, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise InputError(f"{path}, line {error.lineno}: not valid XML: {problem}.") from None
    return tree.close()


def _label_map(root: Path) -> Iterator[str]:
    """CVAT's list of classes, which also has those that no image shows."""
    if (path := root / "labelmap.txt").is_file():
        for line in read_text(path, MAX_BYTES).split("\n"):
            name = line.rsplit(":", 3)[0].strip()
            if name and name != "background" and not name.startswith("#"):
                yield name


def _image_sets(folder: Path) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    # `trainval` comes first, so that `val` overrules it; `train` and `val` overrule `test`.
    lists = sorted(
        (folder / "ImageSets/Main").glob("*.txt"),
        key=lambda path: (path.stem != "trainval", path.stem.lower()),
    )
    for path in lists:
        if part := part_of_folder("train" if path.stem == "default" else path.stem):
            names = (line.strip() for line in read_text(path, MAX_BYTES).split("\n"))
            parts |= {folded(name): part for name in names if name}
    return parts


def _with_sorted_classes(found: LabelledSet) -> LabelledSet:
    """So that the order does not depend on which image happens to come first."""
    classes = tuple(sorted(found.classes))
    new_ids = np.argsort(sorted(range(len(classes)), key=found.classes.__getitem__))
    parts = {
        part: replace(samples, class_ids=new_ids[samples.class_ids])
        for part, samples in found.parts.items()
    }
    return replace(found, classes=classes, parts=parts)
