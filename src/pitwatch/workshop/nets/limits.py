"""The limits of checkpoints, checked without PyTorch, which takes seconds to import."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.inference.limits import MAX_MODEL_BYTES
from pitwatch.workshop.nets.darknet_cfg import read_cfg
from pitwatch.workshop.nets.graph import MAX_NODES, Graph

MAX_DESCRIPTION_BYTES = 4 << 20  # a safetensors header, or a pickle without its tensors
MAX_ARCHIVE_RATIO = 20  # weights hardly compress, and PyTorch does not try


def check_checkpoint(path: Path) -> None:
    """Refuse one that is past a limit. Other damage is left for its reader to explain."""
    require_file(path, "model", MAX_MODEL_BYTES)
    checks = {".safetensors": _check_safetensors, ".pt": _check_archive, ".cfg": read_cfg}
    if check := checks.get(path.suffix.lower()):
        with suppress(OSError):
            check(path)


def _check_safetensors(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > size:
            return
        _check_description(length, path)
        header = file.read(length)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        graph = parse_graph(json.loads(header)["__metadata__"]["graph"], path)
        if graph.parameters > size:  # a small file must not make a huge network be built
            raise InputError(f"The weights in {path} do not fit the network that it names.")


def parse_graph(text: str, path: Path) -> Graph:
    """A checkpoint's graph. `path` only names the model in errors."""
    try:
        return Graph.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "too_long" and first["loc"] == ("nodes",):
            raise InputError(
                f"The model {path} is over the limit of {MAX_NODES:,} nodes."
            ) from None
        problem = first["msg"]
        raise InputError(f"The model {path} has a damaged graph: {problem}.") from None


def _check_archive(path: Path) -> None:
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError):
        with zipfile.ZipFile(path) as archive:
            sizes = [(member.filename, member.file_size) for member in archive.infolist()]
        _check_description(sum(size for name, size in sizes if name.endswith(".pkl")), path)
        if sum(size for _, size in sizes) > MAX_ARCHIVE_RATIO * path.stat().st_size:
            raise InputError(
                f"The model {path} unpacks to over the limit of {MAX_ARCHIVE_RATIO} times its "
                "size. Give the file as PyTorch saved it."
            )


def _check_description(length: int, path: Path) -> None:
    if length > MAX_DESCRIPTION_BYTES:
        raise InputError(
            f"The model {path} is over the limit of {MAX_DESCRIPTION_BYTES:,} bytes for all but "
            "its weights. Check that it is a detector."
        )
