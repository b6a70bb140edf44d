"""A network that learns from lessons, while it is cut and its activations fade into ReLU."""

from collections.abc import Collection, Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitwatch.workshop.distilling.cuts import Importance
from pitwatch.workshop.distilling.lessons import Lesson
from pitwatch.workshop.distilling.loss import answer_losses, feature_loss
from pitwatch.workshop.distilling.method import Method
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.nets.heads import Prediction, decode
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning.cutting import cut
from pitwatch.workshop.training.descent import Descent
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.learner import loss_for
from pitwatch.workshop.training.recipe import Recipe

_RATE = 1e-3


class _Fading(nn.Module):
    """SiLU at 0, ReLU at 1."""

    share = 0.0

    def forward(self, features: Tensor) -> Tensor:
        if self.share >= 1:
            return F.relu(features, inplace=True)
        return F.silu(features).lerp(F.relu(features), self.share)


def with_relu(network: Network) -> Network:
    """The same weights, with ReLU for SiLU. It is of no use until it has learnt."""
    swapped = Network(
        network.graph.with_convs({name: {"activation": "relu"} for name in silu_convs(network)})
    )
    swapped.load_state_dict(network.state_dict())
    return swapped


def silu_convs(network: Network) -> list[str]:
    return [name for name, conv in network.graph.convs.items() if conv.activation == "silu"]


class Student:
    """`fading` are convolutions that the graph gives ReLU, but whose weights still expect SiLU."""

    def __init__(
        self, network: Network, fading: Collection[str], method: Method, hardware: Hardware
    ) -> None:
        self._method, self._hardware = method, hardware
        self._network = hardware.copy_of(network).train().requires_grad_(True)
        self._fade = _Fading()
        everything = {"params": self._network.parameters(), "rate_share": 1}
        optimiser = torch.optim.Adam([everything], foreach=True)
        self._descent = Descent(self._network, optimiser, hardware)
        for name in self._network.units.keys() & set(fading):
            self._network.unit(name).activation = self._fade
        self._label_loss = loss_for(network.graph, Recipe())
        self.importance = Importance(self._network)
        self.steps = 0

    def learn(self, lesson: Lesson, rate_share: float, faded: float) -> dict[str, float]:
        self._fade.share = faded
        with self._hardware.autocast():
            features = self._network.features(lesson.images)
        prediction = decode(self._network.graph, features)
        if isinstance(lesson.answers, Prediction):
            parts = answer_losses(prediction, lesson.answers)
        else:
            sums = self._label_loss(prediction, lesson.answers)
            parts = {name: part / len(lesson.images) for name, part in sums.items()}
        if compared := {name: rows for name, rows in lesson.features.items() if name in features}:
            parts["features"] = self._method.feature_gain * feature_loss(features, compared)
        losses = self._descent.step(parts, _RATE * rate_share, self.steps)
        self.steps += 1
        return losses

    def network(self, kept: Mapping[Group, Tensor] | None = None) -> Network:
        """Its averaged weights, on the CPU, with only the `kept` channels of those groups."""
        return cut(self._descent.average, kept or {})
