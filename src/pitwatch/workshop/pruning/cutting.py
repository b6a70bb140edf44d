"""Removing channels for real. The result computes what zeroing them would."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning.groups import Group, channel_sources


def narrowed(graph: Graph, widths: Mapping[Group, int]) -> Graph:
    return graph.with_widths(
        {name: width for group, width in widths.items() for name in group.convs}
    )


def cut(network: Network, kept: Mapping[Group, Tensor]) -> Network:
    """A new network with only the `kept` channels, given by index, of each of those groups."""
    graph = network.graph
    keeps = {
        name: torch.ones(shape.channels, dtype=torch.bool) for name, shape in graph.shapes.items()
    }
    for group, channels in kept.items():
        mask = torch.zeros(group.width, dtype=torch.bool).index_fill(0, channels, True)
        keeps |= dict.fromkeys(group.convs, mask)

    smaller = Network(narrowed(graph, {group: int(keeps[group.convs[0]].sum()) for group in kept}))
    sources = channel_sources(graph)
    for name, conv in graph.convs.items():
        weights = {
            key: value[keeps[name]] if value.ndim else value
            for key, value in network.unit(name).state_dict().items()
        }
        kept_inputs = torch.cat([keeps[source] for source in sources[conv.inputs[0]]])
        weights["conv.weight"] = weights["conv.weight"][:, kept_inputs]
        smaller.unit(name).load_state_dict(weights)
    return smaller
