"""The public functions, which `pitwatch` itself offers, and opening any kind of model.

Besides the commands, only this edge code reaches the workshop. Each function imports its own work,
so that a program which only detects loads neither the monitor nor PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Any, cast

from pitwatch import inference
from pitwatch.boxes import Detections, Floats, Size
from pitwatch.builtin import BUILTIN, model_file
from pitwatch.errors import InputError, PitwatchError
from pitwatch.files import atomic_path, require_file
from pitwatch.images import Image, Picture, read_image
from pitwatch.inference import Engine, ModelInfo
from pitwatch.inference.kinds import is_onnx
from pitwatch.inference.lighting.enhancement import Setting, parse_setting
from pitwatch.inference.limits import check_onnx
from pitwatch.monitor.events import Event

if TYPE_CHECKING:
    from pitwatch.detecting import Tally
    from pitwatch.workshop.compress import Outcome

__all__ = [
    "Detections",
    "Detector",
    "Event",
    "InputError",
    "ModelInfo",
    "PitwatchError",
    "Size",
    "compress",
    "describe",
    "detect",
    "evaluate",
    "export",
    "open_detector",
    "train",
    "watch",
]

AnyPath = str | PathLike[str]
AnyPaths = AnyPath | Sequence[AnyPath]
AnySize = int | str | tuple[int, int]  # 640, "640x480" or (640, 480)


class Detector(inference.Detector):
    """Runs an .onnx file or, with the training extra, any checkpoint. Safe in any thread."""

    def __init__(
        self,
        model: AnyPath = BUILTIN,
        size: AnySize | None = None,
        conf: float | None = None,
        classes: Sequence[str] | None = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        engine, info = _open(model_file(Path(model)), threads, device)
        super().__init__(engine, info, size=_size(size), conf=conf, classes=_names(classes))

    def __call__(self, picture: Picture | Image | AnyPath) -> Detections:
        """What is in a BGR array, as OpenCV reads one, or in an image file."""
        if picture is None:
            raise InputError("There is no image: cv2.imread gives None for a file it cannot read.")
        if isinstance(picture, str | PathLike):
            picture = read_image(Path(picture))
        return super().__call__(picture)

    def _candidates(self, image: Image, conf: float) -> tuple[Floats, Floats]:
        """A loop on the main thread has one picture at a time, so that one gets every core."""
        if current_thread() is main_thread() and hasattr(self.engine, "candidates_alone"):
            return cast(tuple[Floats, Floats], self.engine.candidates_alone(image, conf))
        return super()._candidates(image, conf)


def open_detector(
    model: AnyPath,
    size: Size | None = None,
    conf: float | None = None,
    classes: Sequence[str] | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> inference.Detector:
    """For the commands and the monitor: each call takes one worker, on any thread."""
    return Detector(model, size, conf, classes, threads, device).with_settings()


def describe(model: AnyPath) -> ModelInfo:
    """What a model file says of itself. An architecture's name, such as `yolov3`, works too."""
    path = model_file(Path(model))
    if path.suffix and is_onnx(path):
        return _open(path)[1]
    if path.is_file():
        check_model(path)
    from pitwatch.workshop.nets.loading import load_or_build

    return load_or_build(path).info


def detect(
    source: AnyPath,
    detector: inference.Detector,
    *,
    jsonl: AnyPath | None = None,
    save: AnyPath | None = None,
    lighting: str | None = None,
) -> Tally:
    """Count what is in an image, a video or a folder, and write its lines or drawn pictures."""
    from pitwatch import detecting

    if jsonl and Path(jsonl).resolve() == Path(source).resolve():
        raise InputError(f"{jsonl} would overwrite the source. Name another file.")
    with (
        atomic_path(Path(jsonl)) if jsonl else nullcontext() as scratch,
        scratch.open("w") if scratch else nullcontext() as lines,
    ):
        return detecting.detect(Path(source), detector, lines, _path(save), _lighting(lighting))


def evaluate(
    detector: inference.Detector,
    data: AnyPaths,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    split: str | None = None,
    report: AnyPath | None = None,
    lighting: str | None = None,
) -> dict[str, Any]:
    """The object that `pitwatch eval --json` prints. `report` is a folder for its pictures."""
    from pitwatch.datasets import load_dataset
    from pitwatch.evaluation.detections.report import report as summarise

    dataset = load_dataset(_paths(data), _names(classes), aliases)
    return summarise(detector, dataset, split, _path(report), _names(classes), _lighting(lighting))


def train(
    model: AnyPath,
    data: AnyPaths,
    output: AnyPath,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    size: AnySize | None = None,
    epochs: int = 100,
    seed: int = 0,
) -> ModelInfo:
    """Train by the default schedule, and write a .safetensors file. The same call resumes."""
    from pitwatch.workshop import training
    from pitwatch.workshop.training.recipe import Recipe

    recipe = Recipe(epochs=epochs, size=_size(size), seed=seed)
    training.train(
        Path(model), _paths(data), Path(output), recipe, classes=_names(classes), aliases=aliases
    )
    return describe(output)


def compress(
    model: AnyPath,
    data: AnyPaths,
    output: AnyPath,
    *,
    speedup: float | None = None,
    max_drop: float | None = None,
    minutes: float = 30,
    footage: AnyPaths = (),
    teacher: AnyPath | None = None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    size: AnySize | None = None,
) -> Outcome:
    """Write a faster model in INT8, with its checkpoint and a report. A missed target raises."""
    from pitwatch.workshop.compress import Goal
    from pitwatch.workshop.compress import compress as shrink

    return shrink(
        Path(model),
        _paths(data),
        Path(output),
        Goal(speedup=speedup, max_drop=max_drop, minutes=minutes, size=_size(size)),
        footage=_paths(footage),
        teacher=_path(teacher),
        classes=_names(classes),
        aliases=aliases,
    )


def export(
    model: AnyPath,
    output: AnyPath,
    *,
    size: AnySize | None = None,
    classes: Sequence[str] | None = None,
    calibration: AnyPaths = (),
) -> ModelInfo:
    """Write an .onnx file: in INT8 if there are `calibration` pictures, and otherwise in float."""
    from pitwatch.workshop.export import export as write

    return write(Path(model), Path(output), _size(size), _names(classes), _paths(calibration))


def watch(
    site: AnyPath,
    on_event: Callable[[Event], None] | None = None,
    *,
    events: AnyPath | None = None,
    save: AnyPath | None = None,
    device: str = "cpu",
) -> None:
    """Run a site file's monitor, on the main thread, until its videos end or a signal stops it."""
    from pitwatch.monitor.runtime import run
    from pitwatch.monitor.site import load_site
    from pitwatch.web import serve

    run.watch(
        partial(load_site, Path(site)),
        partial(open_detector, device=device),
        events=_path(events),
        save=_path(save),
        listeners=[on_event] if on_event else [],
        services=[serve],
    )


def check_model(path: Path) -> None:
    """Refuse a model file that is past a limit, before an engine or PyTorch is imported."""
    require_file(path, "model")
    if is_onnx(path):
        check_onnx(path)
    else:
        from pitwatch.workshop.nets.limits import check_checkpoint

        check_checkpoint(path)


def _open(path: Path, threads: int | None = None, device: str = "cpu") -> tuple[Engine, ModelInfo]:
    check_model(path)
    if not is_onnx(path):
        if device != "cpu":
            raise InputError(f"The device {device} runs .onnx files only. Export {path} first.")
        from pitwatch.workshop.export import open_checkpoint

        return open_checkpoint(path, threads)
    from pitwatch.inference.openvino_engine import open_onnx

    # This checks the file for either engine, and compiles nothing until it is run.
    engine, info = open_onnx(path, threads)
    if device == "cpu":
        return engine, info
    from pitwatch.inference.onnxruntime_engine import OnnxRuntimeEngine

    return OnnxRuntimeEngine(path, info, device, engine.workers), info


def _lighting(given: str | None) -> Setting | None:
    return None if given is None else parse_setting(given)


def _path(given: AnyPath | None) -> Path | None:
    return None if given is None else Path(given)


def _paths(given: AnyPaths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


def _names(given: Sequence[str] | None) -> Sequence[str] | None:
    """A string is a sequence too, of letters."""
    return [given] if isinstance(given, str) else given


def _size(given: AnySize | None) -> Size | None:
    if given is None:
        return None
    return Size.parse("x".join(map(str, given)) if isinstance(given, tuple) else str(given))
