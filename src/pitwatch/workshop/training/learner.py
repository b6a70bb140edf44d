"""A network being trained: its loss, optimiser and averaged weights, one step at a time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pitwatch.workshop.nets.attention import listen_to_gates
from pitwatch.workshop.nets.graph import BinHead, Graph, Upsample
from pitwatch.workshop.nets.groups import lone_convs
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.training.anchor_loss import AnchorLoss
from pitwatch.workshop.training.batches import Targets
from pitwatch.workshop.training.bin_loss import BinLoss
from pitwatch.workshop.training.box_losses import CompleteIou, WiseIou
from pitwatch.workshop.training.descent import Descent
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.recipe import Recipe

_FROZEN_STRIDE = 4


class Learner:
    def __init__(self, model: Model, recipe: Recipe, hardware: Hardware) -> None:
        self._recipe, self._hardware = recipe, hardware
        self.network = hardware.copy_of(model.network).train().requires_grad_(True)
        graph = self.network.graph
        backbone = _backbone(graph) if model.is_trained else []
        for name in backbone:
            if recipe.freeze and graph.shapes[name].stride <= _FROZEN_STRIDE:
                self.network.unit(name).eval().requires_grad_(False)

        optimiser = _optimiser_for(self.network, backbone, recipe)
        self._descent = Descent(self.network, optimiser, hardware)
        self.average = self._descent.average

        self._gates = listen_to_gates(self.network) if recipe.attention_only else {}
        if recipe.attention_only:
            self.network.eval()  # attention blocks train the same in either mode
            for name, parameter in self.network.named_parameters():
                parameter.requires_grad_(_is_attention(name))

        self._loss = loss_for(graph, recipe).to(hardware.device)
        self._forward: nn.Module = self.network
        if hardware.processes > 1:
            self._forward = DistributedDataParallel(self.network)

    def step(self, images: Tensor, targets: Targets, step: int, per_epoch: int) -> dict[str, float]:
        """Learn from one batch, and give each part of its loss."""
        with self._hardware.autocast():
            prediction = self._forward(images)
        parts = self._loss(prediction, targets)
        if self._recipe.sparsity:
            parts["sparsity"] = self._recipe.sparsity * self._penalised().abs().sum()
        rate = self._recipe.rate * self._recipe.rate_share(step, per_epoch)
        return self._descent.step(parts, rate, step)

    def _penalised(self) -> Tensor:
        if self._recipe.attention_only:
            return torch.cat([gates.mean(0) for gates in self._gates.values()])
        norms = (self.network.unit(name).norm for name in lone_convs(self.network.graph))
        return torch.cat([norm.weight for norm in norms if norm])

    def _parts(self) -> dict[str, Any]:
        return {"loss": self._loss, **self._descent.parts}

    def state(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # a scaler that was off has none
                part.load_state_dict(state[name])


def _backbone(graph: Graph) -> list[str]:
    """The convolutions before the first that the head or an upsampling reads."""
    names = []
    for node in graph.nodes:
        if isinstance(node, Upsample) or node.name in graph.outputs:
            break
        if node.name in graph.convs:
            names.append(node.name)
    return names


def _is_attention(parameter_name: str) -> bool:
    return "attention" in parameter_name.split(".")


def loss_for(graph: Graph, recipe: Recipe) -> nn.Module:
    wise = WiseIou() if recipe.box_loss == "wise-iou" else None
    return BinLoss(wise or CompleteIou()) if isinstance(graph.head, BinHead) else AnchorLoss(wise)


def _optimiser_for(network: Network, backbone: list[str], recipe: Recipe) -> torch.optim.Optimizer:
    grouped: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, unit in network.units.items():
        share = recipe.backbone_rate if name in backbone else 1.0
        for key, parameter in unit.named_parameters():
            # A detector's biases and norms do not decay; CAP-YOLO decays the whole of a block.
            decay = recipe.weight_decay if parameter.ndim > 1 or _is_attention(key) else 0.0
            grouped.setdefault((share, decay), []).append(parameter)
    groups = [
        {"params": parameters, "rate_share": share, "weight_decay": decay}
        for (share, decay), parameters in grouped.items()
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, recipe.rate, recipe.momentum, foreach=True)
    return torch.optim.AdamW(groups, recipe.rate, (recipe.momentum, 0.999), foreach=True)
