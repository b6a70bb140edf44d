"""Pairs the images of a YOLO set, in folders or in lists, with their label files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.formats.builder import Label, LabelledSet, SetBuilder
from pitwatch.datasets.formats.paths import Finder, part_below, subfolder_below, typed_path
from pitwatch.datasets.formats.yolo_labels import CROWD_SUFFIX, read_labels
from pitwatch.datasets.samples import Part
from pitwatch.files import read_text
from pitwatch.images import is_image, walk_files
from pitwatch.progress import track

MAX_LIST_BYTES = 256 << 20

_NOT_LABELS = re.compile(r"\..*|readme.*|(classes|labels|names|license|train|valid|val|test)\.txt")


class YoloReader:
    def __init__(
        self,
        root: Path,
        classes: Sequence[str],
        faults: Faults,
        format_name: str = "YOLO",
        keypoints: bool = False,
    ):
        self.finder = Finder()
        self._set = SetBuilder(root, format_name, classes, faults)
        self._faults = faults
        self._class_count = len(classes)
        self._keypoints = keypoints
        self._label_folders: dict[Path, list[Path]] = {}
        self._used: dict[Path, dict[str, str]] = {}  # folder, label file's name, image's name
        self._walked: set[Path] = set()

    def add(self, source: Path, part: Part | None) -> None:
        """Add a folder or a list of images. With no `part`, folders' names decide."""
        if source.is_dir():
            root = self._set.root if part is None else source
            for folder, names in walk_files(source):
                # One path at a time: a list of them would be most of a large set's memory.
                shown = track(names, f"Reading {folder}") if len(names) > 1000 else names
                if folder.name.lower() == "images" or any(map(is_image, map(Path, names))):
                    self._walked.update(self._folders_of_labels(folder)[:1])
                self._add_images(
                    filter(is_image, map(folder.joinpath, shown)),
                    part or part_below(root, folder) or "train",
                    subfolder_below(root, folder),
                    listed=False,
                )
            return
        for image in self._listed_images(source):
            self._add_images([image], part or "train", self._set.subfolder_of(image), listed=True)

    def finish(self) -> LabelledSet:
        for folder in sorted(self._walked):
            for name in sorted(set(self.finder.names_in(folder)) - set(self._used.get(folder, ()))):
                if name.lower().endswith(".txt") and not _NOT_LABELS.fullmatch(name.lower()):
                    problem = "no image has this name, so these labels are not used."
                    self._faults.add(
                        "warning", "labels without image", Place(folder / name), problem
                    )
        return self._set.finish()

    def labels_of(self, label_file: Path) -> list[Label]:
        return read_labels(label_file, self._class_count, self._keypoints, self._faults)

    def _listed_images(self, listing: Path) -> Iterator[Path]:
        bases = (listing.parent, self._set.root)
        text = read_text(listing, MAX_LIST_BYTES)
        self._set.expect(text.count("\n"))
        lines = text.split("\n")
        if not any(map(str.strip, lines)):
            self._faults.add("warning", "empty list", Place(listing), "this lists no image.")
        for number, line in enumerate(track(lines, f"Reading {listing}"), start=1):
            if not line.strip() or line.startswith("#"):
                continue
            image = self.finder.find(typed_path(line), bases)
            place = Place(listing, number)
            if not image or not is_image(image):
                problem = f"there is no image {line.strip()[:200]!r}. Add it, or delete the line."
                self._faults.add("error", "missing image", place, problem)
            else:
                yield image

    def _add_images(self, images: Iterable[Path], part: Part, subfolder: str, listed: bool) -> None:
        for image in images:
            if label_file := self._label_file(image):
                labels = self.labels_of(label_file)
                if crowd_file := self.finder.child(label_file.parent, image.stem + CROWD_SUFFIX):
                    labels += self.labels_of(crowd_file)
                self._set.add(image, part, subfolder, labels)
            elif listed:  # CVAT lists a background image, and writes no file for it
                problem = "this image is listed but has no label file, so it is background."
                self._faults.add("warning", "listed without labels", Place(image), problem)
                self._set.add(image, part, subfolder, [])
            else:
                self._set.leave_out(image, f"If it is background, add an empty {image.stem}.txt.")

    def _label_file(self, image: Path) -> Path | None:
        for folder in self._folders_of_labels(image.parent):
            if found := self.finder.child(folder, f"{image.stem}.txt"):
                used = self._used.setdefault(folder, {})
                if used.get(found.name, image.name) != image.name:
                    problem = f"{used[found.name]} also uses {found}. Rename one of the images."
                    self._faults.add("warning", "shared labels", Place(image), problem)
                used[found.name] = image.name
                return found
        return None

    def _folders_of_labels(self, folder: Path) -> list[Path]:
        """`labels` in place of the last `images` or beside the images, then their own folder."""
        if folder not in self._label_folders:
            places = [
                self.finder.descend(above.parent, ("labels", *folder.relative_to(above).parts))
                for above in (folder, *folder.parents)
                if above.name.lower() in ("images", "jpegimages")
            ][:1]
            places += [self.finder.child(folder, "labels"), folder]
            self._label_folders[folder] = [place for place in places if place]
        return self._label_folders[folder]
