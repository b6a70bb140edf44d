"""The size of an ONNX file and its graph, checked before an engine spends minutes building it.

The edge install has no protobuf library, and one would build the whole graph too.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import require_file

MAX_MODEL_BYTES = 2 << 30  # of any kind of model; protobuf holds no more
MAX_NODES = 20_000
MAX_FIELDS = 400_000  # of the messages below: a node's inputs and attributes, a graph's weights

# The messages that can hold nodes, each with the fields that lead on, as onnx.proto numbers them.
_LEADS_TO = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node"},
    "node": {5: "attribute"},
    "attribute": {6: "graph", 11: "graph"},
}
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def check_onnx(path: Path) -> None:
    """Refuse a file that is past a limit. Weights are stepped over, and never read."""
    require_file(path, "model", MAX_MODEL_BYTES)
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            nodes = 0
            for fields, kind in enumerate(_fields(data), start=1):
                nodes += kind == "node"
                if nodes > MAX_NODES or fields > MAX_FIELDS:
                    raise InputError(
                        f"The model {path} is over the limit of {MAX_NODES:,} nodes or "
                        f"{MAX_FIELDS:,} fields in its graph. Make it with `pitwatch export`."
                    )
    except ValueError, LookupError:
        raise InputError(f"The model {path} is not an ONNX file, or is cut short.") from None
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None


def _fields(data: mmap.mmap) -> Iterator[str | None]:
    """For each field, the kind of message that it is, if that can hold nodes."""
    unread = [("model", 0, len(data))]
    while unread:
        kind, at, end = unread.pop()
        while at < end:
            key, at = _varint(data, at)
            inner = None
            if key & 7 == _VARINT:
                at = _varint(data, at)[1]
            elif key & 7 == _SIZED:
                length, start = _varint(data, at)
                at = start + length
                if inner := _LEADS_TO[kind].get(key >> 3):
                    unread.append((inner, start, at))
            else:
                at += _FIXED_BYTES[key & 7]
            if key < 8 or at > end:
                raise ValueError("not a field")
            yield inner


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends."""
    if (byte := data[at]) < 0x80:
        return byte, at + 1
    value = 0
    for index in range(10):
        byte = data[at + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("not a number")
