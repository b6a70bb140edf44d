import pytest
import torch

from pitwatch.workshop.pruning import learnt


@pytest.fixture
def spread_gates(monkeypatch):
    """One step on a random network leaves its gates nearly tied, and P_limit to chance."""
    gates_over = learnt.gates_over

    def spread(gated, study):
        means = gates_over(gated, study)
        return {name: mean + torch.linspace(0, 10, len(mean)) for name, mean in means.items()}

    monkeypatch.setattr(learnt, "gates_over", spread)
