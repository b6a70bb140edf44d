"""Reading a Darknet `.cfg` file of the YOLOv3 family into a graph."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import read_text
from pitwatch.workshop.nets.builder import Builder
from pitwatch.workshop.nets.graph import INPUT, MAX_NODES, AnchorLevel, Conv, Graph
from pitwatch.workshop.nets.yolov3 import anchor_graph

MAX_BYTES = 1 << 20

_ACTIVATIONS = {"leaky": "leaky", "linear": "none", "relu": "relu", "swish": "silu"}
# Keys of later Darknet forks that change what a layer computes, with the value that does not.
_PLAIN = {"groups": 1, "dilation": 1, "scale_x_y": 1, "new_coords": 0, "antialiasing": 0}


@dataclass
class _Section:
    kind: str
    line: int
    values: dict[str, str] = field(default_factory=dict)

    def numbers(self, key: str, default: str | None = None) -> list[float]:
        text = self.values.get(key, default)
        if text is None:
            raise ValueError(f"it needs '{key}'")
        if not re.fullmatch(r"-?\d{1,9}(\.\d*)?([\s,]+-?\d{1,9}(\.\d*)?)*,?", text):
            raise ValueError(f"'{key}' must be numbers, not '{text}'")
        return [float(part) for part in text.replace(",", " ").split()]

    def integer(self, key: str, default: str | None = None) -> int:
        return int(self.numbers(key, default)[0])


def read_cfg(path: Path) -> tuple[Graph, Size]:
    sections = _sections(path)
    if not sections or sections[0].kind not in ("net", "network"):
        raise InputError(f"{path} is not a Darknet .cfg file: it must begin with [net].")
    reader = _Reader()
    where = f"{path}, line {sections[0].line}"
    try:
        size = Size.parse(f"{sections[0].integer('width')}x{sections[0].integer('height')}")
        for section in sections[1:]:
            where = f"{path}, line {section.line}, [{section.kind}]"
            reader.read(section)
        where = str(path)
        if not reader.levels:
            raise ValueError("it has no [yolo] layer")
        return anchor_graph(reader.net, reader.levels, reader.class_count), size
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{where}: {key}{first['msg']}.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def _sections(path: Path) -> list[_Section]:
    sections: list[_Section] = []
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), start=1):
        text = re.split("[#;]", line)[0].strip().lower()
        if text.startswith("["):
            if len(sections) > MAX_NODES:
                raise InputError(f"{path}, line {number}: past the limit of {MAX_NODES:,} layers.")
            sections.append(_Section(text.strip("[] "), number))
        elif "=" in text and sections:
            key, _, value = text.partition("=")
            sections[-1].values.setdefault(key.strip(), value.strip())  # Darknet takes the first
        elif text:
            raise InputError(f"{path}, line {number}: expected [section] or key=value.")
    return sections


class _Reader:
    def __init__(self) -> None:
        self.net = Builder("leaky")
        self.levels: list[AnchorLevel] = []
        self.class_count = 0
        self._outputs: list[str] = []  # the node that stands for each Darknet layer

    def read(self, section: _Section) -> None:
        for key, plain in _PLAIN.items():
            if section.numbers(key, str(plain)) != [plain]:
                raise ValueError(f"'{key}' is not part of YOLOv3")
        self._outputs.append(self._layer(section, f"layer{len(self._outputs)}"))

    def _layer(self, section: _Section, name: str) -> str:
        previous = self._outputs[-1] if self._outputs else INPUT
        match section.kind:
            case "convolutional" | "conv":
                return self.net.append(_conv(section, name, previous))
            case "maxpool":
                stride = section.integer("stride", "1")
                kernel = section.integer("size", str(stride))
                return self.net.max_pool(name, previous, kernel, stride)
            case "upsample" if section.integer("stride", "2") == 2:
                return self.net.upsample(name, previous)
            case "shortcut" if section.values.get("activation", "linear") == "linear":
                return self.net.add(name, previous, *self._earlier(section, "from"))
            case "route":
                sources = self._earlier(section, "layers")
                return sources[0] if len(sources) == 1 else self.net.concat(name, *sources)
            case "yolo":
                self.class_count = section.integer("classes")
                self.levels.append(AnchorLevel(source=previous, anchors=_anchors(section)))
                return previous
        raise ValueError("such a layer is not part of YOLOv3")

    def _earlier(self, section: _Section, key: str) -> list[str]:
        indices = [int(index) for index in section.numbers(key)]
        if not all(-len(self._outputs) <= index < len(self._outputs) for index in indices):
            raise ValueError(f"'{key}' names a layer that does not come before it")
        return [self._outputs[index] for index in indices]


def _conv(section: _Section, name: str, source: str) -> Conv:
    kernel = section.integer("size", "1")
    padding = kernel // 2 if section.integer("pad", "0") else section.integer("padding", "0")
    activation = section.values.get("activation", "logistic")
    if padding != kernel // 2 or activation not in _ACTIVATIONS:
        raise ValueError(f"it must have pad=1, and an activation of {', '.join(_ACTIVATIONS)}")
    return Conv.model_validate(
        {
            "name": name,
            "inputs": (source,),
            "channels": section.integer("filters"),
            "kernel": kernel,
            "stride": section.integer("stride", "1"),
            "norm": bool(section.integer("batch_normalize", "0")),
            "activation": _ACTIVATIONS[activation],
        }
    )


def _anchors(section: _Section) -> tuple[tuple[float, float], ...]:
    sides = section.numbers("anchors")
    pairs = dict(enumerate(zip(sides[::2], sides[1::2], strict=False)))
    mask = section.numbers("mask") if "mask" in section.values else list(pairs)
    if len(sides) % 2 or not pairs.keys() >= set(mask):
        raise ValueError("'anchors' must be pairs, and 'mask' must choose among them")
    return tuple(pairs[int(index)] for index in mask)
