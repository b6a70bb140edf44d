"""The built-in model, whose two files `scripts/builtin` writes into this folder."""

from pathlib import Path
from typing import Literal

from pitwatch.errors import InputError

BUILTIN = Path("builtin")  # as users name it
FOLDER = Path(__file__).parent

Suffix = Literal[".onnx", ".safetensors"]


def builtin_file(suffix: Suffix = ".onnx") -> Path:
    return FOLDER / BUILTIN.with_suffix(suffix)


def model_file(given: Path, suffix: Suffix = ".onnx") -> Path:
    """The path itself or, for the name `builtin`, that model's file of this kind."""
    if given != BUILTIN:
        return given
    if not builtin_file(suffix).is_file():
        raise InputError(
            "This version of pitwatch has no built-in model, so name a model file. "
            "docs/walkthrough.md shows how to make one."
        )
    return builtin_file(suffix)
