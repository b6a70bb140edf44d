"""Removing channels for real. The result computes what zeroing them would."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pitwatch.errors import InputError
from pitwatch.workshop.nets.graph import INPUT, Concat, Conv, Graph
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.nets.network import Network


def require_cuttable(graph: Graph) -> None:
    if any(conv.attention for conv in graph.convs.values()):
        raise InputError("This model has attention left in. Give one trained without it.")


def cut(network: Network, kept: Mapping[Group, Tensor]) -> Network:
    """A new network with only the `kept` channels, given by index, of each of those groups.

    A group that keeps none takes its branch with it, as far as the next sum or concatenation.
    """
    masks = _masks(network.graph, kept)
    smaller = Network(_remainder(network.graph, masks))
    for name in smaller.graph.convs:
        kept_inputs = masks[network.graph.convs[name].inputs[0]]
        weights = {
            key: value[kept_inputs if key == "depthwise.weight" else masks[name]]
            if value.ndim
            else value
            for key, value in network.unit(name).state_dict().items()
        }
        weights["conv.weight"] = weights["conv.weight"][:, kept_inputs]
        smaller.unit(name).load_state_dict(weights)
    return smaller


def lost_with(graph: Graph, group: Group) -> set[str]:
    """The convolutions that would go if `group` kept no channel."""
    masks = _masks(graph, {group: torch.zeros(0, dtype=torch.int64)})
    return {name for name in graph.convs if not masks[name].any()}


def _masks(graph: Graph, kept: Mapping[Group, Tensor]) -> dict[str, Tensor]:
    """For each node, which of its channels remain."""
    chosen = {name: channels for group, channels in kept.items() for name in group.convs}
    masks = {INPUT: torch.ones(3, dtype=torch.bool)}
    for node in graph.nodes:
        inputs = [masks[name] for name in node.inputs]
        if isinstance(node, Conv):
            mask = torch.zeros(node.channels, dtype=torch.bool)
            mask[chosen.get(node.name, slice(None))] = inputs[0].any()
        else:
            mask = torch.cat(inputs) if isinstance(node, Concat) else torch.stack(inputs).any(0)
        masks[node.name] = mask
    return masks


def _remainder(graph: Graph, masks: Mapping[str, Tensor]) -> Graph:
    nodes = []
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if node.name not in needed:
            continue
        inputs = tuple(name for name in node.inputs if masks[name].any())
        widths = {"channels": int(masks[node.name].sum())} if isinstance(node, Conv) else {}
        nodes.append(node.model_copy(update={"inputs": inputs, **widths}))
        needed.update(inputs)
    return graph.changed(nodes=tuple(reversed(nodes)))
