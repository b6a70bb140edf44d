"""Removing channels for real. The result computes what zeroing them would."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pitwatch.workshop.nets.groups import Group, channel_sources
from pitwatch.workshop.nets.network import Network


def cut(network: Network, kept: Mapping[Group, Tensor]) -> Network:
    """A new network with only the `kept` channels, given by index, of each of those groups."""
    graph = network.graph
    keeps = {
        name: torch.ones(shape.channels, dtype=torch.bool) for name, shape in graph.shapes.items()
    }
    for group, channels in kept.items():
        mask = torch.zeros(group.width, dtype=torch.bool).index_fill(0, channels, True)
        keeps |= dict.fromkeys(group.convs, mask)

    smaller = Network(graph.with_widths({name: int(keeps[name].sum()) for name in graph.convs}))
    sources = channel_sources(graph)
    for name, conv in graph.convs.items():
        kept_inputs = torch.cat([keeps[source] for source in sources[conv.inputs[0]]])
        weights = {
            key: value[kept_inputs if key == "depthwise.weight" else keeps[name]]
            if value.ndim
            else value
            for key, value in network.unit(name).state_dict().items()
        }
        weights["conv.weight"] = weights["conv.weight"][:, kept_inputs]
        smaller.unit(name).load_state_dict(weights)
    return smaller
