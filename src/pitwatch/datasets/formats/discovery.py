"""Works out what kind of set a path holds, and has it read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.formats.builder import LabelledSet
from pitwatch.datasets.formats.coco import looks_like_coco, read_coco_set
from pitwatch.datasets.formats.dslmf import find_dslmf_folders, read_dslmf_set
from pitwatch.datasets.formats.paths import absolute, part_of_folder
from pitwatch.datasets.formats.voc import find_xml_files, read_voc_set
from pitwatch.datasets.formats.yolo import (
    find_names_file,
    read_darknet_set,
    read_plain_set,
    read_yaml_set,
)
from pitwatch.errors import InputError
from pitwatch.files import is_there
from pitwatch.images import walk_images
from pitwatch.yaml_files import read_yaml

FORMAT_VERSION = 1  # of the `data.yaml` that `data split` writes
SUGGESTIONS_FOLDER = "model-labelled"

_YAML = (".yaml", ".yml")
_OTHER_COCO_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")
_KINDS = (
    "Give a YOLO data.yaml, a Darknet .data file, a list of images, a COCO .json file, or a "
    "folder that holds one of these, Pascal VOC files, or YOLO labels and a classes.txt."
)


def read_sets(path: Path, faults: Faults) -> list[LabelledSet]:
    """The set at `path`, or the several that DsLMF+ and a joined `data split` are made of."""
    try:
        if not is_there(path):
            raise InputError(f"The data {path} does not exist. Check the path.")
        path = absolute(path)
        return _read_folder(path, faults) if path.is_dir() else _read_file(path, faults)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read_file(path: Path, faults: Faults) -> list[LabelledSet]:
    suffix = path.suffix.lower()
    if suffix in _YAML:
        return _read_yaml(path, faults)
    if suffix == ".data":
        return [read_darknet_set(path, faults)]
    if suffix == ".json":
        in_own_folder = path.parent.name.lower() in ("annotations", "labels")
        return [read_coco_set(path.parents[in_own_folder], [path], faults)]
    if suffix in (".txt", ".names"):
        names_file = find_names_file(path.parent)
        if not names_file:
            raise InputError(f"Nothing names the classes of {path}. Put a classes.txt beside it.")
        return [read_plain_set(path.parent if path == names_file else path, names_file, faults)]
    if suffix in (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz"):
        raise InputError(f"{path} is an archive. Unpack it, and give the folder.")
    raise InputError(f"{path} is not a labelled set. {_KINDS}")


def _read_yaml(path: Path, faults: Faults) -> list[LabelledSet]:
    document = read_yaml(path)
    if not isinstance(document, Mapping) or "pitwatch_format" not in document:
        return [read_yaml_set(path, document, faults)]
    if document["pitwatch_format"] != FORMAT_VERSION:
        raise InputError(f"{path} is not in format {FORMAT_VERSION}. Update pitwatch to read it.")
    if not isinstance(document.get("sets"), list):
        return [read_yaml_set(path, document, faults)]
    members = [path.parent / str(name) / "data.yaml" for name in document["sets"]]
    return [replace(read_yaml_set(each, read_yaml(each), faults), settled=True) for each in members]


def _read_folder(folder: Path, faults: Faults) -> list[LabelledSet]:
    if subsets := find_dslmf_folders(folder, faults):
        return [read_dslmf_set(subset, faults) for subset in subsets]
    if description := _description_in(folder):
        return _read_file(description, faults)
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__"))]
    if len(entries) == 1 and entries[0].is_dir() and not part_of_folder(entries[0].name):
        return _read_folder(entries[0], faults)  # as unpacking an archive leaves it
    if inner := [path for path in entries if path.is_dir() and _description_in(path)]:
        return _read_inner_set(folder, inner, faults)
    if files := _coco_files(folder):
        return [read_coco_set(folder, files, faults)]
    names_file = find_names_file(folder)
    xml_files = [path for path in find_xml_files(folder) if path.parent.name != SUGGESTIONS_FOLDER]
    if names_file and (not xml_files or _has_twin(xml_files[0], ".txt", folder)):
        if xml_files:
            problem = "this folder has YOLO labels too, and those are the ones that are read."
            faults.add("warning", "two formats", Place(xml_files[0]), problem)
        return [read_plain_set(folder, names_file, faults)]
    if xml_files:
        return [read_voc_set(folder, xml_files, faults)]
    raise InputError(_why_no_set(folder))


def _read_inner_set(folder: Path, inner: list[Path], faults: Faults) -> list[LabelledSet]:
    if len(inner) > 1:
        raise InputError(
            f"{folder} holds several sets ({inner[0].name}, {inner[1].name}). Give each by itself."
        )
    others = (find_names_file(folder, ("",)), *_coco_files(folder), *find_xml_files(folder))
    if other := next((path for path in others if path and inner[0] not in path.parents), None):
        problem = f"this is not read, since the set is taken to be the one in {inner[0]}."
        faults.add("warning", "unread labels", Place(other), problem)
    return _read_folder(inner[0], faults)


def _description_in(folder: Path) -> Path | None:
    files = [path for path in sorted(folder.glob("[!.]*.[yYdD]*")) if path.is_file()]
    for suffixes in (_YAML, (".data",)):
        found = [path for path in files if path.suffix.lower() in suffixes]
        if usual := [path for path in found if path.stem.lower() in ("data", "dataset", "obj")]:
            return usual[0]
        found = [path for path in found if path.suffix == ".data" or _names_classes(path)]
        if len(found) > 1:
            raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Give one.")
        if found:
            return found[0]
    return None


def _names_classes(path: Path) -> bool:
    document = read_yaml(path)
    return isinstance(document, Mapping) and "names" in document


def _coco_files(folder: Path) -> list[Path]:
    candidates = [
        *folder.glob("[!.]*.[jJ][sS][oO][nN]"),
        *folder.glob("[!.]*/[!.]*.[jJ][sS][oO][nN]"),
    ]
    return [
        path
        for path in sorted(candidates)
        if path.parent.name != SUGGESTIONS_FOLDER
        and not path.name.startswith(_OTHER_COCO_TASKS)
        and looks_like_coco(path)
    ]


def _has_twin(path: Path, suffix: str, folder: Path) -> bool:
    return any(other.stem == path.stem for other in folder.rglob(f"*{suffix}"))


def _why_no_set(folder: Path) -> str:
    if folder.name == SUGGESTIONS_FOLDER or (folder / SUGGESTIONS_FOLDER).is_dir():
        return (
            f"{folder} has only model-labelled boxes, which nobody has checked. Correct them in "
            "CVAT or Label Studio, and use that tool's export."
        )
    for above in folder.parents[:2]:
        if (above / "data.yaml").is_file():
            return f"{folder} has no list of classes. Did you mean the set {above}?"
    image = next((images[0] for _, images in walk_images(folder)), None)
    if not image:
        return f"Found no images in {folder}. {_KINDS}"
    if _has_twin(image, ".txt", folder):
        return f"Nothing names the classes of {folder}. Put a classes.txt there, a name a line."
    if other := next(folder.glob("[!.]*.json"), None):
        return f"Found no labelled set in {folder}: {other.name} is not COCO JSON. {_KINDS}"
    return f"{folder} has images, but no labels that pitwatch reads. {_KINDS}"
