"""Finding files from paths that were written on another machine, and parts from their names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from pitwatch.datasets.samples import Part

_PART_WORDS: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_PART_FOLDER = re.compile(rf"(?:obj_)?({'|'.join(_PART_WORDS)})(?:\d*|_data|_?set|_images)")
_IMAGE_FOLDER = re.compile(r"images|jpegimages|default|obj_\w+_data")


def folded(name: str) -> str:
    """The form in which names are compared: Windows ignores case, and macOS splits accents."""
    return unicodedata.normalize("NFC", name).casefold()


def part_of_folder(name: str) -> Part | None:
    """The part that `valid`, `train2017` or `obj_test_data` stands for; `test_rig` is none."""
    match = _PART_FOLDER.fullmatch(name.lower())
    return _PART_WORDS[match[1]] if match else None


def part_of_file(path: Path) -> Part | None:
    """The part that a word in a file's name stands for, as in `instances_val2017.json`."""
    words = reversed(re.findall("[a-z]+", path.stem.lower()))
    return next((_PART_WORDS[word] for word in words if word in _PART_WORDS), None)


def part_below(root: Path, folder: Path) -> Part | None:
    return next(filter(None, map(part_of_folder, _names_below(root, folder))), None)


def subfolder_below(root: Path, folder: Path) -> str:
    """What the user's own folders say of an image: `night` for `images/val/night`."""
    names = _names_below(root, folder)
    return "/".join(
        name
        for name in names
        if not (part_of_folder(name) or _IMAGE_FOLDER.fullmatch(name.lower()))
    )


def _names_below(root: Path, folder: Path) -> tuple[str, ...]:
    return folder.parts[len(root.parts) :] if folder.is_relative_to(root) else (folder.name,)


def typed_path(text: str) -> PurePath:
    return PurePath(text.strip().strip('"').replace("\\", "/"))


def absolute(path: Path) -> Path:
    """Without `..`, but with links kept: a linked image's labels lie beside the link."""
    return Path(os.path.normpath(path.absolute()))


class Finder:
    """Looks names up without regard to case, listing each folder once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, str]] = {}
        self._folders: dict[tuple[tuple[str, ...], tuple[Path, ...]], list[Path]] = {}

    def names_in(self, folder: Path) -> Iterable[str]:
        return self._listing(folder).values()

    def child(self, folder: Path, name: str) -> Path | None:
        listing = self._listing(folder)
        found = listing.get(name) or listing.get(folded(name))
        return folder / found if found else None

    def find(self, written: PurePath, bases: Sequence[Path]) -> Path | None:
        """Where a path leads from one of `bases`; failing that, where its longest ending does."""
        if written.name in ("", ".."):
            return next((absolute(base / written) for base in bases), None)
        key = (written.parts[:-1], tuple(bases))
        if key not in self._folders:
            self._folders[key] = list(dict.fromkeys(self._candidates(written.parent, bases)))
        found = (self.child(folder, written.name) for folder in self._folders[key])
        return next(filter(None, found), None)

    def descend(self, folder: Path, names: Iterable[str]) -> Path | None:
        for name in names:
            if not (found := self.child(folder, name)):
                return None
            folder = found
        return folder

    def _candidates(self, written: PurePath, bases: Sequence[Path]) -> Iterator[Path]:
        names = [name for name in written.parts if name not in ("/", "..")]
        # A lost `valid/images` must not be taken for the `images` of the whole set.
        must_keep = 1 if names and part_of_folder(names[-1]) else 0
        endings = [names[start:] for start in range(len(names) + 1 - must_keep)]
        # The whole path below the set comes first, since Roboflow's `../train` means `train`.
        yield from filter(None, (self.descend(base, names) for base in bases))
        yield from (absolute(base / written) for base in bases)
        for ending in endings[1:]:
            yield from filter(None, (self.descend(base, ending) for base in bases))

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            _, folders, files = next(os.walk(folder), ("", [], []))
            listing: dict[str, str] = {}
            for name in sorted(folders + files, key=lambda name: name != folded(name)):
                # Names that differ only in case are each kept under their own spelling.
                listing[name if folded(name) in listing else folded(name)] = name
            self._listings[folder] = listing
        return self._listings[folder]
