"""The `.safetensors` checkpoint: weights, with the graph and the model's record as metadata."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.inference.info import METADATA_KEY, ModelInfo
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.lighting import head_from
from pitwatch.workshop.nets.limits import parse_graph
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network

SUFFIX = ".safetensors"
_GRAPH_KEY = "graph"
_LIGHTING = "lighting."  # begins the names of the lighting head's weights


def save_checkpoint(model: Model, path: Path, half: bool = False) -> None:
    """`half` stores the filters in float16. BatchNorm's variances need the range of float32."""
    tensors = {
        key: (value.half() if half and value.ndim > 1 else value).cpu().contiguous()
        for key, value in model.network.state_dict().items()
    }
    if model.lighting:
        tensors |= model.lighting.state_dict(prefix=_LIGHTING)
    metadata = {
        METADATA_KEY: model.info.to_json(),
        _GRAPH_KEY: model.network.graph.model_dump_json(),
    }
    write_bytes(path, save(tensors, metadata))


def load_checkpoint(path: Path) -> Model:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if not metadata.keys() >= {METADATA_KEY, _GRAPH_KEY}:
                raise InputError(f"{path} is a safetensors file, but not a pitwatch checkpoint.")
            info = ModelInfo.from_json(metadata[METADATA_KEY], path)
            graph = parse_graph(metadata[_GRAPH_KEY], path)
            tensors = {key: file.get_tensor(key) for key in file.offset_keys()}
    except SafetensorError, OSError:
        raise InputError(f"The model {path} is not a safetensors file, or is cut short.") from None
    if len(info.classes) != graph.class_count:
        raise InputError(
            f"The model {path} has damaged metadata: its classes do not fit its graph."
        )
    head = None
    if info.lighting:
        keys = [key for key in tensors if key.startswith(_LIGHTING)]
        weights = {key.removeprefix(_LIGHTING): tensors.pop(key) for key in keys}
        head = head_from(graph, info.lighting, weights, path)
    return Model(network_from(graph, tensors, path), info, head).changed()


def network_from(graph: Graph, tensors: Mapping[str, Tensor], path: Path) -> Network:
    """The network of `graph` with the weights read from `path`, which must all be there."""
    network = Network(graph)
    try:
        network.load_state_dict(dict(tensors))
    except RuntimeError:
        raise InputError(f"The weights in {path} do not fit the network that it names.") from None
    if not all(value.isfinite().all() for value in network.state_dict().values()):
        raise InputError(f"The model {path} has weights that are NaN or infinite. Train it again.")
    return network
