"""DsLMF+ (Yang et al. 2023): six YOLO sets side by side, with no file that names their classes."""

import re
from dataclasses import replace
from pathlib import Path

from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.formats.builder import Label, LabelledSet
from pitwatch.datasets.formats.yolo import find_names_file, read_names
from pitwatch.datasets.formats.yolo_images import YoloReader

MINER = "coal miner"

_BEHAVIOURS = "miner_behavior"
_CLASSES = {
    "coal_miner": [MINER],
    "mine_safety_helmet": ["helmet"],
    "large_coal": ["large coal"],
    "towline": ["towline"],
    _BEHAVIOURS: [
        "walking",
        "sitting",
        "standing",
        "operation",
        "stoop",
        "lean against",
        "tumble",
        "climb over",
    ],
    # Which number is which angle of plate, or the shearer, is not known.
    "hydraulic_support_guard_plate": [f"guard plate {number}" for number in range(9)],
}
_FOLDER = re.compile(r"(.+?)[ _]+data2023_yolo")


def find_dslmf_folders(root: Path, faults: Faults) -> list[Path]:
    """Those at `root`, which may be one of them or any folder of the archive above them."""
    above = (root, root / "data2023_yolo", root / "DsLMF/data2023_yolo")
    folders = [root, *(folder for parent in above for folder in sorted(parent.glob("[!._]*/")))]
    known = [folder for key in _CLASSES for folder in folders if _subject(folder) == key]
    for folder in folders[1:]:
        if known and folder.parent == known[0].parent and folder not in known:
            problem = "this is not one of DsLMF+'s six folders, so it is not read."
            faults.add("warning", "unread labels", Place(folder), problem)
    return known


def read_dslmf_set(folder: Path, faults: Faults) -> LabelledSet:
    subject = _subject(folder)
    names_file = find_names_file(folder, depths=("",))
    classes = read_names(names_file) if names_file else _CLASSES[subject]
    if subject == _BEHAVIOURS:
        reader: YoloReader = _BehaviourReader(folder, classes, faults, "DsLMF+")
    else:
        reader = YoloReader(folder, classes, faults, "DsLMF+")
    reader.add(folder, None)
    return replace(reader.finish(), name=subject, synonyms={MINER: "person"})


class _BehaviourReader(YoloReader):
    """Each box is a miner too, or a model would learn that one who has fallen is not a person."""

    def labels_of(self, label_file: Path) -> list[Label]:
        labels = super().labels_of(label_file)
        miner = self._set.class_id(MINER)
        miners = {label.corners: label._replace(class_id=miner) for label in labels}
        return labels + list(miners.values())


def _subject(folder: Path) -> str:
    match = _FOLDER.fullmatch(folder.name)
    return match[1] if match else ""
