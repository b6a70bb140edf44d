"""From a checkpoint to the ONNX file that the edge runs, in float or INT8."""

from collections.abc import Sequence
from pathlib import Path

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import atomic_path
from pitwatch.inference import Engine, ModelInfo
from pitwatch.inference.openvino_engine import open_onnx_bytes
from pitwatch.workshop.export.onnx_model import to_onnx
from pitwatch.workshop.nets.checkpoint import SUFFIX
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.rewrites import only_classes


def require_onnx_name(path: Path) -> None:
    if path.suffix.lower() != ".onnx":
        raise InputError(f"The output {path} must end in .onnx.")


def checkpoint_beside(result: Path, source: Path) -> Path:
    """Where the checkpoint of an ONNX file that is made from `source` goes."""
    require_onnx_name(result)
    checkpoint = result.with_suffix(SUFFIX)
    if checkpoint.resolve() == source.resolve():
        raise InputError(
            f"-o {result} would put its checkpoint over the model {source}. Choose another name, "
            f"such as {result.stem}-fast.onnx."
        )
    return checkpoint


def export(
    model_path: Path,
    out_path: Path,
    size: Size | None = None,
    classes: Sequence[str] | None = None,
    calibration: Sequence[Path] = (),
) -> ModelInfo:
    """Write the model as ONNX: in INT8 if there is `calibration` data, else in float.

    Calibration data is any mix of labelled sets, folders of images and videos.
    """
    require_onnx_name(out_path)
    model = load_model(model_path)
    if classes:
        model = only_classes(model, classes)
    model = model.changed(size=size or model.info.size)
    with atomic_path(out_path) as scratch:
        if calibration:
            from pitwatch.workshop.export.checked_int8 import to_checked_int8

            exported, info = to_checked_int8(model, calibration)
        else:
            exported, info = to_onnx(model), model.info
        scratch.write_bytes(exported.SerializeToString())
    return info


def open_checkpoint(path: Path, threads: int | None = None) -> tuple[Engine, ModelInfo]:
    """Run a checkpoint as its float export would run, which is also faster than PyTorch."""
    return open_onnx_bytes(to_onnx(load_model(path)).SerializeToString(), path, threads)
