"""Before channels are cut, the ones that stay take over as much of their work as they can."""

from collections.abc import Mapping

import torch
from torch import Tensor

from pitwatch.workshop.distilling.loss import centred_rows, least_squares
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning.cutting import remaining_channels


@torch.no_grad()
def refit(network: Network, kept: Mapping[Group, Tensor], images: Tensor) -> None:
    """Each reader of a doomed channel reads its best linear estimate from the others instead."""
    features, masks = network.features(images), remaining_channels(network.graph, kept)
    for name, conv in network.graph.convs.items():
        stays = masks[conv.inputs[0]].to(images.device)
        if stays.all() or not stays.any() or conv.separable:
            continue
        inputs, unit = features[conv.inputs[0]], network.unit(name)
        rows, means = centred_rows(inputs), inputs.mean((0, 2, 3))
        estimate = least_squares(rows[:, stays], rows[:, ~stays], ridge=0.02)
        doomed = unit.conv.weight[:, ~stays]
        unit.conv.weight[:, stays] += torch.einsum("odyx,sd->osyx", doomed, estimate)
        offset = doomed.sum((2, 3)) @ (means[~stays] - means[stays] @ estimate)
        if unit.norm is not None and unit.norm.running_mean is not None:
            unit.norm.running_mean -= offset
        elif unit.conv.bias is not None:
            unit.conv.bias += offset
