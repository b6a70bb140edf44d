"""From a loss to better weights: clipping, the optimiser's step, and a running average."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn

from pitwatch.errors import PitwatchError
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.training.hardware import Hardware

_MAX_GRADIENT_NORM = 10.0
_AVERAGED_SHARE, _MAX_AVERAGED_STEPS = 0.1, 10_000  # of the steps so far


class Descent:
    """Each parameter group of the optimiser has a `rate_share`, its share of a step's rate."""

    def __init__(self, network: Network, optimiser: Optimizer, hardware: Hardware) -> None:
        self._network, self._optimiser = network, optimiser
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.precision == torch.float16
        )

    def step(self, parts: Mapping[str, Tensor], rate: float, step: int) -> dict[str, float]:
        """Lower the sum of a loss's parts, and give their values. The gradients stay."""
        losses = torch.stack(list(parts.values()))
        if not losses.isfinite().all():
            raise PitwatchError("Training diverged: the loss is not finite. Try a lower --rate.")
        self._network.zero_grad()
        self._scaler.scale(losses.sum()).backward()  # type: ignore[no-untyped-call]
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate_share"]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._update_average(step)
        return dict(zip(parts, losses.tolist(), strict=True))

    def _update_average(self, step: int) -> None:
        """The horizon grows with the run, so that one setting suits ten epochs and a thousand."""
        horizon = min(1 + _AVERAGED_SHARE * step, _MAX_AVERAGED_STEPS)
        averaged, current = (
            [value for value in (*net.parameters(), *net.buffers()) if value.is_floating_point()]
            for net in (self.average, self._network)
        )
        get_ema_multi_avg_fn(1 - 1 / horizon)(averaged, current, None)  # type: ignore[no-untyped-call]

    @property
    def parts(self) -> dict[str, Any]:
        """All that has a state to save."""
        return {
            "network": self._network,
            "average": self.average,
            "scaler": self._scaler,
            "optimiser": self._optimiser,
        }
