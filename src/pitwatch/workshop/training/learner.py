"""A network being trained: its loss, optimiser and averaged weights, one step at a time."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from pitwatch.errors import PitwatchError
from pitwatch.workshop.nets.attention import listen_to_gates
from pitwatch.workshop.nets.graph import BinHead, Graph, Upsample
from pitwatch.workshop.nets.groups import lone_convs
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.training.anchor_loss import AnchorLoss
from pitwatch.workshop.training.batches import Targets
from pitwatch.workshop.training.bin_loss import BinLoss
from pitwatch.workshop.training.box_losses import CompleteIou, WiseIou
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.recipe import Recipe

_MAX_GRADIENT_NORM = 10.0
_FROZEN_STRIDE = 4
_AVERAGED_SHARE, _MAX_AVERAGED_STEPS = 0.1, 10_000  # of the steps so far


class Learner:
    def __init__(self, model: Model, recipe: Recipe, hardware: Hardware) -> None:
        self._recipe, self._hardware = recipe, hardware
        self.network: Network = copy.deepcopy(model.network).to(
            hardware.device,
            memory_format=torch.channels_last,  # type: ignore[call-overload]
        )
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.network.train().requires_grad_(True)
        graph = self.network.graph
        backbone = _backbone(graph) if model.is_trained else []
        for name in backbone:
            if recipe.freeze and graph.shapes[name].stride <= _FROZEN_STRIDE:
                self.network.unit(name).eval().requires_grad_(False)

        self._gates = listen_to_gates(self.network) if recipe.attention_only else {}
        if recipe.attention_only:
            self.network.eval()  # attention blocks train the same in either mode
            for name, parameter in self.network.named_parameters():
                parameter.requires_grad_(_is_attention(name))

        self._loss = loss_for(graph, recipe).to(hardware.device)
        self._optimiser = _optimiser_for(self.network, backbone, recipe)
        self._scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.precision == torch.float16
        )
        self._forward: nn.Module = self.network
        if hardware.processes > 1:
            self._forward = DistributedDataParallel(self.network)

    def step(self, images: Tensor, targets: Targets, step: int, per_epoch: int) -> dict[str, float]:
        """Learn from one batch, and give each part of its loss."""
        rate = self._recipe.rate * self._recipe.rate_share(step, per_epoch)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate_share"]
        with self._hardware.autocast():
            prediction = self._forward(images)
        parts = self._loss(prediction, targets)
        if self._recipe.sparsity:
            parts["sparsity"] = self._recipe.sparsity * self._penalised().abs().sum()
        losses = torch.stack(list(parts.values()))
        if not losses.isfinite().all():
            raise PitwatchError("Training diverged: the loss is not finite. Try a lower --rate.")

        self._optimiser.zero_grad()
        self._scaler.scale(losses.sum()).backward()  # type: ignore[no-untyped-call]
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._update_average(step)
        return dict(zip(parts, losses.tolist(), strict=True))

    def _penalised(self) -> Tensor:
        if self._recipe.attention_only:
            return torch.cat([gates.mean(0) for gates in self._gates.values()])
        norms = (self.network.unit(name).norm for name in lone_convs(self.network.graph))
        return torch.cat([norm.weight for norm in norms if norm])

    def _update_average(self, step: int) -> None:
        """The horizon grows with the run, so that one setting suits ten epochs and a thousand."""
        horizon = min(1 + _AVERAGED_SHARE * step, _MAX_AVERAGED_STEPS)
        averaged, current = (
            [value for value in (*net.parameters(), *net.buffers()) if value.is_floating_point()]
            for net in (self.average, self.network)
        )
        get_ema_multi_avg_fn(1 - 1 / horizon)(averaged, current, None)  # type: ignore[no-untyped-call]

    def _parts(self) -> dict[str, Any]:
        return {
            "network": self.network,
            "average": self.average,
            "loss": self._loss,
            "optimiser": self._optimiser,
            "scaler": self._scaler,
        }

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
