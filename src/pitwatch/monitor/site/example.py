"""The commented site file that a new site starts from."""

from importlib.resources import files
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import write_text


def write_example(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Give another name, or delete it first.")
    write_text(path, (files("pitwatch.monitor.site") / "example.yaml").read_text("utf-8"))
