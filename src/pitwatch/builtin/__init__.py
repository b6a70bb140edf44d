"""The built-in model, whose two files `scripts/builtin` writes into this folder."""

from pathlib import Path
from typing import Literal

BUILTIN = Path("builtin")  # as users name it
FOLDER = Path(__file__).parent


def model_file(given: Path, suffix: Literal[".onnx", ".safetensors"] = ".onnx") -> Path:
    """The path itself or, for the name `builtin`, that model's file of this kind."""
    return FOLDER / BUILTIN.with_suffix(suffix) if given == BUILTIN else given
