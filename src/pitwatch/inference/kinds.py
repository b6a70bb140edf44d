"""The kinds of model file, told by their names."""

from pathlib import Path

from pitwatch.errors import InputError

CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".weights", ".cfg")


def is_onnx(path: Path) -> bool:
    """True for a deployable model, False for a checkpoint. Anything else is refused."""
    suffix = path.suffix.lower()
    if suffix != ".onnx" and suffix not in CHECKPOINT_SUFFIXES:
        raise InputError(
            f"{path} is not a model: its name must end in .onnx, {', '.join(CHECKPOINT_SUFFIXES)}."
        )
    return suffix == ".onnx"
