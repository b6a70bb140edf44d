"""Options that mean the same on every command that has them, and printing results."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitwatch.builtin import BUILTIN as BUILTIN
from pitwatch.errors import InputError

if TYPE_CHECKING:
    from pitwatch.boxes import Size

_MODEL_HELP = "An .onnx, .safetensors, .pt or .weights file."


def within_limits(model: Path) -> Path:
    """Refuses an oversized model before a command spends seconds importing PyTorch."""
    if model.is_file():
        from pitwatch.api import check_model

        check_model(model)
    return model


ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help=_MODEL_HELP, callback=within_limits)
]
ModelOption = Annotated[Path, typer.Option("--model", help=_MODEL_HELP)]
DeviceOption = Annotated[
    str,
    typer.Option(
        "--device",
        metavar="DEVICE",
        help="cpu, cuda, cuda:N, tensorrt, tensorrt:N, or onnxruntime for that engine on the CPU.",
    ),
]
DataOption = Annotated[
    list[Path],
    typer.Option(
        "--data", metavar="DATA", help="A labelled set. Repeat it to join sets by class name."
    ),
]
ClassesOption = Annotated[
    str | None, typer.Option("--classes", metavar="A,B", help="Use only these classes.")
]
AliasOption = Annotated[
    list[str] | None,
    typer.Option(
        "--alias", metavar="OLD=NEW", help="Read the data's class OLD as NEW. Repeatable."
    ),
]
SizeOption = Annotated[
    str | None,
    typer.Option("--size", metavar="SIZE", help="The network's input: 640, or WIDTHxHEIGHT."),
]
ConfOption = Annotated[
    float | None,
    typer.Option(
        "--conf", min=0, max=1, help="The least score that counts [default: the model's]."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def parse_size(text: str | None) -> Size | None:
    from pitwatch.boxes import Size

    return None if text is None else Size.parse(text)


def parse_classes(text: str | None) -> list[str] | None:
    if text is None:
        return None
    # A Chinese keyboard types a full-width comma.
    names = [name.strip() for name in re.split("[,\uff0c]", text) if name.strip()]
    if not names:
        raise InputError("--classes names no class. Write them as in --classes person,helmet.")
    return list(dict.fromkeys(names))


def parse_aliases(pairs: list[str] | None) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for pair in pairs or []:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not old or not new:
            raise InputError(f"--alias '{pair}' must be OLD=NEW, as in 'coal miner=person'.")
        if aliases.setdefault(old, new) != new:
            raise InputError(f"--alias gives '{old}' two names: '{aliases[old]}' and '{new}'.")
    return aliases


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(title, overflow="fold") for title in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table)
