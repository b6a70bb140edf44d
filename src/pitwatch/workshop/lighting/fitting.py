"""Fitting the head to the trials, and letting it choose only what held up on unseen images."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pitwatch.boxes import Bools, Floats, Ints
from pitwatch.inference.info import LightingInfo
from pitwatch.inference.lighting.choice import elect
from pitwatch.workshop.lighting.trials import Trials
from pitwatch.workshop.nets.lighting import LightingHead
from pitwatch.workshop.nets.model import Model

FOLDS = 5
_LEAST_STANDARD_ERRORS = 2.0  # of the gain in loss, on images that the head did not see
# A candidate's odds against off grow by e for each such share of the loss that it should save.
_TEMPERATURE = 0.005
_WEIGHT_DECAY = 0.1
_STEPS = 100
_BARRED_LOGIT = -1e4
_BRIGHTEST_PERCENTILE = 98  # a few bright strays do not make it an expert in daylight


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the head did for each image when it was fitted without that image's fold."""

    choices: Ints
    allowed: Bools  # for each candidate: whether the finished head may choose it
    map50: float


def fit_head(model: Model, trials: Trials) -> tuple[LightingHead, Evidence]:
    # In shares of the plain loss, so that the same settings suit both families' losses.
    extra_losses = (trials.losses - trials.losses[:, :1]) / trials.losses[:, 0].mean()
    evidence = _cross_validate(trials, extra_losses)
    darkest, brightest = np.percentile(trials.brightness, (0, _BRIGHTEST_PERCENTILE)).tolist()
    info = LightingInfo(
        candidates=tuple(map(str, trials.candidates)),
        layers=trials.layers,
        size=model.info.size,
        brightness=(darkest, brightest),
    )
    head = LightingHead(model.network.graph, info)
    weight, bias = _fit(trials.features, extra_losses)
    barred = torch.from_numpy(~evidence.allowed)
    weight[barred], bias[barred] = 0, _BARRED_LOGIT
    head.linear.load_state_dict({"weight": weight, "bias": bias})
    return head, evidence


def _cross_validate(trials: Trials, extra_losses: Floats) -> Evidence:
    images = np.arange(len(extra_losses))
    choices = np.zeros_like(images)
    # Each fold is an unbroken run, since neighbouring files are often frames of one scene.
    for fold in np.array_split(images, FOLDS):
        rest = np.delete(images, fold)
        weight, bias = _fit(trials.features[rest], extra_losses[rest])
        logits = nn.functional.linear(torch.from_numpy(trials.features[fold]), weight, bias)
        choices[fold] = [elect([vote]) for vote in logits.softmax(1).numpy()]
    gains = -extra_losses[images, choices]
    map50 = trials.evaluation_of(choices).map50
    is_proven = (
        gains.mean() > _LEAST_STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
        and map50 >= trials.evaluations[0].map50
    )
    allowed = (np.bincount(choices, gains, len(trials.candidates)) > 0) & is_proven
    allowed[0] = True
    return Evidence(choices, allowed, map50)


@torch.enable_grad()
def _fit(features: Floats, extra_losses: Floats) -> tuple[Tensor, Tensor]:
    """The linear layer with the least expected detection loss.

    A reward for entropy keeps it unsure where little is at stake, so that its odds measure gain.
    """
    inputs, costs = torch.from_numpy(features), torch.from_numpy(extra_losses) / _TEMPERATURE
    middle, spread = inputs.mean(0), (inputs.std(0) + 1e-3) * inputs.shape[1] ** 0.5
    inputs = (inputs - middle) / spread
    weight = torch.zeros(costs.shape[1], inputs.shape[1], requires_grad=True)
    bias = torch.zeros(costs.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        logs = nn.functional.linear(inputs, weight, bias).log_softmax(1)
        loss = (logs.exp() * (costs + logs)).sum(1).mean() + _WEIGHT_DECAY * weight.square().sum()
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimiser.step(objective)  # type: ignore[no-untyped-call]
    unscaled = weight.detach() / spread
    return unscaled, bias.detach() - unscaled @ middle
