"""What a model file says about itself. Checkpoints and ONNX files carry the same record."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pitwatch.boxes import MAX_SIDE, MIN_SIDE, Size
from pitwatch.errors import InputError, suggest
from pitwatch.inference.lighting.enhancement import parse_setting

FORMAT_VERSION = 1
METADATA_KEY = "pitwatch"
PADDING = 114  # the grey round a picture that does not fill the input

# Fixed by the format version; written out for other programs that run the file.
_INPUT = {"layout": "NCHW", "colour": "RGB", "scale": 1 / 255, "padding": PADDING}


@dataclass(frozen=True, kw_only=True)
class LightingInfo:
    """Of a model with AEPSM's head, whose `lighting` output is a probability for each candidate."""

    candidates: tuple[str, ...]  # each as `--lighting` takes it; the first is off
    layers: tuple[str, ...]  # of the backbone, which the head reads
    size: Size  # the head sees a picture fitted in this, whatever size the detector runs at
    brightness: tuple[float, float]  # the range of mean luma in which it learnt

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        darkest, brightest = map(float, record["brightness"])
        try:
            candidates = tuple(str(parse_setting(str(text))) for text in record["candidates"])
        except InputError as error:
            raise ValueError(error) from None
        if candidates[:1] != ("off",) or "auto" in candidates:
            raise ValueError("not enhancements")
        return cls(
            candidates=candidates,
            layers=tuple(map(str, record["layers"])),
            size=_size(record["size"]),
            brightness=(darkest, brightest),
        )


@dataclass(frozen=True, kw_only=True)
class SelfCheck:
    """What an INT8 model answered to a fixed picture, on the machine that made it."""

    answers: tuple[float, ...]
    tolerance: float

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        answers = tuple(map(float, record["answers"]))
        return cls(answers=answers, tolerance=float(record["tolerance"]))


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    classes: tuple[str, ...]
    size: Size  # pictures are scaled to fit in this, unless the user gives another
    stride: int  # the input's sides are padded to a multiple of this
    parameters: int
    flops_per_pixel: float
    threshold: float = 0.25
    nms_iou: float = 0.7
    precision: str = "float32"
    licence: str = "unknown"  # of the weights that the model descends from
    history: tuple[str, ...] = ()  # where they came from, and each step since
    lighting: LightingInfo | None = None
    self_check: SelfCheck | None = None

    @property
    def gflops(self) -> float:
        """Twice the convolutions' multiply-adds at `size`, as both papers count."""
        width, height = self.size.rounded_up(self.stride)
        return self.flops_per_pixel * width * height / 1e9

    def find_class(self, name: str) -> int | None:
        """`Person` and `person` are one class, as they are in datasets."""
        folded = [known.casefold() for known in self.classes]
        return folded.index(name.casefold()) if name.casefold() in folded else None

    def class_ids(self, names: Sequence[str]) -> list[int]:
        ids = []
        for name in names:
            if (class_id := self.find_class(name)) is None:
                raise InputError(f"The model has no class '{name}'. {suggest(name, self.classes)}")
            ids.append(class_id)
        return ids

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self), "input": _INPUT})

    @classmethod
    def from_json(cls, text: str, path: Path) -> Self:
        try:
            record = json.loads(text)
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was made by a newer pitwatch. Upgrade to open it.")
            return cls._from_record(record)
        except KeyError, TypeError, ValueError, RecursionError:
            raise InputError(f"The model {path} has damaged metadata. Copy it again.") from None

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        lighting, self_check = record.get("lighting"), record.get("self_check")
        info = cls(
            classes=tuple(map(str, record["classes"])),
            size=_size(record["size"]),
            stride=int(record["stride"]),
            parameters=int(record["parameters"]),
            flops_per_pixel=float(record["flops_per_pixel"]),
            threshold=float(record["threshold"]),
            nms_iou=float(record["nms_iou"]),
            precision=str(record["precision"]),
            licence=str(record["licence"]),
            history=tuple(map(str, record["history"])),
            lighting=LightingInfo.from_record(lighting) if lighting else None,
            self_check=SelfCheck.from_record(self_check) if self_check else None,
        )
        if not (0 < info.stride <= MAX_SIDE and 0 <= info.threshold < 1):
            raise ValueError("out of range")
        return info


def _size(sides: list[Any]) -> Size:
    size = Size(*map(int, sides))
    if not MIN_SIDE <= min(size) <= max(size) <= MAX_SIDE:
        raise ValueError("out of range")
    return size
