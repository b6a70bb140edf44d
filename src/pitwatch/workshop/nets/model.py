"""A network together with what is known about it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pitwatch.inference import ModelInfo
from pitwatch.workshop.nets.graph import AnchorHead
from pitwatch.workshop.nets.network import Network


@dataclass(frozen=True)
class Model:
    network: Network
    info: ModelInfo

    @classmethod
    def of(cls, network: Network, **facts: Any) -> Self:
        """`facts` are the fields of `ModelInfo` that do not follow from the graph."""
        # The overlaps that each family's own program allows.
        nms_iou = 0.45 if isinstance(network.graph.head, AnchorHead) else 0.7
        return cls(network, ModelInfo(nms_iou=nms_iou, **_measures(network), **facts))

    @property
    def is_trained(self) -> bool:
        return bool(self.info.history)

    def changed(self, network: Network | None = None, step: str = "", **facts: Any) -> "Model":
        """A descendant of this model. `step` is added to its history."""
        network = network or self.network
        history = (*self.info.history, step) if step else self.info.history
        return Model(network, replace(self.info, history=history, **_measures(network), **facts))


def _measures(network: Network) -> dict[str, Any]:
    graph = network.graph
    return {
        "stride": graph.stride,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "flops_per_pixel": graph.flops_per_pixel,
    }
