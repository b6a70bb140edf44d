"""Importing Ultralytics' YOLOv8 `.pt` files, without Ultralytics and without running their code."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from pitwatch.boxes import MAX_SIDE, MIN_SIDE, Size
from pitwatch.errors import InputError
from pitwatch.files import sha256
from pitwatch.workshop.nets.checkpoint import network_from
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8

# The type of each of YOLOv8's layers, and its name in our graph if it has weights.
_LAYERS = (
    ("Conv", "stem"),
    *(layer for n in (4, 8, 16, 32) for layer in (("Conv", f"down{n}"), ("C2f", f"stage{n}"))),
    ("SPPF", "pyramid"),
    *(layer for n in ("top16", "out8") for layer in (("Upsample", ""), ("Concat", ""), ("C2f", n))),
    *(
        layer
        for n in (16, 32)
        for layer in (("Conv", f"across{n}"), ("Concat", ""), ("C2f", f"out{n}"))
    ),
    ("Detect", ""),
)


class _StandIn:
    """Takes the place of every class and function that the file names. It only holds data."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)

    def __getitem__(self, child: str | int) -> Any:
        return vars(self)["_modules"][str(child)]

    @property
    def children(self) -> list[Any]:
        return list(vars(self)["_modules"].values())

    @property
    def tensors(self) -> dict[str, Tensor]:
        named = vars(self)["_parameters"] | vars(self)["_buffers"]
        return {name: value.detach() for name, value in named.items() if value is not None}


class _UnsupportedError(Exception):
    """The file is whole, but holds some other network."""


def load_ultralytics(path: Path) -> Model:
    contents = _unpickle(path)
    try:
        return _convert(contents, path)
    except (_UnsupportedError, AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f" ({error})" if isinstance(error, _UnsupportedError) else ""
        raise InputError(
            f"{path} is not an Ultralytics YOLOv8 detector{reason}. "
            "pitwatch imports yolov8n, s, m, l and x, stock or fine-tuned."
        ) from None


def _unpickle(path: Path) -> Any:
    try:
        stand_ins: list[Any] = [
            (type(name.rpartition(".")[2], (_StandIn,), {}), name)
            for name in get_unsafe_globals_in_checkpoint(path)
        ]
        with safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # a damaged archive or pickle can raise nearly anything
        raise InputError(
            f"The model {path} is cut short, or is not a PyTorch file of plain weights."
        ) from None


def _convert(contents: Any, path: Path) -> Model:
    source = contents.get("ema") or contents["model"]  # mid-training files hold only the average
    layers = source["model"].children
    kinds = [type(layer).__name__ for layer in layers]
    expected = [kind for kind, _ in _LAYERS]
    if kinds != expected:
        foreign = ", ".join(sorted(set(kinds) - set(expected)))
        raise _UnsupportedError(f"it has {foreign or 'other'} layers")
    classes = tuple(str(source.names[index]) for index in range(len(source.names)))

    units = {
        name: weights
        for layer, (kind, layer_name) in zip(layers, _LAYERS, strict=True)
        for name, weights in _units(layer, kind, layer_name)
    }
    tensors = {f"units.{name}.{key}": units[name][key] for name in units for key in units[name]}
    # Widths are taken from the weights, so that a custom or pruned scale imports too.
    graph = yolov8(replace(SCALES["n"], depth=len(layers[2]["m"].children)), len(classes))
    graph = graph.with_widths({name: len(units[name]["conv.weight"]) for name in units})
    graph = graph.changed(norm_epsilon=getattr(layers[0]["bn"], "eps", graph.norm_epsilon))
    return Model.of(
        network_from(graph, tensors, path),
        classes=classes,
        size=_trained_size(contents),
        licence="AGPL-3.0",
        history=(f"Imported from Ultralytics' {path.name} (sha256 {sha256(path)[:16]})",),
    )


def _trained_size(contents: Any) -> Size:
    size = (contents.get("train_args") or {}).get("imgsz") or 640
    side = int(max(size) if isinstance(size, list | tuple) else size)
    side = min(max(side, MIN_SIDE), MAX_SIDE)
    return Size(side, side)


def _units(layer: Any, kind: str, name: str) -> Iterator[tuple[str, dict[str, Tensor]]]:
    """Our name and weights for each convolution of one of their layers."""
    if kind == "Conv":
        yield name, _weights(layer)
    elif kind == "SPPF":
        yield f"{name}_narrow", _weights(layer["cv1"])
        yield name, _weights(layer["cv2"])
    elif kind == "C2f":
        both = _weights(layer["cv1"])
        for half, part in enumerate(("kept", "worked")):
            yield f"{name}_{part}", {k: v.chunk(2)[half] if v.ndim else v for k, v in both.items()}
        for index, bottleneck in enumerate(layer["m"].children):
            yield f"{name}_{index}a", _weights(bottleneck["cv1"])
            yield f"{name}_{index}b", _weights(bottleneck["cv2"])
        yield name, _weights(layer["cv2"])
    elif kind == "Detect":
        for ours, theirs in (("boxes", "cv2"), ("classes", "cv3")):
            for stride, branch in zip((8, 16, 32), layer[theirs].children, strict=True):
                yield f"{ours}{stride}_a", _weights(branch[0])
                yield f"{ours}{stride}_b", _weights(branch[1])
                yield f"{ours}{stride}", {f"conv.{k}": v for k, v in branch[2].tensors.items()}


def _weights(block: Any) -> dict[str, Tensor]:
    activation = type(block["act"]).__name__
    if activation != "SiLU":
        raise _UnsupportedError(f"it uses {activation} in place of SiLU")
    return {
        f"{ours}.{key}": value
        for ours, theirs in (("conv", "conv"), ("norm", "bn"))
        for key, value in block[theirs].tensors.items()
    }
