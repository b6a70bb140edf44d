"""Opening a checkpoint of any kind, or making an untrained network from its name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pitwatch.boxes import Size
from pitwatch.builtin import model_file
from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.inference.kinds import is_onnx
from pitwatch.workshop.nets.checkpoint import load_checkpoint
from pitwatch.workshop.nets.coco import COCO_CLASSES
from pitwatch.workshop.nets.darknet import load_darknet
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.limits import check_checkpoint
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.resnet import is_resnet, load_resnet18
from pitwatch.workshop.nets.rewrites import untrained
from pitwatch.workshop.nets.ultralytics import load_ultralytics
from pitwatch.workshop.nets.yolov3 import yolov3, yolov3_tiny
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8

# Each with its usual input side.
ARCHITECTURES: dict[str, tuple[Callable[[int], Graph], int]] = {
    **{f"yolov8{letter}": (partial(yolov8, scale), 640) for letter, scale in SCALES.items()},
    "yolov3": (yolov3, 416),
    "yolov3-tiny": (yolov3_tiny, 416),
}

_LOADERS = {
    ".safetensors": load_checkpoint,
    ".pt": load_ultralytics,
    ".weights": load_darknet,
    ".cfg": load_darknet,
}


def load_model(path: Path) -> Model:
    """A model with weights."""
    path = model_file(path, ".safetensors")
    require_file(path, "model")
    model = load_or_build(path)
    if is_resnet(path):
        raise InputError(f"{path} is only a backbone. `pitwatch train` makes a detector of it.")
    if not model.is_trained:
        raise InputError(
            f"{path} has no weights. Put {path.stem}.weights beside it, or train it first."
        )
    return model


def load_or_build(source: Path, class_count: int = len(COCO_CLASSES)) -> Model:
    """As `load_model`, but a name such as `yolov8n`, or a bare `.cfg`, gives an untrained one."""
    if str(source) in ARCHITECTURES:
        build, side = ARCHITECTURES[str(source)]
        classes = tuple(f"class{index}" for index in range(class_count))
        network = untrained(build(class_count))
        return Model.of(network, classes=classes, size=Size(side, side), licence="your own")
    source = model_file(source, ".safetensors")
    if not source.suffix and not source.exists():
        raise InputError(
            f"The model {source} does not exist. Give a file, or one of {', '.join(ARCHITECTURES)}."
        )
    require_file(source, "model")
    if is_onnx(source):
        raise InputError(
            f"{source} is an exported model, which can only be run. "
            "Give the .safetensors or .pt file that it was made from."
        )
    check_checkpoint(source)
    try:
        if is_resnet(source):
            return load_resnet18(source)
        return _LOADERS[source.suffix.lower()](source)
    except OSError as error:
        raise InputError(f"Cannot read the model {source}: {error.strerror}.") from None
