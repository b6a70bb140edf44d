"""The kinds of model file, told by their names, and the built-in model's two files."""

from pathlib import Path
from typing import Literal

from pitwatch.errors import InputError

CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".weights", ".cfg")

BUILTIN = Path("builtin")  # as users name it
BUILTIN_FOLDER = Path(__file__).parents[1] / "models"


def is_onnx(path: Path) -> bool:
    """True for a deployable model, False for a checkpoint. Anything else is refused."""
    suffix = path.suffix.lower()
    if suffix != ".onnx" and suffix not in CHECKPOINT_SUFFIXES:
        raise InputError(
            f"{path} is not a model: its name must end in .onnx, {', '.join(CHECKPOINT_SUFFIXES)}."
        )
    return suffix == ".onnx"


def builtin_file(suffix: Literal[".onnx", ".safetensors"]) -> Path:
    return BUILTIN_FOLDER / BUILTIN.with_suffix(suffix)


def model_file(given: Path, suffix: Literal[".onnx", ".safetensors"] = ".onnx") -> Path:
    """The path itself or, for the name `builtin`, that model's file of this kind."""
    if given != BUILTIN:
        return given
    if not builtin_file(suffix).is_file():
        raise InputError(
            "This version of pitwatch has no built-in model. Name a model file, as in --model "
            "site.onnx; docs/walkthrough.md shows how to make one."
        )
    return builtin_file(suffix)
