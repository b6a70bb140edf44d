"""Importing Darknet models: NAME.weights, with NAME.cfg and NAME.names beside it."""

import re
import struct
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import read_text, sha256
from pitwatch.workshop.nets.checkpoint import network_from
from pitwatch.workshop.nets.coco import COCO_CLASSES
from pitwatch.workshop.nets.darknet_cfg import MAX_BYTES, read_cfg
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import untrained
from pitwatch.workshop.nets.yolov3 import yolov3, yolov3_tiny

_VERSION = struct.Struct("<3i")


def load_darknet(path: Path) -> Model:
    """`path` is either file. A `.cfg` with no weights beside it gives an untrained model."""
    weights = path.with_suffix(".weights") if path.suffix.lower() == ".cfg" else path
    cfg = path if path.suffix.lower() == ".cfg" else _beside(path, ".cfg")
    graph, size = read_cfg(cfg) if cfg else (_published_graph(weights), Size(416, 416))
    classes = _classes(path, graph.class_count)
    if not weights.is_file():
        return Model.of(untrained(graph), classes=classes, size=size)
    return Model.of(
        network_from(graph, _read_weights(weights, graph), weights),
        classes=classes,
        size=size,
        history=(f"Imported from Darknet's {weights.name} (sha256 {sha256(weights)[:16]})",),
    )


def _beside(path: Path, suffix: str) -> Path | None:
    # Darknet trains NAME.cfg into NAME_final.weights, NAME_best.weights, NAME_1000.weights...
    stems = (path.stem, re.sub(r"_(final|best|last|\d+)$", "", path.stem))
    return next(filter(Path.is_file, (path.with_name(stem + suffix) for stem in stems)), None)


def _published_graph(weights: Path) -> Graph:
    """With no `.cfg`, the two published COCO models are known by their exact sizes."""
    count = len(_read_values(weights))
    for graph in (yolov3_tiny(len(COCO_CLASSES)), yolov3(len(COCO_CLASSES))):
        if count == sum(int(np.prod(shape)) for shape in _layout(graph).values()):
            return graph
    raise InputError(
        f"{weights} is cut short, or is not one of the published YOLOv3 models. "
        f"If it is your own, put its .cfg beside it as {weights.stem}.cfg."
    )


def _classes(path: Path, count: int) -> tuple[str, ...]:
    names_file = _beside(path, ".names")
    if names_file is None:
        numbered = tuple(f"class{index}" for index in range(count))
        return COCO_CLASSES if count == len(COCO_CLASSES) else numbered
    lines = read_text(names_file, MAX_BYTES).splitlines()
    names = tuple(line.strip() for line in lines if line.strip())
    if len(set(names)) != count or len(names) != count:
        raise InputError(f"{names_file} must have {count} different names, one a line.")
    return names


def _layout(graph: Graph) -> dict[str, tuple[int, ...]]:
    """The name and shape of each tensor, in the file's order."""
    layout: dict[str, tuple[int, ...]] = {}
    for name, conv in graph.convs.items():
        norm = ("norm.bias", "norm.weight", "norm.running_mean", "norm.running_var")
        for key in norm if conv.norm else ("conv.bias",):
            layout[f"units.{name}.{key}"] = (conv.channels,)
        filters = (conv.channels, graph.input_channels(conv), conv.kernel, conv.kernel)
        layout[f"units.{name}.conv.weight"] = filters
    return layout


def _read_values(path: Path) -> Tensor:
    with path.open("rb") as file:
        major, minor, _ = _VERSION.unpack(file.read(_VERSION.size).ljust(_VERSION.size))
    images_seen_bytes = 8 if major * 10 + minor >= 2 else 4
    start = min(_VERSION.size + images_seen_bytes, path.stat().st_size)
    return torch.from_numpy(np.fromfile(path, "<f4", offset=start))


def _read_weights(path: Path, graph: Graph) -> dict[str, Tensor]:
    values, layout = _read_values(path), _layout(graph)
    counts = [int(np.prod(shape)) for shape in layout.values()]
    if len(values) != sum(counts):
        raise InputError(
            f"{path} holds {len(values):,} weights but its .cfg needs {sum(counts):,}: "
            "it is cut short, or belongs to another .cfg."
        )
    parts = zip(layout.items(), torch.split(values, counts), strict=True)
    return {key: part.reshape(shape) for (key, shape), part in parts}
