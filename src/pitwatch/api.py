"""Opening any kind of model. Besides the commands, only this edge code reaches the workshop."""

from collections.abc import Sequence
from pathlib import Path

from pitwatch.boxes import Size
from pitwatch.files import require_file
from pitwatch.inference import Detector, Engine, ModelInfo
from pitwatch.inference.kinds import is_onnx


def open_detector(
    model_path: Path | str,
    size: Size | None = None,
    conf: float | None = None,
    classes: Sequence[str] | None = None,
    threads: int | None = None,
) -> Detector:
    """A detector for an .onnx file or, with the training extra, any checkpoint."""
    engine, info = _open(Path(model_path), threads)
    return Detector(engine, info, size=size, conf=conf, classes=classes)


def describe(model_path: Path | str) -> ModelInfo:
    """What a model file says of itself. An architecture's name, such as `yolov3`, works too."""
    path = Path(model_path)
    if path.suffix and is_onnx(path):
        return _open(path, None)[1]
    from pitwatch.workshop.nets.loading import load_or_build

    return load_or_build(path).info


def _open(path: Path, threads: int | None) -> tuple[Engine, ModelInfo]:
    require_file(path, "model")
    if is_onnx(path):
        from pitwatch.inference.openvino_engine import open_onnx

        return open_onnx(path, threads)
    from pitwatch.workshop.export import open_checkpoint

    return open_checkpoint(path, threads)
