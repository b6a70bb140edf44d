"""A network together with what is known about it."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Self

from pitwatch.inference import ModelInfo
from pitwatch.workshop.nets.graph import AnchorHead
from pitwatch.workshop.nets.lighting import LightingHead
from pitwatch.workshop.nets.network import Network

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    network: Network
    info: ModelInfo
    lighting: LightingHead | None = None

    @classmethod
    def of(cls, network: Network, **facts: Any) -> Self:
        """`facts` are the fields of `ModelInfo` that do not follow from the graph."""
        # The overlaps that each family's own program allows.
        nms_iou = 0.45 if isinstance(network.graph.head, AnchorHead) else 0.7
        return cls(network, ModelInfo(nms_iou=nms_iou, **_measures(network), **facts))

    @property
    def is_trained(self) -> bool:
        return bool(self.info.history)

    def changed(self, network: Network | None = None, step: str = "", **facts: Any) -> Model:
        """A descendant of this model. `step` is added to its history.

        Another network loses the lighting head, which would misread its features.
        """
        network = network or self.network
        history = (*self.info.history, step) if step else self.info.history
        model = Model(network, replace(self.info, history=history, **_measures(network), **facts))
        if self.lighting and network is not self.network:
            log.warning(
                "The lighting head suits only the network that it was trained on, so it is "
                "dropped. Run `pitwatch lighting train` on the final model."
            )
        return model.with_lighting(self.lighting if network is self.network else None)

    def with_lighting(self, head: LightingHead | None) -> Model:
        return Model(self.network, replace(self.info, lighting=head.info if head else None), head)


def _measures(network: Network) -> dict[str, Any]:
    graph = network.graph
    return {
        "stride": graph.stride,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "flops_per_pixel": graph.flops_per_pixel,
    }
